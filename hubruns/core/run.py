"""A training run, as its logs describe it: behaviors, curves, checkpoints, scores and findings."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

Severity = Literal["note", "warning", "error"]
Signal = Literal["reward", "group_reward"]
# A "table" is the CSV file of an old run.
LogKind = Literal["status", "timers", "configuration", "events", "table"]
Source = Literal["events", "timers", "checkpoints"]
# A trainer that exited has "finished" its max_steps or was "stopped" before. One that "died" never exited.
State = Literal["running", "finished", "stopped", "died", "unknown"]
Verdict = Literal["no-learning", "collapsed", "still-improving", "levelled-off", "unclear"]
Direction = Literal["rising", "falling", "flat", "unclear"]

_PARAMETER = re.compile(r"environment_parameters\.(.+?)(?:\.(?:curriculum\.|sampler_).+)?")

REWARD = "Environment/Cumulative Reward"
GROUP_REWARD = "Environment/Group Cumulative Reward"
ELO = "Self-play/ELO"
ENTROPY = "Policy/Entropy"
EPISODE_LENGTH = "Environment/Episode Length"
LESSON = "Environment/Lesson"
# No reward comes near this, and sums of squares below it cannot overflow.
HUGE = 1e100
DEFAULT_ELO = 1200.0
# A Unix time from here on, after the year 5000, is damage.
LATEST_TIME = 1e11


@dataclass(frozen=True)
class Finding:
    """Something worth knowing about a run.

    Attributes:
        code: A stable name, listed in `core.codes`.
        message: The evidence.
        advice: What to do about it.
        behavior: The behavior that it is about, or None for the whole run.
    """

    code: str
    severity: Severity
    message: str
    advice: str = ""
    behavior: str | None = None


@dataclass(frozen=True)
class Checkpoint:
    """A policy saved during training.

    Attributes:
        reward: The mean return of the few episodes before it, as the status file gives it.
        created: When it was saved, in Unix seconds.
        file: The name of its model file, in the behavior's folder.
        exists: Whether that file is there. None if the run has no weight files at all.
        listed: Whether the status file lists it. After a killed launch, only its file may be known.
    """

    steps: int
    reward: float | None
    created: float | None = None
    file: str | None = None
    exists: bool | None = None
    listed: bool = True


@dataclass(frozen=True)
class Curve:
    """Every point of one TensorBoard tag. `times` are Unix seconds, or 0 if they were not logged."""

    steps: Sequence[int] = field(repr=False)
    values: Sequence[float] = field(repr=False)
    times: Sequence[float] = field(repr=False)

    def __repr__(self) -> str:
        reach = f", from step {self.steps[0]:,} to {self.steps[-1]:,}" if len(self.steps) else ""
        return f"<Curve: {len(self.steps):,} {'point' if len(self.steps) == 1 else 'points'}{reach}>"


@dataclass(frozen=True, slots=True)
class Tally:
    """The count, sum and sum of squares of the returns of the episodes that ended in one summary window."""

    count: float
    total: float
    squares: float

    @property
    def episodes(self) -> int:
        """How many episodes ended."""
        return round(self.count)

    @property
    def std(self) -> float:
        """The population standard deviation of their returns."""
        mean = self.total / self.count
        return math.sqrt(max(0.0, self.squares / self.count - mean * mean))


@dataclass(frozen=True, eq=False)
class Tallies(Mapping[int, Tally]):
    """The `Tally` of each window of a curve, by step. It is held as columns, with rising steps."""

    steps: Sequence[int] = field(repr=False)
    counts: Sequence[float] = field(repr=False)
    totals: Sequence[float] = field(repr=False)
    squares: Sequence[float] = field(repr=False)

    def __getitem__(self, step: int) -> Tally:
        at = bisect_left(self.steps, step)
        if at == len(self.steps) or self.steps[at] != step:
            raise KeyError(step)
        return Tally(self.counts[at], self.totals[at], self.squares[at])

    def __iter__(self) -> Iterator[int]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)


@dataclass(frozen=True)
class Score:
    """The mean return of a behavior's last training episodes. What is unknown is None.

    Attributes:
        source: The kind of log that it comes from.
        signal: Whether it is the individual or the group reward.
        std: The standard deviation of the episodes' returns.
        low, high: The bounds of the mean's 95% interval.
        from_step, to_step: The steps of the first and last summary window that it pools.
    """

    mean: float
    source: Source
    signal: Signal
    std: float | None = None
    episodes: int | None = None
    low: float | None = None
    high: float | None = None
    from_step: int | None = None
    to_step: int | None = None


class Estimate(NamedTuple):
    """A curve's mean, or its change, over a range of steps, with its standard error."""

    value: float
    error: float
    from_step: int
    to_step: int

    def exceeds(self, other: Estimate, errors: float, least: float = 0) -> bool:
        """Return whether this is above `other` by more than `least`, and by that many standard errors."""
        return self.value - other.value > max(least, errors * math.hypot(self.error, other.error))


