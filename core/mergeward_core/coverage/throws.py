"""Whether a statement ran, where a call before it threw.

V8 and Go count how often a block was entered, so what follows a call that threw has the count of what came
before it. A statement is doubted only on evidence of an exception, and only if no count shows that it ran.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import islice

from mergeward_core.coverage.callers import CallGraph, name_of
from mergeward_core.coverage.counting import StatementCounter
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.numbering import as_git_lines
from mergeward_core.project.classify import is_test
from mergeward_core.project.languages.language import Exceptions
from mergeward_core.project.paths import join, upward
from mergeward_core.project.syntax.flow import around, calls_in, has_choice, keyword, leaves, words
from mergeward_core.project.syntax.outline import Function, Statement
from mergeward_core.project.syntax.source import Source
from mergeward_core.project.tree import Tree

_MAX_FUNCTIONS = 300  # that are searched for what one statement may have thrown
_MAX_CALLERS_DEEP = 4
_MAX_BLOCK = 200  # statements of a longer block are judged by their nearest
_REPEATS = re.compile(r"^(?:for|while|do) |\. (?:each|for|forEach|map) [(`]")


class _File:
    """One file's statements in V8's and Go's blocks."""

    def __init__(self, source: Source, lines: Lines) -> None:
        self.source, self.path = source, source.path
        self.counter = StatementCounter(source, lines, frozenset)
        self.flow = self.counter.flow
        self.has_counts = bool(self.counter.calls.counts) and self.counter.calls.are_exact
        self.rules = source.syntax.exceptions or Exceptions()

    def has(self, pattern: str, statement: Statement) -> bool:
        return bool(pattern and re.search(pattern, words(statement)))

    def ends_block(self, statement: Statement) -> bool:
        """Whether a new count starts after it."""
        has_block = statement.has_children and (
            self.rules.counts_after_callbacks or self.flow.is_compound(statement)
        )
        return has_block or self.has(self.rules.resumes, statement)

    def before(self, statement: Statement) -> Iterator[Statement]:
        """What shares its count and ran first, the nearest first. The body of a `try` has no count."""
        while True:
            earlier = self.flow.previous(statement)
            if earlier is None:
                outer = next(around(statement), None)
                if outer is None or keyword(outer) != "try":
                    return
                statement = outer
            elif self.ends_block(earlier):
                yield from [earlier] if self._calls_after_resuming(earlier) else []
                return
            else:
                yield (statement := earlier)

    def _calls_after_resuming(self, statement: Statement) -> bool:
        """As `parse(await read())` does."""
        parts = re.split(self.rules.resumes or "(?!)", words(statement), maxsplit=1)
        return not self.flow.is_compound(statement) and parts[0].count("(") > parts[0].count(")")

    def onward(self, statement: Statement | None) -> list[Statement]:
        """It and the rest of its block, up to one after which there is a new count."""
        found: list[Statement] = []
        while statement and len(found) < _MAX_BLOCK:
            found.append(statement)
            if self.ends_block(statement):
                break
            statement = self.flow.next(statement)
        return found

    def was_passed(self, rest: Sequence[Statement]) -> bool | None:
        """Whether the next count shows that the end of `onward` was reached. None if there is none."""
        last = rest[-1]
        following = self.flow.next(last)
        if len(rest) == _MAX_BLOCK or not (following or self.flow.is_compound(last)):
            return None
        after = self.counter.has_run(following) if following else None
        if after or keyword(last) == "try" or not self.flow.is_compound(last):
            return after or None
        inside = [self.counter.has_run(one) for one in self.inside(last) if not one.has_children]
        return True if any(inside) else False if after is False and None not in inside else None

    def inside(self, statement: Statement) -> Iterator[Statement]:
        """At any depth, with the callbacks that may be called at once, and not what is caught in it."""
        waiting, own = [statement], self.handler(statement)
        while waiting:
            outer = waiting.pop()
            for one in self.flow.children(outer):
                is_callback = one.function is not outer.function
                if (
                    one.function
                    and is_callback
                    and (name_of(one.function) or self.has(self.rules.defers, outer))
                ):
                    continue
                if self.handler(one) in (None, own):
                    waiting.append(one)
                    yield one

    def handler(self, statement: Statement) -> Statement | None:
        """The clause that catches what it throws, or the test of `recover()` in its function."""
        inner = statement
        for outer in around(statement):
            if keyword(outer) == "try" and keyword(inner) not in ("catch", "finally"):
                clauses = (one for one in self.flow.children(outer) if keyword(one) == "catch")
                if clause := next(clauses, None):
                    return clause
            inner = outer
        found = self._recovering.get(statement.function)
        return found if found and found.last < statement.first else None

    def is_handed_to_a_catcher(self, call: Statement) -> bool:
        """In a test: whether it is in a local function, or in a callback for a helper that may catch."""
        function = call.function
        if function is None or function.parent is None or function.head is None:
            return False
        callees = {each.name for each in calls_in(words(function.head))}
        return bool(name_of(function)) or not callees.isdisjoint(self._catching)

    @cached_property
    def _catching(self) -> set[str]:
        guarded = (
            one for one in self.source.statements if self.handler(one) or self.has(self.rules.expects, one)
        )
        return {name_of(one.function) for one in guarded if one.function}

    def times_handled(self, handler: Statement) -> float:
        """At most."""
        if not _is_counted(handler):
            return math.inf
        first = next(iter(self.flow.children(handler)), None)
        return self.counter.times(first) if first else self.counter.times_entered(handler)

    @cached_property
    def _recovering(self) -> dict[Function | None, Statement]:
        found = (one for one in reversed(self.source.statements) if self.has(self.rules.recovers, one))
        return {one.function.parent: one for one in found if one.function}


