"""Codecov's path patterns as gitignore patterns.

Codecov matches from the repository's root, and reads a pattern as a prefix, a glob or a regular expression.
"""

import re
from collections.abc import Sequence

from mergeward_core.policy.patterns import gitignore_pattern

_REGEX_PART = re.compile(r"\.\*|\\[^\w\s*?\[\]]|[^\\^$*+?()\[\]{}|]")


def gitignore_patterns(written: Sequence[str]) -> list[str]:
    """They match the same files. Raises ValueError for a pattern that gitignore cannot express."""
    globs = [_glob(each) for each in written if not each.startswith("!")]
    negated = [f"!{_anchored(_glob(each[1:]))}" for each in written if each.startswith("!")]
    # `src/*` takes no subfolders in Codecov. Its negation comes early, so that it undoes no other pattern.
    shallow = [glob for glob in globs if glob.endswith("*") and "**" not in glob.rpartition("/")[2]]
    patterns = [] if globs else ["**"]
    for glob in sorted(shallow, key=lambda glob: ("**" in glob, glob.count("/"))):
        patterns += [_anchored(glob), *[f"!{_anchored(glob)}/"] * (not glob.endswith("**/*"))]
    patterns += map(_anchored, sorted(set(globs) - set(shallow), key=globs.index))
    return [*patterns, *negated]


def _glob(written: str) -> str:
    """A glob for the whole path, in which ** also matches slashes."""
    text = written.strip().removeprefix("./").lstrip("/")
    if "**" in text or "/*" in text or ("*" in text and ".*" not in text and "]*" not in text):
        return text
    expression = text.removeprefix("^").removesuffix("$")
    parts = _REGEX_PART.findall(expression)
    if not parts or "".join(parts) != expression:
        raise ValueError(f"{written[:60]!r} has no equal among gitignore patterns")
    glob = "".join("**" if part == ".*" else part[-1] for part in parts)
    return glob if text.endswith("$") else f"{glob}**"


def _anchored(glob: str) -> str:
    """In gitignore, ** is a whole segment, and a pattern that matches a folder takes all that is in it."""
    *folders, name = re.sub(r"\*{2,}", "**", glob).split("/")
    if name != "**" and name.endswith("**"):
        name = name[:-1]
    segments = []
    for segment in (*folders, name):
        if "**" in segment[1:]:
            raise ValueError(f"{glob[:60]!r} has no equal among gitignore patterns")
        segments += ["**", segment[1:]] if segment.startswith("**") and segment != "**" else [segment]
    return gitignore_pattern(("" if segments[0] == "**" else "/") + "/".join(segments))
