"""Our scripts that Node or a test runner loads."""

import json
from importlib.resources import files

from mergeward_checks.suites.ecosystems.session import SuiteSession


def write_hook(session: SuiteSession, folder: str, script: str) -> str:
    """Copies it into that scratch folder, and gives its path."""
    return session.write(f"{folder}/{script}", files(__package__).joinpath(script).read_text("utf-8"))


def requiring(options: str, path: str) -> str:
    """NODE_OPTIONS that load the script too."""
    return f"{options} --require {json.dumps(path, ensure_ascii=False)}".strip()
