"""Building card drafts for a selection, and checking them against the repo that they are pushed to."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING

from hubruns.analyze.fingerprints import identify
from hubruns.core import limits
from hubruns.core.errors import BadFileError, HubrunsError, Message, RefusedError, UsageError
from hubruns.core.evaluation import Evaluation
from hubruns.core.files import policy_name
from hubruns.core.hashes import sha256
from hubruns.core.repo import MISSING_FILE, Listing
from hubruns.core.run import Behavior, Run
from hubruns.parse.mlagents.file_names import folder_of, name_of
from hubruns.parse.mlagents.layout import find_runs
from hubruns.parse.onnx_external import join_external_data
from hubruns.publish.card_draft import CardDraft, file_hash
from hubruns.publish.earlier_run import check_environment
from hubruns.report.card.readme import README, our_results
from hubruns.report.card.results import BehaviorKey, Subject, folder_in_repo, recorded_evaluations
from hubruns.results.episode_scores import EpisodeIndex
from hubruns.sources.addresses import as_hub_url, hub_source
from hubruns.sources.commits import StoredCommit
from hubruns.sources.policies import policy_sha256
from hubruns.sources.problems import Problems
from hubruns.sources.runs import whole_runs
from hubruns.sources.selected import SelectedRun
from hubruns.sources.selection import Selection
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.hub.connection import Connection
    from hubruns.publish.commit import Head


def repo_id(given: str, fix: str) -> str:
    """Parse a Hub id or URL into `user/repo`. Anything else, or a revision, raises `UsageError`."""
    source = hub_source(given)
    if source is None or source.revision:
        raise UsageError(f"{given} is not a Hub id.", fix)
    return source.repo


def _policy_steps(behavior: Behavior) -> int | None:
    """Return the step of the checkpoint that is the behavior's policy, or None for the final policy."""
    return behavior.earlier_policy.checkpoint.steps if behavior.earlier_policy else None


def _other_policy(
    ours: tuple[Run, Behavior], theirs: tuple[Run, Behavior] | None, digest: str | None, in_repo: set[str]
) -> str | None:
    """Say what a repo's policy is, if that is known not to be the policy of our behavior.

    `digest` is the hash of ours, and `in_repo` are those of the repo's. Without ours, the logs decide.
    """
    if digest in in_repo:
        return None
    if theirs and in_repo:
        trainings = {identify(*each).training for each in (ours, theirs)}
        if len(trainings - {None}) > 1:
            return "from another training"
    if theirs and (steps := _policy_steps(theirs[1])) != _policy_steps(ours[1]):
        return "the final one" if steps is None else f"the checkpoint of step {steps:,}"
    return "a different file" if digest and in_repo else None


def _policy_hashes(head: Head, folder: str, behavior: str) -> set[str]:
    """Hash a behavior's policy in a `folder` of a repo or, if that has none, in each of its other folders."""
    names = defaultdict(list)
    for path in head.listing.files:
        names[folder_of(path)].append(name_of(path))
    policies = {place: name for place in names if (name := policy_name(behavior, names[place]))}

    def read(place: str, name: str) -> bytes:
        return head.read(posixpath.join(place, name), limits.POLICY_BYTES)

    return {
        sha256(join_external_data(read(place, policies[place]), partial(read, place)))
        for place in ([folder] if folder in policies else policies)
    }


