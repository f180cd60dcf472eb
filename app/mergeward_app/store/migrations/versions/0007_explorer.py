"""Each measured commit's folders and files, in blocks that commits and cached results share."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, Text

revision = "0007"
down_revision = "0006"

ID = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "blocks",
        Column("id", ID, primary_key=True),
        Column("repository_id", BigInteger, nullable=False),
        Column("digest", LargeBinary, nullable=False),
        Column("first_used", Double, nullable=False),
        Column("last_used", Double, nullable=False),
        Column("content", LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "snapshots",
        Column("id", ID, primary_key=True),
        Column("repository_id", BigInteger, nullable=False),
        Column("run_id", BigInteger, nullable=False),
        Column("head_sha", Text, nullable=False),
        Column("sha", Text, nullable=False),
        Column("problem", Text, nullable=False),
        Column("size", Integer, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("last_keys", LargeBinary),
        Column("digests", LargeBinary),
        sqlite_autoincrement=True,
    )
    op.add_column("reusable", Column("digests", LargeBinary))
    _index("blocks", "repository_id", "digest", unique=True)
    _index("blocks", "repository_id", "first_used", "last_used")
    _index("snapshots", "run_id", unique=True)
    _index("snapshots", "repository_id", "created_at")
    _index("reusable", "repository_id", "created_at")


def _index(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index("_".join(("ix", table, *columns)), table, list(columns), unique=unique)
