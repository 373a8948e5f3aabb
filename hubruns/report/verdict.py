"""How the training of a behavior went, as a sentence or a word, for `show`, `watch` and `advise`."""

from hubruns.analyze.score import reward_tag
from hubruns.analyze.timeline import is_untrained
from hubruns.analyze.trend import MIN_WINDOWS, Trend, describe
from hubruns.analyze.windows import Windows, windows
from hubruns.core.codes import look_up
from hubruns.core.run import ELO, Behavior, Run
from hubruns.core.wording import number, short_steps
from hubruns.report.phrases import reward_name, score_doubt

_ENDINGS = {
    "running": ", and is still training",
    "stopped": ", short of its max_steps",
    "died": ", where its logs break off",
}
_UNCLEAR = "Its curve allows no clear verdict."
_AFTER_LEARNING = {"flat": ", and has levelled off", "falling": ", but has lately lost some of that"}


def scored_windows(behavior: Behavior) -> Windows:
    """Return the windows of the curve that a behavior is judged by: its ELO, or else its reward."""
    return windows(behavior, ELO if behavior.elo is not None else reward_tag(behavior))


def trend_word(run: Run, behavior: Behavior) -> str:
    """Sum up the curve in a word or two, such as "rising" or "collapsed". It is "" if that is unclear."""
    trend = describe(run, behavior, run.state == "running")
    if trend is None:
        return "untrained" if run.state != "running" and is_untrained(run, behavior) else ""
    falls = "falling" if trend.signal == "elo" else "collapsed"
    words = {"collapsed": falls, "no-learning": "no learning", "still-improving": "rising"}
    return words.get(trend.verdict, "" if trend.direction == "unclear" else trend.direction)


def headline(run: Run, behavior: Behavior) -> str:
    """Give a behavior's one score, and the verdict on its training."""
    if behavior.elo is not None:
        score = f"a training ELO of {behavior.elo:.0f}"
    elif behavior.score:
        rough = "about " if behavior.score.source == "checkpoints" else ""
        score = f"a mean {reward_name(behavior.score)} of {rough}{number(behavior.score.mean)}"
    else:
        score = "no score"
    after = f" after {short_steps(behavior.steps)} steps" if behavior.steps else ""
    first = f"{behavior.name} has {score}{after}{_ENDINGS.get(run.state, '')}."
    return first if behavior.elo is None and behavior.score is None else f"{first} {verdict(run, behavior)}"


def verdict(run: Run, behavior: Behavior) -> str:
    """Say in a sentence how the training went or, if it is running, how it is going.

    Where the findings doubt the score, they doubt its curve too, and the sentence gives that doubt.
    """
    running = run.state == "running"
    trend = describe(run, behavior, running)
    doubt = score_doubt(run, behavior) if behavior.score and behavior.elo is None else None
    if doubt and not (trend and trend.verdict in ("collapsed", "no-learning")):
        return doubt
    if trend and trend.partial:
        part = "Since the rating was reset" if trend.signal == "elo" else "In the last lesson reached"
        sentence = _of_trend(trend, running)
        return f"{part}, {sentence[0].lower()}{sentence[1:]}"
    if trend:
        return _of_trend(trend, running)
    if len(points := scored_windows(behavior)) >= MIN_WINDOWS:
        return _UNCLEAR
    if running:
        return "It is too early to tell whether it is learning."
    if is_untrained(run, behavior):
        return look_up("untrained").meaning
    if points:
        return "Its curve has too few points for a verdict."
    return "Without its curve, the logs cannot tell whether it learned."


def _of_trend(trend: Trend, running: bool) -> str:
    """Put a trend's verdict into words."""
    rated = trend.signal == "elo"
    if trend.verdict == "collapsed":
        if rated:
            return "Its ELO has fallen far."
        step = short_steps((trend.peak.from_step + trend.peak.to_step) / 2)
        return f"It collapsed, from {number(trend.peak.value)} near step {step}."
    if trend.verdict == "no-learning":
        return f"It shows no sign of learning{' so far' if running else ''}."
    if trend.verdict == "still-improving":
        return "It is still improving." if running else "It was still improving at the end."
    if trend.verdict == "unclear":
        return _UNCLEAR
    return f"{'Its ELO rose' if rated else 'It learned'}{_AFTER_LEARNING.get(trend.direction, '')}."
