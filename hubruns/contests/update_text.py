"""An update of a contest as report blocks and as JSON."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace

from hubruns.boards.text import board_blocks, board_json
from hubruns.contests.decisions import DECISIONS_FILE
from hubruns.contests.model import optional_time
from hubruns.contests.rules import PointRules, format_points
from hubruns.contests.text import Column, count_line, describe_rules, score_column, terminal_table
from hubruns.contests.update import Update
from hubruns.contests.upload import Marking
from hubruns.core.wording import counted, listed
from hubruns.report.blocks import Block, Commands, Heading
from hubruns.report.records import csv_lines, json_document

_MOST_NAMED = 20
_INCOMPLETE_ASSIGNMENT = (
    "These marks are incomplete, because not everything could be read or played. Rows that this hides keep "
    "their last mark, or are for review. Update again before you hand out marks."
)


def update_blocks(update: Update, wide: bool) -> Iterator[Block]:
    """Yield the boards that the marks do not repeat, then the marks, and last what is new."""
    graded = {each.rules.board for each in update.marking.assignments if each.gradebook}
    envs = {board.env for board in update.boards} - graded
    if envs:
        boards = tuple(board for board in update.boards if board.env in envs)
        unranked = tuple(each for each in update.unranked if each.env in envs)
        yield from board_blocks(replace(update, boards=boards, unranked=unranked), wide)
    yield from _marking_blocks(update.marking)
    yield Heading("Since the last update")
    yield from news(update)


def _marking_blocks(marking: Marking) -> Iterator[Block]:
    """Yield each of a contest's assignments with its table and summary, and then the reports."""
    for marked in marking.assignments:
        yield Heading(marked.rules.name)
        if not marked.complete:
            yield _INCOMPLETE_ASSIGNMENT
        format_score: Callable[[float], str] = "{:.0f}".format
        if gradebook := marked.gradebook:
            format_score = gradebook.assignments[0].graded_by.format
            yield describe_rules(gradebook, gradebook.assignments[0])
        if marked.rules.points.most is not None:
            yield _describe_points(marked.rules.points, marked.rules.is_league)
        columns: list[Column] = [
            ("Entrant", lambda student: student.entrant),
            ("Place", lambda student: str(student.place or "")),
            score_column(format_score),
            ("Points", lambda student: format_points(student.points)),
        ]
        yield from terminal_table(marked.students, columns, optional_time(marked.rules.due))
        yield count_line(marked.rules.name, marked.students)
    yield from marking.reports
    if waiting := [each for each in marking.students if each.passed == "review" and not each.is_superseded]:
        line = "".join(csv_lines((waiting[0].entrant, waiting[0].assignment, "accept", "", "REASON"), ()))
        yield (
            f"A row in review has no points yet. To settle one, add a line to {DECISIONS_FILE} with accept "
            "or reject, such as:"
        )
        yield Commands([line.strip()])


def _describe_points(points: PointRules, is_league: bool) -> str:
    """Describe what earns points, and what lateness costs."""
    form = "{} for place {:g} or better" if is_league else "{} for a score of {:g} or better"
    parts = [form.format(format_points(tier.points), tier.threshold) for tier in reversed(points.tiers)]
    if points.for_passing is not None:
        parts.append(f"{format_points(points.for_passing)} for {'any place' if is_league else 'a pass'}")
    late, penalty = points.late, ""
    if late.days:
        cost = f"{late.per_day:g}{'%' if late.percent else ''} of them"
        penalty = f" Each started day late costs {cost}, for up to {counted(late.days, 'day')}."
    return f"Points: {', '.join(parts)}.{penalty}"


def news(update: Update) -> Iterator[str]:
    """Say what has changed, where the site is, and what waits for a decision."""
    yield from update.changes
    if not update.written:
        yield "The Hub could not be read in full, so the marks and standings in the folder stay as they were."
    elif not update.changes:
        yield "Nothing has changed."
    if update.site and update.site.page:
        yield f"The site is at {update.site.page}"
    if update.site and (published := update.site.published):
        yield f"{'Published' if published.changed else 'Already up to date'}: {published.where}"
    for assignment in dict.fromkeys(name for name, _ in update.waiting):
        entrants = listed([entrant for name, entrant in update.waiting if name == assignment], _MOST_NAMED)
        yield f"{assignment} waits for your decision on {entrants}, in {DECISIONS_FILE}."


def update_json(update: Update) -> str:
    """Return the JSON document that docs/formats.md describes."""
    return json_document(
        **json.loads(board_json(update)),
        students=[vars(student) for student in update.students],
        changes=update.changes,
        waiting=[{"assignment": assignment, "entrant": entrant} for assignment, entrant in update.waiting],
        reports=update.marking.reports,
    )
