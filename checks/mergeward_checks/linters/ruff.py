"""ruff."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from mergeward_checks.linters.linter import Linter, beside, outermost, project_folders
from mergeward_checks.linters.python_tools import installed_version, pinned, requirement, tool_command
from mergeward_checks.linters.running import LinterOutput
from mergeward_checks.workspace.observing import Tools
from mergeward_checks.workspace.protocol import Workdir
from mergeward_core.base.text import readable
from mergeward_core.findings.result import Finding
from mergeward_core.findings.settings import RUFF, named
from mergeward_core.project.manifests import parse, value
from mergeward_core.project.paths import upward
from mergeward_core.project.tree import Tree

_is_config = named(*RUFF, "pyproject.toml")
_is_settings = named(*RUFF, ".gitignore", ".ignore")
_ARGUMENTS = ("check", "--output-format=sarif", "--exit-zero", "--no-cache", "--no-fix", "--no-fix-only")
_SKIPPED = re.compile(r"^(?:warning|error): Failed to (?:lint|parse) (.+?)(?::\d+:\d+)?: (.*)", re.MULTILINE)


class Ruff(Linter):
    name = "ruff"
    tools = Tools(downloads=True, finders=["ruff"], restart_calls=True)  # uv may fetch it again
    shared = {"pyproject.toml": ("tool.ruff",)}  # noqa: RUF012

    def is_configured(self) -> bool:
        return bool(project_folders(self._configs))

    def is_settings(self, path: str) -> bool:
        return _is_settings(path)

    def borrowed(self, side: Tree) -> Iterable[str]:
        waiting, extended = list(self._configs), set()
        while waiting:
            path = waiting.pop()
            parent = beside(path, str((_table(self.base, path) or {}).get("extend", "")))
            if parent in self.base.paths and parent not in extended and not _is_config(parent):
                extended.add(parent)
                waiting.append(parent)
        return extended

    def prepare(self, workdir: Workdir, tree: Tree) -> str:
        return installed_version(self.name, self._requirement, workdir)

    def run(self, workdir: Workdir, tree: Tree) -> Iterator[Finding]:
        folders = [f"./{folder}" for folder in outermost(project_folders(_configs(tree)))]
        command = tool_command(self.name, self._requirement, [*_ARGUMENTS, *folders])
        printed = LinterOutput(self.name, workdir, command)
        findings = list(printed.findings(tree))
        yield from findings
        # A file that it cannot read gets only a warning, unless the rule for that is selected.
        reported = {finding.path for finding in findings}
        for path, why in dict(_SKIPPED.findall(printed.warnings)).items():
            if path in tree.paths and path not in reported:
                yield Finding(self.name, "unchecked", "error", readable(f"Not checked: {why}"), path, 0)

    @cached_property
    def _configs(self) -> dict[str, dict[str, Any]]:
        return _configs(self.base)

    @cached_property
    def _requirement(self) -> str:
        folders = {above for folder in project_folders(self._configs) for above in upward(folder)}
        wanted = pinned(self.name, self.base, folders)
        for table in self._configs.values():
            required = str(table.get("required-version", ""))
            if re.fullmatch(r"[\d.*=<>~!, ]+", required) and not re.search(r"==[\d.]+$", wanted):
                return requirement(self.name, required)
        return wanted


def _configs(tree: Tree) -> dict[str, dict[str, Any]]:
    tables = {path: _table(tree, path) for path in _is_config.among(tree.paths)}
    return {path: table for path, table in tables.items() if table is not None}


def _table(tree: Tree, path: str) -> dict[str, Any] | None:
    """A broken file counts as settings, so that ruff gets to say what is wrong with it."""
    content = tree.read(path)
    if posixpath.basename(path) != "pyproject.toml":
        return parse("ruff.toml", content) or {}
    if b"ruff" not in content:
        return None
    document = parse(path, content)
    if document is None:
        return {} if b"[tool.ruff" in content else None
    table = value(document, "tool.ruff")
    return table if isinstance(table, dict) else None
