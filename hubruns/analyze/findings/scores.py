"""Findings on a behavior's score: why it is missing, old, skewed, contradicted or under its target."""

import math
from collections.abc import Iterator

from hubruns.analyze import environments
from hubruns.analyze.findings import advice
from hubruns.analyze.score import late_checkpoint_rewards, misses_group_reward, pool, reward_gauge
from hubruns.analyze.skew import skew
from hubruns.analyze.timeline import (
    curves_end,
    elo_stopped_at,
    episodes_stopped_at,
    launched_with,
    learned_until,
)
from hubruns.analyze.windows import Windows, windows
from hubruns.core.codes import finding, look_up
from hubruns.core.run import GROUP_REWARD, REWARD, Behavior, Checkpoint, Finding, Run, Score
from hubruns.core.wording import counted, number, short_steps

# The timers repeat the events' last window, so this share of the level is already too much between them.
TIMERS_SHARE = 0.1
# A checkpoint's reward may be that of one episode, so it disagrees only past this share of the level,
CHECKPOINT_SHARE = 0.5
# and past this many deviations of the episodes around it.
CHECKPOINT_DEVIATIONS = 3
# Beside a window of many episodes the checkpoint is the noisier value, so it gets more room.
FEW_EPISODES, MANY_EPISODES_SHARE = 10, 0.75
# Sums are rounded to 32 bits.
_ROUNDING = 1e-3
_CHECK_FILES = "Check that all the files are one run's, as the trainer wrote them, or evaluate the policy."
_BEFORE_SUMMARY = "it stopped before its first summary"
_TRAIN_LONGER = "Train for more than summary_freq steps, or lower summary_freq."


