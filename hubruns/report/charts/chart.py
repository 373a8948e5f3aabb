"""What a chart shows, apart from how it is drawn.

`drawing.py` turns a `Chart` into a matplotlib figure, and `website/chart_page.py` into a web page.
"""

from __future__ import annotations

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, groupby
from pathlib import Path
from typing import Literal, NamedTuple

from hubruns.core.errors import UsageError
from hubruns.core.options import PathLike

# These colours have enough contrast on white and on near-black.
NEUTRAL = "#737b88"
PALETTE = (
    *("#3b7ddd", "#d9730d", "#1f9d6b", "#d6456b", "#8f63d9"),
    *("#1596a8", "#a08a12", "#c653b8", "#8a6f5a", NEUTRAL),
)
# Dashes tell lines apart in grey print, and let a line show through another that lies on top of it.
_DASHES = (
    *((8, 3), (3, 2), (10, 3, 2, 3), (14, 4), (5, 4)),
    *((7, 2, 2, 2, 2, 2), (2, 4), (12, 3, 5, 3), (3, 2, 3, 6)),
)
# So many lines can be told apart in a small figure.
FEW_LINES = 5
# Hues that are this share of the colour wheel apart never repeat, and stay far from their neighbours.
_GOLDEN_ANGLE = 0.381966


class Style(NamedTuple):
    """A line's CSS colour, and the lengths of its dashes and gaps in pixels."""

    colour: str = PALETTE[0]
    dash: tuple[int, ...] = ()


# For the lines that stay in the background.
GREY = Style("#9aa0a8")


class Point(NamedTuple):
    """The mean `y` of a number of `runs` at `x`. `low` and `high` bound the band there, if it has one.

    The mean also counts `held` further runs, which stopped earlier, at their last values.
    """

    x: float
    y: float
    low: float | None = None
    high: float | None = None
    runs: int = 1
    held: int = 0


@dataclass(frozen=True)
class Series:
    """The curve of one run, the mean curve of a group of runs, or a set of separate points.

    Attributes:
        pieces: The curve's unbroken parts, in order of x. Nothing is drawn between two of them.
        legend: Its entry in a figure's legend, which several series may share. "" gives it none.
        size: The number of runs in the group. A piece that averages fewer is drawn thin.
        counted: False for a run that a comparison leaves out, which is drawn thin too.
        members: The curves of single runs, drawn faintly behind the mean.
        shape: Any but "line" leaves the points unjoined. "means" are diamonds on their intervals.
        names: A name for each point, where each is a run.
        rank: Where a legend has too little room, the series with the highest numbers turn grey.
    """

    name: str
    pieces: Sequence[Sequence[Point]]
    legend: str = ""
    style: Style = field(default_factory=Style)
    size: int = 1
    counted: bool = True
    members: Sequence[Series] = ()
    shape: Literal["line", "dots", "crosses", "means"] = "line"
    names: Sequence[str] = ()
    rank: int = 0

    @property
    def points(self) -> list[Point]:
        """The points of all the pieces."""
        return [point for piece in self.pieces for point in piece]

    def is_thin(self, piece: Sequence[Point]) -> bool:
        """Tell whether a piece is drawn thin, because it is not counted or lacks some of the group's runs."""
        return not self.counted or piece[0].runs < self.size


class PointMarker(NamedTuple):
    """A symbol at one point: a dot for a checkpoint, a ring for the policy, a diamond for a score, or a
    cross where a run stopped.

    If it names one of the chart's `series`, it takes that one's colour. A page shows its `label`.
    """

    kind: Literal["checkpoint", "policy", "score", "stop"]
    x: float
    y: float
    colour: str = NEUTRAL
    series: str | None = None
    label: str = ""


class VerticalLine(NamedTuple):
    """A vertical line, with its label above the plot."""

    x: float
    label: str = ""
    dashed: bool = True


class HorizontalLine(NamedTuple):
    """A labelled horizontal line."""

    y: float
    label: str


class Span(NamedTuple):
    """A shaded range of the x axis. A page shows its label, and a figure leaves it to the caption."""

    start: float
    end: float
    label: str


@dataclass(frozen=True)
class Chart:
    """Curves or points over one x axis. All its text must be printable, as `escape.plain` makes it.

    Attributes:
        title: In a figure, neighbouring charts with the same title share it and their legend. Curves
            also share their x range, and charts of points their y range.
        caption: Sentences that explain the lines and bands.
        x_extent: Values that the x axis must include even if nothing is drawn there.
        x_ticks: Each tick's place and label, unless round numbers will do. Categories are at 0, 1, 2...
    """

    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    caption: Sequence[str] = ()
    markers: Sequence[PointMarker] = ()
    marks: Sequence[VerticalLine] = ()
    levels: Sequence[HorizontalLine] = ()
    spans: Sequence[Span] = ()
    x_extent: Sequence[float] = ()
    x_scale: Literal["linear", "log", "categories"] = "linear"
    x_ticks: Sequence[tuple[float, str]] = ()

    @property
    def is_scatter(self) -> bool:
        """Whether the chart is of separate points, and not of curves."""
        return any(series.shape != "line" for series in self.series)

    def colour_of(self, marker: PointMarker) -> str:
        """Return the colour of a marker's series, or else its own."""
        return next((each.style.colour for each in self.series if each.name == marker.series), marker.colour)


def picture_path(path: PathLike, suffixes: Sequence[str] = (".pdf", ".svg", ".png")) -> Path:
    """Expand the path for a plot, and raise `UsageError` unless it has one of the suffixes."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in suffixes:
        kinds = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise UsageError(f"The plot cannot be saved as {target.name}.", f"Plots are {kinds}.")
    return target


def by_title(charts: Sequence[Chart]) -> list[list[Chart]]:
    """Split charts into sections of neighbours with the same title."""
    return [list(same) for _, same in groupby(charts, lambda chart: chart.title)]


def columns_in(width: float) -> int:
    """Return how many charts of points fit side by side in a width in pixels."""
    return min(3, max(1, int(width // 100)))


def assign_styles(shown_together: Sequence[Sequence[str]]) -> dict[str, Style]:
    """Give each name one style, such that the names within any one of the lists all differ in style."""
    numbers: dict[str, int] = {}
    for name in dict.fromkeys(name for names in shown_together for name in names):
        taken = {numbers.get(other) for names in shown_together if name in names for other in names}
        numbers[name] = next(number for number in count() if number not in taken)
    return {name: _nth_style(number) for name, number in numbers.items()}


def _nth_style(number: int) -> Style:
    """Return a style from the palette or, once that is used up, with a generated dark colour."""
    dash = _DASHES[(number - 1) % len(_DASHES)] if number else ()
    if number < len(PALETTE):
        return Style(PALETTE[number], dash)
    channels = colorsys.hls_to_rgb(number * _GOLDEN_ANGLE % 1, 0.3, 0.8)
    return Style("#" + "".join(f"{round(255 * channel):02x}" for channel in channels), dash)
