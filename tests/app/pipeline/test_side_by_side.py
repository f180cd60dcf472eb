"""A monorepo's suites and a suite's shards as jobs of their own, with the real runners."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.machine import Sleepers
from tests.support.pipeline import COVERAGE, TESTS, idle
from tests.support.projects import GO, package, under
from tests.support.tools import needs

pytestmark = pytest.mark.registry

SIGN = "def sign(number):\n    if number < 0:\n        return -1\n    return 1\n"
EDIT = {"shop/sign.py": SIGN.replace("number", "value")}
IMPORTS = "import os, pathlib, subprocess, time\n\nimport shop.sign\nfrom shop.sign import sign\n\n\n"


def policy(tests="", coverage=""):
    return {".mergeward.yml": f"mutation: {{enabled: false}}\ntests: {{{tests}}}\ncoverage: {{{coverage}}}\n"}


def python_tests(**bodies):
    return {
        f"tests/test_{name}.py": f"{IMPORTS}def test_{name}():\n    {body}\n" for name, body in bodies.items()
    }


def python(**bodies):
    files = {"pyproject.toml": "", "shop/__init__.py": "", "shop/sign.py": SIGN}
    return files | python_tests(**{"a": "assert sign(-2) == -1", "b": "assert sign(2) == 1"} | bodies)


def log_of(world, check):
    path = re.search(r"/runs/\d+", check.details_url)[0]
    return world.api("GET", f"{path}/logs/tests").text


def labels(world, check):
    return set(re.findall(r"(?m)^\[([^\]]+)\] \$ ", log_of(world, check)))


def coverage_of(world, subject):
    world.finished(subject)
    [run] = world.get("/api/runs", head_sha=subject.sha)
    return next(gate for gate in world.get(f"/api/runs/{run['id']}")["gates"] if gate["key"] == "coverage")


def measured_main(world, files):
    repo = world.repository(files)
    repo.push({"NEWS.md": "The first push\n"})
    assert world.finished(repo).conclusion == "success"
    return repo


def test_a_monorepos_suites_are_jobs_and_a_reused_one_needs_none(shared):
    files = {name: text for folder in "abc" for name, text in under(folder, python()).items()}
    repo = measured_main(shared, files | policy())
    assert labels(shared, shared.finished(repo)) == {"a python", "b python", "c python"}
    tests = shared.finished(repo.open_pull(under("a", EDIT) | under("c", EDIT)), TESTS)
    assert (tests.conclusion, tests.title[:8]) == ("success", "6 passed")
    assert labels(shared, tests) == {"a python", "c python"}
    assert "The python suite in b was reused" in tests.summary
    alone = shared.finished(repo.open_pull(under("b", EDIT)), TESTS)
    assert (alone.conclusion, labels(shared, alone)) == ("success", set())


def test_a_failure_in_one_suite_is_compared_with_the_merge_base(shared):
    repo = shared.repository(under("a", python()) | under("b", python(old="assert False")) | policy())
    broken = {"a/shop/sign.py": SIGN.replace("-1", "0")}
    tests = shared.finished(repo.open_pull(broken), TESTS)
    assert tests.title.startswith("1 broken by this change, 1 already failing")
    assert "one checkout" not in log_of(shared, tests)


@pytest.mark.parametrize("setting", ["", "reuse: false"])
def test_a_suite_that_needs_anothers_files_runs_with_it(shared, setting):
    writes = python(write="pathlib.Path('built').write_text('1')")
    reads = python(read="assert pathlib.Path('../a/built').read_text() == '1'")
    pull = shared.repository(under("a", writes) | under("b", reads) | policy(setting)).open_pull(
        under("b", EDIT)
    )
    tests = shared.finished(pull, TESTS)
    assert (tests.conclusion, tests.title[:8]) == ("success", "6 passed")
    assert "again in one checkout" in log_of(shared, tests)
    pull.push({"a/shop/sign.py": SIGN + "\n", "b/shop/sign.py": SIGN + "\n"})
    tests = shared.finished(pull, TESTS)
    assert (tests.conclusion, labels(shared, tests)) == ("success", set())


def test_shards_add_up_to_the_suite_and_are_reused_as_one(shared):
    skipped = {"tests/test_skipped.py": "import pytest\n\npytest.importorskip('absent')\n"}
    files = python(slow="time.sleep(1)") | skipped | {"README.md": "A shop\n"}
    repo = measured_main(shared, files | policy("shards: 2", "branches: 100"))
    pull = repo.open_pull(EDIT | python_tests(new="pass"))
    tests = shared.finished(pull, TESTS)
    assert tests.title.startswith("4 passed, 1 skipped")
    assert "ran in 2 shards" in tests.summary
    assert re.findall(r"\[python 2/2\] (tests/\S+) \.", log_of(shared, tests)) == ["tests/test_slow.py"]
    assert "did not run" not in shared.finished(pull, COVERAGE).summary
    docs = shared.finished(repo.open_pull({"README.md": "A good shop\n"}), TESTS)
    assert ("was reused" in docs.summary, labels(shared, docs)) == (True, set())


@pytest.mark.parametrize(("second", "conclusion"), [("sign(2)", "success"), ("sign(-3)", "failure")])
def test_a_branch_counts_once_whichever_shards_took_it(shared, second, conclusion):
    files = python(b=second) | policy("shards: 2", "branches: 100, threshold: 0")
    pull = shared.repository(files).open_pull(EDIT)
    assert "ran in 2 shards" in shared.finished(pull, TESTS).summary
    assert shared.finished(pull, COVERAGE).conclusion == conclusion


def test_a_test_that_fails_only_in_its_shard_is_not_blamed_on_the_change(shared):
    files = python(a="shop.sign.ready = sign(-2)", b="assert shop.sign.ready == -sign(2)")
    tests = shared.finished(shared.repository(files | policy("shards: 2")).open_pull(EDIT), TESTS)
    assert (tests.conclusion, tests.title[:8]) == ("success", "2 passed")
    assert re.search(r"ran again unsplit.*test_b failed", tests.summary.replace("\\", ""))


def test_a_failure_that_recurs_unsplit_is_the_changes(shared):
    pull = shared.repository(python() | policy("shards: 2")).open_pull(
        {"shop/sign.py": SIGN.replace("-1", "0")}
    )
    tests = shared.finished(pull, TESTS)
    assert tests.title.startswith("1 broken by this change, 1 passed")
    assert "ran again unsplit" in tests.summary


def test_shards_that_find_different_tests_do_not_count(shared):
    hook = """\
