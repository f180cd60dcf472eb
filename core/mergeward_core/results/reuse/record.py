"""What a passing run read, kept with its result so that a later commit can be compared with it."""

import json
import zlib
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from mergeward_core.results.reuse.snapshot import About, Question, Snapshot


@dataclass(frozen=True)
class Record:
    sha: str  # the commit that ran
    plan: str  # a digest of what chose its commands
    answers: Mapping[Question, str]
    machine: Collection[str]  # the machine's paths that it used
    fingerprint: str  # of those and of the variables
    result: bytes
    left: Set[str] = frozenset()  # what it changed in the checkout
    beside: Set[str] = frozenset()  # what the commit's other suites changed there

    def change_in(self, snapshot: Snapshot) -> str:
        """The first thing that the run would find different there. Empty if there is none."""
        changed = (
            question for question, answer in self.answers.items() if snapshot.answer(question) != answer
        )
        return next((question.describe_change() for question in changed), "")

    def describe_reuse(self, subject: str) -> str:
        number = sum(question.about is About.CONTENT for question in self.answers)
        files = "1 file" if number == 1 else f"{number:,} files"
        return (
            f"{subject} was reused from `{self.sha[:7]}`: the {files} that it read there, the names that it "
            "looked up, and its tools and settings are the same."
        )

    def would_notice(self, left: Set[str]) -> bool:
        """Whether it would see something new among what other suites have now left in the checkout."""
        return any(
            path in self._paths or Question(About.LISTING, path.rpartition("/")[0]) in self.answers
            for path in left - self.left - self.beside
        )

    @cached_property
    def _paths(self) -> set[str]:
        return {question.path for question in self.answers}

    def dumps(self) -> bytes:
        answers = [[*question, answer] for question, answer in self.answers.items()]
        lists = [sorted(each) for each in (self.machine, self.left, self.beside)]
        head = json.dumps([self.sha, self.plan, self.fingerprint, answers, *lists], separators=(",", ":"))
        return zlib.compress(head.encode(), 3) + self.result

    @classmethod
    def loads(cls, stored: bytes) -> Self | None:
        """None for what this version cannot read."""
        unpacker = zlib.decompressobj()
        try:
            sha, plan, fingerprint, rows, machine, left, beside = json.loads(unpacker.decompress(stored))
            answers = {Question(About(about), path, suffix): answer for about, path, suffix, answer in rows}
            return cls(sha, plan, answers, machine, fingerprint, unpacker.unused_data, set(left), set(beside))
        except (zlib.error, ValueError, TypeError):
            return None
