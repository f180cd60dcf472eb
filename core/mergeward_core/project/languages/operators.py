"""What a language's module says about the faults that can be made in its code."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
NEGATIONS = {"==": "!=", "!=": "=="}
ARITHMETIC = {
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "%": "*",
    "+=": "-=",
    "-=": "+=",
    "*=": "/=",
    "/=": "*=",
}


class Operators(NamedTuple):
    """Kinds of node are the grammar's names, separated by spaces. In a template, `{}` is the original."""

    binary: str  # the kinds that have an operator between two operands
    conjunction: str
    disjunctions: tuple[str, ...]
    conditions: Mapping[str, str | int]  # by kind, the condition's field or its index among named children
    loops: str  # their conditions are never made constant, which would mostly hang
    true: str
    false: str
    removed: str  # a template for a statement that no longer runs
    calls: str
    assignments: str
    # For the last value that a function returns, another that compiles. None where there is none.
    other_result: Callable[["Node"], str | None]
    # Templates that raise an error with `{marker}` in it, and still compile wherever the original does.
    tripwire_statement: str
    tripwire_expression: str
    failing: str  # matches the start of a statement that ends a function with an error
    compile_error: str  # searched in a runner's output
    negation: str = "!"  # the operator
    negations: Mapping[str, str] = NEGATIONS
    arithmetic: Mapping[str, str] = ARITHMETIC
    values: Mapping[str, str] = {}  # by kind, the field of an expression that no statement can go before
    skipped: str = ""  # kinds in which nothing is mutated, besides types, decorators and strings
    skipped_functions: str = ""  # matches the whole name of one that only describes a value to people
    skipped_calls: str = ""  # searched in the callee, besides logging
    skipped_conditions: str = ""  # searched in the text of one that asks about the platform
    has_type_checker: bool = False  # which may be a step of the test script, apart from the tests
    declares_by_assigning: bool = False
    rejects_unused: bool = False  # names and imports, so a mutant must keep the code that it disables

    @property
    def connectives(self) -> tuple[str, ...]:
        return self.conjunction, *self.disjunctions
