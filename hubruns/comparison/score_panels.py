"""Panels of the runs' scores: against each setting of a sweep, or by group for scores from play."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hubruns.analyze import settings
from hubruns.comparison import phrases
from hubruns.comparison.model import ComparedBehavior, ComparedRun, Effect, Group
from hubruns.core.wording import counted, listed, short_steps
from hubruns.report.charts.chart import (
    FEW_LINES,
    NEUTRAL,
    PALETTE,
    Chart,
    Point,
    Series,
    Style,
    VerticalLine,
)
from hubruns.report.escape import plain

MAX_GROUPS = 40
_MAX_SETTINGS = 6
# A setting with no more values than this has a tick at each.
_MAX_TICKS = 6
# Groups are numbered on the axis if their names together have more characters than this.
_AXIS_CHARACTERS = 40
_EFFECT = "Estimated effect"


def group_legend(compared: ComparedBehavior, group: Group) -> str:
    """Return a group's name with its number of runs, and how many of those it lost."""
    size = len(group.runs) + compared.unscored[group.name]
    if size == 1:
        return plain(group.name + " (lost)" * group.lost)
    return plain(f"{group.name} ({size} runs{f', {group.lost} lost' if group.lost else ''})")


def has_estimates(compared: ComparedBehavior) -> bool:
    """Tell whether a sweep has a clear effect to draw, or many groups and estimates for most settings."""
    lacking = sum(effect.gain is None for effect in compared.effects)
    is_broad = len(compared.groups) > FEW_LINES and 2 * lacking <= len(compared.effects)
    return any(is_broad or effect.verdict == "matters" for effect in compared.effects if effect.levels)


def sweep_panels(compared: ComparedBehavior) -> tuple[list[Chart], list[str]]:
    """Chart the scores against each setting, the clearest first, and say which settings are left out."""
    drawn = [effect for effect in compared.effects if effect.levels][:_MAX_SETTINGS]
    names = settings.short_names(effect.setting for effect in compared.effects)
    shown = {key for effect in drawn for key in (effect.setting, *effect.together_with)}
    omitted = []
    if others := [name for key, name in names.items() if key not in shown]:
        omitted.append(f"Not drawn, having a less clear effect or no estimate: {listed(others)}.")
    if aside := [run for run in compared.runs if run.left_out and not run.lost]:
        omitted.append(f"Not counted or drawn: {counted(len(aside), 'run')}.")
    clear = [names[effect.setting] for effect in drawn if effect.verdict == "matters"]
    caption = [
        phrases.what_is_compared(compared),
        "Effect: the score at each value, averaged over the other settings by a regression on all "
        "the runs, with its 95% interval.",
        f"The effect is clear for {listed(clear)}." if clear else "No effect is clear.",
    ]
    if any(run.lost for run in compared.counted):
        caption.append(f"A lost run counts {phrases.how_lost_runs_count(compared)}.")
    charts = [_setting_chart(compared, effect, names) for effect in drawn]
    if any(chart.marks for chart in charts):
        caption.append("Vertical lines: runs that were lost before they had a score.")
    return [replace(c, caption=list(map(plain, [*caption, *omitted, *c.caption]))) for c in charts], omitted


def _setting_chart(compared: ComparedBehavior, effect: Effect, names: Mapping[str, str]) -> Chart:
    """Chart the runs and the fitted scores against one setting. `names` has all settings' short names."""
    name = names[effect.setting]
    # The effect of whether a setting is there at all has the levels "set" and None.
    is_switch = {str(level.value) for level in effect.levels} == {"set", "None"}
    values: dict[str, Any] = {
        run.name: "set" if is_switch and value is not None else value
        for run in compared.runs
        if (
            (value := run.settings.get(effect.setting)) is not None
            or any(e.value is None for e in effect.levels)
        )
        and (run.lost or not run.left_out)
    }
    chart = Chart(plain(compared.name), plain(name), _score_title(compared), [])
    place: Callable[[Any], float]
    if is_range := effect.scale != "category" and len(effect.levels) > 2:
        chart, place = _number_axis(chart, effect, list(values.values())), float
        values = {run: value for run, value in values.items() if _is_on_axis(value, effect)}
    else:
        order = [*(level.value for level in effect.levels), *values.values()]
        labels = list(dict.fromkeys(_label(effect, value) for value in order))
        chart, place = _category_axis(chart, labels), lambda value: labels.index(_label(effect, value))
    scored = [run for run in compared.counted if run.name in values]
    xs = [place(values[run.name]) for run in scored]
    fitted = Series(
        _EFFECT,
        [sorted(Point(place(level.value), *level[1:]) for level in effect.levels)],
        legend="Clear effect" if effect.verdict == "matters" else "Unclear effect",
        style=Style(PALETTE[0]) if effect.verdict == "matters" else Style(PALETTE[8], (4, 3)),
        shape="line" if is_range else "means",
    )
    unscored = {place(values[run.name]) for run in compared.runs if run.left_out and run.name in values}
    series = [*_run_points(scored, xs if is_range else _beside(xs), Style(NEUTRAL)), fitted]
    missing = len(compared.counted) - len(scored)
    remarks = [f"{counted(missing, 'run')} without a value of {name}: not in its panel."] if missing else []
    if partners := listed(names[key] for key in effect.together_with):
        remarks.append(f"{name} changes together with {partners}.")
    marks = [VerticalLine(x if is_range else x + 0.2) for x in sorted(unscored)]
    return replace(chart, series=series, marks=marks, caption=remarks)


