"""Building a board: its metric, rules, ranks and flags. Each entry gets a row or is unranked."""

from __future__ import annotations

import re
import statistics
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from hubruns.analyze.environments import KNOWN, spelled
from hubruns.analyze.metric import TRAINING_ELO, Metric, Reading, default_metric, metric_named, reached
from hubruns.analyze.votes import Voters, author_of
from hubruns.core.board import Board, Entry, Row, Rules, Summary, Unranked
from hubruns.core.repo import Claim


def by_env(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Group entries by behavior name, ignoring case. The key is Unity's spelling, or else the commonest."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault((entry.summary.behavior or "").casefold(), []).append(entry)
    named = {}
    for _, group in sorted(groups.items()):
        name = Counter(sorted(entry.summary.behavior or "" for entry in group)).most_common(1)[0][0]
        named[spelled(name) if spelled(name) in KNOWN and len(spelled(name)) == len(name) else name] = group
    return named


def log_board(env: str, entries: Sequence[Entry], rules: Rules) -> tuple[Board, list[Unranked]]:
    """Rank one environment's entries by what their logs say, and return the board and the unranked.

    The metric is that of the rules, or else the one that suits most of the authors.
    """
    metric = metric_named(rules.metric) if rules.metric else usual_metric(entries)
    admission = Admission(env, rules)
    readings = []
    for entry in entries:
        if reading := metric.read_summary(entry.summary):
            readings.append((entry, reading))
        else:
            _list_without_value(admission, entry, metric, rules)
    return board_of_readings(admission, readings, metric, rules), admission.unranked


def usual_metric(entries: Sequence[Entry]) -> Metric:
    """Choose the metric for a board whose rules name none: training ELO if most authors have one."""
    if all(entry.summary.elo is None for entry in entries):
        return default_metric([])
    # An author whose runs are split evenly is not counted.
    return default_metric(vote for vote in Voters(entries).votes(_has_elo) if vote is not None)


def _has_elo(summary: Summary) -> bool | None:
    """Return whether a run has an ELO, or None if it has a score but none at the board's step."""
    if summary.elo is None and summary.value is None and summary.no_score_reason is None:
        return None
    return summary.elo is not None


def board_of_readings(
    admission: Admission, readings: Sequence[tuple[Entry, Reading]], metric: Metric, rules: Rules
) -> Board:
    """Apply the rules to entries that have a value, from logs or from evaluation, and flag and rank them.

    Entries that the rules exclude are added to `admission.unranked`.
    """
    metric = metric.lowest_first() if rules.lower_is_better else metric
    by_entry = {id(entry): reading for entry, reading in readings}
    kept = admission.admitted([entry for entry, _ in readings])
    flagger = Flagger(kept, rules, metric)
    # An author's runs count as one, of their median length.
    lengths = [
        statistics.median_low(entry.summary.steps or 0 for entry in own) for own in flagger.voters.groups
    ]
    median_steps = statistics.median(lengths or [0])
    rows = [_row(entry, by_entry[id(entry)], flagger.flags(entry)) for entry in kept]
    for row in rows:
        row.provisional = metric.is_provisional(row, median_steps)
    return admission.board(rows, metric)


def _list_without_value(admission: Admission, entry: Entry, metric: Metric, rules: Rules) -> None:
    """List an entry as unranked, with the reason why the metric has no value for it."""
    summary = entry.summary
    if rules.at_step and summary.no_score_reason is None and (summary.steps or 0) >= rules.at_step:
        reason = f"Its logs hold no {metric.noun.removeprefix('training ')} near step {rules.at_step:,}."
        admission.leave_out(entry, "no-score-at-step", reason, "Upload its event files.")
    elif metric is TRAINING_ELO:
        fix = "Train it with self_play, or rank with --metric reward."
        admission.leave_out(entry, "no-elo", "It has no self-play ELO.", fix)
    elif not metric.is_reward and (summary.tags or summary.no_score_reason is None):
        reason = f"Its logs hold no {metric.noun} from the second half of its training."
        admission.leave_out(
            entry, "no-score", reason, "Log that curve to the end, and upload the event files."
        )
    else:
        # A run with neither curves nor a score lacks every metric for the same cause.
        reason = summary.no_score_reason or "Its logs hold no reward."
        admission.leave_out(entry, "no-score", reason, summary.no_score_fix or "Upload its event files.")


def _row(entry: Entry, reading: Reading, flags: tuple[str, ...]) -> Row:
    """Make an entry's row, which has no rank yet."""
    return Row(
        entry.name,
        reading.value,
        low=reading.low,
        high=reading.high,
        revision=entry.revision,
        repo=entry.repo,
        steps=entry.summary.steps,
        source=reading.source,
        signal=reading.signal,
        std=reading.std,
        episodes=reading.episodes,
        flags=flags,
        claimed=entry.claim,
        training_elo=entry.summary.elo,
    )


class Admission:
    """Decides which entries and rows the board of `env` takes, and collects the rest in `unranked`."""

    def __init__(self, env: str, rules: Rules) -> None:
        self._env = env
        self._rules = rules
        self.unranked: list[Unranked] = []

    def leave_out(self, run: Entry | Row, code: str, reason: str, fix: str) -> None:
        """List a run as unranked."""
        claim = run.claim if isinstance(run, Entry) else run.claimed
        self.unranked.append(Unranked(run.name, self._env, code, reason, fix, claim))

    def admitted(self, entries: Sequence[Entry]) -> list[Entry]:
        """Return the entries that are not duplicates and meet `--min-steps`. List the others as unranked."""
        min_steps = self._rules.min_steps
        kept = []
        for entry in entries:
            steps = entry.summary.trained_steps
            if entry.duplicate:
                self.leave_out(entry, "duplicate", entry.duplicate.reason, entry.duplicate.fix)
            elif min_steps and (steps or 0) < min_steps:
                trained = "Its steps are unknown" if steps is None else f"It trained for {steps:,} steps"
                reason = f"{trained}; the rules ask for {min_steps:,}."
                self.leave_out(entry, "too-few-steps", reason, "Train on with --resume.")
            else:
                kept.append(entry)
        return kept

    def board(self, rows: Sequence[Row], metric: Metric) -> Board:
        """Rank the rows into a board, listing as unranked those that `--best-per-author` and `--top` cut."""
        if self._rules.best_per_author:
            rows = self._best_of_each_author(rows, metric)
        top, shown, below = self._rules.top, [], []
        for row in _ranked(rows, metric):
            if top and row.rank > top:
                reason = f"Its rank is {row.rank}, outside the top {top}."
                self.leave_out(row, "outside-top", reason, "Raise --top.")
                below.append(row)
            else:
                shown.append(row)
        sizes = dict(Counter(row.group for row in rows))
        return Board(
            self._env,
            metric.name,
            tuple(shown),
            sizes,
            metric.lower_is_better,
            metric.evaluated,
            tuple(below),
        )

    def _best_of_each_author(self, rows: Sequence[Row], metric: Metric) -> list[Row]:
        """Keep each author's best row in each group of players, and list the others as unranked."""
        best: dict[tuple[int | None, str], Row] = {}
        for row in _ordered(rows, metric):
            better = best.setdefault((row.group, author_of(row.name)), row)
            if better is not row:
                reason = f"Its author's best run is {better.name}."
                self.leave_out(row, "not-authors-best", reason, "Rank without --best-per-author.")
        return list(best.values())


def _ordered(rows: Iterable[Row], metric: Metric) -> list[Row]:
    """Sort rows by group, then with provisional rows last, then best first, then by name."""
    return sorted(rows, key=lambda row: (row.group or 0, row.provisional, -metric.merit(row.value), row.name))


def _ranked(rows: Iterable[Row], metric: Metric) -> list[Row]:
    """Sort new rows, and give each its rank and rank range within its group.

    The ranks are written into the rows themselves, since copying them would take a tenth of a large
    board's time. So pass only rows that nobody else has yet.
    """
    in_order = _ordered(rows, metric)
    for _, group in groupby(in_order, key=lambda row: row.group):
        _rank_group(list(group), metric)
    return in_order


def _rank_group(rows: Sequence[Row], metric: Metric) -> None:
    """Set the ranks of one group's sorted rows. Equal values share a rank.

    A rank range runs from one more than the rows whose interval is wholly better, to the number of rows less
    those wholly worse. Provisional rows are not counted and get no range.
    """
    settled = [row for row in rows if not row.provisional]
    lows = sorted(row.value if row.low is None else row.low for row in settled)
    highs = sorted(row.value if row.high is None else row.high for row in settled)
    rank, previous = 0, None
    for position, row in enumerate(rows, 1):
        if (row.provisional, row.value) != previous:
            rank, previous = position, (row.provisional, row.value)
        row.rank = rank
        if not row.provisional and row.low is not None and row.high is not None:
            higher, lower = len(lows) - bisect_right(lows, row.high), bisect_left(highs, row.low)
            better, worse = (lower, higher) if metric.lower_is_better else (higher, lower)
            row.rank_low, row.rank_high = 1 + better, len(settled) - worse


class Flagger:
    """Gives each entry of one board its flags, some of which compare it with the board's majority.

    If the metric comes from evaluations or matches, all runs were measured in the same game, so their
    training parameters and lessons are not compared. The signal is compared only for logged rewards.
    """

    def __init__(self, entries: Sequence[Entry], rules: Rules, metric: Metric) -> None:
        self.voters = voters = Voters(entries)
        by_play = metric.evaluated or metric.from_matches
        by_reward = metric.is_reward and not by_play
        self._by_windows = not by_play and metric.name != TRAINING_ELO.name
        self._budget = None if metric.from_matches else rules.at_step
        self._parameters = None if by_play else voters.usual(attrgetter("parameters"))
        self._signal = (voters.usual(attrgetter("signal")) or "reward") if by_reward else None
        self._behind = set() if by_play else set(_behind_in_lessons(voters))

    def flags(self, entry: Entry) -> tuple[str, ...]:
        """Return the flags that the entry already has, followed by those that depend on the board."""
        summary = entry.summary
        flags = [*summary.flags, *entry.flags]
        if self._by_windows and summary.skew:
            flags.append(summary.skew)
        if entry.claim and _claim_differs(entry.claim, summary.least_plausible, summary.most_plausible):
            flags.append("claim-differs")
        if self._parameters and summary.parameters not in (None, self._parameters):
            flags.append("parameters-differ")
        if entry.name in self._behind:
            flags.append("lesson-differs")
        if self._budget and not reached(summary.steps, self._budget):
            flags.append("short-of-budget")
        if entry.stale:
            flags.append("not-refreshed")
        if self._signal and summary.signal != self._signal:
            flags.append("signal-differs")
        return tuple(flags)


def _behind_in_lessons(voters: Voters) -> Iterator[str]:
    """Yield the runs that ended in an earlier lesson of a parameter than most other voters' furthest runs."""
    by_parameter: dict[str, dict[int, dict[str, int]]] = {}
    for voter, group in enumerate(voters.groups):
        for entry in group:
            if entry.summary.lessons:
                for parameter, lesson in zip(entry.summary.curricula, entry.summary.lessons, strict=True):
                    by_parameter.setdefault(parameter, {}).setdefault(voter, {})[entry.name] = lesson
    for by_voter in by_parameter.values():
        furthest = sorted(max(runs.values()) for runs in by_voter.values())
        for runs in by_voter.values():
            own_furthest = max(runs.values())
            for name, lesson in runs.items():
                ahead = len(furthest) - bisect_right(furthest, lesson)
                others_ahead = ahead - 1 if own_furthest > lesson else ahead
                if 2 * others_ahead > len(furthest) - 1:
                    yield name


def _claim_differs(claim: str, least: float | None, most: float | None) -> bool:
    """Return whether a claimed mean lies outside the range from `least` to `most`, if all are known."""
    claimed = claimed_mean(claim)
    return claimed is not None and least is not None and most is not None and not least <= claimed <= most


_LEADING_NUMBER = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:$|\+|±|\()")


def claim_for(claims: Sequence[Claim], behavior: str | None, only: bool) -> str | None:
    """Return the first claim that names the behavior or, if it is the repo's `only` one, the first of all."""
    for dataset, value in claims:
        if only or (behavior and spelled(dataset).casefold() == behavior.casefold()):
            return value
    return None


def claimed_mean(claim: str) -> float | None:
    """Parse the mean in `12.3`, `12.3+/-4.5` or `12.3 ± 4.5`. Return None for anything else."""
    match = _LEADING_NUMBER.match(claim.replace("\N{MINUS SIGN}", "-"))
    return float(match[1]) if match else None
