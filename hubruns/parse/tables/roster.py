"""Parsing of a roster into a table, and what the words of its headers say.

A roster is a list with a repo on each line, or a sheet with columns of repos.
"""

import re
from collections.abc import Callable, Sequence
from functools import reduce

from hubruns.core.errors import BadFileError, Message
from hubruns.core.roster import MARK_COLUMNS, RosterRow, Table
from hubruns.parse.tables.sheet import HEADER_ROWS, SAMPLE_ROWS, Sheet

_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
# The header of a column that a gradebook added may have an environment before it and "(hubruns)" after it.
_MARK_HEADER = re.compile(r"(?:.* )?(\w+)(?: \(hubruns[ \d]*\))?")

HasLink = Callable[[str], bool]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_HUB_WORDS = _set("hub hf huggingface hugging")
_REPO_WORDS = _set(
    "repo repos repository model models url urls link links submission submissions answer response"
    " abgabe modell dépôt lien modèle rendu enlace modelo repositorio entrega modello ссылка модель"
)
_ACCOUNT_WORDS = _set("user users username usernames account profile handle benutzername utilisateur usuario")
_NOTE_WORDS = _set("note notes comment comments remark remarks feedback pronoun pronouns question")
_PERSON_WORDS = _set(
    "name first last full surname student vorname nachname nom prénom nombre apellido apellidos nome"
    " cognome naam имя фамилия 姓名 氏名 名前 이름"
)
_HEADER_WORDS = (_HUB_WORDS | _REPO_WORDS | _ACCOUNT_WORDS | _NOTE_WORDS | _PERSON_WORDS) | _set(
    "id ids identifier face team group class email e mail address timestamp date number your the to of on or"
)
_EXAMPLE = re.compile(r"\b(?:e\.? ?g|ex|example|like|such as|format|z\. ?b)\b", re.IGNORECASE)
# With one of these, a sentence about a model is an answer and not a question.
_ANSWER_WORDS = _set("i my mine our no not will yet sorry")
# An e-mail address, a number or a date stands in someone's row, and hardly ever in a header.
_PERSONAL = re.compile(r"[^@\s]+@[^@\s]+|[+-]?\d[\d\s.,:/+-]*(?:[AP]M.*)?")
_ASSIGNMENT_NUMBER = re.compile(r"\d\d?")


def parse_roster(sheet: Sheet, columns: Sequence[str], has_link: HasLink) -> Table:
    """Find a roster's separator and header. Raises `BadFileError`.

    `columns` are headers that it must have, and `has_link` tells whether a cell holds a Hub id or URL.
    """

    def is_link(cell: str) -> bool:
        # A header such as "Link/URL" has the form of an id.
        return "/" in cell and has_link(cell) and not (is_header_cell(cell) and cell != cell.lower())

    if columns:
        separator, header = sheet.header_with(columns)
        rows = [row for row in sheet.filled_rows(separator) if not _is_comment(row, is_list=False)]
        return sheet.table(separator, rows, header)
    separator = max(sheet.separators, key=lambda separator: _separator_score(sheet, separator, is_link))
    rows = sheet.filled_rows(separator)
    if is_list := _is_list(rows, is_link):
        rows = [_as_list_entry(row, separator, has_link) for row in rows]
    rows = [row for row in rows if not _is_comment(row, is_list)]
    return sheet.table(separator, rows, find_header(rows[:HEADER_ROWS], is_link, is_list))


def graded_columns(headers: Sequence[str]) -> set[int]:
    """Find the columns that earlier gradebooks added, by their run of headers."""
    names = [found[1] if (found := _MARK_HEADER.fullmatch(cell.strip())) else "" for cell in headers]
    beginning = list(MARK_COLUMNS[: MARK_COLUMNS.index("passed") + 1])
    added: set[int] = set()
    for i, word in enumerate(names):
        if names[i : i + len(beginning)] == beginning or (i - 1 in added and word in MARK_COLUMNS):
            added.add(i)
    return added


def _separator_score(sheet: Sheet, separator: str, is_link: HasLink) -> tuple[bool, int, int, int]:
    """Score a separator on the first rows. The right one scores highest.

    Returns:
        Whether it splits a row into typical headers, the number of cells that hold just a link, and the
        sheet's `evenness`.
    """
    rows = [cells for _, cells in sheet.first_rows(separator, SAMPLE_ROWS)]
    has_header = any(sum(map(is_header_cell, row)) > 1 for row in rows[:HEADER_ROWS])
    bare = (cell for row in rows for cell in row if not re.search(r"[\s,;|]", cell.strip()))
    return has_header, sum(map(is_link, bare)), *sheet.evenness(separator)


def _is_list(rows: Sequence[RosterRow], is_link: HasLink) -> bool:
    """Check whether the file is a plain list of links, and not a table.

    It is if any link stands alone on its line, or most do where a row above them could be a table's header.
    """
    linked = [row for row in rows if any(map(is_link, row.cells))]
    wide = [row for row in rows[:HEADER_ROWS] if len(row.cells) > 1]
    if any(any(map(is_header_cell, row.cells)) and reads_as_a_header(row, is_link) for row in wide):
        return False
    alone = sum(len(row.cells) == 1 for row in linked or rows)
    return (
        2 * alone > len(linked or rows)
        if any(not linked or row.line < linked[0].line for row in wide)
        else alone > 0
    )