def scores(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield the findings on a score that is missing, has no curves behind it, or omits the group reward."""
    if behavior.steps == 0 and not behavior.curves:
        yield finding(
            "never-trained",
            "Training stopped at step 0, so the policy is untrained.",
            "Check that the agents request decisions, then train again.",
        )
    elif behavior.score is None:
        yield finding("no-score", *_why_no_score(run, behavior))
    elif _stopped_before_summary(run, behavior):
        yield finding("events-end-early", f"The trainer left no curve: {_BEFORE_SUMMARY}.", _TRAIN_LONGER)
    elif behavior.curves and curves_end(behavior) < (behavior.steps or 0) / 2:
        damaged = any(look_up(each.code).event_damage or each.severity == "error" for each in run.findings)
        yield finding(
            "events-end-early",
            f"The curves end at step {curves_end(behavior):,} of {behavior.steps:,}.",
            "The later launches' event files are missing or damaged."
            if damaged
            else "Add the event files of the later launches.",
        )
    if misses_group_reward(behavior):
        zero = ", so a reward of 0 is normal" if behavior.score and behavior.score.mean == 0 else ""
        yield finding(
            "individual-reward-only",
            f"The score comes from checkpoints, which leave out a team's group rewards, such as goals{zero}.",
            _how_to_get_rewards(run, behavior, "to see the group reward"),
        )


def stopped_curves(behavior: Behavior) -> Iterator[Finding]:
    """Yield `episodes-stopped` or else `elo-ends-early`, if that curve ended while training went on."""
    end = short_steps(curves_end(behavior))
    if (last := episodes_stopped_at(behavior)) is not None:
        yield finding(
            "episodes-stopped",
            f"No episode ended after step {short_steps(last)}, though training went on to step {end}, so "
            "nothing measures the final policy.",
            "Watch whether the agents are stuck or never fail, and give them a Max Step.",
        )
    elif (last := elo_stopped_at(behavior)) is not None:
        yield finding(
            "elo-ends-early",
            f"ELO was last logged at step {short_steps(last)}, though training went on to step {end}, so "
            "it does not rate the final policy.",
            "Games that time out are not rated. Check that games still end, and that self_play stayed on.",
        )


def below_target(run: Run, behavior: Behavior, improving: bool) -> Iterator[Finding]:
    """Yield `below-target` if the score misses its benchmark. `improving` means reward still rose."""
    score, target = behavior.score, environments.benchmark(behavior)
    if score is None or target is None or environments.meets_target(behavior) is not False:
        return
    close = score.mean >= 0.8 * target.reward and (score.high or score.mean) >= target.reward
    near = ", though that is within the score's 95% interval" if close else ""
    env = environments.spelled(behavior.name)
    if improving:
        fix = "Reward was still rising, so more training may close the gap."
    else:
        fix = "`hubruns advise` shows what goes with better scores in other runs."
    under = f"score of {number(score.mean)} is under {target.phrase} of {target.reward:g}"
    if target.conditional:
        message = f"If this is Unity's {env} environment, unchanged, the {under}{near}."
    else:
        message = f"The {under} for the unchanged {env} environment{near}."
    yield finding("below-target", message, fix)


def without_behaviors(run: Run) -> Iterator[Finding]:
    """Yield the finding that says why a run has no behavior, unless an error in its files already does."""
    if run.behaviors or any(each.severity == "error" for each in run.findings):
        return
    if run.events_left_out:
        message = "Its other logs hold no checkpoint or reward, so there is no score."
        yield finding("no-score", message, advice.get_events(run, None, "to see one"))
    elif run.status_file and run.status_lists_checkpoints:
        yield finding(
            "never-trained",
            "The status file lists no checkpoint and there is no curve: no training was saved.",
            "Check that the Unity scene connects to the trainer, then train again.",
        )
    elif run.newest_events:
        yield finding("no-score", f"The trainer left no score: {_BEFORE_SUMMARY}.", _TRAIN_LONGER)
    elif not run.findings:
        yield finding(
            "no-score",
            "These logs hold no checkpoint, curve or reward, so there is no score.",
            advice.get_events(run, None, "to see one")
            if run.status_file
            else "Give the run's whole folder, with its status file and event files.",
        )


def _why_no_score(run: Run, behavior: Behavior) -> tuple[str, str]:
    """Return the message and the advice of `no-score`."""
    if _stopped_before_summary(run, behavior):
        return f"The trainer left no score: {_BEFORE_SUMMARY}.", _TRAIN_LONGER
    if behavior.curves:
        return (
            f"There is no score: no episode ended in {short_steps(curves_end(behavior))} logged steps.",
            "Train until episodes have ended, or give the agents a Max Step.",
        )
    message = "No checkpoint, timer or curve recorded a finished episode's reward, so there is no score."
    return message, advice.get_events(run, behavior.name, "to see one")


def _how_to_get_rewards(run: Run, behavior: Behavior, purpose: str) -> str:
    """Advise how to get reward curves that reach the end of training. `purpose` ends the sentence."""
    if _stopped_before_summary(run, behavior):
        return f"Train past the first summary {purpose}."
    if behavior.curves:
        return f"The curves must reach the end of training {purpose}."
    return advice.get_events(run, behavior.name, purpose)


def _stopped_before_summary(run: Run, behavior: Behavior) -> bool:
    """Return whether the behavior has no curve because it stopped before its first summary was written."""
    if behavior.curves or behavior.gauges:
        return False
    if behavior.summary_freq:
        return behavior.steps is not None and behavior.steps <= behavior.summary_freq
    return behavior.name in run.newest_events and len({c.steps for c in behavior.checkpoints}) <= 1


def skewed(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `resume-dip` or `inference-score` if such windows move the score by enough to matter."""
    found = skew(run, behavior)
    if found is None or behavior.score is None:
        return
    steady = "unknown" if found.steady is None else number(found.steady)
    if found.code == "inference-score":
        yield finding(
            "inference-score",
            f"With the launch that learned nothing, the score is {number(behavior.score.mean)}. "
            f"Without it, it is {steady}.",
            "Evaluate the policy, or train for a fifth more steps. Run --inference on a copy of the folder.",
        )
    elif outlier := found.outlier:
        kind = "dip" if outlier.value < behavior.score.mean else "spike"
        yield finding(
            "resume-dip",
            f"The score includes a {kind} to {number(outlier.value)} at step {short_steps(outlier.step)}, "
            f"the first window after a resume. The other late windows average {steady}.",
            "Only short episodes can end in that window, so it says little of the policy."
            if outlier.step != behavior.score.to_step
            else "Only short episodes can end in that window. Later windows would show whether it lasts.",
        )
    else:
        yield finding(
            "resume-dip",
            f"The score is that of the first window after a resume. Before it, the reward was {steady}.",
            advice.get_events(run, behavior.name, "for a score from more windows"),
        )


def without_learning(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `score-without-learning` if the score includes a launch that made no policy update."""
    score = behavior.score
    if score is None or score.to_step is None:
        return
    learned = learned_until(behavior)
    if learned is not None and score.to_step > learned:
        yield finding(
            "score-without-learning",
            f"The score includes episodes after step {learned:,}, from a launch that made no policy "
            "update, such as an inference launch.",
            "Read it as the saved policy's play, not as further training.",
            "warning" if launched_with(run, "inference") else None,
        )
    # An old run's CSV file lacks the losses unless they came in its first window.
    elif learned is None and any(launch.started for launch in behavior.launches):
        yield finding(
            "score-without-learning",
            "The score rests on launches that logged no policy update.",
            "Unless they ran with --inference, train for more than buffer_size steps.",
        )


def agreement(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `inconsistent-logs` for impossible values, and `sources-disagree` if the logs differ."""
    if contradiction := next(_contradictions(behavior), None):
        message = f"No trainer writes this: {contradiction}."
        yield finding("inconsistent-logs", message, "Use the logs as the trainer wrote them.")
    score = behavior.score
    if score is None or score.source == "checkpoints":
        return
    if score.source == "timers":
        other = _checkpoints_against_timers(behavior, score)
        episodes = "" if score.episodes is None else f" ({counted(score.episodes, 'episode')})"
        source = f"the timers' last window{episodes}"
    else:
        other = _timers_against_events(run, behavior, score) or _checkpoints_against_events(behavior)
        source = "the event files"
    if other:
        message = f"The score of {number(score.mean)} comes from {source}, but {other}."
        yield finding("sources-disagree", message, _CHECK_FILES)


def _contradictions(behavior: Behavior) -> Iterator[str]:
    """Describe each impossible value in the gauges, the checkpoints and the reward curves."""
    for name, gauge in behavior.gauges.items():
        if gauge.value is None or gauge.low is None or gauge.high is None:
            continue
        slack = _ROUNDING * abs(gauge.value)
        if not gauge.low - slack <= gauge.value <= gauge.high + slack:
            yield (
                f"the timers' {name[:100]} is {number(gauge.value)}, outside its own range of "
                f"{number(gauge.low)} to {number(gauge.high)}"
            )
    if (final := behavior.final_checkpoint) and final.created:
        for twin in behavior.checkpoints:
            if (twin.steps, twin.created) == (final.steps, final.created) and _differ(
                twin.reward, final.reward
            ):
                yield f"the checkpoint at step {twin.steps:,} is listed twice, with different rewards"
    for tag in (REWARD, GROUP_REWARD):
        yield from _against_histograms(windows(behavior, tag))


def _differ(a: float | None, b: float | None) -> bool:
    """Return whether both values are known and differ by more than rounding."""
    return a is not None and b is not None and not math.isclose(a, b, rel_tol=_ROUNDING)


def _against_histograms(points: Windows) -> Iterator[str]:
    """Describe each window whose reward differs from the mean of its own histogram."""
    rows = zip(points.steps, points.values, points.counts, points.totals, points.squares, strict=False)
    for step, value, count, total, squares in rows:
        if count and abs(value - total / count) > _ROUNDING * (1 + math.sqrt(squares / count)):
            yield (
                f"at step {step:,} the reward curve has {number(value)}, but the histogram of the same "
                f"episodes averages {number(total / count)}"
            )


def _checkpoints_against_timers(behavior: Behavior, score: Score) -> str | None:
    """Describe the late checkpoints' rewards, if a score from the timers lies far outside them."""
    rewarded = [checkpoint for checkpoint in behavior.checkpoints if checkpoint.reward is not None]
    # Checkpoints hold no group reward, and under self-play reward swings with the opponent.
    if not rewarded or score.signal != "reward" or behavior.elo is not None:
        return None
    if rewarded[-1].steps < 0.75 * (behavior.steps or 0):
        return None
    late, gauge = late_checkpoint_rewards(behavior), reward_gauge(behavior, "reward")
    low, high = min(late), max(late)
    seen = (gauge.high or 0) - (gauge.low or 0) if gauge else 0
    level = max(abs(low), abs(high), abs(score.mean))
    if score.episodes is not None and score.episodes < FEW_EPISODES:
        allowed = max(CHECKPOINT_SHARE * level, high - low, seen / 4)
    else:
        rewards = [checkpoint.reward or 0 for checkpoint in rewarded]
        allowed = max(MANY_EPISODES_SHARE * level, max(rewards) - min(rewards), seen / 2)
    if max(low - score.mean, score.mean - high) <= allowed:
        return None
    if low == high:
        return f"the last checkpoint with a reward has {number(low)}"
    return f"the late checkpoints have {number(low)} to {number(high)}"


def _timers_against_events(run: Run, behavior: Behavior, score: Score) -> str | None:
    """Describe the timers' last window, if it is of the curve's last launch and far from the late windows."""
    gauge = reward_gauge(behavior, score.signal)
    kept = [launch for launch in behavior.launches if launch.kept]
    if run.timing is None or gauge is None or gauge.value is None or not kept:
        return None
    if (run.timing.ended or math.inf) < kept[-1].started or (run.timing.started or 0) > kept[-1].ended > 0:
        return None
    if curves_end(behavior) < 0.9 * (behavior.steps or 0):
        return None
    late = windows(behavior, REWARD if score.signal == "reward" else GROUP_REWARD).between(
        score.from_step or 0, math.inf
    )
    outside = max(min(late.values) - gauge.value, gauge.value - max(late.values))
    if outside <= max(TIMERS_SHARE * max(abs(score.mean), abs(gauge.value)), (score.std or 0) / 2, _ROUNDING):
        return None
    return f"the timers give {number(gauge.value)} for the last window"


def _checkpoints_against_events(behavior: Behavior) -> str | None:
    """Describe the last checkpoint's reward, if each of the last three is far from the curve at its step."""
    points = windows(behavior, REWARD)
    if len(points) < 3 or behavior.elo is not None:
        return None
    window = points.steps[-1] - points.steps[-2]
    # A run often ends with two checkpoints of the same episodes, which count as one.
    by_reward = {
        c.reward: c
        for c in behavior.checkpoints
        if c.reward is not None and points.steps[0] <= c.steps <= points.steps[-1] + window
    }
    last = list(by_reward.items())[-3:]
    if not last or not all(_far_from_curve(checkpoint, points, window, len(last)) for _, checkpoint in last):
        return None
    reward, checkpoint = last[-1]
    return f"the checkpoint at step {checkpoint.steps:,} has {number(reward)}, far from the curve there"


def _far_from_curve(checkpoint: Checkpoint, points: Windows, window: int, checkpoints_compared: int) -> bool:
    """Return whether a checkpoint's reward is far from the curve within three windows of its step.

    `window` is the number of steps in a summary window, and `checkpoints_compared` the number of checkpoints
    that are being checked, including this one.
    """
    around = points.between(checkpoint.steps - 3 * window, checkpoint.steps + 3 * window)
    if not around or checkpoint.reward is None:
        return False
    # One checkpoint may be one unlucky episode, so alone it must be far from all that the curve ever was.
    values = around.values if checkpoints_compared > 1 else points.values
    low, high = min(values), max(values)
    if low <= checkpoint.reward <= high:
        return False
    near = pool(around)
    spread = CHECKPOINT_DEVIATIONS * (high - low if near.std is None else near.std)
    level = max(abs(near.mean), abs(checkpoint.reward))
    return max(low - checkpoint.reward, checkpoint.reward - high) > max(CHECKPOINT_SHARE * level, spread)
