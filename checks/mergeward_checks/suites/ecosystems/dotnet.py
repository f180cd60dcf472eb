""".NET: `dotnet test` with coverlet's collector."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar

from mergeward_checks.suites.ecosystems.protocol import Ecosystem, Skipped
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_core.coverage.reports import Report
from mergeward_core.project.classify import is_auxiliary
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import inside, join, owner, relative, upward
from mergeward_core.results.cases import TestId, any_passed
from mergeward_core.results.early import VSTEST_FAILURE, FailureLineReader
from mergeward_core.results.junit import read_junit
from mergeward_core.results.plan import Suite

_PROJECTS = (".csproj", ".fsproj", ".vbproj")
_A_TEST_PROJECT = re.compile(
    r'Include="(Microsoft\.NET\.Test\.Sdk|xunit\.runner\.visualstudio|NUnit3TestAdapter|MSTest(\.TestAdapter)?)"'
    r"|<IsTestProject>true|Sdk=\"MSTest\.Sdk",
    re.IGNORECASE,
)
_FOR_WINDOWS = re.compile(r"<TargetFramework(Version)?>\s*(v\d|net[1-4]\d+\s*<|net[\d.]+-windows)")
_COLLECTOR = "coverlet.collector"
_COLLECTOR_VERSION = "6.0.4"
_QUIET = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1", "MSBUILDDISABLENODEREUSE": "1"}
# MSTest.Sdk defaults to Microsoft.Testing.Platform, which ignores `--collect`, `--logger` and `--filter`.
_VSTEST = {"UseVSTest": "true", "TestingPlatformDotnetTestSupport": "false"}
_PROPERTIES = [f"-p:{name}={value}" for name, value in _VSTEST.items()]
_PORTABLE = re.compile(r"net(coreapp)?\d+\.\d+")  # not net48, and not net8.0-windows
_ABORTED = "The active test run was aborted"


class DotNet(Ecosystem):
    extensions: ClassVar[tuple[str, ...]] = (".cs", ".fs", ".vb")

    @staticmethod
    def detect(layout: Layout) -> Iterator[Suite | Skipped]:
        for folder, projects in _test_projects(layout).items():
            if runnable := _for_this_system(layout, projects):
                yield Suite("dotnet", folder, "dotnet test with coverlet", runnable[0])
            else:
                yield Skipped(folder, "Its tests are built for Windows.")

    def __init__(self, session: SuiteSession) -> None:
        super().__init__(session)
        self.projects = _for_this_system(session.layout, _test_projects(session.layout)[session.folder])

    def prepare(self) -> None:
        self.session.require("dotnet", "Install the .NET SDK.")
        self.session.env |= _VSTEST  # for `dotnet add`, which takes no properties
        self.session.env |= _QUIET | {"DOTNET_ROLL_FORWARD": "Major"}  # one runtime serves older targets

    def install(self) -> None:
        for project in self.projects:
            self.session.install(["dotnet", "restore", self._name(project), *_PROPERTIES])

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        session = self.session
        commands = [self._test(*target, number, only) for number, target in enumerate(self._targets, 1)]
        finished = next((each for each in commands if not each.ok), commands[-1])
        if not (any_passed(session.cases) or session.failure):
            raise session.no_tests(finished)
        if only:
            return []
        reports = session.reports(finished, session.for_attempt("*/*/coverage.cobertura.xml"), "cobertura")
        return list(filter(_has_lines, reports))

    @cached_property
    def _targets(self) -> list[tuple[str, list[str]]]:
        """Each project with the option that picks a framework, if it has some that cannot run here."""
        targets: list[tuple[str, list[str]]] = []
        for project in self.projects:
            listed = self._frameworks(project)
            portable = list(filter(_PORTABLE.fullmatch, listed))
            if listed == portable or not portable:
                targets.append((project, []))
                continue
            targets += [(project, ["--framework", framework]) for framework in portable]
            others = ", ".join(framework for framework in listed if framework not in portable)
            self.session.context.notes.append(f"Not run, as built for another system: {others} of {project}.")
        return targets

    def _frameworks(self, project: str) -> list[str]:
        """MSBuild evaluates conditions and imports. Before .NET 8 it cannot be asked."""
        session, layout = self.session, self.session.layout
        texts = [layout.text(path) for path in (project, *layout.ending(".props", ".targets"))]
        if not any("<TargetFrameworks" in text for text in texts):
            return []
        asked = session.run(["dotnet", "msbuild", self._name(project), "-getProperty:TargetFrameworks"])
        written = re.search(r"<TargetFrameworks>([^<$]*)<", texts[0])
        listed = asked.output.strip().rpartition("\n")[2] if asked.ok else ""
        if not re.fullmatch(r"[\w.;\s-]+", listed):
            listed = written[1] if written else ""
        return listed.replace(";", " ").split()

    def _test(self, project: str, framework: list[str], number: int, only: Sequence[TestId]) -> Finished:
        session, name = self.session, self._name(project)
        has_collector = any(_COLLECTOR in text for text in _with_shared_settings(session.layout, project))
        if not has_collector and project not in session.context.done:
            session.install(["dotnet", "add", name, "package", _COLLECTOR, "--version", _COLLECTOR_VERSION])
            session.context.done.add(project)
        # OpenCover is the format that Sonar reads.
        options = _filter(only) if only else ["--collect:XPlat Code Coverage;Format=cobertura,opencover"]
        folder = session.for_attempt(str(number))
        results = ["--logger", "trx", "--results-directory", session.scratch(folder)]
        # coverlet.msbuild would instrument a second time, and apply the project's own threshold.
        properties = [*_PROPERTIES, "-p:CollectCoverage=false"]
        argv = ["dotnet", "test", name, *framework, *options, *results, *properties]
        reader = FailureLineReader(VSTEST_FAILURE)
        finished = session.run(argv, on_output=reader.feed, follow=reader.new_failures)
        session.record_files(session.workdir.scratch, session.written(f"{folder}/*.trx"), read_junit)
        session.check(finished)
        if session.failure and _ABORTED in finished.output:
            raise session.stopped_early(finished, "The test host crashed.")
        return finished

    def _name(self, project: str) -> str:
        return "./" + relative(project, self.session.folder)


def _filter(only: Sequence[TestId]) -> list[str]:
    """By class, since a test's display name may be any text."""
    if not all(len(id) == 2 and re.fullmatch(r"[\w.+]+", id[0]) for id in only):
        return []
    return ["--filter", "|".join(sorted({f"FullyQualifiedName~{id[0]}" for id in only}))]


