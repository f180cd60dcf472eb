"""The organisation's checks, and the pages' sessions and badges."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Text,
)

revision = "0002"
down_revision = "0001"

ID = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    _fleet()
    _web()


def _fleet() -> None:
    op.create_table(
        "fleet_latest",
        Column("id", ID, primary_key=True),
        Column("check_slug", Text, nullable=False),
        Column("repository_id", BigInteger, nullable=False),
        Column("branch", Text, nullable=False),
        Column("run_id", BigInteger, nullable=False),
        Column("as_of", Double, nullable=False),
        Column("sha", Text, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("timestamp", Double, nullable=False),
        Column("output", Text, nullable=False),
        Index(None, "check_slug", "id"),
        Index(None, "check_slug", "repository_id", "outcome"),
        Index(None, "outcome", "check_slug"),
        Index(None, "repository_id", "check_slug", "branch", unique=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "fleet_runs",
        Column("id", ID, primary_key=True),
        Column("check_slug", Text, nullable=False),
        Column("check_name", Text, nullable=False),
        Column("triggered_by", Text, nullable=False),
        Column("repository_id", BigInteger),
        Column("status", Text, nullable=False),
        Column("note", Text, nullable=False),
        Column("definition", Text),
        Column("next_repository", BigInteger),
        Column("total_repos", Integer, nullable=False),
        Column("passed_repos", Integer, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("started_at", Double, nullable=False),
        Column("finished_at", Double),
        Index(None, "check_slug", "id"),
        Index(None, "check_slug", "repository_id", "id"),
        Index(None, "status", "check_slug"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "fleet_schedules",
        Column("check_slug", Text, primary_key=True),
        Column("rule", Text, nullable=False),
        Column("due_at", Double, nullable=False),
    )
    op.create_table(
        "fleet_toggles",
        Column("check_slug", Text, primary_key=True),
        Column("enabled", Boolean, nullable=False),
    )
    op.create_table(
        "fleet_results",
        Column("id", ID, primary_key=True),
        Column("run_id", ID, ForeignKey("fleet_runs.id", ondelete="CASCADE"), nullable=False),
        Column("repository_id", BigInteger, nullable=False),
        Column("branch", Text, nullable=False),
        Column("number", Integer),
        Column("sha", Text, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("timestamp", Double, nullable=False),
        Column("output", Text, nullable=False),
        Index(None, "run_id", "id"),
        Index(None, "run_id", "repository_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "fleet_tasks",
        Column("id", ID, primary_key=True),
        Column("run_id", ID, ForeignKey("fleet_runs.id", ondelete="CASCADE"), nullable=False),
        Column("repository_id", BigInteger, nullable=False),
        Column("branch", Text, nullable=False),
        Column("started", Boolean, nullable=False),
        Index(None, "run_id"),
        sqlite_autoincrement=True,
    )


def _web() -> None:
    op.create_table(
        "badges",
        Column("repository_id", BigInteger, primary_key=True, autoincrement=False),
        Column("token", Text, nullable=False),
    )
    op.create_table(
        "sessions",
        Column("id", Text, primary_key=True),
        Column("login", Text),
        Column("founder", Boolean, nullable=False),
        Column("token", LargeBinary, nullable=False),
        Column("checked_at", Double, nullable=False),
        Column("expires_at", Double, nullable=False),
        Index(None, "expires_at"),
    )
    op.create_table(
        "session_repositories",
        Column("session_id", Text, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
        Column("repository_id", BigInteger, primary_key=True),
    )
