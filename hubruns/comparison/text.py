"""A comparison as headings, tables and paragraphs, for a terminal, Markdown or a notebook."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hubruns.analyze.metric import TRAINING_ELO, reached
from hubruns.comparison import phrases
from hubruns.comparison.measure import WINDOWS_AT_TARGET
from hubruns.comparison.model import FOLDER, MIN_RUNS, ComparedBehavior, ComparedRun
from hubruns.comparison.phrases import ScoreFormatter
from hubruns.comparison.verdicts import MOST_PAIRED_GROUPS
from hubruns.core.wording import counted, listed, number, short_steps
from hubruns.report.blocks import Block, Heading, Table
from hubruns.report.phrases import ELO_CAVEAT

# The settings of up to this many runs fit side by side.
_MOST_COLUMNS = 5
_MOST_VALUES = 4


@dataclass(frozen=True)
class TableLimits:
    """How much is shown: `trials` and `columns` are a sweep's runs and settings."""

    runs: int
    trials: int
    columns: int
    names: int
    settings: int
    groups: int
    tests: int


SCREEN = TableLimits(runs=30, trials=10, columns=3, names=8, settings=8, groups=15, tests=15)
DOCUMENT = TableLimits(*[10**9] * 7)


def comparison_blocks(behavior: ComparedBehavior, limits: TableLimits = SCREEN) -> Iterator[Block]:
    """Yield the runs, the settings that differ, the groups, the tests or effects, and what they show."""
    yield Heading(behavior.name)
    yield _introduction(behavior)
    formatter, keys = ScoreFormatter(behavior), phrases.shown_settings(behavior)
    by_name = {run.name: run for run in behavior.runs}
    runs = [by_name[name] for group in behavior.groups for name in group.runs]
    if behavior.effects or all(len(group.runs) < 2 for group in behavior.groups):
        runs = behavior.best_first(runs, lambda run: run.value)
    numbers = {run.name: i for i, run in enumerate(runs, 1)}
    columns = dict(list(keys.items())[: limits.columns]) if behavior.effects else {}
    yield from _run_blocks(formatter, runs, numbers, columns, limits.trials if columns else limits.runs)
    yield from _short_runs(behavior, limits.names)
    if len(runs) > 1 and not columns:
        yield from _setting_blocks(runs, dict(list(keys.items())[: limits.settings]))
    if others := list(keys.values())[len(columns) or limits.settings :]:
        yield f"They also differ in {listed(others)}. --format csv has them all."
    yield from _group_blocks(formatter, numbers, limits)
    if behavior.effects:
        yield phrases.effect_table(formatter)
    yield from (f"Warning: {warning}" for warning in behavior.warnings)
    yield from phrases.conclusions(behavior)
    if closing := " ".join(_closing(behavior)):
        yield closing


def remarks(behavior: ComparedBehavior) -> Iterator[str]:
    """Yield what a user must be told when the table itself goes to a program or into a paper."""
    yield from _short_runs(behavior, SCREEN.names)
    yield from (f"Warning: {warning}" for warning in behavior.warnings)
    yield from phrases.conclusions(behavior)


def _introduction(behavior: ComparedBehavior) -> str:
    """Say what is compared, and at which step."""
    sentences = [phrases.what_is_compared(behavior)]
    longest = max((run.steps or 0 for run in behavior.counted), default=0)
    if behavior.shortest and not reached(behavior.at_step, longest):
        sentences.append(f'The run "{behavior.shortest}" stops there; --at-step chooses another step.')
    if behavior.metric == TRAINING_ELO.name:
        sentences.append(ELO_CAVEAT)
    return " ".join(sentences)


def _run_blocks(
    formatter: ScoreFormatter,
    runs: Sequence[ComparedRun],
    numbers: Mapping[str, int],
    columns: Mapping[str, str],
    most: int,
) -> Iterator[Block]:
    """Yield the table of the best `most` counted runs, with their `numbers` and the settings in `columns`."""
    behavior = formatter.behavior
    shown = runs if len(runs) <= most else behavior.best_first(runs, lambda run: run.value)[:most]
    any_reached = any(run.steps_to_target for run in runs)
    rows = []
    for run in shown:
        cells = _run_cells(formatter, run)
        # A sweep's settings take the room of all but the score and the steps to a target.
        cells = dict(list(cells.items())[:1]) if columns else cells
        if any_reached and behavior.stat != "steps-to-target":
            cells[phrases.target_title(behavior)] = (
                short_steps(run.steps_to_target) if run.steps_to_target else "-"
            )
        name = f"#{numbers[run.name]} " * (not columns) + run.name + " (lost)" * run.lost
        rows.append([name, *cells.values(), *(phrases.setting_value(run, key) for key in columns)])
    if rows:
        yield Table(["Run", *cells, *columns.values()], rows).without_empty_columns()
    # Of a run that is scored from its checkpoints or its status file, no curve was read.
    has_curves = any(run.score and run.score.source == "events" for run in runs)
    if has_curves and behavior.target is not None and behavior.stat != "steps-to-target" and not any_reached:
        yield (
            f"No counted run's curve reaches the target of {behavior.target:g} as a mean of "
            f"{WINDOWS_AT_TARGET} summary windows in a row."
        )
    if len(shown) < len(runs):
        yield f"These are the best {most} of {len(runs):,} counted runs. --format csv has them all."


