"""Reading a selection as whole runs, with their curves, in the order of their names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from hubruns.core.files import RunFiles
from hubruns.core.options import Progress
from hubruns.core.parallel import Failure, in_processes
from hubruns.core.run import AnyRun, Origin, Run
from hubruns.sources.commits import StoredCommit
from hubruns.sources.pipeline import run_pipeline
from hubruns.sources.policies import played_score, with_equal_weights
from hubruns.sources.policy_files import PolicyLocation
from hubruns.sources.repos import check_intact, restore_if_damaged
from hubruns.sources.selected import SelectedRun, commit_of, log_failure, read_run, unreadable_run
from hubruns.sources.workspace import Workspace


def whole_runs(
    workspace: Workspace, run_type: type[AnyRun], every_behavior: bool = False, for_cards: bool = False
) -> Iterator[SelectedRun[AnyRun]]:
    """Yield the selection's runs as `run_type`, sorted by name, with a few in memory at a time.

    `--env` also takes the other behaviors and their findings out of a run, unless `every_behavior`.
    Where the store does not know which of a repo's weights are equal, the Hub is asked if the repo was
    named, or `for_cards`.
    """
    for selected in run_pipeline(workspace, partial(_read, workspace, run_type, for_cards)):
        assert isinstance(selected, SelectedRun)
        run = selected.content
        if not every_behavior and len(selected.behaviors) < len(run.behaviors):
            selected.content = replace(
                run,
                behaviors=tuple(b for b in run.behaviors if b.name in selected.behaviors),
                findings=tuple(f for f in run.findings if f.behavior in (None, *selected.behaviors)),
            )
        yield selected


def runs_and_policies(workspace: Workspace) -> Iterator[SelectedRun[Run] | PolicyLocation]:
    """Yield the selection's runs with all their behaviors, and then its policies that have no logs."""
    return run_pipeline(workspace, partial(_read, workspace, Run, False), with_policies=True)


def _read(
    workspace: Workspace,
    run_type: type[AnyRun],
    for_cards: bool,
    local: Sequence[RunFiles | Run],
    commits: Iterator[StoredCommit],
) -> Iterator[SelectedRun[AnyRun]]:
    """Parse and judge whole runs. This is the pipeline's reader once its first three arguments are bound."""
    selection = workspace.selection
    located = [(each, commit_of(workspace, each) if isinstance(each, Run) else None) for each in local]
    for commit in commits:
        restore_if_damaged(workspace, commit)
        if check_intact(workspace, commit):
            if commit.named or for_cards:
                commit = with_equal_weights(workspace, commit)
            runs = commit.runs(workspace.store, selection.events, commit.run_name)
            located += ((files, commit) for files in runs)
    located.sort(key=lambda pair: pair[0].name.split("/"))
    unread = [each for each, _ in located if isinstance(each, RunFiles)]
    parsed = in_processes(partial(read_run, run_type=run_type), unread, selection.processes)
    for done, (origin, source) in enumerate(located, 1):
        if isinstance(origin, Run):
            files, run = None, cast(AnyRun, origin)
        else:
            files, outcome = next(parsed)
            if isinstance(outcome, Failure):
                log_failure(files.name, outcome)
                outcome = unreadable_run(files, outcome, run_type)
            run = replace(outcome, origin=_origin(files, source))
            if source and source.snapshot.played:
                played = partial(played_score, workspace, source, replace(files.layout, weights=run.weights))
                run = replace(run, behaviors=tuple(replace(b, played=played(b.name)) for b in run.behaviors))
        selection.progress(Progress("runs", done, len(located)))
        yield SelectedRun(run.name, [b.name for b in run.behaviors], run.configured, run, source, files)


def _origin(files: RunFiles, commit: StoredCommit | None) -> Origin:
    """Describe where a run came from, as the commands that its findings suggest should name it."""
    if commit:
        return Origin(files.layout.folder, commit.record.id, commit.revision, commit.commit)
    return files.local_origin()
