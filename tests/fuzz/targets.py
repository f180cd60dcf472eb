"""The parsers to fuzz. Each has a valid text to start from, and a function that reads a text."""

import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mergeward_checks import linters
from mergeward_checks.provision.versions import parse_wanted
from mergeward_checks.suites import make_plan
from mergeward_checks.suites.ecosystems.python.dependencies import Dependencies
from mergeward_checks.suites.ecosystems.python.versions import wanted_pythons
from mergeward_checks.suites.needs import with_needs
from mergeward_checks.suites.sonar import _read_settings
from mergeward_core.base.errors import Problem
from mergeward_core.base.masking import Masker, mask, mask_credentials
from mergeward_core.base.outcome import Outcome
from mergeward_core.ci import expressions
from mergeward_core.ci.shell import pipelines
from mergeward_core.coverage.gate import judge
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.reports import Report, read_reports
from mergeward_core.diff.change import Change, FileChange, Hunk
from mergeward_core.diff.parse import Budget, parse_diff
from mergeward_core.explorer.snapshot import snapshot
from mergeward_core.findings.formats import read_lint_report
from mergeward_core.findings.formats.report import LintReport
from mergeward_core.findings.workflow_commands import AnnotationReader
from mergeward_core.mutation.choosing import choose
from mergeward_core.policy.definition import parse_check
from mergeward_core.policy.load import parse_codecov, parse_policy
from mergeward_core.policy.model import Policy
from mergeward_core.project.layout import Layout
from mergeward_core.render.check_runs import gate_report
from mergeward_core.render.listing import change_listing, file_listing, page_excerpts
from mergeward_core.render.source import source_part
from mergeward_core.results import early
from mergeward_core.results.console import CargoTestReader, TapReader
from mergeward_core.results.go_test import read_go_test
from mergeward_core.results.jest import read_jest
from mergeward_core.results.json_lines import read_json_lines
from mergeward_core.results.junit import read_junit
from mergeward_core.results.listings import read_plugin_listing, read_vitest_listing
from mergeward_core.results.places import Locator
from mergeward_core.results.recording import CaseRecorder
from mergeward_core.results.reuse.footprint import Footprint, Places
from mergeward_core.results.reuse.snapshot import Snapshot
from mergeward_core.results.reuse.trace import read_trace
from mergeward_core.results.step_errors import new_errors
from mergeward_core.verdict import SCRIPT, Gate, ScriptResult, Subject
from mergeward_core.weakening import find_weakenings
from tests.fuzz import in_server, seeds
from tests.fuzz.projects import PROJECTS, PYTHON
from tests.support.changes import change_of, coverage_of
from tests.support.trees import MemoryTree

SAMPLES = Path(__file__).parents[1] / "core/coverage/samples"
SOURCES = {file.stem: file.read_text() for file in SAMPLES.glob("*.txt")} | seeds.SOURCES


@dataclass(frozen=True)
class Target:
    seed: str
    read: Callable[[str], object]


def encoded(text):
    return text.encode(errors="surrogateescape")


def edit(files, path, text):
    """A change that replaces every line of one file."""
    base, head = MemoryTree(files), MemoryTree(files | {path: encoded(text)})
    before, after = (tuple(tree.read(path).removesuffix(b"\n").split(b"\n")) for tree in (base, head))
    return Change(base, head, (FileChange(path, path, (Hunk(1, 1, before, after),)),))


