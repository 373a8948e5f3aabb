"""Findings on logs that contradict each other or themselves."""

import math
from collections.abc import Iterator

from hubruns.analyze.score import late_checkpoint_rewards, pool, reward_gauge
from hubruns.analyze.timeline import curves_end
from hubruns.analyze.windows import Windows, windows
from hubruns.core.codes import finding
from hubruns.core.run import GROUP_REWARD, REWARD, Behavior, Checkpoint, Finding, Run, Score
from hubruns.core.wording import counted, number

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

_ADVICE = "Check that all the files are one run's, as the trainer wrote them, or evaluate the policy."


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
        yield finding("sources-disagree", message, _ADVICE)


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
