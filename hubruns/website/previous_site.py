"""The site that a folder or Space already holds: its manifest, its history, and what may overwrite it.

The manifest lists the files that hubruns wrote. No other file is ever replaced or removed.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from hubruns.core.board import Rules
from hubruns.core.errors import BadFileError, Message, RefusedError
from hubruns.core.wording import listed
from hubruns.parse.board_document import parse_board_document
from hubruns.sources.visibility import SiteRepos, repos_named_in
from hubruns.website.editions import Basis, Edition, History, basis_of, first_board, next_history, reindexed
from hubruns.website.files import BOARD_JSON, HISTORY_PATH, SiteContent, read_history

MANIFEST = "hubruns-site.json"
# In place of a hash, this marks a file of ours that no page uses: an update is adding or removing it.
PENDING = ""
_OUR_PATHS = re.compile(r"((assets|data)/)?\w[\w-]*\.\w+", re.ASCII)
_MAX_BOARDS_NAMED = 5


class ReplacementError(RefusedError):
    """A build would empty a site, or change what a board is ranked by. Nothing has been written."""


class Manifest(msgspec.Struct):
    """The SHA-256 of each of a site's `files`, by path, and the `repos` that it names."""

    files: dict[str, str]
    repos: SiteRepos = SiteRepos()

    def encode(self) -> bytes:
        """Serialize it. Equal manifests give the same bytes."""
        content = {"format": 1, "files": self.files, "repos": self.repos}
        return msgspec.json.format(msgspec.json.encode(content, order="sorted"), indent=1)

    def says_the_same(self, other: "Manifest") -> bool:
        """Check whether two manifests differ at most in their time, which alone is no reason to write."""
        return self.files == other.files and replace(self.repos, as_of=other.repos.as_of) == other.repos


class NextEdition(NamedTuple):
    """The `history` and the `repos` of a site's next edition, and the repos that it no longer may name."""

    history: History
    repos: SiteRepos
    taken_off: list[str]


def parse_manifest(data: bytes | None, where: str) -> Manifest:
    """Parse a manifest, or make an empty one for None. `where` names the folder or Space in an error."""
    try:
        manifest = Manifest({}) if data is None else msgspec.json.decode(data, type=Manifest)
    except (msgspec.DecodeError, ValueError):
        raise RefusedError(
            f"{MANIFEST} in {where} is damaged.", "Remove the old site's files, then run again."
        ) from None
    return replace(manifest, files={p: hash for p, hash in manifest.files.items() if _OUR_PATHS.fullmatch(p)})


def next_edition(
    site: SiteContent, earlier: Manifest, read: Callable[[str], bytes], where: str
) -> NextEdition:
    """Work out what follows the site whose manifest is `earlier`, or raise if it may not be replaced.

    `read` returns a file's content, or b"" if it is missing. `where` names the folder or Space in messages.
    """
    workspace, standings, visibility = site.workspace, site.standings, site.workspace.visibility
    past = read_previous_history(earlier.files, read, where, workspace.selection.notice)
    refuse_replacement(site, past, where)
    visibility.recall(earlier.repos)
    history = next_history(workspace, standings, past)
    # A note on a copy may name its original, which need not be on a board.
    notes = [*(each.reason for each in standings.unranked), *(each.note for each in standings.sharing)]
    names = history.names() | {each.name for each in standings.unranked} | repos_named_in(" ".join(notes))
    repos = visibility.repos_of(names)
    # Those of the history have just been looked up, which leaves the unranked ones and the originals.
    visibility.withheld(earlier.repos.public - repos)
    workspace.problems.raise_errors()
    former = earlier.repos.public | visibility.repos_of(past.names() - names if past else ())
    taken_off = sorted(visibility.hidden & former - repos)
    return NextEdition(history, visibility.site_repos(earlier.repos, names, bool(taken_off)), taken_off)


def refuse_foreign(existing: Collection[str], ours: Collection[str], where: str) -> None:
    """Raise if any of the `existing` files, which are about to be replaced, is not among `ours`."""
    if foreign := sorted(path for path in existing if path not in ours and path != MANIFEST):
        raise RefusedError(
            f"{where} has {', '.join(foreign[:3])}, which hubruns did not write.",
            "Move that away, or choose another place.",
        )


