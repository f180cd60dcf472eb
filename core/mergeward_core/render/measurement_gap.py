"""Why a branch has no coverage figure, and the lines of policy that would give it one."""

import json
from dataclasses import dataclass
from datetime import date, timedelta

from mergeward_core.base.errors import Problem
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.policy.model import Policy
from mergeward_core.results.cases import TESTS_FAILED
from mergeward_core.results.plan import Plan
from mergeward_core.results.result import NOT_MEASURED, TestsResult
from mergeward_core.verdict import COVERAGE, Verdict

MOST_NAMED, QUARANTINE_DAYS = 10, 30
OWN_COMMAND = """\
coverage:
  command: make coverage  # yours: it runs the tests and writes a report
  reports: [lcov.info]
"""
OWN_SETUP = """\
coverage:
  setup: make install  # yours: it installs the dependencies
"""
# An entry of `tests.toolchains` for each ecosystem. The versions are only examples.
TOOLCHAINS = {
    "python": 'python: "3.12"',
    "javascript": 'node: "22"',
    "go": 'go: "1.24"',
    "rust": "rust: stable",
    "maven": 'java: "21"',
    "gradle": 'java: "21"',
    "dotnet": 'dotnet: "8"',
    "ruby": 'ruby: "3.3"',
    "php": 'php: "8.3"',
}
TEST_NEEDS = """\
# If the tests pass elsewhere, give them what they have there:
tests:
  services: [postgres:16]
  env: {APP_ENV: test}
  before: make migrate
"""
SWITCH_ON = "coverage:\n  enabled: true\n"
NO_UPLOADS = "coverage:\n  uploads: []  # runs the tests on the server instead\n"
# By how the problem's title begins. Stored runs have nothing else that tells problems apart.
BY_TITLE = {
    "Installing dependencies failed": OWN_SETUP,
    "The tests cannot be run": OWN_COMMAND,
    "Tests failed": TEST_NEEDS,
    "No tests ran": OWN_COMMAND,
    "No coverage report": OWN_COMMAND,
    "Unreadable coverage report": OWN_COMMAND,
}


@dataclass(frozen=True)
class MeasurementGap:
    cause: str
    detail: str = ""
    policy: str = ""  # for .mergeward.yml; empty where no policy would help


def measurement_gap(verdict: Verdict, policy: Policy | None, today: date) -> MeasurementGap | None:
    """For a finished run. None where coverage was measured."""
    if verdict.problem:
        return MeasurementGap(verdict.problem.title, verdict.problem.detail)
    coverage = verdict.find(CoverageResult)
    if coverage and coverage.total is not None:
        return None
    gate = next((gate for gate in verdict.gates if gate.kind == COVERAGE), None)
    tests = verdict.find(TestsResult)
    if not gate and policy and tests and tests.outcome.blocks:
        return _tests_gap(tests, "These fail on the default branch", policy, None, today)
    if not gate or not gate.result or not policy:
        return MeasurementGap("Coverage is switched off", "", SWITCH_ON)
    if not gate.result.problems:
        detail = "Add tests, or say how the existing ones are run."
        return MeasurementGap("No test suite found", detail, OWN_COMMAND)
    problem, plan = gate.result.problems[0], coverage.plan if coverage else None
    if problem.title == NOT_MEASURED and tests and tests.outcome.blocks:
        return _tests_gap(tests, "Coverage is measured once these pass", policy, plan, today)
    return MeasurementGap(problem.title, problem.detail, _fix(problem.title, policy, plan))


def _tests_gap(
    tests: TestsResult, lead: str, policy: Policy, plan: Plan | None, today: date
) -> MeasurementGap:
    """For a red tests gate. `lead` introduces the names of the failed tests."""
    if failing := [test.name for test in tests.failures if test.label.outcome.blocks]:
        named = ", ".join(failing[:MOST_NAMED]) + ", …" * (len(failing) > MOST_NAMED)
        return MeasurementGap(TESTS_FAILED, f"{lead}: {named}", TEST_NEEDS + _quarantine(failing, today))
    problem = next(iter(tests.problems), Problem(TESTS_FAILED))
    return MeasurementGap(problem.title, problem.detail, _fix(problem.title, policy, plan))


def _quarantine(names: list[str], today: date) -> str:
    """It continues TEST_NEEDS. A JSON string is valid YAML, whatever the test's name holds."""
    if len(names) > MOST_NAMED:
        return ""
    rest = f"reason: Fails on the default branch, until: {today + timedelta(QUARANTINE_DAYS)}"
    entries = (f"    - {{test: {json.dumps(name, ensure_ascii=False)}, {rest}}}\n" for name in names)
    return "  # Or let them fail for a while:\n  quarantine:\n" + "".join(entries)


def _fix(title: str, policy: Policy, plan: Plan | None) -> str:
    if policy.coverage.uploads:
        return NO_UPLOADS
    if title.startswith("Missing toolchain"):
        planned = [suite.ecosystem for suite in plan.suites] if plan else []
        entries = sorted(
            {TOOLCHAINS[name] for name in planned if name in TOOLCHAINS} or {TOOLCHAINS["javascript"]}
        )
        return f"tests:\n  toolchains: {{{', '.join(entries)}}}  # yours: each language and its version\n"
    if title.startswith("Timed out"):
        return f"coverage:\n  timeout: {policy.coverage.timeout * 2:g}\n"
    return next((lines for start, lines in BY_TITLE.items() if title.startswith(start)), "")
