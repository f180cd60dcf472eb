"""Alembic runs this inside the transaction that `migrate` holds."""

from alembic import context

from mergeward_app.store.migrations import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
