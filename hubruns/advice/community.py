"""Advising a run by comparing it with its community, the other runs of its environment."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Literal

from hubruns.advice.model import Departure, Leaders, RunAdvice, SameGame
from hubruns.advice.suggestions import (
    Peer,
    one_per_author,
    peer_at,
    possible_changes,
    remedies,
    repeats_failure,
    select_suggestions,
    step_most_reached,
)
from hubruns.analyze import environments
from hubruns.analyze.board import log_board
from hubruns.analyze.checkpoints import at_policy
from hubruns.analyze.environments import spelled
from hubruns.analyze.leaders import departures, leaders, training_settings, usual_settings
from hubruns.analyze.metric import TRAINING_ELO, Metric, Reading, metric_of
from hubruns.analyze.score import initial_elo
from hubruns.analyze.summary import summarize
from hubruns.analyze.trend import describe
from hubruns.analyze.votes import author_of
from hubruns.boards.copies import mark_copies
from hubruns.boards.entries import collect_entries, is_same_training
from hubruns.comparison.measure import Scorer
from hubruns.comparison.members import by_behavior, untrained
from hubruns.comparison.model import Member
from hubruns.core.board import Board, Entry, Row, Rules, Summary, Unranked, View
from hubruns.core.run import Behavior, Finding, Run
from hubruns.report.phrases import headline
from hubruns.sources.problems import Problems
from hubruns.sources.selected import SelectedRun, read_run
from hubruns.sources.selection import Selection
from hubruns.sources.store.index import commit_key
from hubruns.sources.store.packing import unpack_run
from hubruns.sources.workspace import Workspace

# Leaders have trained longer if they have at least this many times the run's steps.
LONGER = 1.1
# Longer training is the reason, or a part of it, if they gained this share of the gap after the run's length.
MOST_OF_GAP, PART_OF_GAP = 0.75, 0.25
# The notes that say what to do next. Advice also repeats every graver finding.
_NOTES = ("still-improving", "better-checkpoint")


def advise_runs(
    selected: Sequence[SelectedRun[Run]], asked: Selection, community: Selection, problems: Problems
) -> Iterator[RunAdvice]:
    """Yield advice for each behavior of some runs, by comparing it with other runs of its environment.

    Args:
        selected: The runs to advise.
        asked: The user's selection, whose `envs` limit the behaviors that are advised.
        community: Selects the runs to compare with. Its `envs` are set here, one at a time.
        problems: Receives the runs that get no advice, and errors in reading a community.
    """
    runs = [each.content for each in selected]
    tags = {each.content.name: each.commit.record.tags for each in selected if each.commit}
    problems.unranked += untrained(runs)
    for env, members in by_behavior(runs).items():
        if not asked.wants(env):
            continue
        selection = replace(community, envs=(spelled(env),))
        by_reason: dict[SameGame | None, list[Member]] = {}
        for member in members:
            reason = None if community.sources else _same_game(member, tags.get(member.run.name, ()), asked)
            by_reason.setdefault(reason, []).append(member)
        for reason, own in by_reason.items():
            with ExitStack() as opened:
                others = _find_community(opened, selection, env, own, reason, problems)
                if others is None:
                    continue
                for member in own:
                    outcome = others.advise(member.run, member.behavior)
                    if isinstance(outcome, Unranked):
                        problems.unranked.append(outcome)
                    else:
                        yield replace(outcome, same_game=reason)


def _same_game(member: Member, tags: Iterable[str], asked: Selection) -> SameGame | None:
    """Find the best reason to take the Hub's runs of a behavior's name for runs of its game."""
    behavior = member.behavior
    if asked.envs:
        return "env"
    if environments.is_recognised(behavior):
        return "logs"
    if environments.is_misnamed(behavior):
        return None
    return "tag" if behavior.name.casefold() in map(str.casefold, environments.tagged(tags)) else "name"


def _find_community(
    opened: ExitStack,
    selection: Selection,
    env: str,
    members: Sequence[Member],
    reason: SameGame | None,
    problems: Problems,
) -> _Community | None:
    """Read the runs that were given, or else the Hub's, or failing those the ones beside the advised runs.

    Strangers' games may share a name, so the runs beside come first if the name is the only `reason`.
    Returns None if the given sources hold no run. The workspaces stay open as long as `opened` does.
    """
    beside = cache(partial(_runs_beside, opened, selection, env, members))
    if not selection.sources and (reason is None or (reason == "name" and beside().has_others(members))):
        return beside()
    workspace = opened.enter_context(Workspace(selection))
    found = _Community(workspace, env, "given" if selection.sources else "hub")
    failed = workspace.problems
    if selection.sources or found.has_others(members):
        problems.complete = problems.complete and failed.complete
        for error in failed.errors:
            problems.add_error(error)
        return None if failed.errors and not found.entries else found
    if failed.complete and selection.offline:
        selection.notice(f"The Hub was not asked, and the store has no other run of {env}.")
    elif not failed.complete and reason == "name":
        selection.notice(f"The Hub could not be asked for runs of {env}. {failed.errors[0].cause}")
    elif not failed.complete:
        problems.add_outage(failed.errors[0])
    return beside()


def _runs_beside(opened: ExitStack, selection: Selection, env: str, members: Sequence[Member]) -> _Community:
    """Read the runs beside the advised ones."""
    runs = tuple(member.run for member in members)
    # Without sources, a selection would search the Hub.
    beside = opened.enter_context(Workspace(replace(selection, sources=_folders_beside(runs) or runs[:1])))
    nearby = _Community(beside, env, "beside")
    for message in beside.problems.messages if nearby.entries else ():
        selection.notice(message)
    return nearby


def _folders_beside(runs: Sequence[Run]) -> tuple[Path, ...]:
    """List the run folders that share a parent with a local run. That may be a home, so it is not walked."""
    parents = {Path(run.origin.folder).resolve().parent for run in runs if run.origin and not run.repo}
    folders = {
        parent / found.relative_to(parent).parts[0]
        for parent in parents
        for pattern in ("*/run_logs", "*/*/events.out.tfevents.*")
        for found in parent.glob(pattern)
    }
    return tuple(sorted(folders))


def _summary(run: Run, behavior: Behavior) -> Summary:
    """Summarize a behavior as a board would."""
    return next(each for each in summarize(run, View()) if each.behavior == behavior.name)


class _Community:
    """The runs of one environment that a workspace selects. Use it only while the workspace is open."""

    def __init__(self, workspace: Workspace, env: str, source: Literal["hub", "given", "beside"]) -> None:
        self.source = source
        self._workspace = workspace
        self._env = env
        collected = collect_entries(workspace, View())
        self._selected = collected.runs
        self._loaded = {each.name: each for each in workspace.selection.sources if isinstance(each, Run)}
        self._peers: dict[tuple[str, str, int], Peer | None] = {}
        entries = mark_copies(workspace, collected)
        # A folder and its upload are one piece of evidence.
        uploaded = {entry.summary.identity.training for entry in entries if entry.repo} - {None}
        self.entries = [e for e in entries if e.repo or e.summary.identity.training not in uploaded]

    @property
    def unit(self) -> Literal["author", "folder", "run"]:
        """What `author_of` tells apart here: Hub accounts, folders of local runs, or the runs themselves."""
        if any(entry.repo for entry in self.entries):
            return "author"
        return "folder" if any("/" in entry.name for entry in self.entries) else "run"

    def has_others(self, members: Sequence[Member]) -> bool:
        """Tell whether any of these runs has another to be compared with."""
        return any(self.others(_summary(member.run, member.behavior)) for member in members)

    def others(self, summary: Summary) -> list[Entry]:
        """List the entries that are not of the training with this summary."""
        return [entry for entry in self.entries if not is_same_training(entry.summary, summary)]

    def owner(self, run: Run, behavior: Behavior) -> str | None:
        """Name the Hub account that a run belongs to. A local run's is known only if it was uploaded."""
        summary = _summary(run, behavior)
        uploads = (e.repo for e in self.entries if not e.duplicate and is_same_training(e.summary, summary))
        repo = run.repo or next(filter(None, uploads), None)
        return author_of(repo) if repo else None

    def advise(self, run: Run, behavior: Behavior) -> RunAdvice | Unranked:
        """Rank a behavior among the community and advise it, or return why it cannot be ranked."""
        summary = _summary(run, behavior)
        # No run's name ends in a slash, so this one differs from all others and keeps its author.
        own = Entry(f"{run.name}/", summary, run.repo, run.revision)
        board, unranked = log_board(self._env, [own, *self.others(summary)], Rules())
        for row in board.rows:
            if row.name == own.name:
                return _advise_behavior(run, behavior, row, board, self)
        why = next(each for each in unranked if each.name == own.name)
        fix = why.fix if why.code != "no-elo" else "Train it with self_play, as most of the others were."
        return Unranked(run.name, why.env, why.code, why.reason, fix)

    def behavior(self, name: str) -> Behavior:
        """Load the behavior of the community's run `name`, or an empty one if its logs have disappeared."""
        behaviors = (behavior for run in self._runs_called(name) for behavior in run.behaviors)
        return next(
            (each for each in behaviors if each.name.casefold() == self._env.casefold()), Behavior(self._env)
        )

    def peer(self, name: str, metric: Metric, step: int) -> Peer | None:
        """Score the community's run `name` at a step, loading it once for all the advised runs."""
        if (key := (name, metric.name, step)) not in self._peers:
            self._peers[key] = peer_at(step, self.behavior(name), metric)
        return self._peers[key]

    def _runs_called(self, name: str) -> Iterator[Run]:
        """Yield the run `name` from its sources, cheapest first: the caller, the index, its files."""
        workspace, selected = self._workspace, self._selected[name]
        if name in self._loaded:
            yield self._loaded[name]
        elif selected.files:
            yield read_run(selected.files, Run)
        elif commit := selected.commit:
            events, within_repo = workspace.selection.events, name.removeprefix(commit.run_name)
            packed = workspace.index.packed_runs(commit_key(commit.record, commit.commit, events)) or ()
            yield from (run for each in packed if (run := unpack_run(each, Run)).name == within_repo)
            for files in commit.runs(workspace.store, events, ""):
                if files.name == within_repo:
                    yield read_run(files, Run)


