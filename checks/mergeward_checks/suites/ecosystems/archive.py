"""What an install left, kept in the cache for the commits that would show it the same files.

Unpacking is far quicker than installing, and gives each job a copy of its own to modify.
"""

import hashlib
import json
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple
from datetime import UTC, datetime

from mergeward_checks.sandbox.watching import AccessedFiles
from mergeward_checks.suites.ecosystems.reads import Ignoring, Reads
from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_core.project.classify import is_test
from mergeward_core.project.languages import language_of
from mergeward_core.project.paths import inside
from mergeward_core.results.reuse.trace import Use

_KEPT = 2
_LARGEST_MB = 2000
_LARGEST_INDEX = 32 * 1024**2
# An entry is a folder, PREFIX-DIGEST. The prefix stands for all that is known before the install, with the
# toolchain and the commit's links and submodules. The digest stands for what the install then read.
_FIND = """prefix=$key-$({ toolchain; git ls-files --stage | grep -v '^100'; } | cksum | cut -d ' ' -f 1)
echo "$prefix"
for entry in "$folder/$prefix"-*; do
  test -d "$entry" || continue
  test ! -f "$entry/only-at" || test "$(cat "$entry/only-at")" = "$checkout" && cat "$entry/reads"
done
"""
_RESTORE = """tar -xf "$entry/checkout.tar" && cd "$scratch" &&
tar -xf "$entry/scratch.tar" && check && exit
rm -rf "$entry"; cd "$scratch" && rm -rf "$@"; exit 1
"""
# Without the sandbox each checkout has a path of its own, which a build may write into its output.
_SAVE = """mkdir -p "$folder" && part=$(mktemp -d "$folder/part.XXXXXX") || exit
trap 'rm -rf "$part"' EXIT
size=$({ cat "$scratch/written"; for name; do printf '%s\\0' "$scratch/$name"; done; } |
  du -scm --files0-from=- | tail -n 1 | cut -f 1)
test "$size" -le "$largest" || { echo "It is too large to cache: $size MB."; exit 1; }
xargs -0r grep -rlF --exclude-dir=node_modules --exclude-dir=__pycache__ -e "$checkout" -- \\
  <"$scratch/written" | grep -q . && echo "$checkout" >"$part/only-at"
tar -cf "$part/checkout.tar" --null -T "$scratch/written" &&
(cd "$scratch" && tar -cf "$part/scratch.tar" -T /dev/null "$@") &&
cp "$scratch/reads" "$part" && rm -rf "$entry" && mv "$part" "$entry" || exit
cd "$folder" && ls -t | tail -n "+$((kept + 1))" | xargs rm -rf
"""


