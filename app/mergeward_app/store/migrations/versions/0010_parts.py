"""The parts of a run's suites that are jobs of their own."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "0010"
down_revision = "0009"

ID = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "parts",
        Column("run_id", ID, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("gate", Text, nullable=False),
        Column("started_at", Double, nullable=False),
        Column("part", LargeBinary, nullable=False),
        Column("output", LargeBinary),
    )
