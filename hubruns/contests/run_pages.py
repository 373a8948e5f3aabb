"""The pages of the submissions that a contest's site ranks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from hubruns.core.board import Board, PageKey, View
from hubruns.core.errors import OutageError
from hubruns.sources.commits import RepoRequest, StoredCommit
from hubruns.sources.repos import commit_outcomes
from hubruns.sources.summaries import IndexReader, RunPages
from hubruns.sources.workspace import Workspace
from hubruns.website.run_page import run_page


class SubmissionPages(Mapping[PageKey, bytes]):
    """The page of each row's commit, under its board's and its own name. Read them while `workspace` is open.

    `boards` pairs each board with the behavior that its rows trained. A commit that neither the store nor
    the Hub has any more gets no page. Raises `OutageError`.
    """

    def __init__(self, workspace: Workspace, boards: Iterable[tuple[Board, str]]) -> None:
        self._pages = RunPages(workspace, run_page)
        rows = [(board, behavior, row) for board, behavior in boards for row in board.rows if row.repo]
        requests = {RepoRequest(row.repo or "", commit=row.revision): None for _, _, row in rows}

        def commits() -> Iterator[StoredCommit]:
            for _, outcome in commit_outcomes(part, list(requests)):
                if isinstance(outcome, OutageError):
                    raise outcome
                if isinstance(outcome, StoredCommit) and outcome.has_logs(part.selection.events):
                    # The commit in its name keeps two submissions of one repo apart.
                    yield outcome._replace(revision=outcome.commit, repeated=True)

        with workspace.with_selection(replace(workspace.selection, envs=())) as part:
            runs: dict[tuple[str | None, str], list[str]] = {}
            for run in IndexReader(part, View(), self._pages)([], commits()):
                for behavior in run.behaviors:
                    runs.setdefault((run.commit and run.commit.commit, behavior.casefold()), []).append(
                        run.name
                    )
        self._keys = {}
        for board, behavior, row in rows:
            own = runs.get((row.revision, behavior.casefold()), [])
            folder = row.name.split("/")[2:]
            if len(named := [name for name in own if len(own) == 1 or name.split("/")[2:] == folder]) == 1:
                self._keys[PageKey(board.env.casefold(), row.name)] = PageKey(behavior.casefold(), named[0])

    def __getitem__(self, key: PageKey) -> bytes:
        return self._pages[self._keys[key]]

    def __iter__(self) -> Iterator[PageKey]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
