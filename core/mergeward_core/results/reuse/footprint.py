"""What a step of a run depends on and what it leaves behind, from its commands' traces."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mergeward_core.project.paths import inside, relative, upward
from mergeward_core.results.reuse.snapshot import About, Question, Snapshot
from mergeward_core.results.reuse.trace import Trace, Use

USED_NETWORK = "it used the network"
_SAME_FOR_EVERY_COMMIT = ("config", "info/exclude", "commondir")  # in .git
_NO_FILES = ("/dev/", "/proc/")


@dataclass(frozen=True)
class Places:
    """Folders, as commands see them."""

    checkout: str
    cache: str  # which outlasts the job
    objects: str  # git's, which the checkout borrows
    machine: Sequence[str]  # the toolchains and the system

    @cached_property
    def machine_prefixes(self) -> tuple[str, ...]:
        return tuple(f"{folder}/" for folder in self.machine)


@dataclass(eq=False)
class Footprint:
    """That of one step, such as a suite's install."""

    places: Places
    snapshot: Snapshot
    after: "Footprint | None" = None  # the same suite's step before it
    questions: set[Question] = field(default_factory=lambda: {Question(About.CHECKOUT)})
    machine: set[str] = field(default_factory=set)  # its paths; those of listed folders end in a slash
    unknown: str = ""  # why it may depend on more
    is_of_commit: bool = False  # it may differ even for another commit of the same tree
    is_incomplete: bool = False  # nor is it known what it wrote
    disturbed: bool = False
    seconds: float = 0  # what tracing cost
    # These are absolute, and show what passes from one step to another.
    _written: set[str] = field(default_factory=set)
    _seen: set[str] = field(default_factory=set)
    _listed: set[str] = field(default_factory=set)
    _rewritten: set[str] = field(default_factory=set)  # outside the checkout

    def give_up(self, why: str) -> None:
        self.unknown = self.unknown or why

    def bind_to_commit(self, why: str = "it read git's history or index") -> None:
        self.give_up(why)
        self.is_of_commit = True

    def lose(self, why: str) -> None:
        self.give_up(why)
        self.is_incomplete = True

    def add_trace(self, trace: Trace, caches: Collection[str]) -> None:
        """`caches` are the cache's folders that hide no read of the source, such as those of downloads."""
        if trace.lost:
            self.lose(trace.lost)
        self.disturbed |= trace.disturbed
        self.seconds += trace.seconds
        places, written = self.places, {*trace.paths.get(Use.WRITE, ()), *trace.paths.get(Use.REMOVE, ())}
        for use, paths in trace.paths.items():
            for path in paths:
                if inside(path, places.checkout):
                    self.add(use, relative(path, places.checkout))
                elif inside(path, places.objects):
                    self.bind_to_commit()
                elif inside(path, places.cache):
                    name = relative(path, places.cache)
                    if name and not any(inside(name, folder) for folder in caches):
                        self.give_up(
                            f"it used {name.partition('/')[0]} in the cache, which may hide what it reads"
                        )
                elif f"{path}/".startswith(places.machine_prefixes):
                    self.machine.add(f"{path}/" if use is Use.LIST else path)
                elif path.startswith(_NO_FILES) and not path.startswith("/dev/shm/"):
                    continue
                elif use is Use.WRITE:
                    self._written.add(path)
                elif use is Use.READ:  # runners look at each other's temporary folders, which means nothing
                    (self._rewritten if path in written else self._seen).add(path)

    def add(self, use: Use, path: str) -> None:
        """For a path from the checkout's root."""
        _, in_git, name = f"/{path}".partition("/.git/")
        if in_git:
            if use in (Use.READ, Use.MOVE) and name not in _SAME_FOR_EVERY_COMMIT:
                self.bind_to_commit()
            return
        if use is Use.MOVE and path.rpartition("/")[2] == ".git":
            self.bind_to_commit()
        self.questions.add(self.snapshot.question(use, path))
        if use is Use.REMOVE and path in self.snapshot:
            use = Use.WRITE
        absolute = f"{self.places.checkout}/{path}".rstrip("/")
        (self._written if use is Use.WRITE else self._seen).add(absolute)
        if use in (Use.LIST, Use.MOVE):
            self._listed.add(absolute)

    @property
    def left(self) -> set[str]:
        """What it changed in the checkout. A new folder stands for all that is in it."""
        root = self.places.checkout
        changed = (relative(path, root) for path in self._written if inside(path, root))
        return {self.snapshot.question(Use.WRITE, path).path for path in changed}

    def looked_for(self, paths: Collection[str]) -> bool:
        """Whether a command used one of these paths of the checkout, or anything below one."""
        return any(f"{self.places.checkout}/{path}" in self._seen_with_folders for path in paths)

    def saw_work_of(self, other: "Footprint") -> bool:
        written = other._written
        return other.is_incomplete or not (
            written.isdisjoint(self._seen_with_folders)
            and written.isdisjoint(self._rewritten)
            and self._listed.isdisjoint(other._written_in)
        )

    @cached_property
    def _seen_with_folders(self) -> set[str]:
        """Asked only once the step has ended."""
        folders = {path.rpartition("/")[0] for path in self._seen}
        return self._seen.union(*map(upward, folders))

    @cached_property
    def _written_in(self) -> set[str]:
        return {path.rpartition("/")[0] for path in self._written}


def with_sources(last: Footprint, steps: Sequence[Footprint]) -> set[Footprint]:
    """The step, each earlier one whose work it saw, and so on back. `steps` are a workdir's, in order."""
    found = {last}
    for position, step in reversed(list(enumerate(steps))):
        if step in found:
            found.update(each for each in steps[:position] if each is step.after or step.saw_work_of(each))
    return found
