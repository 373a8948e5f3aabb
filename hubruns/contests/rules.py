"""The rules of a grading: its pass marks, deadlines, tiers of points and penalty for late days."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from hubruns.analyze import environments
from hubruns.analyze.metric import Metric
from hubruns.boards.arguments import BoardSpec
from hubruns.core.board import Rules
from hubruns.core.errors import BadFileError, Message, UsageError
from hubruns.core.options import PathLike
from hubruns.core.run import DEFAULT_ELO, Behavior
from hubruns.core.wording import counted, suggestion
from hubruns.parse.arguments import date_problem, deadline_zone, names_a_zone, parse_deadline, parse_time
from hubruns.parse.tables.times import is_day_first, read_time, zone_named

GivenPassMarks = float | str | Sequence[float | str] | Mapping[str, float] | None

# Event files keep seven digits, so a score of exactly a mark may be read as a little less.
_ROUNDING = 1e-6
# In a class's own game, the weak runs may look like the published one's, so a minority is evidence enough.
_MOST_OTHER_GAMES = 0.25
_PASS_FIX = Message("Give --pass as 15 or 1.75, or for several environments as Pyramids=1.75.")

_MAX_LATE_DAYS = 60
_PENALTY = re.compile(r"(\d+(?:\.\d+)?) *(%|points?)")
_LATE_FIX = "Write it as late: {per-day: 10%, days: 3}, or with per-day: 1 point."
_POINTS_FIX = "Write points: 10, or the points for each score reached, as in points: {10: 5, 15: 10}."
_PLACES_FIX = "Write the points for each place or better, as in places: {1: 10, 3: 8, 10: 5}."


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
        is_zone_guessed: Whether that zone is only the deadline's own, which a form need not share.
        late_days: The calendar days by which every row's deadline is moved.
        has_later_day: Whether another grading follows, for one more late day.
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
    is_zone_guessed: bool = False
    late_days: int = 0
    has_later_day: bool = False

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
            is_zone_guessed=not timezone and due is not None and names_a_zone(due),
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


class Tier(NamedTuple):
    """The `points` for a score, or a league place, that is `threshold` or better."""

    threshold: float
    points: float


@dataclass(frozen=True)
class LatePolicy:
    """For up to `days` days, each started day costs `per_day`: in points, or in `percent` of those earned."""

    days: int = 0
    per_day: float = 0
    percent: bool = False

    def deduct(self, points: float, days_late: int) -> float:
        """Take the penalty off `points`, and round to the two decimals that course systems keep."""
        earned, per_day = Decimal(str(points)), Decimal(str(self.per_day))
        penalty = days_late * (earned * per_day / 100 if self.percent else per_day)
        return float(max(earned - penalty, Decimal(0)).quantize(Decimal("0.01"), ROUND_HALF_UP))


@dataclass(frozen=True)
class PointRules:
    """How one assignment's marks become points.

    Attributes:
        for_passing: The points for reaching the pass mark or, in a league, for having any place.
        tiers: The points by score or, in a league, by place. The easiest tier comes first.
        lower_is_better: Whether a lower score is the better one, as a lower place is.
    """

    for_passing: float | None = None
    tiers: tuple[Tier, ...] = ()
    lower_is_better: bool = False
    late: LatePolicy = LatePolicy()

    @property
    def most(self) -> float | None:
        """The most points that can be earned, or None if the assignment gives none."""
        return self._highest(self.tiers)

    def earned(self, value: float | None) -> float:
        """Return the points, before any penalty, of a passing entry with this score or place."""
        if value is None:
            return 0.0
        return (
            self._highest(t for t in self.tiers if reaches(value, t.threshold, self.lower_is_better)) or 0.0
        )

    def _highest(self, tiers: Iterable[Tier]) -> float | None:
        flat = [] if self.for_passing is None else [self.for_passing]
        return max([*flat, *(tier.points for tier in tiers)], default=None)


def parse_points(given: Mapping[str, Any], league: bool) -> PointRules:
    """Read `points`, `places` and `late` among an assignment's keys, as plain YAML. Raises `UsageError`.

    A league takes no late entries, so there `late` has no effect.
    """
    points, lower_is_better = given.get("points"), league or bool(given.get("lower_is_better"))
    tiers: tuple[Tier, ...] = ()
    if league and "places" in given:
        tiers = _parse_tiers("places", given["places"], lower_is_better, _PLACES_FIX)
        if any(tier.threshold < 1 or tier.threshold % 1 for tier in tiers):
            raise UsageError("A place is a whole number from 1.", _PLACES_FIX)
    elif isinstance(points, Mapping):
        if league:
            raise UsageError("A league gives points by place, not by score.", _PLACES_FIX)
        tiers = _parse_tiers("points", points, lower_is_better, _POINTS_FIX)
    is_flat = points is not None and not isinstance(points, Mapping)
    for_passing = _points("points", points, _POINTS_FIX) if is_flat else None
    late = LatePolicy() if league or "late" not in given else _parse_late(given["late"])
    rules = PointRules(for_passing, tiers, lower_is_better, late)
    if rules.most is None and (late.per_day or "grade_column" in given):
        key = "grade-column" if "grade_column" in given else "late"
        raise UsageError(f"{key} needs points.", _PLACES_FIX if league else _POINTS_FIX)
    if rules.most is not None and "from_file" not in given:
        raise UsageError("Points need a roster.", "Name one with `from`.")
    if late.days and "due" not in given and "due_column" not in given:
        raise UsageError("late needs a deadline.", "Give one as `due`.")
    return rules


def format_points(points: float | None) -> str:
    """Format points with at most two decimals and no trailing zeros, and None as ""."""
    return "" if points is None else f"{points:.2f}".rstrip("0").removesuffix(".")


def _parse_tiers(key: str, given: object, lower_is_better: bool, fix: str) -> tuple[Tier, ...]:
    """Parse a mapping from thresholds to points, in which a better result never earns less."""
    if not isinstance(given, Mapping) or not given:
        raise UsageError(f"{key} lists no tier.", fix)
    tiers = [Tier(_number(key, at, fix), _points(key, points, fix)) for at, points in given.items()]
    tiers.sort(reverse=lower_is_better)
    for easier, harder in pairwise(tiers):
        if harder.points < easier.points:
            raise UsageError(
                f"{key} gives less for {harder.threshold:g} than for {easier.threshold:g}, which is worse.",
                fix,
            )
    return tuple(tiers)


def _parse_late(given: object) -> LatePolicy:
    """Parse `late`. A penalty needs its unit, since 10 and 0.1 could each be points or a share."""
    if not isinstance(given, Mapping) or set(given) != {"per-day", "days"}:
        raise UsageError("late takes per-day and days, and needs both.", _LATE_FIX)
    days = _number("late", given["days"], _LATE_FIX)
    if days % 1 or not 0 <= days <= _MAX_LATE_DAYS:
        raise UsageError(f"The days of late are a whole number up to {_MAX_LATE_DAYS}.", _LATE_FIX)
    penalty = _PENALTY.fullmatch("0%" if given["per-day"] == "0" else str(given["per-day"]))
    if not penalty:
        raise UsageError(
            f"per-day is {given['per-day']}, which is neither a percentage nor points.", _LATE_FIX
        )
    return LatePolicy(int(days), float(penalty[1]), percent=penalty[2] == "%")


def _points(key: str, given: object, fix: str) -> float:
    if (points := _number(key, given, fix)) < 0:
        raise UsageError(f"{key} gives {given} points, which is less than none.", fix)
    return points


def _number(key: str, given: object, fix: str) -> float:
    """Read a number. One that is too large to be meant is refused."""
    try:
        number = float(str(given))
    except ValueError:
        number = math.nan
    if not abs(number) < 1e15:
        raise UsageError(f"{key} has {given or 'nothing'} in place of a number.", fix)
    return number
