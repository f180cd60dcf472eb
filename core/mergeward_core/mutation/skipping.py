"""Code that nobody would test."""

import re

from tree_sitter import Node

from mergeward_core.base.text import decode
from mergeward_core.mutation.nodes import (
    around,
    branch_of,
    operation,
    statements_of,
    text_of,
    unwrapped,
)
from mergeward_core.project.languages.operators import Operators
from mergeward_core.project.syntax.source import Source

_LOGGING = (
    r"(?i)(?:^|[._#])(?:log|logs|logger|logging|console|warnings|metrics|statsd|tracer|span)(?:\(\))?\??\."
    r"|(?:^|[._#])(?:log|debug|trace|warn|warning|deprecat\w+|sleep)(?:f|ln)?$"
    r"|(?:^|[._#])(?:log|warn)(?!_?(?:in|out|on|off)$)(?:_|(?-i:[A-Z]))\w{0,200}+$|\w(?:_w|(?-i:W))arning$"
)
_LONGEST_CALLEE = 200


class Skipping:
    """For one file."""

    def __init__(self, source: Source, operators: Operators) -> None:
        self._operators, kinds = operators, source.syntax.kinds
        self._source = source
        self._excluding = source.language.marks.ignore_comment if source.language else ""
        self._strings = set(kinds.get("text", "").split())
        self._kinds = self._strings | set(
            f"{operators.skipped} {kinds.get('type', '')} {kinds.get('attribute', '')}".split()
        )

    def skips(self, node: Node) -> bool:
        """Whether nothing in it is mutated."""
        if node.type in self._kinds or self._is_skipped_call(node) or self._is_message(node):
            return True
        name = node.child_by_field_name("name") if node.child_by_field_name("body") else None
        if name and re.fullmatch(self._operators.skipped_functions, text_of(name)):
            return True
        return self._only_reports(node) or self._compares_platform(node)

    def skips_condition(self, condition: Node) -> bool:
        """One about the platform has the same answer in every test, as has one whose branch is excluded."""
        pattern = self._operators.skipped_conditions
        body = branch_of(around(condition))
        first = decode(self._source.lines[self._source.line_of(body[0].start_byte)]) if len(body) == 1 else ""
        is_excluded = self._excluding and re.search(self._excluding, first)
        return bool(is_excluded or (pattern and re.search(pattern, text_of(condition))))

    def skips_operand(self, operand: Node) -> bool:
        """Text or an error as a fallback is a message. An empty one, `|| []`, is for the type checker."""
        is_error = operand.type == "new_expression" and self._is_skipped_call(operand)
        is_fallback = is_error or operand.type in self._strings or text_of(operand) in ("[]", "{}", "()")
        return is_fallback or self._asks_platform(operand)

    def _compares_platform(self, node: Node) -> bool:
        found = operation(node, self._operators)
        return bool(found and found[1].type not in self._operators.connectives and self._asks_platform(node))

    def _asks_platform(self, node: Node) -> bool:
        pattern = self._operators.skipped_conditions
        return bool(pattern and re.match(pattern, text_of(node)))

    def _is_skipped_call(self, node: Node) -> bool:
        if node.type == "expression_statement":
            node = unwrapped(node.named_children[0])
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        if not callee or callee.end_byte - callee.start_byte > _LONGEST_CALLEE:
            return False
        name, own = text_of(callee), self._operators.skipped_calls
        is_logarithm = name.lower() in ("math.log", "np.log", "numpy.log", "torch.log")
        return not is_logarithm and bool(re.search(_LOGGING, name) or (own and re.search(own, name)))

    def _is_message(self, node: Node) -> bool:
        """Text that is joined or formatted with an operator."""
        found = operation(node, self._operators)
        if not found or found[1].type not in ("+", "%", "*"):
            return False
        return any(unwrapped(each).type in self._strings for each in (found[0], found[2])) or (
            found[1].type == "+" and self._starts_with_text(found[0])
        )

    def _starts_with_text(self, node: Node) -> bool:
        while (found := operation(node, self._operators)) and found[1].type == "+":
            if found[2].type in self._strings:
                return True
            node = found[0]
        return node.type in self._strings

    def _only_reports(self, node: Node) -> bool:
        """An `if` whose branches do nothing but log."""
        body = node.child_by_field_name("consequence")
        if not body or not node.type.endswith("_statement"):
            return False
        branches = [body, *node.children_by_field_name("alternative")]
        return all(self._is_skipped_call(each) for branch in branches for each in statements_of(branch))
