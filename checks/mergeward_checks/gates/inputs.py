"""What gates are planned and evaluated with: plain data, and narrow protocols for the rest.

All of it is synchronous. No field is a key, a token or a database handle.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from mergeward_checks.gates.cache import Cache, CacheWrite
from mergeward_checks.gates.history import BranchHistory
from mergeward_checks.git import Repository
from mergeward_core.base.errors import MergewardError
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.diff.change import Change
from mergeward_core.findings.result import QualityResult
from mergeward_core.policy.model import Policy
from mergeward_core.project.tree import Tree
from mergeward_core.results.parts import Part, Parts
from mergeward_core.results.result import FailedTest, TestsResult

if TYPE_CHECKING:  # `mergeward coverage` needs none of these, and must start quickly
    from mergeward_checks.workspace.protocol import Workdir, Workspace
    from mergeward_core.policy.definition import CheckDefinition
    from mergeward_core.verdict.relocation import Relocation


class Awaiting(MergewardError):
    """Uploads are missing. The gate is evaluated again when one comes, and at the deadline."""

    def __init__(self, names: tuple[str, ...], deadline: float) -> None:
        super().__init__(f"Waiting for {', '.join(names)}")
        self.names, self.deadline = names, deadline


class Divided(MergewardError):
    """The suites are to run as these parts. The gate is evaluated again with their outputs."""

    def __init__(self, parts: tuple[Part, ...]) -> None:
        super().__init__(f"Divided into {len(parts)} parts")
        self.parts = parts


class TestedMerge(NamedTuple):
    """GitHub's test merge of a pull request, which a workflow checks out by default."""

    change: Change  # what the pull request brings into the merge
    to_head: "Relocation"


class Measured(NamedTuple):
    measurement: Measurement
    cache_key: str | None = None  # what to store it under, if it is new
    merge: TestedMerge | None = None  # where it is of the test merge and not of the head
    tests: TestsResult | None = None  # None where that gate is off, or the reports hold no test results
    cache_writes: tuple[CacheWrite, ...] = ()  # of the test results


class Reports(Protocol):
    """Where test results, coverage and findings come from: running the suites, given files or uploads."""

    @property
    def uploads(self) -> tuple[str, ...]:
        """The names of the uploads to wait for."""

    @property
    def may_hold_findings(self) -> bool: ...

    @property
    def may_hold_tests(self) -> bool: ...

    def measure(self, inputs: "Inputs") -> Measured: ...

    def findings(self, inputs: "Inputs", lint: Callable[[], QualityResult | None]) -> QualityResult | None:
        """`lint` runs the repository's linters. None where there is neither a linter nor a report."""


class ScriptSession(NamedTuple):
    workdir: "Workdir"
    env: Mapping[str, str]


class ScriptHost(Protocol):
    """Provides an org check's scripts with a checkout and their environment."""

    @property
    def target_confirmed(self) -> bool:
        """Whether an earlier attempt already ran the target script."""

    def open_for_target(self) -> AbstractContextManager[ScriptSession]: ...

    def confirm_target(self) -> None:
        """Called once the check is known to apply, so that it can be shown while it runs."""

    def open_for_check(self) -> AbstractContextManager[ScriptSession]: ...


@dataclass(frozen=True)
class Inputs:
    git: Repository
    head_sha: str
    base_sha: str | None  # the base branch's tip; None where a branch is measured and no change is judged
    policy: Policy
    reports: Reports
    workspace: "Workspace | None" = None  # for linters; without one, none runs
    cache: Cache | None = None
    rerun: bool = False  # asked for by a person, so the head is measured again whatever the cache has
    ungated: Mapping[str, str] = field(default_factory=dict)  # by gate key, why it only reports
    with_excerpts: bool = False
    repository_name: str = ""  # owner/name
    org_checks: "Mapping[str, CheckDefinition]" = field(default_factory=dict)  # by slug
    scripts: ScriptHost | None = None
    history: BranchHistory | None = None  # None where there is no store
    on_failures: Callable[[Sequence[FailedTest]], None] | None = None  # told of tests as they fail
    parts: Parts | None = None  # None where the suites run in turn
    _measured: list[Measured] = field(default_factory=list, init=False, repr=False)

    @property
    def head(self) -> Tree:
        return self.git.tree(self.head_sha)

    @property
    def base(self) -> Tree:
        """The commit whose settings apply. On a branch it is the head."""
        return self.git.tree(self.base_sha or self.head_sha)

    @property
    def change(self) -> Change | None:
        """Diffed on first use, so a diff that is too large stops only the gates that need it."""
        return self.git.change(self.base_sha, self.head_sha) if self.base_sha else None

    def measured(self) -> Measured:
        """The suites run once, however many gates ask."""
        # Not a cached_property: in Python 3.11 its lock is shared by all instances, and so by all jobs.
        if not self._measured:
            self._measured.append(self.reports.measure(self))
        return self._measured[0]
