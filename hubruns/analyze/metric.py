"""What runs are ranked and compared by. Boards, comparisons, sites and gradebooks all ask a `Metric`."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from hubruns.analyze import score
from hubruns.analyze.windows import windows
from hubruns.core.board import Board, Row, RowSource, Summary
from hubruns.core.codes import TRAIN_ON, look_up
from hubruns.core.errors import UsageError
from hubruns.core.run import DEFAULT_ELO, ELO, Behavior, Score, Signal
from hubruns.core.wording import counted, number, share, suggestion

MIN_EPISODES = 30
MIN_GAMES = 30
# A self-play run with less than this share of the board's median steps has had no time to earn its ELO.
MIN_SHARE_OF_STEPS = 0.1
# The last summary window may end a little before the step at which training was told to stop.
BUDGET_SHARE = 0.99


class Reading(NamedTuple):
    """A metric's value for one behavior. `low` and `high` bound its 95% interval, where it has one."""

    value: float
    low: float | None = None
    high: float | None = None
    std: float | None = None
    episodes: int | None = None
    source: RowSource | None = None
    signal: Signal | None = None


class Cause(NamedTuple):
    """Why a row is provisional, and what would settle it. A `flag`'s meaning is the reason."""

    reason: str
    fix: str
    flag: str | None = None


@dataclass(frozen=True)
class Metric:
    """A quantity to rank by. This base class reads nothing from logs, which suits ratings from matches.

    Attributes:
        name: What `--metric` and JSON call it.
        title: The heading of a board.
        column: The heading of its column.
        noun: Its name inside a sentence.
        caveat: What it measures, and what it does not.
        provisional_rule: A sentence that says when a row is provisional.
        from_matches: Whether it is computed from match results.
        evaluated: Whether it comes from episodes that `evaluate` played.
        is_reward: Whether it can be compared with a card's claim or an environment's target.
    """

    name: str
    title: str
    column: str
    noun: str
    caveat: str
    provisional_rule: str = ""
    whole_numbers: bool = False
    lower_is_better: bool = False
    from_matches: bool = False
    evaluated: bool = False
    is_reward: bool = False

    def read(self, behavior: Behavior) -> Reading | None:
        """Return the behavior's value, or None if its logs do not give one."""
        return None

    def read_summary(self, summary: Summary) -> Reading | None:
        """Return the same value from the behavior's summary in the index, which is all that a board has."""
        return None

    def curve(self, behavior: Behavior) -> str | None:
        """Return the tag of the curve that shows the metric during training, if there can be one."""
        return None

    def provisional_cause(self, row: Row, median_steps: float = math.inf) -> Cause | None:
        """Return why a row has too little evidence to be ranked with the others, or None if it has enough.

        `median_steps` is the median length of training on the row's board. Leave it out for a row that is
        known to be provisional.
        """
        for flag in row.flags:
            code = look_up(flag)
            if code.skews_score or (code.provisional_for == self.name and not self.evaluated):
                return Cause(code.meaning, code.student_fix or TRAIN_ON, flag)
        return self._too_little_data(row, median_steps)

    def _too_little_data(self, row: Row, median_steps: float) -> Cause | None:
        return None

    def is_provisional(self, row: Row, median_steps: float) -> bool:
        """Return whether a row has a `provisional_cause`."""
        return self.provisional_cause(row, median_steps) is not None

    def why_provisional(self, row: Row) -> str:
        """Say in a sentence why a provisional row is so."""
        cause = self.provisional_cause(row)
        return cause.reason if cause else self.provisional_rule

    def format(self, value: float) -> str:
        """Format a value for printing."""
        return f"{value:.0f}" if self.whole_numbers else number(value)

    def lowest_first(self) -> Metric:
        """Return a copy of this metric for which lower values are better."""
        return replace(self, lower_is_better=True, caveat=f"{self.caveat} Lower is better.")

    def merit(self, value: float) -> float:
        """Return the value, negated if lower is better, so that a higher result is always better."""
        return -value if self.lower_is_better else value


class _LateMean(Metric):
    """A mean over the last summary windows: of the reward, or of the curve that a board is ranked by.

    Either is stored in the summary's `value`.
    """

    def read_summary(self, summary: Summary) -> Reading | None:
        if summary.value is None:
            return None
        return Reading(
            summary.value,
            summary.low,
            summary.high,
            summary.std,
            summary.episodes,
            summary.source,
            summary.signal,
        )


class _Reward(_LateMean):
    """The behavior's score."""

    def read(self, behavior: Behavior) -> Reading | None:
        return reading_of(behavior.score) if behavior.score else None

    def curve(self, behavior: Behavior) -> str:
        return score.reward_tag(behavior)

    def _too_little_data(self, row: Row, median_steps: float) -> Cause | None:
        if row.source == "checkpoints":
            return Cause("Its score comes from checkpoints alone.", "Upload the event files too.")
        if row.episodes is not None and row.episodes < MIN_EPISODES:
            reason = f"Its score rests on {counted(row.episodes, 'episode')}, fewer than {MIN_EPISODES}."
            return Cause(reason, "The instructor can play more." if self.evaluated else TRAIN_ON)
        return None


class _TrainingElo(Metric):
    """The self-play ELO at the end of training."""

    def read(self, behavior: Behavior) -> Reading | None:
        elo = standard_elo(behavior)
        return None if elo is None else Reading(elo, source="self-play")

    def read_summary(self, summary: Summary) -> Reading | None:
        return None if summary.elo is None else Reading(summary.elo, source="self-play")

    def curve(self, behavior: Behavior) -> str:
        return ELO

    def _too_little_data(self, row: Row, median_steps: float) -> Cause | None:
        if (row.steps or 0) >= MIN_SHARE_OF_STEPS * median_steps:
            return None
        return Cause(
            f"It trained for under {share(MIN_SHARE_OF_STEPS)} of the board's median steps.", TRAIN_ON
        )


