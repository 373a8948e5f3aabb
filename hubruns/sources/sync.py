"""All that a selection asks of the Hub: listing repos, and bringing their logs into the store."""

from __future__ import annotations

import shutil
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from hubruns.analyze.environments import KNOWN, LIBRARY_TAG, TAG_PREFIX
from hubruns.core.errors import HubrunsError, MissingRepoError, OutageError, RepoError, TokenError
from hubruns.core.repo import MISSING_FILE, FileHash, Listing, Record, RepoProblem, Snapshot, equal_files
from hubruns.hub import listing as catalog
from hubruns.hub import replies
from hubruns.hub.connection import Connection
from hubruns.hub.download import Downloader, RepoFile
from hubruns.sources.commits import RepoRequest, StoredCommit, pin_name, too_late
from hubruns.sources.selection import Selection
from hubruns.sources.store.logs import Store
from hubruns.sources.sync_files import CommitFetch, quota_notice


class RejectedTokenError(TokenError, OutageError):
    """The Hub rejected the token. That says nothing about the repo, and public ones can still be read."""


@contextmanager
def _token_failures_as_outages() -> Iterator[None]:
    """Let a rejected token cost only the repos that need it, and leave their stored logs in use."""
    try:
        yield
    except TokenError as error:
        raise RejectedTokenError(error.cause, error.fix) from error


