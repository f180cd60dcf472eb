"""The machine's own package sources, which jobs may reach even at a private address.

The tools are asked only once a job wants such an address, and only until one of them names it.
"""

import html
import os
import re
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import HTTPBasicAuthHandler, HTTPPasswordMgrWithPriorAuth, build_opener

from mergeward_checks import process
from mergeward_checks.sandbox.environment import users_environment
from mergeward_checks.sandbox.toolchains import Toolchains
from mergeward_core.base.errors import MergewardError
from mergeward_core.base.text import decode

_KEPT_SECONDS, _RETRY_SECONDS = 600, 30
_ASK_SECONDS = 30
_MOST_BYTES = 2**20  # of an index's page
_URL = re.compile(r"https?://[^\s,|'\"<>\\()]+")


@dataclass(frozen=True)
class _Tool:
    variables: str  # a pattern for the names of those that set its sources
    questions: Mapping[str, str]  # a command, and a pattern for the parts of its answer that name sources
    index_page: str = ""  # below a source: one that links to a download
    link: str = ""


_TOOLS = (
    _Tool(
        r"(PIP|UV)_((EXTRA_)?INDEX(_URL)?|DEFAULT_INDEX|FIND_LINKS)",
        {
            "uv pip install --help": r"default:\s+<\S+>",
            "pip config list": r"(?:index-url|find-links)=.*",
        },
        index_page="pip/",
        link=r'href="([^"]+)"',
    ),
    _Tool(
        r"NPM_CONFIG_(.*:)?REGISTRY|COREPACK_NPM_REGISTRY|YARN_(NPM_)?REGISTRY(_SERVER)?",
        {"npm config list --long": r"(?m)^(?:\S+:)?registry = .*"},
        index_page="npm/latest",
        link=r'"tarball":\s*"([^"]+)"',
    ),
    _Tool(
        r"CARGO_REGISTRIES_\w+_INDEX",
        {"env RUSTC_BOOTSTRAP=1 cargo -Z unstable-options config get": r"\.(?:index|registry) = .*"},
        index_page="config.json",
        link=r'"dl":\s*"([^"]+)"',
    ),
    _Tool(r"GOPROXY|GOSUMDB", {"go env GOPROXY GOSUMDB": r".+"}),
    _Tool(
        r"BUNDLE_MIRROR__.*|UV_PYTHON_INSTALL_MIRROR|RUSTUP_DIST_SERVER",
        {
            "gem sources --list": r".+",
            "composer config --global --list": r"(?m)^\[repositories\..*",
            "dotnet nuget list source --format short": r"(?m)^E.*",
        },
    ),
)


class PackageSources:
    """`services` are the addresses of others that jobs need, such as GitHub. Threads may share this."""

    def __init__(self, environment: Mapping[str, str], tools: Toolchains, services: Sequence[str]) -> None:
        path = os.pathsep.join(map(str, [tools.uv.parent, *tools.path]))
        self._environment = users_environment(environment) | {"PATH": path}
        self._services = services
        self._locks: dict[str, threading.Lock] = {}
        self._kept: dict[str, tuple[float, list[str]]] = {}

    def include(self, variables: Mapping[str, str], host: str, address: str, port: int) -> bool:
        """Whether a source has this name or this address, on this port. The job's `variables` name some."""
        for url in self._urls(variables):
            with suppress(ValueError, OSError):
                source = urlsplit(url)
                name = source.hostname
                if not name or port != (source.port or (443 if source.scheme == "https" else 80)):
                    continue
                if name == host or address in self._cached(name, partial(_addresses, name)):
                    return True
        return False

    def _urls(self, variables: Mapping[str, str]) -> Iterator[str]:
        """The cheapest to find come first."""
        yield from self._services
        indexes = []
        for tool in _TOOLS:
            for url in self._sources_of(tool, variables):
                indexes.append((tool, url))
                yield url
        yield from self._cached("Maven's settings", self._maven_sources)
        for tool, url in indexes:
            if tool.index_page:
                yield from self._cached(url, partial(_download_urls, tool, url))

    def _sources_of(self, tool: _Tool, variables: Mapping[str, str]) -> Iterator[str]:
        for name, value in [*variables.items(), *self._environment.items()]:
            if re.fullmatch(tool.variables, name, re.IGNORECASE):
                yield from _URL.findall(value)
        for command, pattern in tool.questions.items():
            yield from self._cached(command, partial(self._ask, command.split(), pattern))

    def _ask(self, argv: list[str], pattern: str) -> list[str]:
        if not shutil.which(argv[0], path=self._environment["PATH"]):
            return []
        try:
            done = process.run(argv, cwd="/", env=self._environment, timeout=_ASK_SECONDS)
        except (OSError, MergewardError):
            return []
        return _URL.findall(" ".join(re.findall(pattern, done.output))) if done.ok else []

    def _maven_sources(self) -> list[str]:
        """Maven can print its settings only with a plug-in that it would have to download."""
        with suppress(OSError, KeyError):
            text = Path(self._environment["HOME"], ".m2/settings.xml").read_text(errors="replace")
            return re.findall(r"<url>\s*([^<\s]+)", re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text))
        return []

    def _cached(self, key: str, find: Callable[[], list[str]]) -> list[str]:
        """Each answer has its own lock, so a slow tool holds up only the jobs that need its answer."""
        with self._locks.setdefault(key, threading.Lock()):
            until, found = self._kept.get(key, (0, []))
            if time.monotonic() >= until:
                found = find()
                self._kept[key] = time.monotonic() + (_KEPT_SECONDS if found else _RETRY_SECONDS), found
            return found


def _addresses(host: str) -> list[str]:
    with suppress(OSError):
        return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    return []


def _download_urls(tool: _Tool, index: str) -> list[str]:
    """Where the index sends a client for one well-known package, after redirects."""
    urls = []
    with suppress(OSError, HTTPException, ValueError):
        parts, passwords = urlsplit(index), HTTPPasswordMgrWithPriorAuth()
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        if parts.username:
            login = unquote(parts.username), unquote(parts.password or "")
            passwords.add_password(None, origin, *login, is_authenticated=True)
        opener = build_opener(HTTPBasicAuthHandler(passwords))
        with opener.open(f"{origin}{parts.path.rstrip('/')}/{tool.index_page}", timeout=10) as page:
            urls.append(page.url)
            links = re.findall(tool.link, decode(page.read(_MOST_BYTES)))
        if links and _URL.match(link := urljoin(urls[0], html.unescape(links[-1]))):
            urls.append(link)
            with opener.open(link, timeout=10) as file:
                urls.append(file.url)
    return urls
