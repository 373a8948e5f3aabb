"""An assignment's entrants, what each has handed in as the ledger has it, and the files of their policies."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hubruns.analyze.votes import author_of
from hubruns.boards.standings import view_of
from hubruns.contests.contest_file import AssignmentRules
from hubruns.contests.roster_entries import NoScore, RosterEntry, read_roster_entries
from hubruns.core.board import Entry, Unranked, View
from hubruns.core.errors import BadFileError, MissingRepoError, OutageError, RepoError
from hubruns.core.options import Progress
from hubruns.core.parallel import in_threads
from hubruns.core.play import PolicyFile, combined_hash
from hubruns.sources.commits import RepoRequest
from hubruns.sources.deadlines import Submission
from hubruns.sources.ledger import Scoring, SubmittedRun
from hubruns.sources.repos import NO_LOGS
from hubruns.sources.search import search
from hubruns.sources.submissions import (
    Outcome,
    choose_submissions,
    policy_sha256_of,
    record_policy_hashes,
    submitted_policy,
)
from hubruns.sources.workspace import Workspace

WITHDRAWN = ("withdrawn", "The organiser took it off the board.", "Ask the organiser.")

_NOT_READ = NoScore(
    "not-read",
    "The Hub could not be asked about this repo, so it has no mark yet.",
    "There is nothing for you to do.",
    undecided=True,
)


class EnteredRepo(NamedTuple):
    """One repo of an `entrant` at one deadline. `row` is the roster's entry that names it, if any."""

    entrant: str
    outcome: Outcome
    row: RosterEntry | None = None


@dataclass(frozen=True, eq=False)
class SubmittedPolicy:
    """One run in an entrant's submission. In an asymmetric game it has one of `runs` for each side."""

    entrant: str
    submission: Submission
    runs: tuple[SubmittedRun, ...]

    @property
    def run(self) -> SubmittedRun:
        """The run, or that of the first side."""
        return self.runs[0]

    @property
    def entry(self) -> Entry:
        """Its candidate for a board."""
        repo, commit, committed, *_ = self.submission
        return Entry(self.name, self.run.summary, repo, commit, self.run.claim, committed)

    @property
    def name(self) -> str:
        """The repo's present name, and the run's folder if it has one."""
        return self.submission.repo + self.run.summary.name

    @property
    def name_with_commit(self) -> str:
        """The name that tells it from the same run's other submissions."""
        return f"{self.submission.repo}@{self.submission.commit[:7]}{self.run.summary.name}"

    @property
    def files(self) -> tuple[str, ...] | None:
        """The Hub's hash of each policy file, or None if one is missing or has the wrong name."""
        hashes = tuple(run.policy.hash for run in self.runs if run.policy.hash and not run.policy.misnamed)
        return hashes if len(hashes) == len(self.runs) else None

    @property
    def pushed(self) -> float:
        """The commit's date, moved to between the repo's creation and the first sighting if it is not."""
        submission = self.submission
        return min(submission.seen, max(submission.committed or 0, submission.created or 0))

    def began_before(self, moment: float | None) -> bool:
        """Check whether its logs show that its training began before `moment`, if there is one."""
        began = self.run.summary.identity.began
        return moment is not None and began is not None and began < moment

    def sha256(self, workspace: Workspace) -> str | None:
        """Return the hash by which its results are known. A file outside LFS has one once it was read."""
        hashes = [policy_sha256_of(workspace, run) or "" for run in self.runs]
        return combined_hash(hashes) if self.files and all(hashes) else None

    def weights(self, workspace: Workspace) -> tuple[str, ...] | None:
        """Return what it shares with a copy: each file's weights where it was read, or else its hash."""
        if self.files is None:
            return None
        known = map(workspace.ledger.policy_hashes, self.files)
        return tuple((read and read.weights) or file for read, file in zip(known, self.files, strict=True))

    def left_out(self, env: str, code: str, reason: str, fix: str) -> Unranked:
        """Build the entry that says why it has no row."""
        return Unranked(self.name, env, code, reason, fix)


def record_entrants(workspace: Workspace, assignment: AssignmentRules) -> list[EnteredRepo]:
    """Bring the ledger up to date for an assignment, and list its repos at each deadline that counts."""
    view = view_of(assignment.board_spec().rules)
    if assignment.roster is None:
        wanted = [(request, assignment.due) for request in _open_field(workspace)]
        outcomes = {each.repo: each for each in choose_submissions(workspace, wanted, view)}
        return [EnteredRepo(first_owner(workspace, repo), outcomes[repo]) for repo in sorted(outcomes)]
    rows = [(row, request) for row, request in roster_links(workspace, assignment) if not row.no_score]
    chosen = choose_submissions(workspace, [(request, row.due) for row, request in rows], view)
    return [EnteredRepo(row.entrant, outcome, row) for (row, _), outcome in zip(rows, chosen, strict=True)]


