"""Removing the repos that a site may not name from the inputs of its boards.

This happens before anything is ranked or worded, so no row, note, page or download can come to hold one.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from hubruns.boards.arguments import BoardSpec
from hubruns.boards.entries import Entries
from hubruns.boards.players import as_hub_id
from hubruns.core.board import Entry
from hubruns.core.match import NamedMatchFile
from hubruns.results.local_names import read_local_names
from hubruns.results.match_rows import name_key
from hubruns.sources.workspace import Workspace


class BoardInputs(NamedTuple):
    """The entries with logs, those that only an episode file has, and the match files.

    `unnamed` are the players that stand for withheld repos. Their games count, but they get no row.
    """

    collected: Entries
    without_logs: list[Entry]
    match_files: list[NamedMatchFile]
    unnamed: Collection[str] = ()


def remove_private_repos(workspace: Workspace, spec: BoardSpec, inputs: BoardInputs) -> BoardInputs:
    """Drop what `workspace.visibility` withholds, from the inputs and from the workspace's unranked.

    In match files a withheld player is renamed to "private repo 1" and so on, so that its games still count.
    """
    collected, without_logs, files, _ = inputs
    visibility, problems = workspace.visibility, workspace.problems
    visibility.local |= set(map(name_key, visibility.local))
    selected = {*collected.runs, *(each.name for each in problems.unranked)}
    selected |= {each.name for each in without_logs if each.repo}
    selected |= {place.name for place in collected.without_logs if place.commit}
    ids = {player: as_hub_id(player) for file in files for player in file.matches.players}
    addresses = {name for player, name in ids.items() if name != player}
    # Only hubruns writes the policies' hashes.
    played = {ids[player] for file in files if file.matches.details for player in file.matches.players}
    played |= {each.name for each in without_logs} | {each.name for file in files for each in file.refusals}
    results = (*(spec.matches.sources if spec.matches else ()), *spec.evaluations)
    local = {
        name_key(name) for path in results for name in read_local_names(path, workspace.selection.notice)
    }
    from_hub = {name for name in played if name_key(name) not in local}
    from_hub |= visibility.taken_for_repos(set(ids.values()) - played)
    withheld = visibility.withheld(selected | addresses | from_hub, typed={*ids.values(), *played})
    if not withheld:
        return inputs

    problems.unranked = [each for each in problems.unranked if each.name not in withheld]
    taken = {player.casefold() for player in ids}
    free = (label for number in count(1) if (label := f"private repo {number}") not in taken)
    keys = dict.fromkeys(name.casefold() for name in ids.values() if name in withheld)
    labels = dict(zip(keys, free, strict=False))
    renamed = {player: labels.get(name.casefold(), player) for player, name in ids.items()}
    return BoardInputs(
        replace(
            collected,
            entries=_without(withheld, collected.entries),
            runs={name: run for name, run in collected.runs.items() if name not in withheld},
            without_logs=[place for place in collected.without_logs if place.name not in withheld],
        ),
        _without(withheld, without_logs),
        [
            file._replace(
                matches=replace(file.matches, players=[renamed[each] for each in file.matches.players]),
                refusals=tuple(
                    each._replace(name=labels.get(each.name.casefold(), ""))
                    if each.name in withheld
                    else each
                    for each in file.refusals
                ),
            )
            for file in files
        ],
        set(labels.values()),
    )


def _without(withheld: Collection[str], entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries whose names are not withheld."""
    return [entry for entry in entries if entry.name not in withheld]
