"""config.yaml: what the operator asks of every repository, and who may do what."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from mergeward_core.policy.document import read_document
from mergeward_core.policy.layer import POLICY_KEYS, SECTIONS, Layer, VariableName
from mergeward_core.policy.model import Policy
from mergeward_core.policy.schedule import Cron
from mergeward_core.policy.schema import (
    OPERATOR_FILE_LIMIT,
    Items,
    Keys,
    Section,
    matching,
    nearest,
    validate,
)

CONFIG_FILES = ("config.yaml", "config.yml")


def _lockable(key: str) -> str:
    known = (*SECTIONS, *POLICY_KEYS)
    if key not in known:
        raise ValueError(f"{key[:60]!r} is no policy key; the nearest valid key is {nearest(key, known)}")
    return key


def _not_a_regex(pattern: str) -> str:
    """A check's targets take `acme/.*`. Here it would match next to nothing, and lock nothing."""
    if pattern.endswith("/.*"):
        raise ValueError(f"this is a glob, not a regular expression: write {pattern[:-2]}*")
    return pattern


def _time_zone(name: str) -> str:
    zones = {zone.lower(): zone for zone in available_timezones()} | {"utc": "UTC"}
    if name.lower() not in zones:
        raise ValueError(f"{name[:60]!r} is no IANA time zone; the nearest is {zones[nearest(name, zones)]}")
    return zones[name.lower()]


Lowercase = Annotated[str, AfterValidator(lambda text: text.strip().lower())]
Login = Annotated[Lowercase, matching(r"[a-z0-9][a-z0-9_-]*", "a GitHub login")]
Lock = Annotated[Lowercase, AfterValidator(_lockable)]
NamePattern = Annotated[
    Lowercase,
    matching(r"\*|[\w*?-]+/[\w.*?-]+", "owner/name, with * for any text"),
    AfterValidator(_not_a_regex),
]
Branch = Annotated[
    str,
    matching(
        r"(?!refs/|[-/])(?!.*\.\.)[^\x00-\x20\x7f\xa0~^:?*\[\\]+", "a branch's exact name, such as release/2"
    ),
]


class RepositoryEntry(Section):
    match: Annotated[
        tuple[NamePattern, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ]
    branches: Items[Branch] = ()
    policy: Keys[Layer] = Field(default_factory=Layer)
    locked: Items[Lock] = ()
    variables: Keys[dict[VariableName, str]] = Field(default_factory=dict, repr=False)

    def matches(self, full_name: str) -> bool:
        return any(fnmatchcase(full_name.lower(), pattern) for pattern in self.match)


class WaiverRules(Section):
    allow_authors: bool = False
    forbid: Items[Lowercase] = ()  # a built-in gate or a check's slug


class OperatorConfig(Section):
    """Logins are held in lower case."""

    accounts: Items[Login] = ()  # none: the App's owner
    operators: Items[Login] = ()
    defaults: Keys[Layer] = Field(default_factory=Layer)
    locked: Items[Lock] = ()
    repositories: Items[RepositoryEntry] = ()
    waivers: Keys[WaiverRules] = Field(default_factory=WaiverRules)
    refresh_schedule: Cron = "0 */6 * * *"
    timezone: Annotated[str, AfterValidator(_time_zone)] = "UTC"

    def observed_branches(self, full_name: str, default_branch: str) -> tuple[str, ...]:
        listed = (branch for entry in self._entries(full_name) for branch in entry.branches)
        return tuple(dict.fromkeys((default_branch, *listed)))

    def variables_for(self, full_name: str) -> Mapping[str, str]:
        return {name: value for entry in self._entries(full_name) for name, value in entry.variables.items()}

    def policy_for(self, full_name: str) -> Policy:
        """The policy before the repository's own file."""
        policy = self.defaults.over(Policy())
        for entry in self._entries(full_name):
            policy = entry.policy.over(policy)
        return policy

    def locked_for(self, full_name: str) -> frozenset[str]:
        """Dotted keys. Locking a section locks each of its keys."""
        locks = {*self.locked, *(lock for entry in self._entries(full_name) for lock in entry.locked)}
        if "coverage.max_drop" in locks:  # or a floor of 0 would switch it off
            locks.add("coverage.max_drop_below")
        return frozenset(key for key in POLICY_KEYS if key in locks or key.partition(".")[0] in locks)

    def _entries(self, full_name: str) -> list[RepositoryEntry]:
        return [entry for entry in self.repositories if entry.matches(full_name)]


def parse_config(name: str, data: bytes) -> OperatorConfig:
    return validate(OperatorConfig, read_document(name, data, OPERATOR_FILE_LIMIT))
