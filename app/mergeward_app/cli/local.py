"""`mergeward local`: the server's verdict, before a push."""

import argparse
import os
import sys
from contextlib import ExitStack
from pathlib import Path

from mergeward_app.cli.checkout import checkout_inputs, verdict_of
from mergeward_app.cli.options import Options, add_checkout_options, find_base
from mergeward_app.cli.output import exit_code, progress, terminal, write, write_html, write_json
from mergeward_checks.gates import Inputs
from mergeward_checks.gates.mutation import Earlier, mutate
from mergeward_checks.git import Repository
from mergeward_core.base.errors import MergewardError
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.mutation.result import MutationResult
from mergeward_core.render.console import verdict_text
from mergeward_core.render.json import verdict_json
from mergeward_core.render.mutation import mutation_json, mutation_text
from mergeward_core.render.terminal.escaping import inert
from mergeward_core.results.result import TestsResult
from mergeward_core.verdict import Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    add_checkout_options(parser)
    parser.add_argument(
        "--mutate",
        action="store_true",
        help="then make small faults in the changed lines, and show those that no test notices",
    )


def run(args: argparse.Namespace) -> int:
    _remove_pre_commit_from_path()
    options = Options.of(args)
    with ExitStack() as stack:
        try:
            inputs = _inputs(options, stack.enter_context(Repository(options.repo)))
            verdict = verdict_of(inputs)
        except MergewardError as error:
            inputs, verdict = None, Verdict(problem=error.problem)
        write(sys.stdout, verdict_text(verdict, terminal(options, inputs)))
        write_json(options, verdict_json(verdict))
        write_html(options, verdict, inputs)
        if args.mutate:
            result = _mutated(inputs, verdict) if inputs else None
            write(sys.stdout, mutation_text(result, terminal(options, inputs)))
            write_json(options, verdict_json(verdict) | {"mutation": mutation_json(result)})
    return exit_code(verdict)


def _mutated(inputs: Inputs, verdict: Verdict) -> MutationResult | None:
    """What stops it does not change the exit code."""
    coverage, tests = verdict.find(CoverageResult), verdict.find(TestsResult)
    try:
        return mutate(inputs, coverage, tests, Earlier(), lambda _: None) if coverage and tests else None
    except MergewardError as error:
        return MutationResult(problem=error.problem)


def _remove_pre_commit_from_path() -> None:
    """pre-commit puts its own environment first on PATH, but a test command needs the user's."""
    first, _, rest = os.environ.get("PATH", "").partition(os.pathsep)
    home = Path(first).parent
    if "PRE_COMMIT" in os.environ and home.name.startswith("py_env-"):
        os.environ["PATH"] = rest


def _inputs(options: Options, repository: Repository) -> Inputs:
    log, base = progress(options, sys.stderr), find_base(repository, options.base)
    # In a pre-push hook, what counts is the commit that is pushed, whatever is checked out.
    named = options.head or os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH")
    head = repository.resolve(named) if named else repository.snapshot()
    is_commit = named or head == repository.resolve("HEAD")
    log(inert(f"Comparing {head[:7] if is_commit else 'your files, committed or not,'} with {base}") + "\n")
    return checkout_inputs(options, repository, head, base, log)
