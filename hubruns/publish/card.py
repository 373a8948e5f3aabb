"""A model card's section, and writing it to a local README or to the Hub."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, overload

from hubruns.boards.notebook import data_url
from hubruns.core.board import Unranked
from hubruns.core.errors import Message, RefusedError, UsageError
from hubruns.core.files import replace_file
from hubruns.core.options import CardOptions, PathLike
from hubruns.publish.card_draft import CardDraft, outdated_pictures, read_readme, readme_path
from hubruns.publish.card_sources import CardSources, repo_id
from hubruns.publish.written import Written
from hubruns.report.card.readme import README
from hubruns.results.named_files import read_episodes
from hubruns.sources.problems import Problems
from hubruns.sources.public import names_keywords, takes_options
from hubruns.sources.selection import Selection, Source, select

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hubruns.publish.commit import Destination, Head

_TITLE = "Add training results from the logs"


@dataclass(frozen=True)
class Card:
    """The card section of one repo or one local run. Nothing is written until `write` or `push`."""

    name: str
    _draft: CardDraft = field(repr=False)
    _sources: CardSources = field(repr=False)

    @property
    def markdown(self) -> str:
        """The section with its markers. It has no pictures, since those are files beside the README."""
        return self._draft.markdown()

    @names_keywords
    def diff(self, path: PathLike | None = None, repo: str | None = None, pr: bool = False) -> str:
        """Show the change that `write(path)` would make or, without a path, that `push(repo, pr)` would.

        Args:
            path: A local README, or the folder that holds it.
            repo: The repo to compare with, if that is not the card's own.
            pr: Compare with your open pull request, if there is one.

        Returns:
            The change to the README as `diff -u` gives it, or "" if there is none.
        """
        if path is not None:
            old = read_readme(path)
            return _unified_diff(old, self._draft.files(old, os.fspath(path))[README])
        from hubruns.publish.commit import read_head

        destination = self._destination(repo, pr)
        old, files = self._in_repo(read_head(self._sources.hub, destination), bool(repo), pr)
        return _unified_diff(old, files[README])

    @names_keywords
    def write(self, path: PathLike) -> Written:
        """Put the section and the results into a local README, and the pictures beside it.

        Args:
            path: The README, or the folder that holds it. The file is created if need be.

        Returns:
            Whether anything changed, and the path.
        """
        old = read_readme(path)
        return _write_beside(path, old, self._draft.files(old, os.fspath(path)))

    @names_keywords
    def push(self, repo: str | None = None, pr: bool = False) -> Written:
        """Commit the section, the results and the pictures to the Hub, with any tags that the repo lacks.

        Args:
            repo: The repo, if it is not the card's own. One of another environment is refused.
            pr: Open a pull request with the change, or update yours.

        Returns:
            Whether anything changed, and the URL of the commit or the pull request.
        """
        from hubruns.publish.commit import Change, commit

        def plan(head: Head) -> Change:
            old, files = self._in_repo(head, bool(repo), pr)
            return Change(files, outdated_pictures(old, files))

        destination = self._destination(repo, pr)
        return commit(self._sources.hub, destination, plan)

    def _repr_markdown_(self) -> str:
        return self._draft.markdown(lambda picture: data_url(picture.svg))

    def _in_repo(self, head: Head, named: bool, pr: bool) -> tuple[bytes, dict[str, bytes]]:
        """Return a repo's README, and the files of the card for it. A `named` repo need not be its own."""
        readme = head.read(README)
        draft = (self._sources.checked if named else self._sources.refreshed)(self._draft, head)
        return readme, draft.files_in_repo(head, readme, f"The README of {head.main.id}", pr)

    def _destination(self, repo: str | None, pr: bool) -> Destination:
        """Choose `repo`, or else the card's own. Raise UsageError if there is none."""
        # This imports huggingface_hub, which takes 0.4 s and which a local card does not need.
        from hubruns.publish.commit import Destination

        subject = self._draft.subject
        if repo:
            return Destination(repo_id(repo, "Give --repo as user/repo."), _TITLE, pull_request=pr)
        if subject.repo is None or subject.revision:
            what = "an earlier revision" if subject.revision else "a local run"
            raise UsageError(
                f"{self.name} is {what}.",
                Message("Name its README with --write FILE, or its repo with --repo."),
            )
        return Destination(subject.repo, _TITLE, pull_request=pr)


@dataclass(frozen=True)
class Cards(Sequence[Card]):
    """A sequence of cards, with what gave no run in `unranked` and the sources that failed in `errors`."""

    _cards: tuple[Card, ...]
    unranked: tuple[Unranked, ...] = ()
    complete: bool = True
    errors: tuple[str, ...] = ()

    @overload
    def __getitem__(self, index: int) -> Card: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Card]: ...

    def __getitem__(self, index: int | slice) -> Card | Sequence[Card]:
        return self._cards[index]

    def __len__(self) -> int:
        return len(self._cards)


@takes_options(CardOptions)
def card(*sources: Source, **options: Unpack[CardOptions]) -> Card:
    """Make the model-card section of one repo or one local run.

    Args:
        sources: As for `load`. They must select exactly one repo or local run.

    Returns:
        The card, which can be previewed, written to a README or pushed to the Hub.
    """
    found, problems = _make_cards(select(sources, options), options["evaluations"])
    problems.raise_errors()
    if len(found) != 1:
        raise UsageError(
            f"That selects {len(found)} repos or runs, and a card is of one.", "Name one of them."
        )
    return found[0]


@takes_options(CardOptions)
def cards(*sources: Source, **options: Unpack[CardOptions]) -> Cards:
    """Make the model-card sections of several repos or local runs.

    Args:
        sources: As for `load`.

    Returns:
        A card for each repo, with all its runs, and one for each local run.
    """
    found, problems = _make_cards(select(sources, options), options["evaluations"])
    if not found:
        problems.raise_errors()
    return Cards(found, problems.unranked_by_name(), problems.complete, problems.messages)


def _make_cards(
    selection: Selection, evaluations: PathLike | Sequence[PathLike] | None
) -> tuple[tuple[Card, ...], Problems]:
    """Make a card for each selected repo or local run. `evaluations` are paths of episode files."""
    sources = CardSources(selection, read_episodes(evaluations, selection.notice) if evaluations else None)
    drafts, problems = sources.drafts()
    return tuple(Card(name, draft, sources) for name, draft in drafts.items()), problems


def _unified_diff(old: bytes, new: bytes) -> str:
    """Return the change between two READMEs in the format of `diff -u`."""
    lines = difflib.unified_diff(
        old.decode().splitlines(), new.decode().splitlines(), README, README, lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def _write_beside(path: PathLike, old: bytes, files: Mapping[str, bytes]) -> Written:
    """Write the changed `files` next to the README at `path`, and delete pictures that only `old` shows.

    Files are written in the order given, which has the README last. Raises `RefusedError` on failure.
    """
    readme = readme_path(path)
    wanted = {readme if name == README else readme.with_name(name): data for name, data in files.items()}
    try:
        changed = [file for file, data in wanted.items() if not file.exists() or file.read_bytes() != data]
        for file in changed:
            replace_file(file, wanted[file])
        for name in outdated_pictures(old, files):
            readme.with_name(name).unlink(missing_ok=True)
    except OSError as error:
        raise RefusedError(f"{path} cannot be written: {error.strerror}.", "Check the path.") from error
    return Written(bool(changed), os.fspath(path))
