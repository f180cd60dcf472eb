"""Whose fault a failed test is, with real pytest and real JavaScript runners."""

from dataclasses import dataclass, replace

import pytest

from mergeward_checks.gates import Inputs, evaluate_together, plan_gates
from mergeward_checks.gates.cache import CacheHit
from mergeward_checks.gates.reports.suites import SuiteReports
from mergeward_checks.git import Repository
from mergeward_checks.workspace.local import LocalWorkspace
from mergeward_core.base.outcome import Outcome
from mergeward_core.policy.load import read_policy
from mergeward_core.results.cases import FirstFailure
from mergeward_core.results.result import Label
from tests.support import samples
from tests.support.projects import CART, FEE, FEE_CHECK, NODE, PYTHON, node_project, package, under
from tests.support.repos import Repo
from tests.support.stand_ins import writes
from tests.support.tools import needs


@dataclass
class Project:
    files: dict
    harmless: dict  # a covered edit of the source
    breaking: dict
    failing: dict  # a test named "old" that always fails, on line 2
    flaky: dict  # one that fails only the first time in a checkout
    polluting: dict  # one that breaks another test
    crashing: dict  # one that ends the runner
    manifest: dict  # what makes it a project of a monorepo


PYTEST = Project(
    PYTHON,
    {"shop/cart.py": CART.replace("sum(prices)", "sum(prices, 0)")},
    {"shop/cart.py": CART.replace("sum", "max")},
    {"tests/test_a.py": "def test_old():\n    assert 1 == 2\n"},
    {
        "tests/test_a.py": "import os\n\n\ndef test_once():\n    first = not os.path.exists('seen')\n"
        "    open('seen', 'w').close()\n    assert not first\n"
    },
    {"tests/test_a.py": "import shop.cart\n\n\ndef test_a():\n    shop.cart.sum = max\n"},
    {"tests/test_a.py": "import os\n\n\ndef test_a():\n    os._exit(1)\n"},
    {"requirements.txt": "", "pytest.ini": "[pytest]\n"},
)
NODE_TEST = Project(
    NODE,
    {"src/fee.js": FEE.replace("/ 10", "* 0.1")},
    {"src/fee.js": FEE.replace("/ 10", "/ 20")},
    {
        "test/a.test.js": 'require("node:test")("test_old", () => {\n'
        '  require("node:assert").equal(1, 2);\n});\n'
    },
    {
        "test/a.test.js": 'const fs = require("fs");\nrequire("node:test")("once", () => {\n'
        '  const first = !fs.existsSync("seen");\n  fs.writeFileSync("seen", "");\n'
        '  if (first) throw new Error("first try");\n});\n'
    },
    {
        "test/fee.test.js": 'require("node:test")("a", () => { require("../src/fee.js").fee = () => 0; });\n'
        + NODE["test/fee.test.js"]
    },
    {"test/a.test.js": 'const test = require("node:test");\ntest("a", () => process.exit(0));\ntest("b");\n'},
    {},
)
each_runner = pytest.mark.parametrize(
    "project", [pytest.param(PYTEST, id="pytest"), pytest.param(NODE_TEST, id="node", marks=needs("node"))]
)
QUARANTINE = "tests:\n  quarantine:\n    - {test: test_old, reason: The vendor is down, until: %s}\n"


class History:
    """A branch on which every test is flaky, and has failed since one commit."""

    def flaky(self, suite, ids):
        return ids

    def first_failures(self, suite, ids):
        return dict.fromkeys(ids, FirstFailure("a" * 40))


class Cache:
    def __init__(self):
        self.entries = {}

    def get(self, key):
        return CacheHit(7, content) if (content := self.entries.get(key)) else None


class Judged:
    def __init__(self, repo, head="feature", base="main", **more):
        log = []
        with Repository(repo.root) as git:
            reports = SuiteReports(LocalWorkspace(git.git_dir, log=log.append))
            inputs = Inputs(
                git, git.resolve(head), base and git.resolve(base), read_policy(git.tree("main")), reports
            )
            inputs = replace(inputs, **more)
            self.evaluations = evaluate_together([each.gate for each in plan_gates(inputs)], inputs)
        self.tests, self.coverage = self.evaluations[0].result, self.evaluations[-1].result
        self.log = "".join(log)

    @property
    def verdict(self):
        return self.tests.outcome, [test.label for test in self.tests.failures]


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture
def repo_of(tmp_path, downloads, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(downloads))

    def make(files, change):
        repo = Repo(tmp_path / "shop", files)
        repo.change(change)
        return repo

    return make


@pytest.fixture
def judge(repo_of):
    return lambda files, change, **more: Judged(repo_of(files, change), **more)


