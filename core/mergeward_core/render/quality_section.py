"""The quality gate, and what a change weakened, in Markdown."""

from collections.abc import Sequence

from mergeward_core.findings.result import Finding, QualityResult, Weakening
from mergeward_core.render.coverage_section import timings
from mergeward_core.render.layout import Block, Fold, bullets, first_rows, table
from mergeward_core.render.links import place
from mergeward_core.render.markdown import code, prose, text
from mergeward_core.render.titles import count
from mergeward_core.verdict import Subject

_COLUMNS = ["Where", "Level", "Rule", "Finding"]


def quality_blocks(result: QualityResult, subject: Subject) -> list[Block]:
    def new(numbered: tuple[int, Finding]) -> list[str]:
        number, finding = numbered
        return _cells(finding, subject, blocks=number < result.blocking)

    fixed = table(_COLUMNS, result.fixed, lambda finding: _cells(finding, subject, at_base=True))
    return [
        *first_rows(_COLUMNS, list(enumerate(result.introduced)), new),
        bullets([_rule(result), *map(prose, result.notes)], str),
        Fold(count(len(result.fixed), "fixed finding"), [fixed]),
        Fold("What ran", [timings(result.timings)]),
    ]


def weakening_blocks(weakenings: Sequence[Weakening], subject: Subject) -> list[Block]:
    def cells(each: Weakening) -> list[str]:
        return [place(subject, each.path, each.line, at_base=each.at_base), each.kind, prose(each.what, 300)]

    if not weakenings:
        return []
    return [
        f"#### ⚠️ {count(len(weakenings), 'edit')} that may weaken the gates",
        *first_rows(["Where", "Kind", "What"], weakenings, cells),
    ]


def _cells(finding: Finding, subject: Subject, *, blocks: bool = False, at_base: bool = False) -> list[str]:
    return [
        place(subject, finding.path, finding.line, at_base=at_base) if finding.path else "the project",
        f"**{finding.level}, blocks**" if blocks else finding.level,
        code(f"{finding.tool} {finding.rule}".strip(), 120),
        prose(finding.message, 300),
    ]


def _rule(result: QualityResult) -> str:
    linters = f"Linters: {text(', '.join(result.linters))}. " if result.linters else ""
    if result.ungated:
        return f"{linters}Not gated: {prose(result.ungated)}"
    if result.fail_on == "none":
        return f"{linters}Reported only, as `quality.fail_on` is `none`."
    if result.fail_on == "any":
        return f"{linters}Any new finding blocks."
    return f"{linters}New findings block from level `{result.fail_on}`."
