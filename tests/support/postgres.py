"""A real PostgreSQL cluster in a temporary folder, reached through a socket there and by nothing else."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from mergeward_app.demo.waiting import wait_for


class Cluster:
    def __init__(self, folder):
        self.folder, self._numbers = folder, itertools.count(1)

    def url(self, name):
        return f"postgresql://mergeward@/{name}?host={self.folder}"

    def new_database(self):
        """The URL of an empty one."""
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def answers(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def running_cluster():
    # Debian keeps the server's programs off PATH.
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("not installed: PostgreSQL")
    # It refuses to run as root, and a socket's path must be short, so pytest's own folder will not do.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="mergeward-pg-") as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        create = [initdb, "-D", "data", "-U", "mergeward", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(create, check=True, **options)
        serve = [Path(initdb).with_name("postgres"), "-D", "data", "-k", folder, "-h", "", "-F"]
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL, **options) as server:
            try:
                cluster = Cluster(folder)
                wait_for(cluster.answers, "PostgreSQL to start")
                yield cluster
            finally:
                server.send_signal(signal.SIGQUIT)


@pytest.fixture(scope="session")
def postgres():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'mergeward.db'}"
    return request.getfixturevalue("postgres").new_database()
