"""Sends a commit to SonarQube. Whatever goes wrong is a note, and never changes a verdict."""

import json
import re
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from mergeward_checks.provision.toolchains import provide_toolchains
from mergeward_checks.suites.ecosystems.session import SuiteContext
from mergeward_checks.workspace.extended import ExtendedWorkdir
from mergeward_checks.workspace.protocol import Command
from mergeward_core.coverage.formats import FORMATS
from mergeward_core.coverage.reports import Report
from mergeward_core.project.paths import inside, join
from mergeward_core.results.plan import Timing

_TIMEOUT = 1800  # its own, so that a slow server takes nothing from the tests' limit
# A format, a sign of the language in the report, and the property that takes it.
_PROPERTIES = (
    ("cobertura", rb'\.py"', "sonar.python.coverage.reportPaths"),
    ("lcov", rb"(?m)\.([cm]?[jt]sx?|vue)\r?$", "sonar.javascript.lcov.reportPaths"),
    ("lcov", rb"(?m)\.rs\r?$", "sonar.rust.lcov.reportPaths"),
    ("go", rb"\.go:", "sonar.go.coverage.reportPaths"),
    ("jacoco", rb"", "sonar.coverage.jacoco.xmlReportPaths"),
    ("clover", rb'\.php"', "sonar.php.coverage.reportPaths"),
)
_SETTINGS = "sonar-project.properties"
# The .NET scanner finds the sources itself, and other settings could send the token elsewhere.
_FOR_DOTNET = re.compile(r"sonar\.((\w+\.)?(ex|in)clusions|issue\.ignore\.[\w.]+|sourceEncoding)")
_START = 256 * 1024
_BUILT = "**/node_modules/**,**/.venv/**,**/target/**,**/build/**,**/dist/**"


@dataclass(frozen=True)
class Sonar:
    url: str
    token: str = field(repr=False)
    project_key: str
    branch: str = ""  # other than the default one

    @classmethod
    def of_branch(cls, url: str, token: str, repository: str, branch: str, default_branch: str) -> Self:
        return cls(url, token, repository.replace("/", "_"), "" if branch == default_branch else branch)


