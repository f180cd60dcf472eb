"""One layer of policy: the keys that a file sets, laid over what came before."""

from collections.abc import Set
from dataclasses import fields, replace
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from mergeward_core.policy.document import read_document
from mergeward_core.policy.model import (
    ECOSYSTEMS,
    TOOLCHAINS,
    Component,
    CoveragePolicy,
    CustomLinter,
    FailOn,
    Mode,
    MutationPolicy,
    Policy,
    QualityPolicy,
    QuarantinedTest,
    TestsPolicy,
)
from mergeward_core.policy.patterns import check_negations, gitignore_pattern
from mergeward_core.policy.schema import Items, Keys, Seconds, Section, Text, matching, one_of, validate
from mergeward_core.policy.threshold import parse_points, parse_threshold

POLICY_FILE_LIMIT = 64 * 1024
MAX_COMPONENTS = 200
MAX_SHARDS = 32
SECTIONS = {
    "tests": TestsPolicy,
    "coverage": CoveragePolicy,
    "quality": QualityPolicy,
    "mutation": MutationPolicy,
}
TOP_KEYS = ("mode", "strict")  # those outside any section
POLICY_KEYS = (
    *TOP_KEYS,
    *(f"{name}.{field.name}" for name, kind in SECTIONS.items() for field in fields(kind)),
)


def _inside_checkout(pattern: str) -> str:
    if pattern.startswith("/") or ".." in pattern.split("/"):
        raise ValueError(f"{pattern[:60]!r} must lie inside the repository, relative to its root")
    return pattern


def _distinct(items: tuple[Any, ...]) -> tuple[Any, ...]:
    seen = set()
    for item in items:
        name = item if isinstance(item, str) else item.name
        if name in seen:
            raise ValueError(f"{name!r} is listed twice")
        seen.add(name)
    return items


def _not_empty(patterns: tuple[str, ...]) -> tuple[str, ...]:
    if not patterns:
        raise ValueError("must list at least one pattern")
    return patterns


def _few(components: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(components) > MAX_COMPONENTS:
        raise ValueError(f"lists more than {MAX_COMPONENTS}, which is the limit")
    return components


Patterns = Annotated[
    Items[Annotated[Text, AfterValidator(gitignore_pattern)]], AfterValidator(check_negations)
]
Name = Annotated[str, matching(r"\S.{0,63}", "a name of one line and at most 64 characters")]
Percentage = Annotated[Decimal, BeforeValidator(lambda value: parse_threshold(str(value)))]
Points = Annotated[Decimal, BeforeValidator(lambda value: parse_points(str(value)))]
UploadName = Annotated[
    str, matching(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", "a name of letters, digits, ., _ and -")
]
VariableName = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "the name of an environment variable")]
Version = Annotated[str, matching(r"[\w.*<>=!~^|,/+ -]{1,100}", "a version, such as 22 or 3.12")]
ModeName = Annotated[Mode, one_of(*get_args(Mode))]
Image = Annotated[str, matching(r"\w[\w./:@-]{0,199}", "an image, such as postgres:16 or redis")]


def _day(value: object) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"{str(value)[:60]!r} is not a date, such as 2030-01-31") from None


def _shards(value: object) -> int | str:
    word = str(value).strip().lower()
    if word not in ("auto", *map(str, range(1, MAX_SHARDS + 1))):
        raise ValueError(f"{word[:60]!r} is not auto or a number from 1 to {MAX_SHARDS}")
    return word if word == "auto" else int(word)


class QuarantineEntry(Section):
    test: Text
    reason: Annotated[Text, Field(max_length=500)]
    until: Annotated[date, BeforeValidator(_day)]


class TestsLayer(Section):
    enabled: bool | None = None
    quarantine: Items[QuarantineEntry] = ()
    toolchains: Keys[dict[Annotated[str, one_of(*TOOLCHAINS)], Version]] = Field(default_factory=dict)
    services: Annotated[Items[Image], AfterValidator(_distinct)] = ()
    env: Keys[dict[VariableName, str]] = Field(default_factory=dict)
    before: Text | None = None
    reuse: bool = True
    shards: Annotated[int | Literal["auto"], BeforeValidator(_shards)] = 1


