"""A selected run's policy files: where they are, their hashes, and a stored commit's files on demand.

The hashes of the exported policies are recorded when a commit is fetched. Those of the checkpoints
cost one API call, which records them all. These functions may be called from several threads.
"""

from __future__ import annotations

import posixpath
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from hubruns.core import limits
from hubruns.core.errors import BadFileError, Message, OutageError, OverLimitError, RepoError
from hubruns.core.files import RunLayout, policy_name, replace_file
from hubruns.core.hashes import is_sha256, sha256
from hubruns.core.repo import MISSING_FILE, FileHash
from hubruns.core.run import PlayedScore, Run
from hubruns.parse.onnx_external import DATA_ENDING, join_external_data
from hubruns.parse.onnx_weights import weights_hash
from hubruns.sources.commits import StoredCommit
from hubruns.sources.policy_files import POLICY_ENDINGS, PolicyLocation
from hubruns.sources.selected import SelectedRun
from hubruns.sources.store.logs import Store
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.sources.sync import Syncer

_WEIGHTS_CACHE = "weights.json"


class StoredPolicy(NamedTuple):
    """A policy file in the store, whose content has been checked against the Hub's hash."""

    path: Path
    sha256: str


def policy_location(workspace: Workspace, run: SelectedRun[Any]) -> PolicyLocation:
    """Find the weight files of a run that was read whole or summarized, as `Run.weights` lists them."""
    files, commit, content = run.files, run.commit, run.content
    if files is None and commit:
        runs = commit.runs(workspace.store, workspace.selection.events, commit.run_name)
        files = runs[0] if len(runs) == 1 else next((each for each in runs if each.name == run.name), None)
    if files is None:
        return PolicyLocation(run.name, frozenset())
    discarded = frozenset((content if isinstance(content, Run) else content.summaries[0]).discarded)
    folder, prefix = (None, files.layout.path("")) if commit else (files.root / files.layout.folder, "")
    return PolicyLocation(
        run.name, files.layout.weights - discarded, folder, commit, prefix, discarded=discarded
    )


def policy_file(workspace: Workspace, commit: StoredCommit, path: str, limit: int) -> StoredPolicy:
    """Return one of a stored commit's weight files, downloading it unless the store has its content.

    Args:
        workspace: The open store, and the connection to the Hub.
        commit: The commit that holds the file.
        path: Its path in the repo, which is one of `commit.snapshot.weights`.
        limit: The most bytes that the file may have.

    Raises:
        BadFileError: The commit has no such file (code `missing-file`), or it is `over-limit`.
        OutageError: The file is not in the store, and the Hub cannot be reached or the call is offline.
        RepoError: The Hub withholds the repo's files.
    """
    stored = _stored_file(workspace, commit, path, limit)
    if not may_have_data_file(commit, path):
        return stored

    def read(name: str) -> bytes | None:
        beside = posixpath.join(posixpath.dirname(path), name)
        is_there = beside in commit.snapshot.weights
        return _stored_file(workspace, commit, beside, limit).path.read_bytes() if is_there else None

    joined = join_external_data(stored.path.read_bytes(), read)
    digest = sha256(joined)
    local = workspace.store.add_policy(digest, lambda target: target.write_bytes(joined))
    return StoredPolicy(local, digest)


def may_have_data_file(commit: StoredCommit, path: str) -> bool:
    """Check whether a file is ONNX in a commit that has external weights, which its hash must then cover."""
    return path.lower().endswith(".onnx") and any(e.endswith(DATA_ENDING) for e in commit.snapshot.weights)


def _stored_file(workspace: Workspace, commit: StoredCommit, path: str, limit: int) -> StoredPolicy:
    """Return one file as it is in the commit, downloading it if need be."""
    file = _file_hash(workspace, commit, path)
    if file.size > limit:
        raise OverLimitError.of_size(limit)
    if (local := workspace.store.policy(file.hash)) is None:
        download = partial(_online(workspace).download, commit.record.id, commit.commit, path, file)
        local = workspace.store.add_policy(file.hash, download)
    return StoredPolicy(local, file.hash if is_sha256(file.hash) else sha256(local))


