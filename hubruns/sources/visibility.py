"""Deciding which names a site may show. No other module decides whether a repo is public enough for that.

The newest knowledge counts. A site may not say which repos it has left off, not even by their hashes, so it
says which it names and as of when. A store says when it last saw each repo public. A repo that the site does
not name can join it only by a sighting that is no older than the site.
"""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Protocol

import msgspec
from msgspec.structs import replace

from hubruns.core.errors import ConflictError, OutageError, RepoError
from hubruns.core.files import replace_file
from hubruns.core.parallel import in_threads
from hubruns.core.repo import Listing, Record
from hubruns.core.wording import counted, listed
from hubruns.sources.addresses import hub_source

if TYPE_CHECKING:
    from hubruns.sources.ledger import Ledger
    from hubruns.sources.problems import Problems
    from hubruns.sources.selection import Selection
    from hubruns.sources.store.index import Index
    from hubruns.sources.store.logs import Store
    from hubruns.sources.sync import Syncer

# "unknown" is a name of which neither the Hub nor the store has ever shown that it is a repo.
# "outdated" is a repo that was public when the store last saw it, but which a newer site does not name.
Status = Literal["public", "private", "gone", "unknown", "outdated"]

_SIGHTINGS = "public.json"
_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*(?=$|[/@])", re.ASCII)
# For more repos than this, listing all of an environment's takes fewer calls than asking about each.
_MOST_ASKED_SINGLY = 50


class SiteRepos(msgspec.Struct, frozen=True):
    """What a site records of the repos that it names. It is published, so it holds no other name.

    Attributes:
        public: Those repos, in lower case.
        as_of: The time of the newest answer from the Hub that the site rests on, in Unix seconds.
        no_repos: The names on the site that only look like a repo's, in lower case.
        left_off: Whether any name was ever withheld from the site.
    """

    public: frozenset[str] = frozenset()
    as_of: float = 0.0
    no_repos: frozenset[str] = frozenset()
    left_off: bool = False


class _Workspace(Protocol):
    """The parts of a `Workspace` that `Visibility` uses. The last four are opened on first use."""

    selection: Selection
    problems: Problems

    def current_name(self, repo: str) -> str: ...

    @property
    def store(self) -> Store: ...
    @property
    def index(self) -> Index: ...
    @property
    def ledger(self) -> Ledger: ...
    @property
    def syncer(self) -> Syncer | None: ...


def repo_in(name: str) -> str | None:
    """Find the repo that a name such as `ada/soccer@v2` or `ada/soccer/run1` would be of, in lower case."""
    found = _REPO.match(name)
    return found[0].lower() if found else None


def repos_named_in(text: str) -> set[str]:
    """Find all that a sentence may name as repos."""
    return {name.rstrip(".") for name in re.findall(r"\w[\w.-]*/\w[\w.-]*", text, re.ASCII)}