def _advise_behavior(
    run: Run, behavior: Behavior, own: Row, board: Board, community: _Community
) -> RunAdvice:
    """Build the advice for a behavior, whose row on `board` is `own`, from its diagnosis and the others."""
    trend = describe(run, behavior, run.state == "running")
    findings = tuple(
        each
        for each in run.findings
        if each.behavior in (None, behavior.name) and (each.severity != "note" or each.code in _NOTES)
    )
    metric = metric_of(board)
    owner = community.owner(run, behavior)
    others = [row for row in board.rows if row is not own and not (row.repo and author_of(row.repo) == owner)]
    chosen = one_per_author(others)
    step = step_most_reached(chosen)
    settings = training_settings(behavior.settings)
    found = (community.peer(row.name, metric, step) for row in chosen) if step and settings else ()
    # A learning rate or a buffer means another thing to another trainer.
    peers = [peer for peer in found if peer and peer.settings.get("trainer_type") == behavior.trainer]
    changes = [
        change
        for change in possible_changes(settings, peers)
        if not repeats_failure(findings, change.setting, change.current, change.suggested)
    ]
    suggestions = tuple(select_suggestions(settings, changes, peers))
    tested = {suggestion.setting for suggestion in suggestions}
    best = leaders(others)
    best = [row for row in best if row.value > own.value] or best[:1]  # A run that it beats does not lead it.
    whole = replace(run, behaviors=tuple(replace(each, earlier_policy=None) for each in run.behaviors))
    end = metric.read_summary(_summary(whole, behavior))
    ahead = _compare_with_leaders(
        own, end, behavior, [(row, community.behavior(row.name)) for row in best], metric
    )
    meets_target = environments.meets_target(at_policy(behavior))
    target = environments.benchmark(behavior) if meets_target is not None else None
    return RunAdvice(
        name=run.name,
        behavior=behavior.name,
        metric=metric.name,
        value=own.value,
        steps=own.steps,
        trained_value=end.value if end else None,
        trained_steps=behavior.steps,
        rank=own.rank if len(board.rows) > 1 else None,
        of=len(board.rows),
        provisional=own.provisional,
        flags=own.flags,
        target=target.reward if target else None,
        meets_target=meets_target,
        leaders=ahead and _heeding_diagnosis(ahead, trend.verdict if trend else "unclear", findings),
        has_settings=bool(settings),
        at_step=step if peers else None,
        authors=len(peers),
        tried=len(changes),
        suggestions=suggestions,
        initial_elo=initial_elo(behavior) if metric.name == TRAINING_ELO.name else None,
        earlier_policy=behavior.earlier_policy,
        played=behavior.played,
        verdict=trend.verdict if trend else "unclear",
        summary=headline(run, behavior),
        findings=findings,
        remedies=tuple(each for each in remedies(behavior, trend, findings) if each.setting not in tested),
        community=community.source,
        unit=community.unit,
        why_provisional=metric.why_provisional(own) if own.provisional else None,
    )


