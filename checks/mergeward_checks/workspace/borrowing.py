"""Runs a test command in a temporary clone, with what its user has installed and without altering that."""

import fnmatch
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from mergeward_checks.git.command import Git
from mergeward_checks.process import Completed
from mergeward_checks.workspace.extended import ExtendedWorkdir
from mergeward_checks.workspace.protocol import Command, Workdir, Workspace
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.base.text import decode

# Copied, since an install through a link would rewrite the user's own. No report is among them.
_COPIED = ("node_modules", "vendor", ".yarn", ".pnp.*", ".env", ".env.*", "*.py", "*.so", "*.pyd", "*.node")
_INSTALLS = re.compile(r"\bpip3?\s+install\b|\b(venv|virtualenv)\s|\b(poetry|pdm|pipenv)\s+(install|sync)\b")
_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


@dataclass(frozen=True)
class BorrowingWorkspace:
    inner: Workspace
    root: Path  # the user's checkout
    script: str  # what will run
    lend: bool  # whether it gets the checkout's ignored dependencies, which the server would not have

    machine = None

    @contextmanager
    def open(self, sha: str) -> Iterator[Workdir]:
        with self.inner.open(sha) as workdir:
            clone, own = Path(workdir.checkout.path), f"{workdir.scratch.path}/venv"
            env = {"UV_PROJECT_ENVIRONMENT": own}  # or `uv run` would sync the user's
            installs = bool(_INSTALLS.search(self.script))
            try:
                linked = self._lend(clone, link=not installs) if self.lend else []
            except OSError as error:
                raise CannotEvaluate(
                    Problem("Could not copy the installed dependencies", str(error))
                ) from None
            if installs:
                # Outside the checkout uv does not look for the named Python, which is provided later.
                provided = workdir.packages and not self.lend
                _make_environment(workdir, own, *(["--directory", workdir.scratch.path] if provided else []))
                yield _BorrowingWorkdir(workdir, env | {"VIRTUAL_ENV": own}, own, lend=self.lend)
                return
            if sources := self._editable_sources([*linked, *_active_environments()]):
                env["PYTHONPATH"] = os.pathsep.join(str(clone / source) for source in sources)
            yield _BorrowingWorkdir(workdir, env, None, lend=self.lend)

    def log(self, line: str) -> None:
        self.inner.log(line)

    def _lend(self, clone: Path, *, link: bool) -> list[Path]:
        """Returns the virtual environments, which are linked as they cannot be moved."""
        linked = []
        for name in filter(None, Git.for_user(self.root).text(*_IGNORED).split("\0")):
            source, target = self.root / name, clone / name
            folder = target.parent
            if os.path.lexists(target) or not folder.is_dir() or folder.resolve() != folder:
                continue
            if link and (source / "pyvenv.cfg").is_file():
                self.log(f"Using your {name}")
                target.symlink_to(source)
                linked.append(source)
            elif source.exists() and any(fnmatch.fnmatchcase(source.name, pattern) for pattern in _COPIED):
                self.log(f"Copying your {name}")
                if source.is_dir():
                    shutil.copytree(source, target, symlinks=True)
                else:
                    shutil.copy2(source, target)
        return linked

    def _editable_sources(self, environments: Sequence[Path]) -> list[Path]:
        """An editable install imports from the user's tree, and the tests must import from the clone."""
        folders: list[Path] = []
        for packages in (each for home in environments for each in home.glob("lib/python*/site-packages")):
            for listing in packages.glob("*.pth"):
                folders += map(Path, decode(listing.read_bytes()).splitlines())
            for finder in packages.glob("__editable__*finder.py"):  # setuptools names each package's folder
                mappings = re.findall(r"^MAPPING.*", decode(finder.read_bytes()), re.MULTILINE)
                folders += (Path(name).parent for name in re.findall("'([^']+)'", "".join(mappings)))
        inside = (folder.relative_to(self.root) for folder in folders if folder.is_relative_to(self.root))
        return list(dict.fromkeys(inside))


def _active_environments() -> list[Path]:
    programs = filter(None, map(shutil.which, ("python", "python3", "pytest")))
    return list(dict.fromkeys(Path(program).parent.parent for program in programs))


def _make_environment(workdir: Workdir, folder: str, *options: str) -> None:
    command = Command(["uv", "venv", "--quiet", "--seed", "--no-project", *options, folder])
    done = workdir.run(command)
    if not done.ok:
        detail = "The command installs Python packages, so it needs an environment of its own."
        raise CannotEvaluate(
            Problem("Could not make a Python environment", detail, str(command), done.output)
        )


class _BorrowingWorkdir(ExtendedWorkdir):
    """`venv` is the command's own environment, if it installs. Lent packages were built for the user's tools,
    so with `lend` none is downloaded.
    """

    def __init__(self, inner: Workdir, env: Mapping[str, str], venv: str | None, *, lend: bool) -> None:
        super().__init__(inner, env, [f"{venv}/bin"] if venv else [])
        self._venv, self._python = venv, ""
        if lend:
            self.packages = None

    def run(self, command: Command) -> Completed:
        """The Python that the project names is only the base of `venv`. Without one, the user's stays."""
        pythons = [folder for folder in command.path if os.path.exists(f"{folder}/python3")]
        if self._venv and pythons and pythons[0] != self._python:
            self._python = pythons[0]
            _make_environment(self._inner, self._venv, "--clear", "--python", f"{self._python}/python3")
        return super().run(replace(command, path=[each for each in command.path if each not in pythons]))
