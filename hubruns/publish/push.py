"""`hubruns.push`, which uploads a run with its card in one commit, in place of the repo's earlier run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, cast

from hubruns.analyze.checkpoints import at_policy
from hubruns.core import limits
from hubruns.core.errors import HubrunsError, Message, RefusedError, UsageError
from hubruns.core.evaluation import Evaluation
from hubruns.core.files import policy_name
from hubruns.core.options import EvaluateOptions, PathLike, PushOptions, SelectionOptions, options_of
from hubruns.core.run import Run
from hubruns.core.wording import counted
from hubruns.hub import writes
from hubruns.parse.arguments import names
from hubruns.parse.mlagents.layout import find_runs
from hubruns.play.evaluate import evaluate
from hubruns.publish.card_draft import CardDraft, file_hash, outdated_pictures
from hubruns.publish.card_sources import CardSources, repo_id
from hubruns.publish.checkpoint_choice import BEST, choose_checkpoints, keep_published_checkpoint
from hubruns.publish.commit import Change, Destination, Head, UploadProgress, commit, read_head
from hubruns.publish.earlier_run import (
    check_environment,
    check_library,
    check_policies_kept,
    lower_scores,
    outdated_files,
    top_runs,
)
from hubruns.publish.run_folder import CONFIG_JSON, open_run_folder
from hubruns.publish.staging import StagedRun
from hubruns.publish.written import LeftOutFile, Pushed, PushedFile
from hubruns.report import phrases
from hubruns.report.card.readme import README, our_results
from hubruns.report.card.results import Subject, played_score, recorded_evaluations
from hubruns.report.escape import plain
from hubruns.results.episode_scores import EpisodeIndex
from hubruns.results.named_files import read_episodes
from hubruns.sources.public import takes_options
from hubruns.sources.selection import select

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_options(PushOptions)
def push(folder: PathLike, repo: str, **options: Unpack[PushOptions]) -> Pushed:
    """Upload a run and its card in one commit, in place of the repo's earlier run. The folder is not changed.

    Args:
        folder: The run's folder, such as `results/Huggy`.
        repo: The repo's id or URL. It is created if it does not exist.

    Returns:
        The commit's URL, the files that were added and removed, and what the author should know.

    Raises:
        HubrunsError: The folder or the repo is not fit for it, or the Hub refused. Nothing was committed.
    """
    selection = select((), cast(SelectionOptions, options))
    name = repo_id(repo, "Give the repo as user/repo, after the folder.")
    if selection.offline:
        raise UsageError("A run cannot be pushed offline.", "Unset HF_HUB_OFFLINE.")
    if options["build"] is not None and options["evaluations"]:
        cause = Message("--build and --evaluations both give the card's played score.")
        raise UsageError(cause, "Use one of them.")
    sources = CardSources(selection)
    try:
        run_folder = open_run_folder(folder, names(options["include"]))
        with TemporaryDirectory(prefix="hubruns-push-") as scratch:
            staged = StagedRun(run_folder, Path(scratch, "run"), options["as_is"])
            pushing = _RunPush(sources, staged, name, options["private"])
            if options["build"] is not None:
                pushing.check(for_writing=not options["dry_run"])
            episode_index = _choose_and_evaluate_policy(
                staged, options, cache(pushing.read_head), Path(scratch, "episodes.csv")
            )
            if episode_index and (why := pushing.draft.add_evaluations(episode_index, selection.notice)):
                raise RefusedError(
                    f"No evaluation counts for the policy that would be published. {why}",
                    Message("Run the same push with --build PATH in place of --evaluations, which plays it."),
                )
            watcher = options["progress"] if callable(options["progress"]) else selection.draws_bars
            return pushing.preview() if options["dry_run"] else pushing.send(watcher)
    except OSError as error:
        raise HubrunsError(
            f"{error.filename or folder} cannot be read: {error.strerror}.",
            "Check its permissions and the disk.",
        ) from None


class _RunPush:
    """The upload of one staged run to one repo.

    `private` applies only if the repo is created. `sources` reads the runs that it already holds.
    """

    def __init__(self, sources: CardSources, staged: StagedRun, repo: str, private: bool) -> None:
        self._hub = sources.hub
        self._read_runs = sources.runs_in
        self._staged = staged
        behaviors = plain(", ".join(behavior.name for behavior in staged.run.behaviors))[:100]
        self._destination = Destination(
            repo, f"Upload a run of {behaviors}, with its card", create=True, private=private
        )
        self._planned: Pushed | None = None

    @cached_property
    def draft(self) -> CardDraft:
        """The card of the staged run. It is made on first use, after any checkpoint has been chosen."""
        files = self._staged.files
        return CardDraft(Subject((self._staged.run,)), lambda _, file: file_hash(files[file]))

    def read_head(self) -> Head:
        """Read the repo as it is now."""
        return read_head(self._hub, self._destination)

    def check(self, for_writing: bool) -> None:
        """Raise now whatever is known to refuse the push, so that no time is spent on an evaluation first."""
        if for_writing:
            self._refuse_leaks()
            writes.require_writable(self._hub, self._destination.repo)
        self._refuse_if_unfit(self.read_head())

    def preview(self) -> Pushed:
        """Return what `send` would do. Nothing is written, and a public repo needs no token."""
        head = self.read_head()
        self._plan(head)
        assert self._planned is not None
        refusals = [f"The push itself would be refused. {error}" for error in self._staged.refusals()]
        notes = (*self._planned.notes, *refusals, *self._access(head))
        return replace(self._planned, dry_run=True, notes=notes)

    def send(self, progress: UploadProgress) -> Pushed:
        """Make the commit, or none if the repo has the run and its card already."""
        self._refuse_leaks()
        written = commit(self._hub, self._destination, self._plan, progress=progress)
        assert self._planned is not None
        done = replace(self._planned, changed=written.changed, where=written.where)
        # If another push of the same run won a race, what was planned here was not needed.
        return done if written.changed else replace(done, added=(), removed=(), lower_scores=())

    def _plan(self, head: Head) -> Change:
        """Compute the commit for the repo's current head, and keep its description in `_planned`.

        It is called again if someone else commits first. Raises `RefusedError` if the run does not belong
        there.
        """
        self._refuse_if_unfit(head)
        staged, run = self._staged, self._staged.run
        in_repo = head.read(README)
        card = self._card(head, in_repo or staged.readme, in_repo=bool(in_repo))
        earlier, notes = self._earlier_run(head)
        behaviors = [behavior.name for each in (run, *earlier) for behavior in each.behaviors]
        removed = outdated_files(head.listing.files, staged.files, behaviors)
        check_policies_kept(head.main.id, [each.name for each in run.behaviors], staged.files, removed)
        removed += outdated_pictures(in_repo, card)
        wanted = Change(
            {**dict(sorted(staged.files.items())), **card}, removed, staged.folder.check_unchanged
        )
        change = head.still_needed(wanted)
        # After a lost reply the repo is found complete, and what was planned before is what has been done.
        if change or self._planned is None:
            played = (_evaluations(in_repo), _evaluations(card[README]))
            commit_id = head.listing.commit or ""
            self._planned = Pushed(
                repo=head.main.id,
                where=head.url,
                changed=bool(change),
                dry_run=False,
                created=head.created,
                private=head.main.private,
                added=tuple(
                    PushedFile(path, writes.size_of(content), path in head.listing.files)
                    for path, content in sorted(change.files.items())
                ),
                removed=tuple(sorted(change.removed)),
                left_out=(*staged.left_out, *self._unused_readme(head, in_repo, card[README])),
                personal=staged.personal,
                lower_scores=tuple(lower_scores(earlier, run, *played, commit_id)) if change else (),
                notes=(
                    *staged.notes,
                    *self._scores(played[1]),
                    *notes,
                    *_replaced_checkpoints(earlier, run),
                    *self._notes(head, *played),
                ),
            )
        return change

    def _refuse_leaks(self) -> None:
        """Raise `RefusedError` if a file to send holds a token or a home path."""
        if refusal := next(self._staged.refusals(), None):
            raise refusal

    def _refuse_if_unfit(self, head: Head) -> None:
        """Refuse if the folder has changed, or the repo has the wrong visibility, library or environment."""
        self._staged.folder.check_unchanged()
        if self._destination.private and not head.main.private:
            raise RefusedError(
                Message("{} exists and is public, and --private only applies to a new repo.", head.main.id),
                f"Make it private at {head.url}/settings, or name a new repo.",
            )
        check_library(head.listing, head.read(README), head.read(CONFIG_JSON, limits.JSON_BYTES))
        check_environment(head.listing, [self._staged.run], self._read_runs)

    def _card(self, head: Head, readme: bytes, in_repo: bool) -> dict[str, bytes]:
        """Render the card into `readme`, and return it and its pictures by path.

        `in_repo` says whether `readme` is the repo's or the folder's, so that an error names the right one.
        """
        label = f"The README of {head.main.id}" if in_repo else str(self._staged.folder.path / README)
        return self.draft.files_in_repo(head, readme, label, sends_run=True)

    def _earlier_run(self, head: Head) -> tuple[Sequence[Run], list[str]]:
        """Read the run in the repo's top folder, if any. On failure return none, and a note that says why."""
        try:
            return top_runs(self._read_runs(head.listing)), []
        except HubrunsError as error:
            return [], [f"The earlier run could not be read, so the scores were not compared. {error.cause}"]

    def _unused_readme(self, head: Head, in_repo: bytes, new: bytes) -> Iterator[LeftOutFile]:
        """Yield the folder's README as left out, if the repo has its own and the two give different cards."""
        if not (in_repo and self._staged.readme):
            return
        try:
            if self._card(head, self._staged.readme, in_repo=False)[README] == new:
                return
        except RefusedError:
            pass
        yield LeftOutFile(
            README, "The repo has a README of its own, which gets the card. Edit your text there."
        )

    def _scores(self, played: Sequence[Evaluation]) -> Iterator[str]:
        """Yield a sentence with the card's headline score for each behavior, unless it is in doubt."""
        run = self._staged.run
        evaluations = {each.behavior: each for each in played}
        for behavior in map(at_policy, run.behaviors):
            gives = f"The card gives {behavior.name}"
            if evaluation := evaluations.get(behavior.name):
                score, basis = played_score(evaluation), counted(evaluation.episodes, "evaluation episode")
            elif behavior.elo is not None:
                yield f"{gives} a training ELO of {behavior.elo:.0f}."
                continue
            elif behavior.score and not phrases.score_doubt(run, behavior):
                score, basis = behavior.score, phrases.score_basis(behavior.score)
            else:
                continue
            formatted = phrases.score_text(score)
            yield f"{gives} a mean {phrases.reward_name(score)} of {formatted} over {basis}."

    def _access(self, head: Head) -> Iterator[str]:
        """Yield, for a dry run, any reason to expect that the token will not allow the push."""
        if not self._hub.logged_in:
            yield "The push itself needs a token. Run `hf auth login`, or set HF_TOKEN."
            return
        try:
            account = self._hub.account()
        except HubrunsError as error:
            yield f"The token could not be checked. {error.cause}"
            return
        owner = head.main.id.partition("/")[0]
        if account.read_only:
            yield "Your token may only read, so the push itself would be refused."
        elif owner.casefold() != account.name.casefold():
            yield (
                f"You are logged in as {account.name}, so the push itself would be refused unless {owner} "
                "is an organisation that you may write to."
            )

    def _notes(self, head: Head, before: Sequence[Evaluation], after: Sequence[Evaluation]) -> Iterator[str]:
        """Yield notes on missing policies, dropped evaluations, findings, and other runs in the repo.

        `before` and `after` are the evaluations on the old and the new card.
        """
        run = self._staged.run
        for behavior in run.behaviors:
            if policy_name(behavior.name, run.weights) is None:
                yield (
                    f"The folder has no {behavior.name}.onnx, which viewers and leagues look for. "
                    "Push again with --checkpoint best, or with a checkpoint's steps."
                )
            elif behavior.has_unknown_policy:
                yield f"{behavior.name}: {phrases.UNKNOWN_POLICY} Push with --build to measure it."
            elif (policy := behavior.earlier_policy) and policy.is_leftover:
                yield f"{phrases.policy_origin(policy)} So the card gives it no training score."
        for behavior_name in sorted({e.behavior for e in before} - {e.behavior for e in after}):
            yield (
                f"The card's played score for {behavior_name} was of the earlier policy, so it is dropped. "
                "Push with --build to measure the new one."
            )
        for finding in run.findings:
            if finding.severity != "note":
                about = f" about {finding.behavior}" if finding.behavior else ""
                yield f"Warning{about}: {finding.message} {finding.advice}".strip()
        if others := [layout.name for layout in find_runs(head.listing.files) if layout.name]:
            yield f"The repo also has runs in subfolders, which are kept: {', '.join(others[:5])}."
        if not head.exists and not self._hub.logged_in:
            yield "You are not logged in, so a private repo of this name would not have been seen."


