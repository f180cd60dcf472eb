"""What each known image stands for: its server, the variables that it reads, and how it starts."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar
from urllib.parse import quote

from mergeward_checks.provision.versions import Wanted, parse_wanted
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.results.plan import Service

_ANY_DATABASE = ("DATABASE_", "DB_", "TEST_DATABASE_", "TEST_DB_", "SQLALCHEMY_", "SPRING_DATASOURCE_")


class Server(ABC):
    """Its scripts run in a folder of its own, and keep the data in `data` there."""

    usual_port: ClassVar[int]
    schemes: ClassVar[tuple[str, ...]]  # how its URLs start
    port_variable: ClassVar[str] = ""
    ready: ClassVar[str]  # what it prints once it listens
    client_variables: ClassVar[
        tuple[str, ...]
    ]  # how those start by which a client could be led to another server
    stop: ClassVar[str] = ""

    def __init__(self, service: Service, tool: str, wanted: Wanted) -> None:
        self.service, self.tool, self.wanted = service, tool, wanted
        self.env = {name: value for name, value in service.env if value}
        port = self.env.get(self.port_variable, "")
        self.port = int(port) if re.fullmatch(r"[0-9]{1,5}", port) else self.usual_port  # the container's

    @abstractmethod
    def files(self, addresses: Sequence[str], port: int) -> dict[str, str]:
        """The shell script `start`, and what it reads."""

    @abstractmethod
    def variables(self, port: int) -> dict[str, str]:
        """What `tests.services` sets."""

    def address_variables(self, port: int) -> dict[str, str]:
        """What keeps a client that is given no address from the machine's own server."""
        return {}


_POSTGRES = """set -e
as=
# PostgreSQL refuses root. The capability lets another user reach these files below root's folders.
if test "$(id -u)" = 0; then
  as="setpriv --reuid 65534 --regid 65534 --clear-groups --securebits +no_setuid_fixup"
  as="$as --inh-caps +dac_override --ambient-caps +dac_override"
fi
if ! test -d data; then
  locale=$(locale -a 2>/dev/null | grep -ixE '{locales}' | sort -r | head -n 1)
  $as initdb -D data --no-sync -E UTF8 --locale="${{locale:-C}}" --lc-messages=C {options}
  $as postgres --single -F -D data -c exit_on_error=on postgres <create.sql
  $as postgres --single -F -D data -c exit_on_error=on {database} <extensions.sql
fi
rm -f data/postmaster.pid
exec $as postgres -F -D data -p {port} -h {addresses} -k "" \\
  -c dynamic_shared_memory_type=mmap -c timezone=UTC
"""


class Postgres(Server):
    usual_port = 5432
    schemes = ("postgres", "postgis", "pgsql")
    port_variable = "PGPORT"
    ready = "ready to accept connections"
    client_variables = ("PG", "POSTGRES", *_ANY_DATABASE)
    # Killed outright, it would leave a shared memory segment behind.
    stop = 'f=data/postmaster.pid; kill -QUIT "$(head -n 1 $f)" && while test -f $f; do sleep 0.02; done'
    extensions: ClassVar[tuple[str, ...]] = ()  # that the image creates in its database

    def _account(self) -> tuple[str, str, str]:
        user = self.env.get("POSTGRES_USER", "postgres")
        return user, self.env.get("POSTGRES_PASSWORD", "postgres"), self.env.get("POSTGRES_DB", user)

    def files(self, addresses: Sequence[str], port: int) -> dict[str, str]:
        user, password, database = self._account()
        trusting = "POSTGRES_PASSWORD" not in self.env and not self.service.sets_variables
        method = self.env.get("POSTGRES_HOST_AUTH_METHOD", "trust" if trusting else "md5")
        try:
            arguments = shlex.split(self.env.get("POSTGRES_INITDB_ARGS", ""))
        except ValueError as error:
            raise CannotEvaluate(Problem("Bad POSTGRES_INITDB_ARGS", f"{error}.")) from None
        alpine = "alpine" in self.service.image  # its C library sorts by code point
        start = _POSTGRES.format(
            locales=r"C\.utf-?8" if alpine else r"(en_US|C)\.utf-?8",
            options=shlex.join([f"--username={user}", "--pwfile=password", f"--auth={method}", *arguments]),
            database=shlex.quote(database),
            port=port,
            addresses=",".join(addresses),
        )
        name = '"' + database.replace('"', '""') + '"'
        create = "" if database == "postgres" else f"CREATE DATABASE {name}\n"
        extensions = "".join(f"CREATE EXTENSION {each}\n" for each in self.extensions)
        return {
            "start": start,
            "password": f"{password}\n",
            "create.sql": create,
            "extensions.sql": extensions,
        }

    def variables(self, port: int) -> dict[str, str]:
        user, password, database = self._account()
        account = {"PGUSER": user, "PGPASSWORD": password, "PGDATABASE": database}
        url = _url("postgresql", user, password, port, database)
        return self.address_variables(port) | account | {"DATABASE_URL": url}

    def address_variables(self, port: int) -> dict[str, str]:
        return {"PGHOST": "127.0.0.1", "PGPORT": str(port)}


