"""The formatted numbers and sentences that a comparison's text and its LaTeX table share."""

import math
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from hubruns.analyze import settings
from hubruns.analyze.metric import metric_named
from hubruns.comparison.measure import WINDOWS_AT_TARGET
from hubruns.comparison.model import (
    BUILD,
    FOLDER,
    LABEL,
    ComparedBehavior,
    ComparedRun,
    Difference,
    Effect,
    Group,
)
from hubruns.core.redaction import publishable_settings
from hubruns.core.wording import counted, duration, listed, short_steps
from hubruns.report.blocks import Table

# Runs that differ by less than this share of their values get no further decimals to show it.
_ROUNDING = 1e-4
# Whole curricula can change together, with hundreds of settings.
_MOST_NAMES = 3


def value_title(behavior: ComparedBehavior) -> str:
    """Return the heading of the column of compared scores."""
    return target_title(behavior) if behavior.stat == "steps-to-target" else behavior.scored_by.column


def target_title(behavior: ComparedBehavior) -> str:
    """Return the heading of the steps to the target. It names the metric if another one is compared."""
    of = "" if behavior.target_of == behavior.metric else f"{metric_named(behavior.target_of).noun} "
    return f"Steps to {of}{behavior.target:g}"


def _magnitude_format(behavior: ComparedBehavior) -> Callable[[float], str]:
    """Choose a format for unsigned scores, with the decimals that a typical score and their spread need."""
    metric = behavior.scored_by
    if behavior.stat == "steps-to-target":
        return short_steps
    values = [run.value for run in behavior.counted if run.value is not None]
    if metric.whole_numbers or not values:
        return metric.format
    typical, spread = statistics.median_high(map(abs, values)), max(values) - min(values)
    samples = [metric.format(size) for size in (typical, spread if spread > _ROUNDING * typical else 0)]
    if any("e" in sample for sample in [*samples, metric.format(max(map(abs, values)))]):
        return metric.format
    decimals = max(len(sample.partition(".")[2]) for sample in samples)
    return lambda size: f"{size:.{decimals}f}"