def _evaluations(readme: bytes) -> list[Evaluation]:
    """Parse the evaluations that a README's card records."""
    return recorded_evaluations(our_results(readme))


def _replaced_checkpoints(earlier: Sequence[Run], run: Run) -> Iterator[str]:
    """Yield a note for each behavior whose published checkpoint gives way to the final policy of its run."""
    published = {
        b.name: b.earlier_policy.checkpoint for each in earlier for b in each.behaviors if b.earlier_policy
    }
    for behavior in run.behaviors:
        checkpoint = published.get(behavior.name)
        if checkpoint and checkpoint in behavior.checkpoints and not behavior.earlier_policy:
            yield (
                f"The repo had {checkpoint.file} as the policy of {behavior.name}, and this push "
                f"replaces it with the final one. Add --checkpoint {checkpoint.file} to keep it."
            )


def _choose_and_evaluate_policy(
    staged: StagedRun, options: PushOptions, read_head: Callable[[], Head], episode_file: Path
) -> EpisodeIndex | None:
    """Put the checkpoint that `options` ask for in the policy's place, and return the episodes that score it.

    Where they ask for none, a checkpoint that the repo has as its policy may stay.

    With `build`, this plays them: the checkpoints before choosing "best", or else the policy once chosen.
    With `evaluations`, it reads them from those files. With neither, it returns None.
    """
    plays, given = options["build"] is not None, options["checkpoint"]
    wanted = [given] if isinstance(given, int | str | os.PathLike) else given or ()
    episode_index = (
        read_episodes(options["evaluations"], staged.notes.append) if options["evaluations"] else None
    )
    if plays and BEST in wanted:
        episode_index = _play(staged, options, episode_file, checkpoints=True)
    chosen: dict[str, str | None] = {}
    for each in wanted:
        found = choose_checkpoints(staged, each, options["behavior"], episode_index)
        chosen |= {behavior: file or chosen.get(behavior) for behavior, file in found.items()}
    for behavior in [each.name for each in staged.run.behaviors]:
        if behavior not in chosen:
            keep_published_checkpoint(staged, behavior, read_head)
        elif file := chosen[behavior]:
            staged.use_checkpoint(behavior, file)
    staged.refuse_discarded_policy()
    if plays and episode_index is None:
        episode_index = _play(staged, options, episode_file, checkpoints=False)
    return episode_index


def _play(staged: StagedRun, options: PushOptions, out: Path, checkpoints: bool) -> EpisodeIndex:
    """Evaluate the staged run into the episode file `out`, and read that back."""
    shared: dict[str, Any] = {
        key: value for key, value in options.items() if key in options_of(EvaluateOptions)
    }
    played = evaluate(staged.path, **shared, out=out, checkpoints=checkpoints)
    if not played.evaluations:
        why = " ".join([*played.errors, *(f"{each.reason} {each.fix}" for each in played.unranked)])
        raise RefusedError(
            f"The policy could not be played, so nothing was pushed. {why}".strip(),
            Message("Leave out --build to push it with its training score."),
        )
    staged.notes += [f"Not played: {each.reason}" for each in played.unranked]
    return read_episodes(out, staged.notes.append)
