"""Writing to the Hub through the huggingface_hub client.

A write is never retried here. The caller reads the repo again, and then decides.
"""

import logging
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, get_session
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
    validate_repo_id,
)

from hubruns.core.errors import ConflictError, HubrunsError, OutageError, RefusedError
from hubruns.hub import replies
from hubruns.hub.connection import Connection, log_request
from hubruns.hub.listing import RepoKind
from hubruns.hub.replies import ThrottledError, TransientError

T = TypeVar("T")

# A file to upload: its bytes, or the path to stream it from.
Content = bytes | Path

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


class Branch(NamedTuple):
    """Where a commit goes: to the main branch or a `pull_request`, unless it `opens_pull_request` itself."""

    repo: str
    kind: RepoKind
    pull_request: int | None = None
    opens_pull_request: bool = False

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords by which the client's calls name it."""
        revision = f"refs/pr/{self.pull_request}" if self.pull_request else None
        return {"repo_type": self.kind, "revision": revision, "create_pr": self.opens_pull_request}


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
    errors = hub.call_api(
        "/api/validate-yaml",
        lambda response: [str(error["message"]) for error in dict(response.json()).get("errors", ())],
        json={"content": readme.decode(), "repoType": kind},
        statuses=(200, 400),
    )
    if errors:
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
        hub.api.preupload_lfs_files(branch.repo, additions, free_memory=False, **branch.arguments)
        return additions

    size = sum(map(size_of, files.values()))
    logger.debug("Uploading to %s: %d files, %d bytes", branch.repo, len(files), size)
    with nullcontext() if bars else _without_progress_bars():
        additions = _write(hub, branch, send, size)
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
    parent: str | None,
    additions: Sequence[CommitOperationAdd],
    removed: Sequence[str],
    message: str,
) -> str:
    """Make one commit after `parent`, and return its URL or its pull request's.

    Raises `ConflictError` if the branch has moved, and `OutageError` if it is unknown whether the
    commit was made.
    """
    logger.debug(
        "Committing to %s after %s: %d added, %d removed", branch.repo, parent, len(additions), len(removed)
    )
    operations: list[CommitOperation] = [*additions, *map(CommitOperationDelete, removed)]
    # Older clients refuse the 64 digits of a SHA-256 repo's commit, and the Hub accepts a prefix.
    options = {"commit_message": message, "parent_commit": parent and parent[:40], **branch.arguments}
    inline = sum(size for addition in additions if (size := addition.upload_info.size) < _LARGEST_INLINE_FILE)
    info = _write(hub, branch, lambda: hub.api.create_commit(branch.repo, operations, **options), inline)
    return str(info.pr_url or info.commit_url)


def size_of(content: Content) -> int:
    """Return the length of a file to upload, in bytes."""
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def create_repo(hub: Connection, repo: str, kind: RepoKind, private: bool) -> None:
    """Create a model repo or a static Space, unless it exists."""
    sdk = "static" if kind == "space" else None
    logger.debug("Creating the %s %s", kind, repo)
    options: dict[str, Any] = {"repo_type": kind, "space_sdk": sdk, "private": private or None}
    _write(hub, Branch(repo, kind), lambda: hub.api.create_repo(repo, exist_ok=True, **options), size=0)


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


def _write(hub: Connection, branch: Branch, call: Callable[[], T], size: int) -> T:
    """Make a writing call of the client once.

    Few calls take a timeout, so it runs in a thread, which is abandoned after a time that grows with `size`,
    the bytes that it sends.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            with _reporting_responses(hub):
                result = call()
            outcome.set_result(result)
        except Exception as error:
            outcome.set_exception(error)

    hub.api  # noqa: B018  Creating the client checks the proxy and certificate settings.
    with hub.quotas["api"].slot(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The client warns about README metadata that we did not write.
        threading.Thread(target=run, daemon=True).start()
        ended = wait([outcome], 4 * hub.timeout + size / _SLOWEST_UPLOAD).done
    if (failure := outcome.exception() if ended else TransientError("the connection stalled")) is None:
        return outcome.result()
    translated = _translate_error(hub, branch, failure)
    logger.debug("Writing to %s failed: %s", branch.repo, translated)
    raise translated from None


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


def _translate_error(hub: Connection, branch: Branch, error: BaseException) -> BaseException:
    """Convert a failed write into a `RefusedError`, or an `OutageError` if it may have succeeded."""
    if isinstance(error, RuntimeError) and error.__cause__:
        error = error.__cause__  # The client wraps the failure of an LFS upload.
    if blocked := _blocked_storage_host(hub, error):
        return blocked
    if isinstance(error, HfHubHTTPError) and error.response is not None:
        error = _write_refusal(hub, branch, error) or hub.client_error(error.response)
    if isinstance(error, ThrottledError):
        hub.quotas["api"].observe(0, error.seconds or 1)
    elif _REPO_FULL.search(str(error)) and not isinstance(error, HubrunsError):
        return _history_full(branch, replies.one_line(str(error)))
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


def _write_refusal(hub: Connection, branch: Branch, error: HfHubHTTPError) -> HubrunsError | None:
    """Return the error for a status that only writes get, or None for any other.

    The Hub has no error codes for the causes of a 403, so its message tells them apart.
    """
    status, note = error.response.status_code, replies.request_id_note(error.response.headers)
    reason = replies.one_line(error.server_message or "") or "no reason given"
    if status in (409, 412):
        return ConflictError("Someone else keeps committing to it.", "Run again in a moment.")
    if _REPO_FULL.search(reason):
        return _history_full(branch, reason + note)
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


def _history_full(branch: Branch, reason: str) -> RefusedError:
    """Return the error for a repo whose earlier commits have used up its size limit."""
    return RefusedError(
        f"Its history is full, since the files of all earlier commits count: {reason}.",
        f"{squash_advice(branch.repo, branch.kind)} "
        "Then run again; the Hub may take 36 hours to free the room.",
    )


def squash_advice(repo: str, kind: RepoKind) -> str:
    """Word the command that erases a repo's history. hubruns never does that itself."""
    squash = f"import huggingface_hub as h; h.super_squash_history('{repo}', repo_type='{kind}')"
    command = f'python -c "{squash}"'
    return f"Run `{command}`, which keeps the current files and erases the earlier commits for good."


def _token_is_read_only(hub: Connection) -> bool:
    """Ask the Hub whether the token may only read. Return False if that cannot be found out."""
    try:
        return hub.account().read_only
    except HubrunsError:
        return False
