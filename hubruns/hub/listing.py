"""Reading from the Hub's API: repos, their files and commits, and the scores in their model cards.

`HfApi.list_models` and its other paged calls have no timeout, hide the quota headers, cannot go on
from a failed page and end at the first entry that they cannot parse. So the calls are made here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, Literal, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from requests import Response

from hubruns.core import limits
from hubruns.core.errors import HubrunsError, OutageError, RepoError, TokenError
from hubruns.core.hashes import blob_hash, is_hash
from hubruns.core.repo import Claim, FileHash, Listing, without_lone_surrogates
from hubruns.core.run import HUGE, PlayedScore
from hubruns.hub.connection import Connection
from hubruns.hub.replies import RETRY_LATER

T = TypeVar("T")
RepoKind = Literal["model", "space"]

_EXPAND = (
    *("sha", "siblings", "tags", "model-index"),
    *("createdAt", "lastModified", "private", "gated", "disabled"),
)
# An id becomes a folder's name and part of a URL. It may hold `--`, though the client refuses that.
_ID = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}|\w(?!.*--)[\w.-]{0,95}", re.ASCII)
_NEXT_PAGE = re.compile(r'<([^>]*)>[^<]*\brel="?next\b')
_PATHS_PER_CALL = 100
_NO_SUCH_REPO = "huggingface/hubruns-token-check"


# The structs below are the parts of the API's JSON that we read.
class _Named(msgspec.Struct):
    id: str


class _LargeFile(msgspec.Struct):
    sha256: str


class _File(msgspec.Struct, rename="camel"):
    rfilename: str
    size: int | None = None
    blob_id: str | None = None
    lfs: _LargeFile | None = None


class _Model(msgspec.Struct, rename="camel"):
    id: str
    sha: str | None = None
    siblings: list[_File] | None = None
    tags: list[Any] | None = None
    model_index: Any = msgspec.field(default=None, name="model-index")
    created_at: datetime | None = None
    last_modified: datetime | None = None
    private: bool | None = None
    gated: bool | str | None = None
    disabled: bool | None = None
    sdk: str | None = None


class _Commit(msgspec.Struct):
    id: str
    date: datetime


class _PathInfo(msgspec.Struct, rename="camel"):
    path: str
    last_commit: _Commit | None = None


class _Discussion(msgspec.Struct):
    num: int
    title: str


class _Discussions(msgspec.Struct):
    discussions: list[_Discussion]


def list_repos(hub: Connection, tags: Sequence[str], author: str | None = None) -> Iterator[Listing]:
    """Yield the repos that have all of `tags`. Raises `OutageError` if a page cannot be fetched.

    The Hub matches `author` by letter case. An entry that cannot be read is left out, with a notice.
    """
    query = {"filter": tags, "expand": _EXPAND, **({"author": author} if author else {})}
    for entry in _search(hub, query, msgspec.Raw):
        try:
            yield _to_listing(msgspec.json.decode(entry, type=_Model))
        except (msgspec.DecodeError, ValueError, RecursionError):
            found = re.search(rb'"id"\s*:\s*"([ -!#-~]{1,200})"', bytes(entry))
            name = found[1].decode() if found else "One repo"
            hub.notice(f"{name} is left out, because its entry in the Hub's listing cannot be read.")


def list_authors(hub: Connection, tags: Sequence[str]) -> set[str]:
    """List the owners of the repos that have all of `tags`, as the Hub spells them."""
    return {entry.id.partition("/")[0] for entry in _search(hub, {"filter": tags, "expand": "sha"}, _Named)}


def describe(hub: Connection, repo: str, revision: str | None = None) -> Listing:
    """Describe one repo at a revision, or at its main branch. A renamed repo has its new id."""
    at = f"/revision/{quote(revision, safe='')}" if revision else ""
    path = f"/api/models/{quote(repo)}{at}?{urlencode({'expand': _EXPAND}, doseq=True)}"
    return hub.call_api(path, lambda response: _to_listing(_decode(response, _Model)))


def describe_space(hub: Connection, space: str) -> tuple[Listing, str | None]:
    """Describe a Space at its main branch, and give its SDK."""

    def parse(response: Response) -> tuple[Listing, str | None]:
        return _to_listing(found := _decode(response, _Model)), found.sdk

    return hub.call_api(f"/api/spaces/{quote(space)}", parse)


def find_pull_request(hub: Connection, repo: str, title: str) -> int | None:
    """Find the number of the user's own open pull request with this title."""
    query = urlencode({"type": "pull_request", "status": "open", "author": hub.account().name})
    found = hub.call_api(
        f"/api/models/{repo}/discussions?{query}", lambda reply: _decode(reply, _Discussions)
    )
    return min((each.num for each in found.discussions if each.title == title), default=None)


def file_hashes(hub: Connection, repo: str, commit: str, kind: RepoKind = "model") -> dict[str, FileHash]:
    """Fetch the hash and size of each file of a commit, with one API call."""
    path = f"/api/{kind}s/{repo}/revision/{commit}?blobs=true"
    files = hub.call_api(path, lambda response: _decode(response, _Model)).siblings or ()
    return {
        file.rfilename: FileHash(hash, file.size)
        for file in files
        if is_hash(hash := file.lfs.sha256 if file.lfs else blob_hash(file.blob_id or ""))
        and file.size is not None
    }


def list_commits(hub: Connection, repo: str, head: str) -> Iterator[tuple[str, float]]:
    """Yield the id and the time of each commit in the history of `head`, the newest first."""
    for commit in _paginate(hub, f"/api/models/{repo}/commits/{head}", {}, _Commit):
        if not is_hash(commit.id):
            raise OutageError("The Hub's list of commits cannot be read.", RETRY_LATER)
        yield commit.id, _unix_seconds(commit.date)


