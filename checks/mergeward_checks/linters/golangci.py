"""golangci-lint, from PATH, once in each Go module."""

import posixpath
from collections.abc import Iterator

from mergeward_checks.linters.linter import Linter, project_folders
from mergeward_checks.linters.running import LinterOutput
from mergeward_checks.workspace.observing import Tools
from mergeward_checks.workspace.protocol import Command, Workdir
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.findings.result import Finding
from mergeward_core.findings.settings import GOLANGCI, named
from mergeward_core.project.paths import upward
from mergeward_core.project.tree import Tree

_is_settings = named(*GOLANGCI)
_NO_GO_FILES = 5
# By default it shows 3 issues of a kind and 50 a linter, and settings may ask for only the recent ones.
_EVERYTHING = (
    "--max-issues-per-linter=0",
    "--max-same-issues=0",
    "--uniq-by-line=false",
    "--new=false",
    "--new-from-rev=",
    "--new-from-patch=",
    "--fix=false",
    "--issues-exit-code=0",
    "--allow-parallel-runners",
    "--show-stats=false",
)
_OUTPUT = ("--new-from-merge-base=", "--path-mode=abs", "--path-prefix=")
_REPORT = "golangci-lint.sarif"


class Golangci(Linter):
    name = "golangci-lint"
    tools = Tools(caches=["go-build", "go-modules"], finders=["go"], restart_calls=True)

    def is_configured(self) -> bool:
        return bool(_modules(self.base))

    def is_settings(self, path: str) -> bool:
        return _is_settings(path)

    def prepare(self, workdir: Workdir, tree: Tree) -> str:
        for program in (self.name, "go"):
            if not workdir.has(program):
                detail = "The repository configures golangci-lint. Put it and go on the PATH."
                raise CannotEvaluate(Problem(f"{program} is not installed", detail))
        return self._version(workdir)

    def run(self, workdir: Workdir, tree: Tree) -> Iterator[Finding]:
        version_1 = " version 1." in self._version(workdir).replace(" v1.", " 1.")
        # Its cache holds absolute paths, which would be those of another checkout.
        environment = {"GOLANGCI_LINT_CACHE": f"{workdir.scratch.path}/golangci-lint"}
        for module in _modules(tree):
            # To a file, since version 2 also prints each format that the settings ask for.
            report = f"{workdir.scratch.path}/{_REPORT}"
            format = [*_OUTPUT, f"--output.sarif.path={report}"]
            if version_1:
                format = [f"--out-format=sarif:{report}", f"--path-prefix={module}"]
            command = Command([self.name, "run", *_EVERYTHING, *format, "./..."], cwd=module, env=environment)
            output = LinterOutput(self.name, workdir, command, codes=(0, _NO_GO_FILES), report=_REPORT)
            if output.code == _NO_GO_FILES:
                continue
            for finding in output.findings(tree):
                if finding.rule == "typecheck":
                    detail = f"No linter can run on code that does not compile: {finding.message}"
                    raise output.failure("golangci-lint could not compile the code", detail)
                yield finding

    def _version(self, workdir: Workdir) -> str:
        return LinterOutput(self.name, workdir, Command([self.name, "--version"])).text()


def _modules(tree: Tree) -> list[str]:
    configured = set(project_folders(_is_settings.among(tree.paths)))
    if not configured:
        return []
    modules = project_folders(path for path in tree.paths if posixpath.basename(path) == "go.mod")
    return [module for module in modules if configured.intersection(upward(module))]
