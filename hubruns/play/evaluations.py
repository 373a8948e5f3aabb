"""The result of `hubruns evaluate`, and its report as tables for people, as CSV and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from hubruns.boards.notebook import with_short_tables
from hubruns.boards.text import INCOMPLETE, unranked_blocks
from hubruns.core.board import Unranked
from hubruns.core.evaluation import CheckpointChoice, Evaluation
from hubruns.core.wording import counted, number
from hubruns.report.blocks import Block, Commands, Heading, Table, as_html
from hubruns.report.phrases import interval
from hubruns.report.records import csv_lines, frame, json_document

if TYPE_CHECKING:
    from hubruns.report.records import DataFrame

_SELF_PLAY_WARNING = (
    "Each policy played both teams, so its reward does not tell how strong it is. `hubruns match` does."
)
_OWN_KEYS = tuple(field.name for field in fields(Evaluation) if field.name != "training")
_KEYS = (*_OWN_KEYS, "training_mean", "training_signal")
_SIGNALS = {"reward": "reward", "group_reward": "group reward"}


@dataclass(frozen=True, repr=False)
class Evaluations:
    """The `evaluations`, the `best` file of each run if checkpoints were played, and what is `unranked`.

    `complete` is False if the Hub could not be read to the end, and `errors` are what failed.
    """

    evaluations: tuple[Evaluation, ...]
    best: tuple[CheckpointChoice, ...] = ()
    unranked: tuple[Unranked, ...] = ()
    complete: bool = True
    errors: tuple[str, ...] = ()

    def to_pandas(self) -> DataFrame:
        """Return the evaluations as a pandas frame, with the keys of the JSON document as its columns."""
        return frame(_KEYS, map(_values, self.evaluations))

    def __repr__(self) -> str:
        played = counted(len(self.evaluations), "policy", "policies")
        return f"<Evaluations: {played}; {len(self.unranked):,} unranked>"

    def _repr_html_(self) -> str:
        """Show the evaluations as tables in a notebook."""
        return as_html(with_short_tables(evaluation_blocks(self)))


def _values(evaluation: Evaluation) -> tuple[object, ...]:
    """Return an evaluation's values in the order of `_KEYS`."""
    training = evaluation.training
    own = attrgetter(*_OWN_KEYS)(evaluation)
    return (*own, training.mean, training.signal) if training else (*own, None, None)


def evaluation_blocks(report: Evaluations) -> Iterator[Block]:
    """Yield a table for each behavior, or with checkpoints for each run, and then the unranked runs."""
    if not report.complete:
        yield INCOMPLETE
    choices = {(choice.name, choice.behavior): choice for choice in report.best}
    section = attrgetter("behavior", "settings")
    for (behavior, _), group in groupby(sorted(report.evaluations, key=section), key=section):
        evaluations = list(group)
        yield Heading(f"{behavior}: Evaluated reward")
        yield f"Played {evaluations[0].setup.describe()}."
        if not choices:
            yield _table(sorted(evaluations, key=lambda each: -each.mean), by_file=False)
        for name, own in groupby(evaluations if choices else (), key=attrgetter("name")):
            files = list(own)
            yield Heading(name, 3)
            yield _table(files, by_file=True)
            if choice := choices.get((name, behavior)):
                yield _verdict(choice, files)
        yield from _notes(evaluations)
        for name in dict.fromkeys(each.name for each in evaluations):
            if (choice := choices.get((name, behavior))) and choice.commands:
                yield f"To publish {choice.file} as the policy of {name}:"
                yield Commands(choice.commands)
    if report.unranked:
        yield Heading("Unranked")
        yield from unranked_blocks(report.unranked)


def evaluation_json(report: Evaluations) -> str:
    """Format the report as the JSON document that docs/playing.md describes."""
    return json_document(
        complete=report.complete,
        evaluations=[dict(zip(_KEYS, _values(e), strict=True)) for e in report.evaluations],
        best=[asdict(choice) for choice in report.best],
        unranked=[asdict(each) for each in report.unranked],
    )


def evaluation_csv(report: Evaluations) -> str:
    """Format the report as CSV: a row for each evaluation, then one for each unranked run."""
    chosen = {(choice.name, choice.file) for choice in report.best}
    lines: list[Sequence[object]] = [
        (*_values(each), (each.name, each.file) in chosen if chosen else None, None, None)
        for each in report.evaluations
    ]
    empty = [None] * (len(_KEYS) - 1)
    lines += ((each.name, each.env, *empty, each.reason, each.fix) for each in report.unranked)
    header = (*_KEYS, "best", "reason", "fix", "complete")
    return "".join(csv_lines(header, [(*line, report.complete) for line in lines]))


def _table(evaluations: Sequence[Evaluation], by_file: bool) -> Table:
    """Tabulate evaluations, labelling each row with its file's name if `by_file`, and else its run's."""
    rows = [
        [
            each.file.rpartition("/")[2] if by_file else each.name,
            number(each.mean),
            number(each.std),
            interval(each.low, each.high),
            f"{each.episodes:,}{'*' if each.selection else ''}",
            _SIGNALS[each.signal],
            _training(each),
        ]
        for each in evaluations
    ]
    headers = ("File" if by_file else "Run", "Mean", "Std", "95% interval", "Episodes", "Signal", "Training")
    return Table(headers, rows, one_line=True).without_empty_columns()


def _training(evaluation: Evaluation) -> str:
    """Format the training score, naming its signal if that is not the played one."""
    if (training := evaluation.training) is None:
        return ""
    other_signal = f" ({_SIGNALS[training.signal]})" if training.signal != evaluation.signal else ""
    return number(training.mean) + other_signal


def _notes(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    """Yield the footnotes that these evaluations need."""
    if any(each.selection for each in evaluations):
        yield "* These episodes served to find the leader. It and the final file then played fresh ones."
    if any(each.self_play for each in evaluations):
        yield _SELF_PLAY_WARNING
    if any(each.episodes > 1 and each.low == each.high for each in evaluations):
        yield "Where all episodes gave one return, the interval has no width. A rare outcome may be missing."


def _verdict(choice: CheckpointChoice, files: Sequence[Evaluation]) -> str:
    """Say in a sentence or two which of a run's `files` to use, and why."""
    if choice.challenger is None and choice.compared == 1:
        return f"There is no other checkpoint to compare with {choice.final}."
    none_better = f"No checkpoint is clearly better than the final one, {choice.final}."
    if choice.challenger is None:
        return none_better
    score = next(each.mean for each in files if each.file == choice.file)
    best = f"The best file is {choice.file}, which scored {number(score)} in fresh episodes."
    if choice.gain is None:
        return f"{best} The final one could not be played."
    bounds = "" if choice.low is None else f" (95% interval {interval(choice.low, choice.high)})"
    if choice.file != choice.final:
        return f"{best} That is {number(choice.gain)} more than {choice.final}{bounds}."
    return (
        f"{none_better} {choice.challenger} led at first, but in fresh episodes its gain was "
        f"{number(choice.gain)}{bounds}."
    )
