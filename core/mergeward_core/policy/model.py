"""The policy that one repository is held to, with the built-in defaults."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

FailOn = Literal["none", "note", "warning", "error", "any"]
Mode = Literal["enforce", "advisory"]
ECOSYSTEMS = ("python", "javascript", "go", "rust", "maven", "gradle", "ruby", "php", "dotnet")
TOOLCHAINS = ("node", "python", "go", "rust", "java", "dotnet", "ruby", "php")


@dataclass(frozen=True)
class QuarantinedTest:
    test: str
    reason: str
    until: date  # its last day, in UTC


@dataclass(frozen=True)
class TestsPolicy:
    __test__ = False  # or pytest would collect it by its name

    toolchains: tuple[tuple[str, str], ...] = ()  # (name, version)
    services: tuple[str, ...] | None = None  # images; None for those of the project's workflow
    env: tuple[tuple[str, str], ...] = ()
    before: str | None = None
    enabled: bool | None = None  # None follows `coverage.enabled`
    quarantine: tuple[QuarantinedTest, ...] = ()
    reuse: bool = True
    shards: int | Literal["auto"] = 1


@dataclass(frozen=True)
class Component:
    """Its limits hold in addition to the repository's. None is no limit."""

    name: str
    paths: tuple[str, ...]  # gitignore patterns
    threshold: Decimal | None = None
    branches: Decimal | None = None
    max_drop: Decimal | None = None
    max_drop_below: Decimal | None = None


@dataclass(frozen=True)
class CoveragePolicy:
    enabled: bool = True
    threshold: Decimal = Decimal(80)
    min_lines: int = 0
    exclude: tuple[str, ...] = ()
    ecosystems: tuple[str, ...] = ()
    setup: str | None = None
    command: str | None = None
    reports: tuple[str, ...] = ()
    timeout: int = 1800
    uploads: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    mode: Mode | None = None  # None follows the policy's own
    branches: Decimal | None = None  # the percentage of changed branches that must be taken
    max_drop: Decimal | None = None  # the points by which the total may fall
    max_drop_below: Decimal | None = None  # a total that stays at this percentage may fall by any amount
    components: tuple[Component, ...] = ()

    @property
    def gates_a_drop(self) -> bool:
        return self.max_drop is not None or any(each.max_drop is not None for each in self.components)


@dataclass(frozen=True)
class CustomLinter:
    name: str
    command: str


@dataclass(frozen=True)
class QualityPolicy:
    enabled: bool = True
    fail_on: FailOn = "none"
    linters: tuple[CustomLinter, ...] = ()


@dataclass(frozen=True)
class MutationPolicy:
    enabled: bool = True


@dataclass(frozen=True)
class Policy:
    coverage: CoveragePolicy = CoveragePolicy()
    quality: QualityPolicy = QualityPolicy()
    strict: bool = False
    notes: tuple[str, ...] = ()  # plain text for the verdict: locked keys that the repository tried to set
    repaired_error: str = ""  # what is wrong with the base's policy file, where the change only repairs it
    tests: TestsPolicy = TestsPolicy()
    mutation: MutationPolicy = MutationPolicy()
    mode: Mode = "enforce"
    enforced: tuple[str, ...] = ()  # the kinds of gate that the repository may not make advisory

    def is_advisory(self, kind: str) -> bool:
        mode = self.coverage.mode if kind == "coverage" and self.coverage.mode else self.mode
        return mode == "advisory" and kind not in self.enforced

    @property
    def tests_enabled(self) -> bool:
        return self.coverage.enabled if self.tests.enabled is None else self.tests.enabled

    @property
    def requires_test_results(self) -> bool:
        """Uploads need not hold any, unless the policy asks for the tests gate by name."""
        return self.tests.enabled is True
