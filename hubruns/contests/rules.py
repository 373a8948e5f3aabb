"""The rules of a grading, and the parsing of its pass marks and deadlines."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from hubruns.analyze import environments
from hubruns.analyze.metric import Metric
from hubruns.boards.arguments import BoardSpec
from hubruns.core.board import Rules
from hubruns.core.errors import BadFileError, Message, UsageError
from hubruns.core.options import PathLike
from hubruns.core.run import DEFAULT_ELO, Behavior
from hubruns.core.wording import counted, suggestion
from hubruns.parse.arguments import date_problem, deadline_zone, parse_deadline, parse_time
from hubruns.parse.tables.times import is_day_first, read_time, zone_named

GivenPassMarks = float | str | Sequence[float | str] | Mapping[str, float] | None

# Event files keep seven digits, so a score of exactly a mark may be read as a little less.
_ROUNDING = 1e-6
# In a class's own game, the weak runs may look like the published one's, so a minority is evidence enough.
_MOST_OTHER_GAMES = 0.25
_PASS_FIX = Message("Give --pass as 15 or 1.75, or for several environments as Pyramids=1.75.")


@dataclass(frozen=True)
class GradingRules:
    """How a roster is graded. Times are Unix seconds.

    Attributes:
        rules: The board rules by which runs are scored.
        due: The last second that counts, for rows without a deadline of their own.
        due_column: The header of the column with personal deadlines.
        trained_after: Training that began before this time is flagged.
        evaluations: Episode files. If there are any, policies are graded by play and not by their logs.
        id_column: The header of the column that identifies an entrant.
        timezone: The zone of the roster's times that name none, as `deadline_zone` gives it.
        late_days: The calendar days by which every row's deadline is moved.
    """

    roster: Path
    pass_marks: PassMarks
    rules: Rules
    due: float | None = None
    due_column: str | None = None
    trained_after: float | None = None
    evaluations: tuple[PathLike, ...] = ()
    id_column: str | None = None
    timezone: str | None = None
    late_days: int = 0

    @classmethod
    def from_options(cls, roster: Path, options: Mapping[str, Any], spec: BoardSpec) -> GradingRules:
        """Build them from the options of `grade` or of an assignment, and the board that those give."""
        due, timezone = options["due"], options["timezone"]
        return cls(
            roster=roster,
            pass_marks=parse_pass_marks(options["pass_mark"]),
            rules=replace(spec.rules, due=None),
            due=None if due is None else parse_deadline(due, timezone),
            due_column=options["due_column"],
            trained_after=parse_time(options["trained_after"], timezone),
            evaluations=spec.evaluations,
            id_column=options["id_column"],
            timezone=deadline_zone(due, timezone),
        )

    def with_late_days(self, due: float | None) -> float | None:
        """Move a deadline by `late_days`, keeping its time of day when the clocks change."""
        if due is None or not self.late_days:
            return due
        return (
            datetime.fromtimestamp(due, zone_named(self.timezone)) + timedelta(self.late_days)
        ).timestamp()


@dataclass(frozen=True)
class PassMarks:
    """The pass marks that the user gave.

    Attributes:
        plain: Marks without an environment: one for all other assignments, or one for each in order.
        by_env: Marks given as `ENV=SCORE`.
    """

    plain: tuple[float, ...]
    by_env: Mapping[str, float]

    def check(self, envs: Sequence[str]) -> None:
        """Raise `UsageError` unless every mark belongs to one of `envs`, and each of those can get a mark."""
        graded = {env.casefold() for env in envs}
        for env in self.by_env:
            if env.casefold() not in graded:
                raise UsageError(
                    Message("--pass names {}, which is not graded.", env),
                    Message("{}{}", suggestion(env, envs), _PASS_FIX),
                )
        if len(self.plain) > 1 and (self.by_env or len(self.plain) != len(envs)):
            given = counted(len(self.plain) + len(self.by_env), "pass mark")
            raise UsageError(
                f"You gave {given} for {counted(len(envs), 'assignment')}: {', '.join(envs)}.",
                "Give one mark for all, one for each in order, or write each as ENV=SCORE.",
            )
        for position, env in enumerate(envs):
            if self.given(position, env) is None and environments.benchmark(Behavior(env)) is None:
                raise _no_pass_mark(env)

    def given(self, position: int, env: str) -> float | None:
        """Return the mark given for this environment or position, or None."""
        for name, mark in self.by_env.items():
            if name.casefold() == env.casefold():
                return mark
        return self.plain[position if len(self.plain) > 1 else 0] if self.plain else None


def reaches(value: float, mark: float, lower_is_better: bool) -> bool:
    """Tell whether a score or a place is as good as `mark`, allowing for rounding."""
    return math.isclose(value, mark, rel_tol=_ROUNDING) or (value < mark if lower_is_better else value > mark)


def published_pass_mark(
    env: str, metric: Metric, fitting: Sequence[bool], notice: Callable[[str], None]
) -> float:
    """Return an environment's published target, and tell `notice` so.

    `fitting` tells of each entry whether its logs may be of that environment. Raises `UsageError` if there
    is no such target, or if the class seems to play another game under the same name.
    """
    published = environments.benchmark(Behavior(env))
    if published is None or not metric.is_reward or metric.lower_is_better:
        raise _no_pass_mark(env)
    if (others := fitting.count(False)) > _MOST_OTHER_GAMES * len(fitting):
        raise UsageError(
            f"In {others:,} of {counted(len(fitting), 'row')}, the rewards, episode lengths or build in the "
            f"logs do not fit the published {env}. So {published.phrase} of {published.reward:g} is not "
            "taken as the pass mark.",
            _PASS_FIX,
        )
    notice(f"The pass mark for {env} is {published.reward:g}: {published.label}. --pass sets another.")
    return float(published.reward)


def check_pass_mark(mark: float, env: str, metric: Metric, scores: Sequence[float], chosen: bool) -> None:
    """Raise `UsageError` if a mark is far too low for training ELO, so that everyone would pass.

    `scores` are those of the class. If the user has `chosen` the metric, a mark of 0 is taken as meant.
    """
    if metric.name == "elo" and mark < min([DEFAULT_ELO, *scores]) / 2 and not (chosen and mark == 0):
        raise UsageError(
            f"{env} is graded by training ELO, which starts at {DEFAULT_ELO:g}, "
            f"so {mark:g} cannot be its pass mark.",
            Message("Give --pass an ELO such as 1300, or grade the reward with --metric reward."),
        )


def parse_pass_marks(given: GivenPassMarks) -> PassMarks:
    """Parse `--pass`: a number, a mapping by environment, or texts such as "15" and "Pyramids=1.75"."""
    items: Sequence[float | str]
    if isinstance(given, Mapping):
        items = [f"{env}={mark}" for env, mark in given.items()]
    elif isinstance(given, Sequence) and not isinstance(given, str):
        items = given
    else:
        items = [] if given is None else [given]
    plain = []
    by_env: dict[str, float] = {}
    for item in items:
        name, _, text = str(item).rpartition("=")
        try:
            mark = float(text)
        except ValueError:
            mark = math.nan
        if not math.isfinite(mark):
            raise UsageError(f"{item} is not a pass mark.", _PASS_FIX)
        if not (env := environments.spelled(name.strip())):
            plain.append(mark)
        elif env.casefold() in map(str.casefold, by_env):
            raise UsageError(Message("--pass names {} twice.", env), "Give one mark for it.")
        else:
            by_env[env] = mark
    return PassMarks(tuple(plain), by_env)


def _no_pass_mark(env: str) -> UsageError:
    return UsageError(f"There is no pass mark for {env}.", _PASS_FIX)


def parse_deadlines(cells: Sequence[str], timezone: str | None = None) -> dict[str, float | BadFileError]:
    """Map each cell of a column to the last Unix second that counts, or to an error.

    The whole column decides whether the day or the month comes first. An error's cause continues a sentence
    whose subject is the cell.
    """
    zone, day_first = zone_named(timezone), is_day_first(cells)
    found: dict[str, float | BadFileError] = {}
    for cell in dict.fromkeys(cells):
        try:
            found[cell] = read_time(cell, zone, day_first).last_second(midnight_is_a_day=True)
        except ValueError as error:
            found[cell] = date_problem(error)
    return found
