"""A league between the checkpoints of one run, which tells whether self-play really improved it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hubruns.boards.leaderboard import Leaderboard
from hubruns.core.board import Row
from hubruns.core.errors import Message, UsageError
from hubruns.core.options import PathLike
from hubruns.core.wording import listed
from hubruns.play.run_policies import RunPolicy
from hubruns.report.charts.chart import PALETTE, Chart, Point, PointMarker, Series
from hubruns.report.escape import plain
from hubruns.sources.policy_files import checkpoint_steps

_PICTURES = (".pdf", ".svg", ".png")


@dataclass(frozen=True, repr=False)
class CheckpointRatings(Leaderboard):
    """A board whose rows are one run's files, earliest first. The `verdict` says if the last is the best."""

    verdict: str = ""


def check_plot(plot: PathLike | None) -> None:
    """Raise UsageError now, and not after the games, if a picture cannot have this path."""
    if plot is None:
        return
    path = Path(plot).expanduser()
    if path.suffix.lower() not in _PICTURES:
        raise UsageError(f"The plot cannot be saved as {path.name}.", "Plots are .pdf, .svg or .png.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent} for the plot.", "Choose another path.")


def checkpoint_players(runs: Sequence[RunPolicy]) -> list[RunPolicy]:
    """Make a player of each file of one run, earliest first. Raise UsageError for several runs."""
    if len(runs) > 1:
        # Files that were named one by one are a run's checkpoints if they lie in one folder.
        steps = [checkpoint_steps(run.policy.file) for run in runs if not run.checkpoints]
        if len(steps) == len(runs) and None not in steps and len({r.policy.path.parent for r in runs}) == 1:
            return sorted(runs, key=lambda run: run.steps or 0)
        names = listed(run.policy.name for run in runs)
        raise UsageError(
            Message("--checkpoints takes one run, but there are {}.", names), "Name one of them."
        )
    players = []
    for run in runs:
        if not run.checkpoints:
            raise UsageError(
                f"{run.policy.name} has no known checkpoint that differs from {run.policy.file}.",
                "Train with a higher keep_checkpoints. If the run has no logs, give its behavior's folder.",
            )
        for policy in (*run.checkpoints, run.policy):
            file = (policy.sides or [policy])[0].file
            named = replace(policy, name=f"{policy.name}/{file.rpartition('/')[2]}")
            players.append(replace(run, policy=named, steps=run.steps_of(policy), checkpoints=()))
    # The policy may be a copy of an earlier checkpoint.
    return sorted(players, key=lambda player: (player.steps is None, player.steps or 0))


def rate_by_step(
    league: Leaderboard, players: Sequence[RunPolicy], plot: PathLike | None
) -> CheckpointRatings:
    """Put a league's rows in the order of `checkpoint_players`, judge the last, and draw them to `plot`."""
    rated = {row.name: row for board in league.boards for row in board.rows}
    rows = [replace(rated[p.policy.name], steps=p.steps) for p in players if p.policy.name in rated]
    if len(rows) < 2:
        return CheckpointRatings(**{**vars(league), "boards": ()})
    board = replace(league.boards[0], rows=tuple(rows))
    verdict = _verdict(rows, players[-1].policy.name)
    if plot is not None:
        # matplotlib takes 0.4 s to import, and a league needs none of it.
        from hubruns.report.charts.drawing import save_charts

        save_charts([rating_chart(board.env, rows)], Path(plot).expanduser())
    return CheckpointRatings(**{**vars(league), "boards": (board,), "verdict": verdict})


def _verdict(rows: Sequence[Row], last_file: str) -> str:
    """Say whether the last of the rows is the best, and whether it is stronger than the first."""
    first, last = rows[0], rows[-1]
    best = max(reversed(rows), key=lambda row: row.value)
    if last.name != last_file:
        return f"The last file could not be played. Of the others, {best.name} has the highest rating."
    if best is not last:
        lead = f"{best.name} is rated {best.value - last.value:.0f} points higher"
        if _is_clearly_above(best, last):
            return f"The last file is not the best: {lead}, and their 95% intervals do not overlap."
        verdict = f"Whether the last file is the best is unclear: {lead}, which may be chance."
    elif close := [row.name for row in rows[:-1] if not _is_clearly_above(last, row)]:
        verdict = f"The last file has the highest rating, but its lead over {listed(close)} may be chance."
    else:
        return "The last file is the best: its 95% interval lies above all the others."
    if _is_clearly_above(last, first):
        verdict += " It is clearly stronger than the first."
    return f"{verdict} More --games would narrow the intervals."


def _is_clearly_above(one: Row, other: Row) -> bool:
    return one.low is not None and other.high is not None and one.low > other.high


def rating_chart(game: str, rows: Sequence[Row]) -> Chart:
    """Chart the ratings by step, leaving out a file whose steps are unknown."""
    points = sorted(
        (Point(r.steps, r.value, r.low, r.high) for r in rows if r.steps is not None), key=lambda p: p.x
    )
    best = max(reversed(points), key=lambda point: point.y)
    return Chart(
        title=f"{plain(game)}: checkpoints against each other",
        x_title="Steps",
        y_title="Rating",
        series=[Series("Rating", [points])],
        caption=["Band: 95% intervals; dots: checkpoints; ring: the highest rating."],
        markers=[
            *(PointMarker("checkpoint", point.x, point.y, PALETTE[1]) for point in points),
            PointMarker("policy", best.x, best.y),
        ],
    )
