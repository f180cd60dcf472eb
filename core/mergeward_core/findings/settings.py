"""Which files, and which parts of shared files, tell a linter what to report."""

import fnmatch
import json
import re
from collections.abc import Collection, Iterable

import tomli_w

from mergeward_core.project.manifests import Table, parse, value

Keys = Iterable[str]  # dotted, such as "tool.ruff". Each covers what lies below it


class FileNames:
    def __init__(self, patterns: Collection[str]) -> None:
        self._expression = re.compile("|".join(map(fnmatch.translate, patterns)))
        self._starts = {re.split(r"[*?\[]", pattern)[0] for pattern in patterns}

    def __call__(self, path: str) -> bool:
        return self._expression.match(path, path.rfind("/") + 1) is not None

    def among(self, paths: Collection[str]) -> list[str]:
        """Sorted. On a whole tree it is several times quicker than testing each."""
        return sorted({path for start in self._starts for path in paths if start in path and self(path)})


def named(*patterns: str) -> FileNames:
    """A test of whether a path's last part fits one of the globs."""
    return FileNames(patterns)


RUFF = ("ruff.toml", ".ruff.toml")
ESLINT_FLAT = ("eslint.config.[jt]s", "eslint.config.[cm][jt]s")
ESLINT_LEGACY = tuple(".eslintrc" + suffix for suffix in ("", ".js", ".cjs", ".json", ".yaml", ".yml"))
ESLINT = (*ESLINT_FLAT, *ESLINT_LEGACY, ".eslintignore", "eslint-suppressions.json")
GOLANGCI = tuple(".golangci" + suffix for suffix in (".yml", ".yaml", ".toml", ".json"))
SEMGREP_RULES = (".semgrep.yml", ".semgrep.yaml", "semgrep.yml", "semgrep.yaml")
_OTHERS = """
    .semgrepignore .flake8 .pylintrc pylintrc pylintrc.toml mypy.ini .mypy.ini pyrightconfig.json .bandit
    .stylelintrc* stylelint.config.* .stylelintignore biome.json biome.jsonc .oxlintrc.json .jshintrc
    .rubocop.yml .rubocop_todo.yml clippy.toml .clippy.toml staticcheck.conf .swiftlint.yml .clang-tidy
    .shellcheckrc shellcheckrc .hadolint.y*ml .yamllint* .markdownlint* .tflint.hcl .trivyignore*
    .checkov.y*ml .gitleaks.toml .gitleaksignore detekt*.yml detekt-baseline.xml checkstyle*.xml
    phpstan*.neon* psalm*.xml phpcs.xml* .ansible-lint* actionlint.y*ml zizmor.yml
"""
_is_named_for_a_linter = named(*RUFF, *ESLINT, *GOLANGCI, *SEMGREP_RULES, *_OTHERS.split())

# Files that hold dependencies or other tools' settings too.
_INI_SECTIONS = ("flake8", "pycodestyle", "pydocstyle", "pylint", "mypy", "isort", "bandit")
SHARED = {
    "pyproject.toml": tuple(f"tool.{tool}" for tool in ("ruff", "pyright", "basedpyright", *_INI_SECTIONS)),
    "package.json": ("eslintConfig", "eslintIgnore", "stylelint", "scripts.lint"),
    "setup.cfg": _INI_SECTIONS,
    "tox.ini": _INI_SECTIONS,
}


def is_semgrep_rules(path: str) -> bool:
    """Only at the root: `.github/workflows/semgrep.yml` is a workflow."""
    return path in SEMGREP_RULES or (path.startswith(".semgrep/") and path.endswith((".yml", ".yaml")))


def is_lint_settings(path: str) -> bool:
    if path.startswith(".github/workflows/"):  # which are often named after the tool that they run
        return False
    return _is_named_for_a_linter(path) or is_semgrep_rules(path)


def _parse_by_tool(path: str, content: bytes) -> Table | None:
    """An INI file's sections are grouped by tool: [mypy-x.*] belongs to mypy, [coverage:run] to coverage."""
    document = parse(path, content)
    if document is None or path.endswith((".toml", ".lock", ".json")):
        return document
    tools: Table = {}
    for name, section in document.items():
        tools.setdefault(re.split("[-.:]", name.removeprefix("tool:"))[0], {})[name] = section
    return tools


def differing(path: str, one: bytes, other: bytes, keys: Keys) -> list[str]:
    """The keys whose values differ between two versions of a file. A broken file may hold any."""
    if one == other:
        return []
    first, second = _parse_by_tool(path, one), _parse_by_tool(path, other)
    if first is None or second is None:
        return [key for key in keys if key.rpartition(".")[2].encode() in one + other]
    return [key for key in keys if value(first, key) != value(second, key)]


def with_base_values(path: str, own: bytes, base: bytes, keys: Keys) -> bytes:
    """`own` with the base's values for those keys, so that it keeps its dependencies."""
    keys = differing(path, own, base, keys)
    if not keys:
        return own
    document, source = parse(path, own), parse(path, base)
    if document is None or source is None or not path.endswith((".toml", ".json")):
        return base
    for key in keys:
        *parents, name = key.split(".", 1)
        table = document.setdefault(parents[0], {}) if parents else document
        if not isinstance(table, dict):
            return base
        table.pop(name, None)
        if value(source, key) is not None:
            table[name] = value(source, key)
    if path.endswith(".json"):
        return json.dumps(document, indent=2).encode() + b"\n"
    try:
        return tomli_w.dumps(document).encode()
    except RecursionError:
        return base
