"""The events of watched runs, and their lines of text: progress, each finding once, and each end."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Literal

from hubruns.analyze.checkpoints import push_commands
from hubruns.analyze.findings.advice import can_resume, finished
from hubruns.analyze.findings.running import has_exited, seconds_left
from hubruns.analyze.findings.weights import better_checkpoint_commands
from hubruns.analyze.lessons import logged_lessons
from hubruns.analyze.score import reward_tag
from hubruns.analyze.settings import planned_steps
from hubruns.analyze.timeline import curves_end
from hubruns.core.files import policy_name
from hubruns.core.run import ELO, ENTROPY, HUGE, Behavior, Finding, Run, Severity, State
from hubruns.core.wording import duration, listed, number, short_steps
from hubruns.live.follower import Poll
from hubruns.report.escape import plain
from hubruns.report.phrases import trend_word
from hubruns.sources.trainer_process import trainer_arguments

# A warning stays in the table until it has been absent for this many windows.
_KEPT_WINDOWS = 10
_METRICS = {"reward": "reward", "group_reward": "group reward", "elo": "ELO"}
# Resuming or publishing would only carry these on.
_NEEDS_OTHER_SETTINGS = {"collapsed", "no-learning", "entropy-collapse", "elo-falling", "stuck-in-lesson"}


@dataclass(frozen=True)
class Event:
    """Something that happened to a behavior of the run `name`. What does not apply or is unknown is None.

    Attributes:
        event: `progress` for a launch's start and for new windows, `finding`, or `ended`.
        behavior: None for a finding on the whole run, or if the run has no behavior.
        value: The last window's reward or ELO, as `metric` says. At the end, the score that `show` gives.
        state: `running`, `finished`, `stopped` or `died`.
        trend: Such as "rising", "flat" or "collapsed".
        seconds_left: The time that is needed to reach `max_steps`, at the recent pace.
        lessons: The last window's lesson of each curriculum parameter.
        code, severity, message, advice: Those of a finding.
        command: At the end, the command to run next.
        run: The whole run at that moment.
    """

    event: Literal["progress", "finding", "ended"]
    name: str
    behavior: str | None
    state: State
    run: Run = field(repr=False, compare=False)
    steps: int | None = None
    max_steps: int | None = None
    value: float | None = None
    metric: Literal["reward", "group_reward", "elo"] | None = None
    trend: str | None = None
    seconds_left: float | None = None
    entropy: float | None = None
    lessons: dict[str, int] = field(default_factory=dict)
    code: str | None = None
    severity: Severity | None = None
    message: str | None = None
    advice: str | None = None
    command: str | None = None

    def to_dict(self) -> dict[str, object]:
        """Return the object that `--format json` prints."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "run"}


@dataclass
class _Told:
    """What has been told of one training.

    Attributes:
        began: When its first launch started. `--force` changes that, and so begins another training.
        latest: The last `progress` or `ended` event of each behavior.
        findings: The behavior and code of each finding.
        warnings: For those that the table shows, how many more windows it will if they stay absent.
        arguments: The trainer's command-line arguments, by the event files of the launches seen running.
    """

    began: float | None
    latest: dict[str | None, Event] = field(default_factory=dict)
    findings: set[tuple[str | None, str]] = field(default_factory=set)
    warnings: dict[tuple[str | None, str], int] = field(default_factory=dict)
    arguments: dict[str, list[str]] = field(default_factory=dict)


