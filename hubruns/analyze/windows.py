"""The summary windows of a curve, held as columns so that millions of them stay small."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, overload

from hubruns.core.run import HUGE, Behavior, Tallies


class Window(NamedTuple):
    """One point of a curve."""

    step: int
    value: float


@dataclass(frozen=True)
class Windows(Sequence[Window]):
    """Windows with rising steps. A slice of them is `Windows` again.

    The last three columns are those of each window's `Tally`. They hold 0 for a window without one,
    and are empty if no window has one.
    """

    steps: Sequence[int] = ()
    values: Sequence[float] = ()
    counts: Sequence[float] = ()
    totals: Sequence[float] = ()
    squares: Sequence[float] = ()

    @property
    def counted(self) -> bool:
        """Whether every window has a tally."""
        return bool(self.counts) and all(self.counts)

    def between(self, first: float, last: float) -> Windows:
        """Return the windows from step `first` to step `last`, both included."""
        return self[bisect_left(self.steps, first) : bisect_right(self.steps, last)]

    def without(self, positions: Set[int]) -> Windows:
        """Return the windows except those at these positions."""
        if not positions:
            return self
        kept = bytearray(b"\1") * len(self)
        for position in positions:
            kept[position] = 0
        floats = (self.values, self.counts, self.totals, self.squares)
        return Windows(
            array("q", compress(self.steps, kept)), *(array("d", compress(c, kept)) for c in floats)
        )

    @overload
    def __getitem__(self, index: int) -> Window: ...

    @overload
    def __getitem__(self, index: slice) -> Windows: ...

    def __getitem__(self, index: int | slice) -> Window | Windows:
        if isinstance(index, slice):
            floats = (self.values, self.counts, self.totals, self.squares)
            return Windows(self.steps[index], *(column[index] for column in floats))
        return Window(self.steps[index], self.values[index])

    def __iter__(self) -> Iterator[Window]:
        return map(Window, self.steps, self.values)

    def __len__(self) -> int:
        return len(self.steps)


def windows(behavior: Behavior, tag: str) -> Windows:
    """Return the windows of the behavior's curve called `tag`, or none if it has no such curve.

    Values that are NaN, or at least `HUGE` in magnitude, are left out.
    """
    curve = behavior.curves.get(tag)
    if curve is None:
        return Windows()
    steps, values = curve.steps, curve.values
    # The sum is NaN or huge if any value is, so most curves need no copy.
    if not sum(map(abs, values)) < HUGE:
        finite = bytes(abs(value) < HUGE for value in values)
        steps, values = array("q", compress(steps, finite)), array("d", compress(values, finite))
    tallies = behavior.tallies.get(tag)
    return Windows(steps, values, *(_aligned(tallies, steps) if tallies else ()))


def _aligned(tallies: Tallies, steps: Sequence[int]) -> Sequence[Sequence[float]]:
    """Return the counts, totals and squares of `tallies` at each of `steps`, with 0 where there is none."""
    columns = (tallies.counts, tallies.totals, tallies.squares)
    if tallies.steps == steps:
        return columns
    found = (bisect_left(tallies.steps, step) for step in steps)
    rows = array(
        "q",
        (
            at if at < len(tallies) and tallies.steps[at] == step else -1
            for at, step in zip(found, steps, strict=True)
        ),
    )
    return [array("d", (column[at] if at >= 0 else 0.0 for at in rows)) for column in columns]
