"""JavaScript projects, installed and run for real in the sandbox."""

import json

import pytest

from tests.support.tools import needs

pytestmark = needs("bwrap", "node", "npm")

FEE = "exports.fee = (amount) => amount / 10;\n"
TAX = "\n// Not tested.\nfunction tax(amount) {\n  const rate = 5;\n  return amount / rate;\n}\n"
# V8 counts a function's first and last lines too; Istanbul counts its statements.
BY_V8, BY_ISTANBUL = ([], [4, 5, 6, 7]), ([], [5, 6])
CHECK = 'require("node:assert").equal(require("../src/fee.js").fee(100), 10)'
NODE_TEST = f'require("node:test")("a fee", () => {CHECK});\n'
GLOBAL_TEST = f'describe("fees", () => {{ it("a fee", () => {CHECK}); }});\n'
MOCHA = {"mocha": "11"}


def package(script, dependencies=None, **more):
    scripts = {"test": script, **more.pop("scripts", {})}
    return json.dumps({"version": "1.0.0", "scripts": scripts, "devDependencies": dependencies or {}, **more})


def project(manifest, test, folder=""):
    files = {"package.json": manifest, "src/fee.js": FEE, "test/fee.test.js": test}
    return {folder + path: text for path, text in files.items()}


NODE = project(package("node --test"), NODE_TEST)
JEST = project(
    package(
        "eslint . && jest --coverage --coverageDirectory out --passWithNoTests",
        {"jest": "29"},
        jest={"coverageThreshold": {"global": {"lines": 100}}},
    ),
    GLOBAL_TEST,
)
VITEST = {
    "package.json": package("vitest", {"vitest": "3", "vite": "6"}, type="module"),
    "vitest.config.js": 'export default { test: { coverage: { thresholds: { "src/**": { lines: 100 } } } } };\n',
    "src/fee.ts": "export const fee = (amount: number) => amount / 10;\n",
    "src/fee.test.ts": 'import { expect, test } from "vitest";\nimport { fee } from "./fee";\n'
    'test("a fee", () => expect(fee(100)).toBe(10));\n',
}
PROJECTS = {
    "node:test": (NODE, BY_V8),
    "jest with a threshold and a linter": (JEST, BY_ISTANBUL),
    "vitest with TypeScript, a threshold and no provider": (VITEST, BY_V8),
    "mocha inside nyc": (
        project(package("nyc --check-coverage --lines 100 mocha -R dot", MOCHA), GLOBAL_TEST),
        BY_V8,
    ),
    "a plain script with c8 settings": (
        project(package("node test/fee.test.js", c8={"100": True, "check-coverage": True}), CHECK),
        BY_V8,
    ),
    "pnpm": (project(package("mocha", MOCHA, packageManager="pnpm@9.15.9"), GLOBAL_TEST), BY_V8),
    "yarn": (project(package("yarn mocha", MOCHA, packageManager="yarn@1.22.22"), GLOBAL_TEST), BY_V8),
    "yarn 4": (project(package("mocha", MOCHA, packageManager="yarn@4.9.2"), GLOBAL_TEST), BY_V8),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_an_untested_function_is_exactly_what_is_missing(bench, name):
    files, expected = PROJECTS[name]
    fee = next(path for path in files if path in ("src/fee.js", "src/fee.ts"))
    assert bench.run(files, {fee: files[fee] + TAX}).lines == {fee: expected}


def test_a_workspace_is_installed_once_built_when_needed_and_run_package_by_package(bench):
    scripts = {"build": "cp packages/b/src/fee.js packages/b/built.js"}
    files = {
        "package.json": package("npm test --workspaces", workspaces=["packages/*"], scripts=scripts),
        **project(package("node --test", {"b": "*"}, name="a"), 'require("b");\n' + NODE_TEST, "packages/a/"),
        **project(package("node --test", name="b", main="built.js"), NODE_TEST, "packages/b/"),
    }
    change = {
        "packages/a/src/fee.js": FEE + TAX,
        "packages/b/src/fee.js": FEE + TAX + "tax(1);\n",
    }
    measured = bench.run(files, change)
    assert measured.lines == {"packages/a/src/fee.js": BY_V8, "packages/b/src/fee.js": ([4, 5, 6, 7, 8], [])}
    assert measured.log.count("$ npm install") == 1


def test_a_module_that_no_test_loads_is_missing(bench):
    assert bench.run(NODE, {"src/tax.js": "exports.tax = 5;\n"}).lines == {"src/tax.js": ([], [1])}


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (NODE, "a fee"),
        (JEST, "test/fee.test.js › fees a fee"),
        (project(package("mocha || true", MOCHA), GLOBAL_TEST), "fees › a fee"),
    ],
)
def test_failed_tests_are_named(bench, files, name):
    problem = bench.run(files, {"src/fee.js": "exports.fee = () => 0;\n"}).problem
    assert (problem.title, problem.failed_tests) == ("Tests failed", (name,))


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
    assert bench.run(project(package("ava"), CHECK)).problem.title == "Missing toolchain"
    stale = {**project(package("mocha", MOCHA), GLOBAL_TEST), "package-lock.json": "{}"}
    assert bench.run(stale).problem.title == "Installing dependencies failed"
