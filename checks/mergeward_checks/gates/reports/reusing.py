"""Runs the suites whose inputs changed, and takes the others' results from their records."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from mergeward_checks.gates.inputs import Inputs
from mergeward_checks.gates.records import Records
from mergeward_checks.gates.reports.dividing import share_state
from mergeward_checks.gates.reports.side_by_side import SideBySide
from mergeward_checks.suites.measuring import RunOptions, run_suites
from mergeward_checks.workspace.observing import Observer
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import MergewardError
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.suite_results import SuiteResult, SuiteResults
from mergeward_core.results.cases import Recurrence
from mergeward_core.results.plan import Plan, Suite, SuiteKey
from mergeward_core.results.reuse.footprint import Footprint
from mergeward_core.results.reuse.record import Record
from mergeward_core.results.reuse.trace import Use


class ReusingRun:
    """One commit's suites. `notes` tell the user what was reused."""

    def __init__(
        self,
        inputs: Inputs,
        plan: Plan,
        workspace: Workspace,
        records: Records,
        options: RunOptions,
        jobs: SideBySide,
    ) -> None:
        self._inputs, self._plan, self._workspace = inputs, plan, workspace
        self._records, self._options, self._jobs = records, options, jobs
        self._share_state = share_state(plan, inputs.policy.coverage)  # then all are reused, or none
        self._snapshot = records.snapshot(inputs.head_sha)
        self._suites = {suite.key: suite for suite in plan.suites}
        self.notes: list[str] = []

    def measure(self) -> Measurement:
        spared = {} if self._options.sonar else self._find_records()  # a scan needs the build itself
        keys = self._suites.keys() - spared.keys()
        observer = self._observer(keys)
        ran = self._jobs.run(keys, observer)
        if spared and _are_entangled(observer.steps, [record for record, _ in spared.values()]):
            self._workspace.log("Running every suite, since one looks for files that another writes")
            spared = {}
            ran = self._run_all(observer := self._observer(self._suites.keys()))
        if any(step.disturbed for step in observer.steps) and _may_be_our_fault(ran):
            self._workspace.log("Running the suites again untraced, since a signal interrupted a traced call")
            spared = {}
            ran = self._run_all(observer := Observer())
        self._keep(ran, observer, [record for record, _ in spared.values()], spared.keys())
        for key, (record, _) in spared.items():
            self._records.reused(key)
            self.notes.append(record.describe_reuse(self._suites[key].title))
            self._workspace.log(self.notes[-1])
        # Without the tests gate, coverage's own notes are the only place to say it.
        notes = () if self._inputs.policy.tests_enabled else tuple(self.notes)
        reused = SuiteResults(tuple(result for _, result in spared.values()), notes=notes)
        return SuiteResults.join([ran, reused]).measurement(
            self._plan, failures_are_judged=bool(self._options.retries)
        )

    def _find_records(self) -> dict[SuiteKey, tuple[Record, SuiteResult]]:
        found = {}
        for key, suite in self._suites.items():
            record = self._records.find(key, self._plan_of(suite), self._snapshot)
            if isinstance(record, str):
                if not self._jobs.is_joining:
                    self._workspace.log(f"{suite.title} runs: {record}.")
            elif result := _stored_result(record, suite):
                found[key] = record, result
        return {} if self._share_state and len(found) < len(self._suites) else found

    def _observer(self, keys: Collection[SuiteKey]) -> Observer:
        """Beside spared suites a run is always traced, to see whether it needs their work."""
        is_costly = len(keys) == len(self._suites) and any(map(self._records.is_costly, keys))
        return Observer() if is_costly else Observer(self._snapshot, self._records.machine)

    def _run_all(self, observer: Observer) -> SuiteResults:
        options, inputs = replace(self._options, observer=observer), self._inputs
        return run_suites(self._plan, self._workspace, inputs.head, inputs.policy.coverage, options)

    def _keep(
        self,
        ran: SuiteResults,
        observer: Observer,
        spared: Iterable[Record],
        spared_keys: Collection[SuiteKey],
    ) -> None:
        results = {each.tests.suite.key: each for each in ran.suites}
        everyones = _left(observer.steps).union(*(record.left for record in spared))
        for key, suite in self._suites.items():
            if key in spared_keys:
                continue
            if not (result := results.get(key)) or not result.is_clean:
                self._audit(suite)
                self._records.failed(key)
                continue
            own = observer.own_steps(key)
            if own and result.coverage:
                for path in result.coverage.files:  # whatever made the report, it is about these versions
                    own[-1].add(Use.STAT, path)
                if result.coverage.ambiguous:
                    own[-1].give_up("its report has an ambiguous path")
            others = observer.steps if self._share_state else observer.depended_on(key)
            steps, left = [*(each for each in others if each not in own), *own], _left(own)
            stored, seconds = SuiteResults((result,)).dumps(), result.tests.seconds
            unknown = self._records.keep(
                key, self._plan_of(suite), steps, stored, seconds, left=left, beside=everyones - left
            )
            if unknown:
                self._workspace.log(f"{suite.title} cannot be reused later: {unknown}.")

    def _audit(self, suite: Suite) -> None:
        """A suite that fails though nothing in its record has changed depends on something else."""
        record = self._records.find(suite.key, self._plan_of(suite), self._snapshot, audit=True)
        if isinstance(record, Record):
            self.notes.append(
                f"{suite.title} passed at {record.sha[:7]}, and nothing that it read there has changed. It "
                "may depend on the time, on chance or on a new release of a package. It is not reused until "
                "it passes again; `tests.reuse: false` turns reuse off."
            )

    def _plan_of(self, suite: Suite) -> object:
        """Which other suites there are decides what this one leaves to them."""
        needs_downloads = suite.needs.toolchains or suite.needs.services
        return (
            replace(suite, reason=""),
            [(each.key, each.runner) for each in self._plan.suites],
            self._inputs.policy.coverage,
            self._options.strip_prefixes,
            self._records.machine.downloaded() if needs_downloads else None,
            self._snapshot.has_submodules and self._records.machine.for_fork,
        )


def _stored_result(record: Record, suite: Suite) -> SuiteResult | None:
    try:
        [result] = SuiteResults.loads(record.result).suites
    except MergewardError:
        return None
    return replace(result, tests=replace(result.tests, suite=suite, reused_from=record.sha))


def _left(steps: Iterable[Footprint]) -> set[str]:
    return {path for step in steps for path in step.left}


def _are_entangled(steps: Collection[Footprint], spared: Collection[Record]) -> bool:
    """Whether a suite, run or spared, might have found other files if all had run in one checkout."""
    left = _left(steps)
    missing = {path for record in spared for path in record.left} - left
    return any(step.is_incomplete or step.looked_for(missing) for step in steps) or any(
        record.would_notice(left) for record in spared
    )


def _may_be_our_fault(ran: SuiteResults) -> bool:
    """Retries are not traced, so a test that failed in each has another cause."""
    return bool(ran.stopped) or any(
        not each.is_clean and set(each.tests.recurrences.values()) != {Recurrence.ALWAYS}
        for each in ran.suites
    )
