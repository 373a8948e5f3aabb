"""Findings on how training was configured, started, stopped and resumed."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from hubruns.analyze import settings
from hubruns.analyze.findings import advice
from hubruns.analyze.findings.running import has_exited
from hubruns.analyze.score import reward_tag
from hubruns.analyze.settings import planned_steps
from hubruns.analyze.timeline import curves_end, initialized_from, launched_with, learned_until, resume_steps
from hubruns.core.codes import finding
from hubruns.core.files import policy_name
from hubruns.core.run import Behavior, Finding, Run
from hubruns.core.wording import counted, listed, number, short_steps

# The status file is stale if the curves run this share past its last checkpoint.
STALE_SHARE = 0.01
_MOST_NAMED = 4
_SAVED = re.compile(r"(?P<behavior>.+)/(?P=behavior)-(?P<steps>\d{1,18})\.pt")


def of_last_launch(run: Run) -> Iterator[Finding]:
    """Yield what the last launch left outdated or failed to export, and what only its options show."""
    if run.state == "running":  # Its options are not written yet.
        return
    yield from _discarded(run)
    yield from filter(None, (_export_failed(run, name) for name in run.newest_events))
    if launched_with(run, "inference"):
        yield finding(
            "inference-launch",
            "The last launch ran with --inference: it learned nothing, but its steps are counted.",
            "Read the time profile and the launch's settings as those of that launch.",
        )
    elif launched_with(run, "resume") and not any(resume_steps(behavior) for behavior in run.behaviors):
        yield finding(
            "resumed",
            "The last launch ran with --resume, so its timers may cover only a part of the training.",
            "Read the time profile as that of the last launch alone.",
        )


def launches(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield the findings on restarts, resumes and changed settings."""
    yield from _restarted(behavior)
    yield from _resumed(run, behavior)
    yield from _settings_changed(behavior)


