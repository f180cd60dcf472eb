"""One run: the page behind each Check Run's "Details"."""

import asyncio
import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, PlainTextResponse, Response

from mergeward_app.http.explorer import from_mirror
from mergeward_app.http.pages.request import PageRequest, found, row_id
from mergeward_app.http.pages.run_files import file_lists, run_files
from mergeward_app.http.paging import page_of
from mergeward_app.pipeline.runs.job_keys import job_key
from mergeward_app.store import github_writes, listings, logs, mutations, pulls, run_history, runs
from mergeward_app.store.database import Tx
from mergeward_app.store.repositories import Installed
from mergeward_app.store.runs import Run, StoredGate
from mergeward_checks.gates.explorer import read_excerpts
from mergeward_core.base.outcome import Outcome
from mergeward_core.base.text import without_control_codes
from mergeward_core.coverage.result import FileResult
from mergeward_core.mutation.result import MUTATION
from mergeward_core.render.listing import Excerpts
from mergeward_core.render.titles import shown_gates, verdict_title
from mergeward_core.verdict import COVERAGE, Gate, Verdict

LOG_TAIL = 30_000  # characters on the page; a link leads to the rest
LISTED = 20  # failed tests, annotations and the like, until all are asked for
ROWS = 500  # of one file at a time
_NO_CAUSE = 2


async def show(request: PageRequest) -> Response:
    async with request.services.db.read() as tx:
        run, repository = await _run(tx, request)
        stored = {entry.gate.key: entry for entry in await runs.gates_of(tx, run)}
        verdict = runs.verdict_of(run, list(stored.values()))
        shown = [stored[gate.key] for gate in sorted(shown_gates(verdict), key=_rank)]
        excerpts = await _excerpts(tx, stored.values())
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
        causes=[entry for entry in shown if _rank(entry.gate) < _NO_CAUSE],
        file_lists=await asyncio.to_thread(file_lists, request, verdict, excerpts),
        listed=None if request.query("all") else LISTED,
        **values,
    )


async def show_file(request: PageRequest) -> Response:
    """The page's script takes the lines from it when a file is opened."""
    async with request.services.db.read() as tx:
        run, repository = await _run(tx, request)
        gates = await runs.gates_of(tx, run)
        stored = await _excerpts(tx, gates)
    file = found(run_files(runs.verdict_of(run, gates)).get(request.query("path")))
    start, problem = row_id(request.query("after")), ""
    rows = [row for excerpt in file.stored_excerpts(stored) or () for row in excerpt]
    length = rows[-1].number if rows else 0
    if file.path and file.lines and not rows:
        asked = (file.result or FileResult(file.path, "other"), file.lost, file.lines, start, ROWS + 1)
        try:
            part = await from_mirror(request.services, repository, run.head_sha, read_excerpts, *asked)
            rows, length = list(part.rows), part.length
        except HTTPException as error:
            problem = error.detail
    shown = page_of([row for row in rows if row.number > start], ROWS, lambda row: row.number)
    adjacent = groupby(enumerate(shown.content), lambda each: each[1].number - each[0])
    return await request.page(
        "run_file.html",
        run=run,
        repository=repository,
        file=file,
        excerpts=[[row for _, row in group] for _, group in adjacent],
        length=length,
        after=shown.after,
        problem=problem,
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


async def _excerpts(tx: Tx, gates: Iterable[StoredGate]) -> Excerpts:
    ran_in = next((entry.ran_in for entry in gates if entry.gate.key == COVERAGE), None)
    return await listings.get(tx, ran_in) if ran_in else {}


def _rank(gate: Gate) -> int:
    """What blocks comes first, then what is unproven, and a mere warning after both."""
    if gate.outcome and gate.outcome.blocks_if_enforced:
        return 0
    return 1 if gate.outcome is Outcome.UNPROVEN or gate.waived else _NO_CAUSE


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
