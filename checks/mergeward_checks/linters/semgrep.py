"""semgrep, with the repository's own rules only: it asks no registry and sends no metrics."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from mergeward_checks.linters.linter import Linter
from mergeward_checks.linters.python_tools import installed_version, pinned, tool_command
from mergeward_checks.linters.running import LinterOutput
from mergeward_checks.workspace.protocol import Workdir
from mergeward_core.findings.result import Finding
from mergeward_core.findings.settings import is_semgrep_rules, named
from mergeward_core.project.tree import Tree

_is_ignore_file = named(".semgrepignore", ".gitignore")
_UNPARSED = re.compile(r"(?>[\w ]*?error at line )(.+?):\d+:", re.IGNORECASE)
_ARGUMENTS = (
    "scan",
    "--sarif",
    "--metrics=off",
    "--disable-version-check",
    "--no-rewrite-rule-ids",
    "--timeout=0",  # by default a rule that is slow on a file is dropped, and the file looks clean
)


class Semgrep(Linter):
    name = "semgrep"

    def is_configured(self) -> bool:
        return bool(self._rules)

    def is_settings(self, path: str) -> bool:
        return is_semgrep_rules(path) or _is_ignore_file(path)

    def prepare(self, workdir: Workdir, tree: Tree) -> str:
        return installed_version(self.name, self._requirement, workdir)

    def run(self, workdir: Workdir, tree: Tree) -> Iterator[Finding]:
        configs = [f"--config=./{path}" for path in self._rules]
        command = tool_command(self.name, self._requirement, [*_ARGUMENTS, *configs, "."])
        for run in LinterOutput(self.name, workdir, command).runs(tree):
            yield from (replace(finding, tool=self.name) for finding in run.findings)
            for path in sorted({match[1] for match in map(_UNPARSED.match, run.warnings) if match}):
                yield Finding(self.name, "syntax", "note", "Not fully checked: it does not parse", path, 0)

    @cached_property
    def _rules(self) -> list[str]:
        """`.semgrep/` may also hold the YAML samples that rules are tested on."""
        paths = (path for path in self.base.paths if "semgrep" in path and is_semgrep_rules(path))
        return sorted(path for path in paths if b"rules" in self.base.read(path) and ".test." not in path)

    @cached_property
    def _requirement(self) -> str:
        return pinned(self.name, self.base, [""])
