"""Has Vitest measure the source files that its default exclusions mistake for tests."""

import shlex
from dataclasses import replace

from mergeward_checks.suites.ecosystems.javascript.dropped import drops_source
from mergeward_checks.suites.ecosystems.javascript.projects import EXTENSIONS
from mergeward_checks.suites.ecosystems.javascript.scripts import Step
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import upward

_NEVER_SOURCE = ("**/node_modules/**", "dist/**", "coverage/**", "**/[.]**", "**/*.d.ts", "**/*.config.*")


def measuring_all_source(layout: Layout, folder: str, measured: Step) -> Step:
    """Before version 4 it drops a file for a name such as speed-test.js. A project's own exclusions hold."""
    settings = (
        layout.text(each, f"{tool}.config{ending}")
        for each in upward(folder)
        for tool in ("vitest", "vite")
        for ending in EXTENSIONS
    )
    if "coverage.exclude" in str(measured) or any("exclude" in text for text in settings):
        return measured
    if not drops_source(layout.tree, layout.below(folder, *EXTENSIONS)):
        return measured
    flags = (shlex.quote(f"--coverage.exclude={pattern}") for pattern in _NEVER_SOURCE)
    return replace(measured, words=(*measured.words, *flags))
