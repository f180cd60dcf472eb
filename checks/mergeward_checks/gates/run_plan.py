"""What the server reads from a run's commits before any gate is evaluated."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from mergeward_checks.gates import Inputs, PlannedGate, describe_gates, plan_gates
from mergeward_checks.gates.remarks import remarks_on
from mergeward_checks.gates.reports.given import GivenReports
from mergeward_checks.git import Repository
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.diff.change_id import change_id
from mergeward_core.policy.definition import CheckDefinition
from mergeward_core.policy.load import policy_for_change, read_policy
from mergeward_core.policy.model import Policy
from mergeward_core.policy.operator import OperatorConfig
from mergeward_core.verdict import Verdict


@dataclass(frozen=True)
class RunPlan:
    policy: Policy
    base_sha: str
    merge_base: str
    change_id: str
    remarks: Verdict
    gates: list[PlannedGate]


def _policy_at(git: Repository, tip: str, head: str | None, config: OperatorConfig, name: str) -> Policy:
    """The policy at a branch's tip. `head` is the change that it is for, which may repair it."""
    if not head:
        return read_policy(git.tree(tip), config, name)
    return policy_for_change(git.tree(tip), lambda: git.change(tip, head), config, name)


def plan_run(
    git: Repository,
    tip: str,
    head: str,
    base_sha: str | None,
    config: OperatorConfig,
    name: str,
    inputs_under: Callable[[Policy], Inputs],
) -> RunPlan:
    """`base_sha` is what the change is judged against, and None on a branch."""
    policy = _policy_at(git, tip, head if base_sha else None, config, name)
    at_tip = replace(inputs_under(policy), git=git)  # which has listed the tree already
    gates = plan_gates(at_tip)
    if not base_sha:
        return RunPlan(at_tip.policy, head, "", "", Verdict(), gates)
    merge_base = git.merge_base(base_sha, head)
    identity = f"{merge_base}..{head}"
    with suppress(CannotEvaluate):  # the remarks say why the diff failed
        identity = change_id(git.change(merge_base, head))
    remarks = remarks_on(replace(at_tip, base_sha=base_sha), config)
    return RunPlan(at_tip.policy, base_sha, merge_base, identity, remarks, gates)


def preview(
    git: Repository, sha: str, config: OperatorConfig, name: str, org_checks: Mapping[str, CheckDefinition]
) -> list[tuple[str, str]]:
    """What would run on a commit, as rows of a label and a text."""
    policy = read_policy(git.tree(sha), config, name)
    return describe_gates(
        Inputs(git, sha, None, policy, GivenReports(), repository_name=name, org_checks=org_checks)
    )
