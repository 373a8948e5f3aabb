"""`hubruns.leaderboard`, and its result."""

from __future__ import annotations

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TYPE_CHECKING

from hubruns.boards.arguments import parse_board_options
from hubruns.boards.columns import ROW_KEYS
from hubruns.boards.notebook import MAX_NOTEBOOK_ROWS, board_svg, image
from hubruns.boards.standings import build_standings
from hubruns.boards.text import board_blocks
from hubruns.core.board import Standings
from hubruns.core.options import BoardOptions
from hubruns.core.wording import counted
from hubruns.report.blocks import as_html
from hubruns.report.records import frame
from hubruns.sources.public import takes_options
from hubruns.sources.selection import Source
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hubruns.report.records import DataFrame

_MOST_PICTURES = 10


@dataclass(frozen=True, repr=False)
class Leaderboard(Standings):
    """`boards` with their rows, what is `unranked`, and the `rules` that were applied."""

    def to_pandas(self) -> DataFrame:
        """Return the rows of all boards as a pandas frame, with `env` and `metric` as its first columns."""
        rows = (
            (board.env, board.metric, *attrgetter(*ROW_KEYS)(row))
            for board in self.boards
            for row in board.rows
        )
        return frame(("env", "metric", *ROW_KEYS), rows)

    def __repr__(self) -> str:
        boards = [
            f"{board.env} by {board.metric}, {counted(len(board.rows), 'row')}" for board in self.boards
        ]
        shown = [*boards[:3], f"{len(boards) - 3:,} more boards"] if len(boards) > 4 else boards
        return f"<Leaderboard: {'; '.join([*shown, f'{len(self.unranked):,} unranked'])}>"

    def _repr_html_(self) -> str:
        short = tuple(replace(board, rows=board.rows[:MAX_NOTEBOOK_ROWS]) for board in self.boards)
        shown = replace(self, boards=short, unranked=self.unranked[:MAX_NOTEBOOK_ROWS])
        blocks = list(board_blocks(shown, wide=True))
        if shown != self:
            blocks.append(f"Each table shows its first {MAX_NOTEBOOK_ROWS} rows.")
        return as_html(blocks) + "".join(image(board_svg(board)) for board in self.boards[:_MOST_PICTURES])


@takes_options(BoardOptions)
def leaderboard(*sources: Source, **options: Unpack[BoardOptions]) -> Leaderboard:
    """Rank runs by their logs, by play or by match results, on one board for each behavior.

    Args:
        sources: As for `load`. Without any, a board has the runs that `matches` or `evaluations` name.

    Returns:
        The boards, and every selected run that has no row, with the reason.
    """
    selection, spec = parse_board_options(sources, options)
    with Workspace(selection) as workspace:
        return build_standings(workspace, spec, Leaderboard)
