"""A roster's entries: which columns are graded, and the repo and deadline of each row in them."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from hubruns.analyze import environments
from hubruns.contests.model import Passed, Student, optional_time
from hubruns.contests.roster_people import find_account_column, find_id_column, id_in, sending_times
from hubruns.contests.rules import GradingRules, parse_deadlines
from hubruns.core.errors import BadFileError, HubrunsError, Message, OutageError, UsageError
from hubruns.core.roster import Roster, RosterRow
from hubruns.core.wording import iso_time, listed
from hubruns.parse.tables.sheet import find_column, normalized
from hubruns.sources.addresses import HubSource
from hubruns.sources.commits import GO_ONLINE, RepoRequest
from hubruns.sources.ledger import Ledger
from hubruns.sources.ledger_file import Event
from hubruns.sources.roster_cells import account_in, ids_among_words, is_blank, repos_in
from hubruns.sources.rosters import (
    GIVE_A_LINK,
    KnownRepos,
    cell_position,
    column_title,
    read_roster,
    say_what_is_read,
)
from hubruns.sources.workspace import Workspace

_MOST_NAMED = 4
_INSTRUCTOR_DECIDES = "Your instructor decides whether it counts."


class Task(NamedTuple):
    """An environment to grade, and the index of the roster column that holds the repos for it."""

    env: str
    column: int


def column_names(roster: Roster) -> list[str]:
    """Give each column a unique name: its header, with its number if the header is empty or repeated."""
    names: dict[str, None] = {}
    for number, header in enumerate(roster.headers, 1):
        name = header if header.strip() else f"column {number}"
        while name in names:
            name = f"{name} (column {number})"
        names[name] = None
    return list(names)


def _find_tasks(
    roster: Roster, envs: Sequence[str], chosen: bool, tagged: Mapping[int, Counter[str]]
) -> list[Task]:
    """Pair the roster's repo columns with environments, in column order.

    A column's environment is the one in its header, or the one that most of its repos are tagged with.

    Args:
        roster: The parsed roster.
        envs: The environments that the user named, if any.
        chosen: Whether the user named the roster's `repo_columns`.
        tagged: For each column, how many of its repos are tagged with each environment.

    Raises:
        UsageError: The pairing is unclear.
    """
    columns = list(roster.repo_columns)
    if not chosen:
        # An assignment that few have submitted yet is recognized by its header.
        columns += [i for i in roster.other_link_columns if _in_header(roster.headers[i], envs)]
        columns.sort()
    if envs and (len(columns) == 1 or (chosen and len(envs) == 1)):
        return [Task(env, column) for column in columns for env in envs]

    found = {column: _environment(roster.headers[column], envs, tagged[column]) for column in columns}
    tasks = [Task(env, column) for column, env in found.items() if env]
    every_env_has_one = {task.env for task in tasks} >= set(envs)
    every_column_has_one = len(tasks) == len(columns)
    for env, count in Counter(task.env for task in tasks).items():
        if count > 1 and not chosen:
            rivals = (column_title(roster.headers[i], i) for i, own in found.items() if own == env)
            raise UsageError(
                f"The roster could have its {env} repos in {' or '.join(rivals)}.",
                Message("Give the header of the right one to --column, or repeat that to grade each."),
            )
    if tasks and every_env_has_one and (every_column_has_one or (envs and not chosen)):
        return tasks
    if chosen and len(columns) == len(envs):
        return list(map(Task, envs, columns))
    names = column_names(roster)
    raise UsageError(
        f"It is not clear which environment goes with {' or '.join(names[column] for column in columns)}.",
        Message("Give --env, and for several columns a --column for each --env, in the same order."),
    )


def _environment(header: str, envs: Sequence[str], tagged: Counter[str]) -> str | None:
    """Infer a column's environment. Given `envs`, its header comes before its repos' tags; else after."""
    by_spelling = {env.casefold(): env for env in envs}
    commonest = next(
        (env for env, _ in tagged.most_common() if not envs or env.casefold() in by_spelling), None
    )
    if envs:
        return _in_header(header, envs) or (commonest and by_spelling[commonest.casefold()])
    return environments.spelled(commonest) if commonest else _in_header(header, environments.KNOWN)


def _in_header(header: str, envs: Sequence[str]) -> str | None:
    """Find the longest of `envs` in a header, so that "3DBallHard" is not taken for "3DBall"."""
    return max((env for env in envs if normalized(env) in normalized(header)), key=len, default=None)


class NoScore(NamedTuple):
    """Why a roster entry has no score.

    Attributes:
        code: The code under which it is listed as unranked.
        undecided: Whether it may still pass, and so is marked `review` and not `no`.
    """

    code: str
    reason: str
    fix: str
    undecided: bool = False

    @property
    def passed(self) -> Passed:
        """The mark that it leads to."""
        return "review" if self.undecided else "no"

    @property
    def note(self) -> str:
        """The reason, and then its fix."""
        return f"{self.reason} {self.fix}"


@dataclass(frozen=True, eq=False)
class RosterEntry:
    """One roster row's entry for one task. It is graded unless it has a `no_score`.

    Attributes:
        names: The roster's columns, each by a unique name.
        place: The file and line, as messages name them.
        due: The last Unix second that counts for this row.
        due_problem: Why the row's own deadline could not be read.
        request: The repo that it names.
        no_score: Why no repo could be identified, or why its repo does not count.
        entrant: The row's id or email in lower case, else its Hub account, else its line as "line 7".
        superseded_by: The line of the same entrant's row that counts instead of this one.
        came_late: Whether it names another repo, and is superseded only since that row's mark was settled.
        other_owner: The note on a repo whose owner is not the account that the row gives.
        sent_late: The note on a row that was sent after its deadline, for the organiser to judge.
        late_rival: The note on its entrant's row that names another repo, and was only sent too late.
        sent_on_late_day: The note on a row that is in time only through the late days.
    """

    row: RosterRow
    task: Task
    names: Sequence[str]
    place: str
    due: float | None
    due_problem: str | None = None
    request: RepoRequest | None = None
    no_score: NoScore | None = None
    entrant: str = ""
    superseded_by: int | None = None
    came_late: bool = False
    other_owner: str | None = None
    sent_late: str | None = None
    late_rival: str | None = None
    sent_on_late_day: str | None = None

    @property
    def hash(self) -> str:
        """What the ledger knows it by. It stays the same if the row moves, or its other cells change."""
        column = self.task.column
        content = self.entrant, self.task.env, self.names[column], self.row.cell(column).strip()
        return sha256(ascii(content).encode()).hexdigest()[:16]

    @property
    def link(self) -> tuple[str, str | None] | None:
        """The repo and revision that it names, if any."""
        return self.request and (self.request.repo.lower(), self.request.revision)

    def student(self) -> Student:
        """Build its row of a gradebook, as far as the roster alone tells."""
        return Student(
            line=self.row.line,
            cells={name: self.row.cell(i) for i, name in enumerate(self.names)},
            env=self.task.env,
            column=self.names[self.task.column],
            passed=self.no_score.passed if self.no_score else "no",
            due=optional_time(self.due),
            flags=("superseded",) if self.superseded_by else (),
            note=self.no_score.note if self.no_score else "",
            entrant=self.entrant,
        )


def read_roster_entries(
    workspace: Workspace, grading: GradingRules
) -> tuple[Roster, dict[Task, list[RosterEntry]]]:
    """Read a roster, and identify the entrant, repo and deadline of each row for each task.

    One listing from the Hub gives the repos' tags, and the repos of rows that hold only a user name.
    """
    selection, path = workspace.selection, grading.roster
    roster, known = read_roster(workspace, path, accounts=True)
    columns = [*roster.repo_columns, *roster.other_link_columns]
    links = {i: [source for row in roster.rows for source in repos_in(row.cell(i))] for i in columns}
    tagged = {i: Counter(env for source in links[i] for env in known.envs_of(source)) for i in columns}
    tasks = _find_tasks(roster, selection.envs, bool(selection.columns), tagged)
    used = {task.column for task in tasks}
    try:
        id_column = find_id_column(roster, grading.id_column)
        deadlines = _personal_deadlines(workspace, grading, roster, id_column)
    except BadFileError as error:
        raise error.about(str(path)) from None
    say_what_is_read(workspace, path, roster, used)
    if id_column is not None and grading.id_column is None:
        title = column_title(roster.headers[id_column], id_column)
        selection.notice(f"{path.name}: rows with the same {title} are one entrant.")

    # A link in a column that has few is likely to have slipped there, as it does after a comma in a name.
    most = max(sum(not is_blank(row.cell(i)) for row in roster.rows) for i in used)
    stray_columns = [i for i in columns if i not in used and 2 * len(links[i]) < most]
    finder = _RepoFinder(
        workspace, known, stray_columns, find_account_column(roster, used), roster.unread_links
    )
    names, by_task = column_names(roster), {}
    for task in tasks:
        entries = []
        for row in roster.rows:
            own = deadlines.get(row.line, grading.due)
            roster_entry = RosterEntry(
                row,
                task,
                names,
                place=cell_position(path, row, task.column if len(used) > 1 else None),
                due=grading.with_late_days(grading.due if isinstance(own, BadFileError) else own),
                due_problem=f"This row's deadline {own}" if isinstance(own, BadFileError) else None,
                entrant=id_in(row, id_column) or "",
            )
            entries.append(finder.with_repo(roster_entry))
        entries = _supersede(entries, id_column, known, workspace.ledger, roster, grading.timezone)
        by_task[task] = _with_sending_times(entries, roster, grading, known, workspace.ledger)
    every = [each for own in by_task.values() for each in own]
    if id_column is not None and not known.outage:
        _record_counting_rows(workspace, every)
    if not grading.late_days and (late := sorted({each.row.line for each in every if each.came_late})):
        selection.notice(
            f"{path.name}: a row without a time that came after its entrant's mark was settled is not in "
            f"time: {listed([f'line {line}' for line in late], _MOST_NAMED)}. To let one count, remove that "
            "entrant's earlier rows."
        )
    return roster, by_task


def _record_counting_rows(workspace: Workspace, entries: Sequence[RosterEntry]) -> None:
    """Add to the ledger the rows that count at a deadline that has passed."""
    now = time.time()
    events = [
        Event("row", now, "", due=each.due, details={"row": each.hash})
        for each in entries
        if each.due is not None and now >= each.due + 1
        if not (each.superseded_by or each.due_problem or each.sent_late)
        if not (each.no_score and each.no_score.undecided)
    ]
    workspace.ledger.add(events, save=not workspace.selection.offline)


def _with_sending_times(
    entries: Sequence[RosterEntry], roster: Roster, grading: GradingRules, known: KnownRepos, ledger: Ledger
) -> list[RosterEntry]:
    """Hold the rows that count to their deadlines.

    A row that is surely late waits for the next late day. If there is none, or if it may have been in time,
    the organiser decides, so that a time which was misread fails nobody.
    """
    if all(each.due is None for each in entries):
        return list(entries)

    def is_late(times: Mapping[int, float], each: RosterEntry) -> bool:
        return each.due is not None and times.get(each.row.line, 0) >= each.due + 1

    def plausible(readings: list[dict[int, float]]) -> list[dict[int, float]]:
        # Read the wrong way round, dates such as 1/10/2027 would make a whole class late.
        return [t for t in readings if 2 * sum(is_late(t, each) for each in entries) <= len(t)] or readings

    readings = plausible(sending_times(roster, grading.timezone))
    widest = sending_times(roster, grading.timezone, grading.is_zone_guessed)
    rivals = {
        each.superseded_by: each
        for each in entries
        if each.superseded_by and _may_count(each, known) and any(is_late(t, each) for t in readings)
    }

    def held(each: RosterEntry) -> RosterEntry:
        line, sent = each.row.line, max(times.get(each.row.line, 0) for times in readings)
        if each.superseded_by or each.due is None:
            return each
        if (rival := rivals.get(line)) and rival.link != each.link and not grading.has_later_day:
            note = f"The row on line {rival.row.line} names another repo, but was sent after the deadline."
            each = replace(each, late_rival=f"{note} {_INSTRUCTOR_DECIDES}")
        # A form dates a row anew when any of its answers is edited, as for a later assignment.
        if each.no_score or 0 < ledger.counted_since(each.hash, each.due) < sent:
            return each
        when = f"Its row was sent at {iso_time(sent)}"
        if not any(is_late(times, each) for times in readings):
            day_before = replace(grading, late_days=-1).with_late_days(each.due) or 0
            is_that_day = grading.late_days and all(t.get(line, 0) >= day_before + 1 for t in readings)
            return replace(each, sent_on_late_day=f"{when}.") if is_that_day else each
        if not all(is_late(times, each) for times in widest):
            note = "Its row may have been sent after the deadline: the zone or date of its time is not clear."
            return replace(each, sent_late=f"{note} {_INSTRUCTOR_DECIDES}")
        note = f"{when}, after the deadline."
        no_score = NoScore("late-row", note, "It counts for a late day.") if grading.has_later_day else None
        return replace(each, sent_late=f"{note} {_INSTRUCTOR_DECIDES}", no_score=no_score)

    return list(map(held, entries))


def _may_count(entry: RosterEntry, known: KnownRepos) -> bool:
    """Check that an entry names a repo, and none of another environment, as a shared form's row may."""
    return bool(entry.request and not known.is_of_another_env(HubSource(entry.request.repo), entry.task.env))


