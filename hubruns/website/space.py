"""Publishing a site as a static Space, so that visitors always see one whole edition.

The Hub advises at most 100 files a commit, so a large update takes several. Data files have a hash in their
names, and no page uses them until `index.html` does. So the new ones are committed first, then one commit
switches the first page and the downloads, and the old ones are removed last. Each commit is worked out from
what the Space holds, so the next run continues an interrupted update.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hubruns.core.errors import ConflictError, HubrunsError, Message, OutageError, RefusedError, UsageError
from hubruns.core.wording import listed
from hubruns.hub.connection import Connection
from hubruns.hub.writes import Content, squash_advice
from hubruns.publish.commit import Change, Destination, Head, commit, read_head
from hubruns.publish.written import Written
from hubruns.report.card.readme import README
from hubruns.sources.addresses import hub_source
from hubruns.website.files import FIRST_PAGE, SiteContent, site_files
from hubruns.website.previous_site import (
    MANIFEST,
    PENDING,
    Manifest,
    next_edition,
    parse_manifest,
    read_previous_history,
    refuse_foreign,
    refuse_replacement,
)

MAX_FILES_PER_COMMIT = 100
# The largest site takes a dozen commits. Far more mean that another publisher keeps undoing ours.
_MAX_COMMITS = 60
# The Hub puts a page with these words into every new static Space.
_PLACEHOLDER = b"Welcome to your static Space!"
# The history of a board of 100,000 rows is well below this.
_FILE_BYTES = 200_000_000


def check_space(space: str, offline: bool) -> str:
    """Return the Space's id, given its id or URL. Raise if it is malformed, or if we are `offline`."""
    source = hub_source(space.replace("/spaces/", "/", 1))
    if source is None or source.revision:
        raise UsageError(f"{space} is not the id of a Space.", "Give it as org/space.")
    if offline:
        raise UsageError(
            "A site cannot be published offline.", Message("Run without --offline, or use --site DIR.")
        )
    return source.repo


def read_manifest(space: str, notice: Callable[[str], None]) -> Manifest:
    """Download the manifest of the site in a Space, which is empty if there is no site yet."""
    return _manifest(read_head(Connection(notice), _destination(space)), space)


def check_replacement(site: SiteContent, space: str) -> None:
    """Raise as `publish` would if the site may not replace the one in the Space, but write nothing."""
    head = read_head(Connection(site.workspace.selection.notice), _destination(space))
    history = read_previous_history(_manifest(head, space).files, _reader(head), space, lambda _: None)
    refuse_replacement(site, history, space)


def publish(site: SiteContent, space: str) -> Written:
    """Create or update a static Space. No commit is made if nothing changed.

    Rank changes are computed against the edition that the Space holds.
    """
    notice = site.workspace.selection.notice
    with TemporaryDirectory(prefix="hubruns-site-") as scratch:
        plan = _SpacePlan(site, space, Path(scratch))
        try:
            return _commit_all(plan, space, notice)
        finally:
            # Also after a failure, since a commit may have been made, and no later edition knows the name.
            if plan.taken_off:
                notice(
                    f"The earlier commits of {space} still name what is now private or deleted: "
                    f"{listed(plan.taken_off)}. They can be erased once the site is published. "
                    + squash_advice(space, "space")
                )


def _commit_all(plan: _SpacePlan, space: str, notice: Callable[[str], None]) -> Written:
    """Make the commits of an update, until the Space holds the new edition and no other."""
    hub = Connection(notice)
    for _ in range(_MAX_COMMITS):
        start = len(plan.backlogs)
        try:
            written = commit(hub, _destination(space), plan.next_change)
        except HubrunsError as error:
            seen = plan.backlogs[start:]
            if isinstance(error, OutageError) and seen and sum(seen[-1]) < sum(seen[0]):
                continue  # The commits are being made, although their responses get lost.
            if not plan.backlogs or plan.backlogs[-1].to_add:
                raise
            notice(f"The site is published, but old files remain until the next update. {error.cause}")
            return Written(plan.backlogs[-1] != plan.backlogs[0], plan.url)
        if plan.is_last:
            return Written(written.changed or any(plan.backlogs[0]), written.where)
    raise ConflictError(f"{space}: Someone else keeps publishing to it.", "Run again in a moment.")


