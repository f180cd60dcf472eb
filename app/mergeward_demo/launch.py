"""Real `mergeward serve` and `mergeward worker` processes, pointed at a fake GitHub."""

import os
import secrets
import signal
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

import httpx

from mergeward_checks import process
from mergeward_core.base.errors import MergewardError
from mergeward_demo.fake_github import FakeGitHub
from mergeward_demo.waiting import wait_for

# This interpreter's Mergeward, whatever is on PATH or in the working folder.
MERGEWARD = (sys.executable, "-P", "-c", "import sys, mergeward_app.cli.main as cli; sys.exit(cli.main())")
APPEND_OUTPUT = ("/bin/sh", "-c", 'exec "$@" >>"$0" 2>&1')


class Service:
    """A long-running command that keeps its data and its log in `folder`.

    `settings` are MERGEWARD_ variables, in lower case and without the prefix; None leaves one unset.
    They and `variables` (any others) are read at each start.
    """

    def __init__(
        self, fake_github: FakeGitHub, folder: Path, arguments: Sequence[str], **settings: object
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.fake_github, self.folder, self._arguments = fake_github, folder.resolve(), arguments
        self.data_dir, self.log_file = self.folder / "data", self.folder / "output.log"
        self.data_dir.mkdir(mode=0o700, exist_ok=True)
        self.log_file.touch()
        addresses = {
            "github_url": fake_github.url,
            "github_api_url": fake_github.api_url,
            "oidc_issuers": fake_github.oidc_issuer,
        }
        self.settings = {"data_dir": self.data_dir, **addresses, **self._credentials(), **settings}
        self.variables: dict[str, str] = {}
        self._stack = ExitStack()
        self._process: process.Process | None = None

    def _credentials(self) -> Mapping[str, object]:
        if not self.fake_github.registered:
            return {}
        app, key_file = self.fake_github.app, self.folder / "app.pem"
        key_file.touch(mode=0o600)
        key_file.write_text(app.pem)
        return {
            "app_id": app.id,
            "private_key_file": key_file,
            "webhook_secret": app.webhook_secret,
            "client_id": app.client_id,
            "client_secret": app.client_secret,
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def environment(self) -> dict[str, str]:
        """The user's own MERGEWARD_ variables are left out: they may name a real App and database."""
        inherited = {
            name: value for name, value in os.environ.items() if not name.upper().startswith("MERGEWARD_")
        }
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        inherited["no_proxy"] = inherited["NO_PROXY"] = f"{exempt},127.0.0.1" if exempt else "127.0.0.1"
        ours = {
            f"MERGEWARD_{key.upper()}": str(value)
            for key, value in self.settings.items()
            if value is not None
        }
        return inherited | {"PYTHONUNBUFFERED": "1"} | ours | self.variables

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        assert self._process, "it is not started"
        return self._process.pid

    def start(self) -> None:
        assert not self._process, "it is started already"
        argv = [*APPEND_OUTPUT, str(self.log_file), *MERGEWARD, *self._arguments]
        self._process = self._stack.enter_context(process.spawn(argv, cwd=self.folder, env=self.environment))

    def check_alive(self) -> None:
        """Raises if it was started and has ended by itself."""
        if self._process and (code := self._process.poll()) is not None:
            raise MergewardError(f"`mergeward {self._arguments[0]}` exited with {code}:\n{self.log[-4000:]}")

    def stop(self) -> int | None:
        """Asks it to stop, as a service manager would, and gives its exit code."""
        return self._end(signal.SIGTERM)

    def kill(self) -> None:
        """Ends it with no warning. Its children are left to notice."""
        self._end(signal.SIGKILL)

    def close(self) -> None:
        self.stop()

    def _end(self, number: signal.Signals) -> int | None:
        child, self._process = self._process, None
        if not child:
            return None
        with self._stack:
            if child.poll() is None:
                os.kill(child.pid, number)
            wait_for(lambda: child.poll() is not None, f"`mergeward {self._arguments[0]}` to stop", 90)
        return child.poll()

    def run(self, *arguments: str, timeout: float = 300) -> process.Completed:
        """Runs another command, such as `doctor`, with the same settings."""
        return process.run([*MERGEWARD, *arguments], cwd=self.folder, env=self.environment, timeout=timeout)


class WorkerProcess(Service):
    def __init__(self, fake_github: FakeGitHub, folder: Path, **settings: object) -> None:
        super().__init__(fake_github, folder, ["worker"], **settings)
        self._logged_before = 0

    def start(self) -> None:
        self._logged_before = len(self.log) if self.log_file.exists() else 0
        super().start()

    def has_started(self) -> bool:
        self.check_alive()
        return '"working"' in self.log[self._logged_before :]


class ServerProcess(Service):
    """It keeps one port through restarts. Webhooks go to it from its first start, even while it is down."""

    def __init__(self, fake_github: FakeGitHub, folder: Path, *, port: int = 0, **settings: object) -> None:
        self._reservation = _reserve(port)
        port = self._reservation.getsockname()[1]
        if sys.platform != "linux":  # elsewhere the server could not bind beside it
            self._reservation.close()
        self.url = f"http://127.0.0.1:{port}"
        self.webhook_url = f"{self.url}/webhook"
        settings = {"public_url": self.url, "api_token": secrets.token_urlsafe(32), **settings}
        super().__init__(
            fake_github, folder, ["serve", "--host", "127.0.0.1", "--port", str(port)], **settings
        )
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)  # sends no token

    @property
    def api_token(self) -> str:
        return str(self.settings["api_token"])

    def start(self, *, wait: bool = True) -> None:
        super().start()
        if self.fake_github.registered and self.webhook_url not in self.fake_github.webhooks.targets:
            self.fake_github.webhooks.targets.append(self.webhook_url)
            self.fake_github.app.callback_urls.append(f"{self.url}/*")
        if wait:
            wait_for(self.answers, "the server to answer")

    def answers(self) -> bool:
        self.check_alive()
        try:
            self.http.get("/healthz")
        except httpx.TransportError:
            return False
        return True

    def idle(self) -> bool:
        """No job runs or is due."""
        lines = self.http.get("/metrics").text.splitlines()
        depths = [line for line in lines if line.startswith("mergeward_queue_jobs{")]
        return bool(depths) and all(line.endswith(" 0.0") for line in depths)

    def close(self) -> None:
        with self._reservation, closing(self.http):
            super().close()


def _reserve(port: int) -> socket.socket:
    """Bound but not listening, so that the system gives the port to nobody else while the server is down."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        reservation.bind(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        reservation.close()
        raise MergewardError(f"Cannot listen on port {port}: {error}") from None
    return reservation
