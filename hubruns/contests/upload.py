"""upload.csv: a course system's own export, with its grade columns filled and all else as it was."""

from __future__ import annotations

import csv
import html
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hubruns.contests.decisions import DECIDED_FILE, DECISIONS_FILE, Decisions, Subject
from hubruns.contests.last_update import MARKS_FILE, marks_csv, name_key
from hubruns.contests.marking import MarkedAssignment
from hubruns.contests.model import ContestStudent
from hubruns.contests.rules import format_points
from hubruns.core import limits
from hubruns.core.errors import BadFileError, UsageError
from hubruns.core.roster import RosterRow, Table
from hubruns.core.wording import iso_time, listed
from hubruns.parse import text
from hubruns.parse.tables.sheet import find_column, is_workbook, normalized, positions, read_table
from hubruns.report.escape import is_formula, plain

UPLOAD_FILE = "upload.csv"
# Our part of a feedback cell begins with this, so that a teacher's own words before it are kept.
_FEEDBACK_START = "Automatic marking:"
# Canvas adds " (101)" to an assignment's name, and Blackboard " [Total Pts: 10 Score] |101".
_COLUMN_ID = re.compile(r" (\(\d+\)|(\[.*\] )?\|\d+)$")
_BLACKBOARD_MAXIMUM = re.compile(r"\[Total Pts: (?:up to )?([\d.,]+)")
_EXCUSED = ("ex", "excused", "exempt")

# New cells, by line and then by column.
Edits = dict[int, dict[int, str]]


@dataclass(frozen=True)
class Marking:
    """The marks of all of a contest's `assignments`.

    Attributes:
        files: What to write, in this order: decided.csv must be there before marks.csv changes.
        reports: Sentences on what the organiser should look at, other than the rows in review.
    """

    assignments: tuple[MarkedAssignment, ...]
    files: Mapping[Path, bytes] = field(repr=False)
    reports: tuple[str, ...]

    @property
    def students(self) -> tuple[ContestStudent, ...]:
        """The rows of one assignment after another."""
        return tuple(student for each in self.assignments for student in each.students)


def collect_marks(
    folder: Path,
    assignments: Sequence[MarkedAssignment],
    decisions: Decisions,
    notice: Callable[[str], None],
    others: Mapping[str, Sequence[str]] | None = None,
) -> Marking:
    """Build a contest's files from its marks. `others` are the entrants of assignments without a roster.

    The first gradebook gives upload.csv, and each further one upload-NAME.csv, after its first assignment.
    """
    entrants = {each.rules.name: [student.entrant for student in each.students] for each in assignments}
    reports = [*decisions.unused({**entrants, **(others or {})})]
    subjects: dict[str, dict[str, Subject]] = {}
    by_gradebook: dict[Path, list[MarkedAssignment]] = {}
    for each in assignments:
        reports += each.reports.values()
        reports += _early_deadlines(each)
        reports += _above_the_most(each)
        for decision, subject in each.subjects.items():
            subjects.setdefault(decision, {})[name_key(each.rules.name)] = subject
        if each.rules.points.most is not None and (path := each.rules.gradebook or each.rules.roster):
            by_gradebook.setdefault(path.resolve(), []).append(each)
    files = {}
    if subjects or (folder / DECIDED_FILE).exists():
        files[folder / DECIDED_FILE] = decisions.decided_csv(subjects)
    if assignments:
        files[folder / MARKS_FILE] = marks_csv(student for each in assignments for student in each.students)
    for path, own in by_gradebook.items():
        name, suffix = UPLOAD_FILE, re.sub(r"\W+", "-", own[0].rules.name)
        while folder / name in files:
            name = f"{name.removesuffix('.csv')}-{suffix}.csv"
        try:
            if upload := _fill_gradebook(path, own, reports, notice):
                files[folder / name] = upload
            else:
                reports.append(
                    f"There is no {name}, since {path.name} has no column for the points. Name the course "
                    "system's export as gradebook, or a column as grade-column."
                )
        except BadFileError as error:
            raise error.about(str(path)) from None
    if clash := next((path for path in files if path.resolve() in by_gradebook), None):
        raise UsageError(f"{clash} is a gradebook, but each update writes that file.", "Rename the export.")
    return Marking(tuple(assignments), files, tuple(dict.fromkeys(reports)))


