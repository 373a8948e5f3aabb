"""`hubruns.evaluate`, which scores each run's policy by play, and its result as tables, CSV and JSON."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, fields, replace
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from hubruns.analyze.checkpoints import push_commands
from hubruns.boards.notebook import with_short_tables
from hubruns.boards.text import INCOMPLETE, unranked_blocks
from hubruns.core.board import Unranked
from hubruns.core.errors import Message, UsageError
from hubruns.core.evaluation import CheckpointChoice, Evaluation
from hubruns.core.options import EvaluateOptions, PathLike
from hubruns.core.wording import counted, number
from hubruns.play.evaluator import Evaluator
from hubruns.play.pool import WorkerPool, open_pool
from hubruns.play.run_policies import RunPolicy, choose_time_scale, find_run_policies
from hubruns.play.settings import checked_settings
from hubruns.report.blocks import Block, Commands, Heading, Table, as_html
from hubruns.report.phrases import interval
from hubruns.report.records import csv_lines, frame, json_document
from hubruns.results.episode_file import EpisodeFile
from hubruns.results.local_names import record_local_names
from hubruns.sources.policy_files import checkpoint_steps
from hubruns.sources.public import takes_options
from hubruns.sources.selection import Source, select
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hubruns.report.records import DataFrame

_MOST_EPISODES = 1_000_000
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


@takes_options(EvaluateOptions)
def evaluate(*sources: Source, **options: Unpack[EvaluateOptions]) -> Evaluations:
    """Play each run's policy in a Unity build, for the score that it really earns. Needs the extra `play`.

    Args:
        sources: As for `load`, and also `.onnx` files, folders of them, and repos without logs.

    Returns:
        Each policy's score, and every selected run that could not be played, with the reason.
    """
    settings, jobs, path = checked_settings(options), options.pop("jobs"), options["out"]
    if not isinstance(options["episodes"], int) or not 1 <= options["episodes"] <= _MOST_EPISODES:
        raise UsageError(
            f"episodes must be a whole number from 1 to {_MOST_EPISODES:,}.", "The default is 100."
        )
    selection = select(sources, options)
    if selection.empty:
        raise UsageError(
            "Nothing is selected.", Message("Give a run's folder, an .onnx file or user/repo, or use --env.")
        )
    with (
        Workspace(selection) as workspace,
        open_pool(settings, jobs, options["cluster"], selection.notice) as pool,
        nullcontext() if path is None else EpisodeFile.open(path, selection.notice) as out,
    ):
        runs = _runs_to_play(workspace, pool, out, options)
        evaluator = Evaluator(workspace, pool, options["episodes"], options["seed"], out)
        try:
            evaluations, choices = (
                evaluator.choose_checkpoints(runs) if options["checkpoints"] else (evaluator.score(runs), [])
            )
        except KeyboardInterrupt:
            if out is None:
                selection.notice(
                    "The episodes that were played are lost. With --out FILE, a rerun goes on from them."
                )
            raise
        if out and evaluations:
            record_local_names(workspace, out.path)
    by_name = {(each.policy.name, each.behavior): each for each in runs}
    best = tuple(_with_commands(each, choices, by_name[each.name, each.behavior], path) for each in choices)
    problems = workspace.problems
    return Evaluations(
        tuple(evaluations), best, problems.unranked_by_name(), problems.complete, problems.messages
    )


def _runs_to_play(
    workspace: Workspace, pool: WorkerPool, out: EpisodeFile | None, options: EvaluateOptions
) -> list[RunPolicy]:
    """Find the policies, and choose the time scale. What cannot play is recorded as unranked."""
    behavior = options["behavior"]
    # A build that does not start is found out before any policy is downloaded.
    pool.behaviors([behavior] if behavior else [])
    found = find_run_policies(workspace, pool, behavior, options["checkpoints"], companions=True)
    choose_time_scale(pool, found.runs, out.index.played_setups() if out else ())
    if out:
        found.refuse_unusable(out, pool.setup)
    return [each for each in found.runs if not _meets_own_opponent(workspace, pool, each)]


def _meets_own_opponent(workspace: Workspace, pool: WorkerPool, run: RunPolicy) -> bool:
    """Check whether a policy would play against another of its own run, and if so record it as unranked."""
    own = pool.behavior(run.behavior)
    opponents = [name for name in run.companions if own.opposes(pool.behavior(name))]
    if opponents:
        reason = (
            f"It would play against its own {opponents[0]}, so its reward would not tell how strong it is."
        )
        fix = f"Use `hubruns match`, in which each run's {own.name} meets the others' {opponents[0]}."
        workspace.problems.unranked.append(Unranked(run.policy.name, own.name, "self-play", reason, fix))
    return bool(opponents)


def _with_commands(
    choice: CheckpointChoice, choices: Sequence[CheckpointChoice], run_policy: RunPolicy, out: PathLike | None
) -> CheckpointChoice:
    """Add the commands that publish a checkpoint, with its episodes if they were kept.

    They also name the `choices` for the run's other behaviors, since a push sets every policy.
    """
    steps = checkpoint_steps(choice.file)
    if steps is None or (origin := run_policy.training.origin) is None:
        return choice
    files = [each.file for each in choices if each.name == choice.name and each.file != each.final]
    checkpoints = [str(steps)] if run_policy.training.is_only else files or [choice.file]
    episodes = None if out is None else os.fspath(out)
    return replace(choice, commands=tuple(push_commands(origin, checkpoints, episodes)))
