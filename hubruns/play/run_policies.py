"""Finding the policy files of a selection, the build's behavior that each plays, and the time scale."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from hubruns.analyze.checkpoints import at_policy
from hubruns.boards.entries import Entries
from hubruns.boards.players import player_hash
from hubruns.core import limits
from hubruns.core.board import Unranked
from hubruns.core.errors import BadFileError, HubrunsError, OutageError, RepoError
from hubruns.core.options import Progress
from hubruns.core.parallel import in_threads
from hubruns.core.play import PolicyFile, Setup, game_name, side_behaviors
from hubruns.core.run import Origin, Score
from hubruns.core.wording import counted, listed
from hubruns.play.pool import WorkerPool
from hubruns.play.settings import FASTEST, SLOWEST
from hubruns.results.refusals import conditions_of
from hubruns.results.results_file import ResultsFile
from hubruns.sources.policies import policy_file, policy_location
from hubruns.sources.policy_files import PolicyLocation, checkpoint_steps, is_onnx, read_policy, set_aside
from hubruns.sources.runs import runs_and_policies
from hubruns.sources.summaries import summarize_selected
from hubruns.sources.workspace import Workspace

_MOST_NAMED = 8


class Training(NamedTuple):
    """How one behavior of a run was trained, as far as that is known.

    Attributes:
        is_only: Whether the run trained no other behavior.
        score: The score in the run's logs.
        origin: Where the run came from.
        parameters: The names of its environment parameters.
    """

    is_only: bool = True
    score: Score | None = None
    origin: Origin | None = None
    parameters: frozenset[str] = frozenset()
    time_scale: float | None = None


@dataclass(frozen=True)
class RunPolicy:
    """A run's policy, and the `behavior` of the build that it plays.

    Attributes:
        steps: The steps that the policy was trained for, if known.
        checkpoints: The run's other kept files, the earliest first.
        companions: The run's policies for the build's other behaviors.
    """

    policy: PolicyFile
    behavior: str
    steps: int | None = None
    training: Training = field(default_factory=Training)
    checkpoints: tuple[PolicyFile, ...] = ()
    companions: Mapping[str, PolicyFile] = field(default_factory=dict)

    def steps_of(self, policy: PolicyFile) -> int | None:
        """Return how long its policy or one of its checkpoints had been trained, if that is known."""
        return self.steps if policy == self.policy else checkpoint_steps((policy.sides or [policy])[0].file)


class FoundPolicies(NamedTuple):
    """The `runs` that have a policy to play, sorted by name, and the entries of all `selected` runs.

    `unusable` are the runs whose own policy is missing or cannot be read, each with its hash if it has one.
    """

    runs: list[RunPolicy]
    selected: Entries
    unusable: list[tuple[Unranked, str | None]]

    def refuse_unusable(self, out: ResultsFile, setup: Setup) -> None:
        """Record the `unusable` policies as refusals, though no build has seen them."""
        for left_out, sha256 in self.unusable:
            out.refuse(left_out, sha256, conditions_of(left_out.env or "", setup))


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A `RunPolicy` whose files have not been read. It was trained as `own_behavior`."""

    place: PolicyLocation
    own_behavior: str
    steps: int | None
    training: Training
    behavior: str = ""

    @property
    def trained(self) -> list[str]:
        """The behaviors of its run. The name of a lone file need not be one."""
        names = [self.own_behavior, *self.place.exported_behaviors()]
        return [] if self.place.is_lone_file else list(filter(None, names))


