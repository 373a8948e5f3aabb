"""The changes of settings to suggest: those that go with other authors' better scores, and remedies.

docs/statistics.md gives the simulated error rates.
"""

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hubruns.advice.model import Remedy, Suggestion
from hubruns.analyze.leaders import may_lead, training_settings
from hubruns.analyze.metric import Metric, reached
from hubruns.analyze.student_t import critical_value, two_sided_p
from hubruns.analyze.timeline import unbroken_parts
from hubruns.analyze.votes import author_of
from hubruns.comparison.estimates import ERROR_RATE
from hubruns.comparison.measure import curve_points
from hubruns.comparison.regression import regress
from hubruns.core.board import Row
from hubruns.core.run import Behavior, Finding, Trend
from hubruns.core.wording import short_steps

# The common step is the largest that this share of the authors reached.
SHARE_AT_STEP = 0.75
# A run's score is the mean of its curve over this last share of the steps up to the common one.
AVERAGED_SHARE = 0.2
_SAMPLES = 50
# A change is tested only if this many authors made it, and as many did not.
MIN_AUTHORS = 5
# A number that few others have is represented by this share of the authors, those nearest to it.
_NEAREST_SHARE = 1 / 3
# Where nearly everyone has a number of their own, the authors are also cut in two at these shares.
_CUTS = (1 / 3, 1 / 2, 2 / 3)
# These are switched on or off as a whole. One key alone would leave the others at their defaults.
SECTIONS = ("reward_signals.curiosity", "reward_signals.rnd", "network_settings.memory")
# Imitation needs a file of demonstrations, and the self-play settings change what the ELO measures.
_NOT_SUGGESTED = (
    "reward_signals.gail.",
    "behavioral_cloning.",
    "self_play.",
    "network_settings.deterministic",
)
# The trainer cannot use the first of each pair if it is larger than the second.
_NO_LARGER_THAN = (
    ("hyperparameters.batch_size", "hyperparameters.buffer_size"),
    ("network_settings.memory.sequence_length", "hyperparameters.batch_size"),
)

# The indexes of the peers who made a change, and of those that they are compared with.
_Sides = tuple[frozenset[int], frozenset[int]]

MOST_ROUNDS = 3
LEARNING_RATE, BETA = "hyperparameters.learning_rate", "hyperparameters.beta"
# A setting is moved by this factor where the run's history shows no better value.
FACTOR = 3
# The top of the range that the ML-Agents manual calls typical.
HIGHEST_TYPICAL_RATE = 1e-3
# A higher value of any of these makes the policy's updates larger.
_UPDATE_SIZES = (LEARNING_RATE, "hyperparameters.epsilon", "hyperparameters.num_epoch")


class Peer(NamedTuple):
    """One author's run: its score at the common step, its total steps, and its settings."""

    value: float
    steps: int
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class CandidateChange:
    """A candidate new value for one setting or section.

    Attributes:
        made_by: The indexes of the peers who have the new value, or one in its direction.
        not_made_by: The indexes of the peers to compare them with, whose value is like the run's.
    """

    setting: str
    current: Any
    suggested: Any
    made_by: frozenset[int]
    not_made_by: frozenset[int]


def one_per_author(rows: Iterable[Row]) -> list[Row]:
    """Choose each author's longest run that has a curve and can be compared.

    Choosing the best run would favour the authors who tried most often.
    """
    chosen: dict[str, Row] = {}
    for row in sorted(rows, key=lambda row: (-(row.steps or 0), row.name)):
        has_curve = row.source in ("events", "self-play")
        if row.steps and has_curve and may_lead(row):
            chosen.setdefault(author_of(row.name), row)
    return list(chosen.values())


def step_most_reached(rows: Sequence[Row]) -> int | None:
    """Return the largest step that `SHARE_AT_STEP` of these runs reached, or None without runs."""
    lengths = sorted((row.steps or 0 for row in rows), reverse=True)
    return lengths[math.ceil(SHARE_AT_STEP * len(lengths)) - 1] if lengths else None


