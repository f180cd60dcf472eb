"""Faults that change nothing, or seldom do. No test can catch those, so they would only be noise."""

import re
from functools import cached_property

from tree_sitter import Node

from mergeward_core.mutation.nodes import (
    around,
    branch_of,
    condition_of,
    is_negated,
    operation,
    outward,
    owner_of,
    parts_of,
    statements_of,
    text_of,
    unwrapped,
)
from mergeward_core.project.languages.operators import Operators

# No input lands exactly on a boundary that a clock, one of these functions or a reciprocal gives.
_INEXACT = re.compile(
    r"\b(?:[mM]ath\.(?i:log\w*|exp|sqrt|random)|random\.random|time\.(?:time|monotonic|perf_counter|Since)"
    r"|(?:Date|performance)\.now)\(|^1 / "
)
_LONGEST_EXPRESSION = 200
_STORED = re.compile(r"(?P<cache>[\w.#]{1,200})(?:\[.{1,200}\] = |\.set\(.{1,200}, )(?P<value>\w{1,200})\)?")
_PRESENT = re.compile(r"([\w.]{1,200}) (?:is not|!==?) (?:None|null|undefined|nil)")
_LIMIT = re.compile(r"""-?[\d'"].*|len\(.*\)|.*\.#?\w+""")  # a literal, a size or a field
_FLAG = re.compile(r"(?:not |!)?[\w.?#]{1,200}(?:\(\))?")
_EMPTY = re.compile(r"(?:not |!)[\w.#]{1,200}|(?:len\([\w.]{1,200}\)|[\w.#]{1,200}\.length) ===? 0")
_PRIVATE_START = re.compile(
    r"(?:(?:self|this)\.[_#]\w{1,200} = ){1,9}(?:-?\d|None|null|undefined|[fF]alse|\[\]|\{\})"
)
_EMPTY_RETURN = re.compile(r"""return(?: (?:\[\]|\{\}|\(\)|b?""|b?''))?;?""")