def _destination(space: str) -> Destination:
    return Destination(space, "Update the leaderboard", kind="space", create=True)


def _manifest(head: Head, space: str) -> Manifest:
    return parse_manifest(head.read(MANIFEST, _FILE_BYTES) if MANIFEST in head.listing.files else None, space)


def _reader(head: Head) -> Callable[[str], bytes]:
    return lambda path: head.read(path, _FILE_BYTES)


class _Backlog(NamedTuple):
    """How many files an update has still to add to a Space, and to remove from it."""

    to_add: int
    to_remove: int


class _SpacePlan:
    """Works out the next commit of an update. The site's files are kept in the folder `scratch`.

    Attributes:
        backlogs: What was left to do at each call of `next_change`.
        is_last: Whether the latest change completes the update.
        url: The Space's address, once it has been read.
        taken_off: The repos that the Space has named, and that the new edition may not.
    """

    def __init__(self, site: SiteContent, space: str, scratch: Path) -> None:
        self.backlogs: list[_Backlog] = []
        self.is_last = False
        self.url = ""
        self.taken_off: list[str] = []
        self._site = site
        self._space = space
        self._title = site.title or space.partition("/")[2]
        self._scratch = scratch
        # The manifest of the new edition, and the files of the one that it follows.
        self._new = Manifest({})
        self._built_after: dict[str, str] = {}

    def next_change(self, head: Head) -> Change:
        """Return the next commit. Raise if the Space is not static, or if someone's files are in the way."""
        if head.sdk not in ("static", None):
            raise RefusedError(
                f"{self._space} is not a static Space.", "Give the id of a new or a static Space."
            )
        present = set(head.listing.files)
        earlier = _manifest(head, self._space)
        new = self._built_for(head, earlier)
        ours = set(earlier.files)
        if not ours and (head.created or _PLACEHOLDER in head.read(FIRST_PAGE)):
            ours.add(FIRST_PAGE)
        refuse_foreign(present.intersection(new.files), ours, self._space)

        files: dict[str, Content] = {}
        if head.created or README not in present:
            files[README] = f"---\ntitle: {json.dumps(self._title)}\nsdk: static\n---\n".encode()
        room = MAX_FILES_PER_COMMIT - len(files) - 1  # The manifest is in every commit.
        changed = [path for path in new.files if not head.holds(path, self._scratch / path)]
        old = [path for path in earlier.files if path in present and path not in new.files]
        self.backlogs.append(_Backlog(len(changed), len(old)))
        self.is_last, self.url = len(changed) + len(old) <= room, head.url
        if len(changed) > room:
            # Only the files in subfolders have a hash in their names.
            changed, removed = [path for path in changed if "/" in path][:room], []
            manifest = Manifest(dict.fromkeys(new.files, PENDING) | earlier.files, earlier.repos)
        else:
            removed, remaining = old[: room - len(changed)], old[room - len(changed) :]
            manifest = Manifest(dict.fromkeys(remaining, PENDING) | new.files, new.repos)
        files |= {path: self._scratch / path for path in changed}
        if files or not manifest.says_the_same(earlier):
            files[MANIFEST] = manifest.encode()
        return Change(files, removed)

    def _built_for(self, head: Head, earlier: Manifest) -> Manifest:
        """Write the site's files to the scratch folder, unless they were built for the edition on show."""
        shown = {path: sha256 for path, sha256 in earlier.files.items() if sha256 != PENDING}
        if self._new.files and shown in (self._built_after, self._new.files):
            return self._new
        edition = next_edition(self._site, earlier, _reader(head), self._space)
        self._built_after, self._new = shown, Manifest({}, edition.repos)
        self.taken_off = edition.taken_off
        for path, content, sha256, _ in site_files(self._site, edition.history, edition.repos.left_off):
            (saved := self._scratch / path).parent.mkdir(exist_ok=True)
            saved.write_bytes(content)
            self._new.files[path] = sha256
        return self._new
