"""Windows that move a score without telling how training went.

These are the first after a resume, in which only short episodes can end, and those of a launch that learned
nothing. The score always includes them, as TensorBoard's curve does. A flag says when that matters.
"""

import math
import statistics
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from hubruns.analyze import trend
from hubruns.analyze.score import last_windows, pool, reward_gauge, reward_tag
from hubruns.analyze.timeline import launched_with, learned_until
from hubruns.analyze.windows import Window, Windows, windows
from hubruns.core.run import Behavior, Run, Score

# Windows stand out if they are this many times their usual noise from the others.
OUTLYING_NOISES = 2.5
# With fewer other windows than this, nothing is known of that noise.
FEWEST_WINDOWS = 3


class Skew(NamedTuple):
    """What moved a score by enough to matter.

    Attributes:
        code: `resume-dip` or `inference-score`.
        steady: The score without those windows, or None if the logs cannot tell it.
        outlier: For `resume-dip`, the window that stands out most, if there is a curve.
    """

    code: str
    steady: float | None
    outlier: Window | None = None


def skew(run: Run, behavior: Behavior, tag: str | None = None) -> Skew | None:
    """Find what skews the behavior's score or, given a `tag`, the late mean of that curve."""
    if tag:
        return _in_curve(behavior, tag)
    score = behavior.score
    if score is None or score.source == "checkpoints":
        return None
    if (score.source == "timers" or learned_until(behavior) is None) and launched_with(run, "inference"):
        return _against_checkpoints("inference-score", behavior, score)
    if score.source == "events":
        return _in_curve(behavior, reward_tag(behavior))
    gauge = reward_gauge(behavior, score.signal)
    only_first = gauge and gauge.count == 1 and launched_with(run, "resume")
    return _against_checkpoints("resume-dip", behavior, score) if only_first else None


def _in_curve(behavior: Behavior, tag: str) -> Skew | None:
    """Check the scored windows of a curve against those of training that went on undisturbed."""
    if len(behavior.launches) < 2:
        return None
    points = windows(behavior, tag)
    late = last_windows(points)
    firsts = trend.first_windows_after_resumes(behavior, points)
    unlearned = _unlearned(behavior, points) - firsts
    first_scored = len(points) - len(late)
    outliers = [points[at] for at in sorted(firsts) if at >= first_scored]
    played = late.without({at for at in range(len(late)) if first_scored + at not in unlearned})
    if not (outliers or played) or not (steady := points.without(firsts | unlearned)):
        return None
    if played and (found := _by_inference(pool(late), played, steady)):
        return found
    others = points.without(firsts).between(late.steps[0], math.inf)
    # If every scored window is a launch's first, those before them stand in.
    return _by_resumes(pool(late), outliers, pool(others or last_windows(steady)), steady)


def _unlearned(behavior: Behavior, points: Windows) -> set[int]:
    """Return the positions of the windows of launches that learned nothing, if any other launch did."""
    idle = [each.kept for each in behavior.launches if each.kept and not each.learned]
    ranges = (
        range(bisect_left(points.steps, first), bisect_right(points.steps, last)) for first, last in idle
    )
    return set().union(*ranges) if learned_until(behavior) else set()


def _by_inference(score: Score, played: Windows, steady: Windows) -> Skew | None:
    """Check the scored windows in which nothing was learned against the last `steady` ones."""
    trained = last_windows(steady)
    without = pool(trained)
    error = _noise(steady) * math.sqrt(1 / len(trained) + 1 / len(played))
    stands_out = abs(pool(played).mean - without.mean) > OUTLYING_NOISES * error
    return Skew("inference-score", without.mean) if stands_out and _moved(score, without) else None


def _by_resumes(score: Score, firsts: list[Window], without: Score, steady: Windows) -> Skew | None:
    """Check the scored windows that are a launch's first against the score `without` them."""
    if not firsts or not _moved(score, without):
        return None
    outlier = max(firsts, key=lambda window: abs(window.value - without.mean))
    stands_out = abs(outlier.value - without.mean) > OUTLYING_NOISES * _noise(steady)
    # Short episodes are many, so a window that is not far off may still outweigh the others.
    outweighs = without.high is not None and abs(score.mean - without.mean) > without.high - without.mean
    return Skew("resume-dip", without.mean, outlier) if stands_out or outweighs else None


def _against_checkpoints(code: str, behavior: Behavior, score: Score) -> Skew | None:
    """Check a score that has only such windows against the late checkpoints, which are all that is left."""
    # An inference launch saves checkpoints too, but no final one. A short resume saves only that.
    end = behavior.final_checkpoint.steps if behavior.final_checkpoint else 0
    last = end if code == "inference-score" else end - 1
    rewards = [c.reward for c in behavior.checkpoints if c.reward is not None and c.steps <= last][-3:]
    if not rewards:
        return Skew(code, None)
    least = trend.least_change(score)
    agrees = min(rewards) - least <= score.mean <= max(rewards) + least
    return None if agrees else Skew(code, statistics.median(rewards))


def _noise(points: Windows) -> float:
    """Estimate one window's standard deviation. Too few windows get 0, so that they excuse no difference."""
    return trend.noise(points) if len(points) >= FEWEST_WINDOWS else 0.0


def _moved(score: Score, without: Score) -> bool:
    return abs(score.mean - without.mean) > trend.least_change(without)
