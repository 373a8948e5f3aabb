"""One description of a behavior's curve, from which its verdict and its better checkpoints follow."""

import math
import operator
from bisect import bisect_left, bisect_right
from itertools import chain, islice

from hubruns.analyze import environments
from hubruns.analyze.lessons import last_lesson_change, lesson_curves, lesson_starts
from hubruns.analyze.levels import Levels
from hubruns.analyze.score import initial_elo, pool, reward_signal, reward_windows
from hubruns.analyze.settings import planned_steps
from hubruns.analyze.timeline import elo_stopped_at, episodes_stopped_at, initialized_from
from hubruns.analyze.windows import Windows, windows
from hubruns.core.run import (
    ELO,
    ENTROPY,
    Behavior,
    Checkpoint,
    Direction,
    Estimate,
    Run,
    Score,
    Trend,
    Verdict,
)

MIN_WINDOWS = 10
# The standard errors by which a difference is likely, clear, and sure although its ranges were searched for.
# A run that still trains is judged again after every window, so its fall needs more.
LIKELY, CLEAR, SURE, SURE_WHILE_RUNNING = 2, 3, 4, 5.5
# A change matters if it is over this share of the reward's level, and of the deviation of its episodes.
LEVEL_SHARE, SPREAD_SHARE = 0.03, 0.05
# A rise shows learning from the first share of that deviation on. One under the second may be chance.
LEARNED_SPREAD, CHANCE_SPREAD = 0.25, 0.4
# A collapse loses this share of the rise, and this many times the least change that matters.
COLLAPSE_SHARE, COLLAPSE_CHANGES = 0.25, 3
# The share of the rise that a rising curve gains in its last quarter, and by which a checkpoint is better.
RISING_SHARE, BETTER_SHARE = 0.12, 0.05
# ELO wanders even where skill does not change, so it takes this many points to fall and to rise.
ELO_FALL, ELO_RISE = 150, 20
# Many games pay nothing at first, so a run that still trains gets this share of max_steps, or these steps.
PATIENCE_SHARE, PATIENCE_STEPS = 0.5, 5_000_000
# Entropy has not moved if it is within the first share of its start, and has collapsed under the second.
ENTROPY_MOVED, ENTROPY_LEFT = 0.01, 0.05
# The windows in which episodes of the lesson before may still end.
_LESSON_OVERLAP = 2
_LATEST_CHECKPOINTS = 1000


class _Shape:
    """The levels of the comparable windows of a curve, and which differences between them count."""

    def __init__(self, whole: Windows, points: Windows, rated: bool = False, running: bool = False) -> None:
        self.levels = levels = Levels(points)
        # A dip of a few windows often mends, so a run that goes on is given longer to show that it lasts.
        fewest, errors = (5, SURE_WHILE_RUNNING) if running else (3, SURE)
        self.start, self.peak, self.end = start, peak, end = levels.start(), levels.peak(), levels.end(fewest)
        self.gain = peak.value - start.value
        if len(points) < len(whole):
            every = Levels(whole)
            self.gain = every.peak().value - every.start().value
        self.spread = 0.0 if rated else _spread(points)
        level = max(abs(peak.value), abs(end.value))
        self.least = ELO_RISE if rated else max(LEVEL_SHARE * level, SPREAD_SHARE * self.spread)
        self.least_rise = max(RISING_SHARE * self.gain, self.least)
        learned = 2 * ELO_RISE if rated else max(self.least, LEARNED_SPREAD * self.spread)
        self.rose = peak.exceeds(start, SURE, learned)
        fall = max(COLLAPSE_SHARE * self.gain, ELO_FALL if rated else COLLAPSE_CHANGES * self.least)
        # Less is asked of a fall to last than to begin, and it may have begun a few windows ago. Otherwise
        # noise would turn the verdict on and off as the curve grows.
        lasts = peak.to_step < end.to_step and peak.exceeds(end, LIKELY, 0.75 * fall)
        earlier = range(max(MIN_WINDOWS, len(points) - 8), len(points)) if running else ()
        self.fell = lasts and any(
            top.exceeds(low, errors, 1.3 * fall if running else fall)
            for each in chain([levels], (Levels(points[:count]) for count in earlier))
            for top in [each.peak()]
            for low in (each.end(fewest), each.trough(top.to_step, fewest))
        )


