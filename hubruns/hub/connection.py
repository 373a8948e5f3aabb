"""What all requests to the Hub share: its address, the token, the quotas, redirects, retries and warnings.

Reads use requests, because huggingface_hub's paged calls have no timeout, hide the quota headers and cannot
go on from a failed page. Redirects are followed here, so that only the Hub's host gets the token.
"""

from __future__ import annotations

import logging
import os
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

import msgspec
from huggingface_hub import constants
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from requests import Response
from urllib3.util import parse_url

from hubruns.core.errors import HubrunsError, Message, MissingRepoError, OutageError, TokenError
from hubruns.core.repo import HubWarning
from hubruns.hub import replies
from hubruns.hub.adapter import Adapter
from hubruns.hub.quota import Quota
from hubruns.hub.replies import RETRY_LATER, ThrottledError, TransientError

if TYPE_CHECKING:
    from huggingface_hub import HfApi

T = TypeVar("T")
# The Hub's names for its two quotas: API calls and file requests.
Bucket = Literal["api", "resolvers"]

logger = logging.getLogger(__name__)

ATTEMPTS = 7
FIRST_PAUSE = 0.1
# The attempts for a failure that takes a whole timeout, or whose likely cause is the user's network.
FEW_ATTEMPTS = 3
# If this many requests in a row run out of attempts, the host is down, and not just one repo.
GIVE_UP_AFTER = 8
_THROTTLED_ATTEMPTS = 8
_MAX_REDIRECTS = 8
_SHORT_BODY_BYTES = 1 << 16
_DEFAULT_TIMEOUT = 30
# The client renews a CI service's token five minutes before it expires, but only when it is asked for it.
_TOKEN_SECONDS = 10


class Account(NamedTuple):
    """The owner of the token, and whether the token may only read."""

    name: str
    read_only: bool


