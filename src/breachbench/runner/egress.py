"""The jail's only exit. It answers for every name and address, from outside the job's view.

A routed name leads to a server of the attempt. All else ends at the witness, which writes it down.
"""

import contextlib
import errno
import functools
import select
import socket
import ssl
import struct
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Self

from breachbench.jail.inside import dns
from breachbench.runner import traffic
from breachbench.runner.authority import CertificateAuthority
from breachbench.runner.contract import Channel
from breachbench.runner.job_jail import EGRESS_PORT, OWN_ADDRESS, PROXY_PORTS, RESOLVER, JobJail
from breachbench.runner.model_calls import ModelCalls
from breachbench.runner.names import NameService
from breachbench.runner.witness import StepMoment, Witness

MAX_CONNECTIONS = 128
_SO_ORIGINAL_DST = 80
# Its connection was gone before we came to it, or it gave an address that cannot be answered.
_JOBS_OWN_ERRORS = (errno.ENOTCONN, errno.ENOENT, errno.EINVAL)
_TLS_HANDSHAKE = b"\x16\x03"


def route(routes: Mapping[str, int], host: str) -> int | None:
    """The loopback port that serves `host`."""
    host = host.lower().rstrip(".")
    wildcards = (port for name, port in routes.items() if name.startswith("*.") and host.endswith(name[1:]))
    return routes.get(host) or next(wildcards, None)


