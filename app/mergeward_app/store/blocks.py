"""Pieces of content, each stored once for a repository, however many of its commits have it.

Nothing counts a block's users. It records when the first and the last were stored, and stays for as long as
the repository has any user from between those times.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import TypeVar

from sqlalchemy import BigInteger, Column, Double, Index, LargeBinary, Table, case, select, update

from mergeward_app.store.columns import Id, metadata
from mergeward_app.store.database import Tx, insert

T = TypeVar("T")

DIGEST_BYTES = 16
_AT_ONCE = 500

blocks = Table(
    "blocks",
    metadata,
    Column("id", Id, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("first_used", Double, nullable=False),
    Column("last_used", Double, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index(None, "repository_id", "digest", unique=True),
    Index(None, "repository_id", "first_used", "last_used"),  # so that retention reads no content
    sqlite_autoincrement=True,
)


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:DIGEST_BYTES]


async def put(tx: Tx, repository_id: int, contents: Sequence[bytes], now: float, since: float = 0) -> int:
    """Returns the bytes that had no user until after `since`.

    `tx` holds the repository's lock, and `now` is the user's time.
    """
    new = {digest_of(content): content for content in contents}
    size = sum(map(len, new.values()))
    first, last = blocks.c.first_used, blocks.c.last_used
    # Another machine's clock may be ahead.
    used = update(blocks).values(
        first_used=case((first > now, now), else_=first), last_used=case((last < now, now), else_=last)
    )
    for some in _batches(list(new)):
        these = used.where(blocks.c.repository_id == repository_id, blocks.c.digest.in_(some))
        for digest, first_used in await tx.execute(these.returning(blocks.c.digest, first)):
            content = new.pop(digest)
            size -= len(content) if first_used <= since else 0
    if new:
        common = {"repository_id": repository_id, "first_used": now, "last_used": now}
        await tx.execute(insert(tx, blocks), [common | {"digest": key, "content": new[key]} for key in new])
    return size


async def get(tx: Tx, repository_id: int, digests: Sequence[bytes]) -> list[bytes]:
    """In the order of `digests`."""
    found: dict[bytes, bytes] = {}
    query = select(blocks.c.digest, blocks.c.content).where(blocks.c.repository_id == repository_id)
    for some in _batches(digests):
        found.update((row[0], row[1]) for row in await tx.execute(query.where(blocks.c.digest.in_(some))))
    return [found[digest] for digest in digests]


def split_digests(joined: bytes) -> list[bytes]:
    return [joined[at : at + DIGEST_BYTES] for at in range(0, len(joined), DIGEST_BYTES)]


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[at : at + _AT_ONCE] for at in range(0, len(items), _AT_ONCE))
