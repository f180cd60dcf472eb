"""Keeps what an earlier push showed of a mutant, while its function and its tests stay the same."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.mutation.choosing import Choice
from mergeward_core.mutation.mutant import Mutant
from mergeward_core.mutation.result import Trial
from mergeward_core.project.classify import is_test
from mergeward_core.project.tree import Tree


class Keeping:
    def __init__(self, head: Tree, choice: Choice, earlier: Iterable[Trial]) -> None:
        self._head, self._choice = head, choice
        self._earlier = [trial for trial in earlier if trial.is_decided]

    def kept(self, mutant: Mutant) -> Trial | None:
        for trial in self._earlier:
            if trial.path == mutant.path and trial.digest == self._digest(mutant, trial.test_file):
                return replace(trial, line=mutant.line)
        return None

    def signed(self, mutant: Mutant, trial: Trial) -> Trial:
        return replace(trial, digest=self._digest(mutant, trial.test_file))

    def _digest(self, mutant: Mutant, test_file: str) -> str:
        """A catch rests on the one test file. Any new or edited test may catch a survivor."""
        start, end = mutant.function
        function = self._choice.code[mutant.path][start:end]
        edit = (mutant.edit.start - start, mutant.edit.end - start, mutant.edit.text)
        tests = self._head.read(test_file) if test_file in self._head.paths else self._all_tests
        return hashlib.sha256(ascii((function, edit)).encode() + tests).hexdigest()

    @cached_property
    def _all_tests(self) -> bytes:
        digest = hashlib.sha256()
        for path in sorted(filter(is_test, self._head.paths)):
            digest.update(ascii(path).encode())
            with suppress(CannotEvaluate):  # a fixture that is too large to read
                digest.update(hashlib.sha256(self._head.read(path)).digest())
        return digest.digest()