@each_runner
def test_a_test_that_passes_at_the_base_was_broken_by_the_change_and_an_old_failure_does_not_hide_it(
    judge, project
):
    judged = judge(project.files | project.failing, project.breaking)
    assert judged.verdict == (Outcome.FAILED, [Label.BROKEN, Label.ALREADY_FAILING]), judged.log
    assert (judged.coverage.outcome, judged.coverage.problem.title) == (Outcome.ERROR, "Not measured")


@each_runner
def test_a_failure_that_the_base_has_too_is_grey_and_coverage_is_still_judged(judge, project):
    judged = judge(project.files | project.failing, project.harmless, history=History())
    assert judged.verdict == (Outcome.UNPROVEN, [Label.ALREADY_FAILING]), judged.log
    [old] = judged.tests.failures
    assert (old.path, old.line, old.since.sha) == (*project.failing, 2, "a" * 40)
    assert (judged.coverage.outcome, judged.coverage.patch.covered) == (Outcome.PASSED, 1)


@each_runner
def test_a_test_that_passes_alone_and_fails_again_with_the_suite_is_red(judge, project):
    assert judge(project.files, project.polluting).verdict == (Outcome.FAILED, [Label.WITH_OTHERS])


@each_runner
def test_a_test_that_passes_alone_and_in_a_second_whole_run_is_flaky(judge, project):
    judged = judge(project.files, project.flaky | project.harmless)
    assert judged.verdict == (Outcome.UNPROVEN, [Label.FLAKY]), judged.log
    assert (judged.coverage.outcome, "merge base" in judged.log) == (Outcome.PASSED, False)
    [suite] = judged.evaluations[0].test_cases
    attempts = [(case.attempt, case.outcome) for case in suite.cases if case.id in suite.failures]
    assert attempts == [(1, "failed"), (2, "passed"), (3, "passed")]


@each_runner
def test_a_flake_that_the_branch_has_shown_is_green(judge, project):
    judged = judge(project.files | project.flaky, project.harmless, history=History())
    assert judged.verdict == (Outcome.PASSED, [Label.KNOWN_FLAKE])


@each_runner
def test_a_quarantined_test_runs_once_and_does_not_block(judge, project):
    judged = judge(project.files | {".mergeward.yml": QUARANTINE % "2999-01-01"}, project.failing)
    assert judged.verdict == (Outcome.PASSED, [Label.QUARANTINED])
    assert judged.tests.failures[0].why == "Until 2999-01-01: The vendor is down"
    assert judged.coverage.outcome is Outcome.PASSED
    assert {case.attempt for case in judged.evaluations[0].test_cases[0].cases} == {1}


@each_runner
def test_an_old_failure_that_the_change_edits_is_its_own(judge, project):
    edited = {path: text.replace("2", "3") for path, text in project.failing.items()}
    judged = judge(project.files | project.failing, edited)
    assert (judged.verdict, "merge base" in judged.log) == ((Outcome.FAILED, [Label.BROKEN]), False)


@pytest.mark.parametrize(
    "old",
    [
        {"tests/test_a.py": "import gone\n"},
        PYTEST.failing | {"pytest.ini": "[pytest]\naddopts = -x\n"},
    ],
    ids=["import error", "fail fast"],
)
def test_an_old_failure_that_would_stop_pytest_hides_no_new_one(judge, old):
    judged = judge(PYTHON | old, PYTEST.breaking)
    assert judged.verdict == (Outcome.FAILED, [Label.BROKEN, Label.ALREADY_FAILING]), judged.log


def test_a_crash_after_an_old_failure_is_red(judge):
    crash = {"tests/test_z.py": "import os\n\n\ndef test_z():\n    os._exit(1)\n"}
    assert judge(PYTHON | PYTEST.failing, crash).tests.outcome.blocks


@needs("node")
@pytest.mark.parametrize(
    ("old", "middle", "problems"),
    [
        ({}, 'test("exits", () => process.exit(0));', ["The tests stopped early"]),
        (NODE_TEST.failing, 'test("exits", () => process.exit(0));', ["The tests stopped early"]),
        ({}, 'test.after(() => setTimeout(process.exit, 100)); test.skip("no"); test.todo("yet");', []),
    ],
    ids=["in a test", "beside an old failure", "after the last test"],
)
def test_an_exit_in_a_node_test_file_is_red_if_tests_were_left(judge, old, middle, problems):
    file = f'const test = require("node:test");\n{middle}\ntest("last", () => {{}});\n'
    judged = judge(NODE | old, {"test/z.test.js": file})
    assert [each.title for each in judged.tests.problems] == problems, judged.log
    assert judged.tests.outcome is (Outcome.ERROR if problems else Outcome.PASSED)


