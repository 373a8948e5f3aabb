"""Comparing one behavior's runs: choosing a common step, scoring each run there, and testing groups."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from hubruns.analyze import environments, settings
from hubruns.analyze.fingerprints import identify
from hubruns.analyze.lessons import last_lessons, lesson_curves
from hubruns.analyze.metric import REWARD, TRAINING_ELO, Metric, default_metric, metric_named, standard_elo
from hubruns.analyze.skew import skew
from hubruns.analyze.timeline import effort
from hubruns.comparison import verdicts
from hubruns.comparison.fairness import FLAGGED_FINDINGS, LESSON_DIFFERS, warnings
from hubruns.comparison.grouping import RunGroup, find_group
from hubruns.comparison.measure import (
    Measurement,
    Played,
    RunLength,
    Scorer,
    common_step,
    steps_to_target,
)
from hubruns.comparison.members import repeated_trainings
from hubruns.comparison.model import (
    FOLDER,
    LABEL,
    MIN_RUNS,
    ComparedBehavior,
    ComparedRun,
    ComparisonOptions,
    Difference,
    Member,
    Trial,
)
from hubruns.comparison.verdicts import Sample, Stray
from hubruns.core.codes import look_up
from hubruns.core.errors import Message, UsageError
from hubruns.core.redaction import masked_settings
from hubruns.core.run import Behavior

_LESSON, _LENGTH = "the lesson of ", "the length of training"


def compare_behavior(
    name: str,
    members: Sequence[Member],
    groups: Sequence[RunGroup],
    terms: ComparisonOptions,
    played: Played | None,
    unsure: Sequence[Member],
    length: RunLength | None = None,
) -> ComparedBehavior:
    """Take each run's score at the common step or time, or as it `played`, and test the groups.

    The `unsure` runs may or may not be among those that the user chose. They count only if they were lost.
    `length` is the common step, if that has been chosen already.
    """
    group_names = {member: group.name for group in groups for member in group.members}
    grouped = [member for member in members if member in group_names]
    chosen = terms.metric or default_metric(member.behavior.elo is not None for member in grouped)
    metric = metric_named(chosen.name, terms.lower_is_better)
    target_of, target = (metric, None) if played else _target(name, members, metric, terms)
    scorer = Scorer(metric, terms.stat, target)
    baseline = None if terms.baseline is None else find_group(terms.baseline, groups)
    # A folder that was copied or renamed no longer has the name of its run id.
    originals_first = sorted(members, key=lambda m: m.name.rpartition("/")[2] != m.run.run_id)
    preferred = _by_precedence(originals_first, groups, baseline, played)
    originals = _repeats([*preferred, *unsure], lambda m: identify(m.run, m.behavior).fingerprint)

    step, shortest = terms.at_step, None
    if step is None and terms.at_time is None and not played:
        distinct = [[member for member in group.members if member not in originals] for group in groups]
        step, shortest = length or common_step(distinct, baseline, scorer) or (None, None)
    scores = {
        member: played.scores[member.name] if played else scorer.of_member(member, step, terms.at_time)
        for member in (*members, *unsure)
    }

    def leave_out(member: Member, reason: str) -> None:
        scores[member] = replace(scores[member], no_score_reason=reason, lost=False)

    if played:
        trainings = (member for member in preferred if member not in originals)
        for member, first in _repeats(trainings, lambda m: played.policies.get(m.name)).items():
            scores[member] = Measurement(member.behavior, f"same policy as {first}")
    distinct_runs = (member for member in grouped if member not in originals)
    longest = sorted(distinct_runs, key=lambda member: -(member.behavior.steps or 0))
    ordered = _by_precedence(longest, groups, baseline, played)
    for member, reason in repeated_trainings(ordered, scores, group_names, metric, bool(played)):
        leave_out(member, reason)
    failed = {
        member: found.value
        for member, found in scores.items()
        if found.lost and member not in originals and not (played and member.is_finished)
    }
    for member in members:
        if member not in group_names:
            leave_out(member, "in none of the groups")
        elif member in originals:
            leave_out(member, f"same logs as {originals[member]}")

    differing = settings.differing([member.settings for member in members])
    # Only such a score can be skewed. No verdict takes a lost run's at face value, so that needs no flag.
    is_late_mean = not played and terms.stat == "late" and metric.name != TRAINING_ELO.name

    def compared_run(member: Member) -> ComparedRun:
        behavior, found, spent = member.behavior, scores[member], effort(member.run, member.behavior)
        own = masked_settings({k: v for k in differing if (v := member.settings.get(k)) is not None})
        return ComparedRun(
            name=member.name,
            group=group_names.get(member, ""),
            steps=behavior.steps,
            score=found.behavior.score,
            elo=standard_elo(found.behavior),
            steps_per_second=spent.speed if spent else None,
            steps_to_target=None if target is None else steps_to_target(behavior, target_of, target),
            settings={key: own.get(key) for key in differing},
            left_out=found.no_score_reason,
            value=found.value,
            low=found.low,
            high=found.high,
            from_step=found.from_step,
            to_step=found.to_step,
            reached=found.reached,
            lessons=_lessons(member, found),
            flags=_flags(member, found.behavior, metric if is_late_mean and not found.lost else None),
            copy_of=originals.get(member),
            lost=found.lost,
        )

    compared = ComparedBehavior(
        name=name,
        metric=metric.name,
        at_step=step,
        shortest=shortest,
        target=target,
        runs=_with_lesson_flags([compared_run(member) for member in members]),
        groups=(),
        stat=terms.stat,
        lower_is_better=metric.lower_is_better,
        at_time=terms.at_time,
        target_of=target_of.name,
        played=played.setup if played else None,
        played_itself=bool(played and played.against_itself),
    )
    strays = _strays(failed, groups, scores)
    compared = _with_groups(compared, groups, baseline, played.noise if played else {}, strays)
    return replace(compared, warnings=tuple(warnings(compared, members, strays)))


def _target(
    name: str, members: Sequence[Member], metric: Metric, terms: ComparisonOptions
) -> tuple[Metric, float | None]:
    """Return the target's metric and value. Beside an ELO it is a reward, unless steps to it are compared."""
    of = REWARD if metric.name == TRAINING_ELO.name and terms.stat != "steps-to-target" else metric
    target = terms.target
    if target is None and of.is_reward and not of.lower_is_better:
        # If one run is recognised as the published environment, its benchmark holds for all.
        scored = [m.behavior for m in members if m.behavior.score] or [members[0].behavior]
        benchmark = next(filter(None, map(environments.benchmark, scored)), None)
        target = benchmark.reward if benchmark else None
    if target is None and terms.stat == "steps-to-target":
        raise UsageError(
            f"No published target is known to hold for the {of.noun} of {name}.",
            Message("Give one with --target."),
        )
    return of, target


