"""From uploads to Check Runs."""

import pytest

from tests.support import samples
from tests.support.actions import Job
from tests.support.findings import result, run, sarif
from tests.support.pipeline import COVERAGE, QUALITY, annotated, idle
from tests.support.uploads import CHANGE, POLICY, UPLOADING, Workflow, lcov

SOURCE = samples.SHELL_SOURCE


def awaits(world, pull, names):
    def probe():
        check = pull.repo.latest_runs(pull.sha).get(COVERAGE)
        return check and check.status != "completed" and check.title == f"Waiting for uploads: {names}"

    world.until(probe, f"the check to await {names}")


def upload(world, job, name, *reports):
    done = job.mergeward("upload", "--server", world.url, "--name", name, *reports)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_two_shards_make_one_verdict(server):
    pull = server.repository(UPLOADING).open_pull(CHANGE)
    awaits(server, pull, "linux, macos")
    linux, macos = Job(pull, ref=pull.sha, depth=1), Job(pull, ref=pull.sha, depth=1)
    (linux.workspace / "lcov.info").write_bytes(lcov(6, root=f"{linux.workspace}/"))
    (macos.workspace / "mac os.lcov").write_bytes(lcov(7, root=f"{macos.workspace}/"))

    assert upload(server, linux, "linux", "lcov.info") == f"Stored linux for {pull.sha[:7]}.\n"
    awaits(server, pull, "macos")
    assert server.started(pull).status != "completed"
    server.comment(pull, "macos")

    upload(server, macos, "macos", "*.lcov")
    assert server.finished(pull).conclusion == "success"
    assert "100%" in server.finished(pull, COVERAGE).title
    server.comment(pull, "From the uploads linux, macos")
    assert QUALITY not in pull.repo.latest_runs(pull.sha)


def test_a_test_merge_is_judged_by_its_own_lines_and_shown_at_the_heads(server):
    repo = server.repository(UPLOADING)
    pull = repo.open_pull(CHANGE)
    # Four tested lines land on top, so the merge has hits at 5 and 6, where the head has its new lines.
    repo.push({SOURCE: "A = 1\nB = 2\nC = 3\nD = 4\n" + samples.SHELL[SOURCE]})
    job = Job(pull, depth=1).shell("rm tests/before.sh; sh tests/run.sh; git checkout -q tests")
    (job.workspace / "lint.json").write_bytes(sarif(run(result(SOURCE, 10), result(SOURCE, 5))).content)
    old = f'<file name="{SOURCE}"><error line="1" message="On a line that did not change"/></file>'
    (job.workspace / "style.xml").write_text(f"<checkstyle>{old}</checkstyle>")
    upload(server, job, "linux", "lcov.info", "lint.json", "style.xml")
    upload(server, job, "macos", "lcov.info")

    coverage = server.finished(pull, COVERAGE)
    assert (coverage.conclusion, coverage.title[:5]) == ("failure", "33.3%")
    assert annotated(coverage) == [(SOURCE, 6), (SOURCE, 7)]
    quality = server.finished(pull, QUALITY)
    assert (annotated(quality), "checkstyle" in quality.summary) == ([(SOURCE, 6)], True)
    server.comment(pull, f"Measured on `{job.sha[:7]}")
    file = server.get(f"/api/repositories/{repo.full_name}/file", commit=pull.sha, path=SOURCE)
    assert (file["commit"]["tested_sha"], file["missing"]) == (job.sha, [10, 11])


def test_a_merge_into_a_former_base_is_an_error_that_gives_the_line_to_add(server):
    repo = server.repository(UPLOADING)
    repo.push(samples.DOCS_ONLY, "stack")
    pull = repo.open_pull(CHANGE, base="stack")
    workflow = Workflow(server, pull)
    workflow.send_both(lcov(6, 7), commit=workflow.claims["sha"])
    passed = server.finished(pull, COVERAGE, conclusion="success")
    pull.retarget("main")
    check = server.finished(pull, COVERAGE, after=passed)
    assert (check.conclusion, check.title) == ("failure", "The uploads are for another commit")
    assert "ref: ${{ github.event.pull_request.head.sha }}" in check.summary


def test_reports_of_the_head_and_of_its_test_merge_never_mix(server):
    pull = server.repository(UPLOADING).open_pull(CHANGE)
    workflow = Workflow(server, pull)
    workflow.send("linux", lcov(6, 7), commit=workflow.claims["sha"])
    workflow.send("macos", lcov())
    awaits(server, pull, f"linux (tested on {pull.sha[:7]}, like the others)")
    Workflow(server, pull.repo, pull.branch).send("linux", lcov())
    assert server.finished(pull).conclusion == "failure"


def test_uploads_may_come_before_the_webhook(server):
    with server.fake_github.webhooks.held() as deliveries:
        pull = server.repository(UPLOADING).open_pull(CHANGE)
    Workflow(server, pull).send_both(lcov(6, 7))
    for delivery in deliveries:
        server.fake_github.webhooks.send(delivery)
    assert server.finished(pull).conclusion == "success"


def test_a_repeat_changes_nothing_and_a_re_run_replaces_the_verdict(server):
    pull = server.repository(UPLOADING).open_pull(CHANGE)
    workflow = Workflow(server, pull)
    workflow.send("linux", lcov(6, 7))
    workflow.send("macos", lcov())
    passed = server.finished(pull, conclusion="success")

    assert "already has linux" in workflow.send("linux", lcov(6, 7))
    idle(server)
    assert server.started(pull) is passed

    workflow.send("linux", lcov(), attempt=2)
    failed = server.finished(pull, after=passed)
    assert failed.conclusion == "failure"

    assert "already has linux" in workflow.send("linux", lcov(6, 7), attempt=1)
    idle(server)
    assert server.started(pull) is failed


