"""Which function a line is in, told from indentation so that it works in any language."""

import re
from collections.abc import Sequence

_DECLARATION = re.compile(
    rb"(?:[\w()]+ +){0,4}?(?:def|function\*?|func|fun|fn|sub) +(?:\([^()]*\) *)?(\w+)"
    rb"|(?:export +)?(?:const|let|var) +(\w+)[^=]*= *(?:async *)?(?:function\b|(?:\(.*\)[^=]*|\w+ *)=>)"
    rb"|(?!(?:if|else|for|foreach|while|switch|catch|try|with|using|lock|synchronized|return|new)\b)"
    rb"(?:[\w<>\[\],.?*&:]+ +){0,6}(\w+) *\([^()]*\)[^(){};=]*\{$"
)
# Lines that may stand as far left as a declaration without ending it.
_CONTINUES = (b")", b"{", b"#", b"//")
_LONGEST = 200


def functions_by_line(lines: Sequence[bytes]) -> list[bytes]:
    """For each line, the name of the outermost function around it, or nothing. Its own header is outside."""
    names, name, margin = [], b"", 0
    for line in lines:
        code = line.lstrip()
        indent = len(line) - len(code)
        if name and (not code or indent > margin or code.startswith(_CONTINUES)):
            names.append(name)
            continue
        names.append(b"")
        declared = _DECLARATION.match(code[:_LONGEST].rstrip())
        name, margin = b"".join(declared.groups(b"")) if declared else b"", indent
    return names
