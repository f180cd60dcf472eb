"""Reads Python's command lines: which run tests, and which install packages."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from mergeward_core.ci import shell
from mergeward_core.ci.script import UNKNOWN, from_root
from mergeward_core.project.layout import Layout

ALL = "*"  # every extra or group
_MANAGERS = ("uv", "poetry", "pipenv", "pdm", "pipx", "rye")
# Options of `uv run`, `coverage run` and `python` that take a value.
_VALUED = re.compile(
    r"--(with(-\w+)?|(only-|no-)?group|(no-)?extra|python(-preference)?|project|directory|package|from|spec"
    r"|resolution|env-file|index(-url)?|exclude-newer|source|omit|include|rcfile|data-file|context"
    r"|concurrency)|-[WX]"
)
_UNITTEST_RUNNERS = ("unittest", "nose2", "xmlrunner")
_HOLDS_TESTS = re.compile(r"(?m)^[ \t]++def test\w*+\(self\b")  # such a script runs only those
_STARTS_TESTS = re.compile(
    r"pytest\.(console_)?main\(|unittest\.main\(|TestRunner|DiscoverRunner|get_runner|\brun_tests\("
    r"|(execute_from_command_line|call_command)(?=[\s\S]{0,2000}?['\"]test['\"])"
    r"|['\"]test['\"](?=[\s\S]{0,2000}?execute_from_command_line)"
)
# Coverage, reports, shards and early stops are ours to decide.
_PYTEST_VALUED = re.compile(
    r"--(cov-(report|config|fail-under|context)|junit-?xml|html|splits|group|splitting-algorithm"
    r"|durations-path|shard-id|num-shards|test-group(-count)?|maxfail)"
)
_PYTEST_SWITCHES = re.compile(r"--(no-)?cov(-[\w-]+)?|-x|--exitfirst|--self-contained-html|--store-durations")
_FILTERS = ("-k", "-m", "--deselect", "--ignore", "--ignore-glob", "--tag", "--exclude-tag", "-o", "-c")


def unwrapped(words: Sequence[str]) -> list[str]:
    """The command that `uv run`, `coverage run`, `python -m` and the like would start."""
    rest = list(words)
    for _ in range(5):
        name = shell.program(rest[0]) if rest else ""
        if name in (*_MANAGERS, "coverage") and rest[1:2] == ["run"]:
            rest = _after_options(rest[2:], "-p" if name == "uv" else "")
        elif name == "uvx" or rest[:3] == ["uv", "tool", "run"]:
            rest = _after_options(rest[1 if name == "uvx" else 3 :], "-p")
        elif name in ("python", "xvfb-run") and "-c" not in rest[:2]:
            rest = _after_options(rest[1:], "")
    return rest


def after_manager(words: list[str]) -> list[str]:
    """What follows `uv run` or `poetry run` and its options."""
    return _after_options(words[2:], "-p")


def _after_options(words: list[str], also_valued: str) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        if re.fullmatch(r"-m\w[\w.]*", words[at]):
            return [words[at][2:], *words[at + 1 :]]
        at += 2 if _VALUED.fullmatch(words[at]) or words[at] == also_valued else 1
    return words[at:]


def test_command(words: Sequence[str], layout: Layout, folder: str) -> list[str] | None:
    """As arguments of `python`, without what measures or splits the run. None if it runs no tests."""
    command = unwrapped(words)
    if not command or {"--version", "--help", "--collect-only", "--co"} & set(command):
        return None
    name, arguments = shell.program(command[0]), command[1:]
    interpreter = _interpreter_options(list(words[: len(words) - len(command)]))
    if name in ("pytest", "py.test"):
        return [*interpreter, "-m", "pytest", *_without_ours(arguments)]
    if name in _UNITTEST_RUNNERS:
        return [*interpreter, "-m", name, *arguments]
    if name in ("django", "django-admin", "django-admin.py"):
        return [*interpreter, "-m", "django", *arguments] if arguments[:1] == ["test"] else None
    path = from_root(folder, command[0])
    if not path.endswith(".py") or path not in layout or name == "setup.py":
        return None
    text = layout.text(path)[:50_000]
    is_django = name == "manage.py" or "execute_from_command_line" in text
    starts = (is_django and arguments[:1] == ["test"]) or (name != "manage.py" and _STARTS_TESTS.search(text))
    return [*interpreter, command[0], *_without_ours(arguments)] if starts else None


def _interpreter_options(words: list[str]) -> list[str]:
    """Warnings as errors and development mode decide whether tests pass."""
    own = list(dropwhile(lambda word: shell.program(word) != "python", words))
    joined = re.sub(r"(-[WX])\0", r"\1", "\0".join(own)).split("\0")
    return [word for word in joined if re.fullmatch(r"-[WX].+|-bb?|-OO?", word)]


def _without_ours(arguments: list[str]) -> list[str]:
    kept, rest = [], arguments[::-1]
    while rest:
        word = rest.pop()
        name, equals, _ = word.partition("=")
        if _PYTEST_VALUED.fullmatch(name) or name == "--cov":
            if not equals and rest and not rest[-1].startswith("-"):
                rest.pop()
        elif not _PYTEST_SWITCHES.fullmatch(name):
            kept.append(word)
    return kept


def scope(command: Sequence[str], layout: Layout, folder: str) -> frozenset[str]:
    """The paths, labels and filters that narrow a test command. Empty where it runs all that it finds."""
    program, *own = list(dropwhile(lambda word: word.startswith("-"), command)) or [""]
    if _HOLDS_TESTS.search(layout.text(script := from_root(folder, program))):
        return frozenset([script])
    own = [
        part for word in own for part in ([word[:2], word[2:]] if re.match(r"-[km][^=]", word) else [word])
    ]
    filters = {f"{name} {value}" for name in _FILTERS for value in shell.option_values(own, name)}
    paths = set()
    for previous, word in zip(["", *own], own, strict=False):
        path = from_root(folder, word.partition("::")[0])
        if word.startswith("-") or previous in (*_FILTERS, "--settings", "--ds", "-p") or path == folder:
            continue
        if "*" in word or any(exists(layout, each) for each in (path, path.replace(".", "/"))):
            paths.add(path + "".join(word.partition("::")[1:]))
        elif "." in word and not previous.startswith("-"):
            paths.add(word)
    return frozenset(filters | paths)


def exists(layout: Layout, path: str) -> bool:
    return path in layout or bool(layout.below(path, ".py"))


def installs(words: Sequence[str], layout: Layout, folder: str) -> list[tuple[str, str]] | None:
    """Each `extra`, `group`, `file` or `requirement` that a command asks for. None if it is no install."""
    command = list(words) if shell.program(words[0]) in _MANAGERS else unwrapped(words)
    name = shell.program(command[0]) if command else ""
    if name == "uv" and command[1:2] == ["pip"]:
        name, command = "pip", command[1:]
    if name == "pip":
        return _pip(command[2:], layout, folder) if command[1:2] in (["install"], ["sync"]) else []
    if name in _MANAGERS:
        own = command[: len(command) - len(unwrapped(command))] if command[1:2] == ["run"] else command
        return _manager(name, own)
    is_setup = name == "setup.py" and bool({"install", "develop"} & set(command))
    return [] if is_setup or name in ("venv", "virtualenv", "ensurepip", "flit") else None


def _manager(name: str, words: list[str]) -> list[tuple[str, str]]:
    options = {
        "extra": ("--extra", "--extras", "-E"),
        "group": ("--group", "--only-group", "-G", *(["--with"] if name == "poetry" else [])),
    }
    found = [
        (kind, each)
        for kind, names in options.items()
        for value in shell.option_values(words, *names)
        for each in value.replace(",", " ").split()
    ]
    found += [(kind, ALL) for kind in options if f"--all-{kind}s" in words]
    if name == "uv" and words[1:2] == ["run"]:
        found += [("requirement", each) for each in shell.option_values(words, "--with")]
    return [each for each in found if _is_wanted(each[1])]


def _pip(arguments: list[str], layout: Layout, folder: str) -> list[tuple[str, str]]:
    arguments = [part for word in arguments for part in re.split(r"(?<=^-r)(?=[^=])", word)]
    files = (from_root(folder, each) for each in shell.option_values(arguments, "-r", "--requirement"))
    found = [("file", path) for path in files if path in layout and not path.endswith(".toml")]
    found += _manager("pip", arguments)
    valued = re.compile(
        r"-[rcfit]|--(group|extra|python|.*-(url|binary|dir|links|strategy)|requirement|constraint)"
    )
    for previous, word in zip(["", *arguments], arguments, strict=False):
        if local := re.fullmatch(r"(?:-e ?)?\./?\[([\w ,.-]+)\]", word):
            found += [("extra", each.strip()) for each in local[1].split(",")]
        elif re.fullmatch(r"[A-Za-z][^/@]*", word) and not valued.fullmatch(previous) and _is_wanted(word):
            found.append(("requirement", word))
    return found


def _is_wanted(requirement: str) -> bool:
    """Installers, task runners and uploaders are not needed to run the tests."""
    tools = (
        r"(?i)(pip|uv|poetry|pipenv|pdm|hatch|tox(-[\w-]+)?|nox|codecov|coveralls|virtualenv|twine)(?![\w-])"
    )
    return UNKNOWN not in requirement and not re.match(tools, requirement)
