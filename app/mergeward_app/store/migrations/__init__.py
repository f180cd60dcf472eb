"""Alembic's environment. A revision is a file in versions/ whose name starts with its number."""

VERSION_TABLE = "mergeward_version"
