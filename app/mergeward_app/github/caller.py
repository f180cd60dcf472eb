"""Calls made as someone: the App, an installation, a user or a workflow."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Protocol

import httpx

from mergeward_app.github.connection import Call, Connection
from mergeward_app.github.errors import Rejected, Unavailable
from mergeward_app.github.replies import M, body_of, parse

RETRY_SECONDS = 0.1


class TokenSource(Protocol):
    async def __call__(self, refused: str | None = None) -> str:
        """A token, and if possible another than the one that GitHub `refused`."""


@dataclass(frozen=True)
class FixedToken:
    token: str = field(repr=False)

    async def __call__(self, refused: str | None = None) -> str:
        return self.token


@dataclass(frozen=True)
class Caller:
    connection: Connection
    token: TokenSource
    installation: int | None = None
    retries: int = 0  # of a call that GitHub failed to answer, so only for a caller that only reads

    async def send(self, call: Call) -> httpx.Response:
        for retry in range(self.retries):
            try:
                return await self._send_once(call)
            except Unavailable:
                await asyncio.sleep(RETRY_SECONDS * 2**retry)
        return await self._send_once(call)

    async def _send_once(self, call: Call) -> httpx.Response:
        token = await self.token()
        try:
            return await self.connection.send(call, token, self.installation)
        except Rejected as error:
            # A 401 did nothing, so even a write is safe to repeat.
            if error.status != 401 or (fresh := await self.token(refused=token)) == token:
                raise
        return await self.connection.send(call, fresh, self.installation)

    async def one(self, model: type[M], call: Call) -> M:
        return parse(model, body_of(await self.send(call)))

    async def each(self, model: type[M], call: Call, key: str | None = None) -> AsyncIterator[M]:
        """The rows of a list, a page at a time. `key` names the list where a page is an object."""
        call = replace(call, query={**call.query, "per_page": 100})
        while True:
            reply = await self.send(call)
            body = body_of(reply)
            rows = body.get(key) if isinstance(body, dict) else body
            if not isinstance(rows, list):
                raise Unavailable(f"GitHub sent no list for {call.operation}.", reply.status_code)
            for row in rows:
                yield parse(model, row)
            if "next" not in reply.links:
                return
            # Only the link's query is used, so that it cannot lead the token elsewhere.
            call = replace(call, query={**call.query, **httpx.URL(reply.links["next"]["url"]).params})

    async def all(self, model: type[M], call: Call, key: str | None = None) -> list[M]:
        return [row async for row in self.each(model, call, key)]
