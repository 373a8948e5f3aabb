"""Where a run's logs lie."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hubruns.model.run import Finding

Kind = Literal["status", "timers", "configuration", "events"]


@dataclass(frozen=True)
class RunLayout:
    """A run within a list of paths: its folder ("" for the top), and its files below that folder."""

    folder: str
    logs: tuple[tuple[str, Kind], ...]
    weights: frozenset[str] = frozenset()

    def path(self, name: str) -> str:
        """The path of one of the run's files from the top of the list."""
        return f"{self.folder}/{name}" if self.folder else name


@dataclass(frozen=True)
class RunFiles:
    """A run on disk, ready to be parsed. `findings` tell of logs that could not be put there."""

    name: str
    root: Path
    layout: RunLayout
    repo: str | None = None
    revision: str | None = None
    findings: tuple[Finding, ...] = ()
