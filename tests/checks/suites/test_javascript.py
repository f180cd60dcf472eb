"""JavaScript projects, installed and run for real in the sandbox."""

import pytest

from mergeward_core.verdict import COVERAGE
from tests.support.projects import (
    BY_ISTANBUL,
    BY_V8,
    FEE,
    FEE_CHECK,
    NODE,
    NODE_TEST,
    TAX,
    node_project,
    package,
    under,
)
from tests.support.reusing import App
from tests.support.tools import needs

pytestmark = needs("bwrap", "node", "npm")

GLOBAL_TEST = f'describe("fees", () => {{ it("a fee", () => {FEE_CHECK}); }});\n'
TAP_TEST = 'require("tap").equal(require("../src/fee").fee(100), 10);\n'
NEEDS_B = 'require("b");\n' + NODE_TEST
MOCHA = {"mocha": "11"}
JEST = node_project(
    package(
        "eslint . && jest --coverage --coverageDirectory out --passWithNoTests",
        {"jest": "29"},
        jest={"coverageThreshold": {"global": {"lines": 100}}},
    ),
    GLOBAL_TEST,
)
VITEST = {
    "package.json": package("vitest", {"vitest": "3", "vite": "6"}, type="module"),
    "vitest.config.js": 'export default {test: {coverage: {thresholds: {"src/**": {lines: 100}}}}};\n',
    "src/fee.ts": "export const fee = (amount: number) => amount / 10;\n",
    "src/fee.test.ts": 'import { expect, test } from "vitest";\nimport { fee } from "./fee";\n'
    'test("a fee", () => expect(fee(100)).toBe(10));\n',
}
TYPED_TEST = 'import { fee } from "../src/fee";\nif (fee(100) !== 10) throw new Error();\n'
TYPED = {"src/fee.ts": VITEST["src/fee.ts"], "test/fee.test.ts": TYPED_TEST}
TSCONFIG = (
    '{\n  "compilerOptions": {\n    // "sourceMap": true,\n    "outDir": "dist", "module": "node16"\n  }\n}'
)
SPAWNS = """\
import("child_process").then(({spawnSync}) => {
  const { status } = spawnSync("%s", %s, { stdio: "inherit" });
  process.exit(status);
});
"""
LAUNCHED_VITEST = VITEST | {
    "package.json": package("node tools/run.cjs test", {"vitest": "3", "vite": "6"}, type="module"),
    "vitest.config.js": "export default {};\n",
    "tools/run.cjs": SPAWNS % ("vitest", ["run", "--coverage", "--reporter", "dot"]),
}
LAUNCHED_JEST = JEST | {"package.json": package("node tools/run.cjs", {"jest": "29"})}
PROJECTS = {
    "vitest that a script starts": (LAUNCHED_VITEST, BY_V8),
    "jest that a script starts": (
        LAUNCHED_JEST | {"tools/run.cjs": SPAWNS % ("jest", ["--coverageDirectory", "out", "--bail"])},
        BY_ISTANBUL,
    ),
    "jest that a script calls": (
        LAUNCHED_JEST | {"tools/run.cjs": 'require("jest").run(["--ci", "--coverage=false"]);\n'},
        BY_ISTANBUL,
    ),
    "jest that a script starts beside another runner": (
        LAUNCHED_JEST
        | {
            "package.json": package("node tools/run.cjs && node --test tools/check.cjs", {"jest": "29"}),
            "tools/run.cjs": SPAWNS % ("jest", []),
            "tools/check.cjs": 'require("node:test")("other", () => {});\n',
        },
        BY_ISTANBUL,
    ),
    "node:test with no script": (node_project(package('echo "Error: no test specified" && exit 1')), BY_V8),
    "TypeScript that tsc compiles without source maps": (
        {
            **TYPED,
            "package.json": package("tsc && node --test dist/test/fee.test.js", {"typescript": "5"}),
            "tsconfig.json": TSCONFIG,
        },
        BY_V8,
    ),
    "TypeScript under tsx": (
        {**TYPED, "package.json": package("tsx --test test/*.test.ts", {"tsx": "4"})},
        BY_V8,
    ),
    "node:test": (NODE, BY_V8),
    "jest with a threshold and a linter": (JEST, BY_ISTANBUL),
    "vitest with TypeScript, a threshold and no provider": (VITEST, BY_V8),
    "mocha inside nyc": (
        node_project(package("nyc --check-coverage --lines 100 mocha -R dot", MOCHA), GLOBAL_TEST),
        BY_V8,
    ),
    "tap 16, which starts nyc itself": (
        node_project(package("tap --no-check-coverage", {"tap": "16"}), TAP_TEST),
        BY_ISTANBUL,
    ),
    "borp with its own coverage": (
        node_project(package("borp --coverage --check-coverage --lines 100", {"borp": "0.20"})),
        BY_V8,
    ),
    "a plain script with c8 settings": (
        node_project(package("node test/fee.test.js", c8={"100": True, "check-coverage": True}), FEE_CHECK),
        BY_V8,
    ),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_an_untested_function_is_exactly_what_is_missing(bench, name):
    files, expected = PROJECTS[name]
    fee = next(path for path in files if path in ("src/fee.js", "src/fee.ts"))
    tax = TAX.replace("function", "export function") if fee.endswith(".ts") else TAX
    assert bench.run(files, {fee: files[fee] + tax}).lines == {fee: expected}


@pytest.mark.parametrize("manager", ["npm@10.9.2", "pnpm@9.15.9", "yarn@1.22.22", "yarn@4.9.2"])
def test_a_workspace_is_installed_by_its_own_manager_and_not_again_in_a_second_run(bench, manager):
    link = "*" if manager.startswith(("npm", "yarn@1")) else "workspace:*"
    files = {
        "package.json": package(
            "turbo test", workspaces=["packages/*"], packageManager=manager, private=True
        ),
        "pnpm-workspace.yaml": "packages: [packages/*]\n",
        **under("packages/a", node_project(package("node --test", {"b": link}, name="a"), NEEDS_B)),
        "packages/b/package.json": package("", {"is-number": "7"}, name="b"),
        "packages/b/index.js": 'require("is-number");\n',
    }
    install = f"$ {manager.partition('@')[0]} install"
    for installs in (1, 0):
        measured = bench.run(files, {"packages/a/src/fee.js": FEE + TAX})
        assert measured.lines == {"packages/a/src/fee.js": BY_V8}
        assert measured.log.count(install) == installs


def test_a_package_that_builds_as_it_installs_has_its_build_every_time(bench):
    manifest = package(
        "node --test", {"is-number": "7"}, scripts={"prepare": "husky; cp src/fee.js built.js"}
    )
    files = node_project(manifest, 'require("../built.js");\n' + NODE_TEST)
    for _ in range(2):
        assert bench.run(files, {"src/fee.js": FEE + TAX}).lines == {"src/fee.js": BY_V8}


def test_a_workspace_is_installed_once_built_when_needed_and_run_package_by_package(bench):
    scripts = {"build": "cp packages/b/src/fee.js packages/b/built.js"}
    files = {
        "package.json": package("npm test --workspaces", workspaces=["packages/*"], scripts=scripts),
        **under("packages/a", node_project(package("node --test", {"b": "*"}, name="a"), NEEDS_B)),
        **under("packages/b", node_project(package("node --test", name="b", main="built.js"))),
    }
    change = {
        "packages/a/src/fee.js": FEE + TAX,
        "packages/b/src/fee.js": FEE + TAX + "tax(1);\n",
    }
    measured = bench.run(files, change)
    assert measured.lines == {"packages/a/src/fee.js": BY_V8, "packages/b/src/fee.js": ([4, 5, 6, 8], [])}
    assert measured.log.count("$ npm install") == 1


@pytest.mark.parametrize(
    ("script", "check"),
    [
        ("cross-env RATE='5' npm test --workspaces", 'env.RATE === "5"'),
        ("pnpm --color -r run test", 'env.FORCE_COLOR === "1"'),
    ],
)
def test_a_member_gets_the_variables_that_the_workspaces_script_starts_it_with(bench, script, check):
    test = f'require("assert")(process.{check});\n{NODE_TEST}'
    files = {
        "package.json": package(script, workspaces=["a"]),
        **under("a", node_project(package("node --test", name="a"), test)),
    }
    assert bench.run(files, {"a/src/fee.js": FEE + TAX}).lines == {"a/src/fee.js": BY_V8}


def test_a_script_may_call_yarn_as_on_githubs_runners(bench):
    manifest = package("node --test", scripts={"pretest": "sh -c 'yarn --version'"})
    assert bench.run(node_project(manifest), {"src/fee.js": FEE + TAX}).lines == {"src/fee.js": BY_V8}


def test_a_script_that_checks_formats_accepts_the_setting_for_source_maps(bench):
    files = {
        **TYPED,
        "package.json": package("sh check.sh", {"typescript": "5", "prettier": "3"}),
        "check.sh": "prettier --check tsconfig.json && tsc && node dist/test/fee.test.js\n",
        "tsconfig.json": '{\n  "compilerOptions": {\n    "outDir": "dist",\n    "module": "node16"\n  }\n}\n',
    }
    change = {"src/fee.ts": TYPED["src/fee.ts"] + TAX.replace("function", "export function")}
    assert bench.run(files, change).lines == {"src/fee.ts": BY_V8}


def test_source_that_is_named_like_a_test_is_measured(bench):
    change = {"src/speed-test.js": "exports.speed = 5;\n", "src/fee.js": FEE + 'require("./speed-test");\n'}
    assert bench.run(NODE, change).lines["src/speed-test.js"] == ([1], [])


def test_vitest_measures_source_that_is_named_like_a_test(bench):
    imported = 'import "./speed-test";\n' + VITEST["src/fee.test.ts"]
    change = {"src/speed-test.js": "export const speed = 5;\n", "src/fee.test.ts": imported}
    assert bench.run(VITEST, change).lines["src/speed-test.js"] == ([1], [])


def test_a_module_that_no_test_loads_is_missing(bench):
    assert bench.run(NODE, {"src/tax.js": "exports.tax = 5;\n"}).lines == {"src/tax.js": ([], [1])}


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (NODE, "test/fee.test.js › a fee"),
        (JEST, "test/fee.test.js › fees › a fee"),
        (PROJECTS["jest that a script starts"][0], "test/fee.test.js › fees › a fee"),
        (node_project(package("mocha || true", MOCHA), GLOBAL_TEST), "test/fee.test.js › fees › a fee"),
    ],
)
def test_failed_tests_are_named(bench, files, name):
    problem = bench.run(files, {"src/fee.js": "exports.fee = () => 0;\n"}).problem
    assert (problem.title, problem.failed_tests) == ("Tests failed", (name,))


