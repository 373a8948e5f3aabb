"""Scoring a run at a step or a training time, and choosing that step if the user names none."""

import math
import statistics
from bisect import bisect_right
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

from hubruns.analyze import score
from hubruns.analyze.metric import BUDGET_SHARE, TRAINING_ELO, Metric, reached
from hubruns.analyze.timeline import is_covered, training_seconds
from hubruns.analyze.windows import Windows, windows
from hubruns.comparison.model import MIN_RUNS, Member
from hubruns.core.options import Stat
from hubruns.core.run import DEFAULT_ELO, Behavior

# A run has reached a target once this many summary windows in a row average it.
WINDOWS_AT_TARGET = 3
# A run with less than this share of the usual length ended early, and does not shorten the others.
_FULL_SHARE = 0.75
# Runs that were planned for less than this share of the long runs' steps were only tests of the setup.
_SMOKE_TEST_SHARE = 0.02
# Scoring every run at every other run's length would take quadratic time.
_MAX_TRIES = 12


class RunLength(NamedTuple):
    """A run's number of steps, and its name."""

    steps: int
    run: str


@dataclass(frozen=True)
class Measurement:
    """A run's score by some statistic.

    Attributes:
        behavior: The behavior as it stood when the score was taken.
        no_score_reason: Why the score cannot be counted, or None if it can.
        low, high: The ends of its 95% interval.
        from_step, to_step: The first and last summary window that it comes from.
        reached: Whether the target was reached, if the score is the steps to a target.
        share: The share of the step or time that the run lasted, if it ended before that.
        lost: Whether the run failed to give a score there, which must not flatter its group.
    """

    behavior: Behavior
    no_score_reason: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    from_step: int | None = None
    to_step: int | None = None
    reached: bool | None = None
    share: float | None = None
    lost: bool = False

    @property
    def end(self) -> float | None:
        """The last step that the score rests on."""
        # Only a score that counts the steps to a target has `reached`, and it has no scored range.
        return self.to_step if self.reached is None else self.value


