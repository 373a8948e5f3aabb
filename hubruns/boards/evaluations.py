"""Boards that rank by played episodes, which count only if they are of the policy that a run has now."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hubruns.analyze.board import Admission, board_of_readings
from hubruns.analyze.metric import EVALUATED_REWARD, Reading
from hubruns.analyze.play_range import disagreements
from hubruns.boards.entries import Entries
from hubruns.boards.players import present_policy, require_no_due
from hubruns.core.board import Board, Entry, Rules, Summary, Unranked
from hubruns.core.errors import HubrunsError
from hubruns.core.evaluation import Evaluation
from hubruns.core.options import PathLike
from hubruns.core.redaction import publishable
from hubruns.results.episode_scores import CurrentPolicy, EpisodeIndex
from hubruns.results.named_files import read_episodes
from hubruns.sources.policies import policy_location
from hubruns.sources.policy_files import PolicyLocation
from hubruns.sources.workspace import Workspace

# The outcome for each run's name and behavior.
Played = dict[tuple[str, str], Evaluation | Unranked]


class EvaluationBoards:
    """Builds boards from episode files. Every entry ends up in a row or among the unranked.

    The files are read at once, so that a bad one stops the work before runs are fetched. URLs are read
    through `files_from`, if the runs' own workspace is offline. Call `entries_without_logs` before `board`.
    """

    def __init__(
        self, workspace: Workspace, files: Sequence[PathLike], files_from: Workspace | None = None
    ) -> None:
        self._workspace = workspace
        self._episodes = read_episodes(files, workspace.selection.notice, files_from or workspace)
        self._played: Played = {}

    def entries_without_logs(self, collected: Entries) -> list[Entry]:
        """Look up every policy's episodes, and make an entry for each policy that has none in `collected`."""
        workspace, of_logs = self._workspace, collected.entries
        if workspace.selection.empty:
            require_no_due(workspace)
            if not self._episodes.setups():
                raise HubrunsError("There is no usable episode.", "Write some with `hubruns evaluate --out`.")
            latest = _scored(self._episodes, self._episodes.latest_policies())
            self._played = {(publishable(name), behavior): each for (name, behavior), each in latest.items()}
        else:
            self._played = _current_evaluations(workspace, self._episodes, collected)
        commits = {place.name: place.commit for place in collected.without_logs}
        entries = []
        for name, behavior in sorted(self._played.keys() - {(e.name, e.summary.behavior) for e in of_logs}):
            outcome = self._played[name, behavior]
            entry = Entry(name, Summary(name, behavior, steps=getattr(outcome, "steps", None)))
            if commit := commits.get(name):
                modified = commit.snapshot.modified
                entry = entry._replace(repo=commit.record.id, revision=commit.commit, modified=modified)
            entries.append(entry)
        named = {name for name, _ in self._played}
        problems = workspace.problems
        problems.unranked = [e for e in problems.unranked if e.code != "no-score" or e.name not in named]
        return entries

    def board(self, env: str, entries: Sequence[Entry], rules: Rules) -> tuple[Board, list[Unranked]]:
        """Rank one environment's entries by what their present policies earned."""
        outcomes = [(entry, self._played[entry.name, entry.summary.behavior or ""]) for entry in entries]
        return played_board(env, outcomes, rules)[:2]


def played_board(
    env: str, outcomes: Sequence[tuple[Entry, Evaluation | Unranked]], rules: Rules
) -> tuple[Board, list[Unranked], dict[str, str]]:
    """Rank entries by their played scores. Also return, by name, how a score disagrees with the logs."""
    admission = Admission(env, rules)
    scored = []
    for entry, played in outcomes:
        if isinstance(played, Evaluation):
            scored.append((entry, played))
        else:
            admission.leave_out(entry, played.code, played.reason, played.fix)
    notes = disagreements([(entry.summary, played) for entry, played in scored])
    readings, measured = [], None
    for (entry, played), note in zip(scored, notes, strict=True):
        measured = f"They were played {played.setup.describe()}."
        flags = ("self-play",) * played.self_play + ("play-disagrees",) * bool(note)
        readings.append((entry._replace(flags=(*entry.flags, *flags)), _reading(played)))
    board = replace(board_of_readings(admission, readings, EVALUATED_REWARD, rules), measured=measured)
    by_name = {entry.name: note for (entry, _), note in zip(scored, notes, strict=True) if note}
    return board, admission.unranked, by_name


def _reading(played: Evaluation) -> Reading:
    """Convert an evaluation to the value and interval that a board ranks."""
    return Reading(
        value=played.mean,
        low=played.low,
        high=played.high,
        std=played.std,
        episodes=played.episodes,
        source="evaluation",
        signal=played.signal,
    )


def _current_evaluations(workspace: Workspace, episode_index: EpisodeIndex, collected: Entries) -> Played:
    """Find the evaluation of each behavior of each run, or why it has none. No weights are downloaded.

    Episodes are found by the policy's hash, under whatever name it was played. Policies without logs are
    included, and so are runs whose logs name no behavior, if they have been played.
    """
    found: list[CurrentPolicy | Unranked] = []
    for run in collected.runs.values():
        place = policy_location(workspace, run)
        found += (_current_policy(workspace, place, behavior) for behavior in run.behaviors)
        if not run.behaviors:
            found += (
                each
                for each in _without_logs(workspace, episode_index, place)
                if isinstance(each, CurrentPolicy) and episode_index.behaviors(each.sha256)
            )
    for place in collected.without_logs:
        found += _without_logs(workspace, episode_index, place)
    played = _scored(episode_index, [each for each in found if isinstance(each, CurrentPolicy)])
    return played | {(each.name, each.env or ""): each for each in found if isinstance(each, Unranked)}


def _scored(episode_index: EpisodeIndex, policies: list[CurrentPolicy]) -> Played:
    """Score each policy by its episodes in `episode_index`."""
    keys = [(policy.name, policy.behavior) for policy in policies]
    return dict(zip(keys, episode_index.evaluations(policies), strict=True))


def _current_policy(workspace: Workspace, place: PolicyLocation, behavior: str) -> CurrentPolicy | Unranked:
    """Find the policy that a behavior has now, or the reason why that is not possible."""
    found = present_policy(workspace, place, behavior)
    return CurrentPolicy(place.name, behavior, found) if isinstance(found, str) else found


def _without_logs(
    workspace: Workspace, episode_index: EpisodeIndex, place: PolicyLocation
) -> Iterator[CurrentPolicy | Unranked]:
    """Yield the policies of a location without logs, under the behaviors that their episodes name."""
    for stem in place.exported_behaviors():
        policy = _current_policy(workspace, place, stem)
        if isinstance(policy, CurrentPolicy) and (behaviors := episode_index.behaviors(policy.sha256)):
            wanted = filter(workspace.selection.wants, behaviors)
            yield from (CurrentPolicy(place.name, behavior, policy.sha256) for behavior in wanted)
        else:
            yield policy
