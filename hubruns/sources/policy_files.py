"""Locating and reading policy files: those of a run, and those that come without logs."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from hubruns.core import limits
from hubruns.core.board import Summary
from hubruns.core.errors import BadFileError, OverLimitError
from hubruns.core.files import RunFiles, policy_name
from hubruns.core.hashes import sha256
from hubruns.core.wording import listed
from hubruns.parse.mlagents.checkpoints import on_disk
from hubruns.parse.onnx_external import PolicyBytes, join_external_data
from hubruns.sources.commits import StoredCommit

POLICY_ENDINGS = (".onnx", ".nn")
LFS_POINTER = b"version https://git-lfs"
_ENDING = ".onnx"
_CHECKPOINT = re.compile(r"(.+)-(\d{1,15})\.onnx")


@dataclass(frozen=True)
class PolicyLocation:
    """The weight `files` of the run `name`, in a local `folder` or below a `prefix` in a Hub `commit`.

    With `is_lone_file`, it is a single policy file outside any run, whose name need not be a behavior's.
    The files that are not of the logged training are `discarded`, and not among `files`.
    """

    name: str
    files: frozenset[str]
    folder: Path | None = None
    commit: StoredCommit | None = None
    prefix: str = ""
    is_lone_file: bool = False
    discarded: frozenset[str] = frozenset()

    def exported_behaviors(self) -> list[str]:
        """List the behaviors that seem to have an exported policy here, going by the files' names."""
        return sorted(file[: -len(_ENDING)] for file in self.files if is_onnx(file) and "/" not in file)

    def exported(self, behavior: str) -> str | None:
        """Return the file that holds a behavior's policy, unless it has none in ONNX form to play."""
        file = min(self.files) if self.is_lone_file else policy_name(behavior, self.files)
        return file if file and is_onnx(file) else None

    def checkpoints(self, behavior: str) -> dict[str, int]:
        """Map the files of a behavior's kept checkpoints to their steps, the earliest first."""
        found = {
            file: steps
            for file in self.files
            if file.startswith(f"{behavior}/{behavior}-") and (steps := checkpoint_steps(file)) is not None
        }
        return dict(sorted(found.items(), key=lambda each: each[1]))

    def missing_policy_error(self, behavior: str) -> BadFileError:
        """Explain why there is no exported policy, in words that follow the name `<behavior>.onnx`."""
        others = [f"{name}{_ENDING}" for name in self.exported_behaviors()]
        put = "Upload" if self.commit else "Add"
        if self.folder is None and self.commit is None:
            cause, fix = "cannot be found from a loaded run.", "Give the run's folder as the source."
        elif checkpoints := self.checkpoints(behavior):
            cause = "is missing, as it is when training was killed."
            fix = f"Copy the newest checkpoint, {list(checkpoints)[-1]}, to that name."
        elif f"{behavior}.nn" in self.files:
            cause = f"is missing, and {behavior}.nn is a TensorFlow export, which cannot be played."
            fix = "Train with ML-Agents 0.23 or later."
        elif others:
            cause = f"is missing, though there is {others[0]}."
            fix = f"If that is the policy of {behavior}, rename it."
        else:
            cause, fix = "is missing.", f"{put} the file that mlagents-learn exported when training ended."
        if policy_name(behavior, self.discarded):
            cause = "is of an earlier training, which --force discarded."
            fix = fix if self.checkpoints(behavior) else "Train again, and let it end or stop it with Ctrl-C."
        return BadFileError(cause, fix, "no-policy")


def checkpoint_steps(file: str) -> int | None:
    """Parse the steps in a checkpoint's name, such as `Huggy/Huggy-199871.onnx`."""
    found = _CHECKPOINT.fullmatch(file)
    return int(found[2]) if found else None


def set_aside(discarded: Collection[str], behavior: str) -> str | None:
    """Name a behavior's models among a run's `discarded` files in a sentence, if it has any."""
    if left := [each.file or "" for each in on_disk(discarded).get(behavior, ())]:
        return f"Set aside as leftovers of an earlier training: {listed(left, 20)}."
    return None


def locations_without_logs(commit: StoredCommit) -> list[PolicyLocation]:
    """Find the folders with a policy in a repo that has no logs. Each is named as a run there would be."""
    weights = commit.snapshot.weights
    folders = {path.rpartition("/")[0] for path in weights if is_onnx(path) and not is_checkpoint(path)}
    places = []
    for folder in sorted(folders):
        prefix = f"{folder}/" if folder else ""
        files = frozenset(path.removeprefix(prefix) for path in weights if path.startswith(prefix))
        name = f"{commit.run_name}/{folder}" if folder else commit.run_name
        places.append(PolicyLocation(name, files, commit=commit, prefix=prefix))
    return places


