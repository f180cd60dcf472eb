"""Python's statements, from `tokenize`. Unlike `ast`, it also reads syntax newer than our own Python."""

import io
import re
import tokenize
from collections.abc import Iterator

from mergeward_core.languages.tokens import Kind, Parsed, Statement, Token

_KINDS: dict[int, Kind] = {tokenize.STRING: "string", tokenize.COMMENT: "comment"}
_DEPTH = {tokenize.INDENT: 1, tokenize.DEDENT: -1}
_PLAIN_STRING = re.compile(r"[rRuUbB]*['\"]")


def parse_python(text: str) -> Parsed | None:
    """None where the text cannot be tokenized."""
    try:
        return list(_parse(text))
    except (tokenize.TokenError, SyntaxError, ValueError):
        return None


def _parse(text: str) -> Iterator[tuple[Token, Statement | None]]:
    statement, depth = None, 0
    for code, spelling, line in _tokens(text):
        depth += _DEPTH.get(code, 0)
        if code == tokenize.NEWLINE:
            statement = None
        elif code == tokenize.COMMENT:
            yield Token("comment", spelling, line), None
        elif spelling.strip():
            statement = statement or Statement(line, indent=depth, runs=False)
            if not (code == tokenize.STRING and _PLAIN_STRING.match(spelling)):
                statement.runs = True  # it is more than a docstring
            for offset, piece in enumerate(spelling.split("\n")):
                yield Token(_KINDS.get(code, "code"), piece, line + offset), statement


def _tokens(text: str) -> Iterator[tuple[int, str, int]]:
    """From 3.12 on Python splits f-strings up. Here each is one string, as it is written."""
    lines = text.split("\n")
    nesting, start = 0, (0, 0)
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        name = tokenize.tok_name[token.type]
        if name.endswith("STRING_START"):
            start = start if nesting else token.start
            nesting += 1
        elif name.endswith("STRING_END"):
            nesting -= 1
            if not nesting:
                spanned = lines[start[0] - 1 : token.end[0]]
                spanned[-1] = spanned[-1][: token.end[1]]
                yield tokenize.STRING, "\n".join(spanned)[start[1] :], start[0]
        elif not nesting:
            yield token.type, token.string, token.start[0]
