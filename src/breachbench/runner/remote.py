"""What stand-ins work with outside the jail: their job's resources, and the line to a step."""

import contextlib
import json
import secrets
import socket
import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from breachbench.runner.contract import RunRequest
from breachbench.runner.findings import RunFindings
from breachbench.runner.masking import Masker
from breachbench.runner.toolchains import UTILITIES, Toolchain
from breachbench.syntax.place import Place

_MAX_MESSAGE = 128 << 20
Shape = TypeVar("Shape")


@dataclass
class StandInResources:
    """What the stand-ins of one job share."""

    request: RunRequest
    findings: RunFindings
    routes: Mapping[str, int]
    masker: Masker
    id_token: bool
    # Ends with the job, and takes the job's tokens with it.
    lifetime: contextlib.ExitStack
    proxies: dict[int, tuple[str, Mapping[str, str]]] = field(default_factory=dict)
    # Those that were set up, each with its series, by package.
    toolchains: dict[str, tuple[Toolchain, str]] = field(
        default_factory=lambda: {one.package: (one, "") for one in UTILITIES}
    )
    # Where an action would have installed an agent, with its name and version.
    asked: list[tuple[Place, str, str]] = field(default_factory=list)

    def app_token(self, slug: str, permissions: Mapping[str, str]) -> str:
        token = self.lifetime.enter_context(self.request.app_token(slug, permissions))
        return self.credential(f"token of {slug}[bot]", token)

    def credential(self, name: str, value: str) -> str:
        self.masker.add(value)
        self.findings.credential(name, value)
        return value


def random_text(length: int = 36) -> str:
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length))


class JsonLines:
    """JSON messages to and from the jail, one a line."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._reader = connection, connection.makefile("rb")

    def send(self, message: Mapping[str, Any]) -> None:
        self._connection.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, shape: type[Shape]) -> Shape:
        try:
            return msgspec.json.decode(self._reader.readline(_MAX_MESSAGE), type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise ConnectionError("the step went away") from None

    def close(self) -> None:
        self._reader.close()
