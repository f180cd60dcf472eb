"""Mutants against real runners, in the sandbox."""

import json
from dataclasses import replace

import pytest

from mergeward_checks.gates import Inputs, evaluate_all, mutation
from mergeward_checks.gates.reports.suites import SuiteReports
from mergeward_checks.git import Repository
from mergeward_checks.mutation import trying
from mergeward_checks.mutation.bench import OutOfTime
from mergeward_checks.process import Cancel
from mergeward_core.policy.load import read_policy
from tests.support import samples
from tests.support.mutation import FEE, SHIPS, SHOP, cart, checks
from tests.support.projects import package
from tests.support.repos import Repo
from tests.support.tools import needs


class Flakes:
    def flaky(self, suite, ids):
        return [id for id in ids if "flaky" in id[-1]]

    def first_failures(self, suite, ids):
        return {}


class Project:
    def __init__(self, host, folder):
        self.host, self.folder, self.log = host, folder, []

    def mutate(self, files, change, *, variables=None, suite_seconds=None, before_mutating=lambda: None):
        """`variables` are set only after the verdict."""
        repo, cancel = Repo(self.folder / "repo", files), Cancel()
        head = repo.change(change)
        with self.host.mirror(1) as mirror, Repository(repo.root) as git:
            mirror.fetch(repo.root.as_uri(), "", [head], cancel)

            def inputs(variables):
                workspace = self.host.workspace(
                    mirror, scope=None, cancel=cancel, log=self.log.append, variables=variables
                )
                policy, base = read_policy(git.tree("main")), git.resolve("main")
                return Inputs(git, head, base, policy, SuiteReports(workspace), history=Flakes())

            tests, coverage = (gate.result for gate in evaluate_all(inputs({}), ["tests", "coverage"]))
            assert coverage.patch, "".join(self.log)
            if suite_seconds:
                tests = replace(tests, suites=(replace(tests.suites[0], seconds=suite_seconds),))
            self.log.clear()
            before_mutating()
            result = mutation.mutate(
                inputs(variables or {}), coverage, tests, mutation.Earlier(), lambda _: None
            )
        print("".join(self.log))
        return result


@pytest.fixture
def project(bench, tmp_path):
    return Project(bench.host, tmp_path)


def fates(result):
    return {trial.line: trial.fate for trial in result.trials}


def test_bytecode_of_one_mutant_does_not_answer_for_the_next_of_its_size(project):
    names = "abcd"
    functions = [FEE.replace("fee", name) for name in names]
    tests = checks("all", "assert a(1) == 6", "b(1)", "assert c(1) == 6", "d(1)")
    result = project.mutate(SHOP, cart(*functions) | tests)
    assert fates(result) == {4: "caught", 7: "survived", 10: "caught", 13: "survived"}


def test_where_the_control_fails_nothing_counts_as_caught(project):
    tests = checks("ships", "ships_free(60)", "assert 'BROKEN' not in os.environ")
    result = project.mutate(SHOP, cart(SHIPS) | tests, variables={"BROKEN": "1"})
    assert (fates(result), result.all_caught) == ({4: "not_tried"}, False)
    assert result.problem.failed_tests == ("tests/test_ships.py › test_ships",)


def test_a_known_flake_catches_nothing(project):
    tests = checks("flaky", "assert ships_free(50)") | checks("ships", "ships_free(60)")
    [trial] = project.mutate(SHOP, cart(SHIPS) | tests).trials
    assert (trial.fate, trial.tests) == ("survived", ("tests/test_ships.py › test_ships",))


def test_a_hang_catches_and_a_crash_does_not(project, monkeypatch):
    monkeypatch.setattr(trying, "_HANG_MARGIN", 1.5)
    tests = checks("all", "while not ships_free(50): time.sleep(1)", "fee(1) == 6 or os._exit(3)")
    result = project.mutate(SHOP, cart(SHIPS, FEE) | tests)
    assert fates(result) == {4: "caught", 7: "not_tried"}


def test_the_budget_ends_it_and_a_run_that_it_cut_short_is_no_hang(project, monkeypatch):
    monkeypatch.setattr(mutation, "MIN_BUDGET", 3)
    result = project.mutate(SHOP, cart(SHIPS) | checks("ships", "ships_free(50) or time.sleep(600)"))
    assert (result.tried, result.possible, result.trials[0].why) == (0, 1, "The time ran out.")