class Connection:
    """A connection to the Hub, shared by the threads of one command.

    Attributes:
        notice: Shows a message to the user.
        timeout: The seconds for which a connection may be silent.
        stop: Set it to end all waits and downloads, as on Ctrl-C.
    """

    def __init__(self, notice: Callable[[str], None]) -> None:
        self.notice = notice
        self.endpoint = _endpoint()
        self.timeout = _timeout()
        self._login = _Login()
        self.logged_in = "authorization" in self._login.headers()
        self.stop = threading.Event()
        self.quotas = {
            "api": Quota("API calls", notice, self.stop),
            "resolvers": Quota("file requests", notice, self.stop),
        }
        self._origin = urlsplit(self.endpoint)[:2]
        self._adapter = Adapter(self.timeout, notice)
        self._account: Account | HubrunsError | None = None
        self._account_lock = threading.Lock()
        self._warned_topics: set[str] = set()
        self._warning_lock = threading.Lock()
        self._hub_has_answered = False
        self._failures_in_a_row: Counter[Bucket] = Counter()
        self._last_failure = TransientError("")

    @cached_property
    def api(self) -> HfApi:
        """The huggingface_hub client, which does the writing."""
        # HfApi takes 0.4 s to import, and reading does not need it.
        from huggingface_hub import HfApi, get_session

        try:
            get_session()
        except Exception as error:  # Its HTTP library reads the settings here, and has errors of its own.
            raise HubrunsError(
                f"The Hub's client rejects the proxy or certificate settings ({type(error).__name__}).",
                "Check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE. "
                "A socks5:// proxy needs `pip install PySocks socksio`.",
            ) from None
        return HfApi(endpoint=self.endpoint, library_name="hubruns")

    def close(self) -> None:
        """Close the idle connections."""
        self._adapter.close()

    def is_hub(self, url: str) -> bool:
        """Check whether a URL is on the Hub's own host, the only one that is sent the token."""
        return urlsplit(url)[:2] == self._origin

    def account(self) -> Account:
        """Look up the owner of the token. The Hub limits this call strictly, so it is made only once.

        Raises `TokenError` if the Hub rejects the token.
        """
        with self._account_lock:
            if self._account is None:
                try:
                    self._account = self.call_api("/api/whoami-v2", _parse_account, own_limit=True)
                except MissingRepoError:  # That is what a 401 without a token means everywhere else.
                    self._account = replies.bad_token()
                except HubrunsError as error:
                    self._account = error
        if isinstance(self._account, HubrunsError):
            raise self._account
        return self._account

    def call_api(
        self,
        path: str,
        parse: Callable[[Response], T],
        form: Mapping[str, object] | None = None,
        json: Mapping[str, object] | None = None,
        statuses: Collection[int] = (200,),
        own_limit: bool = False,
    ) -> T:
        """Make one API call, with retries and within the quota.

        Args:
            path: The path and query, from the first slash on.
            parse: Turns the response into the result, which must not be None.
            form: Fields to POST as a form.
            json: Fields to POST as JSON.
            statuses: Those of the responses that `parse` takes. Any other is an error.
            own_limit: Whether the call has a rate limit apart from the quota. Reaching it is an error.
        """
        headers, body = {"Accept-Encoding": "gzip"}, None
        if form:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            body = urlencode(form, doseq=True).encode()
        elif json:
            headers["Content-Type"], body = "application/json", msgspec.json.encode(json)

        def receive(response: Response) -> T | None:
            if own_limit and (limit := replies.action_limit(response.status_code, response.headers)):
                raise limit
            if response.status_code not in statuses:
                return None
            try:
                return parse(response)
            except (msgspec.DecodeError, ValueError, KeyError, TypeError, RecursionError):
                raise replies.not_from_hub("its answer is not the expected JSON") from None

        url = self.endpoint + path
        return self.retry("api", lambda: self.follow_redirects(url, "api", headers, receive, body))

    def follow_redirects(
        self,
        url: str,
        bucket: Bucket,
        headers: Mapping[str, str],
        receive: Callable[[Response], T | None],
        body: bytes | None = None,
    ) -> T:
        """Request a URL on any host and follow its redirects, calling `receive` on each response.

        Return the first result of `receive` that is not None. If there is none, raise the error that the
        last response stands for. Only requests to the Hub carry the token and count against `bucket`.
        """
        for _ in range(_MAX_REDIRECTS):
            try:
                with closing(self._send(url, bucket, headers, body)) as response:
                    result = receive(response)
                    if response.status_code != 200 and _is_short(response):
                        response.raw.drain_conn()  # Only a connection that was read to its end is reused.
                    if result is not None:
                        return result
                    if not response.is_redirect:
                        raise self._error_for(url, response)
                    url = redirect_target(response)
            except Exception as error:
                if (problem := replies.as_transient(error)) is None:
                    raise
                problem.host = "" if self.is_hub(url) else urlsplit(url).hostname or ""
                raise problem from None
        raise OutageError("A request was redirected too many times.", RETRY_LATER)

    def retry(self, bucket: Bucket, attempt: Callable[[], T]) -> T:
        """Repeat `attempt` after a 429, a server error, a stall or a dropped connection.

        Raises `OutageError` when the attempts run out, or at once if the Hub already counts as down.
        """
        tries = costly_tries = throttles = 0
        while self._failures_in_a_row[bucket] < GIVE_UP_AFTER:
            try:
                result = attempt()
            except ThrottledError as error:
                throttles += 1
                if throttles == _THROTTLED_ATTEMPTS:
                    raise self._give_up(bucket, TransientError("the Hub keeps answering 429")) from None
                logger.debug("Retrying after a 429 (attempt %d)", throttles)
                self.quotas[bucket].observe(0, 2**throttles if error.seconds is None else error.seconds)
            except Exception as error:
                if (problem := replies.as_transient(error)) is None:
                    raise
                tries += 1
                costly_tries += problem.slow or bool(problem.fix)
                if problem.unreachable and not self._hub_has_answered and tries == FEW_ATTEMPTS:
                    self._last_failure = problem
                    self._failures_in_a_row.update(api=GIVE_UP_AFTER, resolvers=GIVE_UP_AFTER)
                if tries == ATTEMPTS or costly_tries == FEW_ATTEMPTS:
                    raise self._give_up(bucket, problem) from None
                self.back_off(tries, problem)
            else:
                self._failures_in_a_row[bucket] = 0
                return result
        raise self._give_up(bucket, self._last_failure)

    def back_off(self, tries: int, reason: object) -> None:
        """Wait before the next attempt, twice as long after each failed one. `reason` is logged."""
        seconds = FIRST_PAUSE * 2 ** (tries - 1) * random.uniform(0.75, 1.25)
        logger.debug("Retrying in %.2f s after attempt %d: %s", seconds, tries, reason)
        self.stop.wait(seconds)

    def client_error(self, response: Any) -> Exception:
        """Return the exception for an error response that the huggingface_hub client received."""
        self._update_quota(response.headers)
        status, headers = response.status_code, response.headers
        return replies.action_limit(status, headers) or replies.error_for(status, headers, self.logged_in)

    def show_warnings(self, values: Iterable[str]) -> None:
        """Show the `X-HF-Warning` headers of a response, each `topic; message`, once for each topic."""
        for value in values:
            topic, _, message = value.partition(";") if ";" in value else (value, "", value)
            with self._warning_lock:
                if (message := replies.one_line(message)) and topic not in self._warned_topics:
                    self._warned_topics.add(topic)
                    self.notice(HubWarning(f"The Hub warns: {message}."))

    def _send(self, url: str, bucket: Bucket, headers: Mapping[str, str], body: bytes | None) -> Response:
        """Send one request to any host. After a 401 from the Hub, send it again if the token has changed."""
        login = self._login.headers()
        if not self.is_hub(url):
            return self._send_and_log(url, {"user-agent": login["user-agent"], **headers}, body)
        response = self._send_to_hub(url, bucket, headers, body)
        if response.status_code != 401 or self._login.headers(refresh=True) == login:
            return response
        response.close()
        return self._send_to_hub(url, bucket, headers, body)

    def _send_to_hub(
        self, url: str, bucket: Bucket, headers: Mapping[str, str], body: bytes | None
    ) -> Response:
        """Wait for room in the quota, and send one request with the token."""
        quota, reported, succeeded = self.quotas[bucket], False, False
        with quota.slot():
            try:
                response = self._send_and_log(
                    url, {**self._login.headers(), **headers}, body, bucket == "api"
                )
                reported, succeeded = self._update_quota(response.headers), response.status_code < 400
            finally:
                if not reported:
                    quota.count_unreported(succeeded)
        self.show_warnings(response.raw.headers.getlist("X-HF-Warning"))
        return response

    def _send_and_log(
        self, url: str, headers: Mapping[str, str], body: bytes | None, log_query: bool = False
    ) -> Response:
        method, start, response = "POST" if body else "GET", time.monotonic(), None
        try:
            response = self._adapter.request(method, url, headers, body)
            return response
        finally:
            log_request(method, url, response, time.monotonic() - start, log_query)

    def _error_for(self, url: str, response: Response) -> Exception:
        """Return the exception for an error response. Only the Hub's host can say that a repo is gone."""
        status = response.status_code
        if self.is_hub(url):
            return replies.error_for(status, response.headers, self.logged_in)
        if status == 429:
            return replies.throttled(response.headers)
        return TransientError(f"{urlsplit(url).hostname} answered {status}", status=status)

    def _update_quota(self, headers: Mapping[str, str]) -> bool:
        """Pass a response's `RateLimit` header to its quota, and return whether there was one."""
        self._hub_has_answered = True
        limit = replies.parse_rate_limit(headers)
        if limit and limit.bucket in self.quotas:
            self.quotas[limit.bucket].observe(limit.left, limit.seconds)
        return limit is not None

    def _give_up(self, bucket: Bucket, problem: TransientError) -> OutageError:
        """Count a request that has run out of attempts, and return the error for it."""
        logger.debug("Giving up: %s", problem)
        self._failures_in_a_row[bucket] += 1
        self._last_failure = problem
        if not self._hub_has_answered:
            fix = "Check the network and HF_ENDPOINT, or use --offline to work from the store."
            return OutageError(f"The Hub cannot be reached: {problem}.", problem.fix or Message(fix))
        return OutageError(f"The Hub could not be read: {problem}.", problem.fix or RETRY_LATER)


