"""The one way in which a card, a run or a site reaches the Hub: read the head, plan, and commit on it.

A write is never repeated blindly. After a conflict or a lost reply the repo is read again and the plan is
made again, so another person's commit is kept, and a commit that succeeded is not made twice.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from hubruns.core import limits
from hubruns.core.errors import (
    BadFileError,
    ConflictError,
    Message,
    MissingRepoError,
    OutageError,
    RefusedError,
    RepoError,
)
from hubruns.core.hashes import has_hash
from hubruns.core.options import Progress
from hubruns.core.repo import FileHash, Listing
from hubruns.hub import writes
from hubruns.hub.connection import Connection
from hubruns.hub.download import Downloader
from hubruns.hub.listing import RepoKind, describe, describe_space, file_hashes, find_pull_request
from hubruns.hub.writes import Content
from hubruns.publish.written import Written
from hubruns.report.card.readme import README

logger = logging.getLogger(__name__)

ATTEMPTS = 4
_BATCH_BYTES = 32_000_000


@dataclass(frozen=True)
class Destination:
    """Where a commit goes.

    `message` is the commit's title. With `pull_request` it is also the title by which the user's own open
    pull request is found and updated. With `create`, a missing repo is created; a new Space is a static one.
    """

    repo: str
    message: str
    kind: RepoKind = "model"
    create: bool = False
    private: bool = False
    pull_request: bool = False


@dataclass(frozen=True)
class Change:
    """The files that the repo should hold, as bytes or as paths to stream from, and those to remove.

    `check` is called between the upload and the commit, and may raise to cancel the commit.
    """

    files: Mapping[str, Content] = field(default_factory=dict)
    removed: Sequence[str] = ()
    check: Callable[[], None] = lambda: None

    def __bool__(self) -> bool:
        return bool(self.files or self.removed)


@dataclass(frozen=True)
class Head:
    """The state of a repo before our commit.

    Attributes:
        listing: The commit that ours will follow: the tip of our open pull request, or else `main`.
        main: The main branch.
        created: Whether this call creates the repo, so that any files in it are the Hub's defaults.
        sdk: A Space's SDK.
        pull_request: The number of our open pull request.
    """

    hub: Connection = field(repr=False)
    kind: RepoKind
    listing: Listing
    main: Listing
    exists: bool = True
    created: bool = False
    sdk: str | None = None
    pull_request: int | None = None

    @property
    def url(self) -> str:
        """The address of the repo's page."""
        return f"{self.hub.endpoint}/{'spaces/' if self.kind == 'space' else ''}{self.main.id}"

    def read(self, path: str, limit: int = limits.README_BYTES) -> bytes:
        """Download a file of at most `limit` bytes. Return b"" if the repo has no such file."""
        if self.listing.commit is None or path not in self.listing.files:
            return b""
        try:
            with closing(Downloader(self.hub)) as downloader:
                return downloader.read((self.listing.id, self.listing.commit, path), limit, self.kind)
        except BadFileError as error:
            raise error.about(f"{path} of {self.listing.id}") from None

    def holds(self, path: str, content: Content) -> bool:
        """Check by the Hub's hash whether the repo has exactly this content at `path`."""
        if path not in self.listing.files or (known := self._hashes.get(path)) is None:
            return False
        return known.size == writes.size_of(content) and has_hash(content, known.hash)

    def still_needed(self, wanted: Change) -> Change:
        """Drop the files that the repo already has, and the removals of files that it lacks."""
        return replace(
            wanted,
            files={path: content for path, content in wanted.files.items() if not self.holds(path, content)},
            removed=[
                path for path in wanted.removed if path in self.listing.files and path not in wanted.files
            ],
        )

    @cached_property
    def _hashes(self) -> dict[str, FileHash]:
        return file_hashes(self.hub, self.listing.id, self.listing.commit or "main", self.kind)


# Decides what to commit, given the repo's current state.
Plan = Callable[[Head], Change]
# True lets the Hub's client draw its bars, and a function is called after each batch of files.
UploadProgress = bool | Callable[[Progress], None]


