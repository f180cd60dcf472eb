"""Times `/healthz` from a process of its own, where the fake GitHub's threads cannot delay the clock."""

import http.client
import multiprocessing
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from urllib.parse import urlsplit

_EVERY_SECONDS = 0.1
_TIMEOUT_SECONDS = 60


@contextmanager
def timing_health(url: str, waits: list[float]) -> Iterator[None]:
    """On leaving, adds to `waits` the seconds that each request took."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    prober = context.Process(target=_probe, args=(urlsplit(url).netloc, theirs), daemon=True)
    with ours:
        with theirs:
            prober.start()
        ours.recv()
        try:
            yield
        finally:
            ours.send(None)
            waits += ours.recv()
            prober.join()


def _probe(address: str, parent: Connection) -> None:
    waits = []
    parent.send(None)
    while not parent.poll(_EVERY_SECONDS):
        began = time.monotonic()
        with closing(http.client.HTTPConnection(address, timeout=_TIMEOUT_SECONDS)) as connection:
            try:
                connection.request("GET", "/healthz")
            except ConnectionRefusedError:  # it was killed, and does not listen yet
                continue
            except OSError:
                pass
            else:
                with suppress(OSError, http.client.HTTPException):  # a wait that a kill ends counts too
                    connection.getresponse().read()
        waits.append(time.monotonic() - began)
    parent.send(waits)
