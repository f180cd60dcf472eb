"""Splits shell text into commands. A condition, loop or group stays whole."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import takewhile

from mergeward_core.ci.script import MAX_TEXT, UNKNOWN, bounded

_TOKEN = re.compile(
    r"""\#[^\n]*+|&&|\|\||;;?|\n|<<-?[ \t]*+['"]?\w++['"]?(?=\s)|\d?[<>]++&?-?|&>>?|[|&()]"""
    r"""|(?:"(?:\\.|[^"\\])*+"?|'[^']*+'?|\\.|\$\([^()]*+\)|`[^`]*+`?|[^\s"'\\&|;<>()`])++""",
    re.DOTALL,
)
_OPENING = {"if", "for", "while", "until", "case", "{"}
_CLOSING = {"fi", "done", "esac", "}"}
_BEFORE_COMMAND = {"then", "else", "elif", "do", "!", "if", "while", "until", "{"}
_SEPARATORS = {"&&", ";", "\n"}
_CONDITION = re.compile(r"[ \t]{0,80}(?:\[\[?|test|command -v) ")
_OPERATOR = re.compile(r"\d?[<>].*|[|&();\n].*", re.DOTALL)
_VARIABLE = re.compile(r"""'[^']*+'|\$(?:(\w++|[@*])|\{(\w++|[@*])(?::?-([^{}]*+))?\})""")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


def commands(script: str) -> Iterator[str]:
    script = script.replace("\\\n", " ") + "\n"
    start = position = depth = parentheses = 0
    previous, terminator = "\n", ""
    while found := _TOKEN.search(script, position):
        token, position = found[0], found.end()
        if token.startswith("#"):
            start = start if script[start : found.start()].strip() else position
            continue
        if token.startswith("<<") and token[2:].strip("<"):
            terminator = token.strip("<-'\" \t")
        elif token == "\n" and terminator:
            end = re.compile(rf"(?m)^\s?[ \t]*+{terminator}$").search(script, position)
            position, terminator = end.end() if end else len(script) - 1, ""
            continue
        if _OPERATOR.fullmatch(previous) or previous in _BEFORE_COMMAND:
            depth = max(0, depth + (token in _OPENING) - (token in _CLOSING))
        parentheses = max(0, parentheses + (token == "(") - (token == ")"))
        continues = token == "\n" and previous in ("|", "||")
        continues |= token == "&&" and bool(_CONDITION.match(script, start))
        if token in _SEPARATORS and not (depth or parentheses or continues or terminator):
            if text := script[start : found.start()].strip():
                yield text
            start = position
        previous = token
    if text := script[start:].strip():
        yield text


def is_compound(command: str) -> bool:
    return bool(re.match(r"(if|for|while|until|case)\s|[({]", command) or _CONDITION.match(command))


def simple_commands(command: str) -> Iterator[str]:
    """Each one inside a pipeline, condition, loop or group."""
    current: list[str] = []
    for token in [*_TOKEN.findall(command), "\n"]:
        if token[0] in "|&();\n" and not token.startswith("&>"):
            if current and current[0] not in _CLOSING:
                yield " ".join(current)
            current = []
        elif not token.startswith("#") and (current or token not in _BEFORE_COMMAND):
            current.append(token)


def pipelines(script: str) -> Iterator[tuple[int, int]]:
    """Where each command or pipeline that the shell waits for starts and ends, also within a compound one."""
    start: int | None = None
    end = position = nested = 0
    previous, terminator, skip_to, skipped = "\n", "", "", False
    script += "\n"
    while found := _TOKEN.search(script, position):
        token, position = found[0], found.end()
        if token.startswith("#") or token == "\\\n" or (token == "\n" and previous == "|"):
            continue
        token = token.removeprefix("\\\n")
        if token.startswith("<<") and token[2:].strip("<"):
            terminator = token.strip("<-'\" \t")
        elif token == "\n" and terminator:
            last = re.compile(rf"(?m)^[ \t]*+{terminator}$").search(script, position)
            position, terminator = last.end() if last else len(script), ""
        starts = start is None or previous == "|"
        if nested or (token == "(" and (not starts or script.startswith("(", position))):
            nested += (token == "(") - (token == ")")
            if token == ")" and previous == "(":  # a function's body follows
                start = None
            end = found.end()
        elif skip_to:  # a pattern of a `case`, or a test whose `&&` joins no commands
            skip_to = "" if token in (skip_to, "esac") else skip_to
            skipped = token in ("]]", "esac")
        elif token in (";", ";;", "\n", "&&", "||", "&", ")"):
            if start is not None and not skipped and token != "&":
                yield start, end
            start, skipped, skip_to = None, token == ")", ")" * (token == ";;")
        elif starts and token in (*_BEFORE_COMMAND, "(", "case", "[["):
            start, skipped, skip_to = None, False, {"case": ")", "[[": "]]"}.get(token, "")
        else:
            skipped |= starts and token in (*_CLOSING, "for", "function")
            start, end = found.start() if start is None else start, found.end()
        previous = token


def words(command: str) -> list[str]:
    """Without their quotes, up to the first pipe, redirection or comment."""
    tokens = _TOKEN.findall(command)
    own = takewhile(lambda token: not (_OPERATOR.fullmatch(token) or token.startswith("#")), tokens)
    return split(" ".join(own))


def split(text: str) -> list[str]:
    try:
        return shlex.split(bounded(text))
    except ValueError:
        return [UNKNOWN]


def expand(text: str, env: Mapping[str, str]) -> str:
    """Substitutes variables as the shell would. What a command prints is unknown."""
    if text.count("$") * max(map(len, env.values()), default=0) > 64 * MAX_TEXT:
        return UNKNOWN

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return (env.get(name) or found[3] or "") if name else found[0]

    return bounded(re.sub(r"\$\(|\$\{|`", UNKNOWN, _VARIABLE.sub(value, text)))


def program(word: str) -> str:
    """`venv/bin/python3.12` is `python`, and `nox@2025.5` is `nox`."""
    name = re.split(r"[@\[=]", posixpath.basename(word))[0]
    return re.sub(r"^(python|pip)[\d.]*$", r"\1", name)


def option_values(arguments: list[str], *names: str) -> list[str]:
    """Of `--name value` and `--name=value`."""
    values = []
    for at, word in enumerate(arguments):
        name, equals, value = word.partition("=")
        if name in names:
            values += [value] if equals else arguments[at + 1 : at + 2]
    return values
