"""Text about a run or behavior that `show`, `watch`, `advise`, model cards and sites share."""

from hubruns.analyze import environments
from hubruns.analyze.lessons import lesson_starts
from hubruns.analyze.score import initial_elo, misses_group_reward, reward_windows
from hubruns.analyze.timeline import effort, is_untrained
from hubruns.analyze.trend import MIN_WINDOWS
from hubruns.analyze.windows import Windows, windows
from hubruns.core.codes import look_up
from hubruns.core.run import (
    DEFAULT_ELO,
    ELO,
    Behavior,
    EarlierPolicy,
    Finding,
    PlayedScore,
    Run,
    Score,
    Trend,
)
from hubruns.core.wording import counted, duration, number, short_steps

ELO_CAVEAT = (
    "Under self-play, reward does not measure strength. ELO is earned against the run's own past, "
    "so it does not say who would beat whom."
)
_SOURCES = {"events": "event files", "timers": "the timers' last window", "checkpoints": "late checkpoints"}
_ENDINGS = {
    "running": ", and is still training",
    "stopped": ", short of its max_steps",
    "died": ", where its logs break off",
}
_UNCLEAR = "Its curve allows no clear verdict."
_AFTER_LEARNING = {"flat": ", and has levelled off", "falling": ", but has lately lost some of that"}


def reward_name(score: Score) -> str:
    """Return "group reward" or "reward", whichever the score is the mean of."""
    return "group reward" if score.signal == "group_reward" else "reward"


def score_text(score: Score) -> str:
    """Format a score as "12.30 +/- 4.50", or as the mean alone if its deviation is unknown."""
    return number(score.mean) + ("" if score.std is None else f" +/- {number(score.std)}")


def score_basis(score: Score) -> str:
    """Describe the episodes, the steps and the kind of log that a score was measured on."""
    if score.source == "checkpoints":
        return "training episodes; the median of the late checkpoints, a rough figure"
    episodes = "training episodes" if score.episodes is None else counted(score.episodes, "training episode")
    if score.from_step is None or score.to_step is None:
        return f"{episodes}, from {_SOURCES[score.source]}"
    first, last = short_steps(score.from_step), short_steps(score.to_step)
    steps = f"step {first}" if first == last else f"steps {first} to {last}"
    return f"{episodes} at {steps}, from {_SOURCES[score.source]}"


def score_row(score: Score) -> tuple[str, str]:
    """Return a table row (label, text) that gives a score and what it was measured on."""
    return f"Mean {reward_name(score)}", f"{score_text(score)} over {score_basis(score)}"


def score_doubt(run: Run, behavior: Behavior) -> str | None:
    """Return the warning to publish beside a behavior's score, or None if it needs none."""
    if misses_group_reward(behavior):
        return "It comes from checkpoints, which leave out the team's group rewards."
    codes = [finding.code for finding in run.findings if finding.behavior == behavior.name]
    if behavior.earlier_policy:  # Its score is of the episodes around its step, whatever came later.
        codes = [code for code in codes if code != "episodes-stopped" and not look_up(code).skews_score]
    return next(filter(None, (look_up(code).score_doubt for code in codes)), None)


UNKNOWN_POLICY = "The policy file is none that this training saved, so the logs hold no score of it."


def policy_origin(policy: EarlierPolicy) -> str:
    """Say which checkpoint a run's policy file is, when it is not the final one."""
    if policy.is_leftover:
        return (
            f"{policy.file} is a copy of {policy.checkpoint.file}, which is no checkpoint of this training."
        )
    return f"{policy.file} is the checkpoint of step {policy.checkpoint.steps:,}, not the final policy."


def policy_rows(policy: EarlierPolicy | None, played: PlayedScore | None) -> list[tuple[str, str]]:
    """Return table rows (label, text) about the policy file, as opposed to the end of training.

    Args:
        policy: The checkpoint that the file is, if it is not the final one.
        played: The score that the author measured by playing the file, from its model card.
    """
    rows = []
    if policy:
        result = "The logs hold no score of it."
        if policy.elo is not None:
            result = f"Its training ELO was {policy.elo:.2f}."
        elif score := policy.score:
            result = f"Its mean {reward_name(score)} is {score_text(score)} over {score_basis(score)}."
        rows.append(("Policy", f"{policy_origin(policy)} {result} The other figures are of the whole run."))
    if played:
        score = Score(played.mean, "events", played.signal, played.std)
        both = " It played both teams, so this does not tell how strong it is." if played.self_play else ""
        rows.append(
            (
                f"Played {reward_name(score)}",
                f"{score_text(score)} over {counted(played.episodes, 'evaluation episode')}: the author's "
                f"own measurement, from the model card.{both}",
            )
        )
    return rows


def interval(low: float | None, high: float | None) -> str:
    """Format an interval as "1.00 to 2.00", or return "" if either end is unknown."""
    return "" if low is None or high is None else f"{number(low)} to {number(high)}"


def elo_gain(behavior: Behavior) -> str:
    """Describe the change in training ELO since its start, and the value on boards if that differs."""
    start = initial_elo(behavior)
    assumed = "" if "self_play.initial_elo" in behavior.settings else "the default "
    gain = (behavior.elo or 0) - start
    moved = f"; {DEFAULT_ELO + gain:.0f} on boards, which start every run at {DEFAULT_ELO:g}"
    return f"{gain:+.0f} from {assumed}{start:g}{'' if start == DEFAULT_ELO else moved}"


