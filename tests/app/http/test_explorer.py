"""A measured commit by folder and file, on the pages and in the API."""

import re
import shutil
from types import SimpleNamespace

import pytest

from tests.support import samples
from tests.support.pipeline import idle
from tests.support.visitors import execute, links, words
from tests.support.world import World

pytestmark = pytest.mark.server

FILES, API = "/repositories/acme/shop/files", "/api/repositories/acme/shop"
ODD = "src/<b>&#? é.py"
PROJECT = {
    ".mergeward.yml": "coverage:\n  command: cp measured.txt lcov.info\n  reports: [lcov.info]\n",
    "src/pay/card.py": "def charge(a):\n    if a:\n        a += 1\n    return a\n\n\ndef undo():\n    b()\n",
    "src/pay/unloaded.py": "def f():\n    return '</td><script>'\n",
    "src/long.py": "a()\n" * 2500,
    ODD: "a()\n",
    "src/line\nbreak.py": "broken()\n",
    "src/caf\udce9.py": "latin()\n",
    "tests/test_card.py": "def test_it():\n    pass\n",
    "measured.txt": (
        "SF:src/pay/card.py\nDA:1,1\nDA:2,1\nBRDA:2,0,0,1\nBRDA:2,0,1,0\nDA:3,1\nDA:4,1\nDA:7,1\nDA:8,0\n"
        "end_of_record\nSF:src/long.py\nDA:1,1\nDA:2400,0\nend_of_record\n"
        "SF:tests/test_card.py\nDA:1,1\nend_of_record\n"
    ),
}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def project(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with World(tmp_path_factory.mktemp("explorer")) as world:
        repo = world.start(database_url=url).repository(PROJECT)
        for number in range(3):
            first = repo.tip()
            repo.push({"src/pay/unloaded.py": PROJECT["src/pay/unloaded.py"] + f"# {number}\n"})
            world.finished(repo)
        pull = repo.open_pull({"src/new.py": "a()\n"})
        world.finished(pull)
        yield SimpleNamespace(world=world, repo=repo, earlier=first, pull=pull)


def paths(entries):
    return [entry["path"] for entry in entries]


def every_page(world, address):
    while address:
        reply = world.api("GET", address).raise_for_status()
        yield reply.json()
        address = reply.links.get("next", {}).get("url")


def test_the_tree_agrees_with_the_total_and_has_what_no_test_loaded(project):
    world = project.world
    root, total = world.get(f"{API}/tree"), world.get(API)["coverage"]
    assert root["commit"]["head_sha"] == project.repo.tip()
    assert root["folder"]["reported"] == {"covered": 6, "total": 8, "percent": total["percent"]}
    assert (root["folder"]["lines"]["total"], root["folder"]["untested_files"]) == (13, 4)
    assert (root["hotspots"][0]["path"], root["hotspots"][0]["changes"]) == ("src/pay/unloaded.py", 4)
    pages = every_page(world, f"{API}/tree?path=/src/&sort=missed&per_page=2")
    assert [paths(each["entries"]) for each in pages] == [
        ["src/pay", "src/long.py"],
        [ODD, "src/caf\\xe9.py"],
        ["src/line\nbreak.py"],
    ]
    assert paths(world.get(f"{API}/tree", path="src/pay", only="untested")["entries"]) == [
        "src/pay/unloaded.py"
    ]


def test_every_listed_file_has_its_lines_and_its_source(project):
    world = project.world
    listed = [path for each in every_page(world, f"{API}/files?per_page=1") for path in paths(each)]
    first_lines = [world.get(f"{API}/source", path=path)[0]["text"] for path in listed]
    assert first_lines == ["a()", "latin()", "broken()", "a()", "def charge(a):", "def f():"]
    file = world.get(f"{API}/file", path="src/pay/card.py")
    assert (file["covered"], file["missing"]) == ([1, 2, 3, 4, 7], [8])
    assert file["partial"] == [{"line": 2, "taken": 1, "total": 2}]
    pages = every_page(world, f"{API}/source?path=src/long.py&per_page=1000")
    assert [row["number"] for each in pages for row in each if row["mark"] == "missing"] == [2400]


def test_any_measured_commit_can_be_asked_for(project):
    world, pull = project.world, project.pull
    earlier = world.get(f"{API}/file", commit=project.earlier[:7].upper(), path="src/pay/unloaded.py")
    assert (earlier["commit"]["head_sha"], earlier["file"]["changes"]) == (project.earlier, 3)
    [run] = world.get("/api/runs", head_sha=pull.sha)
    assert "src/new.py" in paths(world.get(f"{API}/files", run=run["id"]))
    assert "src/new.py" not in paths(world.get(f"{API}/files", branch="main"))


def test_a_run_opens_only_under_its_own_repository(project):
    world = project.world
    other = world.repository(samples.SHELL, "other")
    other.push(samples.SHELL_UNTESTED)
    world.finished(other)
    [run] = world.get("/api/runs", repo="acme/other")
    for address in (
        f"{API}/tree?run={run['id']}",
        f"{FILES}?run={run['id']}",
        f"{FILES}?commit={other.tip()}",
    ):
        assert world.api("GET", address).status_code == 404


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        (f"{API}/tree?path=src/long.py", 404, "no folder 'src/long.py'"),
        (f"{API}/files?path=src/p", 404, "no folder 'src/p'"),
        (f"{API}/file?path=src/pay", 404, "no file 'src/pay'"),
        (f"{API}/source?path=measured.txt", 404, "no file 'measured.txt'"),
        (f"{API}/tree?branch=other", 404, "no coverage for branch other"),
        (f"{API}/tree?commit=abc", 400, "first 7 characters"),
        (f"{API}/tree?sort=size", 400, "sort:"),
        (f"{FILES}?path=tests/test_card.py", 404, "no such folder or file"),
        (f"{FILES}?path=../%00&run=x", 404, "nothing here"),
    ],
)
def test_what_is_not_there_is_named(project, address, status, said):
    reply = project.world.api("GET", address)
    assert (reply.status_code, said in reply.text) == (status, True), reply.text


