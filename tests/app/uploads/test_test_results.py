"""Uploads that hold JUnit XML."""

from tests.support.actions import Job
from tests.support.pipeline import COVERAGE, TESTS
from tests.support.uploads import CHANGE, UPLOADING, Workflow, lcov

ONE_UPLOAD = UPLOADING | {".mergeward.yml": "coverage:\n  uploads: [linux]\n"}


def junit(*failing):
    cases = (
        f'<testcase name="{name}">{"<failure/>" * (name in failing)}</testcase>' for name in ("old", "new")
    )
    return f'<?xml version="1.0"?><testsuites><testsuite>{"".join(cases)}</testsuite></testsuites>'.encode()


def test_uploaded_failures_are_compared_with_the_bases_and_cannot_be_left_out(server):
    repo = server.repository(ONE_UPLOAD)
    Workflow(server, repo).send("linux", lcov(), results=junit("old"))

    pull = repo.open_pull(CHANGE)
    job = Job(pull, ref=pull.sha, depth=1)
    (job.workspace / "lcov.info").write_bytes(lcov(6, 7))
    (job.workspace / "out.xml").write_bytes(junit("old"))
    done = job.mergeward("upload", "--server", server.url, "--name", "linux", "lcov.info", "out.xml")
    assert done.returncode == 0, done.stderr
    assert server.finished(pull, TESTS).title == "1 already failing, 1 passed"
    assert server.finished(pull, COVERAGE).conclusion == "success"

    broken = repo.open_pull(CHANGE)
    Workflow(server, broken).send("linux", lcov(6, 7), results=junit("old", "new"))
    assert server.finished(broken, TESTS).title.startswith("1 broken by this change")
    assert server.finished(broken, COVERAGE).title == "Not measured"

    silent = repo.open_pull(CHANGE)
    Workflow(server, silent).send("linux", lcov(6, 7))
    assert server.finished(silent, TESTS).title == "No test results"


def test_a_branchs_upload_is_its_history_and_a_pull_requests_is_not(server):
    repo = server.repository(ONE_UPLOAD)
    began = repo.push({"NOTES": "1\n"})
    Workflow(server, repo).send("linux", lcov(), results=junit("old"))
    assert server.finished(repo, "mergeward (branch) / tests").conclusion == "failure"

    pull = repo.open_pull(CHANGE)
    Workflow(server, pull).send("linux", lcov(6, 7), results=junit("old", "new"))
    assert f"failed since [`{began[:7]}`]" in server.finished(pull, TESTS).summary
    failing = server.get(f"/api/repositories/{repo.full_name}/tests", only="failing")
    assert [(test["name"], test["since_sha"]) for test in failing] == [("old", began)]


def test_an_old_failure_excuses_no_step_that_it_kept_from_running(server):
    tests = {
        "tests/test_first.py": "def test_first():\n    pass\n",
        "web/cart.test.js": 'test("a later step", () => {});\n',
        "tests/browser/test_shop.py": "def test_never_run():\n    pass\n",
    }

    def results(*names, failure="<failure/>"):
        cases = "".join(f'<testcase name="{name}"/>' for name in names)
        return f'<testsuite><testcase name="test_first">{failure}</testcase>{cases}</testsuite>'.encode()

    repo = server.repository(ONE_UPLOAD | tests)
    Workflow(server, repo).send("linux", lcov(), results=results("cart a later step", failure=""))
    repo.push({"NOTES": "1\n"})
    Workflow(server, repo).send("linux", lcov(), results=results())

    stopped = repo.open_pull(CHANGE)
    Workflow(server, stopped).send("linux", lcov(6, 7), results=results())
    check = server.finished(stopped, TESTS)
    assert (check.conclusion, check.title) == ("failure", "The tests stopped early")
    assert ("cart.test.js" in check.summary, "browser" in check.summary) == (True, False)

    whole = repo.open_pull(CHANGE)
    Workflow(server, whole).send("linux", lcov(6, 7), results=results("cart a later step"))
    assert server.finished(whole, TESTS).conclusion == "neutral"


def test_uploads_without_results_have_no_tests_gate(server):
    pull = server.repository(ONE_UPLOAD).open_pull(CHANGE)
    Workflow(server, pull).send("linux", lcov(6, 7))
    assert server.finished(pull).conclusion == "success"
    assert TESTS not in pull.repo.latest_runs(pull.sha)
