"""A leaderboard as the files of a static site.

A page opened from disk cannot `fetch()`, so data ships as scripts that call `hubruns.receive`. Every file but
the first page and the downloads has a hash of its content in its name. An edition's page therefore never
meets another edition's data, on disk or in a browser's cache.
"""

from __future__ import annotations

import hashlib
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from hubruns.analyze.metric import BUILT_IN, metric_of
from hubruns.boards import columns
from hubruns.boards.text import board_csv, board_json
from hubruns.core.board import PageKey, Pages, Standings
from hubruns.core.run import DEFAULT_ELO
from hubruns.core.wording import iso_time, share
from hubruns.report.escape import plain, public_text
from hubruns.sources.workspace import Workspace
from hubruns.website import assets, downsampling, editions
from hubruns.website.editions import History
from hubruns.website.index import Section, format_time, index_data, sections_of
from hubruns.website.page_format import Curves, Outline, StoredPage, decode_stored

if TYPE_CHECKING:
    # These start numpy's threads, after which the workers that parse could no longer be forked.
    from hubruns.website.community import Community
    from hubruns.website.run_page import LeaguePages

FIRST_PAGE = "index.html"
BOARD_JSON = "leaderboard.json"
HISTORY_PATH = re.compile(r"data/history-\w+\.js")
STYLES = ("base", "site", "chart")
_MAX_SHARDS = 256
_PAGES_PER_SHARD = 40


@dataclass(frozen=True)
class SiteContent:
    """What a site is made from. `pages` is read while the files are made, one page at a time.

    `replace` allows a build that empties the site or changes what a board is ranked by.
    """

    workspace: Workspace
    standings: Standings
    pages: Pages
    title: str | None = None
    replace: bool = False


class SiteFile(NamedTuple):
    """A file of a site. `path` is relative, with forward slashes. The scripts know a data file by `name`."""

    path: str
    content: bytes
    sha256: str
    name: str = ""


class _Entry(NamedTuple):
    """A ranked or unranked run, by the index of its section and its position there."""

    name: str
    section: int
    position: int


def site_files(site: SiteContent, history: History, left_off: bool) -> Iterator[SiteFile]:
    """Yield every file of the site, `index.html` last. The same input gives the same bytes.

    The last edition of `history` must be the site's standings. `left_off` is as its manifest has it.
    """
    # An organiser who names the board to compare with overrides the site's own memory.
    standings = (
        site.standings if site.standings.rules.since else editions.with_movement(site.standings, history)
    )
    sections = sections_of(standings)
    paths = {}
    for file in _data_files(site, sections, history):
        yield file
        if not file.name.startswith("points-"):
            paths[file.name] = file.path
    left_off &= site.workspace.selection.hide_private
    yield (index := _data_file("index", index_data(standings, sections, history, paths, left_off)))
    yield (script := _hashed_file("assets/site", "js", assets.script("main.js").encode()))
    yield (style := _hashed_file("assets/site", "css", assets.style(*STYLES).encode()))
    yield _fixed_file("leaderboard.csv", board_csv(standings).encode())
    yield _fixed_file(BOARD_JSON, board_json(standings).encode())
    has_logs = any(section.run_shards for section in sections)
    page = _first_page(
        standings, site.title, has_logs, index=index.path, script=script.path, style=style.path
    )
    yield _fixed_file(FIRST_PAGE, page.encode())


def read_history(content: bytes) -> History:
    """Parse the file that `HISTORY_PATH` matches. Raises `msgspec.DecodeError` if it is damaged."""
    return msgspec.json.decode(content.partition(b",")[2].removesuffix(b");\n"), type=History)


def _data_files(site: SiteContent, sections: Sequence[Section], history: History) -> Iterator[SiteFile]:
    """Yield each data file but the index."""
    from hubruns.website.community import Community

    entries = [
        _Entry(name, index, position)
        for index, section in enumerate(sections)
        for position, name in enumerate(section.names())
    ]
    communities = [Community(section.board, section.names()) for section in sections]
    yield from _run_shards(site.pages, sections, entries, communities)
    leagues = [_league(site.standings, section) for section in sections]
    shared = [
        {"bands": community.bands(), "leaders": community.leaders(), "league": league and league.summary()}
        for community, league in zip(communities, leagues, strict=True)
    ]
    yield from _player_shards(sections, entries, leagues)
    yield _data_file("community", shared)
    yield _data_file("history", history)


def _run_shards(
    pages: Pages, sections: Sequence[Section], entries: Sequence[_Entry], communities: Sequence[Community]
) -> Iterator[SiteFile]:
    """Yield each shard, which is a data file with the pages of several runs, after the file of their points.

    This also records each run's shard and sparkline in its section, and adds the run to its community.
    """
    metrics = [metric_of(section.board) for section in sections]
    for shard, members in _assign_shards(entries, sections):
        content = []
        for entry in members:
            section, metric = sections[entry.section], metrics[entry.section]
            stored = pages.get(PageKey(section.board.env.casefold(), entry.name))
            if stored is None and entry.position >= len(section.board.rows):
                stored = pages.get(PageKey("", entry.name))
            if stored is None:
                continue
            decoded = decode_stored(stored)
            outline = decoded.outline
            if not any(metric.name == built_in.name for built_in in BUILT_IN):
                _add_curve(outline, decoded.page, public_text(metric.name))
            section.run_shards[entry.position] = shard
            section.sketches[entry.position] = outline.sketches.get(metric.name, "")
            communities[entry.section].add(entry.position, outline)
            content.append((section.env, entry.name, decoded))
        if content:
            yield from run_shard(shard, content)


