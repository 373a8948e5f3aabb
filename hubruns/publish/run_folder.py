"""The folder that `push` is given: its one run, and which of its files are sent. The folder is only read."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from urllib.parse import quote

from hubruns.core import limits
from hubruns.core.errors import HubrunsError, Message, RefusedError, UsageError
from hubruns.core.files import Kind, RunFiles
from hubruns.core.run import Run
from hubruns.publish.card_draft import read_readme
from hubruns.publish.scrubbing import host_names
from hubruns.publish.written import LeftOutFile
from hubruns.report.card.readme import README
from hubruns.report.card.section import PICTURE
from hubruns.sources.folders import local_runs
from hubruns.sources.selected import read_run

CONFIG_JSON = "config.json"

# What a trainer writes into a behavior's folder, in ML-Agents' PyTorch and TensorFlow versions.
_CHECKPOINT = re.compile(
    r"(?P<behavior>[^/]+)/("
    r"(?P=behavior)-\d+\.(onnx|onnx\.data|nn|pt)|checkpoint\.pt|last_replay_buffer\.hdf5"
    r"|checkpoint|((?P=behavior)|model)-\d+\.ckpt\.[\w-]+|(raw|frozen)_graph_def\.pb)"
)
_LICENCE = re.compile(r"(licen[cs]e|copying)(\.(md|txt|rst))?", re.IGNORECASE)
_MEDIA = re.compile(r"[^.].*\.(png|jpe?g|gif|webp|svg|mp4|webm|mov)", re.IGNORECASE)
_OTHER_TOOLS = (".git", ".cache", ".venv", "node_modules", "__MACOSX", ".ipynb_checkpoints")
_RUN_FOLDER = "Give the run's own folder, such as results/Huggy, which holds the .onnx file and run_logs/."


class _Skipped(Enum):
    """The reasons to leave a file out of a push, each with the sentence that the user is shown."""

    CARD_PICTURE = "The card's pictures are drawn anew."
    BAD_NAME = "Its name holds a character that a repo's paths cannot."
    FOLDER_LINK = "It links to a folder."
    OTHER_TOOL = "It belongs to another tool."
    NOT_A_FILE = "It is a broken link, or no ordinary file."
    DISCARDED = "It is set aside as a leftover of an earlier training, such as --force leaves."
    UNRELATED = "It is no part of the run. --include sends it."
    UNRELATED_LINK = "It links to a file that is no part of the run. --include with its exact path sends it."


@dataclass(frozen=True)
class RunFolder:
    """A local run, with its files sorted for a push. All paths are relative to `path`.

    Attributes:
        logs: The logs to send, with their kinds.
        files: The other files to send, the README among them.
        included: Those of `files` that only `--include` selected.
        hosts: The host names in the names of its event files.
        versions: The size and modification time of each file to send, from before the run was read.
    """

    path: Path
    run: Run
    logs: Mapping[str, Kind]
    files: Sequence[str]
    included: Collection[str]
    left_out: Sequence[LeftOutFile]
    hosts: Sequence[str]
    versions: Mapping[str, tuple[int, int] | None]

    def check_unchanged(self) -> None:
        """Refuse to go on if a file was written to or removed since the run was read."""
        for name, version in self.versions.items():
            if _version(self.path / name) != version:
                raise RefusedError(
                    f"{self.path / name} changed during the push, so nothing was committed.",
                    "Push again when training has ended, or push a copy of the folder.",
                )


def open_run_folder(given: str | os.PathLike[str], include: Sequence[str] = ()) -> RunFolder:
    """Read the one run in or below a folder, and choose the files to send.

    `include` are glob patterns for files beyond the trainer's output, the README, a licence and pictures.
    Raises `RefusedError`, with the fix, if the folder cannot be pushed.
    """
    found = _only_run(given)
    folder = found.root / found.layout.folder
    logs = {name: kind for name, kind in found.layout.logs if kind != "table"}
    if (folder / CONFIG_JSON).is_file():
        logs[CONFIG_JSON] = "configuration"
    paths = sorted({*_walk(folder, ""), *found.layout.weights} - logs.keys())
    versions = {name: _version(folder / name) for name in (*logs, *paths)}
    run = read_run(found, Run)
    if run.state == "running":
        raise RefusedError(
            f"The logs in {given} are still being written, so they are ahead of any policy there.",
            "Push when training has ended. Ctrl-C ends it, and exports the policy.",
        )
    if not run.behaviors:
        errors = [finding.message for finding in run.findings if finding.severity == "error"]
        raise RefusedError(
            " ".join([f"The logs in {given} hold no trained behavior.", *errors[:1]]),
            f"`hubruns show {given}` says why. `hf upload` sends a folder without a card.",
        )
    hosts = host_names(logs)
    logs = {name: kind for name, kind in logs.items() if name not in run.discarded}
    standard = trainer_weights(paths, [behavior.name for behavior in run.behaviors])
    standard |= {name for name, kind in found.layout.logs if kind == "table"}
    standard |= {path for path in paths if path == README or _LICENCE.fullmatch(path)}
    # A subfolder's pictures may be anything, so only those that the README shows go along.
    readme = read_readme(folder) if (folder / README).is_file() else b""
    media = [path for path in filter(_MEDIA.fullmatch, paths) if not any(host in path for host in hosts)]
    standard |= {path for path in media if "/" not in path or quote(os.fsencode(path)).encode() in readme}
    patterns = [PurePath(pattern).as_posix() for pattern in include]
    for pattern in patterns:
        if not any(_matches(path, pattern) for path in (*paths, *logs)):
            raise UsageError(
                Message("--include {} matches no file in {}.", pattern, given),
                "Give it relative to the run's folder.",
            )
    reasons = {path: _why_not_sent(folder, path, standard, patterns) for path in paths}
    # A leftover that was copied over the policy goes along: only it shows that the logs' score is another's.
    copied = {f"{b.name}/{b.earlier_policy.checkpoint.file}" for b in run.behaviors if b.earlier_policy}
    reasons |= dict.fromkeys(sorted(run.discarded - copied), _Skipped.DISCARDED)
    files = [path for path, reason in reasons.items() if reason is None]
    if len(files) + len(logs) > limits.PUSH_FILES:
        raise RefusedError(
            f"{given} has {len(files) + len(logs):,} files to send, and the limit is {limits.PUSH_FILES:,}.",
            "Move old checkpoints out of the folder.",
        )
    sent = {name: versions[name] for name in (*logs, *files)}
    return RunFolder(folder, run, logs, files, set(files) - standard, _left_out(reasons, sent), hosts, sent)


def trainer_weights(paths: Collection[str], behaviors: Collection[str]) -> set[str]:
    """Select the policies, checkpoints and replay buffers that a trainer wrote.

    A behavior that is not among `behaviors` is recognized by its checkpoints' names.
    """
    checkpoints = [found for path in paths if (found := _CHECKPOINT.fullmatch(path))]
    names = {*behaviors, *(found["behavior"] for found in checkpoints if f"{found['behavior']}-" in found[2])}
    exported = {f"{name}{ending}" for name in names for ending in (".onnx", ".onnx.data", ".nn")}
    return {found[0] for found in checkpoints if found["behavior"] in names} | exported.intersection(paths)


def _only_run(given: str | os.PathLike[str]) -> RunFiles:
    """Find the single run in a folder. Raises `RefusedError` for none, several, or a part of one."""
    path = Path(given).expanduser()
    if not path.is_dir():
        raise RefusedError(
            f"{given} is not a folder." if path.exists() else f"{given} does not exist.", _RUN_FOLDER
        )
    failures: list[HubrunsError] = []
    found = local_runs([path], True, False, lambda _, error: failures.append(error))
    if any(each.layout.run_id for each in found):
        raise RefusedError(
            f"{given} has the layout of ML-Agents before 0.17, in which runs share their folders.",
            "Upload its files with `hf upload`, then add the card with `hubruns card user/repo --push`.",
        )
    if len(found) > 1:
        folders = [Path(given) / each.layout.folder for each in found]
        names = ", ".join(map(str, folders[:3])) + (", ..." if len(folders) > 3 else "")
        fix = (
            f"Push one of them, such as {folders[0]}."
            if found[0].layout.folder
            else f"Move {folders[1]} out of it."
        )
        raise RefusedError(f"{given} holds {len(found)} runs ({names}), and a repo is for one.", fix)
    if not found:
        raise RefusedError(failures[0].cause, _RUN_FOLDER)
    if failures:
        raise RefusedError(failures[0].cause, failures[0].fix)
    if found[0].root != path.resolve():
        raise RefusedError(f"{given} is only a part of a run.", f"Give its folder, {found[0].root}.")
    return found[0]


def _walk(folder: Path, prefix: str) -> Iterator[str]:
    """Yield the path of every file. Linked folders and other tools' folders are yielded, not entered."""
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink() and path.name not in _OTHER_TOOLS:
            yield from _walk(path, f"{prefix}{path.name}/")
        else:
            yield prefix + path.name


