"""Each group's statistics, the tests between groups, what may confound those, and a sweep's effects."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from hubruns.analyze.settings import influential
from hubruns.comparison import estimates
from hubruns.comparison.estimates import MeanTest
from hubruns.comparison.model import FOLDER, LABEL, MIN_RUNS, Difference, Effect, Group, Outcome, Trial

# Without a baseline, more groups than this are not tested in pairs: the pairs would outnumber the runs.
MOST_PAIRED_GROUPS = 30
# A sweep has at least this many groups. Beside its effects, more pairs than the second would say little.
_LEAST_SWEEP, _MOST_PAIRS_IN_A_SWEEP = 4, 10


@dataclass(frozen=True)
class Sample:
    """A group's counted runs. `defining` holds the settings that set the group apart.

    `unscored` counts the group's lost runs that have no score at all.
    """

    name: str
    trials: Sequence[Trial]
    defining: Mapping[str, Any]
    unscored: int = 0

    @property
    def scores(self) -> list[float]:
        """The counted runs' scores."""
        return [trial.score for trial in self.trials]

    @property
    def lost(self) -> int:
        """The number of lost runs, with or without a score."""
        return self.unscored + sum(trial.ended_early for trial in self.trials)


class Stray(NamedTuple):
    """A lost run, with its last score if it has one, that could belong to other `groups` than its own."""

    name: str
    value: float | None
    groups: frozenset[str]


def judge(
    samples: Sequence[Sample], baseline: Sample | None, lower_is_better: bool, strays: Collection[Stray] = ()
) -> tuple[list[Difference], list[Effect]]:
    """Test pairs of groups and, in a sweep, estimate each setting's effect.

    Where there are both, each gets half of the error rate. What is tested depends on the settings and never
    on the scores, which would bias the tests.
    """
    pairs, effects = _pairs(samples, baseline), []
    if swept := _swept(samples):
        from hubruns.comparison.sweep import estimate_effects  # It imports numpy, in 0.1 s.

        # A folder of lost runs alone may be where they were moved to, and must not explain them away.
        kept = {own.get(FOLDER) for sample, own in swept if not all(t.ended_early for t in sample.trials)}
        trials = [
            trial._replace(
                settings={k: v for k, v in {**own, **trial.settings}.items() if k != FOLDER or v in kept}
            )
            for sample, own in swept
            for trial in sample.trials
        ]
        scores = [*(trial.score for trial in trials), *(s.value for s in strays if s.value is not None)]
        worst = (max if lower_is_better else min)(scores)
        lost = [[Trial("", worst, own)] for sample, own in swept for _ in range(sample.unscored)]
        lost += filter(
            None, ([Trial(s.name, worst, own) for g, own in swept if g.name in s.groups] for s in strays)
        )
        few = pairs if baseline or len(pairs) <= _MOST_PAIRS_IN_A_SWEEP else []
        effects = estimate_effects(trials, lost, lower_is_better, estimates.ERROR_RATE / (2 if few else 1))
        if any(effect.p is not None for effect in effects):
            return _differences(few, 2, lower_is_better, strays), effects
    return _differences(pairs, 1, lower_is_better, strays), [] if pairs else effects


def summarized(sample: Sample, baseline: Sample | None, test: Difference | None) -> Group:
    """Compute a group's statistics, with the verdict of its `test` against the baseline."""
    values = sample.scores
    group = Group(sample.name, tuple(trial.name for trial in sample.trials), None, lost=sample.lost)
    if values:
        std = math.sqrt(estimates.variance(values)) if len(values) > 1 else None
        group = replace(group, iqm=estimates.interquartile_mean(values), mean=fmean(values), std=std)
    if group.iqm is not None and len(values) >= MIN_RUNS:
        low, high = estimates.mean_interval(values, estimates.unseen_variance(sample.trials))
        group = replace(group, low=min(low, group.iqm), high=max(high, group.iqm))
    if sample is baseline:
        return replace(group, verdict="baseline")
    if baseline is not None and test is not None:
        return replace(group, improvement=test.improvement, verdict=test.verdict)
    if baseline is not None or len(values) < MIN_RUNS:
        return replace(group, verdict="too-few-runs")
    return group


def _swept(samples: Sequence[Sample]) -> list[tuple[Sample, dict[str, Any]]]:
    """List the groups of a grid or a search, each with its settings.

    The list is empty for a few variants of one setting, and for groups that only their labels tell apart.
    Pairs describe those better.
    """
    known = [sample for sample in samples if (sample.trials or sample.unscored) and sample.defining]
    # A label that no two groups share would explain everything, and hide the settings behind it.
    labels = [
        key for key in (LABEL, FOLDER) if len({sample.defining.get(key) for sample in known}) == len(known)
    ]
    own = [{k: v for k, v in influential(s.defining).items() if k not in labels} for s in known]
    sizes = [len(sample.trials) for sample in known]
    if len({repr(each) for each in own}) < _LEAST_SWEEP or sum(sizes) < 2 * MIN_RUNS:
        return []
    has_one_key = len({key for each in own for key in each if each[key] != own[0].get(key)}) == 1
    if has_one_key and len(known) == _LEAST_SWEEP and min(sizes) >= MIN_RUNS:
        return []
    return list(zip(known, own, strict=True))


def _pairs(samples: Sequence[Sample], baseline: Sample | None) -> list[tuple[Sample, Sample]]:
    """Pair each group with the baseline or, without one, with those that differ from it in one setting."""
    large = [sample for sample in samples if len(sample.trials) >= MIN_RUNS]
    if baseline is not None:
        others = [sample for sample in large if sample is not baseline]
        return [(sample, baseline) for sample in others] if len(others) < len(large) else []
    if len(large) > MOST_PAIRED_GROUPS:
        return []
    return [
        (b, a) for a, b in combinations(large, 2) if len(large) == 2 or len(_differing_settings(a, b)) == 1
    ]