def _early_deadlines(marked: MarkedAssignment) -> Iterator[str]:
    """Report the personal deadlines that come before the assignment's, as extensions do once it is moved."""
    due = "" if marked.rules.due is None else iso_time(marked.rules.due)
    if early := [each.entrant for each in marked.students if each.due and each.due < due]:
        yield (
            f"{marked.rules.name}: These have a personal deadline before the common one, and are marked by "
            f"it: {', '.join(early)}. Empty their cells in the roster to give them the common one."
        )


def _above_the_most(marked: MarkedAssignment) -> Iterator[str]:
    """Report the decisions that give more points than can be earned, which may be a bonus or a slip."""
    most = marked.rules.points.most
    for each in marked.students:
        if most is not None and each.decision and (each.points or 0) > most:
            yield (
                f"{marked.rules.name} gives up to {format_points(most)} points, but {DECISIONS_FILE} gives "
                f"{each.entrant} {format_points(each.points)}. Check that before you upload."
            )


def _fill_gradebook(
    path: Path, assignments: Sequence[MarkedAssignment], reports: list[str], notice: Callable[[str], None]
) -> bytes | None:
    """Fill an export with its assignments' points, adding to `reports`. Return None if it has no column.

    Raises `BadFileError`.
    """
    data, first = text.read(path, limits.ROSTER_BYTES), assignments[0].rules
    table = read_table(data, str(path), encoding=first.options["encoding"], notice=notice)
    edits: Edits = {}
    filled: dict[int, str] = {}
    for each in assignments:
        if (column := _grade_column(table, each)) is None:
            continue
        if column in filled:
            cause = f"has one column, {table.headers[column]}, for {filled[column]} and {each.rules.name}."
            raise BadFileError(cause, "Give each assignment its own grade-column, or its own gradebook.")
        filled[column] = each.rules.name
        rows, unmatched = _join(path, table, each)
        reports += unmatched
        reports += _fill_column(path.name, table, column, each, rows, edits)
    return _edited(data, table, edits) if filled else None


def _is_moodle_worksheet(table: Table) -> bool:
    return all(positions(table.headers, name) for name in ("Identifier", "Grade", "Last modified (grade)"))


def _grade_column(table: Table, marked: MarkedAssignment) -> int | None:
    """Find an assignment's column: the one that its rules name, Moodle's only one, or one of its name.

    A roster that has none gives None. Raises `BadFileError` if the rules ask for a column that is not there.
    """
    rules = marked.rules
    name = rules.grade_column or ("Grade" if _is_moodle_worksheet(table) else None)
    found = [
        i
        for i, header in enumerate(map(str.strip, table.headers))
        if _COLUMN_ID.search(header)
        and normalized(_COLUMN_ID.sub("", header)) == normalized(name or rules.name)
    ]
    if name and (len(found) != 1 or positions(table.headers, name)):
        found = [find_column(table, name)]
    if len(found) != 1:
        if rules.gradebook is None:
            return None
        raise BadFileError(f"has no one column for {rules.name}.", "Give its header as grade-column.")
    if any("read only" in row.cell(found[0]) for row in table.extra_rows):
        raise BadFileError(f"has {table.headers[found[0]]} as read only.", "Give another grade-column.")
    return found[0]


