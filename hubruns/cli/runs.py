"""The commands for one's own runs: `watch`, `show`, `advise`, `evaluate`, `push` and `card`.

Features are imported inside the commands: at the top they would add 1 s to the 0.1 s of `hubruns --help`.
"""

from __future__ import annotations

import gc
import json
import os
import sys
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import click

import hubruns
from hubruns import HubrunsError, UsageError
from hubruns.cli import output
from hubruns.cli.commands import command, take_extra_options
from hubruns.core.options import (
    AdviseOptions,
    CardCommandOptions,
    CardOptions,
    EvaluateOptions,
    PushOptions,
    ShowCommandOptions,
    ShowOptions,
    WatchCommandOptions,
    WatchOptions,
)
from hubruns.report.escape import plain

# Of more runs that had ended before the watch began, text gives only how each ended.
_FEW_RUNS = 3
_OVERWRITTEN = "mlagents-push-to-hf erases the card at every push. `hubruns push` uploads a run and keeps it."


@command("watch", WatchCommandOptions, "table", "json", arguments="[FOLDERS]...")
def watch(folders: tuple[str, ...], form: str, **options: Any) -> None:
    """Follow runs while they train. By default, those in results/."""
    from hubruns.live.events import EventLog, lines
    from hubruns.live.watch import polls, watched_paths
    from hubruns.report.escape import plain

    gc.set_threshold(20_000)  # This command may run for days, so it needs the collector.
    extra = take_extra_options(options, WatchCommandOptions, WatchOptions)
    paths, log, view, table = watched_paths(folders), EventLog(), None, None
    names = ", ".join(map(str, paths))
    waiting = plain(f"Waiting for a run in {names}. Ctrl-C ends the watch.")
    with ExitStack() as stack:
        if extra.get("web"):
            from hubruns.live.web import serve  # It takes 0.3 s, for numpy and Jinja.

            view = stack.enter_context(serve(extra.get("port"), names))
            output.say(f"Every curve is at {view.url}")
        if form == "table" and _can_redraw():
            from hubruns.live.table import live_table  # rich takes 0.1 s.

            table = stack.enter_context(live_table(log, waiting))
        try:
            for count, poll in enumerate(polls(paths, options.get("until_done", False))):
                for error in poll.errors:
                    output.error(error.for_command_line)
                if poll.errors and not poll.runs:
                    raise click.exceptions.Exit(1)
                if not count and not poll.runs and not table:
                    output.say(waiting)
                events = log.add(poll)
                if view:
                    for name in poll.removed:
                        view.site.remove(name)
                    for each in poll.runs:
                        if each.name in poll.changed:
                            view.site.update(each)
                if form == "json":
                    text = [json.dumps(each.to_dict(), allow_nan=False) for each in events]
                else:
                    if not count and sum(each.state != "running" for each in poll.runs) > _FEW_RUNS:
                        ends = [replace(e, command=None) for e in events if e.event == "ended" and not table]
                        events = [*ends, *(each for each in events if each.state == "running")]
                    text = list(lines([each for each in events if each.event != "progress" or not table]))
                if table:
                    table.refresh(text, bool(poll.changed or poll.removed))
                elif text and not output.write((f"{line}\n" for line in text), for_terminal=form == "table"):
                    return
        except KeyboardInterrupt:
            raise click.exceptions.Exit(130) from None


def _can_redraw() -> bool:
    """Check for a terminal that moves its cursor. A notebook's `!` command has one that does not."""
    in_notebook = "JPY_PARENT_PID" in os.environ or "COLAB_RELEASE_TAG" in os.environ
    return sys.stdout.isatty() and os.environ.get("TERM") not in ("dumb", "unknown") and not in_notebook


