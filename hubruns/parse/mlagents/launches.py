"""Merging a behavior's launches into curves with rising steps, and tracking their settings.

A launch is one start of `mlagents-learn`, so a resumed run has several. A window is the range of steps that
one summary covers.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from hubruns.core import limits
from hubruns.core.redaction import is_path
from hubruns.core.run import GROUP_REWARD, REWARD, Curve, Launch, NewestEvents, SettingChange, Tallies
from hubruns.parse.mlagents.documents import as_count, flatten
from hubruns.parse.tensorboard.events import EventFile, LaunchLog, TagSeries

# A launch's last reward is averaged over this many summaries.
_LAST_WINDOWS = 3


def launch_order(name: str, file: EventFile) -> tuple[float, int, str]:
    """Return an event file's sort key: the time of its first event, then the time in its name."""
    match = re.search(r"tfevents\.(\d{1,18})", name)
    named = int(match[1]) if match else 0
    return (file.launches[0].started if file.launches else 0) or named, named, name


class Timeline:
    """The merged curves and launches of one behavior. Add its event files oldest first.

    Attributes:
        settings_texts: The settings text of each of `launches()`.
        settings_text: That of the newest launch that learned, or else of the first launch.
        newest_settings_text: That of the newest launch, which may have logged nothing else yet.
        newest_events: The path and times of the event file that was added last.
        starts: When each launch began, whether or not it logged a scalar.
        began: When training last began from step 0, in Unix seconds, or 0 if the event files do not show it.
    """

    def __init__(self) -> None:
        self.settings_text = self.newest_settings_text = ""
        self.settings_texts: list[str] = []
        self.newest_events: NewestEvents | None = None
        self.starts: list[float] = []
        self.began = 0.0
        self._silent_since = 0.0  # The start of the first launch since the last one that logged a scalar.
        self._scalars: dict[str, TagSeries] = {}
        self._tallies: dict[str, TagSeries] = {}
        self._launches: list[Launch] = []
        self._window_starts: list[int] = []  # Where each launch's first window began, or 0.
        self._kept: list[int] = []  # The positions of the launches that still have points.
        self._end: int | None = None

    @property
    def has_curves(self) -> bool:
        """Whether any launch logged a scalar."""
        return bool(self._launches)

    @property
    def end(self) -> int:
        """The last step of the merged curves, or 0."""
        return self._end or 0

    def add(self, name: str, file: EventFile) -> None:
        """Merge the launches of the event file at the path `name`. Its arrays are reused, not copied."""
        for log in file.launches:
            self._add_launch(name, log)
            self.starts.append(log.started)
            self.newest_settings_text = log.settings_text
            self.newest_events = NewestEvents(name, log.started, file.last_write)
        # A trainer may have only just made the file, and not yet finished its first record.
        unfinished = any(each.code in ("empty-file", "truncated-events") for each in file.problems)
        if unfinished and not file.launches and (named := launch_order(name, file)[0]):
            self.newest_settings_text, self.newest_events = "", NewestEvents(name, named, named)

    def curves(self) -> dict[str, Curve]:
        """Return the merged scalar curves, by tag."""
        return {tag: Curve(series.steps, *series.columns) for tag, series in sorted(self._scalars.items())}

    def tallies(self) -> dict[str, Tallies]:
        """Return the merged totals of the reward histograms, by the tag of their reward curve."""
        return {tag: Tallies(series.steps, *series.columns) for tag, series in self._tallies.items()}

    def window(self) -> int:
        """Estimate `summary_freq` as the smallest gap between any curve's last two points, or 0."""
        steps = (series.steps for series in self._scalars.values())
        return min((each[-1] - each[-2] for each in steps if len(each) > 1), default=0)

    def launches(self, checkpoint_steps: Sequence[int]) -> tuple[Launch, ...]:
        """Return the launches, each with the range of steps that it still has in the merged curves.

        A launch's `resumed_at` is the last of `checkpoint_steps` within its first summary window, or else the
        start of that window.
        """
        saved = sorted(checkpoint_steps)
        launches = []
        previous_end: int | None = None
        for launch, window_start in zip(self._launches, self._window_starts, strict=True):
            if launch.kept:
                first, (last, time) = launch.kept[0], self._last_point_until(launch.kept[1])
                last_saved = saved[count - 1] if (count := bisect_left(saved, first)) else 0
                resumed_at = None if previous_end is None else max(previous_end, window_start, last_saved)
                ended, previous_end = max(time, launch.started), last
                launch = replace(launch, kept=(first, last), ended=ended, resumed_at=resumed_at)
            launches.append(launch)
        return tuple(launches)

    def _add_launch(self, name: str, log: LaunchLog) -> None:
        """Merge one launch from the event file `name`.

        A launch that learned (logged a loss) replaces all points from its first step on. Any other, such as
        one with `--inference`, only adds points after the current end.
        """
        learned = any(tag.startswith("Losses/") for tag in log.scalars)
        if log.settings_text and (learned or not self.settings_text):
            self.settings_text = log.settings_text
        # A resume keeps the earlier event files, so it may go on from a launch that logged nothing.
        since = self._silent_since or log.started
        self._silent_since = 0.0 if log.scalars else since
        if not log.scalars:
            self.began = self.began if self.has_curves else since
            return
        start = min(series.steps[0] for series in log.scalars.values())
        last = max(series.steps[-1] for series in log.scalars.values())
        second_steps = [series.steps[1] for series in log.scalars.values() if len(series.steps) > 1]
        window_start = 2 * start - min(second_steps) if second_steps else 0
        launch = Launch(
            started=log.started,
            ended=log.started,
            learned=learned,
            kept=None,
            file=name,
            last_step=last,
            last_rewards=_last_rewards(log),
        )
        if self._end is not None and not learned:
            start = self._end + 1
        elif start <= _summary_freq(log.settings_text):
            self.began = since
        elif not self.has_curves:
            self.began = 0.0
        self._drop_from(start)
        _extend(self._tallies, log.tallies, start)
        if first_steps := _extend(self._scalars, log.scalars, start):
            launch, self._end = replace(launch, kept=(min(first_steps), last)), last
            self._kept.append(len(self._launches))
        self._launches.append(launch)
        self._window_starts.append(window_start)
        self.settings_texts.append(log.settings_text)

    def _drop_from(self, step: int) -> None:
        """Remove all points from `step` on, and shorten the ranges of the launches that had them."""
        for merged in (self._scalars, self._tallies):
            for tag in [tag for tag, series in merged.items() if series.steps[-1] >= step]:
                merged[tag].drop_from(step)
                if not merged[tag].steps:
                    del merged[tag]
        while self._kept and (kept := self._launches[position := self._kept[-1]].kept) and kept[1] >= step:
            left = (kept[0], step - 1) if kept[0] < step else None
            self._launches[position] = replace(self._launches[position], kept=left)
            if left is None:
                self._kept.pop()

    def _last_point_until(self, step: int) -> tuple[int, float]:
        """Return the step and wall time of the last merged point at or before `step`."""
        ends = ((series, bisect_right(series.steps, step)) for series in self._scalars.values())
        return max((series.steps[end - 1], series.columns[1][end - 1]) for series, end in ends if end)


