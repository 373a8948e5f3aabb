"""Handling each kind of request inside the worker process."""

from __future__ import annotations

import os
import sys
import threading
from pathlib import Path

from hubruns.core.play import PlaySettings
from hubruns.play.messages import (
    Behaviors,
    BuildError,
    ListBehaviors,
    PlayGames,
    PlayLimits,
    Reply,
    Request,
    StartEpisodes,
    WorkerLost,
)
from hubruns.play.scratch import Heartbeat, ScratchFolder
from hubruns.play.worker.episodes import EpisodeRunner
from hubruns.play.worker.games import GameRunner
from hubruns.play.worker.policy import PolicyError, PolicyLoader
from hubruns.play.worker.steps import read_observations
from hubruns.play.worker.unity import Build

# To list its behaviors, a build is stepped at least the first number of times, and at most the second.
_LISTING_STEPS = 10
_WAITING_STEPS = 1_000
_CAMERA_ERROR = b"GraphicsDeviceType is Null"


class RequestHandler:
    """Holds one build at a time, and the episodes or games being played in it.

    `lifecycle` is the lock that keeps a build from being launched while the process is exiting.
    """

    def __init__(self, limits: PlayLimits, scratch: ScratchFolder, lifecycle: threading.Lock) -> None:
        self._limits = limits
        self._scratch = scratch
        self._lifecycle = lifecycle
        self._heartbeat = Heartbeat(scratch.heartbeat)
        self._build: Build | None = None
        self._runner: EpisodeRunner | GameRunner | None = None

    def answer(self, request: Request) -> Reply:
        """Handle a request. A policy's fault or a build's failure is returned as the reply."""
        try:
            return self._answer(request)
        except PolicyError as error:
            self._close_build()
            return error.fault
        except BuildError as error:
            return error.failure

    def _answer(self, request: Request) -> Reply:
        """Dispatch a request by its type. One that continues a build that is gone gets `WorkerLost`."""
        if isinstance(request, ListBehaviors):
            return self._list_behaviors(request.wanted, request.settings)
        if isinstance(request, PlayGames):
            if request.seed is not None:
                build = self._launch(request.seed, request.settings)
                self._runner = GameRunner(
                    build, request.behaviors, self._loader(request.seed, request.settings)
                )
            return self._runner.play(request) if isinstance(self._runner, GameRunner) else WorkerLost()
        if isinstance(request, StartEpisodes):
            self._close_build()
            # The policy is checked first, since a launch is not worth its time for one that cannot play.
            loader = self._loader(request.seed, request.settings)
            policy = loader.load(request.policies[request.behavior.name], request.behavior)
            self._runner = EpisodeRunner(
                self._launch(request.seed, request.settings), request, policy, loader
            )
        if not isinstance(self._runner, EpisodeRunner):
            return WorkerLost()
        report = self._runner.play()
        if report.returns is not None:
            self._close_build()
        return report

    def _list_behaviors(self, wanted: frozenset[str], settings: PlaySettings) -> Behaviors:
        """Launch the build, and step it until the `wanted` behaviors have reported or the wait is over."""
        build = self._launch(0, settings)
        cameras = _CameraWatch()
        for step in range(_WAITING_STEPS):
            names = {behavior.name.casefold() for behavior in build.behaviors()}
            if step >= _LISTING_STEPS and names and wanted <= names:
                break
            build.step({})
            cameras.look(build)
        found = build.behaviors()
        self._close_build()
        if not found:
            raise BuildError(
                f"No agent in the build asked for a decision in {_WAITING_STEPS:,} steps.",
                'Make the build with its agents\' Behavior Type set to "Default".',
            )
        is_blind = not settings.graphics and cameras.found(self._scratch.build_log)
        has_display = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
        if is_blind and not has_display:
            raise BuildError(
                "The build has camera sensors, which see nothing without a display, and there is none.",
                "Run the command on a desktop, or put `xvfb-run` before it.",
            )
        return Behaviors(found, is_blind)

    def _loader(self, seed: int, settings: PlaySettings) -> PolicyLoader:
        return PolicyLoader(seed, settings.deterministic, self._limits, self._heartbeat)

    def _launch(self, seed: int, settings: PlaySettings) -> Build:
        """Launch the build with a seed, ending the previous launch first."""
        self._close_build()
        self._build = Build(settings, seed, self._scratch, self._heartbeat, self._lifecycle)
        return self._build

    def _close_build(self) -> None:
        if self._build:
            self._build.close()
        self._build = self._runner = None


class _CameraWatch:
    """Notices camera sensors over the first steps of a build that is not drawn, where they see nothing.

    The protocol does not tell a camera's image from a grid sensor's, which needs no display. But a camera
    sensor logs an error, and a render texture stays blank.
    """

    def __init__(self) -> None:
        # By behavior and observation, whether the latest images of all agents had one value throughout.
        # Earlier ones do not tell, since a stack of frames begins with black ones.
        self._is_blank: dict[tuple[str, int], bool] = {}

    def look(self, build: Build) -> None:
        """Note which images of the build's current step are blank."""
        for team in build.teams.values():
            for index, images in enumerate(read_observations(team.deciding, team.shapes)):
                if images.ndim == 4 and images.size:
                    # A grid sensor may be blank because it is empty.
                    is_grid = "grid" in team.sensors[index].casefold()
                    self._is_blank[team.behavior, index] = not is_grid and images.min() == images.max()

    def found(self, log: Path) -> bool:
        """Tell whether any of the images is a camera's."""
        if any(self._is_blank.values()):
            return True
        return bool(self._is_blank) and log.is_file() and _CAMERA_ERROR in log.read_bytes()
