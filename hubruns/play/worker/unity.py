"""Launching a build and stepping it."""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from hubruns.core.errors import HubrunsError
from hubruns.core.play import BuildBehavior, PlaySettings
from hubruns.play.builds import PORT_FLAG, check_game_is_identified, find_executable, launch_command
from hubruns.play.messages import BUILD_EXITED, BuildError
from hubruns.play.scratch import Heartbeat, ScratchFolder, kill_process_group, quote_logs
from hubruns.play.worker.client import BuildQuitError, Client
from hubruns.play.worker.protocol import side_channel_bytes
from hubruns.play.worker.steps import Action


class Build:
    """One launch of a build, which has been reset and waits for its first actions.

    `teams` are as in `Client`.
    """

    def __init__(
        self,
        settings: PlaySettings,
        seed: int,
        scratch: ScratchFolder,
        heartbeat: Heartbeat,
        lifecycle: threading.Lock,
    ) -> None:
        self._scratch = scratch
        self._heartbeat = heartbeat
        self._is_closed = False
        heartbeat.connected = False
        heartbeat.beat()
        self._client = Client()
        self.teams = self._client.teams
        executable = find_executable(settings.build)
        with lifecycle:
            self._process = _start(executable, settings.graphics, self._client.port, scratch)
            scratch.record("build", self._process.pid)
        threading.Thread(target=self._follow_exit, args=(lifecycle,), daemon=True).start()
        side_channels = side_channel_bytes(settings.time_scale, settings.env_params)
        self._exchange(lambda: self._client.connect(seed, side_channels))
        heartbeat.connected = True
        heartbeat.beat()
        try:
            check_game_is_identified(executable, _command_lines(self._process.pid))
        except HubrunsError as error:
            raise BuildError(error.cause, error.fix) from None

    def behaviors(self) -> tuple[BuildBehavior, ...]:
        """Return the behaviors whose agents have reported so far, sorted by name."""
        teams = self.teams.values()
        return tuple(
            BuildBehavior(name, tuple(sorted(t.number for t in teams if t.behavior == name)), team.shapes)
            for name, team in sorted({team.behavior: team for team in teams}.items())
        )

    def step(self, actions: Mapping[int, Action]) -> None:
        """Send the actions by agent id, and run the build until some agent reports."""
        self._exchange(lambda: self._client.step(actions))

    def close(self) -> None:
        """End the build. It has nothing to save, so it is not asked first."""
        self._is_closed = True
        self._scratch.end("build")
        self._process.wait()
        self._client.close()

    def _exchange(self, call: Callable[[], None]) -> None:
        """Call the client, and raise BuildError if the build has quit."""
        self._heartbeat.beat()
        try:
            call()
        except BuildQuitError:
            log = quote_logs(self._scratch.build_log, self._scratch.build_output)
            raise BuildError("The build quit during play.", log, kind="play") from None

    def _follow_exit(self, lifecycle: threading.Lock) -> None:
        """End this worker as soon as the build exits, since the client might wait for it without end."""
        code = self._process.wait()
        if not self._is_closed:
            lifecycle.acquire()
            kill_process_group(self._process.pid)
            self._scratch.build_exit_code.write_text(str(code))
            os._exit(BUILD_EXITED)


def _command_lines(pid: int) -> Iterator[list[str]]:
    """Yield the command line of a process, and those of its descendants."""
    with suppress(psutil.Error):
        for process in (launched := psutil.Process(pid), *launched.children(recursive=True)):
            with suppress(psutil.Error):
                yield process.cmdline()


def _start(executable: Path, graphics: bool, port: int, scratch: ScratchFolder) -> subprocess.Popen[bytes]:
    """Start the build's executable in a session of its own, telling it to connect to `port`."""
    arguments = [] if graphics else ["-nographics", "-batchmode"]
    arguments += [PORT_FLAG, str(port), "-logFile", str(scratch.build_log)]
    with scratch.build_output.open("wb") as output:
        try:
            return subprocess.Popen(
                [*launch_command(executable), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=executable.parent,
                env=_environment(),
                start_new_session=True,
            )
        except OSError as error:
            raise BuildError(
                f"{executable} cannot be started: {error.strerror}.",
                "Use a build that was made for this system and processor.",
                kind="start",
            ) from None


def _environment() -> dict[str, str]:
    """Return the environment for a build, in which no proxy stands between it and this machine.

    The gRPC that Unity ships reads only `no_proxy`. Later ones read `no_grpc_proxy` in its place.
    """
    exceptions = ",".join(filter(None, ["localhost,127.0.0.1", os.environ.get("no_proxy")]))
    return {**os.environ, "no_proxy": exceptions, "no_grpc_proxy": exceptions}
