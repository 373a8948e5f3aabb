"""Everything behind one entrant's marks and games, from a contest's folder as its last update left it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hubruns.analyze.votes import author_of
from hubruns.contests.contest_file import AssignmentRules, ContestFile
from hubruns.contests.decisions import Decisions, read_decisions
from hubruns.contests.entered import EnteredRepo, SubmittedPolicy, first_owner, policies_in, roster_links
from hubruns.contests.last_update import mark_key, name_key
from hubruns.contests.league import ContestLeague
from hubruns.contests.model import ContestStudent
from hubruns.contests.playing import play_settings
from hubruns.contests.roster_entries import RosterEntry
from hubruns.contests.rules import format_points
from hubruns.contests.update import assignment_selection
from hubruns.core.codes import look_up
from hubruns.core.errors import HubrunsError, UsageError
from hubruns.core.evaluation import Evaluation
from hubruns.core.play import side_behaviors
from hubruns.core.wording import counted, iso_time, listed, number, suggestion
from hubruns.parse.arguments import parse_deadline
from hubruns.play.settings import replay_command
from hubruns.report.blocks import Block, Commands, Heading, Table, as_html, as_text
from hubruns.results.episode_file import episodes_so_far
from hubruns.results.games_file import read_games
from hubruns.sources.deadlines import Choice, History, Submission, choose, why_chosen
from hubruns.sources.submissions import Outcome
from hubruns.sources.workspace import Workspace

_RESULTS = {1.0: "won", 0.5: "drew", 0.0: "lost"}


@dataclass(frozen=True, repr=False)
class Explanation:
    """One `entrant`'s page. Print it, or show it in a notebook."""

    entrant: str
    blocks: tuple[Block, ...]

    def __repr__(self) -> str:
        return as_text(self.blocks, 100)

    def _repr_html_(self) -> str:
        return as_html(self.blocks)


def explain_entrant(contest: ContestFile, workspace: Workspace, name: str) -> Explanation:
    """Build the page of the entrant with this id, repo or account. Raises `UsageError` if there is none."""
    selection = workspace.selection
    decisions = read_decisions(contest.folder, selection.encoding, selection.notice)
    fields = {each: _entered(workspace, each, decisions) for each in contest.assignments}
    entrant = _find(workspace, name, decisions, [each for own in fields.values() for each in own])
    blocks: list[Block] = []
    for assignment, entered in fields.items():
        mark = decisions.last.get(mark_key(assignment.name, entrant))
        own = [each for each in entered if each.entrant == entrant]
        if not (mark or own):
            continue
        blocks.append(Heading(f"{entrant}: {assignment.name}"))
        blocks += _mark_blocks(mark) if mark else ()
        for each in own:
            blocks += _submission_blocks(workspace, assignment, each, mark)
        if own and assignment.is_league:
            blocks += _league_blocks(
                workspace, assignment, list(filter(_counts, entered)), decisions, entrant
            )
        elif own and assignment.results:
            blocks += _episode_blocks(workspace, assignment, own, mark)
        blocks += _decision_blocks(decisions, assignment, entrant)
    return Explanation(entrant, tuple(blocks))


def _entered(workspace: Workspace, assignment: AssignmentRules, decisions: Decisions) -> list[EnteredRepo]:
    """List an assignment's repos: its marked entrants' or, without a roster, the ledger's that it selects."""
    ledger, behaviors = workspace.ledger, side_behaviors(assignment.game)
    found: dict[tuple[str, str], EnteredRepo] = {}

    def add(entrant: str, repo: str, mark: ContestStudent | None, row: RosterEntry | None = None) -> None:
        name = ledger.present_name(repo)
        choice = choose(_history(workspace, name, mark), _deadline(assignment, mark))
        if (known := found.get((entrant, name))) is None or not _counts(known):
            found[entrant, name] = EnteredRepo(entrant, Outcome(name, choice, None), row)

    if assignment.roster is None:
        for record in ledger.records():
            if any(
                policies_in(workspace, "", each, behaviors) for each in ledger.history(record.id).submissions
            ):
                add(first_owner(workspace, record.id), record.id, None)
        return list(found.values())
    marks = {
        entrant: mark for (name, entrant), mark in decisions.last.items() if name == name_key(assignment.name)
    }
    quiet = replace(assignment_selection(workspace, assignment), notice=lambda _: None)
    try:
        with workspace.with_selection(quiet) as part:
            for row, request in roster_links(part, assignment):
                if mark := marks.get(name_key(row.entrant)):
                    add(mark.entrant, request.repo, mark, row)
    except HubrunsError as error:
        workspace.selection.notice(f"Only the repos in marks.csv are shown. {error.for_command_line}")
    # The roster may have changed since the last update.
    for mark in marks.values():
        if mark.repo:
            add(mark.entrant, mark.repo, mark)
    return list(found.values())


