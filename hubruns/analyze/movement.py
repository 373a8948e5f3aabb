"""Comparing boards with earlier ones, to tell how each row has moved."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from hubruns.core.board import Board, EarlierBoard, EarlierRow, Movement, Row, Standings

AnyStandings = TypeVar("AnyStandings", bound=Standings)
# Gives the ids that each renamed repo had before. It is called only if a name has left a board.
FormerIds = Callable[[], Mapping[str, Sequence[str]]]


def with_movement(
    standings: AnyStandings,
    earlier: Mapping[str, EarlierBoard],
    former_ids: Mapping[str, Sequence[str]],
) -> AnyStandings:
    """Return the standings with each row's `previous_rank`, `previous_value` and `movement` filled in.

    On a board that did not exist earlier, every row is new. A board that was ranked by another metric gets
    no movement.

    Args:
        standings: The present boards.
        earlier: The earlier boards, by case-folded environment name.
        former_ids: The ids that each renamed repo had before.
    """
    boards = []
    for board in standings.boards:
        before = earlier.get(board.env.casefold())
        if before and not comparable(board, before):
            boards.append(board)
            continue
        then = before.rows if before else {}
        names = earlier_names(board.rows, then, lambda: former_ids)
        boards.append(moved(board, [then.get(names.get(row.name, row.name)) for row in board.rows]))
    return replace(standings, boards=tuple(boards))


def comparable(board: Board, before: EarlierBoard) -> bool:
    """Tell whether two boards are ranked in the same way. An earlier one without rows always is."""
    ranked_by = board.metric, board.lower_is_better, board.evaluated
    return not before.rows or ranked_by == (before.metric, before.lower_is_better, before.evaluated)


def as_earlier(standings: Standings) -> dict[str, EarlierBoard]:
    """Convert standings to the `earlier` argument of `with_movement`."""
    return {
        board.env.casefold(): EarlierBoard(
            board.metric,
            {row.name: EarlierRow(row.rank, row.value, row.group) for row in board.rows},
            board.lower_is_better,
            board.evaluated,
        )
        for board in standings.boards
    }


def earlier_names(rows: Sequence[Row], earlier: Collection[str], former_ids: FormerIds) -> dict[str, str]:
    """Map the name of each row that was renamed to the one that it has among the `earlier` names.

    Letter case does not tell two repos or two players apart, but `ppo` and `PPO` are two folders.
    """
    known, renamed = set(earlier), {}
    departed: dict[str, list[str]] = {}
    for name in sorted(known - {row.name for row in rows}):
        departed.setdefault(name.casefold(), []).append(name)
    for row in rows if departed else ():
        if row.name in known or not (row.repo or row.source == "matches"):
            continue
        folder = row.name.removeprefix(row.repo) if row.repo else ""
        ids = (row.repo, *former_ids().get(row.repo, ())) if row.repo else (row.name,)
        names = (name for each in ids for name in departed.get((each + folder).casefold(), ()))
        if old := next((name for name in names if name.endswith(folder)), None):
            departed[old.casefold()].remove(old)
            renamed[row.name] = old
    return renamed


def moved(board: Board, earlier: Sequence[EarlierRow | None]) -> Board:
    """Return a board with its movement, given what each of its rows was earlier.

    A rank counts within a group. A group continues an earlier one if the players that they share are most
    of each, not counting those who came or went. Any other player is "regrouped", and has no earlier rank.
    """
    pairs = list(zip(board.rows, earlier, strict=True))
    groups = [(then.group, row.group) for row, then in pairs if then and then.group]
    left, joined = Counter(old for old, _ in groups), Counter(new for _, new in groups)
    broken = {(old, new) for (old, new), n in Counter(groups).items() if 2 * n <= max(left[old], joined[new])}
    # A row whose earlier group was not recorded may be from any of those.
    doubtful = broken | {(None, new) for _, new in broken}

    def move(row: Row, then: EarlierRow | None) -> Row:
        if then is None or (then.group, row.group) in doubtful:
            return replace(row, movement="regrouped" if then else "new")
        movement: Movement = "up" if row.rank < then.rank else "down" if row.rank > then.rank else "same"
        return replace(row, previous_rank=then.rank, previous_value=then.value, movement=movement)

    return replace(board, rows=tuple(move(*pair) for pair in pairs))
