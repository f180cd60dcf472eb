"""Decides what will run, from the trees alone."""

import hashlib
from collections.abc import Iterator, Sequence

from mergeward_checks.suites.base_tests import keep_base_tests
from mergeward_checks.suites.detection import FoundSuites, find_suites, project_title, refuse_unrunnable_tests
from mergeward_checks.suites.ecosystems import ECOSYSTEMS
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.classify import is_product, is_test
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import inside, owner, upward
from mergeward_core.project.tree import Tree
from mergeward_core.results.plan import Plan, Suite

COMMAND = "command"
_MEASURES = "lines and branches"  # in a plan's key, so that results which hold less are not reused


def make_plan(head: Tree, base: Tree | None, policy: CoveragePolicy) -> Plan:
    """Raises CannotEvaluate where the head has lost a project's tests, or has only tests that cannot run."""
    if policy.command:
        return _plan([Suite(COMMAND, "", policy.command.strip(), "coverage.command")], [], policy)
    layout = Layout(head)
    before = Layout(base) if base is not None and base.sha != head.sha else None
    found = find_suites(layout, before, policy)
    suites, notes = found.suites, found.notes
    if before is not None:
        earlier = find_suites(before, None, policy)
        notes += _check_removed_suites(earlier.suites, before, suites, layout)
        suites = [_with_base_tests(suite, found, earlier, notes) for suite in suites]
    if not suites:
        refuse_unrunnable_tests(layout, found, policy)
    return _plan(suites, list(dict.fromkeys(notes)), policy)


def _with_base_tests(suite: Suite, head: FoundSuites, base: FoundSuites, notes: list[str]) -> Suite:
    for earlier in base.suites:
        if (earlier.ecosystem, earlier.folder) == (suite.ecosystem, suite.folder):
            subjects = head.ci.subject(suite, head.suites), base.ci.subject(earlier, base.suites)
            suite, said = keep_base_tests(suite, earlier, *subjects)
            notes += said
    return suite


def _plan(suites: Sequence[Suite], notes: Sequence[str], policy: CoveragePolicy) -> Plan:
    what_runs = ascii((list(suites), policy.setup, policy.reports, _MEASURES))
    return Plan(tuple(suites), tuple(notes), hashlib.sha256(what_runs.encode()).hexdigest())


def _check_removed_suites(
    earlier: Sequence[Suite], base: Layout, suites: Sequence[Suite], head: Layout
) -> Iterator[str]:
    """A note for each suite that was removed with its project. Any other loss would switch the gate off."""
    kept = {(suite.ecosystem, suite.folder) for suite in suites}
    for lost in earlier:
        if (lost.ecosystem, lost.folder) in kept:
            continue
        title = project_title(lost.ecosystem, lost.folder)
        if untested := _untested_source(lost, _folders(earlier, lost), base, _folders(suites, lost), head):
            detail = (
                f"The base has a test suite for {title} ({lost.reason}). This commit has none that can run, "
                f"and still has source such as {untested[0]}. Restore the tests, or first merge a "
                ".mergeward.yml that sets `coverage.command` or lists the folder in `coverage.exclude`."
            )
            raise CannotEvaluate(Problem("The test suite was removed", detail))
        yield f"Moved or removed since the base: {title}."


def _folders(suites: Sequence[Suite], like: Suite) -> set[str]:
    """By language, so that a move from Maven to Gradle loses nothing."""
    extensions = ECOSYSTEMS[like.ecosystem].extensions
    return {suite.folder for suite in suites if ECOSYSTEMS[suite.ecosystem].extensions == extensions}


def _untested_source(lost: Suite, before: set[str], base: Layout, after: set[str], head: Layout) -> list[str]:
    """The removed suite's source that no suite tests now, whether it stayed or moved."""
    paths = head.ending(*ECOSYSTEMS[lost.ecosystem].extensions)
    still_tested = any(inside(path, lost.folder) and is_test(path) for path in paths)
    if any(folder in after for folder in upward(lost.folder)) and still_tested:
        return []  # an outer suite took it over
    untested = []
    for path in paths:
        now = owner(path, after)
        if owner(path, before) == lost.folder:
            taken_over = now is not None and inside(now, lost.folder)
            if not taken_over and is_product(path, lost.folder):
                untested.append(path)
        elif now is None and path not in base and is_product(path):
            untested.append(path)
    return untested
