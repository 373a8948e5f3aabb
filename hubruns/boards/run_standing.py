"""Where a run stands among the stored runs of its environment, or in a league or an evaluation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hubruns.analyze import environments
from hubruns.boards.arguments import BoardSpec
from hubruns.boards.entries import collect_entries, is_same_training
from hubruns.boards.standings import current_standings
from hubruns.core.board import Board, Entry, Row, RunStanding, Standings, Unranked, View
from hubruns.core.errors import HubrunsError
from hubruns.core.options import PathLike
from hubruns.core.repo import Record
from hubruns.core.run import Run
from hubruns.sources.addresses import classify
from hubruns.sources.policies import policy_location
from hubruns.sources.selection import Selection
from hubruns.sources.store.logs import Store
from hubruns.sources.workspace import Workspace


class _Upload(NamedTuple):
    """A stored run and a local one that are of the same training, by their names."""

    stored: str
    local: str
    same_policy: bool


class StoredBoards:
    """Finds the standings of `runs` from the store and any result files, building each board once."""

    def __init__(self, selection: Selection, spec: BoardSpec, runs: Sequence[Run]) -> None:
        self._selection = replace(selection, sources=(), authors=(), tags=(), from_file=None)
        # A loaded run does not know its folder, where its policy is, so local runs are given as they were.
        self._local = tuple(filter(_is_local, selection.sources))
        self._contest = spec
        self._runs = runs
        self._by_play = bool(spec.rules.matches or spec.rules.evaluations)
        self._boards: dict[str, Standings] = {}
        self._uploads: dict[str, list[_Upload]] = {}

    def standings_of(self, run: Run) -> list[RunStanding]:
        """Return a standing for each of the run's environments.

        When ranking by logs, a local run or an earlier commit has none, since it is on no community's board.
        """
        record = self._record_if_latest(run)
        envs = [behavior.name for behavior in run.behaviors]
        if self._by_play:
            return [each for env in envs for each in self._on_board(env, self._name_on_board(run, env))]
        if record is None:
            return []
        standings = []
        for env in envs or environments.tagged(record.tags):
            if not _is_tagged(record, env):
                reason = f"It lacks the tag {environments.TAG_PREFIX}{environments.spelled(env)}."
                standings.append(RunStanding(env, reason=reason, fix="Add it to `tags` in its README."))
            elif record.private:
                reason = "It is private, so only those who can read it see it on a board."
                standings.append(RunStanding(env, reason=reason, fix="Make it public in its settings."))
            else:
                standings += self._on_board(env, self._name_on_board(run, env))
        return standings

    def _record_if_latest(self, run: Run) -> Record | None:
        """Return the record of the run's repo, if that still exists and the run is of its latest commit."""
        record = Store(self._selection.store_folder).record(run.repo) if run.repo else None
        return record if record and not record.gone and record.latest == run.revision else None

    def _is_in_community(self, run: Run, env: str) -> bool:
        """Check whether a search of the store for `env` finds this very run."""
        record = self._record_if_latest(run)
        return record is not None and _is_tagged(record, env)

    def _name_on_board(self, run: Run, env: str) -> str:
        """Return the run's name on the board. A search omits the revision that it was loaded by."""
        if run.repo and self._is_in_community(run, env):
            return "/".join([run.repo, *run.name.split("/")[2:]])
        return run.name

    def _on_board(self, env: str, name: str) -> list[RunStanding]:
        """Return the standing of the run `name` on the board of `env`, or the reason why it has none."""
        if env not in self._boards:
            self._boards[env], self._uploads[env] = self._build(env), self._find_uploads(env)
        standings, uploads = self._boards[env], self._uploads[env]
        # In a league a policy plays under one name, which may be that of the run's upload or of its folder.
        pairs = ((each.stored, each.local) for each in uploads if each.same_policy)
        names = [name, *(other for pair in pairs if name in pair for other in pair)]
        for board in standings.boards:
            if row := next((row for each in names for row in board.rows if row.name == each), None):
                return [_standing(env, board, row, {each.stored: each.local for each in uploads})]
        return [
            RunStanding(env, reason=each.reason, fix=each.fix)
            for each in standings.unranked
            if each.name == name
        ]

    def _of_env(self, env: str) -> Selection:
        """Select the stored runs of one environment and, when ranking by play, the loaded ones too."""
        selection = replace(self._selection, envs=(env,), offline=True)
        if self._by_play:
            own = [run for run in self._runs if any(behavior.name == env for behavior in run.behaviors)]
            others = (*self._local, *(run for run in own if run.repo and not self._is_in_community(run, env)))
            # With sources, only a tag makes a selection take in the stored community as well.
            selection = replace(selection, sources=others, tags=(environments.TAG_PREFIX + env,))
        return selection

    def _find_uploads(self, env: str) -> list[_Upload]:
        """Pair the local runs on the board with their uploads in the store."""
        if not (self._by_play and self._local):
            return []
        # Only ranking by play needs this, and every `show` would pay for importing it.
        from hubruns.boards.players import present_policy

        with Workspace(replace(self._of_env(env), notice=lambda _: None)) as workspace:
            collected = collect_entries(workspace, View())

            def policy(entry: Entry) -> str | Unranked:
                return present_policy(workspace, policy_location(workspace, collected.runs[entry.name]), env)

            return [
                _Upload(stored.name, local.name, policy(stored) == policy(local))
                for local in collected.entries
                if not local.repo
                for stored in collected.entries
                if stored.repo and is_same_training(stored.summary, local.summary)
            ]

    def _build(self, env: str) -> Standings:
        """Build the board of one environment offline. Only match and episode files may come from URLs."""
        with Workspace(self._of_env(env)) as workspace, Workspace(self._selection) as online:
            return current_standings(
                workspace, self._contest, Standings, may_be_empty=True, files_from=online
            )


def _is_local(source: PathLike | Run) -> bool:
    """Check whether a source is a local path, or a run that was loaded from one."""
    if isinstance(source, Run):
        return source.repo is None
    with suppress(HubrunsError):  # Loading the runs has reported it.
        return isinstance(classify(source), Path)
    return False


def _is_tagged(record: Record, env: str) -> bool:
    """Check whether a repo has the tag of `env`, in any letter case."""
    return env.casefold() in map(str.casefold, environments.tagged(record.tags))


def _standing(env: str, board: Board, row: Row, uploads: Mapping[str, str]) -> RunStanding:
    """Describe a row's rank within its own group, since players who never met are ranked apart.

    A local run and its upload count once: as `row` if that is one of them, and else as the better one.
    """
    once: dict[str, Row] = {}
    for other in (row, *board.rows):
        if other.group == row.group:
            once.setdefault(uploads.get(other.name, other.name), other)
    group = once.values()
    behind = sum(other.rank > row.rank for other in group)
    percentile = 100 * behind // (len(group) - 1) if len(group) > 1 else None
    return RunStanding(
        env,
        board.metric,
        1 + sum(other.rank < row.rank for other in group),
        len(group),
        percentile,
        row.provisional,
        value=row.value,
        evaluated=board.evaluated,
    )
