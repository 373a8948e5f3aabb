"""Findings on a behavior's score: its basis, why it is missing or old, and whether it meets a target."""

from collections.abc import Iterator

from hubruns.analyze import environments
from hubruns.analyze.findings import advice
from hubruns.analyze.score import misses_group_reward
from hubruns.analyze.skew import skew
from hubruns.analyze.timeline import (
    curves_end,
    elo_stopped_at,
    episodes_stopped_at,
    launched_with,
    learned_until,
)
from hubruns.core.codes import finding, look_up
from hubruns.core.run import Behavior, Finding, Run
from hubruns.core.wording import number, short_steps

_BEFORE_SUMMARY = "it stopped before its first summary"
_TRAIN_LONGER = "Train for more than summary_freq steps, or lower summary_freq."


def scores(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield the findings on a score that is missing, has no curves behind it, or omits the group reward."""
    if behavior.steps == 0 and not behavior.curves:
        yield finding(
            "never-trained",
            "Training stopped at step 0, so the policy is untrained.",
            "Check that the agents request decisions, then train again.",
        )
    elif behavior.score is None:
        yield finding("no-score", *_why_no_score(run, behavior))
    elif _stopped_before_summary(run, behavior):
        yield finding("events-end-early", f"The trainer left no curve: {_BEFORE_SUMMARY}.", _TRAIN_LONGER)
    elif behavior.curves and curves_end(behavior) < (behavior.steps or 0) / 2:
        damaged = any(look_up(each.code).event_damage or each.severity == "error" for each in run.findings)
        yield finding(
            "events-end-early",
            f"The curves end at step {curves_end(behavior):,} of {behavior.steps:,}.",
            "The later launches' event files are missing or damaged."
            if damaged
            else "Add the event files of the later launches.",
        )
    if misses_group_reward(behavior):
        zero = ", so a reward of 0 is normal" if behavior.score and behavior.score.mean == 0 else ""
        yield finding(
            "individual-reward-only",
            f"The score comes from checkpoints, which leave out a team's group rewards, such as goals{zero}.",
            _how_to_get_rewards(run, behavior, "to see the group reward"),
        )


def stopped_curves(behavior: Behavior) -> Iterator[Finding]:
    """Yield `episodes-stopped` or else `elo-ends-early`, if that curve ended while training went on."""
    end = short_steps(curves_end(behavior))
    if (last := episodes_stopped_at(behavior)) is not None:
        yield finding(
            "episodes-stopped",
            f"No episode ended after step {short_steps(last)}, though training went on to step {end}, so "
            "nothing measures the final policy.",
            "Watch whether the agents are stuck or never fail, and give them a Max Step.",
        )
    elif (last := elo_stopped_at(behavior)) is not None:
        yield finding(
            "elo-ends-early",
            f"ELO was last logged at step {short_steps(last)}, though training went on to step {end}, so "
            "it does not rate the final policy.",
            "Games that time out are not rated. Check that games still end, and that self_play stayed on.",
        )


def below_target(run: Run, behavior: Behavior, improving: bool) -> Iterator[Finding]:
    """Yield `below-target` if the score misses its benchmark. `improving` means reward still rose."""
    score, target = behavior.score, environments.benchmark(behavior)
    if score is None or target is None or environments.meets_target(behavior) is not False:
        return
    close = score.mean >= 0.8 * target.reward and (score.high or score.mean) >= target.reward
    near = ", though that is within the score's 95% interval" if close else ""
    env = environments.spelled(behavior.name)
    if improving:
        fix = "Reward was still rising, so more training may close the gap."
    else:
        fix = "`hubruns advise` shows what goes with better scores in other runs."
    under = f"score of {number(score.mean)} is under {target.phrase} of {target.reward:g}"
    if target.conditional:
        message = f"If this is Unity's {env} environment, unchanged, the {under}{near}."
    else:
        message = f"The {under} for the unchanged {env} environment{near}."
    yield finding("below-target", message, fix)


def without_behaviors(run: Run) -> Iterator[Finding]:
    """Yield the finding that says why a run has no behavior, unless an error in its files already does."""
    if run.behaviors or any(each.severity == "error" for each in run.findings):
        return
    if run.events_left_out:
        message = "Its other logs hold no checkpoint or reward, so there is no score."
        yield finding("no-score", message, advice.get_events(run, None, "to see one"))
    elif run.status_file and run.status_lists_checkpoints:
        yield finding(
            "never-trained",
            "The status file lists no checkpoint and there is no curve: no training was saved.",
            "Check that the Unity scene connects to the trainer, then train again.",
        )
    elif run.newest_events:
        yield finding("no-score", f"The trainer left no score: {_BEFORE_SUMMARY}.", _TRAIN_LONGER)
    elif not run.findings:
        yield finding(
            "no-score",
            "These logs hold no checkpoint, curve or reward, so there is no score.",
            advice.get_events(run, None, "to see one")
            if run.status_file
            else "Give the run's whole folder, with its status file and event files.",
        )


def _why_no_score(run: Run, behavior: Behavior) -> tuple[str, str]:
    """Return the message and the advice of `no-score`."""
    if _stopped_before_summary(run, behavior):
        return f"The trainer left no score: {_BEFORE_SUMMARY}.", _TRAIN_LONGER
    if behavior.curves:
        return (
            f"There is no score: no episode ended in {short_steps(curves_end(behavior))} logged steps.",
            "Train until episodes have ended, or give the agents a Max Step.",
        )
    message = "No checkpoint, timer or curve recorded a finished episode's reward, so there is no score."
    return message, advice.get_events(run, behavior.name, "to see one")


def _how_to_get_rewards(run: Run, behavior: Behavior, purpose: str) -> str:
    """Advise how to get reward curves that reach the end of training. `purpose` ends the sentence."""
    if _stopped_before_summary(run, behavior):
        return f"Train past the first summary {purpose}."
    if behavior.curves:
        return f"The curves must reach the end of training {purpose}."
    return advice.get_events(run, behavior.name, purpose)


def _stopped_before_summary(run: Run, behavior: Behavior) -> bool:
    """Return whether the behavior has no curve because it stopped before its first summary was written."""
    if behavior.curves or behavior.gauges:
        return False
    if behavior.summary_freq:
        return behavior.steps is not None and behavior.steps <= behavior.summary_freq
    return behavior.name in run.newest_events and len({c.steps for c in behavior.checkpoints}) <= 1


def skewed(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `resume-dip` or `inference-score` if such windows move the score by enough to matter."""
    found = skew(run, behavior)
    if found is None or behavior.score is None:
        return
    steady = "unknown" if found.steady is None else number(found.steady)
    if found.code == "inference-score":
        yield finding(
            "inference-score",
            f"With the launch that learned nothing, the score is {number(behavior.score.mean)}. "
            f"Without it, it is {steady}.",
            "Evaluate the policy, or train for a fifth more steps. Run --inference on a copy of the folder.",
        )
    elif outlier := found.outlier:
        kind = "dip" if outlier.value < behavior.score.mean else "spike"
        yield finding(
            "resume-dip",
            f"The score includes a {kind} to {number(outlier.value)} at step {short_steps(outlier.step)}, "
            f"the first window after a resume. The other late windows average {steady}.",
            "Only short episodes can end in that window, so it says little of the policy."
            if outlier.step != behavior.score.to_step
            else "Only short episodes can end in that window. Later windows would show whether it lasts.",
        )
    else:
        yield finding(
            "resume-dip",
            f"The score is that of the first window after a resume. Before it, the reward was {steady}.",
            advice.get_events(run, behavior.name, "for a score from more windows"),
        )


def without_learning(run: Run, behavior: Behavior) -> Iterator[Finding]:
    """Yield `score-without-learning` if the score includes a launch that made no policy update."""
    score = behavior.score
    if score is None or score.to_step is None:
        return
    learned = learned_until(behavior)
    if learned is not None and score.to_step > learned:
        yield finding(
            "score-without-learning",
            f"The score includes episodes after step {learned:,}, from a launch that made no policy "
            "update, such as an inference launch.",
            "Read it as the saved policy's play, not as further training.",
            "warning" if launched_with(run, "inference") else None,
        )
    # An old run's CSV file lacks the losses unless they came in its first window.
    elif learned is None and any(launch.started for launch in behavior.launches):
        yield finding(
            "score-without-learning",
            "The score rests on launches that logged no policy update.",
            "Unless they ran with --inference, train for more than buffer_size steps.",
        )
