"""Parsing of the CSV that ML-Agents 0.13 to 0.18 wrote for each behavior, with a row for each window."""

import csv
import math

from hubruns.core import limits
from hubruns.core.errors import BadFileError, OverLimitError
from hubruns.core.run import ELO, ENTROPY, REWARD
from hubruns.parse import text
from hubruns.parse.mlagents.documents import as_count, as_number
from hubruns.parse.tensorboard.events import LaunchLog, TagSeries

_STEPS = "steps"
_SEPARATORS = ",;\t"
_TAGS = {tag.lower(): tag for tag in (REWARD, ENTROPY, ELO)}
_FIX = "Use the run's event files, or the CSV file as the trainer wrote it."


def is_summary_table(content: str) -> bool:
    """Check whether text has the header of a summary CSV, or of the timing CSV of earlier versions."""
    return content.startswith("Brain name") or _header(text.lines(content[:100_000])) is not None


def parse_summary_table(content: str) -> LaunchLog:
    """Parse a summary CSV into curves. It has no wall times, so those are 0. Raises `BadFileError`."""
    text.reject_placeholder(content)
    lines = text.lines(content)
    if (found := _header(lines)) is None:
        raise BadFileError("has no header with `Steps` and the trainer's curves, so it is not read.", _FIX)
    above, separator = found
    rows = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
    try:
        tags = [_TAGS.get(cell.strip().lower(), cell.strip()[: limits.NAME_LENGTH]) for cell in next(rows)]
        if len(tags) > limits.EVENT_CURVES:
            raise OverLimitError(f"holds more than the limit of {limits.EVENT_CURVES:,} curves.")
        steps_at = next((at for at, tag in enumerate(tags) if tag.lower() == _STEPS), 0)
        columns = {at: TagSeries.empty(2) for at in range(len(tags)) if at != steps_at}
        for row in rows:
            if "".join(row).strip(" `"):
                _add_row([cell.strip() for cell in row], steps_at, columns, above + rows.line_num)
    except csv.Error:
        raise BadFileError(f"is not valid CSV on line {above + rows.line_num}.", _FIX) from None
    return LaunchLog(scalars={tags[at]: series.ordered() for at, series in columns.items() if series.steps})


def _header(lines: list[str]) -> tuple[int, str] | None:
    """Find the header, and return its line index and separator, which a spreadsheet may have changed."""
    for above, line in enumerate(lines[: text.TITLE_LINES]):
        for separator in _SEPARATORS:
            cells = [cell.strip(' "').lower() for cell in line.split(separator)]
            if _STEPS in cells and any(cell in _TAGS for cell in cells):
                return above, separator
    return None


def _add_row(row: list[str], steps_at: int, columns: dict[int, TagSeries], line: int) -> None:
    """Append a row's values to the series in `columns`, which are keyed by column index."""
    if len(row) != len(columns) + 1 or (step := as_count(row[steps_at])) is None:
        raise BadFileError(f"has a row that does not fit its header, on line {line}.", _FIX)
    for at, series in columns.items():
        if row[at] not in ("", "None"):
            series.steps.append(step)
            series.columns[0].append(_value(row[at], line))
            series.columns[1].append(0.0)  # The wall time, which the CSV does not have.


def _value(cell: str, line: int) -> float:
    """Parse a cell as a number, with NaN for a non-finite one. `line` is for the error message."""
    if cell.lstrip("-").lower() in ("nan", "inf"):
        return math.nan
    if (number := as_number(cell)) is None:
        raise BadFileError(f"has `{cell[:20]}` in place of a number on line {line}.", _FIX)
    return number
