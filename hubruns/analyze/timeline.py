"""A behavior's training over time: the steps that its logs cover, its launches, and how long it took."""

import operator
import re
import statistics
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from hubruns.analyze.windows import Windows
from hubruns.core.run import ELO, GROUP_REWARD, LESSON, REWARD, Behavior, Run, Timer, Timing

# A statistic about the whole training needs logs for at least this share of its steps.
MIN_COVERAGE = 0.9
# A line is broken where two points lie this many times further apart than their neighbours do.
_LONG_PAUSE = 5
_NEIGHBOURS = 5
# A curve has ended if it is silent for this share of the steps, and for this many windows.
SILENT_SHARE, SILENT_WINDOWS = 0.05, 5
# Rare episodes leave gaps, so the silence must also be this many times the longest gap before it.
GAP_FACTOR, GAP_FACTOR_OF_FEW, FEW_POINTS = 4, 10, 10


class StepRange(NamedTuple):
    """The steps after `start`, up to `end`."""

    start: int
    end: int


def _missing_ranges(behavior: Behavior) -> list[StepRange]:
    """List the ranges of steps before and between launches that have no logs, as when a file is lost."""
    steps = sorted({step for curve in behavior.curves.values() for step in curve.steps if step > 0})
    missing, end, earlier_window = [], 0, 0.0
    for first, last in (launch.kept for launch in behavior.launches if launch.kept):
        own = steps[bisect_left(steps, first) : bisect_right(steps, last)]
        gaps = [after - before for before, after in pairwise(own)]
        window = statistics.median(gaps) if gaps else behavior.summary_freq or earlier_window or first
        # A launch logs its first point within a window, and loses less than a window when it stops.
        if first - end > window + (earlier_window or window):
            missing.append(StepRange(end, round(first - window)))
        end, earlier_window = last, window
    return missing


def is_covered(behavior: Behavior, step: int) -> bool:
    """Return whether the event files cover nearly all the training up to `step`."""
    lost = sum(max(0, min(end, step) - start) for start, end in _missing_ranges(behavior))
    return lost <= (1 - MIN_COVERAGE) * step


def unbroken_parts(behavior: Behavior, points: Windows) -> list[Windows]:
    """Split a curve's points wherever a line between two of them would cross steps without data."""
    steps = [point.step for point in points]
    cuts = {bisect_right(steps, start) for start, _ in _missing_ranges(behavior)}
    distances = [after - before for before, after in pairwise(steps)]
    shortest = min(distances, default=0)
    for i, distance in enumerate(distances):
        if distance > _LONG_PAUSE * shortest:
            sides = (distances[max(0, i - _NEIGHBOURS) : i], distances[i + 1 : i + 1 + _NEIGHBOURS])
            if distance > _LONG_PAUSE * max(statistics.median(side) for side in sides if side):
                cuts.add(i + 1)
    return [points[start:end] for start, end in pairwise(sorted({0, *cuts, len(points)}))]


def training_seconds(behavior: Behavior) -> dict[int, float]:
    """Map each logged step, in order, to the seconds of training until then, without pauses.

    It ends where too much of the training is missing from the logs for the time to be known.
    """
    times: dict[int, float] = {}
    for curve in behavior.curves.values():
        times.update(zip(curve.steps, curve.times, strict=True))
    steps = sorted(times)
    missing = _missing_ranges(behavior)
    seconds, earlier, latest = {}, 0.0, 0.0
    for launch in behavior.launches:
        if not launch.kept:
            continue
        first, last = launch.kept
        lost = sum(end - start for start, end in missing if start < first)
        if not launch.started > 0 or lost > (1 - MIN_COVERAGE) * last:
            break
        for step in steps[bisect_left(steps, first) : bisect_right(steps, last)]:
            # A clock that is set back must not make the training time run backwards.
            elapsed = earlier + times[step] - launch.started
            seconds[step] = latest = elapsed if latest < elapsed < float("inf") else latest
        earlier = latest
    return seconds


def curves_end(behavior: Behavior) -> int:
    """Return the last step of any curve, or 0."""
    return max((curve.steps[-1] for curve in behavior.curves.values()), default=0)


def episodes_stopped_at(behavior: Behavior) -> int | None:
    """Return the last step at which an episode ended, if training went on for long after it."""
    curves = [behavior.curves[tag].steps for tag in (REWARD, GROUP_REWARD) if tag in behavior.curves]
    return _stopped_at(behavior, max(curves, key=lambda steps: steps[-1])) if curves else None


def elo_stopped_at(behavior: Behavior) -> int | None:
    """Return the last step at which ELO was logged, if training went on for long after it."""
    return _stopped_at(behavior, behavior.curves[ELO].steps) if ELO in behavior.curves else None


def _stopped_at(behavior: Behavior, steps: Sequence[int]) -> int | None:
    """Return the last of a curve's `steps`, if other curves went on for far longer than its earlier gaps."""
    last = steps[-1]
    if last >= (1 - SILENT_SHARE) * curves_end(behavior):
        return None
    # Gaps are counted in the windows of a curve that went on, so missing event files make none.
    going_on = (
        c.steps for tag, c in behavior.curves.items() if c.steps[-1] > last and not tag.startswith(LESSON)
    )
    clock = max(going_on, key=len, default=())
    positions = array("q", (bisect_right(clock, step) for step in steps))
    longest = max(map(operator.sub, islice(positions, 1, None), positions), default=positions[0])
    factor = GAP_FACTOR if len(steps) >= FEW_POINTS else GAP_FACTOR_OF_FEW
    return last if len(clock) - positions[-1] >= max(SILENT_WINDOWS, factor * longest) else None