class PostGIS(Postgres):
    extensions = ("postgis", "postgis_topology", "fuzzystrmatch")


class Redis(Server):
    usual_port = 6379
    schemes = ("redis",)
    ready = "Ready to accept connections"
    client_variables = ("REDIS", "TEST_REDIS")

    def files(self, addresses: Sequence[str], port: int) -> dict[str, str]:
        options = f"--port {port} --bind {' '.join(addresses)} --protected-mode no --dir data"
        return {"start": f"mkdir -p data && exec {self.tool}-server {options}\n"}

    def variables(self, port: int) -> dict[str, str]:
        return {"REDIS_URL": f"redis://127.0.0.1:{port}", "REDIS_HOST": "127.0.0.1", "REDIS_PORT": str(port)}


_MYSQL = """set -e
set -- --no-defaults --user="$(id -un)" --datadir="$PWD/data" --innodb-use-native-aio=0 --skip-log-bin
test -d data || mysqld "$@" --initialize-insecure
rm -f data/mysql.sock*
exec mysqld "$@" --port={port} --bind-address={addresses} --socket=mysql.sock --pid-file=mysql.pid \\
  --mysqlx=OFF --secure-file-priv=NULL --innodb-flush-log-at-trx-commit=2 --init-file="$PWD/create.sql"
"""


class MySQL(Server):
    usual_port = 3306
    schemes: ClassVar[tuple[str, ...]] = ("mysql",)
    port_variable = "MYSQL_TCP_PORT"
    ready = "ready for connections"
    client_variables: ClassVar[tuple[str, ...]] = ("MYSQL", *_ANY_DATABASE)
    script: ClassVar[str] = _MYSQL

    def files(self, addresses: Sequence[str], port: int) -> dict[str, str]:
        password = _sql_text(self._root_password())
        statements = [
            f"ALTER USER root@localhost IDENTIFIED BY {password}",
            f"CREATE USER IF NOT EXISTS root@'%' IDENTIFIED BY {password}",
            "GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION",
        ]
        database = "`" + self._database().replace("`", "``") + "`"
        if self._database():
            statements.append(f"CREATE DATABASE IF NOT EXISTS {database}")
        if "MYSQL_USER" in self.env and "MYSQL_PASSWORD" in self.env:
            user = f"{_sql_text(self.env['MYSQL_USER'])}@'%'"
            statements.append(
                f"CREATE USER IF NOT EXISTS {user} IDENTIFIED BY {_sql_text(self.env['MYSQL_PASSWORD'])}"
            )
            statements += [f"GRANT ALL ON {database}.* TO {user}"] if self._database() else []
        start = self.script.format(port=port, addresses=",".join(addresses))
        return {"start": start, "create.sql": "".join(f"{statement};\n" for statement in statements)}

    def variables(self, port: int) -> dict[str, str]:
        url = _url("mysql", "root", self._root_password(), port, self._database())
        return self.address_variables(port) | {
            "MYSQL_PWD": self._root_password(),
            "MYSQL_URL": url,
            "DATABASE_URL": url,
        }

    def address_variables(self, port: int) -> dict[str, str]:
        return {"MYSQL_HOST": "127.0.0.1", "MYSQL_TCP_PORT": str(port)}

    def _root_password(self) -> str:
        return self.env.get("MYSQL_ROOT_PASSWORD", "mysql" if self.service.sets_variables else "")

    def _database(self) -> str:
        return self.env.get("MYSQL_DATABASE", "test" if self.service.sets_variables else "")


