"""The main job: a pull request in, Check Runs and one comment out."""

import pytest

from tests.support import samples
from tests.support.pipeline import COVERAGE, OVERALL, annotated, handled, idle
from tests.support.samples import SHELL, SHELL_TESTED, SHELL_UNTESTED
from tests.support.tools import needs


@pytest.mark.parametrize("sample", ["SHELL", "PYTHON", pytest.param("NODE", marks=needs("node", "npm"))])
def test_an_untested_change_is_red_until_its_test_is_pushed(shared, sample):
    files, untested, test, source, missing = (
        getattr(samples, sample + suffix) for suffix in ("", "_UNTESTED", "_TEST", "_SOURCE", "_MISSING")
    )
    pull = shared.repository(files).open_pull(untested)
    assert shared.finished(pull).conclusion == "failure"
    assert set(annotated(shared.finished(pull, COVERAGE))) >= {(source, line) for line in missing}
    comment = shared.comment(pull)

    pull.push(test)
    assert shared.finished(pull).conclusion == "success"
    assert shared.comment(pull).id == comment.id


def test_a_broken_suite_is_red_with_its_command_and_output(shared):
    pull = shared.repository(SHELL).open_pull(SHELL_TESTED | samples.SHELL_BROKEN)
    run = shared.finished(pull, COVERAGE)
    assert (run.conclusion, "%" in run.title) == ("failure", False)
    assert "sh tests/run.sh" in run.summary
    assert "The suite is broken" in shared.comment(pull).body


def test_a_repository_with_nothing_to_run_is_grey(shared):
    pull = shared.repository({"README.md": "Shop\n"}).open_pull(samples.DOCS_ONLY)
    assert shared.finished(pull).conclusion == shared.finished(pull, COVERAGE).conclusion == "neutral"


def test_the_policy_is_the_base_branchs_and_an_edit_is_told_when_it_applies(shared):
    repo = shared.repository(SHELL)
    lenient = {".mergeward.yml": samples.SHELL_POLICY + "  threshold: 0\n"}
    pull = repo.open_pull(SHELL_UNTESTED | lenient)
    first = shared.finished(pull)
    assert first.conclusion == "failure"
    assert "merged" in shared.comment(pull).body

    repo.push(lenient)
    first.rerun()
    assert shared.finished(pull, after=first).conclusion == "success"


def test_a_bad_policy_is_red_and_names_the_key(shared):
    pull = shared.repository(SHELL | {".mergeward.yml": "coverage:\n  treshold: 5\n"}).open_pull(SHELL_TESTED)
    run = shared.finished(pull)
    assert run.conclusion == "failure"
    assert "treshold" in run.summary


def test_a_push_stores_the_total_that_a_pull_request_is_compared_with(shared):
    repo = shared.repository(SHELL)
    repo.push(SHELL_UNTESTED)
    baseline = shared.finished(repo, "mergeward (branch) / coverage")
    assert (baseline.conclusion, "60%" in baseline.title) == ("success", True)
    assert repo.runs(repo.tip(), OVERALL) == []
    body = shared.comment(repo.open_pull(samples.SHELL_TEST)).body
    assert "100%" in body
    assert "+40" in body


def test_tags_deletions_and_other_branches_start_nothing(shared):
    repo = shared.repository(SHELL)
    sha = repo.push(SHELL_UNTESTED, "side")
    assert handled(shared)["status"] == "ignored"
    repo.move("refs/tags/main", sha)
    assert handled(shared)["status"] == "ignored"
    repo.delete_branch("side")
    assert handled(shared)["status"] == "ignored"
    assert repo.runs(sha) == []


def test_a_fork_runs_only_the_commit_that_a_writer_approved(shared):
    repo = shared.repository(SHELL)
    pull = repo.open_pull(SHELL_TESTED, fork=True)
    held = shared.finished(pull)
    assert held.conclusion == "action_required"
    held.click(sender="reader")
    assert handled(shared)["status"] == "ignored"
    repo.rerun_suite(pull.sha, sender="maintainer")
    held = shared.finished(pull, after=held)
    assert (held.conclusion, repo.runs(pull.sha, COVERAGE)) == ("action_required", [])

    pull.delete_fork()
    held.click()
    assert shared.finished(pull, after=held).conclusion == "success"
    pull.push(samples.DOCS_ONLY)
    assert shared.finished(pull).conclusion == "action_required"


def test_a_warm_push_takes_two_calls_for_each_check_run_and_three_more(shared):
    """The pull request, its comment, and a look at what a server with a newer store may have written."""
    pull = shared.repository(SHELL).open_pull(SHELL_UNTESTED)
    shared.comment(pull)
    idle(shared)
    shared.fake_github.calls.clear()
    pull.push(samples.SHELL_TEST)
    shared.comment(pull)
    idle(shared)
    calls = {name: count for name, count in shared.fake_github.calls.items() if not name.startswith("git/")}
    assert sum(calls.values()) <= 2 * len(pull.repo.runs(pull.sha)) + 3, calls


def test_a_repositorys_checks_share_one_token_that_is_revoked_when_the_server_stops(world):
    for number in range(6):
        script = 'test -n "$GH_TOKEN"'
        world.write(
            f"checks/c{number}.yaml", f"name: C\ndescription: D\ntargets: {{regex: .*}}\nscript: {script}\n"
        )
    pull = world.start().repository(SHELL).open_pull(SHELL_UNTESTED)
    world.comment(pull)
    idle(world)
    world.fake_github.calls.clear()
    pull.push(samples.SHELL_TEST)
    assert world.finished(pull).conclusion == "success"
    world.comment(pull)
    idle(world)
    calls = {name: count for name, count in world.fake_github.calls.items() if not name.startswith("git/")}
    assert sum(calls.values()) <= 2 * len(pull.repo.runs(pull.sha)) + 4, calls
    world.stop()
    lent = [it for it in world.fake_github.credentials.issued if it.permissions.get("checks") == "read"]
    assert [token.revoked for token in lent] in ([True], [True, True])  # the first can age on a busy machine


def test_only_allowed_accounts_are_served(world):
    world.fake_github.install("other")
    world.start()
    repo = world.repository(SHELL, owner="other")
    pull = repo.open_pull(SHELL_TESTED)
    assert handled(world)["status"] == "ignored"
    assert repo.runs(pull.sha) == []

    world.write("config.yaml", "accounts: [acme, Other]\n")
    pull.push(samples.DOCS_ONLY)
    assert world.finished(pull).conclusion == "success"


def test_the_operators_variables_are_masked_and_withheld_from_forks(world):
    world.write(
        "config.yaml", "repositories:\n  - {match: 'acme/*', variables: {REGISTRY_KEY: s3cr3t-value}}\n"
    )
    repo = world.start().repository(SHELL)
    tell = samples.shell_before('echo "key=${REGISTRY_KEY:-none}, ${#REGISTRY_KEY} long"; exit 1')
    summary = world.finished(repo.open_pull(tell), COVERAGE).summary
    assert "12 long" in summary
    assert "s3cr3t" not in summary

    fork = repo.open_pull(tell | samples.DOCS_ONLY, fork=True)
    world.finished(fork).click()
    assert "key=none" in world.finished(fork, COVERAGE).summary