def read_previous_history(
    earlier: Mapping[str, str], read: Callable[[str], bytes], where: str, notice: Callable[[str], None]
) -> History | None:
    """Read the history of the site whose manifest is `earlier`. Return None if there is no site yet.

    `read` returns a file's content, or b"" if it is missing. If there is no readable history file, the last
    edition is rebuilt from `leaderboard.json`. `where` names the folder or Space in a notice.
    """
    written = [path for path, value in earlier.items() if value != PENDING]

    def try_decode(path: str, decode: Callable[[bytes], History]) -> History | None:
        try:
            return decode(read(path))
        except (msgspec.DecodeError, msgspec.ValidationError, UnicodeDecodeError, BadFileError):
            notice(f"{path} in {where} is missing or damaged, so its record of earlier editions is lost.")
            return None

    histories = (try_decode(path, read_history) for path in written if HISTORY_PATH.fullmatch(path))
    history = next((each for each in histories if each is not None), None)
    if BOARD_JSON not in written or (history and all(board.basis for board in history.current_boards())):
        return history
    last = try_decode(BOARD_JSON, _history_from_board_json)
    return _with_bases(history, last) if history and last else history or last


def _history_from_board_json(content: bytes) -> History:
    """Build a history of one edition from a site's `leaderboard.json`."""
    document = parse_board_document(content)
    rules, boards = msgspec.convert(document.rules, Rules), document.earlier_boards()
    ranked = [(board.env, boards[board.env.casefold()]) for board in document.boards if board.rows]
    rows = (row for board in document.boards for row in board.rows)
    # An episode file gives a row steps but no repo, whether it is of a local run or not.
    local = [row.name for row in rows if row.steps and not row.repo and row.source != "evaluation"]
    return History(
        [Edition(1, None)], [first_board(basis_of(env, board, rules), board) for env, board in ranked], local
    )


def _with_bases(history: History, last: History) -> History:
    """Copy each board's basis and groups from the `last` edition into a history of 0.2.0, which has none."""
    for saved, basis in ((board, board.basis) for board in last.boards if board.basis):
        key = Basis(basis.env, basis.metric, basis.evaluated, basis.lower_is_better).key
        for board in history.boards:
            if board.basis is None and board.key == key:
                board.key, board.basis = basis.key, basis
                for groups in reindexed(saved, board.names).groups.values():
                    board.groups = {board.numbers[-1]: groups}
    history.no_repos = last.no_repos
    return history


def refuse_replacement(site: SiteContent, earlier: History | None, where: str) -> None:
    """Raise if the build would empty the site or change what a board is ranked by, without `--replace`.

    `earlier` is the history of the site in the folder or Space that `where` names.
    """
    old = [board.basis for board in earlier.current_boards() if board.basis] if earlier else []
    if site.replace or not old:
        return
    standings = site.standings
    if not any(board.rows for board in standings.boards):
        boards = listed(f"{basis.env} by {basis}" for basis in old)
        raise ReplacementError(
            f"This build has no rows, and would empty the site in {where}, which ranks {boards}.",
            Message(
                "The site stays as it was. Check the sources and the rules, or add --replace to empty it."
            ),
        )
    new = [basis_of(board.env, board, standings.rules) for board in standings.boards]
    changes = [
        f"The {was.env} board in {where} is ranked by {was}, but this build ranks "
        f"{'it' if now.env.casefold() == was.env.casefold() else now.env} by {now}."
        for was, now in _changed_bases(old, new)
    ]
    if changes[_MAX_BOARDS_NAMED + 1 :]:
        changes[_MAX_BOARDS_NAMED:] = [f"{len(changes) - _MAX_BOARDS_NAMED:,} more boards would change too."]
    if changes:
        raise ReplacementError(
            "\n".join(changes),
            Message(
                "The site stays as it was. Give the options that the site was built with, or add --replace."
            ),
        )


def _changed_bases(old: list[Basis], new: list[Basis]) -> list[tuple[Basis, Basis]]:
    """Return the old and the new basis of each board that would be ranked another way."""
    by_env = {basis.env.casefold(): basis for basis in new}
    pairs = [(was, now) for was in old if (now := by_env.get(was.env.casefold())) and now.key != was.key]
    # A league need not have an environment's name, so losing its match file may leave no board of that name.
    was, now = (max(bases, key=lambda basis: basis.source) for bases in (old, new))
    return pairs or ([(was, now)] if was.source != now.source else [])
