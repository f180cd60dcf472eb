"""One version of one file, and what its lines hold. It is parsed only when an answer needs that."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from mergeward_core.base.text import decode, encodable, without_bom
from mergeward_core.project.languages import language_for
from mergeward_core.project.languages.language import Syntax
from mergeward_core.project.syntax.guessing import add_guesses
from mergeward_core.project.syntax.outline import Comment, Outline, Prose, Statement
from mergeward_core.project.tree import Tree

if TYPE_CHECKING:
    from tree_sitter import Node

_UNKNOWN = Syntax(comments="# //")
_DIRECTIVE = rb"(?m)^[ \t]*+#[ \t]*+(if|el(?=se|if)|endif)"
_CODE_AFTER = rb"[ \t\r;,]*+(?!\n|//|/\*|\Z)"


class Source:
    """Lines count from 1 and end at line feeds, as git's do."""

    def __init__(self, tree: Tree | None, path: str) -> None:
        self.path = path
        self.language = language_for(path)
        self.syntax = self.language.syntax if self.language else _UNKNOWN
        self.tree = tree

    @classmethod
    def of_text(cls, path: str, text: str) -> Source:
        """For text that is in no tree. The path only tells its language."""
        source = cls(None, path)
        source.content = encodable(text).encode()
        return source

    @cached_property
    def content(self) -> bytes:
        return self.tree.read(self.path) if self.tree else b""

    @cached_property
    def lines(self) -> list[bytes]:
        """With an empty one in front, so that a line's number is its index."""
        return [b"", *self.code.split(b"\n")]

    @cached_property
    def root(self) -> Node | None:
        """The syntax tree, which may hold errors. None without a grammar, or past the parser's limits."""
        if not self.syntax.grammars:
            return None
        from mergeward_core.project.syntax.grammars import parse

        return parse(self._script, self.syntax.grammars)

    def nodes(self, *kinds: str) -> Iterator[Node]:
        """The tree's named nodes of these kinds, in the order of the text."""
        waiting = [self.root] if self.root else []
        while waiting:
            node = waiting.pop()
            if node.type in kinds:
                yield node
            waiting += reversed(node.named_children)

    def text(self, node: Node) -> str:
        return decode(self.code[node.start_byte : node.end_byte])

    def line_of(self, offset: int) -> int:
        """For a node's `start_byte`."""
        return bisect_right(self._line_starts, offset)

    @cached_property
    def outline(self) -> Outline:
        if self.root is None:
            outline = Outline()
            add_guesses(outline, enumerate(self.lines), self.syntax.comments)
            return outline
        from mergeward_core.project.syntax.walk import outline_of

        outline = outline_of(self.root, self._script, self._line_starts, self.syntax)
        if self.syntax.template:
            template = self.syntax.template(self.code).split(b"\n")
            add_guesses(outline, enumerate(template, 1), "<!--")
            outline.statements.sort(key=lambda statement: statement.first)
            outline.comments.sort()
        return outline

    @property
    def is_outlined(self) -> bool:
        """Whether something has needed the outline already."""
        return "outline" in vars(self)

    @property
    def statements(self) -> Sequence[Statement]:
        return self.outline.statements

    @property
    def comments(self) -> Sequence[Comment]:
        return self.outline.comments

    @property
    def imports(self) -> Sequence[str]:
        """Each import statement as it is written."""
        return self.outline.imports

    @property
    def definitions(self) -> list[Statement]:
        """The heads of its functions, classes and namespaces, at any depth."""
        return [statement for statement in self.statements if statement.defines]

    def statements_at(self, line: int) -> Sequence[Statement]:
        """Those with code on the line. There is none where it holds only brackets, types or comments."""
        return self.outline.by_line.get(line, ())

    @cached_property
    def runs(self) -> bool:
        """Whether anything in the file can run. Imports do not count beside types or declarations."""
        if not self.outline.is_parsed:
            has_body = self.syntax.has_body
            return bool(self.outline.by_line) and (has_body is None or has_body(self.code))
        running = [statement for statement in self.statements if statement.runs and statement.lines]
        if all(statement.is_import for statement in running):
            return bool(running) and all(statement.runs for statement in self.statements)
        return True

    @property
    def header(self) -> str:
        """The comments and docstrings above the first line of code."""
        return decode(b"\n".join(self.lines[1 : self.outline.start or None]))

    def prose_at(self, line: int, column: int) -> Prose | None:
        """Whether the tree has that byte in a comment or a string. A docstring is a string."""
        offset, prose = self._line_starts[line - 1] + column, self.outline.prose
        at = bisect_right(prose, offset, key=lambda span: span[0])
        return prose[at - 1][2] if at and offset < prose[at - 1][1] else None

    def conditional_around(self, line: int) -> tuple[int, int] | None:
        """The first and last line of the innermost branch of an `#if` that holds the line."""
        starts, branches = self._conditionals
        return branches[at - 1] if (at := bisect_right(starts, line)) else None

    @cached_property
    def disabled_lines(self) -> Set[int]:
        """Those directly under an `#if 0`."""
        starts, branches = self._conditionals
        return {
            line
            for (start, end), branch in zip(pairwise(starts), branches, strict=False)
            if branch and re.match(rb"\s*#\s*if\s+(?:0|false)\b", self.lines[branch[0]][:100])
            for line in range(start, end)
        }

    @cached_property
    def unbuilt(self) -> Set[Statement]:
        """The statements that a build may leave out, as `#[cfg(windows)]` says, and all inside them."""
        found: set[Statement] = set()
        if self.syntax.unbuilt:
            for statement in self.statements:
                head = (*statement.attributes, decode(statement.spelling) if statement.defines else "")
                if statement.parent in found or any(re.search(self.syntax.unbuilt, text) for text in head):
                    found.add(statement)
        return found

    @cached_property
    def test_lines(self) -> Set[int]:
        """The lines of the tests inside a source file, but for a line that they share with other code."""
        find = self.language.tests.inline if self.language else None
        if find is None or b"test" not in self.content or self.root is None:
            return frozenset()
        lines: set[int] = set()
        code_after = re.compile(_CODE_AFTER)
        for start, end in find(self.root, self.code):
            first, last = self.line_of(start), self.line_of(end - 1)
            indent = self.code[max(self._line_starts[first - 1], start - 200) : start]
            lines.update(range(first + bool(indent.strip()), last + (not code_after.match(self.code, end))))
        return lines

    @cached_property
    def _conditionals(self) -> tuple[list[int], list[tuple[int, int] | None]]:
        """The line of each directive, and the branch that the lines after it are in."""
        starts: list[int] = []
        opened: list[int] = []
        after: list[int] = []
        ends: dict[int, int] = {}
        for found in re.finditer(_DIRECTIVE, self.code) if self.syntax.has_preprocessor else ():
            starts.append(self.line_of(found.start()))
            if found[1] != b"if" and opened:
                ends[opened.pop()] = starts[-1]
            if found[1] != b"endif":
                opened.append(starts[-1])
            after.append(opened[-1] if opened else 0)
        return starts, [(first, ends[first]) if first in ends else None for first in after]

    @cached_property
    def code(self) -> bytes:
        """The content that offsets count in."""
        return without_bom(self.content)

    @cached_property
    def _script(self) -> bytes:
        """What the grammar reads. All else becomes line feeds, so that offsets stay as they are."""
        if self.syntax.embedded is None:
            return self.code
        kept = bytearray(b"\n" * len(self.code))
        for start, end in self.syntax.embedded(self.code):
            kept[start:end] = self.code[start:end]
        return bytes(kept)

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines[1:]), initial=0))