@command("show", ShowCommandOptions, "table", "markdown", "json")
def show(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Summarize and diagnose runs."""
    from hubruns.boards.run_text import overview_blocks, run_blocks, run_json
    from hubruns.report.records import json_document

    extra = take_extra_options(options, ShowCommandOptions, ShowOptions)
    details = extra.get("details", False)
    runs = hubruns.load(*sources, standings=True, **options, **output.listeners())
    if form == "json":
        documents = [run_json(run, run.standings) for run in runs]
        unranked = [asdict(each) for each in runs.unranked]
        output.write([json_document(complete=runs.complete, runs=documents, unranked=unranked)])
    elif len(runs) > 1 and not details:
        more = "For a run's notes and advice, show it alone or add --details."
        output.write_blocks([*overview_blocks([(run, run.standings) for run in runs]), more], form)
    else:
        blocks = [block for run in runs for block in run_blocks(run, run.standings, details)]
        output.write_blocks(blocks, form)
    if plot := extra.get("plot"):
        runs.plot(plot)
    output.finish(runs.errors, runs.unranked)


@command("advise", AdviseOptions, "table", "markdown", "json")
def advise(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Say where a run stands, and what to try next."""
    from hubruns.advice.text import advice_blocks
    from hubruns.boards.text import INCOMPLETE
    from hubruns.report.records import json_document

    result = hubruns.advise(*sources, **options, **output.listeners())
    if form == "json":
        advice, unranked = list(map(asdict, result.advice)), list(map(asdict, result.unranked))
        output.write([json_document(complete=result.complete, advice=advice, unranked=unranked)])
    else:
        blocks = [block for each in result.advice for block in advice_blocks(each)]
        output.write_blocks(blocks if result.complete else [*blocks, INCOMPLETE], form)
    if write := options.get("write"):
        # Without a suggestion, a remedy or a higher `max_steps` may still be in it.
        changed = any(each.suggestions for each in result.advice) or "# Changed" in result.configuration()
        unchanged = "" if changed else ", with the run's settings unchanged"
        output.say(f"Wrote {write}{unchanged}. Give it to mlagents-learn with a new --run-id.")
    output.finish(result.errors, result.unranked)


@command("evaluate", EvaluateOptions, "table", "markdown", "csv", "json")
def evaluate(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Play policies in a Unity build for their real scores."""
    from hubruns.play.evaluate import evaluation_blocks, evaluation_csv, evaluation_json

    played = hubruns.evaluate(*sources, **options, **output.listeners())
    if form in ("table", "markdown"):
        output.write_blocks(evaluation_blocks(played), form)
    else:
        output.write([evaluation_csv(played) if form == "csv" else evaluation_json(played)])
    output.finish(played.errors or ([] if played.evaluations else ["No policy could be played."]))


@command("push", PushOptions, "table", "markdown", "json", arguments="FOLDER USER/REPO")
def push(folder: str, repo: str, form: str, **options: Any) -> None:
    """Upload a run to the Hub, with its card.

    One commit holds what the trainer wrote, config.json, the card, a licence, and pictures and videos. The
    logs go without your host name and home path. A later push replaces the earlier run, and keeps your own
    text and files. With --build, the policy is played first, and that score leads.
    """
    from hubruns.publish.written import upload_blocks
    from hubruns.report.records import json_document

    pushed = hubruns.push(folder, repo, **options, **output.listeners())
    if form == "json":
        output.write([json_document(push=asdict(pushed), complete=True, unranked=[])])
        return
    output.write_blocks(upload_blocks(pushed), form)
    # The address has a line of its own, since wrapping would break it.
    if pushed.changed and not pushed.dry_run:
        output.write([f"\n{pushed.where}\n"])


@command("card", CardCommandOptions, "markdown", "table", "json")
def card(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Print a model-card section, or write it to a README."""
    from hubruns.report.records import json_document

    extra = take_extra_options(options, CardCommandOptions, CardOptions)
    path, repo = extra.get("write"), extra.get("repo")
    diff, push, pr = "diff" in extra, "push" in extra, "pr" in extra
    if bool(path) + push + pr > 1 or (path and repo):
        raise UsageError(
            "A card goes to one place.", "Choose --write FILE, or --push or --pr with or without --repo."
        )
    cards = hubruns.cards(*sources, **options, **output.listeners())
    if not cards.complete and (path or push or pr):
        output.finish(cards.errors)
    if len(cards) > 1 and (path or repo):
        raise UsageError(
            f"That selects {len(cards)} repos or runs, and a README is of one.", "Name one of them."
        )

    errors = list(cards.errors)
    done = []
    for each in cards:
        try:
            outcome = _preview(each, path, repo, pr) if diff else _act(each, path, repo, push, pr)
        except HubrunsError as error:
            if isinstance(error, UsageError) and len(cards) == 1:
                raise
            # An error that names no repo, such as a rejected token, would be the same for every card.
            if error.for_command_line in errors:
                break
            errors.append(error.for_command_line)
            continue
        done.append(outcome)
        if form != "json":
            output.write([outcome.text])
    if form == "json":
        items = [{"name": each.card.name, "markdown": each.card.markdown, **each.facts} for each in done]
        unranked = [asdict(each) for each in cards.unranked]
        output.write([json_document(cards=items, complete=cards.complete, unranked=unranked)])
    if (push or pr) and any(each.facts.get("changed") for each in done):
        output.say(_OVERWRITTEN)
    output.finish(errors, cards.unranked)


class _Outcome(NamedTuple):
    """What was done with a card, as text and as the keys that JSON adds."""

    card: hubruns.Card
    text: str
    facts: dict[str, object]


def _preview(card: hubruns.Card, path: str | None, repo: str | None, pr: bool) -> _Outcome:
    diff = card.diff(path, repo, pr)
    lines = ("\t".join(map(plain, line.split("\t"))) for line in diff.split("\n"))
    text = "\n".join(lines) or f"{plain(card.name)}: the README is up to date.\n"
    return _Outcome(card, text, {"diff": diff})


def _act(card: hubruns.Card, path: str | None, repo: str | None, push: bool, pr: bool) -> _Outcome:
    if path:
        written, verb = card.write(path), "wrote"
    elif push or pr:
        written, verb = card.push(repo, pr), "proposed" if pr else "pushed"
    else:
        return _Outcome(card, card.markdown, {})
    text = plain(f"{card.name}: {verb if written.changed else 'already up to date'}: {written.where}")
    return _Outcome(card, f"{text}\n", {"changed": written.changed, "where": written.where})
