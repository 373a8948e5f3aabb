"""Drawing one chart on matplotlib axes. Line widths are in points.

A series' main line has its legend entry as its matplotlib label. Every other artist's label begins with an
underscore and its role, as in "_band", which keeps it out of any legend that the user makes.
"""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hubruns.report.charts.chart import FEW_LINES, NEUTRAL, PALETTE, Chart, Point, Series
from hubruns.report.charts.style import POINTS_PER_PIXEL, annotate, literal, shorten, text_width, wrap

_THICK, _THIN = 1.35, 0.6
_DASHED = (0, (3, 2.5))
_MARKERS: dict[str, dict[str, Any]] = {
    "checkpoint": {"marker": "o", "markersize": 5.5, "markeredgewidth": 0},
    "policy": {"marker": "o", "markersize": 11, "markeredgewidth": _THICK, "fillstyle": "none"},
    "score": {"marker": "D", "markersize": 5, "markeredgewidth": _THIN, "markeredgecolor": "white"},
    "stop": {"marker": "x", "markersize": 4.5, "markeredgewidth": 1.2},
}
_SHAPES: dict[str, dict[str, Any]] = {
    "dots": {"marker": "o", "markersize": 3.5, "markeredgewidth": 0, "alpha": 0.7},
    "crosses": _MARKERS["stop"],
    "means": {"marker": "D", "markersize": 4.5, "markeredgewidth": 0},
}

# Neighbouring charts with one title, each with its axes.
Section = Sequence[tuple[Axes, Chart]]


def draw_chart(axes: Axes, chart: Chart) -> None:
    """Draw everything but the title, caption and legend."""
    if chart.x_scale == "log":
        axes.set_xscale("log")
    for span in chart.spans:
        axes.axvspan(span.start, span.end, color=NEUTRAL, alpha=0.12, linewidth=0, label="_span")
    for series in chart.series:
        _draw_series(axes, series, 0.17 if len(chart.series) <= FEW_LINES else 0.08)
    rule: dict[str, Any] = {"linewidth": 0.75, "zorder": 1.5}
    for mark in chart.marks:
        colour, dashes = (NEUTRAL, _DASHED) if mark.dashed else (PALETTE[2], "-")
        axes.axvline(float(mark.x), color=colour, linestyle=dashes, label="_mark", **rule)
        if mark.label:
            annotate(axes, literal(mark.label), (mark.x, 1), axes.get_xaxis_transform(), (0, 2), "center")
    for level in chart.levels:
        axes.axhline(level.y, color=NEUTRAL, linestyle=_DASHED, label="_level", **rule)
        axes.update_datalim([(0, level.y)], updatex=False)
        annotate(axes, literal(level.label), (0, level.y), axes.get_yaxis_transform(), (4, 1))
    for (kind, colour), markers in groupby(chart.markers, lambda each: (each.kind, chart.colour_of(each))):
        xs, ys = np.array([(marker.x, marker.y) for marker in markers], float).T
        axes.plot(xs, ys, linestyle="", color=colour, label=f"_{kind}", **_MARKERS[kind])
    axes.set(xlabel=literal(chart.x_title), ylabel=literal(chart.y_title))
    # A level's label needs room above the highest value.
    axes.margins(y=0.1 if chart.levels else 0.05)
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.yaxis.get_offset_text().set_horizontalalignment("right")
    axes.grid(axis="y")


