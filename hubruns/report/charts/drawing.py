"""Laying charts out with their legends as matplotlib figures. Lengths are in pixels of 1/96 inch."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.transforms import blended_transform_factory

from hubruns.core.errors import Message, RefusedError, UsageError
from hubruns.core.files import replace_file
from hubruns.report.charts.chart import (
    FEW_LINES,
    GREY,
    NEUTRAL,
    PALETTE,
    Chart,
    Point,
    Series,
    by_title,
    columns_in,
)
from hubruns.report.charts.panel import Section, draw_chart, look, set_x_axes
from hubruns.report.charts.style import (
    PADDING,
    PIXELS_PER_INCH,
    SCREEN,
    Theme,
    annotate,
    literal,
    paper_theme,
    render,
    shift,
    small_font,
    text_width,
    using,
    wrap,
)

_WIDTH = 660
_PLOT_HEIGHT = 245
_MIN_PLOT_HEIGHT = 50
# The room for the x axis's ticks and title, and for a row of labels above the plot.
_X_AXIS_HEIGHT = 38
_LABEL_HEIGHT = 14
_Y_AXIS_WIDTH = 36
# A legend entry's sample line, with the spaces after it and between columns.
_LEGEND_SAMPLE_WIDTH = 38
_LEGEND_ROW_HEIGHT = 14
# A legend may take this share of a figure whose height is given.
_LEGEND_SHARE = 0.27


class Interval(NamedTuple):
    """A named value, with the ends of its interval if it has one."""

    name: str
    value: float
    low: float | None
    high: float | None


def draw_charts(
    charts: Sequence[Chart],
    theme: Theme = SCREEN,
    size: tuple[int, int] | None = None,
    with_text: bool = True,
) -> Figure:
    """Draw each chart on its own axes: curves one below the other, and charts of points side by side.

    Args:
        charts: Neighbours with the same title share it and their legend.
        theme: The colours and fonts.
        size: The whole figure's width and height. By default it is as high as its plots and text need.
        with_text: Whether to draw the charts' titles and captions.

    Raises:
        UsageError: The text leaves too little of `size` for the plots.
    """
    width = size[0] if size else _WIDTH
    with using(theme):
        parts = by_title(charts)
        if size:
            parts = [
                _fit_legend(part, width - 2 * PADDING, _LEGEND_SHARE * size[1] / len(parts)) for part in parts
            ]
        shapes = [_rows_and_columns(part, width) for part in parts]
        rows = sum(down for down, _ in shapes)
        figure = _new_figure(width, 1.5 * _PLOT_HEIGHT * rows)
        sections = _draw_sections(figure, parts, shapes)
        room = width - _start_layout(figure) - 3 * PADDING
        text_height = float(rows * (_X_AXIS_HEIGHT + 3 * PADDING))
        for section in sections:
            text_height += _add_legend(section, width) + (_add_text(section, room) if with_text else 0)
        height = size[1] if size else round(text_height + rows * _PLOT_HEIGHT)
        if height < (needed := math.ceil(text_height + rows * _MIN_PLOT_HEIGHT)):
            inches = math.ceil(10 * needed / PIXELS_PER_INCH) / 10
            raise UsageError(
                Message("The figure's text leaves no room for its curves at that --size."),
                f"Make it wider, or at least {needed} pixels ({inches} inches) high.",
            )
        figure.set_figheight(height / PIXELS_PER_INCH)
    return figure


def theme_for(charts: Sequence[Chart]) -> Theme:
    """Return the theme for print, with fonts for all the charts' text."""
    texts = [text for chart in charts for text in (chart.title, chart.x_title, chart.y_title, *chart.caption)]
    texts += [label for chart in charts for _, label in chart.x_ticks]
    return paper_theme("".join([*texts, *_legend_entries(charts)]))


def save_charts(charts: Sequence[Chart], path: Path) -> None:
    """Draw charts for print, to a picture file of the kind that its suffix names."""
    write_plot(path, render(draw_charts(charts, theme_for(charts)), path.suffix.lower()[1:]))


def write_plot(path: Path, content: bytes) -> None:
    """Write a plot's file. If that fails, an old one is kept."""
    try:
        # A link is followed, so that the file that it points to gets the new picture.
        replace_file(path.resolve(), content)
    except OSError as error:
        raise RefusedError(f"{path} cannot be written: {error.strerror}.", "Choose another path.") from error


def draw_on(all_axes: Sequence[Axes], charts: Sequence[Chart]) -> None:
    """Draw charts on the user's axes, in the user's style, without their titles and captions."""
    with rc_context({"lines.scale_dashes": False}):
        for _, same in groupby(zip(all_axes, charts, strict=True), lambda panel: panel[1].title):
            section = list(same)
            for axes, chart in section:
                draw_chart(axes, chart)
            first = section[0][0]
            set_x_axes(section, first.bbox.width * PIXELS_PER_INCH / first.figure.dpi)
            _make_legend(first, _legend_entries([chart for _, chart in section]), fontsize="small")


