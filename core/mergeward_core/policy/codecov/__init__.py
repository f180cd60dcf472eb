"""Codecov's settings, as the policy of a repository that has none of its own."""

from collections.abc import Collection

_NAMES = ("codecov.yml", ".codecov.yml", "codecov.yaml", ".codecov.yaml")
# In the order in which Codecov looks for them.
CODECOV_FILES = tuple(f"{folder}{name}" for folder in ("", ".github/", "dev/") for name in _NAMES)


def codecov_file(paths: Collection[str]) -> str | None:
    found = (path for path in paths if path.lower() in CODECOV_FILES)
    return min(found, key=lambda path: (CODECOV_FILES.index(path.lower()), path), default=None)
