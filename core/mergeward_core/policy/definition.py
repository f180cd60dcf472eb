"""One of the organisation's checks, as its file in checks/ defines it."""

import posixpath
import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from mergeward_core.base.errors import ConfigError
from mergeward_core.policy.document import read_document
from mergeward_core.policy.schedule import Cron
from mergeward_core.policy.schema import (
    OPERATOR_FILE_LIMIT,
    Items,
    Seconds,
    Section,
    Text,
    matching,
    one_of,
    validate,
)

CHECK_SUFFIXES = (".yaml", ".yml")
# These name the built-in gates and the overall verdict, in Check Runs and in waivers.
RESERVED_SLUGS = ("tests", "coverage", "quality", "mutation", "mergeward")
SLUG = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    # Valid, but it matches no repository, so the check would never run and nobody would be told.
    if re.fullmatch(r"[\w-]+/\*", pattern):
        raise ValueError(f"{pattern!r} is a glob; as a regular expression, write {pattern[:-1]}.*")
    if re.fullmatch(r"\^?[\w|-]+\$?", pattern) or pattern.startswith(("/", "^/")):
        raise ValueError(f"{pattern[:60]!r} can match no repository; it must match all of owner/name")
    return pattern


FullName = Annotated[str, matching(r"[\w-]+/[\w.-]+", "a repository's owner/name")]
Title = Annotated[str, AfterValidator(str.strip), matching(r".{1,100}", "one line of 1 to 100 characters")]


class Targets(Section):
    list: Items[FullName] | None = None
    regex: Annotated[Text, AfterValidator(_regex)] | None = None
    script: Text | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = [kind for kind, value in self if value is not None]
        if len(given) != 1:
            raise ValueError(
                f"give exactly one of list, regex and script; found {' and '.join(given) or 'none'}"
            )
        return self

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name.lower() for name in self.list or ())


class CheckFile(Section):
    name: Title
    description: Annotated[str, AfterValidator(str.strip)] = ""
    targets: Targets
    script: Text
    schedule: Cron | None = None
    enabled: bool = True
    severity: Annotated[Literal["error", "warning"], one_of("error", "warning")] = "error"
    timeout: Seconds = 300


class CheckDefinition(CheckFile):
    slug: str

    def may_target(self, full_name: str) -> bool:
        """True for any target script, which has the last word in the repository's workdir."""
        if self.targets.regex is not None:
            return re.fullmatch(self.targets.regex, full_name, re.IGNORECASE) is not None
        return self.targets.script is not None or full_name.lower() in self.targets.names


def slug_of(path: str) -> str:
    slug = posixpath.splitext(posixpath.basename(path))[0].lower()
    if slug in RESERVED_SLUGS:
        raise ConfigError(
            f"{path}: the slug {slug!r} is reserved for a built-in check; rename the file, as to "
            f"org-{slug}.yaml, and use the new name in required checks and `waivers.forbid`"
        )
    if not SLUG.fullmatch(slug):
        raise ConfigError(
            f"{path}: the file's name is the check's slug, so it must start with a letter or digit "
            "and hold at most 64 letters, digits, ., _ and -"
        )
    return slug


def parse_check(path: str, data: bytes) -> CheckDefinition:
    slug = slug_of(path)
    written = validate(CheckFile, read_document(path, data, OPERATOR_FILE_LIMIT))
    return CheckDefinition(slug=slug, **dict(written))