def _test_projects(layout: Layout) -> dict[str, list[str]]:
    """By the outermost solution's folder, since a test project's source lies beside it, not below."""
    solutions = {posixpath.dirname(path) for path in layout.ending(".sln", ".slnx")}
    groups = defaultdict(list)
    for project in layout.ending(*_PROJECTS):
        folder = owner(project, solutions) or ""
        if not is_auxiliary(project, folder) and _is_test_project(layout, project):
            groups[folder].append(project)
    return dict(sorted(groups.items()))


def _is_test_project(layout: Layout, project: str) -> bool:
    own, *shared = _with_shared_settings(layout, project)
    by_convention = re.search(r"(Tests?|Specs?)\.\w+$", project) and any(map(_A_TEST_PROJECT.search, shared))
    has_code = any(inside(path, posixpath.dirname(project)) for path in layout.ending(*DotNet.extensions))
    return (
        bool(_A_TEST_PROJECT.search(own) or by_convention) and has_code and "<IsTestProject>false" not in own
    )


def _with_shared_settings(layout: Layout, project: str) -> list[str]:
    names = ("Directory.Build.props", "Directory.Build.targets")
    shared = [join(folder, name) for folder in upward(posixpath.dirname(project)) for name in names]
    return [layout.text(path) for path in (project, *shared)]


def _for_this_system(layout: Layout, projects: list[str]) -> list[str]:
    return [project for project in projects if not _FOR_WINDOWS.search(layout.text(project))]


def _has_lines(report: Report) -> bool:
    """A test project that loads none of the repository's assemblies leaves a report of nothing."""
    with report.open() as stream:
        return any(b"<line " in line for line in stream)
