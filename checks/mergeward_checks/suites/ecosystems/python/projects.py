"""Finds Python projects, and reads how their tests are set up."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from mergeward_checks.suites.ecosystems.python.dependencies import Dependencies, requirement_folders
from mergeward_core.project.classify import (
    auxiliary_folder,
    in_test_folder,
    is_product,
    is_test,
)
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import strings, table
from mergeward_core.project.paths import inside, join, owned, relative, upward
from mergeward_core.results.plan import Suite

DJANGO = "manage.py test"
PYTEST_NAMES = ["test_*.py", "*_test.py"]
_UNITTEST_NAMES = ["test*.py", "*_tests.py"]
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "pytest.ini", "tox.ini", "manage.py")
_TESTS = re.compile(r"tests?|testing", re.IGNORECASE)
_A_TEST = re.compile(r"^[ \t]*((async +)?def test|class \w*Test)", re.MULTILINE)
_TEST_CLASS = re.compile(r"class \w++\([^():]{0,300}Test(Case|s?\s*+[,)])")  # not a `TestsView`
_TEST_FUNCTION = re.compile(r"def test(?!s\b|s_)\w*+\((?P<takes_nothing>(self)?\))?")


def detect(layout: Layout) -> Iterator[Suite]:
    groups = owned(layout.ending(".py"), project_folders(layout))
    with_source = {folder for folder, paths in groups.items() if any(is_product(p, folder) for p in paths)}
    tests = {}
    for folder, paths in groups.items():
        # A workspace's root may hold the tests of its members' source.
        has_source = folder in with_source or (
            "[tool.uv" in layout.text(folder, "pyproject.toml")
            and any(inside(f, folder) for f in with_source)
        )
        for test in test_files(layout, folder, paths):
            if has_source or _imports_from(layout.text(test), folder, paths):
                tests[folder] = test
                break
    for folder, test in tests.items():
        if not any(_collects(layout, outer, folder) for outer in upward(folder) if outer in tests):
            dependencies = Dependencies(layout, folder)
            runner = DJANGO if _is_plain_django(layout, folder, dependencies) else "pytest"
            reason = f"{dependencies.manifest} and {test}" if dependencies.manifest else test
            yield Suite("python", folder, f"{runner} through {dependencies.manager}", reason)


def _imports_from(test: str, folder: str, paths: Sequence[str]) -> bool:
    """What is tested is the product, even in a package named `sample` or `tools`."""
    tops = {
        relative(path, folder).partition("/")[0].removesuffix(".py") for path in paths if not is_test(path)
    }
    return not tops.isdisjoint(re.findall(r"(?m)^[ \t]*(?:from|import) +(\w+)", test))


def import_roots(layout: Layout, folder: str) -> list[str]:
    """Besides the folder itself: `src`, and a folder of loose modules that has tests of its own."""
    names = [relative(path, folder) for path in layout.below(folder, ".py")]
    parents = {found[1] for name in names if (found := re.match(r"([^/]+)/tests?/", name))}
    roots = [name for name in ["src", *sorted(parents - {"src"})] if layout.below(join(folder, name), ".py")]
    others = project_folders(layout)
    return [
        name
        for name in roots
        if not (
            layout.first(join(folder, name), "__init__.py") or auxiliary_folder(name) or in_test_folder(name)
        )
        and (name == "src" or join(folder, name) not in others)
    ]


def project_folders(layout: Layout) -> set[str]:
    """A setup.py inside a package, or a requirements file among tests, starts no project."""
    packaged = layout.folders_with("pyproject.toml")
    hinted = layout.folders_with(*_MANIFESTS) | requirement_folders(layout)
    loose = {f for f in hinted if join(f, "__init__.py") not in layout and not in_test_folder(f)}
    return {""} | {folder for folder in packaged | loose if not _TESTS.fullmatch(posixpath.basename(folder))}


def pytest_settings(layout: Layout, folder: str) -> dict[str, Any]:
    """Those of this very folder, in pytest's order."""
    for name in ("pytest.toml", ".pytest.toml"):
        if settings := table(layout.toml(folder, name), "pytest"):
            return settings
    in_pyproject = table(layout.toml(folder, "pyproject.toml"), "tool", "pytest")
    return (
        layout.ini(folder, "pytest.ini", "pytest")
        or layout.ini(folder, ".pytest.ini", "pytest")
        or table(in_pyproject, "ini_options")
        or in_pyproject
        or layout.ini(folder, "tox.ini", "pytest")
        or layout.ini(folder, "setup.cfg", "tool:pytest")
    )