class Visibility:
    """Decides on each repo once: by the Hub's answer during this call, or offline by the newest on record.

    Attributes:
        local: The names of the selected local runs, in lower case. Such a name may look like a repo's id.
        typed: Other names that a person chose, such as a match file's players, in lower case.
        hidden: The repos that were withheld.
    """

    def __init__(self, workspace: _Workspace) -> None:
        self._workspace = workspace
        self._status: dict[str, Status] = {}
        self._sites: list[SiteRepos] = []
        # Every answer of this call gets one time, so that none of them seems older than its own site.
        self._began = time.time()
        self._answered: set[str] = set()
        self.local: set[str] = set()
        self.typed: set[str] = set()
        self.hidden: set[str] = set()

    def remember(self, asked_for: str, answer: Listing | Record) -> None:
        """Remember what the Hub has just said of a repo, which may have been asked for under a former id."""
        for repo in (asked_for, answer.id):
            self._status[repo.lower()] = "private" if answer.private else "public"
            self._answered.add(repo.lower())

    def save(self) -> None:
        """Record in the store when this call saw repos public. A lost record can only keep a repo off."""
        if self._answered:
            seen = {repo: self._seen(repo) for repo in self._answered if self._status.get(repo) == "public"}
            others = {repo: at for repo, at in self._read_sightings().items() if repo not in self._answered}
            with suppress(OSError):
                replace_file(self._workspace.store.root / _SIGHTINGS, msgspec.json.encode(others | seen))

    def recall(self, site: SiteRepos) -> None:
        """Take in what a site knows. Call it before the ranking, and again before the site is replaced.

        Raises `ConflictError` if a repo that has been taken for public can no longer be.
        """
        if site in self._sites or not self._workspace.selection.hide_private:
            return
        self._sites.append(site)
        doubted = {repo for repo, was in self._status.items() if was == "public" and self._is_outdated(repo)}
        self._status = {repo: status for repo, status in self._status.items() if repo not in doubted}
        self._look_up(doubted)
        doubted |= self.repos_of(self.taken_for_repos(self.typed)) - self.hidden
        if lost := sorted(repo for repo in doubted if self._status.get(repo) != "public"):
            raise ConflictError(
                f"A newer build may have left {listed(lost)} off the site, which stays as it is.",
                "Run again.",
            )

    def site_repos(self, earlier: SiteRepos, names: Collection[str], took_off: bool) -> SiteRepos:
        """Make the record of a site that shows these `names`. `took_off` says whether it has lost a repo."""
        public = frozenset(repo for repo in self.repos_of(names) if self._status.get(repo) == "public")
        # The store does not say when it learned that a repo is not public, only that it was before now.
        as_of = max(earlier.as_of, self._began if took_off else 0.0, *map(self._seen, public))
        no_repos = frozenset(name.casefold() for name in names if self.is_local_or_typed(name))
        return SiteRepos(public, as_of, no_repos, earlier.left_off or bool(self.hidden))

    def taken_for_repos(self, typed: Iterable[str]) -> set[str]:
        """Pick the typed names that a site has as repos, and those that may be ones that it has left off.

        To anyone who may not read it, the Hub says the same of a private repo as of a name that is none.
        """
        return {
            name
            for name, repo in self._repos(typed).items()
            for site in self._sites
            if repo in site.public or (site.left_off and name.casefold() not in site.no_repos)
        }

    def withheld(self, names: Iterable[str], typed: Iterable[str] = ()) -> set[str]:
        """Pick the names that must stay off the site.

        One of `names` stays off unless it is a local run's or its repo is known to be public. One that is
        only `typed` need be no repo at all, so it stays off only if it is known as one that is not public.
        """
        repos, maybe = self._repos(names), self._repos(typed)
        self.typed |= {name.casefold() for name in maybe}
        self.typed -= {name.casefold() for name in repos}
        if not self._workspace.selection.hide_private or not (repos or maybe):
            return set()
        self._look_up(set(repos.values()), set(maybe.values()))
        found = {name: repo for name, repo in repos.items() if self._status[repo] != "public"}
        shown = ("public", "unknown", None)
        found |= {name: repo for name, repo in maybe.items() if self._status.get(repo) not in shown}
        self.hidden.update(found.values())
        return set(found)

    def confirm(self, repos: Iterable[str]) -> None:
        """Check with the Hub that these repos are still public, if a site may come to name them."""
        if self._workspace.selection.hide_private:
            self._look_up({repo.lower() for repo in repos})

    def record(self, repo: str) -> Record | None:
        """Read a repo's record from the store, marked as gone if newer knowledge doubts that it is public."""
        record = self._workspace.store.record(repo)
        doubted = self._status.get(repo.lower()) in ("gone", "outdated")
        return replace(record, gone=True) if record and doubted else record

    def is_local_or_typed(self, name: str) -> bool:
        """Check whether a name that was shown looks like a repo's, but was a local run's or was typed."""
        key = name.casefold()
        if (key not in self.local and key not in self.typed) or (repo := repo_in(name)) is None:
            return False
        return key in self.local or self._status.get(repo, "unknown") == "unknown"

    def notices(self) -> list[str]:
        """List sentences that say what was withheld, and how to show it."""
        private, gone, outdated, unknown = (
            sorted(repo for repo in self.hidden if self._status[repo] == status)
            for status in ("private", "gone", "outdated", "unknown")
        )
        notices = []
        if private:
            notices.append(
                f"{counted(len(private), 'private repo')} left off the site. "
                "--include-private puts private repos on it."
            )
        if gone:
            notices.append(f"Left off the site, as private or deleted: {listed(gone)}.")
        if outdated:
            notices.append(
                f"Left off the site, which is newer than what the store knows of them: {listed(outdated)}. "
                "Run without --offline, or fetch them again, to learn whether they are still public."
            )
        if unknown:
            online = "Run without --offline to ask the Hub. " if self._workspace.selection.offline else ""
            notices.append(
                f"Left off the site, as not known to be public: {listed(unknown)}. {online}"
                "For local runs, give their folder as a source. --include-private shows every name."
            )
        return notices

    def repos_of(self, names: Iterable[str]) -> set[str]:
        """Find the repos that these names would be of, in lower case."""
        return set(self._repos(names).values())

    def _repos(self, names: Iterable[str]) -> dict[str, str]:
        """Map each name that looks like a repo's, and is no local run's, to that repo."""
        return {name: repo for name in names if (repo := repo_in(name)) and name.casefold() not in self.local}

    def _look_up(self, repos: set[str], maybe: Collection[str] = ()) -> None:
        """Find the status of `repos`, and of `maybe`: all of those with a token, else the stored ones."""
        syncer = self._workspace.syncer if repos or maybe else None
        # Without a token, the Hub says the same of a private repo as of a name that is none.
        asks_all = syncer is not None and syncer.hub.logged_in
        new = (repos | {repo for repo in maybe if asks_all or self._stored(repo)}) - self._status.keys()
        if syncer and self._workspace.problems.complete:
            self._ask_hub(syncer, sorted(filter(hub_source, new)))
        for repo in new - self._status.keys():
            self._status[repo] = self._stored_status(repo, online=syncer is not None)

    def _stored_status(self, repo: str, online: bool) -> Status:
        """Tell what is on record of a repo. If we are `online`, the Hub has not shown it."""
        record = self._stored(repo)
        if record is None and not any(repo in site.public for site in self._sites):
            return "unknown"
        if record and record.private:
            return "private"
        if online or (record and record.gone):
            return "gone"
        ids = {repo, record.id.lower()} if record else {repo}
        return "outdated" if all(map(self._is_outdated, ids)) else "public"

    def _is_outdated(self, repo: str) -> bool:
        """Check whether a site that does not name a repo is newer than the last sighting of it."""
        return any(repo not in site.public and self._seen(repo) < site.as_of for site in self._sites)

    def _seen(self, repo: str) -> float:
        """Return when the Hub last showed a repo as public, or 0 if that is not on record."""
        return self._began if repo in self._answered else self._sightings.get(repo, 0.0)

    @cached_property
    def _sightings(self) -> dict[str, float]:
        return self._read_sightings()

    def _read_sightings(self) -> dict[str, float]:
        """Read when earlier calls last saw each repo public, by its id in lower case."""
        try:
            content = (self._workspace.store.root / _SIGHTINGS).read_bytes()
            return msgspec.json.decode(content, type=dict[str, float])
        except (OSError, ValueError, msgspec.DecodeError):
            return {}

    def _ask_hub(self, syncer: Syncer, repos: list[str]) -> None:
        """Ask the Hub about repos, and store its answers. An outage makes the board incomplete."""
        workspace, are_many = self._workspace, len(repos) > _MOST_ASKED_SINGLY
        known = syncer.find_listings(repos)[0] if are_many else {}

        def ask(repo: str) -> Listing:
            listing = known.get(repo) or syncer.describe(repo)
            if workspace.store.record(listing.id):
                workspace.store.update(listing.id, lambda record: replace(record, private=listing.private))
            return listing

        for repo, answer in in_threads(ask, repos, workspace.selection.jobs):
            if isinstance(answer, RepoError):
                syncer.mark_gone(repo)
            elif isinstance(answer, OutageError):
                cause = f"Whether {repo} is public is not known. {answer.cause}"
                workspace.problems.add_outage(OutageError(cause, answer.fix))
            elif isinstance(answer, Exception):
                raise answer
            else:
                self.remember(repo, answer)

    def _stored(self, repo: str) -> Record | None:
        """Find the record of a repo, which may have been renamed since."""
        return self._records.get(repo) or self._records.get(self._workspace.current_name(repo).lower())

    @cached_property
    def _records(self) -> dict[str, Record]:
        """The stored repos by their ids in lower case."""
        index = self._workspace.index
        # Online, this very call has changed records. Offline, a second look at 10,000 would take 0.05 s.
        stored = index.last_records() if self._workspace.selection.offline else index.records()[0]
        records = {record.id.lower(): record for record in stored}
        # A contest's folder has a ledger of its own, which may be newer than the store.
        ledger = self._workspace.ledger
        for record in (each for each in ledger.records() if each.private or each.gone):
            repo, looks = record.id.lower(), ledger.history(record.id).looks
            if looks and looks[-1].time >= self._seen(repo):
                records[repo] = record
        return records
