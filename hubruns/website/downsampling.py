"""Packing curves for a run's page, where a long one becomes the means of groups of its points."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence
from itertools import compress, pairwise
from operator import sub
from statistics import median_low

from hubruns.core.run import Curve
from hubruns.website.page_format import Axis, Curves, CurveSample, PageCurve

# A chart is a few hundred pixels wide, so more points than this would only show noise.
MAX_POINTS = 120
BINS = 60
# No line is drawn and no mean is taken across this many times a curve's usual distance between points.
LONG_GAP = 8
MIN_RUNS_FOR_A_BAND = 3
# Past the step that only the longest few runs reach, their median would not be the community's.
MIN_SHARE_FOR_A_BAND = 0.1
_SAMPLE_POINTS = 40
_SKETCH_POINTS = 20
# Nothing larger fits a 32-bit float. NaN and infinity also fail a comparison with it.
_LARGEST = 3e38


class CurvePacker:
    """Collects a behavior's curves: `drawn` as a page first shows them, and the long ones as `logged`."""

    def __init__(self) -> None:
        self.drawn = Curves([], [])
        self.logged = Curves([], [])
        # Most curves share their steps, so each axis is worked out once.
        self._axes: dict[tuple[bool, tuple[int, ...]], int] = {}

    def add(self, tag: str, curve: Curve, shift: float = 0.0) -> PageCurve:
        """Add a curve with `shift` added to its values, and return it as it is drawn."""
        steps = tuple(curve.steps)
        values = array("f", [value + shift for value in curve.values] if shift else curve.values)
        if len(steps) <= MAX_POINTS:
            packed = PageCurve(tag, self._axis(self.drawn, steps), values.tobytes(), shift=shift)
        else:
            self.logged.curves.append(PageCurve(tag, self._axis(self.logged, steps), values.tobytes()))
            finite = values.tolist()
            if not math.isfinite(sum(finite)):
                kept = list(map(math.isfinite, finite))
                steps, finite = tuple(compress(steps, kept)), list(compress(finite, kept))
            axis = self._axis(self.drawn, steps, curve.steps)
            packed = PageCurve(tag, axis, *_bin_statistics(finite, self.drawn.axes[axis].counts), shift)
        self.drawn.curves.append(packed)
        return packed

    def _axis(self, curves: Curves, steps: tuple[int, ...], whole: Sequence[int] = ()) -> int:
        """Return the index of the axis of these steps. It is binned if they are those of a `whole` curve."""
        key = bool(whole), steps
        if key not in self._axes:
            self._axes[key] = len(curves.axes)
            curves.axes.append(_binned(steps, whole) if whole else Axis(steps, _breaks(steps, steps)))
        return self._axes[key]


def sample(curve: PageCurve, axes: Sequence[Axis]) -> CurveSample | None:
    """Take evenly spaced points of a drawn curve for the community's band, with NaN in each gap."""
    axis, values = axes[curve.axis], array("f", curve.values)
    if not values:
        return None
    stride = math.ceil(len(values) / _SAMPLE_POINTS)
    start = (len(values) - 1) % stride
    steps = [(a + b) / 2 for a, b in zip(axis.firsts, axis.steps, strict=True)] if axis.firsts else axis.steps
    sampled, heights = array("d", steps[start::stride]), values[start::stride]
    for at in sorted({math.ceil((at - start) / stride) for at in axis.breaks if at > start}, reverse=True):
        sampled.insert(at, (sampled[at - 1] + sampled[at]) / 2)
        heights.insert(at, math.nan)
    return CurveSample(sampled.tobytes(), heights.tobytes())


def sketch(curve: PageCurve) -> str:
    """Encode a curve's sparkline as letters, from a for the lowest to z for the highest."""
    values = [value for value in array("f", curve.values) if abs(value) < _LARGEST]
    if len(values) < 2:
        return ""
    size = math.ceil(len(values) / _SKETCH_POINTS)
    bins = [values[start : start + size] for start in range(0, len(values), size)]
    heights = [sum(points) / len(points) for points in bins]
    low, high = min(heights), max(heights)
    if low == high:
        return "m" * len(heights)
    return "".join([chr(ord("a") + round(25 * (height - low) / (high - low))) for height in heights])


def _breaks(steps: Sequence[int], whole: Sequence[int]) -> tuple[int, ...]:
    """Find the indices of the `steps` that follow a long gap, by the spacing of the `whole` curve."""
    if len(whole) < 2:
        return ()
    longest = LONG_GAP * median_low(map(sub, whole[1:], whole))
    return tuple(at for at, gap in enumerate(map(sub, steps[1:], steps), 1) if gap > longest)


def _binned(steps: Sequence[int], whole: Sequence[int]) -> Axis:
    """Divide steps into about `BINS` bins, evenly within each unbroken part, so that no bin spans a gap."""
    size, edges, breaks = math.ceil(len(whole) / BINS), [0], []
    for start, end in pairwise([0, *_breaks(steps, whole), len(steps)]):
        breaks.append(len(edges) - 1)
        bins = math.ceil((end - start) / size)
        edges += [start + (end - start) * part // bins for part in range(1, bins + 1)]
    return Axis(
        steps=tuple(steps[edge - 1] for edge in edges[1:]),
        breaks=tuple(breaks[1:]),
        firsts=tuple(steps[edge] for edge in edges[:-1]),
        counts=tuple(map(sub, edges[1:], edges)),
    )


def _bin_statistics(values: Sequence[float], counts: Sequence[int]) -> tuple[bytes, bytes]:
    """Pack the means and the standard deviations of consecutive bins with these numbers of values."""
    means, spreads, start = array("f"), array("f"), 0
    for count in counts:
        part = values[start : (start := start + count)]
        means.append(mean := sum(part) / count)
        spreads.append(math.dist(part, [mean] * count) / math.sqrt(count))
    return means.tobytes(), spreads.tobytes()