def _join(
    path: Path, table: Table, marked: MarkedAssignment
) -> tuple[list[tuple[RosterRow, ContestStudent]], list[str]]:
    """Pair the gradebook's rows with their marks, and report who is in only one of the two."""
    students = [each for each in marked.students if not each.is_superseded]
    roster = marked.rules.roster
    assert roster is not None
    if roster.resolve() == path:
        by_line = {each.line: each for each in students}
        return [(row, by_line[row.line]) for row in table.rows if row.line in by_line], []
    by_id = {each.entrant.casefold(): each for each in students}
    # Without an id, an entrant is a repo's owner, and two rows may have one.
    unclear = {each.entrant for each in students if each.points != by_id[each.entrant.casefold()].points}
    column = _id_column(table, marked)
    ids = {row: row.cell(column).strip() for row in table.rows}
    pairs = [(row, by_id[each.casefold()]) for row, each in ids.items() if each.casefold() in by_id]
    paired = {student.entrant for _, student in pairs}
    only_in_gradebook = [
        each or f"line {row.line}" for row, each in ids.items() if each.casefold() not in by_id
    ]
    only_in_roster = [each.entrant for each in students if each.entrant not in paired]
    sentences = {
        f"In {roster.name} but not in {path.name}, so their points are not uploaded": only_in_roster,
        f"In {path.name} but not in {roster.name}, so their cells stay as they were": only_in_gradebook,
        f"On several rows of {roster.name} with different points, so none are uploaded": sorted(unclear),
    }
    pairs = [(row, student) for row, student in pairs if student.entrant not in unclear]
    return pairs, [f"{start}: {', '.join(names)}." for start, names in sentences.items() if names]


def _id_column(table: Table, marked: MarkedAssignment) -> int:
    """Find the gradebook's column of entrants: by a header that the rules give, or by their addresses.

    Other ids are not looked for, since a number can match in the wrong column. Raises `BadFileError`.
    """
    if name := marked.rules.gradebook_id_column:
        return find_column(table, name)
    if (name := marked.rules.options["id_column"]) and positions(table.headers, name):
        return find_column(table, name)
    addresses = {each.entrant.casefold() for each in marked.students if "@" in each.entrant}
    columns = {
        tuple(cells): i
        for i in range(len(table.headers))
        if not addresses.isdisjoint(cells := [row.cell(i).strip().casefold() for row in table.rows])
    }
    if len(columns) != 1:
        fix = "Give the header of the one with the roster's ids as gradebook-id-column."
        raise BadFileError(f"has no one column that names the entrants of {marked.rules.name}.", fix)
    return columns.popitem()[1]


def _fill_column(
    name: str,
    table: Table,
    column: int,
    marked: MarkedAssignment,
    rows: Sequence[tuple[RosterRow, ContestStudent]],
    edits: Edits,
) -> Iterator[str]:
    """Add one assignment's cells to `edits`, and yield reports on the gradebook called `name`."""
    is_moodle = _is_moodle_worksheet(table)
    feedback = positions(table.headers, "Feedback comments")[:1] if is_moodle else []
    maximum = _maximum(table, column)
    excused, lowered, too_high = [], [], []
    for row, student in rows:
        if student.points is None:
            continue
        if normalized(row.cell(column)) in _EXCUSED:
            excused.append(student.entrant)
            continue
        cells, old = edits.setdefault(row.line, {}), _number(row.cell(column))
        if old != student.points:
            cells[column] = format_points(student.points).replace(".", table.style.decimal_mark)
        if old is not None and old > student.points:
            lowered.append(f"{student.entrant} ({format_points(old)} to {format_points(student.points)})")
        if is_moodle and maximum is not None and student.points > maximum:
            too_high.append(student.entrant)
        cells.update({i: _feedback(row.cell(i), student) for i in feedback})
    title, most = marked.rules.name, marked.rules.points.most
    if maximum is not None and maximum != most:
        yield f"{title} gives up to {format_points(most)} points, but {name} has it out of {maximum:g}."
    if too_high:
        yield f"Moodle skips the points of {listed(too_high)} for {title}, which are above its maximum."
    if excused:
        yield f"Excused from {title} in {name}, so their cells stay as they were: {', '.join(excused)}."
    if lowered:
        yield f"The upload lowers grades for {title} that {name} already has: {', '.join(lowered)}."