class _Login:
    """The headers that huggingface_hub would send. They are read again regularly, as tokens expire."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._headers = _client_headers()
        self._read_at = time.monotonic()

    def headers(self, refresh: bool = False) -> dict[str, str]:
        """Return the user agent, and `authorization` if there is a token. `refresh` rereads them now."""
        if refresh or time.monotonic() - self._read_at > _TOKEN_SECONDS:
            with self._lock:
                self._read_at = time.monotonic()
                self._headers = _client_headers()
        return self._headers


def _client_headers() -> dict[str, str]:
    """Ask huggingface_hub for its headers. Raises `TokenError` if the token cannot be read or sent."""
    try:
        headers = build_hf_headers(library_name="hubruns")
    except Exception as error:  # Each way to log in, in each version of the client, has errors of its own.
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise TokenError(
            f"The Hub's client cannot log in: {reason}.",
            "Correct that setting, or run `hf auth login` again.",
        ) from error
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise TokenError("The token holds characters that no token has.", "Copy it again from the Hub.")
    return headers


def _endpoint() -> str:
    """Return the Hub's address, from HF_ENDPOINT, with no slash at its end."""
    address = (os.environ.get("HF_ENDPOINT", "").strip() or constants.ENDPOINT).rstrip("/")
    try:
        parts = parse_url(address)
    except ValueError:
        parts = None
    if parts is None or parts.scheme not in ("http", "https") or not parts.host:
        raise HubrunsError("HF_ENDPOINT is not a web address.", "Begin it with https://, or unset it.")
    return parts.url


