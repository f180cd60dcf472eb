"""Has Jest measure the source files that its own patterns mistake for tests."""

import re
import shlex
from collections.abc import Callable
from dataclasses import replace

from mergeward_checks.suites.ecosystems.javascript.scripts import Step
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_core.base.text import decode
from mergeward_core.coverage.reports import Report
from mergeward_core.project.classify import is_test
from mergeward_core.project.paths import inside

_OWN_PATTERN = re.compile(r"test-?(Regex|Match)", re.IGNORECASE)
_LONGEST_PATTERN = 60_000  # it must fit in one argument, which Linux limits to 128 KiB
_LARGEST_LIST = 16 * 1024**2


def measuring_all_source(session: SuiteSession, measured: Step, run: Callable[[Step, str], Finished]) -> Step:
    """Jest instruments no file that matches `testRegex` or `testMatch`, even one that it does not run.

    It does once `testPathIgnorePatterns` matches too, so that is set to all but the tests that it lists.
    `run` runs a step, with its output to the named file.
    """
    if not any(map(_OWN_PATTERN.search, _settings(session, measured))) or "--shard" in str(measured):
        return measured
    listing = with_flag(measured, "--listTests")
    listing = replace(
        listing, words=tuple(w for w in listing.words if not re.match(r"'?--(json|outputFile)", w))
    )
    listed = run(listing, "jest-tests")
    with session.workdir.scratch.open(f"{session.name}/jest-tests") as stream:
        lines = decode(stream.read(_LARGEST_LIST)).splitlines()
    tests = [line for line in lines if inside(line, session.workdir.checkout.path)]
    names = "|".join(re.sub(r"[^\w/-]", lambda found: f"\\{found[0]}", path) for path in tests)
    if not (listed.ok and tests) or len(names) > _LONGEST_PATTERN:
        return measured
    return with_flag(measured, shlex.quote(f"--testPathIgnorePatterns=^(?!({names})$)"))


def with_reporter(session: SuiteSession, measured: Step, reporter: str) -> Step:
    """The flag would replace the project's own reporters, and one of those can fail the run."""
    if any("reporters" in text for text in _settings(session, measured)):
        return measured
    return with_flag(with_flag(measured, "--reporters=default"), shlex.quote(f"--reporters={reporter}"))


def _settings(session: SuiteSession, step: Step) -> list[str]:
    layout = session.layout
    paths = session.context.layout.tree.paths  # a new file matters to the suite only once Jest loads it
    settings = [path for path in paths if path.rpartition("/")[2].startswith("jest.")]
    return [str(step), layout.text(session.folder, "package.json"), *map(layout.text, settings)]


def with_flag(measured: Step, flag: str) -> Step:
    """Before a flag of ours, since Jest would add a word that follows to the list."""
    at = measured.words.index("--watchAll=false")
    return replace(measured, words=(*measured.words[:at], flag, *measured.words[at:]))


def has_source(report: Report, root: str) -> bool:
    """A report of test helpers alone would make every changed line look untested."""
    with report.open() as stream:
        names = (decode(line[3:]).strip() for line in stream if line.startswith(b"SF:"))
        return any(not is_test(name.removeprefix(f"{root}/")) for name in names)