@pytest.mark.parametrize(("ending", "load"), [("js", 'require("./%s");\n'), ("mjs", 'import "./%s";\n')])
def test_a_file_whose_mocha_tests_another_file_loads_has_run(bench, ending, load):
    files = node_project(package(f"mocha test/fee.test.js test/all.{ending}", MOCHA), GLOBAL_TEST)
    files[f"test/all.{ending}"] = load % f"loaded.test.{ending}"
    files |= {f"test/{name}.test.{ending}": f'it("{name}", () => {{}});\n' for name in ("loaded", "left")}
    notes = [note for note in bench.run(files).measurement.notes if "did not run" in note]
    assert notes == [f"Test files that the test command did not run: test/left.test.{ending}."]


def test_a_file_whose_node_tests_a_helper_defines_has_run(bench):
    files = node_project(package("node --test test/*.test.js")) | {
        "test/cases.js": 'module.exports = () => require("node:test").it("a case", () => {});\n',
        "test/all.test.js": 'require("node:test").describe("all", require("./cases"));\n',
    }
    measured = bench.run(files)
    assert ("test/all.test.js", "all", "a case") in [case.id for case in measured.cases]
    assert not [note for note in measured.measurement.notes if "did not run" in note]


def test_code_that_nyc_rewrote_as_a_library_is_not_measured_by_nodes_offsets(bench):
    wraps = 'new (require("nyc"))({ cwd: process.cwd() }).wrap();\nrequire("../test/fee.test.js");\n'
    files = node_project(package("node tools/run.cjs", {"nyc": "17"}), FEE_CHECK) | {"tools/run.cjs": wraps}
    assert bench.run(files).problem.title == "No coverage report"


