"""Costly results that a later run can use.

A result is kept under a scope. The scope "" is for every run of the repository; a fork's results
stay in its own pull request's scope.

Compressed content with flush points is cut there into blocks, which the repository's other results share.
"""

import time
from dataclasses import dataclass

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    delete,
    select,
)

from mergeward_app.store import blocks
from mergeward_app.store.columns import Id, metadata
from mergeward_app.store.database import Tx, insert

_FLUSH_POINT = b"\x00\x00\xff\xff"  # how zlib ends a flush
_SMALLEST_BLOCK = 256

# Costly results that another run can use: a tree's coverage, a commit's findings.
result_cache = Table(
    "reusable",
    metadata,
    Column("id", Id, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("subject", Text, nullable=False),  # a tree's id for coverage, "findings" for findings
    Column("key", Text, nullable=False),
    Column("scope", Text, nullable=False),  # "" where any run may use it
    Column("run_id", BigInteger, nullable=False),
    Column("size", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("digests", LargeBinary),  # of the blocks that hold the content instead
    Index(None, "repository_id", "subject", "key"),
    Index(None, "repository_id", "created_at"),
    sqlite_autoincrement=True,
)


@dataclass(frozen=True)
class CacheEntry:
    run_id: int
    content: bytes


@dataclass(frozen=True)
class ResultCache:
    repository_id: int
    subject: str
    scope: str = ""

    async def get(self, tx: Tx, key: str | None) -> CacheEntry | None:
        """The newest with that key, or with any key for None."""
        query = select(result_cache.c.run_id, result_cache.c.content, result_cache.c.digests).where(
            result_cache.c.repository_id == self.repository_id,
            result_cache.c.subject == self.subject,
            result_cache.c.scope.in_(["", self.scope]),
        )
        if key is not None:
            query = query.where(result_cache.c.key == key)
        row = (await tx.execute(query.order_by(result_cache.c.id.desc()).limit(1))).first()
        if not row or not row.digests:
            return CacheEntry(row.run_id, row.content) if row else None
        pieces = await blocks.get(tx, self.repository_id, blocks.split_digests(row.digests))
        return CacheEntry(row.run_id, b"".join(pieces))

    async def put(self, tx: Tx, key: str, entry: CacheEntry) -> None:
        """`tx` holds the repository's lock."""
        await self.remove(tx, key)
        now, pieces = time.time(), _pieces(entry.content)
        row = vars(self) | vars(entry) | {"key": key, "size": len(entry.content), "created_at": now}
        if len(pieces) > 1:
            await blocks.put(tx, self.repository_id, pieces, now)
            row |= {"content": b"", "digests": b"".join(map(blocks.digest_of, pieces))}
        await tx.execute(insert(tx, result_cache).values(row))

    async def remove(self, tx: Tx, key: str) -> None:
        await tx.execute(delete(result_cache).filter_by(**vars(self), key=key))


def _pieces(content: bytes) -> list[bytes]:
    pieces, start = [], 0
    while (found := content.find(_FLUSH_POINT, start + _SMALLEST_BLOCK)) >= 0:
        pieces.append(content[start : found + len(_FLUSH_POINT)])
        start = found + len(_FLUSH_POINT)
    return [*pieces, content[start:]]
