"""`hubruns.load`, which reads runs and, if asked, finds their ranks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, overload

from hubruns.boards.export import tidy_table
from hubruns.boards.notebook import image, left_out
from hubruns.boards.run_text import overview_blocks, run_blocks
from hubruns.core import run as model
from hubruns.core.board import RunStanding, Unranked
from hubruns.core.options import PathLike, ShowOptions
from hubruns.core.wording import counted, suggestion
from hubruns.report.blocks import as_html
from hubruns.report.charts.learning_curve import learning_curve_svg, save_learning_curves
from hubruns.report.records import frame
from hubruns.sources.public import names_keywords, takes_options
from hubruns.sources.runs import whole_runs
from hubruns.sources.selection import Selection, Source, select
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hubruns.core.options import BoardOptions
    from hubruns.report.records import DataFrame


@takes_options(ShowOptions)
def load(*sources: Source, **options: Unpack[ShowOptions]) -> Runs:
    """Read runs, score them and diagnose them.

    Args:
        sources: Folders, log files, Hub ids, Hub URLs, runs that were loaded before, or lists of those.

    Returns:
        The runs in the order of their names. If only some sources failed, its `errors` say which.

    Raises:
        HubrunsError: Sources failed and no run is left.
    """
    selection = select(sources, options)
    matches, evaluations = options["matches"], options["evaluations"]
    runs = loaded_runs(selection)
    specs: list[BoardOptions] = [{"matches": matches}] if matches else []
    if evaluations:
        specs.append({"evaluations": evaluations})
    if options["standings"] and not specs and any(run.repo for run in runs):
        specs.append({})
    if not specs:
        return runs
    placed = _with_standings(runs, selection, specs)
    return Runs(tuple(placed), runs.unranked, runs.complete, runs.errors)


def loaded_runs(selection: Selection) -> Runs:
    """Read the runs of a selection. Raise if sources failed and no run is left."""
    with Workspace(selection) as workspace:
        runs = tuple(selected.content for selected in whole_runs(workspace, Run))
    problems = workspace.problems
    if not runs:
        problems.raise_errors()
    return Runs(runs, problems.unranked_by_name(), problems.complete, problems.messages)


def _with_standings(runs: Runs, selection: Selection, specs: Sequence[BoardOptions]) -> list[Run]:
    """Give each run its standings on the boards that each set of options in `specs` describes."""
    # The code for boards takes 0.1 s to import, and showing local runs needs none.
    from hubruns.boards.arguments import parse_board_options
    from hubruns.boards.run_standing import StoredBoards

    boards = [StoredBoards(selection, parse_board_options((), options)[1], runs) for options in specs]
    return [
        replace(run, standings=tuple(each for board in boards for each in board.standings_of(run)))
        for run in runs
    ]


@dataclass(frozen=True)
class Run(model.Run):
    """One results folder: its `behaviors`, `findings`, `settings`, `versions` and `timing`.

    `standings` say where it stands on its environments' boards, if `load` was asked for them.
    """

    standings: tuple[RunStanding, ...] = field(default=(), repr=False)

    @names_keywords
    def plot(self, path: PathLike) -> None:
        """Draw each behavior's learning curve to a .pdf, .svg or .png file."""
        save_learning_curves([self], path)

    def _repr_html_(self) -> str:
        pictures = "".join(image(learning_curve_svg(behavior)) for behavior in self.behaviors)
        return as_html(run_blocks(self, self.standings)) + pictures


@dataclass(frozen=True, repr=False)
class Runs(Sequence[Run]):
    """A sequence of runs, ordered by name, that can also be indexed by a run's name.

    `unranked` lists what gave no run, `errors` the sources that failed, and `complete` is False if the
    Hub could not be read to the end.
    """

    _runs: tuple[Run, ...]
    unranked: tuple[Unranked, ...] = ()
    complete: bool = True
    errors: tuple[str, ...] = ()

    @overload
    def __getitem__(self, index: int | str) -> Run: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Run]: ...

    def __getitem__(self, index: int | str | slice) -> Run | Sequence[Run]:
        if not isinstance(index, str):
            return self._runs[index]
        if run := next((run for run in self._runs if run.name == index), None):
            return run
        near = suggestion(index, (run.name for run in self._runs))
        raise KeyError(f"No run is called {index}. {near}".strip())

    def __contains__(self, wanted: object) -> bool:
        return any(wanted in (run.name, run) for run in self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def __repr__(self) -> str:
        names = [run.name for run in self._runs[:5]] + (["..."] if len(self) > 5 else [])
        unranked = f"; {len(self.unranked):,} unranked" if self.unranked else ""
        return f"<Runs: {counted(len(self), 'run')} ({', '.join(names)}){unranked}>"

    def to_pandas(self, table: str = "runs") -> DataFrame:
        """Return the table of `hubruns export` with that name as a pandas frame."""
        tidy = tidy_table(table)
        return frame(tidy.columns, (row for run in self for row in tidy.rows(run)))

    @names_keywords
    def plot(self, path: PathLike) -> None:
        """Draw the learning curves to a .pdf, .svg or .png file, with a panel for each behavior."""
        save_learning_curves(self, path)

    def _repr_html_(self) -> str:
        placed = [(run, run.standings) for run in self]
        shown = self[0]._repr_html_() if len(self) == 1 else as_html(overview_blocks(placed))
        return shown + as_html(left_out(self.unranked, self.complete))