def roster_links(workspace: Workspace, assignment: AssignmentRules) -> list[tuple[RosterEntry, RepoRequest]]:
    """List the roster's entries that name a repo, with that repo, for each deadline that counts."""
    return [
        (row, row.request)
        for grading in assignment.gradings()
        for own in read_roster_entries(workspace, grading)[1].values()
        for row in own
        if row.request
    ]


def first_owner(workspace: Workspace, repo: str) -> str:
    """Name the entrant of a repo that no roster lists: its owner when it was first seen.

    That name outlasts a rename of the account, and so do the decisions that use it.
    """
    record = workspace.ledger.record(repo)
    return author_of(record.former_ids[0] if record and record.former_ids else repo)


def _open_field(workspace: Workspace) -> list[RepoRequest]:
    """List the repos that the selection finds now, and those that the ledger has seen it find."""
    # Under a deadline, however far off, a search keeps the repos that have gone since they submitted.
    with workspace.with_selection(replace(workspace.selection, due=math.inf)) as part:
        requests = search(part)
    for error in part.problems.errors:
        if isinstance(error, OutageError):
            workspace.problems.add_outage(error)
        else:
            workspace.selection.notice(error.for_command_line)
    return [each for each in requests if each.listing or workspace.ledger.record(each.repo)]


def policies_in(
    workspace: Workspace,
    entrant: str,
    submission: Submission,
    behaviors: Sequence[str],
    scoring: Scoring | None = None,
) -> list[SubmittedPolicy]:
    """List a submission's runs that have all of `behaviors`, the one that was saved last first."""
    by_folder: dict[str, dict[str, SubmittedRun]] = {}
    for run in workspace.ledger.runs(submission, scoring) or ():
        by_folder.setdefault(run.summary.name, {})[(run.summary.behavior or "").casefold()] = run
    wanted = [behavior.casefold() for behavior in behaviors]
    found = [
        SubmittedPolicy(entrant, submission, tuple(runs[behavior] for behavior in wanted))
        for _, runs in sorted(by_folder.items())
        if runs.keys() >= set(wanted)
    ]
    return sorted(found, key=lambda policy: -(policy.run.summary.saved or 0))


def first_holders(
    policies: Iterable[SubmittedPolicy],
    key: Callable[[SubmittedPolicy], Hashable | None],
    is_established: Callable[[SubmittedPolicy], bool] = lambda _: False,
) -> dict[Hashable, SubmittedPolicy]:
    """Find the first of the policies with each `key`: one that `is_established`, or else the first pushed."""
    first: dict[Hashable, SubmittedPolicy] = {}
    for policy in sorted(policies, key=lambda policy: (not is_established(policy), policy.pushed)):
        if (shared := key(policy)) is not None:
            first.setdefault(shared, policy)
    return first


def no_submission(entered: EnteredRepo, env: str, behaviors: Sequence[str]) -> Unranked:
    """Say why a repo has no run of `behaviors` that counts."""
    repo, choice, newest, error, _, problem = entered.outcome
    if error is None:
        runs, is_newest = f"no run of {' and '.join(behaviors)}", newest == choice.submission
        reason = f"It has {runs}." if is_newest else f"It had {runs} by the deadline."
        return Unranked(repo, env, "other-environment", reason, "Upload that run's results folder.")
    code = "backdated" if choice.backdated else "too-late" if newest and not problem else "unavailable"
    if isinstance(error, MissingRepoError | OutageError):
        code = "not-read" if isinstance(error, OutageError) else "not-found"
    return Unranked(repo, env, code, error.cause, error.fix)


def download_policies(
    workspace: Workspace, policies: Sequence[SubmittedPolicy], env: str
) -> Mapping[SubmittedPolicy, PolicyFile | Unranked]:
    """Get each policy's file, or why it cannot be had, and record the hashes of its weights in the ledger.

    Raises `OutageError` if the Hub gave no answer for one.
    """

    def download(policy: SubmittedPolicy) -> list[PolicyFile]:
        stored = [submitted_policy(workspace, policy.submission, run) for run in policy.runs]
        return [
            PolicyFile(policy.name, run.policy.path or "", file.path, file.sha256)
            for run, file in zip(policy.runs, stored, strict=True)
        ]

    selection = workspace.selection
    found: dict[SubmittedPolicy, PolicyFile | Unranked] = {}
    for policy, files in in_threads(download, policies, selection.jobs):
        if isinstance(files, BadFileError):
            found[policy] = policy.left_out(env, files.code, f"Its policy file {files.cause}", files.fix)
        elif isinstance(files, RepoError):
            reason = f"Its policy can no longer be downloaded. {files.cause}"
            found[policy] = policy.left_out(env, "unavailable", reason, files.fix)
        elif isinstance(files, Exception):
            raise files
        else:
            found[policy] = files[0] if len(files) == 1 else PolicyFile.of_sides(files)
        selection.progress(Progress("policies", len(found), len(policies)))
    read = [
        (each.submission, run)
        for each in policies
        if isinstance(found[each], PolicyFile)
        for run in each.runs
    ]
    record_policy_hashes(workspace, read)
    return found


