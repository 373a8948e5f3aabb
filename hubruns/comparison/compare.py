"""`hubruns.compare`, and its result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, fields, replace
from itertools import chain
from typing import TYPE_CHECKING, overload

from hubruns.boards.load import loaded_runs
from hubruns.boards.notebook import left_out
from hubruns.comparison.behavior import compare_behavior
from hubruns.comparison.choices import (
    check_known,
    logged_metric,
    parse_options,
    plotted_metrics,
    resolved_labels,
    unused_options,
)
from hubruns.comparison.grouping import group_runs, relabelled
from hubruns.comparison.latex import comparison_latex
from hubruns.comparison.measure import Played, RunLength
from hubruns.comparison.members import (
    Members,
    as_set_at,
    assigned,
    by_behavior,
    narrowed,
    setting_key,
    untrained,
)
from hubruns.comparison.model import (
    BY_RUN,
    EFFECT_KEYS,
    FOLDER,
    ComparedBehavior,
    ComparisonOptions,
    Difference,
    Group,
)
from hubruns.comparison.text import comparison_blocks
from hubruns.core.board import Unranked
from hubruns.core.errors import HubrunsError, Message, UsageError
from hubruns.core.options import CompareOptions, PathLike
from hubruns.core.redaction import publishable
from hubruns.core.run import Behavior
from hubruns.core.wording import counted, listed
from hubruns.parse.arguments import check_choice, names
from hubruns.report.blocks import as_html
from hubruns.report.records import frame
from hubruns.sources.public import names_keywords, takes_options
from hubruns.sources.selection import Source, select

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Unpack

    from hubruns.comparison.plot import Plot
    from hubruns.report.records import DataFrame

# The columns of the table of runs, which has the settings between `_GROUP` and `_LAST`.
_RUN = ("name", "group", "steps", "elo", "steps_per_second", "steps_to_target", "left_out")
_SCORE = ("mean", "source", "signal", "std", "episodes", "low", "high", "from_step", "to_step")
_GROUP = ("iqm", "low", "high", "improvement", "verdict")
_LAST = (
    *("stat", "at_time", "value", "value_low", "value_high", "reached", "flags", "group_mean", "group_std"),
    *("group_difference", "group_difference_low", "group_difference_high", "group_p", "group_also_differs"),
    *("lost", "group_lost"),
)


class NothingToPlotError(HubrunsError):
    """None of the runs has any of the curves that were asked for."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """For each of `behaviors`: its `runs` at a common step, their `groups`, `differences` and `effects`."""

    behaviors: tuple[ComparedBehavior, ...]
    unranked: tuple[Unranked, ...] = ()
    complete: bool = True
    errors: tuple[str, ...] = ()
    _run_behaviors: Mapping[tuple[str, str], Behavior] = field(default_factory=dict)

    @overload
    def plot(
        self,
        path: None = None,
        curves: str | Sequence[str] = (),
        by: str = "step",
        *,
        size: str | Sequence[float] | None = None,
        smooth: int | None = None,
        axes: Axes | Iterable[Axes] | None = None,
    ) -> Plot: ...

    @overload
    def plot(
        self,
        path: PathLike,
        curves: str | Sequence[str] = (),
        by: str = "step",
        *,
        size: str | Sequence[float] | None = None,
        smooth: int | None = None,
        axes: Axes | Iterable[Axes] | None = None,
    ) -> None: ...

    @names_keywords
    def plot(
        self,
        path: PathLike | None = None,
        curves: str | Sequence[str] = (),
        by: str = "step",
        *,
        size: str | Sequence[float] | None = None,
        smooth: int | None = None,
        axes: Axes | Iterable[Axes] | None = None,
    ) -> Plot | None:
        """Draw each group's mean curve, or a sweep's scores against each setting.

        Args:
            path: A .pdf, .svg, .png or .html file to write.
            curves: "reward", "elo", or tags of logged curves, each for a panel. By default the compared one.
            by: The horizontal axis, "step" or "time".
            size: The whole figure's width and height, as (800, 500) pixels, "3.5x2.6in" or "9x7cm".
            smooth: The number of summary windows to average over. By default only long curves are smoothed.
            axes: Your own matplotlib axes to draw on, one for each panel.

        Returns:
            Without a path, the plot. It shows in a notebook, and has `save(path)`, `figure`, `caption`,
            `to_latex(path)` and `notes`.
        """
        # These take 0.6 s to import, for matplotlib and numpy, and a table needs none of it.
        from hubruns.comparison.panels import comparison_panels
        from hubruns.comparison.plot import Plot, parse_size

        check_choice("axis", by, ("step", "time"))
        if smooth is not None and not (isinstance(smooth, int) and smooth >= 1):
            raise UsageError(
                Message("--smooth is a whole number of summary windows."), "Give 1 for no smoothing."
            )
        whole_size = None if size is None else parse_size(size)
        metrics = [
            each for name in names(curves) for each in plotted_metrics(name, self._run_behaviors.values())
        ]
        panels, omissions = comparison_panels(
            self.behaviors, self._run_behaviors, list(dict.fromkeys(metrics)), by == "time", smooth
        )
        if not panels:
            raise NothingToPlotError(
                "These runs have no curves to plot.", "Give folders that have their event files."
            )
        plot = Plot(panels, whole_size, tuple(omissions))
        if axes is not None:
            plot.draw(axes)
        if path is None:
            return plot
        plot.save(path)
        return None

    def to_pandas(self, table: str = "runs") -> DataFrame:
        """Return a pandas frame of the "runs" (as in the CSV), the "groups", "differences" or "effects"."""
        check_choice("table", table, ("runs", "groups", "differences", "effects"))
        if table == "runs":
            return frame(*run_rows(self.behaviors))
        if table == "effects":
            effects = ([b.name, *each.record().values()] for b in self.behaviors for each in b.effects)
            return frame(("behavior", *EFFECT_KEYS), effects)
        keys = [each.name for each in fields(Group if table == "groups" else Difference)]
        rows = ([b.name, *astuple(each)] for b in self.behaviors for each in getattr(b, table))
        return frame(("behavior", *keys), rows)

    def to_latex(self) -> str:
        """Return a LaTeX table for each behavior. They need the packages booktabs and graphicx."""
        return comparison_latex(self.behaviors)

    def __repr__(self) -> str:
        described = (
            f"{each.name} ({len(each.counted)} of {counted(len(each.runs), 'run')} counted, "
            f"{counted(len(each.groups), 'group')}, by {each.metric})"
            for each in self.behaviors
        )
        return f"<Comparison of {listed(described)}>"

    def _repr_html_(self) -> str:
        tables = as_html(
            chain(*map(comparison_blocks, self.behaviors), left_out(self.unranked, self.complete))
        )
        by_time = any(each.at_time for each in self.behaviors)
        try:
            return tables + self.plot(by="time" if by_time else "step")._repr_html_()
        except NothingToPlotError:
            return tables


@takes_options(CompareOptions)
def compare(*sources: Source, **options: Unpack[CompareOptions]) -> Comparison:
    """Compare runs at equal steps or time, and test their groups of seeds against each other.

    Args:
        sources: As for `load`.

    Returns:
        For each behavior: its runs, their groups, the tests between those, and warnings.

    Raises:
        HubrunsError: No run has trained a behavior, or the arguments do not fit the runs.
    """
    terms = parse_options(options)
    # A comparison is made to be shared, so its runs' names must not reveal a host or a home folder.
    selection = replace(select(sources, options), publishing=True)
    played: Mapping[str, Played] = {}
    if options["evaluations"] is None and options["matches"] is None:
        runs = loaded_runs(selection)
    else:
        # Ratings and result files take 0.2 s to import.
        from hubruns.comparison.played import played_runs

        runs, played, metric = played_runs(sources, options)
        terms = replace(terms, metric=metric)
    group_by = names(options["group_by"])
    members: Members = by_behavior(runs, FOLDER in group_by)
    if not members:
        raise HubrunsError("None of these runs has trained a behavior.", "`hubruns show` says why.")
    keys = list(dict.fromkeys(setting_key(name, members) for name in group_by))
    labels = assigned(runs, options["group"])
    members = {
        name: [as_set_at(member, terms.at_step, terms.at_time) for member in each]
        for name, each in members.items()
    }
    notices: list[str] = []
    try:
        compared = _compared(members, keys, labels, options, terms, played, {}, notices.append)
        # The default step depends on the groups, and the settings that make the groups depend on the step.
        lengths = {b.name: RunLength(b.at_step, b.shortest) for b in compared if b.at_step and b.shortest}
        then = {name: [as_set_at(m, step) for m in members[name]] for name, (step, _) in lengths.items()}
        if any(each != members[name] for name, each in then.items()):
            notices.clear()
            compared = _compared(
                {**members, **then}, keys, labels, options, terms, played, lengths, notices.append
            )
    finally:
        for sentence in notices:
            selection.notice(sentence)
    known = {(name, m.name): m.behavior for name, each in members.items() for m in each}
    behaviors = {(b.name, run.name): known[b.name, run.name] for b in compared for run in b.runs}
    if notice := options.get("notice"):
        if BY_RUN in keys and len(keys) > 1:
            notice("--group-by run keeps every run apart, so the other --group-by has no effect.")
        for sentence in unused_options(compared, terms):
            notice(sentence)
    unranked = (*(replace(each, reason=publishable(each.reason)) for each in runs.unranked), *untrained(runs))
    return Comparison(compared, unranked, runs.complete, runs.errors, behaviors)


def _compared(
    members: Members,
    keys: Sequence[str],
    labels: Mapping[str, str],
    options: CompareOptions,
    terms: ComparisonOptions,
    played: Mapping[str, Played],
    lengths: Mapping[str, RunLength],
    notice: Callable[[str], None],
) -> tuple[ComparedBehavior, ...]:
    """Narrow the runs, group them by `keys` and `labels`, and compare each behavior, at any given length."""
    members, unsure = narrowed(members, options["where"], notice)
    if options["metric"] is not None and not played:
        behaviors = (member.behavior for each in members.values() for member in each)
        terms = replace(terms, metric=logged_metric(options["metric"], behaviors))
    groups = {name: group_runs(each, keys, labels) for name, each in members.items()}
    if ungrouped := [m.name for name, each in members.items() if not groups[name] for m in each]:
        notice(f"Not compared, being in none of the groups: {listed(dict.fromkeys(ungrouped), 15)}.")
    if not (members := {name: each for name, each in members.items() if groups[name]}):
        raise UsageError("No run to compare is in any of the groups.", Message("Check --group and --where."))
    label = options["label"]
    renames = resolved_labels(label if isinstance(label, Mapping) else names(label), groups.values())
    groups = {name: relabelled(each, renames) for name, each in groups.items()}
    if terms.baseline is not None:
        check_known(terms.baseline, groups.values())
    return tuple(
        compare_behavior(
            name,
            each,
            groups[name],
            terms,
            played.get(name.casefold()),
            unsure.get(name, ()),
            lengths.get(name),
        )
        for name, each in members.items()
    )


def run_rows(behaviors: Sequence[ComparedBehavior]) -> tuple[Sequence[str], list[list[object]]]:
    """Build the columns, and a row for each run with its group's statistics and the settings that differ."""
    keys = list(dict.fromkeys(key for behavior in behaviors for key in behavior.runs[0].settings))
    columns = (
        "behavior",
        "metric",
        "at_step",
        *_RUN,
        *_SCORE,
        *(f"group_{k}" for k in _GROUP),
        *keys,
        *_LAST,
    )
    return columns, [row for behavior in behaviors for row in _run_rows(behavior, keys)]


def _run_rows(behavior: ComparedBehavior, keys: Sequence[str]) -> Iterator[list[object]]:
    """Yield one behavior's rows, with a cell for each of the settings in `keys`."""
    groups = {group.name: group for group in behavior.groups}
    tests = {test.group: test for test in behavior.differences if groups[test.against].verdict == "baseline"}
    for run in behavior.runs:
        group, test = groups.get(run.group), tests.get(run.group)
        yield [
            *(behavior.name, behavior.metric, behavior.at_step),
            *(getattr(run, key) for key in _RUN),
            *(getattr(run.score, key, None) for key in _SCORE),
            *(getattr(group, key, None) for key in _GROUP),
            *(run.settings.get(key) for key in keys),
            *(behavior.stat, behavior.at_time, run.value, run.low, run.high, run.reached, run.flags),
            *(getattr(group, key, None) for key in ("mean", "std")),
            *(getattr(test, key, None) for key in ("difference", "low", "high", "p", "also_differs")),
            *(run.lost, getattr(group, "lost", None)),
        ]
