"""What the store knows of the tests of a run's branch, for the tests gate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mergeward_app.pipeline.runs.checkout import Checkout
from mergeward_app.store.columns import safe_text
from mergeward_app.store.database import Tx
from mergeward_app.store.runs import Run
from mergeward_app.store.test_history import reading
from mergeward_app.store.test_history.reading import BranchTests, Selection
from mergeward_core.results.cases import FirstFailure, TestCase, TestId
from mergeward_core.results.plan import Suite, SuiteKey


@dataclass(frozen=True)
class StoredHistory:
    """A `BranchHistory`, for the job's thread."""

    checkout: Checkout
    run: Run
    public_url: str | None

    def flaky(self, suite: Suite, ids: Sequence[TestId]) -> Collection[TestId]:
        return list(self._among(suite, ids, "flaky"))

    def first_failures(self, suite: Suite, ids: Sequence[TestId]) -> Mapping[TestId, FirstFailure]:
        return {
            id: FirstFailure(sha, f"{self.public_url}/tests/{row_id}" if self.public_url else "")
            for id, (row_id, sha) in self._among(suite, ids, "failing").items()
        }

    def seconds_by_file(self) -> Mapping[SuiteKey, Mapping[str, float]]:
        async def read() -> dict[SuiteKey, dict[str, float]]:
            async with self.checkout.fetcher.db.read() as tx:
                branch = await self._branch(tx)
                return await reading.seconds_by_file(tx, branch.id) if branch else {}

        return self.checkout.wait(read())

    async def _branch(self, tx: Tx) -> BranchTests | None:
        return await reading.branch(tx, repository_id=self.run.repository_id, branch=self.run.branch)

    def _among(
        self, suite: Suite, ids: Sequence[TestId], selection: Selection
    ) -> dict[TestId, tuple[int, str]]:
        async def read() -> dict[str, tuple[int, str]]:
            async with self.checkout.fetcher.db.read() as tx:
                branch = await self._branch(tx)
                return await reading.of_suite(tx, branch.id, suite.key, selection) if branch else {}

        known = self.checkout.wait(read())
        names = {id: safe_text(TestCase(id, "failed").name) for id in ids}
        return {id: known[name] for id, name in names.items() if name in known}
