"""CPU time to judge changes of awkward shapes, at one size and at ten times that.

python -m benchmarks.change [LINES]
"""

import sys
import time
from collections.abc import Callable, Set
from dataclasses import dataclass

from mergeward_core.coverage.gate import judge
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.diff.change import Change, FileChange, Hunk
from mergeward_core.policy.model import CoveragePolicy

FILE_LINES = 500

_Line = Callable[[int], str]

# The old and the new text of each line, and whether the new text is in another file.
SHAPES: dict[str, tuple[_Line, _Line, bool]] = {
    "edited": ("value_{0} = load({0})".format, "value_{0} = save({0})".format, False),
    "re-spaced": ("value_{0}=load( {0} )".format, "value_{0} = load({0})".format, False),
    "moved": ("value_{0} = load({0})".format, "value_{0} = load({0})".format, True),
    "moved, all alike": (lambda n: "total = total + step", lambda n: "total = total + step", True),
    "alike, never a move": (lambda n: "abc"[n % 3] + "()", lambda n: "abd"[n % 3] + "()", True),
}


@dataclass(frozen=True)
class _Tree:
    files: dict[str, tuple[bytes, ...]]
    sha: str = ""

    @property
    def paths(self) -> Set[str]:
        return self.files.keys()

    def read(self, path: str) -> bytes:
        return b"\n".join(self.files[path]) + b"\n"


def _tree(folder: str, extension: str, line: _Line, size: int) -> _Tree:
    files = {}
    for start in range(0, size, FILE_LINES):
        numbers = range(start, start + FILE_LINES)
        files[f"{folder}/m{start}.{extension}"] = tuple(line(number).encode() for number in numbers)
    return _Tree(files)


def _seconds(shape: str, extension: str, size: int) -> float:
    old, new, elsewhere = SHAPES[shape]
    base = _tree("old" if elsewhere else "shop", extension, old, size)
    head = _tree("shop", extension, new, size)
    files = [
        FileChange(
            path if path in base.paths else None,
            path if path in head.paths else None,
            (Hunk(1, 1, base.files.get(path, ()), head.files.get(path, ())),),
        )
        for path in base.files | head.files
    ]
    coverage = Coverage(dict.fromkeys(head.paths, Lines.of(missing=range(1, FILE_LINES + 1))))
    began = time.process_time()
    judge(Change(base, head, tuple(files)), Measurement(coverage), CoveragePolicy())
    return time.process_time() - began


def main() -> None:
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print(f"{'shape':26}{size:>9,} lines{size * 10:>9,} lines   growth")
    for extension in ("py", "js"):
        _seconds("moved", extension, FILE_LINES)  # imports the lexer
        for shape in SHAPES:
            small, large = _seconds(shape, extension, size), _seconds(shape, extension, size * 10)
            print(f"{f'{shape} (.{extension})':26}{small:13.3f} s{large:13.3f} s{large / small:8.1f}x")


if __name__ == "__main__":
    main()
