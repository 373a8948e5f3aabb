"""Parsing of the two JSON files that the trainer writes into run_logs/ when it exits.

training_status.json (formats 0.1.0 to 0.3.0) has the checkpoints, ELO and lessons. timers.json has the
metadata, gauges and timer tree of the last launch.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hubruns.core import limits
from hubruns.core.errors import BadFileError, OverLimitError
from hubruns.core.run import Checkpoint, Gauge, Timer, Timing
from hubruns.parse.mlagents.documents import (
    as_count,
    as_mapping,
    as_number,
    as_texts,
    check_names,
    load_json,
)

NEWEST_FORMAT = (0, 3)
_MOST_NAMED = 3
_ENTRY_KEYS = ("checkpoints", "final_checkpoint", "elo", "lesson_num")

_TIMERS_FIX = "Use run_logs/timers.json from the run's folder."


@dataclass(frozen=True)
class BehaviorStatus:
    """One behavior's entry in the status file: its checkpoints, the final one, and its self-play ELO."""

    checkpoints: tuple[Checkpoint, ...] = ()
    final: Checkpoint | None = None
    elo: float | None = None


@dataclass(frozen=True)
class Status:
    """A parsed status file.

    Attributes:
        lessons: The curriculum lesson that each environment parameter has reached.
        run_id: The run id in the checkpoints' paths.
        unusable: Descriptions of the first few values that were invalid and left out.
    """

    behaviors: dict[str, BehaviorStatus] = field(default_factory=dict)
    lessons: dict[str, int] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)
    run_id: str | None = None
    unusable: tuple[str, ...] = ()

    @property
    def saved(self) -> tuple[float, int]:
        """The time and step of the newest checkpoint, by which two status files are ordered."""
        last = (b.checkpoints[-1] for b in self.behaviors.values() if b.checkpoints)
        return max(((c.created or 0.0, c.steps) for c in last), default=(-1.0, 0))

    @property
    def lists_checkpoints(self) -> bool:
        """False for the versions of ML-Agents that kept only lessons in this file."""
        return bool(self.behaviors) or not self.metadata.get("mlagents_version", "").startswith(
            ("0.17.", "0.18.")
        )

    @property
    def newer_format(self) -> str | None:
        """The format's version, if it is newer than any that we know."""
        version = self.metadata.get("stats_format_version", "")
        return version if tuple(map(int, re.findall(r"\d{1,9}", version)[:2])) > NEWEST_FORMAT else None


def is_status(document: Mapping[str, Any]) -> bool:
    """Check whether a JSON object has the keys of a status file."""
    return "stats_format_version" in as_mapping(document.get("metadata")) or any(
        key in as_mapping(entry) for entry in document.values() for key in _ENTRY_KEYS
    )


def parse_status(content: str) -> Status:
    """Parse the text of a training_status.json. Raises `BadFileError`."""
    document = load_json(content)
    if not is_status(document):
        raise BadFileError("is not an ML-Agents status file.", "Use run_logs/training_status.json.")
    check_names(document)
    metadata = as_texts(document.pop("metadata", None))
    behaviors, lessons, run_id = {}, {}, None
    unusable: list[str] = []
    for name, value in document.items():
        entry = as_mapping(value)
        listed = entry.get("checkpoints") or []
        if not isinstance(listed, list):
            _note(unusable, f"the checkpoints of {name}")
            listed = []
        checkpoints = tuple(c for raw in listed if (c := _checkpoint(raw, name, unusable)))
        final = entry.get("final_checkpoint")
        final = _checkpoint(final, name, unusable) if final else None
        elo = as_number(entry.get("elo"))
        if elo is None and entry.get("elo") is not None:
            _note(unusable, f"the ELO of {name}")
        if checkpoints or final or elo is not None:
            behaviors[name] = BehaviorStatus(checkpoints or ((final,) if final else ()), final, elo)
            run_id = run_id or (_run_id_from_path(listed[-1], name) if listed else None)
        elif (lesson := as_count(entry.get("lesson_num"))) is not None:
            lessons[name] = lesson
    if len(lessons) > limits.EVENT_CURVES:
        raise OverLimitError(f"holds more than the limit of {limits.EVENT_CURVES:,} environment parameters.")
    return Status(behaviors, lessons, metadata, run_id, tuple(unusable))


def _checkpoint(raw: object, behavior: str, unusable: list[str]) -> Checkpoint | None:
    """Parse one checkpoint entry, or return None if it has no steps. Invalid values go to `unusable`."""
    entry = as_mapping(raw)
    steps, reward = as_count(entry.get("steps")), as_number(entry.get("reward"))
    if steps is None:
        _note(unusable, f"a checkpoint of {behavior} without its steps")
        return None
    if reward is None and entry.get("reward") is not None:
        _note(unusable, f"the reward of {behavior} at step {steps:,}")
    file = _path_parts(entry)[-1][-limits.NAME_LENGTH :]
    return Checkpoint(steps, reward, as_number(entry.get("creation_time")), file or None)


def _note(unusable: list[str], description: str) -> None:
    """Keep the description of an invalid value, if it is new and among the first. There may be a million."""
    if len(unusable) < _MOST_NAMED and description not in unusable:
        unusable.append(description)


def _run_id_from_path(raw: object, behavior: str) -> str | None:
    """Extract the run id from a checkpoint entry whose path is `results/<run id>/<behavior>/<file>`."""
    parts = _path_parts(as_mapping(raw))
    return parts[-3] if len(parts) > 2 and parts[-2] == behavior else None


def _path_parts(entry: Mapping[str, Any]) -> list[str]:
    """Split a checkpoint entry's `file_path` at slashes and backslashes."""
    path = entry.get("file_path")
    return re.split(r"[\\/]+", path) if isinstance(path, str) else [""]


def is_timers(document: Mapping[str, Any]) -> bool:
    """Check whether a JSON object has the keys of a timers file, the trainer's or the Unity player's."""
    return "total" in document and any(key in document for key in ("children", "gauges", "name"))


def parse_timers(content: str) -> Timing:
    """Parse the text of the trainer's timers.json. Raises `BadFileError`, also for the Unity player's."""
    document = load_json(content)
    metadata = as_texts(document.get("metadata"))
    if "unity_version" in metadata or "scene_name" in metadata:
        raise BadFileError(
            "was written by the Unity player, not by the trainer.", _TIMERS_FIX, "unity-timers"
        )
    total = as_number(document.get("total"))
    if not is_timers(document) or total is None or total < 0:
        raise BadFileError("has no total time, so it is not an ML-Agents timers file.", _TIMERS_FIX)
    gauges = {name: _gauge(as_mapping(raw)) for name, raw in as_mapping(document.get("gauges")).items()}
    started, ended = (as_number(metadata.get(f"{edge}_time_seconds")) for edge in ("start", "end"))
    return Timing(total, _timer("root", document), gauges, metadata, started, ended)


def _gauge(raw: Mapping[str, Any]) -> Gauge:
    return Gauge(
        as_number(raw.get("value")),
        as_number(raw.get("min")),
        as_number(raw.get("max")),
        as_count(raw.get("count")),
    )


def _timer(name: str, raw: Mapping[str, Any]) -> Timer:
    """Parse one node of the timer tree, with its descendants."""
    children = as_mapping(raw.get("children")).items()
    return Timer(
        name,
        max(0.0, as_number(raw.get("total")) or 0.0),
        as_number(raw.get("self")),
        as_count(raw.get("count")),
        raw.get("is_parallel") is True,
        tuple(_timer(key, as_mapping(child)) for key, child in children),
    )
