"""Node's own coverage, turned into a report by c8."""

import re
import shlex
from urllib.parse import unquote

from mergeward_checks.ecosystems.javascript.managers import MANIFEST, fetch_tool
from mergeward_checks.ecosystems.layout import strings, table
from mergeward_checks.ecosystems.run import Finished, Run
from mergeward_core.coverage.reports import Report
from mergeward_core.languages import is_test

_C8 = "c8@10"
_NONE_RAN = re.compile(
    r"^\W*(0 passing|(tests|pass) +0|1\.\.0|No specs found|0 tests passed|Passed: +0)\s", re.MULTILINE
)
# These wrap each file before Node sees it, so Node's offsets would fall on the wrong lines.
_TRANSFORMING = re.compile(r"node_modules/(jest-runtime|vitest|nyc)/")


class NativeCoverage:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._data = run.scratch("v8")

    def variables(self) -> dict[str, str]:
        """With the modules that nyc would have loaded first, such as a TypeScript compiler."""
        layout, folder = self.run.layout, self.run.folder
        settings = layout.json(folder, ".nycrc") or layout.json(folder, ".nycrc.json")
        modules = strings((settings or table(layout.json(folder, MANIFEST), "nyc")).get("require"))
        preload = {"NODE_OPTIONS": " ".join(f"--require {name}" for name in modules)} if modules else {}
        return {"NODE_V8_COVERAGE": self._data} | preload

    def loaded(self) -> list[str]:
        """The checkout's files that Node ran, from the root."""
        listing = f"""grep -rhoE '"url": ?"file://[^"]*' {shlex.quote(self._data)} | sort -u"""
        self.run.attempt(self.run.script("list-loaded-files", listing), stdout="loaded")
        with self.run.workdir.scratch.open(f"{self.run.name}/loaded") as stream:
            paths = [
                unquote(line.decode(errors="replace").strip().partition("file://")[2]) for line in stream
            ]
        root = self.run.workdir.checkout.path + "/"
        return [path.removeprefix(root) for path in paths if path.startswith(root)]

    def reports(self, finished: Finished, *, counted: bool) -> list[Report] | None:
        """None where no test ran. `counted`: the runner has said that some did."""
        loaded = self.loaded()
        own = [path for path in loaded if "node_modules/" not in path]
        if not counted and (_NONE_RAN.search(finished.output) or not any(map(is_test, own))):
            return None
        if not counted and any(map(_TRANSFORMING.search, loaded)):
            raise self.run.no_report(finished)
        compiled = ["--exclude-after-remap"] if any(path not in self.run.layout for path in own) else []
        flags = ["--reporter=lcovonly", "--check-coverage=false", "--100=false", *compiled]
        folders = [f"--temp-directory={self._data}", f"--reports-dir={self.run.scratch('c8')}"]
        written = self.run.attempt([f"{fetch_tool(self.run, _C8)}/c8", "report", *flags, *folders])
        return self.run.reports(finished if written.ok else written, "c8/lcov.info", "lcov")
