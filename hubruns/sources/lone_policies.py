"""Finding policy files that belong to no run, in local folders and files."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hubruns.sources.folders import local_runs
from hubruns.sources.policy_files import PolicyLocation, is_checkpoint, is_onnx


def separate_policies(paths: Sequence[Path], events: bool) -> tuple[list[Path], list[PolicyLocation]]:
    """Return the paths that may hold runs, and the policy files among or below them that are in no run."""
    others = []
    policies: dict[Path, str] = {}
    for path in paths:
        if not path.is_dir():
            if is_onnx(path.name):
                policies.setdefault(path.parent.resolve() / path.name, path.name)
            else:
                others.append(path)
            continue
        runs = local_runs([path], events, False, lambda *_: None)
        folder = path.resolve()
        found = list(_policies_outside(folder, {(run.root / run.layout.folder).resolve() for run in runs}))
        for file in found:
            policies.setdefault(file, file.relative_to(folder).as_posix())
        if runs or not found:
            others.append(path)
    places = [
        PolicyLocation(name, frozenset([file.name]), folder=file.parent, is_lone_file=True)
        for file, name in policies.items()
    ]
    return others, _policies_named_apart(places)


def _policies_outside(folder: Path, runs: set[Path]) -> Iterator[Path]:
    """Yield the policy files below a folder that are neither checkpoints nor in the folders `runs`."""
    if runs.intersection(folder.parents):
        return
    for current, folders, names in os.walk(folder):
        if Path(current) in runs:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(names):
            file = Path(current, name)
            if is_onnx(name) and name[0] != "." and not is_checkpoint(file.relative_to(folder).as_posix()):
                yield file


def _policies_named_apart(places: list[PolicyLocation]) -> list[PolicyLocation]:
    """Prefix policies that share a name, in any letter case, with folders until those tell them apart."""

    def key(place: PolicyLocation) -> str:
        # Where whole paths differ only in case, more folders would not help, and would show the home folder.
        return place.name if paths[_folded_path(place)] > 1 else place.name.casefold()

    paths = Counter(map(_folded_path, places))
    while True:
        counts = Counter(map(key, places))
        longer = [_with_parent(place) if counts[key(place)] > 1 else place for place in places]
        if longer == places:
            return places
        places = longer


def _folded_path(place: PolicyLocation) -> str:
    return f"{place.folder}/{min(place.files)}".casefold()


def _with_parent(place: PolicyLocation) -> PolicyLocation:
    """Put the next parent folder, if there is one, before a policy's name."""
    assert place.folder
    parents = place.folder.parts[1 : len(place.folder.parts) - place.name.count("/")]
    return replace(place, name=f"{parents[-1]}/{place.name}") if parents else place
