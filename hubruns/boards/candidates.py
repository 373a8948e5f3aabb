"""The runs that are compared to find copies, and the hashes of their policies, checkpoints and past files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from hubruns.analyze.copies import File
from hubruns.boards.entries import Entries
from hubruns.core.board import Entry, Summary, View
from hubruns.core.errors import BadFileError
from hubruns.core.options import Progress
from hubruns.core.repo import MARK_DIGITS, PastCommit, Record
from hubruns.parse.onnx_weights import weights_hash
from hubruns.sources.commits import StoredCommit
from hubruns.sources.policies import policy_location, stored_weights
from hubruns.sources.policy_files import (
    PolicyInfo,
    PolicyLocation,
    find_policy,
    locations_without_logs,
    read_policy,
)
from hubruns.sources.summaries import IndexReader
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.sources.ledger import Ledger

_PROGRESS_EVERY = 50


class Candidate(msgspec.Struct, frozen=True, gc=False):
    """One behavior of a run that may be a copy. A local run has a `folder` in place of a `commit`."""

    name: str
    summary: Summary
    commit: StoredCommit | None
    policy: PolicyInfo
    folder: Path | None = None


def candidate_of(entry: Entry, collected: Entries) -> Candidate:
    """Join an entry to its commit and its policy file."""
    run = collected.runs[entry.name]
    folder = run.files.root / run.files.layout.folder if run.files and not run.commit else None
    policy = find_policy(entry.summary, run.commit, run.files)
    return Candidate(entry.name, entry.summary, run.commit, policy, folder)


def candidates_without_logs(
    workspace: Workspace, entries: Sequence[Entry], collected: Entries
) -> Iterator[Candidate]:
    """Yield a candidate for each of these entries, whose logs are absent or name no behavior."""
    places = {place.name: place for place in collected.without_logs}
    for entry in entries:
        run = collected.runs.get(entry.name)
        place = policy_location(workspace, run) if run else places.get(entry.name)
        yield _without_logs(place or PolicyLocation(entry.name, frozenset()), entry.summary.behavior or "")


def _without_logs(place: PolicyLocation, behavior: str) -> Candidate:
    """Make the candidate of a behavior's policy, or of the first policy there if none has its name."""
    file = next(filter(None, map(place.exported, (behavior, *place.exported_behaviors()))), None)
    policy, commit = PolicyInfo(), place.commit
    if file and commit:
        known = (commit.snapshot.policies or {}).get(place.prefix + file)
        policy = PolicyInfo(place.prefix + file, known.hash if known and known.size else None)
    elif file and place.folder:
        with suppress(BadFileError):
            policy = PolicyInfo(file, read_policy(place.folder / file).sha256)
    name = place.name.removeprefix(commit.run_name) if commit else place.name
    return Candidate(place.name, Summary(name, behavior), commit, policy, place.folder)


def rest_of_store(workspace: Workspace, selected: Sequence[Candidate]) -> list[Candidate]:
    """List the runs of every stored commit that is not `selected`, or none if only local runs are.

    A commit with damaged logs is skipped.
    """
    own = {(each.commit.record.id, each.commit.commit) for each in selected if each.commit}
    records = workspace.index.last_records() if own else ()
    commits = [StoredCommit(r, commit) for r in records for commit in r.commits if (r.id, commit) not in own]

    def with_progress() -> Iterator[StoredCommit]:
        for done, commit in enumerate(commits, 1):
            yield commit
            if done % _PROGRESS_EVERY == 0 or done == len(commits):
                workspace.selection.progress(Progress("stored repos", done, len(commits)))

    if not commits:
        return []
    with workspace.with_selection(replace(workspace.selection, envs=(), offline=True)) as part:
        runs = IndexReader(part, View())([], with_progress())
    found = [
        Candidate(run.name, summary, run.commit, find_policy(summary, run.commit, None))
        for run in runs
        for summary in run.content.summaries
        if summary.behavior
    ]
    places = (place for each in commits if not each.snapshot.files for place in locations_without_logs(each))
    return found + [_without_logs(place, name) for place in places for name in place.exported_behaviors()]


