"""Searches a file's code, passing over its comments and strings."""

import re
from collections.abc import Iterator
from itertools import islice

from mergeward_core.base.text import without_bom
from mergeward_core.project.syntax.source import Source

_NOT_CODE = r"comment|string|heredoc|nowdoc|jsx_text|^text$"
_MAX_MATCHES = 2000
_SEARCHED_BYTES = 256 * 1024

LOCAL_IMPORT = rb"""\b(?:from|import|require)[\s(]*+["'](\.\.?/[^"'\n]{1,200})["']"""  # JavaScript's


def lines_with(pattern: bytes, source: Source, *, in_strings: bool = False) -> Iterator[int]:
    """Where a match, or its group if it has one, starts in code. Without a match nothing is parsed."""
    for found in islice(_matches(pattern, source), _MAX_MATCHES):
        start = found.start(1) if found.lastindex else found.end() - len(found[0].lstrip())
        line = source.line_of(start)
        if source.root is None:
            is_code = bool(source.statements_at(line))
        else:
            node = source.root.named_descendant_for_byte_range(start, start + 1)
            is_code = node is not None and not re.search("comment" if in_strings else _NOT_CODE, node.type)
        if is_code:
            yield line


def has_in_code(pattern: bytes, source: Source) -> bool:
    return any(lines_with(pattern, source))


def has_in_text(pattern: bytes, source: Source) -> bool:
    """Without parsing, so a comment or a string may mislead it."""
    return any(_matches(pattern, source))


def _matches(pattern: bytes, source: Source) -> Iterator[re.Match[bytes]]:
    return (
        re.finditer(pattern, without_bom(source.content[:_SEARCHED_BYTES]), re.MULTILINE)
        if pattern
        else iter(())
    )
