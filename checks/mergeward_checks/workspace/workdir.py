"""A workdir: one commit and its submodules, checked out by the same runner that runs the job."""

import math
import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import BinaryIO

from mergeward_checks.git.command import NO_CONFIG, SHA, Git
from mergeward_checks.git.submodules import Submodule, SubmoduleReader, read_submodules
from mergeward_checks.process import Cancel, Completed
from mergeward_checks.process.disk import remove_tree
from mergeward_checks.process.locks import exclusive_lock
from mergeward_checks.sandbox.disk_space import JobDisk
from mergeward_checks.sandbox.runner import Launch, Runner
from mergeward_checks.sandbox.safe_folder import SafeFolder
from mergeward_checks.workspace.background import BackgroundCommand
from mergeward_checks.workspace.packages import JobPackages, PackageCache
from mergeward_checks.workspace.protocol import HOST_NAME, Background, Command
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.base.masking import Masker, mask, secrets_in
from mergeward_core.base.text import encodable

_MOST_SUBMODULES = 200
_CHECKOUT_SECONDS = 1800
_WRITERS = min(os.cpu_count() or 1, 8)
# Attributes decide what is written for a blob, so with other ones an unchanged file would be wrong.
_UPDATE = 'git diff-tree -r --quiet "$0" "$1" -- ":(icase)*.gitattributes" && shift && exec "$@"'
_USER_INFO = re.compile(r"(?<=://)[^/]*@")


@dataclass(frozen=True)
class WorkspaceContext:
    """What the workdirs of one workspace have in common."""

    cancel: Cancel
    log: Callable[[str], None]
    variables: Mapping[str, str]
    find_submodule: Callable[[Git, Submodule], Git]  # given its parent; raises CannotEvaluate
    packages: PackageCache | None = None
    read_submodules: SubmoduleReader = read_submodules
    withheld: Mapping[str, str] = field(default_factory=dict)  # secrets, by the placeholder for each

    @cached_property
    def secrets(self) -> list[str]:
        return secrets_in([*self.variables.values(), *self.withheld.values()])

    def log_line(self, line: str, secrets: Sequence[str] = ()) -> None:
        self.log(mask(encodable(line), [*self.secrets, *secrets]) + "\n")


