"""Whether a run's trainer is running or how it ended. Nothing else in a diagnosis depends on the clock."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timezone

from hubruns.analyze.findings.advice import before_inference, finished
from hubruns.analyze.settings import planned_steps
from hubruns.analyze.timeline import curves_end
from hubruns.core.codes import finding
from hubruns.core.run import AnyRun, Behavior, Checkpoint, Curve, Finding, NewestEvents, Run, State
from hubruns.core.wording import duration, short_steps

# A trainer is taken for gone once it has been silent for this many of its windows, and this many seconds.
SILENT_WINDOWS, SILENT_SECONDS = 3, 300
# Before its second window, its pace is unknown.
FIRST_WINDOW_SECONDS = 900
LONGEST_SILENCE = 6 * 3600
# The timers' times are rounded down to whole seconds.
_ROUNDING = 2
# The status file follows timers.json within this many seconds.
_EXIT_SECONDS = 5
_PACE_WINDOWS = 20
_UNFINISHED = ("truncated-events", "empty-file")


def run_state(run: Run, now: float | None) -> State:
    """Tell whether the trainer is running at the Unix time `now`, or how it ended.

    Without `now` it is not running. The times inside the files count, since copying a folder makes its files
    look new. Event files alone may be all that was copied of a run, so they tell no death but by the process.
    """
    if has_exited(run):
        if now is not None and _is_exiting(run, now):
            return "running"
        return _state_at_exit(run)
    if not run.newest_events:
        return "unknown"
    name, newest = _newest(run)
    behavior = next((each for each in run.behaviors if each.name == name), None)
    if now is not None and newest.writer_alive is not False:
        silence = now - newest.last_write
        if newest.writer_alive or -SILENT_SECONDS <= silence <= _allowed_silence(behavior, newest):
            return "running"
    if newest.writer_alive is None and behavior and _was_saved_at_its_end(behavior, newest):
        return _state_at_exit(run)
    if newest.writer_alive is False or run.status_file or run.timing or run.discarded:
        return "died"
    # The trainer writes its configuration and its final policy only when it exits.
    exported = any("/" not in name for name in run.weights)
    return "died" if run.weights and not exported and not run.configured else "unknown"


def with_state(run: AnyRun, now: float | None) -> AnyRun:
    """Set a parsed run's `state`. While it runs, leave out what is outdated or only half written."""
    state = run_state(run, now)
    if state != "running":
        return replace(run, state=state)
    whole = map(_without_half_window, run.behaviors)
    behaviors = tuple(_in_training(behavior) for behavior in whole if behavior.curves)
    # The newest event files may end within a record, and the other logs are written anew at the exit.
    newest = {each.file for each in run.newest_events.values()}
    unfinished = [
        each
        for file, found in run.file_findings.items()
        for each in found
        if (each.code in _UNFINISHED if file in newest else "tfevents" not in file)
    ]
    findings = tuple(each for each in run.findings if each not in unfinished)
    return replace(run, state=state, behaviors=behaviors, findings=findings)


def has_exited(run: Run) -> bool:
    """Return whether the status or timers file was written by the newest launch, and not an earlier one."""
    times = [b.final_checkpoint.created for b in run.behaviors if b.final_checkpoint]
    times.append(run.timing.ended if run.timing else None)
    if not run.newest_events or not any(times):
        return bool(run.status_file or run.timing) and not run.newest_events
    return any(_follows(time, _newest(run)[1]) for time in times)


def last_write(run: Run) -> float:
    """Return the Unix time of the run's last event, or 0 if it has none."""
    return max((newest.last_write for newest in run.newest_events.values()), default=0.0)


def seconds_left(behavior: Behavior) -> float | None:
    """Estimate the time that training needs to reach `max_steps`, at its recent pace."""
    steps, planned = behavior.steps or 0, planned_steps(behavior)
    return (planned - steps) / speed if planned and planned > steps and (speed := _speed(behavior)) else None


