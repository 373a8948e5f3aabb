"""Putting rows in order: shared ranks, provisional rows last, and rank ranges."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from hubruns.model.board import Row


def ordered(rows: Iterable[Row]) -> list[Row]:
    """By group, then firm before provisional, then best first, then by name."""
    return sorted(rows, key=lambda row: (row.group or 0, row.provisional, -row.value, row.name))


def ranked(rows: Iterable[Row]) -> list[Row]:
    """The rows in order, each with its rank and rank range within its group."""
    groups = groupby(ordered(rows), key=lambda row: row.group)
    return [row for _, group in groups for row in _rank_group(list(group))]


def _rank_group(rows: Sequence[Row]) -> Iterable[Row]:
    firm = [row for row in rows if not row.provisional]
    lows = sorted(row.value if row.low is None else row.low for row in firm)
    highs = sorted(row.value if row.high is None else row.high for row in firm)
    rank, previous = 0, None
    for position, row in enumerate(rows, 1):
        if (row.provisional, row.value) != previous:
            rank, previous = position, (row.provisional, row.value)
        if row.provisional or row.low is None or row.high is None:
            yield replace(row, rank=rank)
        else:
            above, below = len(lows) - bisect_right(lows, row.high), bisect_left(highs, row.low)
            yield replace(row, rank=rank, rank_low=1 + above, rank_high=len(firm) - below)
