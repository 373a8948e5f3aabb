"""What `hubruns match` records of a game beyond its result: reading those cells, and the game's id.

An id is a hash of what decided the game and how it ended, and holds neither names nor the time. So a game
keeps it when a repo is renamed, and when a second command with the same seed plays the game over again.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from hubruns.core.match import GameDetails, LeagueConfig
from hubruns.parse.tables.sheet import normalized

_DETAIL_COLUMNS = (
    "sha256_1",
    "sha256_2",
    "id",
    "side",
    "seed",
    "decisions",
    "timestamp",
    *LeagueConfig._fields,
)
SHA256 = re.compile(r"[0-9a-f]{64}")
GAME_ID = re.compile(r"[0-9a-f]{16}")
# A file begins anew where this many of its first rows recur, if at most one of them repeats another.
_OPENING_ROWS = 4


class GameFacts(NamedTuple):
    """What tells a game from others. Games of one launch may be alike in all of it, and are then counted."""

    conditions: LeagueConfig
    seed: int | None
    first_policy: str
    second_policy: str
    first_side: int
    result: float
    decisions: str


class GameIds:
    """Gives each new game its id."""

    def __init__(self) -> None:
        self._alike: Counter[GameFacts] = Counter()

    def next_id(self, facts: GameFacts) -> str:
        """Return the id of the next game with these facts."""
        self._alike[facts] += 1
        text = "\n".join(map(str, (*facts.conditions, *facts[1:], self._alike[facts])))
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _ids_of_rows(rows: Sequence[tuple[GameFacts, str]]) -> list[str]:
    """Work out the ids of games that were written without one, from each row's facts and time.

    Equal rows are different games if they ended in the same second, as the time-outs of several areas do.
    Rows are written in order of time, so one that recurs after another second's rows, or after the file has
    begun anew, is a copy.
    """
    ids = GameIds()
    given: dict[tuple[GameFacts, str], list[str]] = {}
    this_second: Counter[GameFacts] = Counter()
    opening = rows[:_OPENING_ROWS]
    can_restart = len(set(opening)) >= _OPENING_ROWS - 1
    found = []
    for index, row in enumerate(rows):
        facts, time = row
        restarts = can_restart and row == opening[0] and rows[index : index + len(opening)] == opening
        if restarts or time != rows[index - 1][1]:
            this_second.clear()
        known = given.setdefault(row, [])
        if this_second[facts] == len(known):
            # Without a seed and a length, only the time tells the games of a pair apart.
            is_exact = facts.seed is not None and facts.decisions
            known.append(ids.next_id(facts if is_exact else facts._replace(decisions=f"until {time}")))
        found.append(known[this_second[facts]])
        this_second[facts] += 1
    return found


class DetailsReader:
    """Collects the `GameDetails` of the rows under one normalized header. Equal values share their memory.

    `width` is the number of cells that a row may have. It allows for an id, since a file that has ids may
    have been joined to one that has none.
    """

    def __init__(self, header: Sequence[str]) -> None:
        self.has_details = normalized("sha256_1") in header and normalized("sha256_2") in header
        columns = [*header, "id"] if self.has_details and "id" not in header else list(header)
        self.width = len(columns)
        # A column that was deleted reads as the empty cell with which every row is padded.
        names = map(normalized, _DETAIL_COLUMNS)
        positions = [columns.index(name) if name in columns else -1 for name in names]
        self._pick = itemgetter(*positions)
        self._least_cells = max(positions[:2]) + 1
        self._hashes: dict[str, str] = {}
        self._conditions: dict[tuple[str, ...], LeagueConfig] = {}
        self._details: list[GameDetails | None] = []
        self._without_id: dict[int, tuple[GameFacts, str]] = {}

    def add(self, row: Sequence[str], result: float) -> None:
        """Add a game, which has no details if both its hashes are empty. Raise ValueError if damaged."""
        cells = self._pick([*row, *[""] * max(1, self.width + 1 - len(row))])
        first, second, id, side, seed, decisions, time, *setup = map(str.strip, cells)
        if not first and not second and len(row) >= self._least_cells:
            self._details.append(None)
            return
        conditions = self._conditions.get(key := tuple(setup))
        game = GameDetails(
            id=id,
            first_policy=self._hash(first),
            second_policy=self._hash(second),
            first_side=1 if side == "1" else 0,
            seed=int(seed) if seed.isdecimal() else None,
            conditions=conditions or self._conditions.setdefault(key, LeagueConfig(*setup)),
        )
        if not GAME_ID.fullmatch(id):
            policies = game.first_policy, game.second_policy
            facts = GameFacts(game.conditions, game.seed, *policies, game.first_side, result, decisions)
            self._without_id[len(self._details)] = facts, time
        self._details.append(game)

    def details(self) -> list[GameDetails | None] | None:
        """Return the details of each game that was added, or None if the header has no hashes."""
        for index, id in zip(self._without_id, _ids_of_rows(list(self._without_id.values())), strict=True):
            if game := self._details[index]:
                self._details[index] = GameDetails(id, *game[1:])
        return self._details if self.has_details else None

    def _hash(self, cell: str) -> str:
        """Return a cell's hash in lower case. Raise ValueError if it is not a SHA-256 hash."""
        if cell not in self._hashes:
            if not SHA256.fullmatch(cell.lower()):
                raise ValueError(f"{cell!r} is not a SHA-256 hash.")
            self._hashes[cell] = cell.lower()
        return self._hashes[cell]
