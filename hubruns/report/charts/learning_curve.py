"""The chart of a behavior's learning, for cards, notebooks and `show --plot`."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from hubruns.analyze import environments
from hubruns.analyze.lessons import lesson_starts
from hubruns.analyze.score import initial_elo, pool, reward_tag
from hubruns.analyze.timeline import resume_steps, unbroken_parts
from hubruns.analyze.windows import Windows, windows
from hubruns.core.errors import HubrunsError, Message, UsageError
from hubruns.core.options import PathLike
from hubruns.core.run import DEFAULT_ELO, ELO, REWARD, Behavior, Run
from hubruns.core.wording import listed
from hubruns.report.charts.chart import (
    PALETTE,
    Chart,
    HorizontalLine,
    Point,
    PointMarker,
    Series,
    Style,
    VerticalLine,
    assign_styles,
    picture_path,
)
from hubruns.report.escape import plain

T = TypeVar("T")

_MAX_POINTS = 100
_MAX_MARKS = 30
_MAX_PANELS, _MAX_LINES = 12, 60
# Two lessons that begin within this share of the axis would have their labels on top of each other.
_LABEL_SHARE = 0.09


def learning_curve_svg(behavior: Behavior) -> bytes | None:
    """Draw a behavior's learning curve as SVG, with the same bytes each time. Return None if it has none."""
    if (chart := learning_curve(behavior)) is None:
        return None
    # matplotlib takes 0.4 s to import, and a card's text needs none of it.
    from hubruns.report.charts.drawing import draw_charts
    from hubruns.report.charts.style import render

    return render(draw_charts([chart]))


def save_learning_curves(runs: Sequence[Run], path: PathLike) -> None:
    """Write `learning_curves` to a .pdf, .svg or .png file. If that fails, an old file is kept."""
    target = picture_path(path)
    # matplotlib takes 0.4 s to import, and `show` needs none of it without a plot.
    from hubruns.report.charts.drawing import save_charts

    save_charts(learning_curves(runs), target)


def learning_curves(runs: Sequence[Run]) -> list[Chart]:
    """Chart the runs in a panel for each behavior and kind of score. The first caption names those left out.

    Raises:
        HubrunsError: No run has a curve, or there are too many to be read in one picture.
    """
    panels: dict[str, dict[str, Chart]] = {}
    missing = [run.name for run in runs if not run.behaviors]
    for run in runs:
        for behavior in run.behaviors:
            if chart := learning_curve(behavior):
                panels.setdefault(chart.title, {})[plain(run.name)] = chart
            else:
                missing.append(run.name if len(run.behaviors) == 1 else f"{behavior.name} of {run.name}")
    if not panels:
        raise HubrunsError(
            "There is no curve to plot.", "That takes event files with at least two summaries of the reward."
        )
    if len(panels) > _MAX_PANELS or max(map(len, panels.values())) > _MAX_LINES:
        raise UsageError(
            f"A plot holds at most {_MAX_PANELS} behaviors, and {_MAX_LINES} runs of each.",
            Message("Name fewer runs, or choose a behavior with --env."),
        )
    styles = assign_styles([list(panel) for panel in panels.values()])
    charts = []
    for panel in panels.values():
        (name, chart), *others = panel.items()
        if others:
            lines = [_bare_line(own.series[0], label, styles[label]) for label, own in panel.items()]
            levels = chart.levels if all(own.levels == chart.levels for _, own in others) else ()
            charts.append(
                Chart(chart.title, chart.x_title, chart.y_title, lines, levels=levels, x_extent=[0])
            )
        else:
            charts.append(replace(chart, title=f"{name}, {chart.title}"))
    if missing:
        left_out = plain(f"Not drawn, for lack of a curve: {listed(missing)}.")
        charts[0] = replace(charts[0], caption=[*charts[0].caption, left_out])
    return charts


def _bare_line(series: Series, name: str, style: Style) -> Series:
    """Return a run's curve without its band, to be drawn among others."""
    return Series(
        name, [[Point(point.x, point.y) for point in piece] for piece in series.pieces], name, style
    )


