"""The server of `watch --web`. It answers only on 127.0.0.1, and only with the files of a `LiveSite`."""

from __future__ import annotations

import errno
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from hubruns.core.errors import Message, UsageError
from hubruns.live.web_site import VERSION_PATH, LiveSite

DEFAULT_PORT = 6016
_PORTS_TRIED = 20
# A page asks for the version twice a second, so it has the last change once this long has passed.
_LAST_LOOK_SECONDS = 1.5
# Any port is accepted beside these, since `ssh -L` may forward another one.
_HOSTS = ("127.0.0.1", "localhost")
_TYPES = {"js": "text/javascript", "css": "text/css", "": "text/html", "html": "text/html"}
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    # The data are scripts, which any web page could otherwise load and read.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
    ),
}

_log = logging.getLogger(__name__)


class WebView(ThreadingTCPServer):
    """Serves the runs of its `site` at `url`. Pages are made only when a browser asks for them."""

    daemon_threads = True
    # On Windows this option would let two servers share a port.
    allow_reuse_address = os.name != "nt"
    request_queue_size = 64

    def __init__(self, port: int, title: str) -> None:
        super().__init__((_HOSTS[0], port), _Handler)
        self.url = f"http://{_HOSTS[0]}:{self.server_address[1]}/"
        self.site = LiveSite(title)
        self.asked_at = float("-inf")

    def wait_for_last_look(self) -> None:
        """Give an open page the time to load the last change, which is usually the end of a run."""
        if time.monotonic() - self.asked_at < _LAST_LOOK_SECONDS:
            time.sleep(max(0, self.site.changed_at + _LAST_LOOK_SECONDS - time.monotonic()))

    def handle_error(self, request: object, client_address: object) -> None:
        """Log a failed request, such as one that the browser gave up, and keep it off the terminal."""
        _log.debug("A request to the web view failed.", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    """Answers GET from memory. No path is ever looked up on disk."""

    server: WebView
    timeout = 30

    def do_GET(self) -> None:
        # A web page can point a name of its own at 127.0.0.1, and would then be allowed to read the answer.
        if self.headers.get("Host", "").lower().partition(":")[0] not in _HOSTS:
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.url} instead")
            return
        path = self.path.partition("?")[0].removeprefix("/")
        if (content := self.server.site.file(path)) is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self.server.asked_at = time.monotonic()
        kind = "text/plain" if path == VERSION_PATH else _TYPES[path.rpartition(".")[2]]
        self.send_response(HTTPStatus.OK)
        headers = {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        """Print nothing, since the terminal shows the runs."""


@contextmanager
def serve(port: int | None = None, title: str = "Training") -> Iterator[WebView]:
    """Serve on 127.0.0.1 from a thread, until the block ends.

    Args:
        port: 0 takes any. None takes `DEFAULT_PORT`, or the next one that is free.
        title: The heading of the pages.

    Raises:
        UsageError: The port cannot be used.
    """
    with _listen(port, title) as view:
        threading.Thread(target=view.serve_forever, args=(0.25,), daemon=True).start()
        try:
            yield view
            view.wait_for_last_look()
        finally:
            view.shutdown()


def _listen(port: int | None, title: str) -> WebView:
    """Open the port that was asked for, or else the first free one from `DEFAULT_PORT` on."""
    for candidate in [*range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED), 0] if port is None else [port]:
        try:
            return WebView(candidate, title)
        except OSError as error:
            cause = "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
    raise UsageError(
        f"The pages cannot be served on port {candidate}: {cause}.",
        Message("Give another with --port, or leave that out to take a free one."),
    )
