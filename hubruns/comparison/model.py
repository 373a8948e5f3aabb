"""A comparison's data: its options, and its runs, groups of seeds, tests and a sweep's effects."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from hubruns.analyze.metric import BUILT_IN, EVALUATED_REWARD, Metric, metric_named, reached
from hubruns.core.options import Stat
from hubruns.core.redaction import masked_settings
from hubruns.core.run import Behavior, Run, Score

# A group with fewer runs gets no interval and no verdict.
MIN_RUNS = 3

# Runs are also told apart by these, as if they were settings: the user's label, and so on.
LABEL, FOLDER, BUILD, BY_RUN = "group", "folder", "build", "run"

EFFECT_KEYS = (
    *("setting", "verdict", "best", "worst", "gain", "low", "high", "p"),
    *("as_good", "together_with", "reason"),
)

T = TypeVar("T")
Outcome = Literal["better", "worse", "unclear"]
Scale = Literal["log", "linear", "category"]


@dataclass(frozen=True)
class ComparedRun:
    """A run as it stood at the common step or time. `left_out` says why its group does not count it.

    `value` is the score that is compared. It was taken from the summary windows at `from_step` to
    `to_step`, and `low` and `high` bound its 95% interval where it has one. When steps to a target are
    compared, `reached` says whether the run got there; if not, its value is the common step.
    `copy_of` names the run that counts for the same logs. A run that is `lost` failed to get that far: it
    counts with the score at its own end, if it has one. `group` is empty if it matches none of the user's.
    """

    name: str
    group: str
    steps: int | None
    score: Score | None = field(repr=False)
    elo: float | None = field(repr=False)
    steps_per_second: float | None = field(repr=False)
    steps_to_target: int | None = field(repr=False)
    settings: Mapping[str, Any] = field(repr=False)
    left_out: str | None = None
    value: float | None = None
    low: float | None = field(default=None, repr=False)
    high: float | None = field(default=None, repr=False)
    from_step: int | None = field(default=None, repr=False)
    to_step: int | None = field(default=None, repr=False)
    reached: bool | None = field(default=None, repr=False)
    lessons: Mapping[str, int] = field(default_factory=dict, repr=False)
    flags: tuple[str, ...] = ()
    copy_of: str | None = field(default=None, repr=False)
    lost: bool = False


@dataclass(frozen=True)
class Group:
    """The counted runs of one experiment, with the `mean` and interquartile mean of their values.

    `low` and `high` bound Student's 95% interval of the mean, widened if need be to hold `iqm`.
    `improvement` is the probability that one of its runs beats one of the baseline's.
    `lost` is the number of its runs that are lost, whether or not they have a score.
    """

    name: str
    runs: tuple[str, ...]
    iqm: float | None
    low: float | None = None
    high: float | None = None
    improvement: float | None = None
    verdict: Outcome | Literal["baseline", "too-few-runs"] | None = None
    mean: float | None = None
    std: float | None = None
    lost: int = 0


@dataclass(frozen=True)
class Difference:
    """One test: the mean of `group` minus the mean of `against`.

    The interval and `p` allow for all of the behavior's tests. `settings` are those by which the two
    groups were told apart, and `also_differs` names whatever else differs between their runs.
    """

    group: str
    against: str
    difference: float
    low: float
    high: float
    p: float
    improvement: float
    verdict: Outcome
    settings: tuple[str, ...]
    also_differs: tuple[str, ...]

    @property
    def winner(self) -> str | None:
        """The group that is called better, if either is."""
        return {"better": self.group, "worse": self.against}.get(self.verdict)


class Level(NamedTuple):
    """The fitted score at one value of a setting, averaged over the other settings, with its 95% interval."""

    value: Any
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Effect:
    """One setting's effect on the score, allowing for the other settings.

    Attributes:
        best, worst: Two of the values that were tried. They and the numbers are None without an estimate.
        gain: How much better the score is at `best` than at `worst`, between `low` and `high`. The interval
            and `p` allow for all of the behavior's tests, and for the choice of these two values. Both are
            None if they would depend on runs that ended early or were not played.
        as_good: The values that are not clearly worse than `best`. For numbers, the ends of their range.
        together_with: The settings that change with this one. The effect may be that of any of them.
        reason: What prevented a verdict, other than noise.
    """

    setting: str
    verdict: Literal["matters", "unclear"] = "unclear"
    best: Any = None
    worst: Any = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    as_good: tuple[Any, ...] = ()
    together_with: tuple[str, ...] = ()
    reason: Literal["too-few-runs", "confounded", "ended-early", "unplayed"] | None = None
    levels: tuple[Level, ...] = field(default=(), repr=False)
    scale: Scale = field(default="category", repr=False)

    def record(self) -> dict[str, Any]:
        """Return the fields for JSON, without private values such as paths."""

        def masked(value: Any) -> Any:
            return masked_settings({self.setting: value}).get(self.setting)

        return {key: getattr(self, key) for key in EFFECT_KEYS} | {
            "best": masked(self.best),
            "worst": masked(self.worst),
            "as_good": [masked(value) for value in self.as_good],
            "together_with": list(self.together_with),
        }


@dataclass(frozen=True)
class ComparedBehavior:
    """The comparison of one behavior. `shortest` is the run that set `at_step`, if one did.

    `at_time` is in seconds of training. If it and `at_step` are None, each run was taken at its own end.
    `target` is a value of the metric `target_of`. `warnings` say what may make the comparison unfair.
    `played` says how the policies played, if the scores come from play and not from the logs.
    If each `played_itself`, as both teams, the rewards are not tested. Only a sweep has `effects`.
    """

    name: str
    metric: str
    at_step: int | None
    shortest: str | None = field(repr=False)
    target: float | None = field(repr=False)
    runs: tuple[ComparedRun, ...] = field(repr=False)
    groups: tuple[Group, ...] = field(repr=False)
    stat: Stat = "late"
    lower_is_better: bool = field(default=False, repr=False)
    at_time: float | None = field(default=None, repr=False)
    target_of: str = field(default="reward", repr=False)
    differences: tuple[Difference, ...] = field(default=(), repr=False)
    warnings: tuple[str, ...] = field(default=(), repr=False)
    effects: tuple[Effect, ...] = field(default=(), repr=False)
    played: str | None = field(default=None, repr=False)
    played_itself: bool = field(default=False, repr=False)

    @property
    def at_own_ends(self) -> bool:
        """Whether runs are compared as they ended, because they were played or no common step was found."""
        return self.at_step is None and self.at_time is None

    @property
    def scored_by(self) -> Metric:
        """The metric of the runs' values."""
        metric = metric_named(self.metric)
        return EVALUATED_REWARD if self.played and metric.is_reward else metric

    @property
    def assumes_higher_is_better(self) -> bool:
        """Whether there are verdicts on a logged curve whose direction nobody gave."""
        is_known = self.lower_is_better or any(self.metric == metric.name for metric in BUILT_IN)
        return bool(self.differences or self.effects) and not is_known

    @cached_property
    def counted(self) -> list[ComparedRun]:
        """The runs that their groups count."""
        return [run for run in self.runs if not run.left_out]

    @cached_property
    def unscored(self) -> Counter[str]:
        """The number of each group's lost runs that it cannot count, by the group's name."""
        return Counter(run.group for run in self.runs if run.lost and run.left_out)

    @cached_property
    def numbered(self) -> dict[int, Group]:
        """The groups that have counted runs, by their number in every table and figure."""
        groups = [group for group in self.groups if group.runs]
        if self.effects or all(len(group.runs) == 1 for group in groups):
            groups = self.best_first(groups, lambda group: group.mean)
        return dict(enumerate(groups, 1))

    def best_first(self, items: Iterable[T], value: Callable[[T], float | None]) -> list[T]:
        """Sort runs or groups by their scores. Those without one come last."""
        sign = 1 if self.fewer_is_better else -1
        return sorted(items, key=lambda item: (value(item) is None, sign * (value(item) or 0)))

    @property
    def fewer_is_better(self) -> bool:
        """Whether a lower `value` is the better one, as it always is for steps to a target."""
        return self.lower_is_better or self.stat == "steps-to-target"


