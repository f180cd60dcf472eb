"""Changes held in memory, and the coverage gate's verdict on them."""

from difflib import SequenceMatcher

from mergeward_core.coverage.gate import judge
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.diff.change import Change, FileChange, Hunk
from mergeward_core.policy.model import CoveragePolicy
from tests.support.trees import MemoryTree


def change_of(base, edits, renames=None):
    """`edits` go on top of `base`, and None deletes. `renames` maps a new path to its old one."""
    renames = renames or {}
    kept = {path: text for path, text in (base | edits).items() if path not in renames.values()}
    old, new = MemoryTree(base), MemoryTree({path: text for path, text in kept.items() if text is not None})
    files = []
    for path in edits:
        old_path = renames.get(path, path)
        hunks = hunks_between(old.files.get(old_path, b""), new.files.get(path, b""))
        files.append(
            FileChange(old_path if old_path in base else None, path if path in new.paths else None, hunks)
        )
    return Change(old, new, tuple(files))


def hunks_between(old, new):
    before, after = (text.removesuffix(b"\n").split(b"\n") if text else [] for text in (old, new))
    return tuple(
        Hunk(a + 1, c + 1, tuple(before[a:b]), tuple(after[c:d]))
        for tag, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if tag != "equal"
    )


def coverage_of(report):
    """Each file's lines as a string: `+` ran, `-` did not, and anything else is not listed."""
    return Coverage({path: Lines.of(_at("+", marks), _at("-", marks)) for path, marks in report.items()})


def _at(wanted, marks):
    return [line for line, mark in enumerate(marks, 1) if mark == wanted]


def verdict(base, edits, report, *, renames=None, baseline=None, ungated="", **policy):
    change, measurement = change_of(base, edits, renames), Measurement(coverage_of(report))
    baseline = baseline and coverage_of(baseline)
    return judge(change, measurement, CoveragePolicy(**policy), baseline=baseline, ungated=ungated)


def file_verdict(path, before, after, marks):
    """The result for one file that the report lists."""
    (result,) = verdict({} if before is None else {path: before}, {path: after}, {path: marks}).files
    return result
