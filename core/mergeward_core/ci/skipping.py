"""Which of the commands before a job's tests are not run, and why."""

import re

from mergeward_core.ci import python, shell
from mergeward_core.ci.script import UNKNOWN

NEEDS_DOCKER = "it needs Docker"
NEEDS_SERVER = "it starts a server or a browser"
UPLOAD = "an upload"
LINTER = "a linter"
CHANGES_MACHINE = "it changes the machine"
_REASONS = {
    NEEDS_DOCKER: r"docker(-compose)?|podman|kind|minikube|kubectl|helm",
    NEEDS_SERVER: r"systemctl|service|nohup|playwright|cypress",
    CHANGES_MACHINE: r"sudo|apt(-get)?|apk|yum|dnf|brew|choco|snap|dpkg|corepack|nvm|rustup"
    r"|conda|(micro)?mamba|pyenv|sysctl|locale-gen",
    "it needs the internet": r"curl|wget|gh|aws|gcloud|az|ssh|scp",
    UPLOAD: r"codecov(cli)?|coveralls|twine|cc-test-reporter|sonar-scanner|pkg-pr-new",
    LINTER: r"ruff|flake8|pylint|black|isort|mypy|pyright|ty|pycodestyle|pyflakes|pydocstyle|bandit|codespell"
    r"|pre-commit|prek|check-manifest|semgrep|eslint|golangci-lint",
    "it builds documents or packages": r"sphinx(-build)?|mkdocs|pyproject-build",
    "coverage is measured by Mergeward": r"coverage|diff-cover",
}
# `mergeward local` runs these steps with no sandbox.
_OUTSIDE_CHECKOUT = re.compile(r"(^|[\s=>\"'])(~|\$\{?HOME|/(etc|usr|opt|var|home)/|--global\b)")
_ONLY_PRINTS = re.compile(
    r"\[\[?|test|echo|printf|ls|pwd|env|printenv|which|cat|true|:|exit|df|nproc|uname|date|locale"
)
_SAYS_VERSION = ("node", "npm", "pnpm", "yarn", "ruby", "gem", "bundle", "php")  # to others, -v is verbose


def is_idle(command: str) -> bool:
    """Whether it only prints, as `node --version` does."""
    parts = [shell.words(each) for each in shell.simple_commands(command)]
    return ">" not in command and all(
        not words
        or _ONLY_PRINTS.fullmatch(words[0])
        or words[-1] in ("--version", "-V", "-VV")
        or (words[1:] == ["-v"] and words[0] in _SAYS_VERSION)
        for words in parts
    )


def why_skipped(command: str) -> str:
    for part in shell.simple_commands(command):
        words = python.unwrapped([word for word in shell.words(part) if not shell.ASSIGNMENT.fullmatch(word)])
        if reason := _by_program(words):
            return reason
    if UNKNOWN in command or re.search(r"\$\{?(GITHUB_(?!WORKSPACE)|\d)", command):
        return "it cannot be evaluated"
    if command.endswith("&"):
        return NEEDS_SERVER
    return CHANGES_MACHINE if _OUTSIDE_CHECKOUT.search(command) else ""


def _by_program(words: list[str]) -> str:
    names = [shell.program(word) for word in words if not word.startswith("-")]
    while names[1:] and names[0] in ("npx", "exec", "dlx"):
        del names[0]
    if not names:
        return ""
    if words[0] == "build":  # `python -m build`
        names[0] = "pyproject-build"
    if {"systemctl", "service", "playwright", "cypress"} & set(names[:3]):
        return NEEDS_SERVER
    if {"publish", "push", "upload", "deploy"} & set(names[1:3]):
        return UPLOAD
    if names[0] in ("npm", "pnpm", "yarn") and (names[1:2] == ["set"] or names[1:3] == ["config", "set"]):
        return CHANGES_MACHINE  # it writes to the home folder
    if names[0] == "git" and {"fetch", "clone", "pull", "checkout", "submodule"} & set(names[1:2]):
        return "the checkout is made by Mergeward"
    return next((reason for reason, programs in _REASONS.items() if re.fullmatch(programs, names[0])), "")
