"""Updating a contest's folder: record, play what is missing, mark, rate, write and publish."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from filelock import FileLock, Timeout

from hubruns.boards.leaderboard import Leaderboard
from hubruns.boards.text import board_csv
from hubruns.contests.contest_boards import marked_copies, open_board
from hubruns.contests.contest_file import LEDGER_FILE, STANDINGS_FILE, AssignmentRules, ContestFile
from hubruns.contests.decisions import Decisions, read_decisions
from hubruns.contests.entered import record_entrants
from hubruns.contests.last_update import ledger_state, mark_changes, rank_changes, read_ranks, repo_changes
from hubruns.contests.league import ContestLeague
from hubruns.contests.marking import MarkedAssignment, mark_assignment, mark_league
from hubruns.contests.model import ContestStudent
from hubruns.contests.playing import play_episodes, play_settings
from hubruns.contests.upload import Marking, collect_marks
from hubruns.core.board import Board, Rules, Unranked
from hubruns.core.errors import HubrunsError, OutageError, UsageError
from hubruns.core.files import replace_file
from hubruns.core.options import ContestOptions, SelectionOptions
from hubruns.core.play import side_behaviors
from hubruns.core.redaction import publishable
from hubruns.core.wording import counted, iso_time, listed, name_order
from hubruns.results.games_file import GamesFile
from hubruns.sources.ledger import Ledger
from hubruns.sources.selection import Selection, select
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.website.site import Site


@dataclass(frozen=True, repr=False)
class Update(Leaderboard):
    """A contest after an update: its `students`, and a board for each assignment.

    Attributes:
        changes: Sentences on what has changed since the last update.
        waiting: The assignment and the entrant of each case that waits for the organiser's decision.
        written: Whether the folder's marks and standings are these. An outage leaves them as they were.
        site: Where the site was written and published, if it was.
    """

    marking: Marking = field(kw_only=True)
    changes: tuple[str, ...] = ()
    waiting: tuple[tuple[str, str], ...] = ()
    written: bool = True
    site: Site | None = field(default=None, compare=False)

    @property
    def students(self) -> tuple[ContestStudent, ...]:
        """Each roster's rows with their marks, one assignment after another."""
        return self.marking.students

    def __repr__(self) -> str:
        counts = counted(len(self.students), "mark"), counted(len(self.boards), "board")
        return f"<Update: {', '.join(counts)}; {len(self.waiting):,} waiting for a decision>"


class _Part:
    """One assignment during an update. Making it records what its entrants have submitted."""

    def __init__(self, workspace: Workspace, assignment: AssignmentRules, decisions: Decisions) -> None:
        self.workspace = workspace
        self.assignment = assignment
        self.entered = record_entrants(workspace, assignment)
        self.league: ContestLeague | None = None
        self.marked: MarkedAssignment | None = None
        self._decisions = decisions

    def play(self) -> Iterator[str]:
        """Play what is missing, and say what was. A failure stops only this assignment's playing."""
        workspace, assignment = self.workspace, self.assignment
        if assignment.results and assignment.is_league:
            with GamesFile.open(assignment.results, workspace.selection.notice) as file:
                league = ContestLeague(workspace, assignment, self.entered, self._decisions, file.results())
                known = set(file.refusals)
                with self._recording_errors():
                    league.play(file)
            self.league = league
            if league.added:
                yield f"{assignment.name}: played {counted(league.added, 'game')}."
            if refused := [each.name for each in league.results.refusals if each not in known]:
                yield f"{assignment.name}: a policy of {listed(refused)} could not be played."
        elif assignment.results:
            with self._recording_errors():
                if count := play_episodes(workspace, assignment, self.entered):
                    yield f"{assignment.name}: played {counted(count, 'policy', 'policies')}."

    def mark_and_rank(self) -> tuple[Board, list[Unranked]]:
        """Mark the roster if there is one, and return the board and what has no row."""
        workspace, assignment = self.workspace, self.assignment
        if self.league:
            board, unranked, names = self.league.rate(workspace.selection.notice)
            if assignment.roster:
                results = self.league.results_by_entrant(board, unranked, names)
                complete = not workspace.problems.errors
                self.marked = mark_league(workspace, assignment, self._decisions, results, complete)
            return board, unranked
        if assignment.roster:
            self.marked = mark_assignment(workspace, assignment, self._decisions)
        return self.rank()

    def rank(self, hidden: Collection[str] = ()) -> tuple[Board, list[Unranked]]:
        """Build the board again after `mark_and_rank`, as if the `hidden` repos had no name."""
        if self.league:
            return self.league.rate(lambda _: None, hidden)[:2]
        if self.marked:
            students = [each for each in self.marked.students if not each.is_superseded]
            copies = marked_copies(self.workspace, self.assignment, self.entered, students, hidden)
            return self.marked.board(hidden, copies)
        return open_board(self.workspace, self.assignment, self.entered, self._decisions, hidden)

    def waiting(self) -> list[str]:
        """List the entrants on whom the organiser has yet to decide."""
        if self.marked:
            return [each.entrant for each in self.marked.students if each.passed == "review"]
        doubted = (each.entrant for each in self.entered if each.outcome.choice.backdated)
        return [each for each in doubted if not self._decisions.of(self.assignment.name, each)]

    @contextmanager
    def _recording_errors(self) -> Iterator[None]:
        try:
            yield
        except OutageError as error:
            self.workspace.problems.add_outage(error)
        except HubrunsError as error:
            self.workspace.problems.add_error(HubrunsError(*error.within(f"{self.assignment.name}: ")))


