"""`hubruns watch`."""

import gc
import json
import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import click

from hubruns.cli import output
from hubruns.cli.commands import command, take_extra_options
from hubruns.core.options import WatchCommandOptions, WatchOptions

# Of more runs that had ended before the watch began, text gives only how each ended.
_FEW_RUNS = 3


@command("watch", WatchCommandOptions, "table", "json", arguments="[FOLDERS]...")
def watch(folders: tuple[str, ...], form: str, **options: Any) -> None:
    """Follow runs while they train. By default, those in results/."""
    # `hubruns --help` takes 0.1 s, and importing the features at the top would add 1 s.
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
