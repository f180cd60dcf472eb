"""What a language's module says about it.

Patterns are left uncompiled, so that a command does not pay at start-up for languages that it never meets.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from mergeward_core.project.languages.operators import Operators

if TYPE_CHECKING:
    from tree_sitter import Node

    from mergeward_core.project.tree import Tree

# What a kind of node means. A kind may have several roles. One with none is part of the statement around it,
# except that a name that ends in `comment` is a comment, and one that ends in `_statement` a statement.
Role = Literal[
    "block",  # each of its named children is a statement
    "part",  # no statement, even in a block
    "statement",  # one wherever it stands
    "declaration",  # a statement that counts only where a report lists it
    "branch",  # a case or a handler
    "wrapper",  # one statement with the statement in it, as `export` is
    "import",
    "definition",  # a function with a head of its own
    "function",  # a function that is an expression
    "binding",  # a statement that gives such a function a name
    "body",  # a function's body, where that is no block and the grammar has no field for it
    "class",
    "namespace",
    "type",  # nothing in it runs
    "attribute",  # a decorator or an annotation
    "comment",
    "text",  # all whitespace in it has meaning
    "markup",  # whitespace in it has meaning, except around a line break
    "heredoc start",
    "heredoc",  # it follows the statement that it belongs to
]
Spans = list[tuple[int, int]]  # of bytes

# Line breaks that git does not count.
LONE_CR = rb"\r(?!\n|\Z)"
LONE_CR_OR_UNICODE_BREAK = LONE_CR + rb"|\xe2\x80[\xa8\xa9]"

# Pieces of suppression marks: `: E501, W291` and `("unchecked")`.
RULE_CODES = r"(?:[ \t]*[:=][ \t]*[\w@/.-]+(?:[ \t]*,[ \t]*[\w@/.-]+)*)?"
ARGUMENTS = r"(?:\([^()]{0,200}\))?"


class Exceptions(NamedTuple):
    """For a language whose tools count blocks. Each pattern is searched in a statement's `flow.words`."""

    throws: str = ""
    recovers: str = ""  # in a deferred function: it stops an exception
    expects: str = ""  # in a test: an assertion that the code in it throws
    resumes: str = ""  # a new count starts after this
    counts_after_callbacks: bool = False  # and after a statement that holds a function
    defers: str = ""  # the function's exceptions do not reach its caller at once
    # Where only some tools count blocks and a report may not show it: what says so in a manifest.
    manifest: str = ""
    by_block: bytes = b""


class Syntax(NamedTuple):
    """All that `project.syntax` needs to read the language. Without a grammar, each line is a statement."""

    grammars: tuple[str, ...] = ()  # `WHEEL` or `WHEEL:DIALECT` of `tree_sitter_WHEEL`, tried in order
    kinds: Mapping[Role, str] = {}  # the grammar's names, separated by spaces
    refine: Mapping[str, Callable[["Node"], Role | None]] = {}  # a node's one role, where its content decides
    comments: str = "// /*"  # what opens one, for a file that is not parsed
    top_level_runs: bool = True  # false where coverage tools measure only the inside of functions
    definitions_run: bool = False  # its tools count a function's first line as run once it is defined
    has_body: Callable[[bytes], bool] | None = None  # whether a file that does not parse may hold a function
    has_preprocessor: bool = False
    exceptions: Exceptions | None = None
    unbuilt: str = ""  # in a head or its attributes: what it defines may be left out of the measured program
    # A whole line that is one simple statement. If a report lists it too, no tree is needed to count it.
    simple_line: bytes = b""
    embedded: Callable[[bytes], Spans] | None = None  # the parts of a file that the grammar is to read
    template: Callable[[bytes], bytes] | None = None  # the rest of such a file that runs, on the same lines


class Tests(NamedTuple):
    """How the language's own tools name, define and skip tests."""

    folder: str = ""  # searched in the file's folder, which ends in a slash
    file_name: str = ""
    reserved_name: str = ""  # searched in the path: the toolchain itself never ships such a file
    always_beside_source: bool = False  # so a test says nothing about the other files in its folder
    # Evidence in a file's code. A match starts outside any string or comment.
    defines: bytes = b""
    framework: bytes = b""
    declared: Callable[[str, "Tree"], str] | None = None  # evidence in other files, for a path
    definition: bytes = b""  # matches from the start of a line; its one group is the test's name
    skip_marks: tuple[str, ...] = ()
    collected_path: str = ""  # the runner finds tests by this, so a file that stops matching no longer runs
    collected_folder: str = ""  # or by lying in this, under any name
    collected_class: bytes = b""  # a class's header: groups `name`, and `prefix` if the runner collects it
    guard: str = ""  # in a definition's head or attributes: it is there for the tests, in any file
    # Where a folder is imported whole: the names by which other files use this one.
    exports: Callable[["Node"], Iterable[bytes]] | None = None
    inline: Callable[["Node", bytes], Spans] | None = None  # finds the tests inside a source file


class Marks(NamedTuple):
    """What hides code from a coverage tool or a linter."""

    comments: tuple[str, ...] = ()  # the start of a comment's text, in any letter case
    annotations: tuple[str, ...] = ()
    # What the language's coverage tools honour, beside lcov's markers.
    ignore_comment: str = ""
    ignore_attribute: str = ""
    ignore_file: bytes = b""
    ignored_late: bytes = b""  # a mark that the tool applies only after it has written its raw results


class BuildScript(NamedTuple):
    """Ordinary modules may have its name, so it needs one of the manifests beside it, or this content."""

    manifests: tuple[str, ...]
    content: bytes
    always_at_root: bool = False


class Files(NamedTuple):
    """Files with the language's extensions that are not a project's own running code."""

    generated: str = ""  # a hint. It is searched in the path, as are the next three
    stub: str = ""
    build_script: str = ""  # the build tool reserves the name
    tooling: str = ""  # a hint, which needs its project's top level or `configures`
    configures: bytes = b""  # in the code of a tool's configuration
    story: bytes = b""  # in the code of a component's story
    build_scripts: Mapping[str, BuildScript] = {}  # by file name
    is_data: Callable[[bytes], bool] | None = None  # where a data format shares an extension
    # From the measured paths, makes a test of a path and its header: was it left out of that build?
    other_platform: Callable[[Iterable[str]], Callable[[str, str], bool]] | None = None


class Language(NamedTuple):
    name: str
    syntax: Syntax
    family: str = ""  # shared by languages that one coverage tool measures together
    tests: Tests = Tests()
    marks: Marks = Marks()
    files: Files = Files()
    manifests: tuple[str, ...] = ()  # names of files that mark the root of a package
    build_files: tuple[str, ...] = ()  # globs of names; they mix test or lint settings with much else
    line_break: bytes = b""  # where its tools may end a line, besides at a line feed
    is_product: bool = True  # false for scripting glue, which is source only where a report measures it
    never_lists_blank_lines: bool = False  # so a report that does is of another version of the file
    operators: Operators | None = None  # without them, its files are not mutated
