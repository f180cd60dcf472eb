"""Test cases from JUnit XML, or from TRX, its .NET counterpart."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import BinaryIO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from mergeward_core.results.cases import CaseOutcome, Place, TestCase, TestId

_ROOTS = ("testsuites", "testsuite", "TestRun")
_CAPTURED_OUTPUT = ("system-out", "system-err", "StdOut", "StdErr")
_DEFAULT_NAMES = ("", "pytest", "Mocha Tests", "test")  # which runners give to every suite or class
_TRX_OUTCOMES: dict[str, CaseOutcome] = {
    "Passed": "passed",
    "Failed": "failed",
    "Error": "failed",
    "Timeout": "failed",
    "Aborted": "failed",
}
_OUTSIDE_TESTS = "outside any test"  # stands for a name where a suite's set-up or its process failed
_MAX_DEPTH = 100
_PIECE = 256 * 1024
_DECLARED = re.compile(rb"<\?xml[^>]*encoding=[\"']((?!utf)[\w-]+)", re.IGNORECASE)
# XML allows no control character, raw or as a reference, yet runners copy them from a test's output.
_ESCAPE = r"(?:\x1b|&#0*27;|&#x0*1b;)"
_CONTROL = re.compile(
    rf"{_ESCAPE}\[[0-9;]*+[a-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);|&#x0*(?:[0-8bcef]|1[0-9a-f]);",
    re.IGNORECASE,
)
_MAYBE_SPLIT = re.compile(r"[\x1b&][#\[\w;]{0,40}\Z")


def read_junit(stream: BinaryIO) -> list[TestCase] | None:
    """None for anything but a whole results file."""
    root = _parse(stream)
    if root is None:
        return None
    if root.tag != "TestRun":
        return list(_suite_cases(root, ()))
    cases = list(_trx_cases(root))
    return cases if any(case.outcome == "failed" for case in cases) else [*cases, *_trx_crash(root)]


def is_junit(start: bytes) -> bool:
    """By the first bytes of a file."""
    text = start.decode(json.detect_encoding(start), "replace")
    root = re.search(r"<([A-Za-z][\w.-]*)", re.sub(r"(?s)<!--.*?(-->|\Z)", "", text))
    return text.lstrip().startswith("<") and root is not None and root[1] in _ROOTS


def _parse(stream: BinaryIO) -> Element | None:
    """The document without the tests' captured output, which may be far larger than the rest."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    open_tags: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_tags) > _MAX_DEPTH or not (open_tags or tag in _ROOTS):
            raise ValueError(tag)
        open_tags.append(tag)
        builder.start(tag, attributes)

    def text(data: str) -> None:
        if open_tags[-1] not in _CAPTURED_OUTPUT:
            builder.data(data)

    def refuse_entity(name: str, *_: object) -> None:
        raise ValueError(name)

    parser.StartElementHandler, parser.CharacterDataHandler = start, text
    parser.EndElementHandler = lambda _: builder.end(open_tags.pop())
    parser.EntityDeclHandler = refuse_entity
    try:
        for piece in _without_controls(_decoded(stream)):
            parser.Parse(piece)
        parser.Parse("", True)
    except (expat.ExpatError, LookupError, ValueError):  # the last two also for an unknown encoding
        return None
    return builder.close()


def _decoded(stream: BinaryIO) -> Iterator[str]:
    """A test's output may hold bytes that are not text, which must not hide its failure."""
    first = stream.read(_PIECE)
    declared = _DECLARED.match(first)
    encoding = declared[1].decode() if declared else json.detect_encoding(first)
    b"a".decode(encoding, "replace")  # raises LookupError for a codec that does not give text, such as zlib
    return codecs.iterdecode(chain([first], iter(partial(stream.read, _PIECE), b"")), encoding, "replace")


def _without_controls(pieces: Iterator[str]) -> Iterator[str]:
    held = ""
    for piece in pieces:
        text = held + piece
        split = _MAYBE_SPLIT.search(text, max(len(text) - 64, 0))
        text, held = (text[: split.start()], split[0]) if split else (text, "")
        yield _CONTROL.sub("", text)
    yield held


