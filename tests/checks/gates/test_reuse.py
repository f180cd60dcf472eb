"""When a suite is reused and when it runs, in the real sandbox."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from mergeward_checks.gates import records
from mergeward_core.base.outcome import Outcome
from mergeward_core.policy.network import Network
from mergeward_core.verdict import COVERAGE, QUALITY
from tests.checks.suites.test_javascript import JEST, PROJECTS, VITEST
from tests.support.machine import python
from tests.support.projects import GO, NODE, PYTHON, package, under
from tests.support.reusing import App, scripted
from tests.support.tools import needs

pytestmark = pytest.mark.slow
DOCS, MORE_DOCS = {"README.md": "A longer guide\n"}, {"README.md": "A much longer guide\n"}
READS_RATE = scripted("grep -q 1 rate") | {"rate": "1"}
SIZING_CONFTEST = "def pytest_ignore_collect(collection_path):\n    collection_path.stat().st_size\n"
ESLINT = {
    "package.json": package("true", {"eslint": "9"}),
    "eslint.config.js": 'module.exports = [{rules: {"no-debugger": "error"}}];\n',
    "a.js": "",
}


@pytest.fixture
def passed(tmp_path):
    """Makes a repository whose main has run and passed."""

    def make(files, **options):
        app = App(tmp_path, files, **options)
        first = app.push()
        assert first.tests.outcome is Outcome.PASSED, first.log
        return app

    return make


@pytest.fixture
def tool(tmp_path):
    """A program of the machine's, and the option that shows it to jobs."""
    program = tmp_path / "tools/bin/tool"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\ntrue\n")
    program.chmod(0o755)
    return program, {"tool_paths": [tmp_path / "tools"]}


def next_day(monkeypatch):
    class Tomorrow:
        @staticmethod
        def now(zone):
            return datetime.now(UTC) + timedelta(days=1)

    monkeypatch.setattr(records, "datetime", Tomorrow)


def test_a_reused_suite_starts_no_command_and_says_where_its_result_is_from(passed):
    app = passed(READS_RATE)
    main, judged = app.repo.git("rev-parse", "main"), app.pull(DOCS)
    assert [suite.reused_from for suite in judged.tests.suites] == [main]
    assert judged.tests.notes[0].startswith(f"The command suite was reused from `{main[:7]}`: the 3 files")
    assert "$ " not in judged.log
    assert judged.results[COVERAGE].total.covered == 1


def test_the_log_says_why_a_suite_runs(passed):
    assert "The command suite runs: rate changed since" in passed(READS_RATE).pull({"rate": "11"}).log


def test_a_pull_requests_record_serves_its_later_heads_and_no_other_change(passed):
    app, edit = passed(READS_RATE), {"rate": "11"}
    assert not app.pull(edit).reused
    assert app.pull(DOCS).reused
    assert not app.pull(edit | MORE_DOCS, "pr-2").reused
    assert not app.push(edit | {"NEWS.md": ""}).reused


def test_a_forks_record_serves_only_itself_even_once_main_has_its_tree(passed):
    app, edit = passed(READS_RATE), {"rate": "11"}
    app.pull(edit, fork=True)
    assert app.pull(DOCS, fork=True).reused
    app.commit("main", edit)
    assert not app.pull(MORE_DOCS, "pr-2").reused
    assert not app.push({"NEWS.md": ""}).reused


def test_a_merge_that_ran_as_a_pull_request_gives_the_branch_its_record(passed):
    app, edit = passed(READS_RATE), {"rate": "11"}
    app.pull(edit)
    assert "$ " not in app.push(edit).log
    assert app.pull(DOCS, "pr-2").reused


def test_a_pull_request_behind_the_branch_uses_the_record_of_its_merge_base(passed):
    app = passed(READS_RATE)
    app.commit("pr-1", DOCS)
    app.push({"rate": "11"})
    assert app.judge("pr-1").reused


def test_a_re_run_and_a_new_day_run_in_full(passed, monkeypatch):
    app = passed(READS_RATE)
    assert not app.pull(DOCS, rerun=True).reused
    assert app.push(MORE_DOCS).reused
    next_day(monkeypatch)
    assert not app.push(DOCS | {"NEWS.md": ""}).reused


def test_reuse_can_be_turned_off(passed):
    app = passed(scripted("true", "tests: {reuse: false}\n"))
    assert "$ sh -e" in app.pull(DOCS).log
    assert "$ sh -e" in app.pull({}).log


@pytest.mark.parametrize(
    ("check", "why"),
    [
        ("git log -1", "git's history"),
        ("cat .git/HEAD", "git's history"),
        ("git ls-files", "git's history"),
        ("python3 -c 'import socket; socket.gethostbyname(\"shop.invalid\")' || :", "the network"),
        ('test -e "$XDG_CACHE_HOME/passed" || :', "passed in the cache"),
        (python("import ctypes; ctypes.CDLL(None).prctl(4, 0); open('src/a.c')"), "could not be read"),
    ],
)
def test_whatever_is_unknown_runs(passed, check, why):
    app = passed(scripted(check), network=Network(allow=()))
    assert why in app.log.partition("cannot be reused later")[2]
    assert not app.pull(DOCS).reused


