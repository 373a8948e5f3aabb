"""Parsing a comparison's options, and matching the names in them with the runs' curves and groups."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta

from hubruns.analyze.metric import BUILT_IN, Metric, find_curve, matching_curves, metric_named
from hubruns.analyze.settings import spell
from hubruns.comparison.grouping import RunGroup, find_group
from hubruns.comparison.model import MIN_RUNS, ComparedBehavior, ComparisonOptions
from hubruns.core.errors import Message, UsageError
from hubruns.core.options import CompareOptions
from hubruns.core.run import Behavior, Run
from hubruns.core.wording import listed, suggestion
from hubruns.parse.arguments import parse_steps

# The groups of each behavior.
Groups = Collection[Sequence[RunGroup]]

_MAX_GROUPS_NAMED = 6
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_SECONDS_PER_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}


def parse_options(options: CompareOptions) -> ComparisonOptions:
    """Check and parse the options that need no runs."""
    target, stat = options["target"], options["stat"]
    at_step, at_time = options["at_step"], options["at_time"]
    if target is not None and not math.isfinite(target):
        raise UsageError(Message("--target must be a finite number."), "Give the value to reach.")
    if at_time is not None and at_step is not None:
        raise UsageError(
            Message("--at-step and --at-time are two ways to end the runs."), "Give one of them."
        )
    if at_time is not None and stat == "steps-to-target":
        raise UsageError(
            Message(
                "Steps to a target cannot be compared with --at-time: a slower machine would seem to "
                "need fewer."
            ),
            Message("Use --at-step."),
        )
    by_play = options["evaluations"] is not None or options["matches"] is not None
    if by_play and (at_step, at_time, target, stat) != (None, None, None, "late"):
        raise UsageError(
            "A comparison by play is of each run's final policy.",
            Message("Leave out --at-step, --at-time, --stat and --target."),
        )
    if callable(options["group_by"]) or isinstance(options["group_by"], Mapping):
        raise UsageError(Message("--group-by takes names of settings."), Message("Give this to --group."))
    return ComparisonOptions(
        lower_is_better=options["lower_is_better"],
        stat=stat,
        at_step=parse_steps(at_step),
        at_time=_parse_duration(at_time),
        target=target,
        baseline=_group_name(options["baseline"]),
    )


def _group_name(baseline: str | Run | Mapping[str, object] | None) -> str | None:
    """Spell a baseline that is a run or a mapping of settings as the command line would."""
    if isinstance(baseline, Run):
        return baseline.name
    if isinstance(baseline, Mapping):
        return ", ".join(f"{key}={spell(value)}" for key, value in baseline.items())
    return None if baseline is None else str(baseline)


def _parse_duration(value: str | float | timedelta | None) -> float | None:
    """Parse "30m", "1.5h" or "1h30m" as seconds. A number is seconds, but text must name its unit."""
    if value is None:
        return None
    seconds = 0.0
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif not isinstance(value, str):
        seconds = float(value)
    elif re.fullmatch(rf"(?:{_NUMBER} *[a-z]+ *){{1,4}}", text := value.strip().lower()):
        parts = re.findall(rf"({_NUMBER}) *([a-z]+)", text)
        if all(unit in _SECONDS_PER_UNIT for _, unit in parts):
            seconds = sum(float(amount) * _SECONDS_PER_UNIT[unit] for amount, unit in parts)
    if not 0 < seconds < float("inf"):
        raise UsageError(f"{value} is not a training time.", "Write it with its unit, as 90s, 30m or 1h30m.")
    return seconds


def logged_metric(name: str, behaviors: Iterable[Behavior]) -> Metric:
    """Return the built-in metric of that name, or else the logged curve that the name means."""
    for metric in BUILT_IN:
        if name.lower() == metric.name and not metric.from_matches:
            return metric
    return metric_named(find_curve(name, (tag for behavior in behaviors for tag in behavior.curves)))


def plotted_metrics(name: str, behaviors: Collection[Behavior]) -> list[Metric]:
    """Return the metrics to plot for a name. If several tags end in it, it means all of them."""
    tags = matching_curves(name, {tag for behavior in behaviors for tag in behavior.curves})
    is_built_in = any(name.lower() == metric.name for metric in BUILT_IN)
    if len(tags) > 1 and not is_built_in:
        return [metric_named(tag) for tag in tags]
    return [logged_metric(name, behaviors)]


def resolved_labels(given: Mapping[str, str] | Sequence[str], groups: Groups) -> dict[str, str]:
    """Parse labels into {group or run: label}. Each must name a group of some behavior.

    Both sides of "name=label" may hold "=", so the longest left side that names a group is taken.
    """
    labels: dict[str, str] = {}
    for text in given:
        if isinstance(given, Mapping):
            splits = [(text, str(given[text]))]
        else:
            splits = [
                (text[:i].strip(), text[i + 1 :].strip())
                for i in reversed(range(len(text)))
                if text[i] == "="
            ]
        if not (splits := [(name, label) for name, label in splits if label.strip()]):
            raise UsageError(
                f"The label {text} lacks a name or a text.", "Write it as RUN=TEXT or GROUP=TEXT."
            )
        name, label = next((split for split in splits if _is_known(split[0], groups)), splits[0])
        check_known(name, groups)
        if labels.setdefault(name, label) != label:
            raise UsageError(f'{name} has two labels, "{labels[name]}" and "{label}".', "Give it one.")
    return labels


def unused_options(compared: Sequence[ComparedBehavior], terms: ComparisonOptions) -> Iterator[str]:
    """Yield a sentence for each option that was given but changed nothing."""
    if terms.baseline is not None:
        has_it = {b.name: b for b in compared if any(group.verdict == "baseline" for group in b.groups)}
        if not any(behavior.differences for behavior in has_it.values()):
            yield f"--baseline has no effect: a test takes {MIN_RUNS} counted runs on each side."
        elif others := [behavior.name for behavior in compared if behavior.name not in has_it]:
            yield f"--baseline has no effect on {listed(others)}, which has no such group."
    if terms.target is not None and not any(
        run.to_step or run.reached is not None or run.steps_to_target for b in compared for run in b.runs
    ):
        yield "--target has no effect: no run has a curve to count the steps on."
    elif terms.target is not None and terms.stat != "steps-to-target":
        yield "--target changes no score or verdict without --stat steps-to-target."


def _is_known(name: str, groups: Groups) -> bool:
    """Tell whether a name means a group of any behavior."""
    return any(find_group(name, each) is not None for each in groups)


def check_known(name: str, groups: Groups) -> None:
    """Raise `UsageError`, with suggestions, unless the name means a group of some behavior."""
    if not _is_known(name, groups):
        names = list(dict.fromkeys(group.name for each in groups for group in each))
        runs = [member.name for each in groups for group in each for member in group.members]
        raise UsageError(
            f"There is no group or run {name}.",
            f"{suggestion(name, names + runs)}The groups are: {'; '.join(names[:_MAX_GROUPS_NAMED])}.",
        )