def learning_curve(behavior: Behavior) -> Chart | None:
    """Chart the ELO, or else the reward with its spread, with checkpoints, resumes and lessons marked.

    Returns None if fewer than two summary windows were logged.
    """
    tag = ELO if ELO in behavior.curves else reward_tag(behavior)
    logged = windows(behavior, tag)
    if len(logged) < 2:
        return None
    first, last = logged[0].step, logged[-1].step
    pieces = [
        [
            _pooled_point(part[at])
            for at in _buckets(len(part), max(1, _MAX_POINTS * len(part) // len(logged)))
        ]
        for part in unbroken_parts(behavior, logged)
    ]
    series = Series(plain(behavior.name), pieces)
    saved = _points_on_line({checkpoint.steps for checkpoint in behavior.checkpoints}, pieces)
    earlier = behavior.earlier_policy
    is_listed = earlier and earlier.checkpoint in behavior.checkpoints
    policy = _points_on_line({earlier.checkpoint.steps}, pieces) if earlier and is_listed else []
    resumes = _thin_out(
        [VerticalLine(step) for step in resume_steps(behavior) if first <= step <= last], _MAX_MARKS
    )
    lessons = list(_lesson_marks(behavior, last - first))
    benchmark = None if tag == ELO else environments.benchmark(behavior)

    key = {
        "band: one standard deviation": any(point.low is not None for point in series.points),
        "dots: checkpoints": saved,
        "ring: the policy": policy,
        "dashed vertical lines: resumes": resumes,
        "solid vertical lines: new lessons": lessons,
    }
    caption = [
        "; ".join(words for words, is_drawn in key.items() if is_drawn),
        "; ".join(_caveats(behavior, tag, len(logged), series)),
    ]
    name = "Training ELO" if tag == ELO else "Mean reward" if tag == REWARD else "Mean group reward"
    return Chart(
        title=f"{series.name}: {name[0].lower()}{name[1:]}" + ("" if tag == ELO else " of training episodes"),
        x_title="Steps",
        y_title=name,
        series=[series],
        caption=[f"{part[0].upper()}{part[1:]}." for part in caption if part],
        markers=[
            *(PointMarker("checkpoint", point.x, point.y, PALETTE[1]) for point in saved),
            *(PointMarker("policy", point.x, point.y) for point in policy),
        ],
        marks=[*resumes, *lessons],
        levels=[HorizontalLine(benchmark.reward, plain(benchmark.label))] if benchmark else [],
        # The axis spans the whole run, which shows if the curve begins late or stops early.
        x_extent=[0, behavior.steps or 0],
    )


def _pooled_point(bucket: Windows) -> Point:
    """Pool summary windows into one point at their last step, with a band of one standard deviation."""
    score = pool(bucket)
    band = () if score.std is None else (score.mean - score.std, score.mean + score.std)
    return Point(bucket[-1].step, score.mean, *band)


def _caveats(behavior: Behavior, tag: str, windows_logged: int, series: Series) -> Iterator[str]:
    """Yield a phrase for each way in which the chart could be misread beside the card's numbers."""
    if tag == ELO and (start := initial_elo(behavior)) != DEFAULT_ELO:
        yield f"began at {start:g}"
    if (per_point := round(windows_logged / len(series.points))) > 1:
        yield f"each point pools about {per_point} summary windows"
    if len(series.pieces) > 1:
        yield "nothing was logged where the line is broken"


def _points_on_line(steps: set[int], pieces: Sequence[Sequence[Point]]) -> list[Point]:
    """Find the line's point at each of the steps. A step that lies in a gap has none."""
    ordered = sorted(steps)
    points = []
    for piece in pieces:
        start, end = piece[0].x, piece[-1].x
        # A launch saves its last checkpoint up to one window after its last point.
        spacing = (end - start) / max(1, len(piece) - 1)
        near = ordered[bisect_left(ordered, start - spacing / 2) : bisect_right(ordered, end + spacing)]
        points += [Point(step, _interpolate(piece, step)) for step in near]
    return _thin_out(points, _MAX_POINTS)


def _interpolate(line: Sequence[Point], x: float) -> float:
    """Return the line's height at `x`, or at its nearer end if `x` lies outside it."""
    after = bisect_left(line, x, key=lambda point: point.x)
    if after in (0, len(line)):
        return line[max(0, after - 1)].y
    left, right = line[after - 1], line[after]
    return left.y + (right.y - left.y) * (x - left.x) / (right.x - left.x)


def _lesson_marks(behavior: Behavior, axis_length: int) -> Iterator[VerticalLine]:
    """Yield a mark wherever a curriculum changed its lesson, with a label where there is room for one."""
    # The run would only give the lessons' names, which are too long for the chart.
    starts = lesson_starts(Run(behavior.name), behavior)
    by_step = [(step, {start.lesson for start in same}) for step, same in groupby(starts, lambda s: s.step)]
    last_labelled = None
    for step, numbers in _thin_out(by_step, _MAX_MARKS):
        label = ""
        if len(numbers) == 1 and (
            last_labelled is None or step - last_labelled >= _LABEL_SHARE * axis_length
        ):
            label, last_labelled = f"lesson {min(numbers)}", step
        yield VerticalLine(step, label, dashed=False)


def _buckets(size: int, count: int) -> Iterator[slice]:
    """Split `size` items into at most `count` consecutive slices of nearly equal length."""
    count = min(count, size)
    return (slice(size * i // count, size * (i + 1) // count) for i in range(count))


def _thin_out(items: Sequence[T], count: int) -> list[T]:
    """Keep at most `count` evenly spread items, including the last."""
    return [items[at.stop - 1] for at in _buckets(len(items), count)]