def facts(run: Run, behavior: Behavior, score_of: str = "", steps_of: str = "") -> list[tuple[str, str]]:
    """Return table rows for the Deep RL course's score, benchmark, steps and training time, where known.

    `score_of` is appended to the score's label, and `steps_of` to those of the steps and the time.
    """
    rows = []
    if (course_score := environments.course_score(behavior)) is not None:
        rows.append(
            (
                f"Course score{score_of}",
                f"{number(course_score)} (mean minus deviation, as the Deep RL course counts)",
            )
        )
    if (benchmark := environments.benchmark(behavior)) and behavior.elo is None:
        env = environments.spelled(behavior.name)
        condition = ", if this is that environment unchanged" if benchmark.conditional else ""
        rows.append(("Benchmark", f"{benchmark.reward:g} ({benchmark.label} for {env}{condition})"))
    if behavior.steps is not None:
        planned = behavior.settings.get("max_steps")
        configured = f" of {planned:,} configured" if isinstance(planned, int) else ""
        rows.append((f"Steps{steps_of}", f"{behavior.steps:,}{configured}"))
    if spent := effort(run, behavior):
        launches = f" in {spent.launches} launches" if spent.launches > 1 else ""
        rows.append(
            (f"Training time{steps_of}", f"{duration(spent.seconds)}{launches}, {spent.speed:,.0f} steps/s")
        )
    return rows


def lesson_changes(run: Run, behavior: Behavior) -> list[tuple[int, str]]:
    """Return the step and a short label of each change of curriculum lesson, to mark on a curve."""
    return [
        (start.step, f"{start.parameter}: lesson {start.lesson}") for start in lesson_starts(run, behavior)
    ]


def versions(run: Run) -> str:
    """List the software that trained the run, as names with their versions."""
    return ", ".join(f"{name} {version}" for name, version in run.versions.items())


def finding_message(run: Run, finding: Finding) -> str:
    """Return a finding's message, after its behavior's name if the run has several behaviors."""
    return (
        f"{finding.behavior}: {finding.message}"
        if finding.behavior and len(run.behaviors) > 1
        else finding.message
    )


def scored_windows(behavior: Behavior) -> Windows:
    """Return the windows of the curve that a behavior is judged by: its ELO, or else its reward."""
    return reward_windows(behavior) if behavior.elo is None else windows(behavior, ELO)


def trend_word(run: Run, behavior: Behavior) -> str:
    """Sum up the curve in a word or two, such as "rising" or "collapsed". It is "" if that is unclear."""
    if (trend := behavior.trend) is None:
        return "untrained" if run.state != "running" and is_untrained(run, behavior) else ""
    falls = "falling" if trend.signal == "elo" else "collapsed"
    words = {"collapsed": falls, "no-learning": "no learning", "still-improving": "rising"}
    return words.get(trend.verdict, "" if trend.direction == "unclear" else trend.direction)


def headline(run: Run, behavior: Behavior) -> str:
    """Give a behavior's one score, and the verdict on its training."""
    if behavior.elo is not None:
        score = f"a training ELO of {behavior.elo:.0f}"
    elif behavior.score:
        rough = "about " if behavior.score.source == "checkpoints" else ""
        score = f"a mean {reward_name(behavior.score)} of {rough}{number(behavior.score.mean)}"
    else:
        score = "no score"
    after = f" after {short_steps(behavior.steps)} steps" if behavior.steps else ""
    first = f"{behavior.name} has {score}{after}{_ENDINGS.get(run.state, '')}."
    return first if behavior.elo is None and behavior.score is None else f"{first} {verdict(run, behavior)}"


def verdict(run: Run, behavior: Behavior) -> str:
    """Say in a sentence how the training went or, if it is running, how it is going.

    Where the findings doubt the score, they doubt its curve too, and the sentence gives that doubt.
    """
    running, trend = run.state == "running", behavior.trend
    doubt = score_doubt(run, behavior) if behavior.score and behavior.elo is None else None
    if doubt and not (trend and trend.verdict in ("collapsed", "no-learning")):
        return doubt
    if trend and trend.partial:
        part = "Since the rating was reset" if trend.signal == "elo" else "In the last lesson reached"
        sentence = _of_trend(trend, running)
        return f"{part}, {sentence[0].lower()}{sentence[1:]}"
    if trend:
        return _of_trend(trend, running)
    if len(points := scored_windows(behavior)) >= MIN_WINDOWS:
        return _UNCLEAR
    if running:
        return "It is too early to tell whether it is learning."
    if is_untrained(run, behavior):
        return look_up("untrained").meaning
    if points:
        return "Its curve has too few points for a verdict."
    return "Without its curve, the logs cannot tell whether it learned."


def _of_trend(trend: Trend, running: bool) -> str:
    """Put a trend's verdict into words."""
    rated = trend.signal == "elo"
    if trend.verdict == "collapsed":
        if rated:
            return "Its ELO has fallen far."
        step = short_steps((trend.peak.from_step + trend.peak.to_step) / 2)
        return f"It collapsed, from {number(trend.peak.value)} near step {step}."
    if trend.verdict == "no-learning":
        return f"It shows no sign of learning{' so far' if running else ''}."
    if trend.verdict == "still-improving":
        return "It is still improving." if running else "It was still improving at the end."
    if trend.verdict == "unclear":
        return _UNCLEAR
    return f"{'Its ELO rose' if rated else 'It learned'}{_AFTER_LEARNING.get(trend.direction, '')}."
