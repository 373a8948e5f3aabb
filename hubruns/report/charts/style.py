"""The look of our matplotlib figures, their text, and rendering them as SVG, PNG or PDF.

Lengths are in pixels of 1/96 inch.
pyplot is never imported, and matplotlib's settings are ours only while a figure is built or saved. So
draw from one thread.
"""

import io
import logging
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation

from hubruns.report.charts.chart import NEUTRAL

# A set of matplotlib's rcParams.
Theme = Mapping[str, Any]

PIXELS_PER_INCH = 96
POINTS_PER_PIXEL = 72 / PIXELS_PER_INCH
PADDING = 4
_PNG_DPI = 3 * PIXELS_PER_INCH
# matplotlib ships this font, so text in it measures the same on every machine.
_BUNDLED_FONT = "DejaVu Sans"
_PAPER_FONTS = ("Arial", "Helvetica", "Liberation Sans")

_COMMON: Theme = {
    "figure.dpi": PIXELS_PER_INCH,
    "font.sans-serif": ["Helvetica", "Arial", _BUNDLED_FONT],
    "axes.axisbelow": True,
    "axes.formatter.limits": (-7, 9),
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "grid.linewidth": 0.75,
    "legend.frameon": False,
    "lines.scale_dashes": False,
    # Unhinted text has the same width at every resolution and in every format.
    "text.hinting": "none",
    # Text stays text that can be searched and edited, and publishers refuse the default Type 3 fonts.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    # Without a fixed salt, the ids in an SVG are random.
    "svg.hashsalt": "hubruns",
}
# Leaving out the date and matplotlib's version makes equal figures give equal files.
_METADATA: Mapping[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": dict.fromkeys(("CreationDate",)),
}


def _colours(text: str, background: str) -> Theme:
    keys = ("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor")
    return {**dict.fromkeys(keys, text), "figure.facecolor": background, "axes.facecolor": "none"}


# For cards and notebooks, whose pages may be light or dark.
SCREEN: Theme = {
    **_colours(NEUTRAL, "none"),
    "font.family": [_BUNDLED_FONT, "sans-serif"],
    "font.size": 9,
    "axes.titlesize": 10.5,
    "axes.spines.bottom": False,
    "axes.spines.left": False,
    "xtick.bottom": False,
    "ytick.left": False,
    "grid.color": NEUTRAL,
    "grid.alpha": 0.2,
}


def paper_theme(text: str) -> Theme:
    """Return the theme for print: dark on white, in installed fonts that have the characters of `text`."""
    return {
        **_colours("#24292f", "white"),
        **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), "#57606a"),
        "font.family": _font_families(text),
        "font.size": 8.25,
        "axes.titlesize": 9.75,
        "grid.color": "#e8eaed",
    }


def _font_families(text: str) -> list[str]:
    """List Arial or its like, followed by a fallback font for each script of `text` that needs one."""
    # "Last Resort" has a placeholder box for every character. The bundled font is tried first.
    fonts = [font for font in fontManager.ttflist if not font.name.startswith("Last Resort")]
    fonts.sort(key=lambda f: (f.style != "normal", f.weight != 400, f.name != _BUNDLED_FONT, f.name))
    installed = {font.name for font in fonts}
    families = [*[name for name in _PAPER_FONTS if name in installed][:1], "sans-serif", _BUNDLED_FONT]
    missing = {ord(character) for character in text if not character.isascii()}
    # matplotlib's cached list may name fonts that have since been removed.
    for font in (font for font in fonts if missing and Path(font.fname).exists()):
        if found := missing.intersection(get_font(font.fname).get_charmap()):
            families.append(font.name)
            missing -= found
    return list(dict.fromkeys(families))


@contextmanager
def using(theme: Theme) -> Iterator[None]:
    """Apply a theme over matplotlib's defaults, whatever the user's own settings, and then restore those."""
    with matplotlib.style.context(["default", {**_COMMON, **theme}]), warnings.catch_warnings():
        # An SVG's viewer brings its own fonts. A PNG or PDF shows a box where no installed font has a glyph.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        font_log = logging.getLogger("matplotlib.font_manager")
        font_log.addFilter(_is_error)
        try:
            yield
        finally:
            font_log.removeFilter(_is_error)


def _is_error(record: logging.LogRecord) -> bool:
    """Filter out matplotlib's warnings that a fallback font has no bold face."""
    return record.levelno >= logging.ERROR


def literal(text: str) -> str:
    """Escape dollar signs, between which matplotlib would read a formula."""
    return text.replace("$", r"\$")


def render(figure: Figure, kind: str = "svg") -> bytes:
    """Return the content of an "svg", "png" or "pdf" file of the figure."""
    content = io.BytesIO()
    layout = figure.get_layout_engine()
    with using({}):
        # Given a figure with a layout engine, `savefig` would draw it twice.
        if layout:
            layout.execute(figure)
        figure.set_layout_engine(None)
        try:
            figure.savefig(content, format=kind, dpi=_PNG_DPI, metadata=_METADATA.get(kind))
        finally:
            figure.set_layout_engine(layout)
    return content.getvalue()


def annotate(
    axes: Axes,
    text: str,
    at: tuple[float, float],
    transform: Any,
    offset: tuple[float, float],
    align: str = "left",
) -> Any:
    """Add small text whose bottom is `offset` pixels from a point, in the coordinates of `transform`."""
    place = transform + shift(axes.figure, offset)
    return axes.text(float(at[0]), at[1], text, transform=place, ha=align, va="bottom", size=small_font())


def small_font() -> float:
    """Return the theme's size for captions and labels, one pixel below that of the axes."""
    return float(rcParams["font.size"] - POINTS_PER_PIXEL)


def shift(figure: Any, pixels: tuple[float, float]) -> ScaledTranslation:
    """Return a translation by a distance that stays the same at any resolution."""
    x, y = (length / PIXELS_PER_INCH for length in pixels)
    return ScaledTranslation(x, y, figure.dpi_scale_trans)


def wrap(text: str, width: float, font_size: float | str = "medium") -> str:
    """Break text into lines no wider than `width`, even inside a long name, and escape it for matplotlib."""
    lines = [text]
    while (widest := max(text_width(line, font_size) for line in lines)) > width:
        longest = max(map(len, lines))
        if longest <= 8:
            break
        lines = textwrap.wrap(text, max(8, int(longest * width / widest)))
    return literal("\n".join(lines))


def shorten(text: str, width: float) -> str:
    """Cut the middle out of a text that is wider than `width`."""
    short, half = text, min(len(text) // 2, 60)
    while half > 1 and text_width(short) > width:
        half -= 1
        short = f"{text[:half]}…{text[-half:]}"
    return short


def text_width(text: str, font_size: float | str = "medium") -> float:
    """Measure one line of text."""
    points, _, _ = text_to_path.get_text_width_height_descent(text, FontProperties(size=font_size), False)
    return float(points / POINTS_PER_PIXEL)