class Archive:
    """Of `names` in the suite's scratch folder, and of whatever the install writes in the checkout.

    `subject` says whose install it is, and `inputs` is what decides it besides the files that it reads.
    `toolchain` is a shell command whose output is one more input. An archive of what is not `locked` is
    used for a day, so that unpinned dependencies get updated. `ignoring` picks files that do not matter.
    """

    def __init__(
        self,
        session: SuiteSession,
        subject: object,
        inputs: object,
        *,
        locked: bool,
        names: Sequence[str] = (),
        toolchain: str = "true",
        ignoring: Ignoring = lambda _: False,
    ) -> None:
        self._session, self._names, self._toolchain = session, names, toolchain
        self._ignoring, self._subject = ignoring, _digest(subject)
        self._inputs = (inputs, None if locked else datetime.now(UTC).date())
        self.folder = f"{session.workdir.cache}/installed/{self._subject}"
        self.entry = ""  # the folder of the archive that was restored or saved, if any
        self._prefix = ""

    def provide(self, install: Callable[[], bool], check: str = "true") -> bool:
        """Restores an archive and returns True, or else calls `install` and archives its work.

        `install` says whether it did all of its work. `check` is a shell command for the scratch folder,
        after unpacking. If it fails, the archive is dropped.
        """
        # What a restore reads says nothing, and the install's own reads decide which archive a commit gets.
        observer = self._session.context.observer
        with observer.using(None):
            restored = self._provide(install, check)
        if observer.current and not self.entry:
            observer.current.lose("its install could not be archived")
        return restored

    def _provide(self, install: Callable[[], bool], check: str) -> bool:
        session = self._session
        if not session.context.install_afresh and self._restore(check):
            return True
        with session.workdir.lock(f"install-{self._subject}"):
            if session.context.install_afresh:
                session.run(["rm", "-rf", self.folder])
            if self._restore(check):  # another gate of this commit has just installed
                return True
            with session.workdir.checkout.watch() as access:
                if install():
                    self._save(access.stop())
        return False

    def _restore(self, check: str) -> bool:
        session = self._session
        for digest, reads, made in self._find():
            if self._digest_of(reads) == digest:
                entry = f"{self.folder}/{self._prefix}-{digest}"
                script = f"check() {{\n{check}\n}}\n{_RESTORE}"
                if self._run("restore-dependencies", script, entry=entry):
                    self._use(entry, reads, made)
                    return True
                for path in made:
                    session.workdir.checkout.remove(path)
        return False

    def _find(self) -> Iterator[tuple[str, Reads, list[str]]]:
        """Each entry's digest, what its install read, and what it added to the checkout."""
        session = self._session
        variables = ascii((sorted(session.env.items()), session.path))
        for path in (session.scratch(), session.workdir.scratch.path, session.workdir.checkout.path):
            variables = variables.replace(path, "")
        script = f"toolchain() {{\n{self._toolchain}\n}}\n{_FIND}true\n"
        self._run("find-dependencies", script, stdout="archives", key=_digest((self._inputs, variables)))
        with session.workdir.scratch.open(f"{session.name}/archives") as stream:
            prefix, *lines = stream.read(_LARGEST_INDEX).split(b"\n")
        self._prefix = prefix.decode() if re.fullmatch(rb"\w+-\d+", prefix) else ""
        for line in lines:
            with suppress(ValueError, TypeError, RecursionError):  # jobs can write to the cache
                digest, (files, folders, whole_commit), made = json.loads(line)
                reads = Reads(tuple(map(str, files)), tuple(map(str, folders)), bool(whole_commit))
                yield str(digest), reads, list(map(str, made))

    def _save(self, access: AccessedFiles) -> None:
        """A failure costs only the time of later jobs."""
        session, tree = self._session, self._session.context.layout.tree
        reads = Reads.of(access, tree, self._ignoring)
        if not (reads and self._prefix) or any(not inside(path, ".git") for path in access.removed):
            return
        written = sorted(
            path for path in access.written if not (inside(path, ".git") or self._ignoring(path))
        )
        digest = self._digest_of(reads)
        made = [path for path in written if path not in tree.paths]
        session.write("reads", json.dumps([digest, astuple(reads), made]) + "\n")
        session.write("written", "".join(f"./{path}\0" for path in written))
        entry = f"{self.folder}/{self._prefix}-{digest}"
        if self._run("cache-dependencies", _SAVE, entry=entry, largest=str(_LARGEST_MB), kept=str(_KEPT)):
            self._use(entry, reads, written)
            if step := session.context.observer.current:  # the tests may use what it built from ignored files
                for path in access.read.intersection(tree.paths):
                    step.add(Use.READ, path)

    def _use(self, entry: str, reads: Reads, written: Sequence[str]) -> None:
        self.entry = entry
        if step := self._session.context.observer.current:
            reads.add_to(step)
            for path in written:
                step.add(Use.WRITE, path)

    def _digest_of(self, reads: Reads) -> str:
        """Build tools list the tests for a source distribution. A new one does not change an install."""
        return reads.digest(
            self._session.context.layout.tree,
            lambda path: self._ignoring(path) or (is_test(path) and bool(language_of(path))),
        )

    def _run(self, name: str, script: str, stdout: str | None = None, **variables: str) -> bool:
        session = self._session
        variables |= {
            "folder": self.folder,
            "scratch": session.scratch(),
            "checkout": session.workdir.checkout.path,
        }
        start = "".join(f"{key}={shlex.quote(value)}\n" for key, value in variables.items())
        return session.run([*session.script(name, start + script), *self._names], cwd="", stdout=stdout).ok


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]
