"""A leaderboard as report blocks, CSV and JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from operator import attrgetter

import msgspec

from hubruns.analyze.metric import metric_of
from hubruns.boards import columns
from hubruns.boards.columns import ROW_KEYS
from hubruns.core.board import Board, Sharing, Standings, Unranked
from hubruns.core.codes import FLAGS
from hubruns.core.wording import counted, listed
from hubruns.report.blocks import Block, Heading, Table
from hubruns.report.records import csv_lines, large_json_document

INCOMPLETE = "INCOMPLETE: not all of the selection could be read, so rows may be missing or old."
# These may be very many, and nothing can be done about them, so the text only counts them.
_ONLY_COUNTED = ("outside-top", "replaced-policy")
_row_values = attrgetter(*ROW_KEYS)


def board_blocks(standings: Standings, wide: bool) -> Iterator[Block]:
    """Yield the blocks of every board, then the unranked runs, then the rules.

    `wide` adds the columns that Markdown and notebooks have room for, and a terminal does not.
    """
    if not standings.complete:
        yield INCOMPLETE
    for board in standings.boards:
        if board.rows:
            yield from _one_board(board, wide)
            yield _sharing_table(board, standings.sharing)
    if standings.unranked:
        if any(each.code not in _ONLY_COUNTED for each in standings.unranked):
            yield Heading("Unranked")
        yield from unranked_blocks(standings.unranked)
    yield from match_remarks(standings)
    if rules := columns.rules_line(standings.rules):
        yield f"Rules: {rules}"


def unranked_blocks(unranked: Sequence[Unranked]) -> Iterator[Block]:
    """Yield a table of the runs and repos without a row. Those of `_ONLY_COUNTED` get a sentence."""
    rows = [
        [
            each.name + (f" ({each.env})" if each.env else ""),
            f"{each.reason} {each.fix}" + (f" Its card claims {each.claimed}." if each.claimed else ""),
        ]
        for each in unranked
        if each.code not in _ONLY_COUNTED
    ]
    yield Table(("Run", "Reason and fix"), rows)
    cut, replaced = (sum(each.code == code for each in unranked) for code in _ONLY_COUNTED)
    if cut:
        yield f"{counted(cut, 'more run')} ranked below the top. CSV and JSON list them."
    if replaced:
        policies = counted(replaced, "replaced policy", "replaced policies")
        yield f"The games of {policies} count only for their opponents. CSV and JSON list them."


def match_remarks(standings: Standings) -> Iterator[str]:
    """Yield sentences on the match file's skipped rows, then the notes from reading and rating it."""
    yield from skipped_lines(standings.skipped_matches)
    yield from standings.matches.notes if standings.matches else ()


def skipped_lines(skipped: Sequence[tuple[int, str]]) -> Iterator[str]:
    """Yield a sentence for each cause among a match file's skipped (line number, cause) pairs."""
    for cause, group in groupby(sorted(skipped, key=lambda each: each[1]), key=lambda each: each[1]):
        lines = [str(line) for line, _ in group]
        numbers = ", ".join([*lines[:10], "..."] if len(lines) > 10 else lines)
        where = f"lines {numbers}" if len(lines) > 1 else f"line {numbers}"
        yield f"Skipped {counted(len(lines), 'row')} of the match file for {cause}: {where}."


def board_json(standings: Standings) -> str:
    """Return the JSON document that docs/formats.md describes."""
    # A struct encodes several times faster than a dict of the same keys.
    json_row = msgspec.defstruct("JsonRow", ROW_KEYS, gc=False)
    return large_json_document(
        complete=standings.complete,
        as_of=standings.as_of,
        rules=asdict(standings.rules),
        boards=[
            {
                "env": board.env,
                "metric": board.metric,
                "measured": board.measured,
                "rows": [json_row(*_row_values(row)) for row in board.rows],
            }
            for board in standings.boards
        ],
        unranked=[asdict(each) for each in standings.unranked],
        sharing=[asdict(each) for each in standings.sharing],
        skipped_matches=[{"line": line, "reason": reason} for line, reason in standings.skipped_matches],
        match_notes=standings.matches.notes if standings.matches else (),
    )


def board_csv(standings: Standings) -> str:
    """Return CSV with a line for each row of every board, then one without a rank for each unranked run."""
    run_keys = ("env", "metric", *ROW_KEYS, "reason", "fix")
    shared = columns.rules_line(standings.rules).replace("--", ""), standings.complete
    lines: list[Sequence[object]] = [
        (board.env, board.metric, *_row_values(row), None, None, *shared)
        for board in standings.boards
        for row in board.rows
    ]
    lines += ((*map(vars(each).get, run_keys), *shared) for each in standings.unranked)
    return "".join(csv_lines((*run_keys, "rules", "complete"), lines))


def _sharing_table(board: Board, sharing: Sequence[Sharing]) -> Table:
    """List the board's rows that are flagged same-events or same-policy, each with its explanation."""
    own = [each for each in sharing if each.env.casefold() == board.env.casefold()]
    names = {row.name for row in board.rows} if own else set()
    return Table((), [(each.name, each.note) for each in own if each.name in names])


def _one_board(board: Board, wide: bool) -> Iterator[Block]:
    """Yield a board's heading and caveat, a table for each group of players, and the legend."""
    yield Heading(f"{board.env}: {metric_of(board).title}")
    yield columns.caveat(board)
    shown = columns.board_columns(board, "markdown" if wide else "terminal")
    cells = [column.cell for column in shown if column.cell]
    headers = [column.title for column in shown if column.cell]
    several = board.rows[0].group != board.rows[-1].group
    for group, rows in groupby(board.rows, key=lambda row: row.group):
        if several:
            yield Heading(f"Group {group}", 3)
        yield Table(headers, [[cell(row) for cell in cells] for row in rows]).without_empty_columns()
    legend = []
    if any(row.rank_low != row.rank_high for row in board.rows):
        legend.append(("Rank", "In brackets are the ranks that the intervals allow."))
    metric = metric_of(board)
    by_reason: dict[str, list[str]] = {}
    for row in board.rows:
        if row.provisional and (cause := metric.provisional_cause(row)):
            by_reason.setdefault(f"See {cause.flag}." if cause.flag else cause.reason, []).append(row.name)
    if by_reason:
        legend.append(("provisional", "Ranked after the others, whatever its score."))
        legend += (("", f"{listed(names)}: {reason}") for reason, names in by_reason.items())
    used = {flag for row in board.rows for flag in row.flags}
    yield Table((), [*legend, *((flag, meaning) for flag, meaning in FLAGS.items() if flag in used)])