class ScoreFormatter:
    """Formats the cells of one behavior's tables."""

    def __init__(self, behavior: ComparedBehavior) -> None:
        self._format = _magnitude_format(behavior)
        self.behavior = behavior
        self._short_of_target = {run.name for run in behavior.runs if run.reached is False}
        self._understated = {g.name for g in behavior.groups if self._short_of_target.intersection(g.runs)}
        self.is_bounded = not self._understated
        self._any_lost = any(group.lost for group in behavior.groups)

    def value(self, value: float | None, signed: bool = False) -> str:
        """Format a score or a difference, or None as "". One that rounds to zero has no sign."""
        if value is None:
            return ""
        size = self._format(abs(value))
        if not size.strip("0."):
            return size
        return f"-{size}" if value < 0 else f"+{size}" if signed else size

    def run_score(self, run: ComparedRun) -> str:
        """Format a run's score, with ">" if it did not reach the target."""
        return (">" if run.reached is False else "") + self.value(run.value)

    def group_mean(self, group: Group) -> str:
        """Format a group's mean, with ">" if some of its runs did not reach the target."""
        return (">" if group.name in self._understated else "") + self.value(group.mean)

    def difference(self, test: Difference) -> str:
        """Format a difference, as a bound if runs on one side did not reach the target."""
        low, high = self.difference_bounds(test)
        side = "" if math.isinf(low) == math.isinf(high) else ">" if math.isinf(high) else "<"
        return side + self.value(test.difference, signed=True)

    def difference_bounds(self, test: Difference) -> tuple[float, float]:
        """Return a difference's interval, open on the side that runs short of the target leave unknown."""
        return (
            -math.inf if test.against in self._understated else test.low,
            math.inf if test.group in self._understated else test.high,
        )

    def gain_interval(self, effect: Effect) -> str:
        """Format a gain's interval, which runs short of the target leave open."""
        if self.is_bounded or effect.low is None:
            return self.interval(effect.low, effect.high)
        return self.interval(effect.low if effect.verdict == "matters" else -math.inf, math.inf)

    def group_bounds(self, group: Group) -> tuple[float | None, float | None]:
        """Return a group's interval, open above if some runs missed the target, and none if all did."""
        if self._short_of_target.issuperset(group.runs):
            return None, None
        return group.low, math.inf if group.name in self._understated else group.high

    def interval(self, low: float | None, high: float | None) -> str:
        """Format an interval, which may be open-ended. Return "" for none."""
        if low is None or high is None:
            return ""
        if math.isinf(low):
            return "unbounded" if math.isinf(high) else f"{self.value(high)} or less"
        return (
            f"{self.value(low)} or more" if math.isinf(high) else f"{self.value(low)} to {self.value(high)}"
        )

    def title(self, group: Group) -> str:
        """Return the group's name in a table, marked if it is the baseline."""
        return group.name + (" (baseline)" if group.verdict == "baseline" else "")

    def unscored(self, group: Group) -> str:
        """Return what follows a group's counted runs, so that they add up to the total beside its losses."""
        count = self.behavior.unscored[group.name]
        return f" (+{count} unscored)" if count else ""

    def lost(self, group: Group) -> str:
        """Say how many of its runs a group lost, as "2 of 5", or return "" if no group lost any."""
        size = len(group.runs) + self.behavior.unscored[group.name]
        return f"{group.lost} of {size}" if self._any_lost else ""

    def reached(self, group: Group) -> str:
        """Say how many of a group's runs reached the target, or return "" if that is not compared."""
        short = len(self._short_of_target.intersection(group.runs))
        return (
            f"{len(group.runs) - short} of {len(group.runs)}"
            if self.behavior.stat == "steps-to-target"
            else ""
        )


def shown_settings(behavior: ComparedBehavior) -> dict[str, str]:
    """Map the settings that differ to their short names, the telling ones first, without seeds and paths."""
    own = [{k: v for k, v in run.settings.items() if v is not None} for run in behavior.counted]
    keys = list(settings.of_experiment(publishable_settings(dict.fromkeys(settings.differing(own)))))
    effects = {effect.setting: i for i, effect in enumerate(behavior.effects)}
    influential, main = settings.influential(dict.fromkeys(keys)), (FOLDER, BUILD, "trainer_type")
    keys.sort(
        key=lambda k: (effects.get(k, math.inf), k not in main, k not in settings.MAIN, k not in influential)
    )
    return settings.short_names(keys)


def setting_value(run: ComparedRun, key: str) -> str:
    """Format a run's setting for a table, with at most six digits."""
    value = run.settings.get(key)
    return f"{value:.6g}" if isinstance(value, float) else settings.spell(value)


def p_value(p: float) -> str:
    """Format a p-value, with three decimals where the third can matter."""
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def differs_in(test: Difference) -> str:
    """Name the settings in which two tested groups differ, or count them if they are many."""
    names = settings.short_names(key for key in test.settings if key != LABEL).values()
    return ", ".join(names) if len(names) <= 2 else counted(len(names), "setting")


def verdict(test: Difference) -> str:
    """Return the verdict, with "but confounded" if other things differ too."""
    return (
        f"{test.verdict}, but confounded" if test.also_differs and test.verdict != "unclear" else test.verdict
    )


