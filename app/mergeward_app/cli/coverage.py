"""`mergeward coverage`: the coverage gate alone, on reports that the user has."""

import argparse
import gc
from contextlib import ExitStack

from mergeward_app.cli.base_ref import find_base
from mergeward_app.cli.gate_options import add_gate_options, given_reports, ungated_by, with_flags
from mergeward_app.cli.gate_output import print_coverage, write_html, write_json
from mergeward_checks.git import Repository
from mergeward_checks.git.command import Git
from mergeward_core.coverage.gate import judge
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.reports import read_reports
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.errors import MergewardError
from mergeward_core.outcome import Outcome
from mergeward_core.policy.load import policy_edit_note, read_policy
from mergeward_core.render.json_report import coverage_json
from mergeward_core.tree import Tree


def configure(parser: argparse.ArgumentParser) -> None:
    add_gate_options(parser)


def run(args: argparse.Namespace) -> int:
    if not args.coverage_file:
        raise MergewardError("name a report with --coverage-file, or let `mergeward local` run the tests.")
    gc.set_threshold(100_000)  # a large report makes many objects and no cycles
    with ExitStack() as stack:
        try:
            repository = stack.enter_context(Repository(args.repo))
            reports = given_reports(args, repository.root)
            base = find_base(repository, args.base)
            change = repository.change(base, args.head or "HEAD")
            policy = with_flags(read_policy(repository.tree(base)).coverage, args)
            root = str(repository.root)
            coverage = read_reports(reports, change.head, root=root, strip_prefixes=args.strip_prefix)
            notes = [policy_edit_note(change), None if args.head else _uncommitted_note(repository, coverage)]
        except MergewardError as error:
            result = CoverageResult(Outcome.ERROR, problem=error.problem)
            _show(args, result, None)
            write_html(args, result, None)
        else:
            measurement = Measurement(coverage, notes=tuple(filter(None, notes)))
            result = judge(change, measurement, policy, ungated=ungated_by(policy, args))
            _show(args, result, change.head)
            write_html(args, result, change.head, coverage, change, policy.exclude)
    return result.outcome.exit_code


def _show(args: argparse.Namespace, result: CoverageResult, head: Tree | None) -> None:
    print_coverage(args, result, head)
    write_json(args, coverage_json(result))


def _uncommitted_note(repository: Repository, coverage: Coverage) -> str | None:
    if repository.root == repository.git_dir:
        return None
    git = Git.at(repository.root).with_env(GIT_OPTIONAL_LOCKS="0")
    entries = git.text("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no").split("\0")
    edited = [entry[3:] for entry in entries if entry[3:] in coverage.files]
    if not edited:
        return None
    more = f" and {len(edited) - 1:,} more" if edited[1:] else ""
    return (
        f"Uncommitted edits to {edited[0]}{more} were not judged, and the reports' line numbers may not be "
        "HEAD's. Commit them, or use `mergeward local`."
    )
