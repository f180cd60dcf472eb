"""Spares a linter's run where nothing that it read has changed.

The linter is installed all the same, since one that is not pinned may have a new release at any time.
"""

from collections.abc import Sequence
from typing import Protocol

from mergeward_checks.linters.cache import dump_findings, load_findings
from mergeward_checks.linters.linter import Linter
from mergeward_checks.linters.overlay import Overlay
from mergeward_checks.workspace.observing import Observer
from mergeward_checks.workspace.protocol import Machine
from mergeward_core.findings.result import Finding
from mergeward_core.results.reuse.footprint import Footprint
from mergeward_core.results.reuse.record import Record
from mergeward_core.results.reuse.snapshot import About, Question, Snapshot
from mergeward_core.results.reuse.trace import Use


class RecordStore(Protocol):
    """`gates.records.Records` explains these."""

    @property
    def machine(self) -> Machine: ...

    def snapshot(self, sha: str) -> Snapshot: ...

    def find(self, name: object, plan: object, snapshot: Snapshot) -> Record | str: ...

    def is_costly(self, name: object) -> bool: ...

    def reused(self, name: object) -> None: ...

    def keep(
        self, name: object, plan: object, steps: Sequence[Footprint], result: bytes, seconds: float
    ) -> str: ...

    def failed(self, name: object) -> None: ...


class LintReuse:
    """For one linter on the head, in one workdir."""

    def __init__(self, records: RecordStore, linter: Linter, tree: Overlay) -> None:
        self._records, self._name = records, ("linter", linter.name)
        self._snapshot = records.snapshot(tree.sha).edited(tree.edits)
        traced = not records.is_costly(self._name)
        self.observer = Observer(self._snapshot, records.machine) if traced else Observer()

    @property
    def is_disturbed(self) -> bool:
        """Only its run counts, since an install that fails says so."""
        return any(step.disturbed for step in self.observer.steps[1:])

    def find(self, plan: object) -> tuple[Record, list[Finding]] | str:
        """Or why it must run."""
        record = self._records.find(self._name, plan, self._snapshot)
        if isinstance(record, str):
            return record
        if (findings := load_findings(record.result)) is None:
            return "its record cannot be read"
        self._records.reused(self._name)
        return record, findings

    def keep(self, plan: object, findings: Sequence[Finding], seconds: float) -> str:
        """Says why not, if it cannot be recorded."""
        steps = self.observer.steps
        if self.is_disturbed:
            steps[-1].give_up("a signal interrupted a traced call")
        if steps:  # each linter is given the whole tree
            steps[-1].questions.add(Question(About.NAMES_BELOW))
        for path in {finding.path for finding in findings if finding.path and steps}:
            steps[-1].add(Use.STAT, path)
        return self._records.keep(self._name, plan, steps, dump_findings(findings), seconds)

    def failed(self) -> None:
        self._records.failed(self._name)
