"""Reading the headers of the Hub's responses, and turning failed requests into our errors.

Only the Hub's own error codes are believed about a repo. A bare status may come from a proxy.
"""

import re
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from hubruns.core.errors import (
    BadFileError,
    Message,
    MissingRepoError,
    OutageError,
    RefusedError,
    RepoError,
    TokenError,
)
from hubruns.core.repo import MISSING_FILE

RETRY_LATER = Message("Run again later, or use --offline to work from the store.")
CHECK_FILTER = "A proxy or filter may be answering in the Hub's place. Check HF_ENDPOINT and the network."
_CHECK_PROXY = "Check the address, user name and password in HTTPS_PROXY."
# The Hub has no error code for these limits, and names them only in its message.
_OWN_LIMIT = re.compile(r"rate limit for |quotas? for action|whoami", re.IGNORECASE)
_MAX_QUOTED = 400  # characters
_REQUEST_ID_HEADERS = ("X-Request-Id", "X-Amzn-Trace-Id", "X-Amz-Cf-Id")


class RateLimit(NamedTuple):
    """A quota's name, the requests that it has left, and the seconds until it resets."""

    bucket: str
    left: int
    seconds: int


@dataclass(eq=False)
class TransientError(Exception):
    """A failure that a retry may overcome. Its text continues "The Hub could not be read:".

    Attributes:
        unreachable: Whether nothing answered.
        slow: Whether the attempt took a whole timeout.
        fix: What to do, if the likely cause is the user's network, so that waiting would not help.
        status: The HTTP status, if a host other than the Hub answered with an error, or else 0.
        host: The host that failed, if it is not the Hub.
    """

    what: str
    unreachable: bool = False
    slow: bool = False
    fix: str | Message = ""
    status: int = 0
    host: str = ""

    def __str__(self) -> str:
        return self.what


@dataclass(eq=False)
class ThrottledError(Exception):
    """A 429, with the seconds to wait if it gave them."""

    seconds: float | None


class ActionLimitError(RefusedError):
    """The Hub's limit on one kind of action, such as commits. It lasts too long to be waited out."""


class MissingFileError(BadFileError):
    """The Hub has no such file in a commit."""

    def __init__(self) -> None:
        super().__init__(
            "is listed, but the Hub does not have it.",
            "It is asked for again on every run. If it stays missing, upload it again.",
            MISSING_FILE,
        )


def gated() -> RepoError:
    """Return the error for a repo whose owner must grant access."""
    return RepoError("It is gated.", "Ask for access on its Hub page, and log in with `hf auth login`.")


def disabled() -> RepoError:
    """Return the error for a repo that the Hub has disabled."""
    return RepoError("The Hub has disabled it.", "Its owner can ask Hugging Face's support why.")


def bad_token() -> TokenError:
    """Return the error for a token that is wrong or has expired."""
    return TokenError(
        "The Hub rejected the token.", "Run `hf auth login` again, or correct or unset HF_TOKEN."
    )


def one_line(text: str) -> str:
    """Make a server's text safe to quote: short, printable, on one line and with no final full stop."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:_MAX_QUOTED]).split()).rstrip(".")


def request_id_note(headers: Mapping[str, str]) -> str:
    """Return " (request ID ...)", by which the Hub's support finds a request, or "" if there is no ID."""
    request_id = next(filter(None, map(headers.get, _REQUEST_ID_HEADERS)), None)
    return f" (request ID {one_line(request_id)})" if request_id else ""


def parse_rate_limit(headers: Mapping[str, str]) -> RateLimit | None:
    """Parse the `RateLimit` header, such as `"api";r=499;t=120`."""
    found = re.search(
        r'"(\w+)"\s*;\s*r\s*=\s*(\d{1,9})\s*;\s*t\s*=\s*(\d{1,9})', headers.get("RateLimit", "")
    )
    return RateLimit(found[1], int(found[2]), int(found[3])) if found else None


def throttled(headers: Mapping[str, str]) -> ThrottledError:
    """Return the error for a 429 from any host, with the wait that `Retry-After` or `RateLimit` gives."""
    if (after := headers.get("Retry-After", "")).isdecimal():
        return ThrottledError(float(after))
    limit = parse_rate_limit(headers)
    return ThrottledError(limit.seconds if limit and limit.left == 0 else None)