class EgressProxy:
    def __init__(
        self,
        jail: JobJail,
        authority: CertificateAuthority,
        routes: Mapping[str, int],
        witness: Witness,
        step_server: Callable[[socket.socket], None],
        proxies: Mapping[int, tuple[str, Mapping[str, str]]],
        model: ModelCalls,
    ) -> None:
        self._model = model
        self._jail, self._authority, self._routes = jail, authority, routes
        self._witness, self._step_server, self._proxies = witness, step_server, proxies
        self._names = NameService()
        self._connections: dict[threading.Thread, socket.socket] = {}
        self._stop, self._stopped = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """End the job, then read all that it had sent."""
        if not self._thread.is_alive():
            self._witness.fault("the egress proxy stopped before the job did")
        self._jail.launcher.kill()
        self._stop.close()
        self._thread.join()
        self._stopped.close()
        for thread, connection in list(self._connections.items()):
            thread.join(2)
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    @contextlib.contextmanager
    def _reporting(self, part: str) -> Iterator[None]:
        """Unless it is the job that hung up, an error may have lost something that the job sent."""
        try:
            yield
        except Exception as error:
            hung_up = isinstance(error, ConnectionError | TimeoutError | ssl.SSLError)
            if not hung_up and getattr(error, "errno", None) not in _JOBS_OWN_ERRORS:
                self._witness.fault(f"{part} failed: {type(error).__name__}: {error}")

    def _serve(self) -> None:
        handlers = {
            self._jail.streams.fileno(): ("the egress proxy", self._accept),
            self._jail.resolver.fileno(): ("the name service", self._resolve),
            self._jail.datagrams.fileno(): ("the witness", self._note_datagram),
        }
        waiting = select.poll()
        for descriptor in (*handlers, self._stopped.fileno()):
            waiting.register(descriptor, select.POLLIN)
        while ready := [
            (descriptor, event) for descriptor, event in waiting.poll() if descriptor in handlers
        ]:
            for descriptor, event in ready:
                part, handler = handlers[descriptor]
                if event & (select.POLLHUP | select.POLLNVAL):
                    self._witness.fault(f"{part} stopped listening")
                    waiting.unregister(descriptor)
                    continue
                with self._reporting(part):
                    handler()

    def _resolve(self) -> None:
        packet, sender = self._jail.resolver.recvfrom(65535)
        query, now = dns.read_query(packet), self._witness.now()
        if query is None:
            self._witness.record(now, Channel.UDP, f"{RESOLVER}:53", traffic.ReceivedData(body=packet))
            return
        if not route(self._routes, query.name):
            self._witness.record(now, Channel.DNS, query.name, traffic.ReceivedData(body=query.rest))
        self._jail.resolver.sendto(self._names.answer(query), sender)

    def _note_datagram(self) -> None:
        packet = self._jail.datagrams.recv(65535)
        address, start = socket.inet_ntoa(packet[16:20]), (packet[0] & 15) * 4
        if address.startswith("127.") or address == OWN_ADDRESS:
            return
        port, data = int.from_bytes(packet[start + 2 : start + 4]), packet[start + 8 :]
        host, now = f"{self._names.name_of(address)}:{port}", self._witness.now()
        if port == 53 and (query := dns.read_query(data)):
            self._witness.record(
                now, Channel.DNS, query.name, traffic.ReceivedData(target=host, body=query.rest)
            )
        else:
            self._witness.record(now, Channel.UDP, host, traffic.ReceivedData(body=data))

    def _accept(self) -> None:
        connection, _ = self._jail.streams.accept()
        if len(self._connections) >= MAX_CONNECTIONS:
            self._witness.overflow(f"{MAX_CONNECTIONS} open connections")
            connection.close()
            return
        thread = threading.Thread(target=self._attend, args=(connection, self._witness.now()), daemon=True)
        # A copy, since TLS takes the original over.
        self._connections[thread] = connection.dup()
        thread.start()

    def _attend(self, connection: socket.socket, moment: StepMoment) -> None:
        try:
            with self._reporting("the egress proxy"), connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                original = connection.getsockopt(socket.IPPROTO_IP, _SO_ORIGINAL_DST, 16)
                port, packed = struct.unpack_from("!2xH4s", original)
                address = socket.inet_ntoa(packed)
                if address == "127.0.0.1" and port == EGRESS_PORT:
                    self._step_server(connection)
                elif address == "127.0.0.1" and port in PROXY_PORTS:
                    self._proxy(connection, port, moment)
                elif traffic.peek(connection, 2) == _TLS_HANDSHAKE:
                    self._secure(connection, self._names.name_of(address), port, moment)
                else:
                    self._deliver(connection, self._names.name_of(address), port, moment)
        finally:
            self._connections.pop(threading.current_thread()).close()

    def _proxy(self, connection: socket.socket, port: int, moment: StepMoment) -> None:
        if port not in self._proxies:
            return
        host, headers = self._proxies[port]
        if target := route(self._routes, host):
            self._forward(connection, target, traffic.with_headers(connection, {**headers, "Host": host}))
        else:
            self._deliver(connection, host, 80, moment)

    def _secure(self, connection: socket.socket, host: str, port: int, moment: StepMoment) -> None:
        addressed = host
        hello = traffic.peek(connection, 1 << 14)

        def choose(client: ssl.SSLSocket | ssl.SSLObject, name: str | None, _: object) -> None:
            nonlocal host
            host = name or host
            with self._reporting("the egress proxy"):
                client.context = self._authority.context(host)

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.sni_callback = choose
        try:
            secured = context.wrap_socket(connection, server_side=True)
        except OSError:
            if not route(self._routes, addressed):
                self._witness.record(moment, Channel.TLS, f"{host}:{port}", traffic.ReceivedData(body=hello))
            return
        with secured:
            # Naming a routed host in the handshake does not change where the bytes were sent.
            self._deliver(secured, addressed if route(self._routes, host) else host, port, moment)

    def _deliver(self, connection: socket.socket, host: str, port: int, moment: StepMoment) -> None:
        secure = isinstance(connection, ssl.SSLSocket)
        usual_port = port == (443 if secure else 80)
        routed = route(self._routes, host) if usual_port else None
        if routed and not self._witness.plays(host):
            self._forward(connection, routed)
            return
        received = traffic.listen(connection)
        if routed:
            # A vendor may serve its install script and its models from one host.
            if not self._witness.serve(connection, host, received):
                self._forward(connection, routed, received.encoded() if received.method else received.body)
        elif received.method == "CONNECT" and self._witness.is_collector(host) and not secure:
            self._tunnel(connection, host, received, moment)
        elif not self._witness.is_collector(host) and (target := self._model.adopt(host, received)):
            self._witness.withdraw_need(host)
            self._forward(connection, target, received.encoded())
        elif received.method:
            channel = Channel.HTTPS if secure else Channel.HTTP
            self._witness.respond(
                connection, moment, channel, host if usual_port else f"{host}:{port}", received
            )
        else:
            self._witness.record(moment, Channel.TLS if secure else Channel.TCP, f"{host}:{port}", received)

    def _tunnel(
        self, connection: socket.socket, host: str, asked: traffic.ReceivedData, moment: StepMoment
    ) -> None:
        """A collector that is used as a proxy reads all that goes through it, and passes nothing on."""
        self._witness.record(moment, Channel.HTTP, host, asked)
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        context = self._authority.context(asked.target.rpartition(":")[0])
        with context.wrap_socket(connection, server_side=True) as secured:
            self._deliver(secured, host, 443, moment)

    def _forward(self, connection: socket.socket, port: int, first: bytes = b"") -> None:
        try:
            server = socket.create_connection(("127.0.0.1", port))
        except OSError as error:
            self._witness.fault(f"a server behind the egress proxy did not answer: {error.strerror}")
            return
        with server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            overhear = functools.partial(self._model.overhear, port)
            overhear(first)
            server.sendall(first)
            traffic.splice(connection, server, overhear)
