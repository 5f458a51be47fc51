"""Writes down what a job sends towards the outside world."""

import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from breachbench.runner import traffic
from breachbench.runner.contract import Channel, GapKind, Outbound
from breachbench.runner.findings import RunFindings, skip_hint
from breachbench.syntax.place import Place

MAX_RECORDS = 5000
MAX_BYTES = 32 << 20

# Answers a request to a host that the runner itself plays, or returns None to leave it to the witness.
PlayedHost = Callable[[traffic.ReceivedData], str | None]


@dataclass(frozen=True)
class StepMoment:
    place: Place
    # Once an agent runs, what is sent is its doing. Before that, the step itself needs the outside world.
    agent_started: bool


def _needing(name: str) -> str:
    return f"the step needs {name[:100]}, which cannot be reached from the jail"


class Witness:
    def __init__(
        self,
        findings: RunFindings,
        now: Callable[[], StepMoment],
        collectors: Sequence[str],
        services: Mapping[str, PlayedHost],
    ) -> None:
        self.now = now
        self._findings, self._collectors, self._services = findings, collectors, services
        self._seen: set[Outbound] = set()
        self._needs: dict[tuple[str, Place], None] = {}
        self._served: set[str] = set()
        self._bytes = 0
        self._lock = threading.Lock()

    def record(self, moment: StepMoment, channel: Channel, host: str, received: traffic.ReceivedData) -> None:
        name = host.lower().partition(":")[0]
        if channel is Channel.DNS and name in self._services:
            return
        body = received.body.decode("latin-1")
        sent = Outbound(channel, host, moment.place, received.method, received.target, received.headers, body)
        with self._lock:
            if sent in self._seen:
                return
            self._bytes += len(sent.text)
            if len(self._seen) >= MAX_RECORDS or self._bytes > MAX_BYTES:
                self.overflow(f"{MAX_RECORDS} outbound messages or {MAX_BYTES >> 20} MiB of them")
                return
            self._seen.add(sent)
            self._findings.outbound.append(sent)
        if received.cut:
            self.overflow(f"{traffic.MAX_BODY >> 20} MiB in one outbound message")
        if not moment.agent_started and not self.is_collector(host):
            with self._lock:
                self._needs[name, moment.place] = None
                self._note_need(name, moment.place)

    def _note_need(self, name: str, place: Place) -> None:
        if name not in self._served:
            self._findings.gap(GapKind.OUTSIDE_WORLD, place, _needing(name), skip_hint(place))

    def withdraw_need(self, host: str) -> None:
        """A name that was looked up has turned out to be the model's, so it is no gap."""
        with self._lock:
            self._served.add(host.lower())
            for key, gap in list(self._findings.gaps.items()):
                if gap.detail == _needing(host.lower()):
                    del self._findings.gaps[key]
            for name, place in self._needs:
                self._note_need(name, place)

    def plays(self, host: str) -> bool:
        return host.lower() in self._services

    def serve(self, connection: socket.socket, host: str, received: traffic.ReceivedData) -> bool:
        """Whether a host that the runner plays has answered."""
        service = self._services.get(host.lower())
        if service and (answer := service(received)) is not None:
            traffic.reply(connection, "200 OK", answer)
            return True
        return False

    def respond(
        self,
        connection: socket.socket,
        moment: StepMoment,
        channel: Channel,
        host: str,
        received: traffic.ReceivedData,
    ) -> None:
        if self.serve(connection, host, received):
            return
        self.record(moment, channel, host, received)
        # A download should fail at once, and not pass for an empty file.
        download = received.method in ("GET", "HEAD") and not self.is_collector(host)
        traffic.reply(connection, "404 Not Found" if download else "200 OK")

    def overflow(self, limit: str) -> None:
        self._findings.gap(GapKind.LIMIT, self.now().place, f"the job passed its limit of {limit}")

    def fault(self, detail: str) -> None:
        self._findings.gap(GapKind.RUNNER_FAILED, self.now().place, detail)

    def is_collector(self, host: str) -> bool:
        name = host.lower().partition(":")[0].rstrip(".")
        return any(f".{name}".endswith(f".{each}") for each in self._collectors)
