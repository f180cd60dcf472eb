"""`mergeward rehearse`."""

import argparse
import asyncio
from collections.abc import Iterator

from mergeward_app.config.settings import read_settings
from mergeward_app.ops.rehearsal import Rehearsal, open_rehearsal
from mergeward_app.store import repositories
from mergeward_app.store.repositories import Installed
from mergeward_app.store.runs import Run
from mergeward_app.telemetry import logs
from mergeward_core.base.errors import MergewardError
from mergeward_core.base.outcome import Outcome
from mergeward_core.render.titles import gate_title, shown_gates, verdict_title
from mergeward_core.verdict import Verdict

WORDS = {
    Outcome.PASSED: "would pass",
    Outcome.FAILED: "would fail",
    Outcome.ERROR: "would fail, as it cannot be evaluated",
    Outcome.UNPROVEN: "would be neutral, as something is unproven",
    Outcome.WOULD_FAIL: "would be neutral, as the mode is advisory",
    Outcome.WARNING: "would be neutral",
    Outcome.NOTHING: "would be neutral",
    None: "would wait",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "repositories", nargs="*", metavar="OWNER/NAME", help="only these (default: all that are installed)"
    )
    parser.add_argument("--run", action="store_true", help="also run the gates on open pull requests")


def run(args: argparse.Namespace) -> int:
    logs.configure_logs("warning")
    return asyncio.run(_rehearse(args.repositories, args.run))


async def _rehearse(names: list[str], run_gates: bool) -> int:
    async with open_rehearsal(read_settings()) as rehearsal:
        async with rehearsal.services.db.read() as tx:
            installed = {each.full_name.lower(): each for each in await repositories.active(tx)}
        if unknown := [name for name in names if name.lower() not in installed]:
            raise MergewardError(f"The App is not installed on {', '.join(unknown)}.")
        if not installed:
            raise MergewardError("The App is not installed on any repository that it may serve.")
        if run_gates:
            await asyncio.to_thread(rehearsal.services.host.self_test)
        chosen = [installed[name.lower()] for name in names] or installed.values()
        codes = [await _repository(rehearsal, repository, run_gates) for repository in chosen]
    _say("Nothing was posted.")
    return max(codes)


async def _repository(rehearsal: Rehearsal, repository: Installed, run_gates: bool) -> int:
    _say(f"{repository.full_name} ({repository.default_branch})")
    codes = [0]
    try:
        _say(*(f"  {label:10}{text}" for label, text in await rehearsal.preview(repository)))
        for pull in await rehearsal.services.api(repository).open_pulls() if run_gates else ():
            run, verdict = await rehearsal.judge(repository, pull)
            _say(f"  #{pull.number} {pull.title}", *_judged(run, verdict))
            codes.append(verdict.outcome.exit_code if verdict.outcome else 0)
    except MergewardError as error:
        _say(*(f"  {line}" for line in f"Cannot rehearse: {error}".splitlines()))
        codes.append(2)
    _say("")
    return max(codes)


def _judged(run: Run, verdict: Verdict) -> Iterator[str]:
    if run.status == "held":
        yield "    would wait for a maintainer's approval, as it comes from a fork"
        return
    yield f"    {WORDS[verdict.outcome]}: {verdict_title(verdict)}"
    if verdict.problem:
        yield from (f"      {line}" for line in verdict.problem.detail.splitlines())
    for gate in shown_gates(verdict):
        yield f"      {gate.name}: {gate_title(gate)}"
        for problem in gate.result.problems if gate.result else ():
            lines = [*problem.detail.splitlines(), *problem.output.splitlines()[-10:]]
            yield from (f"        {line}" for line in lines)


def _say(*lines: str) -> None:
    for line in lines:
        print("".join(char if char.isprintable() else " " for char in line), flush=True)
