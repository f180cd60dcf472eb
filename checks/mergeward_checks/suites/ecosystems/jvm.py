"""What Maven and Gradle have in common."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_core.coverage.reports import Report
from mergeward_core.project.classify import is_auxiliary
from mergeward_core.project.paths import join
from mergeward_core.results.cases import TestId, failed_cases
from mergeward_core.results.early import FailureLineReader
from mergeward_core.results.junit import read_junit

EXTENSIONS = (".java", ".kt", ".groovy", ".scala")
_TEST_FOLDER = re.compile(r"(^|/)(src/(test|jvmTest|commonTest)|tests?)/")
_TEST_NAME = re.compile(r"\b(?=\w*?(?:Test|Spec))\w++\.\w++$")
_UNRESOLVED = re.compile(r"Could not (resolve|transfer|install Gradle)|could not be resolved|Non-resolvable")


def first_test(folder: str, paths: Iterable[str]) -> str | None:
    """Only the module's folder can mark it as auxiliary: `example` is also a package's name."""
    for path in paths:
        found = _TEST_FOLDER.search(path) if _TEST_NAME.search(path) else None
        elsewhere = any(part in path for part in ("/resources/", "src/it/", "src/main/"))
        if found and not elsewhere and not is_auxiliary(path[: found.end(1)], folder):
            return path
    return None


def launcher(session: SuiteSession, wrapper: str, settings: str, program: str) -> list[str]:
    """The project's wrapper, which may have lost its executable bit, or else the machine's program."""
    session.require("java", "Install a JDK.")
    if join(session.folder, wrapper) in session.layout and join(session.folder, settings) in session.layout:
        return [
            "bash" if "bash" in session.layout.text(session.folder, wrapper).partition("\n")[0] else "sh",
            f"./{wrapper}",
        ]
    session.require(program, f"Install it, or commit the project's `{wrapper}`.")
    return [program]


def found_in_checkout(session: SuiteSession, pattern: str) -> list[str]:
    """What the build wrote, as opposed to what was committed."""
    names = session.workdir.checkout.glob(f"**/{pattern}")
    prefix = session.folder and session.folder + "/"
    return [name for name in names if name.startswith(prefix) and name not in session.layout]


def classes(only: Sequence[TestId]) -> list[str]:
    """The tests' outermost classes, since a test's own name may be any text. Empty if one has none."""
    names = [id[-2].partition("$")[0] if len(id) > 1 else "" for id in only]
    return sorted(set(names)) if all(re.fullmatch(r"\w+(\.\w+)+", name) for name in names) else []


def run_build(session: SuiteSession, argv: Sequence[str], results: str, failure: re.Pattern[str]) -> Finished:
    """Runs the tests, and reads the JUnit files that match `results`. It prints `failure` as a test fails."""
    checkout = session.workdir.checkout
    if session.attempt > 1:
        for stale in found_in_checkout(session, results):
            checkout.remove(stale)
    reader = FailureLineReader(failure)
    finished = session.run(argv, on_output=reader.feed, follow=reader.new_failures)
    cases = session.record_files(checkout, found_in_checkout(session, results), read_junit)
    # Both tools download as they build, so a failed install shows only in the output.
    if not finished.ok and not failed_cases(cases) and _UNRESOLVED.search(finished.output):
        raise session.install_failed(finished)
    session.check_tests(finished)
    if not finished.ok:  # both tools are told to carry on after a failed test
        raise session.stopped_early(finished, "The build failed.")
    return finished


def reports(session: SuiteSession, finished: Finished, pattern: str, build_folder: str) -> list[Report]:
    """One for each module that has code, with the module's folder to tell files of the same name apart."""
    checkout, found = session.workdir.checkout, []
    for name in found_in_checkout(session, pattern):
        with checkout.open(name) as stream:
            has_lines = b"<line " in stream.read()
        if has_lines:
            module = f"/{name}".rpartition(f"/{build_folder}/")[0].lstrip("/")
            found.append(Report(name, partial(checkout.open, name), "jacoco", module))
    if not found:
        raise session.no_report(finished)
    return found