def policy_sha256(workspace: Workspace, commit: StoredCommit, path: str) -> str | None:
    """Return the SHA-256 of one of a stored commit's weight files, or None if it cannot be known.

    Only a policy with external weights is downloaded, as its hash covers those.
    For the rare file that was committed outside LFS the Hub gives no SHA-256, so
    that one is known only once `policy_file` has stored it.
    """
    with suppress(BadFileError, OutageError, RepoError):
        if may_have_data_file(commit, path):
            return policy_file(workspace, commit, path, limits.POLICY_BYTES).sha256
        if is_sha256(hash := _file_hash(workspace, commit, path).hash):
            return hash
        if local := workspace.store.policy(hash):
            return sha256(local)
    return None


def played_score(
    workspace: Workspace, commit: StoredCommit, layout: RunLayout, behavior: str
) -> PlayedScore | None:
    """Find the evaluation score on a commit's card that is of the policy which `behavior` has now."""
    file = policy_name(behavior, layout.weights)
    digest = file and policy_sha256(workspace, commit, layout.path(file))
    return next((e for e in commit.snapshot.played if (e.behavior, e.sha256) == (behavior, digest)), None)


def with_equal_weights(workspace: Workspace, commit: StoredCommit) -> StoredCommit:
    """Ask the Hub which of a commit's weights are equal, if the store does not know and it may matter."""
    snapshot = commit.snapshot
    has_both = snapshot.policies and sum(path.endswith(POLICY_ENDINGS) for path in snapshot.weights) > 1
    if snapshot.equal_weights is not None or not has_both or workspace.syncer is None:
        return commit
    try:
        workspace.syncer.learn_policy_hashes(commit.record.id, commit.commit, snapshot.weights)
    except (OutageError, RepoError) as error:
        workspace.selection.notice(
            f"{commit.name}: Whether its policy is an earlier checkpoint is not known. {error.cause}"
        )
    record = workspace.store.record(commit.record.id)
    return commit._replace(record=record) if record and commit.commit in record.commits else commit


def stored_weights(store: Store) -> dict[str, str]:
    """Map the Hub's hash of each policy file that the store has, or once had, to the hash of its weights.

    Files without such a hash are left out. A lost or damaged cache is made again.
    """
    known: dict[str, str | None] = {}
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        known = msgspec.json.decode((store.root / _WEIGHTS_CACHE).read_bytes(), type=dict[str, str | None])
    count = len(known)
    for hash in {path.stem for path in store.policies()} - known.keys():
        with suppress(OSError):
            if path := store.policy(hash):
                known[hash] = weights_hash(path.read_bytes())
    if len(known) > count:
        with suppress(OSError):  # A store that may only be read is hashed each time.
            replace_file(store.root / _WEIGHTS_CACHE, msgspec.json.encode(known, order="sorted"))
    return {hash: weights for hash, weights in known.items() if weights}


def _file_hash(workspace: Workspace, commit: StoredCommit, path: str) -> FileHash:
    """Return a weight file's hash and size from the record, or else ask the Hub."""
    if path not in commit.snapshot.weights:
        raise BadFileError("is not in the repo.", "Upload it.", MISSING_FILE)
    if file := (commit.snapshot.policies or {}).get(path):
        return file
    # An earlier call may have added the hash to the record since `commit` was read.
    record = workspace.store.record(commit.record.id) or commit.record
    known = record.commits.get(commit.commit, commit.snapshot).policies or {}
    if path not in known:
        known = _online(workspace).learn_policy_hashes(record.id, commit.commit, commit.snapshot.weights)
    if path not in known:
        raise OutageError("The Hub gives no hash for its policy.", "Check HF_ENDPOINT, and log in.")
    return known[path]


def _online(workspace: Workspace) -> Syncer:
    """Return the workspace's syncer, or raise `OutageError` if the call is offline."""
    if workspace.syncer is None:
        raise OutageError("Its policy is not in the store.", Message("Run again without --offline."))
    return workspace.syncer
