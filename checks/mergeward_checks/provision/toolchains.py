"""Puts the toolchains that a project names first on its commands' PATH."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from mergeward_checks.provision.catalog import TOOLS
from mergeward_checks.provision.finding import Finder, Found
from mergeward_checks.provision.versions import Wanted, parse_wanted, show
from mergeward_checks.workspace.extended import ExtendedWorkdir
from mergeward_checks.workspace.protocol import Command, Workdir
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.results.plan import Toolchain

POLICY_SOURCE = "tests.toolchains"
_GO_FETCHES_ITS_OWN = ">=1.21"
_LLVM = """rustc -vV | grep '^LLVM version'
own="$(rustc --print target-libdir)/../bin"
test -x "$own/llvm-cov" && echo "Its own tools: $own"
"${LLVM_COV:-llvm-cov}" --version 2>/dev/null | sed -n 's/.*LLVM version/llvm-cov/p'
"""


@dataclass
class Provided:
    """What commands need in order to find the toolchains."""

    env: dict[str, str] = field(default_factory=dict)
    path: list[str] = field(default_factory=list)
    programs: set[str] = field(default_factory=set)
    versions: dict[str, str] = field(default_factory=dict)  # of each, unless the machine's met a mere minimum
    notes: list[str] = field(default_factory=list)  # where the version is not the one that was named

    def over(self, workdir: Workdir) -> Workdir:
        return ExtendedWorkdir(workdir, self.env, self.path, self.programs)


def provide_toolchains(
    workdir: Workdir, toolchains: Sequence[Toolchain], folder: str, essential: str | None = None
) -> Provided:
    """Raises CannotEvaluate for the `essential` one and those of the policy, and has a note for any other."""
    provided = Provided()
    for toolchain in toolchains:
        try:
            _provide(workdir, toolchain, folder, provided)
        except CannotEvaluate as error:
            if toolchain.name == essential or toolchain.source == POLICY_SOURCE:
                raise
            provided.notes.append(error.problem.detail)
    if (essential == "rust" and workdir.has("cargo")) or any(each.name == "rust" for each in toolchains):
        _add_coverage_tools(workdir, folder, provided)
    return provided


def _provide(workdir: Workdir, toolchain: Toolchain, folder: str, provided: Provided) -> None:
    name, tool = toolchain.name, TOOLS[toolchain.name]
    finder = Finder(workdir, name, folder)
    named = f"{toolchain.source} asks for {tool.title} {toolchain.version}"
    text = re.sub(r"^1\.(?=8\b)", "", toolchain.version) if name == "java" else toolchain.version
    wanted, channel = parse_wanted(text), text.partition("-")[0]
    if name == "rust" and channel in ("nightly", "beta"):
        found = next((each for each in finder.on_machine if each.channel == channel), None)
        exact = text == channel or bool(found and (not found.home or text in found.home))
    elif wanted:
        found = finder.find(wanted)
        if not found and name == "go" and toolchain.source.endswith(("go.mod", "go.work")):
            found = finder.find(wanted := parse_wanted(_GO_FETCHES_ITS_OWN) or wanted)
        exact = bool(found and wanted.allows(found.version))
    elif toolchain.source == POLICY_SOURCE:
        found, exact = None, False
    else:
        provided.notes.append(
            f"{named}, which names no release that can be provided, so the machine's was used."
        )
        return
    if not (found or finder.packages or toolchain.source == POLICY_SOURCE):
        if name == "python":
            provided.notes.append(f"{named}, which the machine lacks, so uv chose the version.")
            return
        found = next((each for each in finder.on_machine if not each.home), None)
    if not found:
        detail = (
            f"{named}, which could not be had. {finder.why_not()} Install it on the machine that runs the "
            "tests, or choose another with `tests.toolchains` in .mergeward.yml."
        )
        output = finder.failure.output if finder.failure else ""
        raise CannotEvaluate(
            Problem(f"Missing toolchain: {tool.title} {toolchain.version}", detail, output=output)
        )
    if not exact:
        provided.notes.append(f"{named}, which could not be had, so {show(found.version)} was used.")
        if toolchain.source.endswith("global.json"):
            _allow_sdk(workdir, toolchain.source, show(found.version))
    if found.home or not (wanted and wanted.open_ended):
        provided.versions[name] = show(found.version)
    _use(workdir, name, found, provided)


def _use(workdir: Workdir, name: str, found: Found, provided: Provided) -> None:
    tool = TOOLS[name]
    if not found.home:
        return
    writable = f"{workdir.scratch.path}/global-{name}"
    provided.env |= {
        key: value.format(home=found.home, scratch=writable) for key, value in tool.variables.items()
    }
    if writable in provided.env.values():
        provided.path.append(f"{writable}/bin")
    provided.path.append(provided.env["DOTNET_ROOT"] if name == "dotnet" else f"{found.home}/bin")
    provided.programs.update(tool.programs)
    if name == "go":  # the channel's build looks for the channel's own compiler
        provided.env |= {"CC": "cc", "CXX": "c++", "CGO_ENABLED": str(int(workdir.has("cc")))}


def _allow_sdk(workdir: Workdir, global_json: str, version: str) -> None:
    """Or `dotnet` would refuse the SDK that stands in for the named one."""
    with workdir.checkout.open(global_json) as file:
        text = re.sub(
            rb'("sdk"[^}]{0,1000}"version"\s*:\s*")[^"]*', rb"\g<1>" + version.encode(), file.read(), count=1
        )
    workdir.checkout.write(global_json, text)


def _add_coverage_tools(workdir: Workdir, folder: str, provided: Provided) -> None:
    """Only the tools of rustc's own LLVM can read its profiles. The suite reports what is still missing."""
    if not workdir.has("cargo-llvm-cov") and (found := Finder(workdir, "cargo-llvm-cov").find(Wanted())):
        _use(workdir, "cargo-llvm-cov", found, provided)
    workdir.scratch.write("find-llvm", _LLVM.encode())
    said = provided.over(workdir).run(Command(["sh", f"{workdir.scratch.path}/find-llvm"], folder)).output
    major = re.search(r"LLVM version: (\d+)", said)
    if not major or f"llvm-cov {major[1]}." in said:
        return
    if own := re.search(r"Its own tools: (.+)", said):
        tools = own[1]
    elif found := Finder(workdir, "llvm").find(parse_wanted(major[1]) or Wanted()):
        tools = f"{found.home}/bin"
    else:
        return
    provided.env |= {"LLVM_COV": f"{tools}/llvm-cov", "LLVM_PROFDATA": f"{tools}/llvm-profdata"}
