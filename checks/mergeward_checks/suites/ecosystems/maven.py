"""Maven with JaCoCo."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar
from xml.etree.ElementTree import Element

from mergeward_checks.suites.ecosystems import jvm
from mergeward_checks.suites.ecosystems.protocol import Ecosystem
from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_core.base.text import decode
from mergeward_core.coverage.reports import Report
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import parse_xml
from mergeward_core.project.paths import inside, join, owned
from mergeward_core.results.cases import TestId
from mergeward_core.results.early import SUREFIRE_FAILURE
from mergeward_core.results.plan import Suite

_POM = "pom.xml"
_JACOCO = "org.jacoco:jacoco-maven-plugin"
_JACOCO_VERSION = "0.8.14"
_ALLOW_NO_MATCH = ("-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false")
_JACOCO_PLUGIN = "/plugin[artifactId='jacoco-maven-plugin']"
_AFTER_TESTS = ("none", "package", "pre-integration-test", "integration-test", "verify")
_EFFECTIVE, _LARGEST_POM = "effective-pom.xml", 64 * 1024**2
_GATHER = """for file in {written}; do test ! -f "$file" || cat "$file" >>{ours}; done
for file in {read}; do mkdir -p "$(dirname "$file")" && cp {ours} "$file"; done
"""
_SUREFIRE = re.compile(r"<artifactId>maven-surefire-plugin<.*?</plugin>", re.DOTALL)


class Maven(Ecosystem):
    extensions: ClassVar[tuple[str, ...]] = jvm.EXTENSIONS

    @staticmethod
    def detect(layout: Layout) -> Iterator[Suite]:
        poms = layout.folders_with(_POM)
        parents = {module: folder for folder in poms for module in _modules(layout, folder)}
        tests: dict[str, str] = {}
        for module, paths in owned(layout.ending(*jvm.EXTENSIONS), poms).items():
            root, seen = module, set()
            while root in parents and root not in seen:
                seen.add(root)
                root = parents[root]
            if root not in tests and (
                test := jvm.first_test(root if inside(module, root) else module, paths)
            ):
                tests[root] = test
        for root, test in tests.items():
            yield Suite("maven", root, "mvn test with JaCoCo", f"{join(root, _POM)} and {test}")

    def __init__(self, session: SuiteSession) -> None:
        super().__init__(session)
        self.maven: list[str] = []

    def prepare(self) -> None:
        launcher = jvm.launcher(self.session, "mvnw", ".mvn/wrapper/maven-wrapper.properties", "mvn")
        self.maven = [*launcher, "--batch-mode", "--no-transfer-progress"]

    def install(self) -> None:
        """Maven downloads as it builds."""

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        session = self.session
        poms = {
            path: session.layout.text(path)
            for path in session.layout.named(_POM)
            if inside(path, session.folder)
        }
        # A second agent would crash the JVM.
        own_agent = any(map(_starts_agent, self._effective_poms))
        for path, pom in poms.items():
            if not own_agent and (edited := _SUREFIRE.sub(_keeping_agent, pom)) != pom:
                session.workdir.checkout.write(path, edited.encode())
        plugin = _JACOCO if own_agent else f"{_JACOCO}:{_JACOCO_VERSION}"
        agent = [] if own_agent else [f"{plugin}:prepare-agent"]
        # One data file, read after every module's tests, so that they count for the modules that they call.
        data_file = session.scratch(session.for_attempt("jacoco.exec"))
        data = [f"-Djacoco.{name}={data_file}" for name in ("destFile", "dataFile")]
        settings = [*data, "-Djacoco.skip=false", "-Djacoco.haltOnFailure=false"]
        settings.append("-Dmaven.test.failure.ignore=true")  # or later modules would not be tested
        if classes := jvm.classes(only):  # `*` takes in nested classes; other modules may have no match
            settings += [f"-Dtest={','.join(f'{name}*' for name in classes)}", *_ALLOW_NO_MATCH]
        jvm.run_build(
            session, [*self.maven, *settings, *agent, "test"], "surefire-reports/TEST-*.xml", SUREFIRE_FAILURE
        )
        if only:
            return []
        self._gather_data(data_file)
        reported = session.run([*self.maven, *settings, f"{plugin}:report"])
        if not reported.ok:
            raise session.no_report(reported)
        return jvm.reports(session, reported, "jacoco.xml", "target")

    @cached_property
    def _effective_poms(self) -> list[Element]:
        """Each module's POM with its parents, active profiles and managed plug-ins, as Maven sees it."""
        session, layout = self.session, self.session.layout
        session.run([*self.maven, "--quiet", "help:effective-pom", f"-Doutput={session.scratch(_EFFECTIVE)}"])
        for name in session.written(_EFFECTIVE):
            with session.workdir.scratch.open(name) as stream:
                root = parse_xml(decode(stream.read(_LARGEST_POM)))
            if root is not None:
                return [root] if root.tag == "project" else root.findall("project")
        # A build that Maven cannot read fails next, and says why.
        own = (parse_xml(layout.text(path)) for path in layout.named(_POM) if inside(path, session.folder))
        return [pom for pom in own if pom is not None]

    def _gather_data(self, data_file: str) -> None:
        """A POM's `destFile` and `dataFile` beat our properties. JaCoCo's data files can be concatenated."""
        session = self.session
        found = (
            join(session.workdir.checkout.path, name) for name in jvm.found_in_checkout(session, "*.exec")
        )
        written = sorted({*found, *self._configured("destFile")})
        read = self._configured("dataFile")
        if written or read:
            script = _GATHER.format(
                ours=shlex.quote(data_file), written=shlex.join(written), read=shlex.join(read)
            )
            session.run(session.script("gather-jacoco-data", script))

    def _configured(self, setting: str) -> list[str]:
        """A relative path starts at its module, which is where the build folder lies."""
        paths = {
            posixpath.join(posixpath.dirname(pom.findtext("build/directory", "")), element.text.strip())
            for pom in self._effective_poms
            for plugin in pom.iterfind(f"build/{_JACOCO_PLUGIN}")
            for element in plugin.iter(setting)
            if element.text and "${" not in element.text
        }
        return sorted(paths)


def _modules(layout: Layout, folder: str) -> list[str]:
    pom = parse_xml(layout.text(folder, _POM))
    listed = [] if pom is None else [*pom.iter("module"), *pom.iter("subproject")]
    paths = [join(folder, element.text.strip()) for element in listed if element.text]
    return [posixpath.dirname(path) if path.endswith(".xml") else path for path in paths]


def _starts_agent(pom: Element) -> bool:
    """In an effective POM, what is left in <pluginManagement> or a profile alone does not run."""
    return any(
        execution.findtext("phase", "").strip() not in _AFTER_TESTS
        for execution in pom.iterfind("build/plugins/plugin/executions/execution")
        if any((goal.text or "").strip() == "prepare-agent" for goal in execution.iter("goal"))
    )


def _keeping_agent(surefire: re.Match[str]) -> str:
    """Surefire's own `argLine` replaces the one that starts JaCoCo's agent, unless it names it."""
    late = surefire[0].replace("${argLine}", "@{argLine}")  # `$` is filled in before JaCoCo has run
    return re.sub(r"<argLine>(?![^<]*@\{argLine\})", "<argLine>@{argLine} ", late)