@dataclass(frozen=True)
class HandIn:
    """One roster entry's repo at its deadline, with the runs of the entry's environment.

    Attributes:
        policies: Those of the submission that counts, and then those of a backdated one.
        later: Those of the newest submission if that is too late and could be read, else None.
        behaviors: The names of all behaviors in the repo, of whatever environment.
        no_score: Why it has no behavior, or why one of its runs has none.
    """

    outcome: Outcome
    policies: list[SubmittedPolicy]
    later: list[SubmittedPolicy] | None
    behaviors: list[str]
    no_score: NoScore | None

    @property
    def repo(self) -> str:
        """The repo's present name."""
        return self.outcome.repo

    @property
    def has_had_outage(self) -> bool:
        """Whether an outage may hide which submission counts, or what is in it."""
        return self.outcome.outage is not None or self.no_score is _NOT_READ

    @property
    def is_late(self) -> bool | None:
        """Whether a push after the deadline changed the run's logs or policy. None is unknown."""
        if self.later is None:
            return None if self.outcome.outage else False
        before = [each for each in self.policies if each.submission == self.outcome.choice.candidates[-1]]
        return list(map(_content, before)) != list(map(_content, self.later))


def _content(policy: SubmittedPolicy) -> object:
    return policy.run.summary, policy.run.policy


def read_hand_ins(
    workspace: Workspace, roster_entries: Iterable[RosterEntry], view: View, with_policies: bool
) -> dict[RosterEntry, HandIn]:
    """Record the entries' repos in the ledger, and gather what counts of each.

    With `with_policies`, a repo without logs gives a run for each of its policy files.
    """
    wanted = {each: (each.request, each.due) for each in roster_entries if each.request and not each.no_score}
    outcomes = choose_submissions(workspace, list(wanted.values()), view)
    scoring = Scoring(view, workspace.selection.events)

    def runs_of(submission: Submission) -> list[SubmittedRun] | None:
        runs = workspace.ledger.runs(submission, scoring)
        return runs and [run for run in runs if run.has_logs or with_policies]

    def policies_of(entry: RosterEntry, submissions: Sequence[Submission]) -> list[SubmittedPolicy]:
        return [
            policy
            for each in filter(runs_of, submissions)
            for policy in policies_in(workspace, entry.entrant, each, [entry.task.env], scoring)
        ]

    hand_ins = {}
    for entry, outcome in zip(wanted, outcomes, strict=True):
        candidates, newest = outcome.choice.candidates, outcome.newest
        chosen_runs, newest_runs = list(map(runs_of, candidates)), runs_of(newest) if newest else None
        later = None
        if (
            newest
            and newest_runs is not None
            and all(each.commit != newest.commit for each in candidates[-1:])
        ):
            later = policies_of(entry, [newest])
        behaviors = _behaviors([newest_runs]) or _behaviors(chosen_runs)
        is_unread = isinstance(outcome.error, OutageError) or None in chosen_runs
        no_score = _NOT_READ if is_unread else _no_score(outcome, newest_runs)
        hand_ins[entry] = HandIn(outcome, policies_of(entry, candidates), later, behaviors, no_score)
    return hand_ins


def _behaviors(of_submissions: Iterable[Sequence[SubmittedRun] | None]) -> list[str]:
    return [run.summary.behavior for runs in of_submissions for run in runs or () if run.summary.behavior]


def _no_score(outcome: Outcome, newest_runs: Sequence[SubmittedRun] | None) -> NoScore | None:
    """Explain why there may be nothing to grade. If a later push has nothing either, give its reason."""
    if newest_runs is not None:
        unscored = (run.summary for run in newest_runs if run.summary.behavior is None)
        if first := min(unscored, key=lambda summary: summary.name, default=None):
            return NoScore("no-score", first.no_score_reason or "", first.no_score_fix or "")
        return None if newest_runs else NoScore("no-logs", *NO_LOGS)
    if isinstance(error := outcome.error, MissingRepoError):
        fix = "Check the link, and make the repo public in its settings."
        return NoScore("not-found", "It does not exist, or is private.", fix)
    return NoScore("unavailable", error.cause, error.fix) if error else None
