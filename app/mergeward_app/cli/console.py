"""The terminal of a command that runs a repository's tests or linters."""

import argparse
import os
import signal
from collections.abc import Callable
from typing import TextIO


def write(stream: TextIO, text: str) -> None:
    """Neither a closed pipe nor a narrow encoding may change the verdict."""
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "replace").decode(encoding), end="", file=stream, flush=True)
    except BrokenPipeError:  # also when Python flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def progress(args: argparse.Namespace, stream: TextIO) -> Callable[[str], None]:
    return lambda text: None if args.quiet else write(stream, text)


def end_cleanly_on_signals() -> None:
    """As after Ctrl-C, commands are ended and clones are removed."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
