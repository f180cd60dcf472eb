"""Makes the edits that show whether a survivor in a condition is probably equivalent to the original."""

import re

from tree_sitter import Node

from mergeward_core.mutation.mutant import Edit, Probes
from mergeward_core.mutation.nodes import enclosing_logic, operation, owner_of, text_of
from mergeward_core.project.languages.operators import Operators

_MAY_HAVE_EFFECT = re.compile(r"(?<!\blen)\(|\+\+|--|<-|\b(?:await|yield)\b")


def probes_of_operation(node: Node, operators: Operators, marker: str) -> Probes | None:
    """For a comparison whose boundary moves, or a logical operation that loses its right operand."""
    found = operation(node, operators)
    if not (found and _is_last_asked(node, operators)):
        return None
    left, sign, right = found
    either, both = operators.disjunctions[0], operators.conjunction
    if sign.type == both or (sign.type == either and owner_of(node, operators).type in operators.conditions):
        return probes_of_constant(right, sign.type == both, operators, marker)
    if sign.type in operators.connectives or _MAY_HAVE_EFFECT.search(text_of(node)):
        return None  # a fallback value is no condition, and a boundary's operands are evaluated twice
    at_boundary = f"({text_of(left)}) == ({text_of(right)}) {both} {_error(operators, marker)}"
    return _probes(node, f"{at_boundary} {either} ({text_of(node)})", operators)


def probes_of_constant(condition: Node, value: bool, operators: Operators, marker: str) -> Probes:
    """For a condition that is replaced with the value."""
    sign = operators.disjunctions[0] if value else operators.conjunction
    return _probes(condition, f"({text_of(condition)}) {sign} {_error(operators, marker)}", operators)


def _error(operators: Operators, marker: str) -> str:
    return operators.tripwire_expression.replace("{marker}", marker).replace("{}", operators.true)


def _probes(asked: Node, where_it_differs: str, operators: Operators) -> Probes:
    texts = where_it_differs, f"{operators.negation}({text_of(asked)})"
    return Probes(*(Edit(asked.start_byte, asked.end_byte, f"({text})") for text in texts))


def _is_last_asked(node: Node, operators: Operators) -> bool:
    """Otherwise a later operand may overrule it, and the tests then say nothing about the fault."""
    joined = filter(None, (operation(each, operators) for each in enclosing_logic(node, operators)))
    return all(right.start_byte <= node.start_byte for _, _, right in joined)
