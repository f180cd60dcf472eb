"""What is found in a tree, with nothing run."""

import pytest

from mergeward_checks.suites.ecosystems.javascript.managers import manager_of
from mergeward_checks.suites.ecosystems.javascript.scripts import steps_of
from mergeward_checks.suites.ecosystems.python.dependencies import Dependencies
from mergeward_checks.suites.ecosystems.python.versions import wanted_pythons
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.project.layout import Layout
from tests.support.projects import GO, NODE, PYTHON, RUST, node_project, package, under
from tests.support.stand_ins import DOTNET
from tests.support.suites import plan_of, suites_of
from tests.support.trees import MemoryTree

JAVA = {"src/main/java/example/A.java": "", "src/test/java/example/ATest.java": ""}
EACH = {
    "python": {**PYTHON, "pyproject.toml": ""},
    "javascript": NODE,
    "go": GO,
    "rust": RUST,
    "maven": {**JAVA, "pom.xml": ""},
    "gradle": {**JAVA, "build.gradle.kts": ""},
    "dotnet": DOTNET,
}


def without_tests(files):
    return {path: text for path, text in files.items() if "test" not in path.lower()}


@pytest.mark.parametrize("name", EACH)
class TestEachEcosystem:
    @pytest.mark.parametrize(
        "folder",
        ["services/shop", "packages/templates", "with space", "services/vendor", "apps/docs", "demo"],
    )
    def test_is_found_at_the_root_and_below_it(self, name, folder):
        assert suites_of(EACH[name]) == [(name, "")]
        assert suites_of(under(folder, EACH[name])) == [(name, folder)]

    def test_is_found_in_files_that_windows_saved(self, name):
        saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in EACH[name].items()}
        assert suites_of(saved) == [(name, "")]

    @pytest.mark.parametrize("folder", ["examples/shop", "tests/fixtures/shop", "third_party/shop"])
    def test_is_not_run_as_an_example_or_a_fixture(self, name, folder):
        plan = plan_of({**under("shop", EACH[name]), **under(folder, EACH[name])})
        assert [suite.folder for suite in plan.suites] == ["shop"]
        assert "fixtures" in folder or folder in plan.notes[0]

    def test_is_run_as_an_example_once_a_change_edits_its_source(self, name):
        base = {**under("shop", EACH[name]), **under("examples/shop", EACH[name])}
        edited = {path: text + "\n" for path, text in without_tests(base).items()}
        assert [suite.folder for suite in plan_of(base | edited, base).suites] == ["examples/shop", "shop"]

    def test_has_no_suite_without_tests(self, name):
        assert suites_of(without_tests(EACH[name])) == []

    def test_cannot_be_switched_off_by_deleting_its_tests(self, name):
        with pytest.raises(CannotEvaluate) as caught:
            plan_of(without_tests(EACH[name]), EACH[name])
        assert caught.value.problem.title == "The test suite was removed"

    def test_cannot_be_switched_off_by_moving_it_among_the_examples_and_back_in_part(self, name):
        head = {**under("examples/shop", EACH[name]), **under("moved", without_tests(EACH[name]))}
        with pytest.raises(CannotEvaluate):
            plan_of(head, under("shop", EACH[name]))

    def test_may_be_moved_or_removed_whole(self, name):
        base = under("old", EACH[name])
        assert [suite.folder for suite in plan_of(under("new", EACH[name]), base).suites] == ["new"]
        assert plan_of({"README.md": ""}, base).notes == (
            f"Moved or removed since the base: the {name} project in old.",
        )


def test_the_policy_narrows_what_runs_and_a_command_replaces_it():
    files = {**PYTHON, **under("web", NODE), **under("gateway", GO)}
    assert suites_of(files, ecosystems=("go",)) == [("go", "gateway")]
    assert suites_of(files, exclude=("web/", "gateway")) == [("python", "")]
    assert suites_of(files, command="make test") == [("command", "")]
    assert plan_of(files).key != plan_of(files, setup="make").key


@pytest.mark.parametrize(
    "files",
    [
        node_project(package("karma start")),
        node_project(package("testling | tap-spec")),
        {**EACH["gradle"], "src/main/AndroidManifest.xml": ""},
        {"mix.exs": "", "lib/shop.ex": "", "test/shop_test.exs": "defmodule T do\n  use ExUnit.Case\nend\n"},
        {"src/fee.js": "", "src/fee.test.js": 'test("a fee", () => {});\n'},
    ],
)
def test_tests_that_cannot_be_run_are_an_error_that_names_the_key_to_set(files):
    with pytest.raises(CannotEvaluate) as caught:
        plan_of(files)
    assert caught.value.problem.title == "The tests cannot be run"
    assert "coverage.command" in caught.value.problem.detail