def is_onnx(file: str) -> bool:
    """Check whether a file's name ends in `.onnx`, in any letter case."""
    return file.lower().endswith(_ENDING)


def is_checkpoint(path: str) -> bool:
    """Check whether a path ends as `Huggy/Huggy-199871.onnx` does."""
    *folders, name = path.split("/")
    found = _CHECKPOINT.fullmatch(name)
    return found is not None and folders[-1:] == [found[1]]


def read_policy(path: Path) -> PolicyBytes:
    """Read and hash a policy file, joined with any external weights.

    Raises `BadFileError` if a part is missing, too large or an LFS pointer.
    """
    data = join_external_data(_read_weights(path), partial(_read_data_file, path))
    return PolicyBytes(sha256(data), data)


def _read_data_file(policy: Path, name: str) -> bytes | None:
    """Read a file by its path from a policy's folder. A link may lead only where the policy itself does."""
    path = policy.parent / name
    if not os.path.isfile(path):  # noqa: PTH113 (it raises no error for a name that is too long)
        return None
    target = path.resolve()
    is_inside = target.is_relative_to(policy.parent.resolve()) or target.parent == policy.resolve().parent
    try:
        return _read_weights(path) if is_inside else None
    except BadFileError as error:
        raise BadFileError(f"keeps weights in {name}, which {error.cause}", error.fix, error.code) from None


def _read_weights(path: Path) -> bytes:
    """Read a file within the limit on a policy's size."""
    try:
        if not path.is_file():
            raise BadFileError("is missing.", "Put the file that mlagents-learn exported there.", "no-policy")
        if path.stat().st_size > limits.POLICY_BYTES:
            raise OverLimitError.of_size(limits.POLICY_BYTES)
        data = path.read_bytes()
    except OSError as error:
        raise BadFileError(f"cannot be read: {error.strerror}.", "Check its permissions.") from None
    if LFS_POINTER in data[:100]:
        raise BadFileError(
            "is a Git LFS pointer, not the policy itself.",
            "Run `git lfs pull` in the clone that it came from, and use the real file.",
            "lfs-pointer",
        )
    return data


# A board makes one of these for every run, and a struct is the quickest record to make.
class PolicyInfo(msgspec.Struct, frozen=True, gc=False):
    """The path of a behavior's exported policy, and its hash if that is known.

    `absent` is true for a run on the Hub that has no policy file at all, not even a checkpoint's. `misnamed`
    is true if `policy_name` finds no policy, and the file is the run's only export. Such a file is never
    played for the run, but it is compared, so that renaming hides no copy.
    """

    path: str | None = None
    hash: str | None = None
    absent: bool = False
    misnamed: bool = False


_UNKNOWN, _ABSENT = PolicyInfo(), PolicyInfo(absent=True)


def find_policy(summary: Summary, commit: StoredCommit | None, files: RunFiles | None) -> PolicyInfo:
    """Find a behavior's policy in a stored commit, or else in the local folder of `files`.

    A local file that is empty, huge or unreadable counts as unknown.
    """
    weights: Collection[str] = commit.snapshot.weights if commit else files.layout.weights if files else ()
    # In a repo, a summary's name is the run's folder after a slash, or empty.
    folder = f"{summary.name[1:]}/" if commit and summary.name else ""
    if folder:
        weights = [path.removeprefix(folder) for path in weights if path.startswith(folder)]
    if summary.discarded:
        weights = set(weights).difference(summary.discarded)
    policy = policy_name(summary.behavior or "", weights)
    if (name := policy or _only_export(weights)) is None:
        return _ABSENT if commit and not any(path.endswith(POLICY_ENDINGS) for path in weights) else _UNKNOWN
    if commit:
        known = (commit.snapshot.policies or {}).get(folder + name)
        return PolicyInfo(
            folder + name, known.hash if known and known.size else None, misnamed=policy is None
        )
    assert files
    path = files.root / files.layout.path(name)
    with suppress(OSError):
        if 0 < path.stat().st_size <= limits.POLICY_BYTES:
            return PolicyInfo(name, sha256(path), misnamed=policy is None)
    return _UNKNOWN


def _only_export(weights: Collection[str]) -> str | None:
    """Return the exported file at the top of a run's folder, if there is exactly one."""
    exported = [name for name in weights if "/" not in name and name.endswith(POLICY_ENDINGS)]
    return exported[0] if len(exported) == 1 else None