class _Rating(Metric):
    """A rating fitted to match results."""

    def _too_little_data(self, row: Row, median_steps: float) -> Cause | None:
        games = (row.wins or 0) + (row.draws or 0) + (row.losses or 0)
        if games >= MIN_GAMES:
            return None
        reason = f"It has played {counted(games, 'game')}, fewer than {MIN_GAMES}."
        return Cause(reason, "The organiser can play more.")


class _LoggedCurve(_LateMean):
    """The late mean of the curve whose tag is the metric's name."""

    def read(self, behavior: Behavior) -> Reading | None:
        points = windows(behavior, self.name)
        # A curve that ends in the first half of the run does not tell how the run ended.
        if not points or points[-1].step < (behavior.steps or 0) / 2:
            return None
        return reading_of(score.pool(score.last_windows(points)))._replace(signal=None)

    def curve(self, behavior: Behavior) -> str:
        return self.name


REWARD: Metric = _Reward(
    name="reward",
    title="Mean reward",
    column="Reward",
    noun="reward",
    caveat="Mean reward of each run's last training episodes. It assumes identical environments.",
    provisional_rule=(
        f"It comes from checkpoints, from under {MIN_EPISODES} episodes, from before episodes stopped or "
        "from an untrained policy, or a resume or an inference launch moved it."
    ),
    is_reward=True,
)
EVALUATED_REWARD: Metric = replace(
    REWARD,
    title="Evaluated reward",
    noun="evaluated reward",
    evaluated=True,
    caveat="Mean reward of the episodes that each run's policy file played in the build.",
    provisional_rule=f"It rests on fewer than {MIN_EPISODES} episodes.",
)
TRAINING_ELO: Metric = _TrainingElo(
    name="elo",
    title="Training ELO",
    column="ELO",
    noun="training ELO",
    caveat="Earned against each run's own past: it does not predict who beats whom.",
    provisional_rule=(
        f"It trained for under {share(MIN_SHARE_OF_STEPS)} of the median steps, or its ELO ends early."
    ),
    whole_numbers=True,
)
RATING: Metric = _Rating(
    name="rating",
    title="Match rating",
    column="Rating",
    noun="match rating",
    caveat=f"A Bradley-Terry fit to match results, on the Elo scale around {DEFAULT_ELO:g}.",
    provisional_rule=f"It has played fewer than {MIN_GAMES} games.",
    whole_numbers=True,
    from_matches=True,
)
MATCH_ELO = Metric(
    name="match-elo",
    title="Match Elo",
    column="Elo",
    noun="match Elo",
    caveat="Running Elo: it depends on the order of the matches.",
    whole_numbers=True,
    from_matches=True,
)
BUILT_IN = (REWARD, TRAINING_ELO, RATING, MATCH_ELO)


def metric_named(name: str, lower_is_better: bool = False) -> Metric:
    """Return the built-in metric of that name, or else the late mean of the curve with that whole tag."""
    metric = next((metric for metric in BUILT_IN if metric.name == name), None) or _LoggedCurve(
        name=name,
        title=name,
        column=name.rpartition("/")[2] or name,
        noun=name,
        caveat=f"Mean of {name} over each run's last summary windows.",
    )
    return metric.lowest_first() if lower_is_better else metric


def metric_of(board: Board) -> Metric:
    """Return the metric that a board is ranked by."""
    if board.evaluated:
        return EVALUATED_REWARD.lowest_first() if board.lower_is_better else EVALUATED_REWARD
    return metric_named(board.metric, board.lower_is_better)


def default_metric(have_elo: Iterable[bool]) -> Metric:
    """Choose training ELO if more than half have one, else reward. Pass one value for each run or author."""
    answers = list(have_elo)
    return TRAINING_ELO if 2 * sum(answers) > len(answers) else REWARD


def matching_curves(name: str, tags: Collection[str]) -> list[str]:
    """List the tags that match a user's name for a curve: the whole tag or its last part, in any case."""
    if name in tags:
        return [name]
    whole = [tag for tag in tags if name.lower() == tag.lower()]
    return sorted(whole or (tag for tag in tags if name.lower() == tag.lower().rpartition("/")[2]))


def find_curve(name: str, tags: Iterable[str]) -> str:
    """Return the one tag that matches a user's name for a curve. Raise `UsageError` for none or several."""
    known = set(tags)
    found = matching_curves(name, known)
    if len(found) > 1:
        raise UsageError(f"{name} could mean {' or '.join(found[:4])}.", "Give the curve's whole name.")
    if not found:
        near = suggestion(name, [REWARD.name, *known, *(tag.rpartition("/")[2] for tag in known)])
        raise UsageError(
            f"No run has the curve {name}.", f"{near}`hubruns export --table curves` lists them."
        )
    return found[0]


def reached(steps: int | None, budget: int) -> bool:
    """Return whether a run of `steps` trained for the whole `budget` of steps, to within `BUDGET_SHARE`."""
    return (steps or 0) >= BUDGET_SHARE * budget


def standard_elo(behavior: Behavior) -> float | None:
    """Return the training ELO, shifted as if it had started at the trainer's default."""
    return None if behavior.elo is None else behavior.elo + (DEFAULT_ELO - score.initial_elo(behavior))


def reading_of(result: Score) -> Reading:
    """Convert a score to a reading."""
    return Reading(
        result.mean, result.low, result.high, result.std, result.episodes, result.source, result.signal
    )
