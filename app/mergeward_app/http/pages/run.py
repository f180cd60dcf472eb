"""One run: the page behind each Check Run's "Details"."""

import sys
from collections import defaultdict
from dataclasses import replace

from starlette.responses import JSONResponse, PlainTextResponse, Response

from mergeward_app.http.pages.request import PageRequest, found, row_id
from mergeward_app.pipeline.runs.job_keys import job_key
from mergeward_app.store import github_writes, listings, logs, mutations, pulls, run_history, runs
from mergeward_app.store.database import Tx
from mergeward_app.store.repositories import Installed
from mergeward_app.store.runs import Run
from mergeward_core.base.text import without_control_codes
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.findings.result import Finding, QualityResult
from mergeward_core.mutation.result import MUTATION
from mergeward_core.render.listing import MAX_ROWS, worst_first
from mergeward_core.render.titles import shown_gates, verdict_title
from mergeward_core.verdict import COVERAGE, Verdict

LOG_TAIL = 30_000  # characters on the page; a link leads to the rest
LISTED = 200  # files or findings, until all are asked for


async def show(request: PageRequest) -> Response:
    async with request.services.db.read() as tx:
        run, repository = await _run(tx, request)
        stored = {entry.gate.key: entry for entry in await runs.gates_of(tx, run)}
        verdict = runs.verdict_of(run, list(stored.values()))
        shown = [stored[gate.key] for gate in shown_gates(verdict)]
        coverage = verdict.find(CoverageResult)
        excerpts = await listings.get(tx, stored[COVERAGE].ran_in) if coverage else {}
        log_keys = {gate.key: job_key(gate, verdict.gates) for gate in verdict.gates}
        values = {
            "pull": await pulls.get(tx, run.repository_id, run.number) if run.number else None,
            "mutation": await mutations.get(tx, run.id),
            "log_keys": log_keys,
            "logs": {
                key: await _log(tx, stored[key].ran_in, key, 0, LOG_TAIL)
                for key in {log_keys[entry.gate.key] for entry in shown}
            },
            "newer": None if run.is_current else await run_history.successor(tx, run),
            "refusal": await github_writes.refusal(tx, run.repository_id, run.head_sha),
            "state": await _state(tx, run),
        }
    return await request.page(
        "run.html",
        200,
        run=run,
        repository=repository,
        verdict=verdict,
        title=_title(run, verdict),
        gates=shown,
        files=worst_first(coverage.files) if coverage else [],
        excerpts=excerpts,
        excerpts_cut=sum(len(rows) for file in excerpts.values() for rows in file) >= MAX_ROWS,
        findings=_by_line(verdict.find(QualityResult)),
        listed=None if request.query("all") else LISTED,
        **values,
    )


async def live(request: PageRequest) -> Response:
    """For the page's script. The query gives, by gate, the last row of the log that the page has."""
    async with request.services.db.read() as tx:
        run, _ = await _run(tx, request)
        keys = await run_history.gate_origins(tx, run.id)
        news = {
            key: vars(await _log(tx, run.id, key, row_id(request.query(key)), LOG_TAIL))
            for key in keys
            if request.query(key)
        }
        return JSONResponse({"state": await _state(tx, run), "logs": news})


async def whole_log(request: PageRequest) -> Response:
    async with request.services.db.read() as tx:
        run, _ = await _run(tx, request)
        stored = {entry.gate.key: entry for entry in await runs.gates_of(tx, run)}
        if request.part("gate") == MUTATION and await mutations.get(tx, run.id):
            return PlainTextResponse((await _log(tx, run.id, MUTATION, 0, sys.maxsize)).text)
        entry = found(stored.get(request.part("gate")))
        key = job_key(entry.gate, (each.gate for each in stored.values()))
        return PlainTextResponse((await _log(tx, stored[key].ran_in, key, 0, sys.maxsize)).text)


async def _run(tx: Tx, request: PageRequest) -> tuple[Run, Installed]:
    run = found(await runs.get(tx, row_id(request.part("id"))))
    return run, found(await request.viewer.repository(tx, run.repository_id))


def _title(run: Run, verdict: Verdict) -> str:
    if run.status == "queued":
        return "Waiting for its turn"
    return run.note if run.status in ("held", "cancelled") else verdict_title(verdict)


async def _state(tx: Tx, run: Run) -> str:
    """It changes whenever the page would, apart from the logs."""
    newer = None if run.is_current else await run_history.successor(tx, run)
    refused = bool(await github_writes.refusal(tx, run.repository_id, run.head_sha))
    mutation = await mutations.get(tx, run.id)
    mutated = (mutation.result.tried, mutation.finished_at) if mutation else ()
    parts = (run.status, run.outcome, newer, refused, *await run_history.progress(tx, run), *mutated)
    return " ".join(map(str, parts))


async def _log(tx: Tx, run_id: int, gate: str, after: int, tail: int) -> logs.LogTail:
    log = await logs.tail_of(tx, run_id, gate, after, tail)
    return replace(log, text=without_control_codes(log.text))


def _by_line(quality: QualityResult | None) -> dict[tuple[str, int], list[Finding]]:
    found_at = defaultdict(list)
    for finding in quality.introduced[:LISTED] if quality else ():
        found_at[finding.path, finding.line].append(finding)
    return dict(found_at)