def _supersede(
    entries: Sequence[RosterEntry],
    id_column: int | None,
    known: KnownRepos,
    ledger: Ledger,
    roster: Roster,
    timezone: str | None,
) -> list[RosterEntry]:
    """Leave one of a task's entries counting for each id."""
    by_id: dict[str, list[RosterEntry]] = {}
    for each in entries:
        if key := id_in(each.row, id_column):
            by_id.setdefault(key, []).append(each)
    repeated = [own for own in by_id.values() if len(own) > 1]
    readings = sending_times(roster, timezone) if repeated else []
    changed = {
        each.row.line: each for own in repeated for each in _one_row_counting(own, readings, known, ledger)
    }
    return [changed.get(each.row.line, each) for each in entries]


def _one_row_counting(
    entries: Sequence[RosterEntry], readings: Sequence[Mapping[int, float]], known: KnownRepos, ledger: Ledger
) -> list[RosterEntry]:
    """Supersede all but one of an entrant's rows: the latest that was sent in time and names a repo.

    If that depends on which of the `readings` of their times is right, it is left undecided. Without times,
    a row that has counted after its deadline goes on counting for as long as it is in the roster.
    """
    with_repo = [
        each for each in entries if (each.no_score and each.no_score.undecided) or _may_count(each, known)
    ]
    is_timed = all(each.row.line in times for times in readings for each in entries)

    def rank(times: Mapping[int, float], each: RosterEntry) -> tuple[bool, float, int]:
        sent = times[each.row.line] if is_timed else ledger.counted_since(each.hash, each.due)
        return not is_timed or each.due is None or sent <= each.due, sent, each.row.line

    settled = [] if is_timed else [each for each in entries if ledger.counted_since(each.hash, each.due)]
    choices = [max(settled or with_repo or entries, key=partial(rank, times)) for times in readings]
    counting = max(choices, key=lambda each: each.row.line)
    line = counting.row.line
    if len({each.link for each in choices}) > 1:
        lines = " or ".join(map(str, sorted({each.row.line for each in choices})))
        reason = f"The times of this entrant's rows can be read in two ways, so line {lines} could count."
        fix = "The instructor writes them as 2027-01-15T14:30+01:00, or removes a row."
        counting = replace(counting, no_score=NoScore("not-an-id", reason, fix, undecided=True))

    def superseded(each: RosterEntry) -> RosterEntry:
        came_late = (
            bool(settled) and each.row.line > line and each in with_repo and each.link != counting.link
        )
        why = (
            f"Of several rows, that is the latest with a repo{' that was sent in time' if is_timed else ''}."
        )
        if came_late:
            why = "This one has no time, and was first seen after the mark was settled."
        no_score = NoScore("superseded", f"The same entrant's row on line {line} counts instead.", why)
        return replace(each, no_score=no_score, superseded_by=line, came_late=came_late)

    return [counting if each.row.line == line else superseded(each) for each in entries]


