"""The Linux jobs of the GitHub workflows that run for a pull request."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mergeward_core.base.errors import ConfigError
from mergeward_core.ci import matrix
from mergeward_core.ci.containers import published
from mergeward_core.ci.expressions import Complete, holds, substitute, value_of
from mergeward_core.ci.script import MAX_FILE, TEMP, UNKNOWN, WORKSPACE, Script
from mergeward_core.policy.document import read_document
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import Table, strings, table
from mergeward_core.project.paths import join
from mergeward_core.results.plan import Service, Toolchain

_FOLDER = ".github/workflows"
_MAX_WORKFLOWS = 100
_MAX_STEPS = 10_000  # in all the jobs and matrix entries together
_MAX_VARIABLES = 100
_MAX_DEPTH = 3  # of reusable workflows and composite actions
_ENTRIES_READ = 24  # of each matrix
_OTHER_MACHINE = re.compile(r"(?i)windows|macos|\bwin\b|\barm|-arm|aarch|s390|ppc")
_SETUP_ACTIONS = {
    "actions/setup-python": ("python", "python-version"),
    "astral-sh/setup-uv": ("python", "python-version"),
    "pdm-project/setup-pdm": ("python", "python-version"),
    "actions/setup-node": ("node", "node-version"),
    "pnpm/setup": ("node", "runtime"),
    "actions/setup-go": ("go", "go-version"),
    "actions/setup-java": ("java", "java-version"),
    "actions/setup-dotnet": ("dotnet", "dotnet-version"),
    "ruby/setup-ruby": ("ruby", "ruby-version"),
    "shivammathur/setup-php": ("php", "php-version"),
    "dtolnay/rust-toolchain": ("rust", "toolchain"),
    "actions-rust-lang/setup-rust-toolchain": ("rust", "toolchain"),
}
_IMAGE = re.compile(r"(?:.*/)?(python|node|golang|ruby|php|rust):(\d[\d.]*)")
_VERSION = re.compile(r"[v<>=^~ ]*\d[\d.x*<>=^~|, ]*|lts/[\w*-]+|stable")
_CONTEXTS = {
    "github": {
        "event_name": "pull_request",
        "workspace": WORKSPACE,
        "ref": "refs/pull/1/merge",
        "event": {"pull_request": {"draft": False}, "inputs": Complete(), "schedule": None},
    },
    "runner": {"os": "Linux", "arch": "X64", "temp": TEMP, "debug": None},
    "inputs": Complete(),
}


@dataclass
class WorkflowJob:
    """For one entry of its matrix."""

    source: str
    env: dict[str, str] = field(default_factory=dict)
    toolchains: dict[str, Toolchain] = field(default_factory=dict)
    services: list[Service] = field(default_factory=list)
    scripts: list[Script] = field(default_factory=list)
    is_unusual: bool = False  # it is optional, or tests a variant such as PyPy
    uses_artifacts: bool = False  # its steps work on what another job built
    checkout: str = ""  # the folder that it checks the repository out to


class Workflows:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.problems: list[str] = []
        self._documents: dict[str, Table] = {}
        self._steps_left = _MAX_STEPS

    def jobs(self) -> Iterator[WorkflowJob]:
        paths = [path for path in self.layout.below(_FOLDER, ".yml", ".yaml") if path.count("/") == 2]
        for path in paths[:_MAX_WORKFLOWS]:
            if _runs_for_pull_requests(self._read(path).get("on")):
                yield from self._jobs_of(path, Complete(), 0)
        if len(paths) > _MAX_WORKFLOWS or self._steps_left <= 0:
            self.problems.append(f"only {_MAX_WORKFLOWS} workflows and {_MAX_STEPS:,} steps are read")

    def _read(self, path: str) -> Table:
        if path not in self._documents:
            self._documents[path] = {}
            try:
                content = self.layout.tree.read(path) if path in self.layout else b""
                self._documents[path] = table(read_document(path, content, MAX_FILE).content)
            except ConfigError as error:
                self.problems.append(str(error))
        return self._documents[path]

    def _jobs_of(self, path: str, inputs: Table, depth: int) -> Iterator[WorkflowJob]:
        workflow = self._read(path)
        contexts = _CONTEXTS | {"inputs": _with_defaults(inputs, table(workflow, "on", "workflow_call"))}
        for name, written in table(workflow, "jobs").items():
            job = table(written)
            if self._steps_left <= 0 or holds(job.get("if"), contexts) is False:
                continue
            entries = matrix.entries(table(job, "strategy").get("matrix"), contexts)
            self._steps_left -= len(entries) // 4 + 1
            for entry in _on_linux(entries, job, contexts)[:_ENTRIES_READ]:
                scope = contexts | {"matrix": entry}
                called = _local(job.get("uses"))
                if called and depth < _MAX_DEPTH:
                    jobs = list(self._jobs_of(called, _texts(job.get("with"), scope), depth + 1))
                else:
                    jobs = self._job(f"{path}, job {name[:60]}", workflow, job, scope)
                unusual = (
                    matrix.is_variant(f"{path} {name}") or _is_unusual(entry) or _is_optional(job, scope)
                )
                yield from (replace(each, is_unusual=each.is_unusual or unusual) for each in jobs)

    def _job(self, source: str, workflow: Table, written: Table, contexts: Table) -> list[WorkflowJob]:
        job = WorkflowJob(source)
        container = written.get("container")
        for env in (workflow.get("env"), table(container).get("env"), written.get("env")):
            job.env |= _texts(env, contexts | {"env": job.env, "job": _ports(written)})
        contexts = contexts | {"env": job.env, "job": _ports(written)}
        image = value_of(table(container).get("image", container), contexts)
        if isinstance(image, str) and (found := _IMAGE.match(image)):
            tool = found[1].removesuffix("lang")
            job.toolchains[tool] = Toolchain(tool, found[2], source)
        elif image:
            job.is_unusual = True
        for host, service in list(table(written, "services").items())[:_MAX_VARIABLES]:
            _add_service(job, host, table(service), contexts)
        defaults = table(workflow, "defaults", "run") | table(written, "defaults", "run")
        self._add_steps(job, written.get("steps"), defaults, contexts, 0)
        return [job] if job.scripts else []

    def _add_steps(self, job: WorkflowJob, steps: Any, defaults: Table, contexts: Table, depth: int) -> None:
        for written in steps if isinstance(steps, list) else ():
            self._steps_left -= 1
            if self._steps_left < 0:
                job.scripts.clear()  # half a job would run half of its tests
                return
            step = defaults | table(written)
            own = _texts(step.get("env"), contexts)
            scope = contexts | {"env": contexts["env"] | own}
            runs = holds(step.get("if"), scope)
            if runs is False:
                continue
            if isinstance(step.get("run"), str):
                job.scripts.append(_script(job, step, scope, runs))
            elif isinstance(step.get("uses"), str):
                self._use(job, step["uses"], _texts(step.get("with"), scope), scope, depth)

    def _use(self, job: WorkflowJob, uses: str, inputs: Table, contexts: Table, depth: int) -> None:
        action, _, ref = uses.lower().partition("@")
        folder = _local(uses)
        name = folder and self.layout.first(folder, "action.yml", "action.yaml")
        own = self._read(join(folder, name)) if name and depth < _MAX_DEPTH else {}
        if steps := table(own, "runs").get("steps"):
            self._add_steps(job, steps, {}, contexts | {"inputs": _with_defaults(inputs, own)}, depth + 1)
        elif action in _SETUP_ACTIONS:
            tool, key = _SETUP_ACTIONS[action]
            version = inputs.get(key, ref if action.startswith("dtolnay/") else "")
            if file := inputs.get(f"{key}-file"):
                version = version or self.layout.text(join("", file))[:100]
            version = version.strip().rpartition("\n")[2].strip()  # the last of several is the default
            version = version.removeprefix(f"{tool}@")
            job.is_unusual |= matrix.is_unusual(version)
            if _VERSION.fullmatch(version):
                job.toolchains[tool] = Toolchain(tool, version, job.source)
        elif action == "actions/checkout" and inputs.get("repository", UNKNOWN) == UNKNOWN:
            job.checkout = join("", inputs.get("path", ""))
        elif not re.search(r"/cache|-cache|pnpm/action-setup", action):
            job.uses_artifacts |= action.endswith(("download-artifact", "/checkout"))
            job.scripts.append(Script(uses.partition("@")[0], job.source, skipped="an action"))


def _runs_for_pull_requests(on: Any) -> bool:
    events = on if isinstance(on, dict) else dict.fromkeys(strings(on))
    for name in {"pull_request", "pull_request_target"} & events.keys():
        if {"opened", "synchronize"} & set(strings(table(events, name).get("types", "opened"))):
            return True
    push = table(events, "push")
    branches = strings(push.get("branches", [] if "tags" in push else "*"))
    return "merge_group" in events or ("push" in events and bool({"*", "**"} & set(branches)))


def _on_linux(entries: list[Table], job: Table, contexts: Table) -> list[Table]:
    """The most ordinary first."""

    def machine(entry: Table) -> str:
        runs_on = job.get("runs-on") or list(table(job, "with").values())
        labels = strings(table(runs_on).get("labels", runs_on))[:10]
        return " ".join(substitute(label, contexts | {"matrix": entry}) for label in labels)

    def rank(entry: Table) -> tuple[bool, float]:
        tools = {"py": "python", "no": "node"}
        versions = ((tools[key[:2]], each) for key, each in entry.items() if key[:2] in tools)
        return _is_unusual(entry), sum(matrix.version_rank(tool, str(each)) for tool, each in versions)

    return sorted((entry for entry in entries if not _OTHER_MACHINE.search(machine(entry))), key=rank)


def _is_unusual(entry: Table) -> bool:
    return any(matrix.is_unusual(each[:100]) for each in entry.values() if isinstance(each, str))


def _is_optional(job: Table, contexts: Table) -> bool:
    may_fail = holds(job.get("continue-on-error", "false"), contexts)
    return bool(may_fail) or "label" in str(job.get("if", ""))


def _local(uses: Any) -> str:
    return join("", uses[2:]) if isinstance(uses, str) and uses.startswith(("./", "$/")) else ""


def _texts(written: Any, contexts: Mapping[str, Any]) -> dict[str, str]:
    pairs = list(table(written).items())[:_MAX_VARIABLES]
    return {name: substitute(each or "", contexts) for name, each in pairs if isinstance(each, str | None)}


def _with_defaults(given: Table, declaring: Table) -> Complete:
    defaults = {name: table(each).get("default") for name, each in table(declaring, "inputs").items()}
    return Complete(_texts(defaults, _CONTEXTS) | given)


def _ports(job: Table) -> Table:
    """The `job` context."""
    services = {
        name: {
            "ports": {str(inner): str(outer) for outer, inner in published(strings(table(each).get("ports")))}
        }
        for name, each in list(table(job, "services").items())[:_MAX_VARIABLES]
    }
    return {"services": services}


def _add_service(job: WorkflowJob, host: str, service: Table, contexts: Table) -> None:
    image = substitute("".join(strings(service.get("image"))), contexts)
    if UNKNOWN in image:
        job.scripts.append(Script(f"services: {host}", job.source, skipped="its image cannot be evaluated"))
    elif image:
        env = {
            name: each for name, each in _texts(service.get("env"), contexts).items() if UNKNOWN not in each
        }
        ports = [substitute(each, contexts) for each in strings(service.get("ports"))[:_MAX_VARIABLES]]
        job.services.append(Service(image, job.source, host, tuple(env.items()), published(ports)))


def _script(job: WorkflowJob, step: Table, contexts: Table, runs: bool | None) -> Script:
    folder = substitute("".join(strings(step.get("working-directory"))), contexts)
    folder = join("", folder.removeprefix(WORKSPACE).lstrip("/"))
    if job.checkout and (folder + "/").startswith(job.checkout + "/"):
        folder = folder[len(job.checkout) + 1 :]
    skipped = "" if runs else "its condition cannot be evaluated"
    if not re.match(r"(ba)?sh\b", substitute(str(step.get("shell") or "bash"), contexts)):
        skipped = "not a shell script"
    text, toolchains = substitute(step["run"], contexts), tuple(job.toolchains.values())
    return Script(text, job.source, folder, contexts["env"], skipped, toolchains=toolchains)
