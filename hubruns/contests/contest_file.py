"""A contest's file: a rules file with assignments, each of which may override the keys above them."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import yaml

from hubruns.analyze.environments import spelled
from hubruns.boards.arguments import BoardSpec, parse_board_options
from hubruns.contests.rules import (
    GradingRules,
    PassMarks,
    PointRules,
    parse_pass_marks,
    parse_points,
    reaches,
)
from hubruns.core.errors import BadFileError, UsageError
from hubruns.core.options import IN_RULES_FILES, BoardOptions, Option, SiteOptions, options_of
from hubruns.parse import rules_file
from hubruns.parse.arguments import parse_deadline, parse_steps, parse_time
from hubruns.parse.tables.times import zone_named

CONTEST_FILE = "contest.yaml"
LEDGER_FILE = "submissions.csv"
STANDINGS_FILE = "standings.csv"
_SECONDS_IN_A_DAY = 86_400
_OWN_FILES = (LEDGER_FILE, STANDINGS_FILE, "decisions.csv", "decided.csv", "marks.csv", "upload.csv")


def _key(name: str, kind: Any, **more: Any) -> Option:
    return Option(kind, "", "", name=name, keyword=name.replace("-", "_"), **more)


# `jobs` has a default for builds and another for downloads, so it is left open.
_DEFAULTS = {keyword: option.default for keyword, option in options_of(*IN_RULES_FILES).items()} | {
    "jobs": None
}
_SITE_KEYS = [options_of(SiteOptions)[each] for each in ("folder", "publish", "title", "include_private")]
# The kind "python" keeps a value as the YAML that it is.
_POINT_KEYS = [_key(name, "python") for name in ("points", "late", "places")]
_MARKING_KEYS = [
    _key("grade-column", "text"),
    _key("gradebook", "path"),
    _key("gradebook-id-column", "text"),
    _key("entries", "integer", bounds=(1, 1000)),
]
_NEEDS = {
    "games": "build",
    "entries": "games",
    "places": "games",
    "points": "from_file",
    "grade_column": "from_file",
}
_NOT_IN_CONTESTS = {
    "sources": "Name a roster with `from`, or select repos with `env`, `author` or `tag`.",
    "before": "Give a deadline as `due`.",
    "since": "Leave it out: each update says what has changed.",
    "checkpoints": "Leave it out: a contest plays each submission's policy.",
    "plot": "Leave it out.",
}


@dataclass(frozen=True, eq=False)
class AssignmentRules:
    """One assignment, with the keys that it takes over from the top of the file.

    Attributes:
        name: As the file gives it, or else its environment.
        where: The file and line, as messages name them.
        board: Its board's name: its environment, or its own name if another assignment shares that.
        options: Every option of a rules file, by keyword: as written, or else its default.
        is_league: Whether its policies play each other.
        results: The file of its games or episodes, or None if it has no build.
        possible_results: The files that would hold them, with or without `build` and `games`.
        entries: How many of an entrant's latest policies play in a league.
        gradebook: The course system's export, if that is not the roster.
    """

    name: str
    env: str
    where: str
    options: Mapping[str, Any] = field(repr=False)
    is_league: bool
    results: Path | None
    points: PointRules
    possible_results: tuple[Path, ...] = ()
    entries: int = 1
    grade_column: str | None = None
    gradebook: Path | None = None
    gradebook_id_column: str | None = None
    board: str = ""

    @property
    def roster(self) -> Path | None:
        """The file that lists its entrants, or None if anyone may enter."""
        return cast("Path | None", self.options["from_file"])

    @property
    def due(self) -> float | None:
        """The last Unix second that counts, for entrants without a deadline of their own."""
        due = self.options["due"]
        return None if due is None else parse_deadline(due, self.options["timezone"])

    @property
    def game(self) -> str:
        """The behavior that is played. An asymmetric league has two, as in "Goalie vs Striker"."""
        return cast(str, self.options["behavior"] if self.is_league else None) or self.env

    def board_spec(self) -> BoardSpec:
        """Build the rules by which it is ranked, from its own games or episodes if it has a build."""
        own = {"matches" if self.is_league else "evaluations": [self.results]} if self.results else {}
        return parse_board_options((), cast(BoardOptions, {**self.options, **own}))[1]

    def grading(self) -> GradingRules:
        """Build the rules by which its roster is graded."""
        assert self.roster is not None
        return GradingRules.from_options(self.roster, self.options, self.board_spec())

    def gradings(self) -> list[GradingRules]:
        """List the rules for grading at the deadline, and at the end of each late day that may have begun.

        Their pass mark is the lowest score that earns anything, so that every doubt on points is raised.
        """
        points, grading = self.points, self.grading()
        if points.tiers and not self.is_league:
            easiest, given = points.tiers[0].threshold, grading.pass_marks.given(0, self.env)
            if given is None or reaches(given, easiest, points.lower_is_better):
                grading = replace(grading, pass_marks=PassMarks((easiest,), {}))
        days = points.late.days
        if grading.due is not None and grading.due_column is None:
            # The added day allows for a change of the clocks.
            days = min(days, max(0, int((time.time() - grading.due) // _SECONDS_IN_A_DAY) + 2))
        return [replace(grading, late_days=day, has_later_day=day < days) for day in range(days + 1)]


@dataclass(frozen=True)
class ContestFile:
    """A contest's `folder`, its `assignments` in order, and where its boards are shown."""

    folder: Path
    assignments: tuple[AssignmentRules, ...]
    site: Path | None = None
    publish: str | None = None
    title: str | None = None
    include_private: bool = False