def _suite_cases(suite: Element, outer: TestId) -> Iterator[TestCase]:
    """A name that repeats is another test. To guess that it is a retry would excuse a real failure."""
    suites = (*outer, suite.get("name", "")) if suite.tag == "testsuite" else outer
    for element in suite:
        if element.tag in ("error", "failure"):
            id = (*filter(None, suites), _OUTSIDE_TESTS)
            yield TestCase(
                id, "failed", message=element.get("message", ""), trace="".join(element.itertext())
            )
            continue
        if element.tag != "testcase":
            yield from _suite_cases(element, suites)
            continue
        for number, case in enumerate(_attempts(element, _id(suites, element), _place(suite, element)), 1):
            yield replace(case, attempt=number)


def _attempts(element: Element, id: TestId, place: Place | None) -> Iterator[TestCase]:
    """Surefire lists the attempts of a retried test inside one element."""
    case = TestCase(id, "passed", _number(element.get("time", "")), place=place)

    def failures(*tags: str) -> list[TestCase]:
        return [
            replace(case, outcome="failed", message=each.get("message", ""), trace="".join(each.itertext()))
            for each in element
            if each.tag in tags
        ]

    # node:test marks a failed `todo` test as skipped too. pytest's error after a skip is a failed teardown.
    if element.find("skipped") is not None and element.find("error") is None:
        yield replace(case, outcome="skipped")
    elif failed := failures("failure", "error"):
        yield from [failed[0], *failures("rerunFailure", "rerunError")]
    else:
        yield from [*failures("flakyFailure", "flakyError"), case]


def _id(suites: TestId, element: Element) -> TestId:
    """Without the parts that only repeat the start of the next one."""
    id = [element.get("name", "")]
    if (group := element.get("classname", "")) not in _DEFAULT_NAMES and not id[0].startswith(group):
        id.insert(0, group)
    for suite in reversed(suites):
        if suite not in _DEFAULT_NAMES and not id[0].startswith(suite):
            id.insert(0, suite)
    return tuple(id)


def _place(suite: Element, element: Element) -> Place | None:
    if file := element.get("file") or suite.get("file"):
        line = element.get("line", "")
        return Place(file, int(line) if line.isdecimal() and len(line) < 10 else None)
    group = element.get("classname", "")
    if group in _DEFAULT_NAMES:
        return None
    return Place(group if "/" in group else group.partition("$")[0].replace(".", "/"))


def _trx_cases(root: Element) -> Iterator[TestCase]:
    classes = {
        test.get("id"): method.get("className", "").partition(",")[0]
        for test in root.iter("UnitTest")
        for method in test.iterfind("TestMethod")
    }
    for result in root.iter("UnitTestResult"):
        group, name = classes.get(result.get("testId"), ""), result.get("testName", "")
        clock = reversed(result.get("duration", "").split(":"))
        yield TestCase(
            (group, name.removeprefix(f"{group}.")) if group else (name,),
            _TRX_OUTCOMES.get(result.get("outcome", ""), "skipped"),
            sum(_number(part) * unit for part, unit in zip(clock, (1, 60, 3600), strict=False)),
            message=result.findtext("Output/ErrorInfo/Message", ""),
            trace=result.findtext("Output/ErrorInfo/StackTrace", ""),
        )


def _trx_crash(root: Element) -> Iterator[TestCase]:
    """A test host that dies leaves no result for its last test, and only the summary says so."""
    for summary in root.iterfind("ResultSummary"):
        if _TRX_OUTCOMES.get(summary.get("outcome", "")) == "failed":
            texts = (info.findtext("Text", "") for info in summary.iter("RunInfo"))
            yield TestCase((_OUTSIDE_TESTS,), "failed", trace="\n".join(texts))


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ""))  # Surefire writes 1,234.5
    except ValueError:
        return 0
