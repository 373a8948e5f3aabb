"""Marks as text and tables, and a gradebook as JSON, and as the roster's own CSV with added columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, count
from typing import Any

from hubruns.analyze.metric import Metric
from hubruns.boards.columns import rules_line
from hubruns.contests.model import Assignment, Marks, Student
from hubruns.core.roster import MARK_COLUMNS
from hubruns.core.wording import counted
from hubruns.report.blocks import Block, Commands, Heading, Table
from hubruns.report.escape import is_formula, plain
from hubruns.report.records import json_document

INCOMPLETE = (
    "This gradebook is incomplete, because the Hub could not be asked about every repo. Those rows keep the "
    "mark of their last known commit, or are for review if there is none. So are passes that could be copies "
    "of what was not read. Grade again before you hand out marks."
)

_NEEDIEST_FIRST = ("review", "no", "yes")
_COMMAND = re.compile(r"`(hubruns [\w ./@-]+)`")
_NAME_HEADER = re.compile(r"name|student|mail|\bid\b", re.IGNORECASE)

# A header, and the function that gives the cell of a `Student` or a `ContestStudent`.
Column = tuple[str, Callable[[Any], str]]

_LINE: Column = "Line", lambda student: str(student.line)
_COMMIT_COLUMNS: tuple[Column, ...] = (
    ("Graded", lambda student: student.repo or ""),
    ("Commit", lambda student: (student.commit or "")[:7]),
    ("Pushed (UTC)", lambda student: (student.submitted or "").rpartition(":")[0].replace("T", " ")),
    ("Trained", lambda student: (student.trained or "").partition("T")[0]),
)


def gradebook_blocks(marks: Marks, wide: bool) -> Iterator[Block]:
    """Yield each assignment's heading, rules, table and summary.

    A `wide` table has every column, in the roster's order. Any other is for a terminal.
    """
    if not marks.complete:
        yield INCOMPLETE
    for assignment in marks.assignments:
        students, metric = marks.of(assignment), assignment.graded_by
        yield Heading(assignment_label(marks, assignment))
        yield describe_rules(marks, assignment)
        if wide:
            own = [_cell_column(header) for header in (students[0].cells if students else ())]
            remarks: list[Column] = [("Flags", _flags), ("Note", lambda student: student.note)]
            deadline: Column = "Own deadline", lambda student: _own_deadline(marks.due, student)
            yield _table(
                students, [_LINE, *own, *_mark_columns(metric), deadline, *_COMMIT_COLUMNS, *remarks]
            )
        else:
            repo_columns = [each.column for each in marks.assignments]
            name: Column = "Student", partial(_name, repo_columns)
            yield from terminal_table(students, [_LINE, name, score_column(metric.format)], marks.due)
        yield summary(marks, assignment)


def terminal_table(
    students: Sequence[Student], columns: Sequence[Column], due: str | None
) -> Iterator[Block]:
    """Yield one table of `columns`, marks and notes, with the rows in review first and then the failed.

    The commands in its notes follow it, since a table may break them across lines.
    """
    order = sorted(students, key=lambda each: (each.is_superseded, _NEEDIEST_FIRST.index(each.passed)))
    passed: Column = "Passed", lambda student: "" if student.is_superseded else student.passed
    yield _table(order, [*columns, passed, ("Repo and note", lambda student: _remark(due, student))])
    if commands := dict.fromkeys(found for each in order for found in _COMMAND.findall(each.note)):
        yield "The commands in these notes:"
        yield Commands(list(commands))


def describe_rules(marks: Marks, assignment: Assignment) -> str:
    """Describe an assignment's pass mark, deadline and other rules."""
    metric = assignment.graded_by
    side = "at most" if assignment.lower_is_better else "at least"
    sentences = [f"{metric.title} must be {side} {assignment.pass_mark:.10g}."]
    if assignment.measured:
        sentences.append(assignment.measured)
    if marks.due:
        sentences.append(f"The last moment that counts is {marks.due}.")
    if personal := sum(student.due not in (None, marks.due) for student in marks.of(assignment)):
        sentences.append(f"A personal deadline applies to {counted(personal, 'row')}.")
    if marks.trained_after:
        sentences.append(f"Training that began before {marks.trained_after} is flagged.")
    if rules := rules_line(replace(marks.rules, due=None)):
        sentences.append(f"Rules: {rules}")
    return " ".join(sentences)


def summary(marks: Marks, assignment: Assignment) -> str:
    """Summarize in one line how many rows passed, failed, need review and were late."""
    return count_line(assignment_label(marks, assignment), marks.of(assignment))


def count_line(label: str, students: Sequence[Student]) -> str:
    """Count the `students` with each mark, after a `label`."""
    count = tally(students)
    late = f"; {count['late']:,} late" if any(student.due for student in students) else ""
    superseded = sum(student.is_superseded for student in students)
    return (
        f"{label}, {counted(count['rows'], 'row')}: {count['yes']:,} passed, {count['no']:,} did not, "
        f"{count['review']:,} to review{f', {superseded:,} superseded' if superseded else ''}{late}."
    )


def tally(students: Sequence[Student]) -> dict[str, int]:
    """Count the `rows`, those with each value of `passed`, and those that are `late`.

    A superseded row is only among the `rows`.
    """
    counting = [student for student in students if not student.is_superseded]
    passed = Counter(student.passed for student in counting)
    return {
        "rows": len(students),
        "yes": passed["yes"],
        "no": passed["no"],
        "review": passed["review"],
        "late": sum(bool(student.late) for student in counting),
    }


