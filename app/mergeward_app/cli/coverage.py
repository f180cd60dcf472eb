"""`mergeward coverage`: the coverage gate alone, on reports that the user has."""

import argparse
import gc
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from os.path import getmtime
from pathlib import Path

from mergeward_app.cli.options import Options, add_coverage_options, find_base
from mergeward_app.cli.output import exit_code, terminal, write, write_html, write_json
from mergeward_app.cli.reports import find_reports, read_baseline
from mergeward_checks.gates import Inputs, evaluate_all
from mergeward_checks.gates.reports.given import GivenReports
from mergeward_checks.git import Repository
from mergeward_checks.git.command import Git
from mergeward_core.base.errors import MergewardError
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.reports import Report, read_reports
from mergeward_core.diff.change import Change
from mergeward_core.policy.load import policy_edit_note, policy_for_change
from mergeward_core.render.gates import view_of
from mergeward_core.render.json import gate_json
from mergeward_core.verdict import COVERAGE, Errored, Gate, Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    add_coverage_options(parser)


def run(args: argparse.Namespace) -> int:
    options = Options.of(args)
    if not options.coverage_file:
        raise MergewardError("name a report with --coverage-file, or let `mergeward local` run the tests.")
    gc.set_threshold(100_000)  # a large report makes many objects and no cycles
    sys.setswitchinterval(0.0005)  # or the threads that feed git wait 5 ms for each of their steps
    with ExitStack() as stack:
        try:
            inputs = _inputs(options, stack.enter_context(Repository(options.repo)))
            [gate] = evaluate_all(inputs, [COVERAGE])
        except MergewardError as error:
            inputs, gate = None, Gate(COVERAGE, COVERAGE, "Coverage", Errored(error.problem))
        verdict = Verdict((gate,))
        write(sys.stdout, view_of(gate).terminal(terminal(options, inputs)))
        write_json(options, gate_json(gate))
        write_html(options, verdict, inputs)
    gc.freeze()  # or the garbage collector scans every object once more at exit
    return exit_code(verdict)


def _inputs(options: Options, repository: Repository) -> Inputs:
    reports, root = find_reports(options.coverage_file, options.repo, repository.root), repository.root
    base, head = find_base(repository, options.base), options.head or "HEAD"
    is_checked_out = not options.head and root != repository.git_dir
    repository.merge_base(base, head)  # a wrong base is reported before a large report is read
    tree = repository.tree(head)
    with ThreadPoolExecutor(3) as pool:  # git works while we parse
        pool.submit(lambda: tree.paths)
        diffing = pool.submit(repository.change, base, head)
        looking = pool.submit(_uncommitted if is_checked_out else lambda _: [], root)
        coverage = read_reports(reports, tree, root=str(root), strip_prefixes=options.strip_prefix)
    change = diffing.result()
    tree.read_ahead(file.path for file in change.files if file.path and file.path in coverage.files)
    policy = policy_for_change(repository.tree(base), lambda: change)
    notes = [*policy.notes, policy_edit_note(change), _uncommitted_note(looking.result(), coverage)]
    if is_checked_out:
        notes.append(_age_note(root, reports, change, coverage))
    measurement = Measurement(coverage, notes=tuple(filter(None, notes)))
    given = GivenReports(measurement, baseline=read_baseline(options, root, change.base))
    base_sha, ungated = repository.resolve(base), options.ungated(policy)
    return Inputs(repository, tree.sha, base_sha, options.override(policy, root), given, ungated=ungated)


def _uncommitted(root: Path) -> list[str]:
    git = Git.for_user(root).with_env(GIT_OPTIONAL_LOCKS="0")
    try:
        entries = git.text("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    except MergewardError:  # `git status` reads the user's settings, which must not change the verdict
        return []
    return [entry[3:] for entry in entries.split("\0")]


def _uncommitted_note(uncommitted: Sequence[str], coverage: Coverage) -> str | None:
    edited = [path for path in uncommitted if path in coverage.files]
    if not edited:
        return None
    more = f" and {len(edited) - 1:,} more" if edited[1:] else ""
    return (
        f"Uncommitted edits to {edited[0]}{more} were not judged, and the reports' line numbers may not be "
        "HEAD's. Commit them, or use `mergeward local`."
    )


def _age_note(root: Path, reports: Sequence[Report], change: Change, coverage: Coverage) -> str | None:
    """Only a note, as a checkout or a download also changes a file's time."""
    with suppress(OSError):
        newest = max(getmtime(root / report.name) for report in reports)
        for file in change.files:
            if file.path in coverage.files and getmtime(f"{root}/{file.path}") > newest:
                return f"{file.path} is newer than the reports. If it changed since, run the tests again."
    return None