def test_a_suite_that_reads_history_runs_again_for_another_commit_of_the_same_tree(passed):
    app = passed(scripted("test $(git rev-list --count HEAD) = 2"))
    assert app.pull({}).tests.outcome.blocks


def test_other_variables_settings_or_programs_run_it_again(passed, tool):
    program, options = tool
    app = passed(scripted("tool"), **options)
    assert not app.pull(DOCS, "pr-1", variables={"REGION": "north"}).reused
    assert app.pull(MORE_DOCS, "pr-2").reused
    app.commit("main", scripted("tool", "tests: {env: {REGION: south}}\n"))
    assert not app.push().reused
    program.write_text("#!/bin/sh\nfalse\n")
    assert app.pull(DOCS, "pr-3").tests.outcome.blocks


def test_a_file_of_the_machine_that_it_read_counts_too(passed, tool):
    program, options = tool
    library = program.parent.with_name("library")
    library.write_text("1")
    app = passed(scripted(f"grep -q 1 {library}"), **options)
    library.write_text("2")
    os.utime(library, (1, 1))
    assert app.pull(DOCS).tests.outcome.blocks


def test_a_full_run_that_fails_on_the_same_inputs_says_so_and_ends_the_reuse(passed, tool):
    program, options = tool
    hidden = program.parent.with_name("__pycache__")  # the one name that a fingerprint leaves out
    app = passed(scripted(f"test ! -e {hidden}"), **options)
    app.commit("pr-1", DOCS)
    hidden.mkdir()
    audited = app.push(MORE_DOCS, rerun=True)
    assert "nothing that it read there has changed" in audited.tests.notes[0]
    assert "it failed in its last run" in app.judge("pr-1").log


def test_a_failure_that_tracing_caused_is_not_blamed_on_the_change(passed):
    code = """import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0001, 0.0001)
found = all(os.path.exists('src') for _ in range(200_000))
signal.setitimer(signal.ITIMER_REAL, 0)
os.stat('tests')
assert found"""
    assert "again untraced" in passed(scripted(python(code))).log


def test_a_suite_for_which_tracing_is_costly_is_traced_once_a_day(passed, monkeypatch):
    monkeypatch.setattr(records, "_NEGLIGIBLE_SECONDS", 0)
    monkeypatch.setattr(records, "_MOST_SHARE", 0)
    app = passed(READS_RATE)
    assert app.pull(DOCS).reused
    assert "it was not traced" in app.push({"rate": "11"}).log
    next_day(monkeypatch)
    assert "it was not traced" not in app.push({"rate": "111"}).log


def test_without_the_tests_gate_coverage_says_what_was_reused(tmp_path):
    app = App(tmp_path, scripted("true", "tests: {enabled: false}\n"))
    app.push()
    assert "was reused from" in app.pull(DOCS).results[COVERAGE].notes[0]


def test_without_the_sandbox_nothing_is_reused(passed):
    assert not passed(READS_RATE, sandboxed=False).pull(DOCS).reused


@pytest.mark.registry
@pytest.mark.parametrize(
    "files",
    [
        pytest.param(PYTHON, id="pytest"),
        *(pytest.param(PYTHON | {"requirements.txt": f"pytest=={n}.*\n"}, id=f"pytest {n}") for n in (7, 8)),
        pytest.param(NODE, id="node", marks=needs("node")),
        *(
            pytest.param(
                JEST | {"package.json": package("jest", {"jest": n})}, id=f"jest {n}", marks=needs("node")
            )
            for n in ("29", "30")
        ),
        pytest.param(PROJECTS["jest that a script starts"][0], id="launched jest", marks=needs("node")),
        pytest.param(VITEST, id="vitest", marks=needs("node")),
        pytest.param(GO, id="go", marks=needs("go")),
    ],
)
def test_a_runners_discovery_does_not_depend_on_a_readmes_size(passed, files):
    readmes = ["README.md", "tests/README.md", "fee/README.md"]
    judged = passed(files | dict.fromkeys(readmes, "A")).pull(dict.fromkeys(readmes, "Longer"))
    assert judged.reused, judged.log


@pytest.mark.registry
@needs("node")
def test_a_jest_test_that_asks_for_a_size_depends_on_it_and_sees_no_hook(passed):
    test = """it("is short", (done) => {
      expect(process.env.NODE_OPTIONS).toBe(undefined);
      require("fs").lstat("README.md", (error, { size }) => done(size > 1 ? "too long" : undefined));
    });"""
    app = passed(JEST | {"test/size.test.js": test, "README.md": "A"})
    assert app.pull({"README.md": "Longer"}).tests.outcome.blocks


