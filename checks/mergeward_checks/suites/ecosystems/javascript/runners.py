"""What to ask of each test runner."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from mergeward_checks.suites.ecosystems.javascript.scripts import SELF_MEASURING, Kind, Step
from mergeward_core.results.cases import TestId

# The project's own flags for what we set: some take a value, and some are switches.
_VALUED = {
    Kind.JEST: r"--(coverage-?([dD]irectory|[rR]eporters|[tT]hreshold)|output-?[fF]ile"
    r"|shard|changed-?[sS]ince)",
    Kind.VITEST: r"--(coverage\.(reporter|reportsDirectory|thresholds\.(?!100|perFile|autoUpdate)\w+)"
    r"|reporter|outputFile.*|bail|shard)",
    Kind.MOCHA: r"-R|-O|--reporter(-options?)?",
    Kind.NODE: r"--test-(reporter(-destination)?|coverage-\w+|shard)",
}
_SWITCHES = {
    Kind.JEST: r"--(no-)?(coverage|collect-?[cC]overage|watch(All)?|json|only-?[cC]hanged|bail)|-b",
    Kind.VITEST: r"--(no-)?(coverage(\.enabled|\.thresholds\..*)?|watch|run|ui|changed)|-w|run|watch|dev",
    Kind.MOCHA: r"-[wb]|--watch|--(no-)?bail",
    Kind.NODE: r"--(experimental-test-coverage|watch)",
}
_COVERAGE_OFF = re.compile(
    r"(?<!\S)--(no-(collect-?)?coverage|(collect-?)?coverage(\.enabled)?[ =]false)(?!\S)", re.IGNORECASE
)
# A runner takes one filter by name, so a project that has its own keeps it.
_NAME_FILTER = re.compile(r"(-[tgfi]|--(test-?[nN]ame-?[pP]attern|f?grep|invert))(=.*)?")
REPORTERS = {
    Kind.JEST: "jest_reporter.cjs",
    Kind.MOCHA: "mocha_reporter.cjs",
    Kind.NODE: "node_reporter.cjs",
}
HOOKS = {Kind.NODE: "node_exit_hook.cjs"}  # writes `unfinished` beside itself
# Prints vitest's version where no provider is installed. Their `exports` hide them from `require`.
FIND_PROVIDER = """\
const folders = require("module").createRequire(process.cwd() + "/").resolve.paths("vitest");
const find = (name) => folders.map((each) => `${each}/${name}/package.json`).find(require("fs").existsSync);
const provided = find("@vitest/coverage-v8") || find("@vitest/coverage-istanbul");
if (!provided && find("vitest")) console.log(require(find("vitest")).version);
"""


def turns_coverage_off(step: Step) -> bool:
    own = " ".join(step.words[step.runner_at :])
    return step.kind in SELF_MEASURING and bool(_COVERAGE_OFF.search(own))


def measured(step: Step, folder: str, only: Sequence[TestId] = (), *, coverage: bool = True) -> Step:
    """The step, writing `results` in the folder. With `coverage`, jest and vitest add `coverage/lcov.info`.

    The ids in `only` start with absolute paths.
    """
    if step.kind not in _VALUED:
        return step
    start, own = step.words[: step.runner_at], _without_ours(step.kind, step.words[step.runner_at :])
    flags = _flags(step.kind, folder, coverage=coverage) + _selecting(step.kind, only, own)
    ours = [shlex.quote(flag) for flag in flags]
    if step.kind is Kind.VITEST:
        return replace(step, words=(*start, "run", *own, *ours))
    if step.kind is Kind.NODE or "--" in own:  # what follows a file's name is not read as a flag
        return replace(step, words=(*start, *ours, *own))
    return replace(step, words=(*start, *own, *ours))


def for_hook(kind: Kind, *, coverage: bool) -> dict[str, object]:
    """What `measured` does to a runner's arguments, for the hook that does it as the runner starts."""
    return {
        "start": ["run"] if kind is Kind.VITEST else [],
        "valued": f"^({_VALUED[kind]})$",
        "switches": f"^({_SWITCHES[kind]})$",
        "flags": _flags(kind, "{folder}", coverage=coverage),
    }


def _flags(kind: Kind, folder: str, *, coverage: bool) -> list[str]:
    results = f"{folder}/results"
    if kind is Kind.JEST:
        report = ["--coverageReporters=lcovonly", f"--coverageDirectory={folder}/coverage"]
        measuring = ["--coverage", *report, "--coverageThreshold={}"] if coverage else ["--coverage=false"]
        # `--json` alone would move the tests' console to stderr.
        reporting = ["--json", "--useStderr=false", f"--outputFile={results}"]
        # Jest ends workers that a test keeps alive, but with two cores or one file it has none.
        return [*measuring, "--watchAll=false", "--bail=0", "--forceExit", *reporting]
    if kind is Kind.VITEST:
        report = ["--coverage.reporter=lcovonly", f"--coverage.reportsDirectory={folder}/coverage"]
        measuring = ["--coverage.enabled", "--coverage.reportOnFailure", *report]
        # It prints each test as it ends. Vite may refuse to load a reporter from outside the project.
        reporters = ["--reporter=verbose", "--reporter=json", f"--outputFile.json={results}"]
        return [*(measuring if coverage else ["--coverage.enabled=false"]), "--bail=0", *reporters]
    reporter = f"{folder}/{REPORTERS[kind]}"
    if kind is Kind.MOCHA:
        return [f"--reporter={reporter}"]
    destinations = [f"--test-reporter-destination={each}" for each in ("stdout", results)]
    hook = f"--require={folder}/{HOOKS[kind]}"
    return ["--test-reporter=spec", f"--test-reporter={reporter}", *destinations, hook]


def _selecting(kind: Kind, only: Sequence[TestId], own: Sequence[str]) -> list[str]:
    """An id is a file and titles. With no title, it is a file that failed as a whole."""
    paths = sorted({id[0] for id in only})
    files = {Kind.JEST: list(map(re.escape, paths)), Kind.VITEST: paths}.get(kind, [])
    if not only or any(len(id) == 1 for id in only) or any(map(_NAME_FILTER.fullmatch, own)):
        return files
    if kind is Kind.NODE:  # it matches one title at a time, and runs a subtest only if its parent matches
        titles = sorted({re.escape(title) for id in only for title in id[1:]})
        return [f"--test-name-pattern=^({'|'.join(titles)})$"]
    # Titles are joined by " " or " > ". Only Mocha has ids of whole groups, for failed hooks.
    names = "|".join(sorted({"( | > )".join(map(re.escape, id[1:])) for id in only}))
    return [f"--grep=^({names})( |$)"] if kind is Kind.MOCHA else [f"--testNamePattern=({names})$", *files]


def _without_ours(kind: Kind, words: Sequence[str]) -> list[str]:
    kept = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        name, has_value, _ = word.partition("=")
        if re.fullmatch(_VALUED[kind], name):
            if not has_value:
                del rest[:1]
        elif re.fullmatch(_SWITCHES[kind], name):
            if rest and (rest[0] in ("true", "false") or (name in ("--bail", "-b") and rest[0].isdecimal())):
                del rest[0]
        else:
            kept.append(word)
    return kept


def missed_only_thresholds(output: str) -> bool:
    """vitest has no flag that lifts all of a project's thresholds."""
    missed = re.search(r"ERROR: (Coverage for|Uncovered) .* threshold", output)
    return bool(missed) and not has_unhandled_errors(output)


def has_unhandled_errors(output: str) -> bool:
    """vitest fails for an error outside any test, which its report does not list."""
    return bool(re.search(r"Unhandled (Error|Rejection)", output))