def running(run: Run, now: float) -> Iterator[Finding]:
    """Yield `running` for each behavior, with its time left, or for the run if it has no behavior yet."""
    clock = datetime.fromtimestamp(last_write(run), timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC")
    ago = duration(max(0, round(now - last_write(run))))
    written = f"The logs are still being written, last at {clock} ({ago} ago)."
    wait = "The scores will change: look again when it has finished."
    if not any(each.writer_alive for each in run.newest_events.values()):
        wait += " Its trainer cannot be seen from here, so a kill shows only after minutes of silence."
    if not run.behaviors:
        yield finding("running", f"{written} The first summary is yet to come.", wait)
    for behavior in run.behaviors:
        planned, needed, left = planned_steps(behavior), seconds_left(behavior), ""
        if planned and needed:
            left = f" At this pace, the time left to step {short_steps(planned)} is {duration(needed)}."
        yield replace(finding("running", written + left, wait), behavior=behavior.name)


def _newest(run: Run) -> tuple[str, NewestEvents]:
    """Return the behavior whose event file was written last, and that file."""
    return max(run.newest_events.items(), key=lambda item: item[1].last_write)


def _follows(time: float | None, newest: NewestEvents) -> bool:
    """Return whether an exit at `time` ended the launch of this event file."""
    return time is not None and time >= max(int(newest.started), newest.last_write - _ROUNDING)


def _is_exiting(run: Run, now: float) -> bool:
    """Return whether the trainer has only just written timers.json, and its status file is yet to come."""
    if not run.newest_events or not run.timing or not 0 <= now - (run.timing.ended or 0) < _EXIT_SECONDS:
        return False
    newest, finals = _newest(run)[1], (b.final_checkpoint for b in run.behaviors)
    return newest.writer_alive is not False and not any(f and _follows(f.created, newest) for f in finals)


def _was_saved_at_its_end(behavior: Behavior, newest: NewestEvents) -> bool:
    """Return whether the final checkpoint is in the newest launch's last window, whatever clocks say."""
    final = behavior.final_checkpoint
    if not final or not behavior.launches or behavior.launches[-1].file != newest.file:
        return False
    return 0 <= final.steps - curves_end(behavior) <= behavior.summary_freq


def _state_at_exit(run: Run) -> State:
    if not all(map(planned_steps, run.behaviors)):
        return "unknown"
    trained = [before_inference(run, behavior) for behavior in run.behaviors]
    return "finished" if trained and all(map(_reached_max_steps, trained)) else "stopped"


def _reached_max_steps(behavior: Behavior) -> bool:
    """Return whether training reached `max_steps`, which a final checkpoint tells to the step."""
    if behavior.final_checkpoint:
        return (behavior.steps or 0) >= (planned_steps(behavior) or 0)
    return finished(behavior)


def _without_half_window(behavior: Behavior) -> Behavior:
    """Drop the last window if it has a mean reward whose episodes, the next record, are not written yet."""
    end = curves_end(behavior)
    rewards = ((behavior.curves.get(tag), tallies) for tag, tallies in behavior.tallies.items())
    if not any(curve and [*curve.steps[-2:]] == [t.steps[-1], end] for curve, t in rewards):
        return behavior
    curves = {
        tag: Curve(c.steps[:-1], c.values[:-1], c.times[:-1]) if c.steps[-1] == end else c
        for tag, c in behavior.curves.items()
        if c.steps[0] < end
    }
    return replace(behavior, curves=curves)


def _in_training(behavior: Behavior) -> Behavior:
    """Drop an earlier exit's ELO, policy and gauges, and the checkpoints that a resume has gone back on."""

    def replaced(checkpoint: Checkpoint) -> bool:
        return any(
            launch.kept and launch.kept[0] <= checkpoint.steps and launch.started > checkpoint.created
            for launch in behavior.launches
            if checkpoint.created
        )

    kept = tuple(checkpoint for checkpoint in behavior.checkpoints if not replaced(checkpoint))
    steps = max([curves_end(behavior), *(checkpoint.steps for checkpoint in kept[-1:])])
    return replace(behavior, steps=steps, checkpoints=kept, elo=None, earlier_policy=None, gauges={})


def _allowed_silence(behavior: Behavior | None, newest: NewestEvents) -> float:
    """Return the seconds without a new event after which the trainer is taken to have stopped."""
    curves = behavior.curves.values() if behavior else ()
    lengths = [
        c.times[-1] - c.times[-2] for c in curves if len(c.times) > 1 and c.times[-2] >= newest.started
    ]
    if not lengths:
        return max(
            FIRST_WINDOW_SECONDS, min(SILENT_WINDOWS * (newest.last_write - newest.started), LONGEST_SILENCE)
        )
    return max(SILENT_SECONDS, min(SILENT_WINDOWS * min(lengths), LONGEST_SILENCE))


def _speed(behavior: Behavior) -> float | None:
    """Measure steps per second over the last windows of the newest launch that logged two or more."""
    curve = max(behavior.curves.values(), key=lambda each: (each.steps[-1], len(each.steps)), default=None)
    for launch in reversed(behavior.launches):
        if curve and launch.kept:
            last = bisect_right(curve.steps, launch.kept[1]) - 1
            first = max(bisect_left(curve.steps, launch.kept[0]), last - _PACE_WINDOWS)
            if first < last and curve.times[first] < curve.times[last]:
                return (curve.steps[last] - curve.steps[first]) / (curve.times[last] - curve.times[first])
    return None
