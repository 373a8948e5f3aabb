"""A selection's entries, one for each behavior of each run that may get a row, and their policy files."""

from __future__ import annotations

from dataclasses import dataclass, field

from hubruns.analyze import environments
from hubruns.analyze.board import claim_for
from hubruns.core.board import Entry, Summary, Unranked, View
from hubruns.sources.commits import StoredCommit
from hubruns.sources.pipeline import run_pipeline
from hubruns.sources.policy_files import PolicyLocation
from hubruns.sources.selected import SelectedRun
from hubruns.sources.summaries import IndexReader, RunPages, Summarized
from hubruns.sources.workspace import Workspace


@dataclass(frozen=True)
class Entries:
    """The `entries`, the `runs` that they came from by name, and the policies `without_logs`, if asked for.

    `commits` has each commit that was read, under the name with which its runs' names begin.
    """

    entries: list[Entry] = field(default_factory=list)
    runs: dict[str, SelectedRun[Summarized]] = field(default_factory=dict)
    commits: dict[str, StoredCommit] = field(default_factory=dict)
    without_logs: list[PolicyLocation] = field(default_factory=list)

    def add(self, found: SelectedRun[Summarized] | PolicyLocation) -> None:
        """Add a policy without logs, or a run with an entry for each behavior that `--env` leaves in."""
        if isinstance(found, PolicyLocation):
            self.without_logs.append(found)
            return
        self.runs[found.name] = found
        for summary in found.content.summaries:
            if summary.behavior in found.behaviors:
                self.entries.append(_entry(found, summary))


def collect_entries(
    workspace: Workspace, view: View, pages: RunPages | None = None, with_policies: bool = False
) -> Entries:
    """Fetch and summarize the selection, and record each run that has no behavior as unranked.

    Args:
        workspace: The selection, and where its problems go.
        view: How runs are summarized.
        pages: If given, the runs' pages for a site are added to these.
        with_policies: Return policies that have no logs, instead of recording them as problems.
    """
    reader = IndexReader(workspace, view, pages)
    collected = Entries(commits=reader.commits)
    for found in run_pipeline(workspace, reader, with_policies):
        collected.add(found)
        if isinstance(found, SelectedRun) and (summary := found.content.summaries[0]).behavior is None:
            workspace.problems.unranked.append(_without_behavior(workspace, found, summary))
    return collected


def is_same_training(a: Summary, b: Summary) -> bool:
    """Check whether two summaries are of the same training, whatever their runs are named."""
    for ours, theirs in (
        (a.identity.training, b.identity.training),
        (a.identity.checkpoint, b.identity.checkpoint),
    ):
        if ours and theirs:
            return ours == theirs
    return a._replace(name="", status_file=None) == b._replace(name="", status_file=None)


def _entry(run: SelectedRun[Summarized], summary: Summary) -> Entry:
    """Join a summary to the run's full name and to what the Hub says of its commit."""
    if (commit := run.commit) is None:
        return Entry(run.name, summary, modified=summary.saved)
    snapshot = commit.snapshot
    claim = claim_for(snapshot.claims, summary.behavior, run.content.alone)
    return Entry(run.name, summary, commit.record.id, commit.commit, claim, snapshot.modified, commit.stale)


def _without_behavior(workspace: Workspace, run: SelectedRun[Summarized], summary: Summary) -> Unranked:
    """Build the unranked entry of a run whose logs name no behavior."""
    tags = run.commit.record.tags if run.commit else ()
    env = workspace.env_to_list_under(summary.configured or environments.tagged(tags))
    claim = _entry(run, summary).claim
    return Unranked(
        run.name, env, "no-score", summary.no_score_reason or "", summary.no_score_fix or "", claim
    )
