"""Reports as blocks (headings, paragraphs, tables), rendered for a terminal, as Markdown or as HTML.

tabulate sets the tables. Their cells are wrapped first, because it would cut names anywhere.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from hubruns.report.escape import markdown, plain

_NUMERIC_CELL = re.compile(r"[-+]?[\d.,]+(e[-+]\d+)?[kMB%]?|-|")
# Wrapping narrows no column below this, nor below its header's longest word, up to the second width.
_MIN_COLUMN_WIDTH = 10
_MAX_HEADER_WORD = 20
# tabulate puts this many spaces between columns, and makes a column this much wider than its header.
_COLUMN_GAP = 2
_HEADER_PADDING = 2
_UNLIMITED = 10**9


@dataclass(frozen=True)
class Heading:
    """A heading; level 2 is the highest."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Table:
    """Rows of formatted cells. Without headers, each row is a label and its value.

    With `one_line`, a terminal's rows never wrap. If they are too long, their first cell goes last.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    one_line: bool = False

    def without_empty_columns(self) -> Table:
        """Return the table without the columns in which every cell is empty."""
        return self.select([i for i in range(len(self.headers)) if any(row[i] for row in self.rows)])

    def select(self, indices: Sequence[int]) -> Table:
        """Return a table of only the columns at these indices."""
        columns = list(zip(*self.rows, strict=True))
        rows = list(zip(*(columns[i] for i in indices), strict=True))
        return Table([self.headers[i] for i in indices if self.headers], rows, self.one_line)

    def numeric_columns(self) -> list[bool]:
        """Tell for each column whether it holds only numbers, and so is aligned to the right."""
        return [all(map(_NUMERIC_CELL.fullmatch, set(column))) for column in zip(*self.rows, strict=True)]


@dataclass(frozen=True)
class Commands:
    """Lines for a shell. They are never wrapped, so that they can be copied."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Bullets:
    """A list of short texts."""

    items: Sequence[str]


# A string is a paragraph.
Block = Heading | Table | Commands | Bullets | str


def as_text(blocks: Iterable[Block], width: int) -> str:
    """Render blocks for a terminal of `width` columns. Long text wraps, and nothing is cut off."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            title = plain(block.text)
            underline = "\n" + "=" * min(width, _display_width(title)) if block.level == 2 else ""
            parts.append(_wrap(title, width) + underline)
        elif isinstance(block, str):
            parts.append(_wrap(plain(block), width))
        elif isinstance(block, Commands):
            parts.append("\n".join(f"  {plain(line)}" for line in block.lines))
        elif isinstance(block, Bullets):
            items = (_wrap(plain(item), width - 2).replace("\n", "\n  ") for item in block.items)
            parts.append("\n".join(f"- {item}" for item in items))
        elif block.rows:
            parts.append(_terminal_table(block, width))
    return "\n\n".join(parts) + "\n"


def as_markdown(blocks: Iterable[Block]) -> str:
    """Render blocks as the Markdown of GitHub and the Hub, with all text escaped."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"{'#' * block.level} {markdown(block.text)}")
        elif isinstance(block, str):
            parts.append(_markdown_paragraph(block))
        elif isinstance(block, Bullets):
            parts.append("\n".join(f"- {_markdown_paragraph(item)}" for item in block.items))
        elif isinstance(block, Commands):
            parts.append("\n".join(f"    {plain(line)}" for line in block.lines))
        elif block.rows and block.headers:
            rule = ["--:" if numeric else ":--" for numeric in block.numeric_columns()]
            lines = [map(markdown, block.headers), rule, *(map(markdown, row) for row in block.rows)]
            parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
        elif block.rows:
            parts.append(
                "\n".join(f"- **{markdown(label)}:** {markdown(value)}" for label, value in block.rows)
            )
    return "\n\n".join(parts) + "\n"


def _markdown_paragraph(text: str) -> str:
    """Escape a paragraph. A backslash keeps a leading -, + or 1. from starting a list."""
    return re.sub(r"^(\d*)([-+.)])(?=\s)", r"\1\\\2", markdown(text).lstrip())