def gradebook_json(marks: Marks) -> str:
    """Serialize a gradebook as the JSON document that docs/formats.md describes."""
    return json_document(
        complete=marks.complete,
        due=marks.due,
        trained_after=marks.trained_after,
        rules=asdict(marks.rules),
        assignments=[{**asdict(each), **tally(marks.of(each))} for each in marks.assignments],
        students=[asdict(student) for student in marks.students],
        unranked=[asdict(each) for each in marks.unranked],
    )


def assignment_label(marks: Marks, assignment: Assignment) -> str:
    """Name an assignment by its environment, adding its column if another has the same environment."""
    same_env = sum(each.env == assignment.env for each in marks.assignments)
    return assignment.env if same_env == 1 else f"{assignment.env} ({assignment.column})"


def _table(students: Sequence[Student], columns: Sequence[Column]) -> Table:
    """Tabulate students in these columns, dropping those that are empty."""
    rows = [[cell(student) for _, cell in columns] for student in students]
    return Table([header for header, _ in columns], rows).without_empty_columns()


def _cell_column(header: str) -> Column:
    return header, lambda student: student.cells[header]


def score_column(format_score: Callable[[float], str]) -> Column:
    """Build the column of scores."""
    return "Score", lambda student: "" if student.score is None else format_score(student.score)


def _mark_columns(metric: Metric) -> list[Column]:
    """Build the columns for the score, its interval, the mark and lateness."""

    def interval(student: Student) -> str:
        if student.low is None or student.high is None:
            return ""
        return f"{metric.format(student.low)} to {metric.format(student.high)}"

    return [
        score_column(metric.format),
        ("95% interval", interval),
        ("Passed", lambda student: student.passed),
        ("Late", lambda student: {True: "late", False: "", None: "unknown"}[student.late]),
    ]


def _own_deadline(due: str | None, student: Student) -> str:
    """Return a row's deadline if it differs from the common one, and otherwise ""."""
    return student.due if student.due and student.due != due else ""


def _flags(student: Student) -> str:
    return ", ".join(("provisional", *student.flags) if student.provisional else student.flags)


def _remark(due: str | None, student: Student) -> str:
    """Join a row's repo, flags, note and personal deadline into one text.

    A cell that gave no repo stands in its place. It may be an excuse, which the instructor should see.
    """
    flags, deadline = _flags(student), _own_deadline(due, student)
    cell = student.cells.get(student.column, "").strip()
    parts = [flags and f"[{flags}]", student.note, deadline and f"Its own deadline is {deadline}."]
    return ": ".join(filter(None, [student.repo or (cell and f'"{cell}"'), " ".join(filter(None, parts))]))


def _name(repo_columns: Sequence[str], student: Student) -> str:
    """Name a row by two of its cells under headers such as Name and Email, or else by its first."""
    cells = {header: cell for header, cell in student.cells.items() if header not in repo_columns}
    named = [cell for header, cell in cells.items() if _NAME_HEADER.search(header) and cell.strip()]
    return " ".join(named[:2] or list(cells.values())[:1])


def sheet_columns(marks: Marks, own: tuple[str, ...]) -> list[str]:
    """List the CSV's headers: the roster's `own`, then those of the marks, renamed where they would clash."""
    added = []
    for assignment in marks.assignments:
        prefix = f"{assignment_label(marks, assignment)} " if len(marks.assignments) > 1 else ""
        added += [prefix + name for name in MARK_COLUMNS]
    taken = {header.strip() for header in own}
    return [*own, *(_first_free(name, taken) for name in added)]


def _first_free(name: str, taken: set[str]) -> str:
    """Return `name`, or if it is taken "name (hubruns)", "name (hubruns 2)" and so on."""
    names = chain((name, f"{name} (hubruns)"), (f"{name} (hubruns {number})" for number in count(2)))
    return next(each for each in names if each not in taken)


def sheet_rows(marks: Marks) -> Iterator[list[object]]:
    """Yield each roster row's cells, followed by its marks for each assignment."""
    for students in zip(*map(marks.of, marks.assignments), strict=True):
        values = [getattr(student, name) for student in students for name in MARK_COLUMNS]
        yield [*students[0].cells.values(), *values]


def gradebook_csv(marks: Marks) -> bytes:
    """Write the roster with its marks as CSV, in its own separator, decimal mark, line ends and encoding."""
    style = marks.style
    headers = list[object](sheet_columns(marks, marks.headers))
    rows = dict(zip((each.line for each in marks.of(marks.assignments[0])), sheet_rows(marks), strict=True))
    rows |= {row.line: list(map(row.cell, range(len(headers)))) for row in marks.extra_rows}
    lines = []
    for row in [headers, *(rows[line] for line in sorted(rows))]:
        # The writer quotes only those line breaks in a cell that are part of its own line end.
        line = io.StringIO()
        csv.writer(line, delimiter=style.separator).writerow(_csv_cell(v, style.decimal_mark) for v in row)
        lines.append(line.getvalue().removesuffix("\r\n") + style.line_end)
    return "".join(lines).encode(style.encoding, errors="backslashreplace")


def _csv_cell(value: object, decimal_mark: str) -> str:
    """Format a value for a CSV cell."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.7g}".replace(".", decimal_mark)
    if isinstance(value, tuple):
        return " ".join(value)
    return "" if value is None else _as_text(str(value))


def _as_text(text: str) -> str:
    """Escape control characters other than tabs and line breaks, and quote text that looks like a formula."""
    text = re.sub(r"[^\t\r\n]+", lambda piece: plain(piece[0]), text)
    return f"'{text}" if is_formula(text) else text
