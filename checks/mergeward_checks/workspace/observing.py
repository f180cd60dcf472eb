"""Traces a workdir's commands, and gives each step of a run its footprint."""

import threading
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count

from mergeward_checks.process import Completed
from mergeward_checks.sandbox.runner import Tracing
from mergeward_checks.workspace.extended import ExtendedWorkdir
from mergeward_checks.workspace.protocol import Command, Machine, Workdir
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import join
from mergeward_core.results.reuse.footprint import USED_NETWORK, Footprint, Places, with_sources
from mergeward_core.results.reuse.observing import ObservedLayout
from mergeward_core.results.reuse.snapshot import Question, Snapshot
from mergeward_core.results.reuse.summary import Summary
from mergeward_core.results.reuse.trace import LARGEST_TRACE, LOST, Trace, Use, read_trace


@dataclass(frozen=True)
class Tools:
    """What is known of the programs that a step runs."""

    downloads: bool = False  # they use the network and the cache only to get packages
    caches: Collection[str] = ()  # folders of the cache whose files are decided by their names
    finders: Sequence[str] = ()  # those that run none of the project's code, and `stat` only to find files
    restart_calls: bool = False  # signals interrupt their system calls all the time, and none fails for it


UNKNOWN_TOOLS, INSTALLERS = Tools(), Tools(downloads=True)


class Observer:
    """For one workdir, whose steps run in turn. Without a snapshot and a machine it does nothing."""

    def __init__(self, snapshot: Snapshot | None = None, machine: Machine | None = None) -> None:
        self._snapshot, self._machine = snapshot, machine
        self._places: Places | None = None
        self._steps: list[tuple[Hashable, Footprint]] = []
        self._adopted: set[Hashable] = set()
        self._tools: Tools | None = None  # None while commands are not traced
        self._beside = threading.local()
        self._numbers = count()
        self._lacks_submodules = False
        self.current: Footprint | None = None

    @property
    def is_tracing(self) -> bool:
        return bool(self._snapshot and self._machine)

    def adopt(self, owner: Hashable, summary: Summary) -> None:
        """Adds a step that ran in another workdir, once this one's have ended."""
        if self._snapshot:
            self._steps.append((owner, summary.footprint(self._snapshot)))
            self._adopted.add(owner)

    def watch(self, workdir: Workdir) -> Workdir:
        if not (self._snapshot and self._machine):
            return workdir
        root, self._lacks_submodules = workdir.checkout.path, bool(workdir.empty_submodules)
        self._places = Places(root, workdir.cache, join(root, "../objects"), self._machine.folders)
        return _ObservedWorkdir(workdir, self)

    def layout(self, layout: Layout) -> Layout:
        """One that notes what is asked of it."""
        return ObservedLayout(layout, self.note) if self._places else layout

    @contextmanager
    def step(self, owner: Hashable, tools: Tools = UNKNOWN_TOOLS) -> Iterator[None]:
        """It depends on the owner's earlier steps. Nothing outside a step is traced."""
        if self._places and self._snapshot:
            before = next(reversed(self.own_steps(owner)), None)
            self.current = Footprint(self._places, self._snapshot, before)
            self._steps.append((owner, self.current))
            if self._lacks_submodules:
                self.current.give_up("a submodule could not be checked out")
        try:
            with self.using(tools):
                yield
        finally:
            self.current = None

    @contextmanager
    def using(self, tools: Tools | None) -> Iterator[None]:
        """For part of a step. With None it is not traced, and the caller notes what it depends on."""
        before, self._tools = self._tools, tools
        try:
            yield
        finally:
            self._tools = before

    def use_in_thread(self, tools: Tools) -> None:
        """For a thread whose commands run beside the step's own, and end before the step does."""
        self._beside.tools = tools

    @contextmanager
    def also_by_inotify(self, workdir: Workdir) -> Iterator[None]:
        """Adds what is read by processes that the step did not start, such as a database."""
        if not (step := self.current):
            yield
            return
        with workdir.checkout.watch() as watch:
            yield
            seen = watch.stop()
        if not seen.complete:
            step.lose("its services' reads could not be watched")
        for use, paths in ((Use.READ, seen.read), (Use.LIST, seen.listed)):
            for path in paths:
                step.add(use, path)

    def note(self, question: Question) -> None:
        if self.current:
            self.current.questions.add(question)

    def own_steps(self, owner: Hashable) -> list[Footprint]:
        return [step for each, step in self._steps if each == owner]

    @property
    def steps(self) -> list[Footprint]:
        return [step for _, step in self._steps]

    def depended_on(self, owner: Hashable) -> Collection[Footprint]:
        """The owner's steps, and others' whose work those saw."""
        own = self.own_steps(owner)
        return with_sources(own[-1], self.steps) if own and owner not in self._adopted else own

    def run(self, workdir: Workdir, command: Command) -> Completed:
        step, tools = self.current, getattr(self._beside, "tools", self._tools)
        if not (step and tools):
            return workdir.run(command)
        name = f"trace-{next(self._numbers)}"
        tracing = Tracing(join(workdir.scratch.path, name), workdir.checkout.path, tools.finders)
        done = workdir.run(replace(command, tracing=tracing))
        trace = _read(workdir, name)
        if done.timed_out or done.over_limit or (tools.restart_calls and not trace.lost):
            trace = replace(trace, disturbed=False)
        if tools is INSTALLERS:  # a download is done once, and says nothing of what later runs will cost
            trace = replace(trace, seconds=0)
        step.add_trace(trace, [""] if tools.downloads else tools.caches)
        if done.used_network and not tools.downloads:
            step.give_up(USED_NETWORK)
        return done


class _ObservedWorkdir(ExtendedWorkdir):
    def __init__(self, inner: Workdir, observer: Observer) -> None:
        super().__init__(inner, {}, [])
        self._observer = observer

    def run(self, command: Command) -> Completed:
        return self._observer.run(self._inner, command)


def _read(workdir: Workdir, name: str) -> Trace:
    try:
        with workdir.scratch.open(name) as stream:
            return read_trace(stream.read(LARGEST_TRACE))
    except (FileNotFoundError, CannotEvaluate):
        return LOST
