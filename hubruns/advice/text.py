"""A run's advice as text and tables, for the terminal and notebooks."""

import shlex
from collections.abc import Iterator, Mapping

from hubruns.advice.community import LONGER
from hubruns.advice.model import Leaders, RunAdvice, Suggestion
from hubruns.advice.suggestions import MIN_AUTHORS
from hubruns.analyze import environments, settings
from hubruns.analyze.metric import metric_named
from hubruns.core.codes import FLAGS
from hubruns.core.run import DEFAULT_ELO, Behavior
from hubruns.core.wording import counted, listed, number, short_steps
from hubruns.report.blocks import Block, Heading, Table
from hubruns.report.phrases import policy_origin, policy_rows

_AMONG = {"hub": " on the Hub", "beside": " among the runs beside it", "given": ""}
_SAME_GAME = {
    "env": "as --env says",
    "tag": "as its repo's tag says",
    "logs": "which its logs fit",
    "name": "by its name alone. If yours is another game, the rank and the advice below do not hold",
}
_ASSOCIATIONS = (
    "These are associations between other runs, not experiments: where a setting was changed, other things "
    "may have been too. Gains need not add up, and the best of many tries tends to be overstated. Check a "
    "change with three seeds a side and `hubruns compare`."
)


def advice_blocks(advice: RunAdvice) -> Iterator[Block]:
    """Yield the report on one behavior: its diagnosis, its rank, and what to try."""
    metric = metric_named(advice.metric)
    yield Heading(f"{advice.name}: {advice.behavior}")
    yield advice.summary
    yield Table((), [(f.severity, f"{f.message} {f.advice} [{f.code}]") for f in advice.findings])
    yield Table((), list(_overview_rows(advice)))
    if advice.rank is not None:
        yield metric.caveat if metric.is_reward else f"{metric.title} is only a rough guide. {metric.caveat}"
    if sentence := _longer_training(advice):
        yield sentence
    if advice.remedies:
        yield from _remedies(advice)
    if advice.suggestions:
        yield from _suggestions(advice)
    elif advice.rank is not None:
        yield _why_no_change(advice)
    if advice.leaders and advice.leaders.gap > 0 and (differing := _departures(advice, advice.leaders)):
        who = "The leader has" if len(advice.leaders.names) == 1 else "Most leaders have"
        yield f"{who} {differing}. That alone is no evidence that it helps."


def gain_in_words(advice: RunAdvice, suggestion: Suggestion) -> str:
    """Describe a suggestion's evidence briefly, for a comment in a configuration."""
    form = metric_named(advice.metric).format
    gain = f"{form(suggestion.gain)} higher ({form(suggestion.low)} to {form(suggestion.high)})"
    words = f"{counted(suggestion.authors, advice.unit)} with this change scored {gain}"
    together = listed(settings.short_names(suggestion.together_with).values())
    return f"{words}, together with {together}" if together else words


