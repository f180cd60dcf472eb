"""A project's virtual environment, in the scratch folder.

It is archived for the jobs that follow as the install left it, before any test can change it.
"""

import hashlib
import posixpath
import shlex
from functools import cached_property

from mergeward_checks.suites.ecosystems.archive import Archive
from mergeward_checks.suites.ecosystems.python import reuse
from mergeward_checks.suites.ecosystems.python.dependencies import Dependencies
from mergeward_checks.suites.ecosystems.python.versions import wanted_pythons
from mergeward_checks.suites.ecosystems.session import SuiteSession, shell
from mergeward_checks.suites.ecosystems.suite_workdir import provided_version
from mergeward_checks.workspace.protocol import Folder
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.project.manifests import table
from mergeward_core.project.paths import join

PROBE = "mergeward_probe"
_PACKAGES = "lib/*/site-packages"
_CHECKOUT = "mergeward-checkout"  # holds the path of the checkout that the install saw
_VARIABLES = {
    "MERGEWARD_PROBE": "off",
    "PYTHONDONTWRITEBYTECODE": "",
    "POETRY_KEYRING_ENABLED": "false",
    "PIPENV_VERBOSITY": "-1",
}
# uv sees only the version that pyenv has selected.
_WITH_PYENV = """for bin in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/*/bin; do PATH="$PATH:$bin"; done
exec "$@"
"""