def commit(
    hub: Connection, destination: Destination, plan: Plan, *, progress: UploadProgress = False
) -> Written:
    """Make one commit with what `plan` asks for, or none if the repo is like that already.

    `plan` is called again for each try. It may raise to refuse the write, and it is asked before a missing
    repo is created. Files that the repo already holds, and removals of files that it lacks, are left out of
    the commit.

    Returns whether anything was written, and the address of the commit, the pull request or the Space.
    """
    writes.require_writable(hub, destination.repo)
    created = unconfirmed = False
    failure: ConflictError | OutageError = OutageError("The Hub did not create it.", "Run again in a moment.")
    # The last round only reads, to learn whether a commit whose reply was lost was made.
    for attempt in range(ATTEMPTS + 1):
        head = replace(read_head(hub, destination), created=created)
        change = head.still_needed(plan(head))
        if head.exists and not change:
            return Written(unconfirmed, _result_url(head))
        if attempt == ATTEMPTS:
            break
        try:
            if not head.exists or any(isinstance(content, Path) for content in change.files.values()):
                _check_readme(head, change)
            if head.exists:
                return Written(True, _send(head, destination, change, progress))
            created = True
            writes.create_repo(hub, destination.repo, destination.kind, destination.private)
        except (ConflictError, OutageError) as error:
            failure, unconfirmed = error, unconfirmed or isinstance(error, OutageError)
            logger.debug("Reading %s again after attempt %d: %s", destination.repo, attempt + 1, error.cause)
            writes.pause(hub, attempt)
        except (RefusedError, RepoError) as error:
            # Only a card for a repo that exists can be proposed as a pull request.
            may_propose = destination.kind == "model" and not (destination.create or destination.pull_request)
            cause, fix = error.within(f"{head.main.id}: ")
            no_access = isinstance(error, writes.NoAccessError)
            fix = Message("Use --pr to propose the change.") if no_access and may_propose else fix
            raise RefusedError(cause, fix) from None
    raise type(failure)(*failure.within(f"{destination.repo}: "))


def read_head(hub: Connection, destination: Destination) -> Head:
    """Read the repo's current state, which is empty if the repo is still to be created.

    For a pull request, the user's open one is read in place of the main branch.
    """
    repo, kind = destination.repo, destination.kind
    try:
        if kind == "space":
            listing, sdk = describe_space(hub, repo)
            return Head(hub, kind, listing, listing, sdk=sdk)
        main = describe(hub, repo)
        proposing = destination.pull_request and hub.logged_in
        number = find_pull_request(hub, main.id, destination.message) if proposing else None
        listing = describe(hub, main.id, f"refs/pr/{number}") if number else main
        return Head(hub, kind, listing, main, pull_request=number)
    except RepoError as error:
        if isinstance(error, MissingRepoError) and destination.create:
            empty = Listing(repo, None, private=destination.private)
            return Head(hub, kind, empty, empty, exists=False, created=True)
        raise RefusedError(*error.within(f"{repo}: ")) from None


def _check_readme(head: Head, change: Change) -> None:
    """Validate the README now. The commit would only do so after creating the repo and sending files."""
    if isinstance(readme := change.files.get(README), bytes):
        writes.check_readme(head.hub, readme, head.kind)


def _send(head: Head, destination: Destination, change: Change, progress: UploadProgress) -> str:
    """Upload the files and commit the change. Return the URL to show to the user."""
    opens_pull_request = destination.pull_request and not head.pull_request
    branch = writes.Branch(head.listing.id, head.kind, head.pull_request, opens_pull_request)
    additions = []
    sent = 0
    for batch in _batches(change.files) if callable(progress) else [change.files]:
        additions += writes.upload(head.hub, branch, batch, bars=progress is True)
        sent += sum(map(writes.size_of, batch.values()))
        if callable(progress):
            progress(Progress("files", len(additions), len(change.files), sent))
    change.check()
    url = writes.commit(head.hub, branch, head.listing.commit, additions, change.removed, destination.message)
    return _result_url(head) if head.pull_request or head.kind == "space" else url


def _batches(files: Mapping[str, Content]) -> Iterator[dict[str, Content]]:
    """Split the files into groups, each of which costs two API calls and is one step of progress."""
    batch: dict[str, Content] = {}
    size = 0
    for path, content in files.items():
        batch[path] = content
        size += writes.size_of(content)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _result_url(head: Head) -> str:
    """Return the URL of the Space, of our open pull request, or else of the repo's current commit."""
    if head.kind == "space":
        return head.url
    if head.pull_request:
        return f"{head.url}/discussions/{head.pull_request}"
    return f"{head.url}/commit/{head.listing.commit}"