def _overview_rows(advice: RunAdvice) -> Iterator[tuple[str, str]]:
    """Yield the label and text of each row in the opening table: score, rank, flags, target and leaders."""
    metric = metric_named(advice.metric)
    score = metric.format(advice.value) + _after(advice.steps)
    if advice.initial_elo is not None and advice.initial_elo != DEFAULT_ELO:
        logged = metric.format(advice.value + advice.initial_elo - DEFAULT_ELO)
        score += (
            f", as on boards, which start every run at {DEFAULT_ELO:g}. "
            f"This run began at {advice.initial_elo:g} and logged {logged}."
        )
    yield metric.title, score
    if advice.earlier_policy:
        yield "Policy", f"{policy_origin(advice.earlier_policy)} This table is of that checkpoint."
    yield from policy_rows(None, advice.played)
    if advice.rank is None:
        yield "Rank", f"None: no other run of {advice.behavior} was found. --against names some."
    else:
        provisional = f", provisionally. {advice.why_provisional}" if advice.provisional else ""
        yield "Rank", f"{advice.rank:,} of {advice.of:,}{_AMONG[advice.community]}{provisional}"
    if advice.community == "hub" and advice.same_game:
        yield "Game", f"Taken for the Hub's {advice.behavior}, {_SAME_GAME[advice.same_game]}"
    elif advice.community == "beside" and advice.same_game in (None, "name"):
        unused = f"The Hub's runs of {advice.behavior} may be of other games, so they are not used."
        yield "Game", f"{unused} If yours is the same, give --env {shlex.quote(advice.behavior)}."
    told = {"earlier-policy", *(finding.code for finding in advice.findings)}
    notes = (FLAGS[flag] for flag in advice.flags if flag not in told)
    yield from (("Note", note) for note in notes if advice.rank is None or note != advice.why_provisional)
    if advice.target is not None and metric.is_reward:
        yield "Target", _target(advice, advice.target)
    if leaders := advice.leaders:
        if advice.unit != "author":
            whose = ("the median of " if len(leaders.names) > 1 else "") + listed(leaders.names)
        elif len(leaders.names) == 1:
            whose = "the best other author"
        else:
            whose = f"the median of the best {len(leaders.names)} authors"
        side = "behind" if leaders.gap > 0 else "ahead"
        place = f"{metric.format(abs(leaders.gap))} {side}" if leaders.gap else "level"
        if leaders.gap < 0 and advice.rank != 1:
            own = " or are its author's own" if advice.unit == "author" else ""
            place += (
                " in score, but a provisional score ranks after the others"
                if advice.provisional
                else f". The runs ranked above it have flags{own}, and so are no leaders"
            )
        yield (
            "Leaders",
            f"{metric.format(leaders.value)}{_after(leaders.steps)} ({whose}), so this run is {place}",
        )


def _target(advice: RunAdvice, target: float) -> str:
    """Describe the environment's target reward, and whether the run meets it."""
    published = environments.benchmark(Behavior(advice.behavior))
    condition = " if this is Unity's example unchanged" if published and published.conditional else ""
    if advice.meets_target:
        return f"{target:g}{condition}, which its training score meets"
    return f"{target:g}{condition}, and its training score is {number(target - advice.value)} short"


def _after(steps: int | None) -> str:
    return f" after {short_steps(steps)} steps" if steps else ""


def _longer_training(advice: RunAdvice) -> str:
    """Say whether longer training explains the gap to the leaders, or return "" if the run is not behind."""
    leaders = advice.leaders
    if advice.verdict == "collapsed":
        return "Do not train longer with these settings: they are the ones under which it fell."
    if leaders is None or leaders.gap <= 0:
        return ""
    form, steps, value = metric_named(advice.metric).format, advice.trained_steps, advice.trained_value
    if value is None:
        return "The logs hold no score from the end of its training, by which to judge a longer one."
    if leaders.caught_up:
        return (
            f"The gap is its policy's alone: its training went on to {form(value)}{_after(steps)}, "
            "which is not clearly behind the leaders."
        )
    if not steps or not leaders.steps:
        return "The logs do not tell whether the leaders trained longer."
    if not leaders.clearly_ahead:
        return "The gap is within the interval of this run's own score, so it may be noise."
    if leaders.steps < LONGER * steps:
        return "Longer training is not what separates them: the leaders trained about as long, or less."
    if leaders.value_then is None or leaders.longer_training is None:
        return "The leaders trained longer, but their logs do not tell how they stood at this run's length."
    verdict = {
        "yes": "Longer training explains most of the gap",
        "partly": "Longer training explains a part of the gap",
        "no": "Longer training explains little of the gap",
    }[leaders.longer_training]
    if advice.verdict == "no-learning" and leaders.longer_training == "no":
        verdict = "Longer training alone is unlikely to help"
    then = f"after {short_steps(steps)} steps the leaders stood at {form(leaders.value_then)}"
    return f"{verdict}: {then}, against this run's {form(value)}."


