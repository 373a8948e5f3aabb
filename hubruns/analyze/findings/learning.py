"""Findings on how learning went, from a behavior's reward, ELO, entropy, loss and lesson curves."""

import math
from collections.abc import Iterator
from itertools import pairwise

from hubruns.analyze import environments, lessons, trend
from hubruns.analyze.findings import advice
from hubruns.analyze.findings.history import status_is_stale
from hubruns.analyze.score import initial_elo, reward_windows
from hubruns.analyze.settings import planned_steps
from hubruns.analyze.timeline import resume_steps
from hubruns.analyze.windows import Windows, windows
from hubruns.core.codes import finding
from hubruns.core.run import ELO, ENTROPY, Behavior, Finding, Run, Trend
from hubruns.core.wording import number, short_steps

# A lesson is stuck once it has lasted this share of the run, and this many times as long as any before it.
STUCK_SHARE, STUCK_FACTOR = 0.5, 2
# A run that stopped before this share of its max_steps never gave its lessons time.
BARELY_BEGUN = 0.01
_MOST_NAMED = 3
_CHECK_SIGN = "The sign of an episode's last reward decides who won: make it positive for a win only."


def learning(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `non-finite` and, unless under self-play, the verdict on the reward and `entropy-collapse`."""
    yield from _non_finite(behavior)
    if (curve := behavior.trend) is None or curve.signal == "elo" or behavior.score is None:
        return
    if curve.verdict == "collapsed":
        yield _collapsed(behavior, curve, behavior.score.mean)
    elif curve.verdict == "still-improving":
        yield _still_improving(
            run, behavior, f"Reward was still rising: by {number(curve.recent.value)}", curve
        )
    elif curve.verdict == "no-learning":
        start, end, left = curve.start.value, behavior.score.mean, trend.entropy_left(behavior)
        scatter = trend.noise(trend.steady_rewards(behavior))
        noisy = (
            f", while single windows scatter by {number(scatter)}" if end - start > curve.start.error else ""
        )
        unmoved = left is not None and abs(1 - left) <= trend.ENTROPY_MOVED
        yield finding(
            "no-learning",
            f"Reward shows no clear rise: {number(start)} at the start, {number(end)} at the end{noisy}."
            + (" Entropy has hardly moved either." if unmoved else ""),
            "Check the rewards and observations, or train for longer.",
        )
    left = trend.entropy_left(behavior) if _is_poor(behavior, curve) else None
    if left is not None and left < trend.ENTROPY_LEFT:
        first = windows(behavior, ENTROPY).values[0]
        yield finding(
            "entropy-collapse",
            f"Entropy fell from {number(first)} to {number(left * first)} while reward is "
            "poor: the policy has stopped exploring.",
            f"Raise {'init_entcoef' if behavior.trainer == 'sac' else 'beta'} and train again.",
        )


def _is_poor(behavior: Behavior, curve: Trend) -> bool:
    """Return whether reward collapsed, never rose, or stopped rising under half of its benchmark."""
    if (
        curve.verdict == "levelled-off"
        and curve.direction != "unclear"
        and (benchmark := environments.benchmark(behavior))
    ):
        return curve.end.value < benchmark.reward / 2
    return curve.verdict in ("collapsed", "no-learning")


def _collapsed(behavior: Behavior, curve: Trend, score: float) -> Finding:
    """Word `collapsed`: the peak, the fall, the resume at which it began if any, and what to use."""
    peak, end = curve.peak, curve.end
    began = f"Reward went from {number(curve.start.value)} to" if curve.rose else "Reward was"
    # The score's windows may reach back to before a late fall.
    late = score - end.value > trend.COLLAPSE_SHARE * (peak.value - end.value)
    fallen = f"{number(end.value)} from step {short_steps(end.from_step)} on" if late else number(score)
    message = (
        f"{'In the last lesson reached, reward was' if curve.partial else began} {number(peak.value)} "
        f"near step {short_steps((peak.from_step + peak.to_step) / 2)}, then fell to {fallen}."
    )
    cause = "A lower learning_rate may keep the next training steady."
    if (resume := _resume_at_fall(behavior, curve)) is not None:
        message += f" The drop began at the resume after step {short_steps(resume)}."
        cause = "Check what changed in the game or the settings at that resume."
    return finding("collapsed", message, f"{_checkpoint_advice(behavior, curve)} {cause}")


def _resume_at_fall(behavior: Behavior, curve: Trend) -> int | None:
    """Return the step of a resume before which reward was near its peak, and after which half was lost."""
    points, fall = trend.steady_rewards(behavior), curve.peak.value - curve.end.value
    for step in reversed(resume_steps(behavior)):
        before, after = points.between(0, step).values[-3:], points.between(step + 1, math.inf).values[:3]
        if before and after and step >= curve.peak.from_step:
            was, then = sum(before) / len(before), sum(after) / len(after)
            if curve.peak.value - was < trend.COLLAPSE_SHARE * fall and was - then > fall / 2:
                return step
    return None


def _checkpoint_advice(behavior: Behavior, curve: Trend) -> str:
    """Say which remaining checkpoint to use after a collapse, or that there is none."""
    near_peak = curve.peak.value - trend.COLLAPSE_SHARE * (curve.peak.value - curve.end.value)
    if better := trend.better_checkpoint(behavior):
        checkpoint, around = better
        use = "Use" if checkpoint.exists else "If you have its file, use"
        if around.mean > near_peak:
            return f"{use} {checkpoint.file}, from near the peak."
        if checkpoint.exists:
            return f"No checkpoint from near the peak survives; the best that does is {checkpoint.file}."
        return f"{use} {checkpoint.file}, though it is not from near the peak."
    if policy := behavior.earlier_policy:
        where = ", from near the peak" if policy.score and policy.score.mean > near_peak else ""
        return f"{policy.file} is already the checkpoint of step {policy.checkpoint.steps:,}{where}."
    if not behavior.checkpoints:
        return "No checkpoint from near the peak is among these files."
    return "No checkpoint that survives is clearly better than the last."


def _still_improving(run: Run, behavior: Behavior, rise: str, curve: Trend) -> Finding:
    """Word `still-improving`, given the start of its sentence."""
    since = short_steps(curve.recent.from_step)
    return finding("still-improving", f"{rise} since step {since}.", advice.train_on(run, behavior))


def _non_finite(behavior: Behavior) -> Iterator[Finding]:
    """Yield `non-finite`, with the first step and the curves in which NaN or infinity appears."""
    # SAC logs NaN as the entropy coefficient of a kind of action that the agent does not have.
    curves = {tag: curve for tag, curve in behavior.curves.items() if not tag.endswith("Entropy Coeff")}
    firsts = sorted(
        (next(s for s, v in zip(c.steps, c.values, strict=True) if not math.isfinite(v)), tag)
        for tag, c in curves.items()
        if not all(map(math.isfinite, c.values))
    )
    if firsts:
        yield finding(
            "non-finite",
            f"NaN or infinity appears from step {firsts[0][0]:,} in {', '.join(t for _, t in firsts[:3])}.",
            "Look for NaN in observations and rewards, or lower the learning_rate.",
        )


def curriculum(run: Run, behavior: Behavior, improving: bool) -> Iterator[Finding]:
    """Yield `stuck-in-lesson` if a parameter stayed in an early lesson for most of the run.

    A run that was stopped early while its reward was `improving` is unfinished, not stuck.
    """
    if not behavior.steps or (improving and not advice.finished(behavior)):
        return
    if behavior.steps < BARELY_BEGUN * (planned_steps(behavior) or 0):
        return
    curves = dict(lessons.lesson_curves(behavior))
    starts: dict[str, list[int]] = {}
    for start in lessons.lesson_starts(run, behavior):
        starts.setdefault(start.parameter, []).append(start.step)
    stuck = []
    for parameter, last in lessons.last_lessons(run).items():
        points = curves.get(parameter)
        lesson = round(points.values[-1]) if points else run.lessons.get(parameter)
        if lesson is None or lesson >= last or not _decides_lesson_end(run, behavior, parameter, lesson):
            continue
        if points and len(points) >= trend.MIN_WINDOWS:
            began = [0 if points.values[0] == 0 else points.steps[0], *starts.get(parameter, ())]
            longest = max((after - before for before, after in pairwise(began)), default=0)
            if points.steps[-1] - began[-1] < max(STUCK_SHARE * behavior.steps, STUCK_FACTOR * longest):
                continue
            since = f"since step {short_steps(began[-1])}" if began[-1] else "from the start"
        elif lesson == 0 and advice.finished(behavior):
            since = "from the start"
        else:
            continue
        stuck.append((parameter, lesson, f"{parameter} stayed in lesson {lesson} of 0 to {last} {since}"))
    if stuck:
        named = "; ".join(text for _, _, text in stuck[:_MOST_NAMED])
        more = f", and {len(stuck) - _MOST_NAMED} more did too" if len(stuck) > _MOST_NAMED else ""
        yield finding(
            "stuck-in-lesson",
            f"The curriculum did not reach its last lesson: {named}{more}. The score is that lesson's.",
            _lesson_advice(run, behavior, *stuck[0][:2]),
        )


def _criterion(run: Run, parameter: str, lesson: int, key: str) -> object:
    """Return one key of a lesson's configured `completion_criteria`, or None."""
    return lessons.lesson_setting(run, parameter, lesson, f"completion_criteria.{key}")


def _decides_lesson_end(run: Run, behavior: Behavior, parameter: str, lesson: int) -> bool:
    """Return whether it is up to this behavior to end the lesson.

    It is not if the criteria name another behavior, or a share of `max_steps` that is still to come.
    """
    owner = _criterion(run, parameter, lesson, "behavior")
    if owner != behavior.name and any(other.name == owner for other in run.behaviors):
        return False
    if _criterion(run, parameter, lesson, "measure") != "progress":
        return True
    threshold, planned = _criterion(run, parameter, lesson, "threshold"), planned_steps(behavior)
    if not isinstance(threshold, int | float) or planned is None:
        return False
    # A lesson that ends at a share of max_steps is stuck only once that share is well past.
    return advice.finished(behavior) or (behavior.steps or 0) / planned > threshold + 0.1


def _lesson_advice(run: Run, behavior: Behavior, parameter: str, lesson: int) -> str:
    """Say what to check in the completion criteria of the lesson in which a run is stuck."""
    owner, measure, threshold = (
        _criterion(run, parameter, lesson, k) for k in ("behavior", "measure", "threshold")
    )
    if owner is not None and all(each.name != owner for each in run.behaviors):
        name = str(owner)[:100]
        return f"Its completion_criteria name the behavior {name}, which did not train: correct the name."
    if measure is None or threshold is None:
        return "Check that lesson's completion_criteria."
    began = max((s.step for s in lessons.lesson_starts(run, behavior) if s.parameter == parameter), default=0)
    counts = reward_windows(behavior).between(began, math.inf).counts
    needed = _criterion(run, parameter, lesson, "min_lesson_length")
    if isinstance(needed, int) and counts and sum(counts) < needed:
        return (
            f"Lower that lesson's min_lesson_length: it counts episodes, not steps, and asks for {needed:,}, "
            f"while about {round(sum(counts)):,} have ended."
        )
    condition = f"{measure!s:.20} passes {threshold!s:.20}"
    score = behavior.score
    if measure == "reward" and isinstance(threshold, int | float) and score and score.mean > threshold:
        return (
            f"Reward is above its threshold of {threshold}: check min_lesson_length, which counts episodes."
        )
    return f"That lesson of {parameter} ends when {condition}: check that it can."


def self_play(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `elo-reset`, and `elo-falling` or `still-improving`, where they apply to a self-play behavior.

    They quote the rating that heads the run's report, so that no card or page gives two final ratings.
    """
    if behavior.elo is None:
        return
    points, curve = windows(behavior, ELO), behavior.trend
    if (at := trend.last_elo_reset(behavior, points)) is not None:
        yield finding(
            "elo-reset",
            f"ELO went from {points.values[at - 1]:.0f} back to {points.values[at]:.0f} when training was "
            f"resumed at step {short_steps(points.steps[at])}.",
            "Read the final ELO as the gain since then.",
        )
    if curve and curve.verdict == "still-improving":
        yield _still_improving(run, behavior, f"ELO was still rising: by {curve.recent.value:.0f}", curve)
    elif curve is None or curve.verdict == "collapsed":
        yield from _falling(run, behavior, behavior.elo, points, curve)


def _falling(
    run: Run, behavior: Behavior, elo: float, points: Windows, curve: Trend | None
) -> Iterator[Finding]:
    """Yield `elo-falling` for a `curve` that collapsed or, without one, a rating far below its start."""
    start = initial_elo(behavior)
    if "self_play.initial_elo" not in behavior.settings:
        if not points:
            return
        if abs(points.values[0] - start) > 2 * trend.ELO_RISE:
            start = points.values[0]  # It did not begin at the default.
    # A stale status file's rating is older than the curve's end.
    final = points.values[-1] if points and status_is_stale(run, behavior) else elo
    fallen = f"{final:.0f}" if final == elo else f"{final:.0f} at step {short_steps(points.steps[-1])}"
    if curve and curve.peak.value > start + 2 * trend.ELO_RISE and start - final < trend.ELO_FALL:
        best = max(points.between(curve.peak.from_step, curve.peak.to_step), key=lambda each: each.value)
        message = f"ELO reached {best.value:.0f} at step {short_steps(best.step)}, then fell to {fallen}."
        yield finding("elo-falling", message, "Play its checkpoints against each other to pick one.")
    elif curve or start - final >= trend.ELO_FALL:
        sides = " With unequal teams, one side may simply be the weaker." if len(run.behaviors) > 1 else ""
        yield finding("elo-falling", f"ELO fell from {start:.0f} to {fallen}.", _CHECK_SIGN + sides)
