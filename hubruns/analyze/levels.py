"""A noisy curve's level at its start, peak, trough and end, and its recent change, with standard errors.

Each is read from a range of windows that is as long as the noise needs and the curve's own changes allow.
Windows count equally, however many episodes they hold.
"""

import math
import operator
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from hubruns.analyze.windows import Windows
from hubruns.core.run import Estimate

# The standard errors within which the first or last level is taken to lie.
_EDGE_ERRORS = 3
# Of many ranges some are extreme by chance, so each counts as this many standard errors less extreme.
_SEARCH_ERRORS = 6
# A jump fits better than a line if it explains this many windows' variances more.
_JUMP_VARIANCES = 2
# Loops look at no more than about this many windows, so that long curves cost little more than short ones.
_SAMPLES = 200


class Levels:
    """Reads estimates from a curve of at least five windows."""

    def __init__(self, points: Windows) -> None:
        self._steps, self._values, self.count = points.steps, points.values, len(points)
        self._sums = array("d", accumulate(points.values, initial=0.0))
        self._late_noise = self._scatter(max(0, min(self.count // 2, self.count - 10)))
        self._noise = max(self._scatter(0), self._late_noise)

    def between(self, first: int, stop: int) -> Estimate:
        """Average the windows at these positions.

        The error is at least the pull of the most extreme one, so that no single window decides anything.
        """
        values, mean = self._values[first : stop : 1 + (stop - first) // _SAMPLES], self._mean(first, stop)
        pull = max(max(values) - mean, mean - min(values)) / (stop - first)
        error = max(self._noise / math.sqrt(stop - first), pull)
        return Estimate(mean, error, self._steps[first], self._steps[stop - 1])

    def start(self) -> Estimate:
        """Estimate the first level. An easy task is learned at once, so one window may have to do."""
        return self._edge((0, width) for width in self._widths(1))

    def end(self, fewest: int) -> Estimate:
        """Estimate the last level, from at least `fewest` windows."""
        return self._edge((self.count - width, self.count) for width in self._widths(fewest))

    def peak(self, fewest: int = 3) -> Estimate:
        """Find the range of at least `fewest` windows whose mean is most surely the highest."""
        return self._extreme(1, 0, fewest)

    def trough(self, after: int, fewest: int) -> Estimate:
        """Find the range of at least `fewest` windows after a step whose mean is most surely the lowest."""
        return self._extreme(-1, min(bisect_right(self._steps, after), self.count - fewest), fewest)

    def change(self, steps: float, reach: float = 1) -> Estimate:
        """Estimate the change over the last `steps`, from a line through `reach` times as many."""
        span, (slope, error) = self._span(steps), self._line(self._span(steps * reach, 4))
        return Estimate(
            slope * span, error * span, self._steps[max(0, self.count - span - 1)], self._steps[-1]
        )

    def jumped(self, steps: float, settled: float) -> bool:
        """Return whether a jump before the last `settled` steps fits the last `steps` better than a line."""
        width = self._span(steps, 4)
        first, slope = self.count - width, self._line(width)[0]
        mean = self._mean(first, self.count)
        lengths = range(1, width - self._span(settled) + 1, 1 + width // _SAMPLES)
        # Each is the sum of squares that its fit explains.
        by_jump = ((self._mean(first, first + n) - mean) ** 2 * n * width / (width - n) for n in lengths)
        by_line = slope * slope * width * (width * width - 1) / 12
        return max(by_jump, default=0) - by_line > _JUMP_VARIANCES * self._late_noise**2

    def _edge(self, ranges: Iterator[tuple[int, int]]) -> Estimate:
        """Of growing ranges, up to one that contradicts a shorter, pick the most surely low one."""
        low, high, best = -math.inf, math.inf, (0, 0)
        for first, stop in ranges:
            mean, margin = self._mean(first, stop), _EDGE_ERRORS * self._noise / math.sqrt(stop - first)
            if not low <= mean <= high:
                break
            low = max(low, mean - margin)
            if mean + margin <= high:
                high, best = mean + margin, (first, stop)
        return self.between(*best)

    def _extreme(self, sign: int, first: int, fewest: int) -> Estimate:
        """Search the ranges from position `first` on for the highest mean times `sign`, less its errors."""
        found = []
        for width in (width for width in self._widths(fewest) if 50 * width >= self.count):
            stride = max(1, width // 4)
            sums = self._sums[first + width :: stride], self._sums[first::stride]
            if totals := list(map(operator.sub, *sums[::sign])):
                best = max(totals)
                bound = best / width - _SEARCH_ERRORS * self._noise / math.sqrt(width)
                found.append((bound, first + stride * totals.index(best), width))
        _, first, width = max(found, default=(0, first, self.count - first))
        return self.between(first, first + width)

    def _line(self, width: int) -> tuple[float, float]:
        """Fit a least-squares line to the last windows. Return its slope for each window, and the error."""
        first, spread = self.count - width, width * (width * width - 1) / 12
        mean = self._mean(first, self.count)
        # Summing by parts gives the sum of the values times their positions.
        running = sum(self._sums[first + 1 :]) - width * self._sums[first]
        slope = (mean * width * (width + 1) / 2 - running) / spread
        some = range(0, width, 1 + width // _SAMPLES)
        fitted = [mean + slope * (at - (width - 1) / 2) for at in some]
        scatter = math.dist(self._values[first :: some.step], fitted) / math.sqrt(len(some) - 2)
        return slope, max(scatter, self._late_noise) / math.sqrt(spread)

    def _scatter(self, first: int) -> float:
        """Estimate a window's standard deviation from second differences, which a steady rise leaves at 0."""
        stride = 1 + (self.count - first) // (3 * _SAMPLES)
        before, middle, after = (self._values[first + i : self.count - 2 + i : stride] for i in range(3))
        bends = math.dist(list(map(operator.sub, middle, before)), list(map(operator.sub, after, middle)))
        return bends / math.sqrt(6 * len(middle))

    def _widths(self, width: int) -> Iterator[int]:
        """Yield growing numbers of windows, from `width` up to half of the curve."""
        yield width
        while (width := max(width + 1, int(1.4 * width))) <= self.count // 2:
            yield width

    def _span(self, steps: float, fewest: int = 2) -> int:
        """Count the windows in the last `steps`."""
        return max(fewest, self.count - bisect_right(self._steps, self._steps[-1] - steps))

    def _mean(self, first: int, stop: int) -> float:
        return (self._sums[stop] - self._sums[first]) / (stop - first)
