"""Each label of the tests gate in a merge group, with node:test in the sandbox."""

import pytest

from tests.checks.gates.test_whose_fault import NODE_TEST, QUARANTINE
from tests.support.pipeline import TESTS
from tests.support.tools import needs

pytestmark = [needs("node"), pytest.mark.registry]


@pytest.mark.parametrize(
    ("on_main", "change", "label", "conclusion"),
    [
        (NODE_TEST.failing, NODE_TEST.breaking, "broken by this change, 1 already failing", "failure"),
        (NODE_TEST.failing, NODE_TEST.harmless, "already failing", "neutral"),
        ({}, NODE_TEST.polluting, "fails only with the others", "failure"),
        ({}, NODE_TEST.flaky, "flaky", "neutral"),
        (NODE_TEST.flaky, NODE_TEST.harmless, "known to be flaky", "success"),
        ({".mergeward.yml": QUARANTINE % "2999-01-01"}, NODE_TEST.failing, "quarantined", "success"),
    ],
    ids=["broken", "already failing", "with others", "flaky", "known flake", "quarantined"],
)
def test_a_merge_group_follows_the_rules_of_a_pull_request(shared, on_main, change, label, conclusion):
    repo = shared.repository(NODE_TEST.files)
    repo.push(on_main | {"NOTES": "1\n"})
    shared.finished(repo, "mergeward (branch) / tests")
    group = repo.open_pull(change).enqueue()
    check = shared.finished(group, TESTS)
    assert (check.conclusion, check.title.startswith(f"1 {label}, ")) == (conclusion, True), check.title
    assert shared.finished(group).conclusion == conclusion
