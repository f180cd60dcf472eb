"""The real pipeline on a throwaway database, whose publishing jobs are never run."""

import contextlib
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass

from pydantic import SecretStr

from mergeward_app.config.settings import Settings
from mergeward_app.github import Pull
from mergeward_app.pipeline.intake.heads import DeliveryContext, follow_pull
from mergeward_app.pipeline.reconcile import reconcile
from mergeward_app.pipeline.runs.checkout import Fetcher, open_checkout
from mergeward_app.pipeline.runs.failures import MAX_FAILURES
from mergeward_app.pipeline.runs.gate import work_gate
from mergeward_app.pipeline.runs.plan import work_plan
from mergeward_app.queue.kinds import GATE, PLAN
from mergeward_app.queue.protocol import Job
from mergeward_app.services import Services, open_services
from mergeward_app.store import decisions, runs, toggles
from mergeward_app.store.repositories import Installed
from mergeward_app.store.runs import Run
from mergeward_app.store.shared_configuration import NO_FILES, published
from mergeward_checks.gates.run_plan import preview
from mergeward_checks.process import Cancel
from mergeward_core.base.errors import MergewardError
from mergeward_core.verdict import Verdict


@dataclass(frozen=True)
class Rehearsal:
    services: Services
    cancel: Cancel

    async def preview(self, repository: Installed) -> list[tuple[str, str]]:
        """What would run on the default branch, as rows of a label and a text."""
        async with self.services.db.read() as tx:
            checks = await toggles.enabled(tx, self.services.configuration.checks)
        tip = await self.services.api(repository).branch_sha(repository.default_branch)
        if not tip:
            raise MergewardError(f"{repository.default_branch} has no commits.")
        async with open_checkout(Fetcher.of(self.services), repository, [tip], self.cancel) as checkout:
            config, by_slug = checkout.policy_config, {check.slug: check for check in checks}
            return await checkout.isolated(preview, checkout.git, tip, config, repository.full_name, by_slug)

    async def judge(self, repository: Installed, pull: Pull) -> tuple[Run, Verdict]:
        await follow_pull(DeliveryContext.of(self.services, repository), pull)
        run, _ = await self._current(repository, pull)
        await work_plan(self.services, self._last_try(PLAN.name, str(run.id)))
        for gate in (await self._current(repository, pull))[1].gates:
            await work_gate(
                self.services, self._last_try(GATE.name, f"{run.id}/{gate.key}"), may_divide=False
            )
        return await self._current(repository, pull)

    def _last_try(self, kind: str, key: str) -> Job:
        """A person is waiting, so a failure is reported at once and not retried."""
        return Job(kind, key, failures=MAX_FAILURES, cancel=self.cancel)

    async def _current(self, repository: Installed, pull: Pull) -> tuple[Run, Verdict]:
        async with self.services.db.read() as tx:
            [run] = await runs.current(tx, repository.id, number=pull.number)
            return run, runs.verdict_of(run, await runs.gates_of(tx, run))


@contextlib.asynccontextmanager
async def open_rehearsal(settings: Settings) -> AsyncIterator[Rehearsal]:
    async with open_services(settings) as real, real.db.read() as tx:
        decided = await decisions.read(tx)
        shared = None if real.db.embedded else await published(tx)
    cancel = Cancel()
    with tempfile.TemporaryDirectory() as folder:
        scratch = settings.model_copy(update={"database_url": SecretStr(f"sqlite:///{folder}/rehearsal.db")})
        async with open_services(scratch) as services:
            if shared and services.configuration.own == NO_FILES:
                services.configuration.adopt(shared, NO_FILES)
            async with services.db.write() as tx:
                await decisions.write(tx, decided)
            await reconcile(services)
            try:
                yield Rehearsal(services, cancel)
            finally:
                cancel.set()
