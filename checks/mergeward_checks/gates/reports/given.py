"""Coverage and findings from the files that a command was given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from mergeward_checks.gates.inputs import Inputs, Measured
from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.reports import Report
from mergeward_core.findings.result import QualityResult

if TYPE_CHECKING:
    from mergeward_core.findings.formats.report import LintReport


@dataclass(frozen=True)
class GivenReports:
    measurement: Measurement = field(default_factory=Measurement)
    sarif: "Sequence[LintReport]" = ()  # of the head; with any, no linter runs
    base_sarif: "Sequence[LintReport]" = ()
    results: Sequence[Report] = ()  # JUnit or TRX
    baseline: Coverage | None = None  # the merge base's

    uploads = ()

    @property
    def may_hold_findings(self) -> bool:
        return bool(self.sarif)

    @property
    def may_hold_tests(self) -> bool:
        return bool(self.results)

    def measure(self, inputs: Inputs) -> Measured:
        if not self.results:
            return Measured(self.measurement)
        # Slow to import, and `mergeward coverage` needs neither.
        from mergeward_checks.gates.reports.results_files import read_results, with_results

        suite = read_results("the given files", self.results, inputs.head, str(inputs.git.root))
        unknown = "Given results cannot be compared with the merge base."
        return with_results(Measured(self.measurement), inputs, [suite], [], unknown)

    def findings(self, inputs: Inputs, lint: Callable[[], QualityResult | None]) -> QualityResult | None:
        # `mergeward coverage` needs neither.
        from mergeward_core.findings.formats.report import UNREADABLE
        from mergeward_core.findings.gate import judge_reports

        if not (self.sarif and (change := inputs.change)):
            return lint()
        fail_on, root = inputs.policy.quality.fail_on, str(inputs.git.root)
        result = judge_reports(change, self.sarif, self.base_sarif, fail_on=fail_on, root=root)
        # Naming a file that is no lint report is wrong usage, whatever `fail_on` says.
        is_unreadable = any(problem.title == UNREADABLE for problem in result.problems)
        return replace(result, outcome=Outcome.ERROR) if is_unreadable else result
