"""Code that nobody would test, and faults that plainly change nothing."""

import re

from tree_sitter import Node

from mergeward_core.base.text import decode
from mergeward_core.mutation.nodes import (
    condition_of,
    operation,
    outward,
    parts_of,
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
# No input lands exactly on a boundary that a clock or one of these functions gives.
_INEXACT = re.compile(
    r"\b(?:[mM]ath\.(?i:log\w*|exp|sqrt|random)|random\.random|time\.(?:time|monotonic|perf_counter|Since)"
    r"|(?:Date|performance)\.now)\("
)
_LONGEST_CALLEE = _LONGEST_COMPARISON = 200
_STORED = re.compile(r"(?P<cache>[\w.#]{1,200})(?:\[.{1,200}\] = |\.set\(.{1,200}, )(?P<value>\w{1,200})\)?")
_PRESENT = re.compile(r"([\w.]{1,200}) (?:is not|!==?) (?:None|null|undefined|nil)")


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
        return self._only_reports(node)

    def skips_condition(self, condition: Node) -> bool:
        """One about the platform has the same answer in every test, as has one whose branch is excluded."""
        pattern = self._operators.skipped_conditions
        body = statements_of(_around(condition).child_by_field_name("consequence"))
        first = decode(self._source.lines[self._source.line_of(body[0].start_byte)]) if len(body) == 1 else ""
        is_excluded = self._excluding and re.search(self._excluding, first)
        return bool(is_excluded or (pattern and re.search(pattern, text_of(condition))))

    def skips_boundary(self, comparison: Node, left: Node, right: Node) -> bool:
        is_inexact = bool(_INEXACT.search(text_of(comparison)[:_LONGEST_COMPARISON]))
        return (
            is_inexact or self._keeps_result(comparison, left, right) or self._bounds_loop(comparison, right)
        )

    def _keeps_result(self, comparison: Node, left: Node, right: Node) -> bool:
        """Whether it picks the greater or smaller operand, so that either will do where they are equal."""
        operands = {text_of(left), text_of(right)}
        choice = _around(comparison)
        if condition_of(choice, self._operators) != comparison:
            return False
        if {text_of(unwrapped(part)) for part in parts_of(choice)} >= operands:  # a conditional expression
            return True
        body = statements_of(choice.child_by_field_name("consequence"))
        if len(body) != 1:
            return False
        parts = parts_of(body[0])
        if body[0].type == "return_statement":
            others = statements_of(choice.child_by_field_name("alternative") or choice.next_named_sibling)
            returned = (parts_of(each) for each in [*body, *others] if each.type == "return_statement")
            return {text_of(part) for values in returned for part in values} == operands
        assignment = parts[0] if body[0].type == "expression_statement" else body[0]
        is_plain = any(child.type == "=" for child in assignment.children)
        return is_plain and {text_of(part) for part in parts_of(assignment)} == operands

    def _bounds_loop(self, comparison: Node, right: Node) -> bool:
        """JavaScript reads `undefined` past an array's end, which mostly changes nothing."""
        return _around(comparison).type in self._operators.loops.split() and text_of(right).endswith(
            ".length"
        )

    def is_shortcut(self, condition: Node, last: Node) -> bool:
        """Whether a guard returns the value that it asks about, or one from a cache."""
        values = parts_of(last) if last.type == "return_statement" else []
        returned = re.match(r"([\w.#]++)(?:$|\[)", text_of(values[0])) if values else None
        is_constant = bool(values) and values[0].type in ("true", "false")
        return bool(returned and not is_constant and _uses(returned[1], text_of(condition)))

    def fills_cache(self, statement: Node) -> bool:
        """As the last of `x = cache.get(key)`, `if not x:` and `cache[key] = x`, which only saves time."""
        stored = _STORED.fullmatch(text_of(statement))
        guards = (each for each in outward(statement) if each.type == "if_statement")
        if not (stored and (guard := next(guards, None))):
            return False
        lookup = rf"(?<![\w.]){stored['value']} = {re.escape(stored['cache'])}(?:\.get\(|\[)"
        return bool(re.search(lookup, text_of(guard.prev_named_sibling)))

    def skips_operand(self, node: Node, operand: Node) -> bool:
        """Text or an error as a fallback is a message. An empty one, `|| []`, is for the type checker."""
        is_error = operand.type == "new_expression" and self._is_skipped_call(operand)
        if is_error or operand.type in self._strings or text_of(operand) in ("[]", "{}", "()"):
            return True
        is_loop = _around(node).type in self._operators.loops.split()
        if is_loop and _PRESENT.fullmatch(text_of(operand)):  # the loop mostly ends before the chain does
            return True
        return self._guards_later_operand(node) or self._passes_absence_on(node, operand)

    def _guards_later_operand(self, node: Node) -> bool:
        """In `a and b and c`, `b` mostly makes it safe to ask `c`, or follows from `a`."""
        inner, outer = (operation(each, self._operators) for each in (node, node.parent or node))
        if not inner or inner[1].type != self._operators.conjunction:
            return False
        return (
            outer[0] == node and outer[1].type == inner[1].type if outer else _only_asks_more(_around(node))
        )

    def _passes_absence_on(self, conjunction: Node, operand: Node) -> bool:
        """Whether the operand keeps None from a call, where None mostly stands for the default."""
        present = _PRESENT.fullmatch(text_of(operand))
        choice = _around(conjunction)
        if not present or condition_of(choice, self._operators) != conjunction:
            return False
        body = text_of(choice.child_by_field_name("consequence"))
        uses = _uses(present[1], body)
        return bool(uses) and all(
            body[: use.start()].endswith(("(", ", ", "=")) and body.startswith((")", ","), use.end())
            for use in uses
        )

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


def _around(node: Node) -> Node:
    return next(each for each in outward(node.parent) if each.type != "parenthesized_expression")


def _only_asks_more(choice: Node) -> bool:
    """Whether it is an `if` that holds nothing but another `if`, and perhaps variables for that."""
    *before, last = statements_of(choice.child_by_field_name("consequence")) or [choice]
    is_nested = (
        last != choice and last.type == "if_statement" and not choice.child_by_field_name("alternative")
    )
    return is_nested and all(each.type.endswith("_declaration") for each in before)


def _uses(name: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(rf"(?<![\w.]){re.escape(name)}(?!\w)", text))