@dataclass(frozen=True)
class _RepoFinder:
    """Identifies the repos of a roster's entries.

    Attributes:
        stray_columns: Ungraded columns with few links, where a row's link may have been put by mistake.
        account_column: The column that gives each row's Hub account beside its link.
        unread_links: Those of the roster.
    """

    workspace: Workspace
    known: KnownRepos
    stray_columns: Sequence[int]
    account_column: int | None
    unread_links: frozenset[tuple[int, int]]

    def with_repo(self, roster_entry: RosterEntry) -> RosterEntry:
        """Give an entry its repo or the reason for having none, and an entrant if it has no id."""
        row, found = roster_entry.row, self._in_cell(roster_entry)
        account = None if self.account_column is None else account_in(row.cell(self.account_column))
        if isinstance(found, NoScore):
            found = found if found.undecided else self._elsewhere(roster_entry, account) or found
            named = account_in(row.cell(roster_entry.task.column)) or ""
            owner = account or (named if self.known.owned_by(named) else f"line {row.line}")
            return replace(roster_entry, no_score=found, entrant=roster_entry.entrant or owner.lower())
        owner = found.repo.partition("/")[0]
        if account and account.lower() != owner.lower():
            note = f"The repo belongs to {owner}, but the roster gives the account {account}."
            roster_entry = replace(roster_entry, other_owner=note)
        return replace(
            roster_entry, request=self.known.request(found), entrant=roster_entry.entrant or owner.lower()
        )

    def _in_cell(self, roster_entry: RosterEntry) -> HubSource | NoScore:
        """Identify the repo in an entry's cell, which holds a link, a user name, or an id among words."""
        known, env, due = self.known, roster_entry.task.env, roster_entry.due
        cell = roster_entry.row.cell(roster_entry.task.column)
        if sources := repos_in(cell):
            choices = sources if len(sources) == 1 else known.of_env(sources, env, due)
            return choices[0] if len(choices) == 1 else _several_repos("The cell names", sources, "repos")
        account = account_in(cell)
        mentioned = [] if account else ids_among_words(cell)
        if account or mentioned:
            choices = known.of_env(known.owned_by(account) if account else mentioned, env, due)
            if known.outage and not any(known.is_settled(each, due) for each in choices):
                return self._not_read(known.outage)
            if len(choices) == 1:
                return choices[0]
            if choices:
                return _several_repos(
                    "This user has" if account else "The cell names", choices, f"{env} repos"
                )
            if known.offline:
                cause = f"The store has no {env} repo for {roster_entry.place}."
                return self._not_read(OutageError(cause, GO_ONLINE))
        if account:
            reason = f"The Hub shows no repo tagged {environments.TAG_PREFIX}{env} of a user with this name."
            return NoScore("not-found", reason, GIVE_A_LINK)
        reason = "No repo was handed in." if is_blank(cell) else "The cell names no model on the Hub."
        return NoScore("not-an-id", reason, GIVE_A_LINK)

    def _elsewhere(self, roster_entry: RosterEntry, account: str | None) -> NoScore | None:
        """Leave an entry without a repo undecided if its cell's link, or another cell, may lead to one."""
        if (roster_entry.row.line, roster_entry.task.column) in self.unread_links:
            reason = (
                "The cell names no repo, but may be a link whose target cannot be read from the workbook."
            )
            return NoScore("not-an-id", reason, "Write the address itself in the cell.", undecided=True)
        for column in self.stray_columns:
            if repos_in(roster_entry.row.cell(column)):
                header = roster_entry.names[column]
                reason = f"The cell names no repo, but the row has a link under {header}."
                return NoScore("not-an-id", reason, "Move the link to its column.", undecided=True)
        if own := self.known.of_env(self.known.owned_by(account or ""), roster_entry.task.env, None):
            reason = f"The cell names no repo, but the row's account has {own[0].repo}."
            return NoScore("not-an-id", reason, GIVE_A_LINK, undecided=True)
        return None

    def _not_read(self, outage: OutageError) -> NoScore:
        """Record an outage, and return the undecided outcome of a row that needed the Hub."""
        self.workspace.problems.add_outage(outage)
        return NoScore("not-read", outage.cause, outage.fix, undecided=True)


