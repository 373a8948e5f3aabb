"""Merging the rows of one or more match files into the matches that are rated.

Where a row has the hashes of its policies, those are its players, and the names in it are only labels. Other
rows are known by name. A policy that has no row on the board still plays its part, because its games show how
strong its opponents are.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubruns.core.match import GameDetails, LeagueConfig, Matches, MatchFile, NamedMatchFile
from hubruns.core.wording import counted
from hubruns.results.ratings.hessian import Floats, Ints

_HASH_DIGITS = 8
_MOST_CONDITIONS_NAMED = 3


class Merged(NamedTuple):
    """The matches to rate.

    `unlabelled` maps each player that is a policy without a label to the name under which it last played.
    """

    matches: Matches
    unlabelled: dict[str, str]


@dataclass
class _FileRows:
    """One file's rows, with the players numbered across all files. `kept` marks the rows that count."""

    name: str
    file: MatchFile
    first: Ints
    second: Ints
    kept: NDArray[np.bool_]
    skipped: list[tuple[int, str]] = field(default_factory=list)

    def skip(self, indices: Sequence[int], cause: str) -> None:
        """Leave out the rows at these indices, and record their lines with the cause."""
        self.kept[list(indices)] = False
        self.skipped += ((self.file.lines[index], cause) for index in indices)


def league_conditions(files: Sequence[NamedMatchFile], policies: Collection[str]) -> LeagueConfig | None:
    """Choose the behavior, build and settings whose games are rated, or None if no game names any.

    They are those under which the most of `policies` have played, then those with the most games.
    """
    games: Counter[LeagueConfig] = Counter()
    played: dict[LeagueConfig, set[str]] = {}
    for game in (game for file in files for game in file.matches.details or () if game):
        games[game.conditions] += 1
        played.setdefault(game.conditions, set()).update((game.first_policy, game.second_policy))
    return max(games, key=lambda each: (len(played[each].intersection(policies)), games[each]), default=None)


def merge(
    files: Sequence[NamedMatchFile],
    rename: Callable[[str], str] = str,
    labels: Mapping[str, str] | None = None,
    deadline: float | None = None,
    conditions: LeagueConfig | None = None,
) -> Merged:
    """Join named files in the order given.

    Args:
        files: The files. A game that is in several, or twice in one, counts once.
        rename: Gives the name under which a name in the files is rated.
        labels: The name under which a policy is rated, by its hash. Any other is called as in
            `ada/soccer (policy 0d0fe21f)`, or `policy 0d0fe21f` if it last played under an empty name.
        deadline: Matches from then on are left out.
        conditions: The games of other conditions are left out. By default `league_conditions` chooses.
    """
    labels = labels or {}
    numbers: dict[str, int] = {}
    parts = []
    for name, file, _ in files:
        number = np.array([numbers.setdefault(rename(each), len(numbers)) for each in file.players], np.int64)
        first, second = number[np.asarray(file.first, np.int64)], number[np.asarray(file.second, np.int64)]
        part = _FileRows(name, file, first, second, np.ones(len(first), bool), list(file.skipped))
        part.skip(_against_itself(part), "a match against itself")
        if deadline is not None and file.dates is not None:
            part.kept &= np.asarray(file.dates) < deadline
        parts.append(part)

    notes = _skip_duplicates(parts)
    notes += _leave_out_other_conditions(parts, conditions or league_conditions(files, labels))
    times, dated = _times(parts)
    first = np.concatenate([part.first[part.kept] for part in parts])
    second = np.concatenate([part.second[part.kept] for part in parts])
    results = np.concatenate([np.asarray(part.file.results, float)[part.kept] for part in parts])
    names, unlabelled = list(numbers), {}
    if any(part.file.details for part in parts):
        details = [_details(part, index) for part in parts for index in np.flatnonzero(part.kept).tolist()]
        order = range(len(details)) if times is None else np.argsort(times, kind="stable").tolist()
        unlabelled = _number_by_policy(names, first, second, details, order, labels)

    skipped = [
        (line, f"{cause} in {part.name}" if len(parts) > 1 else cause)
        for part in parts
        for line, cause in sorted(part.skipped)
    ]
    # In lists, a million matches would take four times the memory that they do in arrays.
    matches = Matches(
        players=names,
        first=array("q", first.tobytes()),
        second=array("q", second.tobytes()),
        results=array("d", results.tobytes()),
        times=None if times is None else array("d", times.tobytes()),
        skipped=skipped,
        dated=dated,
        notes=tuple(notes),
    )
    return Merged(matches, unlabelled)


def _details(part: _FileRows, index: int) -> GameDetails | None:
    return part.file.details[index] if part.file.details else None


def _against_itself(part: _FileRows) -> list[int]:
    """Find the rows that have one player on both sides: one policy, or without hashes one name."""
    same = part.first == part.second
    for index, game in enumerate(part.file.details or ()):
        if game:
            same[index] = game.first_policy == game.second_policy
    return np.flatnonzero(same).tolist()


