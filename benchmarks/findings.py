"""CPU time to match the head's findings with the base's. Exits 1 if 50,000 take over 5 s in any shape."""

import sys
import time
from collections.abc import Callable, Set
from dataclasses import dataclass, field

from mergeward_core.diff.change import Change, FileChange, Hunk
from mergeward_core.findings.matching import compare
from mergeward_core.findings.result import Finding

SIZES = (12_500, 25_000, 50_000, 100_000)
TARGET_SIZE, TARGET_SECONDS = 50_000, 5


@dataclass
class Side:
    """A tree in which every `==` is a finding."""

    sha: str = ""
    files: dict[str, list[bytes]] = field(default_factory=dict)

    @property
    def paths(self) -> Set[str]:
        return self.files.keys()

    def read(self, path: str) -> bytes:
        return b"\n".join(self.files[path])

    def findings(self) -> list[Finding]:
        return [
            Finding("ruff", "E711", "error", "Comparison to `None`", path, number, number)
            for path, lines in self.files.items()
            for number, line in enumerate(lines, 1)
            for _ in range(line.count(b"=="))
        ]


Shape = tuple[Side, Side, list[FileChange]]


def _code(size: int, name: str = "value") -> list[bytes]:
    return [f"check({name}_of_item_{number} == None)".encode() for number in range(size)]


def _rewritten(before: list[bytes], after: list[bytes]) -> Shape:
    file = FileChange("a.py", "a.py", (Hunk(1, 1, tuple(before), tuple(after)),))
    return Side(files={"a.py": before}), Side(files={"a.py": after}), [file]


def renamed_and_shifted(size: int) -> Shape:
    base = Side(files={f"old/{number}.py": _code(50) for number in range(size // 50)})
    head = Side(files={f"new/{path}": [b"", *lines] for path, lines in base.files.items()})
    return base, head, [FileChange(path, f"new/{path}", (Hunk(1, 1, (), (b"",)),)) for path in base.files]


def a_hunk_each(size: int) -> Shape:
    pairs = list(zip(_code(size), _code(size, "other"), strict=True))
    hunks = tuple(Hunk(2 * n + 1, 2 * n + 1, (old,), (new,)) for n, (old, new) in enumerate(pairs))
    base, head = (Side(files={"a.py": [line for pair in pairs for line in (pair[n], b"")]}) for n in (0, 1))
    return base, head, [FileChange("a.py", "a.py", hunks)]


def _replaced(before: list[bytes], after: list[bytes]) -> Shape:
    files = [
        FileChange("a.py", None, (Hunk(1, 1, tuple(before), ()),)),
        FileChange(None, "b.py", (Hunk(1, 1, (), tuple(after)),)),
    ]
    return Side(files={"a.py": before}), Side(files={"b.py": after}), files


# With each, whether the head's findings are old.
SHAPES: dict[str, tuple[Callable[[int], Shape], bool]] = {
    "many files, renamed and shifted": (renamed_and_shifted, True),
    "one file, a hunk for each finding": (a_hunk_each, True),
    "one file, rewritten in one hunk": (lambda size: _rewritten(_code(size), _code(size, "other")), True),
    "one file, identical lines": (
        lambda size: _rewritten([b"a == None"] * size, [b"b == None"] * size),
        True,
    ),
    "one minified line": (lambda size: _rewritten([b"a==None;" * size], [b"b==None;" * size]), True),
    "moved between files and reordered": (lambda size: _replaced(_code(size), _code(size)[::-1]), True),
    "nothing in common": (lambda size: _replaced(_code(size), _code(size, "other")), False),
}


def measure(make: Callable[[int], Shape], size: int, all_old: bool) -> float:
    base, head, files = make(size)
    before, after = base.findings(), head.findings()
    started = time.process_time()
    comparison = compare(Change(base, head, tuple(files)), before, after)
    seconds = time.process_time() - started
    if (len(after), comparison.old) != (size, size if all_old else 0):
        sys.exit(f"Wrong result: {comparison.old:,} of {len(after):,} findings were matched.")
    return seconds


def main() -> int:
    print(f"{'CPU seconds':36}" + "".join(f"{size:>9,}" for size in SIZES))
    slowest = 0.0
    for name, (make, all_old) in SHAPES.items():
        seconds = {size: measure(make, size, all_old) for size in SIZES}
        print(f"{name:36}" + "".join(f"{each:9.2f}" for each in seconds.values()), flush=True)
        slowest = max(slowest, seconds[TARGET_SIZE])
    return int(slowest > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
