"""Estimates and tests that hold for a handful of runs. docs/statistics.md gives their simulated coverage."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from hubruns.analyze.student_t import critical_value, two_sided_p
from hubruns.comparison.model import Trial

# The chance that an interval misses, and that any of a behavior's verdicts is false.
ERROR_RATE = 0.05
# Event files hold 32-bit numbers, so a smaller relative difference may be rounding.
_ROUNDING = 1e-7
_SHUFFLES = 4000


class MeanTest(NamedTuple):
    """A difference of two means, with its 95% interval and two-sided p-value."""

    difference: float
    low: float
    high: float
    p: float


def variance(values: Sequence[float]) -> float:
    """Return the sample variance of two or more values."""
    centre = fmean(values)
    return math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)


def interquartile_mean(values: Sequence[float]) -> float:
    """Return the mean without the lowest and highest quarter, rounded down to whole runs."""
    cut = len(values) // 4
    return fmean(sorted(values)[cut : len(values) - cut])


def mean_interval(values: Sequence[float], unseen: float = 0) -> tuple[float, float]:
    """Return Student's 95% interval for the mean of two or more values. `unseen` is a further variance."""
    margin = critical_value(ERROR_RATE, len(values) - 1) * math.sqrt(variance(values) / len(values) + unseen)
    return fmean(values) - margin, fmean(values) + margin


def improvement(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Return the share of pairs in which one of `ours` is above one of `theirs`. A tie counts as half."""
    ordered = sorted(theirs)
    halves = sum(bisect_left(ordered, value) + bisect_right(ordered, value) for value in ours)
    return halves / (2 * len(ours) * len(theirs))


def unseen_variance(ours: Sequence[Trial], theirs: Sequence[Trial] = ()) -> float:
    """Return the variance of a group's mean rating, or of two groups' difference, that their spread hides.

    Groups that seldom met are shifted against each other as a whole. For other scores it is 0.
    """
    if not ours[0].noise:
        return 0.0
    import numpy as np  # It takes 0.1 s to import, and only ratings need it here.

    groups = [np.array([trial.noise for trial in group]) for group in (ours, theirs) if group]
    shift = groups[0].mean(axis=0) - (groups[1].mean(axis=0) if theirs else 0)
    return max(0.0, float(shift @ shift - sum(g.var(axis=0, ddof=1).sum() / len(g) for g in groups)))


def compare_means(
    ours: Sequence[float], theirs: Sequence[float], tests: float = 1, unseen: float = 0
) -> MeanTest:
    """Run Welch's t-test, with Bonferroni's correction for being one of `tests` tests.

    With a small group against a large one, Welch's test alone gives too many verdicts. So the more
    cautious of it and Student's pooled test decides. For groups of one size that is always Welch's.
    `unseen` is a further variance of the difference.
    """
    n, m = len(ours), len(theirs)
    difference = fmean(ours) - fmean(theirs)
    own, other = variance(ours) / n, variance(theirs) / m
    rounding = _ROUNDING * max(abs(fmean(ours)), abs(fmean(theirs)))
    if own + other + unseen == 0:
        p = float(abs(difference) <= rounding)
        return MeanTest(difference, difference - rounding, difference + rounding, p)
    weight = own / (own + other) if own + other else 0.5
    welch = own + other, 1 / (weight**2 / (n - 1) + (1 - weight) ** 2 / (m - 1))
    pooled = (own * n * (n - 1) + other * m * (m - 1)) / (n + m - 2) * (1 / n + 1 / m), n + m - 2
    errors = [(max(math.sqrt(square + unseen), rounding), freedom) for square, freedom in (welch, pooled)]
    p = max(two_sided_p(difference / error, freedom) for error, freedom in errors)
    margin = max(critical_value(ERROR_RATE / tests, freedom) * error for error, freedom in errors)
    return MeanTest(difference, difference - margin, difference + margin, min(1.0, p * tests))


def shuffle_p(groups: Sequence[Sequence[float]]) -> float:
    """Return the share of random regroupings of the runs in which the groups' means lie as far apart.

    This permutation test assumes nothing about the scores' distribution. It is seeded, and does not depend
    on the order of the runs or groups.
    """
    import numpy as np  # It takes 0.1 s to import, and two groups do not need it.

    ordered = sorted((sorted(group) for group in groups), key=lambda group: (len(group), group))
    values = np.concatenate(ordered, dtype=float)
    values -= values.mean()
    sizes = np.array([len(group) for group in ordered])
    shuffled = np.random.default_rng(0).permuted(np.tile(values, (_SHUFFLES, 1)), axis=1)
    sums = np.add.reduceat(np.vstack([values, shuffled]), np.cumsum(sizes) - sizes, axis=1)
    spreads = np.sum(sums**2 / sizes, axis=1)
    return float(np.mean(spreads >= spreads[0] * (1 - 1e-9)))