def _draw_series(axes: Axes, series: Series, band_opacity: float) -> None:
    """Draw a series' band and lines. A piece of one point becomes a dot with an error bar."""
    colour, legend = series.style.colour, literal(series.legend)
    layer = 2 if series.counted else 1.8
    lines = [piece for piece in series.pieces if len(piece) > 1 and series.shape == "line"]
    dots = [piece for piece in series.pieces if len(piece) == 1 or series.shape != "line"]

    def plot(pieces: Sequence[Sequence[Point]], label: str, **changes: Any) -> None:
        if pieces:
            x, y, _, _ = _columns(pieces)
            axes.plot(x, y, label=label, zorder=layer, **{**look(series), **changes})

    x, _, low, high = _columns(lines)
    if np.isfinite(low).any():
        axes.fill_between(
            x, low, high, color=colour, alpha=band_opacity, linewidth=0, label=f"_band {legend}"
        )
    x, _, low, high = _columns(dots)
    if np.isfinite(low).any():
        axes.vlines(x, low, high, color=colour, linewidth=0.9, label=f"_interval {legend}")
    members = [piece for member in series.members for piece in member.pieces]
    plot(members, f"_members {legend}", linewidth=_THIN, alpha=0.55, linestyle="-")
    plot([piece for piece in lines if series.is_thin(piece)], f"_thin {legend}", linewidth=1.2 * _THIN)
    plot([piece for piece in lines if not series.is_thin(piece)], legend or "_line", linewidth=_THICK)
    if series.shape == "line":
        plot(dots, f"_dots {legend}", linestyle="", marker="o", markersize=3)
    else:
        plot(dots, f"_{series.shape} {legend}")


def _columns(pieces: Sequence[Sequence[Point]]) -> Any:
    """Return arrays of x, y, low and high, with NaN after each piece so that matplotlib breaks the line."""
    rows = [row for piece in pieces for row in (*(point[:4] for point in piece), (None,) * 4)]
    return np.array(rows, float).reshape(-1, 4).T


def look(series: Series) -> dict[str, Any]:
    """Convert a series' style and shape to the keywords of a matplotlib line."""
    if series.shape != "line":
        return {"color": series.style.colour, "linestyle": "", **_SHAPES[series.shape]}
    dashes = tuple(length * POINTS_PER_PIXEL for length in series.style.dash)
    return {
        "color": series.style.colour,
        "linestyle": (0, dashes) if dashes else "-",
        "solid_capstyle": "butt",
    }


def set_x_axes(section: Section, width: float) -> None:
    """Give curves one x range that holds all that they draw, and charts of points each its own."""
    drawn = [x for axes, chart in section for x in (*axes.dataLim.intervalx, *chart.x_extent)]
    start, end = float(min(drawn)), float(max(drawn))
    # The margin keeps a marker at either end whole.
    margin = 0.015 * (end - start) or max(1, 0.015 * end)
    for axes, chart in section:
        axes.set_xlim(
            *(chart.x_extent if chart.is_scatter else (start - margin if start else 0, end + margin))
        )
        if chart.is_scatter:
            axes.set_xlabel(wrap(chart.x_title.replace("_", "_ "), width + 12).replace("_ ", "_"))
        if chart.x_ticks:
            _set_x_ticks(axes, chart, width)
        else:
            ticks = min(9, max(3, int(width // (45 if chart.is_scatter else 31))))
            axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
            axes.xaxis.set_major_formatter(_short_number)


def _set_x_ticks(axes: Axes, chart: Chart, width: float) -> None:
    """Label a chart's own ticks. Where they would touch, numbers are thinned out and names take two rows."""
    places, labels = zip(*chart.x_ticks, strict=True)
    pixels = width * (axes.transScale + axes.transLimits).transform([(x, 0) for x in places])[:, 0]
    shown, end, is_upright = [], -math.inf, False
    for centre, label in zip(pixels, labels, strict=True):
        half = text_width(label) / 2 + 2
        shown.append(label if centre - half >= end else "")
        end = centre + half if shown[-1] else end
    if chart.x_scale == "categories" and not all(map(str.isdigit, labels)):
        slot = width / len(labels)
        if max(map(text_width, labels)) > 1.1 * slot or "" in shown:
            is_upright = slot < 20
            shown = [
                shorten(label, 50) if is_upright else "\n" * (turn % 2) + shorten(label, 2 * slot - 3)
                for turn, label in enumerate(labels)
            ]
    axes.set_xticks(places, list(map(literal, shown)), rotation=90 * is_upright)
    axes.set_xticks([], minor=True)


def _short_number(value: float, _position: float) -> str:
    """Format a tick as 0.5, 200, 8k or 1.5M."""
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= unit:
            return f"{value / unit:g}{suffix}"
    return f"{value:g}"
