"""A job's only way out: an HTTP proxy that listens inside its sandbox and connects from outside."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus

from mergeward_checks.sandbox.proxy_request import ProxyRequest
from mergeward_checks.sandbox.upstream import Upstreams
from mergeward_core.network import Network

_MOST_CONNECTIONS = 128  # more wait their turn, so that a job cannot use up the server's descriptors
_MOST_REPORTS = 20
_CONNECT_SECONDS = 30
_NEXT_ADDRESS_SECONDS = 5
_CHUNK = 1 << 18

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class _Refused(Exception):
    pass


class Proxy:
    """`report` is told why a request failed, since most clients show only the status."""

    def __init__(self, network: Network, upstreams: Upstreams, report: Callable[[str], None]) -> None:
        self._network, self._upstreams, self._report = network, upstreams, report
        self._reported: set[str] = set()

    @contextmanager
    def serving(self, listener: socket.socket) -> Iterator[None]:
        """Serves in a thread. On leaving, the listener and every connection are closed."""
        loop = asyncio.new_event_loop()
        accepting = loop.create_task(self._accept(listener))

        def serve() -> None:
            with listener, closing(loop), suppress(asyncio.CancelledError):
                loop.run_until_complete(accepting)

        thread = threading.Thread(target=serve, name="egress", daemon=True)
        thread.start()
        try:
            yield
        finally:
            with suppress(RuntimeError):  # the loop has ended already
                loop.call_soon_threadsafe(accepting.cancel)
            thread.join()

    async def _accept(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        places = asyncio.Semaphore(_MOST_CONNECTIONS)
        async with asyncio.TaskGroup() as clients:
            while await places.acquire():
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
                clients.create_task(self._serve(client)).add_done_callback(lambda _: places.release())

    async def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError, EOFError, asyncio.LimitOverrunError):
            reader, writer = await asyncio.open_connection(sock=client)
            try:
                await self._answer((reader, writer))
                writer.close()
                await writer.wait_closed()
            finally:
                writer.transport.abort()

    async def _answer(self, client: Streams) -> None:
        reader, writer = client
        head = await reader.readuntil(b"\r\n\r\n")
        try:
            request = ProxyRequest.parse(head)
            upstream = self._upstreams.choose(request.host, request.port, tunnel=request.tunnel)
            # What followed the body would reach the operator's proxy as a request that nobody judged.
            length = request.body_length() if upstream and not request.tunnel else None
            addresses = await self._judge(request, must_resolve=not upstream)
            if upstream:
                server = await _connect([upstream.host], upstream.port, tls=upstream.tls)
            else:
                server = await _connect(addresses, request.port, tls=False)
        except ValueError as error:
            self._decline(writer, HTTPStatus.BAD_REQUEST, f"A request to the proxy is malformed: {error}.")
        except _Refused as why:
            self._decline(writer, HTTPStatus.FORBIDDEN, f"The sandbox refused {request.authority}: {why}.")
        except OSError as error:
            reason = error.strerror or str(error) or "timed out"
            self._decline(writer, HTTPStatus.BAD_GATEWAY, f"Could not reach {request.authority}: {reason}.")
        else:
            try:
                if upstream:
                    server[1].write(request.for_proxy(upstream.authorization))
                    if request.tunnel and not await _tunnel_opens(server[0], writer):
                        return
                elif request.tunnel:
                    writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                else:
                    server[1].write(request.for_origin())
                await _relay(client, server, length)
            finally:
                server[1].transport.abort()

    async def _judge(self, request: ProxyRequest, *, must_resolve: bool) -> list[str]:
        """The addresses to connect to. A second look-up could give others, so there is none."""
        host, port = request.host, request.port
        if refusal := self._network.name_refusal(host, port):
            raise _Refused(refusal)
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            if must_resolve:
                raise
            return []  # behind a proxy, outside names often resolve only there
        addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        for address in addresses:
            if refusal := self._network.address_refusal(host, address, port, own=_is_own(address)):
                raise _Refused(refusal)
        return addresses

    def _decline(self, writer: asyncio.StreamWriter, status: HTTPStatus, reason: str) -> None:
        if reason not in self._reported and len(self._reported) < _MOST_REPORTS:
            self._reported.add(reason)
            self._report(reason)
        body = f"{reason}\n".encode()
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Length: {len(body)}\r\nConnection: close"
        writer.write(f"{head}\r\n\r\n".encode() + body)


def _is_own(address: str) -> bool:
    """Only this machine's addresses can be bound. Nothing is sent."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with suppress(OSError), socket.socket(family) as probe:
        probe.bind((address, 0))
        return True
    return False


async def _connect(addresses: list[str], port: int, *, tls: bool) -> Streams:
    async def attempt(address: str, seconds: float) -> Streams:
        async with asyncio.timeout(seconds):
            return await asyncio.open_connection(address, port, ssl=tls or None, limit=_CHUNK)

    for address in addresses[:-1]:
        with suppress(OSError):
            return await attempt(address, _NEXT_ADDRESS_SECONDS)
    return await attempt(addresses[-1], _CONNECT_SECONDS)


async def _tunnel_opens(upstream: asyncio.StreamReader, client: asyncio.StreamWriter) -> bool:
    """After a refusal the operator's proxy would read the client's bytes as further requests."""
    reply = await upstream.readuntil(b"\r\n\r\n")
    client.write(reply)
    return reply.partition(b" ")[2].startswith(b"2")


async def _relay(client: Streams, server: Streams, length: int | None) -> None:
    """Copies both ways until the server has finished."""

    async def send() -> None:
        try:
            await _copy(client[0], server[1], length)
            if length is None and server[1].can_write_eof():
                server[1].write_eof()
        except OSError:
            server[1].close()

    sending = asyncio.create_task(send())
    try:
        await _copy(server[0], client[1], None)
    finally:
        sending.cancel()


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter, length: int | None) -> None:
    while chunk := await source.read(_CHUNK if length is None else min(length, _CHUNK)):
        sink.write(chunk)
        await sink.drain()
        if length is not None:
            length -= len(chunk)