def test_a_project_that_cannot_be_run_is_named_beside_those_that_can():
    plan = plan_of({**PYTHON, **under("web", node_project(package("karma start")))})
    assert [suite.ecosystem for suite in plan.suites] == ["python"]
    assert "karma start" in plan.notes[0]


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test": "xo && ava && tsd"}, [("check", "xo"), ("the test script", "ava"), ("check", "tsd")]),
        ({"test": "tsc --noEmit && jest"}, [("check", "tsc --noEmit"), ("jest", "jest")]),
        ({"test": "npm run test:resize", "test:resize": "mocha a"}, [("mocha", "mocha a")]),
        ({"test": "jest", "posttest": "node size.js"}, [("jest", "jest"), ("check", "node size.js")]),
        ({"test": "mocha | codecov && npm audit"}, [("mocha", "mocha"), ("dropped", "npm audit")]),
        ({"test": "pnpm -r build && jest"}, [("build", "pnpm -r build"), ("jest", "jest")]),
        ({"test": "cross-env TZ=UTC jest --ci"}, [("jest", "cross-env TZ=UTC jest --ci")]),
        ({"test": "nyc -r lcov npm run unit -- -b", "unit": "mocha"}, [("mocha", "mocha -b")]),
        (
            {"test": "run-s test:*", "test:lint": "eslint", "test:a": "vitest run"},
            [("dropped", "eslint"), ("vitest", "vitest run")],
        ),
        (
            {"pretest": "npm run build", "build": "x", "test": "node --test"},
            [("build", "npm run build"), ("node:test", "node --test")],
        ),
        ({"test": "react-scripts test"}, [("jest", "react-scripts test")]),
        ({"test": "pnpm -r test"}, [("delegated", "pnpm -r test")]),
        ({"test": "npm test"}, []),
    ],
)
def test_each_step_of_a_test_script_is_judged_by_its_program(scripts, expected):
    assert [(step.kind, str(step)) for step in steps_of(scripts, "test")] == expected


@pytest.mark.parametrize(
    ("lock", "expected"),
    [
        ({}, ("npm", "", False)),
        ({"package-lock.json": "{}"}, ("npm", "", True)),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'\n"}, ("pnpm", "8", True)),
        ({"pnpm-lock.yaml": "lockfileVersion: '9.0'\n"}, ("pnpm", "10", True)),
        ({"yarn.lock": "# yarn lockfile v1\n"}, ("yarn", "1", True)),
        ({"yarn.lock": "__metadata:\n  version: 8\n"}, ("yarn", "4", True)),
    ],
)
def test_the_lock_file_chooses_the_package_manager_and_its_version(lock, expected):
    manager = manager_of(Layout(MemoryTree({**NODE, **lock})), "")
    assert (manager.name, manager.version, manager.locked) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({".python-version": "3.12.4\n"}, ["3.12.4", "3.12", ">=3.8"]),
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.10, <3.13"'}, [">=3.10,<3.13"]),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.10"'}, ["~=3.10.0"]),
        ({"setup.py": 'setup(python_requires=">=3.9.*")'}, [">=3.9"]),
    ],
)
def test_the_python_that_a_project_asks_for_is_read_wherever_it_says_so(files, expected):
    assert wanted_pythons(Layout(MemoryTree(files)), "") == expected


@pytest.mark.parametrize(
    "name",
    [
        "requirements-dev.txt",
        "test-requirements.txt",
        "tests/requirements.txt",
        "requirements/testing.in",
        "Requirements_Test.txt",
    ],
)
def test_requirements_are_found_where_projects_keep_them(name):
    files = dict.fromkeys(["requirements.txt", "docs/requirements.txt", name], "")
    assert Dependencies(Layout(MemoryTree(files)), "").files(wide=False) == ["requirements.txt", name]


@pytest.mark.parametrize(
    ("text", "suites"),
    [
        ("class TestsView:\n    assert a\n", 0),
        ("def test_odd(value):\n    return value % 2\n", 0),
        ("def test_total():\n    pass\n", 1),
    ],
)
def test_a_module_named_tests_is_a_suite_only_if_it_holds_a_test(text, suites):
    assert len(suites_of({"shop/cart.py": "a = 1\n", "shop/tests.py": text})) == suites
