"""Makes a commit's Check Runs on GitHub match the store. Repeating it is harmless."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass, fields, replace
from datetime import timedelta

import structlog

from mergeward_app.github import (
    CheckRun,
    GitHubError,
    InstallationGone,
    NotFound,
    RateLimited,
    Rejected,
    RepositoryApi,
    Unavailable,
)
from mergeward_app.pipeline.publish.desired import (
    DesiredCheckRun,
    StoredRun,
    close_obsolete,
    desired_check_runs,
    runs_to_publish,
)
from mergeward_app.pipeline.reconcile import reconcile
from mergeward_app.pipeline.runs import access
from mergeward_app.queue.protocol import Job
from mergeward_app.services import Services
from mergeward_app.store import check_runs, github_writes, mutations, repositories, runs
from mergeward_app.store.check_runs import PublishedCheckRun
from mergeward_app.store.database import Database, Tx
from mergeward_app.store.github_writes import Write
from mergeward_app.store.repositories import Installed
from mergeward_app.store.runs import Run
from mergeward_core.render.check_runs import CheckReport, cancelled_report, check_name
from mergeward_core.verdict import Subject

ADOPTED = "adopted"  # as the digest of a Check Run that GitHub had and the store did not

log = structlog.get_logger()


def subject_of(repository: Installed, run: Run, details_url: str) -> Subject:
    return Subject(run.kind, repository.html_url, run.head_sha, run.merge_base, details_url)


async def work_publish(services: Services, job: Job) -> None:
    number, _, head_sha = job.key.partition("/")
    async with services.db.read() as tx:
        repository = await repositories.get(tx, int(number))
        if not repository or not repository.active:
            return
        on_commit = await runs.on_commit(tx, repository.id, head_sha)
        sources = [
            StoredRun(
                run,
                await runs.gates_of(tx, run),
                subject_of(repository, run, services.run_url(run.id)),
                await mutations.get(tx, run.id),
            )
            for run in runs_to_publish(on_commit)
        ]
        published = await check_runs.on_commit(tx, repository.id, head_sha)
        # Any start may follow a restore, and nothing in a copied folder or a dump shows that it does.
        in_step = await check_runs.saved_since(tx, repository.id, head_sha, services.started_at)
        refused = await github_writes.refusal(tx, repository.id, head_sha)
    if on_commit:
        structlog.contextvars.bind_contextvars(delivery=on_commit[0].delivery)
    desired = await asyncio.to_thread(desired_check_runs, sources)
    names = {entry.name for entry in desired}
    desired[:0] = close_obsolete(
        sources, {name: it.conclusion for name, it in published.items() if name not in names}
    )
    newest_run = on_commit[0].id if on_commit else None
    publisher = Publisher(services.db, services.api(repository), repository.id, head_sha, newest_run)
    try:
        if not in_step and any(_changed(published, entry) for entry in desired):
            kept_since = time.time() - timedelta(days=services.settings.retention_days).total_seconds()
            async with publisher.recording_errors(desired[0]):
                published |= await publisher.adopt(published, desired, kept_since)
        for entry in desired:
            async with publisher.recording_errors(entry):
                await publisher.sync(published.get(entry.name), entry)
    except InstallationGone:
        await access.lose(services.db, services.queue, services.host, repository.id)
    except NotFound:  # renamed, moved or deleted
        await reconcile(services)
        raise
    if refused:
        async with services.db.write() as tx:
            await github_writes.clear_refusals(tx, repository.id, head_sha)
    changed = {entry.name for entry in desired if entry.report.conclusion and _changed(published, entry)}
    for run in (source.run for source in sources):
        if run.status == "completed" and check_name(run.kind, None) in changed:
            services.metrics.verdict_published(run.kind, run.outcome, time.time() - run.created_at)
            log.info("verdict published", repository=repository.full_name, run=run.id, outcome=run.outcome)


def _changed(published: dict[str, PublishedCheckRun], desired: DesiredCheckRun) -> bool:
    before = published.get(desired.name)
    return not before or before.unsure or before.digest != desired.digest


def _is_behind(published: PublishedCheckRun, found: CheckRun, concluding_digest: str | None) -> bool:
    if published.external_id == found.external_id:
        answer_was_lost = published.digest == concluding_digest
        return bool(found.conclusion and not published.conclusion and not answer_was_lost)
    return published.github_id is not None and found.id > published.github_id


@dataclass(frozen=True)
class Publisher:
    db: Database
    api: RepositoryApi
    repository_id: int
    head_sha: str
    newest_run: int | None

    async def adopt(
        self, published: dict[str, PublishedCheckRun], desired: list[DesiredCheckRun], kept_since: float
    ) -> dict[str, PublishedCheckRun]:
        """Takes over the commit's Check Runs where GitHub is ahead of the store, as after a restore."""
        newest = {found.name: found for found in await self.api.check_runs(self.head_sha)}
        concluding = {entry.name: entry.digest for entry in desired if entry.report.conclusion}
        adopted = {
            name: PublishedCheckRun(
                name, found.external_id, found.id, ADOPTED, found.conclusion, unsure=not found.conclusion
            )
            for name, found in newest.items()
            if (
                _is_behind(published[name], found, concluding.get(name))
                if name in published
                else not found.completed_at or found.completed_at.timestamp() >= kept_since
            )
        }
        async with self.db.write() as tx:  # all or none, since one saved row ends the looking
            for each in adopted.values():
                await check_runs.save(tx, self.repository_id, self.head_sha, each)
        return adopted

    @contextlib.asynccontextmanager
    async def recording_errors(self, desired: DesiredCheckRun) -> AsyncIterator[None]:
        try:
            yield
        except GitHubError as error:
            blocking = not isinstance(error, Unavailable | RateLimited)
            async with self.db.write() as tx:
                await self._record(tx, desired, error, blocking=blocking)
            raise

    async def sync(self, published: PublishedCheckRun | None, desired: DesiredCheckRun) -> None:
        sent = 0
        if published and published.unsure:
            published, sent = await self._read_back(published)
            if published.digest == desired.digest and not published.unsure:  # only its answer was lost
                async with self.db.write() as tx:
                    await self._record(tx, desired)
        if published and published.digest == desired.digest and not published.unsure:
            return
        if published and published.digest == ADOPTED and published.conclusion:
            # The commit is being measured a second time. Only another conclusion needs a new Check Run.
            if desired.report.conclusion == published.conclusion:
                await self._write(published, desired, len(desired.report.annotations))
            if desired.report.conclusion in (None, published.conclusion):
                return
        is_open = bool(published and published.github_id and not published.conclusion)
        if published and is_open and sent and published.digest != desired.digest:
            # It holds some of another report's annotations, and none can be taken back.
            await self._write(
                published,
                DesiredCheckRun(desired.name, cancelled_report("Replaced by a new run"), "", "replaced"),
                0,
            )
            is_open = False
        if published and is_open:
            await self._write(published, desired, sent)
        elif desired.report.conclusion != "cancelled":
            # A completed Check Run cannot be reopened. The newest of a name is the one that counts.
            await self._write(PublishedCheckRun(desired.name, uuid.uuid4().hex), desired, 0)

    async def _read_back(self, published: PublishedCheckRun) -> tuple[PublishedCheckRun, int]:
        """A write may have happened. Returns the state on GitHub, and how many annotations arrived."""
        found: CheckRun | None
        if published.github_id:
            found = await self.api.check_run(published.github_id)
        else:
            found = await self.api.find_check_run(self.head_sha, published.name, published.external_id)
        if not found:
            return published, 0
        published = replace(
            published, github_id=found.id, conclusion=found.conclusion, unsure=not found.conclusion
        )
        await self._save(published)
        return published, found.annotations_count

    async def _write(self, published: PublishedCheckRun, desired: DesiredCheckRun, sent: int) -> None:
        published = replace(published, digest=desired.digest, unsure=True)
        await self._save(published)
        report = replace(desired.report, annotations=desired.report.annotations[sent:])
        try:
            written = await self._send(published, report, desired.details_url)
        except Rejected as error:
            if error.status != 422:
                raise
            # Whatever GitHub objects to in the report, the conclusion must still arrive.
            log.error("GitHub refused a report", check=published.name, error=str(error))
            async with self.db.write() as tx:
                await self._record(tx, desired, error)
            published, _ = await self._read_back(published)
            summary = "GitHub refused the full report. It is behind the Details link."
            bare = replace(report, summary=summary, text="", annotations=())
            written = await self._send(published, bare, desired.details_url)
        published = replace(published, github_id=written.id, conclusion=report.conclusion, unsure=False)
        async with self.db.write() as tx:
            await check_runs.save(tx, self.repository_id, self.head_sha, published)
            await self._record(tx, desired)

    async def _record(
        self, tx: Tx, desired: DesiredCheckRun, error: GitHubError | None = None, *, blocking: bool = False
    ) -> None:
        if run_id := desired.run_id or self.newest_run:
            write = Write(
                run_id, self.repository_id, self.head_sha, desired.name, desired.report.conclusion or ""
            )
            if error:
                write = replace(write, error=str(error), http_status=error.status, blocking=blocking)
            await github_writes.record(tx, write)

    async def _send(self, published: PublishedCheckRun, report: CheckReport, details_url: str) -> CheckRun:
        content = {field.name: getattr(report, field.name) for field in fields(report)}
        if published.github_id:
            return await self.api.update_check_run(published.github_id, details_url=details_url, **content)
        return await self.api.create_check_run(
            name=published.name,
            head_sha=self.head_sha,
            external_id=published.external_id,
            details_url=details_url,
            **content,
        )

    async def _save(self, published: PublishedCheckRun) -> None:
        async with self.db.write() as tx:
            await check_runs.save(tx, self.repository_id, self.head_sha, published)