def _counts(entered: EnteredRepo) -> bool:
    """Check whether a repo takes part, which that of a superseded row does not."""
    return not (entered.row and entered.row.no_score)


def _history(workspace: Workspace, repo: str, mark: ContestStudent | None) -> History:
    """Return the history of a repo's main branch, unless the marked commit is of a revision alone."""
    histories = (workspace.ledger.history(repo), *workspace.ledger.histories(repo).values())
    return next((each for each in histories if mark and each.find(mark.commit)), histories[0])


def _deadline(assignment: AssignmentRules, mark: ContestStudent | None) -> float | None:
    """Return the deadline at which a mark's submission was chosen: its own, moved by its late days."""
    if mark is None or mark.due is None:
        return assignment.due
    return replace(assignment.grading(), late_days=mark.days_late).with_late_days(parse_deadline(mark.due))


def _find(workspace: Workspace, name: str, decisions: Decisions, entered: Sequence[EnteredRepo]) -> str:
    """Find the entrant with this id, or else the only one with this repo or account."""
    known = [each.entrant for each in decisions.last.values()] + [each.entrant for each in entered]
    ids = {mark_key("", each): each for each in known}
    if found := ids.get(mark_key("", name)):
        return found
    wanted = workspace.ledger.present_name(name.strip()).casefold()
    owners = {e.entrant for e in entered if wanted in (e.outcome.repo.casefold(), author_of(e.outcome.repo))}
    if len(owners) > 1:
        raise UsageError(f"{name} could be {listed(sorted(owners))}.", "Give the id of one.")
    if not owners:
        fix = "Give an id from marks.csv, a repo or its owner." if ids else "Update the contest first."
        raise UsageError(f"The contest has no entrant {name}.", suggestion(name, ids.values()) + fix)
    return owners.pop()


def _mark_blocks(mark: ContestStudent) -> Iterator[Block]:
    """Yield a mark as marks.csv has it."""
    score = ""
    if mark.score is not None:
        how = {"evaluation": "played", "matches": "rated from its games"}.get(
            mark.source or "", "from its logs"
        )
        episodes = f" over {counted(mark.episodes, 'episode')}" if mark.episodes else ""
        score = f"{number(mark.score)}, {how}{episodes}"
    if mark.low is not None and mark.high is not None:
        score += f" (95% interval {number(mark.low)} to {number(mark.high)})"
    rows = [
        ("Passed", mark.passed),
        ("Points", format_points(mark.points)),
        ("Place", str(mark.place or "")),
        ("Score", score),
        ("Steps", f"{mark.steps:,}" if mark.steps else ""),
        ("Deadline", mark.due or ""),
        *((flag, look_up(flag).meaning) for flag in mark.flags),
        ("Note", mark.note),
    ]
    yield Table((), [row for row in rows if row[1]])


