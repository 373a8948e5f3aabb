"""The one definition of a behavior's score. docs/logs.md gives the evidence for each choice."""

from __future__ import annotations

import math
import re
import statistics
from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise

from hubruns.analyze.windows import Windows, windows
from hubruns.core.run import (
    DEFAULT_ELO,
    ELO,
    GROUP_REWARD,
    HUGE,
    REWARD,
    Behavior,
    Curve,
    Gauge,
    Score,
    Signal,
)

_BATCHES = 5
# Student's t at 0.975, for 1 to 4 degrees of freedom.
_T = (12.706204736174694, 4.302652729749462, 3.1824463052837078, 2.7764451051977934)


def scored(behavior: Behavior) -> Behavior:
    """Return the behavior with its score: from its events, else its timers, else its checkpoints.

    A reward curve that ends in the first half of training is used only if there is nothing else.
    """
    points = reward_windows(behavior)
    events = pool(last_windows(points), reward_signal(behavior)) if points else None
    if events and points[-1].step >= (behavior.steps or 0) / 2:
        return replace(behavior, score=events)
    return replace(behavior, score=_from_timers(behavior) or _from_checkpoints(behavior) or events)


def as_of(behavior: Behavior, step: int) -> Behavior:
    """Return the behavior as it stood after `step` steps, scored anew, unless it stopped earlier."""
    # The trainer stops a little past max_steps, which is no further training to speak of.
    if (behavior.steps or 0) <= 1.005 * step and all(c.steps[-1] <= step for c in behavior.curves.values()):
        return behavior
    curves = {}
    for tag, curve in behavior.curves.items():
        if end := bisect_right(curve.steps, step):
            curves[tag] = Curve(curve.steps[:end], curve.values[:end], curve.times[:end])
    then = replace(
        behavior,
        steps=step,
        checkpoints=tuple(c for c in behavior.checkpoints if c.steps <= step),
        final_checkpoint=None,
        curves=curves,
        gauges={},
        trend=None,
    )
    # Logs that end in the first half of the budget do not tell how the run stood at its end.
    ratings = windows(then, ELO)
    then = scored(replace(then, elo=ratings[-1].value if ratings and ratings[-1].step >= step / 2 else None))
    return then if then.score is None or _reach(then, then.score) >= step / 2 else replace(then, score=None)


def reward_tag(behavior: Behavior) -> str:
    """Return the tag of the reward to score: the group's if it was ever non-zero, else the individual one."""
    group = behavior.curves.get(GROUP_REWARD)
    return GROUP_REWARD if group and any(v and math.isfinite(v) for v in group.values) else REWARD


def reward_signal(behavior: Behavior) -> Signal:
    """Name the reward of `reward_tag`."""
    return "reward" if reward_tag(behavior) == REWARD else "group_reward"


def reward_windows(behavior: Behavior) -> Windows:
    """Return the windows of the reward to score."""
    return windows(behavior, reward_tag(behavior))


def last_windows(points: Windows) -> Windows:
    """Return the windows past 90% of the last one's step, and at least the last three."""
    late = len(points) - bisect_right(points.steps, 0.9 * points.steps[-1])
    return points[-max(3, late) :]


def pool(points: Windows, signal: Signal = "reward") -> Score:
    """Compute the mean, standard deviation and 95% interval of the episodes in consecutive windows.

    The interval is the wider of two: from the episodes' standard error, and from the means of up to five
    batches of windows, which allows for drift. Without tallies, each window has the same weight.
    """
    # The mean is over episodes if every window has a tally, and otherwise over windows.
    counted = points.counted
    totals, weights = (points.totals, points.counts) if counted else (points.values, [1.0] * len(points))
    count = math.fsum(weights)
    mean = math.fsum(totals) / count
    std = episodes = None
    widths = []
    if counted:
        std = math.sqrt(max(0.0, math.fsum(points.squares) / count - mean * mean))
        episodes = round(count)
        widths.append(1.96 * std / math.sqrt(count))
    if (k := min(_BATCHES, len(points))) > 1:
        size, longer = divmod(len(points), k)
        edges = [i * size + min(i, longer) for i in range(k + 1)]
        means = [math.fsum(totals[a:b]) / math.fsum(weights[a:b]) for a, b in pairwise(edges)]
        centre = math.fsum(means) / k
        widths.append(_T[k - 2] * math.sqrt(math.fsum((m - centre) ** 2 for m in means) / (k - 1) / k))
    low, high = (mean - max(widths), mean + max(widths)) if widths else (None, None)
    return Score(mean, "events", signal, std, episodes, low, high, points.steps[0], points.steps[-1])