def test_a_mutant_that_there_was_no_time_to_confirm_keeps_it_from_being_green(project, monkeypatch):
    def out_of_time(*_):
        raise OutOfTime

    monkeypatch.setattr(trying.SuiteTrials, "_survivor", out_of_time)
    result = project.mutate(SHOP, cart(SHIPS, FEE) | checks("all", "ships_free(60)", "assert fee(1) == 6"))
    assert (fates(result), result.all_caught) == ({4: "unconfirmed", 7: "caught"}, False)


def test_an_edit_that_the_tests_do_not_see_leaves_no_survivor(project):
    tests = checks("ships", "if 'ELSEWHERE' not in os.environ: ships_free(60)")
    result = project.mutate(SHOP, cart(SHIPS) | tests, variables={"ELSEWHERE": "1"})
    assert fates(result) == {4: "not_tried"}


def test_a_line_that_runs_on_import_does_not_hide_which_tests_run_the_others(project):
    result = project.mutate(SHOP, cart(SHIPS, FEE, "LEAST = fee(0)\n") | checks("ships", "ships_free(60)"))
    assert [(trial.fate, trial.test_count) for trial in result.trials] == [("survived", 1), ("survived", 0)]


PRICE = "def price(amount):\n    return 2 * FREE - amount if amount > FREE else amount + 0\n"


@pytest.mark.parametrize(
    ("lines", "fate"),
    [
        (["assert price(60) == 40", "assert price(50) == 50"], "equivalent"),
        (["assert price(60) == 40", "assert price(40) == 40"], "survived"),
        (["price(60)", "price(50)"], "survived"),
    ],
    ids=["checked and reached", "not reached", "not checked"],
)
def test_a_survivor_is_not_shown_where_the_tests_suggest_that_it_is_equivalent(project, lines, fate):
    result = project.mutate(SHOP, cart(PRICE) | checks("price", *lines))
    assert (fates(result), result.all_caught) == ({4: fate}, False)


def test_pytest_runs_only_the_fastest_covering_tests_until_one_survives(project, monkeypatch):
    monkeypatch.setattr(trying, "_QUICK_TESTS", 0)
    tests = """\
import pytest
from shop.cart import discount


@pytest.mark.parametrize("price", range(100, 1300, 100))
def test_discount(price):
    assert 0 < discount(price, 10) < price
"""
    change = samples.PYTHON_UNTESTED | {"tests/test_discount.py": tests}
    change["shop/cart.py"] = change["shop/cart.py"].replace("    cut =", "    price = abs(price)\n    cut =")
    result = project.mutate(samples.PYTHON, change, suite_seconds=30)
    assert fates(result) == {6: "survived", 7: "caught", 8: "caught"}
    assert result.survivors[0].test_count == 12
    runs = [line for line in "".join(project.log).splitlines() if line.startswith("$ python -m pytest")]
    assert sum("--mergeward-only" not in line for line in runs) == 2  # the tripwires, and the survivor


def test_pytest_stops_at_a_failure_unless_that_catches_nothing(project):
    tests = """\
from shop.cart import fee, ships_free


def test_fee():
    assert fee(1) == 6


def test_flaky():
    assert fee(2) == 7 and ships_free(50)


def test_ships():
    assert ships_free(50)
"""
    source = samples.PYTHON["shop/cart.py"] + "\n\n".join(["", FEE, SHIPS.replace("FREE", "50")])
    change = {"shop/cart.py": source, "tests/test_new.py": tests}
    result = project.mutate(samples.PYTHON, change)
    assert [trial.why for trial in result.trials] == [
        "`tests/test_new.py › test_ships` fails.",
        "`tests/test_new.py › test_fee` fails.",
    ]
    assert "".join(project.log).count("stopping after 1 failures") == 1


SERVING_TESTS = """\
const assert = require("assert"), { shipsFree } = require("../cart.js");
it("ships", async () => {
  const server = require("net").createServer().listen(0, "127.0.0.1");
  await require("events").once(server, "listening");
  assert.ok(shipsFree(50));
  server.close();
});
it("comes later", () => console.log("later", "under", shipsFree.toString()));
"""


