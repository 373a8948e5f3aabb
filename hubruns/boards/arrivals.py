"""Dating the files that runs share, by the Hub's commits and by what the ledger saw."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hubruns.analyze.copies import Arrival, Evidence, Groups, Work
from hubruns.core.errors import MissingRepoError, OutageError, RepoError
from hubruns.core.parallel import in_threads
from hubruns.sources.commits import StoredCommit
from hubruns.sources.originals import named_time, naming_times
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.sources.ledger import Ledger, SubmittedRun


# A repo's id and one of its commits.
_Revision = tuple[str, str]


class _Sighting(NamedTuple):
    """When a file was first `seen` in a repo, that commit's date, and when it was last `absent` before."""

    seen: float
    committed: float | None
    absent: float | None


def find_arrivals(
    workspace: Workspace, groups: Groups, commits: Mapping[Work, StoredCommit], ledger: Ledger | None
) -> dict[Evidence, Arrival]:
    """Find when each shared file reached the Hub. The Hub is asked once, and the store keeps the answer.

    `commits` has the commit of each work that is on the Hub.
    """
    every_group = [group for kind in groups for group in kind]
    evidence = dict.fromkeys(each for group in every_group for each in group)
    unknown: dict[_Revision, set[str]] = {}
    for work, file, other in evidence:
        commit = None if other and other.commit else commits.get(work)
        can_ask = commit and not commit.record.gone and (work.selected or work.public)
        if commit and can_ask and file and file not in commit.snapshot.uploaded:
            unknown.setdefault((commit.record.id, commit.commit), set()).add(file)
    answers = ask_upload_times(workspace, unknown) if unknown else {}
    arrivals, sightings = dict.fromkeys(evidence, Arrival()), {}
    for each in evidence:
        if commit := commits.get(each.work):
            uploaded = {**commit.snapshot.uploaded, **answers.get((commit.record.id, commit.commit), {})}
            if ledger and (sighting := _first_sighting(ledger, each, commit)):
                sightings[each] = sighting
                if each.file and sighting.committed:  # The Hub no longer dates a deleted or squashed commit.
                    uploaded[each.file] = min(uploaded.get(each.file, math.inf), sighting.committed)
            arrivals[each] = _arrival(each, commit, uploaded)
    for group in every_group:
        arrivals |= _without_backdating([each for each in group if each in sightings], arrivals, sightings)
    return arrivals


def _first_sighting(ledger: Ledger, evidence: Evidence, commit: StoredCommit) -> _Sighting | None:
    """Find the first submission in the ledger that had this file, or the same launch under any name."""
    work, history = evidence.work, ledger.history(commit.record.id)
    file = evidence.other or next(
        (f for f in (work.policy, *work.events) if f and f.path == evidence.file), None
    )
    paths = {evidence.file, *(f.path for f in work.events if file and f.mark == file.mark)}
    openings = {launch.opening for launch in work.identity.launches if launch.file in paths}
    marks = {f.mark for f in (file, *work.others) if f and file and f.content == file.content}
    commits = {f.commit for f in work.others if f.mark in marks} | {(file and file.commit) or commit.commit}

    def has_it(run: SubmittedRun) -> bool:
        same_launch = any(launch.opening in openings for launch in run.summary.identity.launches)
        return same_launch or (run.policy.hash or "").endswith(tuple(marks))

    for position, first in enumerate(history.submissions):
        if first.commit in commits or any(map(has_it, ledger.runs(first) or ())):
            seen = min(each.seen for each in history.submissions[position:])
            times = [each.seen for each in history.submissions[:position] if each.is_head]
            times += [look.time for look in history.looks if look.showed]
            return _Sighting(
                seen, first.committed, max((time for time in times if time < seen), default=None)
            )
    return None


def _without_backdating(
    group: Sequence[Evidence], arrivals: Mapping[Evidence, Arrival], sightings: Mapping[Evidence, _Sighting]
) -> dict[Evidence, Arrival]:
    """Date anew each file whose repo lacked it after its commit's date, if another author's was seen first.

    The repos of one call are seen moments apart, so the other must have been seen nearer to the time when
    this file was absent than to the time when it was there.
    """
    moved = {}
    for each in group:
        seen, _, absent = sightings[each]
        if absent is not None and arrivals[each].latest < absent:
            rivals = (sightings[other].seen for other in group if other.work.author != each.work.author)
            if (first := min(rivals, default=math.inf)) < (absent + seen) / 2:
                moved[each] = Arrival(max(absent, first), seen, max(absent, first))
    return moved


def ask_upload_times(
    workspace: Workspace, unknown: Mapping[_Revision, set[str]]
) -> dict[_Revision, dict[str, float]]:
    """Ask the Hub when these paths were uploaded, with one call for each commit. Offline, return nothing."""
    if (syncer := workspace.syncer) is None:
        return {}

    def ask(revision: _Revision) -> dict[str, float]:
        return syncer.upload_times(*revision, sorted(unknown[revision]))

    answers = {}
    for revision, answer in in_threads(ask, sorted(unknown), workspace.selection.jobs):
        if isinstance(answer, OutageError):
            workspace.problems.add_outage(answer)
        elif isinstance(answer, MissingRepoError):
            syncer.mark_gone(revision[0])
        elif not isinstance(answer, Exception):
            answers[revision] = answer
        elif not isinstance(answer, RepoError):
            raise answer
    return answers


def _arrival(evidence: Evidence, commit: StoredCommit, uploaded: Mapping[str, float]) -> Arrival:
    """Date one file by its upload time or, failing that, between the repo's creation and the commit."""
    created = commit.record.created
    past = evidence.other.time if evidence.other and evidence.other.commit else None
    if (time := uploaded.get(evidence.file or "") if past is None else past) is not None:
        time = min([time, *_times_under_other_names(evidence)])
        # Git lets a commit have any date, but the Hub alone dates a repo's creation.
        moment = max(time, created or time)
        return Arrival(moment, moment, moment)
    if created is None:
        return Arrival()
    # A store of release 0.1.0 knows only when the status file was uploaded.
    likely = max(created, uploaded.get(evidence.work.log_file or "", created))
    return Arrival(created, max(created, commit.snapshot.modified or math.inf), likely)


def _times_under_other_names(evidence: Evidence) -> Iterator[float]:
    """Yield the times of the commits that had a launch's event file under another name. `push` renames it."""
    for launch in evidence.work.identity.launches:
        if launch.file and launch.file == evidence.file:
            for file in evidence.work.others:
                if (
                    file.time
                    and file.path != launch.file
                    and named_time(file.path) in naming_times(launch.started)
                ):
                    yield file.time
