"""What planning and evaluating hand back. All of it is plain data, so it can leave a process."""

from dataclasses import dataclass, field, replace

from mergeward_checks.gates.cache import CacheWrite
from mergeward_core.coverage.result import Ratio
from mergeward_core.render.listing import Excerpts
from mergeward_core.results.cases import SuiteCases
from mergeward_core.results.parts import Part
from mergeward_core.verdict import Gate, Result


@dataclass(frozen=True)
class PlannedGate:
    gate: Gate
    tentative: bool = False  # only its evaluation can tell whether it applies
    needs_uploads: bool = False  # the policy has the repository's own CI measure it


@dataclass(frozen=True)
class Evaluation:
    """A gate's result, and what the caller may store with it."""

    result: Result | None = None  # None where the gate does not apply, or is waiting
    awaiting: tuple[str, ...] = ()  # uploads that have not come yet
    deadline: float | None = None  # when to evaluate again if they do not come
    parts: tuple[Part, ...] = ()  # to run first, side by side
    cache_writes: tuple[CacheWrite, ...] = ()
    excerpts: Excerpts = field(default_factory=dict)  # source lines for the run's page
    branch_total: Ratio | None = None  # for the branch's history of coverage
    measured_sha: str = ""  # the commit whose coverage the cache has, for the explorer
    # Every attempt at the head's tests, in order, for the branch's history. Empty where none was run.
    test_cases: tuple[SuiteCases, ...] = ()
    tree_id: str = ""  # that they ran on, where a branch is measured

    def applied_to(self, gate: Gate) -> Gate | None:
        """None where the gate turned out not to apply."""
        return (
            replace(gate, result=self.result, awaiting=self.awaiting, failed_so_far=())
            if self.result or self.awaiting
            else None
        )