@contextmanager
def header(figure: Figure, theme: Theme, title: str, caption: str, grow: bool) -> Iterator[None]:
    """Put a title and a caption above a figure for a while. With `grow`, the plots keep their size."""
    width, old_height = figure.get_size_inches() * PIXELS_PER_INCH
    texts, used = [], float(PADDING)
    with using(theme):
        for text, font, weight in ((title, "large", "bold"), (caption, small_font(), "normal")):
            place = figure.transFigure + shift(figure, (2 * PADDING, -used - PADDING))
            wrapped = wrap(text, (width - 4 * PADDING) * (0.88 if weight == "bold" else 1), font)
            texts.append(figure.text(0, 1, wrapped, transform=place, va="top", size=font, weight=weight))
            used += texts[-1].get_window_extent().height + PADDING
    height, layout = old_height + (used if grow else 0), figure.get_layout_engine()
    figure.set_figheight(height / PIXELS_PER_INCH)
    figure.set_layout_engine(_constrained(top=max(0.3, 1 - used / height)))
    try:
        yield
    finally:
        for added in texts:
            added.remove()
        figure.set_figheight(old_height / PIXELS_PER_INCH)
        figure.set_layout_engine(layout)


def draw_intervals(title: str, x_title: str, rows: Sequence[Interval]) -> Figure:
    """Draw each row's value as a dot on its interval, with the first row at the top."""
    names = [row.name if len(row.name) <= 60 else f"{row.name[:29]}…{row.name[-30:]}" for row in rows]
    with using(SCREEN):
        figure = _new_figure(560 + max(map(text_width, names)), 70 + 20 * len(rows))
        axes = figure.add_subplot()
        positions = range(len(rows))
        values, lows, highs = np.array([(row.value, row.low, row.high) for row in rows], float).T
        axes.hlines(positions, lows, highs, color=NEUTRAL, linewidth=0.75, label="_intervals")
        axes.plot(values, positions, "o", color=PALETTE[0], label="_values")
        axes.set_yticks(positions, [literal(name) for name in names])
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=literal(x_title), title=wrap(title, 540, "large"))
        axes.grid(axis="x")
        _start_layout(figure)
    return figure


def _new_figure(width: float, height: float) -> Figure:
    """Create a figure whose canvas can measure text."""
    figure = Figure((width / PIXELS_PER_INCH, height / PIXELS_PER_INCH))
    FigureCanvasAgg(figure)
    return figure


def _rows_and_columns(charts: Sequence[Chart], width: float) -> tuple[int, int]:
    """Choose the grid of a section's charts."""
    rows = math.ceil(len(charts) / (columns_in(width) if charts[0].is_scatter else 1))
    return rows, math.ceil(len(charts) / rows)


def _draw_sections(
    figure: Figure, parts: Sequence[Sequence[Chart]], shapes: Sequence[tuple[int, int]]
) -> list[Section]:
    """Draw each section's charts in its grid of rows and columns. An axis that they share is named once."""
    grid = figure.add_gridspec(sum(rows for rows, _ in shapes), math.lcm(*(columns for _, columns in shapes)))
    sections, top = list[Section](), 0
    for charts, (rows, columns) in zip(parts, shapes, strict=True):
        span, section = grid.ncols // columns, list[tuple[Axes, Chart]]()
        for position, chart in enumerate(charts):
            row, column = divmod(position, columns)
            cell = grid[top + row, column * span : (column + 1) * span]
            axes = figure.add_subplot(cell, sharey=section[0][0] if section and chart.is_scatter else None)
            draw_chart(axes, chart)
            if column:
                axes.tick_params(labelleft=False)
                axes.set_ylabel("")
            if row < rows - 1 and not chart.is_scatter:
                axes.set_xlabel("")
            section.append((axes, chart))
        set_x_axes(section, (figure.bbox.width - _Y_AXIS_WIDTH) / columns - 3 * PADDING)
        sections.append(section)
        top += rows
    return sections


def _constrained(top: float = 1) -> ConstrainedLayoutEngine:
    """Make a layout that gives each row only the room that it needs, below a share of the height."""
    pad = PADDING / PIXELS_PER_INCH
    return ConstrainedLayoutEngine(hspace=0, wspace=0.02, h_pad=pad, w_pad=pad, rect=(0, 0, 1, top))


def _start_layout(figure: Figure) -> float:
    """Have matplotlib fit the axes around their text on each save, and return the left margin."""
    boxes = ((axes.bbox, axes.yaxis.get_tightbbox()) for axes in figure.axes)
    margin = PADDING + max(plot.x0 - labels.x0 for plot, labels in boxes if labels)
    figure.subplots_adjust(left=min(0.8, margin / figure.bbox.width), right=0.99)
    # The last digits of the constrained layout's solver can vary between processes. A card has one chart,
    # and must have the same bytes each time.
    if len(figure.axes) == 1:
        figure.set_layout_engine("tight", pad=0.4)
    else:
        figure.set_layout_engine(_constrained())
    return float(margin)


