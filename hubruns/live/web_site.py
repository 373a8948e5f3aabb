"""The files of a site of the watched runs. They are made in memory, and only when a browser asks."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

from hubruns.analyze.board import by_env, log_board
from hubruns.analyze.findings.running import seconds_left
from hubruns.analyze.metric import BUILT_IN
from hubruns.analyze.summary import summarize
from hubruns.core.board import Entry, Rules, Standings, Summary, Unranked, View
from hubruns.core.parallel import Failure
from hubruns.core.run import Run
from hubruns.core.wording import duration
from hubruns.report.escape import plain, public_text
from hubruns.sources.selected import log_failure, unreadable_run
from hubruns.website import assets
from hubruns.website.downsampling import CurvePacker, sketch
from hubruns.website.editions import History
from hubruns.website.files import STYLES, data_script, run_shard
from hubruns.website.index import Section, index_data, sections_of
from hubruns.website.page_format import StoredPage, decode_stored
from hubruns.website.run_page import run_page

VERSION_PATH = "version"
_INDEX, _SCRIPT, _STYLE = "data/index.js", "assets/site.js", "assets/site.css"
# What follows the shard's number only tells the browser that the file has changed. The newest is served.
_SHARD = re.compile(r"data/(runs|points)-([0-9]{1,9})-[0-9a-f]+\.js")

_Made = TypeVar("_Made")


@dataclass
class _WatchedRun:
    """A run as it was at one `version` of the site, with what has been made from it so far.

    Each run is a shard of its own, so that a change to one makes a browser load no other.
    """

    run: Run
    shard: int
    version: str

    @property
    def started(self) -> float:
        """When its last launch began, in Unix seconds, or 0."""
        return max((events.started for events in self.run.newest_events.values()), default=0.0)

    @property
    def expected_env(self) -> str | None:
        """The behavior to list it under while it has logged nothing."""
        return next(iter([*self.run.newest_events, *self.run.configured]), None)

    @property
    def progress(self) -> dict[str, str]:
        """Its name and state for the scripts, and while it trains the time that is left."""
        left = max((seconds_left(behavior) or 0 for behavior in self.run.behaviors), default=0)
        known = {"left": duration(left)} if left and self.run.state == "running" else {}
        return {"name": plain(self.run.name), "state": self.run.state, **known}

    @cached_property
    def summaries(self) -> list[Summary]:
        """What the board needs of each behavior."""
        return self._made(lambda run: summarize(run, View()))

    @cached_property
    def sketches(self) -> dict[tuple[str, str], str]:
        """The sparklines, by case-folded behavior and metric."""
        return {
            (behavior.name.casefold(), metric.name): sketch(CurvePacker().add("", curve))
            for behavior in self.run.behaviors
            for metric in BUILT_IN
            if (curve := behavior.curves.get(metric.curve(behavior) or ""))
        }

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The data files of its pages and of its long curves' points, as "runs" and "points"."""
        made = reversed(run_shard(self.shard, self._made(self._pages)))
        return {kind: file.content for kind, file in zip(("runs", "points"), made, strict=False)}

    def _pages(self, run: Run) -> list[tuple[str | None, str, StoredPage]]:
        # That finding says how long ago the logs grew, which a page would go on saying.
        run = replace(run, findings=tuple(each for each in run.findings if each.code != "running"))
        own = {behavior.name: behavior for behavior in run.behaviors}
        envs = [behavior.name for behavior in self.run.behaviors] or [self.expected_env or ""]
        return [(env or None, run.name, decode_stored(run_page(run, own.get(env)))) for env in envs]

    def _made(self, make: Callable[[Run], _Made]) -> _Made:
        """Make something of the run or, if that fails, of one that says so. It stops no other run."""
        try:
            return make(self.run)
        except Exception as error:
            log_failure(self.run.name, failure := Failure.of(error))
            return make(unreadable_run(self.run, failure, Run))


class LiveSite:
    """Holds the watched runs. One thread may change them while others ask for files."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._shards: dict[str, int] = {}
        self._runs: dict[int, _WatchedRun] = {}
        # Versions begin at the time, so that a page left open takes nothing from an earlier `watch` as new.
        self._versions = (f"{number:x}" for number in count(time.time_ns()))
        self._version, self.changed_at = next(self._versions), float("-inf")

    def update(self, run: Run) -> None:
        """Add or replace a run."""
        shard, version = self._shards.setdefault(run.name, len(self._shards)), next(self._versions)
        self._runs[shard] = _WatchedRun(run, shard, version)
        self._version, self.changed_at = version, time.monotonic()

    def remove(self, name: str) -> None:
        """Drop a run."""
        self._runs.pop(self._shards.get(name, -1), None)
        self._version, self.changed_at = next(self._versions), time.monotonic()

    def file(self, path: str) -> bytes | None:
        """Return the file at a path, or None if the site has none."""
        if path == VERSION_PATH:
            return self._version.encode()
        if path == _INDEX:
            return data_script("index", _index(sorted(self._runs.copy().values(), key=lambda r: r.started)))
        if found := _SHARD.fullmatch(path):
            watched = self._runs.get(int(found[2]))
            return watched.files.get(found[1]) if watched else None
        return self._assets.get(path)

    @cached_property
    def _assets(self) -> dict[str, bytes]:
        page = assets.render(
            "watch.html", title=public_text(self._title), index=_INDEX, script=_SCRIPT, style=_STYLE
        )
        texts = {"": page, _SCRIPT: assets.script("watch.js"), _STYLE: assets.style(*STYLES)}
        return {path: text.encode() for path, text in texts.items()}


def _index(runs: list[_WatchedRun]) -> dict[str, Any]:
    """Build the site's index from runs in the order of their start. The newest run's board comes first."""
    standings, by_name = _standings(runs), {each.run.name: each for each in runs}

    def newest(section: Section) -> tuple[bool, float]:
        return section.env is not None, max(by_name[name].started for name in section.names())

    sections = sorted(sections_of(standings), key=newest, reverse=True)
    for section in sections:
        key = section.board.env.casefold(), section.board.metric
        for position, name in enumerate(section.names()):
            section.run_shards[position] = by_name[name].shard
            section.sketches[position] = by_name[name].sketches.get(key, "")
    files = {f"runs-{each.shard}": f"data/runs-{each.shard}-{each.version}.js" for each in runs}
    index = index_data(standings, sections, History([], []), files)
    for board in index["boards"]:
        # These tell the owner of a repo what to upload. A watched run's findings say what to do.
        board["unranked"].pop("fix", None)
    return index | {"watched": [each.progress for each in runs]}


def _standings(runs: list[_WatchedRun]) -> Standings:
    """Rank the runs by the default rules."""
    entries, unranked, boards = [], [], []
    for each in runs:
        for summary in each.summaries:
            if summary.behavior is None:
                unranked.append(
                    Unranked(summary.name, each.expected_env, "no-score", summary.no_score_reason or "", "")
                )
            else:
                entries.append(Entry(summary.name, summary))
    for env, group in by_env(entries).items():
        board, left_out = log_board(env, group, Rules())
        boards.append(board)
        unranked += left_out
    running = {each.run.name for each in runs if each.run.state == "running"}
    unranked = [
        replace(each, reason="It has no score yet.")
        if each.name in running and each.code == "no-score"
        else each
        for each in unranked
    ]
    return Standings(tuple(boards), tuple(unranked), Rules())
