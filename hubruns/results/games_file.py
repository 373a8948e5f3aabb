"""The games file of `hubruns match`: a match file that also records each game's policy hashes and setup."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from hubruns.core import limits
from hubruns.core.errors import BadFileError, HubrunsError, Message
from hubruns.core.match import LeagueConfig, MatchFile, NamedMatchFile
from hubruns.core.play import GameResult
from hubruns.results.game_details import GAME_ID, SHA256, GameFacts, GameIds
from hubruns.results.match_rows import MatchColumns, parse_matches
from hubruns.results.refusals import read_refusals
from hubruns.results.results_file import ResultsFile, read_so_far

# The first four are the AI vs. AI challenge's. A hash comes last, so a cut row can be detected.
# New files also have the column `id`, which can be worked out from the others.
GAME_COLUMNS = (
    "model1",
    "model2",
    "timestamp",
    "result",
    "side",
    "timed_out",
    "decisions",
    "seed",
    "behavior",
    "build",
    "settings",
    "sha256_1",
    "sha256_2",
)


class GamesFile(ResultsFile):
    """A locked games file."""

    COLUMNS, NEW_COLUMNS, MOST_BYTES = GAME_COLUMNS, ("id",), limits.MATCH_BYTES

    def __init__(self, path: Path, notice: Callable[[str], None]) -> None:
        super().__init__(path, notice)
        self._games: MatchFile | None = _read(path)
        self._ids = GameIds()

    def is_whole_row(self, cells: Sequence[str]) -> bool:
        """Tell whether a row ends in a whole hash, or in that and a whole id."""
        return (
            len(cells) >= len(GAME_COLUMNS)
            and SHA256.fullmatch(cells[len(GAME_COLUMNS) - 1].strip()) is not None
            and all(GAME_ID.fullmatch(cell.strip()) for cell in cells[len(GAME_COLUMNS) :])
        )

    def used_seeds(self) -> set[int]:
        """Return the launch seeds of the games in the file."""
        return {game.seed for game in self.games().details or () if game and game.seed is not None}

    def check_conditions(self, wanted: LeagueConfig) -> None:
        """Raise HubrunsError if an earlier game has another behavior, build or settings than `wanted`."""
        games = self.games()
        for line, game in zip(games.lines, games.details or (), strict=True):
            if game and game.conditions != wanted:
                parts = zip(LeagueConfig._fields, game.conditions, wanted, strict=True)
                differences = [f'the {part} "{old}", not "{new}"' for part, old, new in parts if old != new]
                raise HubrunsError(
                    f"The game on line {line} of {self.path} was played with {' and '.join(differences)}.",
                    Message(
                        "Play as before to add to that league, or give --out another name to begin a new one."
                    ),
                )

    def add(self, ended: GameResult, names: tuple[str, str], conditions: LeagueConfig) -> None:
        """Append the row of a game that has just ended, between the policies that play under these names."""
        game, result = ended.game, float(ended.result)
        facts = GameFacts(conditions, ended.seed, *game, result, str(ended.decisions))
        row = [*names, int(time.time()), result, game.first_side, int(ended.timed_out), ended.decisions]
        row += [ended.seed, *conditions, game.first, game.second, self._ids.next_id(facts)]
        self.append([row[: len(self.columns)]])
        self._games = None

    def games(self) -> MatchFile:
        """Return all games that are in the file now."""
        self._games = self._games or _read(self.path)
        return self._games

    def results(self) -> NamedMatchFile:
        """Return all games and refusals that there are now, as `read_games` would."""
        return NamedMatchFile(self.path.name, self.games(), self.refusals)


def read_games(path: Path, notice: Callable[[str], None]) -> NamedMatchFile:
    """Read a games file and its refusals, without a lock. A file that does not exist has no games."""
    return NamedMatchFile(path.name, _read(path), read_refusals(path, notice))


def _read(path: Path) -> MatchFile:
    try:
        content = read_so_far(path, limits.MATCH_BYTES) or ",".join(GAME_COLUMNS).encode()
        return parse_matches(content, MatchColumns(), may_be_empty=True)
    except BadFileError as error:
        raise error.about(str(path)) from None