def peer_at(step: int, behavior: Behavior, metric: Metric) -> Peer | None:
    """Score a run by its mean over the last fifth of the steps up to `step`.

    Returns None if its settings are unknown or changed on a resume, or no part of its curve covers that
    range. A board's score would be biased here: it averages at least three summaries, so on a rising curve it
    is lower for a run with a larger `summary_freq`.
    """
    settings, start = training_settings(behavior.settings), (1 - AVERAGED_SHARE) * step
    has_changed = any(training_settings({change.key: change.after}) for change in behavior.setting_changes)
    if not settings or has_changed or not reached(behavior.steps, step):
        return None
    for part in unbroken_parts(behavior, curve_points(behavior, metric)):
        if len(part) < 2:
            continue
        steps, values = np.array([part.steps, part.values], float)
        widths = np.diff(steps, prepend=2 * steps[0] - steps[1])
        # A window's mean describes its middle, though it is logged under its last step.
        middles = steps - widths / 2
        if middles[0] <= start and steps[-1] >= step - min(widths[-1], step - start):
            samples = np.interp(np.linspace(start, step, max(_SAMPLES, len(steps))), middles, values)
            return Peer(statistics.fmean(samples), behavior.steps or 0, settings)
    return None


def possible_changes(own: Mapping[str, Any], peers: Sequence[Peer]) -> list[CandidateChange]:
    """List the changes to the settings `own` that enough peers made, and enough did not, to be tested.

    Only the peers' settings are used, never their scores, so the choice does not bias the tests.
    """
    changes = [change for section in SECTIONS for change in _section_change(section, own, peers)]
    for key, current in own.items():
        if not key.startswith(_NOT_SUGGESTED):
            values = {i: peer.settings[key] for i, peer in enumerate(peers) if key in peer.settings}
            changes += _value_changes(key, current, values)
    return [change for change in changes if min(len(change.made_by), len(change.not_made_by)) >= MIN_AUTHORS]


def changed(settings: Mapping[str, Any], setting: str, value: Any) -> dict[str, Any]:
    """Return a copy of `settings` with one value or one whole section replaced. None removes a section."""
    kept = {key: each for key, each in settings.items() if not f"{key}.".startswith(f"{setting}.")}
    if setting in SECTIONS:
        return kept | {f"{setting}.{key}": each for key, each in (value or {}).items()}
    return {**settings, setting: value}


def is_trainable(settings: Mapping[str, Any]) -> bool:
    """Check that the sequence length fits in the batch, and the batch in the buffer."""
    pairs = ((settings.get(smaller), settings.get(larger)) for smaller, larger in _NO_LARGER_THAN)
    return all(a <= b for a, b in pairs if isinstance(a, int) and isinstance(b, int))


def _section_of(settings: Mapping[str, Any], section: str) -> dict[str, Any]:
    """Return the settings inside a section, without its prefix."""
    prefix = f"{section}."
    return {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}


def _section_change(section: str, own: Mapping[str, Any], peers: Sequence[Peer]) -> Iterator[CandidateChange]:
    """Yield the change that removes a section that the run has, or adds it with the peers' typical values."""
    theirs = [_section_of(peer.settings, section) for peer in peers]
    having = frozenset(i for i, each in enumerate(theirs) if each)
    lacking = frozenset(range(len(peers))) - having
    if current := _section_of(own, section):
        yield CandidateChange(section, current, None, lacking, having)
    elif typical := _typical([each for each in theirs if each]):
        yield CandidateChange(section, None, typical, having, lacking)