class Environment:
    def __init__(self, session: SuiteSession, dependencies: Dependencies, tools: list[str]) -> None:
        self.session, self.dependencies, self.tools = session, dependencies, tools
        provided = provided_version(session, "python")
        self._pythons = [provided] if provided else wanted_pythons(session.layout, dependencies.home)
        self._archive: Archive | None = None
        self.is_wide = False  # whether it has the optional and development dependencies
        self._folder: Folder = session.workdir.scratch
        # `coverage.setup` runs once, so the suites share what it fills.
        self._name = "venv" if session.context.has_setup else f"{session.name}/venv"
        session.env |= _VARIABLES
        self._activate()

    @property
    def path(self) -> str:
        return join(self._folder.path, self._name)

    def _activate(self) -> None:
        self.session.env |= {"VIRTUAL_ENV": self.path, "UV_PROJECT_ENVIRONMENT": self.path}
        self.session.path[:] = [f"{self.path}/bin"]

    def create(self) -> None:
        if self._folder.glob(f"{self._name}/pyvenv.cfg"):
            return
        seed = ["--seed"] if self.session.context.has_setup else []
        for wanted in self._pythons:
            create = ["uv", "venv", "--no-project", "--relocatable", *seed, "--python", wanted, self.path]
            finished = self.session.run([*self.session.script("with-pyenv", _WITH_PYENV), *create])
            if finished.ok:
                if not self._pythons[0].startswith(wanted):
                    pinned = f"Python {self._pythons[0]}{self.session.where}"
                    self.session.context.notes.append(
                        f"{pinned} is not available, so another version ran the tests."
                    )
                return
        detail = (
            f"The project{self.session.where} needs Python {wanted}, which uv could neither find nor "
            "download. Install it on the machine that runs the tests."
        )
        raise finished.error("Missing toolchain: Python", detail)

    def provide(self) -> None:
        session = self.session
        inputs = (reuse.declared(self.dependencies), self._pythons, self.tools)
        self._archive = Archive(
            session,
            ("python", session.folder),
            (inputs, self._was_widened()),
            locked=False,
            names=["venv"],
            toolchain="command -v python3",
        )
        if "python install" in session.context.done:
            with session.context.observer.using(None):  # it changes only times
                session.run(shell(reuse.FORGET_BUILDS), cwd="")
        session.context.done.add("python install")
        if self._archive.provide(self._install_afresh, reuse.AFTER_RESTORE):
            self._point_at_checkout()

    @property
    def can_widen(self) -> bool:
        return self.steps(True) != self.steps(False)

    def _was_widened(self) -> bool:
        """Whether the tests of an earlier job needed more than the narrow install."""
        session = self.session
        if self.can_widen:
            if session.context.install_afresh:
                session.run(["rm", "-f", self._needs_wide])
            else:
                self.is_wide = session.run(["test", "-e", self._needs_wide]).ok
        return self.is_wide

    def _install_afresh(self) -> bool:
        self.create()
        self._folder.write(f"{self._name}/{_CHECKOUT}", self.session.workdir.checkout.path.encode())
        try:
            self._install(self.is_wide)
        except CannotEvaluate:
            if not self.is_wide:
                raise
            self.is_wide = False  # this commit's tests may not need what failed
            self._install(wide=False)
            return False
        return True

    def _point_at_checkout(self) -> None:
        """Without the sandbox, each checkout has a path of its own."""
        with self._folder.open(f"{self._name}/{_CHECKOUT}") as stream:
            before, now = stream.read(), self.session.workdir.checkout.path.encode()
        if before == now:
            return
        patterns = (
            _CHECKOUT,
            f"{_PACKAGES}/*.pth",
            f"{_PACKAGES}/_*editable*.py",
            f"{_PACKAGES}/*/direct_url.json",
        )
        for name in (name for pattern in patterns for name in self._folder.glob(f"{self._name}/{pattern}")):
            with self._folder.open(name) as stream:
                self._folder.write(name, stream.read().replace(before, now))

    def use_setups_environment(self) -> None:
        """After `coverage.setup`, which may have made an environment of its own in the checkout."""
        checkout = self.session.workdir.checkout
        names = [join(folder, name) for folder in (self.session.folder, "") for name in (".venv", "venv")]
        if own := next((name for name in names if checkout.glob(f"{name}/pyvenv.cfg")), None):
            self._folder, self._name = checkout, own
            self._activate()
        self.session.install(["uv", "pip", "install", *self.tools])

    def widen(self) -> None:
        """Tests have run in this environment, so it is the next job that archives a wide one."""
        self._install(wide=True)
        self.is_wide = True
        self.session.run([*shell('mkdir -p "${0%/*}" && : >"$0"'), self._needs_wide])

    def _install(self, wide: bool) -> None:
        for choices in self.steps(wide):
            self.session.install(*choices, cwd=self.dependencies.home)

    def steps(self, wide: bool) -> list[list[list[str]]]:
        """Each step is a command, and then those to try if it fails."""
        return self._own_steps(wide) + self._asked_steps()

    def _asked_steps(self) -> list[list[list[str]]]:
        """What the project's CI installs besides. If it cannot be had, the tests show whether it matters."""
        project, pip = self.dependencies, ["uv", "pip", "install"]
        taken = (
            {join(project.home, name) for name in project.files(False)} if project.manager == "uv" else set()
        )
        paths = [path for path in project.asked("file") if path not in taken]
        files = _each("-r", [posixpath.relpath(f"/{path}", f"/{project.home}") for path in paths])
        named = [each for each in project.asked("requirement") if each not in self.tools]
        choices = dict.fromkeys(tuple(each) for each in (files + named, files, named) if each)
        return [[*([*pip, *each] for each in choices), ["true"]]] if choices else []

    def _own_steps(self, wide: bool) -> list[list[list[str]]]:
        project = self.dependencies
        extras, groups = project.extras(wide), project.groups(wide)
        pip = ["uv", "pip", "install", *self.tools, *project.requirements(wide)]
        if project.manager == "uv sync":
            members = ["--all-packages"] if project.workspace is not None else []
            sync = ["uv", "sync", "--inexact", "--python", self.path, *members]
            return [[[*sync, *_each("--extra", extras), *_each("--group", groups)]], [pip]]
        if project.manager == "uv":
            return [self._pip_choices(pip, wide)]
        if project.manager == "poetry":
            chosen = [*_each("--extras", extras), *_each("--with", groups)]
            manager = ["poetry", "install", "--no-interaction", "--no-root", *chosen]
        else:
            manager = ["pipenv", "install", "--dev"]
        itself = [[[*pip, "--no-deps", "-e", "."], ["true"]]] if project.is_package else []
        return [[["uv", "tool", "run", *manager]], [pip], *itself]

    def _pip_choices(self, pip: list[str], wide: bool) -> list[list[str]]:
        project = self.dependencies
        extras, files = project.extras(wide), project.files(wide)
        pip = [*pip, *_each("-r", files), *_each("--group", project.groups(wide))]
        itself = ["-e", f".[{','.join(extras)}]" if extras else "."]
        choices = [[*pip, *itself]] if project.is_package else []
        # Many applications have a manifest and no layout that would build.
        if table(project.pyproject, "project"):
            choices.append([*pip, "-r", "pyproject.toml", *_each("--extra", extras)])
        elif files or not choices:
            choices.append(pip)
        if optional := project.non_test_tools():  # one that cannot be installed need not stop the tests
            never = "".join(f"{name}; sys_platform == 'none'\n" for name in optional)
            overrides = ["--overrides", self.session.write("without-optional-tools.txt", never)]
            choices += [[*choice, *overrides] for choice in choices]
        # One after the other, as tox does, since a test's tool may pin another release of the package.
        if project.is_package:
            choices.append(shell(f"{shlex.join(pip)} && uv pip install {shlex.join(itself)}"))
        return choices

    def add_file(self, name: str, content: bytes) -> None:
        """Puts a file beside the installed packages."""
        for found in self._folder.glob(f"{self._name}/{_PACKAGES}/coverage/__init__.py"):
            self._folder.write(found.removesuffix("coverage/__init__.py") + name, content)

    def save_bytecode(self) -> None:
        """Compiling only what the tests imported is far quicker than compiling every package."""
        session, archive = self.session, self._archive
        if archive and archive.entry and not session.written("has-bytecode"):
            script = session.script("cache-bytecode", reuse.SAVE_BYTECODE)
            with session.context.observer.using(None):  # it reads nothing of the checkout
                session.run([*script, session.scratch(), archive.entry])
            session.write("has-bytecode", "")

    @cached_property
    def _needs_wide(self) -> str:
        """A file in the cache, there once tests with these declarations have needed the wide install."""
        declared = ascii((self.session.folder, reuse.declared(self.dependencies)))
        return f"{self.session.workdir.cache}/needs-wide/{hashlib.sha256(declared.encode()).hexdigest()[:20]}"


def _each(flag: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]
