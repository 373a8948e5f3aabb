"""Containers for what a launch logged. They use arrays, so that a point costs 24 bytes."""

from __future__ import annotations

import operator
from array import array
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import islice


@dataclass(slots=True)
class TagSeries:
    """The points of one tag: their steps, and columns of floats beside them.

    If it is `shared`, another series has the same arrays, and they are copied before a change. The steps of
    its first `checked` points are known to rise.
    """

    steps: array[int]
    columns: tuple[array[float], ...]
    shared: bool = field(default=False, compare=False)
    checked: int = field(default=0, compare=False)

    @classmethod
    def empty(cls, width: int) -> TagSeries:
        """Create a series with `width` columns and no points."""
        return cls(array("q"), tuple(array("d") for _ in range(width)))

    def share(self) -> TagSeries:
        """Return a series of the same points, without copying them until either series changes."""
        self.shared = True
        self._rises()
        return TagSeries(self.steps, self.columns, True, self.checked)

    def unshare(self) -> None:
        """Copy the arrays if they are shared, so that they may be changed."""
        if self.shared:
            self.steps, self.columns = self.steps[:], tuple(column[:] for column in self.columns)
            self.shared = False

    def extend(self, other: TagSeries, skip: int = 0) -> None:
        """Append the points of `other`, except its first `skip`."""
        self.unshare()
        self.steps.extend(other.steps[skip:])
        for column, more in zip(self.columns, other.columns, strict=True):
            column.extend(more[skip:])

    def drop_from(self, step: int) -> None:
        """Remove the points at `step` and after. The series must be ordered."""
        self.unshare()
        end = bisect_left(self.steps, step)
        del self.steps[end:]
        self.checked = min(self.checked, end)
        for column in self.columns:
            del column[end:]

    def ordered(self) -> TagSeries:
        """Return the series sorted by step, keeping the last point written for each step."""
        if self._rises():
            return self
        positions = {step: position for position, step in enumerate(self.steps)}
        steps = array("q", sorted(positions))
        return TagSeries(
            steps, tuple(array("d", (column[positions[step]] for step in steps)) for column in self.columns)
        )

    def _rises(self) -> bool:
        """Check whether the steps rise, looking only at those that were added since the last check."""
        new = self.steps[max(0, self.checked - 1) :].tolist()
        if rises := all(map(operator.lt, new, islice(new, 1, None))):
            self.checked = len(self.steps)
        return rises


@dataclass
class LaunchLog:
    """What one launch logged, by tag. Times are Unix seconds.

    A scalar's columns are its value and its time. A tally's are the number of episodes, the sum of
    their returns, and the sum of the squares.
    """

    started: float = 0.0
    scalars: dict[str, TagSeries] = field(default_factory=dict)
    tallies: dict[str, TagSeries] = field(default_factory=dict)
    settings_text: str = ""

    def share(self) -> LaunchLog:
        """Return a log of the same points, which later changes to this one leave as it is."""
        scalars = {tag: series.share() for tag, series in self.scalars.items()}
        tallies = {tag: series.share() for tag, series in self.tallies.items()}
        return LaunchLog(self.started, scalars, tallies, self.settings_text)