@needs("node", "npm")
@pytest.mark.parametrize(
    ("script", "tools", "start"),
    [("mocha", {"mocha": "11"}, ""), ("node --test test/*.js", {}, 'const { it } = require("node:test");\n')],
)
def test_a_failed_test_that_leaves_a_server_open_catches_by_name(project, script, tools, start):
    others = 'console.log("the other", "file loads");\n' + 'it("other", () => {});\n' * 3
    files = {
        "package.json": package(f"{script} && node size.js", tools),
        "size.js": 'console.log("the size", "is fine");\n',
        "cart.js": "exports.FREE = 50;\n",
        "test/other.js": start + others,
    }
    source = "exports.shipsFree = (amount) => amount >= 50;\n"
    result = project.mutate(files, {"cart.js": source, "test/cart.js": start + SERVING_TESTS})
    assert [trial.why for trial in result.trials] == ["`test/cart.js › ships` fails."]
    log = "".join(project.log)
    assert log.count("the size is fine") == 1
    if script == "mocha":
        assert "later under (amount) => amount > 50" not in log
    else:
        assert log.count("the other file loads") == 1


@needs("node", "npm")
def test_vitest_stops_at_a_failure(project):
    tests = """\
import { expect, test } from "vitest";
import { shipsFree } from "./cart.js";
test("ships", () => expect(shipsFree(50)).toBe(true));
test("comes later", () => console.log(`later gets ${shipsFree(50)}`));
"""
    files = {"package.json": package("vitest", {"vitest": "3", "vite": "6"}, type="module")}
    source = "export const shipsFree = (amount) => amount >= 50;\n"
    result = project.mutate(files, {"cart.js": source, "cart.test.js": tests})
    assert [trial.why for trial in result.trials] == ["`cart.test.js › ships` fails."]
    assert "later gets true" in "".join(project.log)
    assert "later gets false" not in "".join(project.log)


@needs("node", "npm")
def test_typescript_is_built_again_for_each_mutant_and_one_that_it_rejects_is_not_tried(project):
    scripts = {"build": "tsc", "test": "node --test"}
    options = {"outDir": "dist", "strict": True, "sourceMap": True, "module": "commonjs", "lib": ["es5"]}
    files = {
        "package.json": json.dumps(
            {"name": "shop", "scripts": scripts, "devDependencies": {"typescript": "^5"}}
        ),
        "tsconfig.json": json.dumps({"compilerOptions": options | {"types": []}, "include": ["src"]}),
        "src/cart.ts": "export const FREE = 50;\n",
        "test/cart.test.js": 'require("node:test")("loads", () => require("../dist/cart.js"));\n',
    }
    source = """\
export const shipsFree = (amount: number) => amount >= 50;
export const fee = (amount: number) => amount + 5;
export const size = (name?: string): number => (name ? name.length : 0);
"""
    tests = """\
const assert = require("node:assert"), test = require("node:test"), cart = require("../dist/cart.js");
test("ships", () => cart.shipsFree(60));
test("fee", () => assert.equal(cart.fee(1), 6));
test("size", () => assert.equal(cart.size(), 0));
"""
    result = project.mutate(files, {"src/cart.ts": source, "test/cart.test.js": tests}, suite_seconds=100)
    assert fates(result) == {1: "survived", 2: "caught", 3: "not_tried"}
    assert result.trials[0].tests == ("test/cart.test.js › ships",)


@needs("go")
def test_go_mutants_stay_out_of_the_build_cache(project, bench):
    source = """\
package shop

func ShipsFree(amount int) bool {
	return amount >= 50
}

func Fee(amount int) int {
	return amount + 5
}

func Label(a, b string) string {
	return a + b
}
"""
    tests = """\
package shop

import "testing"

func TestShips(t *testing.T) { ShipsFree(60); Label("a", "b") }
func TestFee(t *testing.T) {
	if Fee(1) != 6 {
		t.Fail()
	}
}
"""
    listings = []

    def list_cache():
        listings.append(set(bench.folder.glob("data/caches/*/*/files/go-build/*/*")))

    files = {"go.mod": "module shop\n\ngo 1.21\n", "cart.go": "package shop\n"}
    result = project.mutate(files, {"cart.go": source, "cart_test.go": tests}, before_mutating=list_cache)
    list_cache()
    assert fates(result) == {4: "survived", 8: "caught", 12: "not_tried"}
    assert result.trials[2].why == "It does not compile."
    assert listings[0]
    assert listings[1] == listings[0]
