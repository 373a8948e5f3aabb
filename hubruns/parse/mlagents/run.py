"""Merging all the logs of one run into a `Run`. A bad file becomes a finding, and the rest are used.

`--force` deletes only the event files. The other logs and the policy stay until the new training exits, and
old checkpoints for good. The times inside the logs tell them apart, since copying changes a file's own.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Any

from hubruns.core import limits
from hubruns.core.files import RunFiles, policy_name
from hubruns.core.run import AnyRun, Behavior, Checkpoint, Gauge, NewestEvents, Timing
from hubruns.parse.mlagents import checkpoints
from hubruns.parse.mlagents.checkpoints import have_same_bytes, numbered_files
from hubruns.parse.mlagents.configuration import Configuration
from hubruns.parse.mlagents.documents import as_count
from hubruns.parse.mlagents.file_names import name_of, weight_name
from hubruns.parse.mlagents.launches import Timeline, newest_settings, parse_settings_text, setting_changes
from hubruns.parse.mlagents.log_reader import LogReader, read_timelines
from hubruns.parse.mlagents.run_logs import BehaviorStatus, Status
from hubruns.parse.tensorboard.events import EventReader

# What follows a behavior's name in the name of a gauge.
_GAUGE_START = re.compile(r"\.(?:Environment|Policy|Losses|Self-play|Step|IsTraining)\.")
_VERSIONS = (
    ("ML-Agents", "mlagents_version"),
    ("PyTorch", "pytorch_version"),
    ("PyTorch", "torch_version"),
    ("TensorFlow", "tensorflow_version"),
    ("Python", "python_version"),
)


@dataclass(frozen=True)
class _Logs:
    """A run's parsed logs. `gauges` are by behavior, spelled without spaces as the timers spell it."""

    status: Status
    timing: Timing | None
    configuration: Configuration
    gauges: Mapping[str, Mapping[str, Gauge]]
    timelines: Mapping[str, Timeline]
    weight_names: frozenset[str]
    model_files: Mapping[str, Sequence[Checkpoint]]
    run_id: str | None


def parse_run(
    files: RunFiles, run_type: type[AnyRun], event_readers: Mapping[str, EventReader] | None = None
) -> AnyRun:
    """Parse and merge a run's logs into a `run_type`. It has no scores and no diagnosis yet.

    `event_readers`, by the names of the run's event files, go on from where an earlier call left them.
    """
    reader, layout = LogReader(files, event_readers or {}), files.layout
    status_file, status = reader.status()
    timing = reader.timing()
    configuration = reader.configuration()
    gauges = _gauges_by_behavior(timing, layout.run_id)
    spellings = {name.replace(" ", ""): name for name in (*configuration.behaviors, *status.behaviors)}
    known = [*status.behaviors] or [spellings.get(name, name) for name in gauges]
    known = known or _behaviors_from_weights(layout.weights) or [*configuration.behaviors]
    timelines = read_timelines(reader, files, known[: limits.BEHAVIORS], gauges)
    forced = exit_is_discarded(status, timing, timelines)
    status, discarded = without_discarded(files, status, timing, timelines)
    if forced:
        status_file, timing, configuration, gauges = None, None, Configuration(), {}
        discarded |= {name for name, kind in layout.logs if kind in ("status", "timers", "configuration")}
    kept_logs = tuple(log for log in layout.logs if log[0] not in discarded)
    layout = replace(layout, logs=kept_logs, weights=layout.weights - discarded)
    weight_names = frozenset(map(name_of, layout.weights))
    model_files = checkpoints.on_disk(layout.weights)
    saved_id = configuration.settings.get("checkpoint_settings.run_id")
    run_id = saved_id or status.run_id or _run_id_from_command(timing) or layout.run_id
    run_id = str(run_id)[: limits.NAME_LENGTH] if run_id else None
    logs = _Logs(status, timing, configuration, gauges, timelines, weight_names, model_files, run_id)

    names = {*status.behaviors, *(name for name, line in timelines.items() if line.has_curves)}
    if status_file is None or not status.lists_checkpoints:
        spellings |= {name.replace(" ", ""): name for name in timelines}
        names |= {spellings.get(name, name) for name in gauges} | (model_files.keys() & timelines.keys())
    if len(names) > limits.BEHAVIORS:
        message = f"Its logs name {len(names):,} behaviors; the limit is {limits.BEHAVIORS}."
        reader.add("over-limit", "error", message, "Check that they are the right files.")
        names = set()
    logged = [_behavior(name, logs) for name in sorted(names)]
    discarded = discarded.union(*(checkpoints.leftovers(layout.weights, each) for each in logged))
    weights = layout.weights - discarded
    behaviors = tuple(
        replace(
            each,
            earlier_policy=checkpoints.earlier_policy(files, each, weights),
            has_unknown_policy=checkpoints.has_unknown_policy(files, each),
        )
        for each in logged
    )
    return run_type(
        name=files.name,
        repo=files.repo,
        revision=files.revision,
        run_id=run_id,
        behaviors=behaviors,
        timing=timing,
        findings=tuple(reader.findings),
        settings=_run_settings(configuration, behaviors),
        lessons=status.lessons,
        versions=_versions({**(timing.metadata if timing else {}), **status.metadata}),
        configured=tuple(configuration.behaviors),
        status_file=status_file and layout.path(status_file),
        weights=weights,
        discarded=discarded,
        status_lists_checkpoints=status.lists_checkpoints,
        read_failed=reader.read_failed,
        log_kinds=frozenset(kind for _, kind in layout.logs),
        events_left_out=layout.events_left_out,
        newest_events=_newest_events(timelines),
        file_findings=reader.file_findings,
    )


