"""JavaScript, TypeScript, and the languages that compile to them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mergeward_core.base.text import decode, without_bom
from mergeward_core.project.languages.language import (
    LONE_CR_OR_UNICODE_BREAK,
    Exceptions,
    Files,
    Language,
    Marks,
    Role,
    Spans,
    Syntax,
    Tests,
)
from mergeward_core.project.languages.operators import NEGATIONS, Operators

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = (
    "interface_declaration type_alias_declaration ambient_declaration function_signature method_signature "
    "abstract_method_signature index_signature type_annotation type_arguments type_parameters object_type "
    "union_type implements_clause empty_statement jsx_closing_element"
)
_FUNCTIONS = "arrow_function function_expression generator_function"
_MAX_DEPTH = 20
_SECTION = (
    rb"(?ims)<!--.*?(?:-->|\Z)|<(script|style)\b(?:\"[^\"\n]*+\"|'[^'\n]*+'|[^<>])*+>(.*?)(?:</\1\s*>|\Z)"
)


def _import(node: Node) -> Role | None:
    return "type" if any(child.type in ("type", "typeof") for child in node.children) else None


def _export(node: Node) -> Role | None:
    declared = node.child_by_field_name("declaration")
    if _import(node) or (declared and (declared.type in _TYPES.split() or _enum(declared))):
        return "type"
    has_value = declared or node.child_by_field_name("value") or any(c.type == "=" for c in node.children)
    return None if has_value else "declaration"


def _enum(node: Node) -> Role | None:
    return "type" if node.type == "enum_declaration" and node.children[0].type == "const" else None


def _expression(node: Node) -> Role | None:
    """`"use strict"` is an expression statement, and so is a namespace."""
    inner = node.children[0]
    if inner.type == "assignment_expression":
        return _binding(inner.child_by_field_name("right"))
    return "type" if inner.type == "string" else "wrapper" if inner.type == "internal_module" else None


def _variable(node: Node) -> Role | None:
    return (
        _binding(node.named_children[0].child_by_field_name("value")) if node.named_child_count == 1 else None
    )


def _binding(value: Node | None) -> Role | None:
    return "binding" if value and value.type in _FUNCTIONS.split() else None


def _field(node: Node) -> Role | None:
    value = node.child_by_field_name("value")
    return _binding(value) if value or node.child_by_field_name("decorator") else "type"


def literal_value(node: Node | None, depth: int = 0) -> Any:
    """A string, or an array or object of such values. None for anything that is computed."""
    if node is None or depth > _MAX_DEPTH:
        return None
    parts = [child for child in node.named_children if child.type != "comment"]
    if node.type == "array":
        return [literal_value(part, depth + 1) for part in parts]
    if node.type == "object":
        pairs = (part.named_children for part in parts if part.type == "pair")
        return {
            decode(key.text or b"").strip("'\""): literal_value(rest[-1], depth + 1) for key, *rest in pairs
        }
    if node.type in ("string", "template_string") and all(
        part.type != "template_substitution" for part in parts
    ):
        return re.sub(r"\\(.)", r"\1", decode(node.text or b"")[1:-1])
    return None


def _sections(content: bytes) -> Iterator[re.Match[bytes]]:
    """The `<script>` and `<style>` elements of a component."""
    return (found for found in re.finditer(_SECTION, content) if found[1])


def _scripts(content: bytes) -> Spans:
    return [found.span(2) for found in _sections(content) if found[1].lower() == b"script"]


def _template(content: bytes) -> bytes:
    """Without scripts, styles, and the tags that only enclose or close markup."""
    parts, position = [], 0
    for found in _sections(content):
        parts += [content[position : found.start()], b"\n" * found[0].count(b"\n")]
        position = found.end()
    return re.sub(rb"</[\w.:-]*+>|<template>", b"", b"".join([*parts, content[position:]]))


_SYNTAX = Syntax(
    ("javascript", "typescript:tsx"),  # TypeScript's grammar also reads most of Flow
    {
        "block": "program statement_block class_body switch_body",
        "statement": "lexical_declaration variable_declaration else_clause catch_clause finally_clause "
        "export_statement",
        "declaration": "import_statement import_alias",
        "import": "import_statement",
        "branch": "switch_case switch_default catch_clause",
        "wrapper": "export_statement",
        "definition": "function_declaration generator_function_declaration method_definition",
        "function": _FUNCTIONS,
        "class": "class_declaration abstract_class_declaration",
        "namespace": "internal_module module",
        "type": _TYPES,
        "attribute": "decorator",
        "comment": "hash_bang_line",
        "text": "string template_string regex jsx_text",
        "markup": "jsx_element",
    },
    refine={
        "import_statement": _import,
        "export_statement": _export,
        "enum_declaration": _enum,
        "expression_statement": _expression,
        "lexical_declaration": _variable,
        "field_definition": _field,
        "public_field_definition": _field,
    },
    exceptions=Exceptions(
        throws=r"^(?:throw|process \. exit) ",
        expects=r"(?<!not )(?<!not \. to )\. (?:throws?\w*|toThrow\w*|reject(?:s|ed\w*)|catch) "
        r"|^(?:await )?(?:throws|rejects|assertThrows) \(",
        resumes=r"\b(?:await|yield) ",
        defers=r"\basync |\bfunction \* |^\* ",
        # From version 4, Vitest writes V8's counts in Istanbul's form.
        manifest="package.json",
        by_block=rb'\A(?![\s\S]*"@vitest/coverage-istanbul")[\s\S]*"vitest"',
    ),
)
_TYPESCRIPT_SYNTAX = _SYNTAX._replace(grammars=("typescript:typescript", "typescript:tsx"))
_COMPONENT = _TYPESCRIPT_SYNTAX._replace(embedded=_scripts, template=_template)
_MARKS = Marks(
    comments=(
        r"(?:istanbul|c8|v8|node:coverage)[ :]\s*(?:ignore|disable)(?:[ -](?:next|if|else|file|start|line))?",
        r"(?:es|ox|style|t)s?lint[-:]disable(?:-next-line|-line)?(?:[ \t,]+[\w@][\w@/-]*)*",
        r"""eslint\s+[\w@/"'-]+:\s*\[?["']?(?:off|0|warn|1)\b["']?""",
        r"@ts-(?:ignore|nocheck|expect-error)|biome-ignore|deno-lint-ignore",
    ),
    ignore_comment=r"\b(?:istanbul|[cv]8) ignore (?:next|if|else|start|stop)\b"
    r"|\bnode:coverage (?:ignore next|disable|enable)\b",
    ignore_file=rb"(?://|/\*)\s*(?:istanbul|c8|v8) ignore file\b",
)
_FRAMEWORKS = (
    rb"(?:node|bun):test|vitest|@vitest|@jest|jest(?:-[\w-]+)?|mocha|chai|sinon|ava|tap|tape|uvu|qunit|jasmine|supertest"
    rb"|@testing-library|@playwright/test|cypress|enzyme|msw|nock|tsd|tstyche|expect-type|@cucumber|@japa|fast-check"
    rb"|@?\w[\w/-]{0,100}/(?:testing|test-utils)"  # such as @angular/core/testing
)
_STORY = (
    rb"""\bfrom\s*["'](?:@storybook/|storybook[/"']|@ladle/)|\bstoriesOf\(|<(?:Story|Meta)\b"""
    rb"|^(?:export default|(?:const|let) \w*[mM]eta\b[^=\n]{0,200}=) \{[^}]{0,500}?\b(?:title|component)\b"
)


