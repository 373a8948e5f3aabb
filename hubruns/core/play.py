"""The inputs and results of playing policies in a Unity build."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from hubruns.core.hashes import sha256
from hubruns.core.options import DEFAULT_TIME_SCALE

# Environment parameters as a user gives them: by name, or as one or more of "NAME=VALUE".
EnvParams = Mapping[str, float] | Sequence[str]

_IDLE_PREFIX = ", no policy for "
_TIME_SCALE = "time scale "
_VERSUS = " vs "


@dataclass(frozen=True)
class PlaySettings:
    """The build, and every choice that can change what happens in it.

    Unless `time_scale_is_given` by the user, the policies' training or earlier results may change it.
    """

    build: Path
    deterministic: bool = False
    env_params: Mapping[str, float] = field(default_factory=dict)
    graphics: bool = False
    time_scale: float = DEFAULT_TIME_SCALE
    time_scale_is_given: bool = False


@dataclass(frozen=True)
class Setup:
    """The build and the settings under which a result was played. Only equal setups are pooled.

    This class alone formats and parses the `settings` text of episode files, games files and cards. That
    text is a stored format, and two setups are equal if they have the same `build` and the same text.

    Attributes:
        build: The build's name and the hash of its files, as in `Huggy@3fa9c1d2e4b5`.
        actions: "sampled" or "deterministic".
        options: The engine settings and environment parameters, which are only shown and compared.
        idle_behaviors: The build's behaviors that no policy controlled.
        settings: The last three as stored: `sampled, time scale 20, no graphics, wind=4, no policy for Big`.
    """

    build: str
    actions: str = field(compare=False)
    options: tuple[str, ...] = field(default=(), compare=False)
    idle_behaviors: tuple[str, ...] = field(default=(), compare=False)
    settings: str = field(init=False)

    def __post_init__(self) -> None:
        idle = _IDLE_PREFIX + " or ".join(self.idle_behaviors) if self.idle_behaviors else ""
        object.__setattr__(self, "settings", ", ".join([self.actions, *self.options]) + idle)

    @classmethod
    def of(cls, build: str, settings: PlaySettings) -> Setup:
        """Make the setup for the user's settings. Numbers are written exactly, so different ones differ."""
        options = (
            _TIME_SCALE + _exact(settings.time_scale),
            "graphics" if settings.graphics else "no graphics",
            *(f"{name}={_exact(value)}" for name, value in sorted(settings.env_params.items())),
        )
        return cls(build, "deterministic" if settings.deterministic else "sampled", options)

    @classmethod
    def parse(cls, build: str, settings: str) -> Setup:
        """Parse a stored `settings` text. Any text, even an edited one, is formatted back unchanged."""
        start, has_idle, idle = settings.partition(_IDLE_PREFIX)
        actions, *options = start.split(", ")
        return cls(build, actions, tuple(options), tuple(idle.split(" or ")) if has_idle else ())

    @property
    def shared(self) -> Setup:
        """The setup without its `idle_behaviors`, which depend on the run. A command's runs share it."""
        return replace(self, idle_behaviors=())

    @property
    def deterministic(self) -> bool:
        """Whether the policies took their most likely actions instead of sampling them."""
        return self.actions == "deterministic"

    @property
    def parameters(self) -> set[str]:
        """The names of the environment parameters that were set."""
        return {option.rpartition("=")[0] for option in self.options if "=" in option}

    @property
    def time_scale(self) -> float | None:
        """The time scale, unless the stored text was edited and has none."""
        try:
            return float(self.options[0].removeprefix(_TIME_SCALE))
        except (IndexError, ValueError):
            return None

    def describe(self) -> str:
        """Word the setup to follow "played": `in the build B, with sampled actions (time scale 20, ...)`."""
        details = list(self.options)
        if self.idle_behaviors:
            details.append(f"no policy for {' or '.join(self.idle_behaviors)}")
        phrase = f"in the build {self.build}, with {self.actions} actions"
        return f"{phrase} ({', '.join(details)})" if details else phrase

    def __str__(self) -> str:
        return f"{self.build} ({self.settings})"


def _exact(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


@dataclass(frozen=True)
class PolicyFile:
    """An ONNX file on this machine. `name` is its run's name, and `file` its path within the run.

    A player of an asymmetric game has a file for each of its `sides`, and their `combined_hash`.
    """

    name: str
    file: str
    path: Path
    sha256: str
    sides: tuple[PolicyFile, ...] = ()

    @classmethod
    def of_sides(cls, sides: Sequence[PolicyFile]) -> PolicyFile:
        """Make one player of the files that play side 0 and side 1."""
        files, hashes = [side.file for side in sides], [side.sha256 for side in sides]
        return cls(sides[0].name, " or ".join(files), sides[0].path, combined_hash(hashes), tuple(sides))


def combined_hash(hashes: Sequence[str]) -> str:
    """Return a player's hash, given that of its policy for each of the `side_behaviors`."""
    return hashes[0] if len(hashes) == 1 else sha256(" ".join(hashes).encode())


def game_name(behaviors: Sequence[str]) -> str:
    """Name a game after the behavior of both its sides, or after those of side 0 and side 1."""
    return _VERSUS.join(behaviors)


def side_behaviors(game: str) -> list[str]:
    """List the behaviors in a `game_name`: one, or for an asymmetric game that of each side."""
    return game.split(_VERSUS)


@dataclass(frozen=True)
class Shapes:
    """One agent's observations, its number of continuous actions and its discrete branches' sizes."""

    observations: tuple[tuple[int, ...], ...]
    continuous: int
    branches: tuple[int, ...]


@dataclass(frozen=True)
class BuildBehavior:
    """A behavior that a build has, with the ids of its teams in rising order."""

    name: str
    teams: tuple[int, ...]
    shapes: Shapes

    def opposes(self, other: BuildBehavior) -> bool:
        """Check whether each of the two has one team, and not the same, as a striker and a goalie do."""
        return len(self.teams) == len(other.teams) == 1 and self.teams != other.teams


class Game(NamedTuple):
    """A game between two policies' hashes. `first_side` is 0 if `first` takes the team with the lower id."""

    first: str
    second: str
    first_side: Literal[0, 1]

    @property
    def by_side(self) -> tuple[str, str]:
        """The policies that play side 0 and side 1."""
        return (self.second, self.first) if self.first_side else (self.first, self.second)


@dataclass(frozen=True)
class GameResult:
    """A game that both policies played from its start to its end.

    `result` is the first policy's: 1, 0.5 or 0. `seed` is the one that the build was launched with.
    """

    game: Game
    result: float
    timed_out: bool
    decisions: int
    seed: int
