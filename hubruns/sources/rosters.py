"""Finding a roster's repos, in columns that are chosen by their headers and by what their cells resolve to.

Its cells are private, so messages name a row only by its line.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hubruns.analyze import environments
from hubruns.core import limits
from hubruns.core.board import Unranked
from hubruns.core.errors import (
    BadFileError,
    HubrunsError,
    Message,
    OutageError,
    OverLimitError,
    RepoError,
    TokenError,
)
from hubruns.core.repo import Listing, Record
from hubruns.core.roster import Roster, RosterRow, Table
from hubruns.core.wording import listed
from hubruns.hub.listing import describe
from hubruns.parse import text
from hubruns.parse.tables.roster import (
    asks_for_accounts,
    asks_for_repos,
    graded_columns,
    is_for_notes,
    names_the_hub,
    parse_roster,
)
from hubruns.parse.tables.sheet import Sheet, normalized, positions
from hubruns.sources.addresses import HubSource
from hubruns.sources.commits import RepoRequest
from hubruns.sources.roster_cells import account_in, has_url, ids_among_words, is_blank, repos_in, with_link
from hubruns.sources.workspace import Workspace

# This many repos outside the listing are asked for, to learn whether their column holds repos at all.
_MOST_ASKED = 8
GIVE_A_LINK = "Give the model's address on the Hub, or user/repo."

_NAME_IT = Message("Give the header of the column with the repos to --column.")


class KnownRepos:
    """The ids, tags and creation dates of some repos, and of all repos of some accounts.

    They come from one listing of the environments, or offline from the store, and from the ledger.
    `outage` is what cut the listing short. A repo that is not in it is later requested by itself.
    """

    def __init__(self, workspace: Workspace, sources: Iterable[HubSource], accounts: Collection[str]) -> None:
        self._workspace = workspace
        self.offline = workspace.selection.offline
        self.outage: OutageError | None = None
        self._listed: dict[str, Listing] = {}
        wanted = {source.repo.lower() for source in sources if not source.revision}
        if (wanted or accounts) and workspace.syncer:
            owners = {account.lower() for account in accounts}
            self._listed, self.outage = workspace.syncer.find_listings(wanted, owners)
        self._repos: dict[str, Listing | Record] = dict(self._listed)
        ledger = workspace.ledger
        recorded = [each for each in ledger.records() if ledger.history(each.id).submissions]
        if self.offline:
            stored = (*recorded, *workspace.index.last_records())
            self._repos = {each.id.lower(): each for each in stored if not each.gone}
        self._only_recorded = {
            each.id.lower(): each for each in recorded if each.id.lower() not in self._repos
        }
        self._repos |= self._only_recorded
        self._by_owner: dict[str, list[HubSource]] = {}
        for name, repo in sorted(self._repos.items()):
            self._by_owner.setdefault(name.partition("/")[0], []).append(HubSource(repo.id))

    def __contains__(self, source: HubSource) -> bool:
        return source.repo.lower() in self._repos

    def request(self, source: HubSource, place: str | None = None) -> RepoRequest:
        """Build the request for a repo, which needs no API call of its own if the repo was listed."""
        listing = None if source.revision else self._listed.get(source.repo.lower())
        return RepoRequest(source.repo, source.revision, listing, place=place)

    def envs_of(self, source: HubSource) -> list[str]:
        """List the environments that a repo is tagged with."""
        repo = self._repos.get(source.repo.lower())
        return environments.tagged(repo.tags) if repo else []

    def owned_by(self, account: str) -> list[HubSource]:
        """List the known repos of an account."""
        return self._by_owner.get(account.lower(), [])

    def of_env(self, sources: Iterable[HubSource], env: str, due: float | None) -> list[HubSource]:
        """Select the repos tagged with `env`, dropping those created after `due` if any others remain.

        If a submission of some was chosen at `due`, only those are selected, even if they have left the Hub.
        """
        tagged = [each for each in sources if env.casefold() in map(str.casefold, self.envs_of(each))]
        if settled := [each for each in tagged if self.is_settled(each, due)]:
            return settled
        tagged = [each for each in tagged if each.repo.lower() not in self._only_recorded]
        in_time = [each for each in tagged if due and (self._repos[each.repo.lower()].created or 0) <= due]
        return in_time or tagged

    def is_settled(self, source: HubSource, due: float | None) -> bool:
        """Check whether the ledger has chosen a repo's submission at this deadline for good."""
        return self._workspace.ledger.history(source.repo, source.revision).is_settled(due)

    def is_of_another_env(self, source: HubSource, env: str) -> bool:
        """Check whether a repo is tagged with other environments alone. If it is not known, ask the Hub."""
        envs = self.envs_of(source)
        if source not in self and self._workspace.syncer:
            with suppress(RepoError, OutageError, TokenError):
                envs = environments.tagged(describe(self._workspace.syncer.hub, source.repo).tags)
        return bool(envs) and env.casefold() not in map(str.casefold, envs)

    def count_existing(self, unlisted: Sequence[HubSource]) -> float:
        """Estimate how many repos outside the listing exist, as untagged and private ones may.

        Only the first few are asked for. One that the Hub cannot be asked about counts as existing.
        """
        if not unlisted or self._workspace.syncer is None:
            return len(unlisted)
        asked, found = unlisted[:_MOST_ASKED], 0
        for source in asked:
            try:
                describe(self._workspace.syncer.hub, source.repo)
            except RepoError:
                continue
            except (OutageError, TokenError):
                return len(unlisted)
            found += 1
        return len(unlisted) * found / len(asked)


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