class EventLog:
    """Remembers what has been told of each run, so that nothing is told twice."""

    def __init__(self) -> None:
        self._told: dict[str, _Told] = {}

    def add(self, poll: Poll) -> list[Event]:
        """Return the events that a poll brings."""
        for name in poll.removed:
            del self._told[name]
        return [event for run in poll.runs if run.name in poll.changed for event in self._of_run(run)]

    def latest(self) -> list[Event]:
        """Return the last `progress` or `ended` event of every behavior."""
        return [event for told in self._told.values() for event in told.latest.values()]

    def warnings(self, event: Event) -> list[str]:
        """List the codes of the warnings and errors that the event's behavior has, or had until lately."""
        return [code for name, code in self._told[event.name].warnings if name in (None, event.behavior)]

    def _of_run(self, run: Run) -> Iterator[Event]:
        """Yield a changed run's progress, its new findings, and then its end."""
        began = min((each.started for b in run.behaviors for each in b.launches), default=None)
        told = self._told.get(run.name)
        if told is None or (told.began not in (None, began) and run.state == "running"):
            told = self._told[run.name] = _Told(began)
        for newest in run.newest_events.values():
            if newest.writer_alive and newest.file not in told.arguments:
                told.arguments[newest.file] = trainer_arguments(newest)
        seen = next(filter(None, (told.arguments.get(e.file) for e in run.newest_events.values())), [])
        behaviors = {each.name: each for each in run.behaviors}
        if run.state == "running" or not behaviors:  # Some may be waiting for their first summary.
            behaviors = {name: Behavior(name) for name in run.newest_events} | behaviors
        present: dict[str | None, Event] = {name: _status(run, each) for name, each in behaviors.items()} or {
            None: _status(run)
        }
        if run.state != "running":
            present = {
                name: replace(each, command=_next_command(run, seen)) for name, each in present.items()
            }
        new = [
            event
            for name, event in present.items()
            if not (old := told.latest.get(name)) or (old.state, old.steps) != (event.state, event.steps)
        ]
        told.began, told.latest = began, present
        found = [each for each in run.findings if each.code != "running"]
        _keep_warnings(told, found, {event.behavior for event in new}, run.state == "running")
        yield from (event for event in new if event.event == "progress")
        for each in found:
            if (each.behavior, each.code) not in told.findings:
                about = present.get(each.behavior) or _status(run)
                yield replace(about, event="finding", command=None, **vars(each))
        told.findings |= {(each.behavior, each.code) for each in found}
        yield from (event for event in new if event.event == "ended")


def _keep_warnings(told: _Told, found: list[Finding], moved: set[str | None], running: bool) -> None:
    """Age the warnings of the behaviors that `moved` on, and renew those that are `found`."""
    aged = {key: left - (key[0] is None or key[0] in moved) for key, left in told.warnings.items()}
    told.warnings = {key: left for key, left in aged.items() if left > 0 and running}
    told.warnings |= {(each.behavior, each.code): _KEPT_WINDOWS for each in found if each.severity != "note"}


def _status(run: Run, behavior: Behavior | None = None) -> Event:
    """Describe how far a behavior, or a run without any, has got."""
    state = run.state
    if state == "unknown":
        state = _likeliest_end(run)
    event = Event("progress", run.name, behavior.name if behavior else None, state, run)
    if state != "running":
        event = replace(event, event="ended")
    if behavior is None:
        return event
    tag, planned = reward_tag(behavior), planned_steps(behavior)
    if ELO in behavior.curves or behavior.elo is not None:
        value = _last_value(behavior, ELO) if state == "running" else behavior.elo
        event = replace(event, metric="elo", value=value)
    elif behavior.score:
        value = _last_value(behavior, tag) if state == "running" else behavior.score.mean
        event = replace(event, metric=behavior.score.signal, value=value)
    return replace(
        event,
        trend=trend_word(run, behavior) or None,
        # Until an exit, the status file's checkpoints may be those that a resume has gone back on.
        steps=curves_end(behavior) if state in ("running", "died") else behavior.steps,
        max_steps=int(planned) if planned else None,
        seconds_left=seconds_left(behavior) if state == "running" else None,
        entropy=_last_value(behavior, ENTROPY),
        lessons=logged_lessons(behavior),
    )


def _likeliest_end(run: Run) -> State:
    """Name an end that the logs leave open. A watched folder is the trainer's own, so it lacks no file."""
    if run.behaviors and all(map(finished, run.behaviors)):
        return "finished"
    exported = any(policy_name(each.name, run.weights) for each in run.behaviors)
    return "stopped" if run.status_file or run.timing or exported or not run.newest_events else "died"


def _last_value(behavior: Behavior, tag: str) -> float | None:
    """Return the last value of a curve, or None if it has none or that is not finite."""
    curve = behavior.curves.get(tag)
    return curve.values[-1] if curve and abs(curve.values[-1]) < HUGE else None


def _next_command(run: Run, seen: Sequence[str]) -> str:
    """Choose between changing the settings, resuming, publishing and reading the diagnosis.

    `seen` are the arguments of the last launch, if its process was seen.
    """
    folder = run.origin.folder if run.origin else "FOLDER"
    folder = f"./{folder}" if folder.startswith(("-", "~")) else folder
    warnings = {each.code for each in run.findings if each.severity != "note"}
    if warnings & _NEEDS_OTHER_SETTINGS:
        return shlex.join(["hubruns", "advise", folder])
    if warnings <= {"stale-status", "no-exported-model", "truncated-events"} and run.behaviors:
        saved = can_resume(run) and all(f"{b.name}/checkpoint.pt" in run.weights for b in run.behaviors)
        if run.state in ("stopped", "died") and saved:
            return _resume_command(run, Path(folder), seen)
        if run.state == "finished" and all(policy_name(b.name, run.weights) for b in run.behaviors):
            better = [each for b in run.behaviors for each in better_checkpoint_commands(run, b, run.origin)]
            return (better or push_commands(run.origin, []))[0]
    return shlex.join(["hubruns", "show", folder])