def update_contest(contest: ContestFile, options: ContestOptions) -> Update:
    """Bring a contest's folder, and its site if it has one, up to date."""
    for assignment in contest.assignments:
        assignment.board_spec()
        if assignment.results:
            play_settings(assignment)
    _check_results_are_used(contest)
    with _locked(contest.folder), ExitStack() as opened:
        whole = opened.enter_context(open_workspace(contest, options))
        notice, ledger = whole.selection.notice, whole.ledger
        space = _checked_space(contest, whole)
        if contest.site or space:
            from hubruns.website.site import recall_site  # The site takes 0.2 s to import.

            recall_site(whole, contest.site, space)
        decisions = read_decisions(contest.folder, whole.selection.encoding, notice)
        seen_before, ranks_before = (
            ledger_state(ledger),
            read_ranks(contest.folder / STANDINGS_FILE),
        )

        # Playing may take hours, so every assignment is recorded first, as near to its deadline as can be.
        parts = []
        for assignment in contest.assignments:
            workspace = opened.enter_context(whole.with_selection(assignment_selection(whole, assignment)))
            workspace.visibility = whole.visibility
            try:
                parts.append(_Part(workspace, assignment, decisions))
            except HubrunsError as error:
                # One roster's fault must not keep the other assignments' submissions from being seen in time.
                whole.problems.add_error(error)
        if whole.problems.errors:
            raise whole.problems.errors[0]
        played = [sentence for part in parts for sentence in part.play()]
        standings = _standings(contest, parts, [part.mark_and_rank() for part in parts])
        others = {p.assignment.name: [each.entrant for each in p.entered] for p in parts if not p.marked}
        marking = collect_marks(
            contest.folder, [p.marked for p in parts if p.marked], decisions, notice, others
        )

        written = all(part.workspace.problems.complete for part in parts)
        said = [*repo_changes(seen_before, ledger), *played]
        # The site goes first, since it may refuse the rules by which these marks were made.
        site, errors = _update_site(contest, whole, parts, standings, space, options.get("replace", False))
        names = [each.name for each in contest.assignments]
        if written:
            files = {**marking.files, contest.folder / STANDINGS_FILE: board_csv(standings).encode()}
            rewritten = [path.name for path, content in files.items() if _write(path, content)]
            said += mark_changes(decisions.last, marking.students)
            said += rank_changes(ranks_before, dict(zip(names, standings.boards, strict=True)), ledger)
            said += [f"Wrote {listed(rewritten)}."] if rewritten else []
        cases = ((part.assignment.name, each) for part in parts for each in part.waiting())
        waiting = tuple(dict.fromkeys(cases)) if written else ()
        update = Update(
            **vars(standings), marking=marking, changes=tuple(said), waiting=waiting, written=written
        )
        return replace(update, site=site, errors=errors)