def pytest_collection_modifyitems(config, items):
    if '"rest": true' in open(config.getoption("mergeward_shard") or "/dev/null").read():
        del items[1:]
"""
    files = python() | {"tests/conftest.py": hook} | policy("shards: 2")
    tests = shared.finished(shared.repository(files).open_pull(EDIT), TESTS)
    assert tests.title.startswith("2 passed")
    assert "the shards found different tests" in tests.summary


def test_a_shard_that_hangs_uses_up_the_one_time_limit(shared):
    repo = shared.repository(python() | policy("shards: 2", "timeout: 20"))
    tests = shared.finished(repo.open_pull(python_tests(b="time.sleep(600)")), TESTS)
    assert (tests.conclusion, tests.title) == ("failure", "Timed out after 20 s")
    assert "unsplit" not in log_of(shared, tests)


def test_a_new_push_stops_every_shard(shared):
    sleepers = Sleepers()
    hang = f"subprocess.run({sleepers.command.split()})"
    pull = shared.repository(python() | policy("shards: 2")).open_pull(python_tests(a=hang, b=hang))
    shared.until(lambda: len(sleepers) == 2, "both shards to run at once")
    first = pull.sha
    pull.push(python())
    shared.until(lambda: not len(sleepers), "the shards to stop", timeout=60)
    assert shared.finished(pull, sha=first).conclusion == "cancelled"
    assert shared.finished(pull).conclusion == "success"
    idle(shared)
    with closing(sqlite3.connect(shared.data_dir / "mergeward.db")) as database:
        assert database.execute("SELECT * FROM parts").fetchall() == []


def test_a_forks_shards_get_no_variable(world):
    world.write("config.yaml", "repositories:\n  - match: '*/*'\n    variables: {TOKEN: swordfish}\n")
    check = "assert 'TOKEN' not in os.environ"
    repo = world.start().repository(python() | policy("shards: 2"))
    pull = repo.open_pull(python_tests(a=check, b=check), fork=True)
    world.finished(pull).click()
    tests = world.finished(pull, TESTS)
    assert (tests.conclusion, "ran in 2 shards" in tests.summary) == ("success", True)


def test_after_a_crash_only_the_unfinished_shard_runs_again(world):
    pull = world.start().repository(python() | policy("shards: 2")).open_pull(python_tests(b="time.sleep(8)"))

    def done():
        with closing(sqlite3.connect(world.data_dir / "mergeward.db")) as database:
            return database.execute("SELECT number FROM parts WHERE output IS NOT NULL").fetchall()

    world.until(lambda: done() == [(1,)], "the quick shard to end")
    world.kill()
    tests = world.start().finished(pull, TESTS)
    assert (tests.conclusion, tests.title[:8]) == ("success", "2 passed")
    assert len(re.findall(r"\[python 1/2\] \$ .*-m pytest", log_of(world, tests))) == 1


def test_shards_run_on_different_workers(world, postgres):
    world.start(database_url=postgres.new_database(), jobs=0)
    workers = [world.add_worker(jobs=1) for _ in range(2)]
    slow = python_tests(a="time.sleep(10)", b="time.sleep(10)")
    tests = world.finished(world.repository(python() | policy("shards: 2")).open_pull(slow), TESTS)
    assert (tests.conclusion, "ran in 2 shards" in tests.summary) == ("success", True)
    assert all(list(worker.data_dir.glob("caches/*/*")) for worker in workers)


JS_SIGN = "export function sign(number) {\n  if (number < 0) {\n    return -1;\n  }\n  return 1;\n}\n"


def javascript(runner, version):
    def written(text):
        text = (
            re.sub(r"import (.*) from (.*);", r"const \1 = require(\2);", text) if runner == "jest" else text
        )
        return text.replace("export function", "exports.sign = function") if runner == "jest" else text

    check = 'import {{ sign }} from "{}/src/sign.js";\nit("signs", () => expect(sign({})).toBe({}));\n'
    manifest = package("jest" if runner == "jest" else "vitest run --globals", {runner: version})
    files = {
        "src/sign.js": JS_SIGN,
        "test/[id] (1).test.js": check.format("..", -2, -1),
        "test/sign.test.js": check.format("..", 2, 1),
        "test/test/sign.test.js": check.format("../..", 3, 1),
    }
    files = {name: written(text) for name, text in files.items()} | {"package.json": manifest}
    return files, {"src/sign.js": files["src/sign.js"].replace("number", "value")}


def go():
    other = {name.replace("fee/", "tax/"): text for name, text in GO.items()}
    third = {name.replace("fee/", ""): text for name, text in GO.items()}
    files = GO | other | third | {"untested/it.go": "package it\n\nfunc It() int {\n\treturn 1\n}\n"}
    return files, {name: GO["fee/fee.go"].replace("amount", "sum") for name in ("fee/fee.go", "tax/fee.go")}


@pytest.mark.slow
@pytest.mark.parametrize(
    "project",
    [
        *(pytest.param(javascript("jest", it), id=f"jest-{it}", marks=needs("npm")) for it in ("29", "30")),
        *(pytest.param(javascript("vitest", it), id=f"vitest-{it}", marks=needs("npm")) for it in ("3", "4")),
        pytest.param(go(), id="go", marks=needs("go")),
    ],
)
def test_each_runners_shards_measure_what_an_unsplit_run_does(shared, project):
    files, edit = project
    found = []
    for count in (3, 1):
        pull = shared.repository(files | policy(f"shards: {count}")).open_pull(edit)
        tests = shared.finished(pull, TESTS)
        assert tests.title.startswith("3 passed"), tests.summary
        assert ("ran in 3 shards" in tests.summary) == (count == 3), log_of(shared, tests)
        gate = coverage_of(shared, pull)["coverage"]
        found.append([gate["patch"], gate["total"], [(it["covered"], it["missing"]) for it in gate["files"]]])
    assert found[0] == found[1]


@pytest.mark.slow
@needs("npm")
def test_v8s_branches_are_gated_on_an_unsplit_run(shared):
    files, edit = javascript("vitest", "3")
    pull = shared.repository(files | policy("shards: 3", "branches: 100")).open_pull(edit)
    assert "could not be added up" in shared.finished(pull, TESTS).summary
    assert shared.finished(pull, COVERAGE).conclusion == "success"


@pytest.mark.slow
@needs("npm")
def test_a_workspaces_short_suites_share_a_job_and_its_install(shared):
    test = 'require("node:test")("it", () => require("../src/it.js"));\n'
    member = {"src/it.js": "exports.it = 1;\n", "test/it.test.js": test}
    files = {"package.json": json.dumps({"workspaces": ["a", "b"]})} | under("c", python()) | policy()
    for name in "ab":
        files |= under(name, member | {"package.json": package("node --test", name=name)})
    tests = shared.finished(shared.repository(files).open_pull(under("c", EDIT)), TESTS)
    assert (tests.conclusion, labels(shared, tests)) == ("success", {"a javascript +1", "c python"})
