"""Go modules: `go test` with a cover profile."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from mergeward_checks.suites.ecosystems.protocol import Ecosystem
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_checks.suites.ecosystems.sharding import note_listing
from mergeward_checks.suites.ecosystems.steps import StepRunner, add_note, suite_of
from mergeward_checks.workspace.observing import Tools
from mergeward_core.base.text import decode
from mergeward_core.ci.commands import GO
from mergeward_core.coverage.reports import Report
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import join, owned, relative
from mergeward_core.results.cases import TestId, any_passed
from mergeward_core.results.early import go_failures
from mergeward_core.results.go_test import read_go_test
from mergeward_core.results.plan import Suite
from mergeward_core.results.recipe import CiStep
from mergeward_core.results.shards import Shard

_IGNORED = re.compile(r"(^|/)(testdata/|vendor/|[._])")  # by `./...`
_A_TEST = re.compile(r"^func (Test|Fuzz)(?!Main\()\w*\(|^[ \t]*+// Output:", re.MULTILINE)
# Such as `integration`: the file is built only when asked for.
_OPT_IN = re.compile(r"^//go:build (?!.*(!|\b(linux|unix|amd64|arm64|cgo|go1\.\d+)\b))", re.MULTILINE)
_TEST_NAME = re.compile(r"^func (Test(?!Main\()\w*)\(", re.MULTILINE)
_NO_TOOLCHAIN = re.compile(r"download go1\.|requires go >=")
_CHOOSES_FILES = re.compile(r"--?(tags|mod|race)(=.*)?")
_MODULE = re.compile(r'^module[ \t]+"?([^\s"]+)', re.MULTILINE)


class Go(Ecosystem):
    extensions: ClassVar[tuple[str, ...]] = (".go",)
    # The build cache goes by the sources' content, and -count=1 keeps results out of it.
    test_tools = Tools(caches=["go-build", "go-modules"], finders=["go"], restart_calls=True)

    @staticmethod
    def detect(layout: Layout) -> Iterator[Suite]:
        for folder, paths in owned(layout.ending(".go"), layout.folders_with("go.mod")).items():
            built = [path for path in paths if not _IGNORED.search(relative(path, folder))]
            tests = [path for path in built if path.endswith("_test.go")]
            runnable = (path for path in tests if _has_default_test(layout.text(path)))
            if len(tests) < len(built) and (test := next(runnable, None)):
                yield Suite("go", folder, "go test", f"{join(folder, 'go.mod')} and {test}")

    @staticmethod
    def files_to_shard(layout: Layout, suite: Suite, paths: Sequence[str]) -> Iterable[str]:
        """Packages, since their test files are compiled together."""
        module = _MODULE.search(layout.text(suite.folder, "go.mod"))
        if not module or not all("./..." in shlex.split(each.text) for each in suite.recipe.tests):
            return ()
        tests = (path for path in paths if path.endswith("_test.go") and _has_default_test(layout.text(path)))
        built = (name for path in tests if not _IGNORED.search(name := relative(path, suite.folder)))
        return (f"{module[1]}/{posixpath.dirname(name)}".rstrip("/") for name in built)

    def __init__(self, session: SuiteSession) -> None:
        super().__init__(session)
        self.steps = StepRunner(session, suite_of(session, "go"))
        self.commands = self.steps.commands("go test ./...")

    def prepare(self) -> None:
        session = self.session
        session.require("go", "Install Go.")
        # Else the cache could not be pruned.
        session.env["GOFLAGS"] = f"-modcacherw {session.env.get('GOFLAGS', '')}".strip()
        finished = session.run(["go", "env", "GOROOT"])  # downloads the toolchain that go.mod needs
        if not finished.ok and _NO_TOOLCHAIN.search(finished.output):
            detail = f"The Go version that go.mod{session.where} asks for could not be had. Install it."
            raise finished.error("Missing toolchain: Go", detail)
        if finished.ok and "/toolchain@" in (root := finished.output.strip().rpartition("\n")[2]):
            session.path.insert(0, f"{root}/bin")  # or the machine's go would look for `covdata`
            session.env["GOROOT"] = root  # the first toolchain's would give it that one's compiler

    def install(self) -> None:
        if join(self.session.folder, "vendor/modules.txt") not in self.session.layout:
            self.session.install(["go", "mod", "download"])

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        return self.steps.around(only, self._run_commands)

    def _run_commands(self, only: Sequence[TestId]) -> list[Report]:
        session = self.session
        for number, command in enumerate(self.commands, 1):
            finished = self._test(command, session.for_attempt(f"cover-{number}.out"), only)
        if not (any_passed(session.cases) or session.failure):
            raise session.no_tests(finished)
        return session.reports(finished, session.for_attempt("cover-*.out"), "go")

    def _arguments(self, command: CiStep, only: Sequence[TestId]) -> list[str]:
        """A subtest runs with its whole top-level test. An id without a test is a package that failed."""
        options = GO.options(shlex.split(command.text)[2:])
        if ["-race"] in options and self.session.run(["go", "env", "CGO_ENABLED"]).output.strip() != "1":
            add_note(self.session, "`-race` was left out, since it needs cgo and a C compiler.")
            options.remove(["-race"])
        if (shard := self.session.context.shard) and not only:
            options[options.index(["./..."])] = self._packages_of(shard, command, options)
        packages = sorted({id[0] for id in only if not id[0].startswith("-")})
        if packages and len(self.commands) == 1 and ["./..."] in options:  # another's may need other tags
            options[options.index(["./..."])] = packages
        if packages and all(len(id) > 1 for id in only):
            names = "|".join(sorted({re.escape(id[1].partition("/")[0]) for id in only}))
            options = [[f"-run=^({names})$"], *(each for each in options if each[0].lstrip("-") != "run")]
        return [word for each in options for word in each]

    def _packages_of(self, shard: Shard, command: CiStep, options: Sequence[Sequence[str]]) -> list[str]:
        session = self.session
        flags = [word for each in options if _CHOOSES_FILES.fullmatch(each[0]) for word in each]
        argv = self.steps.after_preamble(command, ["go", "list", "-e", *flags, "./..."])
        finished = session.run(argv, env=self.steps.env(command), stdout="packages")
        with session.workdir.scratch.open(f"{session.name}/packages") as stream:
            listed = [decode(line).strip() for line in stream] if finished.ok else []
        note_listing(
            session, dict.fromkeys(listed, 0)
        )  # `go test` fails unless it runs each that it is given
        if not (own := shard.own(listed)):
            raise session.no_tests(finished)
        return own

    def _test(self, command: CiStep, profile: str, only: Sequence[TestId]) -> Finished:
        session = self.session
        # With -coverpkg a package's tests count for the others that they call.
        cover = ["-coverpkg=./...", f"-coverprofile={session.scratch(profile)}"]
        arguments = self._arguments(command, only)
        # Counts show what ran after a panic. The race detector has a mode of its own, which counts too.
        flags = [*arguments, (session.env | self.steps.env(command)).get("GOFLAGS", "")]
        cover += [] if re.search(r"-race|-covermode", " ".join(flags)) else ["-covermode=count"]
        stopping = ["-failfast"] * session.context.stops_at_failure
        argv = ["go", "test", "-json", "-count=1", *stopping, *cover, *arguments]
        module = _MODULE.search(session.layout.text(session.folder, "go.mod"))
        finished = session.run(
            self.steps.after_preamble(command, argv),
            env=self.steps.env(command),
            stdout=(events := f"{profile}.events"),
            follow=session.tail(events, partial(go_failures, module=module[1] if module else "")),
        )
        with session.workdir.scratch.open(f"{session.name}/{events}") as stream:
            cases, summary, cut_short = read_go_test(stream, module[1] if module else "")
        session.record(cases)
        # Printed by a command, so that it is logged and masked like any other output.
        shown = session.run(["cat", session.write("summary", summary)])
        finished = replace(
            finished, completed=replace(finished.completed, output=shown.output + finished.output)
        )
        session.check(finished)
        ran = {case.id for case in cases}
        for package in sorted(cut_short):
            folder = join(session.folder, package.removeprefix(module[1] if module else "").lstrip("/"))
            if name := next((name for name in self._tests_in(folder) if (package, name) not in ran), None):
                raise session.stopped_early(finished, f"A panic or exit ended {package} before {name}.")
        return finished

    def _tests_in(self, folder: str) -> Iterator[str]:
        layout = self.session.layout
        for path in layout.below(folder, "_test.go"):
            if "/" not in relative(path, folder) and _has_default_test(layout.text(path)):
                yield from _TEST_NAME.findall(layout.text(path))


def _has_default_test(test_file: str) -> bool:
    return bool(_A_TEST.search(test_file)) and not _OPT_IN.search(test_file)