def _skip_duplicates(parts: Sequence[_FileRows]) -> list[str]:
    """Skip the games whose id an earlier row has, and the matches that an earlier file has at the same time.

    A match with only a day may really have been played twice. It stays, and the returned notes name it.
    """
    ids: dict[str, tuple[int, int]] = {}
    for number, part in enumerate(parts):
        repeats = [
            index
            for index, game in enumerate(part.file.details or ())
            if game and part.kept[index] and ids.setdefault(game.id, (number, index)) != (number, index)
        ]
        part.skip(repeats, "repeating an earlier game")
    notes = []
    earlier: Counter[object] = Counter()
    for part in parts if len(parts) > 1 else ():
        if (dates := part.file.dates) is None:
            continue
        first, second = part.first.tolist(), part.second.tolist()
        own: Counter[object] = Counter()
        repeats = []
        for index in np.flatnonzero(part.kept).tolist():
            if not _details(part, index):
                key = (first[index], second[index], dates[index], part.file.results[index])
                own[key] += 1
                if own[key] <= earlier[key]:
                    repeats.append(index)
        earlier |= own
        # Whole days share their minutes and seconds, in any zone.
        if len({date % 3600 for date in dates}) > 1:
            part.skip(repeats, "repeating an earlier game")
        elif repeats:
            notes.append(
                f"{part.name} has {counted(len(repeats), 'match', 'matches')} whose players, day and "
                "result are in an earlier file too. Both copies count, so remove one if they are the same."
            )
    return notes


def _times(parts: Sequence[_FileRows]) -> tuple[Floats | None, bool]:
    """Return the kept matches' times, and whether they are dates.

    Unless all files have dates, the files follow each other, each in its own order.
    """
    if len(parts) == 1 and parts[0].file.times is None:
        return None, False
    if len(parts) == 1 or all(part.file.dates is not None for part in parts):
        times = np.concatenate([np.asarray(part.file.times, float)[part.kept] for part in parts])
        return times, parts[0].file.dated
    positions, start = [], 0
    for part in parts:
        positions.append(start + np.argsort(part.file.in_order())[part.kept])
        start += len(part.kept)
    return np.concatenate(positions).astype(float), False


def _number_by_policy(
    names: list[str],
    first: Ints,
    second: Ints,
    details: Sequence[GameDetails | None],
    order: Sequence[int],
    labels: Mapping[str, str],
) -> dict[str, str]:
    """Give each game that has hashes to its policies, in `first` and `second`, adding players to `names`.

    `order` sorts the games by time. Returns what `Merged.unlabelled` holds.
    """
    games = [(index, game) for index in order if (game := details[index])]
    last_names: dict[str, int] = {}
    firsts, seconds = first.tolist(), second.tolist()
    for index, game in games:
        last_names[game.first_policy], last_names[game.second_policy] = firsts[index], seconds[index]
    numbers = {name: number for number, name in enumerate(names)}
    players, unlabelled = {}, {}
    for policy, number in last_names.items():
        if (label := labels.get(policy)) is None:
            label = policy_label(names[number], policy)
            if label in unlabelled:
                label = policy_label(names[number], policy, len(policy))
            unlabelled[label] = names[number]
        players[policy] = numbers.setdefault(label, len(names))
        if players[policy] == len(names):
            names.append(label)
    indices = [index for index, _ in games]
    first[indices] = [players[game.first_policy] for _, game in games]
    second[indices] = [players[game.second_policy] for _, game in games]
    return unlabelled


def policy_label(name: str, sha256: str, digits: int = _HASH_DIGITS) -> str:
    """Name one of the policies that the run `name` has had."""
    return f"{name} (policy {sha256[:digits]})" if name else f"policy {sha256[:digits]}"


def _leave_out_other_conditions(parts: Sequence[_FileRows], chosen: LeagueConfig | None) -> list[str]:
    """Leave out the games of another behavior, build or settings than `chosen`, and return notes on that."""
    others: Counter[LeagueConfig] = Counter()
    unknown = 0
    for part in parts if chosen else ():
        for index in np.flatnonzero(part.kept).tolist():
            if (game := _details(part, index)) is None:
                unknown += 1
            elif game.conditions != chosen:
                others[game.conditions] += 1
                part.kept[index] = False
    notes = []
    if others:
        most = others.most_common(_MOST_CONDITIONS_NAMED)
        listed = [f"{counted(count, 'game')} of {conditions}" for conditions, count in most]
        if more := len(others) - len(listed):
            listed.append(f"and {counted(more, 'more kind')}")
        notes.append(
            f"Only the games of {chosen} are rated. Left out: {'; '.join(listed)}. To rate those, keep them "
            "in a file of their own."
        )
    if unknown:
        notes.append(
            f"These ratings include {counted(unknown, 'match', 'matches')} of unknown policies, build and "
            "settings, by the players' names."
        )
    return notes
