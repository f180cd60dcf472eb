"""Rust: cargo-llvm-cov, on a package or a whole workspace."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import ClassVar

from mergeward_checks.suites.ecosystems.archive import Archive
from mergeward_checks.suites.ecosystems.protocol import Ecosystem
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_checks.suites.ecosystems.steps import StepRunner, suite_of
from mergeward_checks.workspace.observing import Tools
from mergeward_core.coverage.reports import Report
from mergeward_core.project.classify import is_auxiliary
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import strings, table
from mergeward_core.project.paths import inside, join, matches, owned, owner, relative, upward
from mergeward_core.results.cases import TestId
from mergeward_core.results.console import CargoTestReader
from mergeward_core.results.plan import Suite
from mergeward_core.results.recipe import CiStep

_MANIFEST = "Cargo.toml"
_A_TEST = re.compile(r"^[ \t]*#\[(\w+::)*(test|rstest|test_case|quickcheck)\b", re.MULTILINE)
_NO_LLVM = re.compile(
    r"failed to find llvm-tools|rustup component add llvm-tools|raw profile version mismatch"
)
# Where rustup's component is absent, a distribution's LLVM of the same version does as well.
_WITH_LLVM = """major=$(rustc -vV | sed -n 's/^LLVM version: \\([0-9]*\\).*/\\1/p')
if test -z "$LLVM_COV" && ! test -x "$(rustc --print target-libdir)/../bin/llvm-cov"; then
  for suffix in "-$major" ""; do
    if "llvm-cov$suffix" --version 2>/dev/null | grep -q "version $major"; then
      export LLVM_COV="$(command -v "llvm-cov$suffix")" LLVM_PROFDATA="$(command -v "llvm-profdata$suffix")"
    fi
  done
