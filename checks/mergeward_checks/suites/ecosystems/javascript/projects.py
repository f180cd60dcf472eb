"""Finds JavaScript and TypeScript packages that have tests."""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import islice

from mergeward_checks.suites.ecosystems.javascript.managers import (
    LOCKS,
    MANIFEST,
    dependencies_of,
    manager_of,
)
from mergeward_checks.suites.ecosystems.javascript.scripts import (
    SELF_MEASURING,
    TESTING,
    Kind,
    Step,
    steps_of,
    steps_of_command,
)
from mergeward_checks.suites.ecosystems.protocol import Skipped
from mergeward_core.project.classify import is_product, is_test
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import table
from mergeward_core.project.paths import join, owned, owner, upward
from mergeward_core.results.plan import Suite

EXTENSIONS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte")
_NOT_TESTS = (Kind.BUILD, Kind.SHELL, Kind.CHECK, Kind.DROPPED)
_DEFINES_TEST = re.compile(r"(?m)^[ \t]*+(?:\w++\.)?(?:describe|it|test)(?:\.\w++)?\([ \t]*+['\"`]")
_LISTS_PROJECTS = re.compile(r"\b(?:projects|workspace)['\"]?\s*+:\s*+\[")
_CONFIG_ENDINGS = ("js", "ts", "mjs", "mts", "cjs", "json")
_SCRIPT_NAMES = ("test", "test:unit", "unit", "test:ci", "tests", "test:coverage")


def detect(layout: Layout) -> Iterator[Suite | Skipped]:
    sources = [path for path in layout.ending(*EXTENSIONS) if "node_modules/" not in path]
    packages = [folder for folder in layout.folders_with(MANIFEST) if "node_modules" not in folder]
    steps = {folder: test_steps(layout, folder) for folder in packages}
    # A package with no way to run tests leaves its tests to the one around it.
    runnable = {folder for folder in packages if any(step.kind not in _NOT_TESTS for step in steps[folder])}
    runnable -= {folder for folder in runnable if _has_stale_script(layout, folder, steps[folder], runnable)}
    tests = (
        [path for path in sources if is_test(path) and not path.endswith((".d.ts", "-d.ts"))]
        if runnable
        else []
    )
    for folder, paths in owned(tests, runnable).items():
        test = next((path for path in paths if layout.text(path).strip()), None)
        if not test or not any(is_product(path, folder) for path in layout.below(folder, *EXTENSIONS)):
            continue
        if any(step.kind in TESTING for step in steps[folder]):
            runner = describe_runner(layout, folder, steps[folder])
            yield Suite("javascript", folder, runner, f"{join(folder, MANIFEST)} and {test}")
        else:
            script = next(step for step in steps[folder] if step.kind not in _NOT_TESTS)
            yield Skipped(folder, f"Coverage cannot be asked of `{script}`: set `coverage.command`.")


def _has_stale_script(layout: Layout, folder: str, steps: Sequence[Step], runnable: Set[str]) -> bool:
    """Whether a member's script starts a runner that its workspace's lock file does not have."""
    root = manager_of(layout, folder).root
    if root == folder or root not in runnable or not (lock := layout.first(root, *LOCKS)):
        return False
    names = {step.kind.value for step in steps if step.kind in TESTING and step.kind.value in step.words}
    text = layout.text(root, lock)
    return any(not re.search(rf"""(?m)(^ *["'/]?|node_modules/){name}["'@:/]""", text) for name in names)


def describe_runner(layout: Layout, folder: str, steps: Sequence[Step]) -> str:
    kinds = dict.fromkeys(step.kind for step in steps if step.kind in TESTING)
    runners = [kind if kind in SELF_MEASURING else f"{kind} under c8" for kind in kinds]
    return f"{' and '.join(runners)} through {manager_of(layout, folder).name}"


def planned_steps(layout: Layout, suite: Suite) -> list[Step]:
    """Those of the CI's test commands, else of the test script."""
    scripts = scripts_of(layout, suite.folder)
    found = [step for command in suite.recipe.tests for step in steps_of_command(scripts, command.text)]
    return found or test_steps(layout, suite.folder)


def lists_projects(layout: Layout, folder: str) -> bool:
    """Whether its jest or vitest settings run the tests of other packages."""
    names = [f"{tool}.config.{ending}" for tool in ("vitest", "vite", "jest") for ending in _CONFIG_ENDINGS]
    in_settings = any(_LISTS_PROJECTS.search(layout.text(folder, name)) for name in names)
    return in_settings or bool(
        layout.first(folder, *(f"vitest.workspace.{each}" for each in _CONFIG_ENDINGS))
    )


def test_files(layout: Layout, paths: Sequence[str]) -> list[str]:
    return [path for path in paths if is_test(path) and _DEFINES_TEST.search(layout.text(path))]


def scripts_of(layout: Layout, folder: str) -> dict[str, str]:
    scripts = table(layout.json(folder, MANIFEST), "scripts")
    return {name: text for name, text in scripts.items() if isinstance(text, str)}


def test_steps(layout: Layout, folder: str) -> list[Step]:
    """Those of the first script that runs tests, else of the runner that the package uses."""
    scripts = scripts_of(layout, folder)
    candidates = [steps_of(scripts, name) for name in _SCRIPT_NAMES]
    for steps in candidates:
        if any(step.kind in TESTING for step in steps):
            return steps
    if written := next((steps for steps in candidates if any(s.kind not in _NOT_TESTS for s in steps)), None):
        return written
    dependencies = dependencies_of(layout.json(folder, MANIFEST))
    is_member = any(outer != folder and scripts_of(layout, outer).get("test") for outer in upward(folder))
    if is_member:
        return []
    runner: str = next((name for name in ("vitest", "jest", "mocha") if name in dependencies), "")
    if not runner:
        tests = filter(is_test, layout.below(folder, ".js", ".mjs", ".cjs"))
        own = (path for path in tests if owner(path, layout.folders_with(MANIFEST)) == folder)
        runner = "node --test" if any("node:test" in layout.text(path) for path in islice(own, 3)) else ""
    return steps_of({"test": runner}, "test")
