"""What the coverage gate found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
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

    @classmethod
    def sum(cls, ratios: Sequence["Ratio"]) -> Self:
        return cls(sum([each.covered for each in ratios]), sum([each.total for each in ratios]))

    def reaches(self, percentage: Decimal) -> bool:
        """Exactly. With nothing to count, it does."""
        return self.covered * 100 >= Fraction(percentage) * self.total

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


def patch_of(files: Iterable[FileResult]) -> Ratio:
    counts = [(len(file.covered), len(file.missing)) for file in files]
    return Ratio(sum(covered for covered, _ in counts), sum(map(sum, counts)))


def branches_of(files: Iterable[FileResult]) -> Ratio:
    lines = [line for file in files for line in file.branches]
    return Ratio(sum(line.taken for line in lines), sum(line.total for line in lines))


@dataclass(frozen=True)
class Drop:
    """The two totals as `max_drop` compares them, which may differ from those that the reports give."""

    before: Ratio
    after: Ratio

    @property
    def points(self) -> Fraction:
        """Negative for a rise."""
        before, after = self.before, self.after
        if not (before.total and after.total):
            return Fraction()
        return 100 * (Fraction(before.covered, before.total) - Fraction(after.covered, after.total))


@dataclass(frozen=True)
class Shortfall:
    """A limit that the change missed."""

    kind: Literal["lines", "branches", "total"]
    component: str  # "" for the repository's own limit
    limit: Decimal  # a percentage, or for the total, points
    reached: Ratio
    before: Ratio | None = None  # for the total


@dataclass(frozen=True)
class ComponentResult:
    name: str
    total: Ratio
    total_branches: Ratio | None = None
    # The rest is for a change.
    is_touched: bool = False
    patch: Ratio | None = None
    patch_branches: Ratio | None = None
    base_total: Ratio | None = None
    drop: Drop | None = None
    threshold: Decimal | None = None
    branch_threshold: Decimal | None = None
    max_drop: Decimal | None = None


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
    branch_threshold: Decimal | None = None
    max_drop: Decimal | None = None
    drop: Drop | None = None  # worked out only where it is gated
    components: tuple[ComponentResult, ...] = ()
    shortfalls: tuple[Shortfall, ...] = ()  # why it failed; results of earlier versions have none
    unchecked: tuple[Problem, ...] = ()  # why a limit could not be applied, which leaves it unproven
    tag: Literal["coverage"] = "coverage"

    @property
    def problems(self) -> tuple[Problem, ...]:
        return (self.problem,) if self.problem else ()

    @property
    def has_no_suite(self) -> bool:
        return self.total is None and self.problem is None and self.outcome in _GREY

    @property
    def touched_components(self) -> tuple[ComponentResult, ...]:
        """Those that the change edited, or made miss a limit."""
        failed = {each.component for each in self.shortfalls}
        return tuple(each for each in self.components if each.is_touched or each.name in failed)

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