fi
CARGO_LLVM_COV_SETUP=no exec "$@"
"""
_RUN_NOTHING = """host=$(rustc -vV | sed -n 's/^host: //p' | tr 'a-z.-' 'A-Z__')
export "CARGO_TARGET_${host}_RUNNER=true"
"""


class Rust(Ecosystem):
    extensions: ClassVar[tuple[str, ...]] = (".rs",)
    test_tools = Tools(caches=["cargo"])

    @staticmethod
    def detect(layout: Layout) -> Iterator[Suite]:
        tests: dict[str, str] = {}
        for crate, paths in owned(layout.ending(".rs"), layout.folders_with(_MANIFEST)).items():
            root = next((outer for outer in upward(crate) if _is_member(layout, crate, outer)), crate)
            found = (
                path for path in paths if not is_auxiliary(path, root) and _A_TEST.search(layout.text(path))
            )
            if root not in tests and (test := next(found, None)):
                tests[root] = test
        for root, test in tests.items():
            yield Suite("rust", root, "cargo llvm-cov", f"{join(root, _MANIFEST)} and {test}")

    def __init__(self, session: SuiteSession) -> None:
        super().__init__(session)
        self.steps = StepRunner(session, suite_of(session, "rust"))
        self.commands = self.steps.commands("cargo test")
        self._just_built = False

    def prepare(self) -> None:
        self.session.require("cargo", "Install Rust.")
        fix = "Run `cargo install cargo-llvm-cov` and `rustup component add llvm-tools`."
        self.session.require("cargo-llvm-cov", fix)
        # Not in the cache: the profiles of two jobs would mix there.
        self.session.env |= {"CARGO_TARGET_DIR": self.session.scratch("target"), "CARGO_TERM_COLOR": "never"}

    def install(self) -> None:
        session, layout = self.session, self.session.layout
        vendored = layout.folders_with(".cargo-checksum.json")

        def is_rebuilt(path: str) -> bool:
            """The repository's own crates are compiled again in every run. Vendored ones are not."""
            is_own_source = (
                path.endswith(".rs") and not path.endswith("build.rs") and owner(path, vendored) is None
            )
            return is_own_source or inside(path, ".git")

        settings = [*layout.named(_MANIFEST, "Cargo.lock"), *layout.ending(".cargo/config.toml")]
        archive = Archive(
            session,
            ("rust", session.folder),
            [self.commands[0].text, *((path, layout.text(path)) for path in settings)],
            locked=join(session.folder, "Cargo.lock") in layout,
            names=["target"],
            toolchain=f"(cd {shlex.quote(session.checkout())} && rustc --version)",
            ignoring=is_rebuilt,
        )
        # Cargo goes by the files' times, and another job may have built after this one checked out.
        if archive.provide(self._build, '(cd "$checkout" && git ls-files -z | xargs -0 touch -c)'):
            session.install(["cargo", "fetch"])

    def _build(self) -> bool:
        """Compiles the tests and runs none. If that fails, the test command will say why."""
        session = self.session
        session.install(["cargo", "fetch"])
        script = session.script("build-tests", _RUN_NOTHING + _WITH_LLVM)
        argv = [*script, "cargo", "llvm-cov", *_arguments(self.commands[0])[0], "--no-report"]
        self._just_built = session.run(argv, env=self.steps.env(self.commands[0])).ok
        return self._just_built

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        return self.steps.around(only, self._run_commands)

    def _run_commands(self, only: Sequence[TestId]) -> list[Report]:
        session, passed = self.session, 0
        for number, command in enumerate(self.commands, 1):
            reader = CargoTestReader()
            finished = self._test(command, reader, session.for_attempt(f"lcov-{number}.info"), only)
            passed += reader.passed
        if not (passed or session.failure):
            raise session.no_tests(finished)
        return [] if only else session.reports(finished, session.for_attempt("lcov-*.info"), "lcov")

    def _test(
        self, command: CiStep, reader: CargoTestReader, report: str, only: Sequence[TestId]
    ) -> Finished:
        session = self.session
        for_cargo, for_tests = _arguments(command)
        options = ["--no-report"] if only else ["--lcov", "--output-path", session.scratch(report)]
        if only:
            for_tests += ["--exact", *sorted({id[-1] for id in only})]
        keep = ["--no-clean"] if self._just_built and not only else []
        self._just_built = False
        llvm_cov = [*session.script("with-llvm", _WITH_LLVM), "cargo", "llvm-cov"]
        argv = [*llvm_cov, *for_cargo, "--no-fail-fast", *keep, *options, *(for_tests and ["--", *for_tests])]
        finished = session.run(
            self.steps.after_preamble(command, argv),
            env=self.steps.env(command),
            on_output=reader.feed,
            follow=reader.new_failures,
        )
        session.record(reader.cases(succeeded=finished.ok))
        if not finished.ok and _NO_LLVM.search(finished.output):
            detail = (
                "cargo-llvm-cov needs the tools of rustc's own LLVM version. "
                "Run `rustup component add llvm-tools`, or set LLVM_COV and LLVM_PROFDATA."
            )
            raise finished.error("Missing toolchain: llvm-tools", detail)
        session.check(finished)
        if reader.unfinished and not finished.ok:
            raise session.stopped_early(finished, "A test program ended before its last test.")
        if not (finished.ok or only):  # cargo-llvm-cov then keeps the profiles, and writes no report
            profile = [word for word in for_cargo if word in ("-r", "--release")]
            session.run([*llvm_cov, "report", *profile, *options])
        return finished


def _arguments(command: CiStep) -> tuple[list[str], list[str]]:
    """For cargo, and for the test programs. The whole workspace is tested unless packages are named."""
    words = shlex.split(command.text)[2:]
    at = words.index("--") if "--" in words else len(words)
    workspace = [] if {"-p", "--package"} & set(words[:at]) else ["--workspace"]
    return [*workspace, *words[:at]], words[at + 1 :]


def _is_member(layout: Layout, crate: str, outer: str) -> bool:
    """As in Cargo, a crate below a workspace belongs to it unless left out or a workspace itself."""
    manifest = layout.toml(outer, _MANIFEST)
    left_out = strings(table(manifest, "workspace").get("exclude"))
    folders = list(upward(relative(crate, outer)))
    return "workspace" in manifest and not any(
        matches(each, pattern) for each in folders for pattern in left_out
    )
