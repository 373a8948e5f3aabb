"""A comparison as LaTeX tables for a paper. They need booktabs and graphicx, and name no option of ours."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from hubruns.analyze.metric import TRAINING_ELO
from hubruns.comparison import phrases
from hubruns.comparison.model import ComparedBehavior, Difference, Group
from hubruns.comparison.phrases import ScoreFormatter, p_value
from hubruns.core.wording import counted
from hubruns.report.escape import plain

_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # A row that began with one of these would be read as an argument of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    # These would join with a neighbour into another sign.
    "`": r"\textasciigrave{}",
    '"': "''",
}

# This shrinks what is wider than the column of text, and leaves all else at its size.
_FITTED = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"

Row = Mapping[str, str]


def comparison_latex(behaviors: Sequence[ComparedBehavior]) -> str:
    """Write a floating table for each behavior that has a counted run."""
    tables = [_table(behavior) for behavior in behaviors if behavior.counted]
    return "\n".join(["% These tables need \\usepackage{booktabs,graphicx}.", *tables])


def escaped(text: str) -> str:
    """Escape text for LaTeX, turning a pair of double quotes into opening and closing ones."""
    pieces = re.split(r'"([^"]*)"', plain(text))
    safe = [re.sub("-(?=-)", "-{}", "".join(_ESCAPES.get(c, c) for c in piece)) for piece in pieces]
    return "".join(f"``{piece}''" if i % 2 else piece for i, piece in enumerate(safe))


def _table(behavior: ComparedBehavior) -> str:
    """Write one behavior's table: its runs or groups, and below them its tests and effects."""
    groups = list(behavior.numbered.values())
    numbers = {group.name: i for i, group in behavior.numbered.items()} if behavior.differences else {}
    formatter = ScoreFormatter(behavior)
    if all(len(group.runs) == 1 for group in groups):
        tabulars = [_tabular(list(_run_rows(formatter, groups)))]
    else:
        tabulars = [_tabular([_group_row(formatter, group, numbers.get(group.name)) for group in groups])]
    if behavior.differences:
        tabulars.append(_tabular([_test_row(formatter, test, numbers) for test in behavior.differences]))
    if (effects := phrases.effect_table(formatter)).rows:
        headers = [escaped(header) for header in effects.headers]
        tabulars.append(_tabular([dict(zip(headers, map(_cell, row), strict=True)) for row in effects.rows]))
    label = re.sub("[^a-z0-9]+", "-", behavior.name.lower()).strip("-")
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(' '.join(_caption(behavior)))}}}",
        rf"\label{{tab:{label or 'comparison'}}}",
        r"\smallskip\small\setlength{\tabcolsep}{4pt}",
        # One box holds all tabulars, so that their letters keep one size.
        _FITTED + r"{\shortstack{%",
        "\\\\[\\medskipamount]\n".join(tabulars) + "}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _caption(behavior: ComparedBehavior) -> Iterator[str]:
    """Yield the caption's sentences, not yet escaped."""
    yield f"{behavior.name}."
    yield phrases.what_is_compared(behavior)
    if behavior.assumes_higher_is_better:
        yield "Higher is taken for better."
    if behavior.metric == TRAINING_ELO.name:
        yield TRAINING_ELO.caveat
    if any(group.low is not None for group in behavior.groups):
        yield "A group's interval is Student's t interval for the mean of its runs."
    elif all(len(group.runs) <= 1 for group in behavior.groups):
        yield "Each row is one run, so no interval covers the variation between seeds."
    yield from phrases.methods(behavior)
    if lost := sum(run.lost for run in behavior.counted):
        yield f"Ended early, so each counts {phrases.how_lost_runs_count(behavior)}: {counted(lost, 'run')}."
    # A group that lost all its runs has no row to say so.
    yield from phrases.who_lost(behavior, (g for g in behavior.groups if not g.runs), len(behavior.groups))
    reasons = Counter(run.left_out for run in behavior.runs if run.left_out)
    if left_out := "; ".join(f"{counted(count, 'run')} ({reason})" for reason, count in reasons.items()):
        yield f"Not counted: {left_out}."
    yield from behavior.warnings


def _run_rows(formatter: ScoreFormatter, groups: Sequence[Group]) -> Iterator[Row]:
    """Yield a row for the one run of each group, with its settings in a sweep."""
    behavior = formatter.behavior
    runs = {run.name: run for run in behavior.runs}
    keys = phrases.shown_settings(behavior) if behavior.effects else {}
    for group in groups:
        run = runs[group.runs[0]]
        yield {
            "Run": escaped(group.name),
            **{escaped(name): _cell(phrases.setting_value(run, key)) for key, name in keys.items()},
            "Lost": formatter.lost(group),
            escaped(phrases.value_title(behavior)): _math(formatter.run_score(run)),
            r"95\% interval": _interval(formatter, run.low, run.high),
        }


def _group_row(formatter: ScoreFormatter, group: Group, number: int | None) -> Row:
    """Build a group's row. `number` is what the rows of tests call it."""
    name = escaped(formatter.title(group))
    return {
        "Group": name if number is None else f"({number}) {name}",
        "Runs": f"{len(group.runs)}{formatter.unscored(group)}",
        "Lost": formatter.lost(group),
        "Reached": formatter.reached(group),
        escaped(phrases.value_title(formatter.behavior)): _math(formatter.group_mean(group)),
        r"95\% interval": _interval(formatter, *formatter.group_bounds(group)),
    }


def _test_row(formatter: ScoreFormatter, test: Difference, numbers: Mapping[str, int]) -> Row:
    """Build a test's row, which calls the groups by their `numbers`."""
    return {
        "Test": f"({numbers[test.group]}) $-$ ({numbers[test.against]})",
        "Differs in": escaped(phrases.differs_in(test)),
        "Difference": _math(formatter.difference(test)),
        r"95\% interval": _interval(formatter, *formatter.difference_bounds(test)),
        "$p$": _math(p_value(test.p)),
        "Verdict": phrases.verdict(test),
    }


def _tabular(rows: Sequence[Row]) -> str:
    """Write rows of LaTeX cells as a tabular, without the empty columns."""
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    sides = "".join(
        "l" if h in ("Run", "Group", "Test", "Setting", "Differs in", "Verdict") else "r" for h in headings
    )
    head, *body = (
        " & ".join(cells) + r" \\" for cells in [headings, *([row[h] for h in headings] for row in rows)]
    )
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _interval(formatter: ScoreFormatter, low: float | None, high: float | None) -> str:
    """Write an interval as [low, high], open at an infinite end. Return "" for none."""
    if low is None or high is None:
        return ""
    start = r"($-\infty$" if math.isinf(low) else f"[{_math(formatter.value(low))}"
    end = r"$\infty$)" if math.isinf(high) else f"{_math(formatter.value(high))}]"
    return f"{start}, {end}"


def _cell(text: str) -> str:
    """Set a plain cell: a number, or each end of a range, in math mode, and anything else as text."""
    parts = text.split(" to ")
    is_number = all(re.fullmatch(r"[-+<]?[\d.]+(e[-+]\d+|[kMB])?", part) for part in parts)
    return " to ".join(map(_math, parts)) if is_number else escaped(text)


def _math(number: str) -> str:
    """Put a formatted number in math mode, so that it has a true minus sign."""
    number = re.sub(r"e([-+]\d+)$", lambda power: rf" \times 10^{{{int(power[1])}}}", number)
    return "$" + re.sub(r"[kMB]$", r"\\mathrm{\g<0>}", number).replace("<", "{<}").replace(">", "{>}") + "$"
