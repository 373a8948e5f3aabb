"""Reading the episode and match files that the user named, from disk or from a URL."""

from __future__ import annotations

import hashlib
import os
import posixpath
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from hubruns.analyze.metric import MATCH_ELO
from hubruns.core import limits
from hubruns.core.board import Rules
from hubruns.core.errors import BadFileError, HubrunsError, Message, OutageError, OverLimitError, UsageError
from hubruns.core.match import NamedMatchFile, Refusal
from hubruns.core.options import PathLike
from hubruns.core.redaction import publishable
from hubruns.parse import text
from hubruns.parse.tables.sheet import Sheet
from hubruns.results.episode_file import parse_episodes
from hubruns.results.episode_scores import EpisodeIndex
from hubruns.results.match_rows import MatchColumns, parse_matches
from hubruns.results.refusals import REFUSALS_ENDING, parse_refusals, read_refusals
from hubruns.sources.workspace import Workspace


def file_name(source: PathLike) -> str:
    """Return the last part of a path or URL, since the rest may name a home folder or hold a token."""
    return Path(urlsplit(str(source)).path if _is_url(source) else source).name


def match_file_names(sources: Sequence[PathLike]) -> list[str]:
    """Return each `file_name`, telling files of the same name apart by a number."""
    names, seen = [], Counter[str]()
    for name in map(file_name, sources):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def read_match_files(
    workspace: Workspace, sources: Sequence[PathLike], columns: MatchColumns, rules: Rules
) -> list[NamedMatchFile]:
    """Read each file's matches and refusals. A copy of an earlier file is left out, with a notice."""
    selection = workspace.selection
    need_times, need_dates = rules.metric == MATCH_ELO.name, selection.before is not None
    files = []
    name_by_content: dict[bytes, str] = {}
    for source, name in zip(sources, match_file_names(sources), strict=True):
        try:
            data = _content(source, "--matches", limits.MATCH_BYTES, workspace)
            if (earlier := name_by_content.setdefault(hashlib.sha256(data).digest(), name)) != name:
                selection.notice(f"{name} is the same file as {earlier}, so its matches count once.")
                continue
            sheet = Sheet(data, name, encoding=selection.encoding, notice=selection.notice)
            file = parse_matches(sheet, columns, need_times, need_dates, timezone=selection.timezone)
        except BadFileError as error:
            raise error.about(name) from None
        except HubrunsError as error:
            raise type(error)(*error.within(f"{publishable(name)}: ")) from None
        if need_dates and file.times is None:
            selection.notice(f"{name} has no times, so --before leaves all its matches in.")
        refusals = _refusals(source, selection.notice, workspace) if file.details else ()
        files.append(NamedMatchFile(name, file, refusals))
    if need_times and len(files) > 1 and any(file.matches.dates is None for file in files):
        selection.notice("Not all match files have dates, so the running Elo takes them in the order given.")
    return files


def read_episodes(
    paths: PathLike | Sequence[PathLike], notice: Callable[[str], None], workspace: Workspace | None = None
) -> EpisodeIndex:
    """Read and index one episode file or several, with their refusals. With a `workspace` they may be URLs.

    Raises HubrunsError for a file that has rows, but no usable one.
    """
    index = EpisodeIndex(notice)
    for source in paths if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths]:
        try:
            content = _content(source, "--evaluations", limits.EPISODE_FILE_BYTES, workspace)
            batches = parse_episodes(content, file_name(source), notice)
            if not batches and len(content.strip().splitlines()) > 1:
                raise BadFileError("has no usable episode.", "Write one with `hubruns evaluate --out`.")
        except BadFileError as error:
            raise error.about(file_name(source) if _is_url(source) else str(source)) from None
        index.add(batches, _refusals(source, notice, workspace))
    return index


def _content(source: PathLike, flag: str, most_bytes: int, workspace: Workspace | None) -> bytes:
    """Read the path that `flag` names, or download its URL if the workspace is online."""
    if not _is_url(source):
        return text.read(Path(source).expanduser(), most_bytes)
    if not workspace or not workspace.syncer:
        raise UsageError(
            Message(f"{flag} names a URL, which cannot be read {'offline' if workspace else 'here'}."),
            "Save the file, and give its path.",
        )
    return workspace.syncer.downloader.read_url(os.fspath(source), most_bytes)


def _refusals(
    source: PathLike, notice: Callable[[str], None], workspace: Workspace | None
) -> tuple[Refusal, ...]:
    """Read the refusals beside a file or a URL. Raise OutageError if the server does not say."""
    if not _is_url(source):
        return read_refusals(Path(source).expanduser(), notice)
    address = urlsplit(str(source))
    beside = address._replace(path=posixpath.splitext(address.path)[0] + REFUSALS_ENDING).geturl()
    name = publishable(file_name(beside))
    try:
        content = _content(beside, "", limits.MATCH_BYTES, workspace)
    except OutageError as error:
        raise OutageError(*error.within(f"{name}: ")) from None
    except OverLimitError as error:
        raise error.about(name) from None
    except HubrunsError:
        # Most files have none, but a signed link opens only the one file that it was made for.
        if address.query:
            notice(f"That link gives no {name}. If there is one, save both files, and give the path.")
        return ()
    return parse_refusals(name, content, notice)


def _is_url(source: PathLike) -> bool:
    return isinstance(source, str) and source.startswith(("http://", "https://"))
