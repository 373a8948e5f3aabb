"""What may make a comparison unfair, in sentences for whoever reads its table."""

from collections.abc import Hashable, Iterator, Sequence

from hubruns.analyze import score, settings
from hubruns.analyze.metric import TRAINING_ELO, reached
from hubruns.comparison.measure import curve_key
from hubruns.comparison.model import FOLDER, ComparedBehavior, ComparedRun, Member
from hubruns.comparison.verdicts import Stray
from hubruns.core.codes import CODES
from hubruns.core.redaction import publishable_settings
from hubruns.core.run import DEFAULT_ELO
from hubruns.core.wording import listed, short_steps

LESSON_DIFFERS = "lesson-differs"
# The findings that change what a run's score means, each with the words that follow such runs' names.
FLAGGED_FINDINGS = {name: code.unfair for name, code in CODES.items() if code.unfair}
# A score whose last window lies before this share of the common step describes an earlier policy.
_RECENT_SHARE = 0.75


def warnings(compared: ComparedBehavior, members: Sequence[Member], strays: Sequence[Stray]) -> Iterator[str]:
    """Yield a sentence for each way in which comparing the counted runs may be unfair.

    None of them names an option, so that they suit the command line and Python alike.
    """
    counted = compared.counted
    by_name = {member.name: member for member in members}
    if compared.played_itself:
        yield "Each policy played both teams, so its reward does not show its strength. Nothing is tested."
    yield from _confounded_tests(compared)
    tested = {name for test in compared.differences for name in (test.group, test.against)}
    if names := [stray.name for stray in strays if compared.effects or stray.groups & tested]:
        yield f"{listed(names)} ended early and could belong to a tested group, so verdicts allow for that."
    yield from _collapsed_winners(compared, by_name)
    if len(counted) > 1:
        yield from _unequal_lengths(compared)
        yield from _unequal_lessons(counted)
        yield from _unequal_signals(compared)
        yield from _unseen_differences([by_name[run.name] for run in counted])
    if (compared.differences or compared.effects) and (short := sum(run.reached is False for run in counted)):
        yield (
            f"{short} of {len(counted)} runs did not reach the target, so the tests cannot see how much "
            "longer those would have taken."
        )
    yield from _repeated_seeds(compared, by_name)
    yield from _shared_starts(compared, by_name)
    for code, words in FLAGGED_FINDINGS.items():
        if flagged := [run.name for run in counted if code in run.flags]:
            yield f"{listed(flagged)} {words}."
    if compared.metric == TRAINING_ELO.name:
        yield from _moved_elos([by_name[run.name] for run in counted], counted)


def _confounded_tests(compared: ComparedBehavior) -> Iterator[str]:
    """Warn if the tested groups also differ in settings other than those that define them."""
    confounded = [test for test in compared.differences if test.also_differs]
    others = settings.short_names(key for test in confounded for key in test.also_differs)
    if others:
        chosen = settings.short_names(key for test in confounded for key in test.settings)
        yield (
            f"Between the groups that are tested, {listed(others.values())} "
            f"{'differs' if len(others) == 1 else 'differ'} too, so a difference cannot be put down to "
            f"{listed(chosen.values()) or 'the grouping'} alone."
        )


def _collapsed_winners(compared: ComparedBehavior, by_name: dict[str, Member]) -> Iterator[str]:
    """Warn of collapsed runs in a group that is called better, or with a value that is called best."""
    better = {test.winner for test in compared.differences}
    winners = {f'of "{group.name}"': group.runs for group in compared.groups if group.name in better}
    short = settings.short_names(effect.setting for effect in compared.effects)
    for effect in (effect for effect in compared.effects if effect.verdict == "matters"):
        winners[f"with the best {short[effect.setting]}"] = tuple(
            run.name
            for run in compared.counted
            if by_name[run.name].settings.get(effect.setting) == effect.best
        )
    collapsed = {name for name, member in by_name.items() if "collapsed" in member.findings}
    if shares := [
        f"{count} of the {len(runs)} runs {which}" if len(runs) > 1 else f"the run {which}"
        for which, runs in winners.items()
        if (count := len(collapsed.intersection(runs)))
    ]:
        yield f"Despite the verdict, the reward collapsed during training in {listed(shares)}."


