"""The score of each checkpoint, which one is the best, and the commands that publish one."""

import shlex
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace

from hubruns.analyze import trend
from hubruns.analyze.score import reward_signal
from hubruns.analyze.windows import Windows, windows
from hubruns.core.run import ELO, Behavior, Checkpoint, Origin, Score


def checkpoint_score(behavior: Behavior, steps: int) -> Score | None:
    """Pool the training episodes around a step. Returns None if the reward curve does not reach there."""
    points = trend.steady_rewards(behavior)
    if not _reaches(points, steps):
        return None
    score = trend.around(behavior, points, steps)
    return score and replace(score, signal=reward_signal(behavior))


def best_checkpoint(behavior: Behavior, weights: Collection[str]) -> Checkpoint | None:
    """Pick the checkpoint that `better-checkpoint` names or, if none is clearly better, the last one.

    Only checkpoints whose `.onnx` file is among `weights`, the paths below the run's folder, count. Returns
    None if there is none, or if the logs cannot tell: under self-play, or with too short a reward curve.
    """
    kept = [
        checkpoint
        for checkpoint in behavior.checkpoints
        if checkpoint.file
        and checkpoint.file.endswith(".onnx")
        and f"{behavior.name}/{checkpoint.file}" in weights
    ]
    if not kept or not trend.comparable_rewards(behavior):
        return None
    better = trend.better_checkpoints(behavior)
    if behavior.earlier_policy:
        better += trend.better_checkpoints(replace(behavior, earlier_policy=None))
    return next((each for each, _ in better if each in kept), kept[-1])


def with_policy_scored(behavior: Behavior) -> Behavior:
    """Fill in the score and ELO of the behavior's earlier policy, if the logs list its checkpoint."""
    policy = behavior.earlier_policy
    if policy is None or policy.checkpoint not in behavior.checkpoints:
        return behavior
    steps, ratings = policy.checkpoint.steps, windows(behavior, ELO)
    elo = min(ratings, key=lambda each: abs(each.step - steps)).value if _reaches(ratings, steps) else None
    return replace(behavior, earlier_policy=replace(policy, score=checkpoint_score(behavior, steps), elo=elo))


def at_policy(behavior: Behavior) -> Behavior:
    """Return the behavior with the steps, score and ELO of its policy, as far as the logs give them."""
    if behavior.has_unknown_policy:
        return replace(behavior, score=None, elo=None)
    if (policy := behavior.earlier_policy) is None:
        return behavior
    return replace(behavior, steps=policy.checkpoint.steps, score=policy.score, elo=policy.elo)


def _reaches(points: Windows, steps: int) -> bool:
    """Return whether a window lies within two of the curve's mean spacings of a step."""
    if len(points) < 2:
        return False
    spacing = (points.steps[-1] - points.steps[0]) / (len(points) - 1)
    at = bisect_left(points.steps, steps)
    return any(abs(step - steps) <= 2 * spacing for step in points.steps[max(0, at - 1) : at + 1])


def push_commands(
    origin: Origin | None, checkpoints: Sequence[str], evaluations: str | None = None
) -> list[str]:
    """Return the shell commands that publish a run with `checkpoints`, by steps or file, as its policies.

    A Hub run is downloaded first. FOLDER and USER/REPO stand for what `origin` does not give. `evaluations`
    is the path of an episode file to pass on.
    """
    folder, repo, commands = origin.folder if origin else "FOLDER", "USER/REPO", []
    if origin and origin.repo:
        # Each commit gets its own folder, since `hf download` would leave an earlier run's files in one.
        local = f"{origin.repo.replace('/', '--')}-{origin.commit[:7]}"
        revision = ["--revision", origin.revision] if origin.revision else []
        commands.append(["hf", "download", origin.repo, *revision, "--local-dir", local])
        # `push` writes to the top of a repo, so a run from one of its folders needs another repo.
        folder, repo = (f"{local}/{folder}", repo) if folder else (local, origin.repo)
    chosen = [word for each in checkpoints for word in ("--checkpoint", each)]
    played = ["--evaluations", evaluations] if evaluations else []
    folder = f"./{folder}" if folder.startswith(("-", "~")) else folder
    commands.append(["hubruns", "push", folder, repo, *chosen, *played])
    return list(map(shlex.join, commands))
