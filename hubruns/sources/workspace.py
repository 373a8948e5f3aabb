"""The resources of one call: the store, its index, the connection to the Hub, and the list of problems."""

from __future__ import annotations

from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from hubruns.analyze import environments
from hubruns.core.board import Unranked
from hubruns.core.errors import HubrunsError, MissingRepoError, OutageError
from hubruns.sources.problems import Problems
from hubruns.sources.selection import Selection
from hubruns.sources.store.logs import Store
from hubruns.sources.visibility import Visibility

if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubruns.sources.commits import RepoRequest
    from hubruns.sources.ledger import Ledger
    from hubruns.sources.store.index import Index
    from hubruns.sources.sync import Syncer


class Workspace:
    """A selection, and all that is opened to read it. Use it in a `with` block.

    Each part is opened on first use, so local runs touch neither the store nor the Hub.
    """

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.problems = Problems()
        self.visibility = Visibility(self)
        self._whole: Workspace | None = None
        self._opened = ExitStack()
        self._opened.callback(selection.finished)
        self._opened.callback(self.visibility.save)

    def __enter__(self) -> Workspace:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @cached_property
    def store(self) -> Store:
        """The folder of downloaded logs."""
        return Store(self.selection.store_folder, self.selection.notice)

    @cached_property
    def index(self) -> Index:
        """The cache of what has been computed from the store."""
        # sqlite3 and the index take 3 ms to import, and local runs need neither.
        from hubruns.sources.store.index import Index

        index = Index(self.store)
        self._opened.callback(index.close)
        return index

    @cached_property
    def ledger(self) -> Ledger:
        """The record of submissions. It is the store's, unless another is assigned before its first use."""
        if self._whole:
            return self._whole.ledger
        # This takes 10 ms to import, and only a deadline or a rename needs it.
        from hubruns.sources.ledger import Ledger

        return Ledger(self.store.root / "submissions.csv", self.store.root / "locks" / "submissions.csv")

    def current_name(self, repo: str) -> str:
        """Follow a repo through the renames that the ledger or the store knows. Other names stay as given."""
        if record := self.ledger.record(repo):
            repo = record.id
        return self._renamed_in_store.get(repo.lower(), repo)

    def former_names(self) -> dict[str, tuple[str, ...]]:
        """Map the present name of each renamed repo to the names that lead to it."""
        self.__dict__.pop("_renamed_in_store", None)
        records = (*self.ledger.records(), *self.index.records()[0])
        former: dict[str, tuple[str, ...]] = {}
        for name in dict.fromkeys(name for record in records for name in record.former_ids):
            if (now := self.current_name(name)).lower() != name.lower():
                former[now] = (*former.get(now, ()), name)
        return former

    @cached_property
    def _renamed_in_store(self) -> dict[str, str]:
        """The present name for each former one in lower case, unless another stored repo has taken that."""
        records = self.index.last_records()
        taken = {record.id.lower() for record in records}
        return {
            n.lower(): record.id for record in records for n in record.former_ids if n.lower() not in taken
        }

    @cached_property
    def syncer(self) -> Syncer | None:
        """The access to the Hub, or None offline."""
        if self.selection.offline:
            return None
        # The Hub's client takes 0.16 s to import, and an offline board needs none.
        from hubruns.sources.sync import Syncer

        syncer = Syncer(self.selection, self.store, self.current_name)
        self._opened.callback(syncer.downloader.close)
        self._opened.callback(syncer.hub.stop.set)
        return syncer

    def with_selection(self, selection: Selection) -> Workspace:
        """Make a workspace for another selection, with its own problems but the same store and ledger."""
        part = Workspace(selection)
        part.store, part.index, part._whole = self.store, self.index, self
        return part

    def env_to_list_under(self, candidates: Sequence[str]) -> str | None:
        """Choose the environment under which something without a behavior is listed as unranked.

        That is the first of `candidates` that `--env` leaves in, or else the first `--env`.
        """
        wanted = [environments.spelled(env) for env in candidates if self.selection.wants(env)]
        return next(iter(wanted or self.selection.envs), None)

    def leave_out_repo(
        self, request: RepoRequest, error: HubrunsError, code: str = "", claim: str | None = None
    ) -> None:
        """Record that a repo gives no run.

        Without a `code`, the kind of error decides it. `claim` is the score on the repo's card.
        """
        record = self.store.record(request.repo)
        name = f"{request.repo}@{request.revision}" if request.revision else request.repo
        about = type(error)(*error.within(f"{name}: "))
        if isinstance(error, OutageError):
            self.problems.add_outage(about)
        if request.named:
            self.problems.add_error(about)
        env = self.env_to_list_under(environments.tagged(record.tags) if record else ())
        if request.place and self.selection.for_site and (record is None or record.gone or request.revision):
            # The Hub has not shown this name to be public, so it is still only the text of a private cell.
            reason, fix = "It names nothing that the Hub shows.", "Check the link, and make the repo public."
            self.problems.unranked.append(Unranked(request.place, env, code or _code(error), reason, fix))
            return
        self.problems.unranked.append(
            Unranked(name, env, code or _code(error), error.cause, error.fix, claim)
        )


def _code(error: HubrunsError) -> str:
    """Return the unranked code for a kind of error."""
    if isinstance(error, MissingRepoError):
        return "not-found"
    return "not-read" if isinstance(error, OutageError) else "unavailable"