def _maximum(table: Table, column: int) -> float | None:
    """Read the points that a column is out of, wherever Canvas, Moodle or Blackboard puts them."""
    cells = [
        *(row.cell(column) for row in table.extra_rows),
        *(row.cell(i) for i in positions(table.headers, "Maximum Grade") for row in table.rows[:1]),
        *_BLACKBOARD_MAXIMUM.findall(table.headers[column]),
    ]
    return next((number for number in map(_number, cells) if number is not None), None)


def _number(cell: str) -> float | None:
    """Read a grade such as 7, 7,50 or 1,000.00, or return None. The last mark is the decimal one."""
    with suppress(ValueError):
        return float(re.sub(r"[.,](?=.*[.,])", "", cell).replace(",", "."))
    return None


def _feedback(old: str, student: ContestStudent) -> str:
    """Write a feedback cell, which Moodle shows as HTML: the teacher's own words, and then the note."""
    score = "" if student.score is None else f"Score {student.score:.7g}."
    place = "" if student.place is None else f"Place {student.place}."
    note = html.escape(plain(f"{place or score} {student.note}".strip()), quote=False)
    return f"{old.partition(_FEEDBACK_START)[0].strip()} {_FEEDBACK_START} {note}".strip()


def _edited(data: bytes, table: Table, edits: Edits) -> bytes:
    """Put the `edits` into an export. Of its other cells, only those that would run as formulas change."""
    codec, separator = table.style.encoding, table.style.separator
    if is_workbook(data):
        rows = [RosterRow(table.header_line or 0, table.headers), *table.extra_rows, *table.rows]
        lines = io.StringIO()
        for row in sorted(rows, key=lambda row: row.line):
            cells = (edits.get(row.line, {}).get(i, row.cell(i)) for i in range(len(table.headers)))
            csv.writer(lines).writerow(f"'{cell}" if is_formula(cell) else cell for cell in cells)
        return lines.getvalue().encode(codec)
    if codec in ("utf-16", "utf-32"):
        # With its byte order named, a codec treats the byte-order mark as text, and so keeps it.
        codec += "-le" if data.startswith(b"\xff\xfe") else "-be"
    content = data.decode(codec)
    mark = "\ufeff" if content.startswith("\ufeff") else ""
    edited = "".join(_edited_rows(content.removeprefix(mark), separator, edits))
    return (mark + edited).encode(codec, errors="xmlcharrefreplace")


def _edited_rows(content: str, separator: str, edits: Edits) -> Iterator[str]:
    """Yield the rows of CSV text with the `edits` made, keeping each cell's quoting and each line's end."""
    rest = f"[^{re.escape(separator)}\r\n]*"
    cell_and_end = re.compile(rf'( *"[^"]*(?:""[^"]*)*"{rest}|{rest})({re.escape(separator)}|\r\n|\r|\n|\Z)')
    line, row = 1, []
    for cell, end in cell_and_end.findall(content):
        row.append(cell)
        if end == separator:
            continue
        new, lines = edits.pop(line, {}), len(text.lines("".join(row)))
        row += [""] * (max(new, default=0) + 1 - len(row))
        yield separator.join(_cell(old, new.get(i), separator) for i, old in enumerate(row)) + end
        line, row = line + lines, []


def _cell(written: str, new: str | None, separator: str) -> str:
    """Return a cell as it is `written` in CSV, or with a `new` value. A formula gets an apostrophe."""
    is_quoted = written.lstrip(" ").startswith('"')
    if new is None:
        if not is_formula(written.strip(' "') if is_quoted else written):
            return written
        return written.replace('"', "\"'", 1) if is_quoted else f"'{written}"
    new = f"'{new}" if is_formula(new) else new
    needs_quotes = is_quoted or any(each in new for each in f'{separator}"\r\n')
    return '"{}"'.format(new.replace('"', '""')) if needs_quotes else new
