"""PHP: PHPUnit, measured by PCOV or Xdebug."""

import io
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO, ClassVar
from xml.sax.saxutils import escape

from mergeward_checks.suites.ecosystems.archive import Archive
from mergeward_checks.suites.ecosystems.protocol import Ecosystem, Skipped
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_checks.suites.ecosystems.steps import StepRunner, name_files_not_run, suite_of
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.ci.commands import PHP
from mergeward_core.coverage.reports import Report
from mergeward_core.project.classify import is_product
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import parse_xml, table
from mergeward_core.project.paths import join, owned, relative
from mergeward_core.results.cases import TestCase, TestId, any_passed
from mergeward_core.results.early import teamcity_failures
from mergeward_core.results.junit import read_junit
from mergeward_core.results.omissions import files_that_ran
from mergeward_core.results.plan import Suite
from mergeward_core.results.recipe import CiStep

_MANIFEST = "composer.json"
_SETTINGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")  # in the order that PHPUnit looks
_CONFIGURATION = ("-c", "--configuration")
_PHPUNIT = "phpunit/phpunit"
_A_TEST = re.compile(r"function\s+test\w*\s*\(|@test\b|#\[[\w\\]*Test\b|^(?:it|test)\(", re.MULTILINE)
_STOP_ON = re.compile(r"""\b(stopOn\w+\s*=\s*["'])(?:true|1)""")
# Up to version 9 a risky test is logged as an error, though it does not fail the run.
_RISKY = re.compile(
    rb'<error type="PHPUnit\\Framework\\(?:RiskyTestError|OutputError|UnintentionallyCoveredCodeError'
    rb'|MissingCoversAnnotationException|CoveredCodeNotExecutedException)">[^<]*</error>'
)
# By itself PCOV measures only one of src, lib and app.
_RUN_PHPUNIT = """program=$(PATH="$1:$PATH" command -v phpunit) || { echo "phpunit: not found"; exit 127; }
shift
exec php -d pcov.enabled=1 -d pcov.directory="$PWD" -d 'pcov.exclude="~/vendor/~"' "$program" "$@"
"""
_HAS_DRIVER = 'exit(extension_loaded("pcov") || extension_loaded("xdebug") ? 0 : 1);'
_LARGEST_RESULTS = 256 * 1024**2


