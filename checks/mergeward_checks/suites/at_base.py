"""Asks the merge base's suites whether tests fail there too, and which files they run."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import TypeVar

from mergeward_checks.suites.ecosystems.protocol import SuiteRunner
from mergeward_checks.suites.ecosystems.session import SuiteContext
from mergeward_checks.suites.measuring import install_suites
from mergeward_checks.suites.retrying import failures_at_base
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.layout import Layout
from mergeward_core.project.tree import Tree
from mergeward_core.results.cases import Recurrence, TestId
from mergeward_core.results.gate import BaseFailure
from mergeward_core.results.plan import Plan, SuiteKey, Timing, time_spent

_Answer = TypeVar("_Answer")


def run_at_base(
    plan: Plan,
    workspace: Workspace,
    base: Tree,
    policy: CoveragePolicy,
    asked: Mapping[SuiteKey, Mapping[TestId, Recurrence]],
    spent: float,
) -> tuple[dict[SuiteKey, dict[TestId, BaseFailure] | Problem], tuple[Timing, ...]]:
    """For each suite in `asked`, its failures or what stopped it. `spent` seconds are gone already."""
    return _ask_base(
        plan,
        workspace,
        base,
        policy,
        {key: partial(failures_at_base, asked=tests) for key, tests in asked.items()},
        spent,
        "Running the failed tests",
    )


def list_at_base(
    plan: Plan,
    workspace: Workspace,
    base: Tree,
    policy: CoveragePolicy,
    asked: Collection[SuiteKey],
    spent: float,
) -> tuple[dict[SuiteKey, Collection[str] | Problem], tuple[Timing, ...]]:
    """For each suite in `asked`, the test files that it runs, or the time-out that kept it from saying."""
    questions = dict.fromkeys(asked, SuiteRunner.list_files)
    answers, timings = _ask_base(plan, workspace, base, policy, questions, spent, "Listing the test files")
    if spent + time_spent(timings) < policy.timeout:
        # A suite that cannot be installed runs no file.
        answers = {key: () if isinstance(files, Problem) else files for key, files in answers.items()}
    return answers, timings


def _ask_base(
    plan: Plan,
    workspace: Workspace,
    base: Tree,
    policy: CoveragePolicy,
    questions: Mapping[SuiteKey, Callable[[SuiteRunner], _Answer]],
    spent: float,
    doing: str,
) -> tuple[dict[SuiteKey, _Answer | Problem], tuple[Timing, ...]]:
    answers: dict[SuiteKey, _Answer | Problem] = {}
    if not (keys := [suite.key for suite in plan.suites if suite.key in questions]):
        return answers, ()
    workspace.log(f"{doing} at the merge base, {base.sha[:7]}")
    timings: list[Timing] = []
    try:
        with workspace.open(base.sha) as workdir:
            context = SuiteContext(
                workdir, Layout(base), policy.timeout, plan.suites, bool(policy.setup), timings, spent=spent
            )
            for each in install_suites(context, policy, keys):
                try:
                    answers[each.suite.key] = each.problem or questions[each.suite.key](each.runner)
                except CannotEvaluate as error:
                    answers[each.suite.key] = error.problem
    except CannotEvaluate as error:
        answers = dict.fromkeys(keys, error.problem) | answers
    return answers, tuple(Timing(f"at the merge base: {each.step}", each.seconds) for each in timings)
