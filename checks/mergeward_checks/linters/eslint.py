"""ESLint, from the project's own dependencies."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from mergeward_checks.linters.eslint_toolchain import imported_files, toolchain_files
from mergeward_checks.linters.linter import Linter, outermost, project_folders
from mergeward_checks.linters.running import TIMEOUT, LinterOutput
from mergeward_checks.provision.services import expected_variables
from mergeward_checks.suites.ecosystems.javascript import install_dependencies, install_root
from mergeward_checks.workspace.protocol import Command, Workdir
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.base.text import decode
from mergeward_core.findings.formats.eslint import read_eslint
from mergeward_core.findings.result import Finding
from mergeward_core.findings.settings import ESLINT, ESLINT_FLAT, ESLINT_LEGACY, named
from mergeward_core.project.manifests import parse, value
from mergeward_core.project.paths import upward
from mergeward_core.project.tree import Tree

# A flat config often reads .gitignore, and a plug-in may report what Prettier's settings forbid.
_is_settings = named(*ESLINT, ".gitignore", ".prettierrc*", "prettier.config.*", ".prettierignore")
_is_flat, _is_legacy, _is_manifest = named(*ESLINT_FLAT), named(*ESLINT_LEGACY), named("package.json")
_NO_MATCH = re.compile(r'No files matching the pattern "\."|files matching the glob pattern "\." are ignored')
_FINDINGS = 1  # its exit code for them; 2 is a crash


class ESLint(Linter):
    name = "eslint"
    shared = {"package.json": ("eslintConfig", "eslintIgnore")}  # noqa: RUF012
    _versions: dict[str, str]  # by project, in the checkout that was last prepared

    def is_configured(self) -> bool:
        return bool(_projects(self.base))

    def is_settings(self, path: str) -> bool:
        return _is_settings(path)

    def borrowed(self, side: Tree) -> Iterable[str]:
        return {*self._imported, *toolchain_files(self.base, side)}

    def prepare(self, workdir: Workdir, tree: Tree) -> str:
        owners = {_owner(tree, folder) or "" for folder in self._present(tree)}
        for folder in {install_root(tree, owner): owner for owner in sorted(owners)}.values():
            env = self._variables_of_tests(workdir, tree, folder)
            install_dependencies(
                workdir, tree, folder, env, self.observer, timeout=TIMEOUT, afresh=self.install_afresh
            )
        self.install_afresh = False  # the merge base may use what the head has just installed
        self._versions = {folder: self._version(workdir, folder) for folder in self._present(tree)}
        return " ".join(sorted(set(self._versions.values())))

    def options(self, tree: Tree) -> object:
        return [(folder, flat, self._extensions(folder)) for folder, flat in self._present(tree).items()]

    def run(self, workdir: Workdir, tree: Tree) -> Iterator[Finding]:
        projects = self._present(tree)
        for folder, flat in projects.items():
            version = tuple(map(int, re.findall(r"\d+", self._versions[folder])[:2]))
            allows_no_match = not version or version >= (6, 8)
            arguments = ["--format=json", *(["--no-error-on-unmatched-pattern"] if allows_no_match else [])]
            if posixpath.join(folder, "eslint-suppressions.json") in tree.paths:
                arguments.append("--pass-on-unpruned-suppressions")  # else fixing one is a crash
            if not flat:
                arguments += self._extensions(folder)
            for inner in projects:
                if inner != folder and folder in upward(inner):
                    arguments.append(f"--ignore-pattern={posixpath.relpath(f'/{inner}', f'/{folder}')}/**")
            command = _command(workdir, folder, [*arguments, "."])
            command = replace(command, env={**command.env, "ESLINT_USE_FLAT_CONFIG": str(flat).lower()})
            try:
                output = LinterOutput(self.name, workdir, command, (0, _FINDINGS))
            except CannotEvaluate as error:
                if allows_no_match or not _NO_MATCH.search(error.problem.output):
                    raise
            else:
                yield from _findings(output, workdir, tree)

    def _variables_of_tests(self, workdir: Workdir, tree: Tree, folder: str) -> dict[str, str]:
        """With the same variables, the install is the one that the tests use, and is done once."""
        root = install_root(tree, folder)
        suites = (suite for suite in self.suites if suite.ecosystem == "javascript")
        first = next((suite for suite in suites if install_root(tree, suite.folder) == root), None)
        if not first:
            return {}
        # Without a sandbox, a service's usual address may be that of the user's own server.
        services = first.needs.services if workdir.isolated else ()
        try:
            return expected_variables(services, first.needs.env)
        except CannotEvaluate:  # an unknown image, which the tests report
            return {}

    def _present(self, tree: Tree) -> dict[str, bool]:
        """Of a project that this side does not have, only the base's settings are there."""
        gone = {
            posixpath.dirname(path)
            for path in self.base.paths
            if _is_manifest(path) and path not in tree.paths
        }
        return {
            folder: flat
            for folder, flat in _projects(tree).items()
            if _owner(self.base, folder) not in gone or _owner(tree, folder) == folder
        }

    def _version(self, workdir: Workdir, folder: str) -> str:
        try:
            return LinterOutput(self.name, workdir, _command(workdir, folder, ["--version"])).text()
        except CannotEvaluate as error:
            detail = (
                f"There are ESLint settings in {folder or 'the root folder'}, but the dependencies hold no "
                "working eslint. Add it to devDependencies, or remove the settings."
            )
            raise CannotEvaluate(replace(error.problem, detail=detail)) from error

    def _extensions(self, folder: str) -> list[str]:
        """With .eslintrc, only the command line can ask for more than .js files."""
        manifest = posixpath.join(folder, "package.json")
        text = decode(self.base.read(manifest)) if manifest in self.base.paths else ""
        listed = re.findall(r"""--ext[ =][\\"']*([\w.,]+)""", text)
        return [f"--ext={extensions}" for extensions in listed]

    @cached_property
    def _imported(self) -> set[str]:
        configs = [path for path in self.base.paths if _is_flat(path) or _is_legacy(path)]
        return imported_files(self.base, configs)