def source(path, text):
    change = edit(SOURCES, path, text)
    coverage = coverage_of({path: "+-" * (text.count("\n") // 2 + 1)})
    result = judge(change, Measurement(coverage), Policy().coverage)
    choose(change, result.files)
    rows = file_listing(change.head, path)
    source_part(change.head, path, rows, rows)
    snapshot(MemoryTree({path: "", f"unloaded/{path}": encoded(text)}), coverage, Policy().coverage, {})
    return find_weakenings(change), page_excerpts(change_listing(change.head, result, coverage, change))


def manifest(path, text):
    files = seeds.MANIFESTS | seeds.BESIDE_MANIFESTS
    change, policy = edit(files, path, text), Policy()
    linters.detect(change.head, policy.quality)
    find_weakenings(change)
    later = edit(change.head.files, "shop/cart.py", "a = 2\n")  # the manifest is then the base's
    judge(
        later, Measurement(coverage_of({"shop/tax.py": "+", "src/a.js": "+", "A.java": "+"})), policy.coverage
    )
    return make_plan(change.head, change.base, policy.coverage)


def project(files, path, text):
    tree, policy = MemoryTree(files | {path: encoded(text)}), Policy()
    plan = with_needs(make_plan(tree, None, policy.coverage), Layout(tree), policy.tests)
    for suite in plan.suites:
        for toolchain in suite.needs.toolchains:
            parse_wanted(toolchain.version)
    return plan


def python_dependencies(path, text):
    layout = Layout(MemoryTree(PYTHON | {path: encoded(text)}))
    found = Dependencies(layout, "")
    wanted = [read(True) for read in (found.extras, found.groups, found.files, found.requirements)]
    return wanted, found.manager, found.non_test_tools(), found.mentions("a"), wanted_pythons(layout, "")


def recorded_cases(text):
    recorder = CaseRecorder(Locator(MemoryTree(PYTHON), "", "/job/repo"), mask)
    return recorder.record(read_json_lines(io.BytesIO(encoded(text))))


def coverage_report(text):
    tree = MemoryTree({f"{folder}{name}": SOURCES[name] for name in SOURCES for folder in ("", "src/")})
    coverage = read_reports([Report("report", lambda: io.BytesIO(encoded(text)))], tree)
    # Branches and calls are read on demand.
    return [lines.branch_counts for lines in coverage.files.values()], coverage.dumps()


def in_pieces(make_reader, text):
    reader = make_reader()
    for start in range(0, len(text), 2**16):
        reader.feed(text[start : start + 2**16])


def rendered(text):
    result = ScriptResult(Outcome.ERROR, text, problem=Problem(text, text, text, text, (text,)))
    return gate_report(
        Gate(SCRIPT, "a", "A", result), Subject("pull_request", "https://example.com", "a" * 40)
    )


def diff(text):
    with suppress(ValueError):  # only git writes a diff, so one that is malformed cannot occur
        parse_diff([encoded(text)], Budget())


def lint_report(text):
    return read_lint_report(LintReport("report", encoded(text)), {"a.py"})


def trace(text):
    step = Footprint(Places("/repo", "/cache", "/objects", ["/usr"]), Snapshot({"a/b": "100644 1"}))
    step.add_trace(read_trace(encoded(text)), ())
    return step.left, step.saw_work_of(step)


TARGETS = {
    **{f"source/{path}": Target(text, partial(source, path)) for path, text in SOURCES.items()},
    **{f"manifest/{path}": Target(text, partial(manifest, path)) for path, text in seeds.MANIFESTS.items()},
    **{
        f"coverage/{file.name}": Target(file.read_text(), coverage_report)
        for file in sorted(filter(Path.is_file, SAMPLES.iterdir()))
        if file.suffix not in (".txt", ".md") and file.name != "gcovr-jacoco.xml"  # which is refused
    },
    **{f"findings/{name}": Target(text, lint_report) for name, text in seeds.LINT_REPORTS.items()},
    **{name: Target(files[path], partial(project, files, path)) for name, (files, path) in PROJECTS.items()},
    **{
        f"dependencies/{path}": Target(seeds.MANIFESTS[path], partial(python_dependencies, path))
        for path in ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt")
    },
    "ci/expression": Target(seeds.EXPRESSION, lambda text: expressions.substitute(text, {"a": {"b": "1"}})),
    "toolchain/range": Target(">=3.9, !=3.10.* || ^1.2 || 1 - 2", parse_wanted),
    "sonar": Target("sonar.a = b,\\\n  c\n# d\n", _read_settings),
    "check": Target(seeds.CHECK, lambda text: parse_check("a.yaml", encoded(text))),
    "server/long texts": Target(seeds.MARKDOWN, in_server.render_long_texts),
    "server/many texts": Target(seeds.MARKDOWN, in_server.render_many_texts),
    "server/glob": Target(in_server.GLOB, in_server.glob),
    "server/http": Target(in_server.HTTP, in_server.http_request),
    "server/dns": Target(in_server.DNS, in_server.dns_question),
    "server/tls": Target(in_server.TLS_EXTENSIONS, in_server.client_hello),
    "results/lines": Target(seeds.JSON_LINES, recorded_cases),
    "results/junit": Target(seeds.JUNIT, lambda text: read_junit(io.BytesIO(encoded(text)))),
    "results/jest": Target(seeds.JEST, lambda text: read_jest(io.BytesIO(encoded(text)))),
    "results/go": Target(seeds.GO_TEST, lambda text: read_go_test(io.BytesIO(encoded(text)), "shop")),
    "results/listing": Target(
        '{"/repo/a.py": 2}\n{"b.py": 1}\n',
        lambda text: read_plugin_listing(io.BytesIO(encoded(text)), "/repo"),
    ),
    "results/vitest listing": Target(
        '[{"file": "/repo/a.js", "projectName": "b"}]',
        lambda text: read_vitest_listing(io.BytesIO(encoded(text)), "/repo"),
    ),
    "results/trace": Target("R/repo/a/b\0L/repo\0W/tmp/c\0S/usr/d\0!\0=12\0.", trace),
    "ci/pipelines": Target(seeds.SHELL, lambda text: list(pipelines(text))),
    "output/step": Target(seeds.TYPE_ERRORS, lambda text: new_errors([text], "", change_of({}, {}))),
    "output/tap": Target(seeds.TAP, partial(in_pieces, TapReader)),
    "output/cargo": Target(seeds.CARGO, partial(in_pieces, CargoTestReader)),
    **{
        f"output/{name}": Target(line, partial(in_pieces, partial(early.FailureLineReader, pattern)))
        for name, pattern, line in (
            ("maven", early.SUREFIRE_FAILURE, "[ERROR] a.b -- Time elapsed: 1 s <<< FAILURE!\n"),
            ("gradle", early.GRADLE_FAILURE, "a > b FAILED\n"),
            ("vitest", early.VITEST_FAILURE, " × a > b 1ms\n"),
            ("dotnet", early.VSTEST_FAILURE, "  Failed a [1 ms]\n"),
        )
    },
    "results/teamcity": Target(
        "##teamcity[testFailed name='a' message='b|n' details='c']\n",
        lambda text: early.teamcity_failures(encoded(text).splitlines()),
    ),
    "output/commands": Target(seeds.WORKFLOW_COMMANDS, partial(in_pieces, AnnotationReader)),
    "output/masking": Target(seeds.SECRETS, partial(in_pieces, lambda: Masker(["hunter2"]))),
    "output/credentials": Target(seeds.SECRETS, mask_credentials),
    "output/markdown": Target(seeds.MARKDOWN, rendered),
    "diff": Target(seeds.DIFF, diff),
    "policy/codecov": Target(seeds.CODECOV, lambda text: parse_codecov("codecov.yml", encoded(text))),
    "policy": Target(seeds.POLICY, lambda text: parse_policy(".mergeward.yml", encoded(text))),
}
