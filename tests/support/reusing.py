"""Evaluates a repository's commits in the real sandbox, with a cache that is scoped as the server's is."""

from dataclasses import dataclass, replace
from pathlib import PurePath

from mergeward_checks.gates import Inputs, evaluate_together, plan_gates
from mergeward_checks.gates.cache import CacheHit
from mergeward_checks.gates.reports.suites import SuiteReports
from mergeward_checks.git import Repository
from mergeward_core.policy.load import read_policy
from mergeward_core.verdict import COVERAGE, QUALITY, TESTS
from tests.support.machine import Machine


class ScopedCache:
    def __init__(self, rows, scope, fork):
        self._rows, self._scope, self._fork = rows, scope, fork

    def get(self, key):
        for (subject, name, scope), content in reversed(self._rows.items()):
            if subject == key.subject and key.key in (None, name) and scope in ("", self._scope_of(key)):
                return CacheHit(1, content)
        return None

    def write(self, key, content):
        row = key.subject, key.key, self._scope_of(key)
        self._rows.pop(row, None)
        if content is not None:
            self._rows[row] = content

    def _scope_of(self, key):
        return (self._scope or "") if key.private or self._fork else ""


@dataclass
class Judged:
    results: dict  # by gate
    log: str
    cases: list  # each test's name and outcome

    @property
    def tests(self):
        return self.results[TESTS]

    @property
    def reused(self):
        """The folders of the suites that did not run."""
        return [suite.folder for suite in self.tests.suites if suite.reused_from]

    @property
    def verdict(self):
        """All that must be the same whether or not anything was reused."""
        found = {"cases": sorted(self.cases)}  # a runner's order varies
        if tests := self.results.get(TESTS):
            counts = [(each.folder, each.passed, each.failed, each.skipped) for each in tests.suites]
            found[TESTS] = tests.outcome, counts, [(each.name, each.label) for each in tests.failures]
        if coverage := self.results.get(COVERAGE):
            found[COVERAGE] = coverage.outcome, coverage.total, coverage.files
        if quality := self.results.get(QUALITY):
            found[QUALITY] = replace(quality, timings=(), notes=(), problems=())
        return found


class App(Machine):
    """Its pull requests are branches named after their scope, such as pr-1."""

    def __init__(self, folder, files, **options):
        super().__init__(folder, **options)
        self.rows = {}
        self.commit("main", {"README": None} | files)

    def commit(self, branch, files):
        """A PurePath makes a link, and an int sets a file's mode. A new branch starts at main."""
        repo = self.repo
        exists = repo.git("branch", "--list", branch)
        repo.git("checkout", "-q", *([branch] if exists else ["-b", branch, "main"]))
        for name, content in files.items():
            path = repo.root / name
            if isinstance(content, int):
                path.chmod(content)
                continue
            path.unlink(missing_ok=True)
            if isinstance(content, PurePath):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(content)
            elif content is not None:
                repo.write({name: content})
        sha = repo.commit({})
        repo.git("clean", "-qdf")  # folders that are now empty
        return sha

    def push(self, files=None, **options):
        if files is not None:
            self.commit("main", files)
        return self.judge("main", **options)

    def pull(self, files, branch="pr-1", **options):
        self.commit(branch, files)
        return self.judge(branch, **options)

    def judge(
        self, branch, *, fork=False, rerun=False, in_full=False, variables=None, kinds=(TESTS, COVERAGE)
    ):
        """With `in_full` it has no cache to read or write."""
        scope, start = None if branch == "main" else branch, len(self._log)
        cache = None if in_full else ScopedCache(self.rows, scope, fork)
        head, main = self.repo.git("rev-parse", branch, "main").split()
        with (
            self.workspace(scope, sha=main),
            self.workspace(scope, sha=head, fork=fork, variables=variables or {}) as (workspace, _),
            Repository(self.repo.root) as git,
        ):
            reports = SuiteReports(workspace, list((variables or {}).items()))
            policy = read_policy(git.tree(main))
            inputs = Inputs(git, head, scope and main, policy, reports, workspace, cache, rerun)
            gates = [each.gate for each in plan_gates(inputs, kinds)]
            evaluations = evaluate_together(gates, inputs)
        for evaluation in evaluations if cache else ():
            for write in evaluation.cache_writes:
                cache.write(*write)
        results = {gate.key: each.result for gate, each in zip(gates, evaluations, strict=True)}
        suites = (suite for evaluation in evaluations for suite in evaluation.test_cases)
        cases = [(each.suite.folder, case.name, case.outcome) for each in suites for case in each.cases]
        return Judged(results, "".join(self._log[start:]), cases)


def scripted(checks, policy=""):
    """A project that needs no toolchain. Its tests are a shell script, and its one source file is covered."""
    report = "printf 'SF:src/a.c\\nDA:1,1\\nend_of_record\\n' >lcov.info"
    return {
        ".mergeward.yml": f"coverage:\n  command: sh -e tests/run.sh\n  reports: [lcov.info]\n{policy}",
        "tests/run.sh": f"{checks}\n{report}\n",
        "src/a.c": "run();\n",
        "README.md": "A shop\n",
    }