def _resume_command(run: Run, folder: Path, seen: Sequence[str]) -> str:
    """Repeat the launch's command with `--resume`. Only an exit records it, so CONFIG may stand for it."""
    launch = seen or _logged_arguments(run) or ["CONFIG"]
    words = [word for word in launch if word not in ("--force", "--resume", "--inference")]
    # Whatever follows `--env-args` goes to the build.
    at = words.index("--env-args") if "--env-args" in words else len(words)
    return shlex.join(["mlagents-learn", *_for_folder(run, words[:at], folder), "--resume", *words[at:]])


def _logged_arguments(run: Run) -> list[str]:
    """Split the last launch's command line, if it exited. It has no quotes, but the settings show spaces."""
    logged = run.timing.metadata.get("command_line_arguments", "") if run.timing and has_exited(run) else ""
    keys = ("checkpoint_settings.run_id", "checkpoint_settings.results_dir", "env_settings.env_path")
    spaced = [re.escape(value) for key in keys if " " in (value := str(run.settings.get(key)))]
    return re.findall("(?:" + "|".join([*spaced, r"\S"]) + ")+", logged)[1:]


def _for_folder(run: Run, words: list[str], folder: Path) -> list[str]:
    """Make a trainer's arguments lead from here to `folder`, which may have been moved since they did."""
    # Without the option, the trainer goes by its configuration.
    results = str(run.settings.get("checkpoint_settings.results_dir") or "results")
    place, others, rest = {"--results-dir": results, "--run-id": ""}, [], iter(words)
    for word in rest:
        option, equals, value = word.partition("=")
        if option in place:
            place[option] = value if equals else next(rest, "")
        else:
            others.append(word)
    if place["--run-id"] and Path(*place.values()).resolve() == folder.resolve():
        return words
    folder = folder.resolve() if folder.name in ("", "..") else folder
    is_default = folder.parent == Path(results) == Path("results")
    return [*others, f"--run-id={folder.name}", *([] if is_default else [f"--results-dir={folder.parent}"])]


def lines(events: Sequence[Event]) -> Iterator[str]:
    """Yield a line for each event, and one with the next command after the end of a run's last behavior."""
    for event, following in zip(events, [*events[1:], None], strict=False):
        yield plain(f"{label(event)}: {_sentence(event)}")
        if event.command and not (following and following.name == event.name):
            yield plain(f"{event.name}: next, {event.command}")


def label(event: Event) -> str:
    """Name the event's run and, if it has several, its behavior."""
    several = len({*event.run.newest_events, *(each.name for each in event.run.behaviors)}) > 1
    return f"{event.name} {event.behavior}" if several and event.behavior else event.name


def value_text(event: Event) -> str:
    """Format the event's reward or ELO."""
    if event.value is None:
        return ""
    return f"{event.value:.0f}" if event.metric == "elo" and abs(event.value) < 1e9 else number(event.value)


def _sentence(event: Event) -> str:
    if event.event == "finding":
        return f"{event.severity}: {event.message} {event.advice}".rstrip() + f" [{event.code}]"
    steps = f"step {event.steps or 0:,}" + (f" of {short_steps(event.max_steps)}" if event.max_steps else "")
    value = (
        f"{_METRICS[event.metric]} {value_text(event)}" if event.metric and event.value is not None else ""
    )
    if event.event == "ended":
        found = (each for each in event.run.findings if each.behavior in (None, event.behavior))
        codes = listed(dict.fromkeys(each.code for each in found if each.severity != "note"))
        score = f"final {value}" if value else "no score"
        return f"{event.state} at {steps}, {score}" + (f"; look at {codes}" if codes else "")
    if not event.steps:
        return "running, before its first summary"
    parts = [
        steps,
        f"{value} ({event.trend})" if value and event.trend else value,
        "" if event.entropy is None else f"entropy {number(event.entropy)}",
        *(f"{name} lesson {lesson}" for name, lesson in event.lessons.items()),
        f"{duration(round(event.seconds_left))} left" if event.seconds_left else "",
    ]
    return ", ".join(filter(None, parts))
