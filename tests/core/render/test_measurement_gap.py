from datetime import date

import pytest

from mergeward_core.base.errors import Problem
from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.result import CoverageResult, Ratio
from mergeward_core.policy.layer import parse_layer
from mergeward_core.policy.model import ECOSYSTEMS, Policy
from mergeward_core.render.measurement_gap import BY_TITLE, measurement_gap
from mergeward_core.results.plan import Plan, Suite
from mergeward_core.results.result import NOT_MEASURED, FailedTest, Label, TestsResult
from mergeward_core.verdict import COVERAGE, TESTS, Gate, Verdict

TODAY = date(2030, 1, 1)


def gap_of(result, *others):
    return measurement_gap(Verdict((*others, Gate(COVERAGE, COVERAGE, "Coverage", result))), Policy(), TODAY)


def test_failing_tests_are_named_and_can_be_quarantined_whatever_they_are_called():
    name = 'cart > adds "{x}": #1'
    tests = TestsResult(
        Outcome.FAILED, failures=(FailedTest(name, Label.FAILING), FailedTest("b", Label.FLAKY))
    )
    unmeasured = CoverageResult(Outcome.ERROR, problem=Problem(NOT_MEASURED))
    gap = gap_of(unmeasured, Gate(TESTS, TESTS, "Tests", tests))
    assert (gap.cause, gap.detail.endswith(name)) == ("Tests failed", True)
    [entry] = parse_layer(".mergeward.yml", gap.policy.encode()).over(Policy()).tests.quarantine
    assert (entry.test, str(entry.until)) == (name, "2030-01-31")


@pytest.mark.parametrize(
    ("tests", "cause", "named"),
    [
        (TestsResult(Outcome.FAILED, failures=(FailedTest("sums", Label.FAILING),)), "Tests failed", "sums"),
        (TestsResult(Outcome.ERROR, problems=(Problem("No tests ran", "Why"),)), "No tests ran", "Why"),
    ],
)
def test_red_tests_are_the_cause_also_where_coverage_is_off(tests, cause, named):
    gap = measurement_gap(Verdict((Gate(TESTS, TESTS, "Tests", tests),)), Policy(), TODAY)
    assert (gap.cause, gap.detail.endswith(named)) == (cause, True)


def test_a_measured_branch_has_no_gap():
    assert gap_of(CoverageResult(Outcome.PASSED, total=Ratio(0, 4))) is None


@pytest.mark.parametrize("title", [*BY_TITLE, "Timed out after 1800 s", "Missing toolchain: cargo"])
def test_each_suggestion_is_a_valid_policy_that_changes_something(title):
    gap = gap_of(CoverageResult(Outcome.ERROR, problem=Problem(title, "Why")))
    assert (gap.cause, gap.detail) == (title, "Why")
    assert parse_layer(".mergeward.yml", gap.policy.encode()).over(Policy()) != Policy()


def test_no_policy_is_suggested_for_what_none_can_fix():
    assert gap_of(CoverageResult(Outcome.ERROR, problem=Problem("Mergeward itself failed"))).policy == ""
    assert measurement_gap(Verdict(problem=Problem("Invalid configuration")), None, TODAY).policy == ""


def test_coverage_that_is_switched_off_is_named():
    assert measurement_gap(Verdict(), Policy(), TODAY).policy == "coverage:\n  enabled: true\n"


@pytest.mark.parametrize("ecosystem", ECOSYSTEMS)
def test_the_toolchain_that_is_suggested_is_the_suites_own(ecosystem):
    plan = Plan((Suite(ecosystem, "", "", ""),))
    gap = gap_of(CoverageResult(Outcome.ERROR, problem=Problem("Missing toolchain: x"), plan=plan))
    chosen = dict(parse_layer(".mergeward.yml", gap.policy.encode()).over(Policy()).tests.toolchains)
    assert list(chosen) == [
        {"maven": "java", "gradle": "java", "javascript": "node"}.get(ecosystem, ecosystem)
    ]