def _extend(merged: dict[str, TagSeries], more: dict[str, TagSeries], start: int) -> list[int]:
    """Append the points of `more` from step `start` on, and return the first step added to each series."""
    first_steps = []
    for tag, series in more.items():
        skip = bisect_left(series.steps, start)
        if skip == len(series.steps):
            continue
        first_steps.append(series.steps[skip])
        if tag in merged or skip:
            merged.setdefault(tag, TagSeries.empty(len(series.columns))).extend(series, skip)
        else:
            merged[tag] = series
    return first_steps


def _last_rewards(log: LaunchLog) -> dict[str, float]:
    """Average each reward curve of a launch over its last few windows, leaving out non-finite means."""
    tags = (tag for tag in (REWARD, GROUP_REWARD) if tag in log.scalars)
    last = {tag: log.scalars[tag].columns[0][-_LAST_WINDOWS:] for tag in tags}
    return {tag: mean for tag, values in last.items() if math.isfinite(mean := sum(values) / len(values))}


def _summary_freq(summary: str) -> int:
    """Read only `summary_freq` from a settings text, or 0. Parsing all of it takes a twentieth of a load."""
    found = re.search(r"^\t*summary_freq:(.*)", summary, re.MULTILINE)
    return (as_count(found[1].strip()) or 0) if found else 0


