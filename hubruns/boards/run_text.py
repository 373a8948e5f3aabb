"""The output of `hubruns show` for one run or many, as report blocks and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from hubruns.analyze import environments, settings
from hubruns.analyze.findings.weights import better_checkpoint_advice, better_checkpoint_commands
from hubruns.analyze.lessons import LessonStart, last_lessons, lesson_starts
from hubruns.analyze.metric import EVALUATED_REWARD, REWARD, TRAINING_ELO, Metric, metric_named
from hubruns.analyze.score import custom_curves
from hubruns.analyze.timeline import launched_with, threaded_seconds, time_profile
from hubruns.analyze.trend import better_checkpoint
from hubruns.core.board import RunStanding
from hubruns.core.run import Behavior, Checkpoint, Run, Score, Timing
from hubruns.core.wording import counted, duration, number, short_steps
from hubruns.report import phrases
from hubruns.report.blocks import Block, Bullets, Commands, Heading, Table
from hubruns.report.sparkline import sparkline
from hubruns.sources.policy_files import set_aside

# The most items in one row of text, with details and without. JSON has them all.
_MAX_LISTED, _FEW_LISTED = 50, 3
# In characters, for one run and for each of many.
_CURVE_WIDTH, _SHORT_CURVE_WIDTH = 30, 10


def run_blocks(run: Run, standings: Sequence[RunStanding] = (), details: bool = False) -> Iterator[Block]:
    """Yield a run's score and verdict, its facts with its rank in `standings`, and its findings.

    `details` adds the checkpoints, the versions and the time profile.
    """
    yield Heading(run.name + (f" @ {run.revision[:7]}" if run.revision else ""))
    shared = [*run_rows(run, details), *(("Standing", standing_sentence(each)) for each in standings)]
    alone = len(run.behaviors) == 1
    for behavior in run.behaviors:
        yield phrases.headline(run, behavior)
        rows = [*_curve_row(behavior), *behavior_rows(run, behavior, details)]
        yield Table((), rows + shared if alone else rows)
    if not alone:
        yield Table((), shared)
    if any(behavior.elo is not None for behavior in run.behaviors):
        yield phrases.ELO_CAVEAT
    if run.findings:
        yield from _findings(run)


def _curve_row(behavior: Behavior) -> Iterator[tuple[str, str]]:
    """Yield the table row with the behavior's small curve and the steps that it spans, if it has one."""
    points = phrases.scored_windows(behavior)
    if line := sparkline(points, _CURVE_WIDTH):
        yield "Curve", f"{line} steps {short_steps(points.steps[0])} to {short_steps(points.steps[-1])}"


def _findings(run: Run) -> Iterator[Block]:
    """Yield the table of findings, then the commands that publish any better checkpoint."""
    rows: list[tuple[str, str]] = []
    commands: list[Block] = []
    behaviors = {behavior.name: behavior for behavior in run.behaviors}
    for finding in run.findings:
        advice, behavior = finding.advice, behaviors.get(finding.behavior or "")
        better = finding.code == "better-checkpoint" and behavior and better_checkpoint(behavior)
        if better and behavior and (lines := better_checkpoint_commands(run, behavior, run.origin)):
            advice = better_checkpoint_advice(better[0])
            commands += (f"To publish {better[0].file} as the policy:", Commands(lines))
        rows.append((finding.severity, f"{phrases.finding_message(run, finding)} {advice} [{finding.code}]"))
    yield Table((), rows)
    yield from commands


def overview_blocks(runs: Sequence[tuple[Run, Sequence[RunStanding]]]) -> Iterator[Block]:
    """Yield a line for each behavior of each run with its standings, and then the warnings and errors."""
    rows = [
        _overview_row(run, behavior, standings)
        for run, standings in runs
        for behavior in run.behaviors or (Behavior(""),)
    ]
    headers = list(dict.fromkeys(header for row in rows for header in row))
    if len(names := {row["Behavior"] for row in rows} - {""}) == 1:
        headers.remove("Behavior")
    yield Heading(counted(len(runs), "run") + (f" of {min(names)}" if len(names) == 1 else ""))
    cells = [[row.get(header, "") for header in headers] for row in rows]
    yield Table(headers, cells, one_line=True).without_empty_columns()
    grave = [
        f"{run.name}: {phrases.finding_message(run, finding)} [{finding.code}]"
        for run, _ in runs
        for finding in run.findings
        if finding.severity != "note"
    ]
    if grave:
        yield Heading("Warnings", level=3)
        yield Bullets(grave)
    if any(behavior.elo is not None for run, _ in runs for behavior in run.behaviors):
        yield phrases.ELO_CAVEAT


