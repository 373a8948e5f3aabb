"""A gradebook's checks on where a run came from: copies, shared links, a missing policy, early training."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from hubruns.analyze import copies
from hubruns.analyze.copies import Overlap, Work
from hubruns.analyze.votes import author_of
from hubruns.boards.candidates import Candidate
from hubruns.boards.copies import compare_with_hub, is_flagged, sharing_note
from hubruns.contests.entered import HandIn, SubmittedPolicy
from hubruns.contests.model import optional_time
from hubruns.contests.roster_entries import RosterEntry
from hubruns.core.codes import look_up
from hubruns.core.repo import FileHash, Record, Snapshot
from hubruns.core.wording import listed
from hubruns.sources.commits import StoredCommit
from hubruns.sources.deadlines import Choice, Submission, choose
from hubruns.sources.ledger_file import Event
from hubruns.sources.originals import Unread
from hubruns.sources.visibility import repo_in
from hubruns.sources.workspace import Workspace

# One person may well have two repos. An owner with more, for one assignment, is taken for the class's
# organisation, in which each repo is a different person's.
MOST_REPOS_OF_A_PERSON = 2
_MOST_LINES = 5
# A note goes to a student, who is not to learn from it who may have copied their run.
_WAS_FIRST = "Another repo has some of the same files. This one was uploaded first."


class Remark(NamedTuple):
    """A sentence for a row's note, and the flag that goes with it, if any."""

    flag: str | None
    text: str


# This is how the ledger has it. A note has the code's meaning in place of the empty text.
_NOT_COMPARED = Remark("not-compared", "")


def remarks_on_runs(
    workspace: Workspace,
    hand_ins: Mapping[RosterEntry, HandIn],
    trained_after: float | None,
    has_unknown_repos: bool,
) -> dict[SubmittedPolicy, list[Remark]]:
    """Remark on each graded run: what it shares with others, and what is amiss with it alone.

    Pass `has_unknown_repos` if an outage hid which repos there are to compare with.
    """
    # Rows that share a submission share its runs, which are no copies of each other.
    distinct: dict[object, SubmittedPolicy] = {}
    firsts = {
        each: distinct.setdefault((each.name_with_commit, each.run.summary.behavior), each)
        for hand_in in hand_ins.values()
        for each in hand_in.policies
    }
    unread = [_unread(workspace, each) for each, hand_in in hand_ins.items() if hand_in.has_had_outage]
    unread += [Unread()] if has_unknown_repos else []
    shared = _copy_remarks(workspace, list(distinct.values()), _organisations(hand_ins), unread)
    return {
        each: [*shared[firsts[each]], *_own_remarks(each, hand_in.outcome.choice, trained_after)]
        for hand_in in hand_ins.values()
        for each in hand_in.policies
    }


def _unread(workspace: Workspace, entry: RosterEntry) -> Unread:
    """Describe an entry's repo that has had an outage. What was missed came after the last look at it."""
    assert entry.request
    repo, listing = workspace.current_name(entry.request.repo), entry.request.listing
    history = workspace.ledger.history(repo, entry.request.revision)
    times = [each.seen for each in choose(history, entry.due).candidates if each.is_head]
    times += [history.looks[-1].time] if history.absent else []
    known = listing or workspace.ledger.record(repo)
    return Unread(repo, max(times, default=(known and known.created) or 0))


