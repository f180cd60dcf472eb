"""Questions about a node that every grammar answers in the same way."""

from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from mergeward_core.project.languages.operators import Operators


def text_of(node: Node | None) -> str:
    """It encodes back to the same bytes."""
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def parts_of(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def unwrapped(node: Node) -> Node:
    """Without parentheses or `await`, and out of a list that holds only it."""
    while node.type in ("parenthesized_expression", "expression_list", "await", "await_expression"):
        if len(parts := parts_of(node)) != 1:
            break
        node = parts[0]
    return node


def operation(node: Node, operators: Operators) -> tuple[Node, Node, Node] | None:
    """The left operand, the operator and the right operand. Of a chained comparison, the last three."""
    if node.type not in operators.binary.split():
        return None
    children = [child for child in node.children if not child.is_extra]
    return (children[-3], children[-2], children[-1]) if len(children) >= 3 else None


def condition_of(node: Node, operators: Operators) -> Node | None:
    where = operators.conditions.get(node.type)
    if where is None:
        return None
    found = node.child_by_field_name(where) if isinstance(where, str) else parts_of(node)[where]
    return unwrapped(found) if found else None


def statements_of(body: Node | None) -> list[Node]:
    """Those of a block. A body without braces is its own one statement."""
    found = [body] if body else []
    while len(found) == 1 and found[0].type in ("block", "statement_block", "statement_list", "else_clause"):
        found = parts_of(found[0])
    return found


def branch_of(choice: Node) -> list[Node]:
    """The statements that run where its condition holds. Empty if it has no such branch."""
    return statements_of(choice.child_by_field_name("consequence"))


def around(node: Node) -> Node:
    """The nearest node around it, parentheses aside."""
    return next(each for each in outward(node.parent) if each.type != "parenthesized_expression")


def is_negated(node: Node) -> bool:
    return node.child_count == 2 and node.children[0].type in ("not", "!")


def enclosing_logic(node: Node, operators: Operators) -> list[Node]:
    """The nodes around it that belong to the same logical expression, from the innermost."""

    def is_logic(each: Node) -> bool:
        found = operation(each, operators)
        return (
            bool(found and found[1].type in operators.connectives)
            or is_negated(each)
            or unwrapped(each) != each
        )

    return list(takewhile(is_logic, outward(node.parent)))


def owner_of(node: Node, operators: Operators) -> Node:
    """The node that takes the answer of the logical expression that this one is part of."""
    return [node, *enclosing_logic(node, operators)][-1].parent or node


def outward(node: Node | None) -> Iterator[Node]:
    """The node, and then each of those around it."""
    while node:
        yield node
        node = node.parent
