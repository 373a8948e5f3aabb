"""Who a roster's rows belong to: their ids, their Hub accounts, and when each row was sent."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from hubruns.core.errors import BadFileError, Message
from hubruns.core.roster import Roster, RosterRow
from hubruns.parse.tables.roster import asks_for_accounts, names_people, names_the_hub, words
from hubruns.parse.tables.sheet import find_column, normalized
from hubruns.parse.tables.times import ZoneError, is_day_first, read_time, zone_named
from hubruns.sources.roster_cells import account_in, is_blank, repos_in

# Only these headers are trusted to be a person's own, since a tutor's email or a team's id joins strangers.
_EMAIL_HEADERS = ("email", "mail", "courriel", "correoelectrónico", "username")
_ID_HEADERS = (
    "id",
    "idnumber",
    "number",
    "sisuserid",
    "sisloginid",
    "matrikelnummer",
    "username",
    "identifier",
)
_FILLER = frozenset(("your", "student", "school", "university", "address", "adresse", "dirección", "de"))
_TIME_HEADERS = (
    *("timestamp", "completiontime", "lastmodifiedsubmission", "submitted", "submittedat", "completed"),
    *("zeitstempel", "horodateur", "marcatemporal"),
)
# Google Forms ends a time with an abbreviation such as EST. If it is not known, it is between these.
_ABBREVIATION = re.compile(r"[A-Z]{3,5}\s*$")
_FURTHEST_ZONES = ("-12:00", "+14:00")


def find_id_column(roster: Roster, header: str | None) -> int | None:
    """Find the column with this `header`, or else the one of people's own emails or ids, if there is one.

    Raises:
        BadFileError: There is no such header, or a column that was found gives two people one id.
    """
    if header is not None:
        return find_column(roster, header)
    own = {
        i: "".join(word for word in words(each) if word not in _FILLER)
        for i, each in enumerate(roster.headers)
        if i not in roster.repo_columns and any(id_in(row, i) for row in roster.rows)
    }
    if "completiontime" in own.values():
        # Microsoft Forms numbers its answers under "ID".
        own = {i: name for i, name in own.items() if normalized(roster.headers[i]) != "id"}
    emails = [i for i in own if own[i] in _EMAIL_HEADERS and any("@" in row.cell(i) for row in roster.rows)]
    ids = [
        i for name in _ID_HEADERS for i in own if own[i] == name and normalized(roster.headers[i]) != "number"
    ]
    # Canvas's "ID" is its own number for a student, which a school's id goes before.
    ids.sort(key=lambda i: normalized(roster.headers[i]) == "id")
    column = next(iter(emails + ids), None)
    if column is not None:
        _check_one_name_each(roster, column)
    return column


def id_in(row: RosterRow, column: int | None) -> str | None:
    """Return a row's id in lower case, if it has one. Microsoft Forms writes "anonymous" for none."""
    text = "" if column is None else row.cell(column).strip().casefold()
    return None if is_blank(text) or text == "anonymous" else text


def find_account_column(roster: Roster, used: Collection[int]) -> int | None:
    """Find a column of Hub user names beside the `used` columns of links.

    A plain "Username" may be the school's, so it counts only if it gives the owners of most links.
    """
    for i, header in enumerate(roster.headers):
        if i in used or not (asks_for_accounts(header) or names_the_hub(header)):
            continue
        pairs = [
            (account.lower(), source.repo.partition("/")[0].lower())
            for row in roster.rows
            if (account := account_in(row.cell(i)))
            for column in used
            for source in repos_in(row.cell(column))
        ]
        is_plain = set(words(header)) <= {"your", "user", "name", "username", "account"}
        if names_the_hub(header) and (asks_for_accounts(header) or {"name", "id"} & set(words(header))):
            return i
        if is_plain and 2 * sum(account == owner for account, owner in pairs) > len(pairs):
            return i
    return None


def sending_times(roster: Roster, timezone: str | None, any_zone: bool = False) -> list[dict[int, float]]:
    """List the ways to read when the rows were sent, each as Unix seconds by line.

    There are several if the order of day and month, or the zone, is not known. A time that cannot be read is
    left out, so a roster without times has one empty reading. With `any_zone`, a time that names no zone need
    not be in `timezone`.
    """
    headers = [normalized(header) for header in roster.headers]
    column = next((headers.index(name) for name in _TIME_HEADERS if name in headers), None)
    if column is None:
        return [{}]
    day_first = is_day_first(row.cell(column) for row in roster.rows)
    return [
        {
            row.line: seconds
            for row in roster.rows
            if (seconds := _seconds(row.cell(column), zone, order, furthest)) is not None
        }
        for order in ((False, True) if day_first is None else (day_first,))
        for furthest in _FURTHEST_ZONES
        for zone in [furthest if any_zone else timezone]
    ]


# A contest reads its roster again for each assignment and late day, and dateutil is slow.
@lru_cache(maxsize=2**16)
def _seconds(cell: str, zone: str | None, day_first: bool, unknown_zone: str) -> float | None:
    try:
        try:
            return read_time(cell, zone_named(zone), day_first).moment.timestamp()
        except ZoneError:
            return read_time(
                _ABBREVIATION.sub("", cell), zone_named(unknown_zone), day_first
            ).moment.timestamp()
    except ValueError:
        return None


def _check_one_name_each(roster: Roster, column: int) -> None:
    """Raise `BadFileError` if two rows have one id in `column`, but names without a word in common."""
    name_columns: Sequence[int] = [i for i, header in enumerate(roster.headers) if names_people(header)]
    first: dict[str, tuple[int, set[str]]] = {}
    for row in roster.rows:
        name = {word for i in name_columns for word in words(row.cell(i))}
        if name and (key := id_in(row, column)):
            line, earlier = first.setdefault(key, (row.line, name))
            if earlier.isdisjoint(name):
                raise BadFileError(
                    f'has one "{roster.headers[column].strip()}" but two names, on lines {line} '
                    f"and {row.line}.",
                    Message(
                        "Correct it, or give the header of the column that tells people apart to --id-column."
                    ),
                )
