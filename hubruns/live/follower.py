"""Following folders while trainers write into them. Of an event file, only new bytes are read."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hubruns.analyze.diagnosis import judged
from hubruns.analyze.findings.running import has_exited, last_write, run_state, with_state
from hubruns.core.files import RunFiles
from hubruns.core.run import Run
from hubruns.parse.mlagents.run import parse_run
from hubruns.parse.tensorboard.events import EventReader
from hubruns.sources.addresses import SourceError
from hubruns.sources.folders import NoRunError, local_runs
from hubruns.sources.trainer_process import with_writers

# A folder's time is coarse, so one that changed within this many seconds is listed again.
_RECENT_SECONDS = 2
# Mounted drives may not change a folder's time at all.
_LISTING_SECONDS = 60
# Judging takes longer as a run grows, so a long one waits until it has grown by this share of its windows,
# or for this many seconds for each window that it has. Its curves and steps never wait.
_JUDGED_SHARE, _JUDGED_SECONDS = 0.002, 0.01

# A file's inode, size and time of change in nanoseconds, or None if it is missing.
_Stamp = tuple[int, int, int] | None


@dataclass(frozen=True)
class Poll:
    """What a look at the folders found.

    Attributes:
        runs: Every run, judged, in the order of their names. They never change, so any thread may read them.
        changed, removed: The names of the runs that are new or changed, and of those that are gone.
        errors: What cannot be read, and was not reported before.
    """

    runs: tuple[Run, ...]
    changed: frozenset[str]
    removed: frozenset[str]
    errors: tuple[SourceError, ...]


class Follower:
    """Keeps the runs below some paths up to date, and never writes there. The paths need not exist yet."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._runs: dict[str, _FollowedRun] = {}
        self._folders: list[str] = []
        self._stamps: list[_Stamp] | None = None
        self._listed = 0.0
        self._errors: dict[str, SourceError] = {}

    def poll(self) -> Poll:
        """Read what was written since the last call."""
        before, known_errors = {name: each.run for name, each in self._runs.items()}, len(self._errors)
        self._refresh()
        if any(e.run.state != "running" and before.get(name) is not e.run for name, e in self._runs.items()):
            self._stamps = None  # The trainer may have written its last files since the listing.
            self._refresh()
        return Poll(
            tuple(each.run for each in self._runs.values()),
            frozenset(name for name, each in self._runs.items() if before.get(name) is not each.run),
            frozenset(before.keys() - self._runs.keys()),
            tuple(self._errors.values())[known_errors:],
        )

    def has_run_in(self, path: Path) -> bool:
        """Check whether the last poll found a run in this folder, or one that this path is a part of."""
        return any(overlap(path.resolve(), each.folder) for each in self._runs.values())

    def deaths(self) -> dict[Path, float]:
        """Map the folder of each run that has died to the time of its last write."""
        return {each.folder: last_write(each.run) for each in self._runs.values() if each.run.state == "died"}

    def _refresh(self) -> None:
        if time.monotonic() - self._listed > _LISTING_SECONDS or _stamps(self._folders) != self._stamps:
            self._list()
        for each in self._runs.values():
            each.refresh()

    def _list(self) -> None:
        """Find the runs anew, and remember the folders in which a new file could appear."""
        searched, began = list(self._paths), time.time()
        found = local_runs([p for p in self._paths if os.path.exists(p)], True, False, self._failed, searched)  # noqa: PTH110 (pathlib's may raise)
        self._folders, self._listed = list(map(str, searched)), time.monotonic()
        stamps = _stamps(self._folders)
        earliest, latest = (began - _RECENT_SECONDS) * 1e9, (time.time() + _RECENT_SECONDS) * 1e9
        self._stamps = None if any(stamp and earliest < stamp[2] < latest for stamp in stamps) else stamps
        earlier, self._runs = self._runs, {}
        for files in sorted(found, key=lambda each: each.name.split("/")):
            self._runs[files.name] = earlier.get(files.name) or _FollowedRun(files)
            self._runs[files.name].relist(files)

    def _failed(self, _path: str, error: SourceError) -> None:
        if not isinstance(error, NoRunError):
            self._errors.setdefault(str(error), error)