def read_contest_file(folder: Path) -> ContestFile:
    """Read and check the contest.yaml in `folder`. Raises `UsageError`, with the line of the fault."""
    path = folder / CONTEST_FILE
    try:
        top = _rules(rules_file.read_yaml(path), folder, [*_SITE_KEYS, _key("assignments", "python")])
        site = {key: top.pop(key).value for key in (each.keyword for each in _SITE_KEYS) if key in top}
        assignments = tuple(_assignments(top, folder))
        _check_differ(assignments)
    except BadFileError as error:
        raise UsageError(*error.within(f"{path} ")) from None
    envs = [each.env.casefold() for each in assignments]
    assignments = tuple(
        replace(each, board=each.env if envs.count(each.env.casefold()) == 1 else each.name)
        for each in assignments
    )
    return ContestFile(folder, assignments, site.pop("folder", None), **site)


def _rules(node: yaml.Node, folder: Path, more: list[Option]) -> dict[str, rules_file.Rule]:
    """Read and check one mapping of the file, by keyword. It may have the shared keys and `more`."""
    keys = [each for each in rules_file.KEYS if each.keyword not in _NOT_IN_CONTESTS]
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if fix := _NOT_IN_CONTESTS.get(str(key.value)):
            where = f"{key.value} on line {key.start_mark.line + 1}"
            raise BadFileError(f"has {where}, which a contest does not take.", fix)
    rules = rules_file.rules_in(node, folder, [*keys, *_POINT_KEYS, *_MARKING_KEYS, *more])
    for rule in rules.values():
        _check(rule)
    return rules


def _check(rule: rules_file.Rule) -> None:
    """Raise `BadFileError` if a value is out of its bounds, or is not the date or number that it must be."""
    unusable = f"has an unusable value for {rule.option.name} on line {rule.line}."
    if (bounds := rule.option.bounds) and not bounds[0] <= rule.value <= bounds[1]:
        raise BadFileError(unusable, f"Give a number from {bounds[0]} to {bounds[1]:,}.")
    parsers: dict[str, Any] = {
        "due": parse_deadline,
        "timezone": zone_named,
        "trained_after": parse_time,
        "min_steps": parse_steps,
        "at_step": parse_steps,
        "pass_mark": parse_pass_marks,
    }
    try:
        if parse := parsers.get(rule.option.keyword):
            parse(rule.value)
    except UsageError as error:
        raise BadFileError(*error.within(f"{unusable} ")) from None