def borrowed_weights(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `initialized-from` if training did not begin from random weights."""
    if name := initialized_from(run, behavior):
        yield finding(
            "initialized-from",
            f"Training began from the weights of {name}, so its steps understate the training behind it.",
            "Allow for that when you compare it with runs trained from scratch.",
        )


def ending(run: Run, behavior: Behavior, collapsed: bool) -> Iterator[Finding]:
    """Yield `stopped-early` and `stale-status`, for a run that is no longer training.

    `collapsed` says that its reward collapsed, in which case resuming is not advised.
    """
    trained = advice.before_inference(run, behavior)
    steps, planned = trained.steps or 0, planned_steps(behavior)
    crashed = _export_failed(run, behavior.name)
    if planned and steps and not advice.finished(trained) and not crashed:
        if collapsed and not (behavior.earlier_policy and behavior.earlier_policy.resumes):
            fix = "Resuming would go on from the policy after its fall."
        elif advice.can_resume(run) and not advice.finished(behavior):  # A resume counts inference steps.
            fix = "If that was not the plan, go on with --resume."
        else:
            fix = advice.train_on(run, behavior)
        yield finding(
            "stopped-early",
            f"Training stopped at {short_steps(steps)} of the {short_steps(planned)} steps configured.",
            fix,
        )
    if not crashed or policy_name(behavior.name, run.weights):
        yield from _stale_status(run, behavior, bool(crashed))


def status_is_stale(run: Run, behavior: Behavior) -> bool:
    """Return whether there is a status file, and the curves run past the last checkpoint that it lists."""
    if run.status_file is None or not run.status_lists_checkpoints:
        return False
    return _step_to_save(run, behavior) > (1 + STALE_SHARE) * (_last_listed(behavior) or 0)


def _step_to_save(run: Run, behavior: Behavior) -> int:
    """Return the step of the curves up to which a model is due.

    A launch with `--inference` exits without saving one, and needs none, since it leaves the policy as it is.
    """
    if not has_exited(run):
        return curves_end(behavior)
    return learned_until(behavior) or (0 if launched_with(run, "inference") else curves_end(behavior))


def _last_listed(behavior: Behavior) -> int | None:
    """Return the step of the last checkpoint that the status file lists."""
    return next(
        (checkpoint.steps for checkpoint in reversed(behavior.checkpoints) if checkpoint.listed), None
    )


def _discarded(run: Run) -> Iterator[Finding]:
    """Yield `stale-status` if the policy or the status is of a training that `--force` replaced."""
    old = sorted(name for name in run.discarded if "/" not in name or name.endswith(".json"))
    if old:
        yield finding(
            "stale-status",
            f"Training began again from step 0, so the earlier training's files are left out: {listed(old)}.",
            "Resume, then stop with Ctrl-C, to export this training's policy."
            if any(each.checkpoints for each in run.behaviors)
            else "They stay until a launch exits and replaces them.",
        )


def _export_failed(run: Run, name: str) -> Finding | None:
    """Return `export-failed` if the trainer exited on saving a checkpoint of the behavior, before its model.

    The status file lists a checkpoint only after its export, so a model that was deleted later is no failure.
    """
    unexported = [
        path for path in run.weights if path.endswith(".pt") and f"{path[:-3]}.onnx" not in run.weights
    ]
    saved = [m for path in unexported if (m := _SAVED.fullmatch(path)) and m["behavior"] == name]
    if not (saved and run.status_file and run.status_lists_checkpoints and has_exited(run)):
        return None
    if launched_with(run, "inference") and policy_name(name, run.weights):
        return None  # Ctrl-C may cut its export short, which would only have repeated the policy.
    behavior = next((each for each in run.behaviors if each.name == name), Behavior(name))
    first = max(curves_end(behavior) - behavior.summary_freq, _last_listed(behavior) or 0)
    # `--force` leaves the files of an earlier training, which may lie beyond the end of this one.
    last = curves_end(behavior) + (behavior.summary_freq or math.inf)
    failed = [m[0] for m in saved if first < int(m["steps"]) <= last]
    if not failed:
        return None
    version = run.versions.get("PyTorch", "")
    if tuple(map(int, re.findall(r"\d{1,9}", version)[:2])) >= (2, 9):
        cause = f" It ran PyTorch {version}; from 2.9 on, torch has another exporter than ML-Agents expects."
        fix = 'Run `pip install "torch<2.9"`, then go on with --resume.'
    else:
        cause, fix = "", "Mend the error that the trainer printed last, then go on with --resume."
    message = f"The trainer saved {max(failed)}, and exited without exporting its .onnx model.{cause}"
    return replace(finding("export-failed", message, fix), behavior=name)


def _stale_status(run: Run, behavior: Behavior, export_failed: bool) -> Iterator[Finding]:
    """Yield `stale-status` if the curves run past the status file or, without one, past the newest model."""
    end = curves_end(behavior)
    newest = next((checkpoint for checkpoint in reversed(behavior.checkpoints) if checkpoint.exists), None)
    older = newest is not None and _step_to_save(run, behavior) > (1 + STALE_SHARE) * newest.steps
    model = f" The score is later than the newest model, {newest.file}." if newest and older else ""
    if status_is_stale(run, behavior):
        last = _last_listed(behavior)
        said = "has no checkpoint of it" if last is None else f"ends at step {last:,}"
        why = "an export failed" if export_failed else "a launch was killed, or the curves are another run's"
        message = f"The status file {said}, but its curves reach step {end:,}: {why}.{model}"
    elif older and not (
        "status" in run.log_kinds or run.discarded or policy_name(behavior.name, run.weights)
    ):
        message = (
            f"There is no status file, as after a killed launch, and the curves reach step {end:,}.{model}"
        )
    else:
        return
    fix = "Resume, then stop with Ctrl-C, to export a model that goes with the score."
    if not advice.can_resume(run):
        fix = "Evaluate the model to learn its own score."
    yield finding("stale-status", message, fix)


def _restarted(behavior: Behavior) -> Iterator[Finding]:
    """Yield `restarted` if a launch that trained was replaced whole, saying how far the best one got."""
    replaced = [launch for launch in behavior.launches if launch.learned and not launch.kept]
    if not replaced:
        return
    # Under self-play reward does not tell which launch was better, so the longest is named.
    tag = reward_tag(behavior) if behavior.elo is None else ""
    best = max(replaced, key=lambda launch: (launch.last_rewards.get(tag, -math.inf), launch.last_step))
    earlier = counted(len(replaced), "earlier launch", "earlier launches")
    which = "It" if len(replaced) == 1 else "The best of them" if tag else "The longest"
    reward = f"a reward of {number(best.last_rewards[tag])} at " if tag in best.last_rewards else ""
    yield finding(
        "restarted",
        f"Training went back and replaced {earlier}, whose points are left out. "
        f"{which} reached {reward}{short_steps(best.last_step)} steps.",
        "Keep the old event data: it is the only record of that training.",
    )


def _resumed(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `resumed`, with the steps, if the curves join several launches."""
    if steps := resume_steps(behavior):
        when = f"{'steps' if len(steps) > 1 else 'step'} {listed(map(short_steps, steps))}"
        profile = "; the time profile covers only one" if run.timing else ""
        message = f"Training was resumed after {when}."
        yield finding("resumed", message, f"The curves join all launches{profile}.")


def _settings_changed(behavior: Behavior) -> Iterator[Finding]:
    """Yield `settings-changed`, listing the settings that changed at each resume."""
    if not behavior.setting_changes:
        return
    names = settings.short_names(change.key for change in behavior.setting_changes)
    resumes = []
    for step, changes in groupby(behavior.setting_changes, key=lambda change: change.step):
        described = [
            f"{names[c.key]} from {settings.spell(c.before)[:50]} to {settings.spell(c.after)[:50]}"
            for c in changes
        ]
        resumes.append(f"at step {step:,}, {_join_first(described, 2 * _MOST_NAMED, ', ')}")
    # A last launch without curves shows only in the configuration that it saved.
    logged = {change.key: change.after for change in behavior.setting_changes}
    later = [
        f"{names[key]} to {settings.spell(behavior.settings[key])[:50]}"
        for key, value in logged.items()
        if behavior.settings.get(key, value) != value
    ]
    if later:
        resumes.append(f"in a later launch, {_join_first(later, 2 * _MOST_NAMED, ', ')}")
    yield finding(
        "settings-changed",
        f"Settings changed between launches: {_join_first(resumes, _MOST_NAMED, '; ')}.",
        "The settings shown are the newest, so they alone would not repeat this training.",
    )


def _join_first(items: list[str], most: int, separator: str) -> str:
    """Join the first `most` items, and count the rest."""
    return separator.join([*items[:most], f"and {len(items) - most} more"] if len(items) > most else items)


def not_configured(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `behavior-not-configured` if the configuration has neither the behavior's name nor defaults."""
    if not run.configured or behavior.name in run.configured:
        return
    if not any(key.startswith("default_settings.") for key in run.settings):
        yield finding(
            "behavior-not-configured",
            f"The configuration has no entry for it, only for {', '.join(run.configured[:5])}.",
            "Make the Behavior Name in Unity match the configuration, or move a leftover folder away.",
        )