def _heeding_diagnosis(ahead: Leaders, diagnosis: str, findings: Sequence[Finding]) -> Leaders:
    """Take out of the comparison with the leaders whatever would advise more of what has failed.

    A run that has not learned should train longer only if the leaders had not learned by then either.
    """
    longer = ahead.longer_training
    if diagnosis == "collapsed" or (diagnosis == "no-learning" and longer == "partly"):
        longer = "no"
    kept = (d for d in ahead.departures if not repeats_failure(findings, d.setting, d.current, d.usual))
    return replace(ahead, longer_training=longer, departures=tuple(kept))


def _compare_with_leaders(
    own: Row, end: Reading | None, behavior: Behavior, best: Sequence[tuple[Row, Behavior]], metric: Metric
) -> Leaders | None:
    """Compare a run with the leaders, and judge whether their longer training explains the gap.

    `own` is the run's row, and `best` has each leader's row and behavior. Returns None without leaders.
    Longer training is judged by `end`, the score at the end of training, since a run whose policy is an
    earlier checkpoint has trained past that already.
    """
    if not best:
        return None
    value = statistics.median(row.value for row, _ in best)
    lengths = [row.steps for row, _ in best if row.steps]
    steps = statistics.median_low(lengths) if lengths else None
    value_then = _median_at(behavior.steps, best, metric) if behavior.steps else None
    is_behind = _is_clearly_below(own, value)
    ends_behind = is_behind and end is not None and _is_clearly_below(end, value)
    longer: Literal["yes", "partly", "no"] | None = None
    if ends_behind and behavior.steps and steps and steps < LONGER * behavior.steps:
        longer = "no"
    elif ends_behind and end and value_then is not None:
        share = (value - value_then) / (value - end.value)
        longer = "yes" if share >= MOST_OF_GAP else "partly" if share >= PART_OF_GAP else "no"
    settings = training_settings(behavior.settings)
    usual = usual_settings([training_settings(theirs.settings) for _, theirs in best])
    return Leaders(
        names=tuple(row.name for row, _ in best),
        value=value,
        steps=steps,
        gap=value - own.value,
        clearly_ahead=is_behind,
        caught_up=is_behind and end is not None and not ends_behind,
        value_then=value_then,
        longer_training=longer,
        departures=tuple(
            Departure(key, settings.get(key), usual[key]) for key in departures(settings, usual)
        ),
    )


def _is_clearly_below(score: Row | Reading, value: float) -> bool:
    """Check whether a score's whole interval is below `value`. A smaller gap may be its episodes' noise."""
    return value > (score.value if score.high is None else score.high)


def _median_at(step: int, best: Sequence[tuple[Row, Behavior]], metric: Metric) -> float | None:
    """Return the leaders' median score at `step`, or None unless most of them have one.

    A leader that stopped before `step` counts with its final score.
    """
    values = []
    for row, behavior in best:
        found = Scorer(metric).at_step(behavior, step)
        if (row.steps or 0) <= step:
            values.append(row.value)
        elif found.value is not None and not found.no_score_reason:
            values.append(found.value)
    return statistics.median(values) if 2 * len(values) > len(best) else None
