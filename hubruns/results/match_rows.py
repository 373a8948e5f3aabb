"""Parsing a CSV file of match results: two names, and a result, a winner or the score."""

import math
import re
import unicodedata
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hubruns.core import limits
from hubruns.core.errors import BadFileError, Message, OverLimitError
from hubruns.core.match import MatchFile
from hubruns.core.wording import suggestion
from hubruns.parse.tables.sheet import Sheet, normalized
from hubruns.parse.tables.times import parse_times
from hubruns.report.escape import plain
from hubruns.results.game_details import DetailsReader

_PLAYER_HEADERS = (
    ("model1", "model2"),
    ("left", "right"),
    ("hometeam", "awayteam"),
    ("home", "away"),
    ("player1", "player2"),
    ("team1", "team2"),
    ("modela", "modelb"),
    ("playera", "playerb"),
    ("teama", "teamb"),
    ("name1", "name2"),
    ("white", "black"),
)
_RESULT_HEADERS = (
    ("result",),
    ("winner",),
    ("outcome",),
    ("homescore", "awayscore"),
    ("score1", "score2"),
    ("scorea", "scoreb"),
    ("leftscore", "rightscore"),
    ("homegoals", "awaygoals"),
    ("goals1", "goals2"),
    ("score",),
    ("finalscore",),
)
_TIME_HEADERS = (("timestamp",), ("datetime",), ("date",), ("time",))
_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d(:\d\d)?( [AP]M)?\s*", re.IGNORECASE)
_NO_NAME = -1
_DRAWS = ("tie", "draw", "tiebothbad")
_MOST_REMEMBERED = 1000
# The quote that keeps a spreadsheet from reading a cell as a formula.
GUARDED_FORMULA = re.compile(r"^'(?=[=+@-])")
# A leading zero marks a date or a time of day, as in 03-01, which is why it is not a score.
_POINTS = r"(0|[1-9]\d{0,2})([.,]5)?"
_SCORE = re.compile(rf"(?P<first>{_POINTS})\s*[-:\u2010-\u2015\u2212]\s*(?P<second>{_POINTS})")
_CHESS_DRAW = re.compile(r"1[/\u2044]2\s*[-:\u2010-\u2015]\s*1[/\u2044]2")
_SPREADSHEET_DATE = re.compile(
    r"\d\d?[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3,4}[-. ]+\d\d?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?:\d\d(:00)?"
)


@dataclass(frozen=True)
class MatchColumns:
    """The headers that the user named for the players, the result and the time. Empty ones are detected."""

    players: tuple[str, ...] = ()
    result: tuple[str, ...] = ()
    time: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Header:
    """A file's header row, and the indices of the columns that are used. `result` has one, or two scores."""

    line: int
    separator: str
    cells: list[str]
    first: int
    second: int
    result: list[int]
    time: int | None
    time_of_day: int | None


def parse_matches(
    data: bytes | Sheet,
    columns: MatchColumns,
    need_times: bool = False,
    need_dates: bool = False,
    may_be_empty: bool = False,
    timezone: str | None = None,
) -> MatchFile:
    """Parse every usable row, and list the line and cause of each other one. Raise BadFileError if bad.

    A time column that cannot be read is ignored, unless the order matters (`need_times`) or a deadline does
    (`need_dates`). A file without a usable match is refused, unless it `may_be_empty`.
    """
    sheet = data if isinstance(data, Sheet) else Sheet(data)
    header = _find_header(sheet, columns)
    matches, time_cells = _read_rows(sheet, header, result_is_named=bool(columns.result))
    if not matches.results and not may_be_empty:
        cause = "; line {} has {}".format(*matches.skipped[0]) if matches.skipped else ""
        raise BadFileError(
            f"has no usable match{cause}.",
            'Results are a winner, two scores, a score as 3-1, or under the header "result" '
            "1, 0.5 and 0, or 1, 0 and -1.",
        )
    if header.time is None:
        return matches
    try:
        times = parse_times(time_cells, matches.lines, need_dates, timezone)
    except BadFileError:
        if need_times or need_dates:
            raise
        return matches
    return replace(matches, times=times.values, dated=times.dated)


