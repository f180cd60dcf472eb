"""Finds a commit's suites, and says which projects and tests are left out."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pathspec import GitIgnoreSpec

from mergeward_checks.suites.ci import ProjectCi
from mergeward_checks.suites.ecosystems import ECOSYSTEMS
from mergeward_checks.suites.ecosystems.javascript import ci as javascript
from mergeward_checks.suites.ecosystems.javascript import projects as packages
from mergeward_checks.suites.ecosystems.protocol import Skipped
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.ci import python, shell
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.classify import (
    auxiliary_folder,
    in_test_folder,
    is_product,
    is_test,
    may_be_vendored,
)
from mergeward_core.project.evidence.places import Places
from mergeward_core.project.evidence.tests import TestEvidence
from mergeward_core.project.languages import language_for
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import inside, join, owner, relative
from mergeward_core.results.plan import Suite

_FOLDERS_NAMED = 5


@dataclass
class FoundSuites:
    ci: ProjectCi
    suites: list[Suite] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unrunnable: list[str] = field(default_factory=list)  # a sentence or two for each such project


def find_suites(layout: Layout, base: Layout | None, policy: CoveragePolicy) -> FoundSuites:
    for name in policy.ecosystems:
        if name not in ECOSYSTEMS:
            raise CannotEvaluate(
                Problem("Unknown ecosystem", f"`{name}` is none of {', '.join(ECOSYSTEMS)}.")
            )
    ci = ProjectCi(layout)
    found = FoundSuites(ci, notes=list(ci.notes))
    exclude = GitIgnoreSpec.from_lines(policy.exclude)
    projects = [(name, each) for name in policy.ecosystems or ECOSYSTEMS for each in _projects(name, ci)]
    projects.sort(key=lambda pair: list(ECOSYSTEMS).index(pair[0]))
    folders = {each.folder for _, each in projects}
    samples, excluded = [], []
    for name, project in projects:
        if project.folder and exclude.match_file(project.folder + "/"):
            excluded.append(project.folder)
        elif _is_sample(project.folder, folders) and not _is_wanted(name, project.folder, folders, ci, base):
            samples.append(project.folder)
        elif isinstance(project, Skipped):
            found.unrunnable.append(f"Not run: {project_title(name, project.folder)}. {project.why}")
        else:
            found.suites.append(project)
    found.notes += found.unrunnable
    if samples:
        found.notes.append(
            f"Not run, as examples, fixtures or others' code that CI does not test: {_some(samples)}."
        )
    if excluded:
        found.notes.append(f"Not run, by `coverage.exclude`: {_some(excluded)}.")
    found.suites = [_as_in_ci(suite, found) for suite in found.suites]
    return found


def _projects(ecosystem: str, ci: ProjectCi) -> list[Suite | Skipped]:
    """With the packages whose tests only the workflow knows how to run."""
    layout = ci.layout
    found = {each.folder: each for each in ECOSYSTEMS[ecosystem].detect(layout)}
    for command in ci.tests(ecosystem) if ecosystem == "javascript" else ():
        folder, text = javascript.in_package(layout, command.words, command.script.folder)
        if folder is None or not javascript.tests_itself(layout, folder, text):
            continue
        if packages.lists_projects(layout, folder):  # its runner runs its members' tests
            found = {
                f: each
                for f, each in found.items()
                if f == folder or not javascript.is_member(layout, f, folder)
            }
        paths = layout.below(folder, *packages.EXTENSIONS)
        own = (path for path in paths if is_test(path) and owner(path, found.keys() | {folder}) == folder)
        if not isinstance(found.get(folder), Suite) and (test := next(own, None)):
            found[folder] = Suite(ecosystem, folder, "", f"{join(folder, 'package.json')} and {test}")
    return list(found.values())


def _as_in_ci(suite: Suite, found: FoundSuites) -> Suite:
    layout = found.ci.layout
    suite, notes = found.ci.apply(suite, found.suites)
    found.notes += notes
    steps = [*suite.recipe.preparing, *suite.recipe.tests]
    if suite.recipe.tests and suite.ecosystem == "javascript":
        runner = packages.describe_runner(layout, suite.folder, packages.planned_steps(layout, suite))
        suite = replace(suite, runner=runner)
    elif suite.recipe.tests and suite.ecosystem == "python":
        names = dict.fromkeys(python.unwrapped(shell.split(step.text))[0] for step in suite.recipe.tests)
        suite = replace(
            suite, runner=f"{' and '.join(names)} through {suite.runner.rpartition(' through ')[2]}"
        )
    for source in dict.fromkeys(step.source for step in steps):
        listed = ", ".join(
            f"`{' '.join(step.text.split())[:200]}`" for step in steps if step.source == source
        )
        found.notes.append(f"Taken from {source}: {listed}.")
    return suite


def _is_sample(folder: str, projects: set[str]) -> bool:
    """Whether it lies among the tests or the top-level examples of the project around it."""
    own = relative(folder, owner(folder, projects) or "")
    top = own.partition("/")[0]
    return bool(folder) and (in_test_folder(own) or auxiliary_folder(top) is not None)


def _is_wanted(ecosystem: str, folder: str, projects: set[str], ci: ProjectCi, base: Layout | None) -> bool:
    """A sample is run on evidence that its tests matter: CI runs them, or the change is to its source."""
    layout = ci.layout
    if in_test_folder(folder):
        return False
    for command in ci.tests(ecosystem, of_source=True):
        at = command.script.folder
        if at == folder or any(inside(join(at, word), folder) for word in command.words[1:]):
            return True
    if may_be_vendored(posixpath.dirname(folder) + "/"):
        return False
    if all(_is_sample(other, projects) for other in projects):
        return True  # the repository has nothing else
    paths = layout.below(folder, *ECOSYSTEMS[ecosystem].extensions)
    return base is not None and any(base.text(path) != layout.text(path) for path in paths)


def refuse_unrunnable_tests(layout: Layout, found: FoundSuites, policy: CoveragePolicy) -> None:
    """Asked where there is no suite to run. Raises CannotEvaluate if there are tests all the same."""
    if found.unrunnable:
        raise CannotEvaluate(Problem("The tests cannot be run", " ".join(found.unrunnable[:_FOLDERS_NAMED])))
    if policy.ecosystems:
        return
    exclude = GitIgnoreSpec.from_lines(policy.exclude)
    evidence = TestEvidence(Places(layout.tree))
    tests: dict[str, str] = {}
    sources = set()
    for path in sorted(layout.tree.paths):
        language = language_for(path)
        if not language or not language.is_product or auxiliary_folder(path.partition("/")[0]):
            continue
        if may_be_vendored(path) or exclude.match_file(path):
            continue
        if is_product(path):
            sources.add(language.name)
        elif language.name not in tests and _has_test_name(path) and evidence.of_path(path):
            tests[language.name] = path
    for name in sorted(sources & tests.keys()):
        detail = (
            f"This commit has tests, such as {tests[name]}, and no way to run them was found. Set "
            "`coverage.command` and `coverage.reports` in .mergeward.yml, or list them in `coverage.exclude`."
        )
        raise CannotEvaluate(Problem("The tests cannot be run", detail))


def _has_test_name(path: str) -> bool:
    """Helpers and fixtures alone are no tests."""
    return bool(re.search(r"(?i)test|spec|\.t$", posixpath.basename(path))) and not path.endswith(
        "conftest.py"
    )


def project_title(ecosystem: str, folder: str) -> str:
    return f"the {ecosystem} project in {folder}" if folder else f"the {ecosystem} project at the root"


def _some(folders: Sequence[str]) -> str:
    names = sorted(set(folders))
    rest = len(names) - _FOLDERS_NAMED
    return ", ".join(names[:_FOLDERS_NAMED]) + (f" and {rest} more" if rest > 0 else "")
