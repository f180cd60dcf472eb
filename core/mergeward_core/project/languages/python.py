"""Python and Cython."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mergeward_core.project.languages.language import (
    LONE_CR,
    RULE_CODES,
    BuildScript,
    Files,
    Language,
    Marks,
    Role,
    Syntax,
    Tests,
)
from mergeward_core.project.languages.operators import ARITHMETIC, NEGATIONS, Operators

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPE_BASES = (b"Protocol", b"TypedDict")
_TYPE_MAKERS = (b"TypeVar", b"NewType", b"ParamSpec", b"Union", b"Optional", b"Literal", b"Callable")


def _expression(node: Node) -> Role | None:
    """A docstring, a stub's `...` and an annotation without a value are expression statements too."""
    inner = node.named_children[0]
    if node.named_child_count > 1:
        return None
    if inner.type == "string":
        return None if any(part.type == "interpolation" for part in inner.children) else "comment"
    if inner.type != "assignment":
        return "type" if inner.type == "ellipsis" else None
    value = inner.child_by_field_name("right")
    if value is None or _last_name(inner.child_by_field_name("type")) == b"TypeAlias":
        return "type"
    return (
        "declaration" if value.type in ("call", "subscript") and _last_name(value) in _TYPE_MAKERS else None
    )


def _class(node: Node) -> Role | None:
    """A Protocol or a TypedDict is a type, unless one of its methods does something."""
    bases = node.child_by_field_name("superclasses")
    if bases is None or not any(_last_name(base) in _TYPE_BASES for base in bases.named_children):
        return None
    for member in _members(node):
        function = member.child_by_field_name("definition") or member
        if not all(map(_is_stub, _members(function) if function.type == "function_definition" else [member])):
            return None
    return "type"


def _members(node: Node) -> list[Node]:
    body = node.child_by_field_name("body")
    return body.named_children if body else []


def _is_stub(node: Node) -> bool:
    is_idle = node.type == "expression_statement" and _expression(node) is not None
    return is_idle or node.type in ("pass_statement", "comment")


def _condition(node: Node) -> Role | None:
    condition = node.child_by_field_name("condition")
    is_for_types = _last_name(condition) == b"TYPE_CHECKING" and not node.child_by_field_name("alternative")
    return "type" if is_for_types else None


def _last_name(node: Node | None) -> bytes | None:
    """`Name` of `Name`, `module.Name`, `Name[...]` and `Name(...)`."""
    if node and node.type in ("call", "subscript", "type"):
        node = node.named_children[0]
    if node and node.type == "attribute":
        node = node.named_children[-1]
    return node.text if node and node.type == "identifier" else None