def clean_name(cell: str) -> str:
    """Normalize a name's spaces and Unicode form, and remove the quote that guards it from a spreadsheet."""
    return GUARDED_FORMULA.sub("", unicodedata.normalize("NFC", " ".join(cell.split())))


def _read_rows(
    sheet: Sheet, header: _Header, result_is_named: bool, signed: bool = False
) -> tuple[MatchFile, list[str]]:
    """Parse the rows into matches without times, and return each match's time cell beside them."""
    heading = header.cells[header.result[0]]
    # Under "winner", 1 and 0 could as well be the number of a side, and under "score" one side's goals.
    plain_numbers = heading != "winner" and (result_is_named or not heading.endswith("score"))
    result_column = _ResultColumn(
        header.cells[header.first], header.cells[header.second], plain_numbers, signed
    )
    details_reader = DetailsReader(header.cells)
    players = _Players()
    first, second, lines, results = array("i"), array("i"), array("i"), array("d")
    time_cells, skipped = [], []
    width = details_reader.width
    for line, cells in sheet.rows(header.separator, after=header.line):
        row = cells if len(cells) >= width else cells + [""] * (width - len(cells))
        # Files that were joined repeat their header.
        if row[header.first] not in players and list(map(normalized, row[:3])) == header.cells[:3]:
            continue
        a, b, cell = players[row[header.first]], players[row[header.second]], row[header.result[0]]
        if len(header.result) == 2:
            result = _result_of_scores(cell, row[header.result[1]])
        elif (result := result_column[cell]) is None:
            result = _named_winner(cell, row[header.first], row[header.second])
        if _NO_NAME in (a, b):
            if "".join(cells).strip():
                skipped.append((line, "an empty name"))
        elif a == b:
            skipped.append((line, "a match against itself"))
        elif result is None:
            skipped.append((line, _why_no_result(cell)))
        elif len(row) > width and "".join(row[width:]).strip():
            skipped.append((line, "more cells than the header"))
        else:
            try:
                if details_reader.has_details:
                    details_reader.add(cells, result)
            except ValueError:
                skipped.append((line, "a policy's hash that is cut short or damaged"))
                continue
            first.append(a)
            second.append(b)
            results.append(result)
            lines.append(line)
            if header.time_of_day is not None and header.time is not None:
                time_cells.append(_with_time_of_day(row[header.time], row[header.time_of_day]))
            elif header.time is not None:
                time_cells.append(row[header.time])
    if result_column.seems_signed and not signed and not details_reader.has_details:
        return _read_rows(sheet, header, result_is_named, signed=True)
    return MatchFile(
        players.names, first, second, results, skipped=skipped, lines=lines, details=details_reader.details()
    ), time_cells


class _Players(dict[str, int]):
    """Maps a name's cell to its player's index, adding new players."""

    def __init__(self) -> None:
        super().__init__()
        self.names: list[str] = []
        self._by_name: dict[str, int] = {"": _NO_NAME}

    def __missing__(self, cell: str) -> int:
        name = clean_name(cell)
        index = self[cell] = self._by_name.setdefault(name, len(self.names))
        if index == len(self.names):
            if index == limits.PLAYERS:
                raise OverLimitError(f"has more than the limit of {limits.PLAYERS:,} players.")
            self.names.append(name)
        return index


def _named_winner(cell: str, first: str, second: str) -> float | None:
    """Return the first player's result if a cell names one of the two, exactly or else in another case."""
    results = {clean_name(first): 1.0, clean_name(second): 0.0}
    folded = {name.casefold(): result for name, result in results.items()}
    return results.get(winner := clean_name(cell), folded.get(winner.casefold()))


