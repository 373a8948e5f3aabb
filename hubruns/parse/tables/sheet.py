"""The one reader of tables: a workbook, or CSV with any separator, perhaps with a title and empty rows."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, tee
from typing import NamedTuple

from hubruns.core.errors import BadFileError, Message, UsageError
from hubruns.core.roster import RosterRow, SheetStyle, Table
from hubruns.core.wording import suggestion
from hubruns.parse import text

Notice = Callable[[str], None]

# A header is looked for among this many rows.
HEADER_ROWS = 30
# This many rows are enough to tell the separator.
SAMPLE_ROWS = 500
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# A code fence, the rule under a Markdown table's header, and the line that tells Excel the separator.
_MARKUP = re.compile(r"```\w*|[|:\s]*-{3}[-|:\s]*|sep=.?", re.IGNORECASE)
_CELL_BEYOND_ASCII = re.compile(r'[^,;\t|"\r\n]{0,20}[^\x00-\x7f][^,;\t|"\r\n]{0,20}')
_NAME_THE_ENCODING = "give its encoding to --encoding, such as cp1251 or shift_jis, or save it as UTF-8."


class PossibleHeader(NamedTuple):
    """One of a table's first rows, split at `separator`, with each cell `normalized`."""

    line: int
    separator: str
    cells: list[str]


