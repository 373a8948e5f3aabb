"""The sparse Hessian of a rating fit: solving with it, and the diagonal of its inverse, the variances.

There are two exact ways to that diagonal. The dense one costs the cube of the number of players. The sparse
one first eliminates the players who met few opponents, inverts only the core that remains, and then works
back by Takahashi's recurrence. A ladder or a knockout tree leaves almost no core.
"""

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
_BLOCK_ROWS = 512
# Eliminating a player costs the square of its opponents in Python, and saves the square of the core in
# BLAS. That pays while the core has about this many players for each of its opponents.
_CORE_PER_OPPONENT = 60
# Past this many opponents, the pairs that elimination adds take more memory than it saves.
_MOST_OPPONENTS = 64
# The whole inverse of a core with this share of the players costs as much as the diagonal for all of them.
_LARGEST_CORE = 7 / 8


@dataclass(frozen=True)
class Hessian:
    """The matrix `ridge` times the identity, plus the Laplacian of the pairs `a`, `b` with these weights."""

    size: int
    a: Ints
    b: Ints
    weights: Floats
    ridge: float

    def net(self, flows: Floats) -> Floats:
        """Sum a value of each pair by player: added for the pair's `a`, and subtracted for its `b`."""
        return np.asarray(
            np.bincount(self.a, flows, self.size) - np.bincount(self.b, flows, self.size), float
        )

    def diagonal(self) -> Floats:
        """Return the matrix's diagonal."""
        both = np.bincount(self.a, self.weights, self.size) + np.bincount(self.b, self.weights, self.size)
        return np.asarray(both + self.ridge, float)

    def solve(self, target: Floats, tolerance: float) -> Floats:
        """Solve `matrix @ x = target` by preconditioned conjugate gradients.

        The search ends when the residual has shrunk to the share `tolerance` of the target.
        """
        diagonal = self.diagonal()
        x, residual = np.zeros(self.size), target.copy()
        direction = residual / diagonal
        energy = first = float(residual @ direction)
        for _ in range(10 * self.size):
            if energy <= tolerance**2 * first:
                break
            image = self.net(self.weights * (direction[self.a] - direction[self.b])) + self.ridge * direction
            step = energy / float(direction @ image)
            x += step * direction
            residual -= step * image
            previous, energy = energy, float(residual @ (residual / diagonal))
            direction = residual / diagonal + energy / previous * direction
        return x


@dataclass(frozen=True, slots=True)
class _Eliminated:
    """A player's row when it was eliminated: its diagonal entry, and each weight divided by that."""

    player: int
    pivot: float
    shares: dict[int, float]


def sparse_inverse_diagonal(hessian: Hessian) -> Floats:
    """Compute the inverse's diagonal by sparse elimination, which is quick if players met few opponents."""
    if (elimination := _eliminate(hessian)) is None:
        return dense_inverse_diagonal(hessian)
    eliminated, core, reduced = elimination
    core_inverse = _invert_in_place(reduced)
    diagonal = np.zeros(hessian.size)
    diagonal[core] = core_inverse.diagonal()
    core_position = {player: position for position, player in enumerate(core.tolist())}
    known_rows: dict[int, dict[int, float]] = {}

    def entry(one: int, other: int) -> float:
        # Of two opponents of an eliminated player, the one that was eliminated first holds their entry.
        if other in known_rows.get(one, ()):
            return known_rows[one][other]
        if other in known_rows:
            return known_rows[other][one]
        return float(core_inverse.item(core_position[min(one, other)], core_position[max(one, other)]))

    for step in reversed(eliminated):
        shares = step.shares.items()
        row = {one: sum(share * entry(one, other) for other, share in shares) for one in step.shares}
        row[step.player] = 1 / step.pivot + sum(share * row[other] for other, share in shares)
        known_rows[step.player] = row
        diagonal[step.player] = row[step.player]
    return diagonal