def misses_group_reward(behavior: Behavior) -> bool:
    """Return whether a team's score comes from checkpoints, which leave out the group reward.

    Such a score, often 0, is not the behavior's mean reward and must not be published as that.
    """
    if behavior.score is None or behavior.score.source != "checkpoints":
        return False
    if behavior.trainer is None:
        return behavior.elo is not None and behavior.score.mean == 0
    return behavior.trainer == "poca"


def initial_elo(behavior: Behavior) -> float:
    """Return the rating at which self-play began."""
    start = behavior.settings.get("self_play.initial_elo")
    return float(start) if isinstance(start, int | float) and abs(start) < HUGE else DEFAULT_ELO


def reward_gauge(behavior: Behavior, signal: Signal, statistic: str = "mean") -> Gauge | None:
    """Return the gauge in timers.json of a signal's "mean" or "sum"."""
    name = "CumulativeReward" if signal == "reward" else "GroupCumulativeReward"
    return behavior.gauges.get(f"Environment.{name}.{statistic}")


def late_checkpoint_rewards(behavior: Behavior) -> set[float]:
    """Return the distinct rewards of the checkpoints from 75% of the last rewarded one's step on."""
    rewarded = [(c.steps, c.reward) for c in behavior.checkpoints if c.reward is not None]
    return {reward for steps, reward in rewarded if steps >= 0.75 * rewarded[-1][0]}


def _from_timers(behavior: Behavior) -> Score | None:
    """Score the last window in timers.json. Its sum over its mean gives the number of episodes."""
    group = reward_gauge(behavior, "group_reward")
    signal: Signal = "group_reward" if group and (group.low or group.high) else "reward"
    mean, total = reward_gauge(behavior, signal), reward_gauge(behavior, signal, "sum")
    if mean is None or mean.value is None:
        return None
    ratio = total.value / mean.value if total and total.value is not None and mean.value else 0
    return Score(mean.value, "timers", signal, episodes=round(ratio) if 0.5 < ratio < 1e15 else None)


def _from_checkpoints(behavior: Behavior) -> Score | None:
    """Score a behavior by the median reward of its late checkpoints."""
    late = late_checkpoint_rewards(behavior)
    return Score(statistics.median(late), "checkpoints", "reward") if late else None


def _reach(behavior: Behavior, score: Score) -> int:
    """Return the last step that a score from events or checkpoints is based on."""
    if score.to_step is not None:
        return score.to_step
    return max(c.steps for c in behavior.checkpoints if c.reward is not None)


_TRAINERS_OWN = re.compile(
    r"Environment/((Group )?Cumulative Reward|Episode Length|Lesson( Number)?(/.*)?)"
    r"|Policy/(Entropy|Learning Rate|Epsilon|Beta|GAIL .*|(\w+ )?Entropy Coeff"
    r"|(\w+ )?(Reward|Value|Value Estimate|Baseline Estimate))"
    r"|Losses/.* Loss|Self-play/.*|Is Training"
)


def custom_curves(behavior: Behavior) -> dict[str, Score]:
    """Pool the last windows of each curve that the environment logs itself with `StatsRecorder`, by tag."""
    curves = ((tag, windows(behavior, tag)) for tag in behavior.curves if not _TRAINERS_OWN.fullmatch(tag))
    return {tag: pool(last_windows(points)) for tag, points in curves if points}
