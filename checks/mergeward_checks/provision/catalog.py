"""How to find and use each toolchain and server that can be provided."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mergeward_checks.provision.versions import Version


@dataclass(frozen=True)
class Tool:
    title: str
    programs: tuple[str, ...]
    series: int  # how many of a version's numbers name its release series
    # Shell that prints a line for each of the machine's own: what it says of its version, and then,
    # unless it is the one on PATH, a tab and its home.
    probe: str = ""
    usual: Version = ()  # the series for a project that names only a minimum
    home: str = ""  # in the prefix: the folder that has its `bin`
    variables: Mapping[str, str] = field(default_factory=dict)  # with {home} and {scratch}
    downloadable: bool = True


def _each_home(pattern: str, version: str) -> str:
    return (
        f'for home in {pattern}; do test -d "$home/bin" && printf "%s\\t%s\\n" "$({version})" "$home"; done'
    )


_PYENV = _each_home('"${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*[0-9]', 'echo "${home##*/}"')
# In the project's folder rustup follows rust-toolchain.toml. A toolchain's own `bin` bypasses it.
_RUSTUP = _each_home('"${RUSTUP_HOME:-$HOME/.rustup}"/toolchains/*', '"$home/bin/rustc" -V')
_JVMS = _each_home("/usr/lib/jvm/*", '"$home/bin/javac" -version 2>&1 | grep ^javac')
_POSTGRES = _each_home("/usr/lib/postgresql/* /usr/pgsql-*", '"$home/bin/postgres" -V')
_PG_CLIENTS = ("psql", "pg_isready", "createdb", "dropdb", "createuser", "pg_dump", "pg_restore")

TOOLS = {
    "node": Tool(
        "Node.js",
        ("node", "npm", "npx"),
        1,
        "node --version",
        (22,),
        variables={"npm_config_prefix": "{scratch}"},  # `npm install --global` cannot write to the prefix
    ),
    "python": Tool("Python", ("python", "python3"), 2, f"python3 -V; {_PYENV}", (3, 12)),
    "go": Tool("Go", ("go",), 2, "GOTOOLCHAIN=local go version", variables={"GOROOT": "{home}/go"}),
    "rust": Tool("Rust", ("cargo", "rustc"), 2, f"rustc -V; {_RUSTUP}"),
    "java": Tool(
        "Java",
        ("java",),
        1,
        f'"${{JAVA_HOME:+$JAVA_HOME/bin/}}javac" -version 2>&1 | grep ^javac; {_JVMS}',
        (21,),
        "lib/jvm",
        {"JAVA_HOME": "{home}"},
    ),
    "dotnet": Tool(
        ".NET SDK",
        ("dotnet",),
        2,
        "dotnet --list-sdks",
        variables={"DOTNET_ROOT": "{home}/lib/dotnet"},
    ),
    "ruby": Tool(
        "Ruby",
        ("ruby", "gem", "bundle"),
        2,
        "ruby -v",
        variables={"GEM_HOME": "{scratch}"},
    ),
    # The channel's PHP has no extension that measures coverage.
    "php": Tool("PHP", ("php",), 2, "php -v | head -n 1", downloadable=False),
    "llvm": Tool("LLVM", (), 1),
    "cargo-llvm-cov": Tool("cargo-llvm-cov", ("cargo-llvm-cov",), 2),
    "postgres": Tool("PostgreSQL", _PG_CLIENTS, 1, _POSTGRES),
    "pgvector": Tool("PostgreSQL with pgvector", _PG_CLIENTS, 1),
    "postgis": Tool("PostgreSQL with PostGIS", _PG_CLIENTS, 1),
    "redis": Tool("Redis", ("redis-cli",), 1, "redis-server --version"),
    "valkey": Tool("Valkey", ("valkey-cli",), 1, "valkey-server --version"),
    "mysql": Tool(
        "MySQL",
        ("mysql", "mysqladmin", "mysqldump"),
        2,
        "mysqld --version | grep -v MariaDB",
    ),
    # The channel has only its client library.
    "mariadb": Tool("MariaDB", (), 2, 'PATH="$PATH:/usr/sbin" mariadbd --version', downloadable=False),
}
