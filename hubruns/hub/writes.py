"""Writing to the Hub through the huggingface_hub client, and the reads that only writing needs.

A write is never retried here. The caller reads the repo again, and then decides.
"""

import logging
import queue
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, get_session
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    are_progress_bars_disabled,
    build_hf_headers,
    disable_progress_bars,
    enable_progress_bars,
    hf_raise_for_status,
    validate_repo_id,
)

from hubruns.core.errors import ConflictError, HubrunsError, MissingRepoError, OutageError, RefusedError
from hubruns.core.hashes import blob_hash
from hubruns.core.repo import FileHash, Listing
from hubruns.hub import replies
from hubruns.hub.connection import Connection, log_request
from hubruns.hub.replies import ThrottledError, TransientError

T = TypeVar("T")

# A file to upload: its bytes, or the path to stream it from.
Content = bytes | Path
RepoKind = Literal["model", "space"]

logger = logging.getLogger(__name__)

_SLOWEST_UPLOAD = 20_000  # bytes a second
# The Hub takes a smaller file inside the commit's own request, and a larger one through its storage.
_LARGEST_INLINE_FILE = 10_000_000
# The Hub's message for a repo that has reached its own size limit, as a Space does at 1 GB.
_REPO_FULL = re.compile(r"repository storage limit reached \(max", re.IGNORECASE)
_URL_QUERY = re.compile(r"\?[^\s)]+")  # It may be a signature.
_RUN_AGAIN = "Run again; nothing will be written twice."


class NoAccessError(RefusedError):
    """The token can write, but not to this repo."""


@dataclass(frozen=True)
class Branch:
    """Where a commit goes.

    Attributes:
        parent: The repo at the commit that the new one follows.
        pull_request: The number of the pull request to add to, or None for the main branch.
        opens_pull_request: Whether the commit starts a new pull request.
    """

    parent: Listing
    kind: RepoKind
    pull_request: int | None = None
    opens_pull_request: bool = False

    @property
    def revision(self) -> str | None:
        """The branch's name, or None for the main branch."""
        return f"refs/pr/{self.pull_request}" if self.pull_request else None


def require_writable(hub: Connection, repo: str) -> None:
    """Refuse a write at once if there is no token, or if the client cannot name the repo."""
    try:
        validate_repo_id(repo)
    except HFValidationError:
        raise RefusedError(
            f"The Hub's client cannot write to a repo called {repo}.",
            "Use a name of up to 96 letters, digits and single - _ . characters.",
        ) from None
    if not hub.logged_in:
        raise RefusedError("Writing to the Hub needs a token.", "Run `hf auth login`, or set HF_TOKEN.")


def pause(hub: Connection, attempt: int) -> None:
    """Wait before reading a repo again, so that a commit whose response was lost has time to appear."""
    hub.stop.wait(0.5 * 2**attempt)


def check_readme(hub: Connection, readme: bytes, kind: RepoKind) -> None:
    """Have the Hub validate a README's metadata. Raises `RefusedError` if it would reject the commit."""
    url = f"{hub.api.endpoint}/api/validate-yaml"

    def call() -> list[str]:
        body = {"content": readme.decode(), "repoType": kind}
        response = get_session().post(url, json=body, headers=build_hf_headers(), timeout=hub.timeout)
        if response.status_code != 400:
            hf_raise_for_status(response)
        return [error["message"] for error in response.json().get("errors", ())]

    if errors := _read(hub, call, 2 * hub.timeout):
        said = replies.one_line("; ".join(errors))
        raise RefusedError(f"The Hub refuses the README's metadata: {said}.", "Correct that first.")


