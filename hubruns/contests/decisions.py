"""The organiser's decisions.csv, and decided.csv, which remembers the submission that each is about."""

from __future__ import annotations

import csv
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from hubruns.contests.last_update import LastMarks, mark_key, name_key, read_last_marks, read_own_csv
from hubruns.contests.model import ContestStudent
from hubruns.core import limits
from hubruns.core.errors import BadFileError, HubrunsError
from hubruns.core.roster import Table
from hubruns.core.wording import suggestion
from hubruns.parse import text
from hubruns.parse.tables.sheet import find_column, positions, read_table
from hubruns.report.records import csv_lines
from hubruns.sources.ledger import Ledger

DECISIONS_FILE = "decisions.csv"
DECIDED_FILE = "decided.csv"
COLUMNS = ("entrant", "assignment", "decision", "points", "reason")
_KINDS = ("accept", "reject", "withdraw")
_DECIDED_COLUMNS = ("decision", "assignment", "entrant", "commit", "policy", "score")


class Subject(NamedTuple):
    """The submission that a decision is about. Without a `commit`, it is about there being none."""

    commit: str | None = None
    policy: str | None = None
    score: float | None = None

    @classmethod
    def of(cls, student: ContestStudent) -> Subject:
        """Identify a mark's submission. A league's rating is left out, since other games change it."""
        return cls(student.commit, student.policy, student.score if student.place is None else None)


@dataclass(frozen=True)
class Decision:
    """One row of decisions.csv.

    Attributes:
        assignment: Empty for all assignments.
        points: The points to give, in place of those earned and with no penalty.
        id: A hash of the row. It stays the same if the row is moved, or its reason is reworded.
        subject: What it is about in one assignment, or None for whichever submission counts now.
    """

    line: int
    entrant: str
    assignment: str
    decision: str
    points: float | None
    reason: str
    id: str = ""
    subject: Subject | None = None

    @property
    def place(self) -> str:
        """The file and line, as messages name them."""
        return f"{DECISIONS_FILE}, line {self.line}"

    def is_about(self, commit: str | None, policy: str | None, score: float | None = None) -> bool:
        """Tell whether it applies to a submission. A push that changes only a README is the same one."""
        if self.subject is None or self.decision == "withdraw" or commit == self.subject.commit:
            return True
        return policy is not None and (policy, score) == (self.subject.policy, self.subject.score)


class Decisions:
    """A contest's decisions as `rows`, with the `last` update's marks, which the organiser decided on."""

    def __init__(
        self, rows: Iterable[Decision], last: LastMarks, subjects: Mapping[str, Mapping[str, Subject]]
    ) -> None:
        """Take the `subjects` that are already known, by a decision's id and then by assignment."""
        self.rows = tuple(rows)
        self.last = last
        self._subjects = subjects
        self._latest = {mark_key(each.assignment, each.entrant): each for each in self.rows}

    def of(self, assignment: str, entrant: str) -> Decision | None:
        """Return the decision on an entrant's assignment: the last row that names it, or names none."""
        key = mark_key(assignment, entrant)
        found = filter(None, (self._latest.get(key), self._latest.get(mark_key("", entrant))))
        decision = max(found, key=lambda each: each.line, default=None)
        if decision is None:
            return None
        if decision.id in self._subjects:
            return replace(decision, subject=self._subjects[decision.id].get(key[0], Subject()))
        return replace(decision, subject=Subject.of(self.last[key])) if key in self.last else decision

    def voids_link(self, assignment: str, entrant: str, repo: str, ledger: Ledger) -> bool:
        """Tell whether an entrant is withdrawn, or was rejected for any submission of this repo."""
        decision = self.of(assignment, entrant)
        if decision is None or decision.decision == "accept":
            return False
        commits = (each.commit for own in ledger.histories(repo).values() for each in own.submissions)
        return any(decision.is_about(commit, None) for commit in commits)

    def unused(self, entrants: Mapping[str, Iterable[str]]) -> Iterator[str]:
        """Report the rows that name no assignment, or none of the `entrants`, given by assignment."""
        known = {mark_key(name, each) for name, own in entrants.items() for each in ("", *own)}
        known |= {("", entrant) for _, entrant in known}
        for each in self.rows:
            if each.assignment and mark_key(each.assignment, "") not in known:
                hint = suggestion(each.assignment, entrants)
                yield f"{each.place} is not applied: there is no assignment {each.assignment}. {hint}".strip()
            elif mark_key(each.assignment, each.entrant) not in known:
                hint = suggestion(each.entrant, {name for own in entrants.values() for name in own})
                of = f" of {each.assignment}" if each.assignment else ""
                yield f"{each.place} is not applied: {each.entrant} is no entrant{of}. {hint}".strip()

    def decided_csv(self, subjects: Mapping[str, Mapping[str, Subject]]) -> bytes:
        """Write decided.csv for the present rows: what was known, and for new rows their `subjects`."""
        rows = [
            (each.id, assignment, each.entrant, *subject)
            for each in self.rows
            for assignment, subject in (self._subjects.get(each.id) or subjects.get(each.id, {})).items()
        ]
        return "".join(csv_lines(_DECIDED_COLUMNS, rows)).encode()


