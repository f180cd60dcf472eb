"""The database. Every statement works on SQLite and on PostgreSQL."""