def _other_result(value: Node, nothing: str = "undefined") -> str | None:
    if value.text == b"NaN":  # `undefined` compares and converts just as it does
        return "0"
    return {"true": "false", "false": "true", "undefined": None, "null": None}.get(value.type, nothing)


# The condition hides from TypeScript that the code after it is unreachable.
_THROW = 'if (Date.now()) throw new Error("{marker}");'
_OPERATORS = Operators(
    binary="binary_expression augmented_assignment_expression",
    conjunction="&&",
    disjunctions=("||", "??"),
    conditions=dict.fromkeys(
        ("if_statement", "ternary_expression", "while_statement", "do_statement", "for_statement"),
        "condition",
    ),
    loops="while_statement do_statement for_statement",
    true="true",
    false="false",
    removed=";",
    calls="call_expression",
    assignments="assignment_expression augmented_assignment_expression update_expression",
    other_result=_other_result,
    tripwire_statement=_THROW + " else {}",
    tripwire_expression="((() => { " + _THROW + " })(), {})",
    failing=r"throw\b",
    compile_error=r"\bSyntaxError: |\bTS\d{4,5}\b|Transform failed",
    negations={**NEGATIONS, "===": "!==", "!==": "==="},
    values={"variable_declarator": "value"},
    skipped="throw_statement",
    skipped_functions=r"toString|inspect|\[.*(?:inspect|toStringTag).*\]",
    skipped_calls=r"^(?:super|assert(?:\.\w+)?|invariant|\w*Error(?:\.captureStackTrace)?"
    r"|process\.(?:emitWarning|std(?:err|out)\.write)|clear(?:Timeout|Interval|Immediate))$"
    r"|\.(?:remove(?:Event)?Listener|removeAllListeners|unpipe|unref)$",
    skipped_conditions=r"\bprocess\.(?:platform|versions?|env\.NODE_ENV)\b|\b__DEV__\b"
    r"|\btypeof (?:window|document|process|globalThis|self|Symbol|Buffer)\b",
)
_JAVASCRIPT = Language(
    "JavaScript",
    _SYNTAX,
    family="JavaScript",
    tests=Tests(
        folder=r"(?:^|/)(?:spec|e2e|cypress)/",
        file_name=r"[._-]test\.\w+$|(?:\.|e2e-)spec\.\w+$|\.(?:cy|e2e|bench|test-d|tst)\.\w+$|^test\.\w+$",
        defines=rb"^[ \t]*(?:await )?(?:[xf]?(?:it|describe)|x?test|suite|bench|(?:Deno|QUnit|t|tap)\.test)"
        rb"""(?:(?:\.\w+)*\.(?:each|for)\b|(?:\.\w+){0,2}\(\s*["'`][^\n]{0,300}?["'`]\s*,)|^assert[.(]""",
        framework=rb"""\b(?:from|import|require)[\s(]*+["'](?:%b)(?:/[^"'\n]*)?["']"""
        % _FRAMEWORKS
        + rb"|\b(?:jest|vi)\.(?:fn|mock|spyOn|stub\w+|use\w+|setTimeout)\(|\b(?:cy|Cypress|jasmine)\.\w+[(.]"
        rb"|^[ \t]*(?:await )?expect(?:\(.{0,300}\)\s*\.(?:to|not|resolves|rejects)|\.extend\(|TypeOf\b)"
        rb"|\bnew RuleTester\(|^(?:before|after)(?:Each|All)\(|^describe\([\"'`]",
        definition=rb"^[ \t]*(?:await )?(?:[xf]?it|x?test|t\.test)(?:\.\w+(?:\([^\n]{0,300}?\))?)?(?:\.\w+)?"
        rb"""[( ]\s{0,80}["'`]([^\n]{1,300}?)["'`]\s{0,80}[,)]""",
        skip_marks=(
            r"\b(?:it|test|describe|suite|context)(?:\.concurrent)?"
            r"\.(?:skip|skipIf|only|todo|fixme|failing|fails)\b",
            r"""(?<![\w.])(?:xit|xtest|xdescribe|fit|fdescribe)(?=[ (]\s*["'`])""",
            r"""\b(?:this|t|ctx)\.skip(?=\()|(?<=[{,])\s*skip:\s*(?:true|(?=["'`]))""",
        ),
        collected_path=r"\.(test|spec)\.[cm]?[jt]sx?$",
        collected_folder="__tests__/",
    ),
    marks=_MARKS,
    files=Files(
        generated=r"(?:_pb\.[jt]s|[.-]min\.js|\.gen\.ts)$",
        stub=r"\.d\.(?:\w+\.)?[cm]?ts$",
        tooling=r"(?:^|/)(?:"
        r"[^/]+\.config(?:\.(?:base|common|dev|prod|babel))?|\.[^/]+|[Gg](?:ulp|runt)file(?:\.babel)?|dangerfile"
        r"|(?:karma|protractor|wdio)\.conf|(?:jest|vitest)\.(?:setup|workspace|preset)|setupTests"
        r"|(?:jest|vitest|vite|webpack|rollup|playwright)\.config\.[\w-]+|knexfile|gatsby-(?:config|node)"
        r"|webpack\.(?:common|dev|prod|mix)"
        r")\.[cm]?[jt]s$",
        configures=rb"""\b(?:from|require)[\s(]*+["'](?:vite|vitest|webpack|rollup|gulp|grunt|karma|eslint|tsup"""
        rb"""|esbuild|jest|cypress|tailwindcss|postcss|@(?:playwright|rollup|vitejs|eslint|babel))["'/-]""",
        story=_STORY,
    ),
    manifests=("package.json",),
    build_files=("vite.config.*",),
    line_break=LONE_CR_OR_UNICODE_BREAK,
    operators=_OPERATORS,
)
_TYPESCRIPT = _JAVASCRIPT._replace(
    name="TypeScript",
    syntax=_TYPESCRIPT_SYNTAX,
    operators=_OPERATORS._replace(
        other_result=lambda value: _other_result(value, "undefined as never"), has_type_checker=True
    ),
)


def _is_video_or_translation(content: bytes) -> bool:
    """MPEG streams and Qt's translations are `.ts` files too."""
    is_video = content[:752:188] == b"GGGG" and b"\0" in content[:752]
    return is_video or without_bom(content).startswith(b"<?xml")


LANGUAGES = {
    "js mjs cjs jsx": _JAVASCRIPT,
    "ts": _TYPESCRIPT._replace(files=_TYPESCRIPT.files._replace(is_data=_is_video_or_translation)),
    "mts cts": _TYPESCRIPT,
    "tsx": _TYPESCRIPT._replace(syntax=_SYNTAX._replace(grammars=("typescript:tsx",))),
    "vue": Language("Vue", _COMPONENT, "JavaScript", marks=_MARKS, files=Files(story=_STORY)),
    "svelte": Language("Svelte", _COMPONENT, "JavaScript", marks=_MARKS, files=Files(story=_STORY)),
    "astro": Language("Astro", Syntax(comments="// /* <!--"), marks=_MARKS),
    "coffee": Language(
        "CoffeeScript",
        Syntax(comments="#"),
        tests=Tests(defines=rb"""^(?:describe|test) ["']"""),
        marks=_MARKS,
    ),
}
