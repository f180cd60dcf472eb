"""Alembic runs this inside the transaction that `migrate` holds."""

from alembic import context

from mergeward_app.store.columns import metadata
from mergeward_app.store.migrations import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,  # for its way of naming indexes and constraints
    version_table=VERSION_TABLE,
)
context.run_migrations()
