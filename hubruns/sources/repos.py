"""Getting each requested repo's commit, from the Hub or from the store, and recording those that fail."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from hubruns.analyze.board import claim_for
from hubruns.core.errors import HubrunsError, Message, MissingRepoError, OutageError, RepoError
from hubruns.core.options import Progress
from hubruns.core.parallel import in_threads
from hubruns.core.repo import MISSING_FILE, Record
from hubruns.core.wording import iso_time
from hubruns.sources.commits import RepoRequest, StoredCommit, from_store
from hubruns.sources.policy_files import locations_without_logs
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.sources.sync import Syncer

_log = logging.getLogger(__name__)

NO_LOGS = ("It has no ML-Agents logs.", "Upload the run's whole folder, with run_logs/.")

Outcomes = Iterator[tuple[RepoRequest, StoredCommit | Exception]]


def fetch_repos(
    workspace: Workspace, requests: Iterable[RepoRequest], allow_without_logs: bool = False
) -> Iterator[StoredCommit]:
    """Yield each requested commit once, as it becomes ready, and record a problem for each that fails.

    A repo without logs fails too, unless it has a policy and `allow_without_logs` is set.
    """
    unique: dict[tuple[str, str | None], RepoRequest] = {}
    for request in requests:
        key = request.repo.lower(), request.revision
        if (first := unique.setdefault(key, request)) is not request:
            unique[key] = request._replace(named=first.named, place=first.place or request.place)
    repeated = {repo for repo, count in Counter(repo for repo, _ in unique).items() if count > 1}
    seen = set()
    for request, outcome in commit_outcomes(workspace, list(unique.values())):
        if isinstance(outcome, StoredCommit):
            # A roster may hold both a repo's old name and its new one.
            if (
                _is_usable(workspace, request, outcome, allow_without_logs)
                and (name := outcome.name) not in seen
            ):
                seen.add(name)
                yield outcome._replace(repeated=True) if outcome.record.id.lower() in repeated else outcome
        else:
            workspace.leave_out_repo(request, expected_error(request.repo, outcome))


def expected_error(repo: str, error: Exception) -> RepoError | OutageError:
    """Return the error that a failure means for one repo. Raise it if it concerns the whole call."""
    if isinstance(error, RepoError | OutageError):
        return error
    if isinstance(error, HubrunsError):
        raise error
    _log.debug("Fetching %s failed.", repo, exc_info=error)
    cause = f"Fetching it failed with an unexpected {type(error).__name__}."
    return OutageError(cause, "Run again. If it stays, this is a fault in hubruns.")


def _is_usable(
    workspace: Workspace, request: RepoRequest, commit: StoredCommit, allow_without_logs: bool
) -> bool:
    """Check that a commit has logs and is in time, and record a problem if not, or if it is stale."""
    selection, snapshot = workspace.selection, commit.snapshot
    # The organiser may name any revision, but one in a roster's cell is an entrant's own choice.
    if (
        request.place
        and request.revision
        and selection.before
        and (snapshot.modified or 0) >= selection.before
    ):
        cause = f"The revision that it names is from after {iso_time(selection.before)}."
        workspace.leave_out_repo(request, RepoError(cause, "Name the repo without a revision."))
        return False
    error = None
    if not commit.has_logs(events=True):
        error = RepoError(*NO_LOGS)
    elif not commit.has_logs(selection.events):
        error = RepoError("Its only logs are event files.", Message("Run without --no-events."))
    if error and allow_without_logs and locations_without_logs(commit):
        error = None
    elif error:
        workspace.leave_out_repo(request, error, "no-logs", claim_for(snapshot.claims, None, only=True))
    if snapshot.skipped and any(each.code == MISSING_FILE for each in snapshot.skipped.values()):
        selection.notice(
            f"The Hub did not deliver a log that it lists for {commit.name}, so its score may be off. "
            "Each run with the network asks for it again."
        )
    if commit.stale:
        cause = f"The store lacks the newest commit of {commit.name}."
        workspace.problems.add_outage(OutageError(cause, "Run again with the network."))
    return error is None


def commit_outcomes(workspace: Workspace, requests: Sequence[RepoRequest]) -> Outcomes:
    """Yield each request with its commit or its error, first from the store and then from the Hub."""
    syncer = workspace.syncer if requests else None
    # Online, a request that brings its record is for a repo that the Hub could not be asked about.
    from_hub = [request for request in requests if syncer and not request.record]
    from_disk = [request for request in requests if request.record or not syncer]
    yield from _stored_outcomes(workspace, from_disk, stale=syncer is not None)
    if syncer and from_hub:
        yield from _fetched_outcomes(workspace, syncer, from_hub)


def _stored_outcomes(workspace: Workspace, requests: Sequence[RepoRequest], stale: bool) -> Outcomes:
    """Answer requests from the store, following renames. `stale` is as for `from_store`."""
    for done, request in enumerate(requests, 1):
        record = request.record or workspace.store.record(request.repo)
        record = record or workspace.store.record(workspace.current_name(request.repo))
        yield request, _stored_commit(workspace, request, record, stale)
        if done % 20 == 0 or done == len(requests):
            workspace.selection.progress(Progress("repos", done, len(requests)))


def _fetched_outcomes(workspace: Workspace, syncer: Syncer, requests: Sequence[RepoRequest]) -> Outcomes:
    """Fetch repos in threads. In an outage, fall back on a repo's stored commit, marked as stale."""
    syncer.record_listings(request.listing for request in requests if request.listing)
    done = 0

    def report() -> None:
        workspace.selection.progress(Progress("repos", done, len(requests), syncer.received))

    for request, outcome in in_threads(syncer.fetch, requests, workspace.selection.jobs, report):
        done += 1
        report()
        # A chosen commit may have come from the store, which does not tell whether the repo is still public.
        answer = outcome.record if isinstance(outcome, StoredCommit) else request.listing
        if answer and not request.commit:
            workspace.visibility.remember(request.repo, answer)
        if isinstance(outcome, OutageError) or (request.commit and isinstance(outcome, RepoError)):
            earlier = _stored_commit(workspace, request, workspace.store.record(request.repo), stale=True)
            if isinstance(earlier, StoredCommit):
                if isinstance(outcome, OutageError):
                    workspace.problems.add_outage(OutageError(*outcome.within(f"{request.repo}: ")))
                outcome = earlier
        yield request, outcome


