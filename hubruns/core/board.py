"""The data types of a leaderboard: its inputs, its rules, and its ranked rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from hubruns.core.run import Identity, PlayRange, Signal, Source

if TYPE_CHECKING:
    from hubruns.core.match import Matches

Movement = Literal["up", "down", "same", "new", "regrouped"]
RowSource = Source | Literal["self-play", "matches", "evaluation"]


class View(NamedTuple):
    """How to summarize runs: as they were `at_step`, and by a logged `curve` instead of the reward."""

    at_step: int | None = None
    curve: str | None = None


# Summaries and entries are named tuples, because a board makes tens of thousands and those are quickest.
class Summary(NamedTuple):
    """What a board needs to know of one behavior of a run. The store's index keeps these.

    Attributes:
        name: The run's name. For a run in a repo, only the part after the repo's id.
        behavior: None in the single summary of a run that has no behavior.
        configured: The behaviors that the run's configuration names.
        steps: The steps trained, up to the `View`'s step.
        trained_steps: The steps trained in all.
        value: The mean reward, or the mean of the `View`'s curve. `low`, `high`, `std`, `episodes`,
            `source` and `signal` describe it, as in a `Score`.
        identity: Hashes by which copies of the run are found.
        parameters: A hash of its environment parameters, to find runs that had other ones.
        least_plausible: The lowest mean reward that a card could claim and the logs explain.
        most_plausible: The highest such reward.
        curricula: The environment parameters that have a curriculum.
        lessons: The lesson reached in each of `curricula`.
        tags: The curves that the `View`'s curve name matches, or all curves if it matches none.
        no_score_reason: Why there is no score, if there is none.
        no_score_fix: What to do about that.
        status_file: The path of its training_status.json.
        saved: The time of its newest checkpoint, in Unix seconds.
        time_scale: The time scale of its training.
        play_range: What its policy could earn when played, if the logs can tell.
        skew: `resume-dip` or `inference-score`, if such windows moved `value`. It is a flag only of rows that
            are ranked by `value`. `steady_value` is the value without those windows, if the logs tell it.
        discarded: As in its `Run`, sorted.
        other_game: Whether its logs contradict the published environment of its name.
    """

    name: str
    behavior: str | None
    configured: tuple[str, ...] = ()
    steps: int | None = None
    trained_steps: int | None = None
    elo: float | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    std: float | None = None
    episodes: int | None = None
    source: RowSource | None = None
    signal: Signal | None = None
    identity: Identity = Identity()
    parameters: str | None = None
    least_plausible: float | None = None
    most_plausible: float | None = None
    flags: tuple[str, ...] = ()
    curricula: tuple[str, ...] = ()
    lessons: tuple[int, ...] = ()
    tags: tuple[str, ...] = ()
    no_score_reason: str | None = None
    no_score_fix: str | None = None
    status_file: str | None = None
    saved: float | None = None
    time_scale: float | None = None
    play_range: PlayRange | None = None
    skew: str | None = None
    steady_value: float | None = None
    discarded: tuple[str, ...] = ()
    other_game: bool = False


class Duplicate(NamedTuple):
    """Why a run has no row when another run has the same logs, and what to do about it."""

    reason: str
    fix: str


@dataclass(frozen=True)
class Sharing:
    """A `note` on the run `name` that says whose event data or policy file it shares, and who was first."""

    name: str
    env: str
    flag: str
    note: str


class Entry(NamedTuple):
    """A candidate for a board: a summary under the run's full name, with what the Hub says of its repo.

    Attributes:
        revision: The commit that was read.
        claim: The reward that its model card claims, as written there.
        modified: The time of the commit, or of a local run's newest checkpoint, in Unix seconds.
        stale: Whether the Hub could not be asked for a newer commit.
        duplicate: Set if another run has the same logs and is ranked instead.
        flags: Flags from the repo's other files and from comparison with other runs.
        sharing: The explanations of its flags same-events and same-policy.
        misnamed_policy: The run's only policy file, if that is not named after the behavior.
    """

    name: str
    summary: Summary
    repo: str | None = None
    revision: str | None = None
    claim: str | None = None
    modified: float | None = None
    stale: bool = False
    duplicate: Duplicate | None = None
    flags: tuple[str, ...] = ()
    sharing: tuple[Sharing, ...] = ()
    misnamed_policy: str | None = None


@dataclass(frozen=True)
class Rules:
    """The options that decide a ranking, named as the keywords of `hubruns.leaderboard`.

    `before` and `due` are times in ISO 8601, and `matches` and `evaluations` name files. `since` is the
    name of an earlier board's file, or a time.
    """

    metric: str | None = None
    min_steps: int | None = None
    at_step: int | None = None
    before: str | None = None
    best_per_author: bool = False
    top: int | None = None
    events: bool = True
    matches: str | None = None
    start: float | None = None
    k: float | None = None
    lower_is_better: bool = False
    evaluations: str | None = None
    since: str | None = None
    due: str | None = None


# Rows are not frozen, since that would take a tenth of a large board's time.
@dataclass(slots=True, unsafe_hash=True)
class Row:
    """A ranked run or player. What is unknown is None. Each field is a key in CSV, JSON and pandas.

    Attributes:
        value: What the board is ranked by. `low` and `high` bound its 95% interval.
        rank_low: The best rank that the rows' intervals allow. `rank_high` is the worst.
        revision: The commit that was read.
        provisional: Whether the value rests on too little data. Such rows are ranked after the others.
        claimed: The reward that its model card claims, as written there.
        group: In a league, the number of its group. Groups never met, and are ranked separately.
        movement: None unless the board was compared with an earlier one. A player is "regrouped" if its
            earlier rank was among others, since groups have met or parted.
    """

    name: str
    value: float
    rank: int = 0
    rank_low: int | None = None
    rank_high: int | None = None
    low: float | None = None
    high: float | None = None
    revision: str | None = None
    repo: str | None = None
    steps: int | None = None
    source: RowSource | None = None
    signal: Signal | None = None
    std: float | None = None
    episodes: int | None = None
    provisional: bool = False
    flags: tuple[str, ...] = ()
    claimed: str | None = None
    training_elo: float | None = None
    wins: int | None = None
    draws: int | None = None
    losses: int | None = None
    group: int | None = None
    previous_rank: int | None = None
    previous_value: float | None = None
    movement: Movement | None = None


@dataclass(frozen=True)
class Board:
    """The ranking of one environment.

    Attributes:
        metric: The metric's name, which `analyze.metric.metric_of` resolves.
        sizes: The number of rows in each group before `--top` cut them.
        evaluated: Whether the values come from playing the policies, and not from training logs.
        below_top: The rows that `--top` cut.
        measured: On an evaluated board, a sentence that names the build and the settings.
        matches: On a league's board, the games that were rated.
        replaced: On a league's board, the name of each replaced policy's player, by the policy's name.
    """

    env: str
    metric: str
    rows: tuple[Row, ...] = field(repr=False)
    sizes: Mapping[int | None, int] = field(default_factory=dict, repr=False, hash=False)
    lower_is_better: bool = False
    evaluated: bool = False
    below_top: tuple[Row, ...] = field(default=(), repr=False)
    measured: str | None = None
    replaced: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    matches: Matches | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Unranked:
    """A run or repo that was selected but has no row, with a stable `code` for the reason."""

    name: str
    env: str | None
    code: str
    reason: str
    fix: str
    claimed: str | None = None


@dataclass(frozen=True)
class Standings:
    """The boards of a selection, and every run that has no row.

    Attributes:
        complete: Whether all of the selection could be read. `errors` says what failed.
        as_of: The time of the newest commit or local checkpoint, in ISO 8601.
        skipped_matches: The line number and the cause for each unused row of the match file.
        sharing: The explanations of the flags same-events and same-policy.
        matches: The games that were rated, from which a site draws each player's record.
    """

    boards: tuple[Board, ...]
    unranked: tuple[Unranked, ...] = field(repr=False)
    rules: Rules
    complete: bool = True
    errors: tuple[str, ...] = ()
    as_of: str | None = None
    skipped_matches: tuple[tuple[int, str], ...] = field(default=(), repr=False)
    sharing: tuple[Sharing, ...] = field(default=(), repr=False)
    matches: Matches | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class RunStanding:
    """A run's `rank` among the `of` rows of a board, or the `reason` that it has none.

    `percentile` is the percentage of the other rows that rank lower, and None if there are no others.
    """

    env: str
    metric: str | None = None
    rank: int | None = None
    of: int | None = None
    percentile: int | None = None
    provisional: bool = False
    reason: str | None = None
    fix: str | None = None
    value: float | None = None
    evaluated: bool = False


class EarlierRow(NamedTuple):
    """A row's rank, value and group on an earlier board. One that `--top` had cut may have only a rank."""

    rank: int
    value: float | None
    group: int | None = None


class EarlierBoard(NamedTuple):
    """How an earlier board was ranked, and its rows by name."""

    metric: str
    rows: Mapping[str, EarlierRow]
    lower_is_better: bool = False
    evaluated: bool = False


class PageKey(NamedTuple):
    """Identifies a page of a site by its case-folded behavior name ("" for none) and its run's name."""

    behavior: str
    run: str


# The data of each run's page, as `website.run_page` encodes it. A page may be read only when asked for.
Pages = Mapping[PageKey, bytes]