def overlap(one: Path, other: Path) -> bool:
    """Check whether two resolved paths are the same, or one lies below the other."""
    return one.is_relative_to(other) or other.is_relative_to(one)


class _FollowedRun:
    """One run, with a reader for each of its event files. `run` is replaced whenever it changes."""

    def __init__(self, files: RunFiles) -> None:
        self.run = self._parsed = Run(files.name)
        self._files = files
        self._readers: dict[str, EventReader] = {}
        self._stamps: list[_Stamp] | None = None
        # How far the trainer's clock is behind ours, once its times and its process id have proved useless.
        self._lag: float | None = None
        # The windows and the time at the last judgement, and when the next is due if one was put off.
        self._judged, self._due = (0, 0.0), math.inf

    def relist(self, files: RunFiles) -> None:
        """Take the run's present files. They are read again if they are others, or could not be read."""
        if files == self._files and self._stamps is not None and not self.run.read_failed:
            return
        self._files, self._stamps = files, None
        self.folder = (files.root / files.layout.folder).resolve()
        self._logs = [str(self.folder / name) for name, _ in files.layout.logs]
        events = (name for name, kind in files.layout.logs if kind == "events")
        self._readers = {name: self._readers.get(name) or EventReader() for name in events}

    def refresh(self) -> None:
        """Read the logs again if they changed, and judge the run again if they or its state did."""
        stamps = _stamps(self._logs)
        try:
            if stamps != self._stamps:
                self._stamps = stamps
                self._read()
                self._judge()
            elif self.run.state == "running" and (
                time.monotonic() >= self._due or run_state(*self._at_present()) != "running"
            ):
                self._judge()
        except Exception as error:
            # These take 0.1 s to import, and nothing else here needs them.
            from hubruns.core.parallel import Failure
            from hubruns.sources.selected import log_failure, unreadable_run

            log_failure(self._files.name, failure := Failure.of(error))
            self.run = unreadable_run(self._files, failure, Run)
            self._readers = {name: EventReader() for name in self._readers}

    def _read(self) -> None:
        """Parse what is new. An event file that grows has a living writer, whatever we had concluded."""
        before = self._parsed
        self._parsed = parsed = replace(
            parse_run(self._files, Run, self._readers), origin=self._files.local_origin()
        )
        grew = any(
            (old := before.newest_events.get(name))
            and old.file == new.file
            and old.last_write < new.last_write
            for name, new in parsed.newest_events.items()
        )
        if has_exited(parsed):
            self._lag = None
        elif grew and (self._lag is not None or self.run.state != "running"):
            self._lag = None
            if run_state(*self._at_present()) != "running":
                self._lag = time.time() - last_write(parsed)

    def _judge(self) -> None:
        """Judge the parsed run. One that has only grown by a little keeps its scores and findings for now."""
        parsed, now = self._at_present()
        run, last = with_state(parsed, now), self.run
        windows = max(
            (len(curve.steps) for each in run.behaviors for curve in each.curves.values()), default=0
        )
        due = self._judged[1] + _JUDGED_SECONDS * windows
        if (
            0 < windows - self._judged[0] < int(_JUDGED_SHARE * windows)
            and time.monotonic() < due
            and run.state == last.state == "running"
            and [each.name for each in run.behaviors] == [each.name for each in last.behaviors]
        ):
            pairs = zip(run.behaviors, last.behaviors, strict=True)
            behaviors = tuple(
                replace(new, score=old.score, elo=old.elo, trend=old.trend) for new, old in pairs
            )
            self.run = replace(run, behaviors=behaviors, findings=last.findings, lessons=last.lessons)
            self._due = due
        else:
            self.run, self._judged, self._due = judged(parsed, now), (windows, time.monotonic()), math.inf

    def _at_present(self) -> tuple[Run, float]:
        """Return the parsed run with what is known of its process, and the time by its trainer's clock."""
        now = time.time()
        if self._lag is not None:
            return self._parsed, now - self._lag
        return with_writers(self._parsed, now, self.run), now


def _stamps(paths: Iterable[str]) -> list[_Stamp]:
    stamps: list[_Stamp] = []
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (an idle poll does little else, and pathlib is slower)
            stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
        except OSError:
            stamps.append(None)
    return stamps
