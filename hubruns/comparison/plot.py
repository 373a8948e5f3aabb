"""The result of `Comparison.plot`: a figure for print or a web page, made from the same charts."""

import html
import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hubruns.boards.notebook import image
from hubruns.comparison.latex import escaped
from hubruns.core.errors import UsageError
from hubruns.core.options import PathLike
from hubruns.core.wording import counted, listed
from hubruns.report.charts.chart import Chart, by_title, columns_in, picture_path
from hubruns.report.charts.drawing import draw_charts, draw_on, header, theme_for, write_plot
from hubruns.report.charts.style import render
from hubruns.report.escape import plain
from hubruns.sources.public import names_keywords
from hubruns.website.chart_page import chart_page

_PIXELS_PER_UNIT = {"": 1.0, "px": 1.0, "in": 96.0, "cm": 96 / 2.54, "mm": 96 / 25.4, "pt": 96 / 72}
_MIN_SIDE, _MAX_SIDE = 150, 5_000
# In a smaller PNG, the title and the caption would take most of the room.
_LEAST_CAPTIONED = (480, 360)
_SWEEP_ROW_HEIGHT = 160


@dataclass(frozen=True, repr=False)
class Plot:
    """A comparison's charts, shown as a picture in a notebook. `notes` say what is not drawn."""

    _charts: Sequence[Chart]
    _size: tuple[int, int] | None
    notes: tuple[str, ...]

    @cached_property
    @names_keywords
    def figure(self) -> Figure:
        """The matplotlib figure, with one axes for each panel. Changes to it show in saved pictures."""
        return draw_charts(self._labelled_charts(), theme_for(self._charts), self._size, with_text=False)

    @property
    def caption(self) -> str:
        """What the panels show and how they were made, for the text below a figure."""
        return _caption(self._fitted)

    def draw(self, axes: Axes | Iterable[Axes]) -> None:
        """Draw the panels on your own matplotlib axes, one for each, in your own style."""
        given = list(np.ravel(np.array(axes, object)))
        if len(given) != len(self._fitted):
            raise UsageError(
                f"The plot has {counted(len(self._fitted), 'panel')}, and got {len(given)} axes.",
                f"Give one for each of: {listed(map(_heading, self._fitted))}.",
            )
        draw_on(given, self._labelled_charts())

    def holds_caption(self, path: PathLike) -> bool:
        """Tell whether such a file shows the title and caption. A PDF, an SVG and a small PNG do not."""
        suffix = Path(path).suffix.lower()
        has_room = self._size is None or all(map(operator.ge, self._size, _LEAST_CAPTIONED))
        return suffix == ".html" or (suffix == ".png" and has_room)

    def to_latex(self, path: PathLike) -> str:
        """Return a LaTeX figure that includes the picture at `path`, with its caption."""
        # A file name is no text, so it cannot be escaped.
        name = re.sub(r"[{}%#\\]", "?", plain(Path(path).as_posix()))
        fit = "" if self._size else r"[width=\linewidth]"
        lines = [r"\centering", rf"\includegraphics{fit}{{{name}}}", rf"\caption{{{escaped(self.caption)}}}"]
        return "\n".join([r"\begin{figure}", *lines, r"\end{figure}", ""])

    @names_keywords
    def save(self, path: PathLike, *, caption: bool = True) -> None:
        """Write the plot to a .pdf, .svg, .png or .html file. If that fails, an old file is kept.

        Without `caption`, a PNG leaves its title and caption to the document, as a PDF always does.
        """
        target = picture_path(path, (".pdf", ".svg", ".png", ".html"))
        if (kind := target.suffix.lower()[1:]) == "html":
            write_plot(target, self._page().encode())
        else:
            write_plot(target, self._picture(kind, caption and self.holds_caption(target)))

    def __repr__(self) -> str:
        titles = listed(f"{chart.title}: {_heading(chart)}" for chart in self._charts)
        return f"<Plot of {counted(len(self._charts), 'panel')}: {titles}>"

    def _repr_html_(self) -> str:
        return f"{image(self._picture('svg', False), self._title)}<p>{html.escape(self.caption)}</p>"

    @property
    def _title(self) -> str:
        kind = "Scores" if any(chart.is_scatter for chart in self._charts) else "Training curves"
        behaviors = {chart.title for chart in self._charts}
        return f"{kind} of {behaviors.pop()}" if len(behaviors) == 1 else kind

    @cached_property
    def _fitted(self) -> Sequence[Chart]:
        """The charts of a picture. Of a sweep's settings, it has those that its size leaves room for."""
        if self._size is None:
            return self._charts
        sections, fitted = by_title(self._charts), list[Chart]()
        rows = max(1, self._size[1] // len(sections) // _SWEEP_ROW_HEIGHT)
        for section in sections:
            room = rows * columns_in(self._size[0]) if section[0].is_scatter else len(section)
            others = listed(chart.x_title for chart in section[room:])
            note = [f"Left out for lack of room: {others}."] if others else []
            fitted += [replace(chart, caption=[*chart.caption, *note]) for chart in section[:room]]
        return fitted

    def _labelled_charts(self) -> Sequence[Chart]:
        """Return the charts, with the behavior in each y title if there are several."""
        if len({chart.title for chart in self._charts}) == 1:
            return self._fitted
        return [replace(chart, y_title=f"{chart.title}\n{chart.y_title}") for chart in self._fitted]

    def _picture(self, kind: str, with_caption: bool) -> bytes:
        """Return the figure as the content of an "svg", "png" or "pdf" file."""
        if not with_caption:
            return render(self.figure, kind)
        with header(self.figure, theme_for(self._charts), self._title, self.caption, grow=self._size is None):
            return render(self.figure, kind)

    def _page(self) -> str:
        """Return the charts as an interactive web page, on which each has a title of its own."""
        charts = [
            replace(
                each, title=f"{each.title}: {_heading(each) if section[1:] else each.y_title}", caption=()
            )
            for section in by_title(self._charts)
            for each in section
        ]
        return chart_page(self._title, charts, _caption(self._charts))


def _heading(chart: Chart) -> str:
    """Name a panel by what sets it apart from its behavior's other panels."""
    return chart.x_title if chart.is_scatter else chart.y_title


def _caption(charts: Sequence[Chart]) -> str:
    """Say what each behavior's panels plot, then what holds for all the panels, and then for fewer."""

    def common(some: Sequence[Chart]) -> list[str]:
        return [each for each in some[0].caption if all(each in chart.caption for chart in some)]

    sections, sentences = by_title(charts), []
    for section in sections:
        ys = listed(dict.fromkeys(chart.y_title for chart in section), most=8)
        xs = listed(dict.fromkeys(chart.x_title for chart in section), most=8)
        sentences.append(f"{section[0].title}: {ys} by {xs.lower() if xs == xs.capitalize() else xs}.")
    sentences += common(charts)
    for section in sections:
        if own := [each for each in common(section) if each not in common(charts)]:
            sentences += [f"For {section[0].title}:", *own]
        for chart in section:
            if own := [each for each in chart.caption if each not in common(section)]:
                sentences += [f"In the panel of {_heading(chart)}:", *own]
    return " ".join(sentences)


def parse_size(value: str | Sequence[float]) -> tuple[int, int]:
    """Parse "800x500", "3.5x2.6in", "9x6cm" or two numbers as a width and a height in pixels of 1/96 inch."""
    text = value if isinstance(value, str) else "x".join(map(str, value))
    side = rf"(\d{{1,9}}(?:\.\d{{1,9}})?) *({'|'.join(_PIXELS_PER_UNIT)})"
    found = re.fullmatch(f"{side} *x *{side}", text.strip().lower())
    if not found:
        raise UsageError(
            f"{text} is not a size.", "Write the width and height as 800x500, 3.5x2.6in or 9x7cm."
        )
    width, width_unit, height, height_unit = found.groups()
    size = (
        round(float(width) * _PIXELS_PER_UNIT[width_unit or height_unit]),
        round(float(height) * _PIXELS_PER_UNIT[height_unit or width_unit]),
    )
    if not _MIN_SIDE <= min(size) <= max(size) <= _MAX_SIDE:
        raise UsageError(
            f"{text} is {size[0]} by {size[1]} pixels; a side must be {_MIN_SIDE} to {_MAX_SIDE:,}.",
            "For a size on paper, add its unit, as in 6x4in or 15x10cm.",
        )
    return size