def find_run_policies(
    workspace: Workspace,
    pool: WorkerPool,
    behavior: str | None = None,
    checkpoints: bool = False,
    companions: bool = False,
) -> FoundPolicies:
    """Find the selection's policies, downloading those of Hub repos into the store.

    Whatever has no policy to play is recorded in the workspace's problems.

    Args:
        workspace: The selection.
        pool: The build in which the policies are to play.
        behavior: Play only this behavior of the build, or this asymmetric game. Each policy is then a run's
            files for both sides.
        checkpoints: Also get each run's kept checkpoints.
        companions: Also get each run's policies for the build's other behaviors.
    """
    sides = [pool.behavior(name).name for name in side_behaviors(behavior)] if behavior else []
    wanted = sides[0] if sides else None
    found, selected = _read_candidates(workspace, checkpoints)
    # The build is watched for each behavior that a run has trained, since its agents may report late.
    trained = [name for each in found for name in each.trained] if companions or not wanted else []
    build_behaviors = list(pool.behaviors(trained))
    if len(sides) > 1:
        # A run enters once, with the steps of its first side.
        found.sort(key=lambda each: (each.place.name.split("/"), each.own_behavior != wanted))
        by_run = groupby(found, key=lambda each: each.place.name)
        candidates = [replace(next(own), behavior=game_name(sides)) for _, own in by_run]
        load = partial(_both_sides, workspace, checkpoints, sides)
    else:
        candidates = list(_with_behaviors(workspace, found, build_behaviors, wanted))
        load = partial(_run_policy, workspace, checkpoints, build_behaviors if companions else [])
    outcomes: dict[_Candidate, RunPolicy | Exception] = {}
    for candidate, outcome in in_threads(load, candidates, workspace.selection.jobs):
        outcomes[candidate] = outcome
        workspace.selection.progress(Progress("policies", len(outcomes), len(candidates)))
    runs, playable, unusable = [], [], []
    for candidate in candidates:
        if isinstance(outcome := outcomes[candidate], RunPolicy):
            runs.append(outcome)
            playable.append(candidate)
            continue
        left_out = _leave_out(workspace, candidate, outcome)
        if isinstance(outcome, _UnusableFileError) and outcome.is_own:
            own = sides if len(sides) > 1 else [candidate.own_behavior]
            unusable.append((left_out, player_hash(workspace, candidate.place, own)))
    _warn_of_differences(pool, playable)
    return FoundPolicies(runs, selected, unusable)


def choose_time_scale(pool: WorkerPool, runs: Sequence[RunPolicy], earlier: Sequence[Setup]) -> None:
    """Set the pool's time scale, and name the runs that were trained at another.

    The user's comes first. Next is that of the `earlier` results, oldest first, which the new ones are to
    join. Next is that of training, if the runs agree on it, and last the trainer's default.
    """
    settings = pool.settings
    by_name = {run.policy.name: run.training.time_scale for run in runs}
    trained = {scale for scale in by_name.values() if scale is not None}
    own = [scale for scale in trained if len(trained) == 1 and SLOWEST <= scale <= FASTEST]
    shared = [
        scale
        for setup in dict.fromkeys(earlier)
        if (scale := setup.time_scale) is not None
        and SLOWEST <= scale <= FASTEST
        and Setup.of(pool.setup.build, replace(settings, time_scale=scale)) == setup.shared
    ]
    if settings.time_scale_is_given:
        scale, why = settings.time_scale, "as you asked"
    elif shared:
        scale, why = (
            own[0] if own and own[0] in shared else shared[-1],
            "like the earlier results in the file",
        )
    else:
        scale, why = own[0] if own else settings.time_scale, "the trainer's default"
    pool.settings = replace(settings, time_scale=scale)
    name_other_time_scales(pool, why, by_name)


def name_other_time_scales(pool: WorkerPool, why: str, trained: Mapping[str, float | None]) -> None:
    """Name the runs whose time scale in `trained` is not the pool's. `why` gives the reason for that one."""
    scale = pool.settings.time_scale
    if others := [f"{name} at {own:g}" for name, own in trained.items() if own not in (None, scale)]:
        pool.notice(
            f"The time scale is {scale:g}, {why}, but training had another: {listed(others)}. "
            "That can change a scene's physics. --time-scale sets it."
        )


def _warn_of_differences(pool: WorkerPool, candidates: Sequence[_Candidate]) -> None:
    """Warn where policies are about to play under other conditions than they were trained in."""
    given = pool.settings.env_params.keys()
    if unset := [each for each in candidates if each.training.parameters - given]:
        names = sorted({name for each in unset for name in each.training.parameters - given})
        pool.notice(
            f"{_runs_were(unset)} trained with environment parameters that keep the build's defaults here: "
            f"{', '.join(names[:_MOST_NAMED])}. --env-param sets them."
        )
    of_runs = [each for each in candidates if not each.place.is_lone_file]
    if renamed := [
        e for e in of_runs if e.own_behavior.casefold() not in side_behaviors(e.behavior.casefold())
    ]:
        names = sorted({each.own_behavior for each in renamed})
        pool.notice(
            f"{_runs_were(renamed)} trained as {', '.join(names[:_MOST_NAMED])}. Whatever fits the build's "
            f"shapes plays as its {renamed[0].behavior}."
        )


