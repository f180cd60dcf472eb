"""A test file that ran at the merge base must still run."""

import pytest

from mergeward_core.base.outcome import Outcome
from tests.checks.gates.test_whose_fault import Judged
from tests.support.projects import CART, CART_TEST, NODE_TEST, PYTHON, node_project, package
from tests.support.repos import Repo
from tests.support.tools import needs

TWO_FILES = PYTHON | {"tests/test_more.py": CART_TEST}
IGNORES = {"conftest.py": 'collect_ignore = ["tests/test_more.py"]\n'}


def judged(tmp_path, files, change):
    repo = Repo(tmp_path / "shop", files)
    repo.change(change)
    return Judged(repo)


@pytest.mark.parametrize(
    ("files", "change"),
    [
        pytest.param(TWO_FILES, IGNORES, marks=pytest.mark.registry),
        pytest.param(
            node_project(package("node --test"))
            | {
                "test/test_more.js": NODE_TEST.replace(
                    'require("node:test")', 'const test = require("node:test");\ntest'
                )
            },
            {"package.json": package("node --test test/fee.test.js")},
            marks=[needs("node"), pytest.mark.registry],
        ),
    ],
    ids=["pytest", "node"],
)
def test_a_file_that_the_change_leaves_out_is_red(tmp_path, files, change):
    tests = judged(tmp_path, files, change).tests
    [problem] = tests.problems
    assert (tests.outcome, problem.title) == (Outcome.ERROR, "Test files stopped running")
    assert "/test_more." in problem.detail


@pytest.mark.registry
@pytest.mark.parametrize(
    ("change", "asks_base"),
    [
        ({"tests/test_cart.py": CART_TEST + "\n", "tests/test_new.py": CART_TEST}, False),
        ({"shop/cart.py": CART + "\n"}, False),
        ({"conftest.py": IGNORES["conftest.py"] + "\n"}, True),
    ],
)
def test_a_file_that_the_base_leaves_out_too_is_only_named_and_no_test_runs_twice(
    tmp_path, change, asks_base
):
    counter = tmp_path / "runs"
    counting = {"tests/test_count.py": f"def test_count():\n    open({str(counter)!r}, 'a').write('x')\n"}
    found = judged(tmp_path, TWO_FILES | IGNORES | counting, change)
    assert (found.tests.outcome, "at the merge base" in found.log) == (Outcome.PASSED, asks_base)
    assert "Test files that the test command did not run: tests/test_more.py." in found.coverage.notes
    assert counter.read_text() == "x"


@pytest.mark.registry
def test_listing_the_base_has_only_what_is_left_of_the_time_limit(tmp_path):
    hangs = {
        "conftest.py": "import time\n\ntime.sleep(600)\n",
        ".mergeward.yml": "coverage:\n  timeout: 30\n",
    }
    found = judged(tmp_path, TWO_FILES | hangs, IGNORES)
    assert [problem.title for problem in found.tests.problems] == ["Timed out after 30 s"]
    assert sum(timing.seconds for timing in found.coverage.timings) < 31
