"""Estimating each setting's effect from all the runs of a sweep. docs/statistics.md gives the error rates."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hubruns.analyze.student_t import critical_value, scheffe_critical_value, scheffe_p, two_sided_p
from hubruns.comparison.estimates import ERROR_RATE
from hubruns.comparison.model import MIN_RUNS, Effect, Level, Trial
from hubruns.comparison.regression import Contrasts, Floats, regress
from hubruns.comparison.sweep_factors import Factor, factors_of

# With fewer residual degrees of freedom, the noise is too poorly known for any test.
_LEAST_FREEDOM = 4
# A number is tested for a steady trend with this share of its error rate, and for any shape with the rest.
_TREND_SHARE = 0.75
# The ranks only guard against odd distributions, so their test has this many times the error rate.
_RANK_SLACK = 4
# A simple fit is given up for a more cautious one if its misfit has a p below this.
_CLEAR_MISFIT = 0.01
# However many runs there are, a value within this share of the gain is as good as the best.
_NEAR_BEST = 0.05


@dataclass(frozen=True)
class _Test:
    """The comparison of two values of a setting, given by their positions. `confirmed` is as in `_test`."""

    best: int
    worst: int
    gain: float
    low: float
    high: float
    p: float
    confirmed: bool = True


class _Choice(NamedTuple):
    """The correction for choosing among `pairs` pairs of values: Bonferroni's or Scheffé's, the milder."""

    pairs: int
    dimensions: int
    freedom: int

    def p(self, t: float) -> float:
        """Return the chance that any pair reaches `t`."""
        return min(self.pairs * two_sided_p(t, self.freedom), scheffe_p(t, self.dimensions, self.freedom))

    def critical_value(self, p: float) -> float:
        """Return the statistic that any pair reaches with the chance `p`."""
        scheffe = scheffe_critical_value(p, self.dimensions, self.freedom)
        return min(critical_value(p / self.pairs, self.freedom), scheffe)


def estimate_effects(
    trials: Sequence[Trial],
    lost: Sequence[Sequence[Trial]],
    lower_is_better: bool,
    error_rate: float,
) -> list[Effect]:
    """Estimate every setting's effect, the clearest first.

    Args:
        trials: The runs that have a score.
        lost: For each other lost run, the trials that it may have been. A verdict must also hold with
            these, each at its best value if it could have had that.
        lower_is_better: Whether a lower score is the better one.
        error_rate: The chance of any false verdict.
    """

    def holds(effect: Effect) -> bool:
        added = (max(each, key=lambda t: t.settings.get(effect.setting) == effect.best) for each in lost)
        others = _fitted([*trials, *added], lower_is_better).effects(error_rate)
        return any(_agrees(effect, other) for bundle in others for other in bundle)

    effects: list[Effect] = []
    for bundle in _fitted(trials, lower_is_better).effects(error_rate):
        if lost and bundle[0].verdict == "matters" and not holds(bundle[0]):
            effects += (replace(e, verdict="unclear", low=0.0, p=1.0, reason="ended-early") for e in bundle)
        else:
            effects += bundle
    return sorted(effects, key=lambda e: (e.p is None, e.verdict != "matters", e.p, -(e.gain or 0)))


def _agrees(effect: Effect, other: Effect) -> bool:
    """Tell whether another estimate finds that the same setting matters, and may have the same best value."""
    if other.setting != effect.setting or other.verdict != "matters":
        return False
    if "category" in (effect.scale, other.scale):
        return effect.best in other.as_good
    return bool(effect.as_good[0] <= other.as_good[1] and other.as_good[0] <= effect.as_good[1])


def _fitted(trials: Sequence[Trial], lower_is_better: bool) -> "_Sweep":
    """Set up the regressions on the trials or, if their seeds are not independent, on the seeds' means."""
    sweep = _Sweep(trials, lower_is_better)
    if repeats := sweep.dependent_repeats():
        means = [
            trials[own[0]]._replace(
                score=fmean([trials[i].score for i in own]),
                ended_early=any(trials[i].ended_early for i in own),
                noise=sweep.noise[own].mean(axis=0).tolist(),
            )
            for own in repeats
        ]
        return _Sweep(means, lower_is_better)
    return sweep


