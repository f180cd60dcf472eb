"""Gradle with JaCoCo, which an init script applies, so that the build's own files stay as they are."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import ClassVar

from mergeward_checks.suites.ecosystems import jvm
from mergeward_checks.suites.ecosystems.protocol import Ecosystem, Skipped
from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_core.coverage.reports import Report
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import inside, join, owned, owner
from mergeward_core.results.cases import TestId
from mergeward_core.results.early import GRADLE_FAILURE
from mergeward_core.results.plan import Suite

_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_BUILDS = ("build.gradle", "build.gradle.kts")
_INIT_SCRIPT = """\
allprojects { project ->
    project.plugins.withId('java') {
        project.apply plugin: 'jacoco'
        project.tasks.register('mergewardReport', JacocoReport) { report ->
            // Every module's tests count for the modules that they call.
            def tests = project.rootProject.allprojects
                .findAll { it.plugins.hasPlugin('java') }.collect { it.tasks.getByName('test') }
            report.dependsOn tests
            def data = project.files(tests.collect { it.jacoco.destinationFile })
            report.executionData.from(data.filter { it.exists() })
            report.sourceSets project.sourceSets.main
            report.reports.html.required.set(false)
            report.reports.xml.required.set(true)
            report.reports.xml.outputLocation.set(project.file('build/mergeward-jacoco.xml'))
        }
    }
    project.tasks.withType(Test).configureEach { it.outputs.cacheIf { false } }
    project.tasks.withType(JacocoCoverageVerification).configureEach { it.enabled = false }
}
// After the projects' own settings: a failed test must stop neither the others nor the report.
gradle.projectsEvaluated { build ->
    build.rootProject.allprojects { project ->
        project.tasks.withType(Test).configureEach {
            it.ignoreFailures = true
            it.failFast = false
        }
    }
}
"""
# A selected test is in only one of the modules.
_ALLOW_NO_MATCH = (
    "allprojects { tasks.withType(Test).configureEach { filter.failOnNoMatchingTests = false } }"
)


class Gradle(Ecosystem):
    extensions: ClassVar[tuple[str, ...]] = jvm.EXTENSIONS

    @staticmethod
    def detect(layout: Layout) -> Iterator[Suite | Skipped]:
        with_settings = layout.folders_with(*_SETTINGS)
        alone = {
            posixpath.dirname(path) for path in layout.named(*_BUILDS) if owner(path, with_settings) is None
        }
        for folder, paths in owned(layout.ending(*jvm.EXTENSIONS), with_settings | alone).items():
            test = jvm.first_test(folder, (path for path in paths if "buildSrc/" not in path))
            if not test or join(folder, "pom.xml") in layout:  # with both builds, one run is enough
                continue
            if any(inside(path, folder) for path in layout.named("AndroidManifest.xml")):
                yield Skipped(folder, "Android builds need `coverage.command`.")
            elif "/commonTest/" in test or "/jvmTest/" in test:
                yield Skipped(folder, "Kotlin Multiplatform builds need `coverage.command`.")
            else:
                manifest = join(folder, layout.first(folder, *_BUILDS, *_SETTINGS) or "")
                yield Suite("gradle", folder, "gradle test with JaCoCo", f"{manifest} and {test}")

    def __init__(self, session: SuiteSession) -> None:
        super().__init__(session)
        self.gradle: list[str] = []

    def prepare(self) -> None:
        self.gradle = jvm.launcher(self.session, "gradlew", "gradle/wrapper/gradle-wrapper.jar", "gradle")

    def install(self) -> None:
        """Gradle downloads as it builds."""

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        session = self.session
        options = ["--no-daemon", "--console=plain", "--continue", "-Dorg.gradle.configuration-cache=false"]
        script = ["--init-script", session.write("jacoco.gradle", _INIT_SCRIPT)]
        tasks = ["test", "mergewardReport"]
        if only:
            script += ["--init-script", session.write("allow-no-match.gradle", _ALLOW_NO_MATCH)]
            tasks = ["test", *(f"--tests={name}*" for name in jvm.classes(only))]
        argv = [*self.gradle, *options, *script, *tasks]
        finished = jvm.run_build(session, argv, "test-results/**/TEST-*.xml", GRADLE_FAILURE)
        return [] if only else jvm.reports(session, finished, "build/mergeward-jacoco.xml", "build")