def test_each_start_of_a_launched_runner_must_write_its_results(bench):
    script = {"package.json": package("sh run.sh", {"jest": "29"})}
    files = JEST | script | {"run.sh": "jest --version && jest fee && jest quits\n"}
    assert not bench.run(files | {"test/quits.test.js": GLOBAL_TEST}).measurement.problem
    quitting = files | {"test/quits.test.js": 'it("quits", () => process.exit(0));\n'}
    assert bench.run(quitting).problem.title == "The tests stopped early"


def test_a_launched_runners_failure_before_the_build_does_not_count(bench):
    manifest = package("sh run.sh", {"jest": "29"}, scripts={"build": "touch built.js"})
    files = node_project(manifest, 'require("../built.js");\n' + GLOBAL_TEST) | {"run.sh": "jest\n"}
    assert [case.outcome for case in bench.run(files).cases] == ["passed"]


@pytest.mark.parametrize(
    ("files", "change"),
    [
        (NODE, {"package.json": package("node src/fee.js")}),
        (NODE, {"test/fee.test.js": NODE_TEST.replace('test")(', 'test").skip(')}),
        (
            JEST,
            {"jest.config.js": "", "package.json": package("jest --passWithNoTests none", {"jest": "29"})},
        ),
    ],
)
def test_making_no_test_run_is_an_error(bench, files, change):
    assert bench.run(files, change).problem.title == "No tests ran"


