"""Which checkpoint `push --checkpoint` publishes as a behavior's policy."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from hubruns.analyze.checkpoints import best_checkpoint
from hubruns.core.errors import Message, UsageError
from hubruns.core.evaluation import Evaluation
from hubruns.core.files import policy_name
from hubruns.core.hashes import sha256
from hubruns.core.run import Behavior
from hubruns.core.wording import listed
from hubruns.parse.mlagents.checkpoints import numbered_files
from hubruns.publish.card_draft import file_hash
from hubruns.publish.commit import Head
from hubruns.publish.staging import StagedRun
from hubruns.results.episode_scores import CurrentPolicy, EpisodeIndex, EvalConfig, estimate
from hubruns.sources.policy_files import POLICY_ENDINGS, set_aside

BEST = "best"


def choose_checkpoints(
    staged: StagedRun,
    wanted: int | str | os.PathLike[str],
    only: str | None,
    episode_index: EpisodeIndex | None,
) -> Mapping[str, str | None]:
    """Map behaviors to the path of the checkpoint that is to be their policy, or to None for the final one.

    Args:
        staged: The run.
        wanted: A checkpoint's steps, its file, or "best".
        only: The one behavior to choose for. By default each that has such a checkpoint.
        episode_index: Played episodes, by which "best" then goes instead of the logs.

    Raises:
        UsageError: There is no such checkpoint, or nothing tells which is the best.
    """
    behaviors = [each for each in staged.run.behaviors if only is None or each.name.lower() == only.lower()]
    kept = {each.name: _checkpoints(staged, each.name) for each in behaviors}
    if wanted == BEST:
        best = {
            each.name: _best_played(staged, each.name, episode_index)
            if episode_index
            else _best_logged(staged, each)
            for each in behaviors
            if kept[each.name]
        }
        if best:
            return best
    elif (steps := str(wanted).replace(",", "").replace("_", "")).isdecimal():
        if chosen := {name: files[int(steps)] for name, files in kept.items() if int(steps) in files}:
            return chosen
    elif given := _find_file(staged, Path(str(wanted)).expanduser(), kept):
        # The final export and the last checkpoints may be one file, so the name decides before the bytes do.
        files = [(name, file) for name in kept for file in reversed(kept[name].values())]
        digest = file_hash(given)
        same = [(name, file) for name, file in files if sha256(staged.files[file]) == digest]
        if same:
            return dict([next((each for each in same if each[1].endswith(f"/{given.name}")), same[0])])
    choices = "; ".join(
        f"{name} at steps {listed(map(str, files), 20)}" for name, files in kept.items() if files
    )
    has = f"It has those of {choices}." if choices else "It has no checkpoint with an .onnx file."
    raise UsageError(
        Message("--checkpoint {} is none of the checkpoints in {}.", wanted, staged.folder.path),
        " ".join([has, *filter(None, (set_aside(staged.folder.run.discarded, name) for name in kept))]),
    )


def keep_published_checkpoint(staged: StagedRun, behavior: str, read_head: Callable[[], Head]) -> None:
    """Keep the earlier checkpoint that the repo has as a behavior's policy, unless the run has gone on.

    It has not if its own policy is its last checkpoint, and the repo holds that file already.
    """
    checkpoints = _checkpoints(staged, behavior)
    if len(checkpoints) < 2:
        return
    last_steps, last = checkpoints.popitem()
    final = sha256(staged.files[policy_name(behavior, staged.files) or last])
    if final != sha256(staged.files[last]) or not (head := read_head()).holds(last, staged.files[last]):
        return
    for file in checkpoints.values():
        if (
            head.holds(behavior + Path(file).suffix, staged.files[file])
            and sha256(staged.files[file]) != final
        ):
            staged.use_checkpoint(behavior, file)
            staged.notes.append(
                f"The repo has that checkpoint as its policy, and {behavior} has not trained since, so it is "
                f"kept. --checkpoint {last_steps} publishes the last one."
            )
            return


def _checkpoints(staged: StagedRun, behavior: str) -> dict[int, str]:
    """Map steps to the path of each exported checkpoint that is sent, earliest first."""
    numbered = numbered_files(sorted(staged.run.weights), behavior)
    found = {steps: path for path, steps in numbered.items() if path.endswith(POLICY_ENDINGS)}
    return dict(sorted(found.items()))


def _find_file(staged: StagedRun, given: Path, behaviors: dict[str, dict[int, str]]) -> Path | None:
    """Look for a file in the working folder, the run's and its behaviors'. A `.pt` file means its export."""
    given = given.with_suffix(".onnx") if given.suffix == ".pt" else given
    folders = [Path(), staged.folder.path, *(staged.folder.path / name for name in behaviors)]
    return next((folder / given for folder in folders if (folder / given).is_file()), None)


def _best_logged(staged: StagedRun, behavior: Behavior) -> str:
    """Return the path of the best checkpoint by the training logs. Raises `UsageError` if they show none."""
    best = best_checkpoint(behavior, staged.run.weights)
    if best is None:
        raise UsageError(
            f"The logs of {behavior.name} do not tell which checkpoint is the best.",
            Message(
                "Give its steps, or have the checkpoints played with --build. Under self-play, "
                "`hubruns match` rates them against each other."
            ),
        )
    return _checkpoints(staged, behavior.name)[best.steps]


def _best_played(staged: StagedRun, behavior: str, episode_index: EpisodeIndex) -> str | None:
    """Pick the best checkpoint by the rule of `evaluate --checkpoints`, or None to keep the policy.

    A checkpoint must beat the final policy beyond the 95% margin, in episodes that did not select it.
    """
    checkpoints = list(_checkpoints(staged, behavior).values())
    final = policy_name(behavior, staged.files) or checkpoints[-1]
    hashes = {file: sha256(staged.files[file]) for file in (*checkpoints, final)}
    scores = episode_index.evaluations(
        [CurrentPolicy(file, behavior, digest) for file, digest in hashes.items()]
    )
    played = {each.name: each for each in scores if isinstance(each, Evaluation) and not each.self_play}
    configs = {EvalConfig(behavior, each.setup) for each in played.values()}
    others = set(hashes.values()) - {hashes[final]}
    tried = any(
        episode_index.batches(d, config, chosen)
        for d in others
        for config in configs
        for chosen in (True, False)
    )
    if not played or (others and not tried):
        raise UsageError(
            f"The episodes do not compare the checkpoints of {behavior}.",
            f"Play them with `hubruns evaluate {staged.folder.path} --checkpoints --build PATH --out FILE`.",
        )
    (config,) = configs
    means = {
        file: estimate(episode_index.batches(hashes[file], config), episode_index.signal(config))
        for file in played
    }
    leader = max(reversed(means), key=lambda file: means[file].mean)
    if final in means and (means[leader].minus(means[final]).interval()[0] or 0) <= 0:
        leader = final
    if leader in checkpoints:
        return leader
    staged.notes.append(
        f"No checkpoint of {behavior} played clearly better than {final}, which is published."
    )
    return None
