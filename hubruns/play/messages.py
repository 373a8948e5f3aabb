"""The requests that a worker takes and the replies that it gives. It knows a policy by its hash alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from hubruns.core import limits
from hubruns.core.board import Unranked
from hubruns.core.evaluation import AgentReturn
from hubruns.core.play import BuildBehavior, PlaySettings, PolicyFile
from hubruns.parse.onnx_external import PolicyBytes

# The exit code with which a worker says that its build has exited.
BUILD_EXITED = 70
# The fix for most faults of a policy.
EXPORT_AGAIN = "Use the file that mlagents-learn exported, unchanged."

FailureKind = Literal["start", "play", "permanent"]


@dataclass(frozen=True)
class PlayLimits:
    """The first message to a worker process: the commanding process's limits, which hold on every machine."""

    memory_bytes: int = field(default_factory=lambda: limits.POLICY_MEMORY_BYTES)
    call_seconds: float = field(default_factory=lambda: limits.POLICY_CALL_SECONDS)
    decision_seconds: float = field(default_factory=lambda: limits.POLICY_DECISION_SECONDS)
    episode_decisions: int = field(default_factory=lambda: limits.EPISODE_DECISIONS)
    build_seconds: float = field(default_factory=lambda: limits.BUILD_SECONDS)


@dataclass(frozen=True)
class ListBehaviors:
    """Request: launch the build and list its behaviors, waiting for the `wanted` casefolded names."""

    wanted: frozenset[str]
    settings: PlaySettings


@dataclass(frozen=True)
class StartEpisodes:
    """Request: launch the build and play `count` episodes of `behavior`. `policies` are by behavior name."""

    seed: int
    behavior: BuildBehavior
    count: int
    policies: Mapping[str, PolicyBytes]
    settings: PlaySettings


@dataclass(frozen=True)
class ContinueEpisodes:
    """Request: continue the episodes that were started."""


@dataclass(frozen=True)
class ScheduledGame:
    """A game for a worker. `policies` are the hashes for side 0, the team with the lower id, and side 1."""

    number: int
    policies: tuple[str, str]


@dataclass(frozen=True)
class PlayGames:
    """Request: queue these games and continue playing. With a `seed`, launch the build first.

    Attributes:
        behaviors: The behavior of both sides or, in an asymmetric game, that of each.
        policies: The players that the worker has not loaded, by hash, with a file for each of `behaviors`.
        failed: The hashes of the players that failed on any worker.
    """

    seed: int | None
    behaviors: tuple[BuildBehavior, ...]
    settings: PlaySettings
    scheduled_games: tuple[ScheduledGame, ...] = ()
    policies: Mapping[str, tuple[PolicyBytes, ...]] = field(default_factory=dict)
    failed: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Behaviors:
    """The reply to `ListBehaviors`. A build `needs_graphics` if it has cameras and was not drawn."""

    found: tuple[BuildBehavior, ...]
    needs_graphics: bool = False


@dataclass(frozen=True)
class EpisodesReport:
    """The reply about episodes: how many have `ended`. `returns` is None until all have."""

    ended: int
    returns: tuple[AgentReturn, ...] | None


@dataclass(frozen=True)
class GameOutcome:
    """How the `ScheduledGame` with this `number` ended. `result` is side 0's: 1, 0.5 or 0."""

    number: int
    result: float
    timed_out: bool
    decisions: int


@dataclass(frozen=True)
class PolicyFault:
    """A failure that a policy caused. `reason` continues a sentence that begins with its file's name."""

    sha256: str
    code: str
    reason: str
    fix: str

    def about(self, policy: PolicyFile, behavior: str) -> Unranked:
        """Word this fault for the user, naming the run and the file of `policy`."""
        return Unranked(policy.name, behavior, self.code, f"{policy.file} {self.reason}", self.fix)


@dataclass(frozen=True)
class GamesReport:
    """The reply to `PlayGames`: what has happened since the last report.

    Attributes:
        free_areas: For each group of training areas that is free, how many games could start in it now. All
            games of one group must have the same policies on the same sides.
        loaded: The hashes of the policies that need not be sent again.
        stuck: A game did not end, so the build must be relaunched.
    """

    outcomes: tuple[GameOutcome, ...]
    faults: tuple[PolicyFault, ...]
    free_areas: tuple[int, ...]
    loaded: frozenset[str]
    stuck: bool


@dataclass(frozen=True)
class BuildFailure:
    """The build has failed and has ended.

    `kind` is "start" if it never connected, "play" if it failed later, and "permanent" if it would fail in
    the same way in every launch on every machine.
    """

    cause: str
    fix: str
    kind: FailureKind


class BuildError(Exception):
    """Raised within a worker process, which then replies with the `failure`."""

    def __init__(self, cause: str, fix: str, kind: FailureKind = "permanent") -> None:
        super().__init__(cause)
        self.failure = BuildFailure(cause, fix, kind)


@dataclass(frozen=True)
class WorkerLost:
    """The build that a request was for is gone, because its machine left or its worker was closed."""


Request = ListBehaviors | StartEpisodes | ContinueEpisodes | PlayGames
# After a reply that is a `PolicyFault`, `BuildFailure` or `WorkerLost`, the worker's unfinished play is lost.
Reply = Behaviors | EpisodesReport | GamesReport | PolicyFault | BuildFailure | WorkerLost


class Worker(Protocol):
    """Runs one build at a time, on this machine or on a cluster."""

    def call(self, request: Request) -> Reply:
        """Send a request, and wait for its reply."""

    def close(self) -> None:
        """End the build."""
