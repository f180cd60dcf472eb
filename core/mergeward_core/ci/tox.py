"""What a call of tox would install and run."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import islice, product
from typing import Any

from mergeward_core.ci import matrix, shell
from mergeward_core.ci.script import (
    MAX_FILE,
    MAX_TEXT,
    TEMP,
    UNKNOWN,
    WORKSPACE,
    Script,
    TooManyCommands,
    bounded,
    from_root,
)
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import Table, parse_ini, strings, table
from mergeward_core.project.paths import join

_MAX_NAMES = 500
_MAX_LINES = 200
_MAX_STEPS = 200_000  # lines, and the names in their conditions, for all the environments together
_CONDITION = re.compile(r"([\w!{}.-]++(?:,\s*+[\w!{}.-]++)*+):\s++(.*)")
_PYTHON = re.compile(r"(?:py|cpython)?3\.?(\d\d?)")
_CHECKS = re.compile(r"mypy|pyright|typ(e|ing)|lint|doc")
_ALIASES = {
    "set_env": "setenv",
    "change_dir": "changedir",
    "env_list": "envlist",
}


def python_of(name: str) -> str:
    """The version that an environment's name asks for, if any."""
    return next((f"3.{found[1]}" for part in name.split("-") if (found := _PYTHON.fullmatch(part))), "")


def _braces(text: str) -> list[str]:
    """`py3{11,12}-a, b` as three names."""
    names: list[str] = []
    for item in re.findall(r"(?:\{[^{}]*+\}|[^\s,{}])++", re.sub(r"#.*", "", bounded(text))):
        parts = re.split(r"\{([^{}]*+)\}", item)
        choices = [_alternatives(part) if at % 2 else [part] for at, part in enumerate(parts)]
        names += map("".join, islice(product(*choices), _MAX_NAMES - len(names)))
    return names


def _alternatives(listed: str) -> list[str]:
    if span := re.fullmatch(r"(\d\d?)-(\d\d?)", listed):
        return [str(number) for number in range(int(span[1]), int(span[2]) + 1)]
    return [each.strip() for each in listed.split(",")]


class Tox:
    def __init__(self, layout: Layout, folder: str) -> None:
        self.folder = folder
        self.path, self.sections = _sections(layout, folder)
        self.names = _braces(self.sections.get("tox", {}).get("envlist", ""))
        self.steps_left = _MAX_STEPS
        self._extras = cache(self._count_extras)
        self._named = {
            name: settings
            for header, settings in islice(self.sections.items(), _MAX_LINES)
            if header.startswith("testenv:")
            for name in _braces(header.removeprefix("testenv:"))
        }

    def choices(self, arguments: list[str], call: Script, python: str) -> list[list[str]]:
        """The environments that the call names, or else each that could stand for it, the best first."""
        named = shell.option_values(arguments, "-e") + [w[2:] for w in arguments if re.match(r"-e[^=]", w)]
        asked = ",".join(named) or call.env.get("TOXENV") or call.env.get("TOX_ENV", "")
        if asked and UNKNOWN not in asked and asked != "ALL":
            return [_braces(asked)[:10]]
        partly = [asked, *shell.option_values(arguments, "-f")]
        factors = {part for each in partly for part in each.split("-") if part and UNKNOWN not in part}
        names = [name for name in self.names if factors <= set(name.split("-"))] or self.names
        for options in self._chosen_by_variables(call.env):
            names = [name for name in names if any(each <= set(name.split("-")) for each in options)] or names
        wanted = python_of(".".join(python.split(".")[:2]))
        names = [name for name in names if not wanted or python_of(name) in (wanted, "")]

        def rank(name: str) -> tuple[bool, bool, float, int]:
            version = python_of(name)
            return (
                matrix.is_unusual(name) or bool(_CHECKS.search(name)),
                not version,
                matrix.version_rank("python", version),
                -self._extras(name),  # tests skip themselves where an optional dependency is missing
            )

        newest_first = names[::-1]
        return [[name] for name in [*sorted(newest_first, key=rank)[:8], "py"]]

    def _chosen_by_variables(self, env: Mapping[str, str]) -> Iterator[list[set[str]]]:
        """tox-gh-actions maps a variable's value to factors, one set of which an environment must have."""
        values = {name.lower(): value for name, value in env.items()}
        for variable, mapping in islice(self.sections.get("gh-actions:env", {}).items(), _MAX_LINES):
            for line in bounded(mapping).splitlines()[:_MAX_LINES]:
                value, _, factors = line.partition(":")
                if value.strip() == values.get(variable.lower()):
                    yield [set(each.split("-")) for each in _braces(factors)[:10]]

    def _count_extras(self, name: str) -> int:
        settings = self.sections.get("testenv", {}) | self._named.get(name, {})
        return len(_Values(self, name, set(name.split("-")), [], {}).lines(settings.get("extras", "")))

    def scripts(self, name: str, arguments: list[str], call: Script, python: str) -> Iterator[Script]:
        version = python_of(name) or python
        posargs = arguments[arguments.index("--") + 1 :] if "--" in arguments else []
        settings = self.sections.get("testenv", {}) | self._named.get(name, {})
        factors = {*name.split("-"), "linux", "py" + version.replace(".", "")}
        # tox gives all processes one seed, and pytest-xdist's workers may need that to collect alike.
        values = _Values(self, name, factors, posargs, {"PYTHONHASHSEED": "1", **call.env})
        for line in values.lines(settings.get("setenv", "")):
            variable, equals, value = line.partition("=")
            if equals:
                values.env[variable.strip()] = value.strip()
        start = Script("", f"{self.path}, environment {name}", self.folder, values.env)
        for line in values.lines(settings.get("deps", "")):
            requirement = re.sub(r"\s#.*", "", line).strip()
            listed = shell.split(requirement) if requirement.startswith("-") else [requirement]
            yield replace(start, text=shlex.join(["pip", "install", *listed]))
        for key, form in (("extras", ".[{}]"), ("dependency_groups", "--group={}")):
            for each in " ".join(values.lines(settings.get(key, ""))).replace(",", " ").split():
                yield replace(start, text=shlex.join(["pip", "install", form.format(each)]))
        moved = "".join(values.lines(settings.get("changedir", ""))[:1])
        if not moved.startswith(TEMP):
            start = replace(start, folder=from_root(self.folder, moved))
        for key in ("commands_pre", "commands"):
            for line in values.lines(settings.get(key, "")):
                yield replace(start, text=shlex.join(shell.split(line.lstrip("-! "))))


