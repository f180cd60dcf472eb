from dataclasses import replace

import pytest

from mergeward_core.base.errors import MergewardError, Problem
from mergeward_core.coverage.suite_results import SuiteResult, SuiteResults
from mergeward_core.results.cases import Place, Recurrence, SuiteCases, SuiteFiles, TestCase
from mergeward_core.results.plan import Needs, Plan, Service, Suite, Timing
from tests.support.changes import coverage_of

API = Suite("python", "api", "pytest", "tests/", Needs(services=(Service("redis", "ci.yml"),)))
WEB = Suite("javascript", "web", "jest", "package.json")
PLAN = Plan((API, WEB))
FAILED, MISSING = Problem("Tests failed", failed_tests=("a",)), Problem("No coverage report", "None came.")


def passing(suite, marks):
    return SuiteResult(SuiteCases(suite, (TestCase(("a",), "passed"),)), coverage_of({"lib.py": marks}))


def measured(*results, judged=True):
    parts = (SuiteResults((each,)) for each in results)
    return SuiteResults.join(parts).measurement(PLAN, failures_are_judged=judged)


def test_results_come_back_whole():
    case = TestCase(("caf\udce9.py", "a"), "failed", 1.5, 2, "No", "Trace", Place("caf\udce9.py", 3))
    tests = SuiteCases(API, (case,), None, 2, FAILED, {case.id: Recurrence.FLAKY}, SuiteFiles(("a",), ("b",)))
    suites = SuiteResult(tests, None, None, MISSING, ("A note",)), passing(WEB, "+-")
    results = SuiteResults(suites, Problem("Timed out"), (Timing("install", 3),), ("Another",))
    assert SuiteResults.loads(results.dumps()) == results


@pytest.mark.parametrize("stored", [b"", b"x", SuiteResults().dumps()[:-1]])
def test_damaged_results_are_refused(stored):
    with pytest.raises(MergewardError, match="damaged"):
        SuiteResults.loads(stored)


def test_joined_results_are_in_the_plans_order_and_a_line_is_covered_if_any_suite_hit_it():
    measurement = measured(passing(WEB, "+--"), passing(API, "-+-"))
    assert [each.suite for each in measurement.suites] == [API, WEB]
    assert measurement.coverage.files["lib.py"].missing == (3,)


def test_only_a_failing_suite_may_lack_its_report_and_only_beside_another():
    silent = SuiteResult(SuiteCases(WEB, ()), missing_report=MISSING)
    failing = replace(silent, tests=SuiteCases(WEB, (), failure=FAILED))
    assert measured(passing(API, "+"), silent).problem == measured(failing).problem == MISSING
    assert measured(passing(API, "+"), failing).problem is None
    assert measured(passing(API, "+"), failing, judged=False).problem == FAILED
