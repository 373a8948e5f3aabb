"""The panels of a comparison's figure: which lines they hold, and what their captions say."""

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from hubruns.analyze.metric import REWARD, TRAINING_ELO, Metric, metric_named
from hubruns.analyze.score import initial_elo
from hubruns.analyze.timeline import training_seconds, unbroken_parts
from hubruns.comparison.mean_curve import MAX_POINTS, Trace, default_smoothing, mean_curve
from hubruns.comparison.measure import curve_points
from hubruns.comparison.model import MIN_RUNS, ComparedBehavior, Group
from hubruns.comparison.score_panels import MAX_GROUPS, group_legend, group_panel, has_estimates, sweep_panels
from hubruns.core.run import DEFAULT_ELO, GROUP_REWARD, Behavior
from hubruns.core.wording import counted, listed
from hubruns.report.charts.chart import (
    FEW_LINES,
    GREY,
    PALETTE,
    Chart,
    HorizontalLine,
    PointMarker,
    Series,
    Span,
    VerticalLine,
    assign_styles,
)
from hubruns.report.escape import plain

_MAX_NAMES = 15
# A caption counts the runs that are missing, if their names take more characters than this.
_MAX_NAMES_LENGTH = 60


class _Axis(NamedTuple):
    """The x axis.

    Attributes:
        times: Each run's seconds of training by step, or None on an axis of steps.
        seconds: The length of the axis's unit of time.
    """

    title: str
    times: Mapping[str, Mapping[int, float]] | None = None
    seconds: float = 1.0

    def position(self, run: str, step: int) -> float | None:
        """Return the x of a run's step, or None if its time is unknown."""
        if self.times is None:
            return step
        elapsed = self.times[run].get(step)
        return None if elapsed is None else elapsed / self.seconds


def comparison_panels(
    compared: Sequence[ComparedBehavior],
    behaviors: Mapping[tuple[str, str], Behavior],
    curves: Sequence[Metric],
    by_time: bool,
    smooth: int | None,
) -> tuple[list[Chart], list[str]]:
    """Chart a sweep's scores by setting, played scores by group, and otherwise or on request the curves.

    `behaviors` is keyed by behavior name and run name. Also returns a sentence for all that is not drawn.
    """
    by_behavior, omissions = [], []
    orders = [_style_order(each) for each in compared]
    for each in compared:
        wants_curves = curves or smooth or (by_time and each.at_time is None)
        if not wants_curves and has_estimates(each):
            panels, omitted = sweep_panels(each)
        elif not wants_curves and each.played:
            panels, omitted = group_panel(each, assign_styles(orders))
        else:
            own = {run.name: behaviors[each.name, run.name] for run in each.runs}
            axis = _time_axis(own) if by_time else _Axis("Steps")
            metrics = curves or [REWARD if each.played else metric_named(each.metric)]
            built = [_panel(each, own, metric, axis, smooth) for metric in metrics]
            panels, omitted = [panel for panel, _ in built], [text for _, texts in built for text in texts]
        by_behavior.append([panel for panel in panels if panel.series])
        omissions += [f"{each.name}: {sentence}" for sentence in omitted]
    return _with_styles(by_behavior, orders), omissions


def _time_axis(behaviors: Mapping[str, Behavior]) -> _Axis:
    """Make an axis of training time, in the unit that suits the longest run."""
    times = {name: training_seconds(behavior) for name, behavior in behaviors.items()}
    longest = max((max(by_step.values()) for by_step in times.values() if by_step), default=0)
    unit, seconds = "Seconds", 1
    if longest > 60:
        unit, seconds = ("Hours", 3600) if longest > 5 * 3600 else ("Minutes", 60)
    return _Axis(f"{unit} of training", times, seconds)


