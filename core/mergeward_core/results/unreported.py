"""Finds the tests in a tree that results files do not list. Such a file cannot say that its run stopped."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from mergeward_core.base.text import decode
from mergeward_core.project.classify import is_sample_or_vendored
from mergeward_core.project.defined_tests import defined_tests, has_collected_name
from mergeward_core.project.tree import Tree
from mergeward_core.results.cases import TestCase, without_ordinal

_NAMED = 5
_Words = tuple[str, ...]


class DefinedTest(NamedTuple):
    path: str
    name: _Words


class Unreported(NamedTuple):
    every: set[DefinedTest]
    suspects: set[DefinedTest]  # those in a file with no result, or whose last result is a failure


def unreported(tree: Tree, cases: Iterable[TestCase]) -> Unreported:
    """A case stands for a test of its name. It need not name its file, since many runners do not."""
    defined = {
        path: [_words(decode(test.name)) for test in tests]
        for path in tree.paths
        if _may_be_collected(path) and (tests := defined_tests(tree, path))
    }
    names_in = {path: set(names) for path, names in defined.items()}
    failed: dict[str | None, dict[_Words, bool]] = defaultdict(dict)  # by file, where that is certain
    reached, unloaded = set(), set()
    for case in cases:
        path, names = case.place.path if case.place else "", set(_possible_names(case))
        reached.add(path)
        if own := names & names_in.get(path, set()):
            names = own
        elif case.outcome != "passed":  # as for a file that cannot be imported, or is skipped as a whole
            unloaded.add(path)
        known = failed[path if own else None]
        known.update({name: known.get(name, False) or case.outcome == "failed" for name in names})
    found = Unreported(set(), set())
    for path, in_order in defined.items():
        results = [failed[path].get(name, failed[None].get(name)) for name in in_order]
        missing = [
            DefinedTest(path, n) for n, result in zip(in_order, results, strict=True) if result is None
        ]
        found.every.update(missing)
        last = max((at for at, result in enumerate(results) if result is not None), default=None)
        if last is None and path not in reached:
            found.suspects.update(missing)
        elif last is not None and results[last] and path not in unloaded:
            found.suspects.update(DefinedTest(path, name) for name in in_order[last + 1 :])
    return found


def describe(tests: Collection[DefinedTest]) -> str:
    paths = sorted({test.path for test in tests})
    rest = f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else ""
    return f"A test failed, and the results lack tests of {', '.join(paths[:_NAMED])}{rest}."


def _may_be_collected(path: str) -> bool:
    """A Python helper may define a `test_client`, and is known from a test file only by its name."""
    is_helper = path.endswith(".py") and not (has_collected_name(path) or path.endswith("/tests.py"))
    return not (is_helper or is_sample_or_vendored(path.rpartition("/")[0]))


def _possible_names(case: TestCase) -> Iterator[_Words]:
    """Runners put groups before a title, and parameters or subtests after a function's name."""
    words = _words(" ".join(without_ordinal(case.id)[-1:]))
    yield from (words[start:] for start in range(len(words)))
    yield from ((word,) for word in words)


def _words(text: str) -> _Words:
    return tuple(re.findall(r"\w+", text))
