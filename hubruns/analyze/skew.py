"""Windows that move a score without telling how training went.

These are the first after a resume, in which only short episodes can end, and those of a launch that learned
nothing. The score always includes them, as TensorBoard's curve does. A flag says when that matters.
"""

import math
import statistics
from typing import NamedTuple

from hubruns.analyze import trend
from hubruns.analyze.score import last_windows, pool, reward_gauge, reward_tag
from hubruns.analyze.timeline import launched_with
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
    score, learned = behavior.score, learned_until(behavior)
    if tag is None and score and score.source != "checkpoints":
        if (score.source == "timers" or learned is None) and launched_with(run, "inference"):
            return _against_checkpoints("inference-score", behavior, score)
        if score.source == "timers":
            gauge = reward_gauge(behavior, score.signal)
            only_first = gauge and gauge.count == 1 and launched_with(run, "resume")
            return _against_checkpoints("resume-dip", behavior, score) if only_first else None
    if len(behavior.launches) < 2 or (tag is None and (score is None or score.source != "events")):
        return None
    points = windows(behavior, tag or reward_tag(behavior))
    firsts = trend.first_windows_after_resumes(behavior, points)
    steady = points.without(firsts)
    trained = steady.between(0, math.inf if learned is None else learned)
    if not trained:
        return None
    late = last_windows(points)
    outliers = [points[at] for at in firsts if at >= len(points) - len(late)]
    if len(trained) < len(steady) and (found := _by_inference(pool(late), trained, steady[len(trained) :])):
        return found
    return _by_resumes(late, steady, outliers) if outliers else None


def learned_until(behavior: Behavior) -> int | None:
    """Return the last step of the launches that updated the policy, or None if none did."""
    return max((each.kept[1] for each in behavior.launches if each.kept and each.learned), default=None)


def _by_resumes(late: Windows, steady: Windows, firsts: list[Window]) -> Skew | None:
    """Check the `firsts` among the scored windows, `late`, against the `steady` ones beside them."""
    # If every scored window is a launch's first, those before them stand in.
    without = pool(steady.between(late.steps[0], math.inf) or last_windows(steady))
    outlier = max(firsts, key=lambda window: abs(window.value - without.mean))
    stands_out = abs(outlier.value - without.mean) > OUTLYING_NOISES * _noise(steady)
    # Short episodes are many, so a window that is not far off may still outweigh the others.
    score = pool(late)
    outweighs = without.high is not None and abs(score.mean - without.mean) > without.high - without.mean
    matters = (stands_out or outweighs) and _moved(score, without)
    return Skew("resume-dip", without.mean, outlier) if matters else None


def _by_inference(score: Score, trained: Windows, later: Windows) -> Skew | None:
    """Check the `later` windows, in which nothing was learned, against the last of the `trained` ones."""
    last = last_windows(trained)
    without, played = pool(last), later.between(score.from_step or 0, math.inf) or later
    error = _noise(trained) * math.sqrt(1 / len(last) + 1 / len(played))
    stands_out = abs(pool(played).mean - without.mean) > OUTLYING_NOISES * error
    return Skew("inference-score", without.mean) if stands_out and _moved(score, without) else None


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
