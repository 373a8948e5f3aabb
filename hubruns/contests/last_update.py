"""The files that each update rewrites, marks.csv and standings.csv, and what has changed since the last."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import msgspec

from hubruns.contests.model import ContestStudent
from hubruns.contests.rules import format_points
from hubruns.core.board import Board
from hubruns.core.wording import counted, listed
from hubruns.report.escape import spreadsheet
from hubruns.report.records import csv_lines
from hubruns.sources.ledger import Ledger

MARKS_FILE = "marks.csv"


_FIRST = ("assignment", "entrant", "points", "passed", "score", "place", "days_late", "decision")
_COLUMNS = (
    *_FIRST,
    *(each.name for each in fields(ContestStudent) if each.name not in (*_FIRST, "cells", "note")),
    "note",
)

# The marks of the last update, by `mark_key`.
LastMarks = Mapping[tuple[str, str], ContestStudent]

_MOST_NAMED = 8

# The rank of each row in standings.csv, by its board and its name.
Ranks = dict[str, dict[str, str]]


def name_key(name: str) -> str:
    """Return what identifies an assignment or an entrant, whatever its case and if a CSV has escaped it."""
    return spreadsheet(name.strip()).casefold()


def mark_key(assignment: str, entrant: str) -> tuple[str, str]:
    """Return what identifies a mark."""
    return name_key(assignment), name_key(entrant)


def by_mark_key(students: Iterable[ContestStudent]) -> LastMarks:
    """Map the marks that count by their `mark_key`."""
    return {
        mark_key(each.assignment, each.entrant): each
        for each in students
        if each.entrant and not each.is_superseded
    }


def marks_csv(students: Iterable[ContestStudent]) -> bytes:
    """Write marks.csv. It has nothing that depends on when or where it was written."""
    rows = (
        [format_points(each.points) if name == "points" else getattr(each, name) for name in _COLUMNS]
        for each in students
    )
    return "".join(csv_lines(_COLUMNS, rows)).encode()


def read_own_csv(path: Path) -> Iterator[dict[str, str]]:
    """Yield the rows of a file that an update wrote, if it is there. Raises `csv.Error`."""
    with suppress(FileNotFoundError), path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        yield from csv.DictReader(file)


def read_last_marks(folder: Path) -> LastMarks:
    """Read the marks that count from marks.csv, without the roster's cells.

    Every update rewrites the file, so one that is missing or damaged only gives fewer marks.
    """
    marks = []
    with suppress(csv.Error):
        for row in read_own_csv(folder / MARKS_FILE):
            values = {name: cell for name in _COLUMNS if (cell := row.get(name))}
            known: dict[str, object] = {"late": None, **values, "cells": {}}
            known["flags"] = values.get("flags", "").split()
            with suppress(msgspec.ValidationError):
                marks.append(msgspec.convert(known, ContestStudent, strict=False))
    return by_mark_key(marks)


def ledger_state(ledger: Ledger) -> dict[str, tuple[set[str], bool]]:
    """Map each repo's present name to the commits that were seen of it, and whether it is gone."""
    return {
        record.id: (
            {each.commit for history in ledger.histories(record.id).values() for each in history.submissions},
            record.gone,
        )
        for record in ledger.records()
    }


def repo_changes(before: dict[str, tuple[set[str], bool]], ledger: Ledger) -> Iterator[str]:
    """Say which repos have submitted, were renamed or have gone since `ledger_state` gave `before`."""
    then = {ledger.present_name(name): (name, *state) for name, state in before.items()}
    submitted, renamed, gone = [], [], []
    for name, (commits, is_gone) in sorted(ledger_state(ledger).items()):
        old_name, old_commits, was_gone = then.get(name, (name, set[str](), False))
        submitted += [name] if commits - old_commits else []
        renamed += [f"{old_name} to {name}"] if old_name != name else []
        gone += [name] if is_gone and commits and not was_gone else []
    for what, names in (("New submissions", submitted), ("Renamed", renamed), ("Deleted or hidden", gone)):
        if names:
            yield f"{what}: {listed(names, _MOST_NAMED)}."


def mark_changes(last: LastMarks, students: Iterable[ContestStudent]) -> Iterator[str]:
    """Say how each mark differs from the `last` one, and count those that are new."""
    new = Counter[str]()
    for key, student in by_mark_key(students).items():
        if (old := last.get(key)) is None:
            new[student.assignment] += 1
        elif _mark(old) != _mark(student):
            yield f"{student.assignment}: {student.entrant} went from {_mark(old)} to {_mark(student)}."
    for assignment, count in new.items():
        yield f"{assignment}: {counted(count, 'entrant')} marked for the first time."


def _mark(student: ContestStudent) -> str:
    return student.passed + ("" if student.points is None else f" (points: {format_points(student.points)})")


def read_ranks(path: Path) -> Ranks:
    """Read the ranks in standings.csv. Every update rewrites it, so a missing or damaged one gives fewer."""
    ranks: Ranks = {}
    with suppress(csv.Error, KeyError):
        for row in read_own_csv(path):
            if row["rank"]:
                ranks.setdefault(row["env"], {})[row["name"]] = row["rank"]
    return ranks


def rank_changes(last: Ranks, boards: Mapping[str, Board], ledger: Ledger) -> Iterator[str]:
    """Say who has joined or left each assignment's board, how many rows have moved, and who leads now."""
    for assignment, board in boards.items():
        then = {ledger.present_name(name): rank for name, rank in last.get(board.env, {}).items()}
        now = {row.name: str(row.rank) for row in board.rows}
        moved = sum(now[name] != then[name] for name in now.keys() & then.keys())
        leaders = [name for name, rank in now.items() if rank == "1" and then.get(name) != "1"]
        parts = [
            f"{listed(names, _MOST_NAMED)} {verb}"
            for names, verb in (
                ([name for name in now if name not in then], "joined the board"),
                ([name for name in then if name not in now], "left the board"),
                ([counted(moved, "row")] if moved else [], "moved"),
                (leaders, "took the lead"),
            )
            if names
        ]
        if parts:
            yield f"{assignment}: {'; '.join(parts)}."
