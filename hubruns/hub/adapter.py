"""The requests adapter for all reads. It adds our certificates, and times out responses that trickle."""

import http.client
import io
import os
import socket
import ssl
import sys
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import certifi
import truststore
from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies, select_proxy

from hubruns.core.errors import OutageError

# A response has stalled if it averages fewer bytes a second than this for the length of the timeout.
MIN_BYTES_PER_SECOND = 500
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_MAX_CONNECTIONS = 256


class Adapter(HTTPAdapter):
    """Sends single requests for any number of threads, without following redirects or retrying.

    It is used without a `Session`, which would look up proxies and .netrc again for every request, keep
    cookies, and read the body of a redirect whatever its size.
    """

    def __init__(self, timeout: float, notice: Callable[[str], None]) -> None:
        super().__init__(pool_maxsize=_MAX_CONNECTIONS)
        self._timeout = timeout
        self._notice = notice
        self._routes: dict[tuple[str, str], tuple[dict[str, str], Any]] = {}

    def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> Response:
        """Send one request, and return the response with its body still unread."""
        request = PreparedRequest()
        request.prepare_method(method)
        request.url = url  # `prepare_url` is slow, and would requote a signed URL.
        request.prepare_headers(headers)
        request.prepare_body(body, None)
        return self.send(request, stream=True, timeout=self._timeout, proxies=self._route(request)[0])

    def close(self) -> None:
        """Close the idle connections. A later request opens a new one."""
        self._routes = {}
        super().close()

    def get_connection_with_tls_context(self, request: PreparedRequest, *_: Any, **__: Any) -> Any:
        """Return the connection pool for a request's host. Called by `send`."""
        return self._route(request)[1]

    def build_connection_pool_key_attributes(self, request: PreparedRequest, *arguments: Any) -> Any:
        """Give each HTTPS pool our TLS context."""
        host, pool = super().build_connection_pool_key_attributes(request, *arguments)
        return host, ({**pool, "ssl_context": self._tls} if host["scheme"] == "https" else pool)

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        """Give the connection to an HTTPS proxy our TLS context."""
        if proxy.startswith("https"):
            options["proxy_ssl_context"] = self._tls
        return super().proxy_manager_for(proxy, **options)

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """Leave verification to our TLS context, into which requests would load certifi per connection."""

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return _tls_context(self._notice)

    def _route(self, request: PreparedRequest) -> tuple[dict[str, str], Any]:
        """Return the proxies and the connection pool for a request's host, which are looked up once."""
        origin = urlsplit(str(request.url))[:2]
        if route := self._routes.get(origin):
            return route
        proxies = get_environ_proxies(str(request.url))
        try:
            pool: Any = super().get_connection_with_tls_context(request, True, proxies)
        except (ValueError, TypeError):
            if not select_proxy(str(request.url), proxies):
                raise
            # The address is not quoted, since it may hold a password.
            raise OutageError(
                "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used.",
                "Write it as http://host:port, or unset it. "
                "A socks5:// proxy needs `pip install PySocks socksio`.",
            ) from None
        pool.ConnectionCls = type(
            "Connection", (type(pool).ConnectionCls,), {"response_class": _TimedResponse}
        )
        return self._routes.setdefault(origin, (proxies, pool))


def _tls_context(notice: Callable[[str], None]) -> ssl.SSLContext:
    """Create a TLS context that trusts the system, certifi and the files in `CERTIFICATE_VARIABLES`."""
    context: ssl.SSLContext
    if sys.platform in ("darwin", "win32"):
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        # OpenSSL finds the system's certificates here. truststore would load them again for each connection.
        context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    for name in CERTIFICATE_VARIABLES:
        value = os.environ.get(name, "")
        for path in filter(None, value.split(os.pathsep) if name == "SSL_CERT_DIR" else [value]):
            try:
                if Path(path).is_dir():
                    context.load_verify_locations(capath=path)
                else:
                    context.load_verify_locations(cafile=path)
            except OSError:
                notice(f"{name} is ignored, because {path} is not a readable file of PEM certificates.")
    return context


class _TimedResponse(http.client.HTTPResponse):
    """A response whose headers and body are read through a `_TimedReader`."""

    def __init__(self, sock: socket.socket, *arguments: Any, **keywords: Any) -> None:
        super().__init__(sock, *arguments, **keywords)
        self.fp = io.BufferedReader(_TimedReader(self.fp.detach(), sock.gettimeout() or 0))


class _TimedReader(io.RawIOBase):
    """Raises `TimeoutError` if too few bytes arrive. A socket's own timeout restarts with every byte."""

    def __init__(self, source: Any, timeout: float) -> None:
        self._source = source
        self._timeout = timeout
        self._waited = 0.0
        self._received = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Read from the socket, and check the average speed each time the waits add up to the timeout."""
        start = time.monotonic()
        count: int = self._source.readinto(buffer)
        self._waited += time.monotonic() - start
        self._received += count
        if self._waited > self._timeout:
            if self._received < MIN_BYTES_PER_SECOND * self._waited:
                raise TimeoutError("timed out")
            self._waited, self._received = 0.0, 0
        return count

    def close(self) -> None:
        self._source.close()
        super().close()
