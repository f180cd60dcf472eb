"""`mergeward demo`."""

import argparse
import signal
import tempfile
from pathlib import Path

from rich.console import Console

from mergeward_app.demo.hub import Hub
from mergeward_app.demo.launch import ServerProcess
from mergeward_app.demo.story import Story

WIDEST = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--offline", action="store_true", help="download nothing, not even pytest")


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server and its folder go too
    console = Console(highlight=False)
    console.width = min(console.width, WIDEST)
    with (
        tempfile.TemporaryDirectory(prefix="mergeward-demo-") as folder,
        Hub(Path(folder, "github")) as hub,
        ServerProcess(hub, Path(folder, "server")) as server,
    ):
        console.print("Starting a real Mergeward server, and a stand-in for GitHub, on this machine.")
        server.start()
        story = Story(server, console)
        story.tell(offline=args.offline)
        story.step("From red to green. `mergeward demo --serve` shows the pages too.")
    return 0
