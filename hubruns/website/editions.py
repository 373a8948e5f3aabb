"""A site's history: each row's rank in earlier editions, and its movement since the last.

An edition is a state of the boards in which some rank or value differs from the state before. Building the
site again from the same standings therefore adds none, and leaves the movement as it was.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

import msgspec
from msgspec import structs

from hubruns.analyze.metric import EVALUATED_REWARD, metric_named
from hubruns.analyze.movement import FormerIds, earlier_names, moved
from hubruns.core.board import Board, EarlierBoard, EarlierRow, Rules, Standings
from hubruns.core.wording import iso_time
from hubruns.report.escape import plain, public_text
from hubruns.sources.workspace import Workspace
from hubruns.website.page_format import Named

MAX_EDITIONS = 60
_Item = TypeVar("_Item")


class Basis(Named):
    """A board's environment, and the rules that decide its values rather than who is on it.

    Ranks on different bases do not compare, so each basis has its own history.
    """

    env: str
    metric: str
    evaluated: bool = False
    lower_is_better: bool = False
    at_step: int | None = None
    events: bool = True
    start: float | None = None
    k: float | None = None

    @property
    def key(self) -> str:
        """A string that identifies the same board in different editions of a site."""
        words = [
            self.env.casefold(),
            self.metric,
            "evaluated" if self.evaluated else "",
            "lower" if self.lower_is_better else "",
            f"at {self.at_step}" if self.at_step else "",
            "" if self.events else "without events",
            "" if self.k is None else f"from {self.start:g} by {self.k:g}",
        ]
        return " ".join(filter(None, words))

    @property
    def source(self) -> str:
        """The option that gives its values, or "" if they come from the logs."""
        if self.evaluated:
            return "--evaluations"
        return "--matches" if metric_named(self.metric).from_matches else ""

    def __str__(self) -> str:
        """Name the metric and the options that choose it, for an error message."""
        options = [
            self.source,
            "" if self.evaluated else f"--metric {self.metric}",
            "--lower-is-better" if self.lower_is_better else "",
            f"--at-step {self.at_step}" if self.at_step else "",
            "" if self.events else "--no-events",
            "" if self.k is None else f"--start {self.start:g} --k {self.k:g}",
        ]
        metric = EVALUATED_REWARD if self.evaluated else metric_named(self.metric)
        return f"{metric.noun} (`{' '.join(filter(None, options))}`)"


def basis_of(env: str, board: Board | EarlierBoard, rules: Rules) -> Basis:
    """Return a board's basis, taking from `rules` only those that affect its values."""
    env, metric = plain(env), public_text(board.metric)
    if board.evaluated:
        return Basis(env, metric, evaluated=True, lower_is_better=board.lower_is_better)
    if metric_named(board.metric).from_matches:
        return Basis(env, metric, start=rules.start, k=rules.k)
    return Basis(
        env, metric, lower_is_better=board.lower_is_better, at_step=rules.at_step, events=rules.events
    )


class BoardHistory(Named):
    """The history of one board. Every inner list has an item for each of `names`, None for no rank.

    Attributes:
        key: The key of its `basis`.
        ranks: A list for each edition in `numbers`.
        values: A list for each of the last two of those editions.
        numbers: The editions that had the board. Release 0.2.0 wrote none: they are then the latest ones.
        basis: What it is ranked by. Release 0.2.0 wrote none.
        groups: In a league, a list for each edition, by its number. Release 0.2.0 wrote none.
    """

    key: str
    names: list[str]
    ranks: list[list[int | None]]
    values: list[list[float | None]]
    numbers: list[int] = msgspec.field(default_factory=list)
    basis: Basis | None = None
    groups: dict[int, list[int | None]] = msgspec.field(default_factory=dict)

    def previous_rows(self) -> list[EarlierRow | None]:
        """Return what each name was in the edition before the last."""
        groups = self.groups.get(self.numbers[-2]) or [None] * len(self.names)
        rows = zip(self.ranks[-2], self.values[-2], groups, strict=True)
        return [EarlierRow(rank, value, group) if rank else None for rank, value, group in rows]


class Edition(Named, omit_defaults=False):
    """An edition's number, counted from 1, and the time of its newest data unless an earlier one has that."""

    number: int
    as_of: str | None