def _run_cells(formatter: ScoreFormatter, run: ComparedRun) -> dict[str, str]:
    """Return a run's cells by heading."""
    behavior, metric, score = formatter.behavior, formatter.behavior.scored_by, run.score
    is_late = behavior.stat == "late" and not behavior.played
    rough = (
        f"from {score.source}" if is_late and metric.is_reward and score and score.source != "events" else ""
    )
    cells = {
        phrases.value_title(behavior): formatter.run_score(run),
        "95% interval": formatter.interval(run.low, run.high) or rough,
    }
    # Under self-play, each of reward and ELO is context for the other.
    if is_late and behavior.metric == TRAINING_ELO.name:
        cells["Reward"] = number(score.mean) if score else ""
    elif is_late and metric.is_reward:
        cells["ELO"] = "" if run.elo is None else TRAINING_ELO.format(run.elo)
    elif behavior.played and score:
        cells["Training reward"] = number(score.mean)
    cells["Lesson"] = " ".join(map(str, run.lessons.values()))
    cells["Steps by then"] = short_steps(run.to_step) if behavior.at_time and run.to_step else ""
    cells["Trained"] = "" if run.steps is None else short_steps(run.steps)
    cells["Steps/s"] = (
        "" if run.steps_per_second is None or behavior.played else f"{run.steps_per_second:,.0f}"
    )
    return cells


def _short_runs(behavior: ComparedBehavior, most: int) -> Iterator[str]:
    """Say how many runs each group lost, and name the lost and the uncounted, up to `most` a sentence."""

    def named(run: ComparedRun) -> str:
        is_short = run.lost or (
            behavior.at_step and not reached(run.steps, behavior.at_step) and not run.reached
        )
        return run.name + (f" ({short_steps(run.steps)})" if run.steps and is_short else "")

    # A group that is called after its one run is named by the sentences that follow.
    alone = {run.name for run in behavior.runs}
    yield from phrases.who_lost(
        behavior, (group for group in behavior.groups if group.name not in alone), most
    )
    if carried := [named(run) for run in behavior.counted if run.lost]:
        yield f"Ended early, so each counts {phrases.how_lost_runs_count(behavior)}: {listed(carried, most)}."
    by_reason: dict[str, list[str]] = {}
    same_logs: dict[str, list[str]] = {}
    for run in behavior.runs:
        if run.copy_of:
            same_logs.setdefault(run.copy_of, [run.copy_of]).append(run.name)
        elif run.left_out:
            by_reason.setdefault(run.left_out, []).append(named(run))
    for name, names in list(same_logs.items())[:most]:
        yield f"{listed(names, most)} have the same logs, and are taken as one run under the name {name}."
    for reason, names in list(by_reason.items())[:most]:
        yield f"Not counted ({reason}): {listed(names, most)}."
    copies = sum(len(names) - 1 for names in list(same_logs.values())[most:])
    if others := copies + sum(map(len, list(by_reason.values())[most:])):
        yield f"Also not counted: {counted(others, 'more run')}. --format csv gives each one's reason."
    if behavior.played and behavior.unscored:
        command = "match" if behavior.scored_by.from_matches else "evaluate"
        yield (
            f"To count the runs that have a policy but no result, run `hubruns {command}` again on all the "
            "runs, with the same options and --out file."
        )


def _setting_blocks(runs: Sequence[ComparedRun], names: Mapping[str, str]) -> Iterator[Block]:
    """Yield the runs' values of some settings. `names` has their short names, by key."""
    keys = list(names)
    if not keys:
        yield "Seeds and paths aside, the logs show no setting in which these runs differ."
    elif len(runs) <= _MOST_COLUMNS:
        rows = [[names[key], *(phrases.setting_value(run, key) for run in runs)] for key in keys]
        yield Table(("Setting", *(f"#{i}" for i in range(1, len(runs) + 1))), rows)
    else:
        yield Table(("Setting", "Values"), [[names[key], _values(key, runs)] for key in keys])


def _values(key: str, runs: Sequence[ComparedRun]) -> str:
    """List a setting's commonest values, each with its runs' numbers."""
    by_value: dict[str, list[int]] = {}
    for i, run in enumerate(runs, 1):
        value = "none given" if run.settings[key] is None else phrases.setting_value(run, key)
        by_value.setdefault(value, []).append(i)
    ordered = sorted(by_value.items(), key=lambda item: -len(item[1]))
    return listed((f"{value} ({_ranges(numbers)})" for value, numbers in ordered), _MOST_VALUES)


