"""When the server calls SonarQube's scanner, and how it reports a suite's failures."""

from tests.support.pipeline import COVERAGE
from tests.support.samples import SHELL, SHELL_TESTED, shell_before
from tests.support.stand_ins import install_stand_ins, writes

TOKEN = "squ_0123456789"


def test_a_branch_is_scanned_a_pull_request_is_not_and_a_failed_scan_changes_no_verdict(world, tmp_path):
    tools = install_stand_ins(tmp_path / "tools")
    world.start(tool_paths=str(tools), sonar_url="https://sonar.example.com", sonar_token=TOKEN)
    repo = world.repository(SHELL)
    repo.push({"tests/sonar-scanner.sh": 'echo "ERROR $SONAR_TOKEN has expired"; exit 1'})
    branch = world.finished(repo, "mergeward (branch) / coverage")
    assert branch.conclusion == "success"
    assert "SonarQube was not updated" in branch.summary
    assert "has expired" in branch.summary
    assert "0123456789" not in branch.summary

    pull = repo.open_pull(SHELL_TESTED | shell_before("if env | grep SONAR; then exit 1; fi"))
    run = world.finished(pull, COVERAGE)
    assert (run.conclusion, "Sonar" in run.summary) == ("success", False)


def test_failed_tests_are_named_in_the_check_run_and_the_comment(shared):
    results = '<testsuite><testcase name="halves"><failure/></testcase></testsuite>'
    pull = shared.repository(SHELL).open_pull(shell_before(writes("junit.xml", results) + "exit 1"))
    assert "halves" in shared.finished(pull, COVERAGE).summary
    assert "halves" in shared.comment(pull).body
