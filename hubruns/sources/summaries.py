"""Reading a selection as the summaries that boards need: from the index, or else by parsing.

On the same pass it makes the runs' pages, if a site asks for them.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

from hubruns.core.board import PageKey, Summary, View
from hubruns.core.files import RunFiles
from hubruns.core.options import Progress
from hubruns.core.parallel import Failure, in_processes
from hubruns.core.run import Behavior, Run
from hubruns.sources.commits import StoredCommit
from hubruns.sources.repos import check_intact, restore_if_damaged
from hubruns.sources.selected import SelectedRun, commit_of, log_failure, read_run, unreadable_run
from hubruns.sources.store.index import CommitKey, commit_key
from hubruns.sources.store.packing import pack_run, unpack_run
from hubruns.sources.workspace import Workspace

# Makes the page of one behavior of a run, or of a run that has none. Workers call it, so it must pickle.
MakePage = Callable[[Run, Behavior | None], bytes]


class Summarized(NamedTuple):
    """One run's summaries, one for each behavior. `alone` is true if it has the only behavior of its repo.

    For a run in a repo, a summary's name leaves the repo out: it is "" or "/folder".
    """

    summaries: Sequence[Summary]
    alone: bool


def summarize_selected(workspace: Workspace, selected: SelectedRun[Run]) -> SelectedRun[Summarized]:
    """Summarize a run that has been read whole, as an `IndexReader` would in the default view."""
    run, is_only_run = _within_repo(workspace, selected.content, selected.commit)
    result = _run_job(_Job([run], View()))
    result.log_failures(selected.name.removesuffix(run.name))
    content = Summarized(result.summaries, alone=is_only_run and len(result.summaries) == 1)
    return SelectedRun(
        selected.name, selected.behaviors, selected.configured, content, selected.commit, selected.files
    )


def _within_repo(
    workspace: Workspace, run: RunFiles | Run, commit: StoredCommit | None
) -> tuple[RunFiles | Run, bool]:
    """Take the repo's id off the name of a run from `commit`, and tell whether it is the only run there."""
    in_repo = commit.runs(workspace.store, workspace.selection.events, "") if commit else []
    folder = run.origin.folder if isinstance(run, Run) and run.origin else None
    names = (each.name for each in in_repo if each.layout.folder == folder and run.name.endswith(each.name))
    return replace(run, name=next(names, run.name)), len(in_repo) <= 1


class _IndexedPage(NamedTuple):
    """Where the index keeps a page: under its commit, and the run's name within the repo."""

    commit: StoredCommit
    key: CommitKey
    page: PageKey


class RunPages(Mapping[PageKey, bytes]):
    """A site's pages, by behavior and the run's full name. Read them while `workspace` is open.

    Pages come from the index one at a time, so they need not all fit in memory.
    """

    def __init__(self, workspace: Workspace, make_page: MakePage) -> None:
        self.make_page = make_page
        self._workspace = workspace
        self._pages: dict[PageKey, bytes | _IndexedPage] = {}

    def add_indexed(self, commit: StoredCommit, key: CommitKey, summaries: Iterable[Summary]) -> None:
        """Add the pages that the index has for a commit, without reading them."""
        for summary in summaries:
            page = PageKey((summary.behavior or "").casefold(), summary.name)
            self._pages[PageKey(page.behavior, commit.run_name + page.run)] = _IndexedPage(commit, key, page)

    def add_in_memory(self, prefix: str, pages: Mapping[PageKey, bytes]) -> None:
        """Add pages that the index does not have, with `prefix` before their runs' names."""
        self._pages |= {PageKey(key.behavior, prefix + key.run): page for key, page in pages.items()}

    def __getitem__(self, key: PageKey) -> bytes:
        found = self._pages[key]
        if isinstance(found, bytes):
            return found
        return self._workspace.index.page(found.key, found.page) or self._make_again(found)

    def __iter__(self) -> Iterator[PageKey]:
        return iter(self._pages)

    def __len__(self) -> int:
        return len(self._pages)

    def _make_again(self, lost: _IndexedPage) -> bytes:
        """Make a page that the index has lost, because it was damaged or another process pruned it."""
        runs = lost.commit.runs(self._workspace.store, lost.key.events, "")
        result = _run_job(_Job([each for each in runs if each.name == lost.page.run], None, self.make_page))
        result.log_failures(lost.commit.run_name)
        return result.pages[lost.page]