def _submission_blocks(
    workspace: Workspace, assignment: AssignmentRules, entered: EnteredRepo, mark: ContestStudent | None
) -> Iterator[Block]:
    """Yield a repo's submissions, the one that counts and why, and what they share with others."""
    ledger, (repo, choice, *_) = workspace.ledger, entered.outcome
    record, history = ledger.record(repo), _history(workspace, repo, mark)
    if (row := entered.row) and row.no_score:
        yield f"Line {row.row.line} of the roster names {repo}. {row.no_score.reason}"
    if record is None or not history.submissions:
        yield f"No commit of {repo} was ever seen."
        return
    yield Heading(f"Submissions of {repo}", 3)
    if record.former_ids:
        yield f"It was called {listed(record.former_ids)} before."
    if record.gone:
        yield "It has since been deleted or hidden."
    rows, remarks = [], list[str]()
    on_time = choose(history, _deadline(assignment, mark and replace(mark, days_late=0)))
    for each in history.submissions:
        policies = policies_in(workspace, entered.entrant, each, side_behaviors(assignment.game))
        scores = (policy.run.summary.value for policy in policies)
        rows.append(
            [
                each.commit[:7],
                _clock(each.committed) if each.committed else "",
                _clock(each.seen),
                ", ".join(sha256[:8] for policy in policies if (sha256 := policy.sha256(workspace))),
                ", ".join(number(score) for score in scores if score is not None),
                _status(each, on_time, choice, mark),
            ]
        )
        remarks += (
            f"{each.commit[:7]}: {text}"
            for policy in policies
            for _, text in ledger.remarks(each, policy.run.summary) or ()
            if text and not (mark and text in mark.note)
        )
    headers = ("Commit", "Dated (UTC)", "First seen", "Policy", "Logged score", "Status")
    yield Table(headers, rows).without_empty_columns()
    yield (
        "These are the commits that were the newest at an update, or the last before a deadline. Any others "
        "in the repo's history were never looked at."
    )
    due = _deadline(assignment, mark)
    if mark and mark.days_late and due:
        yield f"With {counted(mark.days_late, 'late day')}, the last second that counts is {iso_time(due)}."
    if choice.submission and _counts(entered):
        counts = "counts" if mark is None or mark.repo == repo else "is the latest in time"
        counts = "is the latest that may play" if assignment.is_league else counts
        yield f"{choice.submission.commit[:7]} {counts}. {why_chosen(choice, due)}"
    if choice.evidence or not choice.submission:
        yield choice.evidence or why_chosen(choice, due)
    yield from remarks


def _clock(seconds: float) -> str:
    """Format a time so that a narrow column breaks it between its date and its time of day."""
    return iso_time(seconds).replace("T", " ").removesuffix("Z")


def _status(submission: Submission, on_time: Choice, choice: Choice, mark: ContestStudent | None) -> str:
    """Say what became of a submission, given the choices at the deadline and after the mark's late days."""
    words = ["late"]
    if choice.backdated and submission.commit == choice.backdated.commit:
        words = ["backdated"]
    elif any(each.commit == submission.commit for each in on_time.in_time):
        words = ["in time"]
    words += ["marked"] if mark and mark.commit == submission.commit else []
    return ", ".join([*words, "private"] if submission.private else words)


def _episode_blocks(
    workspace: Workspace, assignment: AssignmentRules, own: Sequence[EnteredRepo], mark: ContestStudent | None
) -> Iterator[Block]:
    """Yield how the policies that count were played, and the command that plays them again."""
    assert assignment.results
    index, env = episodes_so_far(assignment.results, workspace.selection.notice), assignment.env
    for each in own:
        for submission in each.outcome.choice.candidates:
            if mark and mark.commit != submission.commit:
                continue
            for policy in policies_in(workspace, each.entrant, submission, [env]):
                played = index.evaluation(policy.name, env, policy.sha256(workspace) or "")
                if isinstance(played, Evaluation):
                    yield Heading("Episodes", 3)
                    yield (
                        f"The policy {played.sha256[:8]} earned a mean of {number(played.mean)} in "
                        f"{counted(played.episodes, 'episode')}, which {assignment.results.name} lists. "
                        f"They were played {played.setup.describe()}."
                    )
                    yield from _replay(workspace, assignment, "evaluate", [policy], played.episodes)