class Scan:
    """One analysis. Leaving it ends a .NET scan that began, however the tests went."""

    def __init__(self, sonar: Sonar, context: SuiteContext) -> None:
        self._sonar, self._context = sonar, context
        self._wraps_build = False
        self._began = False
        self._own_settings = _read_settings(context.layout.text(_SETTINGS))
        self._workdir, self._jdk = _with_toolchains(context)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._began:
            self._analyse(["dotnet", "sonarscanner", "end"])

    def begin_dotnet(self, reports: Sequence[Report]) -> None:
        """C# is analysed only during its build. That scanner analyses the other languages too."""
        if self._wraps_build:
            return
        self._wraps_build = True
        opencover = f"{self._context.workdir.scratch.path}/dotnet-*/*/*/coverage.opencover.xml"
        opencover += ",**/coverage.opencover.xml"  # from `coverage.command`
        own = {name: value for name, value in self._own_settings.items() if _FOR_DOTNET.fullmatch(name)}
        properties = own | self._properties(reports)
        properties |= {f"sonar.{language}.opencover.reportsPaths": opencover for language in ("cs", "vbnet")}
        flags = [f"/d:{name}={value}" for name, value in properties.items()]
        # That scanner refuses to end where it finds this file, so its settings go on the command line.
        self._context.workdir.checkout.remove(_SETTINGS)
        self._began = self._run(["dotnet", "sonarscanner", "begin", f"/k:{self._key()}", *flags])

    def send(self, reports: Sequence[Report]) -> None:
        if self._wraps_build:
            return
        if not self._context.workdir.has("sonar-scanner"):
            self._context.notes.append("SonarQube was not updated: `sonar-scanner` is not on the PATH.")
            return
        defaults = {"sonar.exclusions": _BUILT}
        if any(report.format == "jacoco" for report in reports) or self._context.layout.ending(".java"):
            defaults["sonar.java.binaries"] = "."
            defaults |= {"sonar.java.jdkHome": self._jdk} if self._jdk else {}
        unset = {name: value for name, value in defaults.items() if not self._own(name)}
        properties = {"sonar.projectKey": self._key()} | unset | self._properties(reports)
        self._analyse(["sonar-scanner", *(f"-D{name}={value}" for name, value in properties.items())])

    def _own(self, name: str) -> str:
        return self._own_settings.get(name, "")

    def _key(self) -> str:
        """The Community edition keeps one branch for a project, so each other branch is a project too."""
        key = self._own("sonar.projectKey") or self._sonar.project_key
        branch = re.sub(r"[^A-Za-z0-9_.-]", "_", self._sonar.branch)
        return f"{key}:{branch}" if branch else key

    def _properties(self, reports: Sequence[Report]) -> dict[str, str]:
        """The address is always ours, so that no file of the repository sends the token elsewhere."""
        paths = defaultdict(list)
        for report in reports:
            with report.open() as stream:
                start = stream.read(_START)
            for format, sign, name in _PROPERTIES:
                if FORMATS[format].recognises(start) and re.search(sign, start):
                    paths[name].append(join(self._context.workdir.checkout.path, report.name))
        fixed = {"sonar.host.url": self._sonar.url, "sonar.scm.revision": self._context.layout.tree.sha}
        return fixed | {name: ",".join(found) for name, found in paths.items()}

    def _analyse(self, argv: Sequence[str]) -> None:
        if self._run(argv):
            self._context.notes.append("The analysis was sent to SonarQube.")

    def _run(self, argv: Sequence[str]) -> bool:
        token = self._sonar.token
        variables = {
            "SONAR_TOKEN": token,
            "SONARQUBE_SCANNER_PARAMS": json.dumps({"sonar.token": token}),  # all that the .NET scanner reads
            # The scanner runs the plug-ins in this folder, so it is one that no test could have filled.
            "SONAR_USER_HOME": f"{self._context.workdir.scratch.path}/sonar-{secrets.token_hex(8)}",
        }
        done = self._workdir.run(Command(argv, env=variables, timeout=_TIMEOUT, secrets=[token]))
        self._context.timings.append(Timing("SonarQube", done.seconds))
        if not done.ok:
            name = " ".join(word for word in argv[:3] if word[0] not in "-/")
            how = "timed out" if done.timed_out else f"exited with code {done.code}"
            lines = done.output.strip().splitlines()
            cause = next((line for line in lines if "ERROR" in line), lines[-1] if lines else "")
            self._context.notes.append(f"SonarQube was not updated: `{name}` {how}. {cause[:300]}".strip())
        return done.ok


def _with_toolchains(context: SuiteContext) -> tuple[ExtendedWorkdir, str]:
    """With the home of the project's JDK, which is kept apart since the scanner needs a Java of its own.

    The scanner has the token, so it gets neither the project's variables nor a folder that tests can write.
    """
    workdir, path = context.workdir, []
    env: dict[str, str] = {}
    jdk = ""
    for suite in sorted(context.suites, key=lambda suite: suite.ecosystem != "dotnet"):
        for toolchain in suite.needs.toolchains:
            provided = provide_toolchains(workdir, [toolchain], suite.folder)
            if toolchain.name == "java":
                jdk = jdk or provided.env.get("JAVA_HOME", "")
            else:
                env = provided.env | env
                path += provided.path
    scratch = workdir.scratch.path
    env = {name: value for name, value in env.items() if not inside(value, scratch)}
    return ExtendedWorkdir(workdir, env, [each for each in path if not inside(each, scratch)]), jdk


def _read_settings(text: str) -> dict[str, str]:
    joined = re.sub(r"\\\n[ \t]*", "", text)
    return {name: value.strip() for name, value in re.findall(r"(?m)^[ \t]*([\w.]+)[ \t]*[=:](.*)", joined)}