class Syncer:
    """Keeps the store in step with the Hub for one selection. Any number of threads may use it.

    `received` counts the bytes that have been downloaded.
    """

    def __init__(self, selection: Selection, store: Store, current_name: Callable[[str], str]) -> None:
        self._current_name = current_name
        self._searches: dict[tuple[str, ...], tuple[list[Listing], Iterator[Listing]]] = {}
        self._notice = selection.notice
        self.hub = Connection(self._notice)
        self.downloader = Downloader(self.hub, self._count)
        self.received = 0
        self._counting = threading.Lock()
        self._selection = selection
        self._store = store
        self._warned_of_unknown_policies = False
        self._before = selection.before
        self._deadline_has_passed = (selection.before or 0) < time.time()

    @_token_failures_as_outages()
    def fetch(self, request: RepoRequest) -> StoredCommit:
        """Store the requested commit, unless the store has it whole and undamaged, and return it."""
        if request.commit:
            return self._fetch_commit(request, request.commit)
        try:
            listing = request.listing or self.describe(request.repo, request.revision)
        except MissingRepoError:
            if not request.revision:
                self.mark_gone(request.repo, also_if_new=not request.named)
            raise
        record = self._store.update(listing.id, _listing_update(listing, is_head=not request.revision))
        try:
            record, commit = self._store_commit(record, listing, request.revision, request.keep)
        except RepoError as error:
            if not request.revision and (
                self._deadline(listing) is None or listing.disabled or listing.gated
            ):
                problem = RepoProblem(error.cause, error.fix)
                self._store.update(record.id, lambda r: replace(r, problem=problem))
            raise
        return StoredCommit(record, commit, request.revision, request.named)

    def _fetch_commit(self, request: RepoRequest, commit: str) -> StoredCommit:
        """Store and pin one commit. If the store has it whole, the Hub is not asked."""
        record = self._store.record(request.repo)
        if record is None or not self._is_complete(record, commit) or not record.commits[commit].pinned:
            listing = request.listing
            if record and self._is_complete(record, commit):
                listing = Listing(record.id, commit, played=record.commits[commit].played)
            else:
                if listing is None or listing.commit != commit:
                    listing = self.describe(request.repo, commit)
                is_head = listing is request.listing
                record = self._store.update(listing.id, _listing_update(listing, is_head))
            record, _ = self._store_commit(
                record, listing, None if record.head == commit else commit, keep=True
            )
        return StoredCommit(record, commit, request.revision, request.named)

    @_token_failures_as_outages()
    def list_commits(self, repo: str, head: str) -> list[tuple[str, float]]:
        """List the id and the date of each commit in the history of `head`, the newest first."""
        return list(catalog.list_commits(self.hub, repo, head))

    @_token_failures_as_outages()
    def describe(self, repo: str, revision: str | None = None) -> Listing:
        """Ask the Hub about one repo, and follow it in the store if it was renamed."""
        listing = catalog.describe(self.hub, repo, revision)
        if listing.id.lower() != repo.lower():
            self._store.rename(repo, listing.id)
            self._notice(f"{repo} was renamed to {listing.id}. Use that name from now on.")
        return listing

    def list_repos(
        self,
        envs: Sequence[str],
        tags: Sequence[str] = (),
        authors: Sequence[str] = (),
        records: Sequence[Record] = (),
    ) -> Iterator[Listing]:
        """List the Hub's repos that have one of `envs`, all of `tags` and one of `authors`.

        The Hub's filters are case-sensitive. So the stored `records` give the spelling of tags and authors,
        and an author for whom nothing is listed is looked for among the owners of all repos with the tags.
        """
        stored_tags = {tag for own in {record.tags for record in records} for tag in own}
        usual_tags = {LIBRARY_TAG, *(TAG_PREFIX + env for env in KNOWN)}
        filters = [
            [tag if tag in usual_tags else _spelled(tag, stored_tags) for tag in required] or [LIBRARY_TAG]
            for required in [[*tags, TAG_PREFIX + env] for env in envs] or [[*tags]]
        ]
        owners = {record.id.partition("/")[0] for record in records} if authors else set()
        authors = list(dict.fromkeys(_spelled(author, owners) for author in authors))
        unlisted = {author.lower() for author in authors}
        with _token_failures_as_outages():
            for required, author in product(filters, authors or [""]):
                for listing in self._listed(required, author):
                    unlisted.discard(author.lower())
                    yield listing
            for required in filters if unlisted else ():
                for owner in sorted(catalog.list_authors(self.hub, required)):
                    if owner.lower() in unlisted:
                        yield from catalog.list_repos(self.hub, required, owner)

    def find_listings(
        self, repos: Iterable[str], owners: Collection[str] = ()
    ) -> tuple[dict[str, Listing], OutageError | None]:
        """Look for `repos`, and all repos of `owners`, in one listing of the selection's environments.

        All names are in lower case. Returns the repos that were found, and the outage that cut the listing
        short, if one did.
        """
        missing, found = set(repos), {}
        former: dict[str, list[str]] = {}
        for repo in missing:
            former.setdefault(self._current_name(repo).lower(), []).append(repo)
        try:
            for listing in self._list_environments(any_case=bool(owners)):
                repo = listing.id.lower()
                if repo in missing or repo.partition("/")[0] in owners:
                    found[repo] = listing
                    missing.discard(repo)
                for name in former.get(repo, ()):
                    # A former name leads here, unless the listing shows that another repo has taken it.
                    found.setdefault(name, listing)
                if not (missing or owners):
                    break
        except OutageError as outage:
            return found, outage
        return found, None

    def warn_if_token_rejected(self, listed: Iterable[Listing]) -> None:
        """Warn that private repos are missing, since the Hub silently lists public ones for a bad token."""
        hub = self.hub
        if hub.logged_in and not any(each.private for each in listed) and catalog.token_is_rejected(hub):
            error = replies.bad_token()
            self._notice(f"{error.cause} Private repos are left out. {error.fix}")

    def record_listings(self, listings: Iterable[Listing]) -> None:
        """Record the repos that are about to be fetched, and warn if the Hub's quota will make that slow."""
        recorded = [(listing, self.record_listing(listing)) for listing in listings]
        if notice := quota_notice(recorded, self._selection.events, self.hub.logged_in):
            self._notice(notice)

    def record_listing(self, listing: Listing) -> Record:
        """Save what the Hub says of a repo, so that an offline board knows if it misses a commit."""
        change = _listing_update(listing, is_head=True)
        try:
            return self._store.update(listing.id, change)
        except OutageError:  # `fetch` meets the same fault, and reports it for this repo alone.
            return change(Record(listing.id))

    def set_listing_cut(self, repos: Iterable[str], cut: bool) -> None:
        """Mark repos as brought by a listing that broke off, or take that mark off after a whole one."""
        for repo in repos:
            with suppress(OutageError):  # `fetch` meets the same fault.
                self._store.update(repo, lambda record: replace(record, listing_cut=cut))

    def mark_gone(self, repo: str, also_if_new: bool = False) -> None:
        """Take a repo that the Hub no longer shows off the boards. Its logs stay.

        Without a token the Hub shows no private repo, so then its answer says nothing about one. With
        `also_if_new`, the answer is kept for a repo that was never stored, so that a roster's mistyped id
        does not leave every offline board incomplete.
        """
        record = self._store.record(repo)
        if record is None and not also_if_new:
            return
        if record and record.private and not self.hub.logged_in:
            return
        with suppress(OutageError):  # The next run asks about it again.
            self._store.update(repo, lambda record: replace(record, gone=True))

    @_token_failures_as_outages()
    def learn_policy_hashes(self, repo: str, commit: str, weights: Sequence[str]) -> dict[str, FileHash]:
        """Ask the Hub for the hashes of a stored commit's `weights`, and record them."""
        hashes = catalog.file_hashes(self.hub, repo, commit)
        known = {path: hashes[path] for path in weights if path in hashes}
        equal = equal_files(weights, hashes)
        self._change_snapshot(repo, commit, lambda old: replace(old, policies=known, equal_weights=equal))
        return known

    @_token_failures_as_outages()
    def upload_times(self, repo: str, commit: str, paths: Sequence[str]) -> dict[str, float]:
        """Find when some of a stored commit's files reached the Hub, and save the answers in its record."""
        record = self._store.record(repo)
        known = dict(record.commits[commit].uploaded) if record and commit in record.commits else {}
        if unknown := [path for path in paths if path not in known]:
            known |= (new := catalog.upload_times(self.hub, repo, commit, unknown))
            self._change_snapshot(repo, commit, lambda old: replace(old, uploaded={**old.uploaded, **new}))
        return {path: known[path] for path in paths if path in known}

    @_token_failures_as_outages()
    def download(self, repo: str, commit: str, path: str, file: FileHash, target: Path) -> None:
        """Write a repo's file, whose hash and size are known, to `target`."""
        # A little more than its size is read, so that a block page is not taken for a file over its limit.
        self.downloader.save(RepoFile(repo, commit, path), target, file.size + (1 << 24), file.hash)

    def _listed(self, tags: Sequence[str], author: str) -> Iterator[Listing]:
        """Yield a search's repos. No page is asked for twice, so all parts of a call see the same commits."""
        key = author, *tags
        known, rest = self._searches.setdefault(key, ([], catalog.list_repos(self.hub, tags, author)))
        yield from known
        try:
            for listing in rest:
                known.append(listing)
                yield listing
        except HubrunsError:
            del self._searches[key]
            raise

    def _list_environments(self, any_case: bool) -> Iterator[Listing]:
        """List the repos of the selection's environments.

        With `any_case`, an environment for which the Hub's case-sensitive filter gives nothing is looked
        for among all ML-Agents repos.
        """
        unlisted = {(TAG_PREFIX + env).casefold() for env in self._selection.envs}
        for listing in self.list_repos(self._selection.envs):
            unlisted.difference_update(map(str.casefold, listing.tags))
            yield listing
        if any_case and unlisted:
            for listing in self.list_repos(envs=()):
                if not unlisted.isdisjoint(map(str.casefold, listing.tags)):
                    yield listing

    def _change_snapshot(self, repo: str, commit: str, change: Callable[[Snapshot], Snapshot]) -> None:
        """Apply `change` to one commit's entry in a repo's record, if the repo is stored."""

        def changed(record: Record) -> Record:
            commits = {c: change(each) if c == commit else each for c, each in record.commits.items()}
            return replace(record, commits=commits)

        if self._store.record(repo):
            self._store.update(repo, changed)

    def _store_commit(
        self, record: Record, listing: Listing, revision: str | None, keep: bool
    ) -> tuple[Record, str]:
        """Choose the commit to use, download what the store is missing of it, and point the record at it.

        A commit that was chosen by a revision or by `--before` is pinned. Any other becomes the record's
        latest, and replaces the earlier ones that are not pinned. With `keep`, the listing's own commit is
        taken, and pinned in any case. Returns the new record and the commit.
        """
        if listing.disabled:
            raise replies.disabled()
        if (commit := listing.commit) is None:
            raise RepoError("It is empty.", "Upload a run with `hubruns push`.")
        pin = pin_name(revision, before := None if keep else self._deadline(listing))
        if pin and not revision and before is not None:
            commit = self._commit_at_deadline(record, listing, commit, pin, before)
            if not self._deadline_has_passed:  # More commits may come in time, so it gets no pin yet.
                pin = pin_name(commit, None)

        def point_at_commit(record: Record) -> Record:
            commits = dict(record.commits)
            if commit == listing.commit:
                commits[commit] = replace(commits[commit], played=listing.played)
            if pin or keep:
                commits[commit] = replace(commits[commit], pinned=True)
            if pin:
                return replace(record, pins={**record.pins, pin: commit}, commits=commits)
            commits = {c: snapshot for c, snapshot in commits.items() if snapshot.pinned or c == commit}
            return replace(record, latest=commit, problem=None, commits=commits)

        if self._is_complete(record, commit) and point_at_commit(record) == record:
            return record, commit
        with self._store.locked(record.id):
            record = self._store.record_to_change(record.id) or record
            arrived: list[str] = []
            if not self._is_complete(record, commit):
                if commit != listing.commit:
                    listing = catalog.describe(self.hub, record.id, commit)
                snapshot, arrived = self._download_commit(record, listing, commit)
                record = replace(record, commits={**record.commits, commit: snapshot})
            self._store.finish_download(record := point_at_commit(record), commit, arrived)
        return record, commit

    def _deadline(self, listing: Listing) -> float | None:
        """Return the deadline, or None if it is still to come and the repo's head is dated before it."""
        if self._before is None or self._deadline_has_passed or (listing.modified or 0) >= self._before:
            return self._before
        return None

    def _commit_at_deadline(
        self, record: Record, listing: Listing, head: str, pin: str, before: float
    ) -> str:
        """Find the last commit before the time `before`, reusing the record's `pin`, or raise `RepoError`."""
        commit: str | None
        if listing.modified is not None and listing.modified < before:
            commit = head
        elif (listing.created or 0) >= before:
            commit = None
        elif pin in record.pins and self._deadline_has_passed:
            commit = record.pins[pin]
        else:
            past = catalog.list_commits(self.hub, record.id, head)
            commit = next((commit for commit, committed in past if committed < before), None)
        if not commit:
            if self._deadline_has_passed:
                self._store.update(record.id, lambda r: replace(r, pins={**r.pins, pin: ""}))
            raise too_late(before)
        return commit

    def _is_complete(self, record: Record, commit: str) -> bool:
        """Check whether the store has all that is wanted of a commit, verified against the Hub's hashes."""
        snapshot = record.commits.get(commit)
        if snapshot is None or (self._selection.events and not snapshot.events):
            return False
        if not snapshot.is_checked or any(f.code == MISSING_FILE for f in snapshot.skipped.values()):
            return False
        return not self._store.damaged_files(record.id, commit, snapshot)

    def _download_commit(self, record: Record, listing: Listing, commit: str) -> tuple[Snapshot, list[str]]:
        """Download a commit's missing logs. Return its snapshot, and the paths that are now in `incoming`."""
        fetch = CommitFetch(self.hub, self.downloader, self._store, record, listing, commit)
        try:
            snapshot = fetch.run(self._selection.events)
        except RepoError:
            shutil.rmtree(self._store.incoming(record.id), ignore_errors=True)
            raise
        if snapshot.policies is None and fetch.hashes_error and not self._warned_of_unknown_policies:
            self._warned_of_unknown_policies = True
            self._notice(
                f"The hash of the policy of {record.id} is unknown, and maybe those of others, so a copy of "
                f"it cannot be recognised until the next run. {fetch.hashes_error.cause}"
            )
        return snapshot, fetch.arrived

    def _count(self, length: int) -> None:
        """Add `length` bytes to `received`."""
        with self._counting:
            self.received += length


def _listing_update(listing: Listing, is_head: bool) -> Callable[[Record], Record]:
    """Return a function that updates a record from a listing, of the repo's head or of another revision."""

    def change(record: Record) -> Record:
        record = replace(record, id=listing.id, created=listing.created, private=listing.private, gone=False)
        return replace(record, tags=listing.tags, head=listing.commit) if is_head else record

    return change


def _spelled(name: str, known: Collection[str]) -> str:
    """Return the spelling of `name` among the `known` ones, if it is there in any letter case."""
    if name in known:
        return name
    return min((each for each in known if each.casefold() == name.casefold()), default=name)
