"""Names are resolved from a table, and the only connections go to the test's own index on loopback."""

import os
import shlex
import shutil
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mergeward_checks.sandbox.egress import sources
from mergeward_checks.sandbox.egress.sources import PackageSources
from mergeward_checks.sandbox.toolchains import find_toolchains
from tests.support.tools import needs

ADDRESSES = {"mirror.test": ["10.0.0.1"], "github.test": ["10.0.0.2"]}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    real = socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        if host not in ("127.0.0.1", "files.test", "store.test"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(sources, "_addresses", lambda host: ADDRESSES.get(host, []))
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)

    def machine(*, with_tools=False, path=(), **variables):
        tools = find_toolchains(os.environ, [], [])
        tools = tools if with_tools else replace(tools, path=path, uv=tmp_path / "uv")
        environment = {"HOME": str(tmp_path), **tools.variables, **variables}
        return PackageSources(environment, tools, ["https://github.test"])

    return machine


def test_a_source_opens_its_address_under_any_name_and_only_on_its_port(machine):
    found = machine(PIP_INDEX_URL="https://user:secret@mirror.test/simple")
    assert found.include({}, "downloads.test", "10.0.0.1", 443)
    assert found.include({}, "github.test", "10.0.0.2", 443)
    assert not found.include({}, "mirror.test", "10.0.0.1", 80)
    assert not found.include({}, "wiki.test", "10.0.0.3", 443)


def test_the_operators_variables_name_sources_only_for_the_jobs_that_get_them(machine):
    found, mirror = machine(), ("mirror.test", "10.0.0.1", 443)
    assert found.include({"npm_config_registry": "https://mirror.test/npm"}, *mirror)
    assert not found.include({"WIKI": "https://mirror.test"}, *mirror)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PIP_EXTRA_INDEX_URL", "https://other.test/simple https://mirror.test/simple"),
        ("PIP_FIND_LINKS", "/wheels https://mirror.test/wheels"),
        ("UV_INDEX", "internal=https://mirror.test/simple"),
        ("npm_config_@acme:registry", "https://mirror.test/npm/"),
        ("YARN_NPM_REGISTRY_SERVER", "https://MIRROR.test:443"),
        ("CARGO_REGISTRIES_ACME_INDEX", "sparse+https://mirror.test/index/"),
        ("GOPROXY", "https://other.test|https://mirror.test,direct"),
        ("BUNDLE_MIRROR__ALL", "https://mirror.test/gems"),
        ("RUSTUP_DIST_SERVER", "https://mirror.test"),
    ],
)
def test_each_tools_variables_name_sources(machine, name, value):
    assert machine(**{name: value}).include({}, "other-name.test", "10.0.0.1", 443)


@pytest.mark.parametrize(
    "value",
    ["", "mirror.test", "https://mirror.test:port", "https://[mirror.test", "https://mirror.test@a.test"],
)
def test_a_value_that_is_not_the_hosts_address_opens_nothing(machine, value):
    assert not machine(GOPROXY=value).include({}, "mirror.test", "10.0.0.1", 443)


@pytest.mark.parametrize(
    ("program", "names_it", "only_mentions_it"),
    [
        ("pip", "global.index-url='{}'", "global.proxy='{}'"),
        ("npm", 'registry = "{}"', 'https-proxy = "{}"'),
        ("cargo", 'registries.a.index = "sparse+{}"', 'http.proxy = "{}"'),
        ("go", "{},direct", "off"),
        ("gem", "*** CURRENT SOURCES ***\n\n{}/", "*** CURRENT SOURCES ***"),
        ("composer", "[repositories.a.url] {}", "[home] {}"),
        ("dotnet", "E {}/v3/index.json", "D {}/v3/index.json"),
    ],
)
def test_only_the_sources_in_a_tools_answer_count(machine, tmp_path, program, names_it, only_mentions_it):
    for answer, expected in ((names_it, True), (only_mentions_it, False)):
        found = machine(path=answering(tmp_path, program, answer.format("https://mirror.test")))
        assert found.include({}, "mirror.test", "10.0.0.1", 443) is expected


def test_a_tool_that_fails_names_nothing_and_an_answer_is_kept(machine, tmp_path):
    mirror = ({}, "mirror.test", "10.0.0.1", 443)
    found = machine(path=answering(tmp_path, "go", "https://mirror.test"))
    assert found.include(*mirror)
    failing = machine(path=answering(tmp_path, "go", "https://mirror.test", code=1))
    assert found.include(*mirror)
    assert not failing.include(*mirror)


def test_a_mirror_that_mavens_settings_comment_out_is_no_source(machine, tmp_path):
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2/settings.xml").write_text("<settings><!-- <url>https://mirror.test</url> --></settings>")
    assert not machine().include({}, "mirror.test", "10.0.0.1", 443)


def answering(folder, program, answer, code=0):
    """A PATH on which the program prints the answer."""
    script = folder / "bin" / program
    script.parent.mkdir(exist_ok=True)
    script.write_text(f"#!/bin/sh\nprintf '%s\\n' {shlex.quote(answer)}\nexit {code}\n")
    script.chmod(0o755)
    if not (env := script.with_name("env")).exists():
        env.symlink_to(shutil.which("env"))
    return (script.parent,)


@needs("pip", "npm", "cargo")
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".config/pip/pip.conf", "[global]\nindex-url = https://mirror.test/simple\n"),
        (".npmrc", "@acme:registry=https://mirror.test/npm/\n"),
        (".cargo/config.toml", '[source.mirror]\nregistry = "sparse+https://mirror.test/"\n'),
        (".m2/settings.xml", "<settings><mirror><url>https://mirror.test/m2</url></mirror></settings>"),
    ],
)
def test_a_source_in_a_tools_own_settings_is_found(machine, tmp_path, name, text):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(text)
    assert machine(with_tools=True).include({}, "other.test", "10.0.0.1", 443)


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        port = self.server.server_port
        self.send_response(302 if self.path == "/pip.whl" else 200)
        self.send_header("Location", f"http://store.test:{port}/blob")
        self.end_headers()
        pages = {
            "/simple/pip/": '<a href="{}#sha256=0">pip</a>',
            "/simple/npm/latest": '{{"dist": {{"tarball": "{}"}}}}',
            "/simple/config.json": '{{"dl": "{}"}}',
        }
        self.wfile.write(pages.get(self.path, "").format(f"http://files.test:{port}/pip.whl").encode())

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("variable", ["UV_DEFAULT_INDEX", "NPM_CONFIG_REGISTRY", "CARGO_REGISTRIES_A_INDEX"])
def test_the_hosts_that_an_index_sends_downloads_to_are_sources(machine, variable):
    with HTTPServer(("127.0.0.1", 0), Index) as index:
        threading.Thread(target=index.serve_forever, args=[0.02], daemon=True).start()
        found = machine(**{variable: f"http://127.0.0.1:{index.server_port}/simple"})
        hosts = ("files.test", "store.test", "wiki.test")
        answers = [found.include({}, host, "10.0.0.9", index.server_port) for host in hosts]
        index.shutdown()
    assert answers == [True, True, False]