def what_is_compared(behavior: ComparedBehavior) -> str:
    """Return a sentence that defines a run's score."""
    metric = behavior.scored_by
    lower = " Lower is better." if behavior.lower_is_better else ""
    if behavior.played:
        what = "mean reward in episodes" if metric.is_reward else metric.noun
        return f"A run's score is its policy's {what}. {behavior.played}{lower}"
    noun = "reward of training episodes" if metric.is_reward else metric.noun
    if behavior.at_time is not None:
        when = f"after {_round_duration(behavior.at_time)} of training"
    else:
        when = "at its own end" if behavior.at_step is None else f"at step {behavior.at_step:,}"
    if behavior.stat == "steps-to-target":
        side = "less" if behavior.lower_is_better else "more"
        return (
            f"A run's score is the step at which the {noun} first averaged {behavior.target:g} or {side} "
            f"over {WINDOWS_AT_TARGET} summary windows. A run that had not got there {when} counts as that "
            "many steps."
        )
    if behavior.stat == "whole":
        sentence = f"A run's score is the mean {noun} over its whole curve, as that stood {when}."
    elif metric.whole_numbers:
        sentence = f"A run's score is its {noun} {when}."
    else:
        sentence = f"A run's score is the mean {noun} in its last summary windows {when}."
    return sentence + lower


def _round_duration(seconds: float) -> str:
    """Format a duration, without a second unit if that would be zero, as in "30 min"."""
    whole_seconds, whole_minutes = round(seconds), round(seconds / 60)
    if whole_seconds >= 3600 and whole_minutes % 60 == 0:
        return f"{whole_minutes // 60} h"
    if 60 <= whole_seconds < 3600 and whole_seconds % 60 == 0:
        return f"{whole_minutes} min"
    return duration(seconds)


def methods(behavior: ComparedBehavior) -> Iterator[str]:
    """Yield the sentences that say how the effects and the tests were computed."""
    estimated, tests = any(effect.gain is not None for effect in behavior.effects), behavior.differences
    lost = [run for run in behavior.runs if run.lost]
    checks = []
    if estimated:
        yield (
            "A gain is how much a setting's best value beats its worst, on average over the other settings, "
            "by a regression on all the runs."
        )
    if any(effect.p is not None for effect in behavior.effects):
        yield "Its interval and p allow for all the tests."
        checks.append("an effect must show in the runs' ranks")
    if tests:
        sizes = {group.name: len(group.runs) for group in behavior.groups}
        # Between groups of one size, Welch's test is always the more cautious of the two.
        are_even = all(sizes[test.group] == sizes[test.against] for test in tests)
        method = "Welch's t-test" if are_even else "the more cautious of Welch's and Student's t-tests"
        correction = ", with Bonferroni's correction" if len(tests) > 1 or estimated else ""
        yield f"Differences, their 95% intervals and p are from {method}{correction}."
        if len(tests) > 1:
            checks.append("the groups must differ as a whole, by a permutation test")
    if (estimated or tests) and behavior.scored_by.from_matches:
        yield "Intervals and p also allow for what the matches leave uncertain in the ratings."
    if (estimated or tests) and any(not run.left_out for run in lost):
        yield f"A run that ended early counts {how_lost_runs_count(behavior)}."
    if (estimated or tests) and lost:
        checks.append("it must hold had the lost runs gone against it")
    if checks:
        yield f"A verdict needs more, which can raise its p and widen its interval: {'; '.join(checks)}."


def how_lost_runs_count(behavior: ComparedBehavior) -> str:
    """Return the words that follow "counts" for a run that ended early."""
    return {
        "late": "at its last score",
        "whole": "as if it had stayed at its last score",
        "steps-to-target": "as not reaching the target",
    }[behavior.stat]


def who_lost(behavior: ComparedBehavior, groups: Iterable[Group], most: int) -> Iterator[str]:
    """Yield a sentence on how many runs up to `most` of these groups lost, if any did."""
    formatter = ScoreFormatter(behavior)
    if counts := [f'{formatter.lost(group)} in "{group.name}"' for group in groups if group.lost]:
        cause = "having no result" if behavior.played else "ending early"
        yield f"Runs lost by {cause}: {listed(counts, most)}."