class _PendingCommit(NamedTuple):
    """A commit whose job is under way, and the summaries that the index had for it, if any."""

    commit: StoredCommit
    key: CommitKey
    known: list[Summary] | None


class IndexReader:
    """The pipeline's reader for summaries in one `view`. It adds what it has to parse to the index.

    With `pages`, it adds each run's page to those. `commits` has each commit that was read, under the name
    with which its runs' names begin. `uncertain` has those names where reading met an error that may pass.
    """

    def __init__(self, workspace: Workspace, view: View, pages: RunPages | None = None) -> None:
        self._workspace = workspace
        self._view = view
        self._pages = pages
        self._make_page = None if pages is None else pages.make_page
        self._runs: list[SelectedRun[Summarized]] = []
        self.commits: dict[str, StoredCommit] = {}
        self.uncertain: set[str] = set()

    def __call__(
        self, local: Sequence[RunFiles | Run], commits: Iterator[StoredCommit]
    ) -> list[SelectedRun[Summarized]]:
        """Summarize the local and loaded runs, and then each commit as it arrives."""
        self._read_local(local)
        pending: deque[_PendingCommit] = deque()
        jobs = self._jobs(commits, pending)
        for job, outcome in in_processes(_run_job, jobs, self._workspace.selection.processes):
            self._finish(pending.popleft(), job, outcome)
        return self._runs

    def _read_local(self, runs: Sequence[RunFiles | Run]) -> None:
        """Summarize local and loaded runs, which the index never keeps."""
        workspace, selection = self._workspace, self._workspace.selection
        commits = [commit_of(workspace, run) if isinstance(run, Run) else None for run in runs]
        sources = list(map(partial(_within_repo, workspace), runs, commits))
        jobs = [_Job([source], self._view, self._make_page) for source, _ in sources]
        outcomes = (outcome for _, outcome in in_processes(_run_job, jobs, selection.processes))
        for run, commit, (source, is_only_run), outcome in zip(runs, commits, sources, outcomes, strict=True):
            result = self._failed([source], outcome) if isinstance(outcome, Failure) else outcome
            prefix = run.name.removesuffix(source.name)
            result.log_failures(prefix)
            if self._pages is not None:
                self._pages.add_in_memory(prefix, result.pages)
            content = Summarized(result.summaries, alone=is_only_run and len(result.summaries) == 1)
            self._add_run(prefix, content, commit, run if isinstance(run, RunFiles) else None)
            selection.progress(Progress("runs", len(self._runs), len(runs)))

    def _jobs(self, commits: Iterator[StoredCommit], pending: deque[_PendingCommit]) -> Iterator[_Job]:
        """Add the commits that the index has. For each other one, yield a job and add it to `pending`."""
        workspace = self._workspace
        for commit in commits:
            key = commit_key(commit.record, commit.commit, workspace.selection.events)
            known = workspace.index.summaries(key, self._view)
            make_page = self._make_page if self._make_page and not workspace.index.has_pages(key) else None
            if known is not None and not make_page:
                self._add_commit(commit, key, known)
                continue
            packed = workspace.index.packed_runs(key)
            if packed is None:
                restore_if_damaged(workspace, commit)
            view = self._view if known is None else None
            pending.append(_PendingCommit(commit, key, known))
            yield _Job(packed or self._files(commit), view, make_page, pack=packed is None)

    def _finish(self, pending: _PendingCommit, job: _Job, outcome: _JobResult | Failure) -> None:
        """Add a commit's runs from the outcome of its job, and keep that in the index if it may be."""
        commit, key, known = pending
        # This is checked after parsing, since another process may have replaced the commit meanwhile.
        if job.pack and not check_intact(self._workspace, commit):
            return
        result = self._failed(self._files(commit), outcome) if isinstance(outcome, Failure) else outcome
        result.log_failures(commit.run_name)
        if not result.cacheable:
            self.uncertain.add(commit.run_name)
        summaries = {} if known is not None else {self._view: result.summaries}
        indexed = result.cacheable and self._workspace.index.add(
            key, commit.record.commits, result.packed, summaries, result.pages
        )
        self._add_commit(commit, key, result.summaries if known is None else known)
        if self._pages is not None and not indexed:
            self._pages.add_in_memory(commit.run_name, result.pages)

    def _failed(self, runs: Sequence[RunFiles | Run], failure: Failure) -> _JobResult:
        """Build the result of a job that failed as a whole, as it does when its worker dies."""
        result = _JobResult()
        for run in runs:
            result.add_unreadable(run, failure, _Job(runs, self._view))
        return result

    def _files(self, commit: StoredCommit) -> list[RunFiles]:
        """List a commit's runs, named without the repo, so that the index serves it under any name."""
        return commit.runs(self._workspace.store, self._workspace.selection.events, "")

    def _add_commit(self, commit: StoredCommit, key: CommitKey, summaries: Sequence[Summary]) -> None:
        """Add a commit, its runs and their pages to what has been read."""
        name = commit.run_name
        self.commits[name] = commit
        if self._pages is not None:
            self._pages.add_indexed(commit, key, summaries)
        for _, own in groupby(summaries, lambda summary: summary.name):
            self._add_run(name, Summarized(list(own), alone=len(summaries) == 1), commit)

    def _add_run(
        self, prefix: str, content: Summarized, commit: StoredCommit | None, files: RunFiles | None = None
    ) -> None:
        """Add a run, with `prefix` before its name."""
        first = content.summaries[0]
        behaviors = [summary.behavior for summary in content.summaries if summary.behavior]
        self._runs.append(
            SelectedRun(prefix + first.name, behaviors, first.configured, content, commit, files)
        )


