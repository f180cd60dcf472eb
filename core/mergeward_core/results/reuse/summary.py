"""A suite's footprints in a form that another job can take over."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from mergeward_core.results.reuse.footprint import Footprint, Places
from mergeward_core.results.reuse.snapshot import Question, Snapshot
from mergeward_core.results.reuse.trace import Use

_PLACES = Places("/checkout", "/cache", "/objects", ())  # no trace is added, so any will do


@dataclass(frozen=True)
class Summary:
    questions: list[Question]
    machine: list[str]
    left: list[str]
    unknown: str
    is_of_commit: bool
    is_incomplete: bool
    disturbed: bool
    seconds: float

    @classmethod
    def of(cls, own: Collection[Footprint], depended_on: Collection[Footprint]) -> Self:
        """`depended_on` includes the suite's own steps."""
        return cls(
            sorted({question for step in depended_on for question in step.questions}),
            sorted({path for step in depended_on for path in step.machine}),
            sorted({path for step in own for path in step.left}),
            min((step.unknown for step in depended_on if step.unknown), default=""),
            any(step.is_of_commit for step in depended_on),
            any(step.is_incomplete for step in depended_on),
            any(step.disturbed for step in own),
            sum(step.seconds for step in own),
        )

    def footprint(self, snapshot: Snapshot) -> Footprint:
        """As if the suite had been one step."""
        step = Footprint(_PLACES, snapshot, machine=set(self.machine), unknown=self.unknown)
        for question in self.questions:
            step.add(Use.LOOK_UP, question.path)
        for path in self.left:
            step.add(Use.WRITE, path)
        step.questions, step.seconds = set(self.questions), self.seconds
        step.is_of_commit, step.is_incomplete = self.is_of_commit, self.is_incomplete
        step.disturbed = self.disturbed
        return step
