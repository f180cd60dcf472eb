"""What will run for a commit, and why."""

from collections.abc import Iterable
from dataclasses import dataclass

from mergeward_core.results.recipe import NO_RECIPE, Recipe

SuiteKey = tuple[str, str]  # the ecosystem and folder, by which a suite is known across commits


@dataclass(frozen=True)
class Toolchain:
    name: str  # one of the policy's TOOLCHAINS
    version: str  # as the project wrote it: "22", "3.12.x", ">=20 <23", "lts/*", "stable"
    source: str  # where the fact came from, such as ".nvmrc"


@dataclass(frozen=True)
class Service:
    """A server that the tests use, as a workflow describes its container."""

    image: str  # such as "postgres:16-alpine"
    source: str
    host: str = ""  # its name in the workflow, by which the tests may reach it besides localhost
    env: tuple[tuple[str, str], ...] = ()  # the image's own variables, such as POSTGRES_USER
    ports: tuple[tuple[int, int], ...] = ()  # (published, the container's); none for the image's usual port
    sets_variables: bool = False  # whether commands get DATABASE_URL and the like


@dataclass(frozen=True)
class Variable:
    name: str
    value: str
    source: str


@dataclass(frozen=True)
class Needs:
    """What a suite's commands must find in place."""

    toolchains: tuple[Toolchain, ...] = ()
    services: tuple[Service, ...] = ()
    env: tuple[Variable, ...] = ()
    before: str = ""  # `tests.before`

    def describe(self) -> list[str]:
        """A line for each fact, with its source."""
        return [
            *(f"{each.name} {each.version} (from {each.source})" for each in self.toolchains),
            *(f"the service {each.image} (from {each.source})" for each in self.services),
            *(f"the variable {each.name} (from {each.source})" for each in self.env),
            *([f"`{self.before.strip()}` first (from tests.before)"] if self.before else []),
        ]


@dataclass(frozen=True)
class Suite:
    """One project's tests."""

    ecosystem: str  # a key of the ecosystem table, or "command" for `coverage.command`
    folder: str  # "" for the repository's root
    runner: str  # such as "pytest through uv"
    reason: str  # what was found, such as "pyproject.toml and tests/"
    needs: Needs = Needs()
    recipe: Recipe = NO_RECIPE

    @property
    def key(self) -> SuiteKey:
        return self.ecosystem, self.folder

    @property
    def title(self) -> str:
        return f"The {self.ecosystem} suite" + (f" in {self.folder}" if self.folder else "")


@dataclass(frozen=True)
class Plan:
    suites: tuple[Suite, ...] = ()  # none: no test suite at base or head
    notes: tuple[str, ...] = ()
    key: str = ""  # equal for two plans that would run the same commands on the same tree


@dataclass(frozen=True)
class Timing:
    step: str
    seconds: float
    overlaps: bool = False  # it ran beside a longer job


def time_spent(timings: Iterable[Timing]) -> float:
    """Of the time limit."""
    return sum(timing.seconds for timing in timings if not timing.overlaps)
