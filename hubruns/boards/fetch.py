"""`hubruns.fetch`, and its result."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from hubruns.boards.copies import mark_copies
from hubruns.boards.entries import collect_entries
from hubruns.boards.load import Run
from hubruns.core.board import Unranked, View
from hubruns.core.files import RunFiles
from hubruns.core.options import SelectionOptions
from hubruns.sources.addresses import as_hub_url
from hubruns.sources.public import takes_options
from hubruns.sources.selected import read_run
from hubruns.sources.selection import Source, flattened, select
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class FetchedRepo:
    """A repo whose logs, as of the commit `revision`, lie in `folder`."""

    name: str
    revision: str
    folder: Path


@dataclass(frozen=True)
class Fetched:
    """The `repos` that are now in the store, and in `unranked` those that gave no run."""

    repos: tuple[FetchedRepo, ...]
    unranked: tuple[Unranked, ...] = ()
    complete: bool = True
    errors: tuple[str, ...] = ()
    _files: tuple[RunFiles, ...] = field(default=(), repr=False, compare=False)

    @cached_property
    def runs(self) -> tuple[Run, ...]:
        """The runs of the repos if all were named one by one, and none after a search."""
        return tuple(read_run(files, Run) for files in self._files)

    def _repr_html_(self) -> str:
        """Show the repos as a table in a notebook."""
        # These take 15 ms to import, and only a notebook needs them.
        from hubruns.boards.notebook import MAX_NOTEBOOK_ROWS, left_out
        from hubruns.boards.upkeep import stored_line
        from hubruns.report.blocks import Block, Table, as_html

        rows = [(repo.name, repo.revision[:7]) for repo in self.repos[:MAX_NOTEBOOK_ROWS]]
        blocks: list[Block] = [stored_line(len(self.repos)), Table(("Repo", "Commit"), rows)]
        return as_html(chain(blocks, left_out(self.unranked, self.complete)))


@takes_options(SelectionOptions)
def fetch(*sources: Source, **options: Unpack[SelectionOptions]) -> Fetched:
    """Download the logs of Hub repos into the store, unless it has them, and index them for boards.

    Args:
        sources: Hub ids or URLs, or lists of those.

    Returns:
        The repos that are now in the store, each with its commit and its folder.
    """
    addresses = [as_hub_url(source) for source in flattened(sources)]
    with Workspace(select(addresses, options)) as workspace:
        collected = collect_entries(workspace, View())
        # This asks the Hub what an offline board will need to know about copies.
        mark_copies(workspace, collected)
    problems, commits = workspace.problems, dict(sorted(collected.commits.items()))
    if not commits:
        problems.raise_errors()
    repos = tuple(
        FetchedRepo(name, commit.commit, workspace.store.folder(commit.record.id, commit.commit))
        for name, commit in commits.items()
    )
    named = commits.values() if len(commits) <= len(addresses) else ()
    events = workspace.selection.events
    files = tuple(run for commit in named for run in commit.runs(workspace.store, events, commit.run_name))
    return Fetched(repos, problems.unranked_by_name(), problems.complete, problems.messages, files)
