"""The regression by which `compare` and `advise` estimate a setting's effect, allowing for other things."""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# A column that the others predict this closely cannot be separated from them.
_COLLINEAR = 1e-9
# Event files hold 32-bit numbers, so a smaller relative difference may be rounding.
_ROUNDING = 1e-6


class Contrasts(NamedTuple):
    """Estimated differences in score.

    Attributes:
        gain: Each difference.
        error: Its standard error, which is infinite if the controls explain the difference as well.
        t: The size of the gain, in standard errors.
        rank_t: The same for the scores' ranks, or 0 if they point the other way. Scores are often skewed or
            two-peaked, and a verdict that the ranks do not support may rest on one run.
        freedom: The residual degrees of freedom.
    """

    gain: Floats
    error: Floats
    t: Floats
    rank_t: Floats
    freedom: int


def regress(
    scores: Floats, columns: Floats, controls: Floats, contrasts: Floats, noise: Floats | None = None
) -> Contrasts:
    """Fit scores by least squares, and estimate combinations of the coefficients of `columns`.

    Args:
        scores: Each run's score.
        columns: What is tested, with a row for each run.
        controls: What is allowed for, with a row for each run. A constant is added.
        contrasts: A row of weights on `columns` for each difference that is wanted.
        noise: For ratings, a row for each run. The product of two rows is the covariance of their errors.
    """
    known = _basis(np.column_stack([np.ones(len(scores)), controls]))
    least_error = _ROUNDING * (float(np.abs(scores).max()) or 1)
    # Ranks are taken after the controls, or a large effect among those would hide a small one here.
    aligned = scores - known @ (known.T @ scores)
    ranks = _normal_scores(np.round(aligned / least_error))
    outcomes = np.column_stack([aligned, ranks - known @ (known.T @ ranks)])
    left, sizes, right = np.linalg.svd(columns - known @ (known.T @ columns), full_matrices=False)
    kept = sizes**2 > _COLLINEAR
    left, sizes, right = left[:, kept], sizes[kept], right[kept]
    freedom = len(scores) - known.shape[1] - len(sizes)

    explained = left.T @ outcomes
    weights = contrasts @ right.T / sizes
    gains = weights @ explained
    variances = np.sum((outcomes - left @ explained) ** 2, axis=0) / max(freedom, 1)
    squares = np.outer(np.sum(weights**2, axis=1), variances)
    if noise is not None and noise.size:
        # Errors that runs share shift a gain by more than their trace in the residuals suggests.
        shared = left.T @ noise
        seen = (np.sum(noise**2) - np.sum((known.T @ noise) ** 2) - np.sum(shared**2)) / max(freedom, 1)
        squares[:, 0] += np.maximum(
            np.sum((weights @ shared) ** 2, axis=1) - seen * np.sum(weights**2, axis=1), 0
        )
    errors = np.maximum(np.sqrt(squares), [least_error, _ROUNDING])
    unexplained = np.sum((contrasts - contrasts @ right.T @ right) ** 2, axis=1)
    errors[(unexplained > _COLLINEAR) | (freedom < 1)] = np.inf
    t, rank_t = (gains / errors).T
    return Contrasts(gains[:, 0], errors[:, 0], np.abs(t), np.maximum(np.sign(t) * rank_t, 0), freedom)


def _basis(columns: Floats) -> Floats:
    """Return orthonormal columns that span the same space."""
    left, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(left[:, sizes > _COLLINEAR * sizes[0]])


def _normal_scores(values: Floats) -> Floats:
    """Replace each value by the normal quantile of its rank. Ties share their mean rank."""
    ordered = np.sort(values)
    half_ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") + 1
    return np.asarray(_quantiles(len(values))[half_ranks - 1])


@lru_cache(maxsize=256)
def _quantiles(count: int) -> Floats:
    """List the normal quantiles of the ranks 0.5, 1, 1.5 and so on, among `count` values."""
    return np.array([NormalDist().inv_cdf(half / (2 * count + 2)) for half in range(1, 2 * count + 1)])