def _typical(sections: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return the keys that most of these sections have, each with its median number or commonest value."""
    typical = {}
    for key in dict.fromkeys(key for section in sections for key in section):
        values = [section[key] for section in sections if key in section]
        if 2 * len(values) > len(sections):
            numbers = [value for value in values if _kind(value) is float]
            typical[key] = statistics.median_low(numbers) if numbers else statistics.mode(values)
    return typical


def _value_changes(key: str, current: Any, values: Mapping[int, Any]) -> Iterator[CandidateChange]:
    """Yield a change to each value that peers have and, for a number, to higher or lower values as a group.

    `values` maps each peer's index to its value of the setting `key`.
    """
    # A stranger's value of another kind, such as text for a number, would not train.
    values = {i: value for i, value in values.items() if _kind(value) == _kind(current)}
    by_value: dict[Any, set[int]] = {}
    for i, value in values.items():
        by_value.setdefault(value, set()).add(i)
    is_number, is_rare = _kind(current) is float, len(by_value.get(current, ())) < MIN_AUTHORS
    alike = _nearest_values(current, by_value) if is_number and is_rare else {current}
    reference = frozenset(i for value in alike for i in by_value.get(value, ()))
    for value, sharing in by_value.items():
        if value not in alike:
            yield CandidateChange(key, current, value, frozenset(sharing), reference)
    if not is_number:
        return
    rare = {i for authors in by_value.values() if len(authors) < MIN_AUTHORS for i in authors}
    for made_by, not_made_by in _splits(current, values) if is_rare else _sides(current, values):
        # Otherwise it would only repeat the tests of the values that many share.
        if len(rare & made_by) >= MIN_AUTHORS:
            yield CandidateChange(
                key, current, statistics.median_low(values[i] for i in made_by), made_by, not_made_by
            )


def _sides(current: float, values: Mapping[int, float]) -> Iterator[_Sides]:
    """Yield the peers with a higher value, then with a lower one, each paired with those at `current`."""
    same = frozenset(i for i, value in values.items() if value == current)
    yield frozenset(i for i, value in values.items() if value > current), same
    yield frozenset(i for i, value in values.items() if value < current), same


def _splits(current: float, values: Mapping[int, float]) -> Iterator[_Sides]:
    """Split the peers at a few quantiles, into those beyond the cut and those on the side of `current`."""
    ordered = sorted(values.values())
    for cut in dict.fromkeys(ordered[int(share * len(ordered))] for share in _CUTS if ordered):
        beyond = frozenset(i for i, value in values.items() if (value >= cut) != (current >= cut))
        yield beyond, frozenset(values) - beyond


def _kind(value: object) -> type:
    """Return a value's type, counting int as float."""
    return float if type(value) is int else type(value)


def _nearest_values(current: float, by_value: Mapping[float, set[int]]) -> set[float]:
    """Collect the values nearest to `current`, in relative terms, until enough peers have one of them."""

    def distance(value: float) -> float:
        return abs(value - current) / (abs(value) + abs(current) or 1)

    wanted = max(MIN_AUTHORS, _NEAREST_SHARE * sum(map(len, by_value.values())))
    nearest, authors = set(), 0
    for value in sorted(by_value, key=lambda value: (distance(value), value)):
        if authors >= wanted or (authors >= MIN_AUTHORS and len(by_value[value]) >= MIN_AUTHORS):
            break
        nearest.add(value)
        authors += len(by_value[value])
    return nearest


class _Effect(NamedTuple):
    """The regression estimate of a change's effect on the score.

    Attributes:
        gain: The estimated difference in score.
        error: Its standard error.
        freedom: The residual degrees of freedom.
        p: The larger of two p-values: that for the scores, and that for their ranks.
    """

    change: CandidateChange
    gain: float
    error: float
    freedom: int
    p: float

    def margin(self, tests: int) -> float:
        """Return the half-width of the gain's interval, with a Bonferroni correction for `tests` tests."""
        return critical_value(ERROR_RATE / tests, self.freedom) * self.error


def select_suggestions(
    own: Mapping[str, Any], changes: Sequence[CandidateChange], peers: Sequence[Peer]
) -> list[Suggestion]:
    """Select the changes with a significant gain, by forward stepwise regression. The clearest is first.

    Each round takes the best remaining change, and later rounds control for it. So a setting that is only
    correlated with a better one is not suggested. If the data cannot separate the two, both are. P-values are
    corrected for the number of `changes`. A change that would make the run's settings, `own`, untrainable is
    skipped.
    """
    found: list[Suggestion] = []
    taken: list[CandidateChange] = []
    remaining, tests = list(changes), len(changes)
    for _ in range(MOST_ROUNDS):
        effects = filter(None, (_effect(change, taken, peers) for change in remaining))
        significant = [each for each in effects if each.gain > 0 and each.p * tests < ERROR_RATE]
        if not significant:
            break
        best, *rivals = sorted(significant, key=lambda e: (e.margin(tests) - e.gain, e.change.setting))
        bundle, after = [best], own
        for rival in rivals:
            if not any(_overlap(rival.change, each.change) for each in bundle):
                # A rival explains the gain equally well if beside it the gain is no longer significant.
                beside_rival = _effect(best.change, [*taken, rival.change], peers)
                if beside_rival is None or beside_rival.p >= ERROR_RATE:
                    bundle.append(rival)
        remaining = [change for change in remaining if not any(_overlap(change, e.change) for e in bundle)]
        taken.append(best.change)
        for each in bundle:
            after = changed(after, each.change.setting, each.change.suggested)
        if is_trainable(after) or not is_trainable(own):
            own = after
            found += [_suggestion(each, bundle, tests) for each in bundle]
    return found


def _overlap(a: CandidateChange, b: CandidateChange) -> bool:
    """Check whether two changes affect the same setting, or a section and a setting inside it."""
    return f"{a.setting}.".startswith(f"{b.setting}.") or f"{b.setting}.".startswith(f"{a.setting}.")


def _suggestion(effect: _Effect, bundle: Sequence[_Effect], tests: int) -> Suggestion:
    """Build the suggestion for one of a `bundle` of inseparable changes, out of `tests` changes tested."""
    change = effect.change
    return Suggestion(
        setting=change.setting,
        current=change.current,
        suggested=change.suggested,
        gain=effect.gain,
        low=effect.gain - effect.margin(tests),
        high=effect.gain + effect.margin(tests),
        authors=len(change.made_by),
        compared_authors=len(change.not_made_by),
        together_with=tuple(other.change.setting for other in bundle if other is not effect),
    )


def _effect(
    change: CandidateChange, controls: Sequence[CandidateChange], peers: Sequence[Peer]
) -> _Effect | None:
    """Estimate a change's gain by least squares, controlling for `controls` and the length of training.

    Length matters even at equal steps, since schedules such as the learning rate's run over `max_steps`.
    Returns None if the change is collinear with the controls, or there are too few peers.
    """
    positions = sorted(change.made_by | change.not_made_by)
    # Lengths that differ only by where the last episode ended are the same length.
    lengths = [math.log(float(f"{peers[i].steps:.2g}")) for i in positions]
    made, *others = ([float(i in each.made_by) for i in positions] for each in (change, *controls))
    scores = np.array([peers[i].value for i in positions])
    fit = regress(scores, np.column_stack([made]), np.column_stack([lengths, *others]), np.ones((1, 1)))
    if math.isinf(fit.error[0]):
        return None
    p = two_sided_p(float(min(fit.t[0], fit.rank_t[0])), fit.freedom)
    return _Effect(change, float(fit.gain[0]), float(fit.error[0]), fit.freedom, p)


def remedies(behavior: Behavior, trend: Trend | None, findings: Sequence[Finding]) -> Iterator[Remedy]:
    """Yield the changes that the behavior's findings advise: a lower rate, or a higher entropy bonus."""
    codes = {finding.code for finding in findings}
    rate, beta = behavior.settings.get(LEARNING_RATE), behavior.settings.get(BETA)
    if "collapsed" in codes and trend and _is_positive(rate):
        yield _lower_rate(behavior, behavior.settings[LEARNING_RATE], trend.peak.from_step)
    if "entropy-collapse" in codes and isinstance(beta, int | float) and beta > 0:
        yield Remedy(BETA, beta, _rounded(FACTOR * beta), "The policy stopped exploring.")


def repeats_failure(findings: Sequence[Finding], setting: str, current: Any, suggested: Any) -> bool:
    """Check whether a change would give more of what the findings say has collapsed."""
    codes = {finding.code for finding in findings}
    numbers = _is_positive(current) and isinstance(suggested, int | float)
    if setting == BETA:
        return "entropy-collapse" in codes and numbers and suggested < current
    if codes.isdisjoint(("collapsed", "elo-falling")):
        return False
    if setting == f"{LEARNING_RATE}_schedule":
        return bool(suggested == "constant")
    return setting in _UPDATE_SIZES and numbers and suggested > current


def _lower_rate(behavior: Behavior, rate: float, peak_step: int) -> Remedy:
    """Go back to the rate with which the run reached its peak if that was lower, and else cut the rate."""
    since = (c for c in behavior.setting_changes if c.key == LEARNING_RATE and c.step >= peak_step)
    if (change := next(since, None)) and _is_positive(change.before) and change.before < rate:
        reason = f"Training collapsed. It had this rate until step {short_steps(change.step)}, at its best."
        return Remedy(LEARNING_RATE, rate, change.before, reason)
    lower = min(_rounded(rate / FACTOR), HIGHEST_TYPICAL_RATE)
    return Remedy(LEARNING_RATE, rate, lower, "Training collapsed, and smaller updates are steadier.")


def _is_positive(value: object) -> bool:
    """Check whether a setting is a number above 0."""
    return isinstance(value, int | float) and value > 0


def _rounded(value: float) -> float:
    """Round to two significant digits."""
    return float(f"{value:.2g}")
