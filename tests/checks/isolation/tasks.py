"""Functions for the tests to run in the parser process."""

import os
import re
import signal
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, Protocol

from mergeward_checks.git import Repository
from mergeward_checks.workspace.protocol import Command, Workspace
from mergeward_core.base.errors import CannotEvaluate, ConfigError, Problem
from mergeward_core.base.outcome import Outcome
from mergeward_core.policy.model import Policy
from mergeward_core.policy.operator import OperatorConfig


class Pair(NamedTuple):
    name: str
    content: bytes | None


@dataclass(frozen=True)
class Sample:
    text: str = ""
    number: float | None = None
    exact: Decimal = Decimal(0)
    outcome: Outcome = Outcome.PASSED
    level: Literal["low", "high"] = "low"
    pairs: Mapping[tuple[str, int], tuple[Pair, ...]] = field(default_factory=dict)
    day: date = date(2030, 1, 2)
    names: frozenset[str] = frozenset()
    children: "tuple[Sample | Problem, ...]" = ()


class Store(Protocol):
    @property
    def size(self) -> int: ...

    def get(self, key: str, *, default: str = "") -> str: ...

    def open(self, name: str) -> BinaryIO: ...

    def session(self) -> AbstractContextManager[str]: ...

    def each(self, visit: Callable[[int], int]) -> list[int]: ...


def echo(sample: Sample) -> Sample:
    return sample


def policy_of(config: OperatorConfig) -> Policy:
    return config.policy_for("acme/shop")


def use(store: Store) -> tuple[int, str, bytes, str, list[int]]:
    with store.open("a") as file, store.session() as session:
        return (
            store.size,
            store.get("b", default="c"),
            file.read(),
            session,
            store.each(lambda n: n * store.size),
        )


def files_read(workspace: Workspace, sha: str) -> set[str]:
    with workspace.open(sha) as workdir, workdir.checkout.watch() as access:
        workdir.run(Command(["cat", "README"]))
        return set(access.stop().read)


def get_in_threads(store: Store, keys: Sequence[str]) -> list[str]:
    with ThreadPoolExecutor(len(keys)) as pool:
        return list(pool.map(store.get, keys))


def get_or_explain(store: Store) -> str:
    try:
        return store.get("a")
    except CannotEvaluate as error:
        return error.problem.title
    except FileNotFoundError as error:
        return f"no {error.filename}"


def call_undeclared(store: Store) -> str:
    return store._peer.call(store._number, "secret", store._interface.members["size"], (), {})


def fail(how: str) -> None:
    raise {"problem": CannotEvaluate(Problem("No", "Why")), "config": ConfigError("Bad")}.get(
        how, KeyError(how)
    )


def wrong_type() -> Problem:
    return Problem(["not", "text"])


def text_of(size: int) -> str:
    return "x" * size


def die_in_session(store: Store) -> None:
    with store.session():
        signal.raise_signal(signal.SIGSEGV)  # `os.kill` may pick another thread, and let this one go on


def choke_on(git: Repository, path: str, how: str) -> int:
    git.tree("HEAD").read(path)
    return len(bytearray(2**30)) if how == "memory" else len(re.findall("(a+)+b", "a" * 100))


def wait_for_ever(started: Callable[[], None]) -> None:
    started()
    time.sleep(120)


def environment() -> dict[str, str]:
    return dict(os.environ)


def open_files() -> list[int]:
    return [number for number in range(3, 1024) if _is_open_and_no_socket_or_pipe(number)]


def _is_open_and_no_socket_or_pipe(number):
    try:
        return os.fstat(number).st_size > 0
    except OSError:
        return False


def readable(paths: Sequence[Path]) -> list[Path]:
    return [path for path in paths if _can(path.read_bytes)]


def readable_beside(git: Repository, paths: Sequence[Path]) -> list[Path]:
    return readable(paths)


def can_write(path: Path) -> bool:
    return _can(lambda: path.write_text("written"))


def can_connect(port: int) -> bool:
    return _can(lambda: socket.create_connection(("127.0.0.1", port), 5).close() or True)


def _can(action):
    try:
        return bool(action())
    except OSError:
        return False


def run_script(workspace: Workspace, sha: str, script: str) -> tuple[str, str, bytes]:
    pieces = []
    with workspace.open(sha) as workdir:
        done = workdir.run(Command(["/bin/sh", "-c", script], on_output=pieces.append, secrets=["hunter2"]))
        with workdir.checkout.open("README") as file:
            return done.output, "".join(pieces), file.read()