class Php(Ecosystem):
    extensions: ClassVar[tuple[str, ...]] = (".php",)

    @staticmethod
    def detect(layout: Layout) -> Iterator[Suite | Skipped]:
        for folder, tests in _tests_by_project(layout).items():
            if "pestphp/pest" in _required(layout, folder):
                yield Skipped(folder, "Pest needs `coverage.command`.")
            else:
                yield Suite("php", folder, "phpunit", tests[0])

    def __init__(self, session: SuiteSession) -> None:
        super().__init__(session)
        self.tests = _tests_by_project(session.layout)[session.folder]
        self.manifest = session.layout.json(session.folder, _MANIFEST)
        self.vendor = str(table(self.manifest, "config").get("vendor-dir") or "vendor")
        self.steps = StepRunner(session, suite_of(session, "php"))

    def prepare(self) -> None:
        session = self.session
        session.require("php", "Install PHP with PCOV or Xdebug.")
        extensions = session.run(["php", "-r", _HAS_DRIVER])
        if not extensions.ok:
            detail = "PHP measures coverage only with the PCOV or Xdebug extension. Install one of them."
            raise extensions.error("Missing toolchain: PCOV", detail)

    def install(self) -> None:
        session, folder = self.session, self.session.folder
        if join(folder, _MANIFEST) not in session.layout:
            return
        session.require("composer", "Install Composer.")
        inputs = [session.layout.text(folder, name) for name in (_MANIFEST, "composer.lock")]
        locked = join(folder, "composer.lock") in session.layout
        archive = Archive(session, (_MANIFEST, folder), inputs, locked=locked, toolchain="php -v; php -m")
        archive.provide(self._install)

    def _install(self) -> bool:
        session = self.session
        composer = ["composer", "--no-interaction"]
        try:
            session.install([*composer, "install", "--no-progress"])
        except CannotEvaluate:
            if _required(session.layout, session.folder) - {_PHPUNIT} or not session.workdir.has("phpunit"):
                raise
            session.install([*composer, "dump-autoload", "--dev"])
            session.context.notes.append(
                f"Composer could not install PHPUnit{session.where}, so the machine's ran the tests."
            )
            return False
        return True

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        return self.steps.around(only, self._run_commands)

    def _run_commands(self, only: Sequence[TestId]) -> list[Report]:
        session = self.session
        for number, command in enumerate(self.steps.commands("phpunit"), 1):
            finished = self._test(command, session.for_attempt(f"run-{number}"), only)
        if not (any_passed(session.cases) or session.failure):
            raise session.no_tests(finished)
        if only:
            return []
        ran = files_that_ran(session.cases)
        name_files_not_run(session, [path for path in self.tests if path not in ran])
        return session.reports(finished, session.for_attempt("run-*-clover.xml"), "clover")

    def _test(self, command: CiStep, name: str, only: Sequence[TestId]) -> Finished:
        session, phpunit, results = self.session, self._phpunit(), f"{name}-junit.xml"
        own = PHP.options(shlex.split(command.text)[1:])
        named = [each[1] for each in own if each[0] in _CONFIGURATION]
        settings = session.layout.first(session.folder, *named, *_SETTINGS)
        options = [*self._settings(settings), "--log-junit", session.scratch(results)]
        options += ["--log-teamcity", session.scratch(f"{name}.log")]
        if only:
            options += ["--no-coverage", *_filter(only)]
        else:
            report = session.scratch(f"{name}-clover.xml")
            options += ["--coverage-clover", report, *self._sources(phpunit, settings)]
        # Settings that are not in the commit were made by a step, and are named last so that they hold.
        options += [word for each in own if each[1:] != [settings] for word in each]
        env = self.steps.env(command) | {"XDEBUG_MODE": "coverage"}
        follow = session.tail(f"{name}.log", teamcity_failures)
        finished = session.run(
            self.steps.after_preamble(command, [*phpunit, *options]), env=env, follow=follow
        )
        session.record_files(session.workdir.scratch, session.written(results), _read_cases)
        session.check(finished)
        return finished

    def _phpunit(self) -> list[str]:
        """The project's own, or else the machine's."""
        session = self.session
        folder = str(table(self.manifest, "config").get("bin-dir") or f"{self.vendor}/bin")
        return [*session.script("phpunit", _RUN_PHPUNIT), session.checkout(folder)]

    def _settings(self, name: str | None) -> list[str]:
        session = self.session
        text = session.layout.text(session.folder, name) if name else ""
        if not name:
            root = session.workdir.checkout.path
            listed = "".join(f"<file>{escape(join(root, path))}</file>" for path in self.tests)
            suites = f'<testsuites><testsuite name="tests">{listed}</testsuite></testsuites>'
            path = session.write("phpunit.xml", f"<phpunit>{suites}</phpunit>")
        else:
            path = name
            if _STOP_ON.search(text):  # one failure would hide the others
                edited = _STOP_ON.sub(r"\1false", text)
                session.workdir.checkout.write(join(session.folder, path), edited.encode())
        autoload = join(session.folder, f"{self.vendor}/autoload.php")
        needs_autoload = "bootstrap=" not in text and session.workdir.checkout.glob(autoload)
        bootstrap = ["--bootstrap", f"{self.vendor}/autoload.php"] if needs_autoload else []
        return ["--configuration", path, *bootstrap]

    def _sources(self, phpunit: Sequence[str], name: str | None) -> list[str]:
        """PHPUnit measures nothing unless it is told where the source is."""
        layout, folder = self.session.layout, self.session.folder
        settings = parse_xml(layout.text(folder, name)) if name else None
        places = ("source/include", "coverage/include", "filter/whitelist")
        if settings is not None and any(settings.find(place) is not None for place in places):
            return []
        is_old = re.search(r"PHPUnit ([0-8]\.|9\.[0-2]\.)", self.session.run([*phpunit, "--version"]).output)
        paths = (relative(path, folder) for path in layout.below(folder, ".php") if is_product(path, folder))
        tops = sorted({path.partition("/")[0] for path in paths} - {self.vendor})
        return [f"{'--whitelist' if is_old else '--coverage-filter'}={top}" for top in tops]


def _tests_by_project(layout: Layout) -> dict[str, list[str]]:
    found = {}
    for folder, paths in owned(
        layout.ending(".php"), {"", *layout.folders_with(_MANIFEST, *_SETTINGS)}
    ).items():
        tests = [path for path in paths if path.endswith("Test.php") and _defines_tests(layout.text(path))]
        if 0 < len(tests) < len(paths):
            found[folder] = tests
    return found


def _defines_tests(text: str) -> bool:
    return bool(_A_TEST.search(text)) and not re.search(r"(?m)^(abstract class|trait) ", text)


def _required(layout: Layout, folder: str) -> set[str]:
    """Packages, as opposed to `php` and its extensions."""
    manifest = layout.json(folder, _MANIFEST)
    return {name for key in ("require", "require-dev") for name in table(manifest, key) if "/" in name}


def _read_cases(stream: BinaryIO) -> list[TestCase]:
    """An id is the class and the test, whatever suites the settings put around them."""
    cases = read_junit(io.BytesIO(_RISKY.sub(b"", stream.read(_LARGEST_RESULTS)))) or []
    return [
        replace(case, id=(case.id[-2].replace(".", "\\"), case.id[-1])) if len(case.id) > 1 else case
        for case in cases
    ]


def _filter(only: Sequence[TestId]) -> list[str]:
    """A test runs with all of its data sets, whose names may be any text."""
    names = {f"{id[0]}::{id[-1].partition(' ')[0]}" for id in only}
    if not all(re.fullmatch(r"[\w\\]+::\w+", name) for name in names):
        return []
    return ["--filter", f"/^(?:{'|'.join(map(re.escape, sorted(names)))})(?: |$)/"]