def parse_settings_text(summary: str) -> dict[str, Any]:
    """Parse the indented `key:<tab>value` lines of `Hyperparameters/text_summary` into flat settings."""
    flat: dict[str, object] = {}
    parents: list[tuple[int, str]] = []
    for line in summary.splitlines()[: limits.YAML_NODES]:
        label, colon, value = line.lstrip("\t").partition(":")
        if not colon:
            continue
        indent, value = len(label) - len(label.lstrip()), value.strip()
        parents = [parent for parent in parents[: limits.NESTING] if parent[0] < indent]
        parents.append((indent, label.strip()[:100]))
        if value:
            name = ".".join(key for _, key in parents)
            flat[name] = {"None": None, "True": True, "False": False}.get(value, value)
    return flatten(flat)


def newest_settings(
    configured: Mapping[str, Any] | None, launches: Sequence[Launch], timeline: Timeline, exited: float
) -> Mapping[str, Any]:
    """Return the settings of the newest launch.

    The trainer writes the configuration only on exit, so it is out of date while a launch runs and after one
    was killed. A value is then taken from the launch's event file: every value if the launch began after the
    last exit, and otherwise those for which the configuration still has an earlier launch's.

    Args:
        configured: The behavior's settings in the configuration file, if there is one.
        launches: The result of `timeline.launches`.
        timeline: The behavior's timeline, which has each launch's settings text.
        exited: The Unix time of the trainer's last exit, or 0 if it is unknown.
    """
    trained = _trained(launches, timeline.settings_texts)
    text = trained[-1][1] if trained else timeline.settings_text
    started = trained[-1][0].started if trained else 0.0
    if timeline.newest_events and timeline.newest_settings_text and exited < timeline.newest_events.started:
        text, started = timeline.newest_settings_text, timeline.newest_events.started
    if not configured:
        return parse_settings_text(text)
    if 0 < exited < started:
        outdated = set(configured)
    else:
        changes = setting_changes(launches, timeline.settings_texts)
        outdated = {
            each.key for each in changes if each.key in configured and configured[each.key] == each.before
        }
    newest = parse_settings_text(text) if outdated else {}
    return {key: newest.get(key, value) if key in outdated else value for key, value in configured.items()}


def setting_changes(launches: Sequence[Launch], texts: Sequence[str]) -> tuple[SettingChange, ...]:
    """List the settings that changed between consecutive launches that trained.

    `texts` has each launch's settings text. Paths are ignored, and so is a setting that only one of two
    launches has, since new versions add settings.
    """
    changes = []
    for (_, old_text), (launch, new_text) in pairwise(_trained(launches, texts)):
        if old_text != new_text:
            old, new = parse_settings_text(old_text), parse_settings_text(new_text)
            changes += [
                SettingChange(launch.resumed_at or 0, key, old[key], value)
                for key, value in new.items()
                if key in old and old[key] != value and not is_path(key)
            ]
    return tuple(changes)


def _trained(launches: Sequence[Launch], texts: Sequence[str]) -> list[tuple[Launch, str]]:
    """Pair launches with their settings texts, keeping those that learned and still have points."""
    pairs = zip(launches, texts, strict=True)
    return [(launch, text) for launch, text in pairs if text and launch.kept and launch.learned]