def _copy_remarks(
    workspace: Workspace, policies: Sequence[SubmittedPolicy], organisations: set[str], unread: list[Unread]
) -> dict[SubmittedPolicy, list[Remark]]:
    """Describe what each run shares with others' runs, and flag those whose original may be `unread`.

    The ledger keeps the outcome of a full comparison, so a flag stays when its evidence is deleted, and so
    does the name of its source. It also keeps which runs wait for one, so that they do not pass offline.
    """

    def author(name: str) -> str:
        owner = author_of(name)
        return (repo_in(name) or owner) if owner in organisations else owner

    ledger, offline = workspace.ledger, workspace.selection.offline
    recorded = {each: ledger.remarks(each.submission, each.run.summary) for each in policies}
    waiting = {each for each, own in recorded.items() if _NOT_COMPARED in (own or ())}
    compared = {each for each, own in recorded.items() if own is not None} - waiting
    kept = {
        each: [Remark(*remark) for remark in own or () if remark != _NOT_COMPARED]
        for each, own in recorded.items()
    }
    remarks, missed = _compare(workspace, kept, compared, author)

    # A full comparison stands, unless the class has since gained a repo that is known to be older.
    handed_in = {each.submission.repo for each in policies}
    new = [each for each in unread if each.repo and each.since and not ledger.record(each.repo)]
    new += (each for each in missed if each.repo in handed_in and not ledger.was_compared(each.repo))
    unread = [*unread, *missed]

    def gap(policy: SubmittedPolicy) -> Unread | None:
        file = policy.run.policy
        if offline and (policy in waiting or (file.path and not file.hash and policy not in compared)):
            return Unread()
        identity, own = policy.run.summary.identity, author(policy.name)
        others = (each for each in (new if policy in compared else unread) if author(each.repo or "") != own)
        return next((each for each in others if each.may_hold(identity, policy.pushed)), None)

    held = {each: found.repo or "other repos on the Hub" for each in policies if (found := gap(each))}
    if held:
        workspace.selection.notice(
            f"Runs whose original could be in {listed(sorted(set(held.values())))} are flagged not-compared, "
            "and do not pass until those can be read."
        )
    if not offline and workspace.problems.complete:
        ledger.add(_remarks_event(each, remarks[each]) for each in policies)
    elif not offline:
        ledger.add(_remarks_event(each, [*kept[each], _NOT_COMPARED]) for each in held)
    remark = _NOT_COMPARED._replace(text=look_up("not-compared").meaning)
    return remarks | {each: [*remarks[each], remark] for each in held}


def _compare(
    workspace: Workspace,
    kept: Mapping[SubmittedPolicy, list[Remark]],
    compared: Collection[SubmittedPolicy],
    author: Callable[[str], str],
) -> tuple[dict[SubmittedPolicy, list[Remark]], Sequence[Unread]]:
    """Bring the remarks that were `kept` on each run up to date. Also return what could not be read for that.

    A run that was `compared` before, and that only the ledger has now, is not judged again.
    """
    policies, remarks = list(kept), dict(kept)
    stored = {each: _stored_commit(workspace, each.submission) for each in policies}
    if not (judged := {each for each in policies if stored[each] or each not in compared}):
        return remarks, ()
    candidates = [
        Candidate(
            each.name,
            each.run.summary,
            commit or _commit_in_ledger(workspace, each.submission),
            each.run.policy,
        )
        for each, commit in stored.items()
    ]
    search = compare_with_hub(workspace, candidates, author)
    overlaps = copies.overlaps(search.groups, search.arrivals)
    is_complete = workspace.problems.complete and not workspace.selection.offline
    for position, work in search.works.items():
        policy, own = policies[position], overlaps.get(work, [])
        found = _overlap_remarks(work, own)
        old, new = ({each.flag for each in some if each.flag} for some in (kept[policy], found))
        is_unnamed = any(is_flagged(each) and not each.other.public for each in own)
        is_as_telling = new > old or (new == old and not is_unnamed)
        # Without the Hub's upload times, the first of two equal runs is flagged too.
        is_certain = is_complete or (new > old and any(each.order == "earlier" for each in own))
        if policy in judged and (is_certain or not kept[policy]) and found and is_as_telling:
            remarks[policy] = found
    return remarks, search.unread


def _remarks_event(policy: SubmittedPolicy, remarks: Sequence[Remark]) -> Event:
    (repo, commit, *_), summary = policy.submission, policy.run.summary
    details = {"run": summary.name, "remarks": remarks}
    return Event("remarks", time.time(), repo, commit=commit, behavior=summary.behavior, details=details)


def _stored_commit(workspace: Workspace, submission: Submission) -> StoredCommit | None:
    record = workspace.store.record(submission.repo)
    return StoredCommit(record, submission.commit) if record and submission.commit in record.commits else None


def _commit_in_ledger(workspace: Workspace, submission: Submission) -> StoredCommit:
    """Describe a commit that the store lacks by what the ledger has, so that copies of it are found."""
    runs = workspace.ledger.runs(submission) or ()
    policies = {p.path: FileHash(p.hash, 1) for run in runs if (p := run.policy).path and p.hash}
    commits = {
        submission.commit: Snapshot({}, tuple(policies), modified=submission.committed, policies=policies)
    }
    known = workspace.ledger.record(submission.repo) or Record(submission.repo)
    record = Record(known.id, known.tags, known.created, known.private, known.gone, commits=commits)
    return StoredCommit(record, submission.commit)