@dataclass(frozen=True)
class Trend:
    """A curve's start, peak, end and recent change, and what follows from them.

    Attributes:
        recent: The change over the last quarter of the steps.
        rose: Whether the peak is surely above the start.
        partial: Whether this describes only the last lesson, or the ELO since it was last reset.
    """

    signal: Literal["reward", "group_reward", "elo"]
    start: Estimate
    peak: Estimate
    end: Estimate
    recent: Estimate
    direction: Direction
    verdict: Verdict
    rose: bool = False
    partial: bool = False


@dataclass(frozen=True)
class EarlierPolicy:
    """A policy file that has the bytes of a checkpoint from before the end of training.

    Attributes:
        resumes: Whether checkpoint.pt is that checkpoint's too, so that `--resume` continues from it.
        score, elo: Those of the training around the checkpoint's step, if the logs give them.
        is_leftover: Whether that file is none of the run's checkpoints, so that the logs say nothing of it.
    """

    file: str
    checkpoint: Checkpoint
    resumes: bool
    score: Score | None = None
    elo: float | None = None
    is_leftover: bool = False


@dataclass(frozen=True)
class PlayedScore:
    """A score that a repo's author got by playing the policy with this SHA-256, as the card records it."""

    behavior: str
    sha256: str
    mean: float
    std: float
    episodes: int
    signal: Signal
    self_play: bool = False


class Origin(NamedTuple):
    """A run's folder on this machine or, with `repo`, within that. `revision` is set if one was asked for."""

    folder: str
    repo: str | None = None
    revision: str | None = None
    commit: str = ""


@dataclass(frozen=True)
class Launch:
    """One `mlagents-learn` invocation that logged scalars.

    Attributes:
        started: When it began, in Unix seconds, or 0 if its log has no times.
        ended: The time of the last point that is kept.
        learned: Whether it logged a loss, and so updated the policy.
        kept: The first and last step that it gives to the merged curves, or None if a later launch replaced
            it whole.
        file: The path of its event file in the repo or source folder.
        last_step: The last step that it logged.
        last_rewards: The mean of its last three windows, by reward tag.
        resumed_at: The step from which it continued, if an earlier launch is kept.
    """

    started: float
    ended: float
    learned: bool
    kept: tuple[int, int] | None
    file: str | None = None
    last_step: int = 0
    last_rewards: Mapping[str, float] = field(default_factory=dict)
    resumed_at: int | None = None


@dataclass(frozen=True)
class SettingChange:
    """A setting, by its dotted key, that had another value in the launch that went on from `step`."""

    step: int
    key: str
    before: Any
    after: Any


@dataclass(frozen=True)
class NewestEvents:
    """A behavior's newest event file: its path, and the times of its first and last event.

    `writer_alive` says whether the process that wrote it is still there, or is None if that is not known.
    """

    file: str
    started: float
    last_write: float
    writer_alive: bool | None = None


