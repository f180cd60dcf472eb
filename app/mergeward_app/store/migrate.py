"""Brings a database to this release's schema."""

import mergeward_app.store.tables  # noqa: F401
from mergeward_app.store.columns import metadata
from mergeward_app.store.database import Database

SCHEMA_LOCK = -1


async def migrate(database: Database) -> None:
    async with database.write(SCHEMA_LOCK) as tx:
        await tx.run_sync(metadata.create_all)
        if not database.embedded:
            from mergeward_app.jobs.postgresql.schema import migrate_queue  # it needs an optional extra

            await migrate_queue(tx)
