"""A job's only way out: a proxy that listens inside its sandbox and connects from outside.

It learns the host from the TLS ClientHello or the HTTP request, and decrypts nothing.
"""

import asyncio
import socket
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from mergeward_checks.sandbox.egress.lookups import Lookups
from mergeward_checks.sandbox.egress.names import TLS_HANDSHAKE, Question, Reply, server_name
from mergeward_checks.sandbox.egress.proxy_request import ProxyRequest
from mergeward_checks.sandbox.egress.relay import Streams, connect, relay
from mergeward_checks.sandbox.egress.upstream import Upstream, Upstreams
from mergeward_checks.sandbox.settings import GATEWAY
from mergeward_core.base.text import decode
from mergeward_core.policy.network import Network

_MOST_AT_ONCE = 128  # further ones wait, so that a job cannot use up the server's descriptors
_MOST_REPORTS = 20
_RETRY_SECONDS = 0.1

_Work = Coroutine[Any, Any, None]
IsSource = Callable[[str, str, int], bool]  # of a host, its address and a port. It may block


class _Rejected(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        body = f"{reason}\n".encode()
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Length: {len(body)}\r\nConnection: close"
        self.response = f"{head}\r\n\r\n".encode() + body


class Proxy:
    """`report` is told why a connection failed, which the client could not say."""

    def __init__(
        self, network: Network, upstreams: Upstreams, is_source: IsSource, report: Callable[[str], None]
    ) -> None:
        self.ports, self._is_source = network.ports, is_source
        self._network, self._upstreams, self._report = network, upstreams, report
        self._reported: set[str] = set()
        self._lookups = Lookups()
        self.requests = 0  # look-ups and connections so far, also those that were refused

    async def serve(self, resolver: socket.socket, listeners: Sequence[socket.socket]) -> None:
        loop, self._lookups = asyncio.get_running_loop(), Lookups()  # each command has a loop of its own
        questions, connections = asyncio.Semaphore(_MOST_AT_ONCE), asyncio.Semaphore(_MOST_AT_ONCE)

        def start(work: _Work, slots: asyncio.Semaphore) -> None:
            group.create_task(work).add_done_callback(lambda _: slots.release())

        async def accept(listener: socket.socket) -> None:
            while await connections.acquire():
                start(self._serve_client(await _next_client(listener)), connections)

        async with asyncio.TaskGroup() as group:
            for listener in listeners:
                group.create_task(accept(listener))
            while await questions.acquire():
                start(self._answer(resolver, *await loop.sock_recvfrom(resolver, 512)), questions)

    async def _answer(self, resolver: socket.socket, packet: bytes, sender: tuple[str, int]) -> None:
        with suppress(ValueError, OSError):
            question = Question.parse(packet)
            reply = await self._look_up(question.host) if question.wants_ipv4 else Reply.FOUND
            resolver.sendto(question.answer(reply, GATEWAY), sender)

    async def _look_up(self, host: str) -> Reply:
        self.requests += 1
        if refusal := self._network.name_refusal(host):
            self._report_once(f"The sandbox refused {host}: {refusal}.")
            return Reply.NO_SUCH_NAME
        if any(self._upstreams.choose(host, port, tunnel=port != 80) for port in self.ports):
            return Reply.FOUND
        try:
            await self._lookups.addresses(host)
        except socket.gaierror as error:
            return Reply.TRY_AGAIN if error.errno == socket.EAI_AGAIN else Reply.NO_SUCH_NAME
        return Reply.FOUND

    async def _serve_client(self, client: socket.socket) -> None:
        self.requests += 1
        with client, suppress(OSError, EOFError, asyncio.LimitOverrunError):
            port = client.getsockname()[1]
            reader, writer = await asyncio.open_connection(sock=client)
            try:
                opening = await reader.readexactly(5)
                try:
                    await self._forward(opening, port, (reader, writer))
                except _Rejected as rejected:
                    self._report_once(str(rejected))
                    writer.write(b"" if opening.startswith(TLS_HANDSHAKE) else rejected.response)
                writer.close()
                await writer.wait_closed()
            finally:
                writer.transport.abort()

    async def _forward(self, opening: bytes, port: int, client: Streams) -> None:
        reader, writer = client
        client_hello = b""
        try:
            if opening.startswith(TLS_HANDSHAKE):
                client_hello = opening + await reader.readexactly(int.from_bytes(opening[3:]))
                request = ProxyRequest("CONNECT", server_name(client_hello), port)
            else:
                request = ProxyRequest.parse(opening + await reader.readuntil(b"\r\n\r\n"), port)
            upstream = self._upstreams.choose(request.host, request.port, tunnel=request.tunnel)
            # What followed the body would reach the operator's proxy as a request that was never checked.
            length = request.body_length() if upstream and not request.tunnel else None
            server = await self._open(request, upstream)
        except ValueError as error:
            raise _Rejected(HTTPStatus.BAD_REQUEST, f"The sandbox refused a connection: {error}.") from None
        try:
            if upstream:
                await _send_upstream(upstream, server, request)
            elif not request.tunnel:
                server[1].write(request.for_origin())
            if request.tunnel and not client_hello:
                writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            server[1].write(client_hello)
            await relay(client, server, length)
        finally:
            server[1].transport.abort()

    async def _open(self, request: ProxyRequest, upstream: Upstream | None) -> Streams:
        """Connects to the same addresses that it checked. A second look-up could give others."""
        host, port = request.host, request.port
        _raise_if_refused(self._network.name_refusal(host, port), request)
        try:
            addresses = await self._resolve(host, required=not upstream)
            for address in addresses:
                _raise_if_refused(await self._address_refusal(host, address, port), request)
            if upstream:
                return await connect([upstream.host], upstream.port, tls=upstream.tls)
            return await connect(addresses, port)
        except OSError as error:
            reason = f"Could not reach {request.authority}: {error.strerror or 'timed out'}."
            raise _Rejected(HTTPStatus.BAD_GATEWAY, reason) from None

    async def _address_refusal(self, host: str, address: str, port: int) -> str | None:
        refusal = self._network.address_refusal(host, address, port, own=_is_own(address))
        if refusal and not self._network.address_refusal(host, address, port, source=True):
            return None if await asyncio.to_thread(self._is_source, host, address, port) else refusal
        return refusal

    async def _resolve(self, host: str, *, required: bool) -> list[str]:
        """Behind the operator's proxy, outside names often resolve only there."""
        try:
            return await self._lookups.addresses(host)
        except socket.gaierror:
            if required:
                raise
            return []

    def _report_once(self, reason: str) -> None:
        if reason not in self._reported and len(self._reported) < _MOST_REPORTS:
            self._reported.add(reason)
            self._report(reason)


async def _next_client(listener: socket.socket) -> socket.socket:
    while True:
        try:
            return (await asyncio.get_running_loop().sock_accept(listener))[0]
        except OSError:  # the server is out of descriptors until other connections end
            await asyncio.sleep(_RETRY_SECONDS)


def _raise_if_refused(refusal: str | None, request: ProxyRequest) -> None:
    if refusal:
        raise _Rejected(HTTPStatus.FORBIDDEN, f"The sandbox refused {request.authority}: {refusal}.")


def _is_own(address: str) -> bool:
    """Only this machine's addresses can be bound. Nothing is sent."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with suppress(OSError), socket.socket(family) as probe:
        probe.bind((address, 0))
        return True
    return False


async def _send_upstream(upstream: Upstream, server: Streams, request: ProxyRequest) -> None:
    server[1].write(request.for_proxy(upstream.authorization))
    if request.tunnel:
        status = decode((await server[0].readuntil(b"\r\n\r\n")).partition(b" ")[2][:3])
        if not status.startswith("2"):
            reason = f"The operator's proxy answered {status} for {request.authority}."
            raise _Rejected(HTTPStatus.BAD_GATEWAY, reason)
