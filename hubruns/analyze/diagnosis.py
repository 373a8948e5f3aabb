"""Scoring and diagnosing a parsed run. The rules of each subject are in `analyze.findings`."""

from collections.abc import Iterator
from dataclasses import replace

from hubruns.analyze.checkpoints import with_policy_scored
from hubruns.analyze.findings import history, scores, weights
from hubruns.analyze.findings.learning import curriculum, learning, self_play
from hubruns.analyze.findings.running import running, with_state
from hubruns.analyze.lessons import logged_lessons
from hubruns.analyze.score import scored
from hubruns.analyze.trend import SURE, describe, waited
from hubruns.analyze.windows import windows
from hubruns.core.codes import look_up
from hubruns.core.run import ELO, AnyRun, Behavior, Finding, Run

_GRAVEST_FIRST = ("error", "warning", "note")


def judged(run: AnyRun, now: float | None = None) -> AnyRun:
    """Return the run with a score for each behavior, and with its findings.

    `now` is the present Unix time for logs that a trainer could still be writing. Without it the
    result depends on the logs alone, and may be kept.
    """
    run = with_state(run, now)
    run = replace(run, lessons=_lessons(run))
    run = replace(run, behaviors=tuple(_described(run, behavior) for behavior in run.behaviors))
    return replace(run, findings=_diagnose(run, now))


def _described(run: Run, behavior: Behavior) -> Behavior:
    """Give a behavior its scores and its trend. Its ELO is the curve's last, if the status file has none."""
    if behavior.elo is None and (ratings := windows(behavior, ELO)):
        behavior = replace(behavior, elo=ratings[-1].value)
    behavior = with_policy_scored(scored(behavior))
    return replace(behavior, trend=describe(run, behavior, run.state == "running"))


def _lessons(run: Run) -> dict[str, int]:
    """Return each parameter's last lesson, from the curves if the status file is missing or stale."""
    lessons = dict(run.lessons)
    for behavior in run.behaviors:
        if run.status_file is None or history.status_is_stale(run, behavior):
            lessons |= {name: n for name, n in logged_lessons(behavior).items() if 0 <= n < 2**31}
    return lessons


def _diagnose(run: Run, now: float | None) -> tuple[Finding, ...]:
    """Return the parser's findings and those of every rule, gravest first. `now` is as in `judged`."""
    still_running = run.state == "running"
    found = [*run.findings, *scores.without_behaviors(run), *history.of_last_launch(run)]
    for behavior in run.behaviors:
        found += (replace(each, behavior=behavior.name) for each in _behavior_findings(run, behavior))
    if now is not None and still_running:
        found = [*running(run, now), *(each for each in found if not look_up(each.code).hidden_while_running)]
    return tuple(sorted(found, key=lambda each: _GRAVEST_FIRST.index(each.severity)))


def _behavior_findings(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Run every rule on one behavior, but for those on how training ended if it is still running."""
    still_running = run.state == "running"
    curve = behavior.trend
    verdict = curve.verdict if curve else None
    improving = verdict == "still-improving"
    yield from scores.scores(run, behavior)
    yield from history.not_configured(run, behavior)
    yield from scores.stopped_curves(behavior)
    yield from scores.agreement(run, behavior)
    yield from learning(run, behavior)
    yield from self_play(run, behavior)
    # A lesson may yet end while reward may yet rise.
    if not still_running or (waited(behavior) >= 1.5 and curve and curve.direction == "flat"):
        yield from curriculum(run, behavior, improving)
    yield from scores.below_target(run, behavior, improving)
    yield from history.launches(run, behavior)
    if not still_running:  # Every launch begins without a policy update, and a dip leaves the score.
        yield from scores.skewed(run, behavior)
        yield from scores.without_learning(run, behavior)
    yield from history.borrowed_weights(run, behavior)
    if not still_running:
        yield from history.ending(run, behavior, verdict == "collapsed")
        yield from weights.exported_model(run, behavior)
    if behavior.earlier_policy or (curve and curve.peak.exceeds(curve.end, SURE)):
        yield from weights.better_models(run, behavior)