def describe(run: Run, behavior: Behavior, running: bool = False) -> Trend | None:
    """Describe a scored behavior's ELO under self-play, and else its reward.

    Returns None if the curve is too short, or ends in the first half of training. `running` says that
    training goes on, so that a slow start or a short dip is not yet held against it.
    """
    rated = behavior.elo is not None
    whole = windows(behavior, ELO) if rated else steady_rewards(behavior)
    # Two of the windows that are needed may have been left out at resumes.
    logged = len(whole) + (0 if rated else min(2, len(behavior.launches[1:])))
    if logged < MIN_WINDOWS or whole.steps[-1] < (behavior.steps or 0) / 2:
        return None
    points = whole[last_elo_reset(behavior, whole) or 0 :] if rated else in_last_lesson(behavior, whole)
    partial = len(points) < len(whole)
    enough = not partial or len(points) >= MIN_WINDOWS
    shape = _Shape(whole, points if enough else whole, rated, running)
    recent = shape.levels.change(whole.steps[-1] / 4)
    # A curve that ended while training went on says nothing of the present.
    ended = (elo_stopped_at if rated else episodes_stopped_at)(behavior) is not None
    direction = _direction(shape, recent) if enough and not ended else "unclear"
    verdict = _verdict(run, behavior, shape, direction, running) if enough else "unclear"
    return Trend(
        "elo" if rated else reward_signal(behavior),
        shape.start,
        shape.peak,
        shape.end,
        recent,
        direction,
        verdict,
        shape.rose,
        partial,
    )


def _direction(shape: _Shape, recent: Estimate) -> Direction:
    """Name the change over the last quarter. It is flat only if the noise could not hide a large one."""
    levels, quarter, least = shape.levels, recent.to_step / 4, shape.least_rise
    if recent.value < -max(least, CLEAR * recent.error):
        return "falling"
    latest = levels.change(quarter, 0.5)
    # The rise must go on to the end, and be more than the recovery from a dip.
    if min(recent.value, latest.value + LIKELY * latest.error, 1.5 * levels.change(quarter, 2).value) > least:
        # Where a quarter is too noisy to prove it, a longer line may, if it is not one old jump.
        for reach in (1, 2, 2.7):
            line = levels.change(quarter, reach)
            if line.value > CLEAR * line.error and not levels.jumped(reach * quarter, 2 / 3 * quarter):
                return "rising"
    flat = min(abs(line.value) + line.error for line in (recent, latest)) <= 2 * least
    return "flat" if flat else "unclear"


def _verdict(run: Run, behavior: Behavior, shape: _Shape, direction: Direction, running: bool) -> Verdict:
    """Decide the one thing that is said of a curve."""
    benchmark = environments.benchmark(behavior) if behavior.elo is None else None
    solved = benchmark is not None and shape.end.value >= benchmark.reward
    advanced = any(run.lessons.values()) or last_lesson_change(behavior) is not None
    # Harder lessons pay less. Borrowed weights, and a curve that begins late, may have done their rising.
    head_start = advanced or shape.start.from_step > shape.end.to_step / 4 or initialized_from(run, behavior)
    early = running and (waited(behavior) < 1 or shape.levels.count < 2 * MIN_WINDOWS)
    if shape.fell and not solved:
        # Without the lessons' curve, a fall may be the start of a harder lesson.
        unplaced = advanced and not any(lesson_curves(behavior))
        # Only short episodes end at first, so reward may sink before anything is learned.
        settling = early and behavior.elo is None and not (shape.rose or head_start)
        return "unclear" if unplaced or settling else "collapsed"
    # A curve may have learned its way out of a trough without getting above its start.
    learned = shape.rose or shape.end.exceeds(shape.levels.trough(0, 3), SURE, COLLAPSE_CHANGES * shape.least)
    if direction == "rising" and learned:
        # A rise that has not yet got back to the peak is a recovery.
        return "unclear" if shape.peak.exceeds(shape.end, SURE, shape.least_rise) else "still-improving"
    if shape.rose and shape.end.exceeds(shape.start, LIKELY, shape.least):
        return "levelled-off"
    if learned or solved or head_start or early or behavior.elo is not None:
        return "unclear"
    return "no-learning" if _learned_nothing(behavior, shape, running) else "unclear"