class _Values:
    """Applies one environment's conditions and substitutions."""

    def __init__(
        self, tox: Tox, name: str, factors: set[str], posargs: list[str], env: dict[str, str]
    ) -> None:
        self.tox, self.factors, self.posargs, self.env = tox, factors, posargs, env
        self.references_left = _MAX_LINES
        self.known = {
            "/": "/",
            ":": ":",
            "envname": name,
            "envpython": "python",
            "basepython": "python",
            "toxinidir": join(WORKSPACE, tox.folder),
            "toxroot": join(WORKSPACE, tox.folder),
            "envbindir": "bin",
            "envsitepackagesdir": UNKNOWN,
        } | dict.fromkeys(("envtmpdir", "envdir", "envlogdir", "toxworkdir", "workdir", "tempdir"), TEMP)

    def lines(self, setting: str) -> list[str]:
        found: list[str] = []
        for written in bounded(setting).replace("\\\n", " ").splitlines()[:_MAX_LINES]:
            line = written.strip()
            condition = _CONDITION.fullmatch(line)
            names = _braces(condition[1]) if condition else []
            self.tox.steps_left -= 1 + len(names) + len(line) // 20
            if self.tox.steps_left < 0:
                raise TooManyCommands
            if condition:
                line = condition[2] if any(map(self._holds, names)) else ""
            for _ in range(3):  # substitutions nest, as in {posargs:{toxinidir}/tests}
                line = bounded(re.sub(r"\{([^{}]++)\}", self._substitute, line, count=_MAX_LINES))
            found += [each.strip() for each in line.splitlines() if each.strip()[:1] not in ("", "#")]
        return found[:_MAX_LINES]

    def _holds(self, condition: str) -> bool:
        return all(
            (part.lstrip("!") in self.factors) != part.startswith("!") for part in condition.split("-")
        )

    def _substitute(self, found: re.Match[str]) -> str:
        kind, _, rest = found[1].partition(":")
        if kind == "posargs":
            return shlex.join(self.posargs) or rest
        if kind == "env":
            name, _, default = rest.partition(":")
            return self.env.get(name, default)
        if kind == "tty":
            return rest.partition(":")[2]
        if reference := re.fullmatch(r"\[([^\]]+)\](\w+)", found[1]):
            self.references_left -= 1
            key = _ALIASES.get(reference[2], reference[2])
            setting = self.tox.sections.get(reference[1], {}).get(key, "")
            return "\n".join(self.lines(setting))[:MAX_TEXT] if self.references_left > 0 else UNKNOWN
        return self.known.get(found[1].replace("_", ""), UNKNOWN)


def _sections(layout: Layout, folder: str) -> tuple[str, dict[str, dict[str, str]]]:
    """The settings as tox.ini would hold them, whichever file does."""
    for name in ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"):
        text = layout.text(folder, name)
        if len(text) > MAX_FILE:
            continue
        native = {}
        if name.endswith(".toml"):
            native = table(layout.toml(folder, name), *(("tool", "tox") if name != "tox.toml" else ()))
            text = "".join(strings(native.get("legacy_tox_ini")))
        sections = table(parse_ini(text)) if text or not native else _from_toml(native)
        if any(header.startswith("testenv") for header in sections):
            return join(folder, name), {
                header.replace("tox:tox", "tox"): {_ALIASES.get(key, key): each for key, each in own.items()}
                for header, own in sections.items()
            }
    return "", {}


def _from_toml(native: Table) -> dict[str, dict[str, str]]:
    tables = {"tox": native, "testenv": table(native, "env_run_base")}
    tables |= {f"testenv:{name}": table(each) for name, each in table(native, "env").items()}
    return {header: {key: _as_ini(key, each) for key, each in own.items()} for header, own in tables.items()}


def _as_ini(key: str, setting: Any) -> str:
    if key.startswith("commands") and isinstance(setting, list):
        return "\n".join(" ".join(map(_argument, each)) for each in setting if isinstance(each, list))
    if isinstance(setting, dict):
        return "\n".join(f"{name}={each}" for name, each in setting.items() if isinstance(each, str))
    return "\n".join(strings(setting))


def _argument(written: Any) -> str:
    if isinstance(written, str):
        return written if written.startswith("{posargs") else shlex.quote(written)
    if table(written).get("replace") == "posargs":
        return "{posargs:" + shlex.join(strings(written.get("default"))) + "}"
    return UNKNOWN