def _several_repos(beginning: str, repos: Sequence[HubSource], noun: str) -> NoScore:
    """Build the undecided outcome of a row with several candidate repos, as "<beginning> 3 <noun>: ..."."""
    named = ", ".join(each.repo for each in repos[:_MOST_NAMED])
    reason = (
        f"{beginning} {len(repos):,} {noun}{', among them' if len(repos) > _MOST_NAMED else ':'} {named}."
    )
    return NoScore("not-an-id", reason, "Give the link of the one that counts.", undecided=True)


def _personal_deadlines(
    workspace: Workspace, grading: GradingRules, roster: Roster, id_column: int | None
) -> dict[int, float | BadFileError]:
    """Map the line of each row with a deadline of its own to that deadline, or to the error in it.

    A row without one has that of its entrant's other rows. The errors are also added to the workspace's
    problems. Raises `BadFileError` if there is no such column.
    """
    if grading.due_column is None:
        return {}
    column = find_column(roster, grading.due_column)
    rows = [row for row in roster.rows if not is_blank(row.cell(column))]
    read = parse_deadlines([row.cell(column) for row in rows], grading.timezone)
    for row in rows:
        if isinstance(problem := read[row.cell(column)], BadFileError):
            context = f"The deadline on line {row.line} of {grading.roster.name} "
            workspace.problems.add_error(HubrunsError(*problem.within(context)))
    by_id = {key: read[row.cell(column)] for row in rows if (key := id_in(row, id_column))}
    shared = {row.line: by_id[key] for row in roster.rows if (key := id_in(row, id_column)) in by_id}
    return shared | {row.line: read[row.cell(column)] for row in rows}
