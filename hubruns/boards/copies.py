"""Comparing a selection's runs with each other and with the rest of the store, to find copies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import msgspec

from hubruns.analyze import copies
from hubruns.analyze.copies import File, Overlap, Work
from hubruns.analyze.votes import author_of
from hubruns.boards.arrivals import find_arrivals
from hubruns.boards.candidates import Candidate as Candidate
from hubruns.boards.candidates import FileFinder, candidate_of, candidates_without_logs, rest_of_store
from hubruns.boards.entries import Entries
from hubruns.core.board import Duplicate, Entry, Sharing
from hubruns.core.wording import iso_time
from hubruns.parse.mlagents.file_names import is_event_path
from hubruns.sources.originals import Unread, fetch_originals, read_histories
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.sources.ledger import Ledger


@dataclass(frozen=True)
class CopySearch:
    """The result of a search for copies.

    Attributes:
        works: Each candidate that has a hash in common with another run, by its position among the
            candidates.
        groups: The runs that share each training, launch or policy.
        arrivals: When each shared file reached the Hub.
        unread: What an outage kept from being compared.
    """

    works: dict[int, Work]
    groups: copies.Groups
    arrivals: copies.Arrivals
    unread: Sequence[Unread] = ()


def mark_copies(workspace: Workspace, collected: Entries, without_logs: Sequence[Entry] = ()) -> list[Entry]:
    """Return the entries, with marks for duplicates, shared data, and missing or misnamed policies.

    `without_logs` are further entries, for policies that have no logs. They are compared and returned too.
    """
    entries = [*collected.entries, *without_logs]
    candidates = [candidate_of(entry, collected) for entry in collected.entries]
    candidates += candidates_without_logs(workspace, without_logs, collected)
    found = compare_with_store(workspace, candidates)
    duplicates = copies.duplicates(found.groups.trainings, found.arrivals)
    overlaps = copies.overlaps(found.groups, found.arrivals, left_out=duplicates)
    for position, work in found.works.items():
        if work in duplicates:
            entries[position] = entries[position]._replace(duplicate=duplicate_of(work, duplicates[work]))
        elif flagged := [overlap for overlap in overlaps.get(work, ()) if is_flagged(overlap)]:
            env = entries[position].summary.behavior or ""
            sharing = tuple(Sharing(work.name, env, each.flag, sharing_note(work, each)) for each in flagged)
            flags = (*entries[position].flags, *(each.flag for each in flagged))
            entries[position] = entries[position]._replace(flags=flags, sharing=sharing)
    for position, candidate in enumerate(candidates):
        if candidate.policy.absent:
            entries[position] = entries[position]._replace(flags=(*entries[position].flags, "no-policy"))
        elif candidate.policy.misnamed and candidate.policy.path:
            name = candidate.policy.path.rpartition("/")[2]
            entries[position] = entries[position]._replace(misnamed_policy=name)
    return entries


def is_flagged(overlap: Overlap) -> bool:
    """Check whether an overlap earns a flag. The first upload gets none, since anyone can copy it."""
    return overlap.order != "later"


def compare_with_hub(
    workspace: Workspace, selected: Sequence[Candidate], author: Callable[[str], str] = author_of
) -> CopySearch:
    """Store the candidates' histories and possible originals, then compare with the store and the ledger."""
    commits = [each.commit for each in selected if each.commit]
    envs = {each.summary.behavior for each in selected if each.summary.behavior}
    own = {commit.record.id.lower() for commit in commits}
    originals, unfetched = fetch_originals(workspace, envs, (each.summary.identity for each in selected), own)
    histories, unread = read_histories(workspace, [*commits, *originals])
    if histories or originals:
        workspace.index.records()
    found = compare_with_store(workspace, selected, author, workspace.ledger)
    return replace(found, unread=[*unfetched, *unread, *found.unread])


def compare_with_store(
    workspace: Workspace,
    selected: Sequence[Candidate],
    author: Callable[[str], str] = author_of,
    ledger: Ledger | None = None,
) -> CopySearch:
    """Find what the candidates share with each other and, if any is on the Hub, with all stored commits.

    `author` returns the author of a run, given its name. A `ledger` adds the policies that it has recorded,
    which outlast a lost store and a squashed history.
    """
    candidates = [*selected, *rest_of_store(workspace, selected)]
    finder = FileFinder(workspace, candidates, ledger)
    identities = [each.summary.identity for each in candidates]
    positions = sorted({*copies.sharing_a_hash(identities, finder.policies), *finder.sharing_other_files()})
    own = {position: candidates[position] for position in positions if position < len(selected)}
    others = _with_current_records(workspace, [candidates[i] for i in positions if i >= len(selected)])
    found = _compare(workspace, own, others, author, finder, ledger)
    compared = {each.work.name for each in found.arrivals}
    workspace.visibility.confirm(c.commit.record.id for c in others if c.commit and c.name in compared)
    # That, or asking when a file was uploaded, can reveal that a repo is no longer public.
    now = _with_current_records(workspace, others)
    # A later push may have renamed or replaced the file that shows who was first.
    lacking = finder.without_history(each for each in (*own.values(), *now) if each.name in compared)
    histories, unread = read_histories(workspace, lacking)
    finder.add_histories(histories)
    if histories or list(map(_is_public, now)) != list(map(_is_public, others)):
        found = _compare(workspace, own, now, author, finder, ledger)
    return replace(found, unread=unread)