def conclusions(behavior: ComparedBehavior) -> Iterator[str]:
    """Yield a sweep's findings, or else a sentence for each setting, or set of settings, that was tested."""
    formatter = ScoreFormatter(behavior)
    if behavior.assumes_higher_is_better:
        yield f"Higher {behavior.scored_by.column} is taken for better; --lower-is-better reverses that."
    if behavior.effects:
        yield from _effect_conclusions(formatter)
        apart = [
            t for t in behavior.differences if t.winner and not t.also_differs and not _is_echoed(behavior, t)
        ]
        if outcomes := listed((_outcome(behavior, test, False) for test in apart), most=2):
            yield f"That is for the sweep as a whole. By their own runs alone, {outcomes}."
        return
    by_settings: dict[tuple[str, ...], list[Difference]] = {}
    for test in sorted(behavior.differences, key=lambda test: test.p):
        by_settings.setdefault(test.settings, []).append(test)
    for keys, tests in by_settings.items():
        names = listed(settings.short_names(key for key in keys if key not in (LABEL, FOLDER)).values())
        is_one = len(keys) == 1 and bool(names)
        clear = [test for test in tests if test.verdict != "unclear"]
        outcomes = listed((_outcome(behavior, t, is_one) for t in clear if not t.also_differs), most=2)
        if not clear:
            bounds = formatter.difference_bounds(tests[0])
            ours, theirs = _sides(behavior, tests[0], is_one)
            question = f"{names} matters" if is_one else "the groups differ"
            why = f"{ours} minus {theirs} may be {formatter.interval(*bounds)}"
            if all(map(math.isinf, bounds)):
                why = f"both {ours} and {theirs} have runs that did not reach the target"
            yield f"Whether {question} is unclear: {why}."
        elif not outcomes:
            others = listed(settings.short_names(clear[0].also_differs).values())
            yield f"{_outcome(behavior, clear[0], False)}, but the cause may be {others}."
        elif is_one:
            yield f"{names} matters: {outcomes}."
        elif len(keys) == 2 and LABEL in keys and names:
            yield f"{outcomes}. The logs show no other difference than {names}."
        else:
            causes = names + ", and in their folder" * (FOLDER in keys)
            yield f"{outcomes}." + f" Their runs differ in {causes}, so no one cause is shown." * bool(names)


def _is_echoed(behavior: ComparedBehavior, test: Difference) -> bool:
    """Tell whether a sweep's effects say what a pair's verdict does: its winner has a best value."""
    winner = next(run for run in behavior.counted if run.group == test.winner)
    return any(
        effect.verdict == "matters" and winner.settings.get(effect.setting) == effect.best
        for effect in behavior.effects
        if effect.setting in test.settings
    )


def _outcome(behavior: ComparedBehavior, test: Difference, by_value: bool) -> str:
    """Say "A is better than B"."""
    ours, theirs = _sides(behavior, test, by_value)
    return f"{ours} is {test.verdict} than {theirs}"


def _sides(behavior: ComparedBehavior, test: Difference, by_value: bool) -> tuple[str, str]:
    """Name a test's groups or, `by_value`, their values of its one setting if those are unambiguous."""
    if by_value and test.settings[0] in shown_settings(behavior):
        values = {run.group: setting_value(run, test.settings[0]) for run in behavior.counted}
        pairs = [
            {values[t.group], values[t.against]} for t in behavior.differences if t.settings == test.settings
        ]
        own = values[test.group], values[test.against]
        if pairs.count({*own}) == 1 and "-" not in own:
            return own
    return f'"{test.group}"', f'"{test.against}"'


def effect_table(formatter: ScoreFormatter) -> Table:
    """Build a row for each setting that has an estimate. Settings that change together share one."""
    rows = [
        [
            " + ".join(names),
            " + ".join(_spelled(e, e.best) for e in bundle[:_MOST_NAMES] if e.verdict == "matters"),
            " + ".join(_spelled(e, e.worst) for e in bundle[:_MOST_NAMES] if e.verdict == "matters"),
            formatter.value(first.gain),
            formatter.gain_interval(first),
            "" if first.p is None else p_value(first.p),
            first.verdict,
        ]
        for bundle, names in _bundles(formatter.behavior.effects)
        if (first := bundle[0]).gain is not None
    ]
    return Table(
        ("Setting", "Best", "Worst", "Gain", "95% interval", "p", "Verdict"), rows
    ).without_empty_columns()