def _behavior(name: str, logs: _Logs) -> Behavior:
    """Build one behavior from what the status, configuration, timers and event files hold of it."""
    status = logs.status.behaviors.get(name, BehaviorStatus())
    timeline = logs.timelines.get(name, Timeline())
    configured = logs.configuration.behaviors.get(name)
    exits = (logs.timing and logs.timing.ended, status.final and status.final.created)
    exited = max(time or 0.0 for time in exits)
    launches = timeline.launches(())
    settings = newest_settings(configured, launches, timeline, exited) or logs.configuration.defaults
    saved = checkpoints.with_unlisted(
        [checkpoints.with_existence(checkpoint, logs.weight_names) for checkpoint in status.checkpoints],
        logs.model_files.get(name, ()),
        launches,
        as_count(settings.get("summary_freq")) or timeline.window(),
        timeline.starts,
    )
    if len(launches) > 1:
        launches = timeline.launches([checkpoint.steps for checkpoint in saved])
    curves = timeline.curves()
    ends = [curve.steps[-1] for curve in curves.values()] + [checkpoint.steps for checkpoint in saved[-1:]]
    behavior = Behavior(
        name=name,
        steps=max(ends, default=None),
        elo=status.elo,
        checkpoints=saved,
        final_checkpoint=status.final and checkpoints.with_existence(status.final, logs.weight_names),
        settings=settings,
        curves=curves,
        tallies=timeline.tallies(),
        gauges=logs.gauges.get(name.replace(" ", ""), {}),
        launches=launches,
        setting_changes=setting_changes(launches, timeline.settings_texts),
        run_id=logs.run_id,
        build=_build_name(logs.configuration),
    )
    return _from_gauges(behavior) if not curves and status == BehaviorStatus() else behavior


def _from_gauges(behavior: Behavior) -> Behavior:
    """Fill in the steps and ELO of a behavior that only timers.json knows, from its last gauge values."""
    steps, elo = (behavior.gauges.get(f"{name}.mean") for name in ("Step", "Self-play.ELO"))
    counted = as_count(steps.value) if steps else None
    return replace(behavior, steps=behavior.steps or counted, elo=elo.value if elo else None)


def _gauges_by_behavior(timing: Timing | None, run_id: str | None) -> dict[str, dict[str, Gauge]]:
    """Group the timers' gauges by behavior name, without spaces, and remove that name from their keys.

    `run_id` is given for runs before ML-Agents 0.17, whose gauge names begin with it.
    """
    prefix = f"{run_id}_".replace(" ", "") if run_id else ""
    grouped: dict[str, dict[str, Gauge]] = {}
    for name, gauge in timing.gauges.items() if timing else ():
        if (found := _GAUGE_START.search(name, 1)) and (cut := found.start()) <= limits.NAME_LENGTH:
            behavior = name[:cut].replace(" ", "").removeprefix(prefix)
            grouped.setdefault(behavior, {})[name[cut + 1 :]] = gauge
    return grouped


def _behaviors_from_weights(weights: frozenset[str]) -> list[str]:
    """List the behaviors that weight files are named after."""
    return sorted({weight.behavior for weight in map(weight_name, weights) if weight})


def _newest_events(timelines: Mapping[str, Timeline]) -> dict[str, NewestEvents]:
    return {name: line.newest_events for name, line in timelines.items() if line.newest_events}


