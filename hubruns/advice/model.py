"""The model of a run's advice: its diagnosis, its rank, its gap to the leaders, and suggested changes."""

from dataclasses import dataclass, field
from typing import Any, Literal

from hubruns.core.run import EarlierPolicy, Finding, PlayedScore

# What says that the Hub's runs of a behavior's name are of its game: --env, its logs, its tag, or the name.
SameGame = Literal["env", "logs", "tag", "name"]


@dataclass(frozen=True)
class Suggestion:
    """A suggested change of one setting, or of a whole section such as `reward_signals.curiosity`.

    Attributes:
        current: The run's value, or None for an absent section.
        suggested: The value to try, or None to remove the section.
        gain: How much higher the authors who made the change scored than the compared authors.
        low: The lower end of the gain's 95% interval, corrected for the number of changes tested.
        high: Its upper end.
        authors: The number of authors who made the change.
        compared_authors: The number of authors whose value is like the run's.
        together_with: Other settings whose effect the data cannot separate from this one's.
    """

    setting: str
    current: Any
    suggested: Any
    gain: float
    low: float
    high: float
    authors: int
    compared_authors: int
    together_with: tuple[str, ...] = ()


@dataclass(frozen=True)
class Remedy:
    """A change of one setting that the run's own diagnosis calls for. It is an untested rule of thumb."""

    setting: str
    current: Any
    suggested: Any
    reason: str


@dataclass(frozen=True)
class Departure:
    """A setting in which the run differs from most of the leaders. That alone is no evidence of an effect."""

    setting: str
    current: Any
    usual: Any


@dataclass(frozen=True)
class Leaders:
    """The best run of each of the best other authors, compared with the advised run.

    Attributes:
        value: Their median score.
        steps: Their median length.
        gap: How far the run's score is below `value`.
        clearly_ahead: Whether `value` is above the interval of the run's score.
        caught_up: Whether that holds only for the run's earlier policy, and not at the end of its training.
        value_then: Their median score at the run's `trained_steps`.
        longer_training: Whether their further training explains the gap. None without a clear gap, or if
            their logs do not show it. It is "no" for a run that collapsed.
    """

    names: tuple[str, ...]
    value: float
    steps: int | None
    gap: float
    clearly_ahead: bool
    caught_up: bool
    value_then: float | None
    longer_training: Literal["yes", "partly", "no"] | None
    departures: tuple[Departure, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class RunAdvice:
    """The advice for one behavior of a run.

    Attributes:
        value: Its score. An ELO is shifted to the common start, as on boards.
        steps: The step of that score, which is the checkpoint's if there is an `earlier_policy`.
        trained_value, trained_steps: The score and the step at the end of training.
        rank: Its rank among `of` runs, itself included, or None if there is no other run.
        flags: The flags that its row would have on the board.
        at_step: The step at which the other authors' runs were compared.
        authors: The number of those authors, with one run each.
        tried: The number of changes that were tested.
        initial_elo: The ELO at which the run began.
        earlier_policy: As in `Behavior`. The rank is that of its score, and never that of `played`.
        verdict: The diagnosis of its curve, as `analyze.trend` names it. `summary` puts it into words.
        findings: Its warnings and errors, and the note that it is still improving.
        community: Where the other runs are from: the "hub", the sources "given", or the folders "beside" it.
        unit: What has one run each in the comparison, and what `authors` counts.
        same_game: The best reason to take the Hub's runs for this game's, or None if there is none.
    """

    name: str
    behavior: str
    metric: str
    value: float
    steps: int | None
    trained_value: float | None = field(repr=False)
    trained_steps: int | None = field(repr=False)
    rank: int | None
    of: int
    provisional: bool = field(repr=False)
    flags: tuple[str, ...] = field(repr=False)
    target: float | None = field(repr=False)
    meets_target: bool | None = field(repr=False)
    leaders: Leaders | None = field(repr=False)
    has_settings: bool = field(repr=False)
    at_step: int | None = field(repr=False)
    authors: int = field(repr=False)
    tried: int = field(repr=False)
    suggestions: tuple[Suggestion, ...] = ()
    initial_elo: float | None = field(default=None, repr=False)
    earlier_policy: EarlierPolicy | None = field(default=None, repr=False)
    played: PlayedScore | None = field(default=None, repr=False)
    verdict: str = "unclear"
    summary: str = field(default="", repr=False)
    findings: tuple[Finding, ...] = field(default=(), repr=False)
    remedies: tuple[Remedy, ...] = ()
    community: Literal["hub", "given", "beside"] = field(default="hub", repr=False)
    unit: Literal["author", "folder", "run"] = field(default="author", repr=False)
    same_game: SameGame | None = field(default=None, repr=False)
    why_provisional: str | None = field(default=None, repr=False)