def _ranges(numbers: Iterable[int]) -> str:
    """Format ascending run numbers as "#1-4 #7", or only their count if that would be long."""
    spans: list[list[int]] = []
    for each in numbers:
        if spans and spans[-1][-1] == each - 1:
            spans[-1].append(each)
        else:
            spans.append([each])
    if len(spans) > _MOST_VALUES:
        return counted(sum(map(len, spans)), "run")
    return " ".join(f"#{span[0]}-{span[-1]}" if len(span) > 1 else f"#{span[0]}" for span in spans)


def _group_blocks(
    formatter: ScoreFormatter, numbers: Mapping[str, int], limits: TableLimits
) -> Iterator[Block]:
    """Yield the tables of groups and of tests, unless every group has only one run."""
    behavior = formatter.behavior
    groups = [group for group in behavior.groups if len(group.runs) > 1]
    if not groups:
        return
    # A group of one run only repeats that run's row, so many of them are left out.
    has_few_singles = len(behavior.numbered) <= 2 * len(groups) + 1
    groups = [group for group in behavior.numbered.values() if has_few_singles or len(group.runs) > 1]
    tests = sorted(behavior.differences, key=lambda test: test.p)[: limits.tests]
    tested = {name for test in tests for name in (test.group, test.against)}
    first = (groups if behavior.effects else sorted(groups, key=lambda g: -len(g.runs)))[: limits.groups]
    kept = tested | {g.name for g in first[: max(0, limits.groups - len(tested))]}
    shown = groups if len(groups) <= limits.groups else [g for g in groups if g.name in kept]
    labels = {group.name: f"G{i}" for i, group in behavior.numbered.items()}
    # With up to three runs, nothing is trimmed and the interquartile mean is the mean.
    trimmed = {g.name: g.iqm for g in shown if len(g.runs) > 3 and behavior.stat != "steps-to-target"}
    rows = [
        [
            f"{labels[group.name]} {formatter.title(group)}",
            (str(len(group.runs)) if behavior.effects else _ranges(map(numbers.__getitem__, group.runs)))
            + formatter.unscored(group),
            formatter.lost(group),
            formatter.reached(group),
            formatter.group_mean(group),
            "too few runs" if group.low is None else formatter.interval(*formatter.group_bounds(group)),
            formatter.value(trimmed.get(group.name)),
        ]
        for group in shown
    ]
    yield Table(
        ("Group", "Runs", "Lost", "Reached", "Mean", "95% interval", "IQM"), rows
    ).without_empty_columns()
    if len(shown) < len(groups):
        yield f"--format csv has all {len(groups):,} groups."
    table = Table(
        ("Test", "Differs in", "Diff.", "95% interval", "p", "P(beats)", "Verdict"),
        [
            [
                f"{labels[test.group]} - {labels[test.against]}",
                phrases.differs_in(test),
                formatter.difference(test),
                formatter.interval(*formatter.difference_bounds(test)),
                phrases.p_value(test.p),
                f"{test.improvement:.2f}",
                phrases.verdict(test),
            ]
            for test in behavior.differences
            if test in tests
        ],
    )
    if tests:
        yield table.without_empty_columns()
    if len(tests) < len(behavior.differences):
        yield f"These are the clearest of {len(behavior.differences)} tests. --format json has them all."


def _closing(behavior: ComparedBehavior) -> Iterator[str]:
    """Yield sentences on how to read the tests, or on why there are none."""
    large = [group for group in behavior.groups if len(group.runs) >= MIN_RUNS]
    baseline = next((group for group in behavior.groups if group.verdict == "baseline"), None)
    yield from phrases.methods(behavior)
    if not behavior.counted:
        yield f"No run has a score{'' if behavior.at_own_ends else ' there'}, so nothing is compared."
    elif behavior.played_itself:
        yield "Play the policies against each other with `hubruns match`, and compare them with --matches."
    elif behavior.differences:
        yield "P(beats) is the chance that a run of the first group beats one of the second."
        if any(test.verdict == "unclear" for test in behavior.differences):
            yield '"Unclear" does not mean equal: the interval says how large the difference could be.'
    elif behavior.effects:
        yield "The best run is partly the luckiest: train its settings again before you quote its score."
    elif baseline and baseline not in large and large:
        yield f"Nothing can be concluded: the baseline has under {MIN_RUNS} counted runs."
    elif len(large) > 1:
        yield (
            f"With over {MOST_PAIRED_GROUPS} groups, no pairs are tested."
            if len(large) > MOST_PAIRED_GROUPS
            else "No two groups differ in just one setting."
        )
        yield "Name a group or a run with --baseline to test the others against it."
    elif len(behavior.runs) > 1 and (len(behavior.groups) > 1 or not large):
        yield (
            f"Nothing can be concluded about settings: that takes {MIN_RUNS} or more runs on each side, "
            "since seeds alone make runs differ. A run's interval covers only its own episodes' noise."
        )
    if not behavior.differences and FOLDER in behavior.runs[0].settings and len(large) < 2:
        yield "Folders are kept apart; --group-by SETTING or --group pools their runs."
    elif any(len(group.runs) > 1 for group in behavior.groups) and not behavior.effects:
        yield "Logs do not show the Unity scene. If a group's runs differ there, part them with --group."
