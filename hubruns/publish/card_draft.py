"""A card before it is written: its text and its pictures, for whichever README it goes into."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hubruns.core import limits
from hubruns.core.errors import BadFileError, RefusedError
from hubruns.core.evaluation import Evaluation
from hubruns.core.files import policy_name
from hubruns.core.options import PathLike
from hubruns.core.redaction import publishable
from hubruns.core.run import Run
from hubruns.parse import text
from hubruns.report.card.readme import README, our_results, splice
from hubruns.report.card.results import BehaviorKey, Subject, recorded_evaluations, results, tag_order
from hubruns.report.card.section import PICTURE, picture_names, section
from hubruns.report.charts.learning_curve import learning_curve_svg
from hubruns.report.escape import plain
from hubruns.results.episode_scores import EpisodeIndex
from hubruns.sources.policy_files import read_policy

if TYPE_CHECKING:
    from hubruns.publish.commit import Head


class Picture(NamedTuple):
    """A learning curve: its file's name, and the SVG."""

    name: str
    svg: bytes


# Gives the address under which a README shows a picture.
Link = Callable[[Picture], str]
# Gives the SHA-256 of one of a run's weight files, or None if it cannot be had.
PolicyHash = Callable[[Run, str], str | None]


class CardDraft:
    """The card of a `Subject`. Its pictures are drawn once, when they are first needed.

    `published` gives the evaluations on the card that the subject's repo has now.
    """

    def __init__(
        self,
        subject: Subject,
        policy_hash: PolicyHash,
        published: Callable[[], Sequence[Evaluation]] = tuple,
    ) -> None:
        self.subject = subject
        self._policy_hash = policy_hash
        self._published = cache(published)

    def add_evaluations(self, episodes: EpisodeIndex, notice: Callable[[str], None]) -> str | None:
        """Score the runs' policies by `episodes` for the card. If none gets a score, return the cause."""
        played, unscored = {}, []
        for key, file, sha256 in self.policies():
            if isinstance(found := episodes.evaluation(key.run, key.behavior, sha256), Evaluation):
                played[key] = replace(found, file=file)
            else:
                unscored.append(f"{file}: {found.reason}")
        self.subject = replace(self.subject, played=played)
        if not played:
            return " ".join(unscored) or "It has no policy file that can be read."
        for reason in unscored:
            notice(f"No evaluation counts for {reason}")
        return None

    def markdown(self, link: Link | None = None) -> str:
        """Return the card section with its markers. Without `link` it has no pictures, and none is drawn."""
        links = {key: link(picture) for key, picture in self._pictures.items()} if link else {}
        return section(self._with_earlier_evaluations(self.subject, self._published()), links)

    def files(self, readme: bytes, label: str) -> dict[str, bytes]:
        """Return the files to write by name: the pictures, and last `readme` with the card in it.

        Raises `RefusedError`, which calls the README `label`, if that cannot be edited safely.
        """
        return self._files(self.subject, readme, label, lambda picture: picture.name, tags=False)

    def files_in_repo(
        self, head: Head, readme: bytes, label: str, pr: bool = False, sends_run: bool = False
    ) -> dict[str, bytes]:
        """Do as `files` for a repo on the Hub, whose README also gets tags.

        The card's commands download that repo. So unless the commit also `sends_run`, a run from elsewhere
        has only the weights that are there.
        """
        repo = head.main
        runs = tuple(
            run
            if sends_run or (run.repo, run.revision) == (repo.id, repo.commit)
            else replace(run, weights=run.weights.intersection(repo.files))
            for run in self.subject.runs
        )
        subject = replace(self.subject, runs=runs, repo=repo.id, revision=None, private=repo.private)
        return self._files(subject, readme, label, partial(_picture_link, head, readme, pr), tags=True)

    def _files(self, subject: Subject, readme: bytes, label: str, link: Link, tags: bool) -> dict[str, bytes]:
        first = subject.runs[0]
        model = publishable(subject.repo.partition("/")[2] if subject.repo else first.run_id or first.name)
        behaviors = [plain(behavior.name) for run in subject.runs for behavior in tag_order(run)]
        links = {key: link(picture) for key, picture in self._pictures.items()}
        try:
            subject = self._with_earlier_evaluations(subject, recorded_evaluations(our_results(readme)))
            tagged = list(dict.fromkeys(behaviors)) if tags else []
            new = splice(readme, section(subject, links), results(subject), model, tagged)
        except BadFileError as error:
            raise RefusedError(*error.within(f"{label} ")) from None
        return {**{picture.name: picture.svg for picture in self._pictures.values()}, README: new}

    def _with_earlier_evaluations(self, subject: Subject, earlier: Sequence[Evaluation]) -> Subject:
        """Add those of an earlier card's evaluations whose policy is still the same file."""
        by_policy = {(each.behavior, each.sha256): each for each in earlier}
        kept = {
            key: replace(found, file=file)
            for key, file, sha256 in (self.policies() if earlier else ())
            if (found := by_policy.get((key.behavior, sha256)))
        }
        return replace(subject, played={**kept, **subject.played})

    def policies(self) -> Iterator[tuple[BehaviorKey, str, str]]:
        """Yield each behavior whose policy is known, with that file's path and hash."""
        for run in self.subject.runs:
            for behavior in run.behaviors:
                file = policy_name(behavior.name, run.weights)
                if file and (sha256 := self._policy_hash(run, file)):
                    yield BehaviorKey(run.name, behavior.name), file, sha256

    @cached_property
    def _pictures(self) -> dict[BehaviorKey, Picture]:
        """The learning curve of each behavior that has one."""
        names = picture_names(self.subject.runs)
        pictures = {}
        for run in self.subject.runs:
            for behavior in run.behaviors:
                if svg := learning_curve_svg(behavior):
                    key = BehaviorKey(run.name, behavior.name)
                    pictures[key] = Picture(names[key], svg)
        return pictures


def _picture_link(head: Head, readme: bytes, pull_request: bool, picture: Picture) -> str:
    """Choose the link by which a README on the Hub shows a picture.

    That is its address on the main branch, which also works in a copy of the README. In a pull request it is
    the bare name, because the main branch does not have the picture yet. A link that works is left as it is.
    """
    on_main = f"https://huggingface.co/{head.main.id}/resolve/main/{picture.name}"
    working = [picture.name, on_main] if picture.name in head.main.files else [picture.name]
    for link in working:
        if f"]({link})".encode() in readme and head.holds(picture.name, picture.svg):
            return link
    return picture.name if pull_request else on_main


def outdated_pictures(old_readme: bytes, files: Mapping[str, bytes]) -> list[str]:
    """List the generated pictures that the old README shows and the new one in `files` does not."""
    old, new = (set(PICTURE.findall(readme.decode())) for readme in (old_readme, files[README]))
    return sorted(old - new)


def read_readme(path: PathLike) -> bytes:
    """Read a local README, given its path or its folder. Return b"" if it does not exist."""
    readme = readme_path(path)
    try:
        return text.read(readme, limits.README_BYTES) if readme.exists() else b""
    except BadFileError as error:
        raise error.about(os.fspath(path)) from None


def readme_path(path: PathLike) -> Path:
    """Resolve a path to the README: the file itself, or README.md in a folder."""
    readme = Path(path).expanduser()
    return (readme / README if readme.is_dir() else readme).resolve()


def file_hash(path: Path) -> str | None:
    """Return the hash of a local policy, or None if it cannot be read."""
    try:
        return read_policy(path).sha256
    except BadFileError:
        return None
