"""Turning a sweep's settings into the columns of a regression. Scores play no part in it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hubruns.comparison.model import Scale
from hubruns.comparison.regression import Floats

# A number with up to this many values, tried twice each on average, gets a free mean for each, as in a grid.
_MOST_LEVELS = 6
# Any other gets a spline of three knots, and one more from each of these counts of distinct values.
_MORE_KNOTS = (24, 60, 200)
# A scale must space the values about as evenly as their ranks do, or one far value would decide the fit.
_EVEN = 0.93
# Two settings change together if they correlate this closely, and so few runs' worth of variation is left.
_CORRELATED, _RUNS_APART = 0.85, 4
_MOST_POINTS = 25
_ON = "set"


@dataclass(eq=False)
class Factor:
    """One setting, as the regression sees it.

    Attributes:
        values: Its distinct values. Numbers are in ascending order.
        codes: Each run's position in `values`, or -1 if the run lacks the setting.
        shape: For each value, a row that allows any score at each level, or a smooth curve over a range.
        line: For each value, a row that allows only a steady rise or fall. Categories have their `shape`.
        partners: The settings that change with this one.
    """

    key: str
    values: list[Any]
    codes: np.ndarray[Any, np.dtype[np.intp]]
    scale: Scale
    shape: Floats
    line: Floats
    partners: list["Factor"] = field(default_factory=list)

    @property
    def has_levels(self) -> bool:
        """Whether each value has a free mean."""
        return bool(self.shape.shape[1] == len(self.values) - 1)

    @property
    def can_bend(self) -> bool:
        """Whether `shape` allows more than `line` does."""
        return bool(self.shape.shape[1] > self.line.shape[1])

    @property
    def runs_apart(self) -> int:
        """The number of runs that do not have the commonest value."""
        counts = np.bincount(self.codes[self.codes >= 0])
        return int(counts.sum() - counts.max())

    def points(self) -> list[int]:
        """Pick the positions in `values` that are compared: every level, or a spread of a range."""
        count = len(self.values) if self.has_levels else min(len(self.values), _MOST_POINTS)
        return [round(i * (len(self.values) - 1) / (count - 1)) for i in range(count)]

    def columns(self, rows: Floats) -> Floats:
        """Spread `shape` or `line` over the runs. One that lacks the setting gets zeros, the average."""
        return np.where(self.codes[:, None] >= 0, rows[self.codes], 0)

    def value_beside(self, leader: "Factor", position: int) -> Any:
        """Return the commonest value among the runs that have one value of another setting."""
        ((code, _),) = Counter(self.codes[leader.codes == position].tolist()).most_common(1)
        return self.values[code] if code >= 0 else None


def factors_of(settings: Sequence[Mapping[str, Any]]) -> list[Factor]:
    """Build a factor for each setting that varies. Those that change together become one, with partners.

    A missing key is unknown, and None is switched off. A setting that is off in some runs and varies among
    the others gives two factors: whether it is set, and its value where it is.
    """
    found, switches = [], []
    for key in dict.fromkeys(key for each in settings for key in each):
        own = {i: each[key] for i, each in enumerate(settings) if key in each}
        own = {i: str(value) if isinstance(value, list | dict) else value for i, value in own.items()}
        is_on = {i: value for i, value in own.items() if value is not None}
        if len(set(is_on.values())) > 1:
            found.append(_factor(key, is_on, len(settings)))
            if len(is_on) < len(own):
                switches.append(_factor(key, {i: _ON if i in is_on else None for i in own}, len(settings)))
        elif len(set(own.values())) > 1:
            found.append(_factor(key, own, len(settings)))
    leaders: list[Factor] = []
    for factor in sorted(found, key=lambda each: -len(each.values)) + switches:
        leader = next((each for each in leaders if _follows(factor, each)), None)
        if leader is None:
            leaders.append(factor)
        elif _ON not in factor.values:
            leader.partners.append(factor)
    return leaders


def _factor(key: str, own: Mapping[int, Any], runs: int) -> Factor:
    """Build the factor of a setting. `own` maps the positions of some of the `runs` to their values."""
    tried = list(own.values())
    is_number = all(type(value) in (int, float) and math.isfinite(value) for value in tried)
    values = sorted(set(tried), key=float if is_number else str)
    positions = {value: i for i, value in enumerate(values)}
    codes = np.array([positions[own[i]] if i in own else -1 for i in range(runs)], dtype=np.intp)
    scale: Scale = "category"
    if not is_number:
        shape = line = np.eye(len(values))[:, 1:]
    else:
        scale, x = _scaled(np.array(values, dtype=float))
        line = x[:, None]
        is_grid = len(values) <= 3 or len(values) <= min(_MOST_LEVELS, len(tried) / 2)
        knots = 3 + sum(len(values) >= count for count in _MORE_KNOTS)
        shape = np.eye(len(values))[:, 1:] if is_grid else _natural_spline(x, knots)
    counted = codes[codes >= 0]
    return Factor(key, values, codes, scale, shape - shape[counted].mean(0), line - line[counted].mean(0))


def _scaled(values: Floats) -> tuple[Scale, Floats]:
    """Place ascending values between 0 and 1, on the scale that spaces them most evenly, or else by rank."""
    ranks = np.arange(len(values), dtype=float)
    scales: dict[Scale, Floats] = {"linear": values / np.abs(values).max()}
    if values[0] > 0 and values[-1] >= 4 * values[0]:
        scales = {"log": np.log(values), **scales}
    evenness = {name: round(float(np.corrcoef(x, ranks)[0, 1]), 9) for name, x in scales.items()}
    scale = max(evenness, key=evenness.__getitem__)
    x = scales[scale] if evenness[scale] >= _EVEN else ranks
    return scale, (x - x[0]) / (x[-1] - x[0])


def _natural_spline(x: Floats, count: int) -> Floats:
    """Return the basis of the cubic splines with `count` knots that are straight beyond the outer ones."""
    knots = np.quantile(x, np.linspace(0.05, 0.95, count))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    pieces = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([x, pieces[:, :-1] - pieces[:, -1:]])


def _follows(factor: Factor, leader: Factor) -> bool:
    """Tell whether a setting is fixed by the level of another, or rises and falls with it."""
    if not np.array_equal(factor.codes < 0, leader.codes < 0):
        return False
    pairs = set(zip(leader.codes.tolist(), factor.codes.tolist(), strict=True))
    if leader.has_levels and len(pairs) == len(set(leader.codes.tolist())):
        return True
    if factor.line.shape[1] > 1 or leader.line.shape[1] > 1:
        return False
    r = abs(np.corrcoef(factor.columns(factor.line)[:, 0], leader.columns(leader.line)[:, 0])[0, 1])
    return bool(r >= _CORRELATED and len(factor.codes) * (1 - r * r) < _RUNS_APART)