class Throws:
    def __init__(self, tree: Tree, coverage: Coverage, changed: Sequence[Source]) -> None:
        self._tree, self._coverage = tree, coverage
        self._sources: dict[str, Source] = {source.path: source for source in changed}
        self._is_by_block = cache(self._find_is_by_block)
        self._graph = CallGraph(self._source, tree.paths, coverage.files.keys())
        self._file = cache(self._read_file)
        self._thrown = cache(self._find_thrown)
        self._step = cache(self._follow)
        self._always_threw = cache(self._find_always_threw)
        self._test_calls = cache(self._count_test_calls)

    def was_reached(self, source: Source, statement: Statement) -> bool | None:
        """For a statement that the reports call covered. None where a call before it may have thrown."""
        if source.syntax.exceptions is None or not self._is_by_block(source.path):
            return True
        return self._has_run(self._file(source.path), statement)

    def _find_is_by_block(self, path: str) -> bool:
        file = self._file(path)
        if not file.rules.by_block or file.counter.calls.v8:
            return True
        manifests = (join(folder, file.rules.manifest) for folder in upward(path.rpartition("/")[0]))
        texts = b"".join(self._tree.read(each) for each in manifests if each in self._tree.paths)
        return re.search(file.rules.by_block, texts) is not None

    def _source(self, path: str) -> Source:
        return self._sources.setdefault(path, Source(self._tree, path))

    def _read_file(self, path: str) -> _File:
        source = self._source(path)
        return _File(source, as_git_lines(self._coverage.files.get(path) or Lines.of(), source))

    def _has_run(self, file: _File, statement: Statement) -> bool | None:
        earlier = list(islice(file.before(statement), _MAX_BLOCK))
        calling = [one for one in earlier if not one.defines and calls_in(words(one))]
        if not calling or (passed := file.was_passed(rest := file.onward(statement))):
            return True
        if any(self._never_returned(file, one) for one in calling):
            return False
        entered = min(file.counter.times(one) for one in (*earlier, statement))
        entered = 1 if entered == math.inf else entered
        by_handler: defaultdict[Statement | None, list[Statement]] = defaultdict(list)
        for one in calling:
            by_handler[file.handler(one)].append(one)
        for handler, guarded in by_handler.items():
            if handler and file.times_handled(handler) < entered:
                continue
            if not (handler or statement.function) and passed is None:
                continue  # a module that threw while it loaded would have failed its tests
            sites = {site for one in guarded for site in self._thrown(file.path, one)}
            if sum(self._file(path).counter.times(site) for path, site in sites) >= entered:
                if handler or not self._returned_to_a_test(file, earlier[-1], entered):
                    return None
            elif passed is False or self._is_cut_short(file, guarded[0], rest, 0):
                return None
        return True

    # Exceptions that the project's own code was seen to throw.

    def _find_thrown(self, path: str, statement: Statement) -> set[tuple[str, Statement]]:
        """The `throw` statements that ran, and that nothing between them and this statement catches."""
        sites: set[tuple[str, Statement]] = set()
        seen: set[Function] = set()
        waiting = [(path, one) for one in (statement, *self._file(path).inside(statement))]
        while waiting and len(seen) < _MAX_FUNCTIONS:
            throws, callees = self._step(*(step := waiting.pop()))
            sites.update([step] if throws else [])
            for where, function in callees:
                if function not in seen:
                    seen.add(function)
                    waiting += ((where, one) for one in self._escaping(self._file(where), function))
        return sites

    def _follow(self, path: str, statement: Statement) -> tuple[bool, list[tuple[str, Function]]]:
        """Whether it threw, and the functions that it may have called."""
        file = self._file(path)
        is_run_here = not statement.defines and not re.match(r"go |defer ", words(statement))
        if not is_run_here or file.counter.has_run(statement) is False:
            return False, []
        callees = [each for call in calls_in(words(statement)) for each in self._graph.callees(path, call)]
        return file.has(file.rules.throws, statement), callees

    def _escaping(self, file: _File, function: Function) -> Iterator[Statement]:
        """Its statements whose exception reaches the caller at once."""
        if function.head and not file.has(file.rules.defers, function.head):
            for outer in file.flow.body(function):
                if not file.handler(outer):
                    yield outer
                    if not file.flow.is_compound(outer):
                        yield from file.inside(outer)

    def _never_returned(self, file: _File, statement: Statement) -> bool:
        """Whether it surely calls a function that threw every time."""
        code = words(statement)
        if statement.has_children or has_choice(statement) or re.match(r"go |defer ", code):
            return False
        for call in calls_in(code):
            callees = () if call.is_member else self._graph.callees(file.path, call)
            if len(callees) == 1 and not _may_be_parameter(call.name, statement):
                where, function = self._file(callees[0][0]), callees[0][1]
                body = list(self._escaping(where, function))
                ran = [one for one in where.flow.body(function) if where.counter.has_run(one) is not False]
                thrown = [one for one in ran if one in body and where.has(where.rules.throws, one)]
                top = [one for one in where.flow.body(function) if one.parent is function.head and one.runs]
                is_end_unreached = bool(top) and (top[-1] in thrown or top[-1] not in ran)
                if thrown and is_end_unreached and not any(keyword(one) == "return" for one in ran):
                    return True
        return False

    def _returned_to_a_test(self, file: _File, first: Statement, entered: float) -> bool:
        """A test that expects no exception shows that the function's first block ran to its end."""
        function = first.function
        if function is None or first.parent is not function.head or file.flow.previous(first):
            return False
        plain, expecting = self._test_calls(file.path, function)
        return plain > 0 and (entered > expecting or expecting == math.inf or not file.has_counts)

    # Exceptions that were seen only where they were caught.

    def _is_cut_short(self, file: _File, statement: Statement, rest: list[Statement], depth: int) -> bool:
        """Whether every run of it ended in an exception, and no `throw` in `rest` accounts for that."""
        if any(self._thrown(file.path, one) for one in rest):
            return False
        if handler := file.handler(statement):
            guarded = handler.parent if keyword(handler) == "catch" else statement
            first = file.flow.children(guarded)[0] if guarded and guarded is not statement else statement
            times = file.counter.times(first)
            return _is_counted(handler) and file.times_handled(handler) >= (1 if times == math.inf else times)
        return statement.function is not None and self._always_threw(file.path, statement.function, depth)

    def _find_always_threw(self, path: str, function: Function, depth: int) -> bool:
        file, name = self._file(path), name_of(function)
        if depth > _MAX_CALLERS_DEEP or function.head is None:
            return False
        if not name:
            return self._ends_there(file, function.head, depth)
        plain, caught = self._test_calls(path, function)
        if plain:
            return False
        for where, call in self._graph.callers(path, name):
            if not is_test(where) and (caller := self._file(where)).counter.has_run(call) is not False:
                if not self._ends_there(caller, call, depth):
                    return False
                caught += caller.counter.times(call)
        body = file.flow.body(function)
        calls = file.counter.times(body[0]) if body else 0
        return caught >= (1 if calls == math.inf else calls) > 0

    def _ends_there(self, file: _File, call: Statement, depth: int) -> bool:
        if leaves(call) and file.has(file.rules.throws, call):
            return False
        rest = file.onward(file.flow.next(call))
        is_counted_after = file.ends_block(call)
        if file.was_passed([call] if is_counted_after else [call, *rest]):
            return False
        return self._is_cut_short(file, call, rest, depth + 1)

    def _count_test_calls(self, path: str, function: Function) -> tuple[int, float]:
        """How many of the tests' calls expect no exception, and how many exceptions the rest may expect."""
        plain, expecting = 0, 0.0
        for where, call in self._graph.callers(path, name_of(function)) if name_of(function) else ():
            if not is_test(where):
                break
            file, outers = self._file(where), [call]
            while outers[-1].parent:
                outers.append(outers[-1].parent)
            if any(file.handler(one) or file.has(file.rules.expects, one) for one in outers):
                expecting += math.inf if any(_REPEATS.search(words(one)) for one in outers) else 1
            elif file.is_handed_to_a_catcher(call):
                expecting += 1
            else:
                plain += 1
        return plain, expecting


def _is_counted(handler: Statement) -> bool:
    """Whether its block runs only after an exception."""
    return keyword(handler) == "catch" or (handler.has_children and " != nil " in words(handler))


def _may_be_parameter(name: str, statement: Statement) -> bool:
    function = statement.function
    while function:
        if function.head and f" {name} " in words(function.head):
            return True
        function = function.parent
    return False