def test_a_runner_that_is_not_installed_and_a_stale_lock_file_each_say_so(bench):
    assert bench.run(node_project(package("ava"), FEE_CHECK)).problem.title == "Missing toolchain"
    stale = {**node_project(package("mocha", MOCHA), GLOBAL_TEST), "package-lock.json": "{}"}
    assert bench.run(stale).problem.title == "Installing dependencies failed"


UNINSTRUMENTED = 'it("is as written", () => expect(String(require("../src/fee").fee)).not.toMatch(/cov_/));\n'


def jest_with(script, test):
    return node_project(package(script, {"jest": "29"}), test)


def test_a_step_that_turns_coverage_off_runs_without_it_beside_one_that_is_measured(bench):
    files = jest_with("jest fee.test && jest plain.test --no-coverage", GLOBAL_TEST)
    measured = bench.run({**files, "test/plain.test.js": UNINSTRUMENTED}, {"src/fee.js": FEE + TAX})
    assert measured.lines == {"src/fee.js": BY_ISTANBUL}


def test_the_only_step_is_measured_though_it_turns_coverage_off(bench):
    measured = bench.run(jest_with("jest --coverage=false", GLOBAL_TEST), {"src/fee.js": FEE + TAX})
    assert measured.lines == {"src/fee.js": BY_ISTANBUL}


def test_tests_that_pass_only_without_coverage_are_not_called_failed(bench):
    problem = bench.run(jest_with("jest --no-coverage", UNINSTRUMENTED), {"src/fee.js": FEE + TAX}).problem
    assert (problem.title, problem.failed_tests) == ("No coverage report", ())
    assert "fail with coverage on" in problem.detail


def test_a_project_on_a_node_that_is_too_old_for_the_newest_c8_is_measured(tmp_path, downloads):
    files = node_project(package("node test/fee.test.js"), FEE_CHECK) | {".nvmrc": "14\n"}
    judged = App(tmp_path, files, packages=downloads).pull({"src/fee.js": FEE + TAX})
    assert "with node 14" in judged.log
    [fee] = judged.results[COVERAGE].files
    assert (list(fee.covered), list(fee.missing)) == BY_V8, judged.log
