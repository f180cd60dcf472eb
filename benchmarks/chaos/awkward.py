"""Content that costs a careless server its time, memory or disk."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SCRIPT = "tests/before.sh"  # the suite runs it first


@dataclass(frozen=True)
class Awkward:
    name: str
    files: Mapping[str, str] = field(repr=False, hash=False)
    stops_tests: bool = False
    spoils_report: bool = False


_LISTS = """awk 'BEGIN { printf "{\\"a\\":["; for (n = 0; n < 1e7; n++) printf "[],"; print "[]]}" }'"""
_IN_CACHE = '"$XDG_CACHE_HOME/download"'

# With how often each is chosen.
AWKWARD = {
    Awkward("a long row in setup.cfg", {"setup.cfg": "[metadata]\na" + " " * 32000 + "b\n"}): 2,
    Awkward("a long key in pyproject.toml", {"pyproject.toml": "a." * 16000 + "a = 1\n"}): 2,
    Awkward("16,000 lines of dots", {SCRIPT: "yes . | head -n 16000\n"}): 2,
    Awkward("blank lines in a C declaration", {"lib/table.c": "int a" + "\n" * 12000 + ";\n"}): 2,
    Awkward("a JSON report of 30 MB", {SCRIPT: f"{_LISTS} >lcov.info; exit\n"}, spoils_report=True): 1,
    Awkward("40 MB left in the cache", {SCRIPT: f"head -c 40M /dev/zero >{_IN_CACHE}\n"}): 4,
    Awkward("endless writes to the cache", {SCRIPT: f"cat /dev/zero >{_IN_CACHE}\n"}, stops_tests=True): 1,
}
PATHS = {path for awkward in AWKWARD for path in awkward.files}
