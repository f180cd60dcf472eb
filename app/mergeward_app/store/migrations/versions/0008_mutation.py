"""What mutation showed after a run's verdict."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, LargeBinary

revision = "0008"
down_revision = "0007"

ID = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "mutations",
        Column("run_id", ID, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        Column("started_at", Double, nullable=False),
        Column("finished_at", Double),
        Column("result", LargeBinary, nullable=False),
    )
