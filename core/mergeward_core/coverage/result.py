"""What the coverage gate found."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal, Self

from mergeward_core.base.errors import Problem
from mergeward_core.base.outcome import Outcome, PlaceMap
from mergeward_core.coverage.branches import Branches
from mergeward_core.results.plan import Plan, Timing

Status = Literal["measured", "unmeasured", "test", "excluded", "other"]
_GREY = (Outcome.NOTHING, Outcome.UNPROVEN)


@dataclass(frozen=True)
class Ratio:
    covered: int = 0
    total: int = 0

    @property
    def percent(self) -> str | None:
        """Rounded down, as in "66.6%" or "25%". None where there is nothing to count."""
        if not self.total:
            return None
        whole, tenth = divmod(self.covered * 1000 // self.total, 10)
        return f"{whole}.{tenth}%" if tenth else f"{whole}%"


@dataclass(frozen=True)
class BranchLine:
    line: int
    taken: int
    total: int

    @property
    def label(self) -> str:
        return Branches(self.taken, self.total).label


@dataclass(frozen=True)
class FileResult:
    """One changed file. The line numbers are the changed lines that count, in order."""

    path: str
    status: Status
    covered: tuple[int, ...] = ()
    missing: tuple[int, ...] = ()
    spared: tuple[int, ...] = ()  # moved or only re-spaced, so not charged
    rule: str = ""  # why the file has this status
    # Changed lines that nothing measured: their language has no report, a mark of this change hides them,
    # or the report cannot tell them from the code around them.
    unproven: tuple[int, ...] = ()
    branches: tuple[BranchLine, ...] = ()  # of the changed lines, in order

    @property
    def partial(self) -> tuple[BranchLine, ...]:
        """The lines that ran and have a branch that was not taken. They still count as covered."""
        if not self.branches:
            return ()
        ran = dict.fromkeys(self.covered, 1) | dict.fromkeys(self.missing, 0)
        return tuple(one for one in self.branches if one.taken < one.total and ran.get(one.line, one.taken))

    def relocated(self, places: PlaceMap) -> Self:
        return replace(
            self,
            path=places.path(self.path),
            covered=_relocated(places, self.path, self.covered),
            missing=_relocated(places, self.path, self.missing),
            spared=_relocated(places, self.path, self.spared),
            unproven=_relocated(places, self.path, self.unproven),
            branches=tuple(replace(one, line=places.line(self.path, one.line)) for one in self.branches),
        )


@dataclass(frozen=True)
class LostCoverage:
    """Lines that the change did not touch, covered at the merge base and no longer."""

    path: str
    lines: tuple[int, ...]


@dataclass(frozen=True)
class CoverageResult:
    outcome: Outcome
    threshold: Decimal = Decimal(80)
    patch: Ratio | None = None  # None on a branch, and where nothing was measured
    total: Ratio | None = None  # None where nothing was measured: a broken run is never 0%
    base_total: Ratio | None = None  # at the merge base, where that is known
    ungated: str = ""  # why the threshold was not applied, where it was not
    files: tuple[FileResult, ...] = ()
    lost: tuple[LostCoverage, ...] = ()
    unmeasured_languages: tuple[str, ...] = ()  # changed source in languages that no report measures
    notes: tuple[str, ...] = ()
    problem: Problem | None = None  # set when the outcome is ERROR
    plan: Plan | None = None
    timings: tuple[Timing, ...] = ()
    # Were the marks that the change adds not honoured. Set only where the change would then fail.
    patch_without_marks: Ratio | None = None
    patch_branches: Ratio | None = None  # None where no report measured branches
    total_branches: Ratio | None = None
    tag: Literal["coverage"] = "coverage"

    @property
    def problems(self) -> tuple[Problem, ...]:
        return (self.problem,) if self.problem else ()

    @property
    def has_no_suite(self) -> bool:
        return self.total is None and self.problem is None and self.outcome in _GREY

    @property
    def spared(self) -> int:
        return sum(len(file.spared) for file in self.files)

    def relocated(self, places: PlaceMap) -> Self:
        lost = (
            LostCoverage(places.path(each.path), _relocated(places, each.path, each.lines))
            for each in self.lost
        )
        return replace(self, files=tuple(file.relocated(places) for file in self.files), lost=tuple(lost))


def _relocated(places: PlaceMap, path: str, lines: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(places.line(path, line) for line in lines)
