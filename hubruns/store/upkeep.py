"""The store's size, and making it smaller."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from hubruns.store.index import remove_index
from hubruns.store.logs import RECORD, Store, size_of


@dataclass(frozen=True)
class Usage:
    """What a store holds. `prunable_bytes` belong to departed repos and unfinished downloads."""

    folder: str
    repos: int
    departed: int
    pinned_commits: int
    bytes: int
    prunable_bytes: int


def usage(store: Store) -> Usage:
    """Count and weigh a store's content."""
    records, _ = store.records()
    departed = [record for record in records if record.gone]
    return Usage(
        folder=str(store.root),
        repos=len(records),
        departed=len(departed),
        pinned_commits=sum(commit != record.latest for record in records for commit in record.commits),
        bytes=_weigh(store.root),
        prunable_bytes=_weigh(store.root / "incoming") + sum(_weigh(store.folder(r.id)) for r in departed),
    )


def prune(store: Store, leftovers: bool, pinned: bool, patterns: Sequence[str]) -> list[str]:
    """Remove departed repos and unfinished downloads, pinned commits, or the repos that match."""
    removed = []
    records, damaged = store.records()
    for record in records:
        if (leftovers and record.gone) or any(fnmatchcase(record.id.lower(), p.lower()) for p in patterns):
            _remove(store, record.id)
            removed.append(record.id)
        elif pinned and (old := [commit for commit in record.commits if commit != record.latest]):
            store.update(
                record.id,
                lambda r: replace(
                    r,
                    commits={c: replace(s, pinned=False) for c, s in r.commits.items() if c == r.latest},
                    pins={pin: c for pin, c in r.pins.items() if c == r.latest},
                ),
            )
            removed += (f"{record.id}@{commit[:7]}" for commit in old)
    if leftovers:
        for name in damaged:
            _remove(store, name)
        for name in store.folder_names("incoming"):
            with store.locked(name):
                shutil.rmtree(store.incoming(name), ignore_errors=True)
    if removed:
        remove_index(store.root)
    return removed


def _remove(store: Store, repo: str) -> None:
    with store.locked(repo):
        # The record goes first, so that an interruption leaves no record of missing logs.
        (store.folder(repo) / RECORD).unlink(missing_ok=True)
        shutil.rmtree(store.folder(repo), ignore_errors=True)


def _weigh(folder: Path) -> int:
    return sum(size_of(Path(parent, name)) or 0 for parent, _, names in os.walk(folder) for name in names)
