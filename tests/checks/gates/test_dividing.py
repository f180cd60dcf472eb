"""Which parts a commit's suites are divided into."""

from types import SimpleNamespace

import pytest

from mergeward_checks.gates.reports.dividing import divide
from mergeward_checks.suites import make_plan
from mergeward_core.policy.load import parse_policy
from tests.support.projects import CART_TEST, NODE, PYTHON, package, under
from tests.support.trees import MemoryTree

LONG = PYTHON | {"pyproject.toml": ""} | {f"tests/test_{number}.py": CART_TEST for number in range(12)}


def labels(files, shards=1, seconds=None, slots=None):
    tree, policy = MemoryTree(files), parse_policy(".mergeward.yml", f"tests: {{shards: {shards}}}".encode())
    history = SimpleNamespace(seconds_by_file=lambda: seconds or {})
    plan = make_plan(tree, None, policy.coverage)
    inputs = SimpleNamespace(head=tree, policy=policy, history=history)
    return [part.label for part in divide(inputs, plan, [suite.key for suite in plan.suites], slots)]


def times(each, folder=""):
    return {
        ("python", folder): {f"{folder}/tests/test_{number}.py".lstrip("/"): each for number in range(12)}
    }


@pytest.mark.parametrize(
    ("seconds", "slots", "count"),
    [(None, None, 1), (times(4), None, 1), (times(10), None, 4), (times(100), None, 8), (times(100), 2, 2)],
)
def test_auto_goes_by_the_recorded_times_and_the_slots(seconds, slots, count):
    assert len(labels(LONG, "auto", seconds, slots)) == count


def test_a_number_is_for_the_longest_suite():
    found = labels(under("a", LONG) | under("b", LONG), 2, times(10, "a") | times(1, "b"))
    assert found == ["a python 1/2", "a python 2/2", "b python"]


def test_a_file_that_is_gone_gets_no_shard():
    assert labels(PYTHON, 4, {("python", ""): {"tests/test_cart.py": 1, "tests/test_gone.py": 99}}) == [
        "python"
    ]


@pytest.mark.parametrize(
    ("script", "count"), [("jest", 2), ("jest && mocha", 1), ("jest --filter=./f.js", 1)]
)
def test_only_a_runner_that_can_keep_to_its_files_is_split(script, count):
    tests = {f"test/{name}.test.js": "it('runs', () => {});\n" for name in "ab"}
    assert len(labels(NODE | tests | {"package.json": package(script)}, 2)) == count


@pytest.mark.parametrize(
    ("each", "expected"), [(5, ["a javascript +1"]), (40, ["a javascript", "b javascript"])]
)
def test_a_workspaces_members_part_only_where_their_tests_are_long(each, expected):
    files = {"package.json": '{"workspaces": ["a", "b"]}'} | under("a", NODE) | under("b", NODE)
    assert labels(files, seconds={("javascript", name): {"test": each} for name in "ab"}) == expected