def _overview_row(run: Run, behavior: Behavior, standings: Sequence[RunStanding]) -> dict[str, str]:
    """Return the cells of a behavior's line among many, by their headers."""
    score = "-"
    if behavior.elo is not None:
        score = f"ELO {behavior.elo:.0f}"
    elif behavior.score:
        score = number(behavior.score.mean)
    row = {
        "Run": run.name + (f" ({run.state})" if run.state in ("running", "died") else ""),
        "Behavior": behavior.name,
        "Steps": "" if behavior.steps is None else short_steps(behavior.steps),
        "Score": score,
        "Curve": sparkline(phrases.scored_windows(behavior), _SHORT_CURVE_WIDTH),
        "Trend": phrases.trend_word(run, behavior),
    }
    for each in standings:
        if each.env == behavior.name and each.rank is not None:
            doubt = " (provisional)" if each.provisional else ""
            row[f"Rank by {_metric(each).noun}"] = f"{each.rank:,} of {each.of:,}{doubt}"
    return row


def run_json(run: Run, standings: Sequence[RunStanding] = ()) -> dict[str, Any]:
    """Return a run as the JSON object that docs/formats.md describes."""
    return {
        "name": run.name,
        "repo": run.repo,
        "revision": run.revision,
        "run_id": run.run_id,
        "state": run.state,
        "behaviors": [
            {
                "name": behavior.name,
                "trainer": behavior.trainer,
                "steps": behavior.steps,
                "elo": behavior.elo,
                "score": behavior.score and asdict(behavior.score),
                "checkpoints": [asdict(checkpoint) for checkpoint in behavior.checkpoints],
                "final_checkpoint": (final := behavior.final_checkpoint) and asdict(final),
                "highest_reward_checkpoint": (highest := behavior.highest_reward_checkpoint)
                and asdict(highest),
                "settings": dict(behavior.settings),
                **_analysis_json(run, behavior),
            }
            for behavior in run.behaviors
        ],
        "timing": run.timing
        and {"total_seconds": run.timing.total_seconds, "phases": dict(time_profile(run.timing))},
        "lessons": dict(run.lessons),
        "versions": dict(run.versions),
        "findings": [asdict(finding) for finding in run.findings],
        "standings": [asdict(each) for each in standings],
    }


def _analysis_json(run: Run, behavior: Behavior) -> dict[str, Any]:
    """Return the keys of a behavior's JSON that docs/formats.md describes."""
    target, better = environments.benchmark(behavior), better_checkpoint(behavior)
    return {
        "verdict": behavior.trend.verdict if behavior.trend else "unclear",
        "target": target.reward if target else None,
        "meets_target": environments.meets_target(behavior),
        "course_score": environments.course_score(behavior),
        "better_checkpoint": better and asdict(better[0]),
        "earlier_policy": behavior.earlier_policy and asdict(behavior.earlier_policy),
        "played": behavior.played and asdict(behavior.played),
        "lesson_starts": [asdict(start) for start in lesson_starts(run, behavior)],
        "setting_changes": [asdict(change) for change in behavior.setting_changes],
        "custom_curves": {tag: late.mean for tag, late in custom_curves(behavior).items()},
    }


def run_rows(run: Run, details: bool = True) -> list[tuple[str, str]]:
    """Return table rows (label, text) about the run as a whole. `details` are versions and time profile."""
    rows = [
        ("Run id", run.run_id if details or run.run_id != run.name else None),
        ("Versions", phrases.versions(run) if details else None),
        ("Lessons", _join_limited(_lessons(run), ", ", details)),
        (_launch_label(run), _launch_time(run, run.timing) if details and run.timing else None),
    ]
    return [(label, value) for label, value in rows if value]


def behavior_rows(run: Run, behavior: Behavior, details: bool = True) -> Iterator[tuple[str, str]]:
    """Yield table rows (label, text) about one behavior. `details` are its checkpoints."""
    yield "Behavior", behavior.name + (f" ({behavior.trainer})" if behavior.trainer else "")
    if behavior.elo is not None:
        yield "Training ELO", f"{behavior.elo:.2f} ({phrases.elo_gain(behavior)})"
    if score := behavior.score:
        yield f"Mean {phrases.reward_name(score)}", phrases.score_text(score)
        yield "Measured on", phrases.score_basis(score)
        if bounds := phrases.interval(score.low, score.high):
            yield "95% interval", bounds
    else:
        yield "Mean reward", "no score"
    yield from phrases.policy_rows(behavior.earlier_policy, behavior.played)
    if behavior.has_unknown_policy:
        yield "Policy", phrases.UNKNOWN_POLICY
    yield from phrases.facts(run, behavior)
    if details and behavior.checkpoints:
        yield "Checkpoints", "; ".join(_checkpoint_facts(behavior))
    if details and (left := set_aside(run.discarded, behavior.name)):
        yield "Other files", left
    if starts := lesson_starts(run, behavior):
        yield "Lessons began", _join_limited([_lesson_start(start) for start in starts], "; ", details)
    if custom := custom_curves(behavior):
        yield (
            "Custom curves",
            _join_limited([_custom_curve(behavior, *each) for each in custom.items()], ", ", details),
        )
    main = settings.short_names(key for key in settings.MAIN if key in behavior.settings)
    if main:
        yield (
            "Settings",
            ", ".join(f"{name}={settings.spell(behavior.settings[key])}" for key, name in main.items()),
        )