def _as_list_entry(row: RosterRow, separator: str, has_link: HasLink) -> RosterRow:
    """Rejoin a list's line that was split at `separator`, unless it begins with a link."""
    return row if has_link(row.cells[0]) else RosterRow(row.line, (separator.join(row.cells),))


def _is_comment(row: RosterRow, is_list: bool) -> bool:
    """Check whether a row is a `#` comment. In a table "#12" is data, so a space must follow the sign."""
    first = row.cells[0].strip()
    if is_list or len(row.cells) == 1:
        return first.startswith("#") and not _SPREADSHEET_ERROR.fullmatch(first)
    return first.startswith("# ")


def find_header(rows: Sequence[RosterRow], has_link: HasLink, is_list: bool) -> RosterRow | None:
    """Find the header among a roster's first rows, or return None if they are all someone's.

    It is a row that reads like one, at or above the first row with a link. If no row's words tell,
    it is the first full row, provided that the row below has a number or an email where this has none.

    Raises:
        BadFileError: The first full row could be the header or someone's row.
    """
    # A title fills one cell, so in a table a row that fills more goes before it.
    full = [row for row in rows if is_list or row.filled > 1] or list(rows)
    linked = next((row for row in full if any(map(has_link, row.cells))), None)
    above = [row for row in full if linked is None or row.line <= linked.line]
    if worded := [row for row in above if reads_as_a_header(row, has_link)]:
        return reduce(_better_header, worded)
    if linked is None or is_list:
        return None
    column = next(i for i, cell in enumerate(linked.cells) if has_link(cell))
    for row in above[:-1]:
        cell = row.cell(column).strip()
        if not cell or any(map(_is_personal, row.cells)):
            continue
        if any(_is_personal(below) and row.cell(i).strip() for i, below in enumerate(linked.cells)):
            return row
        if cell[0].islower() or "/" in cell or "\\" in cell:
            return None
        raise BadFileError(
            f"has a row on line {row.line} that could be its header or someone's row.",
            Message(
                "If it is the header, give the text of its cell {} to --column. If not, add a header above "
                "it, with the word Repo over the repos.",
                column + 1,
            ),
        )
    return None


def reads_as_a_header(row: RosterRow, has_link: HasLink) -> bool:
    """Check whether a row's words show that it is a header. One word after a name, as "Group", does not."""
    cells = [cell.strip() for cell in row.cells if cell.strip()]
    plain = [cell for cell in cells if not has_link(cell)]
    typical = sum(map(is_header_cell, plain))
    if any(_is_personal(cell) and not _ASSIGNMENT_NUMBER.fullmatch(cell) for cell in cells):
        return False
    if _is_personal(cells[0]):
        return False
    # "Student" alone may be someone's role.
    has_name = any(names_people(cell) and words(cell) != ["student"] for cell in plain)
    if links := [cell for cell in cells if has_link(cell)]:
        is_example = all(_EXAMPLE.search(cell) and _is_a_question(cell) for cell in links)
        return is_example or has_name or typical == len(plain) > 1
    return has_name or is_header_cell(cells[0]) or typical > 1 or any(map(_is_a_question, cells))


def is_header_cell(cell: str) -> bool:
    """Check whether a cell consists of typical header words, as "Repo" and "Link to your model" do."""
    found = words(cell)
    return bool(found) and _HEADER_WORDS.issuperset(found)


def asks_for_repos(header: str) -> bool:
    """Check whether a header asks for a link or a model. Moodle's answers are under "Online text"."""
    found = words(header)
    return (
        not _REPO_WORDS.isdisjoint(found) or not _HUB_WORDS.isdisjoint(found) or found == ["online", "text"]
    )


def asks_for_accounts(header: str) -> bool:
    """Check whether a header asks for a user name, which may be a school's as well as the Hub's."""
    return not _ACCOUNT_WORDS.isdisjoint(words(header))


def names_the_hub(header: str) -> bool:
    """Check whether a header mentions Hugging Face."""
    return not _HUB_WORDS.isdisjoint(words(header))


def names_people(header: str) -> bool:
    """Check whether a header is that of people's names."""
    found = set(words(header)) - {"your"}
    return bool(found) and found <= _PERSON_WORDS


def is_for_notes(header: str) -> bool:
    """Check whether a header is that of free text, such as notes or pronouns."""
    return not _NOTE_WORDS.isdisjoint(words(header)) and not asks_for_repos(header)


def words(cell: str) -> list[str]:
    """Split a cell into its words, in lower case."""
    return re.findall(r"[^\W_]+", cell.casefold())


def _better_header(upper: RosterRow, lower: RosterRow) -> RosterRow:
    """Choose between two rows that read as headers. The upper wins, unless it seems to be a title."""
    above, below = (sum(map(is_header_cell, row.cells)) for row in (upper, lower))
    is_title = upper.filled <= 2 < lower.filled or below == lower.filled
    return lower if is_title and below > above else upper


def _is_a_question(cell: str) -> bool:
    """Check whether a cell reads like a form's request for a repo, such as "Paste the link here"."""
    if not cell[0].isupper() or not _ANSWER_WORDS.isdisjoint(words(cell.partition("/")[0])):
        return False
    if is_header_cell(cell):
        return asks_for_repos(cell) or asks_for_accounts(cell)
    return asks_for_repos(cell) and (len(cell.split()) > 2 or names_the_hub(cell))


def _is_personal(cell: str) -> bool:
    return _PERSONAL.fullmatch(cell.strip()) is not None
