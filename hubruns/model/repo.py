"""A Hub repo, as the Hub lists it and as the store keeps it. Times are Unix seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# The dataset that a card's `mean_reward` is claimed for, and the value as the card spells it.
Claim = tuple[str, str]


@dataclass(frozen=True)
class Listing:
    """What the Hub says of a repo at one commit. An empty repo may have no commit."""

    id: str
    commit: str | None
    files: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    created: float | None = None
    modified: float | None = None
    private: bool = False
    gated: bool = False
    disabled: bool = False


@dataclass(frozen=True)
class Snapshot:
    """One commit in the store.

    `files` gives each log's size. `skipped` gives the code, message and advice for each log that
    could not be stored, and `uploaded` the time at which a status file reached the Hub.
    """

    files: Mapping[str, int]
    weights: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    modified: float | None = None
    events: bool = True
    pinned: bool = False
    skipped: Mapping[str, tuple[str, str, str]] = field(default_factory=dict)
    uploaded: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Record:
    """All that the store knows of a repo.

    `head` is the newest commit seen on the Hub, and `latest` the newest one stored. `pins` maps
    each revision and deadline that was asked for to its commit, or to "" if it has none.
    `problem` holds the cause and the fix if the Hub withholds the repo's files.
    """

    id: str
    tags: tuple[str, ...] = ()
    created: float | None = None
    private: bool = False
    gone: bool = False
    head: str | None = None
    latest: str | None = None
    problem: tuple[str, str] | None = None
    former_ids: tuple[str, ...] = ()
    pins: Mapping[str, str] = field(default_factory=dict)
    commits: Mapping[str, Snapshot] = field(default_factory=dict)