def _league_blocks(
    workspace: Workspace,
    assignment: AssignmentRules,
    entered: Sequence[EnteredRepo],
    decisions: Decisions,
    entrant: str,
) -> Iterator[Block]:
    """Yield the rating and the games of each of an entrant's policies, or why it does not play."""
    assert assignment.results
    notice = workspace.selection.notice
    league = ContestLeague(workspace, assignment, entered, decisions, read_games(assignment.results, notice))
    # The page may be passed on to the entrant, who is not to learn of others' private repos.
    others = (workspace.ledger.record(each.outcome.repo) for each in entered if each.entrant != entrant)
    hidden = {record.id for record in others if record and (record.private or record.gone)}
    board, unranked, names = league.rate(notice, hidden)
    if hidden:
        board = league.rate(lambda _: None)[0]
    rows = {row.name: row for row in (*board.rows, *board.below_top)}
    reasons = {each.name: f"{each.reason} {each.fix}" for each in unranked}
    seated = {policy.sha256(workspace): policy for policy, name in names.items() if name in rows}
    own = league.entrants.get(entrant)
    for policy, why in (dict.fromkeys(own.playing) | own.passed_over if own else {}).items():
        yield Heading(f"Policy {(policy.sha256(workspace) or 'missing')[:8]} of {policy.name_with_commit}", 3)
        if why or (row := rows.get(names[policy])) is None:
            yield reasons.get(names[policy], f"{why.reason} {why.fix}" if why else "It has no row.")
            continue
        yield (
            f"Its rank is {row.rank} of {len(rows):,}, with a rating of {row.value:.0f}. It won {row.wins}, "
            f"drew {row.draws} and lost {row.losses}."
        )
        yield from _game_blocks(workspace, assignment, league, policy, seated)


def _game_blocks(
    workspace: Workspace,
    assignment: AssignmentRules,
    league: ContestLeague,
    policy: SubmittedPolicy,
    seated: Mapping[str | None, SubmittedPolicy],
) -> Iterator[Block]:
    """Yield a policy's games, and the commands that play it against each opponent among `seated` again."""
    games, own = league.results.matches, policy.sha256(workspace)
    rows, opponents = {}, Counter[str]()
    for position, game in enumerate(games.details or ()):
        if game and own in (game.first_policy, game.second_policy) and game.id not in rows:
            is_first, result = game.first_policy == own, games.results[position]
            other = game.second_policy if is_first else game.first_policy
            opponents[other] += 1
            rows[game.id] = [
                game.id,
                _clock(games.dates[position]) if games.dates else "",
                seated[other].name if other in seated else f"policy {other[:8]}",
                str(game.first_side if is_first else 1 - game.first_side),
                _RESULTS.get(result if is_first else 1 - result, ""),
            ]
    yield Table(("Game", "Played (UTC)", "Opponent", "Side", "Result"), list(rows.values()))
    if met := [seated[other] for other in opponents if other in seated]:
        yield from _replay(workspace, assignment, "match", [policy, *met], assignment.options["games"])


def _replay(
    workspace: Workspace,
    assignment: AssignmentRules,
    command: Literal["evaluate", "match"],
    policies: Sequence[SubmittedPolicy],
    count: int,
) -> Iterator[Block]:
    """Yield the command that plays these submissions again. The first is the entrant's own."""
    own, *others = (_source(workspace, policy) for policy in policies)
    sources = list(filter(None, (own, *others)))
    if own is None or (others and len(sources) < 2):
        yield "They cannot be played again here, since neither the Hub nor the store has the policies."
        return
    yield (
        "This plays the same episodes again:"
        if command == "evaluate"
        else "This has it meet the named opponents again. The games are new ones, since each depends on all "
        "that its build played before it:"
    )
    behavior, seed = assignment.game, assignment.options["seed"]
    yield Commands([replay_command(command, sources, play_settings(assignment), behavior, count, seed)])


def _source(workspace: Workspace, policy: SubmittedPolicy) -> str | None:
    """Name a submission for a command: by its repo and commit, or by its stored file if those may be gone.

    Any commit but a repo's newest may have been squashed away.
    """
    repo, commit = policy.submission[:2]
    history = workspace.ledger.history(repo)
    is_newest = not history.absent and any(each.commit == commit for each in history.submissions[-1:])
    stored = workspace.store.policy(policy.files[0]) if policy.files and len(policy.files) == 1 else None
    if stored and not is_newest:
        return str(stored)
    return None if history.absent else f"{repo}@{commit}"


def _decision_blocks(decisions: Decisions, assignment: AssignmentRules, entrant: str) -> Iterator[Block]:
    """Yield the organiser's decisions on an entrant's assignment."""
    keys = mark_key(assignment.name, entrant), mark_key("", entrant)
    rows = [
        [each.place, each.decision, format_points(each.points), each.reason]
        for each in decisions.rows
        if mark_key(each.assignment, each.entrant) in keys
    ]
    if rows:
        yield Heading("Decisions", 3)
        yield Table(("Where", "Decision", "Points", "Reason"), rows).without_empty_columns()