def _join_limited(items: Sequence[str], separator: str, details: bool) -> str:
    """Join the first items, and count the rest."""
    most, where = (_MAX_LISTED, "") if details else (_FEW_LISTED, " (see --details)")
    more = [f"and {len(items) - most:,} more{where}"] if len(items) > most else []
    return separator.join([*items[:most], *more])


def _lessons(run: Run) -> list[str]:
    """Describe the curriculum lesson that each environment parameter ended in."""
    last = last_lessons(run)
    return [
        f"{name} {lesson} (of 0 to {last[name]})" if name in last else f"{name} {lesson}"
        for name, lesson in run.lessons.items()
    ]


def _lesson_start(start: LessonStart) -> str:
    """Describe the step by which a curriculum lesson had begun."""
    name = f" ({start.name[:50]})" if start.name else ""
    return f"{start.parameter} {start.lesson}{name} by step {start.step:,}"


def _custom_curve(behavior: Behavior, tag: str, late: Score) -> str:
    """Format a custom curve's late mean, with its last step if it ended before 90% of training."""
    ended_early = (late.to_step or 0) < 0.9 * (behavior.steps or 0)
    return f"{tag} {number(late.mean)}" + (
        f" (until step {short_steps(late.to_step or 0)})" if ended_early else ""
    )


def _checkpoint_facts(behavior: Behavior) -> Iterator[str]:
    """Yield short phrases on the checkpoints: how many, the final one, and the best."""

    def reward(checkpoint: Checkpoint) -> str:
        return ("" if checkpoint.reward is None else f"{checkpoint.reward:.4f} ") + f"at {checkpoint.steps:,}"

    yield str(len(behavior.checkpoints))
    if any(checkpoint.exists is not None for checkpoint in behavior.checkpoints):
        yield f"{sum(bool(checkpoint.exists) for checkpoint in behavior.checkpoints)} with their file"
    if behavior.final_checkpoint:
        yield f"final {reward(behavior.final_checkpoint)}"
    elif behavior.checkpoints[-1].exists:
        yield f"newest {behavior.checkpoints[-1].file}"
    # Where there is a curve, it tells which checkpoint is better, and the findings say so.
    if not behavior.curves and (highest := behavior.highest_reward_checkpoint):
        yield f"highest {reward(highest)} (each rests on few episodes)"


def _launch_label(run: Run) -> str:
    """Label the launch that the timers are from. It may be an earlier one, as a killed launch writes none."""
    ended = run.timing.ended if run.timing else None
    later = ended and any(events.started > ended for events in run.newest_events.values())
    return "Earlier launch" if later else "Last launch"


def _launch_time(run: Run, timing: Timing) -> str:
    """Describe how long the timed launch took, and the share of each phase."""
    flags = "".join(
        f", {word}"
        for flag, word in (("resume", "resumed"), ("inference", "inference"))
        if launched_with(run, flag)
    )
    phases = time_profile(timing)
    total = sum(seconds for _, seconds in phases)
    shares = ", ".join(
        f"{phase} {seconds / total:.0%}" for phase, seconds in phases if seconds >= 0.005 * total
    )
    threaded = (
        f"; beside that, {duration(seconds)} in trainer threads"
        if (seconds := threaded_seconds(timing.tree))
        else ""
    )
    return f"{duration(timing.total_seconds)}{flags}: {shares}{threaded}".removesuffix(": ")


def _metric(standing: RunStanding) -> Metric:
    """Return the metric by which a standing is ranked."""
    return EVALUATED_REWARD if standing.evaluated else metric_named(standing.metric or REWARD.name)


def standing_sentence(standing: RunStanding) -> str:
    """Say what rank a run has and by which metric, or why it has none."""
    env = standing.env
    if standing.rank is None or standing.of is None:
        return f"Not on the {env} board. {standing.reason} {standing.fix}"
    metric = _metric(standing)
    by_play = metric.from_matches or metric.evaluated
    kind = "player" if metric.from_matches else f"{'evaluated' if metric.evaluated else 'stored'} {env} run"
    # A score from the logs is printed above the standing already.
    value = f" ({metric.format(standing.value)})" if by_play and standing.value is not None else ""
    if standing.percentile is None and by_play:
        return f"It is alone on the {env} board by {metric.noun}{value}."
    if standing.percentile is None:
        return f"The only {kind}. For its rank, run `hubruns fetch --env {env}` first."
    sentence = (
        f"Rank {standing.rank:,} of {counted(standing.of, kind)} by {metric.noun}{value}, "
        f"ahead of {standing.percentile}% of the others"
    )
    if standing.provisional:
        sentence += " (provisional)"
    if metric is TRAINING_ELO:
        sentence += ". That is no measure of strength; for its place in a league, add --matches."
    return sentence