def _by_precedence(
    members: Sequence[Member], groups: Sequence[RunGroup], baseline: int | None, played: Played | None
) -> list[Member]:
    """Sort runs so that, of copies, the one to count comes first: the baseline's, or the larger group's."""
    ranks = {m: (i == baseline, len(group.members)) for i, group in enumerate(groups) for m in group.members}

    def rank(member: Member) -> tuple[int, ...]:
        has_result = not played or played.scores[member.name].value is not None
        has_played = bool(played and member.name in played.rated)
        return member in ranks, has_result, *ranks.get(member, ()), has_played

    return sorted(members, key=rank, reverse=True)


def _strays(
    failed: Mapping[Member, float | None], groups: Sequence[RunGroup], scores: Mapping[Member, Measurement]
) -> list[Stray]:
    """Find the `failed` runs, given with their last scores, that have no group to speak for them.

    A group does if it is large enough for a test and not all lost. A folder or a label is no evidence against
    belonging, since failed runs get moved aside.
    """
    at_home: set[Member] = set()
    for group in groups:
        counted = [scores[member] for member in group.members if not scores[member].no_score_reason]
        if len(counted) >= MIN_RUNS and not all(each.lost for each in counted):
            at_home.update(group.members)
    everyone = [*failed, *(member for group in groups for member in group.members)] if failed else []
    varied = settings.differing([settings.influential(settings.of_experiment(m.settings)) for m in everyone])
    strays = []
    for member in (member for member in failed if member not in at_home):
        known = [(key, member.settings[key]) for key in varied if key in member.settings and key != FOLDER]
        fitting = frozenset(
            group.name
            for group in groups
            if member not in group.members
            and any(all(m.settings.get(key, value) == value for key, value in known) for m in group.members)
        )
        if fitting:
            strays.append(Stray(member.name, failed[member], fitting))
    return strays


def _repeats(members: Iterable[Member], key: Callable[[Member], Hashable]) -> dict[Member, str]:
    """Map each run whose key is known, and is that of an earlier run, to the name of that one."""
    first: dict[Hashable, Member] = {}
    earliest = {member: first.setdefault(own, member) for member in members if (own := key(member))}
    return {member: other.name for member, other in earliest.items() if other is not member}


