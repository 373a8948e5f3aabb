"""Matching a behavior's checkpoints with its weight files: which exist, and which one is the policy."""

import filecmp
import math
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from hubruns.core.files import RunFiles, policy_name
from hubruns.core.run import Behavior, Checkpoint, EarlierPolicy, Launch
from hubruns.parse.mlagents.file_names import name_of, weight_name

# A finished run saves twice within this share of its steps, often with no update in between.
_LAST_SHARE = 0.01


def with_existence(checkpoint: Checkpoint, weight_names: frozenset[str]) -> Checkpoint:
    """Set a checkpoint's `exists` by whether its file is among `weight_names`.

    It stays unknown if the run has no weight files at all, as when only its logs were copied.
    """
    if not weight_names or not checkpoint.file:
        return checkpoint
    return replace(checkpoint, exists=checkpoint.file in weight_names)


def on_disk(weights: Iterable[str]) -> dict[str, list[Checkpoint]]:
    """Build a checkpoint for each exported model among the paths `weights`, by behavior and in step order."""
    found: dict[str, dict[int, Checkpoint]] = {}
    for path in sorted(weights):
        if (weight := weight_name(path)) and weight.steps is not None and weight.ending != "pt":
            checkpoint = Checkpoint(weight.steps, None, file=name_of(path), exists=True, listed=False)
            found.setdefault(weight.behavior, {})[weight.steps] = checkpoint
    return {behavior: [by_step[step] for step in sorted(by_step)] for behavior, by_step in found.items()}


def with_unlisted(
    listed: Sequence[Checkpoint],
    files: Sequence[Checkpoint],
    launches: Sequence[Launch],
    window: int,
    starts: Sequence[float],
) -> tuple[Checkpoint, ...]:
    """Add to the status file's checkpoints those that a killed launch saved but never listed.

    `--force` and later uploads leave another run's models behind, so a file counts only within the steps of a
    launch that listed nothing.

    Args:
        listed: The checkpoints in the status file.
        files: The checkpoints that have a model file.
        launches: The behavior's launches, oldest first.
        window: The number of steps from one summary to the next.
        starts: When each launch began, even one that logged no summary.
    """
    spans = [launch.kept for launch in launches if launch.kept]
    if not spans:
        return tuple(listed or files)
    added: list[Checkpoint] = []
    since, known = 0, {each.steps for each in listed}
    unlisted = [file for file in files if file.steps not in known]
    ends = [*(first - 1 for first, _ in spans[1:]), spans[-1][1] + window]
    began = [launch.started for launch in launches if launch.kept]
    for (first, _), end, started in zip(spans, ends, began, strict=True) if files else ():
        # A resume that is stopped at once lists a checkpoint within the steps of the killed launch.
        resumed = min((time for time in starts if time > started), default=math.inf)
        if not any(first <= each.steps <= end and (each.created or 0) < resumed for each in listed):
            after = max(
                (checkpoint.steps + 1 for checkpoint in listed if checkpoint.steps < first), default=0
            )
            added += [file for file in unlisted if max(since, after) <= file.steps <= end]
        since = end + 1
    return tuple(sorted([*listed, *added], key=lambda c: c.steps)) if added else tuple(listed)


def numbered_files(weights: Iterable[str], behavior: str) -> dict[str, int]:
    """Map the paths of a behavior's checkpoint files to their steps."""
    names = {path: weight_name(path) for path in weights}
    return {
        path: n.steps for path, n in names.items() if n and n.behavior == behavior and n.steps is not None
    }


def leftovers(weights: Iterable[str], behavior: Behavior) -> set[str]:
    """Select the behavior's numbered files that belong to none of its checkpoints.

    A `.pt` file without a model stays if the training reached its step, since its export may have failed.
    """
    numbered = numbered_files(weights, behavior.name)
    exported = {steps for path, steps in numbered.items() if not path.endswith(".pt")}
    own = {each.steps for each in behavior.checkpoints}
    end = (behavior.steps or 0) + (behavior.summary_freq or math.inf)
    return {
        path for path, steps in numbered.items() if steps not in own and (steps in exported or steps > end)
    }


def earlier_policy(files: RunFiles, behavior: Behavior, weights: Collection[str]) -> EarlierPolicy | None:
    """Find the earlier checkpoint, or the leftover, that the behavior's policy file is a copy of.

    Returns None if the policy equals the last checkpoint, or no checkpoint. `files` has the leftovers too,
    and `weights` only the run's own. Of several equal checkpoints, the one that checkpoint.pt belongs to is
    chosen, or else the first.
    """
    policy = policy_name(behavior.name, weights)
    if policy is None or not behavior.checkpoints:
        return None
    same = partial(have_same_bytes, files)
    last, ending = behavior.checkpoints[-1].steps, policy.rpartition(".")[2]
    if behavior.final_checkpoint is None and (1 - _LAST_SHARE) * (behavior.steps or 0) > last:
        last = behavior.steps or 0  # The trainer was killed, so even its last checkpoint is an earlier one.

    def path(steps: int, ending: str) -> str:
        return f"{behavior.name}/{behavior.name}-{steps}.{ending}"

    def is_resumed(steps: int) -> bool:
        return same(f"{behavior.name}/checkpoint.pt", path(steps, "pt"))

    if same(policy, path(last, ending)):
        return None
    exported = on_disk(files.layout.weights).get(behavior.name, ())
    equal = [each for each in exported if same(policy, path(each.steps, ending))]
    own = [each for each in equal if path(each.steps, ending) in weights]
    end = last if path(last, ending) in files.layout.weights else (1 - _LAST_SHARE) * last
    if not equal or (own and own[-1].steps >= end):
        return None
    equal = own or equal
    resumed = [] if is_resumed(last) else [each for each in equal if is_resumed(each.steps)]
    found = (resumed or equal)[0]
    logged = next((each for each in behavior.checkpoints if each.steps == found.steps), found)
    return EarlierPolicy(policy, logged, resumes=bool(resumed), is_leftover=not own)


def has_unknown_policy(files: RunFiles, behavior: Behavior) -> bool:
    """Check whether the policy is known to equal no numbered file. The trainer's equals the final one."""
    name, final, weights = behavior.name, behavior.final_checkpoint, files.layout.weights
    policy = policy_name(name, weights)
    if not (policy and final) or (last := f"{name}/{name}-{final.steps}.onnx") not in weights:
        return False
    can_compare = files.equal_weights is not None or all(
        os.access(files.root / files.layout.path(each), os.R_OK) for each in (policy, last)
    )
    others = (last, *numbered_files(weights, name))
    return can_compare and not any(have_same_bytes(files, policy, each) for each in others)


def have_same_bytes(files: RunFiles, one: str, other: str) -> bool:
    """Compare two weight files: by their known hashes, or else by size and then by content."""
    if not {one, other} <= files.layout.weights:
        return False
    one, other = files.layout.path(one), files.layout.path(other)
    if files.equal_weights is not None:
        return any(one in group and other in group for group in files.equal_weights)
    try:
        size = (files.root / one).stat().st_size
        return size > 0 and filecmp.cmp(files.root / one, files.root / other, shallow=False)
    except OSError:
        return False
