"""Playing what an assignment lacks. Whether anything is missing is found out without launching its build."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from hubruns.contests.contest_file import AssignmentRules
from hubruns.contests.entered import EnteredRepo, SubmittedPolicy, download_policies, policies_in
from hubruns.core.board import Unranked
from hubruns.core.errors import HubrunsError
from hubruns.core.options import BuildOptions
from hubruns.core.play import PlaySettings, PolicyFile, Setup
from hubruns.play.builds import find_executable, identify_build
from hubruns.play.evaluator import Evaluator
from hubruns.play.pool import WorkerPool, open_pool
from hubruns.play.run_policies import RunPolicy, name_other_time_scales
from hubruns.play.settings import checked_settings
from hubruns.results.episode_file import EpisodeFile
from hubruns.results.refusals import conditions_of, expected_setup
from hubruns.sources.workspace import Workspace


def play_settings(assignment: AssignmentRules) -> PlaySettings:
    """Return the build and the settings that the contest's file gives an assignment."""
    return checked_settings(cast(BuildOptions, assignment.options))


def present_setup(assignment: AssignmentRules, stored: Sequence[Setup]) -> Setup:
    """Tell without a launch in which setup an assignment is played, given those of its `stored` results.

    A build that is not on this machine is taken to be that of the last of them.
    """
    settings = play_settings(assignment)
    try:
        find_executable(settings.build)
    except HubrunsError:
        return expected_setup(stored[-1].build if stored else "", settings, stored)
    return expected_setup(identify_build(settings.build), settings, stored)


def check_setup(assignment: AssignmentRules, earlier: Setup | None, now: Setup) -> None:
    """Raise `HubrunsError` if an assignment has played in an `earlier` setup that is not the one `now`."""
    if earlier and conditions_of("", earlier) != conditions_of("", now):
        assert assignment.results
        raise HubrunsError(
            f"{assignment.results.name} was played in {earlier}, and the rules now give {now}.",
            "Go back to the first, or move that file out of the folder to play everything again.",
        )


@contextmanager
def open_builds(
    workspace: Workspace, assignment: AssignmentRules, policies: Iterable[SubmittedPolicy]
) -> Iterator[WorkerPool]:
    """Open the pool in which an assignment's `policies` are played, here or on its cluster."""
    options = assignment.options
    settings = play_settings(assignment)
    with open_pool(settings, options["jobs"], options["cluster"], workspace.selection.notice) as pool:
        trained = {each.name: each.run.summary.time_scale for each in policies}
        name_other_time_scales(pool, "for all entrants alike", trained)
        yield pool


def play_episodes(workspace: Workspace, assignment: AssignmentRules, entered: Sequence[EnteredRepo]) -> int:
    """Play the policies that may count and lack episodes, and return how many were tried."""
    assert assignment.results
    env, wanted, notice = assignment.env, assignment.options["episodes"], workspace.selection.notice
    with EpisodeFile.open(assignment.results, notice) as out:
        out.append([])
        index = out.index
        earlier = next(reversed(index.played_setups()), None)
        setup = present_setup(assignment, index.setups())
        check_setup(assignment, earlier, setup)
        submissions = {own: each.entrant for each in entered for own in each.outcome.choice.candidates}
        lacking = [
            policy
            for submission, entrant in submissions.items()
            for policy in policies_in(workspace, entrant, submission, [env])
            if policy.files
            if index.lacks_episodes(policy.sha256(workspace) or "", env, setup, wanted)
        ]
        files = download_policies(workspace, lacking, env)
        for policy in lacking:
            if isinstance(why := files[policy], Unranked) and why.code != "unavailable" and setup.build:
                out.refuse(why, policy.sha256(workspace), conditions_of(env, setup))
        found = {each: file for each in lacking if isinstance(file := files[each], PolicyFile)}
        if not found:
            return 0
        with open_builds(workspace, assignment, found) as pool:
            behavior = pool.behavior(env).name
            check_setup(assignment, earlier, pool.setup)
            evaluator = Evaluator(workspace, pool, wanted, assignment.options["seed"], out)
            evaluator.score(
                [RunPolicy(file, behavior, each.run.summary.steps) for each, file in found.items()]
            )
    return len({file.sha256 for file in found.values()})