@pytest.mark.registry
@needs("node")
@pytest.mark.parametrize("manager", ["pnpm@9.15.9", "yarn@1.22.22", "yarn@4.9.2"])
def test_a_step_that_runs_through_the_package_manager_is_reused(passed, manager):
    script = f"{manager.partition('@')[0]} run build && node --test"
    manifest = package(script, {"is-number": "7"}, scripts={"build": "true"}, packageManager=manager)
    judged = passed(NODE | {"package.json": manifest, "docs/use.md": "A"}).pull({"docs/use.md": "B"})
    assert judged.reused, judged.log


@pytest.mark.registry
@needs("node")
def test_what_the_preloaded_c8_reads_is_recorded(passed):
    settings = {".c8rc.json": '{"extends": "./shared.json"}', "shared.json": "{}"}
    app = passed(NODE | settings | {"README.md": "A shop\n"})
    warm = app.push({"src/fee.js": NODE["src/fee.js"] + "\n"})
    assert "with-tool" not in warm.log
    assert warm.results[COVERAGE].total.covered
    docs = app.pull(DOCS)
    assert docs.reused == [""], warm.log + docs.log
    assert "shared.json changed" in app.pull({"shared.json": '{"all": true}'}, "pr-2").log


def test_a_projects_own_hook_in_discovery_may_see_sizes(passed):
    assert not passed(PYTHON | {"conftest.py": SIZING_CONFTEST, "README.md": "A"}).pull(DOCS).reused


@pytest.mark.registry
def test_what_the_install_read_counts_though_an_archive_was_restored(passed):
    manifest = '[project]\nname = "shop"\nversion = "1"\nreadme = "README.md"\n'
    app = passed(PYTHON | {"pyproject.toml": manifest, "README.md": "A"})
    assert "restore-dependencies" in app.push({"shop/__init__.py": "\n"}).log
    assert "README.md changed" in app.pull(DOCS).log


@pytest.mark.registry
@needs("node")
def test_a_suite_that_uses_anothers_output_depends_on_its_inputs_and_never_runs_without_it(passed):
    def project(code):
        test = NODE["test/fee.test.js"] + f'const fs = require("fs");\n{code}\n'
        return NODE | {"package.json": package("node --test"), "test/fee.test.js": test}

    maker = project('fs.writeFileSync("../built", fs.readFileSync("source"));') | {"source": "1"}
    user = project(f'require("assert").equal(fs.readFileSync("../built", "utf8"), {json.dumps("1")});')
    app = passed(under("a", maker) | under("b", user))
    judged = app.pull({"b/src/fee.js": NODE["src/fee.js"] + "\n"})
    assert (judged.tests.outcome, judged.reused) == (Outcome.PASSED, [])
    assert app.pull({"a/source": "2"}, "pr-2").tests.outcome.blocks


def lint(app, branch, files, **options):
    app.commit(branch, files)
    return app.judge(branch, kinds=[QUALITY], **options)


def test_a_linter_is_reused_until_a_file_that_it_read_changes(tmp_path):
    script = r"""echo '<checkstyle><file name="a.c">'
grep -n "$(cat word)" a.c | sed 's|:.*|" severity="error" message="No" source="r"/>|; s|^|<error line="|'
echo '</file></checkstyle>'"""
    files = {".mergeward.yml": "quality:\n  linters: [{name: own, command: sh lint.sh}]\n", "README.md": "A"}
    app = App(tmp_path, files | {"lint.sh": script, "a.c": "goto\nasm\n", "word": "goto"})
    lint(app, "main", {})
    for number, (files, is_reused) in enumerate(
        [(DOCS, True), ({"a.c": "goto\ngoto\n"}, False), ({"word": "asm"}, False), ({"b.c": ""}, False)]
    ):
        judged = lint(app, f"pr-{number}", files)
        assert any("own was reused from" in note for note in judged.results[QUALITY].notes) == is_reused
        assert judged.verdict == app.judge(f"pr-{number}", kinds=[QUALITY], in_full=True).verdict
    assert "$ sh lint.sh" not in lint(app, "pr-1", DOCS).log
    assert "$ sh lint.sh" in lint(app, "pr-1", MORE_DOCS, rerun=True).log


@pytest.mark.registry
@pytest.mark.parametrize(
    ("files", "broken"),
    [
        pytest.param({"ruff.toml": "", "a.py": ""}, {"a.py": "import os\n"}, id="ruff"),
        pytest.param(ESLINT, {"a.js": "debugger;\n"}, id="eslint", marks=needs("node")),
    ],
)
def test_a_real_linter_is_reused_for_a_readme_and_runs_for_code(tmp_path, files, broken):
    app = App(tmp_path, files | {"README.md": "A"})
    lint(app, "main", {})
    judged = lint(app, "pr-1", DOCS)
    assert "was reused from" in "".join(judged.results[QUALITY].notes), app.log
    assert len(lint(app, "pr-1", broken).results[QUALITY].introduced) == 1