def upload(
    hub: Connection, branch: Branch, files: Mapping[str, Content], bars: bool
) -> list[CommitOperationAdd]:
    """Send the large ones among `files` to the Hub's storage, where they stay unseen until the commit.

    With `bars`, the Hub's client draws its progress bars. Returns what `commit` takes as its additions.
    """

    def send() -> list[CommitOperationAdd]:
        additions = [CommitOperationAdd(path, content) for path, content in files.items()]
        hub.api.preupload_lfs_files(
            branch.parent.id,
            additions,
            repo_type=branch.kind,
            revision=branch.revision,
            create_pr=branch.opens_pull_request,
            free_memory=False,
        )
        return additions

    size = sum(map(size_of, files.values()))
    logger.debug("Uploading to %s: %d files, %d bytes", branch.parent.id, len(files), size)
    with nullcontext() if bars else _without_progress_bars():
        additions = _write(hub, branch.parent.id, branch.kind, send, size)
    # The client would leave these out of the commit without a word, and has no public way to tell which.
    if ignored := [addition.path_in_repo for addition in additions if addition._should_ignore]:
        more = f" and {len(ignored) - 3} more" if len(ignored) > 3 else ""
        raise RefusedError(
            f"A .gitignore makes the Hub drop {', '.join(ignored[:3])}{more}.",
            "Remove those lines from .gitignore, in the repo or in the folder.",
        )
    return additions


def commit(
    hub: Connection,
    branch: Branch,
    additions: Sequence[CommitOperationAdd],
    removed: Sequence[str],
    message: str,
) -> str:
    """Make one commit on the branch's parent, and return its URL or its pull request's.

    Raises `ConflictError` if the branch has moved, and `OutageError` if it is unknown whether the
    commit was made.
    """
    repo, parent = branch.parent.id, branch.parent.commit
    logger.debug(
        "Committing to %s after %s: %d added, %d removed", repo, parent, len(additions), len(removed)
    )
    info = _write(
        hub,
        repo,
        branch.kind,
        lambda: hub.api.create_commit(
            repo,
            [*additions, *(CommitOperationDelete(path) for path in removed)],
            commit_message=message,
            # Older clients refuse the 64 digits of a SHA-256 repo's commit, and the Hub accepts a prefix.
            parent_commit=parent and parent[:40],
            repo_type=branch.kind,
            revision=branch.revision,
            create_pr=branch.opens_pull_request,
        ),
        sum(size for addition in additions if (size := addition.upload_info.size) < _LARGEST_INLINE_FILE),
    )
    return str(info.pr_url or info.commit_url)


def size_of(content: Content) -> int:
    """Return the length of a file to upload, in bytes."""
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def space_hashes(hub: Connection, space: Listing) -> dict[str, FileHash]:
    """Fetch the hash and size of each file of a Space, as `listing.file_hashes` gives them for a model."""

    def call() -> dict[str, FileHash]:
        tree = hub.api.list_repo_tree(space.id, recursive=True, revision=space.commit, repo_type="space")
        files = (entry for entry in tree if isinstance(entry, RepoFile))
        return {
            file.path: FileHash(file.lfs.sha256 if file.lfs else blob_hash(file.blob_id), file.size)
            for file in files
        }

    return _read(hub, call, 4 * hub.timeout)


def find_pull_request(hub: Connection, repo: str, title: str) -> int | None:
    """Find the number of the user's own open pull request with this title."""
    user = hub.account().name

    def call() -> list[int]:
        found = hub.api.get_repo_discussions(
            repo, author=user, discussion_type="pull_request", discussion_status="open"
        )
        return [discussion.num for discussion in found if discussion.title == title]

    return min(_read(hub, call, hub.timeout), default=None)


def describe_space(hub: Connection, space: str) -> tuple[Listing, str | None] | None:
    """Fetch a Space's files and its SDK. Return None if there is no such Space."""
    try:
        info = _read(hub, lambda: hub.api.space_info(space, timeout=hub.timeout), 2 * hub.timeout)
    except MissingRepoError:
        return None
    return Listing(info.id, info.sha, tuple(sibling.rfilename for sibling in info.siblings or ())), info.sdk


