"""Parsing of the values that users give to options: names, numbers of steps and dates."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from hubruns.core.errors import BadFileError, UsageError
from hubruns.core.wording import suggestion
from hubruns.parse.tables.times import (
    NAME_THE_ZONE,
    DayOrMonthError,
    WrittenTime,
    ZoneError,
    read_time,
    zone_named,
)


def names(value: str | Sequence[str] | None) -> tuple[str, ...]:
    """Normalize one name, several or None to a tuple of stripped names, dropping blank ones."""
    return tuple(
        name.strip() for name in ([value] if isinstance(value, str) else value or ()) if name.strip()
    )


def parse_steps(value: float | str | None) -> int | None:
    """Parse a positive number of steps, such as 2000000, "2M", "500k", "2e6" or "2,000,000".

    None stays None. "2.000" is refused, because its dot may be a thousands separator. Raises `UsageError`.
    """
    if value is None:
        return None
    text = str(value).strip().lower().replace("_", "")
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    if found := re.fullmatch(r"(\d{1,15}(?:\.\d{1,15})?(?:e\+?\d)?) ?([kmb]?)", text):
        steps = Decimal(found[1]) * {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}[found[2]]
        if steps >= 1 and steps == int(steps) and not re.fullmatch(r"\d+\.\d{3}", text):
            return int(steps)
    raise UsageError(f"{value} is not a number of steps.", "Write it as 2M, 500k or 2000000.")


def parse_time(value: str | date | None, timezone: str | None = None) -> float | None:
    """Parse a date or time into Unix seconds. A date means the start of that day, and None stays None.

    `timezone` names the zone of a time that has none, which by default is UTC. Raises `UsageError`.
    """
    return None if value is None else _written_time(value, timezone).moment.timestamp()


def parse_deadline(value: str | date, timezone: str | None = None) -> float:
    """Parse a deadline as `parse_time` does, into the last Unix second that counts. A date means its end."""
    return _written_time(value, timezone).last_second()


def deadline_zone(due: str | date | None, timezone: str | None) -> str | None:
    """Name the zone of a roster's times: `timezone`, or else the offset that the deadline is written with."""
    return timezone if timezone or due is None else _written_time(due, None).moment.strftime("%z")


def names_a_zone(due: str | date) -> bool:
    """Check whether a deadline is written with a zone of its own."""
    return _written_time(due, None).has_zone


def date_problem(error: ValueError) -> BadFileError:
    """Put an error of `read_time` into words that continue a sentence whose subject is the date."""
    fix = "Write it as 2027-01-15 or 2027-01-15T23:59+01:00."
    if isinstance(error, ZoneError):
        return BadFileError("is a time whose zone is not known.", NAME_THE_ZONE)
    if isinstance(error, DayOrMonthError):
        return BadFileError("is a date whose day and month cannot be told apart.", fix)
    return BadFileError("is not a date.", fix)


def _written_time(value: str | date, timezone: str | None) -> WrittenTime:
    try:
        return read_time(str(value), zone_named(timezone))
    except ValueError as error:
        raise UsageError(*date_problem(error).within(f"{value} ")) from None


def check_choice(what: str, value: str | None, choices: Sequence[str]) -> None:
    """Raise `UsageError` unless `value` is None or one of `choices`. `what` is its noun, such as "metric"."""
    if value is not None and value not in choices:
        listed = "; ".join(list(dict.fromkeys(choices))[:6])
        raise UsageError(f"There is no {what} {value}.", f"{suggestion(value, choices)}There are: {listed}.")
