"""npm, pnpm and yarn: which one a package uses, where it installs, and how."""

import posixpath
import re
import shlex
from dataclasses import dataclass
from typing import Any

from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import strings, table
from mergeward_core.project.paths import join, matches, relative, upward

MANIFEST = "package.json"
LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_QUIET = ["--no-audit", "--no-fund"]
# By default a request is retried for 70 s before a stale answer from the cache is used. With no network,
# that wait comes again at each level of the dependency tree.
_QUICK_RETRIES = {
    f"{manager}_config_fetch_retry_{limit}": milliseconds
    for manager in ("npm", "pnpm")
    for limit, milliseconds in (("mintimeout", "1000"), ("maxtimeout", "2000"))
}
# Renamed into place, so that a job that is ended leaves no half-made tool for the next.
_WITH_TOOL = """folder=$1 package=$2 ignore_scripts=$3
shift 3
if ! test -d "$folder"; then
  mkdir -p "$(dirname "$folder")" && part=$(mktemp -d "$folder.XXXXXX") &&
  npm install --prefix "$part" --no-audit --no-fund --prefer-offline --fetch-retry-mintimeout=1000 \\
    --fetch-retry-maxtimeout=2000 --ignore-scripts="$ignore_scripts" "$package" || { rm -rf "$part"; exit 1; }
  test -d "$folder" || mv "$part" "$folder"
fi
PATH="$folder/node_modules/.bin:$PATH" exec "$@"
"""
_VARIABLES = {
    "HUSKY": "0",
    "npm_config_update_notifier": "false",
    "YARN_NODE_LINKER": "node-modules",  # Plug'n'Play hides the runners, and the sources from c8
    "YARN_ENABLE_TELEMETRY": "0",
    "CYPRESS_INSTALL_BINARY": "0",
}


@dataclass(frozen=True)
class Manager:
    name: str
    root: str  # the workspace's folder, else the package's own
    locked: bool
    version: str = ""

    @property
    def is_berry(self) -> bool:
        return self.name == "yarn" and self.version.partition(".")[0] != "1"


def dependencies_of(package: dict[str, Any]) -> set[str]:
    kinds = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
    return {name for kind in kinds for name in table(package, kind)}


def manager_of(layout: Layout, folder: str) -> Manager:
    root = next((outer for outer in upward(folder) if is_listed_member(layout, folder, outer)), folder)
    declared = re.match(
        r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(layout.json(root, MANIFEST).get("packageManager"))
    )
    lock = layout.first(root, *(file for file, name in LOCKS.items() if not declared or name == declared[1]))
    if declared:
        return Manager(declared[1], root, bool(lock), declared[2])
    name = LOCKS[lock] if lock else "pnpm" if join(root, "pnpm-workspace.yaml") in layout else "npm"
    if name == "npm":
        return Manager(name, root, bool(lock))
    return Manager(name, root, bool(lock), _version_that_reads(name, layout.text(root, lock) if lock else ""))


def _version_that_reads(name: str, lock: str) -> str:
    if name == "yarn":
        berry = re.search(r"^__metadata:\n +version: (\d+)", lock, re.MULTILINE)
        return "1" if not berry else "3" if int(berry[1]) < 7 else "4"
    written = re.search(r"^lockfileVersion: ['\"]?(\d+)", lock, re.MULTILINE)
    return {"5": "7", "6": "8"}.get(written[1] if written else "", "10")


def is_listed_member(layout: Layout, folder: str, outer: str) -> bool:
    declared = layout.json(outer, MANIFEST).get("workspaces")
    listing = table(declared) or layout.yaml(outer, "pnpm-workspace.yaml")
    patterns = strings(declared) or strings(listing.get("packages"))
    name = relative(folder, outer)
    left_out = any(matches(name, pattern[1:]) for pattern in patterns if pattern.startswith("!"))
    return any(matches(name, pattern) for pattern in patterns) and not left_out


def packages_of(layout: Layout, manager: Manager) -> list[str]:
    """The root, and then its workspace's members."""
    below = (posixpath.dirname(path) for path in layout.below(manager.root, "/" + MANIFEST))
    members = (folder for folder in below if folder != manager.root and "node_modules" not in folder)
    return [manager.root, *(folder for folder in members if is_listed_member(layout, folder, manager.root))]


def tool_folder(session: SuiteSession, package: str) -> str:
    return f"{session.workdir.cache}/node-tools/{package.replace('/', '-')}"


def with_tool(session: SuiteSession, package: str, *command: str) -> tuple[list[str], str]:
    """A command that first installs the package in the cache if need be, and the folder of its programs."""
    folder = tool_folder(session, package)
    # From version 12, pnpm's install script puts its native program in place.
    ignore_scripts = "false" if package.startswith("pnpm@") else "true"
    argv = [*session.script("with-tool", _WITH_TOOL), folder, package, ignore_scripts, *(command or ["true"])]
    return argv, f"{folder}/node_modules/.bin"


def prepare(session: SuiteSession, manager: Manager) -> None:
    """The manager is fetched in the version that the project uses, whatever the machine has."""
    for program in ("node", "npm"):
        session.require(program, "Install Node.js with npm.")
    session.env |= _VARIABLES | {"PUPPETEER_CACHE_DIR": f"{session.workdir.cache}/puppeteer"}
    if manager.name == "pnpm":
        cache = session.workdir.cache
        for prefix in ("npm_config", "pnpm_config"):
            session.env |= {
                f"{prefix}_store_dir": f"{cache}/pnpm",
                f"{prefix}_cache_dir": f"{cache}/pnpm-metadata",
            }
            session.env[f"{prefix}_package_import_method"] = "clone-or-copy"
    if manager.name != "npm":
        package = "@yarnpkg/cli-dist" if manager.is_berry else manager.name
        argv, programs = with_tool(session, f"{package}@{manager.version}")
        if programs not in session.context.done:
            session.install(argv)
            session.context.done.add(programs)
        session.path.append(programs)


def offer_yarn(session: SuiteSession) -> None:
    """GitHub's runners have Yarn 1, so scripts and Lerna call it undeclared. It is fetched at first use."""
    argv, _ = with_tool(session, "yarn@1", "yarn")
    script = f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n'
    session.workdir.scratch.write(f"{session.name}/bin/yarn", script.encode(), executable=True)
    session.path.append(session.scratch("bin"))


def install(session: SuiteSession, manager: Manager) -> None:
    if manager.name == "npm":
        argv = ["npm", "ci", "--prefer-offline", *_QUIET] if manager.locked else ["npm", "install", *_QUIET]
        session.install(argv, [*argv, "--legacy-peer-deps"], cwd=manager.root, env=_QUICK_RETRIES)
    elif manager.is_berry:
        session.install(
            ["yarn", "install", "--immutable" if manager.locked else "--no-immutable"], cwd=manager.root
        )
    else:
        frozen = ["--frozen-lockfile", "--prefer-offline"] if manager.locked else []
        session.install([manager.name, "install", *frozen], cwd=manager.root, env=_QUICK_RETRIES)


def add(session: SuiteSession, manager: Manager, folder: str, package: str) -> None:
    """Beside the project's own dependencies, for a plug-in that must find them."""
    if manager.name == "npm":
        argv = ["npm", "install", "--save-dev", *_QUIET, package]
        session.install(argv, [*argv, "--legacy-peer-deps"], cwd=folder, env=_QUICK_RETRIES)
        return
    anywhere = ["--ignore-workspace-root-check"] if not manager.is_berry else []
    session.install([manager.name, "add", "-D", *anywhere, package], cwd=folder, env=_QUICK_RETRIES)
