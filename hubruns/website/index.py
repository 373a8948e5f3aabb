"""The index of a site, which its first view loads: every board's columns, rows and unranked runs.

A table is sent as a list of values for each field. A field that is empty in every row is left out.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from hubruns.analyze.metric import REWARD, metric_of
from hubruns.boards import columns
from hubruns.boards.columns import Column
from hubruns.boards.text import skipped_lines
from hubruns.core.board import Board, Row, Rules, Sharing, Standings, Unranked
from hubruns.core.codes import FLAGS, UPLOAD_RUN_LOGS, look_up
from hubruns.report.escape import plain, public_text
from hubruns.website.editions import History, basis_of

FieldLists = dict[str, list[Any]]

# The fields of a `Row` that the scripts read directly, by the scripts' name for each. A column of text
# needs no entry here.
_SCRIPT_NAMES: Mapping[str, str] = {
    "name": "name",
    "rank": "rank",
    "rank_low": "rankLow",
    "rank_high": "rankHigh",
    "value": "value",
    "low": "low",
    "high": "high",
    "steps": "steps",
    "episodes": "episodes",
    "revision": "commit",
    "flags": "flags",
    "training_elo": "trainingElo",
    "wins": "wins",
    "draws": "draws",
    "losses": "losses",
    "group": "group",
    "previous_rank": "previousRank",
    "previous_value": "previousValue",
}


@dataclass
class Section:
    """One environment's part of a site: its board and its unranked runs.

    A run's position counts through the board's rows and then the unranked runs.

    Attributes:
        env: None for the runs of no known environment.
        board: It has no rows if nothing is ranked there.
        run_shards: The number of the data file that holds each run's page, by position.
        player_shards: The same for each player's matches.
        sketches: Each run's sparkline, as `downsampling.sketch` encodes it, by position.
    """

    env: str | None
    board: Board
    unranked: list[Unranked] = field(default_factory=list)
    run_shards: dict[int, int] = field(default_factory=dict)
    player_shards: dict[int, int] = field(default_factory=dict)
    sketches: dict[int, str] = field(default_factory=dict)

    def names(self) -> list[str]:
        """List the run names in order of position."""
        return [*(row.name for row in self.board.rows), *(each.name for each in self.unranked)]


def sections_of(standings: Standings) -> list[Section]:
    """Group the boards and unranked runs by environment, the largest board first."""
    sections: dict[str | None, Section] = {
        board.env.casefold(): Section(board.env, board) for board in standings.boards
    }
    for each in standings.unranked:
        key = each.env.casefold() if each.env else None
        if key not in sections:
            sections[key] = Section(each.env or None, Board(each.env or "", REWARD.name, ()))
        sections[key].unranked.append(each)
    return sorted(
        sections.values(),
        key=lambda each: (
            each.env is None,
            -_size(each.board),
            -len(each.unranked),
            each.board.env.casefold(),
        ),
    )


def index_data(
    standings: Standings,
    sections: Sequence[Section],
    history: History,
    files: Mapping[str, str],
    left_off: bool = False,
) -> dict[str, Any]:
    """Build the `Site` object of `scripts/types.js`. `files` maps each other data file's name to its path."""
    used = {flag for board in standings.boards for row in board.rows for flag in row.flags}
    return {
        "boards": [_board_data(section, standings, history) for section in sections],
        "flags": {flag: meaning for flag, meaning in FLAGS.items() if flag in used},
        "atStep": standings.rules.at_step,
        "leftOff": left_off,
        "files": files,
    }


def format_time(text: str) -> str:
    """Format a UTC time in ISO 8601 as "2027-01-15 22:59 UTC". Any other text is returned as it is."""
    return re.sub(r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)[\d:.+Z]*$", r"\1 \2 UTC", text)


def _movement_since(standings: Standings, history: History, key: str) -> str:
    """Name what the movement on the board `key` is measured from, in words that follow "since"."""
    if since := standings.rules.since:
        return public_text(format_time(since))
    then = history.edition_before(key)
    assert then is not None
    dated = then.as_of and history.editions[-1].as_of and f" (data up to {format_time(then.as_of)})"
    return f"edition {then.number}{dated or ''}"


def _size(board: Board) -> int:
    """Count a board's rows, including those that `--top` cut."""
    return sum(board.sizes.values()) or len(board.rows)


def _board_data(section: Section, standings: Standings, history: History) -> dict[str, Any]:
    """Build the `Board` object of `scripts/types.js`."""
    board, metric = section.board, metric_of(section.board)
    key = basis_of(board.env, board, standings.rules).key
    board_columns = columns.board_columns(board, "site")
    return {
        "env": section.env and plain(section.env),
        "key": key,
        "metric": {
            "name": public_text(metric.name),
            "title": public_text(metric.title),
            "caveat": public_text(columns.caveat(board)) if board.rows else "",
            "wholeNumbers": metric.whole_numbers,
            "lowerIsBetter": metric.lower_is_better,
            "fromMatches": metric.from_matches,
            "evaluated": board.evaluated,
        },
        "size": _size(board),
        "groupSizes": {group or 1: size for group, size in board.sizes.items()},
        "since": _movement_since(standings, history, key) if board.rows and board.rows[0].movement else None,
        "notes": _match_notes(board) if metric.from_matches else [],
        "columns": [_column_data(column) for column in board_columns],
        "rows": _rows_table(section, board_columns, standings.sharing),
        "unranked": _unranked_table(section, standings.rules),
    }


