"""Rust, whose unit tests lie in its source files."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from mergeward_core.project.languages.language import (
    BuildScript,
    Files,
    Language,
    Marks,
    Spans,
    Syntax,
    Tests,
)
from mergeward_core.project.tree import Tree

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST_MODULE = (
    rb"(?m)^[ \t]*#\[cfg\((?:all\()?test\b[^\]\n]*+\]\s*+"
    rb"(?:#\[[^\]\n]*+\]\s*+){0,5}(?:pub(?:\(\w+\))? )?mod %b;"
)

_HOLDS_ITS_ATTRIBUTES = ("field_initializer", "shorthand_field_initializer", "match_arm")
_NO_ITEM = ("attribute_item", "line_comment", "block_comment", "visibility_modifier")
_LONGEST_CONDITION = 400


def _inline_tests(root: Node, content: bytes) -> Spans:
    """The `#[cfg(test)]` and `#[test]` items. One that does not parse is no test, so it still counts."""
    words = [word.start() for word in re.finditer(rb"test", content)]
    spans: Spans = []
    waiting = [root]
    while waiting:
        node = waiting.pop()
        found = list(_tests_in_macro(node) if node.type == "token_tree" else _tests_in(node))
        spans += found
        starts = [start for start, _ in found]
        for child in node.named_children:
            at = bisect_left(starts, child.start_byte + 1) - 1
            is_in_test = at >= 0 and child.end_byte <= found[at][1]
            if not is_in_test and bisect_left(words, child.start_byte) < bisect_left(words, child.end_byte):
                waiting.append(child)
    return spans


def _tests_in(node: Node) -> Iterator[tuple[int, int]]:
    start, is_test = None, False
    for child in node.named_children:
        if child.type in ("attribute_item", "inner_attribute_item") and _is_for_tests(child):
            if child.type == "inner_attribute_item" or node.type in _HOLDS_ITS_ATTRIBUTES:
                yield node.start_byte, node.end_byte
                return
            is_test = True
        if child.type in _NO_ITEM:
            start = child.start_byte if start is None and child.type == "attribute_item" else start
            continue
        if is_test and start is not None and not child.has_error:
            yield start, child.end_byte
        start, is_test = None, False


def _tests_in_macro(node: Node) -> Iterator[tuple[int, int]]:
    """A macro's arguments are only tokens, so there a test runs from `#[test]` to the next pair of braces."""
    start = None
    for before, child in pairwise(node.children):
        if start is None and before.type == "#" and child.type == "token_tree" and _is_for_tests(child):
            start = before.start_byte
        elif start is not None and child.type == ";":
            start = None
        elif start is not None and child.type == "token_tree" and child.children[0].type == "{":
            yield start, child.end_byte
            start = None


def _is_for_tests(attribute: Node) -> bool:
    if attribute.end_byte - attribute.start_byte > _LONGEST_CONDITION:
        return False
    text = b"".join((attribute.text or b"").split()).lstrip(b"#![")
    if text.startswith(b"cfg("):
        return _needs_test(iter(re.findall(rb'\w+(?:="[^"]*")?\(?|\)', text)))
    return re.match(rb"(?:\w+::)*(?:rs)?test[\](]", text) is not None


def _needs_test(terms: Iterator[bytes]) -> bool:
    """Whether a `cfg` condition is false in every build but that of the tests."""
    opened: list[tuple[bytes, list[bool]]] = [(b"", [])]
    for term in terms:
        if term.endswith(b"("):
            opened.append((term, []))
        elif term != b")":
            opened[-1][1].append(term == b"test")
        elif len(opened) > 1:
            operator, needs = opened.pop()
            opened[-1][1].append(operator != b"not(" and any(needs) and (operator != b"any(" or all(needs)))
    return any(opened[0][1])


def _declared_for_tests(path: str, tree: Tree) -> str:
    """That the file, or a module around it, is compiled only for tests."""
    if path in tree.paths and re.search(rb"(?m)^#!\[cfg\(test\)\]", tree.read(path)):
        return "it is compiled only for tests"
    module = path.removesuffix(".rs").removesuffix("/mod")
    while module and posixpath.join(module, "Cargo.toml") not in tree.paths:
        module, _, name = module.rpartition("/")
        declaration = _TEST_MODULE % re.escape(name).encode(errors="replace")
        roots = (posixpath.join(module, file) for file in ("mod.rs", "lib.rs", "main.rs"))
        for parent in (f"{module}.rs", *roots):
            if parent in tree.paths and re.search(declaration, tree.read(parent)):
                return f"{parent} declares the module {name} only for tests"
    return ""


_RUST = Language(
    "Rust",
    Syntax(
        ("rust",),
        {
            "block": "source_file block declaration_list match_block",
            "part": "label",
            "statement": "else_clause",
            "declaration": "impl_item trait_item macro_definition",
            "import": "use_declaration extern_crate_declaration",
            "definition": "function_item",
            "function": "closure_expression",
            "class": "impl_item trait_item",
            "namespace": "mod_item",
            "type": "use_declaration extern_crate_declaration struct_item enum_item union_item type_item "
            "associated_type function_signature_item foreign_mod_item where_clause attribute_item "
            "inner_attribute_item empty_statement",
            "attribute": "attribute_item inner_attribute_item",
            "comment": "shebang",
            "text": "string_literal raw_string_literal",
        },
        top_level_runs=False,
        unbuilt=r"#!?\[cfg\(",
    ),
    tests=Tests(
        folder=r"(?:^|/)benches/",
        file_name=r"(?:^|_)tests?\.rs$",
        declared=_declared_for_tests,
        definition=rb"^[ \t]*#\[(?:\w+::)?(?:rs)?test\b[^{]{0,600}?\bfn[ \t]+(\w+)",
        skip_marks=(r"#\[ignore\b\]?",),
        guard=r"^#\[cfg\((?:any\()?test\b",
        inline=_inline_tests,
    ),
    marks=Marks(
        annotations=(
            r"#!?\[(?:allow|expect)\([^()]{0,200}\)\]",
            r"#!?\[[^\]]{0,80}(?:coverage\(off\)|tarpaulin_include)\)*\]",
        ),
        ignore_attribute=r"\bcoverage\(off\)|\bnot\(tarpaulin_include\)|\bno_coverage\b",
    ),
    files=Files(
        build_scripts={"build.rs": BuildScript(("Cargo.toml",), rb"cargo::?rerun-if", always_at_root=True)}
    ),
    manifests=("Cargo.toml",),
    build_files=("Cargo.toml",),
)

LANGUAGES = {"rs": _RUST}
