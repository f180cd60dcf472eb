"""Writes a pull request's one comment from its newest run. Nothing here can change a verdict."""

import asyncio
from dataclasses import replace

import structlog

from mergeward_app.github import Forbidden, GitHubError, InstallationGone, NotFound, Rejected
from mergeward_app.pipeline.publish.check_runs import subject_of
from mergeward_app.queue.protocol import Job
from mergeward_app.services import Services
from mergeward_app.store import github_writes, mutations, pulls, repositories, runs
from mergeward_app.store.github_writes import Write
from mergeward_core.render.comment import MARKER, held_comment, render_comment

SHARED_HEAD = "Pull request {} has this commit too. Its checks show whichever verdict is worse."

log = structlog.get_logger()


async def work_comment(services: Services, job: Job) -> None:
    repository_id, number = map(int, job.key.split("/"))
    async with services.db.read() as tx:
        repository = await repositories.get(tx, repository_id)
        pull = await pulls.get(tx, repository_id, number)
        run = await runs.get(tx, pull.run_id) if pull and pull.run_id else None
        if not repository or not repository.active or not pull or not run:
            return
        shown = [entry for entry in await runs.gates_of(tx, run) if not entry.tentative]
        mutation = await mutations.get(tx, run.id)
        same_head = await runs.current(tx, repository_id, kind="pull_request", head_sha=run.head_sha)
    structlog.contextvars.bind_contextvars(delivery=run.delivery)
    subject = subject_of(repository, run, services.run_url(run.id))
    awaiting = run.status == "running" and any(entry.gate.awaiting for entry in shown)
    if run.status == "held":
        body = held_comment(subject, run.note)
    elif run.status == "completed" or awaiting:
        forbidden = services.configuration.config.waivers.forbid
        waivable = [entry.gate.key for entry in shown if entry.gate.key not in forbidden]
        verdict = runs.verdict_of(run, shown)
        notes = [SHARED_HEAD.format(other.number) for other in same_head if other.number != number]
        verdict = replace(verdict, notes=(*verdict.notes, *notes))
        mutated = mutation.result if mutation and mutation.finished_at else None
        body = await asyncio.to_thread(render_comment, verdict, subject, waivable, mutated)
    else:
        return
    write = Write(run.id, repository_id, run.head_sha)
    try:
        comment_id, _ = await services.api(repository).upsert_comment(number, MARKER, body, pull.comment_id)
    except GitHubError as error:
        async with services.db.write() as tx:
            await github_writes.record(tx, replace(write, error=str(error), http_status=error.status))
        if error.status == 401 or not isinstance(error, Forbidden | InstallationGone | NotFound | Rejected):
            raise
        log.warning("cannot post the comment", error=str(error))
        return
    async with services.db.write() as tx:
        await github_writes.record(tx, write)
        if comment_id != pull.comment_id:
            await pulls.change(tx, repository_id, number, comment_id=comment_id)
