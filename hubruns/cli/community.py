"""The commands for other people's runs: `leaderboard`, `match`, `grade`, `contest`, `fetch` and `store`.

Features are imported inside the commands: at the top they would add 1 s to the 0.1 s of `hubruns --help`.
"""

from __future__ import annotations

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import hubruns
from hubruns.cli import output
from hubruns.cli.commands import command, take_extra_options
from hubruns.core.options import (
    BoardOptions,
    CallOptions,
    ContestOptions,
    FetchOptions,
    GradeOptions,
    InitOptions,
    MatchOptions,
    SiteOptions,
    UpkeepOptions,
)


@command("leaderboard", SiteOptions, "table", "markdown", "csv", "json")
def leaderboard(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Rank runs, from their logs, from play or from match results."""
    if not options.keys() & {"folder", "publish"}:
        take_extra_options(options, SiteOptions, BoardOptions)
        boards = hubruns.leaderboard(*sources, **options, **output.listeners())
        _print_leaderboard(boards, form)
        output.finish(boards.errors)
        return
    try:
        written = hubruns.site(*sources, **options, **output.listeners())
    except hubruns.HubrunsError as error:
        if ranked := getattr(error, "leaderboard", None):
            _print_leaderboard(ranked, form)
        raise
    _print_leaderboard(written.leaderboard, form)
    if written.page:
        output.say(f"The site is at {written.page}")
    if published := written.published:
        output.say(f"{'Published' if published.changed else 'Already up to date'}: {published.where}")


def _print_leaderboard(leaderboard: hubruns.Leaderboard, form: str) -> None:
    """Print the boards in one of this command's formats."""
    from hubruns.boards.text import board_blocks, board_csv, board_json, match_remarks

    if form in ("table", "markdown"):
        output.write_blocks(board_blocks(leaderboard, wide=form == "markdown"), form)
        return
    output.write([board_csv(leaderboard) if form == "csv" else board_json(leaderboard)])
    for line in match_remarks(leaderboard):
        output.say(line)


@command("match", MatchOptions, "table", "markdown", "csv", "json")
def match(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Play a league between policies in a Unity build, and rate them."""
    from hubruns.play.checkpoint_league import CheckpointRatings

    leaderboard = hubruns.match(*sources, **options, **output.listeners())
    _print_leaderboard(leaderboard, form)
    if isinstance(leaderboard, CheckpointRatings) and leaderboard.verdict:
        if form in ("table", "markdown"):
            output.write(["\n"])
            output.write_blocks([leaderboard.verdict], form)
        else:
            output.say(leaderboard.verdict)
    has_rows = any(board.rows for board in leaderboard.boards)
    output.finish(leaderboard.errors or ([] if has_rows else ["No game could be played."]))


@command("grade", GradeOptions, "table", "markdown", "csv", "json", arguments="[ROSTER]")
def grade(roster: str | None, form: str, **options: Any) -> None:
    """Mark every row of a class's roster.

    ROSTER is a CSV or a list. A cell may hold a Hub id, a URL, a sentence with a URL, or a user name.
    """
    from hubruns.contests.text import (
        INCOMPLETE,
        describe_rules,
        gradebook_blocks,
        gradebook_csv,
        gradebook_json,
        summary,
    )

    if roster and "from_file" in options:
        raise hubruns.UsageError("A gradebook is of one roster.", "Grade the others one by one.")
    gradebook = hubruns.grade(roster, **options, **output.listeners())
    if form in ("table", "markdown"):
        output.write_blocks(gradebook_blocks(gradebook, wide=form == "markdown"), form)
    else:
        if form == "csv":
            output.write_bytes(gradebook_csv(gradebook))
        else:
            output.write([gradebook_json(gradebook)])
        for assignment in gradebook.assignments:
            output.say(f"{describe_rules(gradebook, assignment)} {summary(gradebook, assignment)}")
        if not gradebook.complete:
            output.say(INCOMPLETE)
    output.finish(gradebook.errors)


@command("init", InitOptions, arguments="DIR")
def init(dir: str, league: bool = False) -> None:
    """Start a contest's folder, with a commented contest.yaml."""
    from hubruns.contests.contest import write_template

    path = write_template(Path(dir).expanduser(), league)
    output.say(f"Wrote {path}. Edit it, and run `hubruns contest update {shlex.quote(dir)}`.")


@command("update", ContestOptions, "table", "markdown", "json", arguments="DIR")
def update(dir: str, form: str, **options: Any) -> None:
    """Fetch, record, play what is missing, mark, rate, write and publish.

    It says what has changed since the last time, and what waits for a decision.
    """
    from hubruns.contests.update_text import news, update_blocks, update_json

    done = hubruns.contest(dir, **options, **output.listeners()).update()
    if form == "json":
        output.write([update_json(done)])
        for sentence in news(done):
            output.say(sentence)
    else:
        output.write_blocks(update_blocks(done, wide=form == "markdown"), form)
    output.finish(done.errors)


@command("explain", CallOptions, "table", "markdown", arguments="DIR ENTRANT")
def explain(dir: str, entrant: str, form: str, **options: Any) -> None:
    """Show everything behind one entrant's marks and games.

    ENTRANT is the entrant's id in the roster, or one of their repos, or its owner.
    """
    output.write_blocks(hubruns.contest(dir, **options, **output.listeners()).explain(entrant).blocks, form)


contest = click.Group(
    "contest", [init, update, explain], help="Run a course or a league from a folder that remembers."
)


@command("fetch", FetchOptions, "table", "markdown", "json", "csv")
def fetch(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Download Hub repos' logs into the store."""
    from hubruns.boards.run_text import run_blocks, run_json
    from hubruns.boards.upkeep import stored_line
    from hubruns.report.blocks import Block
    from hubruns.report.records import csv_lines, json_document

    fetched = hubruns.fetch(*sources, **options, **output.listeners())
    # A summary of each run is for repos that were named, not for a community's thousands.
    named = fetched.repos if len(fetched.repos) <= len(sources) else ()
    columns = ("name", "revision", "folder")
    rows = [(repo.name, repo.revision, str(repo.folder)) for repo in fetched.repos]
    if form == "csv":
        output.write(csv_lines(columns, rows))
    elif form == "json":
        repos = [dict(zip(columns, row, strict=True)) for row in rows]
        unranked = [asdict(each) for each in fetched.unranked]
        document = json_document(
            complete=fetched.complete, repos=repos, runs=list(map(run_json, fetched.runs)), unranked=unranked
        )
        output.write([document])
    else:
        blocks: list[Block] = [block for run in fetched.runs for block in run_blocks(run)]
        output.write_blocks(blocks or [stored_line(len(rows))], form)
        folders = [repo.folder for repo in named] or [repo.folder.parents[1] for repo in fetched.repos[:1]]
        output.write((f"\nLogs are in {folder}\n" for folder in folders), for_terminal=form == "table")
    output.finish(fetched.errors, fetched.unranked)


@command("store", UpkeepOptions, "table", "markdown", "json", arguments="")
def store(form: str, **options: Any) -> None:
    """Show the size of the store of downloads, or prune it."""
    from hubruns.boards.upkeep import store_json, store_table

    report = hubruns.upkeep(**options)
    if form == "json":
        output.write([store_json(report)])
    else:
        output.write_blocks([store_table(report, pruned=bool(options.keys() - {"store"}))], form)
