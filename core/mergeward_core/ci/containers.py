"""The databases that a step starts with `docker run` or `docker compose up`, as services."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from mergeward_core.base.errors import ConfigError
from mergeward_core.ci import shell
from mergeward_core.ci.script import MAX_FILE, UNKNOWN, Script
from mergeward_core.policy.document import read_document
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import Table, strings, table
from mergeward_core.project.paths import join
from mergeward_core.results.plan import Service

DATABASE_IMAGE = re.compile(
    r"(?:[\w.-]++/)*+(postgres|postgis|pgvector|redis|valkey|mysql|mariadb)(:[\w.-]++)?"
)
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_MAX_ITEMS = 100


def published(ports: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """A port that would be chosen at random is the container's own."""
    pattern = r"(?:[\d.]+:)??(?:(\d{1,5}):)?(\d{1,5})(?:/tcp)?"
    found = (re.fullmatch(pattern, each[:40]) for each in ports[:_MAX_ITEMS])
    return tuple((int(each[1] or each[2]), int(each[2])) for each in found if each)


def started_by(words: Sequence[str], script: Script, layout: Layout) -> list[Service]:
    arguments = list(words[1:])
    if words[0] == "docker" and arguments[:1] == ["run"]:
        image = next(filter(DATABASE_IMAGE.fullmatch, reversed(arguments)), "")
        env = _pairs(shell.option_values(arguments, "-e", "--env"))
        ports = published(shell.option_values(arguments, "-p", "--publish"))
        return (
            [Service(image, script.source, image.partition(":")[0], tuple(env.items()), ports)]
            if image and ports
            else []
        )
    if words[0] in ("docker", "docker-compose") and "up" in arguments:
        return _composed(arguments, script, layout)
    return []


def _composed(arguments: list[str], script: Script, layout: Layout) -> list[Service]:
    names = shell.option_values(arguments, "-f", "--file")[:3]
    if not names and (usual := layout.first(script.folder, *_COMPOSE_FILES)):
        names = [usual, usual.replace(".", ".override.")]
    paths = [path for name in names if (path := join(script.folder, name)) in layout]
    declared: dict[str, Table] = {}
    for path in paths:
        with suppress(ConfigError):
            services = table(read_document(path, layout.tree.read(path), MAX_FILE).content, "services")
            declared |= {name: declared.get(name, {}) | table(each) for name, each in services.items()}
    dotenv = _pairs(layout.text(script.folder, ".env")[:MAX_FILE].splitlines())
    wanted = [word for word in arguments if word in declared] or list(declared)
    found = (
        _service(name, declared[name], paths[0], {**dotenv, **script.env}) for name in wanted[:_MAX_ITEMS]
    )
    return [each for each in found if DATABASE_IMAGE.fullmatch(each.image)]


def _service(name: str, written: Table, source: str, variables: Mapping[str, str]) -> Service:
    def filled(text: str) -> str:
        return shell.expand(re.sub(r"(\$\{\w++):?\?[^{}]*+\}", r"\1}", text), variables)

    listed = written.get("environment")
    pairs = (
        [f"{key}={each or ''}" for key, each in listed.items()]
        if isinstance(listed, dict)
        else strings(listed)
    )
    env = _pairs([filled(each) for each in pairs[:_MAX_ITEMS]])
    ports = published([filled(each) for each in strings(written.get("ports"))[:_MAX_ITEMS]])
    return Service(filled("".join(strings(written.get("image")))), source, name, tuple(env.items()), ports)


def _pairs(lines: Sequence[str]) -> dict[str, str]:
    found = (
        shell.ASSIGNMENT.fullmatch(line.strip()) for line in lines[: 10 * _MAX_ITEMS] if UNKNOWN not in line
    )
    return {each[1]: each[2].strip("\"'") for each in found if each}
