"""The model of a gradebook: its assignments, and the marks of each roster row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from hubruns.analyze.metric import Metric, metric_of
from hubruns.core.board import Board, Row, RowSource, Rules, Unranked
from hubruns.core.roster import RosterRow, SheetStyle
from hubruns.core.wording import iso_time

Passed = Literal["yes", "no", "review"]
AnyStudent = TypeVar("AnyStudent", bound="Student")


def optional_time(seconds: float | None) -> str | None:
    """Format Unix seconds as marks give a time, if it is known."""
    return None if seconds is None else iso_time(seconds)


@dataclass(frozen=True)
class Assignment:
    """One environment, graded from the roster's `column` by `metric` against `pass_mark`.

    If its scores are `evaluated`, `measured` says in which build and how the policies were played.
    """

    env: str
    column: str
    metric: str
    pass_mark: float
    lower_is_better: bool = False
    evaluated: bool = False
    measured: str | None = None

    @property
    def graded_by(self) -> Metric:
        """The metric that `metric` names."""
        return metric_of(Board(self.env, self.metric, (), {}, self.lower_is_better, self.evaluated))


@dataclass(frozen=True)
class Student:
    """One roster row, marked for one assignment. Times are ISO 8601, and unknown values are None.

    Attributes:
        cells: The row's own cells, by header.
        low: The lower end of the score's 95% interval.
        high: Its upper end.
        late: Whether the run was changed after `due`.
        due: The last second that counted for this row.
        submitted: The time of the `commit` that was graded.
        trained: The time at which training began.
        entrant: Who the row is: its id or email, else its repo's owner.
        policy: The hash of the policy that was graded.
    """

    line: int
    cells: Mapping[str, str] = field(hash=False)
    env: str
    column: str
    passed: Passed
    repo: str | None = None
    score: float | None = None
    low: float | None = None
    high: float | None = None
    source: RowSource | None = None
    episodes: int | None = None
    steps: int | None = None
    provisional: bool = False
    late: bool | None = False
    due: str | None = None
    submitted: str | None = None
    trained: str | None = None
    commit: str | None = None
    flags: tuple[str, ...] = ()
    note: str = ""
    entrant: str = ""
    policy: str | None = None

    @property
    def is_superseded(self) -> bool:
        """Whether another row of the same entrant counts instead."""
        return "superseded" in self.flags

    def with_score(self: AnyStudent, row: Row) -> AnyStudent:
        """Add the score of a board's row."""
        return replace(
            self,
            score=row.value,
            low=row.low,
            high=row.high,
            source=row.source,
            episodes=row.episodes,
            provisional=row.provisional,
        )


@dataclass(frozen=True)
class ContestStudent(Student):
    """One roster row, marked for one assignment of a contest.

    Attributes:
        points: After any penalty. None if there is no mark to hand out, as during a `review`.
        days_late: The started days by which the submission that counts missed the deadline.
        place: In a league, the entrant's place among the entrants.
        decision: The organiser's `accept`, `reject` or `withdraw`, if one applies.
    """

    assignment: str = ""
    points: float | None = None
    days_late: int = 0
    place: int | None = None
    decision: str | None = None


@dataclass(frozen=True)
class Marks:
    """The marks of a whole roster.

    Attributes:
        students: The roster's rows in order, each repeated for every one of the `assignments`.
        unranked: The entries that gave no score.
        due: The deadline of the rows that have none of their own.
        headers: The roster's headers, as written.
        style: The roster's CSV dialect.
        extra_rows: The roster's rows that are no one's, as Canvas writes them.
        doubted: The rows' marks by other runs, or by scores without their skew, that would be for review.
    """

    students: tuple[Student, ...] = field(repr=False)
    assignments: tuple[Assignment, ...]
    unranked: tuple[Unranked, ...] = field(repr=False)
    rules: Rules
    due: str | None = None
    trained_after: str | None = None
    complete: bool = True
    errors: tuple[str, ...] = ()
    headers: tuple[str, ...] = field(default=(), repr=False)
    style: SheetStyle = field(default=SheetStyle(), repr=False)
    extra_rows: tuple[RosterRow, ...] = field(default=(), repr=False)
    doubted: tuple[Student, ...] = field(default=(), repr=False)

    def of(self, assignment: Assignment) -> tuple[Student, ...]:
        """Return every row's marks for one assignment."""
        return self.students[self.assignments.index(assignment) :: len(self.assignments)]