class DiskWorkdir:
    """Implements HostedWorkdir. `root` is an empty folder, which the caller removes after `close`."""

    def __init__(
        self,
        root: Path,
        runner: Runner,
        context: WorkspaceContext,
        cache: str,
        env: Mapping[str, str],
        locks: Path,
        disk: JobDisk | None = None,
    ) -> None:
        self._runner, self._context, self._disk = runner, context, disk
        self._environment = {**runner.environment, **env, **context.variables}
        self._repositories = 0
        self.empty_submodules: list[str] = []
        self.checkout = self._folder(root, "repo")
        self.scratch = self._folder(root, "scratch")
        self.cache, self._locks = cache, locks
        self.isolated = runner.isolated
        self._kept = ExitStack()
        self.packages = None
        if context.packages:
            self.packages = JobPackages(
                context.packages, runner, self._kept, context.cancel, context.log_line
            )

    def close(self) -> None:
        """Ends what was started, and lets go of the network and the toolchains."""
        self._kept.close()

    def lock(self, name: str) -> AbstractContextManager[object]:
        return exclusive_lock(self._locks / f"{name}.lock", self._context.cancel)

    def has(self, program: str) -> bool:
        return self._runner.has(program)

    def mask(self, text: str) -> str:
        return mask(text, self._context.secrets)

    def add_host(self, name: str, address: str) -> None:
        if not HOST_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not a host name")
        self._runner.add_host(name, str(ip_address(address)))

    def unset(self, prefixes: Sequence[str]) -> None:
        kept = {
            name: value for name, value in self._environment.items() if not name.startswith(tuple(prefixes))
        }
        self._environment = {**kept, **self._context.variables}

    def run(self, command: Command) -> Completed:
        def on_output(text: str) -> None:
            self._context.log(text)
            if command.on_output:
                command.on_output(text)

        done = self._run(command, replace(self._launch(command), on_output=on_output))
        if done.output and not done.output.endswith("\n"):
            self._context.log("\n")
        return done

    def run_unread(self, command: Command, output: BinaryIO) -> Completed:
        with output:
            return self._run(command, replace(self._launch(command), copy_to=output))

    def _run(self, command: Command, launch: Launch) -> Completed:
        self._context.log_line(f"$ {command}", command.secrets)
        with self.scratch.create(command.stdout) if command.stdout else nullcontext() as stdout:
            return self._run_watched(replace(launch, stdout=stdout))

    def _run_watched(self, launch: Launch) -> Completed:
        if not self._disk:
            return self._runner.run(launch)
        return self._disk.run(lambda watch: self._runner.run(replace(launch, watch=watch)))

    def log_output(self, text: str) -> None:
        self._context.log(text)

    def masker(self) -> Masker | None:
        return Masker(self._context.secrets) if self._context.secrets else None

    def start(self, command: Command, *, before_stop: Command | None = None) -> Background:
        self._runner.keep_network(self._kept, self._context.cancel)
        self._context.log_line(f"$ {command} &", command.secrets)

        def end_cleanly() -> None:
            if before_stop:
                self._runner.run(replace(self._launch(before_stop), cancel=Cancel()))

        launch = replace(self._launch(command), timeout=math.inf, background=True)
        if self._disk:
            launch = replace(launch, watch=self._kept.enter_context(self._disk.watching()))
        started = BackgroundCommand(self._runner, launch, end_cleanly)
        self._kept.callback(started.stop)
        return started

    def _launch(self, command: Command) -> Launch:
        cwd = posixpath.normpath(posixpath.join(self.checkout.path, command.cwd))
        own = command.env
        for placeholder in self._context.withheld.keys() & set(command.secrets):
            secret = self._context.withheld[placeholder]
            own = {name: value.replace(placeholder, secret) for name, value in own.items()}
        env = {**self._environment, "PWD": cwd, **own}
        env["PATH"] = os.pathsep.join([*command.path, env["PATH"]])
        secrets = [*self._context.secrets, *command.secrets]
        launch = Launch(
            command.argv, cwd, env, command.timeout, self._context.cancel, lambda _: None, secrets
        )
        return replace(launch, tracing=command.tracing)

    def check_out(self, source: Git, sha: str, folder: str = ".", *, present: str | None = None) -> None:
        """Checks out a commit, borrowing the source's objects. Raises CannotEvaluate.

        `present` is the commit that `write_files` left in the folder, if any.
        """
        origin = self.write_files(source, sha, folder, present=present)
        if os.path.lexists(self.checkout.root / folder / ".gitmodules"):
            self._check_out_submodules(source, sha, origin, folder)

    def write_files(
        self,
        source: Git,
        sha: str,
        folder: str = ".",
        *,
        present: str | None = None,
        writers: int = _WRITERS,
        watch: Callable[[Sequence[int]], str | None] = lambda _: None,
    ) -> str:
        """Without submodules. Gives the address of its origin."""
        if not SHA.fullmatch(sha):
            raise CannotEvaluate(Problem("Could not check out", f"{sha!r} is not a commit's full SHA."))
        origin = _USER_INFO.sub("", source.origin())
        self._write_git_folder(source, sha, origin, f"{folder}/.git")
        cwd = posixpath.normpath(f"{self.checkout.path}/{folder}")
        argv = ["git", "-c", f"checkout.workers={writers}", "read-tree", "--reset", "-u", sha]
        env = NO_CONFIG | {"PATH": self._runner.environment["PATH"]}
        launch = Launch(
            argv, cwd, env, _CHECKOUT_SECONDS, self._context.cancel, self._context.log, watch=watch
        )
        if present:
            update = ["/bin/sh", "-c", _UPDATE, present, sha, *argv]
            if self._run_watched(replace(launch, argv=update, on_output=lambda _: None)).ok:
                return origin
            remove_tree(self.checkout.root / folder)
            (self.checkout.root / folder).mkdir()
            return self.write_files(source, sha, folder)
        done = self._run_watched(launch)
        if not done.ok:
            detail = f"Git could not check out {sha[:7]}."
            raise CannotEvaluate(Problem("Could not check out", detail, output=done.output))
        return origin

    def _folder(self, root: Path, name: str) -> SafeFolder:
        (root / name).mkdir()
        return SafeFolder(root / name, self._runner.share(root / name, name, writable=True))

    def _write_git_folder(self, source: Git, sha: str, origin: str, git_dir: str) -> None:
        """What `git clone --shared` would make, but also from a shallow source and with no hooks."""
        self._repositories += 1
        objects = self._runner.share(
            source.folder / "objects", f"objects/{self._repositories}", writable=False
        )
        refs = source.refs("refs/tags", "refs/heads", "refs/remotes/origin")
        # In a user's own repository, origin's branches sort later and so win over the local ones.
        cloned = {re.sub("^refs/heads/", "refs/remotes/origin/", name): refs[name] for name in refs}
        files = {
            "HEAD": f"{sha}\n",
            "config": _config(sha, origin),
            "objects/info/alternates": f"{objects}\n",
            "packed-refs": "".join(f"{target} {name}\n" for name, target in cloned.items()),
        }
        if (source.folder / "shallow").exists():
            files["shallow"] = (source.folder / "shallow").read_text()
        for name, content in files.items():
            self.checkout.write(f"{git_dir}/{name}", os.fsencode(content))
        for name in ("refs/heads", "refs/tags", "hooks", "info"):
            self.checkout.make_folder(f"{git_dir}/{name}")

    def _check_out_submodules(self, source: Git, sha: str, origin: str, folder: str) -> None:
        """One that is not available stays empty: the tests may not need it."""
        try:
            submodules = self._context.read_submodules(source, sha, origin)
        except CannotEvaluate as error:
            self._leave_empty(f"Submodules are left empty, as .gitmodules cannot be read. {error}")
            return
        for submodule in submodules:
            path = posixpath.normpath(f"{folder}/{submodule.path}")
            if self._repositories > _MOST_SUBMODULES:
                self._leave_empty(f"Submodule {path} is left empty: only {_MOST_SUBMODULES} are checked out.")
                return
            try:
                self.check_out(self._context.find_submodule(source, submodule), submodule.sha, path)
            except CannotEvaluate as error:
                self._repositories += 1
                self.checkout.remove(path)
                self.checkout.make_folder(path)
                self._leave_empty(f"Submodule {path} is left empty. {error}")

    def _leave_empty(self, reason: str) -> None:
        self.empty_submodules.append(self.mask(encodable(reason)))
        self._context.log_line(reason)


def _config(sha: str, origin: str) -> str:
    lines = ["[core]", "bare = false", f"repositoryformatversion = {int(len(sha) == 64)}"]
    if len(sha) == 64:
        lines += ["[extensions]", "objectformat = sha256"]
    if origin:
        quoted = origin.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        lines += ['[remote "origin"]', f'url = "{quoted}"', "fetch = +refs/heads/*:refs/remotes/origin/*"]
    return "\n".join([*lines, ""])
