"""What a board's runs have in common: the band of their curves, and their leaders' settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hubruns.analyze import settings
from hubruns.analyze.leaders import departures, leaders, usual_settings
from hubruns.core.board import Board
from hubruns.website.downsampling import MIN_RUNS_FOR_A_BAND, MIN_SHARE_FOR_A_BAND
from hubruns.website.page_format import Named, Outline

_BAND_POINTS = 60

Floats = NDArray[np.float64]


class Band(Named):
    """The quartiles of a tag's curves at each of `steps`, and the number of runs that have a value there.

    `breaks` are the indices of the steps that follow some at which too few runs have one.
    """

    tag: str
    steps: list[int]
    low: list[float]
    median: list[float]
    high: list[float]
    runs: list[int]
    breaks: list[int]


class LeaderSettings(Named):
    """The settings that most of a board's top runs share, and where each run differs from them.

    Attributes:
        count: The number of top runs whose settings are known.
        usual: The values that most of them share, by key.
        departures: Each distinct set of keys at which some run differs from `usual`.
        departures_of: An index into `departures` for each row and then each unranked run, or None if the
            run's settings are unknown.
    """

    count: int
    usual: dict[str, str]
    departures: list[tuple[str, ...]]
    departures_of: list[int | None]


class Community:
    """Collects the outlines of a board's runs, which may arrive in any order.

    `names` are those of the board's rows and then of its unranked runs, and a run's position is among them.
    """

    def __init__(self, board: Board, names: Sequence[str]) -> None:
        self._board = board
        ranked = {row.name for row in (*board.rows, *board.below_top)}
        self._is_ranked = [name in ranked for name in names]
        self._names = names
        # For each tag, the values of the curves by their steps, which many runs have in common.
        self._samples: dict[str, dict[bytes, list[bytes]]] = {}
        self._settings = [b"{}"] * len(names)

    def add(self, position: int, outline: Outline) -> None:
        """Add one run. Only ranked runs count towards the bands, so that no copy counts twice."""
        self._settings[position] = outline.settings
        if self._is_ranked[position]:
            for tag, sample in outline.samples.items():
                self._samples.setdefault(tag, {}).setdefault(sample.steps, []).append(sample.values)

    def bands(self) -> list[Band]:
        """Compute a band for each tag that enough runs have logged over the same steps."""
        bands = (_band(tag, samples) for tag, samples in sorted(self._samples.items()))
        return [band for band in bands if band]

    def leaders(self) -> LeaderSettings | None:
        """Compare each run's settings with the top runs', or return None if those are unknown."""
        leading = [row.name for row in leaders((*self._board.rows, *self._board.below_top))]
        own: list[dict[str, Any]] = [
            msgspec.json.decode(self._settings[self._names.index(name)]) for name in leading
        ]
        if not (usual := usual_settings(own)):
            return None
        key_sets: dict[tuple[str, ...], int] = {}
        indices: dict[bytes, int] = {}
        for encoded in dict.fromkeys(self._settings):
            if known := msgspec.json.decode(encoded):
                indices[encoded] = key_sets.setdefault(tuple(departures(known, usual)), len(key_sets))
        return LeaderSettings(
            count=sum(map(bool, own)),
            usual={key: settings.spell(value) for key, value in usual.items()},
            departures=list(key_sets),
            departures_of=[indices.get(encoded) for encoded in self._settings],
        )


def _band(tag: str, samples: Mapping[bytes, Sequence[bytes]]) -> Band | None:
    """Compute the quartiles of a tag's curves at the steps where enough of them have a value.

    `samples` maps packed steps to the packed values of each curve with those steps. Returns None if fewer
    than two steps qualify.
    """
    counts = list(map(len, samples.values()))
    min_runs = max(MIN_RUNS_FOR_A_BAND, int(MIN_SHARE_FOR_A_BAND * sum(counts)))
    if sum(counts) < min_runs:
        return None
    axes = [np.frombuffer(steps) for steps in samples]
    first = np.sort(np.repeat([steps[0] for steps in axes], counts))[min_runs - 1]
    last = np.sort(np.repeat([steps[-1] for steps in axes], counts))[-min_runs]
    grid = np.array(sorted(set(np.linspace(first, last, _BAND_POINTS).round())))
    parts = [_values_at(grid, steps, values) for steps, values in zip(axes, samples.values(), strict=True)]
    band = Band(tag, [], [], [], [], [], [])
    for step, column in zip(grid.tolist(), np.hstack(parts), strict=True):
        if len(known := np.sort(column[np.isfinite(column)])) >= min_runs:
            indices = np.array([0.25, 0.5, 0.75]) * (len(known) - 1)
            quartiles = np.interp(indices, np.arange(len(known)), known)
            low, median, high = (float(f"{value:.6g}") for value in quartiles)
            band.steps.append(round(step))
            band.low.append(low)
            band.median.append(median)
            band.high.append(high)
            band.runs.append(len(known))
        elif band.steps and len(band.steps) not in band.breaks:
            band.breaks.append(len(band.steps))
    return band if len(band.steps) > 1 else None


def _values_at(grid: Floats, steps: Floats, curves: Sequence[bytes]) -> Floats:
    """Interpolate curves that share `steps`, giving a row for each step of `grid`, with NaN outside."""
    values = np.frombuffer(b"".join(curves), np.float32).reshape(len(curves), -1).T.astype(float, order="C")
    indices = np.interp(grid, steps, np.arange(len(steps)))
    before = values[np.floor(indices).astype(int)]
    between: Floats = values[np.ceil(indices).astype(int)]
    shares = np.where((steps[0] <= grid) & (grid <= steps[-1]), indices % 1, np.nan)
    with np.errstate(invalid="ignore"):
        between -= before
        between *= shares[:, None]
        between += before
    return between
