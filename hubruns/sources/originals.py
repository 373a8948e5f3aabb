"""Looking on the Hub for what a run may be a copy of: other repos of its tag, and earlier commits.

The store keeps all that is found, so a second look costs only the tag's listing.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec.structs import replace

from hubruns.core.errors import OutageError, RepoError
from hubruns.core.parallel import in_threads
from hubruns.core.repo import MARK_DIGITS, Listing, PastCommit, Record, Snapshot
from hubruns.core.run import Identity
from hubruns.parse.mlagents.file_names import is_event_path
from hubruns.sources.commits import RepoRequest, StoredCommit
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.sources.sync import Syncer

T = TypeVar("T")

_NAMED_TIME = re.compile(r"tfevents\.(\d{9,10})\b[^/]*$", re.ASCII)
# An event file is named a moment before its first record is written.
_NAMING_SECONDS = 2
# The timers start with the trainer, and an event file only once the build has answered.
_STARTUP_SECONDS = 60
# Of a run that many have copied, only the oldest repos are fetched.
_MOST_REPOS_OF_A_SECOND = 10
_MOST_COMMITS = 20


class Unread(NamedTuple):
    """Something that an outage kept from being read, and that may hold the original of a run.

    Attributes:
        repo: The repo, or None if it is not known which repos were missed.
        since: The time before which nothing that was missed can have reached the Hub.
        starts: The times in the names of its event files, if it matters only to runs that began then.
    """

    repo: str | None = None
    since: float = 0
    starts: frozenset[int] | None = None

    def may_hold(self, identity: Identity, pushed: float) -> bool:
        """Check whether it may have had a run before that was `pushed` elsewhere."""
        return self.since <= pushed and not (self.starts and self.starts.isdisjoint(_start_times(identity)))


def named_time(path: str) -> int | None:
    """Parse the Unix time in an event file's name, which is when its launch began."""
    found = _NAMED_TIME.search(path)
    return int(found[1]) if found else None


def naming_times(started: float) -> range:
    """List the times that the event file of a launch which began at `started` may have in its name."""
    return range(int(started) - _NAMING_SECONDS, int(started) + 1)


def fetch_originals(
    workspace: Workspace, envs: Collection[str], identities: Iterable[Identity], known: Collection[str]
) -> tuple[list[StoredCommit], list[Unread]]:
    """Fetch the repos tagged with one of `envs` that have an event file from when one of these runs began.

    The listing names every repo's files, so no other repo is read. `known` are repos to pass over, in lower
    case. Offline, nothing is fetched. Also returns what an outage kept from being fetched.
    """
    seconds = frozenset(second for identity in identities for second in _start_times(identity))
    if not seconds or (syncer := workspace.syncer) is None:
        return [], []
    by_second: dict[int, list[Listing]] = {}
    unread = []
    try:
        for listing in syncer.list_repos(sorted(envs)):
            if listing.id.lower() not in known and not (listing.gated or listing.disabled):
                for second in _named_times(listing) & seconds:
                    by_second.setdefault(second, []).append(listing)
    except OutageError as outage:
        workspace.problems.add_outage(outage)
        unread.append(Unread(starts=seconds))
    wanted: dict[str, Listing] = {}
    for listings in by_second.values():
        listings.sort(key=lambda each: (each.created or math.inf, each.id))
        wanted |= {each.id: each for each in listings[:_MOST_REPOS_OF_A_SECOND]}
    fetched, failed = _ask_each(
        workspace, lambda repo: syncer.fetch(RepoRequest(repo, listing=wanted[repo])), wanted
    )
    unread += (Unread(repo, wanted[repo].created or 0, _named_times(wanted[repo])) for repo in failed)
    return fetched, unread


def read_histories(
    workspace: Workspace, commits: Iterable[StoredCommit]
) -> tuple[list[Record], list[Unread]]:
    """Add what each commit and those before it held to its repo's `history`, unless that was done before.

    Returns the records that were changed, and the repos whose history an outage kept from being read.
    """
    unread: dict[str, list[StoredCommit]] = {}
    for commit in commits:
        if commit.commit not in commit.record.history and not commit.record.gone:
            unread.setdefault(commit.record.id, []).append(commit)
    if not unread or (syncer := workspace.syncer) is None:
        return [], []
    store = workspace.store

    def read(repo: str) -> Record | None:
        record = store.record(repo)
        if record is None or (record.private and not syncer.hub.logged_in):
            return None
        found = dict(record.history)
        for head in unread[repo]:
            if head.commit in record.commits and head.commit not in found:
                found |= _history(syncer, repo, head.commit, head.snapshot, found)
        if found == record.history:
            return None
        return store.update(repo, lambda old: replace(old, history={**old.history, **found}))

    records, failed = _ask_each(workspace, read, unread)
    missed = [Unread(repo, unread[repo][0].record.created or 0) for repo in failed]
    return [each for each in records if each], missed


def _history(
    syncer: Syncer, repo: str, head: str, snapshot: Snapshot, known: Collection[str]
) -> dict[str, PastCommit]:
    """Find what the stored commit `head` holds, and the latest commits before it that are not `known`."""
    # The Hub's client takes 0.16 s to import, and an offline board needs none.
    from hubruns.hub.listing import file_hashes

    hashes = dict(zip(snapshot.weights, (snapshot.weight_marks or "").split(), strict=False))
    found = {head: PastCommit(snapshot.modified or 0, _marks({**hashes, **snapshot.hashes}))}
    with suppress(RepoError):  # The commit is no longer on the Hub, so no more can ever be known.
        for commit, time in syncer.list_commits(repo, head)[:_MOST_COMMITS]:
            if commit not in known and (commit != head or snapshot.weight_marks is None):
                files = file_hashes(syncer.hub, repo, commit)
                found[commit] = PastCommit(time, _marks({p: f.hash for p, f in files.items() if f.size}))
    return found


def _marks(hashes: Mapping[str, str]) -> dict[str, str]:
    """Keep the policies, checkpoints and event files among `hashes`, and shorten their hashes."""
    return {
        path: hash[-MARK_DIGITS:]
        for path, hash in hashes.items()
        if path.lower().endswith((".onnx", ".nn")) or is_event_path(path)
    }


def _named_times(listing: Listing) -> frozenset[int]:
    return frozenset(filter(None, map(named_time, listing.files)))


def _start_times(identity: Identity) -> list[int]:
    """List the times that the original's event files may have in their names, whatever a copy's have."""
    if not identity.launches and identity.began:
        return list(range(int(identity.began), int(identity.began) + _STARTUP_SECONDS))
    named = [named_time(launch.file or "") for launch in identity.launches]
    return [
        *filter(None, named),
        *(time for each in identity.launches for time in naming_times(each.started)),
    ]


def _ask_each(
    workspace: Workspace, ask: Callable[[str], T], repos: Iterable[str]
) -> tuple[list[T], list[str]]:
    """Ask the Hub in several threads, and return its answers and the repos for which there was an outage.

    An outage is also recorded. A repo that the Hub withholds is passed over.
    """
    answers, failed = [], []
    for repo, answer in in_threads(ask, sorted(repos), workspace.selection.jobs):
        if isinstance(answer, OutageError):
            workspace.problems.add_outage(answer)
            failed.append(repo)
        elif not isinstance(answer, Exception):
            answers.append(answer)
        elif not isinstance(answer, RepoError):
            raise answer
    return answers, failed
