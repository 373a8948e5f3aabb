"""Requests for repos, the stored commits that answer them, and finding those without the network."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from hubruns.core.codes import finding
from hubruns.core.errors import Message, OutageError, RepoError
from hubruns.core.files import RunFiles
from hubruns.core.repo import Listing, Record, Snapshot
from hubruns.core.run import Finding
from hubruns.core.wording import iso_time
from hubruns.parse.mlagents.layout import find_runs, is_event_path
from hubruns.sources.store.logs import Store

GO_ONLINE = Message("Run again without --offline.")


class RepoRequest(NamedTuple):
    """A repo to fetch.

    Attributes:
        revision: The branch, tag or commit, or None for the main branch.
        listing: What the Hub has said of the repo, if it has been asked.
        record: Its record in the store. If given, the Hub is not asked about the repo.
        named: Whether the user typed the repo, which makes a failure an error.
        place: The file and line of a roster that names it.
        commit: The commit to take, if the ledger has chosen one. It is pinned in the store.
        keep: Whether to pin the newest commit too, so that it outlasts its successor.
    """

    repo: str
    revision: str | None = None
    listing: Listing | None = None
    record: Record | None = None
    named: bool = False
    place: str | None = None
    commit: str | None = None
    keep: bool = False


class StoredCommit(NamedTuple):
    """A commit whose logs are in the store.

    Attributes:
        commit: The commit's hash.
        revision: The revision that was asked for, if any.
        named: Whether the user typed the repo.
        stale: Whether the repo may have a newer commit.
        repeated: Whether the selection has the repo at several revisions.
    """

    record: Record
    commit: str
    revision: str | None = None
    named: bool = False
    stale: bool = False
    repeated: bool = False

    @property
    def snapshot(self) -> Snapshot:
        """The commit's entry in the record."""
        return self.record.commits[self.commit]

    @property
    def name(self) -> str:
        """The repo's id, with the revision if one was asked for."""
        return f"{self.record.id}@{self.revision}" if self.revision else self.record.id

    @property
    def run_name(self) -> str:
        """What the names of its runs begin with: the repo's id, and the revision if that is needed."""
        return self.name if self.repeated else self.record.id

    def logs(self, events: bool) -> list[str]:
        """List the paths of its logs, whether stored or skipped. Event files need `events`."""
        snapshot = self.snapshot
        return [path for path in (*snapshot.files, *snapshot.skipped) if events or not is_event_path(path)]

    def has_logs(self, events: bool) -> bool:
        """Check whether it has any log. Without `events`, event files do not count."""
        return bool(self.snapshot.files or self.snapshot.skipped) if events else bool(self.logs(events))

    def runs(self, store: Store, events: bool, name: str) -> list[RunFiles]:
        """List its runs, each named `name` or `name/folder`. Event files are included only with `events`."""
        snapshot = self.snapshot
        root = store.folder(self.record.id, self.commit)
        runs = []
        for layout in find_runs((*self.logs(events), *snapshot.weights)):
            skipped = [
                snapshot.skipped[p] for log, _ in layout.logs if (p := layout.path(log)) in snapshot.skipped
            ]
            findings = [Finding(code, "error", message, advice) for code, message, advice in skipped]
            if events and not snapshot.events:
                message = "It was fetched with --no-events, so it has no curves."
                findings.append(finding("events-not-fetched", message, str(GO_ONLINE)))
            logs = tuple(log for log in layout.logs if layout.path(log[0]) in snapshot.files)
            title = f"{name}/{layout.name}" if layout.name else name
            stored = replace(layout, logs=logs, events_left_out=not (events and snapshot.events))
            equal = snapshot.equal_weights or ()
            runs.append(RunFiles(title, root, stored, self.record.id, self.commit, tuple(findings), equal))
        return runs


def pin_name(revision: str | None, before: float | None) -> str | None:
    """Return the key in a record's `pins` for a revision or a deadline, or None if there is neither."""
    if revision:
        return f"@{revision}"
    return None if before is None else f"before {iso_time(before)}"


def not_stored(at_deadline: bool = False) -> OutageError:
    """Build the error for a repo, or its commit at a deadline, that is needed offline."""
    what = "Its commit at the deadline" if at_deadline else "It"
    return OutageError(f"{what} is not in the store.", GO_ONLINE)


def too_late(before: float) -> RepoError:
    """Build the error for a repo that had no commit at the deadline."""
    return RepoError(
        f"It has no commit before {iso_time(before)}.", "Ask the organiser for a later deadline."
    )


def from_store(
    request: RepoRequest, record: Record | None, before: float | None, stale: bool = False
) -> StoredCommit:
    """Find the stored commit that answers a request, as of the deadline `before` if there is one.

    Pass `stale` if the Hub should have been asked but could not be.

    Raises:
        OutageError: Only the Hub could answer.
        RepoError: The Hub's last answer was that the repo cannot be used, or had no commit in time.
    """
    if record is None:
        raise not_stored()
    if request.commit:
        if request.commit not in record.commits:
            raise not_stored(at_deadline=True)
        return StoredCommit(record, request.commit, request.revision, request.named)
    pin = pin_name(request.revision, before)
    commit = record.pins.get(pin) if pin else None
    if commit == "" and before is not None:
        raise too_late(before)
    if commit is None and (revision := request.revision):
        commit = next((c for c in record.commits if len(revision) >= 7 and c.startswith(revision)), None)
    elif commit is None:
        if record.problem:
            raise RepoError(*record.problem)
        commit = record.latest
        if before is not None and (commit is None or (record.commits[commit].modified or before) >= before):
            raise not_stored(at_deadline=True)
        stale = stale or record.head != commit
    else:
        stale = False
    if commit is None or commit not in record.commits:
        raise not_stored()
    return StoredCommit(record, commit, request.revision, request.named, stale)