def _panel(
    compared: ComparedBehavior,
    behaviors: Mapping[str, Behavior],
    metric: Metric,
    axis: _Axis,
    smooth: int | None,
) -> tuple[Chart, list[str]]:
    """Build one curve's chart, and return it with sentences about the runs that it omits."""
    lines = _lines(compared)
    traces = {run: _trace(run, behaviors[run], metric, axis) for line in lines for run in line.runs}
    what = f"curve of {metric.noun}" + ("" if axis.times is None else " with training times")
    omitted = {f"Not drawn, having no {what}": [run for run, trace in traces.items() if not trace]}
    # A run that is not counted must not squeeze those that are into a corner.
    end = max((traces[run.name].end for run in compared.counted if traces[run.name]), default=math.inf)
    longer = [run for run, trace in traces.items() if trace and trace.end > end]
    traces |= {run: traces[run].until(end) for run in longer}
    omitted["Not counted, and not drawn past the end of the others"] = longer

    drawable = [line for line in lines if any(traces[run] for run in line.runs)]
    ranks = {line.name: i for i, line in enumerate(compared.best_first(drawable, lambda line: line.mean))}
    drawn = [line for line in drawable if ranks[line.name] < MAX_GROUPS]
    others = [run for line in drawable if ranks[line.name] >= MAX_GROUPS for run in line.runs]
    omitted[f"Not drawn, being outside the best {MAX_GROUPS} lines"] = others
    omitted = {reason: runs for reason, runs in omitted.items() if runs}
    traces = {run: traces[run] for line in drawn for run in line.runs if traces[run]}
    axis_end = max((trace.end for trace in traces.values()), default=0)
    widths = {run: smooth or default_smoothing(trace, axis_end) for run, trace in traces.items()}
    scored = _scored_range(compared, axis) if _is_compared_curve(metric, compared, behaviors) else None
    lost = {run.name for run in compared.runs if run.lost}
    series = [
        replace(
            _series(line, traces, widths, lost), legend=group_legend(compared, line), rank=ranks[line.name]
        )
        for line in drawn
    ]
    scores = _score_markers(drawn, *scored) if scored and compared.stat != "steps-to-target" else []

    shown = [behaviors[run] for run in widths]
    on_group = metric.is_reward and all(metric.curve(behavior) == GROUP_REWARD for behavior in shown)
    target = _visible_target(compared, series) if metric.name == compared.target_of else None
    panel = Chart(
        title=plain(compared.name),
        x_title=axis.title,
        y_title="Mean group reward" if on_group else plain(metric.title),
        series=series,
        markers=[*_stop_markers(drawn, series, lost), *scores],
        marks=[VerticalLine(scored[0], "Scored")] if scored and scored[0] == scored[1] else [],
        spans=[Span(*scored, "Scored range")] if scored and scored[0] < scored[1] else [],
        levels=[] if target is None else [HorizontalLine(target, "Target")],
        x_extent=[0],
    )
    caption = [*_key(panel), _smoothing_sentence(widths, traces)]
    for reason, runs in omitted.items():
        names = listed(runs)
        caption.append(
            f"{reason}: {names if len(names) <= _MAX_NAMES_LENGTH else counted(len(runs), 'run')}."
        )
    if metric.name == TRAINING_ELO.name and any(initial_elo(behavior) != DEFAULT_ELO for behavior in shown):
        caption.append(f"Every run's ELO is shifted to begin at {DEFAULT_ELO:g}.")
    panel = replace(panel, caption=[plain(sentence) for sentence in caption])
    return panel, [f"{reason}: {listed(runs, _MAX_NAMES)}." for reason, runs in omitted.items()]


def _is_compared_curve(metric: Metric, compared: ComparedBehavior, behaviors: Mapping[str, Behavior]) -> bool:
    """Tell whether a plotted metric is the one whose scores the table compares.

    The reward may also be named by its tag. The tag of the ELO is not shifted, so it is another curve.
    """
    if compared.played:
        return False
    own = metric_named(compared.metric)
    return metric.name == own.name or (
        own.is_reward and all(own.curve(behavior) == metric.name for behavior in behaviors.values())
    )


def _trace(name: str, behavior: Behavior, metric: Metric, axis: _Axis) -> Trace:
    """Place a run's curve on the x axis."""
    parts = []
    for part in unbroken_parts(behavior, curve_points(behavior, metric)):
        # Of several summaries at one time, as a by_step that stood still gives, the last is kept.
        placed = {x: point.value for point in part if (x := axis.position(name, point.step)) is not None}
        if placed:
            parts.append((list(placed), list(placed.values())))
    return Trace(parts)


def _lines(compared: ComparedBehavior) -> list[Group]:
    """List the groups, and then each uncounted run but copies, which would hide their originals."""
    groups = [group for group in compared.groups if group.runs]
    if len(groups) == 1 and len(groups[0].runs) == 2:
        # With nothing else to compare them to, two runs are compared with each other.
        groups = [
            Group(run.name, (run.name,), None, mean=run.value, lost=run.lost) for run in compared.counted
        ]
    aside = (run.name for run in compared.runs if run.left_out and run.copy_of is None)
    return [*groups, *(Group(f"{name} (not counted)", (name,), None) for name in aside)]


def _series(line: Group, traces: Mapping[str, Trace], widths: Mapping[str, int], lost: Set[str]) -> Series:
    """Average a line's runs, each smoothed over its width in windows. `_with_styles` colours it later."""
    runs = [run for run in line.runs if run in traces]
    members = [run for run in runs if len(line.runs) > 1 and (len(runs) < MIN_RUNS or run in lost)]
    return Series(
        name=plain(line.name),
        style=GREY,
        pieces=mean_curve(
            [traces[run] for run in runs], [widths[run] for run in runs], not lost.isdisjoint(runs)
        ),
        size=len(line.runs),
        counted=line.mean is not None,
        members=[Series(plain(run), mean_curve([traces[run]], [widths[run]])) for run in members],
    )


def _stop_markers(lines: Sequence[Group], series: Sequence[Series], lost: Set[str]) -> Iterator[PointMarker]:
    """Yield a cross at the end of each lost run that counts."""
    for line, each in zip(lines, series, strict=True):
        own = {member.name: member for member in each.members}
        for run in line.runs:
            if run in lost and each.counted and (curve := own.get(plain(run)) if own else each):
                x, y, *_ = curve.pieces[-1][-1]
                yield PointMarker("stop", x, y, series=each.name, label=f"Last value of {plain(run)}")