class _ResultColumn(dict[str, float | None]):
    """Maps a cell of the result column to the first player's result, or None, caching what it parses.

    `first` and `second` are the headers of the players' columns, which a cell may name as the winner. With
    `plain_numbers`, 1, 0.5 and 0 are results, or if it is `signed`, 1, 0 and -1.
    """

    def __init__(self, first: str, second: str, plain_numbers: bool, signed: bool = False) -> None:
        super().__init__()
        self._words = {"left": 1.0, "right": 0.0, first: 1.0, second: 0.0, **dict.fromkeys(_DRAWS, 0.5)}
        self._numbers: dict[float | None, float] = {}
        if plain_numbers:
            self._numbers = {1: 1.0, 0: 0.5, -1: 0.0} if signed else {1: 1.0, 0.5: 0.5, 0: 0.0}
        self._seen: set[float | None] = set()

    @property
    def seems_signed(self) -> bool:
        """Whether the cells so far have a -1 and no 0.5, so that their 0 is a draw."""
        return bool(self._numbers) and -1 in self._seen and 0.5 not in self._seen

    def __missing__(self, cell: str) -> float | None:
        text = unicodedata.normalize("NFKC", cell).strip()
        self._seen.add(number := _number(text))
        if score := _SCORE.fullmatch(text):
            result = _result_of_scores(score["first"], score["second"])
        elif _CHESS_DRAW.fullmatch(text):
            result = 0.5
        else:
            result = self._numbers.get(number, self._words.get(normalized(cell)))
        if len(self) < _MOST_REMEMBERED:
            self[cell] = result
        return result


def _result_of_scores(first: str, second: str) -> float | None:
    """Return the first player's result from both players' scores, or None unless both are numbers."""
    ours, theirs = _number(first), _number(second)
    if ours is None or theirs is None:
        return None
    return 0.5 if ours == theirs else float(ours > theirs)


def _why_no_result(cell: str) -> str:
    """Word why a result cell could not be parsed, for the list of skipped rows."""
    if _SPREADSHEET_DATE.fullmatch(cell.strip()):
        return "a score that a spreadsheet turned into a date or time"
    if _number(cell) in (0, 0.5, 1):
        return "a bare number, which under this header could be goals or a side"
    return "an unknown result"


def _number(cell: str) -> float | None:
    """Parse a finite number with a decimal point or comma, or return None."""
    try:
        number = float(unicodedata.normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _with_time_of_day(date: str, time: str) -> str:
    """Append the time of day from another column to a written date that has none."""
    if _TIME_OF_DAY.fullmatch(time) and date.strip() and ":" not in date and not date.strip().isdecimal():
        return f"{date.strip()} {time.strip()}"
    return date


def _find_header(sheet: Sheet, columns: MatchColumns) -> _Header:
    """Find the first candidate header with two players and a result, or raise BadFileError."""
    candidates = sheet.headers()
    for line, separator, cells in candidates:
        players = _positions(cells, columns.players, _PLAYER_HEADERS)
        result = _positions(cells, columns.result, _RESULT_HEADERS)
        if not (players and result):
            continue
        time = _positions(cells, columns.time, _TIME_HEADERS)
        if columns.time and not time:
            raise BadFileError(
                f"has no column {columns.time[0]}.", Message("Give a header's text to --time-column.")
            )
        has_time_of_day = time and cells[time[0]] == "date" and "time" in cells
        return _Header(
            line,
            separator,
            cells,
            first=players[0],
            second=players[1],
            result=result,
            time=time[0] if time else None,
            time_of_day=cells.index("time") if has_time_of_day else None,
        )
    every_cell = {cell for _, _, cells in candidates for cell in cells}
    for name in (*columns.players, *columns.result):
        if normalized(name) not in every_cell:
            raise BadFileError(
                f"has no column {name}.", f"{suggestion(name, every_cell)}Give a header's text."
            )
    raise BadFileError(
        "has no header that names two players and a result.",
        Message(
            "Name the columns with --player-columns A,B and --result-columns RESULT (or SCORE_A,SCORE_B)."
        ),
    )


def _positions(header: list[str], named: Sequence[str], known: Sequence[Sequence[str]]) -> list[int]:
    """Find the columns that the user `named`, or else the first `known` set that is there; or return []."""
    for names in [[normalized(name) for name in named]] if named else known:
        if all(name in header for name in names):
            return [header.index(name) for name in names]
    return []


def written_name(name: str) -> str:
    """Return a run's name as a match file gives it back."""
    return clean_name(plain(name))


def name_key(name: str) -> str:
    """Return the key by which names are compared where their letter case does not matter."""
    return written_name(name).casefold()
