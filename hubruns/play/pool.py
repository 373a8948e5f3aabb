"""The pool of workers that run one command's builds, on this machine or on a Dask cluster."""

from __future__ import annotations

import logging
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from hubruns.core.errors import BadFileError, HubrunsError, UsageError
from hubruns.core.play import BuildBehavior, PlaySettings, PolicyFile, Setup
from hubruns.parse.onnx_external import PolicyBytes
from hubruns.play.builds import identify_build, require_extras
from hubruns.play.messages import (
    Behaviors,
    BuildFailure,
    ListBehaviors,
    PlayLimits,
    PolicyFault,
    Reply,
    Request,
    Worker,
    WorkerLost,
)
from hubruns.sources.policy_files import read_policy

_log = logging.getLogger(__name__)

# A build that fails this often in a row, with no result in between, is taken to be broken.
BUILD_TRIES = 3
RELAUNCHING = "The build is launched again."


class WorkerPool:
    """Sends requests to several workers at once, and drops a worker whose build keeps failing to start.

    Only one thread may use it. `workers` gives the present ones, which all run the `build` of this name and
    hash. `settings` may change until play begins, and `notice` shows the user a message.
    """

    def __init__(
        self,
        workers: Callable[[], list[Worker]],
        build: str,
        settings: PlaySettings,
        notice: Callable[[str], None],
    ) -> None:
        self.settings = settings
        self.notice = notice
        self._workers = workers
        self._build = build
        self._busy: set[Worker] = set()
        self._failed_starts: Counter[Worker] = Counter()
        self._replies: queue.SimpleQueue[tuple[Worker, Reply | Exception]] = queue.SimpleQueue()
        self._behaviors: dict[str, BuildBehavior] = {}
        self._searched: set[str] = set()

    @property
    def setup(self) -> Setup:
        """The build and the present settings, as results files record them."""
        return Setup.of(self._build, self.settings)

    @property
    def is_busy(self) -> bool:
        """Whether any request still awaits its reply."""
        return bool(self._busy)

    def idle_workers(self) -> list[Worker]:
        """Return the workers that can take a request now. Raise HubrunsError if all have been dropped."""
        if not (usable := self._usable_workers()):
            raise HubrunsError(
                "The build starts on none of the workers that are left.", "Fix them, and run again."
            )
        return [worker for worker in usable if worker not in self._busy]

    def send(self, worker: Worker, request: Request) -> None:
        """Start a request in a background thread. `receive` returns its reply."""

        def call() -> None:
            try:
                self._replies.put((worker, worker.call(request)))
            except Exception as error:
                self._replies.put((worker, error))

        self._busy.add(worker)
        threading.Thread(target=call, daemon=True).start()

    def receive(self) -> tuple[Worker, Reply]:
        """Wait for the next reply from any worker, and return that worker and the reply.

        If a build that has started before fails to start, the reply is `WorkerLost`, so the caller sends the
        work again. Raises HubrunsError if the build cannot be played at all.
        """
        worker, reply = self._replies.get()
        self._busy.remove(worker)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, BuildFailure | PolicyFault | WorkerLost):
            _log.debug("A worker replied with %s", reply)
        if not isinstance(reply, BuildFailure) or reply.kind == "play":
            del self._failed_starts[worker]
            return worker, reply
        self._failed_starts[worker] += 1
        # A build that has started before may have hit a transient fault, or one bad machine of many.
        if reply.kind == "permanent" or not self._behaviors or not self._usable_workers():
            raise HubrunsError(reply.cause, reply.fix)
        gives_up = self._failed_starts[worker] == BUILD_TRIES
        self.notice(f"{reply.cause} {'The other builds go on without it.' if gives_up else RELAUNCHING}")
        return worker, WorkerLost()

    def _usable_workers(self) -> list[Worker]:
        """List the workers, busy or not, whose build has not failed to start `BUILD_TRIES` times in a row."""
        return [each for each in self._workers() if self._failed_starts[each] < BUILD_TRIES]

    def behaviors(self, wanted: Iterable[str] = ()) -> dict[str, BuildBehavior]:
        """Return the build's behaviors by name. The first call launches the build, to see that it starts.

        A behavior is known only once one of its agents has reported. So if a `wanted` name is missing and has
        not been searched for, the build is launched and stepped for longer.
        """
        names = frozenset(name.casefold() for name in wanted) - self._searched
        failures = 0
        while names or not self._behaviors:
            self.send(self.idle_workers()[0], ListBehaviors(names, self.settings))
            _, reply = self.receive()
            if isinstance(reply, Behaviors):
                if reply.needs_graphics and not self.settings.graphics:
                    self.settings = replace(self.settings, graphics=True)
                    self.notice("The build has camera sensors, so it is played with graphics.")
                self._behaviors.update((behavior.name, behavior) for behavior in reply.found)
                self._searched.update(names, map(str.casefold, self._behaviors))
                break
            if not isinstance(reply, WorkerLost):
                assert isinstance(reply, BuildFailure)
                if (failures := failures + 1) == BUILD_TRIES:
                    raise HubrunsError(reply.cause, reply.fix)
        return self._behaviors

    def behavior(self, name: str) -> BuildBehavior:
        """Find the behavior that the user named, in any letter case and with or without `?team=`."""
        name = name.partition("?")[0]
        behaviors = self.behaviors([name])
        for behavior in sorted(behaviors.values(), key=lambda behavior: behavior.name != name):
            if behavior.name.casefold() == name.casefold():
                return behavior
        raise UsageError(f"The build has no behavior {name}.", f"It has {', '.join(behaviors)}.")


@contextmanager
def open_pool(
    settings: PlaySettings,
    jobs: int | None = None,
    cluster: str | None = None,
    notice: Callable[[str], None] = lambda _: None,
) -> Iterator[WorkerPool]:
    """Open a pool of workers whose builds all end with the `with` block.

    Args:
        jobs: The most builds that run at once. By default this machine runs one, and a cluster one for each
            thread of its Dask workers.
        cluster: The address of a Dask scheduler, or None to play on this machine.
        notice: Shows the user a message, such as that a build was relaunched.
    """
    if jobs is not None and jobs < 1:
        raise UsageError("jobs must be 1 or more.", "It is the number of builds that run at once.")
    require_extras(cluster=bool(cluster))
    with ExitStack() as opened:
        if cluster:
            from hubruns.play.cluster import Cluster  # Needs the extra `cluster`.

            remote = opened.enter_context(
                closing(Cluster(cluster, settings.build, PlayLimits(), jobs, notice))
            )
            yield WorkerPool(remote.workers, remote.build, settings, notice)
        else:
            from hubruns.play.unity_worker import UnityWorker  # Needs the extra `play`.

            local: list[Worker] = [
                opened.enter_context(closing(UnityWorker(PlayLimits()))) for _ in range(jobs or 1)
            ]
            yield WorkerPool(lambda: local, identify_build(settings.build), settings, notice)


def read_for_worker(policy: PolicyFile) -> tuple[PolicyBytes, ...] | PolicyFault:
    """Read a player's file, or that of each side, under its one hash. Return a fault if one has changed."""
    contents = []
    for file in policy.sides or [policy]:
        try:
            content = read_policy(file.path)
        except BadFileError as error:
            return PolicyFault(policy.sha256, error.code, error.cause, error.fix)
        if content.sha256 != file.sha256:
            fix = "Run the command again when training has ended."
            return PolicyFault(policy.sha256, "policy-changed", "changed while it was being played.", fix)
        contents.append(PolicyBytes(policy.sha256, content.data))
    return tuple(contents)