def _run_settings(configuration: Configuration, behaviors: Sequence[Behavior]) -> dict[str, Any]:
    """Return the configuration's flat settings, updated with what later launches changed."""
    settings = dict(configuration.settings)
    for behavior in behaviors:
        configured = configuration.behaviors.get(behavior.name, {})
        for key, value in behavior.settings.items():
            if key in configured and configured[key] != value:
                settings[f"behaviors.{behavior.name}.{key}"] = value
    return settings


def _build_name(configuration: Configuration) -> str | None:
    """Return the file name of the Unity build, or None if the run trained in the editor."""
    path = configuration.settings.get("env_settings.env_path")
    return PureWindowsPath(path).name[: limits.NAME_LENGTH] if isinstance(path, str) else None


def _run_id_from_command(timing: Timing | None) -> str | None:
    """Extract the value of `--run-id` from the command line that timers.json records."""
    arguments = timing.metadata.get("command_line_arguments", "") if timing else ""
    return arguments.partition("--run-id")[2][1:].partition(" -")[0].strip() or None


def _versions(metadata: dict[str, str]) -> dict[str, str]:
    """Map labels such as "PyTorch" to the version numbers in the logs' metadata, skipping placeholders."""
    found = {label: metadata[key].split()[:1] for label, key in _VERSIONS if key in metadata}
    return {label: words[0] for label, words in found.items() if words and words[0] not in ("-1", "None")}


def exit_is_discarded(status: Status, timing: Timing | None, timelines: Mapping[str, Timeline]) -> bool:
    """Return whether every behavior began again from step 0 after the last exit."""
    exited = max(status.saved[0], (timing and timing.ended) or 0)
    return bool(timelines) and all(0 < exited < int(line.began) for line in timelines.values())


def without_discarded(
    files: RunFiles, status: Status, timing: Timing | None, timelines: Mapping[str, Timeline]
) -> tuple[Status, frozenset[str]]:
    """Return the status without the checkpoints from before step 0, and the weight files of that time.

    A resume carries old checkpoints into a new status file, and a crash may write one that lists none.
    """
    behaviors, weights = dict(status.behaviors), set[str]()
    all_of_it = exit_is_discarded(status, timing, timelines)
    launch = (timing.started, timing.ended) if timing and status.metadata else (None, None)
    for name, line in timelines.items():
        entry = behaviors.get(name, BehaviorStatus())
        old = [each for each in entry.checkpoints if 0 < (each.created or 0) < line.began]
        is_timed = 0 < (launch[0] or 0) <= int(line.began) <= (launch[1] or 0)
        crashed = is_timed and status.lists_checkpoints and not entry.checkpoints
        if not (all_of_it or crashed or (old and line.has_curves)):
            continue
        new = tuple(each for each in entry.checkpoints if each not in old)
        own = {each.steps for each in new} | _periodic_saves(files, name, line, old)
        numbered = numbered_files(files.layout.weights, name)
        if crashed:  # Its last save may have failed between the .pt file and the export.
            own |= {n for n in numbered.values() if f"{name}/{name}-{n}.onnx" not in numbered}
        weights |= {path for path, steps in numbered.items() if steps not in own}
        if new:
            behaviors[name] = replace(entry, checkpoints=new)
            continue
        behaviors.pop(name, None)
        if not own:
            weights.add(f"{name}/checkpoint.pt")
        policy = policy_name(name, files.layout.weights)
        # Its owner may have copied one of the new checkpoints to that name.
        if policy and not any(have_same_bytes(files, policy, f"{name}/{name}-{n}.onnx") for n in own):
            weights.add(policy)
    return Status() if all_of_it else replace(status, behaviors=behaviors), files.layout.weights & weights


def _periodic_saves(files: RunFiles, behavior: str, line: Timeline, old: list[Checkpoint]) -> set[int]:
    """Find the steps of the files that the training saved, one just before each `checkpoint_interval` ended.

    A file that an `old` checkpoint names was written anew if its interval ended and has no other.
    """
    settings, listed = parse_settings_text(line.newest_settings_text), {each.steps for each in old}
    window = as_count(settings.get("summary_freq")) or line.window() or 1
    interval = as_count(settings.get("checkpoint_interval")) or window
    by_interval = {
        steps // interval: steps
        for steps in sorted(
            numbered_files(files.layout.weights, behavior).values(), key=lambda n: (n not in listed, n)
        )
        if (steps // interval + 1) * interval <= line.end + (0 if steps in listed else window)
    }
    return set(by_interval.values())
