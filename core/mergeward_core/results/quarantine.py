"""Finds a test among the entries of `tests.quarantine`."""

import re
from collections.abc import Iterable
from datetime import date

from mergeward_core.policy.model import QuarantinedTest
from mergeward_core.results.cases import TestId, without_ordinal

# Runners and results files join the same parts in different ways.
_SEPARATORS = re.compile(r"(?:\.py(?=::|\s)|::|[\s›>/.#])+")


class Quarantine:
    def __init__(self, entries: Iterable[QuarantinedTest], today: date) -> None:
        by_date = sorted(entries, key=lambda entry: entry.until)
        self._entries = {_plain(entry.test): entry for entry in by_date}
        self._today = today

    def entry(self, id: TestId) -> QuarantinedTest | None:
        """The entry for the last parts of the test's name, with or without parameters, even if expired."""
        if not self._entries:
            return None
        first, *rest = without_ordinal(id)
        parts = [*first.split("/"), *rest]
        endings = (" ".join(parts[start:]) for start in range(len(parts)))
        names = (_plain(name) for ending in endings for name in (ending, _without_parameters(ending)))
        found = [self._entries[name] for name in names if name in self._entries]
        return max(found, key=lambda entry: entry.until, default=None)

    def holds(self, id: TestId) -> bool:
        entry = self.entry(id)
        return entry is not None and self._today <= entry.until


def _without_parameters(name: str) -> str:
    return name.partition("[")[0] if name.endswith("]") else name


def _plain(name: str) -> str:
    return _SEPARATORS.sub(" ", f"{name} ").strip()
