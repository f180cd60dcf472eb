"""Runs one part of a commit's suites, in a job of its own."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import msgspec

from mergeward_checks.gates.inputs import Inputs
from mergeward_checks.suites.measuring import RunOptions, run_and_list
from mergeward_checks.workspace.observing import Observer
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import MergewardError
from mergeward_core.coverage.suite_results import SuiteResults
from mergeward_core.results.parts import Part
from mergeward_core.results.plan import Plan, SuiteKey
from mergeward_core.results.reuse.snapshot import Snapshot
from mergeward_core.results.reuse.summary import Summary


class Traced(NamedTuple):
    suite: SuiteKey
    summary: Summary
    fingerprint: str | None  # of the machine that ran it


@dataclass(frozen=True)
class PartOutput:
    results: SuiteResults
    listed: Mapping[str, int]  # of a shard; see ShardCases
    traced: list[Traced]

    def dumps(self) -> bytes:
        head = json.dumps(msgspec.to_builtins((self.listed, self.traced)), separators=(",", ":"))
        return zlib.compress(head.encode(), 3) + self.results.dumps()

    @classmethod
    def loads(cls, stored: bytes) -> Self:
        """Raises MergewardError for what this version cannot read."""
        unpacker = zlib.decompressobj()
        try:
            head = json.loads(unpacker.decompress(stored))
            listed, traced = msgspec.convert(head, tuple[dict[str, int], list[Traced]])
        except (zlib.error, ValueError, msgspec.MsgspecError) as error:
            raise MergewardError("The stored output of a part is damaged.") from error
        return cls(SuiteResults.loads(unpacker.unused_data), listed, traced)


def run_part(part: Part, inputs: Inputs, plan: Plan, workspace: Workspace, options: RunOptions) -> PartOutput:
    machine = workspace.machine if part.traced else None
    observer = (
        Observer(Snapshot(inputs.git.tree(inputs.head_sha).entries()), machine) if machine else Observer()
    )
    options = replace(options, observer=observer, shard=part.shard)
    results, listed = run_and_list(plan, workspace, inputs.head, inputs.policy.coverage, options, part.suites)
    traced = []
    for key in part.suites:
        if machine and (own := observer.own_steps(key)):
            is_alone = len(part.suites) == 1  # then `tests.before` and `coverage.setup` are its own too
            steps = (observer.steps, observer.steps) if is_alone else (own, observer.depended_on(key))
            summary = Summary.of(*steps)
            traced.append(Traced(key, summary, machine.fingerprint(summary.machine)))
    return PartOutput(results, listed, traced)