_SYNTAX = Syntax(
    ("python",),
    {
        "block": "module block decorated_definition",
        "part": "decorated_definition",
        "statement": "elif_clause else_clause except_clause finally_clause case_clause",
        "import": "import_statement import_from_statement future_import_statement",
        "definition": "function_definition",
        "function": "lambda",
        "class": "class_definition",
        "type": "type_alias_statement type",
        "attribute": "decorator",
        "comment": "line_continuation",
        "text": "string string_content interpolation format_specifier",
    },
    refine={"expression_statement": _expression, "class_definition": _class, "if_statement": _condition},
    comments="#",
    definitions_run=True,
    simple_line=rb"[ \t]*+(?:[\w.]++ [-+*/]?= |return |raise )(?!.*lambda)[-\w .+*/%<>=!'\"]*+\r?",
)
_OPERATORS = Operators(
    binary="comparison_operator boolean_operator binary_operator augmented_assignment",
    conjunction="and",
    disjunctions=("or",),
    conditions={
        **dict.fromkeys(("if_statement", "elif_clause", "while_statement"), "condition"),
        "conditional_expression": 1,
        "if_clause": 0,
    },
    loops="while_statement",
    true="True",
    false="False",
    removed="pass",
    calls="call",
    assignments="assignment augmented_assignment",
    other_result=lambda value: {"true": "False", "false": "True"}.get(value.type, "None"),
    # `except Exception` lets it through.
    tripwire_statement="raise BaseException('{marker}'); {}",
    tripwire_expression="(exec(\"raise BaseException('{marker}')\") or ({}))",
    failing=r"raise\b",
    compile_error=r"\b(?:Syntax|Indentation)Error: ",
    negation="not ",
    negations={**NEGATIONS, "in": "not in", "not in": "in", "is": "is not", "is not": "is"},
    arithmetic={**ARITHMETIC, "//": "*"},
    values={"for_statement": "right", "with_item": "value", "match_statement": "subject"},
    skipped="raise_statement assert_statement",
    skipped_functions=r"__(?:repr|str|hash|del|dir|rich_\w+)__|_repr_\w+_",
    skipped_calls=r"^(?:print|(?:\w+\.)?cast|sys\.std(?:err|out)\.\w+|traceback\.\w+|gc\.collect)$"
    r"|\.__init__$",
    skipped_conditions=r"\b(?:sys\.(?:version_info|platform)|os\.name|platform\.\w+\(|TYPE_CHECKING)",
    declares_by_assigning=True,
)
_PYTHON = Language(
    "Python",
    _SYNTAX,
    tests=Tests(
        file_name=r"^(?:test_.*|.*_tests?|tests?|conftest)\.py$",
        reserved_name=r"(?:^|/)conftest\.py$",
        # `def test_connection(host)` is no test until it asserts something.
        defines=rb"^(?:async )?def test\w*\(\)|^class \w+\([\w., ]*TestCase\b"
        rb"|^@pytest\.fixture\b|^class Test\w*(?:\(\))?:(?=\s+def test)"
        rb"|^[ \t]*(?:async )?def test\w*\((?=.*\n(?:[ \t)].*\n|\r?\n){0,80}?[ \t]+(?:[\w.]+\.)?assert)",
        framework=rb"^[ \t]*(?:from|import) (?:pytest\w*|unittest|nose2?|hypothesis|behave|mock|factory|ward"
        rb"|testtools|(?:django|rest_framework)\.test|(?:fastapi|starlette)\.testclient|absl\.testing)\b"
        rb"|^from django import test\b",
        definition=rb"^[ \t]*(?:async[ \t]+)?def[ \t]+(test[\w\x80-\xff]*)",
        skip_marks=(
            r"\b(?:pytest\.)?mark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\b",
            r"@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b|\bself\.skipTest\b",
            r"\braise\s+(?:unittest\.)?SkipTest\b|\bcollect_ignore(?:_glob)?\b|\b__test__\s*=\s*False",
        ),
        collected_path=r"(^|/)test_[^/]*\.py$|_test\.py$",
        # pytest goes by a class's name alone if it has no parent.
        collected_class=rb"class (?=\w)(?P<name>(?P<prefix>Test)?\w*)(?:\(\))?:",
    ),
    marks=Marks(
        comments=(
            r"pragma[:\s]?\s*no\s*(?:cover|branch)",
            rf"(?:(?:ruff|flake8):\s*)?noqa{RULE_CODES}",
            r"(?:type|pyright|ty|ruff|pyrefly):\s*(?:ignore|file-ignore|disable)(?:\[[^\]]{0,200}\])?",
            r"mypy:\s*(?:ignore-errors|disable-error-code)",
            rf"pylint:\s*(?:disable(?:-next)?|skip-file){RULE_CODES}",
        ),
        ignore_comment=r"#\s*(?:pragma|PRAGMA)[:\s]?\s*(?:no|NO)\s*(?:cover|COVER)",
    ),
    files=Files(
        generated=r"_pb2(?:_grpc)?\.py$",
        stub=r"\.pyi$",
        tooling=r"(?:^|/)(?:"
        r"noxfile|toxfile|dodo|fabfile|hatch_build|pdm_build|conanfile|versioneer|ez_setup|gunicorn\.conf"
        r")\.py$",
        configures=rb"^(?:from|import) (?:nox|tox|doit|fabric|hatchling|pdm|conans?)\b|^(?:bind|workers) =",
        build_scripts={
            "setup.py": BuildScript(
                ("pyproject.toml", "setup.cfg"), rb"setuptools|distutils", always_at_root=True
            ),
            "manage.py": BuildScript((), rb"execute_from_command_line"),
            "tasks.py": BuildScript((), rb"(?m)^(?:from|import) invoke\b"),
            "conf.py": BuildScript(("index.rst",), rb"(?m)^(?:html_theme|master_doc|root_doc)\b"),
            "env.py": BuildScript(("script.py.mako",), rb"(?m)^from alembic import context"),
        },
    ),
    manifests=("pyproject.toml", "setup.py"),
    line_break=LONE_CR,
    never_lists_blank_lines=True,
    operators=_OPERATORS,
)

LANGUAGES = {"py pyw pyi": _PYTHON, "pyx": Language("Cython", Syntax(comments="#"))}