def run_shard(shard: int, pages: Sequence[tuple[str | None, str, StoredPage]]) -> list[SiteFile]:
    """Make the files of some (environment, run, page): their long curves' points, if any, and the pages.

    Only the pages point to the first file, which is loaded when a chart is zoomed.
    """
    points = [
        _shard_item(env, name, msgspec.Raw(stored.points)) for env, name, stored in pages if stored.points
    ]
    files = [_data_file(f"points-{shard}", points)] if points else []
    items = [
        _shard_item(env, name, msgspec.Raw(stored.page))
        | ({"points": files[0].path} if stored.points else {})
        for env, name, stored in pages
    ]
    return [*files, _data_file(f"runs-{shard}", items)]


def _add_curve(outline: Outline, encoded: bytes, tag: str) -> None:
    """Add the sparkline and sample of the curve `tag` to an outline, which has only the usual curves."""
    page = msgspec.json.decode(encoded, type=Curves)
    for curve in page.curves:
        if curve.tag == tag:
            outline.sketches[tag] = downsampling.sketch(curve)
            if sample := downsampling.sample(curve, page.axes):
                outline.samples[tag] = sample


def _league(standings: Standings, section: Section) -> LeaguePages | None:
    """Return the section's league, or None unless its board is ranked by matches."""
    matches = section.board.matches
    if matches is None or not section.board.rows or not metric_of(section.board).from_matches:
        return None
    from hubruns.website.run_page import LeaguePages

    return LeaguePages(section.board, matches, standings.rules)


def _player_shards(
    sections: Sequence[Section], entries: Sequence[_Entry], leagues: Sequence[LeaguePages | None]
) -> Iterator[SiteFile]:
    """Yield each shard of players' pages, and record them in the sections."""
    players = [entry for entry in entries if (league := leagues[entry.section]) and league.has(entry.name)]
    for shard, members in _assign_shards(players, sections):
        content = []
        for entry in members:
            section, league = sections[entry.section], leagues[entry.section]
            assert league is not None
            section.player_shards[entry.position] = shard
            content.append(_shard_item(section.env, entry.name, league.player(entry.name)))
        yield _data_file(f"players-{shard}", content)


def _assign_shards(entries: Sequence[_Entry], sections: Sequence[Section]) -> list[tuple[int, list[_Entry]]]:
    """Group entries by shard number. Only names decide that, so a change of rank rewrites no shard."""
    count = min(_MAX_SHARDS, 2 ** (len(entries) // _PAGES_PER_SHARD).bit_length())
    shards: dict[int, list[_Entry]] = {}
    for entry in sorted(entries, key=lambda entry: (entry.name, sections[entry.section].board.env)):
        shards.setdefault(zlib.crc32(entry.name.encode(errors="replace")) % count, []).append(entry)
    return sorted(shards.items())


def _shard_item(env: str | None, name: str, page: object) -> dict[str, object]:
    """Label a page with the environment and run name by which the scripts find it in a shard."""
    return {"env": env and plain(env), "name": plain(name), "page": page}


def _data_file(name: str, content: object) -> SiteFile:
    """Make the file of a `data_script`."""
    return _hashed_file(f"data/{name}", "js", data_script(name, content))._replace(name=name)


def data_script(name: str, content: object) -> bytes:
    """Write a script that passes `content`, as JSON, to `hubruns.receive`."""
    return b'hubruns.receive("%b",%b);\n' % (name.encode(), msgspec.json.encode(content))


def _hashed_file(stem: str, suffix: str, content: bytes) -> SiteFile:
    """Make a file with a hash of its content in its name."""
    sha256 = hashlib.sha256(content).hexdigest()
    return SiteFile(f"{stem}-{sha256[:12]}.{suffix}", content, sha256)


def _fixed_file(path: str, content: bytes) -> SiteFile:
    """Make a file whose name is the same in every edition."""
    return SiteFile(path, content, hashlib.sha256(content).hexdigest())


def _first_page(
    standings: Standings, title: str | None, has_logs: bool, *, index: str, script: str, style: str
) -> str:
    """Render `index.html`, given the paths of the files that it loads.

    Its Method view explains only the kinds of board and data that this site has.
    """
    boards = [board for board in standings.boards if board.rows]
    metrics = list(dict.fromkeys(map(metric_of, boards)))
    rows = [row for board in boards for row in board.rows]
    dates = standings.matches.dates if standings.matches else None
    return assets.render(
        "index.html",
        title=plain(title or _default_title(standings)),
        as_of=standings.as_of and format_time(standings.as_of),
        rules=public_text(columns.rules_line(standings.rules)),
        metrics=[
            {
                "title": public_text(each.title),
                "caveat": public_text(each.caveat),
                "provisional": each.provisional_rule,
            }
            for each in metrics
        ],
        has_logs=has_logs,
        last_match=format_time(iso_time(max(dates))) if dates else None,
        has_matches=any(metric.from_matches for metric in metrics),
        has_evaluations=any(board.evaluated for board in boards),
        has_training_scores=any(metric_of(board).is_reward and not board.evaluated for board in boards),
        has_training_elo=any(row.training_elo is not None for row in rows),
        has_intervals=any(row.low is not None for row in rows),
        default_elo=f"{DEFAULT_ELO:g}",
        curve_points=downsampling.MAX_POINTS,
        band_runs=downsampling.MIN_RUNS_FOR_A_BAND,
        band_share=share(downsampling.MIN_SHARE_FOR_A_BAND),
        index=index,
        script=script,
        style=style,
    )


def _default_title(standings: Standings) -> str:
    """Title a site after its environment, if it has only one."""
    if len(standings.boards) == 1:
        return f"{standings.boards[0].env} leaderboard"
    return "ML-Agents leaderboard"