def _assignments(top: dict[str, rules_file.Rule], folder: Path) -> Iterator[AssignmentRules]:
    """Yield the listed assignments, or else the one that the top of the file describes."""
    if (listed := top.pop("assignments", None)) is None:
        yield _assignment(top, folder, None)
        return
    nodes = listed.value.value if isinstance(listed.value, yaml.SequenceNode) else []
    if not nodes or not all(isinstance(node, yaml.MappingNode) for node in nodes):
        fix = "Begin each assignment with a line such as `- name: HW1`, and put its keys below that."
        raise BadFileError(f"has no list of assignments on line {listed.line}.", fix)
    for node in nodes:
        own = _rules(node, folder, [_key("name", "text")])
        yield _assignment(top | own, folder, node.start_mark.line + 1)


def _assignment(rules: Mapping[str, rules_file.Rule], folder: Path, line: int | None) -> AssignmentRules:
    """Build the assignment that begins on `line`, which is None in a file that lists none."""
    given = {keyword: _plain(rule.value) for keyword, rule in rules.items()}
    what = "" if line is None else f" for the assignment on line {line}"
    if len(given.get("env", ())) != 1:
        fix = "Give each assignment one, as in `env: SnowballTarget`."
        raise BadFileError(f"has {'several values of' if 'env' in given else 'no'} env{what}.", fix)
    env, is_league = spelled(given["env"][0]), "games" in given
    name = given.pop("name", env)
    for keyword, needed in _NEEDS.items():
        # A key at the top may be meant for the other assignments only.
        if keyword in given and needed not in given and rules[keyword].line >= (line or 0):
            key, other = rules[keyword].option.name, needed.removesuffix("_file")
            cause = f"has {key} on line {rules[keyword].line}, but no {other}."
            raise BadFileError(cause, f"Add {other}, or remove {key}.")
    own = "" if line is None else "-" + "-".join(re.findall(r"\w+", name))
    results, usual = None, {kind: folder / f"{kind}{own}.csv" for kind in ("games", "episodes")}
    if "build" in given:
        results = given.get("out", usual["games" if is_league else "episodes"])
        if results.parent == folder and results.name in _OWN_FILES:
            cause = f"has out on line {rules['out'].line}, which names one of the contest's own files."
            raise BadFileError(cause, "Give it another name, or leave it out.")
    for keyword in ("matches", "evaluations") if results else ("matches",):
        if given.pop(keyword, [results]) != [results]:
            cause = f"has {keyword} on line {rules[keyword].line}, but a contest rates what it plays itself."
            raise BadFileError(cause, "Leave it out. To go on with a file of results, name it with `out`.")
    where = CONTEST_FILE if line is None else f"{CONTEST_FILE}, line {line}"
    is_league = is_league and results is not None
    try:
        points = parse_points(given, is_league)
    except UsageError as error:
        raise UsageError(*error.within(f"{where}: ")) from None
    marking = {key: given[key] for key in (each.keyword for each in _MARKING_KEYS) if key in given}
    files = (*usual.values(), *filter(None, [given.get("out")]))
    return AssignmentRules(name, env, where, _DEFAULTS | given, is_league, results, points, files, **marking)


def _plain(value: Any) -> Any:
    """Convert a YAML node to dicts, lists and text. Any other value stays as it is."""
    if isinstance(value, yaml.MappingNode):
        mapping = {str(_plain(key)): _plain(each) for key, each in value.value}
        if len(mapping) < len(value.value):
            raise BadFileError(f"has a key twice on line {value.start_mark.line + 1}.", "Keep one.")
        return mapping
    if isinstance(value, yaml.SequenceNode):
        return list(map(_plain, value.value))
    return value.value.strip() if isinstance(value, yaml.ScalarNode) else value


def _check_differ(assignments: tuple[AssignmentRules, ...]) -> None:
    """Raise `BadFileError` if two assignments have one name, or one file of results."""
    for position, each in enumerate(assignments):
        for other in assignments[:position]:
            if each.name.casefold() == other.name.casefold():
                raise BadFileError(f"has two assignments called {each.name}.", "Give each its own `name`.")
            if each.results and each.results == other.results:
                cause = f"gives {other.name} and {each.name} one file of results, {each.results.name}."
                raise BadFileError(cause, "Give each its own with `out`.")
