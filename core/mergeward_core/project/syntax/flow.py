"""The order in which a file's statements run, and what each one calls."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from mergeward_core.base.text import decode
from mergeward_core.project.syntax.outline import Function, Statement
from mergeward_core.project.syntax.source import Source

# The languages that have these words agree on them.
_CLAUSES = frozenset(("else", "elif", "elseif", "catch", "except", "finally", "case", "default"))
_CONDITIONS = frozenset(
    ("if", "elif", "elseif", "else", "guard", "for", "foreach", "while", "catch", "except")
)
_LEAVES = frozenset(("return", "throw", "raise", "panic", "break", "continue", "goto"))
_CHOICE = re.compile(r" (?:&&|\|\||\?\??|\?\.|and|or)=? ")
_CALL = re.compile(r"(\. )?(?<![\w$])([\w$]++) (?:< [^()]{0,200}> )?\(")


class Call(NamedTuple):
    name: str
    is_member: bool


def words(statement: Statement) -> str:
    """Its own tokens, with a space after each."""
    return decode(statement.spelling.replace(b"\1\0", b"").replace(b"\0\2", b"").replace(b"\0", b" ")) + " "


def keyword(statement: Statement) -> str:
    return decode(statement.spelling[:200].lstrip(b"\0\1").partition(b"\0")[0])


def leaves(statement: Statement) -> bool:
    return keyword(statement) in _LEAVES


def has_choice(statement: Statement) -> bool:
    """Whether an operator may skip part of it."""
    return _CHOICE.search(words(statement)) is not None


def calls_in(code: str) -> list[Call]:
    """`code` is from `words`. A keyword before a bracket is listed too, and names no function."""
    return [Call(name, bool(dot)) for dot, name in _CALL.findall(code)]


def around(statement: Statement) -> Iterator[Statement]:
    """The statements that hold it inside its function, innermost first."""
    outer = statement.parent
    while outer and outer.function is statement.function:
        yield outer
        outer = outer.parent


def is_conditional(statement: Statement, line: int) -> bool:
    """Whether it is directly in a condition, a loop or a handler on that line, and is none itself."""
    outer = next(around(statement), None)
    if not outer or keyword(outer) not in _CONDITIONS or keyword(statement) in _CONDITIONS | _CLAUSES:
        return False
    return any(line in outer.lines and keyword(outer) in _CONDITIONS for outer in around(statement))


class Flow:
    def __init__(self, source: Source) -> None:
        self._source = source

    def children(self, statement: Statement) -> Sequence[Statement]:
        """Those directly in it, or in its callbacks."""
        return self._children.get(statement, ())

    def is_compound(self, statement: Statement) -> bool:
        """Whether it has a block of its own, which is no function's or class's body."""
        inner = self.children(statement)
        return not statement.defines and any(each.function is statement.function for each in inner)

    def body(self, function: Function) -> Sequence[Statement]:
        """Its statements at any depth, without those of the functions in it."""
        return self._bodies.get(function, ())

    def previous(self, statement: Statement) -> Statement | None:
        return self._neighbours[0].get(statement)

    def next(self, statement: Statement) -> Statement | None:
        """In the same block."""
        return self._neighbours[1].get(statement)

    @cached_property
    def _children(self) -> dict[Statement | None, list[Statement]]:
        children = defaultdict(list)
        for statement in self._source.statements:
            children[statement.parent].append(statement)
        return children

    @cached_property
    def _bodies(self) -> dict[Function | None, list[Statement]]:
        bodies = defaultdict(list)
        for statement in self._source.statements:
            bodies[statement.function].append(statement)
        return bodies

    @cached_property
    def _neighbours(self) -> tuple[dict[Statement, Statement], dict[Statement, Statement]]:
        last: dict[object, Statement] = {}
        previous, following = {}, {}
        for statement in self._source.statements:
            is_hoisted = statement.defines == "function" and bool(statement.name)
            if statement.runs and statement.lines and not is_hoisted and keyword(statement) not in _CLAUSES:
                block = (statement.parent, statement.branch, statement.function)
                if before := last.get(block):
                    previous[statement], following[before] = before, statement
                last[block] = statement
        return previous, following
