"""Each component's coverage at the last pushes to a branch."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, Text

revision = "0009"
down_revision = "0008"

ID = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "component_totals",
        Column("id", ID, primary_key=True),
        Column("repository_id", BigInteger, nullable=False),
        Column("branch", Text, nullable=False),
        Column("sha", Text, nullable=False),
        Column("run_id", BigInteger, nullable=False),
        Column("counts", LargeBinary, nullable=False),
        Column("created_at", Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_component_totals_repository_id_branch_id", "component_totals", ["repository_id", "branch", "id"]
    )
