"""The `hubruns` command, which turns our errors into a message and an exit code."""

import atexit
import gc
import os
import sys
from typing import Any

import click

from hubruns import HubrunsError, UsageError, __version__
from hubruns.cli import output
from hubruns.cli.community import contest, fetch, grade, leaderboard, match, store
from hubruns.cli.research import compare, export
from hubruns.cli.runs import advise, card, evaluate, push, show, watch

# The commands by the heading under which `--help` lists them.
_SECTIONS = {
    "Your run": (watch, show, push, advise, card, evaluate),
    "A community": (leaderboard, match, grade, contest, fetch, store),
    "Research": (compare, export),
}


class _Commands(click.Group):
    def main(self, *arguments: Any, **keywords: Any) -> Any:
        output.buffer_stdout()
        try:
            return super().main(*arguments, **keywords)
        except OSError as error:
            output.discard(sys.stdout)
            what = error.filename or "The output"
            output.error(f"{what} cannot be used: {error.strerror}. Check the path and the disk.")
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except HubrunsError as error:
            output.error(error.for_command_line)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except MemoryError:
            output.error("There is not enough memory for this. Raise the limit, or select fewer runs.")
            ctx.exit(1)
        except KeyboardInterrupt:
            output.say("Stopped. What was downloaded or written is kept for the next run.")
            ctx.exit(130)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{each.name:<11}", each.get_short_help_str(65)) for each in commands])


@click.group(
    cls=_Commands,
    commands=[command for section in _SECTIONS.values() for command in section],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Scores, model cards and leaderboards from Unity ML-Agents training logs.

    A SOURCE is a Hub id (user/repo or user/repo@revision), a Hub URL, a folder, or a log file.
    """
    # A notebook passes its backend on to commands, and matplotlib refuses to import if that is missing here.
    os.environ.pop("MPLBACKEND", None)
    # Boards build many small objects and no cycles; by default the collector takes a tenth of their time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)  # Nor is there anything for it to do when the process ends.