def _learned_nothing(behavior: Behavior, shape: _Shape, running: bool) -> bool:
    """Tell a policy that did not learn from one whose rise is lost in the noise, or is yet to come."""
    left, start = entropy_left(behavior), shape.start
    best = shape.levels.peak(max(3, shape.levels.count // 3))
    chance = max(shape.least, CHANCE_SPREAD * shape.spread)
    unmoved = left is not None and abs(1 - left) <= ENTROPY_MOVED * (waited(behavior) if running else 1)
    if running and not unmoved and (left is None or left >= ENTROPY_LEFT):
        return False  # The policy is still changing, and may yet find the reward.
    if not shape.spread or (unmoved and not running):
        return not best.exceeds(start, LIKELY, chance)
    # Otherwise it is for reward to rule out a rise.
    doubt = (CLEAR if running else 1.5) * math.hypot(best.error, start.error)
    return best.value - start.value + doubt < chance


def waited(behavior: Behavior) -> float:
    """Return the steps so far, as a multiple of those after which a running run should show progress."""
    return (behavior.steps or 0) / min(PATIENCE_SHARE * (planned_steps(behavior) or math.inf), PATIENCE_STEPS)


def entropy_left(behavior: Behavior) -> float | None:
    """Return the entropy of the last three windows as a share of the first's, if that was positive."""
    values = windows(behavior, ENTROPY).values
    return sum(values[-3:]) / 3 / values[0] if len(values) >= MIN_WINDOWS and values[0] > 0 else None


def last_elo_reset(behavior: Behavior, ratings: Windows) -> int | None:
    """Return the position of the first rating after the last resume that put ELO back to its start."""
    start = initial_elo(behavior)
    for at in sorted(first_windows_after_resumes(behavior, ratings) - {0}, reverse=True):
        before, after = (abs(value - start) for value in ratings.values[at - 1 : at + 1])
        if before > max(2 * ELO_RISE, 4 * after):
            return at
    return None


def _spread(points: Windows) -> float:
    """Return the standard deviation of these windows' episodes about their window's mean, or 0 if unknown."""
    points = points[:: 1 + len(points) // 100]
    if not points.counted:
        return 0.0
    columns = zip(points.squares, points.totals, points.counts, strict=True)
    squares = [each - total * total / count for each, total, count in columns]
    # Where every window has a spread, the widest is left out, since one stray episode can make it.
    stray = max(squares) if min(squares) > 0 else 0
    return math.sqrt(max(0.0, sum(squares) - stray) / max(1, sum(points.counts) - len(points)))


def noise(points: Windows) -> float:
    """Estimate one window's standard deviation from neighbours' differences in the later half."""
    values = points.values[len(points) // 2 - 1 :]
    changes = map(operator.sub, islice(values, 1, None), values)
    return math.sqrt(sum(change * change for change in changes) / max(1, len(values) - 1) / 2)


def least_change(*scores: Score) -> float:
    """Return the smallest difference between these scores that matters in practice, however certain it is."""
    level = max(abs(score.mean) for score in scores)
    return max(LEVEL_SHARE * level, SPREAD_SHARE * min(score.std or 0 for score in scores))


def steady_rewards(behavior: Behavior) -> Windows:
    """Return the reward windows but for the first after each resume, in which only short episodes can end."""
    points = reward_windows(behavior)
    return points.without(first_windows_after_resumes(behavior, points))


def first_windows_after_resumes(behavior: Behavior, points: Windows) -> set[int]:
    """Return the positions in `points` of the first window of each launch but the first."""
    starts = [launch.kept[0] for launch in behavior.launches if launch.kept][1:]
    return {at for start in starts if (at := bisect_left(points.steps, start)) < len(points)}


def in_last_lesson(behavior: Behavior, points: Windows) -> Windows:
    """Return the windows since the last change of lesson, since other lessons' rewards do not compare."""
    change = last_lesson_change(behavior)
    return points if change is None else points[bisect_left(points.steps, change) + _LESSON_OVERLAP :]


def around(behavior: Behavior, points: Windows, steps: int) -> Score | None:
    """Pool the windows about a step. Those of other lessons and launches stay out."""
    changes = [start.step for start in lesson_starts(Run(behavior.name), behavior)]
    began = max((step for step in changes if step <= steps), default=None)
    first = 0 if began is None else bisect_left(points.steps, began) + _LESSON_OVERLAP
    end = bisect_left(points.steps, min((step for step in changes if step > steps), default=math.inf))
    lesson = points[first:end]
    return pool(lesson[slice(*_near(behavior, lesson, steps))]) if lesson else None


def comparable_rewards(behavior: Behavior) -> Windows:
    """Return the reward windows by which checkpoints can be compared. Under self-play, there are none."""
    final = behavior.score
    if final is None or final.from_step is None or behavior.elo is not None:
        return Windows()
    points = in_last_lesson(behavior, steady_rewards(behavior))
    return points if len(points) >= MIN_WINDOWS and points.steps[-1] >= final.from_step else Windows()


def better_checkpoints(behavior: Behavior) -> list[tuple[Checkpoint, Score]]:
    """List the checkpoints where the curve is clearly above the policy's level, best first, with scores.

    A checkpoint's own reward is too noisy to tell. A curve that neither rose nor fell has no better one.
    """
    final = behavior.score
    if final is None or not behavior.checkpoints or not (points := comparable_rewards(behavior)):
        return []
    shape = _Shape(steady_rewards(behavior) if last_lesson_change(behavior) else points, points)
    end, last = shape.end, min(shape.end.to_step, max(shape.end.from_step, final.from_step or 0))
    if policy := behavior.earlier_policy:
        if policy.score is None or (policy.score.to_step or 0) < points.steps[0]:
            return []
        end = shape.levels.between(*_near(behavior, points, policy.checkpoint.steps))
        final, last = policy.score, (behavior.steps or 0) + 1
    least = max(BETTER_SHARE * shape.gain, shape.least)
    if not (shape.rose or shape.fell) or not shape.peak.exceeds(end, SURE, least):
        return []
    better = []
    for checkpoint in behavior.checkpoints[-_LATEST_CHECKPOINTS:]:
        if points.steps[0] <= checkpoint.steps < last:
            first, stop = _near(behavior, points, checkpoint.steps)
            if shape.levels.between(first, stop).exceeds(end, CLEAR, least):
                better.append((checkpoint, pool(points[first:stop])))
    # Findings quote both scores, which weigh episodes and not windows, so those must differ too.
    return sorted(
        (pair for pair in better if pair[1].mean > final.mean + least), key=lambda pair: -pair[1].mean
    )


def better_checkpoint(behavior: Behavior) -> tuple[Checkpoint, Score] | None:
    """Return the best of `better_checkpoints` whose file is not known to be gone, with its score."""
    kept = (pair for pair in better_checkpoints(behavior) if pair[0].file and pair[0].exists is not False)
    return next(kept, None)


def _near(behavior: Behavior, points: Windows, steps: int) -> tuple[int, int]:
    """Return the bounds of a twentieth of the windows, and at least five, about a checkpoint's step.

    They stop at a resume, where the game or the settings may have changed.
    """
    at, reach = bisect_left(points.steps, steps), max(2, len(points) // 40)
    resumes = first_windows_after_resumes(behavior, points)
    # The window after a checkpoint is the next launch's if the checkpoint was its own launch's last.
    own = max(0, bisect_right(points.steps, steps) - 1)
    stop = min([at + reach + 1, len(points), *(each for each in resumes if each > own)])
    return max([0, min(at - reach, stop - 3), *(each for each in resumes if each <= own)]), stop
