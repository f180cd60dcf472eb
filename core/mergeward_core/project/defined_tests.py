"""The tests that a file defines, by its language's conventions."""

import re
from dataclasses import dataclass
from itertools import takewhile

from mergeward_core.project.classify import is_test
from mergeward_core.project.languages import language_for
from mergeward_core.project.languages.language import Tests
from mergeward_core.project.syntax.source import Source
from mergeward_core.project.tree import Tree

_BODY_LINES = 12


@dataclass(frozen=True)
class TestDefinition:
    name: bytes
    line: int
    body: tuple[bytes, ...]  # its first lines


def defined_tests(tree: Tree, path: str | None) -> list[TestDefinition]:
    if not path or path not in tree.paths:
        return []
    conventions = conventions_of(path)
    if not conventions.definition or not (conventions.inline or is_test(path)):
        return []
    source = Source(tree, path)
    content = b"\n".join(source.lines[1:])
    tests = []
    for match in re.finditer(conventions.definition, content, re.MULTILINE):
        if source.prose_at(source.line_of(match.start()), len(match[0]) - len(match[0].lstrip())):
            continue
        line = source.line_of(match.start(1))
        following = content[match.end() : match.end() + 2000].split(b"\n")[1:_BODY_LINES]
        body = tuple(takewhile(bytes.strip, following))
        tests.append(TestDefinition(match[1], line, body))
    return tests


def conventions_of(path: str) -> Tests:
    language = language_for(path)
    return language.tests if language else Tests()


def has_collected_name(path: str) -> bool:
    pattern = conventions_of(path).collected_path
    return bool(pattern) and re.search(pattern, path) is not None
