"""Chooses the few mutants of a change that are tried."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mergeward_core.base.text import decode
from mergeward_core.coverage.result import FileResult
from mergeward_core.diff.change import Change
from mergeward_core.mutation.engine import mutants_in
from mergeward_core.mutation.mutant import Mutant, edited
from mergeward_core.mutation.result import Trial
from mergeward_core.project.syntax.source import Source

MAX_MUTANTS = 12


@dataclass(frozen=True)
class Choice:
    mutants: list[Mutant]  # in the order to try them
    possible: int
    code: Mapping[str, bytes]  # of their files, which their edits apply to

    def trial(self, mutant: Mutant) -> Trial:
        """Before it is tried."""
        code = self.code[mutant.path]
        before, after = (
            decode(each.split(b"\n")[mutant.line - 1]).strip() for each in (code, edited(code, [mutant.edit]))
        )
        return Trial(mutant.path, mutant.line, mutant.operator.name.lower(), mutant.fault, before, after)


def choose(change: Change, files: Iterable[FileResult]) -> Choice:
    """`files` are the coverage gate's, so what it excludes or spares is not mutated."""
    added = {file.path: file.added_lines for file in change.files}
    found: list[Mutant] = []
    for file in files:
        source = Source(change.head, file.path)
        if file.status == "measured" and file.covered and source.language and source.language.operators:
            found += mutants_in(source, _covered(source, added[file.path], file), set(file.missing))
    chosen = _spread(found)
    return Choice(chosen, len(found), {each.path: Source(change.head, each.path).code for each in chosen})


def _covered(source: Source, added: Iterable[int], file: FileResult) -> set[int]:
    """The gate counts a statement on one of its lines, and any changed line of it can be mutated."""
    statements = {statement for line in file.covered for statement in source.statements_at(line)}
    return {line for line in added if statements.intersection(source.statements_at(line))} - {*file.missing}


def _spread(found: list[Mutant]) -> list[Mutant]:
    """Files take turns. In a file, each mutant makes the others of its function a step less likely."""
    chosen: list[Mutant] = []
    left = list(found)
    taken: Counter[object] = Counter()
    while left and len(chosen) < MAX_MUTANTS:
        best = min(left, key=lambda each: (taken[each.path], each.operator + taken[each.path, each.function]))
        left.remove(best)
        chosen.append(best)
        taken.update([best.path, (best.path, best.function)])
    return chosen