class History(Named):
    """The editions of a site, oldest first, and every board that any of them had.

    `no_repos` are the names that look like a repo's, but were a local run's or were written by hand.
    """

    editions: list[Edition]
    boards: list[BoardHistory]
    no_repos: list[str] = msgspec.field(default_factory=list)

    def __post_init__(self) -> None:
        """Drop repeated dates, fill in missing numbers, and raise `ValueError` if lists disagree."""
        minutes = [(edition.as_of or "")[: len("2027-01-15T22:59")] for edition in self.editions]
        for at, edition in enumerate(self.editions):
            edition.as_of = None if minutes[at] in minutes[:at] else edition.as_of
        known = [edition.number for edition in self.editions]
        for board in self.boards:
            board.numbers = board.numbers or known[len(known) - len(board.ranks) :]
            same_lengths = {
                *map(len, board.ranks),
                *map(len, board.values),
                *map(len, board.groups.values()),
            } <= {len(board.names)}
            dated = len(board.ranks) == len(board.numbers) and set(board.numbers) <= set(known)
            if not (same_lengths and dated and 1 <= len(board.values) <= len(board.ranks)):
                raise ValueError("The lists of a board's history do not agree in length.")

    def names(self) -> set[str]:
        """Collect the names on any of its boards."""
        return {name for board in self.boards for name in board.names}

    def current_boards(self) -> list[BoardHistory]:
        """List the boards of the last edition."""
        return [board for board in self.boards if board.numbers[-1] == self.editions[-1].number]

    def edition_before(self, key: str) -> Edition | None:
        """Find the edition that a board's movement is measured against."""
        numbers = next((board.numbers[-2:-1] for board in self.boards if board.key == key), [])
        return next((edition for edition in self.editions if edition.number in numbers), None)


def first_board(basis: Basis, board: EarlierBoard) -> BoardHistory:
    """Make the history of a board on a site that kept none."""
    ranks, values, groups = map(list, zip(*board.rows.values(), strict=True))
    names = list(map(plain, board.rows))
    return BoardHistory(basis.key, names, [ranks], [values], [1], basis, {1: groups} if any(groups) else {})


def add_edition(earlier: History | None, standings: Standings, former_ids: FormerIds) -> History:
    """Add the standings to a history as its last edition, unless they equal the last one.

    Boards and runs that the standings do not have keep their history.
    """
    earlier = earlier or History([], [])
    bases = [(basis_of(board.env, board, standings.rules), board) for board in standings.boards if board.rows]
    former_ids = cache(former_ids)
    absent = {each.key: each for each in earlier.boards}
    present = []
    for basis, board in bases:
        past = _aligned(absent.pop(basis.key, BoardHistory(basis.key, [], [], [])), board, former_ids)
        present.append((structs.replace(past, basis=basis), board))
    same = {each.key for each in earlier.current_boards()} == {basis.key for basis, _ in bases}
    if same and earlier.editions and all(_is_latest(past, board) for past, board in present):
        return structs.replace(earlier, boards=[*(past for past, _ in present), *absent.values()])
    number = earlier.editions[-1].number + 1 if earlier.editions else 1
    history = History(
        [*earlier.editions, Edition(number, data_time(standings))],
        [*(_append_edition(past, board, number) for past, board in present), *absent.values()],
        earlier.no_repos,
    )
    return _drop_one_edition(history) if len(history.editions) > MAX_EDITIONS else history


def without_names(history: History, names: set[str]) -> History:
    """Remove these names from a history, with any other that has no rank, and then any empty board.

    The others take the ranks that they would have had without them, so that nobody moves by a removal.
    """
    boards = []
    for board in (_closed_up(each, names) for each in history.boards):
        ranks = zip(*board.ranks, strict=True)
        kept = [name for name, own in zip(board.names, ranks, strict=True) if any(own) and name not in names]
        if kept:
            boards.append(reindexed(board, kept))
    return structs.replace(history, boards=boards)


def _closed_up(board: BoardHistory, names: set[str]) -> BoardHistory:
    """Lower each rank in every edition by the number of `names` that were ahead of it in its group."""
    if not (leaving := [place for place, name in enumerate(board.names) if name in names]):
        return board
    editions = []
    for number, ranks in zip(board.numbers, board.ranks, strict=True):
        pairs = list(zip(board.groups.get(number) or [None] * len(ranks), ranks, strict=True))
        gone = sorted((group or 0, rank) for group, rank in map(pairs.__getitem__, leaving) if rank)
        ahead = partial(bisect_left, gone)
        editions.append([rank and rank - ahead((g or 0, rank)) + ahead((g or 0, 0)) for g, rank in pairs])
    return structs.replace(board, ranks=editions)


def data_time(standings: Standings) -> str | None:
    """Return the time of the newest commit, checkpoint or match behind the boards, in ISO 8601."""
    dates = standings.matches.dates if standings.matches else None
    return max(filter(None, (standings.as_of, iso_time(max(dates)) if dates else None)), default=None)


