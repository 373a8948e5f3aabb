"""`hubruns.upkeep`, which measures the store and makes it smaller, and its result."""

from __future__ import annotations

import dataclasses
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hubruns.core.errors import OutageError
from hubruns.core.options import UpkeepOptions
from hubruns.core.repo import Record
from hubruns.core.wording import counted, size
from hubruns.parse.arguments import names
from hubruns.report.blocks import Table
from hubruns.report.records import json_document
from hubruns.sources.public import takes_options
from hubruns.sources.selection import select
from hubruns.sources.store.index import remove_database
from hubruns.sources.store.logs import RECORD, Store

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_options(UpkeepOptions)
def upkeep(**options: Unpack[UpkeepOptions]) -> StoreReport:
    """Measure the store of downloads and, if asked, make it smaller. `hubruns store` calls this.

    Returns:
        What the store holds afterwards, and what was removed.
    """
    selection = select((), {"store": options["store"]})
    opened = Store(selection.store_folder, selection.notice)
    patterns = names(options["remove"])
    removed, kept = _prune(opened, options["prune"], options["prune_pinned"], patterns, options["force"])
    return dataclasses.replace(_usage(opened), removed=tuple(removed), kept=tuple(kept))


def _usage(store: Store) -> StoreReport:
    """Count the store's repos, commits and policies, and measure their size."""
    records, _ = store.records()
    departed = [record for record in records if record.gone]
    policies = store.policies()
    prunable = {record.id for record in departed if not _graded(record)}
    unused = _unused_policies(policies, (record for record in records if record.id not in prunable))
    leftovers = [store.root / "incoming", *map(store.folder, prunable)]
    return StoreReport(
        folder=str(store.root),
        repos=sum(record.was_seen for record in records),
        departed=sum(record.was_seen for record in departed),
        pinned_commits=sum(commit != record.latest for record in records for commit in record.commits),
        bytes=_folder_size(store.root),
        prunable_bytes=sum(map(_folder_size, leftovers)) + sum(_file_size(path) or 0 for path in unused),
        policies=len(policies),
        policy_bytes=_folder_size(store.root / "policies"),
    )


def _prune(
    store: Store, leftovers: bool, pinned: bool, patterns: Sequence[str], force: bool
) -> tuple[list[str], list[str]]:
    """Remove repos and commits from the store. Return their names, and those that were kept for a mark.

    A policy file goes with the last commit that holds it.

    Args:
        store: The store.
        leftovers: Remove repos that left the Hub, damaged records, unfinished downloads and unused policies.
        pinned: Remove every commit but each repo's latest.
        patterns: Remove the repos whose ids match one of these globs.
        force: Also remove what a mark rests on.
    """
    removed: list[str] = []
    kept: list[str] = []
    # These are listed first, because a policy is named in a record before it is downloaded.
    policies = store.policies()
    records, damaged = store.records()
    unused_before = set(_unused_policies(policies, records))
    for record in records:
        graded = set() if force else _graded(record)
        if (leftovers and record.gone) or any(fnmatchcase(record.id.lower(), p.lower()) for p in patterns):
            if not graded:
                _remove(store, record.id)
                removed += [record.id] if record.was_seen else []
                continue
            kept.append(record.id)
        if pinned and (old := [commit for commit in record.commits if commit != record.latest]):
            store.update(record.id, partial(_without_pinned, force=force))
            for commit in old:
                (kept if commit in graded else removed).append(f"{record.id}@{commit[:7]}")
    if leftovers:
        for name in damaged:
            with suppress(OutageError):  # A record that cannot be read just now may still be sound.
                store.record_to_change(name)
                _remove(store, name)
        for name in store.folder_names("incoming"):
            with store.locked(name):
                shutil.rmtree(store.incoming(name), ignore_errors=True)
    for path in _unused_policies(policies, store.records()[0]) if policies else ():
        if leftovers or path not in unused_before:
            path.unlink(missing_ok=True)
    if removed:
        remove_database(store.root)
    return removed, kept


def _graded(record: Record) -> set[str]:
    """Find the commits that a mark or a rank rests on."""
    return {commit for commit, snapshot in record.commits.items() if snapshot.graded}


def _without_pinned(record: Record, force: bool) -> Record:
    """Drop a record's pinned commits. Its latest stays, and so do the graded ones unless `force`."""
    graded = set() if force else _graded(record)
    commits = {
        commit: replace(snapshot, pinned=commit in graded, graded=commit in graded)
        for commit, snapshot in record.commits.items()
        if commit == record.latest or commit in graded
    }
    return replace(record, commits=commits, pins={pin: c for pin, c in record.pins.items() if c in commits})


def _remove(store: Store, repo: str) -> None:
    """Delete a repo's record and logs."""
    with store.locked(repo):
        # The record goes first, so that an interruption leaves no record of missing logs.
        (store.folder(repo) / RECORD).unlink(missing_ok=True)
        shutil.rmtree(store.folder(repo), ignore_errors=True)


def _folder_size(folder: Path) -> int:
    return sum(_file_size(Path(parent, name)) or 0 for parent, _, names in os.walk(folder) for name in names)


def _unused_policies(files: Iterable[Path], records: Iterable[Record]) -> list[Path]:
    """Return the policy files that no commit of these records names."""
    snapshots = (snapshot for record in records for snapshot in record.commits.values())
    used = {file.hash for snapshot in snapshots for file in (snapshot.policies or {}).values()}
    return [path for path in files if path.stem not in used]


def _file_size(path: Path) -> int | None:
    """Return a file's size, or None if it is not there."""
    try:
        return path.stat().st_size
    except OSError:
        return None


@dataclass(frozen=True)
class StoreReport:
    """The store in `folder` after any pruning, and the repos and commits that were `removed`.

    `departed` counts the repos that left the Hub. `prunable_bytes` belong to those, to unfinished
    downloads and to policies that no other repo holds. `policies` counts the policy files that were
    downloaded to be played, and `policy_bytes` is their share of `bytes`. `kept` names what would have been
    removed if no mark rested on it.
    """

    folder: str
    repos: int
    departed: int
    pinned_commits: int
    bytes: int
    prunable_bytes: int
    removed: tuple[str, ...] = ()
    policies: int = 0
    policy_bytes: int = 0
    kept: tuple[str, ...] = ()


def store_table(report: StoreReport, pruned: bool) -> Table:
    """Return a table of the store's size and content and, if it was `pruned`, what was removed."""
    rows = [
        ("Folder", report.folder),
        ("Size", f"{size(report.bytes)}, of which --prune frees {size(report.prunable_bytes)}"),
        ("Repos", f"{report.repos:,}, of which {report.departed:,} left the Hub"),
        ("Pinned commits", f"{report.pinned_commits:,}"),
        ("Policies", f"{report.policies:,}, which take {size(report.policy_bytes)}"),
    ]
    if pruned:
        rows.append(("Removed", ", ".join(report.removed) or "no repo"))
    if report.kept:
        rows.append(("Kept", f"{', '.join(report.kept)}. Marks rest on these. --force removes them too."))
    return Table((), rows)


def store_json(report: StoreReport) -> str:
    """Return the report as a JSON document."""
    return json_document(**asdict(report))


def stored_line(repos: int) -> str:
    """Return the line that ends a fetch of many repos."""
    return f"{counted(repos, 'repo')} in the store."