def test_a_test_that_fails_at_the_base_only_when_alone_is_no_excuse(judge):
    files = {
        "tests/test_a.py": "import shop\n\n\ndef test_a():\n    shop.ready = True\n",
        "tests/test_b.py": "import shop\n\n\ndef test_b():\n    assert shop.ready\n",
    }
    assert judge(PYTHON | files, {"tests/test_a.py": None}).verdict == (Outcome.FAILED, [Label.BROKEN])


@needs("node")
def test_jests_message_is_shown_though_the_project_bails(judge):
    test = 'test("a fee", () => {\n  expect(require("../src/fee.js").fee(100)).toBe(10);\n});\n'
    old = {"test/a.test.js": 'test("old", () => expect(1).toBe(2));\n'}
    judged = judge(node_project(package("jest --bail -i", {"jest": "29"}), test) | old, NODE_TEST.breaking)
    assert judged.verdict == (Outcome.FAILED, [Label.BROKEN, Label.ALREADY_FAILING]), judged.log
    broken = judged.tests.failures[0]
    assert (broken.path, broken.line) == ("test/fee.test.js", 2)
    assert "Expected: 10\nReceived: 5" in broken.message


@needs("node")
def test_a_failing_suite_of_a_monorepo_stops_no_other_and_only_it_runs_at_the_base(judge):
    files = under("a", NODE | NODE_TEST.failing) | under("b", NODE)
    judged = judge(files, under("b", NODE_TEST.harmless))
    assert judged.verdict == (Outcome.UNPROVEN, [Label.ALREADY_FAILING])
    assert [(suite.folder, suite.passed) for suite in judged.tests.suites] == [("a", 1), ("b", 1)]
    at_base = [each.step for each in judged.coverage.timings if "merge base" in each.step]
    assert {step[-4:] for step in at_base} == {"in a"}


def test_a_neighbour_whose_tests_cannot_be_imported_leaves_coverage_to_be_judged(judge):
    project = PYTHON | PYTEST.manifest
    files = under("a", project | {"tests/test_cart.py": "import gone\n" + PYTHON["tests/test_cart.py"]})
    judged = judge(files | under("b", project), under("b", PYTEST.harmless))
    assert judged.verdict == (Outcome.UNPROVEN, [Label.ALREADY_FAILING]), judged.log
    assert (len(judged.tests.suites), judged.coverage.outcome) == (2, Outcome.PASSED)


@each_runner
@pytest.mark.parametrize(
    ("edited", "outcome"), [("y", Outcome.UNPROVEN), ("x", Outcome.ERROR)], ids=["a neighbour", "itself"]
)
def test_a_project_that_crashes_on_both_sides_is_grey_only_if_the_change_cannot_affect_it(
    judge, project, edited, outcome
):
    files = under("x", project.files | project.manifest | project.crashing)
    judged = judge(files | under("y", project.files | project.manifest), under(edited, project.harmless))
    assert (judged.tests.outcome, bool(judged.tests.suites[0].problem)) == (outcome, True), judged.log
    assert judged.coverage.outcome is (Outcome.PASSED if edited == "y" else Outcome.ERROR)


@needs("node")
def test_a_crash_that_the_base_does_not_have_is_red_though_no_import_leads_to_the_change(judge):
    crash = (
        'const test = require("node:test"), fs = require("fs");\n'
        'test("looks", () => { if (fs.existsSync(atob("Li4veS9zcmMvbmV3Lmpz"))) process.exit(0); });\n'
        'test("last");\n'
    )
    judged = judge(under("x", NODE | {"test/a.test.js": crash}) | under("y", NODE), {"y/src/new.js": ""})
    assert (judged.tests.outcome, "at the merge base" in judged.log) == (Outcome.ERROR, True), judged.log


@each_runner
def test_a_base_where_many_tests_fail_proves_nothing(judge, project):
    [(path, text)] = project.failing.items()
    failing = {path.replace("a.", f"a{number}."): text for number in range(4)}
    judged = judge(project.files | failing, project.harmless)
    assert [each.title for each in judged.tests.problems] == ["The base is broken"], judged.log


OLD_TYPE_ERROR = 'export const old: number = "one";\n'


