"""Where JavaScript's tools do not behave as their usual versions and settings do."""

import pytest

from tests.support.projects import BY_ISTANBUL, BY_V8, FEE, FEE_CHECK, NODE_TEST, TAX, node_project, package
from tests.support.suites import Bench
from tests.support.tools import needs

pytestmark = [pytest.mark.slow, needs("bwrap", "node", "npm")]

JEST_TEST = f'require("./helper.js");\nit("a fee", () => {FEE_CHECK});\n'


def jest(script, **settings):
    return node_project(package(script, {"jest": "29"}, jest=settings), JEST_TEST) | {
        "test/helper.js": "1;\n"
    }


@pytest.mark.parametrize("settings", [{"testRegex": "fee"}, {"testMatch": ["**/*.js"]}])
def test_jest_measures_source_that_its_pattern_for_tests_matches(bench, settings):
    files = jest("jest test/fee", **settings)
    assert bench.run(files, {"src/fee.js": FEE + TAX}).lines == {"src/fee.js": BY_ISTANBUL}


def test_jest_that_measures_no_source_says_so(bench):
    measured = bench.run(jest("jest", collectCoverageFrom=["test/*"]), {"src/fee.js": FEE + TAX})
    assert measured.problem.title == "No coverage report"


def test_jests_console_stays_on_stdout_and_a_timer_that_is_left_does_not_hang_it(bench):
    test = 'it("logs", () => { setInterval(() => {}, 1000); expect(console._stdout.fd).toBe(1); });\n'
    files = jest("jest", silent=True) | {"test/fee.test.js": JEST_TEST + test}
    assert [case.outcome for case in bench.run(files, timeout=120).cases] == ["passed", "passed"]


@pytest.mark.parametrize(
    ("version", "settings"),
    [
        ("5", {"test/mocha.opts": "--bail\n"}),
        ("11", {".mocharc.yml": "bail: true\n"}),
        ("11", {".mocharc.yml": "bail: true\nparallel: true\njobs: 2\n"}),
    ],
)
def test_mocha_goes_on_after_a_failure_whatever_its_settings_say(bench, version, settings):
    test = 'describe("a", () => { it("fails", () => { throw new Error(); }); it("passes", () => {}); });\n'
    files = node_project(package("mocha", {"mocha": version}), test) | settings
    assert [case.outcome for case in bench.run(files).cases] == ["failed", "passed"]


def test_mocha_ends_where_a_failed_test_left_a_timer(bench):
    test = 'it("fails", () => { setInterval(() => {}, 1000); throw new Error(); });\n'
    measured = bench.run(node_project(package("mocha", {"mocha": "11"}), test), timeout=120)
    assert [case.outcome for case in measured.cases] == ["failed"]


@pytest.mark.parametrize(("runner", "version"), [("jest", "29"), ("mocha", "11")])
def test_a_test_sees_only_the_projects_own_arguments(bench, runner, version):
    check = 'require("assert").equal(process.argv.slice(2).join(), "--no-color")'
    test = f'it("a fee", () => {FEE_CHECK});\nit("parses", () => {check});\n'
    files = node_project(package(f"{runner} --no-color", {runner: version}), test)
    assert [case.outcome for case in bench.run(files).cases] == ["passed", "passed"]


def test_pnpm_12_gets_its_native_program(bench):
    check = 'require("is-number");\n' + NODE_TEST
    script = 'node --test && head -c 4 "$(command -v pnpm)" | grep -q ELF'
    files = node_project(package(script, {"is-number": "7"}, packageManager="pnpm@12.31.0"), check)
    assert bench.run(files, {"src/fee.js": FEE + TAX}).lines["src/fee.js"]


def test_a_registry_that_does_not_answer_is_a_failed_install_and_not_a_long_wait(tmp_path):
    closed = {"npm_config_registry": "http://127.0.0.1:9"}  # in the sandbox's own network
    for dependencies in ({}, {"is-number": "7"}):  # without any, c8 is the first download
        files = node_project(package("node --test", dependencies))
        problem = Bench(tmp_path / str(len(dependencies))).run(files, variables=closed, timeout=60).problem
        assert problem.title == "Installing dependencies failed"
        assert "ECONNREFUSED" in problem.output


def test_tap_is_measured_beside_its_own_coverage_and_a_file_that_skips_itself(bench):
    test = 'require("tap").equal(require("../src/fee").fee(100), 10);\n'
    files = node_project(package("tap -t0", {"tap": "21"}), test)
    files["test/later.test.js"] = 'require("tap").plan(0, "later");\n'
    assert bench.run(files, {"src/fee.js": FEE + TAX}).lines == {"src/fee.js": BY_V8}
