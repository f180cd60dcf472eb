"""What every linter is."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence

from mergeward_checks.workspace.observing import UNKNOWN_TOOLS, Observer, Tools
from mergeward_checks.workspace.protocol import Workdir
from mergeward_core.findings.result import Finding
from mergeward_core.findings.settings import Keys
from mergeward_core.project.classify import is_sample_or_vendored
from mergeward_core.project.paths import upward
from mergeward_core.project.tree import Tree
from mergeward_core.results.plan import Suite


class Linter(ABC):
    name: str
    # By file name, the parts that are this linter's settings in files that hold other things too.
    shared: Mapping[str, Keys] = {}
    tools: Tools = UNKNOWN_TOOLS  # those that `run` starts

    def __init__(self, base: Tree) -> None:
        self.base = base  # the base branch, whose settings both sides run with
        self.install_afresh = False  # whether the next install must come from no archive
        self.suites: Sequence[Suite] = ()  # of the side that is being linted
        self.observer = Observer()  # of that side's workdir

    def options(self, tree: Tree) -> object:
        """What `run` takes from the base other than through `tree`. Reuse needs it to be the same."""
        return None

    @abstractmethod
    def is_configured(self) -> bool:
        """Whether the base asks for this linter."""

    @abstractmethod
    def is_settings(self, path: str) -> bool:
        """Whether a file of that name, in any commit, bears on what is reported."""

    def borrowed(self, side: Tree) -> Iterable[str]:
        """More files that `side` must have as the base has them: those that the settings refer to."""
        return ()

    @abstractmethod
    def prepare(self, workdir: Workdir, tree: Tree) -> str:
        """Installs the tool, and returns what tells it from other versions. Raises CannotEvaluate."""

    @abstractmethod
    def run(self, workdir: Workdir, tree: Tree) -> Iterator[Finding]:
        """`tree` is the checkout, with the base's settings in place. Raises CannotEvaluate."""


def project_folders(settings: Iterable[str]) -> list[str]:
    """The folders that hold those files, parents first, leaving out samples and other people's code."""
    folders = {posixpath.dirname(path) for path in settings}
    return sorted(folder for folder in folders if not is_sample_or_vendored(folder))


def folders_of(tree: Tree) -> set[str]:
    return {above for folder in set(map(posixpath.dirname, tree.paths)) for above in upward(folder)}


def outermost(folders: Iterable[str]) -> list[str]:
    known = set(folders)
    return sorted(folder for folder in known if sum(above in known for above in upward(folder)) == 1)


def beside(path: str, reference: str) -> str:
    """The file that `path` means by a relative reference."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), reference))
