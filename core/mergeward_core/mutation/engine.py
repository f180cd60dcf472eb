"""Finds the faults that can be made in some lines of a file, with the operators of its language."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Set
from itertools import takewhile
from typing import NamedTuple

from tree_sitter import Node

from mergeward_core.base.text import encodable
from mergeward_core.mutation.equivalence import Equivalence
from mergeward_core.mutation.mutant import Edit, Mutant, Operator, Probes, marker
from mergeward_core.mutation.nodes import (
    branch_of,
    condition_of,
    operation,
    outward,
    parts_of,
    text_of,
    unwrapped,
)
from mergeward_core.mutation.probing import probes_of_constant, probes_of_operation
from mergeward_core.mutation.skipping import Skipping
from mergeward_core.project.languages.operators import BOUNDARIES, Operators
from mergeward_core.project.syntax.source import Source

_LONGEST_LINE = 300
_LONGEST_QUOTE = 60
_MAX_DEPTH = 100
_NAME = re.compile(rb"(?<![\w.])\w++")
_NEUTRAL_OPERANDS = {"+": "0", "-": "0", "*": "1", "/": "1", "//": "1"}
_BRANCHING = ("if_statement", "elif_clause")
_CHOOSING = ("conditional_expression", "ternary_expression")


class _Fault(NamedTuple):
    operator: Operator
    words: str
    edit: Edit


def mutants_in(source: Source, lines: Set[int], missing: Set[int] = frozenset()) -> list[Mutant]:
    """The likeliest fault of each line that has one. `missing` are the file's lines that no test ran."""
    operators = source.language.operators if source.language else None
    if not (operators and lines and source.root and source.outline.is_parsed):
        return []
    best: dict[int, Mutant] = {}
    for mutant in _Engine(source, source.root, operators, lines, missing).mutants():
        if mutant.line not in best or mutant.operator < best[mutant.line].operator:
            best[mutant.line] = mutant
    return [best[line] for line in sorted(best)]


