"""Normalises a runner's test cases: unique ids, repository paths, no secrets and short texts."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from mergeward_core.base.masking import MASK
from mergeward_core.base.text import encodable
from mergeward_core.results.cases import TestCase, TestId, with_ordinal
from mergeward_core.results.places import Locator

MAX_ID_PART = 300
MAX_MESSAGE = 1000
MAX_TRACE = 3000
MAX_TRACES = 200  # for one attempt at a suite. Further failures keep only a short message
_SHORT_MESSAGE = 200
_BATCH = 1000
_CUT = "[…]"
_CONTROL = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x01-\x08\x0b-\x1f]")
_NODE_FRAME = re.compile(r"(?m)^[ \t]++at .*(?:node_modules/|\bnode:).*\n?")


class CaseRecorder:
    """For one suite. `mask` hides secrets, which a results file may hold like any other output."""

    def __init__(self, locator: Locator, mask: Callable[[str], str]) -> None:
        self._locator, self._mask = locator, mask
        self.cases: list[TestCase] = []  # of the current attempt at the suite
        self._attempts: Counter[TestId] = Counter()
        self._name_counts: Counter[TestId] = Counter()
        self._ids: set[TestId] = set()
        self._traces = 0

    def start_attempt(self) -> None:
        self.cases, self._name_counts, self._ids, self._traces = [], Counter(), set(), 0

    def record(self, cases: Iterable[TestCase]) -> list[TestCase]:
        """A case whose `attempt` is over 1 is the runner's own retry of the last one with that id."""
        recorded, remaining = [], iter(cases)
        while batch := list(islice(remaining, _BATCH)):
            clean = self._cleaned(text for case in batch for text in _texts_of(case))
            recorded += [self._finish(case, clean) for case in batch]
        self.cases += recorded
        return recorded

    def _finish(self, case: TestCase, clean: Mapping[str, str]) -> TestCase:
        id = self._unique(tuple(_id_part(clean[part]) for part in case.id), is_retry=case.attempt > 1)
        self._attempts[id] += 1
        message = trace = ""
        if case.outcome == "failed":
            trace = _NODE_FRAME.sub("", clean[case.trace]).strip("\n")
            message = clean[case.message].strip() or _first_paragraph(trace)
            self._traces += 1
        place = self._locator.locate(case.place, trace)
        if self._traces > MAX_TRACES:
            message, trace = _shorten(message, _SHORT_MESSAGE), ""
        seconds = case.seconds if 0 < case.seconds < math.inf else 0
        message, trace = _shorten(message, MAX_MESSAGE), _shorten(trace, MAX_TRACE)
        output = case.output and case.output._replace(text=clean[case.output.text])
        return TestCase(id, case.outcome, seconds, self._attempts[id], message, trace, place, output)

    def _unique(self, name: TestId, *, is_retry: bool) -> TestId:
        if not (is_retry and self._name_counts[name]):
            self._name_counts[name] += 1
            while with_ordinal(name, self._name_counts[name]) in self._ids:
                self._name_counts[name] += 1
        id = with_ordinal(name, self._name_counts[name])
        self._ids.add(id)
        return id

    def _cleaned(self, texts: Iterable[str]) -> dict[str, str]:
        """All in one go, since masking may be a call to another process. No secret holds a NUL."""
        written = list(dict.fromkeys(texts))
        masked = self._mask("\0".join(encodable(text).replace("\0", "") for text in written))
        # Masked twice: removing colour codes may join a secret's pieces, or alter a secret that holds them.
        plain = _CONTROL.sub("", masked)
        cleaned = (plain if plain == masked else self._mask(plain)).split("\0")
        return dict(zip(written, map(self._locator.without_root, cleaned), strict=False))


def _texts_of(case: TestCase) -> Iterator[str]:
    yield from case.id
    if case.outcome == "failed":
        yield from (case.message, case.trace)
    if case.output:
        yield case.output.text


def _id_part(part: str) -> str:
    if len(part) <= MAX_ID_PART:
        return part
    suffix = _CUT + hashlib.sha256(part.encode()).hexdigest()[:12]
    return part[: MAX_ID_PART - len(suffix)] + suffix


def is_verbatim(id: TestId) -> bool:
    """Whether nothing was cut or masked, so that the runner would know the test by this id."""
    return not any(_CUT in part or MASK in part for part in id)


def _first_paragraph(trace: str) -> str:
    """All that comes before the stack frames."""
    return re.split(r"\n[ \t]+at ", trace, maxsplit=1)[0].strip()


def _shorten(text: str, limit: int) -> str:
    """Keeps both ends: Python names the error last, and most languages name it first."""
    half = (limit - len(_CUT)) // 2
    return text if len(text) <= limit else text[:half] + _CUT + text[-half:]