def _compare(
    workspace: Workspace,
    own: Mapping[int, Candidate],
    others: Sequence[Candidate],
    author: Callable[[str], str],
    finder: FileFinder,
    ledger: Ledger | None,
) -> CopySearch:
    """Group the selected runs (`own`) and the `others` by what they share, and date the shared files."""
    works = {position: _work(each, author, finder, selected=True) for position, each in own.items()}
    every_work = [*works.values(), *(_work(each, author, finder, selected=False) for each in others)]
    pairs = zip(every_work, [*own.values(), *others], strict=True)
    commits = {work: candidate.commit for work, candidate in pairs if candidate.commit}
    groups = copies.find_groups(every_work)
    return CopySearch(works, groups, find_arrivals(workspace, groups, commits, ledger))


def _with_current_records(workspace: Workspace, others: Iterable[Candidate]) -> list[Candidate]:
    """Give stored runs their present records, since this very call may have renamed or hidden a repo.

    Private repos are dropped if the result is to be published.
    """
    current = []
    for candidate in others:
        if (commit := candidate.commit) and (record := workspace.visibility.record(commit.record.id)):
            hidden = record.private and workspace.selection.hide_private
            if commit.commit in record.commits and not hidden:
                current.append(msgspec.structs.replace(candidate, commit=commit._replace(record=record)))
    return current


def _is_public(candidate: Candidate) -> bool:
    """Check whether a run may be named to others: it is local, or its repo is public."""
    return candidate.commit is None or not (candidate.commit.record.private or candidate.commit.record.gone)


def _work(candidate: Candidate, author: Callable[[str], str], finder: FileFinder, selected: bool) -> Work:
    """Describe a candidate for `analyze.copies`."""
    commit = candidate.commit
    files = commit.snapshot.files if commit else ()
    folder = candidate.summary.name.removeprefix("/")
    timers_files = (path for path in files if path.startswith(folder) and "timers" in path)
    return Work(
        name=candidate.name,
        behavior=(candidate.summary.behavior or "").casefold(),
        author=author(candidate.name),
        identity=candidate.summary.identity,
        selected=selected,
        local=commit is None,
        public=_is_public(candidate),
        commit=commit.commit if commit and not selected and commit.record.latest != commit.commit else None,
        policy=finder.policy(candidate),
        events=finder.events(candidate),
        others=finder.others(candidate),
        log_file=candidate.summary.status_file or next(timers_files, None),
    )


def sharing_note(own: Work, overlap: Overlap, with_policy: bool = False) -> str:
    """Say which other run has the same event data or policy, and which was uploaded first.

    `with_policy` adds, to a note on shared event data, that the policy is the same too.
    """
    other, file = overlap.other, overlap.file
    theirs = file or other.policy
    same = "policy file" if own.policy and theirs and own.policy.mark == theirs.mark else "policy weights"
    if overlap.flag == "same-policy":
        fact = f"It has the same {same} as {_name(other, file)}."
    elif file:
        fact = f"It has the same event file as {_name(other, file)}."
    elif own.identity.training and other.identity.training not in (None, own.identity.training):
        fact = f"It shares some of its event data with {_name(other)}."
    else:
        fact = f"It has the same logs as {_name(other)}."
    if with_policy:
        fact = f"{fact.removesuffix('.')}, and the same {same}."
    if overlap.order == "unknown":
        return fact if own.local else f"{fact} Which was uploaded first is not known."
    return f"{fact} {_who_was_first(overlap)}"


def duplicate_of(own: Work, overlap: Overlap) -> Duplicate:
    """Explain that a run has no row because the other run of `overlap` has the same logs."""
    first = f"{_who_was_first(overlap)} " if overlap.order == "earlier" else ""
    return Duplicate(f"It has the same logs as {_name(overlap.other)}.", f"{first}Upload a run of its own.")


def _who_was_first(overlap: Overlap) -> str:
    """Say which of the two runs was uploaded first, and when, if the other is public."""
    which = "That one" if overlap.order == "earlier" else "This one"
    # The time of a push to a private repo is as private as its name.
    if overlap.uploaded is None or not overlap.other.public:
        return f"{which} was uploaded first."
    return f"{which} was uploaded first, at {iso_time(overlap.uploaded)}."


def _name(work: Work, file: File | None = None) -> str:
    """Name a run, or one of its other files, unless the run is neither selected nor public."""
    if not (work.selected or work.public):
        return "a stored run that is not public"
    commit = (file and file.commit) or work.commit
    name = f"commit {commit[:7]} of {work.name}" if commit else work.name
    # An event file's name holds that of its author's machine.
    return f"{file.path} in {name}" if file and not is_event_path(file.path) else name