def upload_times(hub: Connection, repo: str, commit: str, paths: Sequence[str]) -> dict[str, float]:
    """Fetch the time at which each file last changed, as of a commit. Absent files are left out."""
    times: dict[str, float] = {}
    for start in range(0, len(paths), _PATHS_PER_CALL):
        entries = hub.call_api(
            f"/api/models/{repo}/paths-info/{quote(commit, safe='')}",
            lambda response: _decode(response, list[_PathInfo]),
            form={"paths": paths[start : start + _PATHS_PER_CALL], "expand": "true"},
        )
        times |= {entry.path: _unix_seconds(entry.last_commit.date) for entry in entries if entry.last_commit}
    return times


def token_is_rejected(hub: Connection) -> bool:
    """Check whether the Hub rejects the token. Return False if that cannot be found out.

    It asks for a repo that does not exist, which gives a 404 for a valid token and a 401 for any other.
    `whoami` would do too, but it has a strict limit, and a command that writes needs it later.
    """
    try:
        describe(hub, _NO_SUCH_REPO)
    except HubrunsError as error:
        return isinstance(error, TokenError)
    return False


def _search(hub: Connection, query: Mapping[str, Any], kind: type[T]) -> Iterator[T]:
    """Yield the entries of a search for models. A refusal is an outage, since it is about no one repo."""
    try:
        yield from _paginate(hub, "/api/models", query, kind)
    except RepoError as error:
        raise OutageError(
            f"The Hub refused to list its repos. {error.cause}", "Check HF_ENDPOINT, or log in."
        ) from error


def _paginate(hub: Connection, path: str, query: Mapping[str, Any], kind: type[T]) -> Iterator[T]:
    """Yield the entries of all pages. A mirror's `Link` may name the Hub, so only its query is used."""

    def parse(response: Response) -> tuple[list[T], str | None]:
        link = _NEXT_PAGE.search(response.headers.get("Link", ""))
        following = urlsplit(link[1]).query if link else None
        return _decode(response, list[kind]), following  # type: ignore[valid-type]

    page: str | None = urlencode(query, doseq=True)
    seen = set()
    while page is not None:
        if page in seen:
            raise OutageError("The Hub's listing repeats a page.", RETRY_LATER)
        seen.add(page)
        entries, page = hub.call_api(f"{path}?{page}" if page else path, parse)
        yield from entries


def _decode(response: Response, kind: type[T]) -> T:
    return msgspec.json.decode(without_lone_surrogates(response.content), type=kind)


def _to_listing(model: _Model) -> Listing:
    """Convert the API's entry. Raises `ValueError` if its id or commit is not safe as a folder name."""
    if not _ID.fullmatch(model.id) or (model.sha and not is_hash(model.sha)):
        raise ValueError("The id or the commit is not safe as a folder's name.")
    return Listing(
        id=model.id,
        commit=model.sha or None,
        files=tuple(file.rfilename for file in model.siblings or ()),
        tags=tuple(tag for tag in model.tags or () if isinstance(tag, str)),
        claims=_parse_claims(model.model_index),
        created=_unix_seconds(model.created_at) if model.created_at else None,
        modified=_unix_seconds(model.last_modified) if model.last_modified else None,
        private=bool(model.private),
        gated=bool(model.gated),
        disabled=bool(model.disabled),
        played=_parse_played_scores(model.model_index),
    )


def _unix_seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def _parse_claims(model_index: object) -> tuple[Claim, ...]:
    """Collect every `mean_reward` in a raw `model-index`, which may have any shape at all.

    A score that hubruns got by playing the policy is no claim about training, and is left out.
    """
    claims = [
        Claim(str(dataset.get("name", ""))[:100], str(metric["value"])[:40])
        for dataset, metric in _mean_rewards(model_index)
        if not _is_played(dataset)
    ]
    return tuple(claims[:50])


def _parse_played_scores(model_index: object) -> tuple[PlayedScore, ...]:
    """Collect the scores that hubruns got by playing from a raw `model-index`. Skip damaged ones."""
    scores = []
    for dataset, metric in _mean_rewards(model_index):
        if _is_played(dataset):
            with suppress(msgspec.ValidationError):
                score = msgspec.convert(metric.get("args"), PlayedScore, strict=False)
                in_range = abs(score.mean) < HUGE and 0 <= score.std < HUGE and 0 < score.episodes < 2**31
                if in_range and is_hash(score.sha256) and len(score.behavior) <= limits.NAME_LENGTH:
                    scores.append(score)
    return tuple(scores[:50])


def _mean_rewards(model_index: object) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield the dataset and the metric of each `mean_reward` result."""
    for model in _mappings(model_index):
        for result in _mappings(model.get("results")):
            dataset = next(_mappings(result.get("dataset")), {})
            for metric in _mappings(result.get("metrics")):
                if "mean_reward" in (metric.get("type"), metric.get("name")) and "value" in metric:
                    yield dataset, metric


def _is_played(dataset: dict[str, Any]) -> bool:
    """Check whether a result's dataset marks it as a score that hubruns got by playing."""
    arguments = next(_mappings(dataset.get("args")), {})
    return dataset.get("split") == "test" and arguments.get("written_by") == "hubruns"


def _mappings(value: object) -> Iterator[dict[str, Any]]:
    """Yield the dicts in a list, or `value` itself if it is a dict."""
    return (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict))