def _why_not_sent(
    folder: Path, path: str, standard: Collection[str], patterns: Sequence[str]
) -> _Skipped | None:
    """Give the reason to leave a file out, or None to send it. `standard` files need no pattern."""
    file = folder / path
    if PICTURE.fullmatch(path):
        return _Skipped.CARD_PICTURE
    if not path.isprintable() or "\\" in path:
        return _Skipped.BAD_NAME
    if file.is_dir():
        return _Skipped.FOLDER_LINK if file.is_symlink() else _Skipped.OTHER_TOOL
    if not file.is_file():
        return _Skipped.NOT_A_FILE
    if path not in standard and not any(_matches(path, pattern) for pattern in patterns):
        return _Skipped.UNRELATED
    # A link may lead to any file of this machine, so a wildcard is not enough to send its target.
    target, top = file.resolve(), folder.resolve()
    inside = target.relative_to(top).as_posix() if target.is_relative_to(top) else None
    named = any(path == pattern or path.startswith(f"{pattern}/") for pattern in patterns)
    if inside != path and inside not in standard and not named:
        return _Skipped.UNRELATED_LINK
    return None


def _matches(path: str, pattern: str) -> bool:
    """Match a file, or a folder above it. As in a shell, a wildcard stands for no leading dot."""
    parts, wanted = path.split("/"), pattern.split("/")
    if any(
        part.startswith(".") and not any(fnmatchcase(part, w) for w in wanted if w[:1] == ".")
        for part in parts
    ):
        return False
    return any(fnmatchcase("/".join(parts[:end]), pattern) for end in range(1, len(parts) + 1))


def _left_out(reasons: Mapping[str, _Skipped | None], sent: Collection[str]) -> list[LeftOutFile]:
    """List what is not sent. A folder that has nothing of the run is listed once."""
    used = {path.partition("/")[0] for path in sent}
    listed = {}
    for path, reason in reasons.items():
        top, slash, _ = path.partition("/")
        if reason:
            listed[top + slash if reason is _Skipped.UNRELATED and top not in used else path] = reason
    return [LeftOutFile(path, reason.value) for path, reason in listed.items()]


def _version(path: Path) -> tuple[int, int] | None:
    """Return a file's size and modification time, or None if it is not a file."""
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns
