"""Go, and the build constraints that leave a file out on other platforms."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Set
from functools import partial
from typing import TYPE_CHECKING

from mergeward_core.project.languages.language import (
    Exceptions,
    Files,
    Language,
    Marks,
    Syntax,
    Tests,
)
from mergeward_core.project.languages.operators import Operators

if TYPE_CHECKING:
    from tree_sitter import Node

if TYPE_CHECKING:
    from tree_sitter import Node


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_UNIX = _tags("aix android darwin dragonfly freebsd hurd illumos ios linux netbsd openbsd solaris")
_SYSTEMS = _UNIX | _tags("js plan9 wasip1 windows zos")
_PROCESSORS = _tags(
    "386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm"
)
_NEVER_SET = ("ignore", "tools", "mage")  # by convention, for programs that only `go run` or a tool builds
_MAX_TERMS = 200

# An unknown tag may be set or not, so a constraint has three values.
_FALSE, _UNKNOWN, _TRUE = 0, 1, 2


def _other_platform(measured: Iterable[str]) -> Callable[[str, str], bool]:
    """The build was for the platforms that the measured files' names show, or else for a usual runner."""
    tags = {tag for path in measured if path.endswith(".go") for tag in _name_tags(path)}
    return partial(_is_left_out, built_for=(tags & _SYSTEMS or {"linux"}) | (tags & _PROCESSORS or {"amd64"}))


def _is_left_out(path: str, header: str, built_for: Set[str]) -> bool:
    if any(tag not in built_for for tag in _name_tags(path)):
        return True
    constraint = re.search(r"^//go:build (.*)", header, re.MULTILINE)
    terms = re.findall(r"[\w.]+|&&|\|\||[!()]", constraint[1]) if constraint else []
    return 0 < len(terms) <= _MAX_TERMS and _expression(terms[::-1], built_for) == _FALSE


def _name_tags(path: str) -> list[str]:
    suffixes = path.rpartition("/")[2].removesuffix(".go").split("_")[1:]
    if len(suffixes) > 1 and suffixes[-2] in _SYSTEMS and suffixes[-1] in _PROCESSORS:
        return suffixes[-2:]
    return [tag for tag in suffixes[-1:] if tag in _SYSTEMS | _PROCESSORS]


def _expression(stack: list[str], built_for: Set[str]) -> int:
    """Evaluates the terms on the stack up to a closing bracket. `&&` binds tighter than `||`."""
    best, current = _FALSE, _term(stack, built_for)
    while stack and (operator := stack.pop()) != ")":
        if operator == "||":
            best, current = max(best, current), _TRUE
        current = min(current, _term(stack, built_for))
    return max(best, current)


def _term(stack: list[str], built_for: Set[str]) -> int:
    tag = stack.pop() if stack else ""
    if tag == "!":
        return _TRUE - _term(stack, built_for)
    if tag == "(":
        return _expression(stack, built_for)
    if tag == "unix":
        return _TRUE if built_for & _UNIX else _FALSE
    if tag in _SYSTEMS or tag in _PROCESSORS or tag in _NEVER_SET:
        return _TRUE if tag in built_for else _FALSE
    return _UNKNOWN


def _exports(root: Node) -> Iterator[bytes]:
    """The top level's names. A method goes by its receiver's type."""
    waiting = list(root.named_children)
    while waiting:
        node = waiting.pop()
        if receiver := node.child_by_field_name("receiver"):
            yield from re.findall(rb"\b(\w++)\s*+[\[)]", receiver.text or b"")[:1]
        elif names := node.children_by_field_name("name"):
            yield from (name.text for name in names if name.text and name.text != b"_")
        elif node.type != "import_declaration":
            waiting += node.named_children


def _other_result(value: Node) -> str | None:
    """The zero value of the last result, where its type shows one."""
    if value.type in ("true", "false"):
        return "false" if value.type == "true" else "true"
    function: Node | None = value
    while function and function.type not in ("function_declaration", "method_declaration", "func_literal"):
        function = function.parent
    result = function.child_by_field_name("result") if function else None
    if result and result.type == "parameter_list" and result.named_children:
        if value.type == "call_expression" and not value.prev_named_sibling:  # it may give all of the results
            return None
        result = result.named_children[-1].child_by_field_name("type")
    name = (result.text or b"").decode(errors="replace") if result else ""
    return next((zero for pattern, zero in _ZEROS.items() if re.match(pattern, name)), None)


_ZEROS = {r"bool$": "false", r"string$": '""', r"(?:u?int|float)\d*$": "0", r"error$|\*|\[\]|map\[": "nil"}
_OPERATORS = Operators(
    binary="binary_expression assignment_statement",
    conjunction="&&",
    disjunctions=("||",),
    conditions={"if_statement": "condition", "for_clause": "condition"},
    loops="for_clause",
    true="true",
    false="false",
    removed="if false { {} }",
    calls="call_expression",
    assignments="assignment_statement inc_statement dec_statement",
    other_result=_other_result,
    tripwire_statement='if true { panic("{marker}") }; {}',
    tripwire_expression='func() bool { panic("{marker}") }() && ({})',
    failing=r"panic\(|return .{0,300}\b(?:[eE]rr|fmt\.Errorf)",
    compile_error=r"\[(?:build|setup) failed\]",
    skipped_functions=r"String|GoString|Error",
    skipped_calls=r"^(?:panic|print|println|make|errors\.New|fmt\.(?:Errorf|Print\w*)|[sk]log\.\w+"
    r"|[\w.]+\.(?:R?Lock|R?Unlock|Grow))$",
    skipped_conditions=r"\bruntime\.GO(?:OS|ARCH)\b",
    rejects_unused=True,
)
_GO = Language(
    "Go",
    Syntax(
        ("go",),
        {
            "block": "source_file block statement_list",
            "part": "statement_list",
            "statement": "expression_case type_case default_case communication_case",
            "import": "import_declaration",
            "definition": "function_declaration method_declaration",
            "function": "func_literal",
            "type": "package_clause import_declaration type_declaration const_declaration struct_type "
            "interface_type empty_statement",
            "text": "interpreted_string_literal raw_string_literal",
        },
        top_level_runs=False,
        exceptions=Exceptions(
            throws=r"^panic \(|^(?:log \. (?:Panic|Fatal)\w*|os \. Exit|runtime \. Goexit) \(",
            recovers=r"\brecover \(",
            expects=r"(?<!Not)Panic(?:s|sWith\w*|With)? \(",
            counts_after_callbacks=True,
            defers=r"^(?:go|defer) ",
        ),
    ),
    tests=Tests(
        file_name=r"_test\.go$",
        reserved_name=r"_test\.go$",
        always_beside_source=True,
        framework=rb"\btesting\.(?:TB|[TBFM])\b|\b(?:gomock\.Controller|mock\.Mock)\b",
        definition=rb"^func[ \t]+(?:\([^)\n]*\)[ \t]+)?((?:Test|Fuzz|Example)\w*)\(",
        skip_marks=(r"\b[tb]\.Skip(?:f|Now)?(?=\()|^//go:build\s+ignore",),
        collected_path=r"_test\.go$",
        guard=r"^func [^{]*\btesting\.(?:TB|[TBF])\b",
        exports=_exports,
    ),
    marks=Marks(comments=(r"lint:(?:file-)?ignore",)),
    files=Files(
        generated=r"(?:\.pb(?:\.gw)?|\.gen|(?:^|/)zz_generated[^/]*)\.go$",
        tooling=r"(?:^|/)magefile\.go$",
        other_platform=_other_platform,
    ),
    operators=_OPERATORS,
)

LANGUAGES = {"go": _GO}
