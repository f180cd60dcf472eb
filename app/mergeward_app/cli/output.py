"""Where the gate commands put their results: the terminal, --json-out and --html-report."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import TextIO

from mergeward_app.cli.options import Options
from mergeward_checks.gates import Inputs
from mergeward_core.base.errors import MergewardError
from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.render.json import coverage_of, json_text
from mergeward_core.render.terminal.escaping import PipelineCommandFilter, inert
from mergeward_core.render.terminal.lines import Terminal
from mergeward_core.verdict import COVERAGE, Verdict


def write(stream: TextIO, text: str) -> None:
    """Neither a closed pipe nor a narrow encoding may change the verdict."""
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "replace").decode(encoding), end="", file=stream, flush=True)
    except BrokenPipeError:  # also when Python flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def progress(options: Options, stream: TextIO) -> Callable[[str], None]:
    commands = PipelineCommandFilter()
    return lambda text: None if options.quiet else write(stream, commands.feed(text))


def terminal(options: Options, inputs: Inputs | None) -> Terminal:
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return Terminal(inputs.head if inputs else None, colour, options.quiet)


def exit_code(verdict: Verdict) -> int:
    return (verdict.outcome or Outcome.ERROR).exit_code


def write_json(options: Options, document: Mapping[str, object]) -> None:
    """Call it for an error too, or an earlier run's file would go on saying "pass"."""
    if options.json_out is None:
        return
    try:
        options.json_out.parent.mkdir(parents=True, exist_ok=True)
        options.json_out.write_text(json_text(document))
    except OSError as error:
        raise MergewardError(f"Cannot write {options.json_out}: {error.strerror}.") from error


def write_html(options: Options, verdict: Verdict, inputs: Inputs | None) -> None:
    """It never raises: the pages are a convenience, and the verdict stands without them."""
    if options.html_report is None:
        return
    try:
        from mergeward_app.html.report import write_report  # jinja2 is slow to import
        from mergeward_checks.gates.explorer import folders_of

        outcome = next((gate.outcome for gate in verdict.gates if gate.key == COVERAGE), verdict.outcome)
        if inputs and (result := verdict.find(CoverageResult)):
            coverage, policy = inputs.measured().measurement.coverage, inputs.policy.coverage
            project = (
                folders_of(inputs.git, inputs.head_sha, coverage, policy) if coverage and result.total else []
            )
            index = write_report(
                options.html_report, result, inputs.head, coverage, inputs.change, project, outcome
            )
        else:
            index = write_report(
                options.html_report, coverage_of(verdict), inputs.head if inputs else None, outcome=outcome
            )
    except Exception as error:
        print(inert(f"mergeward: the HTML report was not written: {error}"), file=sys.stderr)
    else:
        if not options.quiet:
            print(inert(f"HTML report: {index}"), file=sys.stderr)