@dataclass(frozen=True)
class Column:
    """What a column's cells could name, by their form alone.

    Attributes:
        asks: Whether its header asks for a repo, or names an environment.
        filled: The number of cells that are not blank.
        urls: The repos that are given by their address, and so are the Hub's for sure.
        ids: The repos that are given as `user/repo`, which is also the form of "he/him".
        mentioned: The words of sentences that have the form of an id.
        accounts: The user names, if the header or the other cells suggest that such words are that.
        owners: The account that each row's link or user name gives, in lower case, by line.
    """

    index: int
    header: str
    asks: bool
    filled: int
    urls: list[HubSource]
    ids: list[HubSource]
    mentioned: list[HubSource]
    accounts: list[str]
    owners: dict[int, str]

    @property
    def links(self) -> list[HubSource]:
        """The repos in either form."""
        return self.urls + self.ids

    @property
    def holds_links(self) -> bool:
        """Whether it is a column of links, and not one of user names in which some gave a link."""
        if asks_for_accounts(self.header):
            return len(self.links + self.mentioned) >= len(self.accounts)
        return bool(self.links + self.mentioned)


def read_column(table: Table, index: int, envs: Sequence[str], accounts: bool, chosen: bool) -> Column:
    """Sort a column's cells by their form. Without `accounts`, user names and sentences name nothing."""
    header = table.headers[index]
    asks = chosen or asks_for_repos(header) or any(normalized(env) in normalized(header) for env in envs)
    cells = {row.line: cell for row in table.rows if (cell := row.cell(index)) and not is_blank(cell)}
    urls: list[HubSource] = []
    ids: list[HubSource] = []
    owners = {}
    for line, cell in cells.items():
        if sources := "/" in cell and repos_in(cell):
            (urls if has_url(cell) else ids).extend(sources)
            owners[line] = sources[0].repo.partition("/")[0].lower()
    others = {line: cell for line, cell in cells.items() if accounts and line not in owners}
    if not (asks or owners or asks_for_accounts(header) or len(table.headers) == 1):
        others = {line: cell for line, cell in others.items() if "/" in cell}
    mentioned = [source for cell in others.values() for source in ids_among_words(cell)]
    names = {line: name.lower() for line, cell in others.items() if (name := account_in(cell))}
    return Column(index, header, asks, len(cells), urls, ids, mentioned, list(names.values()), owners | names)


