"""The tests gate on the server: one run for two gates, their waivers, and the run's page."""

import re

from tests.support.pipeline import COVERAGE, TESTS, annotated
from tests.support.samples import SHELL, SHELL_TESTED, shell_before
from tests.support.stand_ins import writes

CASE = '<testcase name="{}" file="tests/run.sh" line="2">{}</testcase>'
FAILURE = '<failure message="4 is not 5"/>'


def results(halves=""):
    cases = CASE.format("halves", halves) + CASE.format("sums", "")
    return shell_before(writes("junit.xml", f"<testsuite>{cases}</testsuite>"))


def log_of(world, check):
    path = re.search(r"/runs/\d+", check.details_url)[0]
    return world.api("GET", f"{path}/logs/tests").text


def test_both_gates_come_from_one_run_also_when_one_is_run_again(shared):
    pull = shared.repository(SHELL | results()).open_pull(SHELL_TESTED)
    tests, coverage = shared.finished(pull, TESTS), shared.finished(pull, COVERAGE)
    assert (tests.conclusion, tests.title[:8]) == ("success", "2 passed")
    assert log_of(shared, tests).count("$ sh tests/run.sh") == 1
    coverage.rerun()
    again = shared.finished(pull, TESTS, after=tests)
    run = shared.finished(pull, COVERAGE, after=coverage).details_url.removesuffix("#gate-coverage")
    assert again.details_url == f"{run}#gate-tests" != tests.details_url
    assert log_of(shared, again).count("$ sh tests/run.sh") == 1


def test_a_broken_test_leads_the_verdict_and_a_coverage_waiver_does_not_cover_it(shared):
    pull = shared.repository(SHELL | results()).open_pull(SHELL_TESTED | results(FAILURE))
    assert shared.finished(pull).title.startswith("Tests: 1 broken by this change, 1 passed")
    assert annotated(shared.finished(pull, TESTS)) == [("tests/run.sh", 2)]
    assert shared.finished(pull, COVERAGE).title == "Not measured"
    assert shared.comment(pull, "/mergeward waive tests").body.count("4 is not 5") == 1
    [run] = shared.get("/api/runs", head_sha=pull.sha)
    [failure] = shared.get(f"/api/runs/{run['id']}")["gates"][0]["tests"]["failures"]
    assert (failure["name"], failure["label"], failure["line"]) == ("halves", "broken", 2)

    pull.comment("/mergeward waive coverage it needs hardware")
    shared.comment(pull, "it needs hardware")
    assert shared.finished(pull).conclusion == "failure"
    pull.comment("/mergeward waive tests so does this")
    assert "so does this" in shared.finished(pull, conclusion="neutral").title


def test_an_old_failure_is_red_on_its_branch_and_grey_in_a_pull_request_and_its_merge_group(shared):
    repo = shared.repository(SHELL)
    repo.push(results(FAILURE))
    assert shared.finished(repo, "mergeward (branch) / tests").conclusion == "failure"
    pull = repo.open_pull(SHELL_TESTED)
    assert shared.finished(pull).conclusion == "neutral"
    assert "The merge base's failures are from run" in shared.finished(pull, TESTS).summary
    assert shared.finished(pull, COVERAGE).conclusion == "success"
    assert shared.finished(pull.enqueue(), TESTS).title.startswith("1 already failing")
