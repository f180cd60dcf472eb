"""Repositories, runs, the inbox and uploads."""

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
    text,
)

revision = "0001"
down_revision = None

ID = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    _repositories()
    _runs()
    _inbox()
    _uploads()


def _repositories() -> None:
    op.create_table(
        "approvals",
        Column("repository_id", BigInteger, primary_key=True),
        Column("head_sha", Text, primary_key=True),
        Column("approved_by", Text, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "check_runs",
        Column("repository_id", BigInteger, primary_key=True),
        Column("head_sha", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("external_id", Text, nullable=False),
        Column("github_id", BigInteger),
        Column("digest", Text, nullable=False),
        Column("conclusion", Text),
        Column("unsure", Boolean, nullable=False),
        Column("updated_at", Double, nullable=False),
        Index(None, "updated_at"),
    )
    op.create_table(
        "pulls",
        Column("repository_id", BigInteger, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("title", Text, nullable=False),
        Column("author", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("run_id", BigInteger),
        Column("comment_id", BigInteger),
        Column("updated_at", Double, nullable=False),
        Index(None, "repository_id", "updated_at"),
    )
    op.create_table(
        "repositories",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("installation_id", BigInteger, nullable=False),
        Column("full_name", Text, nullable=False),
        Column("default_branch", Text, nullable=False),
        Column("private", Boolean, nullable=False),
        Column("clone_url", Text, nullable=False),
        Column("html_url", Text, nullable=False),
        Column("active", Boolean, nullable=False),
        Column("behind", Boolean, nullable=False),
        Column("seen_at", Double, nullable=False),
        Index("ix_repositories_name", text("lower(full_name)")),
    )
    op.create_table(
        "waivers",
        Column("id", ID, primary_key=True),
        Column("repository_id", BigInteger, nullable=False),
        Column("number", Integer, nullable=False),
        Column("head_sha", Text, nullable=False),
        Column("change_id", Text, nullable=False),
        Column("gate", Text, nullable=False),
        Column("waived_by", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("comment_id", BigInteger, nullable=False),
        Column("created_at", Double, nullable=False),
        Index(None, "repository_id", "number"),
        sqlite_autoincrement=True,
    )


def _runs() -> None:
    op.create_table(
        "reusable",
        Column("id", ID, primary_key=True),
        Column("repository_id", BigInteger, nullable=False),
        Column("subject", Text, nullable=False),
        Column("key", Text, nullable=False),
        Column("scope", Text, nullable=False),
        Column("run_id", BigInteger, nullable=False),
        Column("size", Integer, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("content", LargeBinary, nullable=False),
        Index(None, "repository_id", "subject", "key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "runs",
        Column("id", ID, primary_key=True),
        Column("repository_id", BigInteger, nullable=False),
        Column("kind", Text, nullable=False),
        Column("number", Integer),
        Column("branch", Text, nullable=False),
        Column("head_branch", Text, nullable=False),
        Column("head_sha", Text, nullable=False),
        Column("fork", Boolean, nullable=False),
        Column("base_sha", Text, nullable=False),
        Column("merge_base", Text, nullable=False),
        Column("change_id", Text, nullable=False),
        Column("rerun", Text, nullable=False),
        Column("previous_id", BigInteger),
        Column("delivery", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("outcome", Text),
        Column("note", Text, nullable=False),
        Column("standing", Boolean, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("finished_at", Double),
        Column("policy", LargeBinary),
        Column("remarks", LargeBinary),
        Index(None, "created_at"),
        Index(None, "outcome", "kind", "standing"),
        Index(None, "repository_id", "head_sha"),
        Index(None, "repository_id", "id"),
        Index(None, "repository_id", "standing"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "totals",
        Column("id", ID, primary_key=True),
        Column("repository_id", BigInteger, nullable=False),
        Column("branch", Text, nullable=False),
        Column("sha", Text, nullable=False),
        Column("run_id", BigInteger, nullable=False),
        Column("covered", Integer, nullable=False),
        Column("total", Integer, nullable=False),
        Column("created_at", Double, nullable=False),
        Index(None, "repository_id", "branch", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "gates",
        Column("run_id", ID, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        Column("key", Text, primary_key=True),
        Column("position", Integer, nullable=False),
        Column("ran_in", BigInteger, nullable=False),
        Column("tentative", Boolean, nullable=False),
        Column("outcome", Text),
        Column("started_at", Double),
        Column("finished_at", Double),
        Column("gate", LargeBinary, nullable=False),
    )
    op.create_table(
        "listings",
        Column("run_id", ID, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        Column("files", LargeBinary, nullable=False),
    )
    op.create_table(
        "logs",
        Column("id", ID, primary_key=True),
        Column("run_id", ID, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("gate", Text, nullable=False),
        Column("size", Integer, nullable=False),
        Column("text", Text, nullable=False),
        Index(None, "run_id", "gate", "id"),
        sqlite_autoincrement=True,
    )


def _inbox() -> None:
    op.create_table(
        "deliveries",
        Column("id", ID, primary_key=True),
        Column("guid", Text, nullable=False, unique=True),
        Column("event", Text, nullable=False),
        Column("action", Text, nullable=False),
        Column("repository_id", BigInteger, nullable=False),
        Column("status", Text, nullable=False),
        Column("note", Text, nullable=False),
        Column("tries", Integer, nullable=False),
        Column("replayed", Boolean, nullable=False),
        Column("received_at", Double, nullable=False),
        Column("due_at", Double, nullable=False),
        Column("finished_at", Double),
        Column("payload", LargeBinary, nullable=False),
        Index(None, "received_at"),
        Index(None, "repository_id", "id"),
        Index(None, "status", "repository_id", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "jobs",
        Column("kind", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("lane", Text, nullable=False),
        Column("owner", Text, nullable=False),
        Column("due_at", Double),
        Column("running", Boolean, nullable=False),
        Column("failures", Integer, nullable=False),
        Column("crashes", Integer, nullable=False),
        Index(None, "lane", "running", "owner", "due_at"),
    )
    op.create_table(
        "marks",
        Column("name", Text, primary_key=True),
        Column("value", Text, nullable=False),
    )


def _uploads() -> None:
    op.create_table(
        "uploads",
        Column("repository_id", BigInteger, primary_key=True),
        Column("head_sha", Text, primary_key=True),
        Column("ref", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("tested_sha", Text, nullable=False),
        Column("root", Text, nullable=False),
        Column("workflow_run", BigInteger, nullable=False),
        Column("attempt", Integer, nullable=False),
        Column("digest", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("archive", LargeBinary, nullable=False),
        Index(None, "created_at"),
    )