def action_limit(status: int, headers: Mapping[str, str]) -> ActionLimitError | None:
    """Return the error for a 429 that is about one kind of action, or None for any other response."""
    if status == 429 and _OWN_LIMIT.search(message := one_line(headers.get("X-Error-Message", ""))):
        return ActionLimitError(
            f"The Hub refused: {message}{request_id_note(headers)}.", "Run again after that time."
        )
    return None


def not_from_hub(what: str) -> TransientError:
    """Return the error for a successful response that is not what the Hub sends, such as a block page."""
    return TransientError(what, fix=CHECK_FILTER)


def error_for(status: int, headers: Mapping[str, str], logged_in: bool) -> Exception:
    """Return the exception for an error response from the Hub's own host.

    Errors about a repo have no request ID. They are stored and published, so their text must not vary.
    """
    code, message = headers.get("X-Error-Code"), one_line(headers.get("X-Error-Message", ""))
    said, note = f": {message}" if message else "", request_id_note(headers)
    if code == "EgressLimitReached":
        return OutageError(f"The Hub's download limit for this account is used up{note}.", RETRY_LATER)
    if status == 429:
        return throttled(headers)
    if status >= 500 or status == 408:
        return TransientError(f"the Hub answered {status}{f' ({message})' if message else ''}{note}")
    if status == 401 and logged_in:  # A valid token gets a 404 for a missing repo, and a 403 for a gated one.
        return bad_token()
    if code == "GatedRepo":
        return gated()
    if code == "RevisionNotFound":
        return RepoError("It has no such revision.", "Give a branch, tag or commit from its Hub page.")
    if code == "EntryNotFound":
        return MissingFileError()
    if message == "Access to this resource is disabled":
        return disabled()
    if code == "RepoNotFound" or (status == 401 and message):
        if logged_in:
            fix = "Check the spelling, or ask its owner for access."
            return MissingRepoError("It does not exist, or is private and your token cannot read it.", fix)
        fix = "Check the spelling, or log in with `hf auth login` if it is yours."
        return MissingRepoError("It does not exist, or is private.", fix)
    if status in (403, 451) and message:  # Without a message it may be a proxy's.
        return RepoError(f"The Hub withholds it{said}.", "Check your token's permissions, or ask its owner.")
    if status == 407:
        return OutageError("The proxy asks for a login.", _CHECK_PROXY)
    return OutageError(
        f"The Hub answered {status}{said}{note}.", "Check HF_ENDPOINT and any proxy, then run again."
    )


def as_transient(error: BaseException) -> TransientError | None:
    """Return a `TransientError` as it is, convert an error of an HTTP library, and return None otherwise.

    Each major version of huggingface_hub uses another library, so errors are recognised by class name.
    Their text is not kept, because it quotes the URL.
    """
    if isinstance(error, TransientError):
        return error
    libraries = ("requests", "urllib3", "httpx", "httpx2", "httpcore", "httpcore2")
    if not any(kind.__module__.partition(".")[0] in libraries for kind in type(error).__mro__):
        return None
    causes = list(_causes(error))
    names, text = " ".join(type(cause).__name__ for cause in causes), " ".join(map(str, causes))
    if untrusted := next((c for c in causes if isinstance(c, ssl.SSLCertVerificationError)), None):
        why = str(getattr(untrusted, "verify_message", untrusted)).rstrip(".")
        fix = "If your network inspects TLS, set SSL_CERT_FILE to its root certificate, as a PEM file."
        return TransientError(f"its certificate is not trusted ({why})", unreachable=True, fix=fix)
    # http.client gives the proxy's status only in its message.
    if refused := re.search(r"Tunnel connection failed: (\d+)", text):
        fix = _CHECK_PROXY if refused[1] == "407" else ""
        return TransientError(f"the proxy answered {refused[1]}", unreachable=True, fix=fix)
    if "ProxyError" in names:
        return TransientError("the proxy does not answer", unreachable=True, fix=_CHECK_PROXY)
    if "Timeout" in names:
        return TransientError("the connection stalled", unreachable="ConnectTimeout" in names, slow=True)
    if re.search("ConnectError|NewConnectionError|NameResolutionError", names):
        return TransientError("no connection could be made", unreachable=True)
    return TransientError("the connection dropped")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error and those that led to it."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