def _runs_were(candidates: Sequence[_Candidate]) -> str:
    """Begin a sentence about some runs: "a was" or "a and 2 other runs were"."""
    first, *others = dict.fromkeys(each.place.name for each in candidates)
    return f"{first} and {counted(len(others), 'other run')} were" if others else f"{first} was"


def _read_candidates(workspace: Workspace, checkpoints: bool) -> tuple[list[_Candidate], Entries]:
    """Read the selection, and return its candidates, sorted by name, and its entries.

    Each behavior of a run is a candidate. Where a source is a behavior's folder, each of its files is one,
    unless they are to be played as the run's `checkpoints` anyway.
    """
    sources = workspace.selection.sources
    folders = {Path(each).expanduser().resolve() for each in sources if isinstance(each, str | os.PathLike)}
    found: list[_Candidate] = []
    collected = Entries()
    for selected in runs_and_policies(workspace):
        if isinstance(selected, PolicyLocation):
            collected.add(selected)
            found += _candidates_without_logs(workspace, selected, ())
            continue
        collected.add(summarize_selected(workspace, selected))
        run, place = selected.content, policy_location(workspace, selected)
        for each in (at_policy(b) for b in run.behaviors if b.name in selected.behaviors):
            final = None if each.earlier_policy else each.final_checkpoint
            is_only = len(selected.behaviors) == 1
            training = Training(is_only, each.score, run.origin, run.environment_parameters, run.time_scale)
            candidate = _Candidate(place, each.name, final.steps if final else each.steps, training)
            is_folder = place.folder and place.folder / each.name in folders and not checkpoints
            if (checkpoints or is_folder) and (left := set_aside(place.discarded, each.name)):
                workspace.selection.notice(f"{place.name}: {left} To play one, give its path.")
            found += (is_folder and _each_file(candidate)) or [candidate]
        if not run.behaviors:
            found += _candidates_without_logs(workspace, place, run.configured)
    return sorted(found, key=lambda each: each.place.name.split("/")), collected


def _each_file(candidate: _Candidate) -> list[_Candidate]:
    """Make a candidate of each policy file in a behavior's folder."""
    place, behavior = candidate.place, candidate.own_behavior
    return [
        replace(
            candidate,
            place=replace(place, name=f"{place.name}/{file}", files=frozenset([file]), is_lone_file=True),
            steps=checkpoint_steps(file),
            training=candidate.training._replace(score=None),
        )
        for file in place.files
        if file.startswith(f"{behavior}/") and is_onnx(file)
    ]


def _candidates_without_logs(
    workspace: Workspace, place: PolicyLocation, configured: Sequence[str]
) -> Iterator[_Candidate]:
    """Yield a candidate for each exported file, or else for each `configured` behavior."""
    names = place.exported_behaviors() or list(configured) or [""]
    for name in list(filter(workspace.selection.wants, names)) or names:
        steps = checkpoint_steps(min(place.files)) if place.is_lone_file else None
        yield _Candidate(place, name, steps, Training(is_only=len(names) == 1))


def _with_behaviors(
    workspace: Workspace, candidates: list[_Candidate], build_behaviors: list[str], wanted: str | None
) -> Iterator[_Candidate]:
    """Give each candidate a behavior to play: its own, or else the only one on offer.

    On offer is `wanted`, if given, or else all of `build_behaviors`. A candidate without one is recorded as
    unranked.
    """
    offered = {name.casefold(): name for name in ([wanted] if wanted else build_behaviors)}
    only = next(iter(offered.values())) if len(offered) == 1 else None
    entered = {each.place.name for each in candidates if each.own_behavior.casefold() in offered}
    for each in candidates:
        own = each.own_behavior
        if each.place.is_lone_file and each.steps is not None:
            own = re.sub(r"-\d+$", "", own)
        if name := offered.get(own.casefold()):
            yield replace(each, behavior=name)
        elif only and each.training.is_only and (each.place.is_lone_file or own not in build_behaviors):
            yield replace(each, own_behavior=each.own_behavior or only, behavior=only)
        elif not (wanted and each.place.name in entered):
            reason = f"It was trained as {own}, but the build plays {', '.join(offered.values())}."
            fix = "Play it in the build that it was trained in."
            if each.training.is_only and not wanted:
                reason = (
                    f"Nothing says which of the build's behaviors it plays: {', '.join(build_behaviors)}."
                )
                fix = "Choose one with --behavior."
            unranked = Unranked(each.place.name, own or None, "other-behavior", reason, fix)
            workspace.problems.unranked.append(unranked)