@dataclass(frozen=True)
class Played:
    """The `scores` of one behavior's runs by play, by their names, and a sentence on their `setup`.

    Attributes:
        policies: The hash of each run's policy, where that is known.
        rated: The names under which policies played their matches.
        against_itself: Whether each policy played both teams.
        noise: For ratings, each run's row of a root of the covariance that the matches leave in them.
    """

    setup: str
    scores: dict[str, Measurement] = field(default_factory=dict)
    policies: dict[str, str] = field(default_factory=dict)
    rated: Collection[str] = ()
    against_itself: bool = False
    noise: Mapping[str, Sequence[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Scorer:
    """Takes one statistic of one metric from runs. `target` is the value for "steps-to-target"."""

    metric: Metric
    stat: Stat = "late"
    target: float | None = None

    def at_step(self, behavior: Behavior, step: int | None) -> Measurement:
        """Score a run after `step` steps, or at its own end if that is None."""
        truncated = score.as_of(behavior, step) if step else behavior
        found = self._late_mean(truncated, step) if self.stat == "late" else self._over_curve(truncated, step)
        if step and behavior.steps and not reached(behavior.steps, step) and not found.reached:
            return replace(found, no_score_reason="stopped before that step", share=behavior.steps / step)
        if step and not behavior.steps:
            if found.no_score_reason:
                return replace(found, no_score_reason="never trained", share=0)
            return replace(found, no_score_reason="its steps are unknown")
        return found

    def at_time(self, behavior: Behavior, seconds: float) -> Measurement:
        """Score a run at the last summary that was written within that much training time."""
        elapsed_at = training_seconds(behavior)
        if not elapsed_at:
            return Measurement(behavior, "its logs do not give its training time")
        within = [step for step, elapsed in elapsed_at.items() if elapsed <= seconds]
        if not within or not within[-1]:
            return Measurement(behavior, "no summary by that time")
        found = self.at_step(behavior, within[-1])
        last_step, last_time = next(reversed(elapsed_at.items()))
        # Training goes on after the last summary, for less than a window.
        after_last = max(0, (behavior.steps or 0) - last_step) * last_time / last_step
        window = last_time / len(elapsed_at)
        if last_time + min(after_last, window) < BUDGET_SHARE * seconds:
            if after_last > 2 * window or not is_covered(behavior, behavior.steps or last_step):
                return replace(found, no_score_reason="its logs end before that time")
            return replace(found, no_score_reason="stopped before that time", share=last_time / seconds)
        return found

    def of_member(self, member: Member, step: int | None, seconds: float | None) -> Measurement:
        """Score a run at a step or a time. One that was stopped or died before then keeps its last score."""
        behavior = member.behavior
        found = self.at_time(behavior, seconds) if seconds else self.at_step(behavior, step)
        if found.share is None:
            # A policy whose episodes no longer end has no reward to log, while its other curves go on.
            is_stuck = found.value is None and self.metric.is_reward and behavior.curves and not seconds
            return replace(found, lost=bool(is_stuck and is_covered(behavior, step or behavior.steps or 0)))
        if member.run.state == "running":
            return replace(found, no_score_reason="still running")
        if member.is_finished:
            return replace(found, no_score_reason="planned to end earlier")
        last = self._late_mean(behavior, None)
        own = last if self.stat == "late" else self._over_curve(behavior, None)
        # Without a curve there is only a checkpoint's reward, from the first few episodes of a false start.
        if own.value is None or last.value is None or not curve_points(behavior, self.metric):
            return Measurement(behavior, "ended early without a score", lost=True)
        whole = found.share * own.value + (1 - found.share) * last.value
        value = {"late": own.value, "whole": whole, "steps-to-target": step}[self.stat]
        return replace(own, value=value, lost=True)

    def _late_mean(self, truncated: Behavior, step: int | None) -> Measurement:
        """Score a behavior, already cut at `step`, by its last summary windows."""
        reading = self.metric.read(truncated)
        if reading is None:
            what = "score" if self.metric.is_reward else self.metric.column
            return Measurement(truncated, f"no {what} at that step" if step else f"no {what}")
        found = Measurement(truncated, None, reading.value, reading.low, reading.high)
        if self.metric.is_reward and truncated.score:
            return replace(found, from_step=truncated.score.from_step, to_step=truncated.score.to_step)
        points = curve_points(truncated, self.metric)
        if not points or points[-1].step < (truncated.steps or 0) / 2:
            return found
        # Training ELO is the last rating, where other metrics are a mean of the last windows.
        scored = points[-1:] if reading.source == "self-play" else score.last_windows(points)
        return replace(found, from_step=scored[0].step, to_step=scored[-1].step)

    def _over_curve(self, truncated: Behavior, step: int | None) -> Measurement:
        """Score a behavior, already cut at `step`, by the mean of its curve or its steps to the target."""
        points = curve_points(truncated, self.metric)
        if not points or not points[-1].step:
            return Measurement(truncated, f"no curve of {self.metric.noun} by that step")
        end = step or truncated.steps or points[-1].step
        if self.stat == "steps-to-target" and self.target is not None:
            target_step = steps_to_target(truncated, self.metric, self.target)
            value = min(target_step or end, end)
            found = Measurement(truncated, None, value, reached=target_step is not None)
        else:
            target_step = None
            found = Measurement(
                truncated, None, _mean_over_steps(points), None, None, points[0].step, points[-1].step
            )
        if not is_covered(truncated, target_step or end) or not (target_step or _lasts_until(points, end)):
            return Measurement(truncated, "its curve has gaps before that step")
        return found


def curve_points(behavior: Behavior, metric: Metric) -> Windows:
    """Return the finite points of a metric's curve. Training ELO is shifted to begin at the default."""
    tag = metric.curve(behavior)
    points = windows(behavior, tag or "")
    if metric.name == TRAINING_ELO.name and (shift := DEFAULT_ELO - score.initial_elo(behavior)):
        return replace(points, values=[value + shift for value in points.values])
    return points


def steps_to_target(behavior: Behavior, metric: Metric, target: float) -> int | None:
    """Find the first step at which `WINDOWS_AT_TARGET` windows in a row average `target` or better."""
    points = curve_points(behavior, metric)
    for end in range(WINDOWS_AT_TARGET, len(points) + 1):
        total = sum(points.values[end - WINDOWS_AT_TARGET : end])
        if metric.merit(total) >= metric.merit(WINDOWS_AT_TARGET * target):
            return points[end - 1].step
    return None


def _mean_over_steps(points: Windows) -> float:
    """Average a curve, weighting each window by its steps so that `summary_freq` does not matter."""
    starts = [0, *points.steps[:-1]]
    area = math.fsum(point.value * (point.step - start) for point, start in zip(points, starts, strict=True))
    return area / points[-1].step


def _lasts_until(points: Windows, step: int) -> bool:
    """Tell whether a curve goes on to within two of its windows, or a tenth of the way, of `step`."""
    return step - points[-1].step <= max(2 * points[-1].step / len(points), 0.1 * step)


def training_key(found: Measurement, metric: Metric) -> Hashable | None:
    """Return a key that is equal for scores taken from the same steps of one training, or None if unknown."""
    beginning = curve_key(found.behavior, metric, found.end) if found.end else None
    return beginning and (found.value, beginning)


def curve_key(behavior: Behavior, metric: Metric, end: float | None = None) -> Hashable | None:
    """Identify a curve up to the step `end`, or else its first point, by the points at its two ends.

    Without wall times it is unknown, since equal values alone may come from an equal seed.
    """
    curve = behavior.curves.get(metric.curve(behavior) or "")
    if not (curve and len(curve.times) and curve.times[0]):
        return None
    points = 1 if end is None else bisect_right(curve.steps, end)
    return (
        tuple((curve.steps[i], curve.values[i], curve.times[i]) for i in (0, points - 1)) if points else None
    )


def common_step(groups: Sequence[Sequence[Member]], baseline: int | None, scorer: Scorer) -> RunLength | None:
    """Choose the length of the shortest full run, or another at which more runs have a score.

    `baseline` is the position of the baseline among `groups`. The result is None if no step suits half of
    the full runs, as happens without event files. Each run is then taken at its own end.
    """
    members = [member for group in groups for member in group if member.behavior.steps]
    at_end = {member: scorer.at_step(member.behavior, None) for member in members}
    # A run whose logs end early has no score at its own end, but may have one at an earlier step.
    members = [
        m
        for m in members
        if not at_end[m].no_score_reason or scorer.metric.curve(m.behavior) in m.behavior.curves
    ]
    if not members:
        return None
    lengths = {member: RunLength(member.behavior.steps or 0, member.name) for member in members}
    # A run that has reached the target has its score at every later step.
    lengths |= dict.fromkeys((member for member in members if at_end[member].reached), max(lengths.values()))
    usual = _usual_length(groups, baseline, {member: length.steps for member, length in lengths.items()})

    def counted(length: RunLength) -> int:
        """Count the distinct trainings that have a score at this length."""
        sources = {
            training_key(found, scorer.metric) or member
            for member in members
            if not (found := scorer.at_step(member.behavior, length.steps)).no_score_reason
        }
        return len(sources)

    ordered = sorted(lengths.values())
    full = [length for length in ordered if length.steps >= _FULL_SHARE * usual]
    if counted(full[0]) >= len(full):
        return full[0]
    counts = {length: counted(length) for length in _candidate_lengths(full)}
    best = max(counts, key=lambda length: (counts[length], length.steps))
    if 2 * counts[best] <= len(full):
        counts |= {length: counted(length) for length in _candidate_lengths(ordered[: -len(full)])}
        best = max(counts, key=lambda length: (min(counts[length], len(full) // 2 + 1), length.steps))
    enough = 2 * counts[best] >= len(full) and counts[best] >= min(2, len(members))
    return best if enough or scorer.stat != "late" else None


def _usual_length(groups: Sequence[Sequence[Member]], baseline: int | None, steps: dict[Member, int]) -> int:
    """Find the length of the runs that matter: those with most of the training, or not cut short."""
    ordered = sorted(steps.values())
    # The longest run counts as the second longest, since it alone cannot be compared with anything.
    ordered[-1] = ordered[-2:][0]
    half = sum(ordered) / 2
    long = next(length for length, total in zip(ordered, accumulate(ordered), strict=True) if total >= half)
    usual = [long]
    for position, group in enumerate([*groups, list(steps)]):
        own = [member for member in group if member in steps]
        intact = [
            m
            for m in own
            if (m.is_finished or m.run.state == "running") and steps[m] >= _SMOKE_TEST_SHARE * long
        ]
        if len(intact) >= MIN_RUNS:
            usual.append(statistics.median_low(steps[member] for member in intact))
        elif position == baseline and own:
            usual.append(max(steps[member] for member in own))
    return min(usual)


def _candidate_lengths(lengths: Sequence[RunLength]) -> list[RunLength]:
    """Pick at most `_MAX_TRIES` of these sorted lengths, evenly spread and without near repeats."""
    distinct: list[RunLength] = []
    for length in lengths:
        if not distinct or not reached(distinct[-1].steps, length.steps):
            distinct.append(length)
    tries = min(_MAX_TRIES, len(distinct))
    return [distinct[len(distinct) * i // tries] for i in range(tries)]