def _differences(
    pairs: Sequence[tuple[Sample, Sample]], shares: int, lower_is_better: bool, strays: Collection[Stray]
) -> list[Difference]:
    """Test the pairs, which together have one of `shares` equal shares of the error rate.

    Three runs can all land on one of two peaks by chance, and a t-test then takes them for certain. That is
    rare for one pair but not among several, so those get verdicts only if the groups differ as a whole.
    """
    found = [_compare(ours, theirs, shares * len(pairs), lower_is_better, strays) for ours, theirs in pairs]
    if len(pairs) > 1 and any(test.p < estimates.ERROR_RATE for test in found):
        groups = {id(sample): sample.scores for pair in pairs for sample in pair}
        if (p := min(1.0, shares * estimates.shuffle_p(list(groups.values())))) >= estimates.ERROR_RATE:
            found = [_covering(t, MeanTest(0, 0, 0, p)) if t.p < estimates.ERROR_RATE else t for t in found]
    return [_difference(*pair, test, lower_is_better) for pair, test in zip(pairs, found, strict=True)]


def _compare(
    ours: Sample, theirs: Sample, tests: int, lower_is_better: bool, strays: Collection[Stray]
) -> MeanTest:
    """Test two groups. A verdict must also hold had the runs that ended early gone against it."""
    own, other = ours.scores, theirs.scores
    unseen = estimates.unseen_variance(ours.trials, theirs.trials)
    test = estimates.compare_means(own, other, tests, unseen)
    counted = {trial.name for trial in (*ours.trials, *theirs.trials)}
    strays = [stray for stray in strays if stray.name not in counted]
    ours, theirs = _with_strays(ours, strays), _with_strays(theirs, strays)
    if test.p >= estimates.ERROR_RATE or not (ours.lost or theirs.lost):
        return test
    sign = -1 if lower_is_better else 1
    worst, *_, best = sorted(sign * value for value in (*own, *other))
    # A run that died before its first score may have been far worse than any that has one.
    worst -= best - worst
    ahead = sign * test.difference > 0
    adverse = estimates.compare_means(
        _had_all_finished(ours, sign, ahead, worst if ahead else best),
        _had_all_finished(theirs, sign, not ahead, best if ahead else worst),
        tests,
        unseen,
    )
    if adverse.difference * test.difference <= 0:
        adverse = adverse._replace(p=1.0)
    return _covering(test, adverse)


def _with_strays(sample: Sample, strays: Collection[Stray]) -> Sample:
    """Add the lost runs that could belong to a group."""
    fitting = [stray for stray in strays if sample.name in stray.groups]
    scored = [
        Trial(stray.name, stray.value, ended_early=True) for stray in fitting if stray.value is not None
    ]
    return replace(
        sample, trials=[*sample.trials, *scored], unscored=sample.unscored + len(fitting) - len(scored)
    )


def _had_all_finished(sample: Sample, sign: int, is_ahead: bool, extreme: float) -> list[float]:
    """Return a group's scores, with its short runs doing badly if it `is_ahead`, and else doing well.

    Scores times `sign` are better when higher, and `extreme` stands for such a score that is unknown.
    """
    finished = [sign * trial.score for trial in sample.trials if not trial.ended_early]
    short = [sign * trial.score for trial in sample.trials if trial.ended_early]
    if is_ahead:
        guesses = [min(value, fmean(finished or [value])) for value in short]
    else:
        # Runs are also stopped for being good enough. Then the finishers are the poor ones, and no guide.
        guide = max(finished) if len(finished) >= len(short) else -math.inf
        guesses = [guide if value <= guide else extreme for value in short]
    return [sign * value for value in (*finished, *guesses, *[extreme] * sample.unscored)]


def _covering(test: MeanTest, other: MeanTest) -> MeanTest:
    """Widen a test's interval to cover another's, and take the larger p."""
    return MeanTest(
        test.difference, min(test.low, other.low), max(test.high, other.high), max(test.p, other.p)
    )


def _difference(ours: Sample, theirs: Sample, test: MeanTest, lower_is_better: bool) -> Difference:
    """Describe the test of two groups."""
    higher, lower = (theirs, ours) if lower_is_better else (ours, theirs)
    verdict: Outcome = "unclear"
    if test.p < estimates.ERROR_RATE:
        verdict = "better" if (test.difference < 0) == lower_is_better else "worse"
    differing = _differing_settings(ours, theirs)
    return Difference(
        group=ours.name,
        against=theirs.name,
        difference=test.difference,
        low=test.low,
        high=test.high,
        p=test.p,
        improvement=estimates.improvement(higher.scores, lower.scores),
        verdict=verdict,
        settings=differing,
        also_differs=tuple(key for key in _unbalanced(ours, theirs) if key not in differing),
    )


def _differing_settings(a: Sample, b: Sample) -> tuple[str, ...]:
    """List the settings by which two groups were told apart."""
    return tuple(key for key in a.defining if a.defining[key] != b.defining.get(key, a.defining[key]))


def _unbalanced(a: Sample, b: Sample) -> list[str]:
    """List the conditions whose known values do not occur in the same shares in both groups."""

    def shares(sample: Sample, key: str) -> dict[Any, float]:
        known = [trial.conditions[key] for trial in sample.trials if key in trial.conditions]
        return {value: count / len(known) for value, count in Counter(known).items()}

    keys = dict.fromkeys(key for trial in a.trials for key in trial.conditions)
    return [key for key in keys if shares(b, key) not in ({}, shares(a, key))]
