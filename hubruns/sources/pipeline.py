"""The path that every command takes from a selection to runs: select, fetch, parse, judge."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from hubruns.analyze import environments
from hubruns.core.board import Unranked
from hubruns.core.errors import HubrunsError, Message, UsageError
from hubruns.core.files import RunFiles
from hubruns.core.run import Run
from hubruns.core.wording import suggestion
from hubruns.sources.addresses import HubSource, SourceError, classify
from hubruns.sources.commits import RepoRequest, StoredCommit
from hubruns.sources.policy_files import PolicyLocation, locations_without_logs
from hubruns.sources.repos import fetch_repos
from hubruns.sources.search import search
from hubruns.sources.selected import SelectedRun
from hubruns.sources.workspace import Workspace

T = TypeVar("T")


# A reader parses and judges the local runs, and the commits as they arrive, each with `read_run`.
# `runs.py` has the one that gives whole runs, and `summaries.py` the one that goes through the index.
Reader = Callable[[Sequence[RunFiles | Run], Iterator[StoredCommit]], Iterable[SelectedRun[T]]]


def run_pipeline(
    workspace: Workspace, read: Reader[T], with_policies: bool = False
) -> Iterator[SelectedRun[T] | PolicyLocation]:
    """Yield the selection's runs. Whatever gives no run is recorded in the workspace's problems.

    With `with_policies`, the policy files and repos that have no logs are yielded after the runs, instead of
    being recorded as problems.
    """
    # 1. Select: find the local runs, and the repos that are named, in the roster, or found by the search.
    paths, loaded, named = _classify_sources(workspace)
    local, policies = _find_local(workspace, paths, loaded, with_policies)
    requests = named + _listed_repos(workspace)
    due, before = workspace.selection.due, workspace.selection.before
    if due is not None and (before is None or before > due):
        # The ledger takes 10 ms to import, and a board without a deadline needs none of it.
        from hubruns.sources.submissions import requests_at_deadline

        if local or policies:
            workspace.selection.notice("Local runs have no commits, so the deadline does not limit them.")
        requests = requests_at_deadline(workspace, requests) if requests else []

    # 2. Fetch: bring each repo's logs into the store. Downloads go on while earlier commits are read.
    def commits() -> Iterator[StoredCommit]:
        for commit in fetch_repos(workspace, requests, allow_without_logs=with_policies):
            if commit.has_logs(workspace.selection.events):
                yield commit
            else:
                policies.extend(locations_without_logs(commit))

    # 3. Parse the logs, and 4. judge the runs.
    runs = read(local, commits())

    yield from _filter_by_env(workspace, runs)
    yield from policies


def _classify_sources(workspace: Workspace) -> tuple[list[Path], list[Run], list[RepoRequest]]:
    """Sort the selection's sources into local paths, runs that were loaded before, and repos."""
    selection = workspace.selection
    if selection.empty:
        raise UsageError(
            "Nothing is selected.", Message("Give a folder, a file or user/repo, or use --env or --author.")
        )
    paths: list[Path] = []
    requests = list(selection.requests)
    loaded: dict[str, Run] = {}
    for source in selection.sources:
        if isinstance(source, Run):
            if loaded.setdefault(source.name, source) is not source:
                raise UsageError(
                    f"Two of the runs are called {source.name}.",
                    "Load them in one call, which names them apart.",
                )
            continue
        try:
            found = classify(source)
        except SourceError as error:
            _record_failed_source(workspace, str(source), error)
            continue
        if isinstance(found, HubSource):
            requests.append(RepoRequest(found.repo, found.revision, named=True))
        else:
            paths.append(found)
    if paths and selection.before is not None:
        raise UsageError(
            Message("--before goes by commits, which local runs lack."), "Use it with repos on the Hub."
        )
    if loaded and selection.before is not None:
        raise UsageError(Message("--before cannot take a loaded run back in time."), "Give the repos' ids.")
    return paths, list(loaded.values()), requests


def _find_local(
    workspace: Workspace, paths: Sequence[Path], loaded: Sequence[Run], with_policies: bool
) -> tuple[list[RunFiles | Run], list[PolicyLocation]]:
    """Return the runs below `paths` followed by the `loaded` ones, and the policy files outside any run."""
    selection = workspace.selection
    runs: list[RunFiles | Run] = []
    policies: list[PolicyLocation] = []
    if paths:
        # Recognizing log files takes 20 ms to import, and a board of the store needs none of it.
        from hubruns.sources.folders import local_runs
        from hubruns.sources.lone_policies import separate_policies

        if with_policies:
            paths, policies = separate_policies(paths, selection.events)
        runs += local_runs(
            paths, selection.events, selection.publishing, partial(_record_failed_source, workspace)
        )
    runs += loaded
    workspace.visibility.local |= {run.name.casefold() for run in runs if not run.repo}
    workspace.visibility.local |= {policy.name.casefold() for policy in policies}
    return runs, policies


def _listed_repos(workspace: Workspace) -> list[RepoRequest]:
    """Return the repos in the file of `--from`, and those that `--env`, `--author` and `--tag` find."""
    requests = []
    if workspace.selection.from_file:
        # The roster's parser takes 14 ms to import, and a warm board seldom has a roster.
        from hubruns.sources.rosters import roster_repos

        requests += roster_repos(workspace)
    if workspace.selection.searches:
        requests += search(workspace)
    return requests


def _record_failed_source(workspace: Workspace, source: str, error: SourceError) -> None:
    """Record an error with the whole path, and an unranked entry, which may be published, with its end."""
    workspace.problems.add_error(error.problem.about(source))
    name = Path(source).name or source
    workspace.problems.unranked.append(
        Unranked(name, None, "no-run", error.problem.about(name).cause, error.fix)
    )


def _filter_by_env(workspace: Workspace, runs: Iterable[SelectedRun[T]]) -> Iterator[SelectedRun[T]]:
    """Keep the runs, and of each the behaviors, that `--env` asks for. Record an error if none is left."""
    selection = workspace.selection
    others: set[str] = set()
    accounted_for = False
    for run in runs:
        # A run is of the environments of its behaviors, else of its configured ones, else of its tags.
        envs = run.behaviors or run.configured or _tagged(run)
        if not selection.envs or any(map(selection.wants, envs)):
            accounted_for = True
            if len(run.behaviors) > 1:
                run.behaviors = list(filter(selection.wants, run.behaviors))
            yield run
        elif run.commit and not run.commit.named:
            accounted_for = True
            workspace.problems.unranked.append(_of_other_environment(workspace, run, envs))
        else:
            others.update(envs)
    if others and not accounted_for:
        near = "".join(suggestion(env, others) for env in selection.envs)
        fix = f"{near}There are: {', '.join(sorted(others)[:8])}."
        workspace.problems.add_error(HubrunsError(f"No run is of {' or '.join(selection.envs)}.", fix))


def _tagged(run: SelectedRun[T]) -> list[str]:
    """List the environments in the tags of a run's repo."""
    return environments.tagged(run.commit.record.tags) if run.commit else []


def _of_other_environment(workspace: Workspace, run: SelectedRun[T], envs: Sequence[str]) -> Unranked:
    """Explain why a repo that a search or a roster selected is not on the board: its logs are of `envs`."""
    wanted = " or ".join(workspace.selection.envs)
    reason = f"Its logs are of {', '.join(envs[:5]) or 'no behavior'}, not of {wanted}."
    fix = "Upload the right run, or give the behavior the environment's name."
    return Unranked(run.name, workspace.env_to_list_under(_tagged(run)), "other-environment", reason, fix)
