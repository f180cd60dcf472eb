"""Starts the servers that a suite needs in its workdir, and keeps them running until that closes."""

import json
import shlex
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path

from mergeward_checks.provision import sockets
from mergeward_checks.provision.addresses import redirect
from mergeward_checks.provision.catalog import TOOLS
from mergeward_checks.provision.finding import Finder, Found
from mergeward_checks.provision.servers import Server, server_for
from mergeward_checks.provision.toolchains import Provided
from mergeward_checks.provision.versions import show
from mergeward_checks.sandbox.runner import INTERPRETER
from mergeward_checks.workspace.protocol import HOST_NAME, Background, Command, Workdir
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.results.plan import Service, Variable

MAX_SERVICES = 10
POLICY_ENV = "tests.env"
_START_SECONDS = 300
_STOP_SECONDS = 5
_OUTPUT_KEPT = 8000
_NOT_READ_BY_TESTS = (
    ":!.github",
    ":!*.md",
    ":!*.rst",
    ":!*compose*.y*ml",
    ":!*mergeward.y*ml",
    ":!*.example",
)

_Endpoint = tuple[str, int]


@dataclass
class Instance:
    """One service's data and place on the loopback."""

    server: Server
    folder: str  # in the scratch folder
    found: Found
    addresses: Sequence[str]
    port: int
    forwarded: Sequence[_Endpoint] = ()
    moved_from: int | None = None  # its port, where that was in use
    running: list[Background] = field(default_factory=list)

    @property
    def endpoints(self) -> set[_Endpoint]:
        return {*((address, self.port) for address in self.addresses), *self.forwarded}


