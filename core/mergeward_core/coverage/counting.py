"""What a changed line counts as: its innermost statement or function body, once."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from mergeward_core.coverage.branches import BranchesByLine
from mergeward_core.coverage.hits import Lines
from mergeward_core.coverage.one_liners import OneLiner, dependent_statements
from mergeward_core.coverage.v8 import with_v8_ranges
from mergeward_core.project.syntax.flow import Flow
from mergeward_core.project.syntax.outline import Function, Statement
from mergeward_core.project.syntax.source import Source


class Count(NamedTuple):
    ran: bool
    line: int  # the one that stands for the statement
    is_known: bool = True  # false where the reports cannot tell its hits from those of the code around it


def count_unlisted(source: Source, lines: Iterable[int]) -> set[Count]:
    """For a file that no report lists, where nothing ran."""
    found = ((line, _innermost(source.statements_at(line), runs=True)) for line in lines)
    return {Count(False, line if one.is_guess else one.lines[0]) for line, one in found if one}


def _innermost(statements: Sequence[Statement], runs: bool = False) -> Statement | None:
    """Of those in the most deeply nested function, the first."""
    return max((one for one in statements if one.runs or not runs), key=lambda one: one.depth, default=None)


class StatementCounter:
    """For a file that the reports list. `ignored` gives the lines that a mark or setting took out of them.

    `reached` says whether a statement that they call covered was reached, or a call before it threw.
    """

    def __init__(
        self,
        source: Source,
        lines: Lines,
        ignored: Callable[[], Set[int]],
        reached: Callable[[Statement], bool | None] = lambda statement: True,
    ) -> None:
        self._source, self._lines, self._reached = source, lines, reached
        self._covered, self._missing = set(lines.covered), set(lines.missing)
        self.calls, self.flow = with_v8_ranges(lines, source), Flow(source)
        self._listed = lines.numbers
        self._ignored = ignored
        self._own_listed: dict[Statement, list[int]] = {}

    def count(
        self, lines: Iterable[int], is_old: Callable[[Statement], bool] = lambda one: False
    ) -> set[Count]:
        """One for each statement. It is missed if any of its lines among these is.

        `is_old` says whether the base had a statement with the same code of its own.
        """
        counts: dict[Statement | int, Count] = {}
        for line in lines:
            statements = self._source.statements_at(line)
            if (statement := _innermost(statements)) and (count := self._count_line(line, statement)):
                key = line if statement.is_guess else statement
                count = self._refined(count, line) if count.ran and not statement.is_guess else count
                if count.ran and self._is_unrecorded_callback(statement, line, is_old):
                    count = Count(False, count.line, is_known=False)
                counts[key] = min(count, counts.get(key, count))
        return set(counts.values())

    def has_run(self, statement: Statement) -> bool | None:
        """As the reports say, whatever threw. None where they cannot tell."""
        count = self._count_line(statement.lines[0], statement, alone=True) if statement.lines else None
        if count is None or not count.is_known:
            return None
        if count.ran and statement in dependent_statements(self._source, self.flow, statement.lines[0]):
            return self._has_run_dependents(statement.lines[0])
        return count.ran

    def times(self, statement: Statement) -> float:
        """How often it ran at most, which is infinite where the reports do not say."""
        if self.has_run(statement) is False:
            return 0
        is_later = any(one is not statement for one in self._source.statements_at(statement.first)[:1])
        return self._times_at(statement.first, is_later=is_later)

    def times_entered(self, clause: Statement) -> float:
        """For one that holds no statement. Only V8 counts those."""
        if not self.calls.v8 or clause.last in self._missing:
            return 0
        if clause.last > clause.first + 1:
            return (
                0 if clause.first + 1 in self._missing else self._times_at(clause.first + 1, is_later=False)
            )
        branches = self._branches.get(clause.first)
        return 0 if branches and not branches.taken else self._times_at(clause.first, is_later=True)

    def _times_at(self, line: int, *, is_later: bool) -> float:
        text = self._source.lines[line]
        column = len(text) - len(text.lstrip()) + 1
        found = [
            *(self.calls.counts_within(line, column) if is_later else ()),
            self.calls.count_at(line, column),
        ]
        return (found[0] or math.inf) if self.calls.are_exact else math.inf

    def _refined(self, count: Count, line: int) -> Count:
        """A line's hit is that of its first statement, and under V8 and Go that of its block's first."""
        verdicts = [self._reached(one) for one in self._source.statements_at(line) if one.runs]
        # `if (a) return b;` counts as its `if`. A way not taken is a partial line, where reports have those.
        dependents = self._has_run_dependents(line)
        if dependents is not True and line not in self._branches:
            verdicts += [dependents] if dependents is False or self._lines.branch_readers else []
        return Count(all(verdicts), count.line, is_known=False in verdicts or None not in verdicts)

    def _is_unrecorded_callback(
        self, statement: Statement, line: int, is_old: Callable[[Statement], bool]
    ) -> bool:
        """Whether only a callback changed, and the line's hit may be that of the call around it."""
        if statement.function is None or statement.is_guess or not self._is_shared(line, statement):
            return False
        outer = (one for one in self._source.statements_at(line) if one.depth < statement.depth)
        return statement.function not in self._was_called and all(map(is_old, outer))

    def _has_run_dependents(self, line: int) -> bool | None:
        if not (inner := dependent_statements(self._source, self.flow, line)):
            return True
        one_liner = OneLiner(self._source, self.flow, line, inner)
        return one_liner.has_run(self.calls, self._branches.get(line), self._missing)

    @cached_property
    def _branches(self) -> BranchesByLine:
        return self._lines.branches

    def _count_line(self, line: int, statement: Statement, *, alone: bool = False) -> Count | None:
        if line in self._missing:
            return self._counted_at(line, statement)
        for other in [statement] if alone else self._source.statements_at(line):
            if self._was_never_called(other, line):
                return Count(False, other.lines[0] if other is statement else line)
        listed = line if line in self._covered else self._nearest_listed(line, statement)
        if listed is None:
            return self._count_absent(line, statement)
        if listed in self._missing:
            return self._counted_at(listed, statement)
        if self._is_doubted(statement):
            # For `else if`, the range that did not run may be its block or all of it.
            is_chained = (
                statement.has_children and statement.parent is not None and not statement.parent.lines
            )
            return Count(False, statement.lines[0], is_known=not is_chained)
        if self._proves(listed, line, statement):
            return self._counted_at(listed, statement)
        return None if statement.is_guess else Count(False, statement.lines[0], is_known=False)

    def _counted_at(self, listed: int, statement: Statement) -> Count:
        """At the statement's first listed line, unless only a later part of it was missed."""
        ran = listed in self._covered
        if statement.is_guess:
            return Count(ran, listed)
        first = min(self._listed_lines(statement)[:1] or [listed])
        return Count(ran, first if (first in self._covered) == ran else listed)

    def _proves(self, listed: int, line: int, statement: Statement) -> bool:
        """Whether that line's hit is the statement's, and not only that of the code around its function."""
        function = statement.function
        if statement.is_guess and listed != line:
            return False
        if function is None or not self._is_shared(listed, statement):
            return True
        if function.is_definition and self._source.syntax.definitions_run:
            return False
        return listed == line or self._was_called.get(function, False)

    def _was_never_called(self, statement: Statement, line: int) -> bool:
        """Whether a function record shows that the line's hit, if it has one, is not this statement's."""
        if not self._was_called:
            return False
        if statement.defines and not self._source.syntax.definitions_run:
            defined = self._defined.get(statement)
            if defined and defined.entry and line in self._covered and self._was_called.get(defined) is False:
                return True
        function = statement.function
        if function is None or self._was_called.get(function) is not False or not statement.runs:
            return False
        has_own_lines = self._lists_any(function.first + 1, function.last) and not statement.is_body
        is_told_by_record = (
            line in self._covered or self._is_shared(statement.first, statement) or not has_own_lines
        )
        return is_told_by_record and line not in self._ignored()

    def _is_doubted(self, statement: Statement) -> bool:
        """Whether V8 calls it run only because a branch that did not run starts or ends within its line."""
        if self.calls.v8 is None:
            return False
        if statement.is_branch and statement.lines[0] not in self._v8_reached:
            # Where it always returned, the range that did not run is the rest of the function.
            always_left = not statement.has_children and statement.last + 1 in self._missing
            if self._source.statements_at(statement.lines[0])[0] is statement and not always_left:
                return True
        around = statement.parent if statement.last in self._commented else None
        while around and around.last == statement.last:
            # The range of an `else` starts where the branch before it ends.
            start = around.first - (not around.lines and around.first == statement.first)
            if around.is_branch and start not in self._v8_reached and self._is_listed(start):
                return True
            around = around.parent
        return False

    def _count_absent(self, line: int, statement: Statement) -> Count | None:
        """For a statement of which the reports list no line."""
        if not statement.runs:
            return None
        function = self._defined.get(statement) or statement.function
        if function and self._is_unmentioned(function):
            is_explained = line in self._ignored() or self._may_be_unbuilt(function)
            return None if is_explained else Count(False, statement.lines[0])
        if statement.is_guess and not self._source.outline.is_parsed:
            return None if line in self._ignored() else self._count_guess(line)
        if function and function is statement.function and line not in self._ignored():
            unknown = Count(False, statement.lines[0], is_known=False)
            if function.head and statement.is_body and (around := self._nearest_listed(line, function.head)):
                return self._counted_at(around, function.head) if around in self._missing else unknown
            if function.first == function.last and self._was_called.get(function):
                return Count(True, line)
        return None

    def _count_guess(self, line: int) -> Count | None:
        """For an unlisted line that did not parse. With no grammar at all, most such lines only declare."""
        at = bisect_right(self._listed, line)
        if at and self._listed[at - 1] in self._missing:
            return Count(False, self._listed[at - 1])
        return Count(False, line, is_known=False) if self._source.syntax.grammars else None

    def _is_unmentioned(self, function: Function) -> bool:
        """Some tools list an anonymous function only as part of the statement around it."""
        around = function.head if function.head and not function.is_definition else function
        has_lines = self._lists_any(min(around.first, function.first), max(around.last, function.last))
        return bool(function.entry) and not has_lines and function not in self._was_called

    def _may_be_unbuilt(self, function: Function) -> bool:
        """Whether the compiler may have left it out. Not if other lines under its `#if` are listed."""
        branch = self._source.conditional_around(function.first)
        return bool(branch and not self._lists_any(*branch)) or function.head in self._source.unbuilt

    def _lists_any(self, first: int, last: int) -> bool:
        return bisect_left(self._listed, first) < bisect_right(self._listed, last)

    def _nearest_listed(self, line: int, statement: Statement) -> int | None:
        """The statement's last listed line up to this one, or else its first."""
        listed = self._listed_lines(statement)
        return listed[max(bisect_right(listed, line) - 1, 0)] if listed else None

    def _listed_lines(self, statement: Statement) -> list[int]:
        """Without the later lines where a function's body starts, whose count may be the body's."""
        if statement not in self._own_listed:
            own = {line for line in statement.lines if self._body_depths.get(line, 0) <= statement.depth}
            own.add(statement.lines[0])
            listed = [line for line in sorted(own) if self._is_listed(line)]
            if not listed and self._is_listed(statement.first):  # it may start with a bracket
                listed = [statement.first]
            if not listed and not statement.has_children:  # gcov may list a call at its closing bracket
                spanned = range(statement.first, statement.last + 1)
                listed = [n for n in spanned if self._is_listed(n) and not self._source.statements_at(n)]
            self._own_listed[statement] = listed
        return self._own_listed[statement]

    def _is_listed(self, line: int) -> bool:
        return line in self._covered or line in self._missing

    def _is_shared(self, line: int, statement: Statement) -> bool:
        """Whether the line also has code from outside the statement's function."""
        return self._least_depths.get(line, statement.depth) < statement.depth

    @cached_property
    def _least_depths(self) -> dict[int, int]:
        return {line: min(one.depth for one in on) for line, on in self._source.outline.by_line.items()}

    @cached_property
    def _body_depths(self) -> dict[int, int]:
        depths: dict[int, int] = {}
        for statement in self._source.statements:
            if statement.function and statement.lines:
                depths[statement.first] = max(statement.depth, depths.get(statement.first, 0))
        return depths

    @cached_property
    def _defined(self) -> dict[Statement | None, Function]:
        return {
            function.head: function for function in self._source.outline.functions if function.is_definition
        }

    @cached_property
    def _commented(self) -> Set[int]:
        return {comment.first for comment in self._source.comments if comment.is_trailing}

    @cached_property
    def _v8_reached(self) -> Set[int]:
        return set(self.calls.v8.reached if self.calls.v8 else ())

    @cached_property
    def _was_called(self) -> dict[Function, bool]:
        """For the functions that the reports have a record of.

        A record has only a line. Where several functions start there, the outer ones are taken to be those
        that were called. Each instance of a generic function has a record, so there may be more records.
        """
        called = Counter(record.line for record in self.calls.functions if record.called)
        uncalled = Counter(record.line for record in self.calls.functions if not record.called)
        if v8 := self.calls.v8:
            called |= Counter(v8.entered)
        recorded = sorted({*called, *uncalled})
        by_line: defaultdict[int, list[Function]] = defaultdict(list)
        for function in self._source.outline.functions:
            at = bisect_left(recorded, function.first)
            if at < len(recorded) and recorded[at] <= (function.entry or function.last):
                by_line[recorded[at]].append(function)
            elif v8 and function.first in self._covered:
                by_line[0].append(function)
        was_called = {}
        for line, functions in by_line.items():
            functions.sort(key=lambda function: not self._has_run(function))
            for index, function in enumerate(functions):
                if index < called[line] or self._has_run(function):
                    was_called[function] = True
                elif v8 or len(functions) - index <= uncalled[line]:
                    was_called[function] = False
        return was_called

    def _has_run(self, function: Function) -> bool:
        """Whether a line shows it. V8 may call a line of an expression run for the bracket at its end."""
        first = next(iter(self._source.statements_at(function.entry)), None)
        is_own = first is not None and first.function is function and not first.is_body
        return is_own and function.entry in self._covered and function.entry < function.last