def _overlap_remarks(work: Work, overlaps: Sequence[Overlap]) -> list[Remark]:
    """Make a remark for each flagged overlap. Events and a policy shared with one run get one sentence."""
    # A note goes to a student, so a classmate's repo is named only if it is public.
    flagged = [
        each._replace(other=replace(each.other, selected=False)) for each in overlaps if is_flagged(each)
    ]
    if not flagged:
        return [Remark(None, _WAS_FIRST)] if overlaps else []
    texts = [sharing_note(work, each) for each in flagged]
    if len(flagged) == 2 and len({(e.other.name, e.other.commit, e.order, e.file) for e in flagged}) == 1:
        texts = [sharing_note(work, flagged[0], with_policy=True), ""]
    remarks = [Remark(each.flag, text) for each, text in zip(flagged, texts, strict=True)]
    return [*remarks, Remark(None, "If the run is yours, tell your instructor.")]


def _own_remarks(policy: SubmittedPolicy, choice: Choice, trained_after: float | None) -> Iterator[Remark]:
    """Flag a run that has no policy file, began training before `trained_after`, or is backdated."""
    if policy.run.policy.absent:
        text = "The repo has no policy file beside its logs. Upload the results folder with its .onnx file."
        yield Remark("no-policy", text)
    began = policy.run.summary.identity.began
    if trained_after is not None and began is None:
        yield Remark(None, "Its logs do not tell when it was trained.")
    elif policy.began_before(trained_after):
        text = f"Its training began at {optional_time(began)}, before {optional_time(trained_after)}."
        yield Remark("trained-early", f"{text} Train a new run.")
    if policy.submission == choice.backdated:
        yield Remark("backdated", f"{choice.evidence} Your instructor decides whether it counts.")


def remarks_on_rows(
    hand_ins: Mapping[RosterEntry, HandIn], void: Collection[RosterEntry]
) -> dict[RosterEntry, list[Remark]]:
    """Flag the entries of a task that share a repo or one owner's training, name another's repo or are late.

    The `void` ones count against no other.
    """
    by_repo: dict[object, list[RosterEntry]] = {}
    by_training: dict[object, dict[str, RosterEntry]] = {}
    organisations = _organisations(hand_ins)
    for entry, hand_in in hand_ins.items():
        by_repo.setdefault((entry.task, hand_in.repo.lower()), []).append(entry)
        for each in hand_in.policies:
            identity, owner = each.run.summary.identity, author_of(hand_in.repo)
            if (training := identity.fingerprint) and owner not in organisations:
                by_training.setdefault((entry.task, owner, training), {})[hand_in.repo.lower()] = entry

    remarks: dict[RosterEntry, list[Remark]] = {entry: [] for entry in hand_ins}
    for flag, text, groups in (
        ("shared-link", "The same repo is named on {}. Each row needs its own.", list(by_repo.values())),
        (
            "same-events",
            "Another repo of this owner with the same logs is named on {}.",
            [list(repos.values()) for repos in by_training.values()],
        ),
    ):
        for group in groups:
            valid = [each for each in group if each not in void]
            for entry in group:
                if any(each is not entry for each in valid):
                    remarks[entry].append(Remark(flag, text.format(_other_lines(entry, valid))))
    for entry in hand_ins:
        if entry.other_owner:
            remarks[entry].append(Remark("other-owner", entry.other_owner))
        if note := entry.sent_late or entry.sent_on_late_day:
            remarks[entry].append(Remark("late-row" if entry.sent_late else None, note))
    return remarks


def _organisations(hand_ins: Mapping[RosterEntry, HandIn]) -> set[str]:
    """Find the owners with more than `MOST_REPOS_OF_A_PERSON` repos in one assignment."""
    repos: dict[tuple[object, str], set[str]] = {}
    for entry, hand_in in hand_ins.items():
        if hand_in.outcome.choice.candidates:
            repos.setdefault((entry.task, author_of(hand_in.repo)), set()).add(hand_in.repo)
    return {owner for (_, owner), own in repos.items() if len(own) > MOST_REPOS_OF_A_PERSON}


def _other_lines(own: RosterEntry, group: Iterable[RosterEntry]) -> str:
    """Name the roster lines of the others in `group`: "line 4", "lines 4 and 9", or the first few of many."""
    lines = (each.row.line for each in group if each is not own)
    *first, last = map(str, islice(lines, _MOST_LINES + 1))
    if len(first) == _MOST_LINES:
        return f"lines {', '.join(first)} and more"
    return f"lines {', '.join(first)} and {last}" if first else f"line {last}"