def _add_text(section: Section, width: float) -> float:
    """Add the charts' captions and their shared title, and return the height that they take.

    A sentence that is in every caption is shown only above the first chart.
    """
    shared = set.intersection(*(set(chart.caption) for _, chart in section))
    height = 0.0
    for position, (axes, chart) in enumerate(section):
        above: float = PADDING + (_LABEL_HEIGHT if any(mark.label for mark in chart.marks) else PADDING)
        if caption := " ".join(each for each in chart.caption if not position or each not in shared):
            text = annotate(axes, wrap(caption, width, small_font()), (0, 1), axes.transAxes, (0, above))
            above += text.get_window_extent().height + PADDING
        if not position:
            title = axes.set_title(wrap(chart.title, 0.85 * width, "large"), y=1, va="bottom")
            title.set_transform(axes.transAxes + shift(axes.figure, (0, above)))
            above += title.get_window_extent().height
        height += above - 2 * PADDING
    return height


def _legend_entries(charts: Sequence[Chart]) -> dict[str, Series]:
    """Map each legend entry to the first series that has it."""
    entries: dict[str, Series] = {}
    for series in (each for chart in charts for each in chart.series if each.legend):
        entries.setdefault(series.legend, series)
    return entries


def _legend_shape(entries: Sequence[str], width: float) -> tuple[int, int]:
    """Return the most columns in which these entries fit the width, and the lines of text that they take."""
    widths = [text_width(entry, small_font()) + _LEGEND_SAMPLE_WIDTH for entry in entries]
    for columns in range(len(entries), 1, -1):
        if sum(part.max() for part in np.array_split(widths, columns)) <= width:
            return columns, math.ceil(len(entries) / columns)
    return 1, sum(math.ceil(each / (width + _LEGEND_SAMPLE_WIDTH / 4)) for each in widths)


def _fit_legend(charts: Sequence[Chart], width: float, height: float) -> list[Chart]:
    """Turn the lowest-ranked series grey, under one entry, until the legend fits. Two keep their own."""
    entries = _legend_entries(charts)
    ranked = sorted((entry for entry in entries if entries[entry].rank >= 2), key=lambda e: entries[e].rank)
    others: list[str] = []
    while ranked:
        shown = [entry for entry in entries if entry not in others] + ["99 others"] * bool(others)
        if _legend_shape(shown, width)[1] * _LEGEND_ROW_HEIGHT <= height and (
            not others or len(shown) <= FEW_LINES + 1
        ):
            break
        others.append(ranked.pop())
    if len(others) < 2:
        return list(charts)
    count = len({each.rank for chart in charts for each in chart.series if each.legend in others})
    return [_greyed(chart, others, f"{count} others") for chart in charts]


def _greyed(chart: Chart, entries: Sequence[str], legend: str) -> Chart:
    """Draw the series of some legend entries thin and grey, without their bands and markers."""
    grey = [each for each in chart.series if each.legend in entries]
    if not chart.is_scatter:
        grey = [
            replace(each, pieces=[[Point(p.x, p.y) for p in piece] for piece in each.pieces]) for each in grey
        ]
    names = {each.name for each in grey}
    return replace(
        chart,
        series=[
            *(each for each in chart.series if each.legend not in entries),
            *(replace(each, legend=legend, style=GREY, counted=False, members=()) for each in grey),
        ],
        markers=[marker for marker in chart.markers if marker.series not in names],
    )


def _make_legend(axes: Axes, entries: dict[str, Series], width: float = math.inf, **layout: Any) -> Any:
    """Give the axes a legend of these entries, each wrapped to the width."""
    legend = axes.legend(
        [Line2D([], [], linewidth=1.6, **look(series)) for series in entries.values()],
        # matplotlib before 3.10 drops an entry that begins with an underscore, so the texts are set below.
        ["entry"] * len(entries),
        **layout,
    )
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set_text(wrap(entry, width, text.get_fontsize()))
    return legend


def _add_legend(section: Section, width: float) -> float:
    """Add a legend below the last x axis, in as many columns as fit the figure, and return its height."""
    if not (entries := _legend_entries([chart for _, chart in section])):
        return 0
    axes, width = section[-1][0], width - 2 * PADDING
    boxes = ((each.bbox, each.xaxis.get_tightbbox()) for each, _ in section if each.bbox.y0 == axes.bbox.y0)
    below = PADDING + max(plot.y0 - labels.y0 for plot, labels in boxes if labels)
    corner = blended_transform_factory(axes.figure.transFigure, axes.transAxes)
    legend = _make_legend(
        axes,
        entries,
        width - 0.75 * _LEGEND_SAMPLE_WIDTH,
        ncols=_legend_shape(list(entries), width)[0],
        fontsize=small_font(),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=corner + shift(axes.figure, (0, -below)),
        borderaxespad=0,
        borderpad=0,
        columnspacing=1,
        handlelength=2.2,
        handletextpad=0.5,
        labelspacing=0.3,
    )
    height = float(legend.get_window_extent().height)
    # The layout would widen the axes' margins to hold the legend, so a blank reserves its height instead.
    legend.set_in_layout(False)
    annotate(axes, " ", (0, 0), axes.transAxes, (0, -below - height))
    return height + PADDING
