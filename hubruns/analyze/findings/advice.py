"""Advice that several findings give, fitted to the files and settings that the run has."""

from dataclasses import replace

from hubruns.analyze.settings import planned_steps
from hubruns.analyze.timeline import launched_with, learned_until
from hubruns.core.run import Behavior, Run

# The trainer's last summary window ends a little before max_steps.
FINISHED_SHARE = 0.95


def finished(behavior: Behavior) -> bool:
    """Return whether the behavior is known to have trained for about all of its `max_steps`."""
    planned = planned_steps(behavior)
    return planned is not None and (behavior.steps or 0) >= FINISHED_SHARE * planned


def before_inference(run: Run, behavior: Behavior) -> Behavior:
    """Take the steps of a last launch with `--inference` off a behavior's. It saves no final checkpoint."""
    if not launched_with(run, "inference"):
        return behavior
    final = behavior.final_checkpoint.steps if behavior.final_checkpoint else 0
    return replace(behavior, steps=max(final, learned_until(behavior) or 0) or behavior.steps)


def saved_nothing(run: Run) -> bool:
    """Return whether training broke off before its first checkpoint, whatever older files there are."""
    for behavior in run.behaviors:
        interval = behavior.settings.get("checkpoint_interval")
        if behavior.checkpoints or not isinstance(interval, int) or (behavior.steps or 0) >= interval:
            return False
    return run.state == "died" or bool(run.discarded and not run.weights)


def can_resume(run: Run) -> bool:
    """Return False if the run is known to lack a checkpoint.pt of its own, which `--resume` loads."""
    if saved_nothing(run):
        return False
    if not run.weights or any(name.endswith(".nn") for name in run.weights):
        return True
    return any(name.endswith("checkpoint.pt") for name in run.weights)


def train_on(run: Run, behavior: Behavior) -> str:
    """Advise how to give the behavior more training."""
    if saved_nothing(run):
        return "It saved no checkpoint to go on from, so start again with --force."
    if not can_resume(run):
        return "Training on with --resume needs checkpoint.pt, which is not among these files."
    if finished(behavior):
        return "Raise max_steps, and train on with --resume."
    if planned_steps(behavior) is None:
        return "Raise max_steps if it was reached, and train on with --resume."
    return "Train on with --resume."


def get_events(run: Run, behavior: str | None, purpose: str) -> str:
    """Advise how to get a behavior's missing curves. `purpose` ends the sentence, as in "to see one"."""
    if run.events_left_out:
        return f"Read its event files too, without --no-events, {purpose}."
    if behavior in run.newest_events:
        return f"Its event files hold no curve; those of the launches that trained are needed {purpose}."
    if "events" in run.log_kinds and not run.newest_events:
        return f"Its event files must be readable {purpose}."
    return f"Add the event files {purpose}."
