"""`mode: advisory`, from the webhook to the fleet's page."""

from tests.support import samples
from tests.support.pipeline import COVERAGE, TESTS
from tests.support.samples import SHELL, SHELL_TESTED, SHELL_UNTESTED
from tests.support.visitors import Visitor

ADVISORY = SHELL | {".mergeward.yml": f"{samples.SHELL_POLICY}mode: advisory\n"}


def test_what_would_be_red_is_grey_and_what_passes_stays_green(shared):
    repo = shared.repository(ADVISORY)
    pull = repo.open_pull(SHELL_UNTESTED)
    overall, coverage = shared.finished(pull), shared.finished(pull, COVERAGE)
    assert (overall.conclusion, coverage.conclusion) == ("neutral", "neutral")
    assert overall.title.startswith("Would fail. Coverage: ")
    assert coverage.title.startswith("Would fail: ")
    assert "failure" not in {annotation.annotation_level for annotation in coverage.annotations}
    assert "/mergeward waive" not in shared.comment(pull, "Would fail").body
    assert shared.finished(repo.open_pull(SHELL_TESTED)).conclusion == "success"


def test_a_broken_suite_would_fail_and_a_change_cannot_make_itself_advisory(shared):
    pull = shared.repository(ADVISORY).open_pull(samples.SHELL_BROKEN)
    assert shared.finished(pull).title.startswith("Would fail. Tests: ")
    assert shared.finished(pull, TESTS).conclusion == "neutral"
    own = shared.repository(SHELL).open_pull(ADVISORY | SHELL_UNTESTED)
    assert shared.finished(own).conclusion == "failure"


def test_the_operators_mode_reaches_a_bad_policy_and_the_fleet_counts_each_commit_once(world):
    world.write("config.yaml", "defaults: {mode: advisory}\n")
    world.start()
    bad = world.repository(SHELL | {".mergeward.yml": "treshold: 1\n"}, "bad").open_pull(SHELL_TESTED)
    assert world.finished(bad).conclusion == "neutral"
    shop = world.repository(SHELL, "shop")
    pull = shop.open_pull(SHELL_UNTESTED)
    first = world.finished(pull)
    shop.rerun_suite(pull.sha)
    world.finished(pull, after=first)
    world.finished(shop.open_pull(SHELL_TESTED))
    with Visitor(world) as person:
        person.sign_in_with_token()
        page = person.read("/")
    assert "1 of 2 commits would fail" in page
    assert "2 of 3 commits" in page
