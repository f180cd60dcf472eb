"""Plans and measures a repository in the real sandbox, as the server does."""

import itertools
from contextlib import contextmanager
from dataclasses import dataclass

from mergeward_checks.git import Repository
from mergeward_checks.process import Cancel
from mergeward_checks.suites import make_plan, measure
from mergeward_checks.suites.ecosystems.session import SuiteContext
from mergeward_checks.suites.measuring import RunOptions, install_suites
from mergeward_checks.workspace.host import Host
from mergeward_core.coverage.gate import judge
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.layout import Layout
from tests.support.repos import Repo
from tests.support.trees import MemoryTree


def plan_of(head, base=None, **policy):
    return make_plan(MemoryTree(head, "1" * 40), base and MemoryTree(base), CoveragePolicy(**policy))


def suites_of(files, **policy):
    return [(suite.ecosystem, suite.folder) for suite in plan_of(files, **policy).suites]


@dataclass
class Measured:
    measurement: Measurement
    result: CoverageResult
    log: str

    @property
    def problem(self):
        assert self.measurement.problem, self.log
        assert self.measurement.coverage is None
        return self.measurement.problem

    @property
    def cases(self):
        return [case for suite in self.measurement.suites for case in suite.cases]

    @property
    def commands(self):
        return self.log.count("\n$ ")

    @property
    def lines(self):
        """For each changed file that counts, its covered and its missing lines."""
        assert not self.result.problem, f"{self.result.problem}\n{self.log}"
        counted = [file for file in self.result.files if file.covered or file.missing]
        return {file.path: (list(file.covered), list(file.missing)) for file in counted}


class Bench:
    """Its repositories share one cache, so that packages are downloaded once."""

    def __init__(self, folder, tool_paths=(), *, sandboxed=True):
        self.folder = folder
        self.host = Host(folder / "data", tool_paths=tool_paths, sandboxed=sandboxed)
        self._numbers = itertools.count()

    def run(self, files, change=None, *, sonar=None, variables=None, **policy):
        repo = Repo(self.folder / f"repo-{next(self._numbers)}", files)
        repo.change(change or {})
        return self.judge(repo, sonar=sonar, variables=variables, **policy)

    @contextmanager
    def installed(self, files, variables=None, install_afresh=False, **settings):
        """The runner of the repository's one suite, and the log so far as a list."""
        repo = Repo(self.folder / f"repo-{next(self._numbers)}", files)
        log, policy, cancel = [], CoveragePolicy(**settings), Cancel()
        with self.host.mirror(1) as mirror, Repository(repo.root) as repository:
            head = repository.tree("main")
            mirror.fetch(repo.root.as_uri(), "", [head.sha], cancel)
            workspace = self.host.workspace(
                mirror, scope=None, cancel=cancel, log=log.append, variables=variables or {}
            )
            with workspace.open(head.sha) as workdir:
                suites = make_plan(head, None, policy).suites
                [planned] = install_suites(
                    SuiteContext(
                        workdir, Layout(head), policy.timeout, suites, install_afresh=install_afresh
                    ),
                    policy,
                )
                yield planned.runner, log

    def judge(self, repo, *, sonar=None, variables=None, **settings):
        log, policy, cancel = [], CoveragePolicy(**settings), Cancel()
        with self.host.mirror(1) as mirror, Repository(repo.root) as repository:
            change = repository.change(repository.resolve("main"), repository.resolve("feature"))
            mirror.fetch(repo.root.as_uri(), "", [change.head.sha], cancel)
            workspace = self.host.workspace(
                mirror, scope=None, cancel=cancel, log=log.append, variables=variables or {}
            )
            plan = make_plan(change.head, change.base, policy)
            measurement = measure(plan, workspace, change.head, policy, RunOptions(sonar))
            return Measured(measurement, judge(change, measurement, policy), "".join(log))