def create_repo(hub: Connection, repo: str, kind: RepoKind, private: bool) -> None:
    """Create a model repo or a static Space, unless it exists."""
    sdk = "static" if kind == "space" else None
    logger.debug("Creating the %s %s", kind, repo)
    _write(
        hub,
        repo,
        kind,
        lambda: hub.api.create_repo(
            repo, repo_type=kind, space_sdk=sdk, private=private or None, exist_ok=True
        ),
        0,
    )


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    """Turn the client's progress bars off, and restore its global setting afterwards."""
    shown = not are_progress_bars_disabled()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns if HF_HUB_DISABLE_PROGRESS_BARS overrules us.
        disable_progress_bars()
        try:
            yield
        finally:
            if shown:
                enable_progress_bars()


def _read(hub: Connection, call: Callable[[], T], seconds: float) -> T:
    """Make a reading call of the client within the quota, with retries, allowing each attempt `seconds`."""

    def attempt() -> T:
        with hub.quotas["api"].slot():
            try:
                return _call_client(hub, call, seconds)
            except HfHubHTTPError as error:
                raise hub.client_error(error.response) from None
            except (ValueError, KeyError, TypeError, AttributeError):
                raise replies.not_from_hub("its answer is not the expected JSON") from None

    return hub.retry("api", attempt)