def read_decisions(folder: Path, encoding: str | None, notice: Callable[[str], None]) -> Decisions:
    """Read a contest's decisions, if it has any. Raises `HubrunsError` for a row that is not clear."""
    path = folder / DECISIONS_FILE
    try:
        data = text.read(path, limits.ROSTER_BYTES) if path.exists() else b""
        table = read_table(data, str(path), encoding=encoding, notice=notice) if data.strip() else None
        rows = list(_read_rows(table)) if table else []
    except BadFileError as error:
        raise error.about(str(path)) from None
    return Decisions(rows, read_last_marks(folder), _read_subjects(folder / DECIDED_FILE))


def _read_rows(table: Table) -> Iterator[Decision]:
    """Yield the file's decisions, each with its id. Raises `BadFileError`."""
    if missing := [name for name in COLUMNS if not positions(table.headers, name)]:
        raise BadFileError(f"has no column {missing[0]}.", f"Begin it with the line {','.join(COLUMNS)}.")
    columns = {name: find_column(table, name) for name in COLUMNS}
    seen: Counter[object] = Counter()
    for row in table.rows:
        cells = {name: row.cell(column).strip() for name, column in columns.items()}
        if not any(table.headers[columns["reason"] + 1 :]):
            # A reason that was typed without quotation marks goes on after its commas.
            cells["reason"] = table.style.separator.join(row.cells[columns["reason"] :]).strip()
        decision = _parse_row(row.line, cells)
        content = (*mark_key(decision.assignment, decision.entrant), decision.decision, decision.points)
        seen[content] += 1
        yield replace(decision, id="d" + sha256(ascii((*content, seen[content])).encode()).hexdigest()[:12])


def _parse_row(line: int, cells: Mapping[str, str]) -> Decision:
    """Check one row, given by column. Raises `BadFileError`."""
    kind, points = cells["decision"].casefold(), None
    if not cells["entrant"]:
        raise BadFileError(f"has no entrant on line {line}.", "Copy it from marks.csv.")
    if kind not in _KINDS:
        fix = f"{suggestion(kind, _KINDS)}Write accept, reject or withdraw."
        raise BadFileError(f"has {cells['decision'] or 'nothing'} as the decision on line {line}.", fix)
    if cells["points"]:
        try:
            points = round(float(cells["points"].replace(",", ".")), 2)
        except ValueError:
            points = math.nan
        if not 0 <= points < math.inf:
            fix = "Give a number from 0, or leave the cell empty. The reason comes after it."
            raise BadFileError(f"has {cells['points']} as the points on line {line}.", fix)
        if kind == "withdraw":
            raise BadFileError(f"gives points for a withdrawal on line {line}.", "Use accept or reject.")
    return Decision(line, cells["entrant"], cells["assignment"], kind, points, cells["reason"])


def _read_subjects(path: Path) -> dict[str, dict[str, Subject]]:
    """Read decided.csv into each decision's subject in each assignment."""
    subjects: dict[str, dict[str, Subject]] = {}
    try:
        for row in read_own_csv(path):
            score = float(row["score"]) if row["score"] != "" else None
            subject = Subject(row["commit"] or None, row["policy"] or None, score)
            subjects.setdefault(row["decision"], {})[name_key(row["assignment"])] = subject
    except (csv.Error, KeyError, TypeError, ValueError):
        fix = "Restore it, or delete it to apply every decision to the submission that marks.csv shows."
        raise HubrunsError(f"{path} is damaged.", fix) from None
    return subjects
