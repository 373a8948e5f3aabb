"""`hubruns.advise`, and its result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from hubruns.advice.community import advise_runs
from hubruns.advice.model import RunAdvice, Suggestion
from hubruns.advice.next_configuration import is_as_written, next_configuration
from hubruns.advice.text import advice_blocks
from hubruns.boards.notebook import left_out
from hubruns.core import limits
from hubruns.core.board import Unranked
from hubruns.core.errors import HubrunsError, Message, RefusedError, UsageError
from hubruns.core.files import replace_file
from hubruns.core.options import AdviseOptions, PathLike
from hubruns.core.run import Run
from hubruns.core.wording import counted, listed
from hubruns.report.blocks import as_html
from hubruns.report.records import frame
from hubruns.sources.public import names_keywords, takes_options
from hubruns.sources.runs import whole_runs
from hubruns.sources.selection import Source, flattened, select
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hubruns.report.records import DataFrame

# Each run needs a board of its own, so advising a whole community would take quadratic time.
MOST_RUNS = 100


@dataclass(frozen=True, repr=False)
class Advice:
    """The result of `hubruns.advise`.

    Attributes:
        advice: An item for each behavior of each run.
        unranked: The runs that got no advice, each with the reason.
        complete: False if the Hub could not be asked about every run.
        errors: The messages of any errors on the way.
    """

    advice: tuple[RunAdvice, ...]
    unranked: tuple[Unranked, ...] = ()
    complete: bool = True
    errors: tuple[str, ...] = ()
    _runs: Sequence[Run] = field(default=())

    @names_keywords
    def configuration(self) -> str:
        """Return the run's settings as YAML for `mlagents-learn`, with a comment at each advised change."""
        _check_one_run(self._runs)
        if not (text := next_configuration(self._runs[0], self.advice)):
            raise HubrunsError(
                f"The logs of {self._runs[0].name} hold no settings, so no configuration can be written.",
                "Add its configuration.yaml.",
            )
        return text

    @names_keywords
    def write(self, path: PathLike) -> None:
        """Write `configuration()` to a file. Only one that `advise` wrote, unedited, is ever replaced."""
        text, target = self.configuration(), _writable(path)
        try:
            replace_file(target, text.encode())
        except OSError as error:
            raise _unwritable(path, error) from error

    def to_pandas(self) -> DataFrame:
        """Return the suggestions as a pandas frame, each with its run's `name` and `behavior`."""
        keys = [each.name for each in fields(Suggestion)]
        rows = (
            [advice.name, advice.behavior, *(getattr(suggestion, key) for key in keys)]
            for advice in self.advice
            for suggestion in advice.suggestions
        )
        return frame(("name", "behavior", *keys), rows)

    def __repr__(self) -> str:
        described = (
            f"{each.name} (rank {each.rank} of {each.of}, {counted(len(each.suggestions), 'suggestion')})"
            for each in self.advice
        )
        return f"<Advice for {listed(described) or 'no run'}>"

    def _repr_html_(self) -> str:
        return as_html(chain(*map(advice_blocks, self.advice), left_out(self.unranked, self.complete)))


@takes_options(AdviseOptions)
def advise(*sources: Source, **options: Unpack[AdviseOptions]) -> Advice:
    """Diagnose runs, rank them among others of their environment, and say which settings to try.

    The other runs are those of `against`, or else the Hub's, or else those beside a local run. The Hub is
    asked only if `env`, the run's own tag there or its logs say which game it is.

    Args:
        sources: The runs to advise, as for `load`. `author`, `tag` and `from_file` select such runs too.

    Returns:
        For each behavior: its diagnosis, its rank, its gap to the target and the leaders, and what to try.

    Raises:
        HubrunsError: No run has a score, or `against` holds no run.
    """
    against, write = options["against"], options["write"]
    selection = select(sources, options)
    community_sources = () if against is None else tuple(flattened([against]))
    if not (selection.sources or selection.authors or selection.from_file or selection.tags):
        raise UsageError("No run is named.", "Give its folder, or its Hub id as user/repo.")
    with Workspace(selection) as workspace:
        selected = list(islice(whole_runs(workspace, Run, every_behavior=True), MOST_RUNS + 1))
    problems, runs = workspace.problems, [each.content for each in selected]
    if len(runs) > MOST_RUNS:
        raise UsageError(
            f"At most {MOST_RUNS} runs are advised at once.", Message("Name the community with --against.")
        )
    if write is not None and runs:
        _check_one_run(runs)
        _writable(write)

    community = replace(selection, sources=community_sources, authors=(), tags=(), from_file=None, columns=())
    advice = sorted(advise_runs(selected, selection, community, problems), key=lambda each: each.name)
    if not advice:
        problems.raise_errors()
        first = next(iter(problems.unranked_by_name()), None)
        if first is None:
            raise HubrunsError("There is no run to advise.", "Give its folder, or its Hub id as user/repo.")
        raise HubrunsError(f"{first.name} cannot be advised. {first.reason}", first.fix)
    result = Advice(tuple(advice), problems.unranked_by_name(), problems.complete, problems.messages, runs)
    if write is not None:
        result.write(write)
    return result


def _writable(path: PathLike) -> Path:
    """Resolve the path for a configuration, and refuse it if writing there would lose or falsify anything."""
    target = Path(path).expanduser().resolve()
    if target.name == "configuration.yaml" and (target.parent / "run_logs").is_dir():
        raise RefusedError(f"{path} is the record of a run.", "Choose another name, such as next.yaml.")
    try:
        if not target.exists():
            return target
        size = target.stat().st_size
        if (
            target.is_file()
            and size <= limits.YAML_BYTES
            and (not size or is_as_written(target.read_bytes()))
        ):
            return target
    except OSError as error:
        raise _unwritable(path, error) from error
    raise RefusedError(
        f"{path} exists, and `advise` did not write it, or it was edited since.",
        "Choose another name, or delete the file.",
    )


def _unwritable(path: PathLike, error: OSError) -> RefusedError:
    return RefusedError(f"{path} cannot be written: {error.strerror}.", "Choose another path.")


def _check_one_run(runs: Sequence[Run]) -> None:
    """Raise `UsageError` if there are several runs, since a configuration is for one."""
    if len(runs) > 1:
        names = listed(run.name for run in runs)
        raise UsageError(
            f"A configuration is written for one run, and these are {len(runs)}: {names}.", "Name one."
        )
