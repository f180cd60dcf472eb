"""`mergeward version`."""

import argparse
from importlib.metadata import version


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(args: argparse.Namespace) -> int:
    print(f"mergeward {version('mergeward')}")
    return 0
