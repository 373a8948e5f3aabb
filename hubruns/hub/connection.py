"""What all requests to one Hub share: its address, the token, the quotas, and trying again."""

import os
import random
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

from huggingface_hub import HfApi, constants
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from hubruns.errors import OutageError, TokenError
from hubruns.hub import replies
from hubruns.hub.quota import Quota, parse_header
from hubruns.hub.replies import RETRY_LATER, ThrottledError, TransientError

T = TypeVar("T")

ATTEMPTS = 7
FIRST_PAUSE = 0.1
_THROTTLED_ATTEMPTS = 8
# This many requests in a row that fail for good mean that the Hub is down, not one repo.
_GIVE_UP_AFTER = 8


class Connection:
    """One command's dealings with the Hub, shared by its threads."""

    def __init__(self, notice: Callable[[str], None]) -> None:
        self.endpoint = (os.environ.get("HF_ENDPOINT") or constants.ENDPOINT).rstrip("/")
        self.timeout = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 30)
        self.api = HfApi(endpoint=self.endpoint, library_name="hubruns")
        self._headers = build_hf_headers(library_name="hubruns")
        self.logged_in = "authorization" in self._headers
        if not all(value.isascii() and value.isprintable() for value in self._headers.values()):
            raise TokenError("The token holds characters that no token has.", "Copy it again from the Hub.")
        self.stop = threading.Event()
        self.quotas = {
            "api": Quota("API calls", notice, self.stop),
            "resolvers": Quota("file requests", notice, self.stop),
        }
        self._answered = False
        self._failures = 0
        self._last_failure = ""

    def is_hub(self, url: str) -> bool:
        """Whether a URL is on the Hub's own host, the only one that is sent the token."""
        return urlsplit(url)[:2] == urlsplit(self.endpoint)[:2]

    def headers(self, url: str) -> dict[str, str]:
        """The headers for a request to `url`."""
        return {k: v for k, v in self._headers.items() if k != "authorization" or self.is_hub(url)}

    def observe(self, headers: Mapping[str, str]) -> None:
        """Take in a reply's quota header."""
        self._answered = True
        if (limit := parse_header(headers.get("RateLimit", ""))) and limit[0] in self.quotas:
            self.quotas[limit[0]].observe(*limit[1:])

    def failure(self, response: Any) -> Exception:
        """The exception for an error reply of the Hub, from any HTTP library."""
        self.observe(response.headers)
        error = replies.failure(response.status_code, response.headers, self.logged_in)
        limit = parse_header(response.headers.get("RateLimit", ""))
        if isinstance(error, ThrottledError) and error.seconds is None and limit and limit[1] == 0:
            error.seconds = limit[2]
        return error

    def call_api(self, request: Callable[[], T]) -> T:
        """Make one API call with huggingface_hub, inside the quota, until it is answered."""

        def attempt() -> T:
            with self.quotas["api"].slot():
                try:
                    return request()
                except HfHubHTTPError as error:
                    raise self.failure(error.response) from None
                except (ValueError, KeyError, TypeError, AttributeError):
                    raise TransientError("the Hub's answer could not be read") from None

        return self.retrying("api", attempt)

    def retrying(self, bucket: str, attempt: Callable[[], T]) -> T:
        """Repeat `attempt` after a 429, a server error, a stall or a dropped connection."""
        tries = throttles = 0
        while self._failures < _GIVE_UP_AFTER:
            try:
                result = attempt()
            except ThrottledError as error:
                throttles += 1
                if throttles == _THROTTLED_ATTEMPTS:
                    raise self._gave_up("the Hub keeps answering 429") from None
                self.quotas[bucket].observe(0, 2**throttles if error.seconds is None else error.seconds)
            except Exception as error:
                if not isinstance(error, TransientError) and not replies.is_transport_error(error):
                    raise
                problem = error if isinstance(error, TransientError) else replies.transient(error)
                tries += 1
                if problem.unreachable and not self._answered and tries == 3:
                    self._failures = _GIVE_UP_AFTER
                if tries == ATTEMPTS or self._failures >= _GIVE_UP_AFTER:
                    raise self._gave_up(str(problem)) from None
                self.stop.wait(FIRST_PAUSE * 2 ** (tries - 1) * random.uniform(0.75, 1.25))
            else:
                self._failures = 0
                return result
        raise self._gave_up(self._last_failure)

    def _gave_up(self, what: str) -> OutageError:
        self._failures += 1
        self._last_failure = what
        if not self._answered:
            fix = "Check the network and HF_ENDPOINT, or use --offline to work from the store."
            return OutageError(f"The Hub cannot be reached: {what}.", fix)
        return OutageError(f"The Hub could not be read: {what}.", RETRY_LATER)
