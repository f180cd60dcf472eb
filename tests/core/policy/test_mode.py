"""Which gates advisory mode reaches."""

import pytest

from mergeward_core.policy.load import parse_policy
from mergeward_core.policy.operator import parse_config
from mergeward_core.verdict import BUILT_IN, SCRIPT

ADVISORY = "mode: advisory"


@pytest.mark.parametrize(
    ("config", "file", "advisory"),
    [
        ("", "", set()),
        ("defaults: {mode: advisory}", "", {*BUILT_IN, SCRIPT}),
        ("repositories: [{match: acme/*, policy: {mode: Advisory}}]", "", {*BUILT_IN, SCRIPT}),
        ("defaults: {mode: advisory}", "mode: enforce", set()),
        ("defaults: {mode: advisory}\nlocked: [coverage]", "", {*BUILT_IN, SCRIPT}),
        ("", ADVISORY, set(BUILT_IN)),
        ("", "coverage: {mode: advisory}", {"coverage"}),
        ("", f"{ADVISORY}\ncoverage: {{mode: enforce}}", set(BUILT_IN) - {"coverage"}),
        ("locked: [mode]", ADVISORY, set()),
        ("locked: [mode]", "coverage: {mode: advisory}", set()),
        ("locked: [quality.fail_on]", ADVISORY, set(BUILT_IN) - {"quality"}),
    ],
)
def test_only_the_operator_can_make_org_checks_and_locked_gates_advisory(config, file, advisory):
    policy = parse_policy(
        ".mergeward.yml", file.encode(), parse_config("config.yaml", config.encode()), "acme/a"
    )
    assert set(filter(policy.is_advisory, (*BUILT_IN, SCRIPT))) == advisory
