"""What the server itself does with a job's text: rendering results, matching globs and the network relay."""

import struct
import tempfile
from contextlib import suppress
from pathlib import Path

from mergeward_checks.sandbox.egress.names import Question, server_name
from mergeward_checks.sandbox.egress.proxy_request import ProxyRequest
from mergeward_checks.sandbox.safe_folder import SafeFolder
from mergeward_core.base.errors import Problem
from mergeward_core.base.outcome import Annotation, Outcome
from mergeward_core.coverage.result import FileResult
from mergeward_core.findings.result import Finding
from mergeward_core.render.check_runs import gate_report, overall_report
from mergeward_core.render.comment import render_comment
from mergeward_core.results.result import FailedTest, Label, SuiteSummary, TestsResult
from mergeward_core.verdict import Gate, Verdict
from tests.support.verdicts import SUBJECT, coverage_gate, quality_gate, script_gate

HTTP = "GET http://a.example:80/b?c HTTP/1.1\r\nHost: a.example\r\nContent-Length: 1\r\nA: b\r\n\r\n"
DNS = "ab\1\0\0\1\0\0\0\0\0\0\1a\7example\0\0\1\0\1"
TLS_EXTENSIONS = "\0\x0b\0\2\1\0\0\0\0\x0e\0\x0c\0\0\x09a.example"
GLOB = "**/a*/[!b]?*.xml"


def _render(texts):
    """Each text is a failure, a finding, a path and a note."""
    first, failed = texts[0], Outcome.FAILED
    failures = tuple(FailedTest(it, Label.BROKEN, it, it, it, it, it, 1) for it in texts)
    suites = (SuiteSummary(first, first, 1, 1, 0, 1),)
    tests = TestsResult(failed, suites, failures, ((Label.BROKEN, len(texts)),), notes=texts)
    findings = tuple(Finding(it, it, "error", it, it, 1) for it in texts)
    annotations = tuple(Annotation(it, 1, 1, "failure", it) for it in texts)
    gates = (
        Gate("tests", "tests", "Tests", tests),
        coverage_gate(files=tuple(FileResult(it, "measured", (1,), (2, 4)) for it in texts)),
        quality_gate(introduced=findings, blocking=1, fixed=findings, problems=(Problem(first, first),)),
        script_gate(failed, output=first, annotations=annotations),
    )
    verdict = Verdict(gates, notes=texts)
    reports = [gate_report(gate, SUBJECT) for gate in gates]
    return reports, overall_report(verdict, SUBJECT), render_comment(verdict, SUBJECT)


def render_long_texts(text):
    return _render((text,))


def render_many_texts(text):
    return _render(tuple(text.split(" ")))


def glob(pattern):
    with tempfile.TemporaryDirectory() as root:
        folder = SafeFolder(Path(root), "/job")
        for name in ("a/a/ab.xml", f"{'a' * 255}/{'a' * 255}"):
            folder.write(name, b"")
        return folder.glob(pattern)


def _bytes(text):
    return text.encode("latin-1", "replace")


def http_request(text):
    with suppress(ValueError):
        request = ProxyRequest.parse(_bytes(text), 80)
        return request.body_length(), request.for_origin(), request.for_proxy("")


def dns_question(text):
    with suppress(ValueError):
        return Question.parse(_bytes(text)[:512])


def client_hello(text):
    extensions = _bytes(text)[:65_000]
    with suppress(ValueError):
        return server_name(bytes(47) + struct.pack("!H", len(extensions)) + extensions)
