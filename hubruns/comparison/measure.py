"""Scoring one run at a given step or training time."""

import math
from bisect import bisect_right
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from hubruns.analyze import score
from hubruns.analyze.metric import BUDGET_SHARE, TRAINING_ELO, Metric, reached
from hubruns.analyze.score import Window
from hubruns.analyze.timeline import is_covered, training_seconds
from hubruns.comparison.model import ComparedRun, Member
from hubruns.core.options import Stat
from hubruns.core.run import DEFAULT_ELO, Behavior, Curve

# A run has reached a target once this many summary windows in a row average it.
WINDOWS_AT_TARGET = 3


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
        if last_time + min(after_last, last_time / len(elapsed_at)) < BUDGET_SHARE * seconds:
            logged = is_covered(behavior, behavior.steps or last_step) and after_last <= 2 * last_time / len(
                elapsed_at
            )
            if not logged:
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
        if is_finished(member):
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


def is_finished(member: Member) -> bool:
    """Tell whether a run reached its `max_steps`."""
    planned = member.behavior.settings.get("max_steps")
    return isinstance(planned, int | float) and reached(member.behavior.steps, int(planned))


def curve_points(behavior: Behavior, metric: Metric) -> Sequence[Window]:
    """Return the finite points of a metric's curve. Training ELO is shifted to begin at the default."""
    tag = metric.curve(behavior)
    points = score.windows(behavior, tag or "")
    if metric.name == TRAINING_ELO.name and (shift := DEFAULT_ELO - score.initial_elo(behavior)):
        return [point._replace(value=point.value + shift) for point in points]
    return points


def steps_to_target(behavior: Behavior, metric: Metric, target: float) -> int | None:
    """Find the first step at which `WINDOWS_AT_TARGET` windows in a row average `target` or better."""
    points = list(curve_points(behavior, metric))
    for end in range(WINDOWS_AT_TARGET, len(points) + 1):
        total = sum(point.value for point in points[end - WINDOWS_AT_TARGET : end])
        if metric.merit(total) >= metric.merit(WINDOWS_AT_TARGET * target):
            return points[end - 1].step
    return None


def _mean_over_steps(points: Sequence[Window]) -> float:
    """Average a curve, weighting each window by its steps so that `summary_freq` does not matter."""
    starts = [0, *(point.step for point in points[:-1])]
    area = math.fsum(point.value * (point.step - start) for point, start in zip(points, starts, strict=True))
    return area / points[-1].step


def _lasts_until(points: Sequence[Window], step: int) -> bool:
    """Tell whether a curve goes on to within two of its windows, or a tenth of the way, of `step`."""
    return step - points[-1].step <= max(2 * points[-1].step / len(points), 0.1 * step)


def without_repeats(
    runs: Iterable[ComparedRun], behaviors: Mapping[str, Behavior], metric: Metric
) -> list[ComparedRun]:
    """Leave out each run whose score was taken before it branched off an earlier one.

    Counting both would pass one training off as two seeds that agree perfectly.
    """
    first: dict[Hashable, str] = {}
    kept = []
    for run in runs:
        source = None if run.left_out else training_key(run, behaviors[run.name], metric)
        original = run.name if source is None else first.setdefault(source, run.name)
        is_repeat = original != run.name
        kept.append(
            replace(run, left_out=f"same training as {original} until then", lost=False) if is_repeat else run
        )
    return kept


def training_key(measured: ComparedRun | Measurement, behavior: Behavior, metric: Metric) -> Hashable | None:
    """Return a key that is equal for scores taken from the same steps of one training, or None if unknown."""
    curve = _timed_curve(behavior, metric)
    # Only a score that counts the steps to a target has `reached`, and it has no scored range.
    end = measured.to_step if measured.reached is None else measured.value
    if curve and end and (points := bisect_right(curve.steps, end)):
        return measured.value, _beginning(curve, points)
    return None


def sharing_a_start(names: Sequence[str], behaviors: Mapping[str, Behavior], metric: Metric) -> list[str]:
    """Find those of the named runs whose first summary is identical to another's."""
    by_start: dict[Hashable, list[str]] = {}
    for name in names:
        if curve := _timed_curve(behaviors[name], metric):
            by_start.setdefault(_beginning(curve, 1), []).append(name)
    return [name for same in by_start.values() if len(same) > 1 for name in same]


def _timed_curve(behavior: Behavior, metric: Metric) -> Curve | None:
    """Return the metric's curve if it has wall times. Equal values alone may come from an equal seed."""
    curve = behavior.curves.get(metric.curve(behavior) or "")
    return curve if curve and len(curve.times) and curve.times[0] else None


def _beginning(curve: Curve, points: int) -> Hashable:
    """Identify a curve's first `points` points by the step, value and time of the two at the ends."""
    return tuple((curve.steps[i], curve.values[i], curve.times[i]) for i in (0, points - 1))
