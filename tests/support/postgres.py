"""Fixtures for a real PostgreSQL cluster."""

import contextlib

import psycopg
import pytest
from sqlalchemy import make_url

from benchmarks.postgres import find_initdb, running_postgres


@pytest.fixture(scope="session")
def postgres():
    if not find_initdb():
        pytest.skip("not installed: PostgreSQL")
    with running_postgres() as cluster:
        with psycopg.connect(cluster.url("postgres"), autocommit=True) as admin:
            admin.execute("ALTER SYSTEM SET fsync = off")  # no test cuts the power
            admin.execute("SELECT pg_reload_conf()")
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'mergeward.db'}"
    return request.getfixturevalue("postgres").new_database()


@contextlib.contextmanager
def outage(postgres, url):
    """The database drops its connections and takes no new ones."""
    name = make_url(url).database
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        try:
            yield
        finally:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