class Sheet:
    """A table's file, whose rows the caller takes with the separator that gives the header it expects.

    `encoding` is that of a file that is not Unicode. Without it such a file is read as Windows-1252, and
    `notice` is told so in a sentence about `name`. Raises `BadFileError`.

    Given `with_link`, a workbook's cell with a hyperlink is what that returns for its text and target.
    `unread_links` then has the line and column of those whose target cannot be read.
    """

    def __init__(
        self,
        data: bytes,
        name: str = "The file",
        *,
        encoding: str | None = None,
        notice: Notice | None = None,
        with_link: Callable[[str, str], str] | None = None,
    ) -> None:
        notice = notice or (lambda _: None)
        self._worksheet: list[list[str]] | None = None
        self.unread_links: set[tuple[int, int]] = set()
        self._further: list[tuple[str, list[list[str]]]] = []
        self.separators: tuple[str, ...] = (",", ";", "\t", "|")
        if is_workbook(data):
            from hubruns.parse.tables import workbook  # It takes 20 ms to import, and CSV needs none of it.

            (title, self._worksheet), *self._further = workbook.read_worksheets(data, HEADER_ROWS).items()
            if self._further:
                notice(
                    f'{name} has {len(self._further) + 1} worksheets, and only the first is read: "{title}".'
                )
            if with_link:
                for (row, column), target in workbook.read_hyperlinks(data, title, self._worksheet).items():
                    if target is None:
                        self.unread_links.add((row + 1, column))
                    else:
                        self._worksheet[row][column] = with_link(self._worksheet[row][column], target)
            self.separators = (",",)
            # Excel opens a CSV file as UTF-8 only if it has a byte-order mark.
            self._text, self._encoding = "\r\n", "utf-8-sig"
        else:
            self._text, self._encoding = _decoded(data, name, encoding, notice)
            text.reject_placeholder(self._text[:100_000])

    def rows(
        self, separator: str, after: int = 0, trim: bool = True, may_be_cut: bool = True
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield the starting line number and the cells of each row that begins after line `after`.

        With `trim`, spaces after a separator are dropped. Raises `BadFileError` for an unbalanced quotation
        mark, except on the last line of a file that `may_be_cut` by an interrupted write.
        """
        if self._worksheet is not None:
            yield from islice(enumerate(self._worksheet, 1), after, None)
            return
        # The added empty line comes back as an empty row, unless an open quotation mark swallows it.
        source, again = tee(chain((line[0] for line in _LINE.finditer(self._text)), ["\n"]))
        reader = csv.reader(source, delimiter=separator, skipinitialspace=trim)
        line = 1
        try:
            row = next(reader)
            next_line = reader.line_num + 1
            for next_row in reader:
                lines = list(islice(again, next_line - line))
                if len(lines) > 1 and _joins_rows(lines, separator):
                    raise _unbalanced(line)
                if line > after:
                    yield line, row
                line, row, next_line = next_line, next_row, reader.line_num + 1
        except csv.Error as error:
            raise BadFileError(
                f"is not valid CSV (line {reader.line_num}: {error}).", "Save it as CSV."
            ) from None
        if row and (line < reader.line_num - 1 or not may_be_cut):
            raise _unbalanced(line)
        if row and line > after:
            yield line, [*row[:-1], row[-1].rstrip("\r\n")]

    def first_rows(self, separator: str, count: int, trim: bool = True) -> list[tuple[int, list[str]]]:
        """Read up to `count` rows, stopping quietly at an error, since the separator may be wrong."""
        rows: list[tuple[int, list[str]]] = []
        with suppress(BadFileError):
            rows.extend(islice(self.rows(separator, trim=trim), count))
        return rows

    def headers(self) -> list[PossibleHeader]:
        """List the first rows under every separator as header candidates: earliest first, then widest."""
        found = [
            PossibleHeader(line, separator, [normalized(cell) for cell in row])
            for separator in self.separators
            for line, row in self.first_rows(separator, HEADER_ROWS)
        ]
        return sorted(found, key=lambda header: (header.line, -len(header.cells)))

    def evenness(self, separator: str) -> tuple[int, int]:
        """Count the first rows of the commonest width under a separator, and give that width."""
        widths = Counter(len(cells) for _, cells in self.first_rows(separator, SAMPLE_ROWS) if len(cells) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 1))

    def filled_rows(self, separator: str) -> list[RosterRow]:
        """Read the rows that are neither empty nor markup, with leading spaces but no empty last cells."""
        trimmed = list(self.rows(separator, may_be_cut=False))
        untrimmed = dict(self.first_rows(separator, len(trimmed), trim=False))
        rows = []
        for line, cells in trimmed:
            # The two readings differ in more than spaces only where a space precedes a quotation mark.
            if [cell.lstrip(" ") for cell in untrimmed.get(line, ())] == [cell.lstrip(" ") for cell in cells]:
                cells = untrimmed.get(line, cells)
            kept = _without_empty_end(cells)
            if kept and not _MARKUP.fullmatch(separator.join(kept).strip()):
                rows.append(RosterRow(line, kept))
        return rows

    def header_with(self, columns: Sequence[str]) -> tuple[str, RosterRow]:
        """Find the separator and the header row that has all of `columns`. Raises `BadFileError`.

        A row of several cells is preferred to a title with the same text.
        """
        found = [
            (separator, RosterRow(line, _without_empty_end(cells)))
            for separator in self.separators
            for line, cells in self.first_rows(separator, HEADER_ROWS)
        ]

        def rank(candidate: tuple[str, RosterRow]) -> tuple[int, bool, int, int]:
            row = candidate[1]
            missing = sum(not positions(row.cells, name) for name in columns)
            return missing, row.filled < 2, row.line, -len(row.cells)

        separator, row = min(found, key=rank, default=(",", RosterRow(0, ())))
        for name in columns:
            if not positions(row.cells, name):
                raise _no_column(name, [cell.strip() for _, near in found for cell in near.cells])
        return separator, row

    def table(self, separator: str, rows: Sequence[RosterRow], header: RosterRow | None) -> Table:
        """Build the table of those `rows` that stand under the `header`.

        Raises `BadFileError` if it goes on in another worksheet, whose rows would be missed.
        """
        names, extra = header.cells if header else (), []
        if header:
            # Files that were joined end to end repeat the header.
            rows = [row for row in rows if row.line > header.line and not _repeats(row.cells, names)]
            extra = _rows_of_no_one(names, rows)
            for title, cells in self._further:
                if any(_repeats(_without_empty_end(row), names) for row in cells[:-1]):
                    fix = "Move all rows that count to the first worksheet, and hide or delete that one."
                    raise BadFileError(
                        f'has more rows under the same header in the worksheet "{title}".', fix
                    )
        width = max(len(names), max((len(row.cells) for row in rows), default=0))
        return Table(
            headers=(*names, *[""] * (width - len(names))),
            rows=tuple(row for row in rows if row not in extra),
            header_line=header.line if header else None,
            extra_rows=tuple(extra),
            style=self._style(separator, rows),
        )

    def _style(self, separator: str, rows: Sequence[RosterRow]) -> SheetStyle:
        """Detect how the file was saved. With semicolons the decimal mark is a comma, unless cells differ."""
        numbers = (re.fullmatch(r"-?\d+([.,])\d\d?", cell) for row in rows for cell in row.cells)
        marks = Counter(found[1] for found in numbers if found)
        usual = "," if separator == ";" else "."
        decimal_mark = max((usual, ",", "."), key=lambda mark: marks[mark])
        return SheetStyle(separator, self._encoding, "\r\n" if "\r\n" in self._text else "\n", decimal_mark)


def read_table(data: bytes, name: str, *, encoding: str | None = None, notice: Notice | None = None) -> Table:
    """Read a table whose header is the first row that fills more than half of its width.

    `encoding` and `notice` are those of `Sheet`. Raises `HubrunsError` with a sentence about `name`.
    """
    try:
        sheet = Sheet(data, name, encoding=encoding, notice=notice)
        separator = max(sheet.separators, key=sheet.evenness)
        rows = sheet.filled_rows(separator)
        most = max((row.filled for row in rows[:HEADER_ROWS]), default=0)
        return sheet.table(separator, rows, next((row for row in rows if 2 * row.filled > most), None))
    except BadFileError as error:
        raise error.about(name) from None


def is_workbook(data: bytes) -> bool:
    """Check whether bytes begin as .xlsx and .ods files do, or as .xls files do."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def find_column(table: Table, name: str) -> int:
    """Return the index of the column with this header. Raises `BadFileError` unless there is exactly one."""
    found = positions(table.headers, name)
    if len(found) > 1:
        raise BadFileError(f"has {len(found)} columns called {name}.", "Rename all but one of them.")
    if not found:
        raise _no_column(name, table.headers)
    return found[0]


def positions(cells: Sequence[str], name: str) -> list[int]:
    """Find the cells that equal the header `name`: exactly, or else ignoring case and punctuation."""
    exact = [i for i, cell in enumerate(cells) if cell.strip() == name.strip()]
    return exact or [i for i, cell in enumerate(cells) if normalized(cell) == normalized(name) != ""]


def normalized(header: str) -> str:
    """Fold a header's case and remove its spaces and punctuation, for comparison with others."""
    return re.sub(r"[\W_]+", "", header).casefold()


def _decoded(data: bytes, name: str, encoding: str | None, notice: Notice) -> tuple[str, str]:
    """Decode a CSV file, and return its text and the codec that writes it back."""
    try:
        content, codec = text.decode_as(data, codecs.lookup(encoding or "cp1252").name)
    except LookupError:
        raise UsageError(
            f"There is no encoding {encoding}.",
            Message("Give --encoding a name such as cp1251 or shift_jis."),
        ) from None
    except UnicodeError:
        raise BadFileError(
            f"is in an encoding that is neither Unicode nor {encoding or 'Windows-1252'}, or is not text.",
            Message("If it is a table, " + _NAME_THE_ENCODING),
        ) from None
    if codec == "cp1252" and not encoding and (cell := _CELL_BEYOND_ASCII.search(content)):
        line = len(text.lines(content[: cell.end()]))
        notice(
            f'{name} is not Unicode, so it is read as Windows-1252: line {line} has "{cell[0].strip()}". '
            f"If that is wrong, {_NAME_THE_ENCODING}"
        )
    return content, codec


def _joins_rows(lines: Sequence[str], separator: str) -> bool:
    """Check whether the lines of one CSV row are several rows that stray quotation marks have joined.

    They are if a quoted cell ends in the middle of a cell, or if each line has the separators of a whole
    row, with no space after them as a sentence would have.
    """
    try:
        row = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    each_is_whole = all(line.count(separator) >= len(row) - 1 > 0 for line in lines if line.strip())
    return each_is_whole and not any(f"{separator} " in cell for cell in row if len(text.lines(cell)) > 1)


def _unbalanced(line: int) -> BadFileError:
    return BadFileError(
        f"has a quotation mark on line {line} that is never closed in its cell.", "Close it, or remove it."
    )


def _repeats(cells: Sequence[str], header: Sequence[str]) -> bool:
    return len(cells) == len(header) and list(map(normalized, cells)) == list(map(normalized, header))


def _rows_of_no_one(header: Sequence[str], rows: Sequence[RosterRow]) -> list[RosterRow]:
    """Find the rows that Canvas adds: a nameless one on posting, "Points Possible", and its test student."""
    found: list[RosterRow] = []
    for count, row in enumerate(rows[:3]):
        for column in positions(row.cells, "Points Possible"):
            if not any(above.cell(column).strip() for above in rows[:count]):
                found = list(rows[: count + 1])
    if found or positions(header, "SIS Login ID"):
        # An export may have the last and the first name in a column each.
        found += (
            row for row in rows if row.cell(0) == "Student, Test" or row.cells[:2] == ("Student", "Test")
        )
    return found


def _without_empty_end(cells: Sequence[str]) -> tuple[str, ...]:
    width = max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)
    return tuple(cells[:width])


def _no_column(name: str, headers: Sequence[str]) -> BadFileError:
    return BadFileError(f"has no column {name}.", f"{suggestion(name, headers)}Give the text of its header.")