def dense_inverse_diagonal(hessian: Hessian) -> Floats:
    """Compute the inverse's diagonal from the dense lower triangle, by blocks of rows.

    It is the sum of squares in each column of the inverse of the Cholesky factor. Gaussian elimination builds
    that inverse in the columns that it has cleared.
    """
    own, variances = hessian.diagonal(), np.zeros(hessian.size)
    later, earlier = np.maximum(hessian.a, hessian.b), np.minimum(hessian.a, hessian.b)
    blocks = []
    for start in range(0, hessian.size, _BLOCK_ROWS):
        players = np.arange(start, min(start + _BLOCK_ROWS, hessian.size))
        block, pairs = np.zeros((len(players), players[-1] + 1)), (start <= later) & (later <= players[-1])
        block[players - start, players] = own[players]
        block[later[pairs] - start, earlier[pairs]] = -hessian.weights[pairs]
        blocks.append(block)
    while blocks:
        pivot = blocks.pop(0)
        columns = slice(pivot.shape[1] - len(pivot), pivot.shape[1])
        scale = np.linalg.inv(np.linalg.cholesky(pivot[:, columns]))
        inverse = np.hstack([scale @ pivot[:, : columns.start], scale])
        variances[: columns.stop] += np.square(inverse).sum(axis=0)
        factors = [scale @ block[:, columns].T for block in blocks]
        row = np.hstack([inverse, *factors])
        for block, factor in zip(blocks, factors, strict=True):
            block[:, columns] = 0
            block -= factor.T @ row[:, : block.shape[1]]
    return variances


def _eliminate(hessian: Hessian) -> tuple[list[_Eliminated], Ints, Floats] | None:
    """Run Gaussian elimination, always on the player with the fewest opponents, while that saves time.

    Returns the steps in order, the players who remain, and their dense matrix. Or None, if too many do.
    """
    size, a, b = hessian.size, hessian.a, hessian.b
    opponent_counts = np.bincount(a, minlength=size) + np.bincount(b, minlength=size)
    candidate = opponent_counts <= _most_opponents(size)
    # Pairs of two players who are sure to remain stay in arrays, since there may be millions.
    touched = candidate[a] | candidate[b]
    links: list[dict[int, float]] = [{} for _ in range(size)]
    for one, other, weight in zip(
        a[touched].tolist(), b[touched].tolist(), hessian.weights[touched].tolist(), strict=True
    ):
        links[one][other] = links[other][one] = weight

    pivots = hessian.diagonal().tolist()
    remains = np.ones(size, bool)
    steps: list[_Eliminated] = []
    queue = sorted((len(links[player]), player) for player in np.flatnonzero(candidate).tolist())
    while queue and queue[0][0] <= _most_opponents(size - len(steps)):
        count, player = heapq.heappop(queue)
        if not remains[player] or count != len(links[player]):
            continue  # The queue holds a newer entry for this player.
        weights, links[player], remains[player] = links[player], {}, False
        shares = {other: weight / pivots[player] for other, weight in weights.items()}
        steps.append(_Eliminated(player, pivots[player], shares))
        for one, weight in weights.items():
            row = links[one]
            del row[player]
            pivots[one] -= weight * shares[one]
            for other, share in shares.items():
                if other != one:
                    row[other] = row.get(other, 0.0) + weight * share
            if candidate[one]:
                heapq.heappush(queue, (len(row), one))

    if remains.sum() > _LARGEST_CORE * size:
        return None
    core, position = np.flatnonzero(remains), np.cumsum(remains) - 1
    matrix = _dense(
        np.asarray(pivots)[core], position[a[~touched]], position[b[~touched]], hessian.weights[~touched]
    )
    for player in core.tolist():
        if links[player]:
            matrix[position[player], position[list(links[player])]] -= list(links[player].values())
    return steps, core, matrix


def _most_opponents(core_size: int) -> int:
    """Return the most opponents at which eliminating a player from a core of this size saves time."""
    return min(_MOST_OPPONENTS, core_size // _CORE_PER_OPPONENT)


def _dense(diagonal: Floats, a: Ints, b: Ints, weights: Floats) -> Floats:
    """Build the symmetric matrix with this diagonal, and with minus each weight at its pair."""
    matrix = np.diag(diagonal)
    matrix[a, b] = matrix[b, a] = -weights
    return matrix


def _invert_in_place(matrix: Floats) -> Floats:
    """Invert a symmetric matrix in place. Only the result's diagonal and upper triangle are valid.

    This is the sweep operator by blocks. `numpy.linalg.inv` would need four copies of the matrix, and
    would not use its symmetry.
    """
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(matrix), _BLOCK_ROWS)]
    for pivot in blocks:
        inverse = np.linalg.inv(matrix[pivot, pivot])
        row = np.hstack([matrix[: pivot.start, pivot].T, matrix[pivot, pivot.start :]])
        scaled = inverse @ row
        for other in blocks:
            if other != pivot:
                matrix[other, other.start :] -= row[:, other].T @ scaled[:, other.start :]
        matrix[: pivot.start, pivot] = scaled[:, : pivot.start].T
        matrix[pivot, pivot.start :] = scaled[:, pivot.start :]
        matrix[pivot, pivot] = -inverse
    # Sweeping every block leaves the inverse with its sign changed.
    return np.negative(matrix, out=matrix)