class FileFinder:
    """Gives the candidates' files, each known by its weights if it has been read, and else by its hash.

    `policies` has the content of each candidate's policy, in their order.
    """

    def __init__(self, workspace: Workspace, candidates: Sequence[Candidate], ledger: Ledger | None) -> None:
        self._candidates = candidates
        self._weights: dict[str, str] = {}
        self._histories: dict[str, Mapping[str, PastCommit]] = {}
        if any(each.commit for each in candidates):
            self._weights = {hash[-MARK_DIGITS:]: w for hash, w in stored_weights(workspace.store).items()}
            self.add_histories(workspace.index.last_records())
        if ledger:
            for repo in {each.commit.record.id for each in candidates if each.commit}:
                self._add_submissions(ledger, repo)
        local = [each for each in candidates if each.folder]
        for each in local if len(local) > 1 else ():
            if each.folder and each.policy.path and each.policy.hash:
                with suppress(BadFileError):
                    if weights := weights_hash(read_policy(each.folder / each.policy.path).data):
                        self._weights[each.policy.hash[-MARK_DIGITS:]] = weights
        self._marks = [each.policy.hash and each.policy.hash[-MARK_DIGITS:] for each in candidates]
        self.policies = [mark and self._weights.get(mark, mark) for mark in self._marks]

    def add_histories(self, records: Iterable[Record]) -> None:
        """Use these records' histories from now on."""
        for record in records:
            if record.history:
                self._histories[record.id] = {**self._histories.get(record.id, {}), **record.history}

    def without_history(self, candidates: Iterable[Candidate]) -> list[StoredCommit]:
        """List the commits of `candidates` whose history has not been read."""
        commits = (each.commit for each in candidates if each.commit)
        return [each for each in commits if each.commit not in self._histories.get(each.record.id, ())]

    def sharing_other_files(self) -> set[int]:
        """Return the positions of the candidates of which one uses a checkpoint or past file of the other."""
        users: dict[str, list[int]] = {}
        for position, content in enumerate(self.policies):
            if content:
                users.setdefault(content, []).append(position)
        if self._histories:
            for position, candidate in enumerate(self._candidates):
                for file in self.events(candidate):
                    users.setdefault(file.content, []).append(position)
        users |= {mark: users[weights] for mark, weights in self._weights.items() if weights in users}
        found: set[int] = set()
        wanted, repos = set(users), [each.commit and each.commit.record.id for each in self._candidates]
        for position, candidate in enumerate(self._candidates):
            if commit := candidate.commit:
                marks = (commit.snapshot.weight_marks or "").split()
                if history := self._histories.get(commit.record.id):
                    marks += [mark for past in history.values() for mark in past.marks.values()]
                for mark in wanted.intersection(marks):
                    if (using := users[mark]) != [position] and any(
                        repos[i] != repos[position] for i in using
                    ):
                        found.update([position], using)
        return found

    def policy(self, candidate: Candidate) -> File | None:
        """Return a candidate's policy, if its hash is known."""
        path, hash = candidate.policy.path, candidate.policy.hash
        return self._file(path, hash) if path and hash else None

    def events(self, candidate: Candidate) -> tuple[File, ...]:
        """List the event files of a stored candidate's launches."""
        hashes = candidate.commit.snapshot.hashes if candidate.commit else {}
        paths = (launch.file for launch in candidate.summary.identity.launches)
        return tuple(self._file(path, hashes[path]) for path in paths if path and path in hashes)

    def others(self, candidate: Candidate) -> tuple[File, ...]:
        """List a stored candidate's other weight files, and the first upload of each file in its history."""
        if (commit := candidate.commit) is None:
            return ()
        snapshot = commit.snapshot
        present = zip(snapshot.weights, (snapshot.weight_marks or "").split(), strict=False)
        files = [self._file(path, mark) for path, mark in present if path != candidate.policy.path]
        first: dict[str, File] = {}
        history = self._histories.get(commit.record.id, {})
        for past, (time, marks) in sorted(history.items(), key=lambda each: each[1].time):
            # The shortest path is the exported policy, if a checkpoint has the same bytes.
            for path in sorted(marks, key=len):
                first.setdefault(marks[path], self._file(path, marks[path])._replace(commit=past, time=time))
        # The present files of the repo's other runs are theirs.
        folder = f"{candidate.summary.name[1:]}/" if candidate.summary.name else ""
        theirs = {path for path in (*snapshot.weights, *snapshot.hashes) if not path.startswith(folder)}
        return tuple(file for file in (*files, *first.values()) if file.path not in theirs)

    def _add_submissions(self, ledger: Ledger, repo: str) -> None:
        """Add the policies that the ledger has of a repo to its history, and their weights to those known."""
        history = dict(self._histories.get(repo, {}))
        for submission in ledger.history(repo).submissions:
            marks = {}
            for policy in (run.policy for run in ledger.runs(submission) or ()):
                if policy.path and policy.hash:
                    marks[policy.path] = mark = policy.hash[-MARK_DIGITS:]
                    if (read := ledger.policy_hashes(policy.hash)) and read.weights:
                        self._weights[mark] = read.weights
            history.setdefault(submission.commit, PastCommit(submission.committed or submission.seen, marks))
        self._histories[repo] = history

    def _file(self, path: str, hash: str) -> File:
        mark = hash[-MARK_DIGITS:]
        return File(path, self._weights.get(mark, mark), mark)
