"""A codecov.yml as the text of the equal policy, with all that has no equal named."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, get_args

from pydantic import TypeAdapter

from mergeward_core.base.errors import ConfigError
from mergeward_core.policy.codecov.paths import gitignore_patterns
from mergeward_core.policy.codecov.statuses import Status, StatusKind, gating_keys, is_advisory
from mergeward_core.policy.document import Document, read_document
from mergeward_core.policy.layer import POLICY_FILE_LIMIT, Layer
from mergeward_core.policy.schema import validate
from mergeward_core.policy.threshold import parse_threshold

_SWITCH = TypeAdapter(bool)


@dataclass(frozen=True)
class Translation:
    content: dict[str, Any]  # as .mergeward.yml would hold it
    layer: Layer
    left_out: tuple[str, ...]


def translate(name: str, data: bytes, excluded: Sequence[str] = ()) -> Translation:
    """`excluded` is the operator's `coverage.exclude`, which Codecov's `ignore` adds to."""
    settings = read_document(name, data, POLICY_FILE_LIMIT).content or {}
    if not isinstance(settings, dict):
        raise ConfigError(f"{name}: the file must be a mapping of `key: value` lines")
    reader = _Reader()
    coverage = reader.coverage_policy(settings, excluded)
    content = {"coverage": coverage} if coverage else {}
    return Translation(content, validate(Layer, Document(name, content, {})), tuple(reader.left_out))


@dataclass
class _Component:
    paths: list[str]
    statuses: list[Status] = field(default_factory=list)


class _Reader:
    """It takes each key that it understands out of its mapping, so what remains is not carried over."""

    def __init__(self) -> None:
        self.left_out: dict[str, None] = {}
        self.whole: list[Status] = []
        self.components: dict[str, _Component] = {}

    def coverage_policy(self, settings: dict[str, Any], excluded: Sequence[str]) -> dict[str, Any]:
        coverage = self.mapping(settings.pop("coverage", None), "coverage")
        ignored = self.ignored(
            [*_listed(settings.pop("ignore", None)), *_listed(coverage.pop("ignore", None))]
        )
        self.read_statuses(coverage.pop("status", None))
        self.read_components(self.mapping(settings.pop("component_management", None), "component_management"))
        self.leave(coverage, "coverage.")
        self.leave(settings, "")
        for statuses in (self.whole, *(each.statuses for each in self.components.values())):
            if len({it.target is None for it in statuses if it.kind == "project" and it.enabled}) > 1:
                self.left_out["a project status's fixed target, beside one with auto"] = None
        advisory = is_advisory(self.whole, [it for each in self.components.values() for it in each.statuses])
        components = [
            {
                "name": name,
                "paths": each.paths,
                **gating_keys(each.statuses, advisory=advisory, is_component=True),
            }
            for name, each in self.components.items()
        ]
        keys = {
            "mode": "advisory" if advisory else None,
            **gating_keys(self.whole, advisory=advisory),
            "exclude": ignored and [*excluded, *ignored],
            "components": components,
        }
        return {key: value for key, value in keys.items() if value}

    def ignored(self, written: list[Any]) -> list[str]:
        usable = [each for each in written if self.patterns([each], "ignore", negations=False)]
        return gitignore_patterns(usable) if usable else []

    def patterns(self, written: list[Any], place: str, *, negations: bool = True) -> list[str]:
        """Empty unless every one has an equal."""
        try:
            for each in written:
                if not isinstance(each, str) or (each.startswith("!") and not negations):
                    raise ValueError(f"{str(each)[:60]!r} is not a path")
            return gitignore_patterns(written)
        except ValueError as error:
            self.left_out[f"{place} ({error})"] = None
            return []

    def read_statuses(self, written: Any) -> None:
        if isinstance(written, str):
            written = (
                dict.fromkeys(get_args(StatusKind), written)
                if not self.is_on(written, "coverage.status")
                else {}
            )
        section = self.mapping(written, "coverage.status")
        for kind in get_args(StatusKind):
            for name, place, rules in self.named_statuses(section.pop(kind, None), f"coverage.status.{kind}"):
                paths = _listed(rules.pop("paths", None))
                if not (status := self.status(kind, rules, place)):
                    continue
                if not paths:
                    self.whole.append(status)
                elif status.enabled:
                    self.add_component(name, paths, [status], place)
        self.leave(section, "coverage.status.")

    def named_statuses(self, written: Any, place: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
        if isinstance(written, str):
            yield "default", place, {"enabled": written}
            return
        for name, rules in self.mapping(written, place).items():
            if not isinstance(rules, str):
                yield name, f"{place}.{name}", self.mapping(rules, f"{place}.{name}")
            elif name != "informational" and _switch(rules) is not None:
                yield name, f"{place}.{name}", {"enabled": rules}
            else:
                self.left_out[f"{place}.{name} (it belongs under a status's name, such as default)"] = None

    def status(self, kind: StatusKind, rules: dict[str, Any], place: str) -> Status | None:
        if rules.pop("flags", None):
            self.left_out[f"{place} (it judges flagged uploads)"] = None
            return None
        target = rules.pop("target", None)
        is_auto = target is None or str(target).lower() == "auto"
        if is_auto and target and kind == "patch":
            self.left_out[f"{place}.target (auto)"] = None
        status = Status(
            kind,
            self.is_on(rules.pop("enabled", None) or "true", f"{place}.enabled"),
            self.is_on(
                rules.pop("informational", None) or "false", f"{place}.informational", otherwise=False
            ),
            None if is_auto else self.percentage(target, f"{place}.target"),
            self.percentage(rules.pop("threshold", None) or "0", f"{place}.threshold") or Decimal(0),
        )
        self.leave(rules, f"{place}.")
        return status

    def read_components(self, section: dict[str, Any]) -> None:
        defaults = self.mapping(section.pop("default_rules", None), "component_management.default_rules")
        for written in _listed(section.pop("individual_components", None)):
            rules = defaults | self.mapping(written, "component_management.individual_components")
            identity, name = rules.pop("component_id", None), rules.pop("name", None)
            name = str(name or identity or "component")
            place = f"component {name}"
            if not (paths := _listed(rules.pop("paths", None))):
                self.left_out[f"{place} (it has no paths)"] = None
                continue
            statuses = []
            for entry in _listed(rules.pop("statuses", None)):
                status = self.mapping(entry, f"{place}: statuses")
                kind: Any = status.pop("type", None) or "project"
                if kind in get_args(StatusKind):
                    statuses.append(self.status(kind, status, f"{place}: {kind}"))
                else:
                    self.left_out[f"{place}: {kind}"] = None
            self.add_component(name, paths, list(filter(None, statuses)), place)
            self.leave(rules, f"{place}: ")
        self.leave(section, "component_management.")

    def add_component(self, name: str, written: list[Any], statuses: list[Status], place: str) -> None:
        if not (paths := self.patterns(written, place)):
            return
        component = self.components.setdefault(" ".join(name.split())[:64], _Component(paths))
        if component.paths == paths:
            component.statuses += statuses
        else:
            self.left_out[f"{place} (its name is taken by other paths)"] = None

    def mapping(self, written: Any, place: str) -> dict[str, Any]:
        """A copy, since an alias may share it."""
        if isinstance(written, dict):
            return dict(written)
        if written is not None:
            self.left_out[f"{place} (not a mapping)"] = None
        return {}

    def is_on(self, written: Any, place: str, *, otherwise: bool = True) -> bool:
        if (value := _switch(written)) is None:
            self.left_out[f"{place} (neither true nor false)"] = None
        return otherwise if value is None else value

    def percentage(self, written: Any, place: str) -> Decimal | None:
        try:  # to Codecov, 0.5 is half a percent
            return parse_threshold(f"{str(written).strip().removesuffix('%')}%")
        except ValueError:
            self.left_out[f"{place} (not a percentage)"] = None
            return None

    def leave(self, rest: dict[str, Any], prefix: str) -> None:
        self.left_out |= dict.fromkeys(f"{prefix}{key}" for key, value in rest.items() if value is not None)


def _switch(written: Any) -> bool | None:
    try:
        return _SWITCH.validate_python(written)
    except ValueError:
        return None


def _listed(written: Any) -> list[Any]:
    return written if isinstance(written, list) else [] if written is None else [written]