def open_workspace(contest: ContestFile, options: ContestOptions) -> Workspace:
    """Make a workspace that has the contest's ledger and environments. Each notice is passed on once."""
    said: set[str] = set()

    def notice(message: str) -> None:
        if message not in said and (listener := options.get("notice")):
            said.add(message)
            listener(message)

    first = contest.assignments[0].options
    given = {key: options.get(key) or first[key] for key in ("store", "offline", "encoding", "progress")}
    envs = [each.env for each in contest.assignments]
    selection = select((), cast(SelectionOptions, given | {"env": envs, "notice": notice}))
    selection = replace(selection, publishing=True, hide_private=not contest.include_private)
    workspace = Workspace(selection)
    # The folder's own lock keeps updates apart, and the ledger's would stay behind in it.
    workspace.ledger = Ledger(contest.folder / LEDGER_FILE, lock=selection.store_folder / "locks/contest")
    return workspace


def assignment_selection(whole: Workspace, assignment: AssignmentRules) -> Selection:
    """Build an assignment's selection, with the store and the listeners of the `whole` contest."""
    # Where there is a build, `jobs` counts builds and not downloads.
    own: dict[str, Any] = {**assignment.options, **({"jobs": None} if assignment.results else {})}
    shared = ("store", "offline", "notice", "progress", "draws_bars", "publishing")
    selection = select((), cast(SelectionOptions, own | {"due": None}))
    return replace(selection, **{name: getattr(whole.selection, name) for name in shared})


def _standings(
    contest: ContestFile, parts: Sequence[_Part], ranked: Sequence[tuple[Board, list[Unranked]]]
) -> Leaderboard:
    """Join the assignments' boards and their unranked entries, with the rules that all of them share."""
    boards, unranked = [], list[Unranked]()
    for assignment, (board, left_out) in zip(contest.assignments, ranked, strict=True):
        boards.append(replace(board, env=assignment.board))
        unranked += (
            replace(each, env=assignment.board, reason=publishable(each.reason), fix=publishable(each.fix))
            for each in sorted(left_out, key=lambda each: name_order(each.name))
        )
    errors = tuple(dict.fromkeys(error for part in parts for error in part.workspace.problems.messages))
    first, *others = (vars(each.board_spec().rules) for each in contest.assignments)
    rules = Rules(**{key: value for key, value in first.items() if all(own[key] == value for own in others)})
    shown = {row.revision for board in boards for row in board.rows}
    submissions = (own for part in parts for each in part.entered for own in each.outcome.choice.in_time)
    newest = max((each.committed or 0 for each in submissions if each.commit in shown), default=0)
    return Leaderboard(
        boards=tuple(boards),
        unranked=tuple(unranked),
        rules=rules,
        complete=not errors,
        errors=errors,
        as_of=iso_time(newest) if newest else None,
        matches=next((board.matches for board in reversed(boards) if board.matches), None),
    )


def _checked_space(contest: ContestFile, workspace: Workspace) -> str | None:
    """Return the id of the Space to publish to, if there is one and the update is not offline."""
    if contest.publish and workspace.selection.offline:
        workspace.selection.notice(f"Offline, nothing is published to {contest.publish}.")
    elif contest.publish:
        from hubruns.website.space import check_space  # The site takes 0.2 s to import.

        return check_space(contest.publish, offline=False)
    return None


def _not_in_store(workspace: Workspace, standings: Leaderboard) -> list[str]:
    """List the ranked repos that the store lacks, and that the Hub had when it was last asked."""
    ranked = {row.repo for board in standings.boards for row in board.rows}
    known = (each for each in workspace.ledger.records() if each.id in ranked and not each.gone)
    return sorted(each.id for each in known if not workspace.store.record(each.id))