def choose_columns(columns: Sequence[Column], known: KnownRepos) -> list[Column]:
    """Choose the columns of repos. Raises `BadFileError` if there are none, or if that would be a guess.

    Links go before user names, and free text such as notes comes last. Of several columns with links, those
    with at least half as many as the fullest are all returned.
    """
    if len(columns) == 1 and (columns[0].links or columns[0].accounts):
        return list(columns)
    counts = _count_repos(columns, known)
    if not (found := [each for each in columns if counts[each.index]]):
        raise BadFileError(
            "lists no Hub id.", Message("Give one user/repo a line, or name a column with --column.")
        )
    serious = [each for each in found if not is_for_notes(each.header)] or found
    linked = [each for each in serious if each.holds_links]
    pool = linked or [each for each in serious if names_the_hub(each.header)] or serious
    most = max(counts[each.index] for each in pool)
    best = [each for each in pool if 2 * counts[each.index] >= most]

    for each in found:
        if each not in best and _is_a_rival(each, best, counts[each.index] / most):
            raise _two_columns([*best, each])
    if not linked and len(best) > 1:
        raise _two_columns(best)
    for each in best:
        _check_resolves(each, known)
    return best


def column_title(header: str, index: int) -> str:
    """Name a column in a message: by its header in quotation marks, or by its number if it has none."""
    return f'"{" ".join(header.split())}"' if header.strip() else f"column {index + 1}"


def _is_a_rival(column: Column, best: Sequence[Column], ratio: float) -> bool:
    """Check whether a column could be meant in place of the `best`, with `ratio` times as many repos."""
    if names_the_hub(column.header) and not column.holds_links:
        pairs = [
            (column.owners[line], each.owners[line])
            for each in best
            for line in each.owners.keys() & column.owners
        ]
        if 2 * sum(account != owner for account, owner in pairs) > len(pairs):
            return True
    if any(each.asks or asks_for_accounts(each.header) for each in best):
        return ratio > 2
    return ratio > 1 or (column.asks and column.holds_links)


def _count_repos(columns: Sequence[Column], known: KnownRepos) -> dict[int, float]:
    """Count the distinct repos and accounts that are real in each column, by its index.

    If nothing is known to be real, cells count by their form.
    """
    counts: dict[int, float] = {}
    for column in columns:
        repos = [*column.urls, *(each for each in column.ids + column.mentioned if each in known)]
        accounts = {name for name in column.accounts if known.owned_by(name)}
        counts[column.index] = len({each.repo.lower() for each in repos}) + len(accounts)
    if not (most := max(counts.values(), default=0)):
        return {each.index: len({*each.links, *each.accounts}) for each in columns}
    found = [index for index, count in counts.items() if count]
    for column in columns:
        unlisted = list(dict.fromkeys(each for each in column.ids if each not in known))
        could_win = column.asks or 2 * (counts[column.index] + len(unlisted)) >= most
        # The Hub is asked about a column's cells only if they could change the choice.
        if could_win and found != [column.index] and not is_for_notes(column.header):
            counts[column.index] += known.count_existing(unlisted)
    return counts


def _check_resolves(column: Column, known: KnownRepos) -> None:
    """Raise `BadFileError` if the Hub has nothing for most of a column's filled cells."""
    if known.offline or known.outage:
        return
    found: float = len(column.urls) + sum(each in known for each in column.ids + column.mentioned)
    found += sum(bool(known.owned_by(name)) for name in column.accounts)
    if 2 * found < column.filled:
        found += known.count_existing([each for each in column.ids if each not in known])
    if 2 * found < column.filled:
        raise BadFileError(
            f"seems to have its repos in {column_title(column.header, column.index)}, but most cells there "
            "name none on the Hub.",
            Message("Check --env. Then give that header, or the right one, to --column."),
        )


def _two_columns(columns: Sequence[Column]) -> BadFileError:
    titles = " or ".join(column_title(each.header, each.index) for each in columns)
    return BadFileError(f"could have its repos in {titles}.", _NAME_IT)
