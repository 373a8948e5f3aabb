"""The two rating methods: a Bradley-Terry fit to all matches at once, and the running Elo.

Bradley and Terry (1952), "Rank analysis of incomplete block designs", Biometrika 39. docs/method.md gives
the measured coverage of the fit's intervals.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hubruns.core.match import Matches, Rating
from hubruns.core.run import DEFAULT_ELO
from hubruns.results.ratings.hessian import Floats, Hessian, dense_inverse_diagonal, sparse_inverse_diagonal
from hubruns.results.ratings.pairs import Pairs, ratings_with_records, tally

# A strength is in log-odds. These are the Elo points in one unit of it.
_POINTS_PER_UNIT = 400 / math.log(10)
_PRIOR_DEVIATION = 400 / _POINTS_PER_UNIT
_LEAST_PRIOR_DEVIATION = 50 / _POINTS_PER_UNIT
# The most probable strengths lie closer together than true ones do, so their spread is raised.
_SPREAD_MARGIN = 1.1
# Fewer players than this say too little about the spread of their field.
_PLAYERS_FOR_SPREAD = 20
_PLAYERS_FOR_SPARSE = 500


def bradley_terry(matches: Matches) -> list[Rating]:
    """Fit each player's rating around 1200, with a 95% interval. The matches' order does not matter."""
    names, pairs = tally(matches)
    estimates = np.zeros((3, pairs.size))
    # A field of many small groups repeats the same few patterns of results.
    by_pattern: dict[bytes, Floats] = {}
    for members, group in pairs.by_group():
        pattern = np.stack([group.a, group.b, group.games, group.points, group.draws]).tobytes()
        if pattern not in by_pattern:
            by_pattern[pattern] = np.stack(_strengths_with_bounds(group))
        estimates[:, members] = by_pattern[pattern]
    # Rounding makes players with the same record equal, as they are in exact arithmetic.
    values, lows, highs = np.round(as_ratings(estimates), 6).tolist()
    return ratings_with_records(names, pairs, values, lows, highs)


def fit_strengths(pairs: Pairs, start: Floats, tolerance: float) -> Floats:
    """Fit strengths in log-odds, without intervals. A player without games has strength 0.

    The search begins at `start`, and ends when no strength moves by `tolerance`.
    """
    return _fit(pairs, _PRIOR_DEVIATION, start, tolerance)[0]


def rating_covariance(matches: Matches, players: Sequence[str]) -> Floats:
    """Compute the covariance that the matches leave in these players' ratings."""
    names, pairs = tally(matches)
    hessian = _fit(pairs, _PRIOR_DEVIATION, np.zeros(pairs.size))[1]
    own = [names.index(player) for player in players]
    columns = [hessian.solve(np.eye(1, pairs.size, i)[0], 1e-10)[own] for i in own]
    return _POINTS_PER_UNIT**2 * np.array(columns)


def as_ratings(strengths: Floats) -> Floats:
    """Convert strengths in log-odds to the Elo scale."""
    return DEFAULT_ELO + _POINTS_PER_UNIT * strengths


def _strengths_with_bounds(pairs: Pairs) -> tuple[Floats, Floats, Floats]:
    """Fit one connected group, and return its strengths and their lower and upper bounds.

    Where neighbours in rating are paired, few games tell how far the top is from the bottom, and
    a prior that is too wide stretches the scale. So the bounds come from a second fit, whose
    prior has the spread that the field itself shows, and reach at least to the first fit.
    """
    strengths, hessian = _fit(pairs, _PRIOR_DEVIATION, np.zeros(pairs.size))
    # Draws lower the variance of a result, so where there are draws each game weighs more.
    noise = 1 - min(0.75, float(pairs.draws.sum()) / 4 / (float(hessian.weights.sum()) + 1))
    weighted = replace(pairs, games=pairs.games / noise, points=pairs.points / noise)
    centre, hessian = _fit(weighted, _PRIOR_DEVIATION, strengths)
    if pairs.size >= _PLAYERS_FOR_SPREAD:
        for _ in range(30):
            spread = _field_spread(centre, hessian)
            if abs(spread * math.sqrt(hessian.ridge) - 1) < 0.01:
                break
            centre, hessian = _fit(weighted, spread, centre)
    invert = sparse_inverse_diagonal if pairs.size >= _PLAYERS_FOR_SPARSE else dense_inverse_diagonal
    # Strengths are measured from their mean, whose own variance is the prior's over the field's size.
    width = 1.96 * np.sqrt(invert(hessian) - 1 / (hessian.ridge * pairs.size))
    return strengths, np.minimum(centre - width, strengths), np.maximum(centre + width, strengths)


def _fit(pairs: Pairs, deviation: float, start: Floats, tolerance: float = 1e-8) -> tuple[Floats, Hessian]:
    """Find the most probable strengths under a normal prior, by Newton's method with a bounded step.

    `deviation` is the prior's. Returns the strengths, and the Hessian of the last step.
    """
    strengths, ridge = start.copy(), deviation**-2
    for _ in range(200):
        expected = 0.5 + 0.5 * np.tanh((strengths[pairs.a] - strengths[pairs.b]) / 2)
        hessian = Hessian(pairs.size, pairs.a, pairs.b, pairs.games * expected * (1 - expected), ridge)
        gradient = hessian.net(pairs.points - pairs.games * expected) - ridge * strengths
        step = hessian.solve(gradient, tolerance)
        strengths += step / max(1.0, float(np.abs(step[pairs.a] - step[pairs.b]).max(initial=0)) / 2)
        if np.abs(step).max() < tolerance:
            break
    return strengths, hessian


def _field_spread(strengths: Floats, hessian: Hessian) -> float:
    """Estimate the standard deviation of the players' true strengths, within bounds.

    This is MacKay's update: the sum of squares over the effective number of parameters.
    """
    determined = float((1 - hessian.ridge / hessian.diagonal()).sum()) - 1
    spread = _SPREAD_MARGIN * math.sqrt(float(strengths @ strengths) / max(determined, 1))
    return min(2 * _PRIOR_DEVIATION, max(_LEAST_PRIOR_DEVIATION, spread))


def running_elo(matches: Matches, start: float, k: float) -> list[Rating]:
    """Compute the AI vs. AI challenge's Elo, which is zero-sum and updated after every match.

    All players begin at `start`, and `k` is the K-factor. Matches count in time order, or else in row order.
    """
    elo = [start] * len(matches.players)
    update_elo(elo, matches, matches.in_order(), k)
    by_name = dict(zip(matches.players, elo, strict=True))
    names, pairs = tally(matches)
    return ratings_with_records(names, pairs, [by_name[name] for name in names])


def update_elo(elo: list[float], matches: Matches, indices: Iterable[int], k: float) -> None:
    """Apply the matches at `indices`, in that order, to the list of every player's Elo."""
    for index in indices:
        a, b = matches.first[index], matches.second[index]
        change = k * (matches.results[index] - 1 / (1 + 10 ** min(300, (elo[b] - elo[a]) / 400)))
        elo[a] += change
        elo[b] -= change