def _flags(member: Member, scored: Behavior, averaged: Metric | None) -> tuple[str, ...]:
    """List what makes comparing a run unfair. Its score may be the late mean of an `averaged` curve."""
    # What skews the score at the run's end need not skew the one that is compared, and the other way round.
    codes = {code for code in member.findings if not look_up(code).skews_score}
    if not member.behavior.setting_changes:
        codes.discard("settings-changed")
    if averaged and (skewed := skew(member.run, scored, None if averaged.is_reward else averaged.name)):
        codes.add(skewed.code)
    return tuple(code for code in FLAGGED_FINDINGS if code in codes)


def _lessons(member: Member, found: Measurement) -> dict[str, int]:
    """Return the lesson of each curriculum when the score was taken, counted from 0 as the trainer does."""
    run, at_score = member.run, found.behavior
    lessons = dict(run.lessons) if at_score.steps == member.behavior.steps else {}
    lessons |= {parameter: round(points[-1].value) for parameter, points in lesson_curves(at_score)}
    # The trainer also logs lesson 0 for parameters that have no curriculum.
    curricula = last_lessons(run)
    return {name: n for name, n in lessons.items() if n or name in curricula or not run.settings}


def _with_lesson_flags(runs: Sequence[ComparedRun]) -> tuple[ComparedRun, ...]:
    """Flag the counted runs that were in an earlier lesson than the commonest one."""
    counts = Counter(item for run in runs if not run.left_out for item in run.lessons.items())
    usual = dict(sorted(counts, key=lambda item: (counts[item], item[1])))
    return tuple(
        replace(run, flags=(*run.flags, LESSON_DIFFERS))
        if not run.left_out and any(lesson < usual[name] for name, lesson in run.lessons.items())
        else run
        for run in runs
    )


def _with_groups(
    compared: ComparedBehavior,
    groups: Sequence[RunGroup],
    baseline: int | None,
    noise: Mapping[str, Sequence[float]],
    strays: Collection[Stray],
) -> ComparedBehavior:
    """Add the groups' statistics, their tests and a sweep's effects. `baseline` is a position in `groups`."""
    runs = {run.name: run for run in compared.runs}
    own = [member.settings for group in groups for member in group.members]
    # The build stands for its path.
    varied = [
        key for key in settings.differing(list(map(settings.influential, own))) if key != settings.ENV_PATH
    ]

    def trial(member: Member, run: ComparedRun) -> Trial:
        known = {key: member.settings[key] for key in varied if key in member.settings}
        conditions = {key: settings.public_spelling(key, value) for key, value in known.items()}
        conditions |= {_LESSON + name: str(lesson) for name, lesson in run.lessons.items()}
        if compared.at_own_ends and run.steps:
            conditions[_LENGTH] = f"{run.steps:.2g}"
        return Trial(run.name, run.value or 0.0, known, run.lost, noise.get(run.name, ()), conditions)

    samples = []
    for group in groups:
        pairs = [(member, runs[member.name]) for member in group.members]
        trials = [trial(member, run) for member, run in pairs if not run.left_out]
        unscored = sum(run.lost for _, run in pairs if run.left_out)
        samples.append(Sample(group.name, trials, group.values, unscored))
    reference = None if baseline is None else samples[baseline]
    found, effects = verdicts.judge(
        [] if compared.played_itself else samples, reference, compared.fewer_is_better, strays
    )
    # Where lost runs prevent a verdict, the bounds and p only say so, and are no estimates.
    withheld: Literal["unplayed", "ended-early"] = "unplayed" if compared.played else "ended-early"
    effects = [
        replace(e, reason=withheld, low=None, high=None, p=None) if e.reason == "ended-early" else e
        for e in effects
    ]
    differences = tuple(map(_as_a_whole, found))
    tests = {difference.group: difference for difference in differences}
    summaries = (verdicts.summarized(sample, reference, tests.get(sample.name)) for sample in samples)
    return replace(compared, groups=tuple(summaries), differences=differences, effects=tuple(effects))


def _as_a_whole(test: Difference) -> Difference:
    """Take all that differs between two folders or labelled groups for what is tested, and not for a flaw."""
    if not {LABEL, FOLDER} & {*test.settings}:
        return test
    # Lessons and lengths of training are no settings, and stay confounders.
    own = [key for key in test.also_differs if not key.startswith((_LESSON, _LENGTH))]
    others = tuple(key for key in test.also_differs if key not in own)
    return replace(test, settings=(*test.settings, *own), also_differs=others)