class _Job(NamedTuple):
    """A worker's task: one commit's runs, or one local run.

    Attributes:
        runs: Files to parse, packed runs from the index, or runs that are loaded already.
        view: How to summarize them, or None for no summaries.
        make_page: What makes their pages, or None for no pages.
        pack: Whether to pack them for the index.
    """

    runs: Sequence[RunFiles | bytes | Run]
    view: View | None
    make_page: MakePage | None = None
    pack: bool = False


@dataclass
class _JobResult:
    """What a job made, and its `failures` by run name. `cacheable` is false after an error that may pass."""

    summaries: list[Summary] = field(default_factory=list)
    pages: dict[PageKey, bytes] = field(default_factory=dict)
    packed: list[bytes] | None = None
    cacheable: bool = True
    failures: dict[str, Failure] = field(default_factory=dict)

    def add(self, run: Run, job: _Job) -> None:
        """Add what `job` asks for of one run."""
        # This takes 9 ms to import, and a warm board runs no job.
        from hubruns.analyze.summary import summarize

        summaries = [] if job.view is None else summarize(run, job.view)
        if make_page := job.make_page:
            self.pages |= {PageKey(b.name.casefold(), run.name): make_page(run, b) for b in run.behaviors}
            if not run.behaviors:
                self.pages[PageKey("", run.name)] = make_page(run, None)
        self.summaries += summaries
        self.cacheable = self.cacheable and not run.read_failed
        if self.packed is not None:
            try:
                self.packed.append(pack_run(run))
            except ValueError:
                self.packed = None

    def add_unreadable(self, source: RunFiles | Run, failure: Failure, job: _Job) -> None:
        """Add a run that says that `source` could not be read."""
        self.add(unreadable_run(source, failure, Run), job)
        self.cacheable = False
        self.failures[source.name] = failure

    def log_failures(self, prefix: str) -> None:
        """Log each failure's traceback, with `prefix` before the run's name."""
        for name, failure in self.failures.items():
            log_failure(prefix + name, failure)


def _run_job(job: _Job) -> _JobResult:
    """Read a job's runs and make what it asks for. A run that fails costs only itself."""
    result = _JobResult(packed=[] if job.pack else None)
    for source in job.runs:
        if isinstance(source, bytes):
            result.add(unpack_run(source, Run), job)
            continue
        try:
            result.add(source if isinstance(source, Run) else read_run(source, Run), job)
        except Exception as error:
            result.add_unreadable(source, Failure.of(error), job)
    return result
