"""What the explorer's pages and its API share: finding a commit's snapshot, and reading a file's source."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from starlette.exceptions import HTTPException

from mergeward_app.pipeline.runs.checkout import Fetcher, open_checkout
from mergeward_app.pipeline.runs.snapshot import request_snapshot
from mergeward_app.services import Services
from mergeward_app.store import runs, snapshots, totals
from mergeward_app.store.columns import LAST_ID
from mergeward_app.store.database import Tx
from mergeward_app.store.repositories import Installed
from mergeward_app.store.runs import Run
from mergeward_app.store.snapshots import Snapshot
from mergeward_checks.gates.explorer import read_marks, read_source
from mergeward_checks.git import Repository
from mergeward_checks.isolation.channel import Disconnected
from mergeward_checks.process import Cancel, Cancelled
from mergeward_core.base.errors import MergewardError
from mergeward_core.explorer.entries import Entry
from mergeward_core.render.source import SourcePart

P = ParamSpec("P")
T = TypeVar("T")

PATIENCE, POLL = 20.0, 0.1  # seconds
NOT_SERVED = "The repository is no longer served."


@dataclass(frozen=True)
class Wanted:
    """The first that is given decides. With none, it is the default branch."""

    run: int = 0
    commit: str = ""
    branch: str = ""


@dataclass(frozen=True)
class Explored:
    repository: Installed
    run: Run
    snapshot: Snapshot


async def explore(services: Services, repository: Installed, wanted: Wanted) -> Explored:
    """A snapshot that is not built yet is waited for, as is one of a run that an earlier release made."""
    async with services.db.read() as tx:
        run, ran_in = await _measured_run(tx, repository, wanted)
        snapshot = await snapshots.get(tx, ran_in)
    if not snapshot or snapshot.is_pending:
        if not repository.active:
            raise HTTPException(404, NOT_SERVED)
        async with services.db.write(repository.id) as tx:
            await request_snapshot(tx, services.queue, run, ran_in, run.head_sha, awaited=True)
    deadline = time.monotonic() + PATIENCE
    while not snapshot or snapshot.is_pending:
        if time.monotonic() > deadline:
            raise _later(f"The files of {run.head_sha[:7]} are still being counted.")
        await asyncio.sleep(POLL)
        async with services.db.read() as tx:
            snapshot = await snapshots.get(tx, ran_in)
    if snapshot.problem:
        raise HTTPException(404, f"{snapshot.problem} A re-run measures {run.head_sha[:7]} again.")
    return Explored(repository, run, snapshot)


async def file_of(services: Services, explored: Explored, path: str) -> Entry | None:
    """With its marks."""
    async with services.db.read() as tx:
        file, piece = await snapshots.file(tx, explored.snapshot, path) or (None, None)
    if not (file and piece):
        return file

    async def read(cancel: Cancel) -> str:
        return await asyncio.to_thread(services.isolator.run, cancel, read_marks, piece, file.path)

    return file._replace(
        marks=await _answer(services.coverage_reads.run(explored.repository.id, read, PATIENCE))
    )


async def source_of(
    services: Services, explored: Explored, file: Entry, after: int, limit: int
) -> SourcePart:
    return await from_mirror(
        services, explored.repository, explored.snapshot.sha, read_source, file, after, limit
    )


async def from_mirror(
    services: Services,
    repository: Installed,
    sha: str,
    function: Callable[Concatenate[Repository, str, P], SourcePart],
    *args: P.args,
    **kwargs: P.kwargs,
) -> SourcePart:
    """Calls it in the parser process on this machine's mirror, which fetches the commit if it lacks it."""
    if not repository.active:
        raise HTTPException(404, NOT_SERVED)

    async def read(cancel: Cancel) -> SourcePart:
        async with open_checkout(Fetcher.of(services), repository, [sha], cancel) as checkout:
            return await checkout.isolated(function, checkout.git, sha, *args, **kwargs)

    return await _answer(services.source_reads.run(repository.id, read, PATIENCE))


async def _answer(reading: Awaitable[T]) -> T:
    try:
        return await reading
    except (TimeoutError, Cancelled, Disconnected):
        raise _later("The repository is still being fetched, or the server is busy.") from None
    except MergewardError as error:
        raise HTTPException(503, f"{error.problem.title}. {error.problem.detail}") from None


async def _measured_run(tx: Tx, repository: Installed, wanted: Wanted) -> tuple[Run, int]:
    if wanted.run:
        what, found = f"run {wanted.run}", await snapshots.measured_run(tx, repository.id, id=wanted.run)
    elif wanted.commit:
        if not re.fullmatch(r"[0-9a-fA-F]{7,64}", wanted.commit):
            raise HTTPException(400, "commit: give at least the first 7 characters of a SHA.")
        what = f"commit {wanted.commit}"
        found = await snapshots.measured_run(tx, repository.id, wanted.commit.lower())
    else:
        branch = wanted.branch or repository.default_branch
        newest = await totals.history(tx, repository.id, branch, below=LAST_ID, limit=1)
        what, found = f"branch {branch}", None
        if newest:
            found = await snapshots.measured_run(tx, repository.id, newest[0].sha, branch=branch)
    if not found or not (run := await runs.get(tx, found[0])):
        detail = "It was not measured, or its run has been removed."
        raise HTTPException(404, f"{repository.full_name} has no coverage for {what}. {detail}")
    return run, found[1]


def _later(why: str) -> HTTPException:
    return HTTPException(503, f"{why} Try again in a moment.", {"Retry-After": "5"})
