"""Which of a commit's files are the project's shipped source, and so count at all."""

from collections.abc import Callable, Sequence, Set

from mergeward_core.base.errors import ConfigError
from mergeward_core.coverage.result import Status
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.evidence.places import Places
from mergeward_core.project.evidence.tests import TestEvidence
from mergeward_core.project.evidence.unshipped import UnshippedEvidence
from mergeward_core.project.syntax.source import Source
from mergeward_core.project.tree import Tree


class Scope:
    """`ran` has the files in which the runner found tests."""

    def __init__(self, tree: Tree, policy: CoveragePolicy, ran: Set[str] = frozenset()) -> None:
        self.excluded_by = _matcher("exclude", policy.exclude)
        self.included_by = _matcher("include", policy.include)
        self.places = Places(tree)
        self.unshipped = UnshippedEvidence(self.places)
        self._tests = TestEvidence(self.places, ran)

    def left_out(self, source: Source) -> tuple[Status, str] | None:
        """The status and the evidence of a file that does not count."""
        is_included = self.included_by(source.path)
        if not is_included and (evidence := self._tests.of(source)):
            return "test", evidence
        if pattern := self.excluded_by(source.path):
            return "excluded", f"coverage.exclude has {pattern}"
        if not is_included and source.language and (evidence := self.unshipped.of(source)):
            return "excluded", evidence
        return None

    def counts(self, path: str) -> bool:
        """Quick enough for every file of a project: nothing is parsed, and few files are read."""
        if self.excluded_by(path):
            return False
        return not (self._tests.of_path(path) or self.unshipped.of_path(path)) or bool(self.included_by(path))


def _matcher(key: str, patterns: Sequence[str]) -> Callable[[str], str]:
    """It gives the pattern that a path matches, or ""."""
    if not patterns:
        return lambda path: ""
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        raise ConfigError(f"coverage.{key}: {error}") from error
    each = [(pattern, GitIgnoreSpec.from_lines([pattern])) for pattern in reversed(patterns)]

    def matching(path: str) -> str:
        return next((text for text, one in each if one.match_file(path)), "") if spec.match_file(path) else ""

    return matching
