"""The value that every reader of CI files produces."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mergeward_core.project.paths import join
from mergeward_core.results.plan import Toolchain

MAX_FILE = 256 * 1024  # a larger file is not read
MAX_TEXT = 16 * 1024  # of one value, once its variables are substituted
UNKNOWN = "\N{DOUBLE QUESTION MARK}"  # stands in a text for what could not be evaluated
# These stand for the checkout and for a temporary folder, whose paths are known only when a step runs.
WORKSPACE, TEMP = "/github/workspace", "/github/temp"


class TooManyCommands(Exception):
    """Following a project's CI would take too long."""


@dataclass(frozen=True)
class Script:
    """Shell text, with what it would run in."""

    text: str
    source: str  # such as ".github/workflows/test.yml, job test"
    folder: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    skipped: str = ""  # why it cannot be run
    preamble: str = ""  # earlier lines of its script that set the shell's state
    toolchains: tuple[Toolchain, ...] = ()  # of a workflow's step: those that were set up before it


def from_root(folder: str, path: str) -> str:
    """A path that a step in the folder wrote, from the repository's root."""
    if (path + "/").startswith(WORKSPACE + "/"):
        return join("", path.removeprefix(WORKSPACE).lstrip("/"))
    return join(folder, path)


def bounded(text: str) -> str:
    return text if len(text) <= MAX_TEXT else UNKNOWN
