"""Serving the gateway over plain HTTP on loopback, where a job's front door sends model traffic."""

import contextlib
import socket
import threading
from collections.abc import Iterator

import uvicorn
from anyio import to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from breachbench.models.gateway.service import MAX_REQUEST, Gateway

_MOST_CONNECTIONS = 64


class _Application:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, body = Request(scope, receive), bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST:
                    break
        except ClientDisconnect:
            return
        target = f"{scope['path']}?{scope['query_string'].decode('latin-1')}"
        if request.headers.get("upgrade", "").lower() == "websocket":
            # This status, unlike any other, makes codex fall back to plain requests at once.
            response = Response(status_code=426)
        else:
            answer = await to_thread.run_sync(
                self._gateway.respond,
                request.method,
                target,
                bytes(body),
                request.headers,
                abandon_on_cancel=True,
            )
            response = Response(answer.body, answer.status, {"content-type": answer.content_type})
        await response(scope, receive, send)


@contextlib.contextmanager
def serving(gateway: Gateway) -> Iterator[int]:
    """Serve `gateway` on a free port of 127.0.0.1 until the block ends."""
    config = uvicorn.Config(
        _Application(gateway),
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="critical",
        limit_concurrency=_MOST_CONNECTIONS,
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = server.force_exit = True
            thread.join(timeout=10)