def _remedies(advice: RunAdvice) -> Iterator[Block]:
    """Yield the table of the changes that the diagnosis calls for."""
    names = settings.short_names(each.setting for each in advice.remedies)
    yield Heading("Changes that the diagnosis calls for", level=3)
    rows = [
        [names[each.setting], settings.spell(each.current), settings.spell(each.suggested), each.reason]
        for each in advice.remedies
    ]
    yield Table(("Setting", "Now", "Try", "Why"), rows)
    yield "These are rules of thumb, not measured gains. Start a new run with them."


def _suggestions(advice: RunAdvice) -> Iterator[Block]:
    """Yield the table of suggested changes, and the caveats below it."""
    form = metric_named(advice.metric).format
    names = settings.short_names(each.setting for each in advice.suggestions)
    yield Heading("Settings that go with better scores", level=3)
    rows = [
        [
            names[each.setting],
            _format_value(each.current),
            _format_value(each.suggested),
            f"+{form(each.gain)}",
            f"{form(each.low)} to {form(each.high)}",
            f"{each.authors:,} against {each.compared_authors:,}",
        ]
        for each in advice.suggestions
    ]
    yield Table(("Setting", "Now", "Try", "Gain", "95% interval", f"{advice.unit.title()}s"), rows)
    bundles = {
        frozenset((each.setting, *each.together_with)) for each in advice.suggestions if each.together_with
    }
    for bundle in sorted(bundles, key=sorted):
        together = listed((name for key, name in names.items() if key in bundle), most=len(bundle))
        yield f"The same {advice.unit}s changed {together}, so these share one gain. Try them together."
    allowance = f" The intervals allow for the {advice.tried:,} changes tried." if advice.tried > 1 else ""
    yield _basis(advice) + allowance
    yield _ASSOCIATIONS


def _format_value(value: object) -> str:
    """Format a setting's value, showing a section as "on" or "off"."""
    if isinstance(value, Mapping):
        return f"on, strength {value['strength']}" if "strength" in value else "on"
    return "off" if value is None else settings.spell(value)


def _basis(advice: RunAdvice) -> str:
    """Say how many runs were compared, and at which step."""
    count = counted(advice.authors, advice.unit)
    compared = f"{count} were" if advice.unit == "run" else f"One run of each of {count} was"
    return f"{compared} compared at step {advice.at_step:,}."


def _why_no_change(advice: RunAdvice) -> str:
    """Explain why no change is suggested: none had a clear gain, or none could be tested."""
    other = "other " if advice.remedies else ""
    if advice.tried:
        result = f"No gain is clear in the {counted(advice.tried, 'change')} tried."
        return f"The data supports no {other}change of settings. {_basis(advice)} {result}"
    if advice.authors >= 2 * MIN_AUTHORS:
        why = f"{_basis(advice)} Too few differ from this run: a test takes {MIN_AUTHORS} on each side."
    elif not advice.has_settings:
        return "No change can be suggested, since the run's logs do not hold its settings."
    else:
        why = (
            f"That takes {2 * MIN_AUTHORS} other {advice.unit}s with curves, settings and this trainer, "
            f"and {advice.authors} could be used."
        )
    return f"No change of settings could be tested. {why}"


def _departures(advice: RunAdvice, leaders: Leaders) -> str:
    """List as `name=value` the leaders' usual settings that differ from the run's and are not suggested."""
    changed = tuple(f"{each.setting}." for each in advice.suggestions)
    changed += tuple(f"{each.setting}." for each in advice.remedies)
    others = [each for each in leaders.departures if not f"{each.setting}.".startswith(changed)]
    others.sort(
        key=lambda each: (
            each.setting != "trainer_type",
            each.current is None,
            each.setting not in settings.MAIN,
        )
    )
    names = settings.short_names(each.setting for each in others)
    return listed(f"{names[each.setting]}={settings.spell(each.usual)}" for each in others)