def _write(hub: Connection, repo: str, kind: RepoKind, call: Callable[[], T], size: int) -> T:
    """Make a writing call of the client once. `size`, the bytes that it sends, sets its time limit."""
    with hub.quotas["api"].slot(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The client warns about README metadata that we did not write.
        try:
            return _call_client(hub, call, 4 * hub.timeout + size / _SLOWEST_UPLOAD)
        except Exception as error:
            failure = error
    translated = _translate_error(hub, repo, kind, failure)
    logger.debug("Writing to %s failed: %s", repo, translated)
    raise translated from None


def _call_client(hub: Connection, call: Callable[[], T], seconds: float) -> T:
    """Run a call of the client in a thread, which is abandoned after `seconds`. Few calls take a timeout."""
    outcome: queue.SimpleQueue[tuple[Any, Exception | None]] = queue.SimpleQueue()

    def run() -> None:
        try:
            with _reporting_responses(hub):
                result = call()
            outcome.put((result, None))
        except Exception as error:
            outcome.put((None, error))

    hub.api  # noqa: B018  Creating the client checks the proxy and certificate settings.
    threading.Thread(target=run, daemon=True).start()
    try:
        result, error = outcome.get(timeout=seconds)
    except queue.Empty:
        raise TransientError("the connection stalled") from None
    if error:
        raise error
    value: T = result
    return value


@contextmanager
def _reporting_responses(hub: Connection) -> Iterator[None]:
    """Log the client's requests and show the Hub's warnings, by a response hook on the client's session."""
    session: Any = get_session()
    uses_httpx = hasattr(session, "event_hooks")  # Before version 1, the client uses requests.

    def report(response: Any, **_: Any) -> None:
        if uses_httpx:
            response.read()  # That sets `elapsed`.
        url, name = str(response.url), "X-HF-Warning"
        log_request(response.request.method, url, response, response.elapsed.total_seconds())
        if hub.is_hub(url):
            hub.show_warnings(
                response.headers.get_list(name) if uses_httpx else response.raw.headers.getlist(name)
            )
            response.headers.pop(name, None)  # The client would show it again.

    hooks = (session.event_hooks if uses_httpx else session.hooks)["response"]
    hooks.append(report)
    try:
        yield
    finally:
        hooks.remove(report)


def _translate_error(hub: Connection, repo: str, kind: RepoKind, error: BaseException) -> BaseException:
    """Convert a failed write into a `RefusedError`, or an `OutageError` if it may have succeeded."""
    if isinstance(error, RuntimeError) and error.__cause__:
        error = error.__cause__  # The client wraps the failure of an LFS upload.
    if blocked := _blocked_storage_host(hub, error):
        return blocked
    if isinstance(error, HfHubHTTPError) and error.response is not None:
        error = _write_refusal(hub, repo, kind, error) or hub.client_error(error.response)
    if isinstance(error, ThrottledError):
        hub.quotas["api"].observe(0, error.seconds or 1)
    elif _REPO_FULL.search(str(error)) and not isinstance(error, HubrunsError):
        return _history_full(repo, kind, replies.one_line(str(error)))
    # The client raises a plain ValueError for these two refusals, as it does for a garbled response.
    elif isinstance(error, ValueError) and str(error).startswith(("Invalid metadata", "LFS batch")):
        return RefusedError(
            f"The Hub refused the upload: {' '.join(str(error).split())}", "Correct that first."
        )
    elif isinstance(error, RuntimeError | ConnectionError):  # The Xet uploader raises no narrower types.
        return OutageError(
            f"The upload of large files failed: {replies.one_line(_URL_QUERY.sub('', str(error)))}.",
            "Run again. If it keeps failing, set HF_HUB_DISABLE_XET=1, or try another network.",
        )
    elif problem := replies.as_transient(error):
        return OutageError(f"The Hub did not confirm the upload: {problem}.", problem.fix or _RUN_AGAIN)
    elif not isinstance(error, ValueError):
        return error
    return OutageError("The Hub did not confirm the upload.", _RUN_AGAIN)


def _blocked_storage_host(hub: Connection, error: BaseException) -> RefusedError | None:
    """Return the error for a network that blocks the host which takes large files, if that is the cause."""
    if isinstance(error, HfHubHTTPError) and error.response is not None:
        url, blocked = str(error.response.url), error.response.status_code in (403, 407, 451)
    elif problem := replies.as_transient(error):
        url = str(getattr(getattr(error, "request", None), "url", hub.endpoint))
        blocked = problem.unreachable and not problem.fix
    else:
        return None
    if hub.is_hub(url) or not blocked:
        return None
    host = urlsplit(url).hostname
    return RefusedError(
        f"The Hub answers, but {host}, which takes its large files, cannot be reached or refuses them.",
        f"Have your network allow {host}, or use another network. Nothing was committed.",
    )


def _write_refusal(hub: Connection, repo: str, kind: RepoKind, error: HfHubHTTPError) -> HubrunsError | None:
    """Return the error for a status that only writes get, or None for any other.

    The Hub has no error codes for the causes of a 403, so its message tells them apart.
    """
    status, note = error.response.status_code, replies.request_id_note(error.response.headers)
    reason = replies.one_line(error.server_message or "") or "no reason given"
    if status in (409, 412):
        return ConflictError("Someone else keeps committing to it.", "Run again in a moment.")
    if _REPO_FULL.search(reason):
        return _history_full(repo, kind, reason + note)
    if status in (400, 413, 422):
        return RefusedError(f"The Hub refused the upload: {reason}{note}.", "Nothing was changed.")
    if status != 403:
        return None
    if "storage" in reason.lower():
        return RefusedError(
            f"The account's storage is full ({reason}){note}.",
            "Delete large files or old repos on the Hub to make room.",
        )
    if "write token" in reason.lower() or _token_is_read_only(hub):
        return RefusedError(
            f"Your token is read-only ({reason}){note}.",
            f"Create one that may write at {hub.endpoint}/settings/tokens, and run `hf auth login` with it.",
        )
    return NoAccessError(
        f"Your token may not write to it ({reason}){note}.",
        "Check the owner's name, and the token's permissions.",
    )


def _history_full(repo: str, kind: RepoKind, reason: str) -> RefusedError:
    """Return the error for a repo whose earlier commits have used up its size limit."""
    return RefusedError(
        f"Its history is full, since the files of all earlier commits count: {reason}.",
        f"{squash_advice(repo, kind)} Then run again; the Hub may take 36 hours to free the room.",
    )


def squash_advice(repo: str, kind: RepoKind) -> str:
    """Word the command that erases a repo's history. hubruns never does that itself."""
    squash = f"import huggingface_hub as h; h.super_squash_history('{repo}', repo_type='{kind}')"
    return (
        f'Run `python -c "{squash}"`, which keeps the current files and erases the earlier commits for good.'
    )


def _token_is_read_only(hub: Connection) -> bool:
    """Ask the Hub whether the token may only read. Return False if that cannot be found out."""
    try:
        return hub.account().read_only
    except HubrunsError:
        return False