def _match_notes(board: Board) -> list[str]:
    """Return the notes on the match file, and on its skipped rows."""
    matches = board.matches
    return list(map(public_text, (*matches.notes, *skipped_lines(matches.skipped)))) if matches else []


def _column_data(column: Column) -> dict[str, Any]:
    """Describe a column to the scripts, naming the fields of the rows that hold its text and its order."""
    sort_field = f"{column.key}:sort" if column.sort_by else None
    if isinstance(column.sort_by, str):
        sort_field = _SCRIPT_NAMES.get(column.sort_by, sort_field)
    return {
        "key": column.key,
        "title": public_text(column.title),
        "textField": None if column.drawn else f"{column.key}:text",
        "sortField": sort_field,
        "descending": column.descending,
        "onPhone": column.on_phone,
    }


def _column_fields(column: Column, rows: Sequence[Row]) -> FieldLists:
    """Return the fields that `_column_data` names, apart from those that the rows have anyway."""
    table: FieldLists = {}
    if column.cell and not column.drawn:
        table[f"{column.key}:text"] = [public_text(column.cell(row)) for row in rows]
    if column.sort_by and column.sort_by not in _SCRIPT_NAMES:
        values = map(attrgetter(column.sort_by) if isinstance(column.sort_by, str) else column.sort_by, rows)
        table[f"{column.key}:sort"] = [
            public_text(each) if isinstance(each, str) else each for each in values
        ]
    return table


def _rows_table(section: Section, board_columns: Sequence[Column], sharing: Sequence[Sharing]) -> FieldLists:
    """Build the table of a section's ranked rows."""
    rows, metric = section.board.rows, metric_of(section.board)
    positions = range(len(rows))
    table: FieldLists = {name: [getattr(row, own) for row in rows] for own, name in _SCRIPT_NAMES.items()}
    table["name"] = list(map(plain, table["name"]))
    for column in board_columns:
        table |= _column_fields(column, rows)
    table["claimed"] = [row.claimed and public_text(row.claimed) for row in rows]
    table["provisional"] = [row.provisional and metric.why_provisional(row) for row in rows]
    table["regrouped"] = [row.movement == "regrouped" for row in rows]
    notes: dict[str, dict[str, str]] = {}
    for each in sharing:
        if each.env.casefold() == section.board.env.casefold():
            own = notes.setdefault(each.name, {})
            own[each.flag] = f"{own.get(each.flag, '')} {public_text(each.note)}".strip()
    table["flagNotes"] = [notes.get(row.name) for row in rows]
    table["sketch"] = [section.sketches.get(position) for position in positions]
    return _without_empty_fields(table | _shard_fields(section, positions))


def _unranked_table(section: Section, rules: Rules) -> FieldLists:
    """Build the table of a section's runs without a row, with reasons and fixes worded for visitors."""
    unranked, first = section.unranked, len(section.board.rows)
    below, players = {row.name: row for row in section.board.below_top}, section.board.replaced
    table: FieldLists = {
        "name": [plain(each.name) for each in unranked],
        "reason": [public_text(reason_for_visitors(each)) for each in unranked],
        "fix": [public_text(fix_for_visitors(each, rules.events)) for each in unranked],
        "claimed": [each.claimed and public_text(each.claimed) for each in unranked],
        "place": [(row := below.get(each.name)) and row.rank for each in unranked],
        "group": [(row := below.get(each.name)) and row.group for each in unranked],
        "owner": [plain(players.get(each.name, "")) or None for each in unranked],
    }
    return _without_empty_fields(table | _shard_fields(section, range(first, first + len(unranked))))


def _shard_fields(section: Section, positions: range) -> FieldLists:
    """Return the fields that say which data files hold the pages of the runs at `positions`."""
    return {
        "runShard": [section.run_shards.get(position) for position in positions],
        "playerShard": [section.player_shards.get(position) for position in positions],
    }


def _without_empty_fields(table: FieldLists) -> FieldLists:
    """Drop each field that is None, False or () in every row."""
    return {
        name: items
        for name, items in table.items()
        if any(item is not None and item is not False and item != () for item in items)
    }


def reason_for_visitors(unranked: Unranked) -> str:
    """Say why the run has no row, without mentioning the organiser's login."""
    return look_up(unranked.code).visitor_reason or unranked.reason


def fix_for_visitors(unranked: Unranked, events: bool) -> str:
    """Say what the repo's owner can do to get a row, or return "" if only the board's rules leave it out.

    `events` is false if the board was made without event files. The fix for a missing score is then to read
    them, which only the organiser can do.
    """
    if unranked.code == "no-score" and not events:
        return UPLOAD_RUN_LOGS
    fix = look_up(unranked.code).visitor_fix
    return unranked.fix if fix is None else fix