class _Sweep:
    """The regressions on the trials of a grid or a random search."""

    def __init__(self, trials: Sequence[Trial], lower_is_better: bool) -> None:
        self._sign = -1 if lower_is_better else 1
        self._scores = np.array([self._sign * trial.score for trial in trials])
        self._finished = np.array([not trial.ended_early for trial in trials])
        sources = list(zip_longest(*(trial.noise for trial in trials), fillvalue=0.0))
        self.noise = np.array(sources).reshape(-1, len(trials)).T
        self._factors = factors_of([trial.settings for trial in trials])
        freedom = len(trials) - 1 - sum(factor.line.shape[1] for factor in self._factors)
        self._tested = [
            factor for factor in self._factors if factor.runs_apart >= MIN_RUNS and freedom >= _LEAST_FREEDOM
        ]
        # Each level gets its own mean if the runs allow it, so that none can pass for another setting.
        extra = sum(f.shape.shape[1] - f.line.shape[1] for f in self._factors if f.has_levels)
        self._controls = {
            f: f.columns(f.shape if f.has_levels and freedom - extra >= _LEAST_FREEDOM else f.line)
            for f in self._factors
        }
        self._controls |= {f: f.columns(f.shape) for f in self._tested if self._bends(f)}

    def dependent_repeats(self) -> list[list[int]]:
        """List the trials of each configuration, if its seeds must count as one trial. Else list nothing.

        They must if the configurations differ by more than the fit and the seeds' noise explain, as where
        settings interact. Outside a full grid, that surplus would pass for the effect of any setting.
        """
        cells: dict[tuple[int, ...], list[int]] = {}
        for i, cell in enumerate(zip(*(factor.codes.tolist() for factor in self._factors), strict=True)):
            cells.setdefault(cell, []).append(i)
        if not self._tested or len(cells) in (
            len(self._scores),
            math.prod(len(f.values) for f in self._factors),
        ):
            return []
        total, freedom = self._residual(self._others())
        within = sum(len(own) * float(self._scores[own].var()) for own in cells.values())
        seeds = len(self._scores) - len(cells)
        is_clear = freedom > seeds and _f_test(total - within, freedom - seeds, within, seeds) < _CLEAR_MISFIT
        return list(cells.values()) if is_clear else []

    def effects(self, error_rate: float) -> Iterator[list[Effect]]:
        """Yield the effects of the settings that change together. Those that can be tested share the rate."""
        for factor in self._factors:
            if factor in self._tested:
                yield self._effects(factor, error_rate / len(self._tested))
            else:
                yield _with_partners(Effect(factor.key, reason="too-few-runs"), factor)

    def _residual(self, columns: Floats) -> tuple[float, int]:
        """Return the sum of squares that these columns and a constant leave, and its degrees of freedom."""
        columns = np.column_stack([np.ones(len(self._scores)), columns])
        fit, _, rank, _ = np.linalg.lstsq(columns, self._scores, rcond=None)
        return float(np.sum((self._scores - columns @ fit) ** 2)), len(self._scores) - int(rank)

    def _others(self, factor: Factor | None = None) -> Floats:
        """Stack the columns of all the settings but one."""
        others = [columns for each, columns in self._controls.items() if each is not factor]
        return np.column_stack([np.empty((len(self._scores), 0)), *others])

    def _regress(self, factor: Factor, rows: Floats, contrasts: Floats) -> Contrasts:
        """Estimate contrasts of a setting's `rows`, allowing for the other settings."""
        return regress(self._scores, factor.columns(rows), self._others(factor), contrasts, self.noise)

    def _bends(self, factor: Factor) -> bool:
        """Tell whether a setting's curve clearly departs from a line."""
        if not factor.can_bend:
            return False
        (straight, more), (curved, freedom) = (
            self._residual(np.column_stack([self._others(factor), factor.columns(rows)]))
            for rows in (factor.line, factor.shape)
        )
        if freedom < _LEAST_FREEDOM or more == freedom:
            return False
        return _f_test(straight - curved, more - freedom, curved, freedom) < _CLEAR_MISFIT

    def _effects(self, factor: Factor, rate: float) -> list[Effect]:
        """Estimate the effect of one setting, with `rate` as its chance of a false verdict."""
        trend_rate = rate * _TREND_SHARE
        rows, points = factor.shape, factor.points()
        shape = self._test(factor, rows, points, rate - trend_rate if factor.can_bend else rate)
        trend = self._test(factor, factor.line, [0, points[-1]], trend_rate) if factor.can_bend else None
        tests = [test for test in (shape, trend) if test]
        if not tests:
            return _with_partners(Effect(factor.key, reason="confounded"), factor)
        # The shape is shown where it can be: a line would hide a best value in the middle.
        test = next((test for test in tests if test.low > 0), tests[0])
        rows = rows if shape else factor.line
        withheld = test.low <= 0 and not all(each.confirmed for each in tests)
        effect = Effect(
            factor.key,
            "matters" if test.low > 0 else "unclear",
            gain=test.gain,
            low=test.low,
            high=test.high,
            p=min(each.p for each in tests),
            reason="ended-early" if withheld else None,
            levels=self._levels(factor, rows),
        )
        return _with_partners(effect, factor, test, self._as_good(factor, rows, test))

    def _test(self, factor: Factor, rows: Floats, points: Sequence[int], rate: float) -> _Test | None:
        """Compare every two of a setting's `points`, and return the largest clear difference, or the largest.

        Where trials ended early, a difference is clear only if the finished ones alone show it too, at the
        plain 5% level. If that alone prevents a verdict, the test is not `confirmed`.
        """
        first, second = (np.array(points)[side] for side in np.triu_indices(len(points), 1))
        fit = self._regress(factor, rows, rows[first] - rows[second])
        if fit.freedom < _LEAST_FREEDOM or np.isinf(fit.error).all():
            return None
        choice = _Choice(len(first), rows.shape[1], fit.freedom)
        critical = choice.critical_value(rate)
        gain = np.where(np.isinf(fit.error), 0, np.abs(fit.gain))
        clear = (fit.t > critical) & (fit.rank_t > choice.critical_value(_RANK_SLACK * rate))
        low, high = gain - critical * fit.error, gain + critical * fit.error
        best, worst = np.where(fit.gain > 0, (first, second), (second, first))
        floor = self._finished_floor(factor.columns(rows), self._others(factor), rows[best], rows[worst])
        kept = clear & (floor > 0)
        i = int(np.argmax(np.where(kept if kept.any() else np.isfinite(fit.error), gain, -1)))
        p = max(choice.p(float(fit.t[i])), choice.p(float(fit.rank_t[i])) / _RANK_SLACK)
        confirmed = bool(kept.any() or not clear.any())
        return _Test(
            int(best[i]),
            int(worst[i]),
            float(gain[i]),
            float(min(low[i], floor[i]) if kept[i] else min(low[i], 0)),
            # Without a verdict, the interval must bound the difference of any two values.
            float(high[i] if kept[i] else high[np.isfinite(high)].max()),
            min(1.0, p * ERROR_RATE / rate) if confirmed else 1.0,
            confirmed,
        )

    def _finished_floor(self, columns: Floats, controls: Floats, best: Floats, worst: Floats) -> Floats:
        """Return the least by which the finished trials say that each row of `best` beats that of `worst`.

        They say nothing against a value at which most trials ended early, perhaps for being good enough.
        """
        kept = self._finished
        if kept.all() or not kept.any():
            return np.full(len(best), np.inf if kept.all() else -np.inf)
        alone = regress(self._scores[kept], columns[kept], controls[kept], best - worst)
        floor = alone.gain - critical_value(ERROR_RATE, max(alone.freedom, 1)) * alone.error
        finishing = kept.mean() + regress(kept.astype(float), columns, controls, worst).gain
        return np.where(np.round(finishing, 9) >= 0.5, floor, -np.inf)

    def _as_good(self, factor: Factor, rows: Floats, test: _Test) -> list[int]:
        """List the positions of the values that are not clearly worse than the best."""
        points = factor.points()
        fit = self._regress(factor, rows, rows[test.best] - rows[points])
        critical = _Choice(math.comb(len(points), 2), rows.shape[1], fit.freedom).critical_value(ERROR_RATE)
        margin = np.maximum(critical * fit.error, _NEAR_BEST * test.gain)
        good = [point for point, near in zip(points, fit.gain <= margin, strict=True) if near]
        return [point for point in good if point != test.worst or test.low <= 0]

    def _levels(self, factor: Factor, rows: Floats) -> tuple[Level, ...]:
        """Compute the fitted score at each of a setting's points."""
        points = factor.points()
        fit = self._regress(factor, rows, rows[points])
        squares, _ = self._residual(np.column_stack([factor.columns(rows), self._others(factor)]))
        errors = np.sqrt(fit.error**2 + squares / fit.freedom / len(self._scores))
        means = self._sign * (self._scores.mean() + fit.gain)
        margins = critical_value(ERROR_RATE, fit.freedom) * errors
        return tuple(
            Level(factor.values[point], float(centre), float(centre - margin), float(centre + margin))
            for point, centre, margin in zip(points, means, margins, strict=True)
            if np.isfinite(margin)
        )


def _f_test(explained: float, dimensions: int, left: float, freedom: int) -> float:
    """Return the p-value of the sum of squares `explained`, beside the one that is `left`."""
    return scheffe_p(math.sqrt(max(explained, 0) * freedom / (left or math.ulp(0))), dimensions, freedom)


def _with_partners(
    effect: Effect, factor: Factor, test: _Test | None = None, good: Sequence[int] = ()
) -> list[Effect]:
    """List a factor's effect for its own setting and for each that changes with it, in their own values."""
    bundle, effects = [factor, *factor.partners], []
    for each in bundle:
        named = replace(
            effect,
            setting=each.key,
            scale=each.scale,
            together_with=tuple(other.key for other in bundle if other is not each),
        )
        if test:
            values = list(dict.fromkeys(each.value_beside(factor, position) for position in good))
            named = replace(
                named,
                best=each.value_beside(factor, test.best),
                worst=each.value_beside(factor, test.worst),
                as_good=tuple(values) if each.scale == "category" else (min(values), max(values)),
                levels=effect.levels if each is factor else (),
            )
        effects.append(named)
    return effects