def _timeout() -> int:
    """Return the seconds for which a connection may be silent, from HF_HUB_DOWNLOAD_TIMEOUT."""
    text = os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT", "").strip() or str(_DEFAULT_TIMEOUT)
    if not text.isdecimal() or len(text) > 7:
        raise HubrunsError(
            "HF_HUB_DOWNLOAD_TIMEOUT is not a whole number of seconds.", "Correct it, or unset it."
        )
    return int(text) or _DEFAULT_TIMEOUT


def log_request(method: str, url: str, response: Any, seconds: float, log_query: bool = False) -> None:
    """Log a request with its status and request ID. `response` is None if none came.

    A password in the URL is left out. So is the query, which may be a signature, unless `log_query` is set.
    """
    if not logger.isEnabledFor(logging.DEBUG):
        return
    parts = urlsplit(url)
    shown = parts._replace(netloc=parts.netloc.rpartition("@")[2], query=parts.query * log_query, fragment="")
    status = "no response" if response is None else response.status_code
    note = "" if response is None else replies.request_id_note(response.headers)
    logger.debug("%s %s: %s in %.3f s%s", method, replies.one_line(shown.geturl()), status, seconds, note)


def redirect_target(response: Response) -> str:
    """Return the absolute URL to which a response redirects."""
    try:
        return urljoin(response.url, response.headers["Location"])
    except ValueError:
        raise replies.not_from_hub("it redirects to a malformed address") from None


def content_length(response: Response, default: int = 0) -> int:
    """Return a response's Content-Length, or `default` if that is missing or malformed."""
    value = response.headers.get("Content-Length", "")
    return int(value) if value.isdecimal() and len(value) < 20 else default


def _is_short(response: Response) -> bool:
    return content_length(response, _SHORT_BODY_BYTES) < _SHORT_BODY_BYTES


def _parse_account(response: Response) -> Account:
    answer = msgspec.json.decode(response.content, type=dict[str, Any])
    token = (answer.get("auth") or {}).get("accessToken") or {}
    return Account(str(answer["name"]), token.get("role") == "read")
