"""Ruby."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mergeward_core.project.languages.language import Files, Language, Marks, Role, Syntax, Tests

if TYPE_CHECKING:
    from tree_sitter import Node


def _call(node: Node) -> Role | None:
    method = node.child_by_field_name("method")
    is_bare = method is not None and method.start_byte == node.start_byte
    return "import" if method and is_bare and method.text in (b"require", b"require_relative") else None


_RUBY = Language(
    "Ruby",
    Syntax(
        ("ruby",),
        {
            "block": "program body_statement block_body then else ensure do begin",
            "statement": "elsif else when in_clause rescue ensure",
            "definition": "method singleton_method",
            "function": "block do_block",
            "class": "class singleton_class module",
            "type": "empty_statement",
            "comment": "uninterpreted",
            "text": "string regex subshell delimited_symbol bare_string bare_symbol heredoc_body",
            "heredoc start": "heredoc_beginning",
            "heredoc": "heredoc_body",
        },
        refine={"call": _call},
        comments="#",
        definitions_run=True,
    ),
    tests=Tests(
        folder=r"(?:^|/)spec/",
        file_name=r"_(?:spec|test)\.rb$",
        defines=rb"""^[ \t]*(?:RSpec\.(?:describe|shared_\w+)\b|(?:describe|shared_examples)[ (].*\bdo\b)"""
        rb"|^[ \t]*class [\w:]+ < [\w:]*(?:TestCase|Minitest::(?:Test|Spec)|IntegrationTest)\b",
        framework=rb"""^[ \t]*require(?:_relative)?[ (]+["'][./]*"""
        rb"""(?:rspec|minitest|test/unit|(?:spec|test|rails)_helper)\b"""
        rb"|\b(?:RSpec\.\w|FactoryBot\.define)",
        definition=rb"""^[ \t]*(?:[xf]?it|x?test)[( ]\s{0,80}["']([^\n]{1,300}?)["']\s{0,80}(?:[,)]|do\b)""",
    ),
    marks=Marks(
        comments=(r":nocov:|rubocop:\s*(?:disable|todo|ignore)",),
        ignore_comment=r"^#\s*:nocov:|\bsimplecov:(?:dis|en)able\b",
        ignored_late=b":nocov:",
    ),
    files=Files(
        tooling=r"(?:^|/)(?:config/(?:boot|environment|puma|deploy|spring|importmap)|extconf)\.rb$",
        configures=rb"""^require ["']mkmf""",
        generated=r"_pb\.rb$|(?:^|/)db/\w*schema\.rb$",
    ),
)

LANGUAGES = {"rb": _RUBY}
