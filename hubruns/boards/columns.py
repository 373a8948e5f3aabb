"""The columns of a board, defined once for the terminal, Markdown, CSV, JSON, pandas and the site.

To add a column, add a field to `Row`, fill it, and add a `Column` to `board_columns`. CSV, JSON and pandas
give every field of `Row` unformatted, under its own name.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from hubruns.analyze.board import claimed_mean
from hubruns.analyze.metric import Metric, metric_of
from hubruns.core.board import Board, Row, Rules
from hubruns.core.wording import counted, number, short_steps

# The keys of a row in CSV, JSON and pandas.
ROW_KEYS = tuple(dict.fromkeys(["rank", "rank_low", "rank_high", *(field.name for field in fields(Row))]))

# Notebooks show the same columns as Markdown.
Output = Literal["terminal", "markdown", "site"]


@dataclass(frozen=True)
class Column:
    """A column of a board that people read. It is left out where all of its cells are empty.

    Attributes:
        key: Its name in a site's `sort=` address.
        title: Its header.
        cell: Formats a row's cell. It is None if the cell is not made from a `Row`.
        sort_by: The name of the `Row` field that the site sorts by, or a function that gives the number
            to sort by. Without it, the site cannot sort by this column.
        descending: Whether the site sorts it with the largest value first.
        shown: Whether this board has the column in this output.
        drawn: Whether the site shows more than text. `scripts/board_columns.js` then draws the cell.
        on_phone: A template such as "{} steps". A phone hides the column, and shows this under the name.
    """

    key: str
    title: str
    cell: Callable[[Row], str] | None
    sort_by: str | Callable[[Row], float | None] | None = None
    descending: bool = False
    shown: bool = True
    drawn: bool = False
    on_phone: str | None = None


def board_columns(board: Board, output: Output) -> list[Column]:
    """Return the columns that a board has in one output, from left to right."""
    metric = metric_of(board)
    terminal, markdown, site = output == "terminal", output == "markdown", output == "site"
    # Multiplying a first sort key by this keeps it ahead of a second one that is a rank.
    scale = 1 + max((row.rank_high or row.rank for row in board.rows), default=0)
    columns = [
        Column("pick", "Pick", None, shown=site, drawn=True),
        Column(
            "group",
            "Group",
            _formatted("group", "{:,}".format),
            sort_by="group",
            shown=site and any((row.group or 1) > 1 for row in board.rows),
            on_phone="group {}",
        ),
        Column("rank", "Rank", _rank, sort_by=lambda row: (row.group or 0) * scale + row.rank, drawn=True),
        Column("move", "Move", _movement, sort_by=_places_gained, descending=True, drawn=True),
        Column(
            "name",
            "Player" if site and metric.from_matches else "Run",
            _name_and_commit if terminal else _formatted("name", str),
            sort_by="name",
            drawn=True,
        ),
        Column(
            "value",
            metric.title if site else metric.column,
            _formatted("value", metric.format),
            sort_by="value",
            descending=not metric.lower_is_better,
            drawn=True,
        ),
        Column("interval", "95% interval", lambda row: _interval(row, metric), shown=not site),
        Column(
            "range",
            "Rank range",
            _rank_range,
            sort_by=lambda row: row.rank_low and row.rank_low * scale + (row.rank_high or 0),
            shown=site,
            drawn=True,
        ),
        Column("record", "W-D-L", _record, sort_by=_points_share, descending=True, on_phone="W-D-L {}"),
        Column(
            "elo",
            "Training ELO",
            _formatted("training_elo", "{:.0f}".format),
            sort_by="training_elo",
            descending=True,
            shown=metric.from_matches,
        ),
        Column("curve", "Training curve" if metric.evaluated else "Curve", None, shown=site, drawn=True),
        Column(
            "steps",
            "Steps",
            _formatted("steps", short_steps),
            sort_by="steps",
            descending=True,
            on_phone="{} steps",
        ),
        Column(
            "claimed",
            "Claimed",
            _formatted("claimed", _short_claim if terminal else str),
            shown=not site and metric.is_reward,
        ),
        Column(
            "episodes",
            "Episodes",
            _formatted("episodes", "{:,}".format),
            sort_by="episodes",
            descending=True,
            shown=markdown or (site and metric.evaluated),
        ),
        Column(
            "source",
            "Source",
            _formatted("source", str),
            shown=markdown and metric.is_reward and not metric.evaluated,
        ),
        Column("commit", "Commit", lambda row: (row.revision or "")[:7], shown=not terminal, drawn=True),
        Column("notes", "Notes", _notes, shown=not site),
    ]
    return [
        column
        for column in columns
        if column.shown and (column.cell is None or any(map(column.cell, board.rows)))
    ]


def caveat(board: Board) -> str:
    """Return the sentences above a board that say what its values do and do not measure."""
    groups = len({row.group for row in board.rows})
    apart = f" Its {counted(groups, 'group')} never met, so each is ranked by itself." if groups > 1 else ""
    return metric_of(board).caveat + apart + (f" {board.measured}" if board.measured else "")


def rules_line(rules: Rules) -> str:
    """Spell the rules as the command-line options that set them. The defaults give ""."""
    options = [] if rules.events else ["--no-events"]
    for name, value in asdict(rules).items():
        if name != "events" and value is not None and value is not False:
            options.append(f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}"))
    return " ".join(options)


def _formatted(field: str, format_value: Callable[[Any], str]) -> Callable[[Row], str]:
    """Make a `Column.cell` that formats one field of a row, and is empty where that is None."""
    return lambda row: "" if (value := getattr(row, field)) is None else format_value(value)


def _rank(row: Row) -> str:
    """Format a rank, with its range if the intervals allow others: "3 (1-4)"."""
    return f"{row.rank} ({_rank_range(row)})" if row.rank_low != row.rank_high else str(row.rank)


def _rank_range(row: Row) -> str:
    return "" if row.rank_low is None else f"{row.rank_low}-{row.rank_high}"


def _places_gained(row: Row) -> int | None:
    return None if row.previous_rank is None else row.previous_rank - row.rank


def _movement(row: Row) -> str:
    """Format a row's movement as "up 2", "down 1", "same" or "new", or "" without an earlier board."""
    places = _places_gained(row)
    return f"{row.movement} {abs(places):,}" if places else row.movement or ""


def _name_and_commit(row: Row) -> str:
    commit = f"@{row.revision[:7]}" if row.revision else ""
    return row.name if commit in row.name else f"{row.name} {commit}"


def _interval(row: Row, metric: Metric) -> str:
    if row.low is None or row.high is None:
        return ""
    return f"{metric.format(row.low)} to {metric.format(row.high)}"


def _record(row: Row) -> str:
    """Format wins, draws and losses as "5-1-2"."""
    return "" if row.wins is None else f"{row.wins}-{row.draws}-{row.losses}"


def _points_share(row: Row) -> float | None:
    """Return the share of its games that a player won, counting a draw as half."""
    wins, draws, losses = row.wins or 0, row.draws or 0, row.losses or 0
    return (wins + draws / 2) / games if (games := wins + draws + losses) else None


def _short_claim(claim: str) -> str:
    """Shorten a card's claim, such as "12.3 +/- 4.5", to its mean, if it has one."""
    mean = claimed_mean(claim)
    return claim if mean is None else number(mean)


def _notes(row: Row) -> str:
    """List a row's flags, after "provisional" if it is."""
    return ", ".join(("provisional", *row.flags) if row.provisional else row.flags)