class Gauge(NamedTuple):
    """A statistic in timers.json: its last window, its range, and the number of windows."""

    value: float | None
    low: float | None
    high: float | None
    count: int | None  # type: ignore[assignment]


class Timer(NamedTuple):
    """A node of the tree in timers.json. `own_seconds` excludes its children.

    A `parallel` node overlaps its parent in time.
    """

    name: str
    seconds: float
    own_seconds: float | None
    count: int | None  # type: ignore[assignment]
    parallel: bool
    children: tuple[Timer, ...]


@dataclass(frozen=True)
class Timing:
    """timers.json, which describes only the last launch that exited. Its times are Unix seconds."""

    total_seconds: float
    tree: Timer = field(repr=False)
    gauges: Mapping[str, Gauge] = field(repr=False)
    metadata: Mapping[str, str] = field(repr=False)
    started: float | None = field(default=None, repr=False)
    ended: float | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Behavior:
    """One policy of a run, with its training.

    Attributes:
        elo: The last self-play rating, or None without self-play.
        score: The score at the end of training, even if there is an `earlier_policy`.
        settings: Its trainer settings, with dotted keys such as `hyperparameters.beta`.
        curves, tallies: By TensorBoard tag.
        gauges: Its statistics in timers.json, by their names without the behavior's.
        run_id, build: The run's id and the file name of its Unity build. They hint at the environment.
        earlier_policy: Set if its policy file is an earlier checkpoint, and not the final one.
        has_unknown_policy: Whether its policy file differs from the final export, and from every checkpoint.
        played: The evaluated score that its card on the Hub gives for the policy in the repo.
        trend: How its whole training went, if its curve is long enough to tell.
    """

    name: str
    steps: int | None = None
    elo: float | None = None
    score: Score | None = None
    checkpoints: tuple[Checkpoint, ...] = field(default=(), repr=False)
    final_checkpoint: Checkpoint | None = field(default=None, repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    curves: Mapping[str, Curve] = field(default_factory=dict, repr=False)
    tallies: Mapping[str, Tallies] = field(default_factory=dict, repr=False)
    gauges: Mapping[str, Gauge] = field(default_factory=dict, repr=False)
    launches: tuple[Launch, ...] = field(default=(), repr=False)
    setting_changes: tuple[SettingChange, ...] = field(default=(), repr=False)
    run_id: str | None = field(default=None, repr=False, compare=False)
    build: str | None = field(default=None, repr=False, compare=False)
    earlier_policy: EarlierPolicy | None = field(default=None, repr=False)
    has_unknown_policy: bool = field(default=False, repr=False)
    played: PlayedScore | None = field(default=None, repr=False)
    trend: Trend | None = field(default=None, repr=False)

    @property
    def trainer(self) -> str | None:
        """`ppo`, `sac`, `poca` and so on."""
        trainer = self.settings.get("trainer_type")
        return trainer if isinstance(trainer, str) else None

    @property
    def summary_freq(self) -> int:
        """The configured steps of one summary window, or 0 if they are unknown."""
        steps = self.settings.get("summary_freq")
        return max(0, steps) if isinstance(steps, int) else 0

    @property
    def highest_reward_checkpoint(self) -> Checkpoint | None:
        """The checkpoint with the highest reward, or the latest on a tie. None under self-play.

        That reward is noisy, so this is no recommendation.
        """
        rewarded = [c for c in self.checkpoints if c.reward is not None]
        if self.elo is not None or "self_play.window" in self.settings or not rewarded:
            return None
        return max(reversed(rewarded), key=lambda c: (c.reward, c.steps))


@dataclass(frozen=True)
class Run:
    """One results folder of `mlagents-learn`.

    Attributes:
        settings: Its whole configuration, with dotted keys.
        lessons: The last lesson of each curriculum parameter.
        versions: The versions of ML-Agents and of the software under it.
        configured: The behavior names in its configuration.
        status_file: The path of the training_status.json that was used.
        weights: The paths of its weight files, below its folder.
        discarded: The paths, likewise, of the logs and weights that are not of the logged training, such as
            those that `--force` leaves. No other field has anything of them, unless one is the policy.
        status_lists_checkpoints: False for the status file of ML-Agents 0.17 and 0.18, which never does.
        read_failed: Whether an I/O error, which may be transient, kept a log from being read.
        log_kinds: The kinds of log that it has, usable or not.
        events_left_out: Whether it was read without its event files, as with `--no-events`.
        newest_events: The newest event file of each behavior, including those that logged nothing yet.
        file_findings: The findings on each log that could not be read whole, by its path as in `Launch.file`.
        state: Whether its trainer is running, or how it ended.
        origin: Where it is, for the commands that are printed for its owner. It is never published.
    """

    name: str
    repo: str | None = None
    revision: str | None = None
    run_id: str | None = None
    behaviors: tuple[Behavior, ...] = ()
    timing: Timing | None = field(default=None, repr=False)
    findings: tuple[Finding, ...] = field(default=(), repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    lessons: Mapping[str, int] = field(default_factory=dict, repr=False)
    versions: Mapping[str, str] = field(default_factory=dict, repr=False)
    configured: tuple[str, ...] = field(default=(), repr=False)
    status_file: str | None = field(default=None, repr=False)
    weights: frozenset[str] = field(default=frozenset(), repr=False)
    discarded: frozenset[str] = field(default=frozenset(), repr=False)
    status_lists_checkpoints: bool = field(default=True, repr=False)
    read_failed: bool = field(default=False, repr=False)
    log_kinds: frozenset[LogKind] = field(default=frozenset(), repr=False)
    events_left_out: bool = field(default=False, repr=False)
    newest_events: Mapping[str, NewestEvents] = field(default_factory=dict, repr=False)
    file_findings: Mapping[str, Sequence[Finding]] = field(default_factory=dict, repr=False)
    state: State = field(default="unknown", repr=False)
    origin: Origin | None = field(default=None, repr=False, compare=False)

    @property
    def time_scale(self) -> float | None:
        """The time scale in its configuration, if it has one."""
        scale = self.settings.get("engine_settings.time_scale")
        return float(scale) if isinstance(scale, int | float) and abs(scale) < HUGE else None

    @property
    def environment_parameters(self) -> frozenset[str]:
        """The names of the environment parameters that its configuration sets, as a curriculum does."""
        return frozenset(found[1] for key in self.settings if (found := _PARAMETER.fullmatch(key)))


# The public `Run` extends the model's, so code that builds or changes a run keeps its type.
AnyRun = TypeVar("AnyRun", bound=Run)


class LaunchMark(NamedTuple):
    """A hash of a launch's first summary windows, the event file that holds them, and when it `started`."""

    opening: str
    file: str | None
    started: float = 0.0


class PlayRange(NamedTuple):
    """The mean rewards that a behavior's policy could earn in its training's environment, going by its logs.

    `least` and `most` are for sampled actions. Deterministic ones may earn up to `most_deterministic`.
    """

    least: float
    most: float
    most_deterministic: float


class Identity(NamedTuple):
    """Short hashes of a behavior's logs. Each is None if the logs that it is made from are absent.

    Attributes:
        training: A hash of the points and wall times of the last launch that learned.
        results: A hash of the same points without their times, which a repeat with the same seed shares.
        launches: A mark for each launch that learned.
        checkpoint: A hash of the first save at the last saved step.
        ending: A hash of the final checkpoint, the steps and the score.
        timers: A hash of the start and length of the last launch.
        began: When training began, in Unix seconds.
    """

    training: str | None = None
    results: str | None = None
    launches: tuple[LaunchMark, ...] = ()
    checkpoint: str | None = None
    ending: str | None = None
    timers: str | None = None
    began: float | None = None

    @property
    def fingerprint(self) -> str | None:
        """The hash that copies of the logs share: that of the training, or without curves the checkpoint."""
        return self.training or self.checkpoint
