"""Tests that the merge base has and the head has lost."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from mergeward_core.base.text import decode, readable
from mergeward_core.diff.change import Change, FileChange
from mergeward_core.findings.lines import normalise_line
from mergeward_core.findings.result import Weakening
from mergeward_core.project.classify import is_test
from mergeward_core.project.defined_tests import (
    TestDefinition,
    conventions_of,
    defined_tests,
    has_collected_name,
)
from mergeward_core.project.languages import language_for


def deleted_tests(change: Change) -> Iterator[Weakening]:
    """A test that moved to another file, or only changed its name, is not deleted."""
    lost: dict[FileChange, list[TestDefinition]] = {}
    gained: list[TestDefinition] = []
    for file in change.files:
        before = defined_tests(change.base, file.old_path)
        after = [] if _switched_off(file) else defined_tests(change.head, file.path)
        gained += _not_among(after, Counter(map(_name, before)), _name)
        if missing := _not_among(before, Counter(map(_name, after)), _name):
            lost[file] = missing
    names, bodies = Counter(map(_name, gained)), Counter(filter(None, map(_body, gained)))
    for file, missing in lost.items():
        tests = _not_among(_not_among(missing, names, _name), bodies, _body)
        path = file.old_path or ""
        if tests and (file.path is None or _switched_off(file)):
            count = "1 test" if len(tests) == 1 else f"{len(tests)} tests"
            how = "deleted" if file.path is None else "renamed so that it no longer runs"
            yield Weakening("test deleted", path, 0, f"a file with {count}, {how}", at_base=True)
            continue
        for test in tests:
            name = readable(decode(test.name))
            yield Weakening("test deleted", path, test.line, name, at_base=True)
    for file in change.files:
        if file.old_path and file.path is None and _is_test_in_other_language(file.old_path):
            yield Weakening("test deleted", file.old_path, 0, "a test file, deleted", at_base=True)
        elif file.path and is_test(file.path):
            yield from _renamed_classes(file.path, file)


def _renamed_classes(path: str, file: FileChange) -> Iterator[Weakening]:
    header = conventions_of(path).collected_class
    for hunk in file.hunks if header else ():
        if len(hunk.removed) != len(hunk.added):
            continue
        for line, texts in enumerate(zip(hunk.removed, hunk.added, strict=True), hunk.new_start):
            old, new = (re.match(header, text) for text in texts)
            if old and new and old["prefix"] and not new["prefix"]:
                what = f"{decode(old['name'])}, renamed so that it no longer runs"
                yield Weakening("test skipped", path, line, readable(what))


def _switched_off(file: FileChange) -> bool:
    """Whether the file was renamed so that its runner no longer collects it."""
    if not file.old_path or not file.path or not has_collected_name(file.old_path):
        return False
    folder = conventions_of(file.path).collected_folder
    return not has_collected_name(file.path) and not (folder and folder in file.path)


def _is_test_in_other_language(path: str) -> bool:
    """Whether it is a test file in which single tests cannot be told apart."""
    language = language_for(path)
    return language is not None and not language.tests.definition and is_test(path)


def _not_among(
    tests: list[TestDefinition], others: Counter[bytes], key: Callable[[TestDefinition], bytes]
) -> list[TestDefinition]:
    """Each of `others` accounts for one test, and is used up."""
    rest = []
    for test in tests:
        if others[key(test)] > 0:
            others[key(test)] -= 1
        else:
            rest.append(test)
    return rest


def _name(test: TestDefinition) -> bytes:
    return test.name


def _body(test: TestDefinition) -> bytes:
    """How it starts, which identifies a renamed test."""
    return b"".join(map(normalise_line, test.body))
