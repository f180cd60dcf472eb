"""Failed tests on Check Runs that are still running."""

from tests.support.pipeline import OVERALL, TESTS
from tests.support.samples import PYTHON

FAILING = """import time
def test_wrong(): raise ValueError("``` @octocat 4 is not 5")
def test_pause(): time.sleep(2)
def test_also_wrong(): assert False
def test_endless(): time.sleep(600)
"""


def showing(world, pull, name, words):
    check = world.started(pull, name)
    world.until(lambda: words in check.title, f"{words!r} in the title of {name}")
    assert check.status == "in_progress"
    return check


def test_a_failed_test_shows_before_the_suite_ends_and_blames_nobody(shared):
    pull = shared.repository(PYTHON).open_pull({"tests/test_new.py": FAILING})
    tests = showing(shared, pull, TESTS, "2 tests failed so far (tests/test_new.py › test_wrong)")
    assert "not a verdict yet" in tests.summary
    assert f"/blob/{pull.sha}/tests/test_new.py#L4" in tests.summary
    assert "````text\nValueError: ``` @octocat 4 is not 5\n````" in tests.summary
    assert "4 is not 5" in showing(shared, pull, OVERALL, "a test failed").summary
    assert not pull.bot_comments

    pull.push({"tests/test_new.py": "def test_wrong(): assert False\n"})
    shared.until(lambda: tests.conclusion == "cancelled", "the old head's check to close")
    decided = shared.finished(pull, TESTS)
    assert decided.conclusion == "failure"
    assert "not a verdict yet" not in decided.summary
