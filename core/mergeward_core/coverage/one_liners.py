"""Whether the statement under a condition on its own line ran, as in `if (a) return b;`."""

from collections.abc import Sequence, Set

from mergeward_core.coverage.branches import Branches
from mergeward_core.coverage.calls import Calls
from mergeward_core.project.languages import family_of
from mergeward_core.project.syntax.flow import (
    Flow,
    around,
    has_choice,
    is_conditional,
    keyword,
    leaves,
    words,
)
from mergeward_core.project.syntax.outline import Statement
from mergeward_core.project.syntax.source import Source


def dependent_statements(source: Source, flow: Flow, line: int) -> list[Statement]:
    """Not the values of an `if` that is an expression, which are branches as a ternary's are."""
    on_line = source.statements_at(line)
    if len(on_line) < 2 or ((after := flow.next(on_line[-1])) and after.first > line):
        return []  # what a block follows is part of its head, as in `for i := 0; i < n; i++ {`
    return [
        one
        for one in on_line[1:]
        if one.runs and one.first == line and is_conditional(one, line)
        if leaves(one) or one.kind.endswith(("statement", "declaration"))
    ]


class OneLiner:
    """For a line that ran and has dependent statements."""

    def __init__(self, source: Source, flow: Flow, line: int, inner: Sequence[Statement]) -> None:
        self._source, self._line, self._inner = source, line, inner
        self._head = [one for one in around(inner[-1]) if line in one.lines][-1]
        self._next = flow.next(self._head)
        is_one_way = inner[0].parent is inner[-1].parent and inner[0].branch == inner[-1].branch
        self._is_plain_if = is_one_way and inner[0].parent is self._head and keyword(self._head) == "if"
        self._is_guard = self._is_plain_if and leaves(inner[-1]) and self._head.last == line

    def has_run(self, calls: Calls, branches: Branches | None, missing: Set[int]) -> bool | None:
        """Whether all of them did. None where the reports cannot tell."""
        indent = len(self._source.lines[self._line]) - len(self._source.lines[self._line].lstrip())
        own = calls.counts_within(self._line, indent + 1)
        if own and not calls.v8 and self._head.last == self._line:
            return all(own)
        after = self._next.lines[0] if self._next else self._line + 1 if calls.v8 else 0
        if self._is_guard and after in missing:
            return True  # nothing got past it
        if branches is None or branches.taken == branches.total:
            return True if branches or calls.v8 else None
        if calls.v8:
            return False if self._has_no_other_range() else None
        if branches.missed and family_of(self._source.path) == "JavaScript":
            return self._by_istanbuls_names(branches.missed)
        is_two_way = branches.total == 2 and not has_choice(self._head)
        return False if self._is_guard and self._next and is_two_way else None

    def _has_no_other_range(self) -> bool:
        """Whether a range that V8 says did not run must hold a statement.

        An operand that `&&` skipped does, as does one that `||` skipped in a guard that something got past.
        """
        on_line = self._source.statements_at(self._line)
        if self._head.last > self._line or any(has_choice(one) for one in on_line if one is not self._head):
            return False
        if any(map(leaves, self._inner)) and not self._is_guard:
            return False  # the range may be what follows them
        condition = words(self._head)
        has_or = " || " in condition
        return " ?" not in condition and (not has_or or (self._is_guard and " && " not in condition))

    def _by_istanbuls_names(self, missed: Sequence[str]) -> bool | None:
        """It numbers the ways of an `if` 0 and 1. An operator's first operand, also 0, is never skipped."""
        if not self._is_plain_if:
            return None if any(map(has_choice, self._source.statements_at(self._line))) else False
        if not any(name.endswith(",0") for name in missed):
            return True
        return None if any(" ? " in words(one) for one in (self._head, *self._inner)) else False
