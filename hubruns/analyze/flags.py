"""The flags of a board's rows, which compare a run with the majority and with its card's claim."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter

from hubruns.analyze.environments import spelled
from hubruns.analyze.metric import TRAINING_ELO, Metric, reached
from hubruns.analyze.votes import Voters
from hubruns.core.board import Entry, Rules
from hubruns.core.repo import Claim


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
