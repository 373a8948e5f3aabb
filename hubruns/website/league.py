"""What a site shows of match results: each player's page, and the leaders against each other."""

from hubruns.core.board import Board, Rules
from hubruns.core.match import Matches
from hubruns.report.escape import plain
from hubruns.results.ratings import history

HEAD_TO_HEAD_PLAYERS = 12


class LeaguePages:
    """The pages of the players on a board that is ranked by `matches`, as `scripts/types.js` has them."""

    def __init__(self, board: Board, matches: Matches, rules: Rules) -> None:
        self._board = board
        self._records = history.records(matches)
        self._recent = history.recent_games(matches)
        self._history = history.rating_history(matches, rules.start, rules.k)
        self._escaped = {name: plain(name) for name in matches.players}

    def has(self, name: str) -> bool:
        """Tell whether a player of this name has played."""
        return name in self._records

    def player(self, name: str) -> dict[str, object]:
        """Build the `Player` of one who has played."""
        records = self._records[name]
        return {
            "opponents": {
                "name": [self._escaped[record.opponent] for record in records],
                "wins": [record.wins for record in records],
                "draws": [record.draws for record in records],
                "losses": [record.losses for record in records],
            },
            "recent": [
                game._asdict() | {"opponent": self._escaped[game.opponent]} for game in self._recent[name]
            ],
            "ratings": [value and round(value, 2) for value in self._history.ratings[name]],
        }

    def summary(self) -> dict[str, object]:
        """Build the `League`, with a head-to-head table of the top players in the first group."""
        rows = self._board.rows[:HEAD_TO_HEAD_PLAYERS]
        names = [row.name for row in rows if row.group == rows[0].group]
        meetings = []
        for name in names:
            met = {each.opponent: (each.wins, each.draws, each.losses) for each in self._records[name]}
            meetings.append([met.get(other) for other in names])
        return {"played": self._history.played, "meetings": meetings}