_MARIADB = """set -e
PATH="$PATH:/usr/sbin"
set -- --no-defaults --datadir="$PWD/data" --innodb-use-native-aio=0 --skip-name-resolve
test -d data || mariadb-install-db "$@" --auth-root-authentication-method=normal --skip-test-db >/dev/null
exec mariadbd "$@" --user="$(id -un)" --port={port} --bind-address={addresses} --socket=mysql.sock \\
  --character-set-server=utf8mb4 --innodb-flush-log-at-trx-commit=2 --init-file="$PWD/create.sql"
"""


class MariaDB(MySQL):
    schemes = ("mysql", "mariadb")
    client_variables = ("MARIADB", *MySQL.client_variables)
    script = _MARIADB

    def __init__(self, service: Service, tool: str, wanted: Wanted) -> None:
        super().__init__(service, tool, wanted)
        own = ((name, value) for name, value in self.env.items() if name.startswith("MARIADB_"))
        self.env |= {name.replace("MARIADB", "MYSQL", 1): value for name, value in own}

    def files(self, addresses: Sequence[str], port: int) -> dict[str, str]:
        """Its installer adds a root for each loopback address, which would go before the image's."""
        files = super().files(addresses, port)
        drop = "DROP USER IF EXISTS root@'127.0.0.1', root@'::1';\n"
        return files | {"create.sql": drop + files["create.sql"]}


_IMAGES: Mapping[str, tuple[type[Server], str]] = {
    "postgres": (Postgres, "postgres"),
    "pgvector/pgvector": (Postgres, "pgvector"),
    "postgis/postgis": (PostGIS, "postgis"),
    "redis": (Redis, "redis"),
    "valkey/valkey": (Redis, "valkey"),
    "mysql": (MySQL, "mysql"),
    "mariadb": (MariaDB, "mariadb"),
}
_REGISTRY = re.compile(r"^(.*/)?library/|^[^/.:]*+[.:][^/]*+/")


def server_for(service: Service) -> Server:
    """Raises CannotEvaluate for an unknown image."""
    name, _, tag = _REGISTRY.sub("", service.image.strip().lower().partition("@")[0]).partition(":")
    if name not in _IMAGES:
        detail = (
            f"{service.source} asks for the service `{service.image}`. Services run without Docker, so only "
            f"these images are known: {', '.join(_IMAGES)}. List those that the tests need in "
            "`tests.services` in .mergeward.yml (`[]` for none), or run the tests in your own CI and set "
            "`coverage.uploads`."
        )
        raise CannotEvaluate(Problem(f"Unknown service: {name[:60]}", detail))
    kind, tool = _IMAGES[name]
    number = re.search(r"pg(\d+)", tag) or re.match(r"(\d+(\.\d+)*)", tag)
    return kind(service, tool, (number and parse_wanted(number[1])) or Wanted(newest=True))


def _url(scheme: str, user: str, password: str, port: int, database: str) -> str:
    return f"{scheme}://{quote(user, '')}:{quote(password, '')}@127.0.0.1:{port}/{quote(database, '')}"


def _sql_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n") + "'"
