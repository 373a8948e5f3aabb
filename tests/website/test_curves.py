"""Thinned curves and the community's band, against numpy."""

import math

import msgspec
import numpy as np
import pytest

from hubruns.core.board import Board, Row
from hubruns.core.run import REWARD, Behavior, Curve, Run
from hubruns.website.community import Community
from hubruns.website.downsampling import BINS, MAX_POINTS, CurvePacker, sketch
from hubruns.website.page_format import decode_stored
from hubruns.website.run_page import MAX_CURVES, run_page


def curve(values, spacing=10):
    steps = [spacing * (i + 1) for i in range(len(values))]
    return Curve(steps, list(values), steps)


def floats(packed):
    return np.frombuffer(packed, "<f4")


def stored(**fields):
    behavior = Behavior("Toy", **fields)
    return decode_stored(run_page(Run("someone/secret-name", behaviors=(behavior,)), behavior))


def packed(logged):
    packer = CurvePacker()
    drawn = packer.add("tag", logged)
    return drawn, packer.drawn.axes[drawn.axis], packer.logged


def test_a_short_curve_keeps_every_point_exactly():
    values = np.random.default_rng(0).normal(size=MAX_POINTS).astype("f4")
    drawn, axis, logged = packed(curve(values.tolist()))
    assert floats(drawn.values).tolist() == values.tolist() and axis.steps == tuple(range(10, 1201, 10))
    assert logged.curves == []


@pytest.mark.parametrize("seed", range(8))
def test_a_long_curve_is_the_mean_and_spread_of_parts_that_span_no_gap(seed):
    rng = np.random.default_rng(seed)
    length, gaps = rng.integers(MAX_POINTS + 1, 3000), seed % 4
    spacing = np.full(length, 10)
    spacing[rng.choice(np.arange(1, length), gaps, replace=False)] = 90
    steps, values = spacing.cumsum(), rng.normal(5, 2, length).astype("f4")
    drawn, axis, logged = packed(Curve(steps.tolist(), values.tolist(), steps))
    inside = [(first <= steps) & (steps <= last) for first, last in zip(axis.firsts, axis.steps, strict=True)]
    assert (sum(inside) == 1).all() and len(inside) <= BINS + gaps
    assert all((np.diff(steps[part]) == 10).all() for part in inside)
    assert [axis.firsts[at] for at in axis.breaks] == steps[spacing == 90].tolist()
    assert axis.counts == tuple(part.sum() for part in inside)
    assert floats(drawn.values) == pytest.approx([values[part].mean() for part in inside], abs=1e-5)
    assert floats(drawn.spreads) == pytest.approx([values[part].std() for part in inside], abs=1e-5)
    assert floats(logged.curves[0].values).tolist() == values.tolist()
    assert logged.axes[0].steps == tuple(steps)


def test_nan_counts_in_no_mean_and_a_long_range_of_it_is_a_gap():
    drawn, axis, _ = packed(curve([1.0, math.inf] * 50 + [math.nan] * 20 + [3.0] * 60))
    assert sum(axis.counts) == 110 and set(floats(drawn.values)) == {1.0, 3.0}
    assert [axis.firsts[at] for at in axis.breaks] == [1210]


def test_a_long_curve_of_nan_alone_has_no_mean():
    assert stored(curves={REWARD: curve([math.nan] * 200)}).outline.samples == {}


def test_a_sketch_spans_the_alphabet():
    assert sketch(packed(curve([0.0, 0.4, math.nan, 1.0]))[0]) == "akz"


def test_the_band_places_a_mean_in_its_middle_and_bridges_no_gap():
    steps = [*range(1, 301), *range(701, 1001)]
    community = Community(Board("Toy", "reward", tuple(Row(name, 0) for name in "abc")), "abc")
    for position in range(3):
        community.add(position, stored(curves={REWARD: Curve(steps, steps, steps)}).outline)
    (band,) = community.bands()
    assert band.median == pytest.approx(band.steps) and band.steps[0] < 50 and band.steps[-1] > 950
    assert not any(300 < step < 701 for step in band.steps)


def test_the_band_is_the_quartiles_of_the_ranked_runs_that_reach_a_step():
    slopes, lengths = [1, 2, 4, 8, 16, 1000], [30, 30, 20, 10, 10, 30]
    names = [f"run{slope}" for slope in slopes]
    community = Community(Board("Toy", "reward", tuple(Row(name, 0) for name in names[:-1])), names)
    for position, (slope, length) in enumerate(zip(slopes, lengths, strict=True)):
        values = [float(slope * step) for step in range(1, length + 1)]
        community.add(position, stored(curves={REWARD: curve(values, 1)}).outline)
    (band,) = community.bands()
    assert band.steps == list(range(1, 21)) and band.runs == [5] * 10 + [3] * 10
    assert (band.low[4], band.median[4], band.high[4]) == (2 * 5, 4 * 5, 8 * 5)
    assert (band.low[19], band.median[19], band.high[19]) == (1.5 * 20, 2 * 20, 3 * 20)


def test_the_band_reads_each_curve_between_its_own_steps():
    """Each curve is a straight line, logged at its own spacing. Two of them share their steps."""
    lines = {"a": (1, 10), "b": (2, 10), "c": (3, 7), "d": (4, 13)}
    community = Community(Board("Toy", "reward", tuple(Row(name, 0) for name in lines)), list(lines))
    for position, (slope, spacing) in enumerate(lines.values()):
        values = [float(slope * step) for step in range(spacing, 300, spacing)]
        community.add(position, stored(curves={REWARD: curve(values, spacing)}).outline)
    (band,) = community.bands()
    whole = [at for at, runs in enumerate(band.runs) if runs == 4]
    assert len(whole) > 50
    for at in whole:
        expected = [slope * band.steps[at] for slope in (1.75, 2.5, 3.25)]
        assert [band.low[at], band.median[at], band.high[at]] == pytest.approx(expected)


def test_a_page_does_not_name_its_run_and_says_what_it_has_no_room_for():
    encoded = stored(curves={f"Custom/{i}": curve([1.0]) for i in range(MAX_CURVES + 7)}).page
    page = msgspec.json.decode(encoded)
    assert b"secret-name" not in bytes(encoded)
    assert len(page["curves"]) == MAX_CURVES and "no room for 7 more curves" in page["notes"][0]