class CardSources:
    """Builds the cards of one call. They share one connection, so the account is looked up only once.

    `episodes` are those in the user's episode files, if any were given.
    """

    def __init__(self, selection: Selection, episodes: EpisodeIndex | None = None) -> None:
        self._selection = selection
        self._episodes = episodes
        self._last_read: tuple[Listing, dict[str, CardDraft], Problems] | None = None

    @cached_property
    def hub(self) -> Connection:
        """The connection for writing. It is made on first use, because a local card needs none."""
        # The Hub client takes 0.17 s to import, and a local card needs none.
        from hubruns.hub.connection import Connection

        if self._selection.offline:
            raise UsageError(
                "The Hub cannot be read or written offline.",
                Message("Run without --offline, or use --write."),
            )
        return Connection(self._selection.notice)

    def drafts(self) -> tuple[dict[str, CardDraft], Problems]:
        """Build a draft for each selected repo and local run, by name, and return the problems met too.

        Raises `HubrunsError` if evaluations were given and none is of any draft's policy.
        """
        drafts, problems = self._read(self._selection)
        notice = self._selection.notice
        if self._episodes and drafts:
            unplayed = [
                f"{name}: No evaluation counts for the policy that it has now. {cause}"
                for name, draft in drafts.items()
                if (cause := draft.add_evaluations(self._episodes, notice))
            ]
            if len(unplayed) == len(drafts):
                fix = (
                    "Play it with `hubruns evaluate RUN --build PATH --out FILE`, or leave out --evaluations."
                )
                raise HubrunsError(unplayed[0], Message(fix))
            for message in unplayed:
                notice(message)
        return drafts, problems

    def runs_in(self, listing: Listing) -> Sequence[Run]:
        """Read the runs on a repo's main branch. Raises `HubrunsError` if its logs cannot be fetched."""
        if not find_runs(listing.files):
            return []
        if self._last_read is None or self._last_read[0] != listing:
            self._last_read = listing, *self._read(replace(self._only(listing.id), events=True))
        _, drafts, problems = self._last_read
        problems.raise_errors()
        return [run for each in drafts.values() for run in each.subject.runs]

    def refreshed(self, draft: CardDraft, head: Head) -> CardDraft:
        """Return `draft`, or a new one if the repo has had a commit since, which may hold a newer run."""
        if head.main.commit == draft.subject.runs[0].revision:
            return draft
        drafts, problems = self._read(self._only(head.main.id))
        problems.raise_errors()
        if not drafts:
            raise RefusedError(f"{head.main.id} no longer holds a run.", "Upload one with `hubruns push`.")
        (newer,) = drafts.values()
        notice = self._selection.notice
        if self._episodes and newer.add_evaluations(self._episodes, notice) and draft.subject.played:
            notice(f"{head.main.id} has a new policy, of which there is no evaluation.")
        return newer

    def checked(self, draft: CardDraft, head: Head) -> CardDraft:
        """Return `draft`, unless the repo is of another environment or policy. Raises `RefusedError`."""
        repo, subject = head.main.id, draft.subject
        if (subject.repo, subject.runs[0].revision) == (repo, head.main.commit):
            return draft
        if subject.repo != repo:
            check_environment(head.main, subject.runs, self.runs_in)
        try:
            theirs = {
                (folder_in_repo(r), b.name): (r, b) for r in self.runs_in(head.main) for b in r.behaviors
            }
        except HubrunsError:
            theirs = {}
        hashes = {key: digest for key, _, digest in draft.policies()}
        for run in subject.runs:
            for behavior in run.behaviors:
                folder = folder_in_repo(run)
                which = _other_policy(
                    (run, behavior),
                    theirs.get((folder, behavior.name)),
                    hashes.get(BehaviorKey(run.name, behavior.name)),
                    _policy_hashes(head, folder, behavior.name),
                )
                if which:
                    raise RefusedError(
                        f"The policy of {repo} is {which}, so this card is not of it.",
                        f"Run `hubruns card {repo} --push`, or replace the policy with `hubruns push`.",
                    )
        return draft

    def _only(self, repo: str) -> Selection:
        """Narrow the selection to one repo, keeping its other options."""
        return replace(
            self._selection,
            sources=(as_hub_url(repo),),
            envs=(),
            authors=(),
            tags=(),
            from_file=None,
            columns=(),
        )

    def _read(self, selection: Selection) -> tuple[dict[str, CardDraft], Problems]:
        """Read a selection's runs, and group them into a draft for each repo or local run."""
        drafts = {}
        with Workspace(selection) as workspace:
            runs = whole_runs(workspace, Run, every_behavior=True, for_cards=True)
            for name, group in groupby(runs, key=lambda run: run.commit.name if run.commit else run.name):
                found = {run.name: run for run in group}
                commit = next(iter(found.values())).commit
                subject = Subject(
                    runs=tuple(run.content for run in found.values()),
                    repo=commit.record.id if commit else None,
                    revision=commit.commit if commit and commit.revision else None,
                    private=bool(commit and commit.record.private),
                )
                drafts[name] = CardDraft(
                    subject,
                    partial(self._policy_hash, found),
                    partial(self._published_evaluations, commit),
                )
        return drafts, workspace.problems

    def _published_evaluations(self, commit: StoredCommit | None) -> list[Evaluation]:
        """Download the evaluations recorded on a repo's card. A repo without a policy has none that count."""
        if commit is None or not commit.snapshot.weights:
            return []
        # The Hub client takes 0.17 s to import, and a local card needs none.
        from hubruns.hub.download import Downloader

        try:
            with closing(Downloader(self.hub)) as downloader:
                readme = downloader.read((commit.record.id, commit.commit, README), limits.README_BYTES)
            return recorded_evaluations(our_results(readme))
        except HubrunsError as error:
            if not (isinstance(error, BadFileError) and error.code == MISSING_FILE):
                why = "is not read offline" if self._selection.offline else "could not be read"
                self._selection.notice(
                    f"{commit.name}: Its README {why}, so any played score on it is left out here."
                )
            return []

    def _policy_hash(self, found: dict[str, SelectedRun[Run]], run: Run, file: str) -> str | None:
        """Return the SHA-256 of a run's weight `file`, from disk or the Hub, or None if unknown."""
        commit, files = found[run.name].commit, found[run.name].files
        if commit is None:
            return file_hash(files.root / files.layout.path(file)) if files else None
        with Workspace(self._selection) as workspace:
            return policy_sha256(workspace, commit, f"{folder_in_repo(run)}/{file}".lstrip("/"))
