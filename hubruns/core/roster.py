"""The model of an organiser's tables, such as rosters. Their cells are private."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SheetStyle:
    """The CSV dialect that a roster was saved in, which its gradebook is written in too."""

    separator: str = ","
    encoding: str = "utf-8"
    line_end: str = "\n"
    decimal_mark: str = "."


@dataclass(frozen=True)
class RosterRow:
    """The line on which a row begins, and its cells as they were written."""

    line: int
    cells: tuple[str, ...]

    def cell(self, column: int) -> str:
        """Return the cell in this column, or "" if the row is shorter."""
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> int:
        """The number of cells that are not blank."""
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True, kw_only=True)
class Table:
    """A table with its header found. A row's empty last cells are left off, and so are empty rows.

    Attributes:
        headers: Each column's header, or "" where the file gives none.
        rows: The rows below the header, but for the `extra_rows`.
        header_line: The header's line, or None if there is no header.
        extra_rows: The rows that are no one's, such as Canvas's "Points Possible".
    """

    headers: tuple[str, ...]
    rows: tuple[RosterRow, ...]
    header_line: int | None = None
    extra_rows: tuple[RosterRow, ...] = ()
    style: SheetStyle = SheetStyle()


@dataclass(frozen=True, kw_only=True)
class Roster(Table):
    """A table that names repos.

    Attributes:
        repo_columns: The indexes of the columns that name repos.
        other_link_columns: The indexes of any other columns that hold a link.
        unread_links: The line and column of each of a workbook's cells that may link to an unknown target.
    """

    repo_columns: tuple[int, ...]
    other_link_columns: tuple[int, ...]
    unread_links: frozenset[tuple[int, int]]


# The fields of a gradebook's `Student` that are added to each row of the sheet, in this order.
MARK_COLUMNS = (
    *("repo", "score", "low", "high", "passed", "late", "due"),
    *("submitted", "trained", "commit", "provisional", "flags", "note"),
)