def _effect_conclusions(formatter: ScoreFormatter) -> Iterator[str]:
    """Yield a sentence or two for each setting that matters, and one for each kind of unclear ones."""
    unclear: dict[str | None, list[str]] = {}
    for bundle, names in _bundles(formatter.behavior.effects):
        first = bundle[0]
        if first.verdict == "matters":
            yield _finding(
                bundle, names, f"by {formatter.value(first.gain)} ({formatter.gain_interval(first)})"
            )
        else:
            has_bound = formatter.is_bounded and not first.reason
            bound = f" (by up to {formatter.value(first.high)})" if has_bound else ""
            unclear.setdefault(first.reason, []).append(" + ".join(names) + bound)
    sentences = {
        None: "Unclear, so these may still change the score: {}.",
        "ended-early": "No verdict on {}: it would depend on how the runs that ended early had gone on. "
        "Comparing at an earlier step, which more of them reached, may give one.",
        "unplayed": "No verdict on {}: it would depend on how the runs without a result play.",
        "confounded": "No verdict on {}: the other settings that were changed could explain any effect.",
        "too-few-runs": "No verdict on {}: too few runs for the settings that vary.",
    }
    for reason, sentence in sentences.items():
        if reason in unclear:
            yield sentence.format(listed(unclear[reason], most=8))


def _finding(bundle: Sequence[Effect], names: Sequence[str], gain: str) -> str:
    """Say which value is best, and by how much."""
    first = bundle[0]
    if len(bundle) > 1:
        best = ", ".join(
            f"{name}={_spelled(e, e.best)}" for name, e in zip(names[:_MOST_NAMES], bundle, strict=False)
        )
        return (
            f"{listed(names)} change together in these runs, and at least one of them matters: "
            f"the best ({best}) beats the worst {gain}."
        )
    sentence = (
        f"{names[0]} matters: {_spelled(first, first.best)} beats {_spelled(first, first.worst)} {gain}."
    )
    others = [_spelled(first, each) for each in first.as_good if each != first.best]
    if others and first.scale == "category":
        sentence += f" The best may also be {listed(others).replace(' and ', ' or ')}."
    elif others:
        low, high = (_spelled(first, each) for each in first.as_good)
        sentence += f" The best value may be anywhere from {low} to {high}."
    if first.scale != "category" and len(first.levels) > 2:
        ends = {first.levels[0].value: "lower", first.levels[-1].value: "higher"}
        sentence += f" No {ends[first.best]} value was tried." if first.best in ends else ""
    return sentence


def _bundles(effects: Sequence[Effect]) -> Iterator[tuple[Sequence[Effect], list[str]]]:
    """Yield the effects that change together, with the first ones' short names and a count of the rest."""
    short = settings.short_names(effect.setting for effect in effects)
    while effects:
        # Those that change together are always next to each other.
        size = 1 + len(effects[0].together_with)
        bundle, effects = effects[:size], effects[size:]
        names = [short[effect.setting] for effect in bundle[:_MOST_NAMES]]
        yield bundle, [*names, f"{size - _MOST_NAMES} more"] if size > _MOST_NAMES else names


def _spelled(effect: Effect, value: Any) -> str:
    """Format a setting's value. A drawn number, with its many digits, is rounded."""
    if isinstance(value, float):
        # Near 1, as for gamma, the digits that matter are those of the distance from it.
        value = round(1 - float(f"{1 - value:.3g}"), 12) if 0.9 < value < 1 else float(f"{value:.4g}")
    return "unset" if value is None else settings.public_spelling(effect.setting, value)
