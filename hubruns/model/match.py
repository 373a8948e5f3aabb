"""Match results, and the ratings that are made from them."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Matches:
    """A column per field, since a file may hold millions.

    `first` and `second` index `players`, and `results` are the first's: 1, 0.5 or 0. `times` is
    None unless every match has one. `skipped` gives the line and the cause of each unusable row.
    """

    players: Sequence[str]
    first: Sequence[int]
    second: Sequence[int]
    results: Sequence[float]
    times: Sequence[float] | None = None
    skipped: Sequence[tuple[int, str]] = ()


@dataclass(frozen=True)
class Rating:
    """A player's strength. Groups are numbered from 1, largest first, and never met each other."""

    player: str
    value: float
    low: float | None
    high: float | None
    wins: int
    draws: int
    losses: int
    group: int
