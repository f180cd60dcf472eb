"""`mergeward COMMAND`. Only the chosen command's module is imported."""

import argparse
import errno
import gc
import importlib
import sys
import traceback
from collections.abc import Sequence

from mergeward_core.base.errors import MergewardError
from mergeward_core.render.terminal.escaping import inert

# Each is a module of this package with `configure(parser)` and `run(args) -> int`.
COMMANDS = {
    "serve": "receive webhooks, run jobs and serve the pages",
    "worker": "run jobs from a PostgreSQL queue",
    "demo": "watch a pull request go from red to green, with no account",
    "doctor": "check the installation and say how to fix it",
    "validate": "check configuration files without a server",
    "coverage": "gate a change on coverage reports that you have",
    "lint": "gate a change on the lint findings that it caused",
    "local": "get the server's verdict before you push",
    "ci": "run the whole gate inside a GitHub Actions job",
    "upload": "send reports from GitHub Actions to the server",
    "deliveries": "list, show and replay webhook deliveries",
    "rehearse": "see what each repository would run, posting nothing",
    "backup": "save or restore the data folder",
    "transfer": "move a SQLite installation to PostgreSQL",
    "version": "print the version",
}


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mergeward",
        description="Green means measured and passed.",
        epilog="Gates exit 0 (pass), 1 (a gate failed) or 2 (could not evaluate, or wrong usage).",
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            gc.disable()  # importing makes many objects and no garbage
            module = importlib.import_module(f"{__package__}.{name}")
            gc.enable()
            module.configure(command)
            command.set_defaults(handler=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = build_parser(words[0] if words else None).parse_args(words)
        return int(args.handler(args))
    except MergewardError as error:
        print(*map(inert, f"mergeward: {error}".splitlines()), sep="\n", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # Python's own exit code for a crash is 1, which would read as "a gate failed"
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            print("mergeward: The disk is full. Free some space, and try again.", file=sys.stderr)
        else:
            traceback.print_exc()
    return 2