def test_the_pages_lead_from_the_repository_to_every_line(project, visitor):
    person, seen = visitor(project.world, "token"), {}
    ahead = [url for url in links(person.get("/repositories/acme/shop")) if url == FILES]
    while ahead:
        if (url := ahead.pop()) not in seen:
            page = seen[url] = person.get(url).raise_for_status()
            found = (each.partition("#")[0] for each in links(page))
            ahead += [each for each in found if each.startswith(FILES) and not re.search("sort|only", each)]
            assert not re.search("<script>|<b>&", page.text)
    root = words(seen[FILES])
    assert "Lines 46.1% 6 of 13 covered, 7 missed" in root
    assert "without them, this is 75%" in root
    assert "least covered pay/unloaded.py 4 changes" in root
    card = seen[f"{FILES}?path=src/pay/card.py"]
    assert re.findall(r'<tr class="(\w*)"', card.text) == [
        *("covered", "partial", "covered", "covered", "", "", "covered", "missing")
    ]
    assert "if a:1 of 2 branches" in words(card)
    second = f"{FILES}?path=src%2Flong.py&after=2000"
    assert f"{second}#L2400" in links(seen[f"{FILES}?path=src/long.py"])
    assert '<tr class="missing" id="L2400">' in seen[second].text


def test_a_server_without_the_mirror_fetches_it_or_still_gives_the_missed_lines(project, visitor):
    world, person = project.world, visitor(project.world, "token")
    idle(world)
    shutil.rmtree(world.data_dir / "mirrors" / str(project.repo.id))
    execute(world, "UPDATE repositories SET clone_url = clone_url || '-gone'")
    try:
        said = person.read(f"{FILES}?path=src/pay/card.py")
    finally:
        execute(world, "UPDATE repositories SET clone_url = replace(clone_url, '-gone', '')")
    assert "The source cannot be shown" in said
    assert "Not covered: 8" in said
    assert "def charge" in person.read(f"{FILES}?path=src/pay/card.py")


def test_a_run_without_a_snapshot_gets_one_while_its_coverage_is_cached(world):
    repo = world.start().repository(samples.SHELL)
    repo.push(samples.SHELL_UNTESTED)
    world.finished(repo)
    idle(world)
    assert execute(world, "SELECT count(*) FROM snapshots WHERE digests IS NOT NULL") == [(1,)]
    execute(world, "DELETE FROM snapshots")
    assert world.get(f"{API}/file", path=samples.SHELL_SOURCE)["missing"] == samples.SHELL_MISSING
    for table in ("snapshots", "reusable"):
        execute(world, f"DELETE FROM {table}")
    reply = world.api("GET", FILES)
    assert (reply.status_code, "no longer stored" in reply.text) == (404, True)
