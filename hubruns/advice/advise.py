"""`hubruns.advise`, its result, and the trainer configuration with the advised changes marked."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from hubruns.advice.community import advise_runs
from hubruns.advice.model import RunAdvice, Suggestion
from hubruns.advice.suggestions import changed
from hubruns.advice.text import advice_blocks, gain_in_words
from hubruns.analyze.settings import spell
from hubruns.boards.notebook import left_out
from hubruns.core import limits
from hubruns.core.board import Unranked
from hubruns.core.errors import HubrunsError, Message, RefusedError, UsageError
from hubruns.core.files import replace_file
from hubruns.core.options import AdviseOptions, PathLike
from hubruns.core.run import Behavior, Run
from hubruns.core.wording import counted, listed, short_steps
from hubruns.report.blocks import as_html
from hubruns.report.escape import plain
from hubruns.report.records import frame
from hubruns.report.trainer_configuration import ChangedSetting, trainer_configuration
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
        if not (text := _next_configuration(self._runs[0], self.advice)):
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

    The other runs are those of `against`, or else the Hub's, or else those beside a local run. Those beside
    it come before the Hub's unless `env`, the run's own tag there or its logs say which game it is.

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
            and (not size or _is_as_written(target.read_bytes()))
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


def _next_configuration(run: Run, advice: Sequence[RunAdvice]) -> str:
    """Write the run's settings as YAML with the advice applied, or return "" if its logs hold no settings.

    The run's paths are kept. The last line is a checksum, which `_is_as_written` verifies.
    """
    behaviors = {behavior.name: behavior for behavior in run.behaviors}
    changes: list[ChangedSetting] = []
    removals = []
    for each in advice:
        behavior = behaviors[each.behavior]
        changes += _longer(each, behavior)
        for remedy in each.remedies:
            comment = f"Changed from {spell(remedy.current)}. {remedy.reason}"
            changes.append(ChangedSetting(each.behavior, remedy.setting, remedy.suggested, comment))
        for suggestion in each.suggestions:
            # A section is added or taken out key by key, and only then marked as a whole.
            behavior = replace(
                behavior, settings=changed(behavior.settings, suggestion.setting, suggestion.suggested)
            )
            evidence = gain_in_words(each, suggestion)
            if suggestion.suggested is None:
                removals.append(f"Changed: {suggestion.setting} is taken out. {evidence}.")
            elif suggestion.current is None:
                key, value = next(iter(suggestion.suggested.items()))
                comment = f"Changed: this section is new. {evidence}."
                changes.append(ChangedSetting(each.behavior, f"{suggestion.setting}.{key}", value, comment))
            else:
                comment = f"Changed from {spell(suggestion.current)}. {evidence}."
                changes.append(
                    ChangedSetting(each.behavior, suggestion.setting, suggestion.suggested, comment)
                )
        behaviors[each.behavior] = behavior
    text = trainer_configuration(replace(run, behaviors=tuple(behaviors.values())), changes, public=False)
    if changes or removals:
        heading = ["Each marked change has its reason, which is no proof that it helps."]
    else:
        heading = ["These are the run's own settings: no change is suggested."]
    failed = [each for each in advice if each.verdict in ("collapsed", "no-learning")]
    heading += (each.summary for each in failed)
    # The trainer reads its configuration in the system's encoding, so the file stays ASCII.
    comments = "".join(f"# {plain(line)}\n" for line in [*heading, *removals])
    whole = comments.encode("ascii", "backslashreplace").decode() + text
    return whole + _last_line(whole.encode()) if text else ""


def _is_as_written(data: bytes) -> bool:
    """Check whether a file's bytes are an unedited result of `_next_configuration`."""
    *lines, last = data.splitlines(keepends=True) or [b""]
    return last == _last_line(b"".join(lines)).encode()


def _last_line(above: bytes) -> str:
    """Return the comment that holds the checksum of the text above it."""
    return f"# hubruns advise replaces this file only while it is unedited: {zlib.crc32(above):08x}\n"


def _longer(advice: RunAdvice, behavior: Behavior) -> Iterator[ChangedSetting]:
    """Yield a change of `max_steps` to the leaders' length, if longer training explains part of the gap."""
    leaders, planned = advice.leaders, behavior.settings.get("max_steps")
    if (
        leaders
        and leaders.steps
        and leaders.longer_training in ("yes", "partly")
        and isinstance(planned, int)
    ):
        steps = round(float(f"{leaders.steps:.2g}"))
        if steps > planned:
            comment = f"Changed from {planned}. The leaders trained for {short_steps(leaders.steps)} steps."
            yield ChangedSetting(advice.behavior, "max_steps", steps, comment)