class Services:
    """Those of one workdir. Suites that describe a service alike share it."""

    def __init__(self, workdir: Workdir) -> None:
        self._workdir = workdir
        self._instances: dict[Service, Instance] = {}
        self._hosts: dict[str, str] = {}

    def provide(self, services: Sequence[Service], provided: Provided, fixed: Set[str]) -> list[Instance]:
        """Adds their clients to `provided`, and their variables except the `fixed`. Raises CannotEvaluate."""
        instances: list[Instance] = []
        for server in [server_for(service) for service in services]:
            key = replace(server.service, source="")
            if key not in self._instances:
                self._instances[key] = self._make(server, instances, provided)
            instances.append(self._instances[key])
        for instance in reversed(instances):  # so that DATABASE_URL is the first one's
            self._announce(instance, provided, fixed)
        return instances

    def start(self, instances: Sequence[Instance]) -> None:
        """Another suite's service that has the same port stops meanwhile, and keeps its data."""
        for instance in instances:
            if instance.running:
                continue
            for other in self._instances.values():
                if other.endpoints & instance.endpoints:
                    while other.running:
                        other.running.pop().stop()
            self._start(instance)

    def _make(self, server: Server, siblings: Sequence[Instance], provided: Provided) -> Instance:
        if len(self._instances) == MAX_SERVICES:
            detail = f"At most {MAX_SERVICES} are started. List fewer in `tests.services` in .mergeward.yml."
            raise CannotEvaluate(Problem("Too many services", detail))
        found = self._find(server, provided)
        folder = f"services/{len(self._instances) + 1}"
        taken = {port for each in siblings for address, port in each.endpoints if address == "127.0.0.1"}
        ports = [port for port in _published(server) if port not in taken]
        loopback, in_use, free = self._survey(ports)
        instance = Instance(server, folder, found, loopback, ports[0] if ports else free)
        further = [(address, port) for address in loopback for port in ports[1:]]
        if not self._workdir.isolated:
            if in_use:
                instance.port, instance.moved_from, further = free, in_use[0], []
        elif own := self._address_of(server.service.host):
            instance.addresses = [*loopback, own]
            further += [(own, server.port)] if instance.port != server.port else []
        instance.forwarded = further
        return instance

    def _survey(self, ports: Sequence[int]) -> tuple[list[str], list[int], int]:
        done = self._workdir.run(self._sockets("survey", *ports))
        if not done.ok:
            raise CannotEvaluate(Problem("Could not look for free ports", output=done.output))
        loopback, in_use, free = json.loads(done.output.splitlines()[-1])
        return loopback, in_use, free

    def _sockets(self, *arguments: object) -> Command:
        scratch = self._workdir.scratch
        scratch.write("services/sockets.py", Path(sockets.__file__).read_bytes())
        return Command(
            [str(INTERPRETER), "-I", "-S", f"{scratch.path}/services/sockets.py", *map(str, arguments)]
        )

    def _find(self, server: Server, provided: Provided) -> Found:
        service, tool = server.service, TOOLS[server.tool]
        finder = Finder(self._workdir, server.tool)
        named = f"{service.source} asks for the service `{service.image}`, which could not be had"
        found = finder.find(server.wanted)
        if not (found or tool.downloadable):  # a distribution has one version
            found = next(iter(finder.on_machine), None)
        if not found:
            detail = (
                f"{named}. {finder.why_not()} Install that version of {tool.title} on the machine that runs "
                "the tests, or choose another with `tests.services` in .mergeward.yml."
            )
            output = finder.failure.output if finder.failure else ""
            raise CannotEvaluate(Problem(f"Missing service: {service.image}", detail, output=output))
        if not server.wanted.allows(found.version):
            provided.notes.append(f"{named}, so {tool.title} {show(found.version)} was used.")
        return found

    def _address_of(self, host: str) -> str | None:
        """Each host name has an address of its own, as each container does."""
        if not HOST_NAME.fullmatch(host) or host == "localhost":
            return None
        if host not in self._hosts:
            self._hosts[host] = f"127.62.0.{len(self._hosts) + 1}"
            self._workdir.add_host(host, self._hosts[host])
        return self._hosts[host]

    def _announce(self, instance: Instance, provided: Provided, fixed: Set[str]) -> None:
        server, workdir = instance.server, self._workdir
        if instance.found.home:  # the clients alone: its pg_config would change what the project builds
            for program in TOOLS[server.tool].programs:
                script = f'#!/bin/sh\nexec {shlex.quote(f"{instance.found.home}/bin/{program}")} "$@"\n'
                workdir.scratch.write(f"{instance.folder}/bin/{program}", script.encode(), executable=True)
            provided.path.append(f"{workdir.scratch.path}/{instance.folder}/bin")
        own = server.variables(instance.port) if server.service.sets_variables else {}
        own = {name: value for name, value in own.items() if name not in fixed}
        if not workdir.isolated:
            workdir.unset(server.client_variables)
            moved = redirect(provided.env, server, instance.moved_from, instance.port)
            provided.env |= moved
            if instance.moved_from:
                self._check_tests_will_follow(instance, own | moved)
            provided.env = server.address_variables(instance.port) | provided.env
        provided.env |= own

    def _check_tests_will_follow(self, instance: Instance, variables: Mapping[str, str]) -> None:
        """Tests that do not take the port from a variable would write to the user's own database."""
        names = [name for name, value in variables.items() if str(instance.port) in value]
        readers = self._files_with(rf"(^|[^A-Z_])({'|'.join(names)})([^A-Z_]|$)") if names else set()
        fixed = self._files_with(rf"(:|port[^a-z0-9]+){instance.moved_from}([^0-9]|$)", "-i") - readers
        if fixed or not readers:
            why = f"{min(fixed)} names that port" if fixed else "no file reads a variable that holds its port"
            detail = (
                f"The service `{instance.server.service.image}` needs port {instance.moved_from}, on which "
                f"something else on this machine listens. It cannot move, as {why}, so the tests would "
                "reach that other server. Stop it, or have the tests take the address from a variable."
            )
            raise CannotEvaluate(Problem(f"Port {instance.moved_from} is in use", detail))

    def _files_with(self, pattern: str, *options: str) -> set[str]:
        argv = ["git", "grep", "-IlE", *options, pattern, "--", ".", *_NOT_READ_BY_TESTS]
        return set(self._workdir.run(Command(argv)).output.splitlines())

    def _start(self, instance: Instance) -> None:
        server, scratch = instance.server, self._workdir.scratch
        folder = f"{scratch.path}/{instance.folder}"
        for name, text in server.files(instance.addresses, instance.port).items():
            scratch.write(f"{instance.folder}/{name}", text.encode(errors="replace"))
        path = [f"{instance.found.home}/bin"] if instance.found.home else []
        start = Command(["sh", f"{folder}/start"], folder, {"LC_ALL": "C"}, path)
        stop = None
        if server.stop and not self._workdir.isolated:
            stop = Command(["/bin/sh", "-c", server.stop], folder, timeout=_STOP_SECONDS)
        self._await(instance, self._workdir.start(start, before_stop=stop), server.ready)
        if instance.forwarded:
            endpoints = [(instance.addresses[-1], instance.port), *instance.forwarded]
            forward = self._sockets("forward", *(part for endpoint in endpoints for part in endpoint))
            self._await(instance, self._workdir.start(forward), sockets.READY)

    def _await(self, instance: Instance, started: Background, ready: str) -> None:
        """Its own word is awaited rather than an open port, which could be another server's."""
        instance.running.append(started)
        if not started.wait_for(ready, _START_SECONDS):
            raise _service_error(instance, "did not start", started.stop().output)


def expected_variables(services: Sequence[Service], env: Sequence[Variable]) -> dict[str, str]:
    """What a suite will have in a sandbox, without starting anything. Raises CannotEvaluate."""
    variables = {each.name: each.value for each in env}
    for server in [server_for(each) for each in reversed(services) if each.sets_variables]:
        variables |= server.variables(server.port)
    return variables | {each.name: each.value for each in env if each.source == POLICY_ENV}


def check_running(instances: Sequence[Instance]) -> None:
    """Raises CannotEvaluate for one that has ended by itself."""
    for instance in instances:
        for process in instance.running:
            if ended := process.ended():
                raise _service_error(instance, "stopped", ended.output)


def _service_error(instance: Instance, what: str, output: str) -> CannotEvaluate:
    service = instance.server.service
    detail = f"The service `{service.image}` (from {service.source}) {what}; its output says why."
    return CannotEvaluate(
        Problem(f"The service {service.image} {what}", detail, output=output[-_OUTPUT_KEPT:])
    )


def _published(server: Server) -> list[int]:
    ports = (outer or inner for outer, inner in server.service.ports if inner == server.port)
    return list(dict.fromkeys(port for port in ports if 0 < port < 2**16)) or [server.port]