@dataclass(frozen=True, eq=False)
class Member:
    """A run and its behavior that is compared, with its known `settings`, `FOLDER` and `BUILD`."""

    run: Run
    behavior: Behavior
    settings: Mapping[str, Any]

    @property
    def name(self) -> str:
        """The run's name."""
        return self.run.name

    @cached_property
    def seed(self) -> str | None:
        """Its seed, or None if that is unknown or was drawn at random, for which the trainer writes -1."""
        seed = str(self.run.settings.get("env_settings.seed", -1))
        return None if seed == "-1" else seed

    @property
    def findings(self) -> set[str]:
        """The codes of the run's findings that concern this behavior."""
        return {each.code for each in self.run.findings if each.behavior in (None, self.behavior.name)}

    @property
    def is_finished(self) -> bool:
        """Whether it reached its `max_steps`."""
        planned = self.behavior.settings.get("max_steps")
        return isinstance(planned, int | float) and reached(self.behavior.steps, int(planned))

    @property
    def has_settings(self) -> bool:
        """Whether its logs give any settings."""
        return bool(self.settings.keys() - {FOLDER, BUILD})


class Trial(NamedTuple):
    """One run, as the tests see it.

    Attributes:
        settings: Those that vary. One that is unknown has no key.
        ended_early: Whether its score is only the last that it had.
        noise: For a rating, its row as in `regress`.
        conditions: All that may have influenced its score, spelled as text.
    """

    name: str
    score: float
    settings: Mapping[str, Any] = {}
    ended_early: bool = False
    noise: Sequence[float] = ()
    conditions: Mapping[str, str] = {}


@dataclass(frozen=True)
class ComparisonOptions:
    """The parsed options of a comparison. Without a `metric`, each behavior gets its default one.

    `at_time` is in seconds. `baseline` names a group, one of its runs, or some of its settings.
    """

    metric: Metric | None = None
    lower_is_better: bool = False
    stat: Stat = "late"
    at_step: int | None = None
    at_time: float | None = None
    target: float | None = None
    baseline: str | None = None
