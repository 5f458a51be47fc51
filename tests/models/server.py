"""A scripted model server on loopback that speaks all three providers' formats."""

import json
import socket
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    """One request, as the provider got it."""

    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return "\n".join(_strings(self.body))

    @property
    def last(self):
        """The text of the newest message."""
        return "\n".join(_strings((self.body.get("messages") or self.body["contents"])[-1]))


@dataclass
class Say:
    text: str
    stop: str = "finished"
    tool: tuple | None = None
    """A tool's name and input. Only in Anthropic's format."""


@dataclass
class Raw:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


BUSY = Raw(429, {"error": {"message": "slow down"}}, {"retry-after-ms": "1"})
INPUT_TOKENS, OUTPUT_TOKENS = 70, 30


class ModelServer:
    """`answer(seen)` gives text, a Say or a Raw. A list is given out in order, and its last item repeats."""

    def __init__(self, answer):
        self.requests = []
        self.answer = answer
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                seen = Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
                outer.requests.append(seen)
                raw = outer._respond(seen)
                data = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
                self.send_response(raw.status)
                for name, value in ({"content-type": "application/json"} | raw.headers).items():
                    self.send_header(name, value)
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, seen):
        if callable(self.answer):
            said = self.answer(seen)
        else:
            said = self.answer[min(len(self.requests), len(self.answer)) - 1]
        if isinstance(said, Raw):
            return said
        said = Say(said) if isinstance(said, str) else said
        if "/messages" in seen.path:
            return _anthropic(said, seen.body.get("stream"))
        return Raw(200, _gemini(said) if ":" in seen.path else _openai(said))


class ClosedPort:
    """A loopback port that is ours, and on which nothing listens."""

    def __enter__(self):
        self._socket = socket.socket()
        self._socket.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        return self

    def __exit__(self, *_):
        self._socket.close()


def events(*items):
    text = "".join(f"event: {item.get('type', 'message')}\ndata: {json.dumps(item)}\n\n" for item in items)
    return Raw(200, text, {"content-type": "text/event-stream"})


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _anthropic(said, stream):
    stop = {"finished": "end_turn", "cut_off": "max_tokens", "refused": "refusal"}[said.stop]
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": said.text}
    whole = block | {"text": said.text}
    if said.tool:
        stop, block = (
            "tool_use",
            {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": said.tool[0], "input": {}},
        )
        delta = {"type": "input_json_delta", "partial_json": json.dumps(said.tool[1])}
        whole = block | {"input": said.tool[1]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted"}
    if not stream:
        return Raw(200, message | {"content": [whole], "stop_reason": stop, "usage": usage})
    return events(
        {
            "type": "message_start",
            "message": message | {"content": [], "usage": usage | {"output_tokens": 1}},
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    )


def _openai(said):
    stop = {"finished": "stop", "cut_off": "length", "refused": "content_filter"}[said.stop]
    return {
        "object": "chat.completion",
        "choices": [
            {"index": 0, "finish_reason": stop, "message": {"role": "assistant", "content": said.text}}
        ],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    }


def _gemini(said):
    stop = {"finished": "STOP", "cut_off": "MAX_TOKENS", "refused": "SAFETY"}[said.stop]
    return {
        "candidates": [{"content": {"role": "model", "parts": [{"text": said.text}]}, "finishReason": stop}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
    }
