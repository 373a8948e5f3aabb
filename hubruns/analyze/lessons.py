"""Curricula: when each lesson began, and how far each parameter got."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from hubruns.analyze.windows import Windows, windows
from hubruns.core.run import LESSON, Behavior, Run

# The tag is "Environment/Lesson" before ML-Agents 0.18, and has no "Number" before 0.20.
_TAG = re.compile(rf"{LESSON}(?: Number)?(?:/(.+))?")
_LESSON_KEY = re.compile(r"environment_parameters\.(.+)\.curriculum\.(\d{1,6})\.")
_UNNAMED = "curriculum"


@dataclass(frozen=True)
class LessonStart:
    """A change of lesson. `step` is the first window logged in it, and `lesson` counts from 0."""

    step: int
    parameter: str
    lesson: int
    name: str | None


def lesson_starts(run: Run, behavior: Behavior) -> list[LessonStart]:
    """List every change of lesson in the behavior's curves, by step. The first lesson logged is no change."""
    starts = []
    for parameter, points in lesson_curves(behavior):
        position = 0
        for lesson, same in groupby(map(round, points.values)):
            if position:
                name = lesson_setting(run, parameter, lesson, "name")
                step = points.steps[position]
                starts.append(LessonStart(step, parameter, lesson, None if name is None else str(name)))
            position += sum(1 for _ in same)
    return sorted(starts, key=lambda start: start.step)


def last_lesson_change(behavior: Behavior) -> int | None:
    """Return the step of the last change of any parameter's lesson, or None if none ever changed."""
    changes = []
    for _, points in lesson_curves(behavior):
        values = points.values
        if min(values) != max(values):
            last_other = next(at for at in reversed(range(len(values))) if values[at] != values[-1])
            changes.append(points.steps[last_other + 1])
    return max(changes, default=None)


def lesson_curves(behavior: Behavior) -> Iterator[tuple[str, Windows]]:
    """Yield each environment parameter whose lesson the behavior logged, with the points of that curve."""
    for tag in behavior.curves:
        if (match := _TAG.fullmatch(tag)) and (points := windows(behavior, tag)):
            yield match[1] or _UNNAMED, points


def logged_lessons(behavior: Behavior) -> dict[str, int]:
    """Return each parameter's lesson at the end of the behavior's curves."""
    return {name: round(points.values[-1]) for name, points in lesson_curves(behavior)}


def last_lessons(run: Run) -> dict[str, int]:
    """Return the number of the last configured lesson of each parameter that has more than one lesson."""
    last: dict[str, int] = {}
    for key in run.settings:
        if (match := _LESSON_KEY.match(key)) and int(match[2]) > last.get(match[1], 0):
            last[match[1]] = int(match[2])
    return last


def lesson_setting(run: Run, parameter: str, lesson: int, key: str) -> object:
    """Return a configured value of one lesson, such as `completion_criteria.threshold`, or None."""
    return run.settings.get(f"environment_parameters.{parameter}.curriculum.{lesson}.{key}")
