"""Recognizing event files and weight files by name. Paths are relative, and separated by slashes."""

import re
from functools import lru_cache
from typing import NamedTuple

WEIGHT_ENDINGS = (".onnx", ".nn", ".pt")
RUN_LOGS = "run_logs"

# TensorBoard reads any file with this word in its name. Unity, macOS and the profiler put others beside it.
_EVENT_FILE = re.compile(r"(?!\._)(.*\.)?tfevents(\..*)?(?<!\.meta)(?<!\.profile-empty)", re.IGNORECASE)
_WEIGHT_FILE = re.compile(r"(.+?)(?:-(\d{1,18}))?\.(onnx|nn|pt)")


class WeightName(NamedTuple):
    """The parts of `<behavior>-<steps>.<ending>`. The final export, `<behavior>.onnx`, has no steps."""

    behavior: str
    steps: int | None
    ending: str


def folder_of(path: str) -> str:
    """Return a path's parent folder, or "" for a path at the top."""
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    """Return the last component of a path."""
    return path.rpartition("/")[2]


def is_event_path(path: str) -> bool:
    """Check whether a path's last component is the name of a TensorBoard event file."""
    name = name_of(path)
    return "tfevents" in name.lower() and _EVENT_FILE.fullmatch(name) is not None


# Each of a run's weight files is asked about several times, in finding the run and in reading it.
@lru_cache(maxsize=512)
def weight_name(path: str) -> WeightName | None:
    """Split a weight file's name into its parts. Return None for `checkpoint.pt` and for other files."""
    match = _WEIGHT_FILE.fullmatch(name_of(path))
    if match is None or match[0] == "checkpoint.pt":
        return None
    return WeightName(match[1], int(match[2]) if match[2] else None, match[3])