class _Engine:
    def __init__(
        self, source: Source, root: Node, operators: Operators, lines: Set[int], missing: Set[int]
    ) -> None:
        self._source, self._root, self._operators, self._missing = source, root, operators, missing
        self._lines = sorted(line for line in lines if len(source.lines[line]) <= _LONGEST_LINE)
        self._skipping = Skipping(source, operators)
        kinds = source.syntax.kinds
        self._functions = f"{kinds['definition']} {kinds['function']}".split()
        self._equivalence = Equivalence(root, operators, self._functions)
        self._blocks = kinds["block"].split()
        self._first_uses: dict[Node, dict[bytes, int]] = {}  # by function, the offset of each name

    def mutants(self) -> Iterator[Mutant]:
        """Only inside functions: what runs on import is constants and wiring, and no one test runs it."""
        waiting: list[tuple[Node, Node | None, int]] = [(self._root, None, 0)]
        while waiting:
            node, function, depth = waiting.pop()
            if depth > _MAX_DEPTH or not self._touches(node.start_byte, node.end_byte):
                continue
            if self._skipping.skips(node):
                continue
            children = parts_of(node)
            if node.type in self._functions:
                function, children = node, list(filter(None, [node.child_by_field_name("body")]))
            elif (condition := condition_of(node, self._operators)) and self._skipping.skips_condition(
                condition
            ):
                children = [each for each in children if unwrapped(each) != condition]
            elif function:
                yield from filter(
                    None, (self._mutant(each, node, function) for each in self._faults(node, function))
                )
            waiting += ((child, function, depth + 1) for child in reversed(children))

    def _touches(self, start: int, end: int) -> bool:
        at = bisect_left(self._lines, self._source.line_of(start))
        return at < len(self._lines) and self._lines[at] <= self._source.line_of(end)

    def _mutant(self, fault: _Fault, node: Node, function: Node) -> Mutant | None:
        """A fault stays within one line, so that it shows as a diff of two."""
        (start, end, _), path = fault.edit, self._source.path
        line = self._source.line_of(start)
        if line != self._source.line_of(end) or not self._touches(start, end):
            return None
        tripwire = self._tripwire(condition_of(node, self._operators) or node, function, marker(path, line))
        span = function.start_byte, function.end_byte
        probes = self._probes(fault.operator, node, marker(path, line))
        mutant = Mutant(path, line, fault.operator, fault.words, fault.edit, tripwire, span, probes)
        return mutant if tripwire else None

    def _probes(self, operator: Operator, node: Node, text: str) -> Probes | None:
        """None for a branch that is switched off: that tests run it and pass without it is the gap itself."""
        if operator in (Operator.BOUNDARY, Operator.DROPPED_OPERAND):
            return probes_of_operation(node, self._operators, text)
        condition = condition_of(node, self._operators)
        if condition and node.type in _CHOOSING:
            return probes_of_constant(condition, self._telling_value(node, condition), self._operators, text)
        return None

    def _faults(self, node: Node, function: Node) -> Iterator[_Fault]:
        if found := operation(node, self._operators):
            yield from self._of_operation(node, *found)
        if condition := condition_of(node, self._operators):
            yield from self._of_condition(node, condition)
        if node.type.endswith("_statement"):
            yield from self._of_statement(node, function)

    def _of_operation(self, node: Node, left: Node, sign: Node, right: Node) -> Iterator[_Fault]:
        operators = self._operators
        if sign.type in operators.connectives:
            if not (self._skipping.skips_operand(right) or self._equivalence.of_operand(node, sign, right)):
                yield self._without_operand(node, left, sign, right)
            return
        tables = {
            Operator.BOUNDARY: {} if self._equivalence.of_boundary(node, left, right) else BOUNDARIES,
            Operator.NEGATION: operators.negations,
            Operator.ARITHMETIC: (
                {}
                if _NEUTRAL_OPERANDS.get(sign.type.removesuffix("=")) == text_of(right)
                else operators.arithmetic
            ),
        }
        for operator, table in tables.items():
            if other := table.get(sign.type):
                yield _Fault(operator, f"`{sign.type}` becomes `{other}`", _replacing(sign, other))

    def _without_operand(self, node: Node, left: Node, sign: Node, right: Node) -> _Fault:
        operators, words = self._operators, f"{_quoted(right)} is ignored"
        is_one_line = self._source.line_of(left.end_byte) == self._source.line_of(node.end_byte)
        if is_one_line and not operators.rejects_unused:
            return _Fault(Operator.DROPPED_OPERAND, words, Edit(left.end_byte, node.end_byte, ""))
        constant = self._constant(right, sign.type == operators.conjunction)
        text = f"({constant})" if operators.rejects_unused else constant
        return _Fault(Operator.DROPPED_OPERAND, words, _replacing(right, text))

    def _of_condition(self, node: Node, condition: Node) -> Iterator[_Fault]:
        if node.type in self._operators.loops.split() or text_of(condition).lower() in ("true", "false"):
            return
        if self._equivalence.of_condition(node):
            return
        value = self._telling_value(node, condition)
        words = f"{_quoted(condition)} is always {'true' if value else 'false'}"
        yield _Fault(
            Operator.CONSTANT_CONDITION, words, _replacing(condition, self._constant(condition, value))
        )

    def _telling_value(self, node: Node, condition: Node) -> bool:
        """A branch is switched off, since taking it needlessly is mostly harmless."""
        if node.type not in _BRANCHING:  # an expression, or a comprehension's filter
            return text_of(parts_of(node)[-1]) not in ("None", "null", "undefined")
        if not (body := branch_of(node)):
            return False
        # That would change nothing where it only saves time, or the coverage report shows that it never runs.
        never_runs = self._source.line_of(body[0].start_byte) in self._missing
        return never_runs or self._equivalence.is_shortcut(condition, body[-1])

    def _constant(self, node: Node, value: bool) -> str:
        operators = self._operators
        constant = operators.true if value else operators.false
        if not operators.rejects_unused:
            return constant
        return f"{constant} {operators.disjunctions[0] if value else operators.conjunction} ({text_of(node)})"

    def _of_statement(self, node: Node, function: Node) -> Iterator[_Fault]:
        operators, parts = self._operators, parts_of(node)
        if node.type == "return_statement" and parts:
            value = parts_of(parts[0])[-1] if parts[0].type == "expression_list" else parts[0]
            if (other := operators.other_result(value)) not in (None, text_of(value)):
                words = f"`{other}` is returned in place of {_quoted(value)}"
                yield _Fault(Operator.CHANGED_RETURN, words, _replacing(value, str(other)))
            return
        inner = unwrapped(parts[0]) if node.type == "expression_statement" else node
        if inner.type in operators.calls.split():
            words = f"the call of {_quoted(inner.child_by_field_name('function') or inner)} is removed"
        elif inner.type in operators.assignments.split() and not self._declares(inner, function):
            words = f"the assignment to {_quoted(parts_of(inner)[0])} is removed"
        else:
            return
        can_remove = node.parent and (node.parent.type in self._blocks or not operators.rejects_unused)
        is_idle = self._equivalence.fills_cache(inner) or self._equivalence.starts_field(inner, function)
        if can_remove and not is_idle:
            yield _Fault(
                Operator.REMOVED_STATEMENT,
                words,
                _replacing(node, operators.removed.replace("{}", text_of(node))),
            )

    def _declares(self, assignment: Node, function: Node) -> bool:
        """Without a variable's first assignment any test fails, whether or not it asserts something."""
        target = parts_of(assignment)[0]
        if not self._operators.declares_by_assigning or target.type in ("attribute", "subscript"):
            return False
        if function not in self._first_uses:
            names = _NAME.finditer(self._source.code, function.start_byte, function.end_byte)
            self._first_uses[function] = {name[0]: name.start() for name in reversed(list(names))}
        return self._first_uses[function].get(target.text or b"", target.start_byte) >= target.start_byte

    def _tripwire(self, node: Node, function: Node, text: str) -> tuple[Edit, ...]:
        """At the innermost condition, value or simple statement that holds the node."""
        operators = self._operators
        for each in takewhile(lambda each: each != function, outward(node)):
            parent = each.parent
            assert parent
            field = "body" if parent == function else operators.values.get(parent.type)
            is_value = field and parent.child_by_field_name(field) == each
            if each.type.endswith(("_statement", "_declaration")):
                if parent.type in self._blocks or not operators.rejects_unused:
                    return _around(each, operators.tripwire_statement, text)
            elif is_value or condition_of(parent, operators) == unwrapped(each):
                return _around(unwrapped(each), operators.tripwire_expression, text)
        return ()


def _replacing(node: Node, text: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, text)


def _around(node: Node, template: str, text: str) -> tuple[Edit, ...]:
    """Two insertions, so that tripwires can nest."""
    before, _, after = template.replace("{marker}", text).partition("{}")
    return Edit(node.start_byte, node.start_byte, before), Edit(node.end_byte, node.end_byte, after)


def _quoted(node: Node) -> str:
    text = encodable(" ".join(text_of(node).replace("`", "'").split()))
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[: _LONGEST_QUOTE - 1]}…`"
