"""The sparse and the dense route to the ratings' variances, against numpy."""

import tracemalloc

import numpy as np
import pytest

from hubruns.core.match import Matches
from hubruns.results.ratings.hessian import Hessian, dense_inverse_diagonal, sparse_inverse_diagonal
from hubruns.results.ratings.methods import bradley_terry

# This many players make three blocks of the dense route.
SIZE = 1100
PLAYERS = np.arange(1, SIZE)


def pairs_of(shape, rng):
    if shape == "ladder":
        return PLAYERS - 1, PLAYERS
    if shape == "tree":
        return rng.integers(PLAYERS), PLAYERS
    if shape == "star":
        return 0 * PLAYERS, PLAYERS
    if shape == "grid":
        return np.r_[PLAYERS - 1, PLAYERS[20:] - 20], np.r_[PLAYERS, PLAYERS[20:]]
    if shape == "busy core with visitors":
        return np.c_[
            rng.integers(700, size=(2, 20_000)), [rng.integers(PLAYERS), PLAYERS], [PLAYERS % 700, PLAYERS]
        ]
    return rng.integers(SIZE, size=(2, {"few at random": 2400, "many at random": 20_000}[shape]))


def curvature_of(shape):
    rng = np.random.default_rng(0)
    a, b = np.unique(np.sort(pairs_of(shape, rng), axis=0), axis=1)
    return Hessian(SIZE, a[a != b], b[a != b], rng.random((a != b).sum()) * 50, 0.2)


@pytest.mark.parametrize(
    "shape", ["ladder", "tree", "star", "grid", "busy core with visitors", "few at random", "many at random"]
)
def test_both_routes_equal_numpys_inverse(shape):
    hessian = curvature_of(shape)
    weights = np.zeros((SIZE, SIZE))
    weights[hessian.a, hessian.b] = weights[hessian.b, hessian.a] = hessian.weights
    expected = np.linalg.inv(np.diag(weights.sum(axis=1) + 0.2) - weights).diagonal()
    assert dense_inverse_diagonal(hessian) == pytest.approx(expected, rel=1e-9)
    assert sparse_inverse_diagonal(hessian) == pytest.approx(expected, rel=1e-9)


def test_a_ladder_needs_no_matrix_of_all_players():
    size = 4000
    ladder = Matches([f"p{i}" for i in range(size)], range(size - 1), range(1, size), [1] * (size - 1))
    tracemalloc.start()
    ratings = bradley_terry(ladder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(ratings) == size and peak < 8 * size**2 / 10