def inherited_settings(layout: Layout, folder: str) -> dict[str, Any]:
    return next(filter(None, (pytest_settings(layout, outer) for outer in upward(folder))), {})


def words(setting: Any) -> list[str]:
    return setting.split() if isinstance(setting, str) else strings(setting)


def test_files(layout: Layout, folder: str, paths: Sequence[str]) -> Iterator[str]:
    """Those that hold a test and that the project would run."""
    settings = inherited_settings(layout, folder)
    names = words(settings.get("python_files")) or PYTEST_NAMES + _UNITTEST_NAMES
    own_naming = "python_functions" in settings or "python_classes" in settings
    for path in paths:
        name = posixpath.basename(path)
        if not any(fnmatchcase(name, posixpath.basename(pattern)) for pattern in names):
            continue
        text = layout.text(path)
        # Under a name that only unittest looks for, `testing.py` is as often a library of helpers.
        plainly_named = "python_files" in settings or any(fnmatchcase(name, each) for each in PYTEST_NAMES)
        is_module_of_tests = name in ("tests.py", "test.py") and _surely_has_test(text)
        suite_like = is_module_of_tests or in_test_folder(posixpath.dirname(path))
        if (own_naming or _A_TEST.search(text)) and (plainly_named or suite_like):
            yield path


def _surely_has_test(text: str) -> bool:
    """A product may have a `test_odd(value)`, which asserts nothing."""
    functions = list(_TEST_FUNCTION.finditer(text))
    asserts = bool(functions) and "assert" in text
    return asserts or any(each["takes_nothing"] for each in functions) or bool(_TEST_CLASS.search(text))


def not_collected(layout: Layout, folder: str, planned: Collection[str]) -> list[str]:
    """The other projects below this one. They have their own environments, whether they run or not."""
    if not any(other != folder and inside(other, folder) for other in project_folders(layout)):
        return []
    found = {suite.folder for suite in detect(layout) if not in_test_folder(relative(suite.folder, folder))}
    below = (other for other in {*planned, *found} if other != folder and inside(other, folder))
    return sorted(relative(other, folder) for other in below)


def requirements_of_tests(layout: Layout, folder: str, others: Collection[str]) -> list[str]:
    """The requirements files that folders of tests keep beside them."""
    found = []
    for path in layout.below(folder, "/requirements.txt"):
        beside = posixpath.dirname(path)
        if beside == folder or any(inside(beside, join(folder, other)) for other in others):
            continue
        paths = layout.below(beside, ".py")
        if any(test_files(layout, folder, paths)) and not layout.first(beside, "pyproject.toml", "setup.py"):
            found.append(path)
    return found


def _collects(layout: Layout, outer: str, folder: str) -> bool:
    """Whether the outer project's `testpaths` already reach into the folder."""
    if outer == folder:
        return False
    parts = relative(folder, outer).split("/")
    for pattern in words(pytest_settings(layout, outer).get("testpaths")):
        pairs = zip(parts, posixpath.normpath(pattern).split("/"), strict=False)
        if all(fnmatchcase(part, each) for part, each in pairs):
            return True
    return False


def _is_plain_django(layout: Layout, folder: str, dependencies: Dependencies) -> bool:
    uses_pytest = inherited_settings(layout, folder) or dependencies.mentions("pytest")
    return "django" in layout.text(folder, "manage.py").lower() and not uses_pytest