def _update_site(
    contest: ContestFile,
    workspace: Workspace,
    parts: Sequence[_Part],
    standings: Leaderboard,
    space: str | None,
    replaces: bool,
) -> tuple[Site | None, tuple[str, ...]]:
    """Write the site if there is one and it can be, and return it with the update's errors.

    Raises `HubrunsError` if it would take `--replace`.
    """
    notice = workspace.selection.notice
    if not (contest.site or space):
        return None, standings.errors
    if standings.errors:
        notice("The site was left as it was, since the update is incomplete.")
        return None, standings.errors
    if workspace.selection.offline and (lacking := _not_in_store(workspace, standings)):
        notice(f"The site was left as it was, since its pages need {listed(lacking)} from the Hub.")
        return None, ()
    from hubruns.website.previous_site import ReplacementError  # The site takes 0.2 s to import.

    try:
        return _write_site(contest, workspace, parts, standings, space, replaces), ()
    except HubrunsError as error:
        if isinstance(error.__cause__, ReplacementError):
            raise HubrunsError(*error.within("No mark was changed. ")) from None
        return None, (error.for_command_line,)


def _write_site(
    contest: ContestFile,
    workspace: Workspace,
    parts: Sequence[_Part],
    standings: Leaderboard,
    space: str | None,
    replaces: bool,
) -> Site:
    """Write the `standings` with their pages, ranked again if they have repos that a site may not name."""
    from hubruns.contests.run_pages import SubmissionPages  # The site takes 0.2 s to import.
    from hubruns.website.site import write_site

    repos = {each.outcome.repo: each.outcome.newest for part in parts for each in part.entered}
    # A name under which nothing was ever seen is only the text of a roster's cell.
    hidden = {repo for repo, newest in repos.items() if newest is None}
    hidden |= workspace.visibility.withheld(repos.keys() - hidden)
    workspace.problems.raise_errors()
    if hidden:
        standings = _standings(contest, parts, [part.rank(hidden) for part in parts])
    shown = [
        each
        for each in standings.unranked
        if each.code not in ("withdrawn", "other-owner", "late-row")
        and "/".join(each.name.partition("@")[0].split("/")[:2]) in repos
    ]
    behaviors = [side_behaviors(each.game)[0] for each in contest.assignments]
    pages = SubmissionPages(workspace, zip(standings.boards, behaviors, strict=True))
    standings = replace(standings, unranked=tuple(shown))
    return write_site(
        workspace, standings, pages, folder=contest.site, publish=space, title=contest.title, replace=replaces
    )


def _check_results_are_used(contest: ContestFile) -> None:
    """Raise `UsageError` if an assignment would be played all over again, or marked without its results."""
    used = {each.results for each in contest.assignments}
    used |= {Path(path) for each in contest.assignments for path in each.board_spec().evaluations}
    for each in contest.assignments:
        dropped = [path for path in each.possible_results if path.exists() and path not in used]
        if dropped and not (each.results and (each.results.exists() or each.options["out"])):
            lacks = (
                "now has `games`" if each.is_league else f"has no `{'games' if each.results else 'build'}`"
            )
            raise UsageError(
                f"{each.where}: {each.name} was played into {dropped[0].name}, but {lacks}.",
                "Restore its rules. To mark it in the new way, move that file out of the folder.",
            )
        if each.results and not each.results.exists() and each.options["out"] != each.results:
            kind = "games" if each.is_league else "episodes"
            files = (*contest.folder.glob(f"{kind}.csv"), *contest.folder.glob(f"{kind}-*.csv"))
            if unused := sorted(set(files) - used):
                raise UsageError(
                    f"{unused[0]} belongs to no assignment, and {each.name} has no {kind} yet.",
                    f"If they are its {kind}, give it `out: {unused[0].name}`. Else move the file away.",
                )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other updates out of a folder, and remove the drafts that a killed one has left."""
    lock = FileLock(folder / ".update.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise HubrunsError(f"Another update of {folder} is running.", "Wait for it to end.") from None
    except OSError as error:
        raise HubrunsError(
            f"{folder} cannot be written: {error.strerror}.", "Fix that, and run again."
        ) from None
    try:
        for draft in folder.glob(".hubruns-*.draft"):
            draft.unlink()
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def _write(path: Path, content: bytes) -> bool:
    """Replace a file unless it has this content already, and return whether it was replaced."""
    try:
        if path.exists() and path.read_bytes() == content:
            return False
        replace_file(path, content)
    except OSError as error:
        raise HubrunsError(
            f"{path} cannot be written: {error.strerror}.", "Fix that, and run again."
        ) from None
    return True
