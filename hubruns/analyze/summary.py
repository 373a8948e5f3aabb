"""Reducing a run to the summaries that the index stores and that boards rank."""

import hashlib
import json
from dataclasses import replace

from hubruns.analyze import environments, score
from hubruns.analyze.fingerprints import identify
from hubruns.analyze.lessons import logged_lessons
from hubruns.analyze.metric import REWARD, Reading, matching_curves, metric_named, standard_elo
from hubruns.analyze.play_range import play_range
from hubruns.analyze.skew import skew
from hubruns.analyze.timeline import elo_stopped_at, episodes_stopped_at, is_untrained
from hubruns.core.board import Summary, View
from hubruns.core.codes import FLAGS, look_up
from hubruns.core.redaction import publishable
from hubruns.core.run import LATEST_TIME, Behavior, Run

_PARAMETERS = "environment_parameters."


def summarize(run: Run, view: View) -> list[Summary]:
    """Summarize each behavior of a run. A run without behaviors gets one summary, which says why."""
    if not run.behaviors:
        reason, fix = _why_no_score(run, None)
        summary = Summary(run.name, None, run.configured, no_score_reason=reason, no_score_fix=fix)
        return [summary._replace(discarded=tuple(sorted(run.discarded)))]
    return [_summarize(run, behavior, view) for behavior in run.behaviors]


def _summarize(run: Run, whole: Behavior, view: View) -> Summary:
    """Summarize one behavior as it stood at its policy's step, or at the view's if that comes first."""
    policy = whole.earlier_policy
    if policy and view.at_step is not None and view.at_step < policy.checkpoint.steps:
        policy = None
    step = policy.checkpoint.steps if policy else view.at_step
    behavior = whole if step is None else score.as_of(whole, step)
    if policy:
        behavior = replace(behavior, score=policy.score or behavior.score, elo=policy.elo or behavior.elo)
        if policy.checkpoint.steps > (whole.steps or 0):  # It is of another, longer training.
            behavior = replace(behavior, score=None, elo=None)
    parameters = {
        k: v for k, v in run.settings.items() if k.startswith(_PARAMETERS) and not k.endswith(".seed")
    }
    own = [f for f in run.findings if f.behavior in (None, whole.name)]
    codes = {"unreadable-file" if f.severity == "error" else f.code for f in own}
    reason, fix = (None, None) if whole.score else _why_no_score(run, whole.name)
    least_plausible, most_plausible = _plausible_rewards(whole) or (None, None)
    reading, tags = (
        (REWARD.read(behavior), ()) if view.curve is None else _read_curve(view.curve, whole, behavior)
    )
    lessons = run.lessons if behavior is whole else logged_lessons(behavior)
    if behavior is not whole:
        # A curve that ends after the step at which the run is scored takes nothing from that score.
        ended = {
            "episodes-stopped": episodes_stopped_at(behavior),
            "elo-ends-early": elo_stopped_at(behavior),
        }
        codes = codes.difference(ended).union(code for code, step in ended.items() if step is not None)
    if policy:
        codes.add("earlier-policy")
        if not (reason or behavior.score):
            reason = f"Its policy is the checkpoint of step {step:,}, for which its logs hold no reward."
            fix = "Upload its event files too, or have the policy evaluated."
    # The skew is that of the value in this view. An earlier policy's score has none.
    codes = {code for code in codes if not look_up(code).skews_score}
    skewed = None
    if reading and (tags or not (policy and policy.score)):
        skewed = skew(run, behavior, tags[0] if tags else None)
    if is_untrained(run, whole):
        codes.add("untrained")
    return Summary(
        name=run.name,
        behavior=whole.name,
        steps=behavior.steps,
        trained_steps=whole.steps,
        elo=standard_elo(behavior),
        **(reading._asdict() if reading else {}),
        identity=identify(run, whole),
        parameters=_short_hash(parameters) if run.settings else None,
        least_plausible=least_plausible,
        most_plausible=most_plausible,
        flags=tuple(sorted(codes.intersection(FLAGS))),
        curricula=tuple(lessons),
        lessons=tuple(lessons.values()),
        tags=tags,
        no_score_reason=reason,
        no_score_fix=fix,
        status_file=run.status_file,
        time_scale=run.time_scale,
        saved=max(
            (c.created for c in whole.checkpoints if c.created and 0 < c.created < LATEST_TIME), default=None
        ),
        # Under other environment parameters, the logged rewards are those of another task.
        play_range=None if parameters or run.lessons else play_range(whole),
        discarded=tuple(sorted(run.discarded)),
        other_game=environments.contradicts(whole),
        skew=skewed.code if skewed else None,
        steady_value=skewed.steady if skewed else None,
    )


def _read_curve(name: str, whole: Behavior, behavior: Behavior) -> tuple[Reading | None, tuple[str, ...]]:
    """Read the curve that a user calls `name`, unless none or several match.

    Returns the reading from `behavior`, and the matching tags of `whole`, or all its tags if none match.
    """
    matching = matching_curves(name, whole.curves)
    reading = metric_named(matching[0]).read(behavior) if len(matching) == 1 else None
    return reading, tuple(matching or whole.curves)


def _why_no_score(run: Run, behavior: str | None) -> tuple[str, str]:
    """Return the reason for a missing score and its fix, from the first finding that explains it."""
    for finding in run.findings:
        explains = finding.severity == "error" or look_up(finding.code).explains_no_score
        if explains and finding.behavior in (None, behavior):
            return publishable(finding.message), finding.advice
    return "Its logs hold no reward.", "Upload the run's whole results folder."


def _plausible_rewards(behavior: Behavior) -> tuple[float, float] | None:
    """Return the lowest and highest mean reward that a card could claim, given these logs.

    An evaluation has few episodes and may use the best checkpoint, so the range is generous.
    """
    if (result := behavior.score) is None:
        return None
    slack = max(result.std or 0, (result.high or result.mean) - result.mean, 0.1 * abs(result.mean), 0.01)
    seen = [max(score.reward_windows(behavior).values, default=result.mean)]
    seen += [c.reward for c in behavior.checkpoints if c.reward is not None]
    policy = behavior.earlier_policy and behavior.earlier_policy.score
    return min(result.mean, policy.mean if policy else result.mean) - slack, max([result.mean + slack, *seen])


def _short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]