_PHASES = (
    ("TorchPolicy.evaluate", "choosing actions"),
    ("TFPolicy.evaluate", "choosing actions"),
    ("env_step", "simulation"),
    ("_update_policy", "policy updates"),
    ("trainer_advance", "processing experience"),
    ("run_training.setup", "start-up"),
    ("TrainerController._reset_env", "start-up"),
    ("RLTrainer._checkpoint", "saving"),
    ("TrainerController._save_models", "saving"),
)


@dataclass(frozen=True)
class TrainingTime:
    """The time spent on a behavior's training, over all its launches."""

    seconds: float
    steps: int
    launches: int

    @property
    def speed(self) -> float:
        """Steps per second."""
        return self.steps / self.seconds


def effort(run: Run, behavior: Behavior) -> TrainingTime | None:
    """Measure the behavior's training time, from its event files or else its timers.

    Returns None unless those cover the whole training, since one launch's time says nothing of the others'.
    """
    steps = behavior.steps or 0
    launches = [(launch.kept, launch) for launch in behavior.launches if launch.kept]
    if launches:
        window = behavior.summary_freq or launches[0][0][0]
        covered = sum(last - first + window for (first, last), _ in launches)
        trained = [(kept, launch) for kept, launch in launches if launch.learned] or launches
        end = trained[-1][0][1]
        seconds = sum(launch.ended - launch.started for (first, _), launch in launches if first <= end)
        if covered >= 0.9 * steps and seconds > 0 and end:
            return TrainingTime(seconds, end, sum(first <= end for (first, _), _ in launches))
    if run.timing and run.timing.total_seconds > 0 and steps and _timers_cover(run, run.timing, behavior):
        return TrainingTime(run.timing.total_seconds, steps, 1)
    return None


def resume_steps(behavior: Behavior) -> list[int]:
    """List the steps from which a later launch continued."""
    return [launch.resumed_at for launch in behavior.launches if launch.resumed_at is not None]


def launched_with(run: Run, flag: str) -> bool:
    """Return whether the last launch had the trainer's option `flag`: "resume" or "inference"."""
    arguments = run.timing.metadata.get("command_line_arguments", "") if run.timing else ""
    return run.settings.get(f"checkpoint_settings.{flag}") is True or f"--{flag}" in arguments.split()


def time_profile(timing: Timing) -> list[tuple[str, float]]:
    """Split the main thread's seconds into phases, largest first. They add up to the launch's total."""
    seconds: dict[str, float] = {}
    for phase, spent in _own_times(timing.tree, "other"):
        seconds[phase] = seconds.get(phase, 0.0) + spent
    return sorted((item for item in seconds.items() if item[1] > 0), key=lambda item: -item[1])


def threaded_seconds(timer: Timer) -> float:
    """Sum the time that trainer threads spent learning beside the main thread."""
    if timer.name == "thread_root":
        return sum(child.seconds for child in timer.children)
    return sum(map(threaded_seconds, timer.children))


def _own_times(timer: Timer, inherited: str) -> Iterator[tuple[str, float]]:
    """Yield the phase and own seconds of each timer on the main thread, inheriting its parent's phase."""
    phase = next((phase for name, phase in _PHASES if name == timer.name), inherited)
    children = [child for child in timer.children if not child.parallel]
    yield phase, max(0.0, timer.seconds - sum(child.seconds for child in children))
    for child in children:
        yield from _own_times(child, phase)


def _timers_cover(run: Run, timing: Timing, behavior: Behavior) -> bool:
    """Return whether the launch that timers.json describes did the behavior's whole training."""
    if launched_with(run, "resume") or launched_with(run, "inference") or not behavior.checkpoints:
        return False
    start, end = timing.started, timing.ended
    if start is None or end is None:
        return False
    last = behavior.checkpoints[-1]
    return last.steps == behavior.steps and start - 2 <= (last.created or 0) <= end + 2


def initialized_from(run: Run, behavior: Behavior) -> str | None:
    """Return the name, without its path, of the run or file whose weights training began with, if any."""
    origin = run.settings.get("checkpoint_settings.initialize_from") or behavior.settings.get("init_path")
    return re.split(r"[\\/]", str(origin).rstrip("\\/"))[-1][:200] if origin else None


def is_untrained(run: Run, behavior: Behavior) -> bool:
    """Return whether the behavior began from random weights and stopped before its first policy update."""
    buffer, steps = behavior.settings.get("hyperparameters.buffer_size"), behavior.steps or 0
    if not isinstance(buffer, int) or initialized_from(run, behavior):
        return False
    if any(launch.learned for launch in behavior.launches):
        return False
    if any(launch.started for launch in behavior.launches) and is_covered(behavior, steps):
        return steps < 2 * buffer  # Any longer, and it is the losses that are missing from the logs.
    # These trainers first update once their buffer is full.
    return behavior.trainer in ("ppo", "poca") and steps < buffer


def learned_until(behavior: Behavior) -> int | None:
    """Return the last step of the launches that updated the policy, or None if none did."""
    return max((each.kept[1] for each in behavior.launches if each.kept and each.learned), default=None)