def as_html(blocks: Iterable[Block]) -> str:
    """Render blocks as an HTML fragment for a notebook, with all text escaped."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(_element(f"h{block.level + 1}", block.text))
        elif isinstance(block, str):
            parts.append(_element("p", block))
        elif isinstance(block, Commands):
            parts += (_element("pre", line) for line in block.lines)
        elif isinstance(block, Bullets):
            parts.append(f"<ul>{''.join(_element('li', item) for item in block.items)}</ul>")
        elif block.rows:
            styles = [
                f' style="text-align:{"right" if numeric else "left"}"' for numeric in block.numeric_columns()
            ]
            head = "".join(map(_element, ["th"] * len(styles), block.headers, styles))
            body = "".join(
                f"<tr>{''.join(map(_element, ['td'] * len(styles), row, styles))}</tr>" for row in block.rows
            )
            parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
    return "\n".join(parts)


def _element(tag: str, text: str, attributes: str = "") -> str:
    """Return an HTML element that holds `text`, escaped."""
    return f"<{tag}{attributes}>{html.escape(plain(text))}</{tag}>"


def _terminal_table(table: Table, width: int) -> str:
    """Lay out a table with tabulate, wrapping long cells so that it fits in `width` columns.

    A table that cannot fit even then is split in two, each of which starts with the first column.
    """
    from tabulate import tabulate  # It takes 0.06 s to import, and only terminal output needs it.

    headers = list(map(plain, table.headers))
    columns = [list(map(plain, column)) for column in zip(*table.rows, strict=True)]
    limits = _column_widths(headers, columns, _UNLIMITED if table.one_line else width)
    if limits is None:
        half = (len(columns) + 1) // 2
        parts = range(half), [0, *range(half, len(columns))]
        return "\n\n".join(_terminal_table(table.select(part), width) for part in parts)
    if table.one_line and sum(limits) + _COLUMN_GAP * (len(limits) - 1) > width:
        moved = table.select([*range(1, len(columns)), 0])
        return _terminal_table(moved, _UNLIMITED)
    # tabulate's own wrapping cuts a name such as owner/repo anywhere, and parses cells as numbers.
    cells = [map(cache(partial(_wrap, width=limit)), own) for own, limit in zip(columns, limits, strict=True)]
    return tabulate(
        zip(*cells, strict=True),
        [_wrap(header, limit - _HEADER_PADDING) for header, limit in zip(headers, limits, strict=False)],
        tablefmt="simple" if headers else "plain",
        colalign=["right" if numeric and headers else "left" for numeric in table.numeric_columns()],
        disable_numparse=True,
    )


def _column_widths(headers: Sequence[str], columns: Sequence[Sequence[str]], width: int) -> list[int] | None:
    """Choose each column's width, narrowing the widest ones until the table fits in `width`.

    Returns None if the table does not fit and has enough columns to be split.
    """
    full = [max(map(_display_width, column)) for column in columns]
    narrowest = [_MIN_COLUMN_WIDTH] * len(columns)
    for index, header in enumerate(headers):
        full[index] = max(full[index], _display_width(header) + _HEADER_PADDING)
        longest_word = max(map(_display_width, header.split()), default=0) + _HEADER_PADDING
        narrowest[index] = max(_MIN_COLUMN_WIDTH, min(longest_word, _MAX_HEADER_WORD))
    room = width - _COLUMN_GAP * (len(columns) - 1)
    for cap in range(max(min(room, max(full)), 0), -1, -1):
        widths = [min(own, max(cap, least)) for own, least in zip(full, narrowest, strict=True)]
        if sum(widths) <= room:
            return widths
    return None if len(columns) > 2 else widths


def _wrap(text: str, width: int) -> str:
    """Break one line of text into lines of at most `width` columns, between words where possible."""
    if _display_width(text) <= width:
        return text
    lines = [""]
    for word in re.findall(r"\S+\s*", text):
        for piece in _split_word(word, width) if _display_width(word.rstrip()) > width else [word]:
            if lines[-1] and _display_width((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _split_word(word: str, width: int) -> Iterator[str]:
    """Split a word after each /, _ and -, and wherever a piece would be wider than `width`."""
    start = 0
    while start < len(word):
        piece = word[start : start + width]
        while len(piece) > 1 and _display_width(piece) > width:
            piece = piece[:-1]
        if separator := re.search(r"[/_-]", piece):
            piece = piece[: separator.end()]
        yield piece
        start += len(piece)


def _display_width(text: str) -> int:
    """Count the terminal columns of a line without control characters. A wide character takes two."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # It takes 0.03 s to import, and only terminal output needs it.

    return max(0, int(wcswidth(text)))
