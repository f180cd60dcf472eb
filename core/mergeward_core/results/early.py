"""Failed tests in a runner's unfinished output. They are shown at once, and no verdict rests on them."""

import re
from collections.abc import Sequence

from mergeward_core.base.text import decode
from mergeward_core.results.cases import TestCase
from mergeward_core.results.console import ConsoleReader
from mergeward_core.results.go_test import read_go_test
from mergeward_core.results.json_lines import read_json_lines

MOST_EARLY_FAILURES = 10  # of a run. Each may cost a call to GitHub

# The line that each prints for a failed test. Its groups are the test's id.
SUREFIRE_FAILURE = re.compile(
    r"(?:\[ERROR\] )?+(?!Tests run:)(\S.*?)(?: --| ) Time elapsed: [^<]++<<< (?:FAILURE|ERROR)!"
)
GRADLE_FAILURE = re.compile(r"([\w.$]++) > (.+) FAILED")
VITEST_FAILURE = re.compile(r" × (.+?) > (.+?)(?: \d++ms)?")
VSTEST_FAILURE = re.compile(r"  Failed (\S.*) \[[\w <]++\]")

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TEAMCITY_FIELD = re.compile(r" (name|message|details)='((?:[^'|]|\|.)*+)'")
_TEAMCITY_ESCAPES = {"n": "\n", "r": ""}


def json_line_failures(lines: Sequence[bytes]) -> list[TestCase]:
    cases = read_json_lines(line for line in lines if b'"failed"' in line)
    return [case for case in cases if case.outcome == "failed"]


def go_failures(lines: Sequence[bytes], module: str) -> list[TestCase]:
    """Of tests only: a part of the events cannot show whether a package failed for a reason of its own."""
    if not any(b'"Action":"fail"' in line for line in lines):
        return []
    return [case for case in read_go_test(lines, module)[0] if case.outcome == "failed" and len(case.id) > 1]


def teamcity_failures(lines: Sequence[bytes]) -> list[TestCase]:
    """From the log that PHPUnit writes as it goes."""
    cases = []
    for line in lines:
        if line.startswith(b"##teamcity[testFailed "):
            fields = {name: _unescape(value) for name, value in _TEAMCITY_FIELD.findall(decode(line))}
            if name := fields.get("name"):
                message, trace = fields.get("message", ""), fields.get("details", "")
                cases.append(TestCase((name,), "failed", message=message, trace=trace))
    return cases


def _unescape(value: str) -> str:
    return re.sub(r"\|(.)", lambda found: _TEAMCITY_ESCAPES.get(found[1], found[1]), value)


class FailureLineReader(ConsoleReader):
    """For a runner whose results files come only at the end."""

    def __init__(self, failure: re.Pattern[str]) -> None:
        super().__init__()
        self._failure = failure

    def _read_line(self, line: str) -> None:
        if found := self._failure.fullmatch(_COLOUR.sub("", line)):
            self._cases.append(TestCase(found.groups(), "failed"))