def _unequal_lengths(compared: ComparedBehavior) -> Iterator[str]:
    """Warn if runs are scored after different amounts of training."""
    counted = compared.counted
    lengths = [run.steps for run in counted if run.steps]
    if compared.at_own_ends and lengths and not reached(min(lengths), max(lengths)):
        no_step = "The logs give no step at which enough runs have a score, so each is taken at its own end, "
        yield (
            f"{'The policies were saved ' if compared.played else no_step}"
            f"after {short_steps(min(lengths))} to {short_steps(max(lengths))} steps. "
            "Longer training alone may explain a difference."
        )
    recent = _RECENT_SHARE * (compared.at_step or 0)
    ends = {run.name: run.to_step for run in counted if run.to_step and not run.lost}
    if early := [f"{name} ({short_steps(end)})" for name, end in ends.items() if end < recent]:
        yield f"The last summary of {listed(early)} lies well before the common step."


def _unequal_lessons(counted: Sequence[ComparedRun]) -> Iterator[str]:
    """Warn of each curriculum parameter in which the runs were in different lessons."""
    for parameter in dict.fromkeys(name for run in counted for name in run.lessons):
        by_lesson: dict[int, list[str]] = {}
        for run in counted:
            if parameter in run.lessons:
                by_lesson.setdefault(run.lessons[parameter], []).append(run.name)
        if len(by_lesson) > 1:
            places = "; ".join(f"{listed(names)} in lesson {n}" for n, names in sorted(by_lesson.items()))
            yield (
                f"The runs were in different lessons of {parameter}, so their scores come from "
                f"different tasks: {places}."
            )


def _unequal_signals(compared: ComparedBehavior) -> Iterator[str]:
    """Warn if some runs are scored on group reward and others on individual reward."""
    on_group = [run.name for run in compared.counted if run.score and run.score.signal == "group_reward"]
    if compared.scored_by.is_reward and not compared.played and 0 < len(on_group) < len(compared.counted):
        yield f"The group reward is used for {listed(on_group)}, and the individual reward for the others."


def _unseen_differences(members: Sequence[Member]) -> Iterator[str]:
    """Warn of runs whose settings are unknown, and of differences in paths and command lines."""
    unknown = [member.name for member in members if not member.has_settings and member.behavior.steps]
    if unknown:
        yield f"The logs do not give the settings of {listed(unknown)}."
    keys = settings.differing([settings.influential(member.settings) for member in members])
    if hidden := [key for key in keys if key not in publishable_settings({key: None})]:
        names = listed(settings.short_names(hidden).values())
        yield f"The runs differ in {names}. Paths and command lines are not shown."


def _repeated_seeds(compared: ComparedBehavior, by_name: dict[str, Member]) -> Iterator[str]:
    """Warn of groups in which runs with the same settings also have the same seed."""
    repeating = []
    for group in compared.groups:
        members = [by_name[name] for name in group.runs if by_name[name].seed is not None]
        own = [settings.influential(settings.of_experiment(member.settings)) for member in members]
        keys = [key for key in settings.differing(own) if key != FOLDER]
        if len({repr([m.seed, *map(m.settings.get, keys)]) for m in members}) < len(members):
            repeating.append(f'"{group.name}"')
    if repeating:
        yield f"Runs of {listed(repeating)} share a seed, so they may vary less than independent runs do."


def _shared_starts(compared: ComparedBehavior, by_name: dict[str, Member]) -> Iterator[str]:
    """Warn of runs in one group that were resumed from the same training."""
    by_start: dict[Hashable, list[str]] = {}
    for run in compared.counted:
        if start := curve_key(by_name[run.name].behavior, compared.scored_by):
            by_start.setdefault((run.group, start), []).append(run.name)
    if names := [name for same in by_start.values() if len(same) > 1 for name in same]:
        yield f"{listed(names)} share the start of their training, so they are not independent seeds."


def _moved_elos(members: Sequence[Member], counted: Sequence[ComparedRun]) -> Iterator[str]:
    """Explain how ELOs were shifted for runs that did not begin at the default rating."""
    moved = [
        f"{run.name} began at {start:g}, so its {run.elo + start - DEFAULT_ELO:.0f} counts as {run.elo:.0f}"
        for member, run in zip(members, counted, strict=True)
        if run.elo is not None and (start := score.initial_elo(member.behavior)) != DEFAULT_ELO
    ]
    if moved:
        others = f"; likewise {len(moved) - 2:,} more" if len(moved) > 2 else ""
        yield f"ELOs are given as if every run had begun at {DEFAULT_ELO:g}: {'; '.join(moved[:2])}{others}."