def group_panel(compared: ComparedBehavior, styles: Mapping[str, Style]) -> tuple[list[Chart], list[str]]:
    """Chart each group's mean score beside its runs' scores, and say which groups are left out."""
    ranked = [group.name for group in compared.best_first(compared.numbered.values(), lambda g: g.mean)]
    numbers = {group.name: i for i, group in compared.numbered.items() if group.name in ranked[:MAX_GROUPS]}
    groups, others = [compared.numbered[i] for i in numbers.values()], ranked[MAX_GROUPS:]
    runs = {run.name: run for run in compared.counted}
    is_numbered = sum(len(group.name) + 2 for group in groups) > _AXIS_CHARACTERS
    are_single = all(len(group.runs) == 1 for group in groups)
    series = []
    for x, group in enumerate(groups):
        own = [runs[name] for name in group.runs]
        legend = (f"{numbers[group.name]}: " if is_numbered else "") + group_legend(compared, group)
        bounds = (own[0].low, own[0].high) if are_single else (group.low, group.high)
        mean = Series(plain(group.name), [[Point(x, group.mean or 0, *bounds)]], shape="means")
        style, rank = styles.get(plain(group.name), Style()), ranked.index(group.name)
        points = _run_points(own, _beside([x] * len(own)), style) if len(own) > 1 else []
        series += [replace(each, legend=legend, style=style, rank=rank) for each in (mean, *points)]
    omitted = [f"Not drawn, being outside the best {MAX_GROUPS} groups: {listed(others)}."] if others else []
    if unscored := [run.name for run in compared.runs if run.left_out]:
        omitted.append(f"Not counted or drawn: {listed(unscored)}.")
    key = (
        "Diamonds: each run's score, with a 95% interval that does not cover the variation between seeds."
        if are_single
        else "Dots: runs. Diamonds: a group's mean, with its 95% interval (Student's t) from three runs up."
    )
    caption = list(map(plain, [phrases.what_is_compared(compared), key, *omitted]))
    chart = Chart(
        plain(compared.name), "Run" if are_single else "Group", _score_title(compared), series, caption
    )
    labels = [str(number) if is_numbered else name for name, number in numbers.items()]
    return [_category_axis(chart, labels)], omitted


def _score_title(compared: ComparedBehavior) -> str:
    """Return the title of the axis of scores."""
    is_steps = compared.stat == "steps-to-target"
    return plain(phrases.target_title(compared) if is_steps else compared.scored_by.title)


def _run_points(runs: Sequence[ComparedRun], xs: Sequence[float], style: Style) -> Iterator[Series]:
    """Yield the runs as dots, and those that were lost or missed the target as crosses."""
    kinds: dict[str, list[tuple[Point, str]]] = {"Run": [], "Lost": [], "Missed the target": []}
    for run, x in zip(runs, xs, strict=True):
        kind = "Lost" if run.lost else "Missed the target" if run.reached is False else "Run"
        kinds[kind].append((Point(x, run.value or 0), plain(run.name)))
    for kind, own in kinds.items():
        if own:
            points, names = zip(*sorted(own), strict=True)
            look = style if kind == "Run" else Style(PALETTE[3 if kind == "Lost" else 1])
            yield Series(
                kind, [points], kind, look, shape="dots" if kind == "Run" else "crosses", names=names
            )


def _beside(xs: Sequence[float]) -> list[float]:
    """Spread the runs of each category to the left of its mean, so that equal scores all show."""
    # Multiples of the golden ratio fall evenly, and in no order that could look like a trend.
    return [x - 0.34 + 0.22 * (position * 0.618 % 1) for position, x in enumerate(xs)]


def _category_axis(chart: Chart, labels: Sequence[str]) -> Chart:
    """Give a chart an x axis of these categories."""
    ticks = [(float(x), plain(label)) for x, label in enumerate(labels)]
    return replace(chart, x_scale="categories", x_ticks=ticks, x_extent=[-0.5, len(labels) - 0.5])


def _is_on_axis(value: Any, effect: Effect) -> bool:
    """Tell whether a value has a place on a setting's axis of numbers."""
    return isinstance(value, int | float) and math.isfinite(value) and (value > 0 or effect.scale != "log")


def _number_axis(chart: Chart, effect: Effect, values: Sequence[Any]) -> Chart:
    """Give a chart a linear or log x axis, with a margin around the values."""
    ticks = sorted({value for value in values if _is_on_axis(value, effect)})
    low, high = ticks[0], ticks[-1]
    if effect.scale != "log":
        extent = [low - (high - low) * 0.06, high + (high - low) * 0.06]
        ticks = ticks if len(ticks) <= _MAX_TICKS else []
    else:
        extent = [low / (high / low) ** 0.06, high * (high / low) ** 0.06]
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        for digits in ((1,), (1, 3), (1, 2, 5), range(1, 10)) if len(ticks) > _MAX_TICKS else ():
            round_values = [float(f"{digit}e{power}") for power in powers for digit in digits]
            ticks = [value for value in round_values if extent[0] <= value <= extent[1]]
            if len(ticks) >= 2:
                break
        ticks = ticks if len(ticks) > 1 else [low, high]
    labelled = [(float(value), _label(effect, value)) for value in ticks]
    return replace(
        chart, x_scale="log" if effect.scale == "log" else "linear", x_ticks=labelled, x_extent=extent
    )


def _label(effect: Effect, value: Any) -> str:
    """Spell a setting's value for an axis. Beside tiny values, a fraction is written as 3e-2."""
    if isinstance(value, int) and value >= 10_000 and float(f"{value:.3g}") == value:
        return short_steps(value)
    if not isinstance(value, float):
        return "unset" if value is None else settings.public_spelling(effect.setting, value)
    is_tiny = any(isinstance(level.value, float) and 0 < level.value < 0.001 for level in effect.levels)
    if not (is_tiny and 0 < value < 1):
        return f"{value:g}"
    digits, power = f"{value:.3e}".split("e")
    return f"{float(digits):g}e{int(power)}"
