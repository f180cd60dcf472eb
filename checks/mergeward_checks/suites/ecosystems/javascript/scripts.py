"""Takes a package's `test` script apart, so that coverage can be asked of the runner itself.

A step is judged by its program, never by its script's name. The project's coverage wrappers are removed.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice, takewhile

from mergeward_core.project.paths import matches

_WORD = re.compile(r"""&&|\|\|?|;|\d?>&?\d?|&|(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\&|;>])+""")
_OPERATOR = re.compile(r"\|\|?|\d?>&?\d?|&")
_COMPOUND = re.compile(r"(^|[;&|]\s*)(\(|\{|if |for |while |case )|\$\(|`")
_LAUNCHER = re.compile(r"\w+=.*|cross-env|env|npx|bunx|exec|--no-install|--yes|-y|--")
MANAGERS = ("npm", "pnpm", "yarn", "bun")
_UPLOADS = ("codecov", "coveralls", "codacy-coverage", "codeclimate-test-reporter")
# The quality gate runs ESLint. An audit asks about today's advisories, and not about the change.
_DROPPED = ("eslint", "aud", *_UPLOADS)
# These run as written. They are listed so that no coverage is expected of them.
_CHECKS = re.compile(
    r".*lint.*|xo|(semi|ts-)?standard|prettier|oxfmt|dprint|biome|jshint|jscs|tsd|tstyche|flow|attw|knip|size-limit"
    r"|vue-tsc|svelte-check|remark|cspell|depcheck|dependency-check|exit"
)
_TESTS_OF_OTHERS = re.compile(r"test|cov|spec|unit")
_BUILD_SCRIPTS = re.compile(r"(pre)?(build|compile|clean|generate|prepare|prepublish|prepack)")
_BUILD_TOOLS = re.compile(r"tsc|rimraf|rm|mkdirp?|cp|shx|babel|rollup|webpack|tsup|esbuild|prisma|del(-cli)?")
_BROWSERS = re.compile(
    r"playwright|cypress|karma|ng|wdio|wtr|web-test-runner|testcafe|ember|vscode-test|airtap|zuul"
    r"|testling|mochify|tape-run|browser-run|phantomjs|electron(-mocha)?|bun|deno"
)
_DELEGATING = re.compile(
    r"(?s)(turbo|lerna|nx|rush|wsrun)( .*)?|(npm|pnpm|yarn|bun) (?!.* -- )(.* )?"
    r"(workspaces?|--workspaces?|-ws?|-r|--recursive|--filter|-F|--prefix|-C|--cwd|--dir)([ =].*)?"
)
_TEST_PROGRAMS = re.compile(
    r"_?mocha|ts-mocha|ava|tape?|uvu|jasmine|qunit|node|tsx|ts-node|jest|vitest|npm|pnpm|yarn|npx|cross-env"
)
_MOST_STEPS = 200
_MOST_NESTED = 10


class Kind(StrEnum):
    JEST = "jest"
    VITEST = "vitest"
    MOCHA = "mocha"
    NODE = "node:test"
    OTHER = "the test script"
    BUILD = "build"  # prepares for the tests
    CHECK = "check"  # such as a type check: it must pass, and runs none of the source
    DROPPED = "dropped"
    SHELL = "shell"  # `cd` or `export`: it holds for the steps after it
    UNSUPPORTED = "unsupported"  # needs a browser or another runtime
    DELEGATED = "delegated"  # runs other packages' tests, which are suites of their own


SELF_MEASURING = (Kind.JEST, Kind.VITEST)
RUNNERS = (*SELF_MEASURING, Kind.MOCHA, Kind.NODE)
TESTING = (*RUNNERS, Kind.OTHER)


@dataclass(frozen=True)
class Step:
    kind: Kind
    words: tuple[str, ...]  # as written, with their quotes
    runner_at: int = 0  # where the runner's own arguments start
    tail: tuple[str, ...] = ()  # a pipe or redirection

    def __str__(self) -> str:
        return " ".join(self.words + self.tail)


_NOTHING = Step(Kind.DROPPED, ())


def steps_of(scripts: Mapping[str, str], name: str) -> list[Step]:
    return _bounded(_script(scripts, name, (), ()), f"npm run {name}")


def steps_of_command(scripts: Mapping[str, str], text: str) -> list[Step]:
    """Of one command of a workflow."""
    return _bounded(_command(scripts, _WORD.findall(text), ()), text)


def variables_of(step: Step) -> dict[str, str]:
    """Those that it gives the programs that it starts, where their values are literal."""
    pairs = (word.partition("=") for word in takewhile(_LAUNCHER.fullmatch, step.words))
    found = {name: value.strip("\"'") for name, equals, value in pairs if equals and "$" not in value}
    forces_colour = "pnpm" in step.words and not {"--color", "--color=always"}.isdisjoint(step.words)
    return found | ({"FORCE_COLOR": "1"} if forces_colour else {})


def _bounded(steps: Iterator[Step], whole: str) -> list[Step]:
    """What is too long to take apart runs whole."""
    try:
        found = list(islice(steps, _MOST_STEPS + 1))
    except RecursionError:  # launchers that launch launchers
        return [Step(Kind.OTHER, (whole,))]
    if len(found) > _MOST_STEPS:
        return [Step(Kind.OTHER, (whole,))]
    return [step for step in found if step.words]


def _script(
    scripts: Mapping[str, str], name: str, more: Sequence[str], seen: tuple[str, ...]
) -> Iterator[Step]:
    if name not in scripts:
        return
    yield _NOTHING  # so that scripts which only call each other count towards the limit
    if name in seen:
        return
    if len(seen) > _MOST_NESTED:
        yield Step(Kind.OTHER, ("npm", "run", name))
        return
    for step in _script(scripts, f"pre{name}", (), (*seen, name)):
        yield replace(step, kind=Kind.BUILD) if step.kind is Kind.OTHER else step
    text = " ".join([scripts[name], *more])
    moved = False
    if _COMPOUND.search(text):
        yield Step(Kind.OTHER, (text,))
    else:
        for command in _commands(text):
            for step in _command({} if moved else scripts, command, (*seen, name)):
                moved |= step.words[:1] == ("cd",)
                yield step
    if moved:
        yield Step(Kind.SHELL, ("cd", '"$INIT_CWD"'))
    for step in _script(scripts, f"post{name}", (), (*seen, name)):
        yield replace(step, kind=Kind.CHECK) if step.kind is Kind.OTHER else step


def _commands(text: str) -> Iterator[list[str]]:
    command: list[str] = []
    for word in [*_WORD.findall(text), ";"]:
        if word not in ("&&", ";"):
            command.append(word)
        elif command:
            yield command
            command = []


def _command(scripts: Mapping[str, str], command: Sequence[str], seen: tuple[str, ...]) -> Iterator[Step]:
    words = tuple(takewhile(lambda word: not _OPERATOR.fullmatch(word), command))
    tail = tuple(command[len(words) :])
    lead = tuple(takewhile(_LAUNCHER.fullmatch, words))
    rest = words[len(lead) :]
    if not rest:
        return
    program = _program(rest[0])
    uploads = any(_program(word) in _UPLOADS for word in tail)
    if program in ("nyc", "c8", "istanbul"):
        yield from _command(scripts, [*lead, *_unwrapped(rest[1:]), *(() if uploads else tail)], seen)
    elif program == "borp":  # its own coverage would take V8's counts, and then delete them
        kept = (word for word in words if word not in ("-C", "--coverage", "--check-coverage"))
        yield Step(Kind.OTHER, tuple(kept), tail=tail)
    elif _DELEGATING.fullmatch(" ".join(rest)) or (
        program in MANAGERS and not scripts and _runs(rest, "test")
    ):
        tests = any(_TESTS_OF_OTHERS.search(word) for word in rest if not word.startswith(("-", "@")))
        yield Step(Kind.DELEGATED if tests else Kind.BUILD, words)
    elif (called := _called(scripts, program, rest[1:])) is not None:
        variables = tuple(word for word in lead if "=" in word)
        for name, more in called:
            if _BUILD_SCRIPTS.match(name):
                yield Step(Kind.BUILD, (*variables, program if program in MANAGERS else "npm", "run", name))
            else:
                hooks = (f"pre{name}", f"post{name}") if "--ignore-scripts" in rest else ()
                own = {key: text for key, text in scripts.items() if key not in hooks} if hooks else scripts
                yield from (_with(variables, step) for step in _script(own, name, more, seen))
    elif program in _DROPPED or "audit" in rest[1:3] or (uploads and program == "cat"):
        yield Step(Kind.DROPPED, words)
    elif program in MANAGERS[:3]:
        yield from _through_manager(scripts, lead, rest, tail, seen)
    elif tail or program not in ("echo", "true", ":"):
        kind, at = _recognise(program, rest)
        yield Step(kind, words, len(lead) + at, () if uploads else tail)


def _runs(words: Sequence[str], name: str) -> bool:
    return any(word.startswith(name) for word in words[1:3])


def _through_manager(
    scripts: Mapping[str, str],
    lead: Sequence[str],
    rest: Sequence[str],
    tail: Sequence[str],
    seen: tuple[str, ...],
) -> Iterator[Step]:
    """`yarn jest` runs jest. Any other command of a manager, such as an install, runs as written."""
    inner = list(rest[2 if rest[1:2] in (("run",), ("exec",)) else 1 :])
    is_own = (
        not inner
        or not scripts
        or inner[0] in ("install", "i", "ci", "add", "pack", "rebuild", "ls", "dedupe")
    )
    if "--if-present" in rest or (rest[1:2] in (("test",), ("t",)) and scripts):
        return  # the script does not exist
    if is_own or inner[0].startswith("-") or (rest[0] == "npm" and rest[1] != "exec"):
        if (
            not scripts
            and inner
            and _recognise(_program(inner[0]), inner)[0] in (Kind.JEST, Kind.VITEST, Kind.MOCHA)
        ):
            yield from _command(scripts, [*lead, *inner, *tail], seen)
        else:
            yield Step(Kind.BUILD, (*lead, *rest), tail=tuple(tail))
    else:
        yield from _command(scripts, [*lead, *inner, *tail], seen)


def _with(variables: tuple[str, ...], step: Step) -> Step:
    if not step.words:
        return step
    return replace(step, words=variables + step.words, runner_at=step.runner_at + len(variables))


def _program(word: str) -> str:
    return re.sub(r"\.[cm]?js$", "", posixpath.basename(word.strip("\"'")))


def _unwrapped(arguments: Sequence[str]) -> list[str]:
    """The command that nyc, c8 or istanbul would run. Nothing where they only report."""
    if not arguments or arguments[0] in ("report", "check-coverage", "merge"):
        return []
    known = (at for at, word in enumerate(arguments) if _TEST_PROGRAMS.fullmatch(_program(word)))
    plain = (at for at, word in enumerate(arguments) if not word.startswith("-") and word != "cover")
    command = list(arguments[next(known, next(plain, len(arguments))) :])
    if arguments[0] == "cover" and "--" in command:  # istanbul's way to pass arguments on
        command.remove("--")
    return ["node", *command] if command and command[0].endswith(".js") else command


def _called(
    scripts: Mapping[str, str], program: str, arguments: Sequence[str]
) -> list[tuple[str, Sequence[str]]] | None:
    """The package's other scripts that a command runs, each with its arguments."""
    plain = [word.strip("\"'") for word in arguments if not word.startswith("-")]
    if program in ("run-s", "run-p", "npm-run-all"):
        patterns = [word.replace(":", "/") for word in plain]
        return [(name, ()) for each in patterns for name in scripts if matches(name.replace(":", "/"), each)]
    if program not in MANAGERS and not (program == "node" and "--run" in arguments):
        return None
    name = next((word for word in plain if word not in ("run", "run-script")), "")
    if name.startswith("/") and name.endswith("/"):  # pnpm run /^test:/
        return [(each, ()) for each in scripts if each.startswith(re.sub(r"^/\^?|(\.[*+])?\$?/$", "", name))]
    if name not in scripts or (program == "bun" and plain[0] == "test"):
        return None
    after = list(arguments[[word.strip("\"'") for word in arguments].index(name) + 1 :])
    if "--" in after:
        return [(name, after[after.index("--") + 1 :])]
    return [(name, [] if program == "npm" else after)]


def _recognise(program: str, words: Sequence[str]) -> tuple[Kind, int]:
    if program in ("cd", "export", "set", "unset"):
        return Kind.SHELL, 0
    if _BROWSERS.fullmatch(program) or {"karma", "playwright", "cypress"} & set(words[1:3]):
        return Kind.UNSUPPORTED, 0
    if _CHECKS.fullmatch(program) or "--noEmit" in words:
        return Kind.CHECK, 0
    if (
        program == "echo"
        or _BUILD_TOOLS.fullmatch(program)
        or list(words[1:2]) in (["build"], ["sync"], ["generate"])
    ):
        return Kind.BUILD, 0
    if re.fullmatch(r"react-scripts|craco|tsdx|dts|react-app-rewired", program) and "test" in words:
        return Kind.JEST, words.index("test") + 1
    for at, name in enumerate(map(_program, words), 1):
        if name in ("jest", "vitest", "mocha", "_mocha", "ts-mocha"):
            return Kind(name if name.endswith("est") else "mocha"), at
        if name in ("node", "tsx") and "--test" in words[at:]:
            return Kind.NODE, at
    return Kind.OTHER, 0
