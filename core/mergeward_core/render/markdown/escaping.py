"""Makes a repository's text inert in GitHub's Markdown: no mention, link, tag or fence break."""

import re
from itertools import groupby
from urllib.parse import quote

from mergeward_core.base.text import without_escape_sequences

TEXT_LIMIT, CODE_LIMIT = 1500, 300  # characters

# Controls, the marks that reorder text, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub finds mentions, references, addresses, emoji and maths after parsing, where escapes are gone.
# It leaves only code alone.
_LIVE = re.compile(r"[@$]|#\d|gh-\d|://|www\.|:[\w+-]+:|\b[0-9a-f]{7,40}\b", re.IGNORECASE)
_SPECIAL = re.compile(r"[\\*\[\]~#`<>&|]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = {"`": "&#96;", "<": "&lt;", ">": "&gt;", "&": "&amp;", "|": "&#124;"}
_BLOCK_OPENER = re.compile(r"^(?=[-+=:])|^\d+(?=[.)](?: |$))")
_WORD = re.compile(r"[^ ]+| ")
_WORD_OR_CODE = re.compile(r"`(?P<code>[^`]+)`|[^ `]+|[ `]")


def printable(value: str) -> str:
    """Writes out what cannot be shown or encoded, as in `\\x00`. Line feeds and tabs stay."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), value)


def shorten(value: str, limit: int) -> str:
    return value if len(value) <= limit else value[: limit - 1] + "…"


def one_line(value: str, limit: int) -> str:
    words = value.split(maxsplit=limit)[:limit]  # no more can show, however long it is
    return shorten(printable(" ".join(words)[: limit + 1]), limit)


def text(value: str, limit: int = TEXT_LIMIT) -> str:
    """One line that shows `value` as it is. Words that GitHub would act on are set as code."""
    words = _WORD.findall(one_line(value, limit))
    return _inline([(bool(_LIVE.search(word)), word) for word in words])


def prose(value: str, limit: int = TEXT_LIMIT) -> str:
    """Like `text`, for messages that put `backticks` around names and commands."""
    pieces = _WORD_OR_CODE.finditer(one_line(value, limit))
    return _inline(
        [(bool(each["code"] or _LIVE.search(each[0])), each["code"] or each[0]) for each in pieces]
    )


def code(value: str, limit: int = CODE_LIMIT) -> str:
    """A code span. A long value loses its middle, as paths and test names differ at both ends."""
    if len(value) > limit:
        value = f"{value[: limit // 2]}…{value[-(limit // 2) :]}"
    return _span(printable(value).replace("\n", r"\n").replace("\t", r"\t"))


def link(label: str, url: str) -> str:
    """`label` is Markdown already. With no address it stays a label."""
    return f"[{label}]({quote(url, safe=':/?#=&%@+[]', errors='replace')})" if url else label


def terminal_text(output: str) -> str:
    """What a command printed, without colours and with plain line ends."""
    return printable(without_escape_sequences(output).replace("\r\n", "\n").replace("\r", "\n")).strip("\n")


def fenced(output: str, language: str = "text") -> str:
    body = _short_runs(terminal_text(output))
    fence = "`" * max(3, _longest_run(body) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def row(*cells: str) -> str:
    """A table row. A table splits on bars before it looks for code spans."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _inline(pieces: list[tuple[bool, str]]) -> str:
    parts = []
    for is_code, group in groupby(pieces, key=lambda piece: piece[0]):  # two spans that touch would merge
        joined = "".join(word for _, word in group)
        parts.append(_span(joined) if is_code else _SPECIAL.sub(_escape, joined))
    return _BLOCK_OPENER.sub(lambda found: found[0] + "\\", "".join(parts), count=1)


def _escape(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0], "\\" + found[0])


def _span(value: str) -> str:
    value = _short_runs(value) or " "
    ticks = "`" * (_longest_run(value) + 1)
    padding = " " if value.strip(" ") and (value[0] in "` " or value[-1] in "` ") else ""
    return f"{ticks}{padding}{value}{padding}{ticks}"


def _short_runs(value: str) -> str:
    """GitHub's parser stops counting backticks at 80 in a span and 255 in a fence."""
    return re.sub("`{16}(?=`)", "\\g<0>\u200b", value)


def _longest_run(value: str) -> int:
    return max(map(len, re.findall("`+", value)), default=0)