def with_movement(standings: Standings, history: History) -> Standings:
    """Fill in each row's movement since the last earlier edition of its board. A new board gets none.

    `history` must come from `add_edition` with these standings, so that its names are in their order.
    """
    past = {each.key: each for each in history.boards if len(each.values) > 1}
    boards = []
    for board in standings.boards:
        own = past.get(basis_of(board.env, board, standings.rules).key)
        boards.append(moved(board, own.previous_rows()[: len(board.rows)]) if own else board)
    return replace(standings, boards=tuple(boards))


def _is_latest(past: BoardHistory, board: Board) -> bool:
    """Tell whether a board has the same ranks and values as the last edition of its `_aligned` history."""
    now = _append_edition(past, board, 0)
    return (past.ranks[-1], past.values[-1]) == (now.ranks[-1], now.values[-1])


def _aligned(past: BoardHistory, board: Board, former_ids: FormerIds) -> BoardHistory:
    """Reorder a history to list the board's rows in order, by their present names, and then the others."""
    rows = [
        row if (name := plain(row.name)) == row.name else replace(row, name=name)
        for row in (*board.rows, *board.below_top)
    ]
    renamed = {old: new for new, old in earlier_names(rows, past.names, former_ids).items()}
    past = structs.replace(past, names=[renamed.get(name, name) for name in past.names])
    names = [row.name for row in rows]
    return reindexed(past, names + sorted(set(past.names) - set(names)))


def reindexed(past: BoardHistory, names: list[str]) -> BoardHistory:
    """Return the history of exactly `names`, in that order. A new name gets no ranks."""
    if names == past.names:
        return past
    order = list(map({name: place for place, name in enumerate(past.names)}.get, names))

    def ordered(items: Sequence[_Item]) -> list[_Item | None]:
        return [None if place is None else items[place] for place in order]

    ranks, values = list(map(ordered, past.ranks)), list(map(ordered, past.values))
    groups = {number: ordered(items) for number, items in past.groups.items()}
    return structs.replace(past, names=names, ranks=ranks, values=values, groups=groups)


def _append_edition(past: BoardHistory, board: Board, number: int) -> BoardHistory:
    """Append the board as edition `number` to an `_aligned` history. Rows that `--top` cut get no value."""
    rows = [*board.rows, *board.below_top]

    def padded(items: Sequence[_Item | None]) -> list[_Item | None]:
        return [*items, *[None] * (len(past.names) - len(items))]

    ranks = padded([row.rank for row in rows])
    return structs.replace(
        past,
        ranks=[*past.ranks, ranks],
        values=[*past.values[-1:], padded([row.value for row in board.rows])],
        numbers=[*past.numbers, number],
        groups=past.groups | ({number: padded([row.group for row in rows])} if rows[0].group else {}),
    )


def _drop_one_edition(history: History) -> History:
    """Drop the one edition, among the older half, whose neighbours are closest together.

    Each board keeps its last two, however long ago it was on the site.
    """
    editions = history.editions
    needed = {number for board in history.boards for number in board.numbers[-2:]}
    droppable = [at for at in range(1, len(editions) // 2) if editions[at].number not in needed]
    if not droppable:
        return history
    dropped = editions[
        min(droppable, key=lambda at: editions[at + 1].number - editions[at - 1].number)
    ].number
    boards = [
        structs.replace(
            board,
            ranks=[own for own, number in zip(board.ranks, board.numbers, strict=True) if number != dropped],
            numbers=[number for number in board.numbers if number != dropped],
            groups={number: own for number, own in board.groups.items() if number != dropped},
        )
        for board in history.boards
    ]
    return History([each for each in editions if each.number != dropped], boards, history.no_repos)


def next_history(workspace: Workspace, standings: Standings, earlier: History | None) -> History:
    """Add the standings to a history, and remove the repos that are no longer public.

    Raises:
        HubrunsError: The Hub did not say whether a repo that only the history names is public.
    """
    history, visibility = add_edition(earlier, standings, workspace.former_names), workspace.visibility
    ranked = {plain(row.name) for board in standings.boards for row in (*board.rows, *board.below_top)}
    former = history.names() - ranked
    no_repos = {name.casefold() for name in history.no_repos} | visibility.typed
    typed = {name for name in former if name.casefold() in no_repos}
    withheld = visibility.withheld(former - typed, typed)
    workspace.problems.raise_errors()
    history = without_names(history, withheld)
    return structs.replace(history, no_repos=sorted(filter(visibility.is_local_or_typed, history.names())))