class Equivalence:
    """For one file. `functions` are the kinds of node that define one."""

    def __init__(self, root: Node, operators: Operators, functions: list[str]) -> None:
        self._root, self._operators, self._functions = root, operators, functions

    def of_boundary(self, comparison: Node, left: Node, right: Node) -> bool:
        if _INEXACT.search(text_of(comparison)[:_LONGEST_EXPRESSION]):
            return True
        if self._keeps_result(comparison, left, right) or self._bounds_loop(comparison, right):
            return True
        if self._is_decisive(comparison):
            return False
        if text_of(right) in ("0", "1"):  # unless it rejects a value, it mostly guards an index
            branch = branch_of(owner_of(comparison, self._operators))
            return not (branch and text_of(branch[-1]).lower().startswith("return false"))
        # Two computed values, such as positions, mostly cannot meet, or get the same result either way.
        return not (self._is_limit(left) or self._is_limit(right))

    def _is_limit(self, operand: Node) -> bool:
        text = text_of(operand)[:_LONGEST_EXPRESSION]
        return bool(_LIMIT.fullmatch(text)) or text.isupper() or text in self._outer_names

    @cached_property
    def _outer_names(self) -> set[str]:
        """Those that the file uses outside its functions, such as constants."""
        names, waiting = set(), [self._root]
        while waiting:
            node = waiting.pop()
            if node.type == "identifier":
                names.add(text_of(node))
            elif node.type not in self._functions:
                waiting += node.named_children
        return names

    def _is_decisive(self, node: Node) -> bool:
        """Whether the answer that it is part of is returned, ends a loop, or leads to an error."""
        owner = owner_of(node, self._operators)
        if owner.type in ("return_statement", *self._functions, *self._operators.loops.split()):
            return True
        branch = branch_of(owner)
        return bool(branch and re.match(self._operators.failing, text_of(branch[-1])))

    def _keeps_result(self, comparison: Node, left: Node, right: Node) -> bool:
        """Whether it picks the greater or smaller operand, so that either will do where they are equal."""
        operands = {text_of(left), text_of(right)}
        choice = around(comparison)
        if condition_of(choice, self._operators) != comparison:
            return False
        if {text_of(unwrapped(part)) for part in parts_of(choice)} >= operands:  # a conditional expression
            return True
        body = branch_of(choice)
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
        loop, end = around(comparison), text_of(right)
        if loop.type not in self._operators.loops.split():
            return False
        earlier = loop.prev_named_sibling
        nearby = f"{text_of(earlier and earlier.prev_named_sibling)} {text_of(earlier)}"
        return end.endswith(".length") or bool(
            re.search(rf"\b{re.escape(end)} = [\w.]++(?<=\.length)", nearby)
        )

    def of_condition(self, choice: Node) -> bool:
        """Whether both branches are the same."""
        taken, other = (
            [text_of(each) for each in statements_of(choice.child_by_field_name(field))]
            for field in ("consequence", "alternative")
        )
        return bool(taken) and taken == other

    def is_shortcut(self, condition: Node, last: Node) -> bool:
        """Whether a guard returns the value that it asks about, one from a cache, or nothing for nothing."""
        if _EMPTY_RETURN.fullmatch(text_of(last)) and _EMPTY.fullmatch(text_of(condition)):
            return True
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

    def starts_field(self, assignment: Node, function: Node) -> bool:
        """Without a private field's first value, either any test fails or no code reads that value."""
        is_constructor = text_of(function.child_by_field_name("name")) in ("__init__", "constructor")
        return is_constructor and bool(_PRIVATE_START.fullmatch(text_of(assignment)))

    def of_operand(self, node: Node, sign: Node, operand: Node) -> bool:
        is_loop = around(node).type in self._operators.loops.split()
        if is_loop and _PRESENT.fullmatch(text_of(operand)):  # the loop mostly ends before the chain does
            return True
        if self._guards_later_operand(node) or self._passes_absence_on(node, operand):
            return True
        if self._is_precaution(node, sign, operand) and not self._is_decisive(node):
            return True
        return self._repeats_earlier_branch(node, operand) or self._widens_shortcut(node, sign)

    def _widens_shortcut(self, node: Node, sign: Node) -> bool:
        branch = branch_of(around(node))
        return (
            sign.type == self._operators.conjunction and bool(branch) and self.is_shortcut(node, branch[-1])
        )

    def _repeats_earlier_branch(self, node: Node, operand: Node) -> bool:
        """As in `if a and b != c: … elif a and b == c:`, where the first condition has settled it."""
        found, choice = operation(operand, self._operators), owner_of(node, self._operators)
        opposite = found and self._operators.negations.get(found[1].type)
        earlier = choice.parent and (
            choice.parent.parent if choice.parent.type == "else_clause" else choice.parent
        )
        if not (found and opposite and earlier and choice.type in self._operators.conditions):
            return False
        asked = text_of(condition_of(earlier, self._operators))
        return f"{text_of(found[0])} {opposite} {text_of(found[2])}" in asked

    def _is_precaution(self, node: Node, sign: Node, operand: Node) -> bool:
        """A flag, or a check that something is not so already, mostly follows from the code around it."""
        is_flag = bool(_FLAG.fullmatch(text_of(operand)))
        if sign.type == self._operators.conjunction:
            return is_flag or is_negated(operand)
        return is_flag and owner_of(node, self._operators).type in self._operators.conditions

    def _guards_later_operand(self, node: Node) -> bool:
        """In `a and b and c`, `b` mostly makes it safe to ask `c`, or follows from `a`."""
        inner, outer = (operation(each, self._operators) for each in (node, node.parent or node))
        if not inner or inner[1].type != self._operators.conjunction:
            return False
        return outer[0] == node and outer[1].type == inner[1].type if outer else _only_asks_more(around(node))

    def _passes_absence_on(self, conjunction: Node, operand: Node) -> bool:
        """Whether the operand keeps None from a call, where None mostly stands for the default."""
        present = _PRESENT.fullmatch(text_of(operand))
        choice = around(conjunction)
        if not present or condition_of(choice, self._operators) != conjunction:
            return False
        body = text_of(choice.child_by_field_name("consequence"))
        uses = _uses(present[1], body)
        return bool(uses) and all(
            body[: use.start()].endswith(("(", ", ", "=")) and body.startswith((")", ","), use.end())
            for use in uses
        )


def _only_asks_more(choice: Node) -> bool:
    """Whether it is an `if` that holds nothing but another `if`, and perhaps variables for that."""
    *before, last = branch_of(choice) or [choice]
    is_nested = (
        last != choice and last.type == "if_statement" and not choice.child_by_field_name("alternative")
    )
    return is_nested and all(each.type.endswith("_declaration") for each in before)


def _uses(name: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(rf"(?<![\w.]){re.escape(name)}(?!\w)", text))
