"""The shape of a curve, judged on stretches long enough to outweigh the noise of single windows."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from hubruns.analyze.score import Window, pool, reward_tag, windows
from hubruns.model.run import Behavior, Checkpoint, Score

MIN_WINDOWS = 10
_LATEST_CHECKPOINTS = 1000


@dataclass(frozen=True)
class Shape:
    """A curve's first, best, worst and last tenth, and the tenth before the last."""

    start: Score
    peak: Score
    trough: Score
    previous: Score
    end: Score


def shape(points: Sequence[Window]) -> Shape | None:
    """None for a curve too short to judge."""
    if len(points) < MIN_WINDOWS:
        return None
    width = max(3, len(points) // 10)
    stride = max(1, width // 2)
    stretches = [points[end - width : end] for end in (*range(len(points), width, -stride), width)]
    by_height = sorted(stretches, key=lambda stretch: sum(point.value for point in stretch))
    return Shape(
        start=pool(points[:width]),
        peak=pool(by_height[-1]),
        trough=pool(by_height[0]),
        previous=pool(points[-2 * width : -width]),
        end=pool(points[-width:]),
    )


def slope(points: Sequence[Window]) -> tuple[float, float]:
    """The rise of the least-squares line from the first window to the last, and its t statistic."""
    count = len(points)
    mean = sum(point.value for point in points) / count
    offsets = [i - (count - 1) / 2 for i in range(count)]
    spread = sum(x * x for x in offsets)
    gradient = sum(x * (p.value - mean) for x, p in zip(offsets, points, strict=True)) / spread
    residue = sum((p.value - mean - gradient * x) ** 2 for x, p in zip(offsets, points, strict=True))
    error = math.sqrt(residue / (count - 2) / spread)
    return gradient * (count - 1), gradient / max(error, 1e-12)


def clearly_above(a: Score, b: Score) -> bool:
    """Whether the interval of `a` lies wholly above that of `b`."""
    return a.low is not None and b.high is not None and a.low > b.high


def better_checkpoints(behavior: Behavior) -> list[tuple[Checkpoint, Score]]:
    """Checkpoints where the curve is clearly above the final score, best first.

    A checkpoint's own reward is too noisy to tell. Under self-play, reward tells nothing.
    """
    final = behavior.score
    points = windows(behavior, reward_tag(behavior))
    if final is None or final.from_step is None or behavior.elo is not None or len(points) < MIN_WINDOWS:
        return []
    reach = max(2, len(points) // 40)
    margin = 0.05 * (max(p.value for p in points) - min(p.value for p in points))
    steps = [point.step for point in points]
    better = []
    for checkpoint in behavior.checkpoints[-_LATEST_CHECKPOINTS:]:
        if points[0].step <= checkpoint.steps < final.from_step:
            at = bisect_left(steps, checkpoint.steps)
            around = pool(points[max(0, at - reach) : at + reach + 1])
            if clearly_above(around, final) and around.mean - final.mean > margin:
                better.append((checkpoint, around))
    return sorted(better, key=lambda pair: -pair[1].mean)


def steps_to_reach(behavior: Behavior, target: float) -> int | None:
    """The first step at which three windows in a row average `target` or more."""
    points = windows(behavior, reward_tag(behavior))
    for end in range(3, len(points) + 1):
        if sum(point.value for point in points[end - 3 : end]) >= 3 * target:
            return points[end - 1].step
    return None
