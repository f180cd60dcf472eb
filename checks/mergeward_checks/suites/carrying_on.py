"""Rewrites `coverage.command` so that it goes on after a failed test, as it would had the test passed.

`&&`, `set -e` and a saved exit code then stop nothing, and the final exit code shows any other failure.
"""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_core.base.text import decode
from mergeward_core.ci import shell

# With no arguments, it lists the results files that hold a failure. After a part has failed, it is given the
# exit code, the earlier list and the part's number. It exits 0 if that part wrote such a file.
_HOOK = r"""
cd "$root"
failing() {
  find . \( -name .git -o -name node_modules -o -name site-packages \) -prune -o -type f \
    \( -iname '*.xml' -o -iname '*.trx' \) -exec grep -lE '<(failure|error)[ />]|outcome="Failed"' {} + |
    while IFS= read -r file; do printf '%s\t%s\n' "$(cksum < "$file")" "${file#./}"; done
} 2>/dev/null
[ $# = 0 ] && { failing; exit 0; }
[ "$1" -gt 125 ] && exit "$1"
now=$(failing)
new=$(printf '%s\n' "$now" | grep -vxF -e "$2" -e "$(cat "$state-seen" 2>/dev/null)" -e '')
[ -n "$now" ] && printf '%s\n' "$now" >> "$state-seen"
[ -n "$new" ] || exit "$1"
printf '%s\n' "$new" | cut -f 2- | sed "s/^/$3 /" >> "$state-parts"
"""
# The shell's own commands run no test, and some would act differently as a condition.
_BUILT_IN = re.compile(
    r"[.:\[]|\[\[|alias|break|cd|continue|declare|echo|eval|exit|export|false|local|popd|printf|pushd|read"
    r"|readonly|return|set|shift|shopt|source|test|trap|true|ulimit|umask|unset"
)
_FUNCTION = re.compile(r"(?m)^[ \t]*+(?:function[ \t]++([\w-]++)|([\w-]++)[ \t]*+\(\))")
_CALLS_SCRIPT = ("sh", "bash", "dash", ".", "source")
_SHELL_SCRIPT = re.compile(r"#![^\n]{0,80}\b(ba|da)?sh\b")
_COPY = ".mergeward-"
_LARGEST_LIST = 4 * 1024**2


class CarryOn:
    """For one attempt at the command."""

    def __init__(self, session: SuiteSession, command: str) -> None:
        self._session, self._state = session, session.for_attempt("carry-on")
        self._hook = f"/bin/sh {shlex.quote(session.scratch(f'{self._state}.sh'))}"
        self._scripts: dict[str, str] = {}  # the repository's shell scripts that it calls, rewritten
        self._functions: set[str] = set()
        self.parts: list[str] = []  # the commands that may run tests
        self._command = self._rewritten(command)

    @contextmanager
    def command(self) -> Iterator[str]:
        """A script's copy lies beside it, where it finds the same files. The committed one is unchanged."""
        session, checkout = self._session, self._session.workdir.checkout
        paths = f"root={shlex.quote(checkout.path)} state={shlex.quote(session.scratch(self._state))}"
        session.write(f"{self._state}.sh", paths + _HOOK)
        for path, text in self._scripts.items():
            checkout.write(_copy_of(path), text.encode(errors="surrogateescape"), executable=True)
        try:
            yield self._command
        finally:
            for path in self._scripts:
                checkout.remove(_copy_of(path))

    def failed_parts(self) -> list[tuple[str, str]]:
        """Each part that failed and was let pass, with each results file in which it wrote a failure."""
        lines: list[str] = []
        for name in self._session.written(f"{self._state}-parts"):
            with self._session.workdir.scratch.open(name) as stream:
                lines = decode(stream.read(_LARGEST_LIST)).splitlines()
        parts = {str(number): part for number, part in enumerate(self.parts)}
        fields = (line.partition(" ") for line in lines)
        return [(parts[number], path) for number, _, path in fields if number in parts]

    def explains_exit_code(self) -> bool:
        """Whether the failed tests may still be why the command failed, since no part was seen to fail."""
        return not self._session.written(f"{self._state}-seen")

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._session.layout.tree.paths:
            paths[posixpath.basename(path)].append(path)
        return paths

    def _rewritten(self, script: str) -> str:
        self._functions |= {found[1] or found[2] for found in _FUNCTION.finditer(script)}
        pieces, done = [], 0
        for start, end in shell.pipelines(script):
            pieces += [script[done:start], self._watched(script[start:end])]
            done = end
        return "".join(pieces) + script[done:]

    def _watched(self, part: str) -> str:
        words = [word for word in shell.words(part) if not shell.ASSIGNMENT.fullmatch(word)]
        if part.startswith("exec ") and len(words) > 1:
            return f"{{ {self._watched(part.removeprefix('exec ').lstrip())}; exit; }}"
        if not words:
            return part
        text = self._calling_copy(part, words)
        if _BUILT_IN.fullmatch(words[0]) or words[0] in (*self._functions, "exec") or "$?" in part:
            return text
        self.parts.append(part)
        after = f'{self._hook} $? "$_mergeward_before" {len(self.parts) - 1}'
        return f"{{ _mergeward_before=$({self._hook}); {text} || {after}; }}"

    def _calling_copy(self, part: str, words: list[str]) -> str:
        layout, has_shell = self._session.layout, shell.program(words[0]) in _CALLS_SCRIPT
        word = next((each for each in words[has_shell:] if not each.startswith("-")), "")
        name = posixpath.basename(word)
        # After a `cd`, or with a variable in it, the path is known only by its end.
        is_path = (has_shell or "/" in word) and word in part
        if not (paths := self._by_name.get(name, []) if is_path else []):
            return part
        if not (has_shell or all(_SHELL_SCRIPT.match(layout.text(path)) for path in paths)):
            return part
        for path in paths:
            if path not in self._scripts:
                self._scripts[path] = ""  # it may call itself
                self._scripts[path] = self._rewritten(layout.text(path))
        return part.replace(word, _copy_of(word), 1)


def _copy_of(path: str) -> str:
    folder, slash, name = path.rpartition("/")
    return folder + slash + _COPY + name