def _findings(output: LinterOutput, workdir: Workdir, tree: Tree) -> list[Finding]:
    try:
        findings = read_eslint(output.report(), tree.paths, workdir.checkout.path)
    except CannotEvaluate as error:
        raise output.failure(error.problem.title, error.problem.detail) from error
    if output.code and not findings:
        raise output.failure("eslint crashed", "It exited with code 1, and reported no finding.")
    return findings


def _command(workdir: Workdir, folder: str, arguments: list[str]) -> Command:
    root = workdir.checkout.path
    programs = [posixpath.join(root, above, "node_modules/.bin") for above in upward(folder)]
    # The compile cache of ESLint 7 crashes where a newer Node.js resolves `require` to an ES module.
    return Command(["eslint", *arguments], folder, {"DISABLE_V8_COMPILE_CACHE": "1"}, programs)


def _projects(tree: Tree) -> dict[str, bool]:
    """The folders to run in, and whether each has a flat config. Older settings cascade from the top."""
    flat = project_folders(_is_flat.among(tree.paths))
    in_manifests = (path for path in _is_manifest.among(tree.paths) if _has_settings(tree, path))
    legacy = project_folders([*_is_legacy.among(tree.paths), *in_manifests])
    legacy = [folder for folder in legacy if not any(above in flat for above in upward(folder))]
    projects = dict.fromkeys(outermost(legacy), False) | dict.fromkeys(flat, True)
    return {folder: is_flat for folder, is_flat in projects.items() if _owner(tree, folder) is not None}


def _has_settings(tree: Tree, path: str) -> bool:
    return value(parse(path, tree.read(path)), "eslintConfig") is not None


def _owner(tree: Tree, folder: str) -> str | None:
    """The folder of the nearest package.json."""
    return next(
        (above for above in upward(folder) if posixpath.join(above, "package.json") in tree.paths), None
    )
