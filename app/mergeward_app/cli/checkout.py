"""Evaluates gates on the user's own checkout, for `local`, `ci` and `lint`."""

import signal
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from mergeward_app.cli.options import Options
from mergeward_app.cli.reports import find_reports, read_baseline
from mergeward_checks.gates import GATES, Inputs, evaluate_all
from mergeward_checks.gates.inputs import Reports
from mergeward_checks.gates.remarks import remarks_on
from mergeward_checks.gates.reports.given import GivenReports
from mergeward_checks.gates.reports.suites import SuiteReports
from mergeward_checks.git import Repository
from mergeward_checks.suites.sonar import Sonar
from mergeward_checks.workspace.borrowing import BorrowingWorkspace
from mergeward_checks.workspace.local import LocalWorkspace
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import CannotEvaluate, MergewardError
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.reports import Report, read_reports
from mergeward_core.findings.formats.report import LIMIT, LintReport, unreadable
from mergeward_core.policy.load import policy_for_change, read_policy
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.results.junit import is_junit
from mergeward_core.verdict import Verdict


def checkout_inputs(
    options: Options,
    git: Repository,
    head: str,
    base: str | None,
    log: Callable[[str], None],
    sonar: Sonar | None = None,
) -> Inputs:
    """With no base, the commit is only measured. Raises what would stop every gate."""
    if base:
        git.change(base, head)  # by the user's own names, which an error repeats
    head_sha, base_sha = git.resolve(head), git.resolve(base) if base else None
    if base_sha:
        written = policy_for_change(git.tree(base_sha), partial(git.change, base_sha, head_sha))
    else:
        written = read_policy(git.tree(head_sha))
    policy = options.override(written, git.root)
    reports: Reports
    if options.sarif:
        reports = GivenReports(
            sarif=_read_lint_reports(options.sarif), base_sarif=_read_lint_reports(options.base_sarif)
        )
    elif options.coverage_file and not options.test_command:
        baseline = read_baseline(options, git.root, git.change(base_sha, head_sha).base) if base_sha else None
        reports = replace(_given_reports(options, git, head_sha), baseline=baseline)
    elif options.base_coverage_file:
        raise MergewardError(
            "--base-coverage-file is for reports that you give. Tests are run at the merge base too."
        )
    else:
        reports = SuiteReports(
            _test_workspace(options, git, policy.coverage, log),
            strip_prefixes=options.strip_prefix,
            reason="--test-command" if options.test_command else "",
            sonar=sonar,
        )
    workspace = LocalWorkspace(git.git_dir, log=log)
    return Inputs(git, head_sha, base_sha, policy, reports, workspace, ungated=options.ungated(written))


def verdict_of(inputs: Inputs, kinds: Collection[str] = GATES) -> Verdict:
    _end_cleanly_on_signals()
    return replace(remarks_on(inputs), gates=evaluate_all(inputs, kinds))


def _test_workspace(
    options: Options, git: Repository, policy: CoveragePolicy, log: Callable[[str], None]
) -> Workspace:
    if not policy.command:
        return LocalWorkspace(git.git_dir, log=log)
    # A command may run in the user's own Python environment, which must gain no files.
    workspace = LocalWorkspace(git.git_dir, log=log, env={"PYTHONDONTWRITEBYTECODE": "1"})
    script = f"{policy.setup or ''}\n{policy.command}"
    return BorrowingWorkspace(workspace, git.root, script, lend=bool(options.test_command))


def _given_reports(options: Options, git: Repository, sha: str) -> GivenReports:
    results: list[Report] = []
    try:
        found = find_reports(options.coverage_file, options.repo, git.root)
        results = list(filter(_holds_test_results, found))
        reports = [report for report in found if report not in results]
        coverage = read_reports(
            reports, git.tree(sha), root=str(git.root), strip_prefixes=options.strip_prefix
        )
    except CannotEvaluate as error:
        return GivenReports(Measurement(problem=error.problem), results=results)
    return GivenReports(Measurement(coverage), results=results)


def _holds_test_results(report: Report) -> bool:
    with suppress(OSError), report.open() as content:  # reading it as coverage says what is wrong
        return not report.format and is_junit(content.read(64 * 1024))
    return False


def _read_lint_reports(paths: Sequence[Path]) -> list[LintReport]:
    reports = []
    for path in paths:
        try:
            with path.open("rb") as file:
                reports.append(LintReport(str(path), file.read(LIMIT + 1)))
        except OSError as error:
            raise unreadable(str(path), str(error.strerror)) from error
    return reports


def _end_cleanly_on_signals() -> None:
    """As after Ctrl-C, commands are ended and clones are removed."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
