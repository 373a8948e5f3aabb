"""Finding the repos that a roster names. Its cells are private, so messages name a row only by its line."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from hubruns.core import limits
from hubruns.core.board import Unranked
from hubruns.core.errors import BadFileError, HubrunsError, Message, OverLimitError
from hubruns.core.roster import Roster, RosterRow
from hubruns.core.wording import listed
from hubruns.parse import text
from hubruns.parse.tables.roster import graded_columns, parse_roster
from hubruns.parse.tables.sheet import Sheet, positions
from hubruns.sources.addresses import HubSource
from hubruns.sources.commits import RepoRequest
from hubruns.sources.known_repos import KnownRepos
from hubruns.sources.roster_cells import is_blank, repos_in, with_link
from hubruns.sources.roster_columns import choose_columns, column_title, read_column
from hubruns.sources.workspace import Workspace

GIVE_A_LINK = "Give the model's address on the Hub, or user/repo."


def roster_repos(workspace: Workspace) -> list[RepoRequest]:
    """List the repos in the file of `--from`. A row with no repo, or with another row's, is unranked."""
    selection = workspace.selection
    assert selection.from_file is not None
    table, known = read_roster(workspace, selection.from_file)
    if len(table.repo_columns) > 1 and not selection.columns:
        raise HubrunsError(
            f"{selection.from_file} has ids in {_columns(table.repo_columns)}.",
            Message("Choose one by its header with --column, or repeat that for several."),
        )
    say_what_is_read(workspace, selection.from_file, table, table.repo_columns)
    if selection.tags and not selection.authors:
        selection.notice("--tag has no effect here: it narrows a search, and --from names its repos.")

    first_line: dict[tuple[str, str | None], int] = {}
    places: dict[HubSource, str] = {}
    for row in table.rows:
        for column in table.repo_columns:
            place = cell_position(selection.from_file, row, column if len(table.repo_columns) > 1 else None)
            sources = repos_in(row.cell(column))
            if not sources:
                reason = "The row has no repo." if is_blank(row.cell(column)) else "Its cell is not a Hub id."
                workspace.problems.unranked.append(Unranked(place, None, "not-an-id", reason, GIVE_A_LINK))
            for source in sources:
                line = first_line.setdefault((source.repo.lower(), source.revision), row.line)
                if line == row.line:
                    places.setdefault(source, place)
                else:
                    reason, fix = (
                        f"It names the same repo as line {line}.",
                        "Give each row a repo of its own.",
                    )
                    workspace.problems.unranked.append(Unranked(place, None, "duplicate", reason, fix))
    return [known.request(source, place) for source, place in places.items()]


def read_roster(workspace: Workspace, path: Path, accounts: bool = False) -> tuple[Roster, KnownRepos]:
    """Read a roster, look up its repos, and find their columns unless `--column` names them.

    With `accounts`, a cell may hold a user name, or an id among other words.
    """
    selection = workspace.selection

    def linked(cell: str, target: str) -> str:
        is_named_header = any(positions([cell], name) for name in selection.columns)
        return cell if is_named_header else with_link(cell, target)

    try:
        sheet = Sheet(
            text.read(path, limits.ROSTER_BYTES),
            path.name,
            encoding=selection.encoding,
            notice=selection.notice,
            with_link=linked,
        )
        table = parse_roster(sheet, selection.columns, lambda cell: bool(repos_in(cell)))
        if len(table.rows) * len(table.headers) > limits.ROSTER_BYTES:
            fix = "Check that it is the right file, and that no row is far longer than the others."
            raise OverLimitError(f"would fill more than {limits.ROSTER_BYTES:,} cells.", fix)
        named = list(dict.fromkeys(i for name in selection.columns for i in positions(table.headers, name)))
        every = [
            read_column(table, i, selection.envs, accounts, i in named) for i in range(len(table.headers))
        ]
        graded = graded_columns(table.headers)
        columns = [each for each in every if each.index in named or each.index not in graded]
        if not accounts and not any(each.links for each in columns):
            # A gradebook's own column of repos serves a board if the class gave user names.
            columns = every
        read = [each for each in columns if each.index in named or not named]
        # An id among other words is only looked for in the listing, so no piece of an excuse goes to the Hub.
        owners = {source.repo.partition("/")[0] for each in read for source in each.mentioned}
        owners.update(name for each in columns for name in each.accounts)
        known = KnownRepos(workspace, [source for each in read for source in each.links], owners)
        used = named or [each.index for each in choose_columns(columns, known)]
    except BadFileError as error:
        raise error.about(str(path)) from None
    others = [
        each.index
        for each in columns
        if each.index not in used and (each.urls or any(each.asks or source in known for source in each.ids))
    ]
    roster = Roster(
        **vars(table),
        repo_columns=tuple(used),
        other_link_columns=tuple(others),
        unread_links=frozenset(sheet.unread_links),
    )
    return roster, known


def say_what_is_read(workspace: Workspace, path: Path, roster: Roster, used: Collection[int]) -> None:
    """Name the header and the `used` columns, and any others with links, unless the user chose them."""
    notice = workspace.selection.notice
    if workspace.selection.columns:
        return
    if roster.header_line:
        headers = " and ".join(column_title(roster.headers[i], i) for i in sorted(used))
        notice(
            f"{path.name}: the repos are read from {headers}, under the header on line {roster.header_line}."
        )
    elif len(roster.headers) > 1:
        notice(f"{path.name}: the repos are read from {_columns(sorted(used))}, and no line is a header.")
    if unused := sorted({*roster.repo_columns, *roster.other_link_columns} - set(used)):
        notice(
            f"{path.name} also has links in {_columns(unused)}, which --column would have to name to be read."
        )


def cell_position(path: Path, row: RosterRow, column: int | None = None) -> str:
    """Describe a cell's position by file, line and column, without any of the roster's text."""
    return f"{path.name}, line {row.line}" + ("" if column is None else f", column {column + 1}")


def _columns(positions: Collection[int]) -> str:
    """Spell zero-based positions as "column 2" or "columns 2 and 3"."""
    numbers = listed((str(position + 1) for position in positions), len(positions))
    return f"columns {numbers}" if len(positions) > 1 else f"column {numbers}"