def _score_markers(lines: Sequence[Group], start: float, end: float) -> list[PointMarker]:
    """Place the groups' scores side by side across the scored range, so that equal ones all show."""
    scores = [(plain(line.name), line.mean) for line in lines if line.mean is not None]
    return [
        PointMarker(
            "score",
            start + (end - start) * i / (len(scores) + 1),
            score,
            series=name,
            label=f"Score of {name}",
        )
        for i, (name, score) in enumerate(scores, 1)
    ]


def _style_order(compared: ComparedBehavior) -> list[str]:
    """Name the counted lines in the order in which they get their styles, whatever a figure draws of them."""
    lines = [line for line in _lines(compared) if line.mean is not None]
    if len(lines) > FEW_LINES:
        # The best lines get the clearest colours and dashes.
        lines = compared.best_first(lines, lambda line: line.mean)
    return [plain(line.name) for line in lines[:MAX_GROUPS]]


def _with_styles(by_behavior: Sequence[Sequence[Chart]], orders: Sequence[Sequence[str]]) -> list[Chart]:
    """Style the lines of all panels of curves. If a behavior has too many, its uncounted runs stay grey."""
    coloured, grey = [], []
    for panels, order in zip(by_behavior, orders, strict=True):
        is_counted = {s.name: s.counted for panel in panels if not panel.is_scatter for s in panel.series}
        grey.append([name for name in is_counted if not is_counted[name] and len(is_counted) > len(PALETTE)])
        coloured.append([*order, *(name for name in is_counted if name not in grey[-1])])
    styles = assign_styles([*orders, *coloured])

    def styled(series: Series, grey_names: Sequence[str]) -> Series:
        if series.name not in grey_names:
            return replace(series, style=styles[series.name])
        if len(grey_names) > 1:
            return replace(series, legend=f"{len(grey_names)} runs that are not counted")
        return series

    return [
        panel
        if panel.is_scatter
        else replace(panel, series=[styled(series, grey_names) for series in panel.series])
        for panels, grey_names in zip(by_behavior, grey, strict=True)
        for panel in panels
    ]


def _scored_range(compared: ComparedBehavior, axis: _Axis) -> tuple[float, float] | None:
    """Find the x of the first and the last summary window that any counted score comes from.

    There is none on an axis on which each run was cut at another place.
    """
    if (compared.at_step if axis.times is None else compared.at_time) is None:
        return None
    if compared.stat == "steps-to-target":
        return (compared.at_step, compared.at_step) if compared.at_step else None
    ends = [
        x
        for run in compared.counted
        for step in (run.from_step, run.to_step)
        if not run.lost and step is not None and (x := axis.position(run.name, step)) is not None
    ]
    return (min(ends), max(ends)) if ends else None


def _visible_target(compared: ComparedBehavior, series: Sequence[Series]) -> float | None:
    """Return the target, unless it is so far from the curves that drawing it would flatten them."""
    heights = [point.y for each in series for point in each.points]
    if compared.target is None or not heights:
        return None
    spread = max(heights) - min(heights)
    is_near = min(heights) - spread <= compared.target <= max(heights) + spread
    return compared.target if is_near or compared.stat == "steps-to-target" else None


def _key(chart: Chart) -> Iterator[str]:
    """Yield the caption's sentences on the lines, bands and symbols that the chart has."""
    points = [(each, point) for each in chart.series for point in each.points]
    kinds = {marker.kind for marker in chart.markers}
    where = "over the shaded range" if chart.spans else "at the vertical line"
    sentences = {
        "Lines: the mean of a group's runs.": any(each.size > 1 for each in chart.series),
        "Bands: 95% intervals (Student's t).": any(point.low is not None for _, point in points),
        "Thin lines: only some of a group's runs have data there.": any(p.runs < s.size for s, p in points),
        "Faint lines: single runs.": any(each.members for each in chart.series),
        "Crosses: where a run was lost.": "stop" in kinds,
        "In a group that lost runs, each run stays in the mean at its last value.": any(
            point.held for _, point in points
        ),
        f"Diamonds: the scores, taken {where}.": "score" in kinds,
        "Vertical line: the end of the comparison.": chart.marks and "score" not in kinds,
        **{f"Horizontal line: the target of {level.y:g}.": True for level in chart.levels},
    }
    yield from (sentence for sentence, is_drawn in sentences.items() if is_drawn)


def _smoothing_sentence(widths: Mapping[str, int], traces: Mapping[str, Trace]) -> str:
    """Say how the curves were smoothed and sampled."""
    least, most = min(widths.values(), default=1), max(widths.values(), default=1)
    span = str(most) if least == most else f"{least} to {most}"
    sentence = "No smoothing" if most == 1 else f"Smoothing: centred mean of {span} summary windows"
    is_sampled = any(len(traces[run]) > MAX_POINTS * width for run, width in widths.items())
    return f"{sentence}; sampled at {MAX_POINTS:,} points." if is_sampled else f"{sentence}."