@needs("node")
@pytest.mark.parametrize(
    ("change", "label"),
    [
        ({"types/old.ts": "\n\n" + OLD_TYPE_ERROR}, Label.ALREADY_FAILING),
        ({"types/old.ts": None, "types/moved.ts": OLD_TYPE_ERROR}, Label.ALREADY_FAILING),
        ({"types/old.ts": OLD_TYPE_ERROR + OLD_TYPE_ERROR.replace("old", "twin")}, Label.BROKEN),
        ({"types/new.ts": "export const flag: boolean = 1;\n"}, Label.BROKEN),
    ],
    ids=["shifted", "renamed", "repeated", "new"],
)
def test_a_type_check_that_fails_at_the_base_is_red_if_the_change_adds_errors(judge, change, label):
    files = node_project(package("tsc --noEmit && node --test", {"typescript": "5"})) | {
        "tsconfig.json": '{"include": ["types"], "compilerOptions": {"lib": ["es5"], "types": []}}',
        "types/old.ts": OLD_TYPE_ERROR,
    }
    judged = judge(files, change)
    [step] = judged.tests.failures
    assert (step.label, "error TS2322" in step.message) == (label, label is Label.BROKEN), judged.log


@needs("node")
def test_the_bases_stored_failures_save_running_it(repo_of):
    repo, cache = repo_of(NODE | NODE_TEST.failing, NODE_TEST.harmless), Cache()
    branch = Judged(repo, "main", None, cache=cache)
    assert branch.verdict == (Outcome.FAILED, [Label.FAILING])
    cache.entries.update(write for each in branch.evaluations for write in each.cache_writes)
    judged = Judged(repo, cache=cache)
    assert (judged.verdict, "merge base" in judged.log) == (
        (Outcome.UNPROVEN, [Label.ALREADY_FAILING]),
        False,
    )
    assert "merge base" in Judged(repo, cache=cache, rerun=True).log


@needs("node")
def test_a_passing_suite_runs_once_and_the_same_tree_not_at_all(repo_of):
    repo, cache = repo_of(NODE, NODE_TEST.harmless), Cache()
    first = Judged(repo, cache=cache)
    assert (first.verdict, first.log.count("✔ a fee")) == ((Outcome.PASSED, []), 1)
    cache.entries.update(write for each in first.evaluations for write in each.cache_writes)
    again = Judged(repo, cache=cache)
    assert (again.tests.passed, again.coverage.outcome, "$ " in again.log) == (1, Outcome.PASSED, False)


@needs("node")
def test_retries_share_the_time_limit(judge):
    hangs = (
        'const fs = require("fs");\nrequire("node:test")("slow", () => {\n'
        '  while (fs.existsSync("seen")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);\n'
        f'  fs.writeFileSync("seen", "");\n  {FEE_CHECK.replace("10)", "11)")};\n}});\n'
    )
    judged = judge(NODE | {".mergeward.yml": "coverage: {timeout: 10}\n"}, {"test/a.test.js": hangs})
    assert (judged.tests.outcome, judged.tests.problems[0].title) == (Outcome.ERROR, "Timed out after 10 s")


def command(script, policy=""):
    return {"run.sh": script, ".mergeward.yml": f"coverage:\n  command: sh run.sh{policy}\n"}


def junit(*outcomes):
    cases = (
        f'<testcase name="t{n}">{"" if ok else "<failure/>"}</testcase>' for n, ok in enumerate(outcomes)
    )
    return writes("junit.xml", f"<testsuite>{''.join(cases)}</testsuite>")


TESTS_ONLY = "\n  enabled: false\ntests:\n  enabled: true"


@pytest.mark.parametrize(
    ("script", "flag", "outcome", "problem"),
    [
        ("true", "", Outcome.PASSED, None),
        ("exit 1", "", Outcome.ERROR, "Tests failed"),
        (junit(True, False) + "exit 1", "", Outcome.UNPROVEN, None),
        (junit(True, False) + "exit 1", " --bail", Outcome.ERROR, "The tests stopped early"),
        (junit(False, True) + "exit 1", " && echo more tests", Outcome.UNPROVEN, None),
        (junit(False, True), " && sh -c 'exit 1 && a'", Outcome.ERROR, "Tests failed"),
        (junit(True, False) + "kill -SEGV $$", "", Outcome.ERROR, "The tests stopped early"),
        (junit(True, False, False, False, False) + "exit 1", "", Outcome.ERROR, "The base is broken"),
    ],
    ids=[
        "no results",
        "no results, failed",
        "old failure",
        "bail",
        "chain",
        "end of chain",
        "crash",
        "broken base",
    ],
)
def test_a_command_is_judged_by_its_results_also_with_coverage_off(judge, script, flag, outcome, problem):
    judged = judge(command(script, flag + TESTS_ONLY), samples.DOCS_ONLY)
    titles = [each.title for each in judged.tests.problems]
    assert (len(judged.evaluations), judged.tests.outcome, titles) == (1, outcome, [problem] * bool(problem))


def test_with_the_gate_off_any_failure_stops_coverage(judge):
    judged = judge(command(junit(True, False), "\ntests:\n  enabled: false"), samples.DOCS_ONLY)
    assert (len(judged.evaluations), judged.coverage.problem.failed_tests) == (1, ("t1",))