def test_a_re_run_that_comes_while_the_gate_is_deciding_still_counts(server):
    pull = server.repository(UPLOADING).open_pull(CHANGE)
    awaits(server, pull, "linux, macos")
    idle(server)
    workflow = Workflow(server, pull)
    merge = workflow.claims["sha"]
    workflow.send("macos", lcov(), commit=merge)
    with server.fake_github.faults.stalled("git/fetch") as fetching_the_merge:
        workflow.send("linux", lcov(6, 7), commit=merge)
        server.until(fetching_the_merge.is_set)
        workflow.send("linux", lcov(), commit=merge, attempt=2)
    server.finished(pull, conclusion="failure")
    assert "success" not in [check.conclusion for check in pull.repo.runs(pull.sha)]


def test_a_new_commit_waits_for_its_own_uploads(server):
    pull = server.repository(UPLOADING).open_pull(CHANGE)
    Workflow(server, pull).send_both(lcov(6, 7))
    server.finished(pull, conclusion="success")
    pull.push(samples.DOCS_ONLY)
    awaits(server, pull, "linux, macos")


@pytest.mark.parametrize("report", [b"", lcov(6, 7)[:30], lcov(6, 7).replace(b"src/cart", b"other/thing")])
def test_one_bad_shard_is_an_error_that_names_it(server, report):
    pull = server.repository(UPLOADING).open_pull(CHANGE)
    workflow = Workflow(server, pull)
    workflow.send("linux", lcov(6, 7))
    workflow.send("macos", report)
    check = server.finished(pull, COVERAGE)
    assert (check.conclusion, "%" in check.title) == ("failure", False)
    assert "In the upload macos" in check.summary


def test_a_name_that_the_base_does_not_list_is_told_that_it_does_not_count(server):
    pull = server.repository(UPLOADING).open_pull(CHANGE | {".mergeward.yml": "coverage: {uploads: [mine]}"})
    awaits(server, pull, "linux, macos")
    assert "does not count" in Workflow(server, pull).send("mine", lcov(6, 7))
    idle(server)
    awaits(server, pull, "linux, macos")


def test_a_branch_and_a_merge_group_take_their_own_uploads(server):
    repo = server.repository(UPLOADING)
    pull = repo.open_pull(CHANGE)
    group = pull.enqueue()
    Workflow(server, repo, group.branch).send_both(lcov())
    assert server.finished(group).conclusion == "failure"
    pull.merge()
    Workflow(server, repo).send_both(lcov())
    assert server.finished(repo, "mergeward (branch) / coverage").title == "60% of all lines covered"


def test_uploaded_findings_are_compared_with_the_base_branchs_and_cannot_be_left_out(server):
    repo = server.repository(UPLOADING | {".mergeward.yml": POLICY + "quality:\n  fail_on: any\n"})
    old, caused = result(SOURCE, 2, "Old"), result(SOURCE, 1, "Caused")
    Workflow(server, repo).send_both(lcov(), sarif(run(old)))

    pull = repo.open_pull(CHANGE)
    Workflow(server, pull).send_both(lcov(6, 7), sarif(run(old, caused)))
    assert annotated(server.finished(pull, QUALITY)) == [(SOURCE, 1)]
    assert server.finished(pull).conclusion == "failure"

    silent = repo.open_pull(CHANGE)
    Workflow(server, silent).send_both(lcov(6, 7))
    assert server.finished(silent, QUALITY).title == "No report from tool"
    assert server.finished(silent).conclusion == "failure"


def test_a_fork_is_told_at_once_and_once_approved_is_tested_on_the_server(server):
    repo = server.repository(
        samples.SHELL | {".mergeward.yml": samples.SHELL_POLICY + "  uploads: [linux]\n"}
    )
    pull = repo.open_pull(samples.SHELL_TESTED, fork=True)
    held = server.finished(pull)
    assert held.conclusion == "action_required"
    assert "/mergeward waive coverage" in held.summary

    job = Job(pull).shell("sh tests/run.sh")
    done = job.mergeward("upload", "--server", server.url, "--name", "linux", "lcov.info")
    assert done.returncode == 2
    assert "/mergeward waive coverage" in done.stderr

    held.click()
    assert server.finished(pull, after=held).conclusion == "success"


def test_a_fork_can_be_waived_instead(server):
    pull = server.repository(UPLOADING).open_pull(CHANGE, fork=True)
    server.finished(pull, conclusion="action_required")
    pull.comment("/mergeward waive coverage tested by hand")
    assert "tested by hand" in server.finished(pull, conclusion="neutral").title


def test_uploads_and_the_deadline_survive_a_kill_and_a_late_upload_counts(world):
    repo = world.start(upload_deadline=8).repository(UPLOADING)
    with (
        world.fake_github.webhooks.held() as deliveries
    ):  # so that the deadline cannot pass before this upload
        pull = repo.open_pull(CHANGE)
    workflow = Workflow(world, pull)
    workflow.send("linux", lcov(6))
    for delivery in deliveries:
        world.fake_github.webhooks.send(delivery)
    world.started(pull, COVERAGE)
    world.kill()

    world.start()
    overdue = world.finished(pull, COVERAGE)
    assert (overdue.conclusion, overdue.title) == ("failure", "Uploads did not arrive in time")
    assert "Missing: macos. Received: linux." in overdue.summary
    failed = world.finished(pull, conclusion="failure")

    workflow.send("macos", lcov(7))
    assert world.finished(pull, after=failed).conclusion == "success"