class ComponentEntry(Section):
    name: Name
    paths: Annotated[Patterns, AfterValidator(_not_empty)]
    threshold: Percentage | None = None
    branches: Percentage | None = None
    max_drop: Points | None = None
    max_drop_below: Percentage | None = None


class CoverageLayer(Section):
    enabled: bool = CoveragePolicy.enabled
    threshold: Percentage = CoveragePolicy.threshold
    min_lines: Annotated[int, Field(ge=0)] = CoveragePolicy.min_lines
    exclude: Patterns = ()
    ecosystems: Annotated[Items[Annotated[str, one_of(*ECOSYSTEMS)]], AfterValidator(_distinct)] = ()
    setup: Text | None = None
    command: Text | None = None
    reports: Items[Annotated[Text, AfterValidator(_inside_checkout)]] = ()
    timeout: Seconds = CoveragePolicy.timeout
    uploads: Annotated[Items[UploadName], AfterValidator(_distinct)] = ()
    include: Patterns = ()
    mode: ModeName = Policy.mode
    branches: Percentage | None = None
    max_drop: Points | None = None
    max_drop_below: Percentage | None = None
    components: Annotated[Items[ComponentEntry], AfterValidator(_distinct), AfterValidator(_few)] = ()


class LinterEntry(Section):
    name: Name
    command: Text


class QualityLayer(Section):
    enabled: bool = QualityPolicy.enabled
    fail_on: Annotated[FailOn, one_of(*get_args(FailOn))] = QualityPolicy.fail_on
    linters: Annotated[Items[LinterEntry], AfterValidator(_distinct)] = ()


class MutationLayer(Section):
    enabled: bool = MutationPolicy.enabled


class Layer(Section):
    mode: ModeName = Policy.mode
    strict: bool = Policy.strict
    tests: Keys[TestsLayer] = Field(default_factory=TestsLayer)
    coverage: Keys[CoverageLayer] = Field(default_factory=CoverageLayer)
    quality: Keys[QualityLayer] = Field(default_factory=QualityLayer)
    mutation: Keys[MutationLayer] = Field(default_factory=MutationLayer)

    def settings(self) -> dict[str, Any]:
        """Only what the file sets, by dotted key."""
        found = {key: getattr(self, key) for key in TOP_KEYS if key in self.model_fields_set}
        found |= {
            f"{name}.{key}": tuple(sorted(value.items())) if isinstance(value, dict) else value
            for name, section in self
            if name in SECTIONS
            for key, value in section
            if key in section.model_fields_set
        }
        if "tests.quarantine" in found:
            found["tests.quarantine"] = tuple(QuarantinedTest(**dict(e)) for e in self.tests.quarantine)
        if "coverage.components" in found:
            found["coverage.components"] = tuple(Component(**dict(e)) for e in self.coverage.components)
        if "quality.linters" in found:
            found["quality.linters"] = tuple(CustomLinter(e.name, e.command) for e in self.quality.linters)
        return found

    def over(self, policy: Policy, locked: Set[str] = frozenset()) -> Policy:
        """A locked key is ignored, with a note. An error would also block the change that removes it."""
        for dotted, value in self.settings().items():
            name, _, key = dotted.rpartition(".")
            section: Any = getattr(policy, name) if name else policy
            if dotted not in locked:
                edited = replace(section, **{key: value})
                policy = replace(policy, **{name: edited}) if name else edited
            elif value != getattr(section, key):
                note = f"The operator has locked {dotted}, so the repository's own value is not used."
                policy = replace(policy, notes=(*policy.notes, note))
        return policy

    def as_repository_policy(self, operator: Policy, locked: Set[str]) -> Policy:
        """Advisory mode would get round every lock, so it leaves locked gates and org checks enforced."""
        policy = self.over(operator, locked)
        guarded = [
            name for name in SECTIONS if any(key == "mode" or key.startswith(f"{name}.") for key in locked)
        ]
        kept = [
            kind
            for kind in (*guarded, "script")
            if policy.is_advisory(kind) and not operator.is_advisory(kind)
        ]
        notes = (f"The operator's locks keep the {kind} gate enforced." for kind in kept if kind in guarded)
        return replace(policy, enforced=tuple(kept), notes=(*policy.notes, *notes))


def parse_layer(name: str, data: bytes) -> Layer:
    return validate(Layer, read_document(name, data, POLICY_FILE_LIMIT))