def _run_policy(
    workspace: Workspace, checkpoints: bool, build_behaviors: list[str], candidate: _Candidate
) -> RunPolicy:
    """Read or download a candidate's files, and its companions for `build_behaviors`.

    Raises `HubrunsError` if its own policy cannot be had.
    """
    place, own, steps = candidate.place, candidate.own_behavior, candidate.steps
    kept = place.checkpoints(own) if checkpoints else {}
    file = place.exported(own)
    if file is None and kept:
        file, steps = kept.popitem()
    if file is None:
        raise _UnusableFileError(f"{own}.onnx", place.missing_policy_error(own))
    policy, others = _policy(workspace, place, file), []
    for name in kept:
        try:
            checkpoint = _policy(workspace, place, name)
        except _UnusableFileError as error:
            # The rest of the run can still be played.
            _leave_out(workspace, candidate, error)
            continue
        if checkpoint.sha256 != policy.sha256:
            others.append(checkpoint)
        elif checkpoint_steps(file) is None:
            steps = kept[name]
    companions = {
        name: _policy(workspace, place, companion, is_own=False)
        for name in build_behaviors
        if name != candidate.behavior and not place.is_lone_file and (companion := place.exported(name))
    }
    return RunPolicy(policy, candidate.behavior, steps, candidate.training, tuple(others), companions)


def _both_sides(
    workspace: Workspace, checkpoints: bool, sides: list[str], candidate: _Candidate
) -> RunPolicy:
    """Get a run's policies for the two sides of an asymmetric game, as one player.

    The sides save at different steps, so each checkpoint of the first is joined by the second's that is
    nearest in steps.
    """
    if candidate.place.is_lone_file:
        cause = f"is one file, and a player needs one for {' and one for '.join(sides)}."
        error = BadFileError(cause, "Give its run.", "no-policy")
        raise _UnusableFileError(min(candidate.place.files), error, is_own=False)
    policies = []
    for side in sides:
        # The other side's file must not be suggested as this one's.
        files = candidate.place.files - {candidate.place.exported(other) for other in sides if other != side}
        own_side = replace(candidate, own_behavior=side, place=replace(candidate.place, files=files))
        policies.append(_run_policy(workspace, checkpoints, [], own_side))
    first, second = policies
    partners = {checkpoint_steps(each.file) or 0: each for each in second.checkpoints}
    pairs = [
        PolicyFile.of_sides([each, partners[min(partners, key=lambda steps: abs(steps - own))]])
        for each in first.checkpoints
        if partners and (own := checkpoint_steps(each.file)) is not None
    ]
    return replace(first, policy=PolicyFile.of_sides([first.policy, second.policy]), checkpoints=tuple(pairs))


class _UnusableFileError(HubrunsError):
    """A file of a run cannot be used. Unless it `is_own`, the run's policy itself may be sound."""

    def __init__(self, file: str, error: BadFileError, is_own: bool = True) -> None:
        super().__init__(error.about(file).cause, error.fix)
        self.code = error.code
        self.is_own = is_own


def _policy(workspace: Workspace, place: PolicyLocation, file: str, is_own: bool = True) -> PolicyFile:
    """Read or download one policy file, and hash it."""
    try:
        if place.commit:
            path = policy_file(workspace, place.commit, place.prefix + file, limits.POLICY_BYTES).path
        else:
            assert place.folder
            path = place.folder / file
        return PolicyFile(place.name, file, path, read_policy(path).sha256)
    except BadFileError as error:
        raise _UnusableFileError(file, error, is_own) from None


def _leave_out(workspace: Workspace, candidate: _Candidate, error: Exception) -> Unranked:
    """Record and return why a candidate's file cannot be played. An unexpected error is raised again."""
    name = candidate.place.name
    if isinstance(error, _UnusableFileError):
        code = error.code
    elif isinstance(error, OutageError):
        code = "not-read"
        workspace.problems.add_outage(OutageError(*error.within(f"{name}: ")))
    elif isinstance(error, RepoError):
        code = "unavailable"
    else:
        raise error
    left_out = Unranked(name, candidate.behavior, code, error.cause, error.fix)
    workspace.problems.unranked.append(left_out)
    return left_out