def _stored_commit(
    workspace: Workspace, request: RepoRequest, record: Record | None, stale: bool
) -> StoredCommit | Exception:
    """Return the stored commit that answers a request, or the error that says why there is none."""
    if record is None and (problem := workspace.store.record_problem(request.repo)):
        return problem
    if record and record.gone and not (request.named or request.commit):
        if not record.was_seen:
            return MissingRepoError(
                "It does not exist, or is private.", "Check the link, and make it public."
            )
        return MissingRepoError("It was deleted or made private.", "Ask its owner to make it public.")
    try:
        return from_store(request, record, workspace.selection.before, stale)
    except HubrunsError as error:
        return error


def restore_if_damaged(workspace: Workspace, commit: StoredCommit) -> None:
    """Hash a commit's logs before they are parsed, and download again those that have changed.

    If that is not possible, `check_intact` fails for the commit from now on.
    """
    damaged = workspace.store.damaged_files(commit.record.id, commit.commit, commit.snapshot, thorough=True)
    if damaged and workspace.syncer:
        with suppress(OutageError, RepoError):
            pinned = commit.commit if commit.snapshot.pinned else None
            workspace.syncer.fetch(RepoRequest(commit.record.id, commit.revision, commit=pinned))


def check_intact(workspace: Workspace, commit: StoredCommit) -> bool:
    """Check that a commit's logs are on disk as they were downloaded, and record a problem if not."""
    if workspace.store.damaged_files(commit.record.id, commit.commit, commit.snapshot):
        cause = "Its logs in the store are missing or were changed."
        request = RepoRequest(commit.record.id, commit.revision, named=commit.named)
        workspace.leave_out_repo(request, OutageError(cause, "Run again with the network to restore them."))
        return False
    return True
