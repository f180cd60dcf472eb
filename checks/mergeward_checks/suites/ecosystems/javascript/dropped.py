"""The source files that c8 and Vitest leave out of a report because their names look like tests'."""

import re
from collections.abc import Iterable

from mergeward_core.project.evidence.places import Places
from mergeward_core.project.evidence.tests import TestEvidence
from mergeward_core.project.tree import Tree

_DROPPED_BY_NAME = re.compile(r"(?:-(?:test|spec|bench|benchmark)|(?:^|/)test-[^/]*)\.[cm]?[jt]sx?$")


def drops_source(tree: Tree, paths: Iterable[str]) -> bool:
    """Whether the tools' default exclusions may drop one that is no test, such as speed-test.js."""
    return not all(map(TestEvidence(Places(tree)).of_path, filter(_DROPPED_BY_NAME.search, paths)))
