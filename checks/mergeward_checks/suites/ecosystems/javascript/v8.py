"""Node's own coverage, turned into a report by c8."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from urllib.parse import unquote

from mergeward_checks.suites.ecosystems.javascript.c8 import C8
from mergeward_checks.suites.ecosystems.javascript.dropped import drops_source
from mergeward_checks.suites.ecosystems.javascript.managers import MANIFEST, dependencies_of
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_core.base.text import decode
from mergeward_core.coverage.reports import Report
from mergeward_core.project.classify import is_test
from mergeward_core.project.manifests import strings, table
from mergeward_core.project.paths import join, upward
from mergeward_core.results.cases import any_passed

_SETTINGS = (".c8rc", ".c8rc.json", ".nycrc", ".nycrc.json")
_NONE_RAN = re.compile(
    r"^[^\w\n]*+(0 passing|(tests|pass) ++0|1\.\.0|No specs found|0 tests passed|Passed: ++0)\s", re.MULTILINE
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# These wrap each file before Node sees it, so Node's offsets would fall on the wrong lines.
_TRANSFORMING = re.compile(r"node_modules/(jest-runtime|vitest|nyc)/")
_NYC = re.compile(r"node_modules/nyc/bin/nyc\.js$")  # this program keeps counts of its own
# From version 18 tap takes V8's counts for itself, which leaves none for Node to write.
_WITHOUT_TAPS_COVERAGE = {"TAP_DISABLE_COVERAGE": "1", "TAP_ALLOW_EMPTY_COVERAGE": "1"}
_URL = re.compile(rb'"url": ?"file://([^"?]*)["?]')
_CHUNK, _LONGEST_URL = 1 << 22, 1 << 13
_TSCONFIG = re.compile(r"(^|/)tsconfig[\w.-]*\.json$")
_MAPS = re.compile(r'(?m)^[^/\n]*"sourceMap"')
# Ours is spaced like it, since a script that we cannot take apart may check the file's format.
_FIRST_OPTION = re.compile(r'("compilerOptions"\s*+:\s*+\{)(\s*+)(?=[^}])')
_INLINE_MAPS = re.compile(r'(?m)^[^/\n]*"inlineSourceMap"\s*:\s*true')


class NativeCoverage:
    def __init__(self, session: SuiteSession) -> None:
        self.session, self.c8 = session, C8(session)
        self.loaded: set[str] = set()  # in the last run that was reported

    @property
    def _data(self) -> str:
        return self.session.for_attempt("v8")

    def variables(self, options: str) -> dict[str, str]:
        """With the modules that nyc would have loaded first, such as a TypeScript compiler.

        `options` are the project's own NODE_OPTIONS.
        """
        layout, folder = self.session.layout, self.session.folder
        settings = layout.json(folder, ".nycrc") or layout.json(folder, ".nycrc.json")
        modules = strings((settings or table(layout.json(folder, MANIFEST), "nyc")).get("require"))
        required = " ".join(f"--require {name}" for name in modules)
        preload = {"NODE_OPTIONS": f"{options} {required}".strip()} if modules else {}
        has_tap = any("tap" in dependencies_of(layout.json(each, MANIFEST)) for each in upward(folder))
        for_tap = _WITHOUT_TAPS_COVERAGE if has_tap else {}
        return {"NODE_V8_COVERAGE": self.session.scratch(self._data)} | preload | for_tap

    def enable_source_maps(self) -> None:
        """Without them, what tsc compiled could not be traced back to its source."""
        if "source maps" not in self.session.context.done:
            self.session.context.done.add("source maps")
            self._write(self._with_source_maps)

    @contextmanager
    def settings_as_committed(self) -> Iterator[None]:
        """For a step that may check their format, or that the checkout is clean."""
        edited = self._with_source_maps if "source maps" in self.session.context.done else {}
        for path in edited:
            self.session.workdir.checkout.write(path, self.session.layout.tree.read(path))
        yield
        self._write(edited)

    def _write(self, texts: dict[str, str]) -> None:
        for path, text in texts.items():
            self.session.workdir.checkout.write(path, text.encode())

    @cached_property
    def _with_source_maps(self) -> dict[str, str]:
        layout = self.session.layout
        paths = [path for path in self.session.context.layout.ending(".json") if _TSCONFIG.search(path)]
        if any(_INLINE_MAPS.search(layout.text(path)) for path in paths):
            return {}
        edited = {}
        for path in (path for path in paths if not is_test(path)):
            text = layout.text(path)
            asked = re.sub(r'("sourceMap"\s*:\s*)false', r"\1true", text)
            if not _MAPS.search(asked):
                asked = _FIRST_OPTION.sub(r'\1\2"sourceMap": true,\2', asked)
            if asked != text:
                edited[path] = asked
        return edited

    def data_files(self) -> set[str]:
        """Node writes one as each process ends."""
        return set(self.session.written(f"{self._data}/*.json"))

    def keep_only(self, data_files: set[str]) -> None:
        """After Jest or Vitest has run, since Node's offsets in what they rewrote fall on the wrong lines."""
        for name in self.data_files() - data_files:
            self.session.workdir.scratch.remove(name)

    def _loaded(self) -> set[str]:
        """The checkout's files that Node ran, from the root."""
        urls: set[bytes] = set()
        for name in self.data_files():
            with self.session.workdir.scratch.open(name) as stream:
                overlap = b""
                while chunk := stream.read(_CHUNK):
                    urls.update(_URL.findall(overlap + chunk))
                    overlap = chunk[-_LONGEST_URL:]
        root = self.session.workdir.checkout.path + "/"
        paths = (unquote(decode(url)) for url in urls)
        return {path.removeprefix(root) for path in paths if path.startswith(root)}

    def _exclusions(self, loaded: list[str]) -> list[str]:
        """By default c8 drops a file for a name such as speed-test.js. The gate tells tests by evidence."""
        layout = self.session.layout
        has_settings = any(
            layout.first(folder, *_SETTINGS) or {"c8", "nyc"} & layout.json(folder, MANIFEST).keys()
            for folder in upward(self.session.folder)
        )
        if has_settings or not drops_source(layout.tree, loaded):
            return []
        return ["--exclude=**/*.config.*", "--exclude=**/.*rc.*", "--exclude=test/**"]

    def reports(self, finished: Finished, *, counted: bool) -> list[Report] | None:
        """None where no test ran. `counted`: the runner has said that some did."""
        loaded = self.loaded = self._loaded()
        own = [path for path in loaded if "node_modules/" not in path]
        # In TAP, one file may say that it has no tests while others pass.
        says_none = not any_passed(self.session.cases) and _NONE_RAN.search(_COLOUR.sub("", finished.output))
        if not counted and (says_none or not any(map(is_test, own))):
            return None
        if not counted and (nyc := min(filter(_NYC.search, loaded), default=None)):
            return self._reports_of_nyc(finished, nyc)
        if not counted and any(map(_TRANSFORMING.search, loaded)):
            raise self.session.no_report(finished)
        compiled = ["--exclude-after-remap"] if any(path not in self.session.layout for path in own) else []
        flags = [
            "--reporter=lcovonly",
            "--check-coverage=false",
            "--100=false",
            *compiled,
            *self._exclusions(own),
        ]
        data, report = self.session.scratch(self._data), self.session.for_attempt("c8")
        folders = [f"--temp-directory={data}", f"--reports-dir={self.session.scratch(report)}"]
        written = self.c8.run("report", *flags, *folders)
        return self.session.reports(finished if written.ok else written, f"{report}/lcov.info", "lcov")

    def _reports_of_nyc(self, finished: Finished, program: str) -> list[Report]:
        """Where the script's own program started it, as tap does before version 18."""
        session, report = self.session, self.session.for_attempt("nyc")
        flags = ["--reporter=lcovonly", "--check-coverage=false", f"--report-dir={session.scratch(report)}"]
        written = session.run(["node", join(session.workdir.checkout.path, program), "report", *flags])
        return session.reports(finished if written.ok else written, f"{report}/lcov.info", "lcov")
