"""Which functions a call may reach, and which calls may reach a function, by name and by imports."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cache, cached_property

from mergeward_core.base.text import decode
from mergeward_core.project.classify import is_test
from mergeward_core.project.languages import family_of
from mergeward_core.project.syntax.flow import Call, calls_in, words
from mergeward_core.project.syntax.outline import Function, Statement
from mergeward_core.project.syntax.source import Source

MAX_SEARCHED = 500  # files in which one file's callers, or its callees, are looked for
_IMPORTED = rb"""["'](?:[^"'\s]{0,200}/)?([\w-]++)[\w.-]*+/?["']"""  # the last name in a quoted path
_BOUND = r"(?<![\w$])([\w$]++) (?::?=|:|: [^=]{1,200} =) (?:async )?(?:function |func |\(|<|[\w$]++ =>)"


def name_of(function: Function) -> str:
    """What its calls say. It is empty for a callback."""
    head = function.head
    if head is None:
        return ""
    if function.is_definition:
        return head.parent.name if head.name == "constructor" and head.parent else head.name
    code = words(head)[:400]
    is_bound = head.first == function.first and (found := re.search(_BOUND, code))
    return found[1] if is_bound and found and "(" not in code[: found.start()] else ""


class CallGraph:
    """A file is read only if it may be related, and parsed only if it has the name."""

    def __init__(self, open_file: Callable[[str], Source], paths: Set[str], measured: Set[str]) -> None:
        self._open, self._paths, self._measured = open_file, paths, measured
        self._imported = cache(self._read_imported)
        self._reached = cache(self._find_reached)
        self._reaching = cache(self._find_reaching)
        self._functions = cache(self._read_functions)
        self._calls = cache(self._read_calls)
        self.callees = cache(self._find_callees)

    def _find_callees(self, path: str, call: Call) -> Sequence[tuple[str, Function]]:
        found = []
        for each in (path, *self._reached(path)):
            if call.name.encode() in self._open(each).content:
                found += [(each, function) for function in self._functions(each).get(call.name, ())]
            if found and each == path and not call.is_member:
                break
        return found

    def callers(self, path: str, name: str) -> Iterator[tuple[str, Statement]]:
        """Tests come first."""
        for each in self._reaching(path):
            if name.encode() in self._open(each).content:
                yield from ((each, statement) for statement in self._calls(each).get(name, ()))

    def _find_reached(self, path: str) -> list[str]:
        by_name, family = self._measured_by_name, family_of(path)
        found = {each for name in self._imported(path) for each in by_name.get(name, ())}
        return _nearest(path, [each for each in found if each != path and family_of(each) == family])

    def _find_reaching(self, path: str) -> list[str]:
        near = _nearest(path, self._by_family[family_of(path)])
        names = _names(path)
        related = [each for each in near if each == path or not names.isdisjoint(self._imported(each))]
        return sorted(related, key=lambda each: not is_test(each))

    def _read_imported(self, path: str) -> set[str]:
        """With its own folder's name, where a folder's files need not import one another."""
        source = self._open(path)
        names = set(map(decode, re.findall(_IMPORTED, source.content)))
        is_package = source.language and source.language.tests.exports
        return names | {f"{posixpath.dirname(path)}/"} if is_package else names

    def _read_functions(self, path: str) -> dict[str, list[Function]]:
        found = defaultdict(list)
        for function in self._open(path).outline.functions:
            found[name_of(function)].append(function)
        return found

    def _read_calls(self, path: str) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        for statement in self._open(path).statements:
            for name in {call.name for call in calls_in(words(statement))} - {statement.name}:
                found[name].append(statement)
        return found

    @cached_property
    def _measured_by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._measured:
            for name in _names(path):
                found[name].append(path)
        return found

    @cached_property
    def _by_family(self) -> dict[str | None, list[str]]:
        found = defaultdict(list)
        for path in self._paths:
            if path in self._measured or is_test(path):
                found[family_of(path)].append(path)
        return found


def _names(path: str) -> set[str]:
    """By which a file is imported: its own, or its folder's as a package or through an index."""
    folder, name = posixpath.split(path)
    return {name.partition(".")[0], posixpath.basename(folder), f"{folder}/"}


def _nearest(path: str, others: list[str]) -> list[str]:
    """Those named after it, then those that share most of its path."""
    stem = posixpath.basename(path).partition(".")[0]

    def distance(other: str) -> tuple[bool, int, str]:
        return stem not in other.rpartition("/")[2], -len(posixpath.commonprefix([path, other])), other

    return sorted(others, key=distance)[:MAX_SEARCHED]
