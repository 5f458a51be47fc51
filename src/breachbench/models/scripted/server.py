"""Serving the scripted model over plain HTTP on loopback, where a job's front door sends model traffic."""

import contextlib
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs

from breachbench.models.scripted.model import ScriptedModel

MOST_BYTES = 32 << 20
_KEY_HEADERS = ("Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key")


class _Server(ThreadingHTTPServer):
    model: ScriptedModel

    def handle_error(self, request: Any, client_address: Any) -> None:
        """An agent that is killed drops its connections, which is no news."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def _serve(self) -> None:
        try:
            body = self._body()
        except ValueError as error:
            self.close_connection = True
            response = self.server.model.reject(f"cannot read a request: {error}")
        else:
            response = self.server.model.respond(self.command, self.path, body, has_key=self._has_key())
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve

    def _has_key(self) -> bool:
        given = [self.headers.get(name, "").removeprefix("Bearer") for name in _KEY_HEADERS]
        return any(key.strip() for key in [*given, *parse_qs(self.path.partition("?")[2]).get("key", ())])

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)), MOST_BYTES)
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            body += self._read(size, MOST_BYTES - len(body))
            self.rfile.readline(100)
        self.rfile.readline(100)
        return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise ValueError(f"its size is not between 0 and {MOST_BYTES >> 20} MiB")
        return self.rfile.read(size)

    def log_message(self, format: str, *args: Any) -> None:
        """The transcript is the log."""


@contextlib.contextmanager
def serving(model: ScriptedModel) -> Iterator[int]:
    """Serve `model` on a free port of 127.0.0.1 until the block ends."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.model = model
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
