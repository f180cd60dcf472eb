"""Keeps the records of passing runs in the cache, and finds one that holds for this commit.

A record is stored once, under its digest. Small entries point to it: one for each tree that it holds for,
and one for the latest run on a branch or on the pull request. Entries last until the end of their UTC day,
as an archive of unlocked dependencies does.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple, Self

from mergeward_checks.gates.cache import Cache, CacheKey, CacheWrite
from mergeward_checks.gates.inputs import Inputs
from mergeward_checks.workspace.protocol import Machine, Workspace
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.results.reuse.footprint import Footprint
from mergeward_core.results.reuse.record import Record
from mergeward_core.results.reuse.snapshot import Snapshot

_FORMAT = 1  # raise it when a record would mean something else
_RECORD, _OF_BRANCHES, _OF_PULL = "record", "latest record", "own latest record"
# Of the tracer's own time. The traced command loses a third as much again, which makes 10%.
_MOST_SHARE, _NEGLIGIBLE_SECONDS = 0.075, 1


class _Entry(NamedTuple):
    day: str
    record: str = ""  # its digest; none where the run left no record
    failed: bool = False
    costly: bool = False  # tracing took too large a share of the run's time
    only_for: str = ""  # the commit whose history it read


class Records:
    """A `name` tells a suite or linter from the others, and a `plan` is all that chose its commands.

    With `private`, nothing that a pull request records is offered to a branch that gets the same tree.
    """

    def __init__(self, inputs: Inputs, cache: Cache, machine: Machine, *, private: bool) -> None:
        self._inputs, self._cache, self.machine, self._private = inputs, cache, machine, private
        self._today = datetime.now(UTC).date().isoformat()
        self._read: dict[CacheKey, _Entry | None] = {}
        self._found: dict[object, _Entry] = {}
        self._snapshots: dict[str, Snapshot] = {}
        self.writes: list[CacheWrite] = []

    @classmethod
    def of(cls, inputs: Inputs, workspace: Workspace, *, private: bool = False) -> Self | None:
        """None where nothing is reused."""
        machine = workspace.machine if inputs.cache and inputs.policy.tests.reuse else None
        return cls(inputs, inputs.cache, machine, private=private) if inputs.cache and machine else None

    def snapshot(self, sha: str) -> Snapshot:
        if sha not in self._snapshots:
            self._snapshots[sha] = Snapshot(self._inputs.git.tree(sha).entries())
        return self._snapshots[sha]

    def find(self, name: object, plan: object, snapshot: Snapshot, *, audit: bool = False) -> Record | str:
        """A record that holds, or why there is none. An `audit` asks what would hold on any day."""
        if self._inputs.rerun and not audit:
            return "a full run was asked for"
        reasons = []
        for entry in self._candidates(name, audit):
            if entry.failed:  # it may have shown that an older record misses something
                return "it failed in its last run"
            hit = self._cache.get(CacheKey(_RECORD, entry.record, private=True)) if entry.record else None
            if record := Record.loads(hit.content) if hit else None:
                reasons.append(self._difference(record, plan, snapshot))
                if not reasons[-1]:
                    self._found[name] = entry
                    return record
        return reasons[0] if reasons else "it has no record from today"

    def is_costly(self, name: object) -> bool:
        return any(entry.costly for entry in self._candidates(name, audit=False))

    def read_other_history(self, name: object) -> bool:
        """Whether the last run of the head's tree was of another commit, and could tell."""
        entry = self._entry(self._of_head(name))
        return bool(entry and entry.only_for not in ("", self._inputs.head_sha))

    def reused(self, name: object) -> None:
        """What `find` gave holds for the head's tree too."""
        self._write(self._of_head(name), self._found[name])

    def keep(
        self,
        name: object,
        plan: object,
        steps: Sequence[Footprint],
        result: bytes,
        seconds: float,
        *,
        left: Set[str] = frozenset(),
        beside: Set[str] = frozenset(),
    ) -> str:
        """Records a passing run of the head that took `seconds`. Says why not, if anything is unknown.

        The last of `steps` is the one that gave the result.
        """
        cost = steps[-1].seconds if steps else 0
        costly = cost > max(_MOST_SHARE * seconds, _NEGLIGIBLE_SECONDS) or self.is_costly(name)
        paths = sorted({path for step in steps for path in step.machine})
        unknown = min(
            (step.unknown for step in steps if step.unknown), default="" if steps else "it was not traced"
        )
        fingerprint = None if unknown else self.machine.fingerprint(paths)
        if not fingerprint:
            only_for = self._inputs.head_sha if any(step.is_of_commit for step in steps) else ""
            self._point(name, _Entry(self._today, costly=costly, only_for=only_for))
            return unknown or "the machine's programs changed while it ran"
        asked = {question: step.snapshot for step in steps for question in step.questions}
        answers = {question: asked[question].answer(question) for question in sorted(asked)}
        record = Record(
            self._inputs.head_sha, _digest(plan), answers, paths, fingerprint, result, left, beside
        )
        content = record.dumps()
        digest = hashlib.sha256(content).hexdigest()
        self.writes.append(CacheWrite(CacheKey(_RECORD, digest, self._private), content))
        self._point(name, _Entry(self._today, digest, costly=costly))
        return ""

    def failed(self, name: object) -> None:
        self._point(name, _Entry(self._today, failed=True, costly=self.is_costly(name)))

    def _difference(self, record: Record, plan: object, snapshot: Snapshot) -> str:
        since = f"since {record.sha[:7]}"
        if record.plan != _digest(plan):
            return f"its plan, settings or tools changed {since}"
        if change := record.change_in(snapshot):
            return f"{change} {since}"
        if self.machine.fingerprint(list(record.machine)) != record.fingerprint:
            return f"the machine's programs or variables changed {since}"
        return ""

    def _candidates(self, name: object, audit: bool) -> Iterator[_Entry]:
        """The likeliest first."""
        keys = [self._latest(name), CacheKey(_OF_BRANCHES, _digest(name))]
        keys += [CacheKey(f"record at {tree}", _digest(name)) for tree in self._earlier_trees]
        entries = filter(None, map(self._entry, keys))
        offered = set()
        for entry in entries:
            if entry not in offered and (audit or entry.day == self._today):
                offered.add(entry)
                yield entry

    @cached_property
    def _earlier_trees(self) -> list[str]:
        inputs, git = self._inputs, self._inputs.git
        if inputs.base_sha:
            commits = [git.merge_base(inputs.base_sha, inputs.head_sha), inputs.base_sha]
        else:
            commits = list(git.parents(inputs.head_sha)[:1])
        try:
            return list(map(git.tree_id, commits))
        except CannotEvaluate:  # a shallow history lacks the parent
            return []

    def _entry(self, key: CacheKey) -> _Entry | None:
        if key not in self._read:
            self._read[key], hit = None, self._cache.get(key)
            with suppress(ValueError, TypeError):
                self._read[key] = _Entry(*json.loads(hit.content)) if hit else None
        return self._read[key]

    def _latest(self, name: object) -> CacheKey:
        if self._inputs.base_sha:
            return CacheKey(_OF_PULL, _digest(name), private=True)
        return CacheKey(_OF_BRANCHES, _digest(name))

    def _of_head(self, name: object) -> CacheKey:
        return CacheKey(
            f"record at {self._inputs.git.tree_id(self._inputs.head_sha)}", _digest(name), self._private
        )

    def _point(self, name: object, entry: _Entry) -> None:
        self._write(self._latest(name), entry)
        self._write(self._of_head(name), entry)

    def _write(self, key: CacheKey, entry: _Entry) -> None:
        self.writes.append(CacheWrite(key, json.dumps(entry).encode()))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii((_FORMAT, value)).encode()).hexdigest()
