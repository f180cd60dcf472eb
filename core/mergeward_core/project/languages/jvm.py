"""Java, Kotlin, Scala and Groovy."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mergeward_core.project.languages.language import (
    ARGUMENTS,
    LONE_CR,
    RULE_CODES,
    Files,
    Language,
    Marks,
    Role,
    Syntax,
    Tests,
)

if TYPE_CHECKING:
    from tree_sitter import Node


def _java_field(node: Node) -> Role | None:
    declarators = node.children_by_field_name("declarator")
    return None if any(one.child_by_field_name("value") for one in declarators) else "type"


def _kotlin_jump(node: Node) -> Role | None:
    """As the body of an `if`, though not after `?:`."""
    return "statement" if node.parent and node.parent.type == "if_expression" else None


def _kotlin_class(node: Node) -> Role | None:
    """An interface, or an annotation class, has no constructor to run."""
    words = (word for child in node.children if child.type == "modifiers" for word in child.children)
    if any(word.text == b"annotation" for word in words):
        return "type"
    return "namespace" if any(child.type == "interface" for child in node.children) else None


def _kotlin_property(node: Node) -> Role | None:
    words = (word for child in node.children if child.type == "modifiers" for word in child.children)
    has_value = any(child.type in ("=", "property_delegate") for child in node.children)
    return None if has_value and not any(word.text == b"const" for word in words) else "declaration"


_JAVA_SYNTAX = Syntax(
    ("java",),
    {
        "block": "program block constructor_body class_body interface_body enum_body enum_body_declarations "
        "switch_block",
        "part": "enum_body_declarations",
        "statement": "local_variable_declaration catch_clause finally_clause",
        "declaration": "interface_declaration constant_declaration static_initializer",
        "import": "import_declaration",
        "definition": "method_declaration constructor_declaration compact_constructor_declaration",
        "function": "lambda_expression",
        "class": "class_declaration interface_declaration enum_declaration record_declaration",
        "type": "package_declaration import_declaration module_declaration annotation_type_declaration "
        "annotation marker_annotation",
        "attribute": "annotation marker_annotation",
        "text": "string_literal",
    },
    refine={"field_declaration": _java_field},
)
_KOTLIN_SYNTAX = Syntax(
    ("kotlin",),
    {
        "block": "source_file block class_body enum_class_body lambda_literal",
        "part": "lambda_parameters",
        "statement": "when_entry catch_block finally_block",
        "declaration": "companion_object anonymous_initializer",
        "import": "import",
        "definition": "function_declaration secondary_constructor getter setter",
        "function": "lambda_literal anonymous_function",
        "body": "function_body",
        "class": "class_declaration object_declaration companion_object",
        "type": "package_header import type_alias annotation file_annotation",
        "attribute": "annotation file_annotation",
        "comment": "shebang",
        "text": "string_literal multiline_string_literal character_literal",
    },
    refine={
        "class_declaration": _kotlin_class,
        "property_declaration": _kotlin_property,
        **dict.fromkeys(["return_expression", "throw_expression"], _kotlin_jump),
    },
)
_TESTS = Tests(
    folder=r"(?:^|/)src/(?:it|testFixtures|\w+Test)/",
    file_name=r"[a-z0-9]Tests?\.\w+$",
    defines=rb"^[ \t]*@(?:Parameterized|Repeated)?Test\b",
    framework=rb"^import (?:static )?(?:org\.(?:junit|testng|mockito|assertj|scalatest"
    rb"|specs2|openjdk\.jmh)|junit"
    rb"|kotlin\.test|io\.(?:kotest|mockk)|spock|munit)\.",
    definition=rb"^[ \t]*@(?:Parameterized|Repeated)?Test\b[^\n]{0,200}?(?:\n[^\n]{0,300}?){0,8}?"
    rb"\b(?:void|fun|def)[ \t]+(\w+|`[^`\n]+`)",
    skip_marks=(r"@(?:Disabled\w*|Ignore)\b|@Test\(enabled\s*=\s*false\)",),
)
_JAVA = Language(
    "Java",
    _JAVA_SYNTAX,
    family="Java",
    tests=_TESTS,
    marks=Marks(
        comments=(rf"(?:nopmd|noinspection){RULE_CODES}|checkstyle:off",),
        annotations=(rf"@Suppress(?:Warnings|FBWarnings|Lint)?\b{ARGUMENTS}|@(?:\w+\.)*Generated\b",),
        ignore_attribute=r"^@[\w.]*Generated\w*(?<!GeneratedValue)\b",  # JaCoCo goes by this part of the name
    ),
    build_files=("pom.xml", "*.gradle", "*.gradle.kts"),
    line_break=LONE_CR,
    never_lists_blank_lines=True,
)
_KOTLIN = Language(
    "Kotlin",
    _KOTLIN_SYNTAX,
    family="Java",
    tests=_TESTS,
    marks=_JAVA.marks,
    files=Files(build_script=r"[^/]\.gradle\.kts$"),
    line_break=LONE_CR,
)
_SCALA = Language(
    "Scala",
    Syntax(),
    tests=_TESTS._replace(definition=b""),
)
_GROOVY = Language("Groovy", Syntax(), tests=_TESTS)

LANGUAGES = {"java": _JAVA, "kt kts": _KOTLIN, "scala": _SCALA, "groovy": _GROOVY}
