"""What people do to the repositories, and the verdict that each head then deserves."""

import itertools
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.chaos.awkward import AWKWARD, PATHS, Awkward
from mergeward_demo.fake_github import FakeGitHub, FakeMergeGroup, FakePull, FakeRepository, Files

OVERALL, COVERAGE, CHECK = "mergeward", "mergeward / coverage", "mergeward / tidy"
TESTS = "mergeward / tests"
OPERATOR_FILES = {
    "checks/tidy.yaml": "name: Tidy\ndescription: No mess\ntargets: {regex: '.*'}\nscript: test ! -e mess\n"
}

# Each `def` line counts as run, and the other lines of src/NAME.py do if tests/NAME exists.
SUITE = r"""
test ! -e broken || exit 1
test ! -e tests/before.sh || . tests/before.sh
for file in src/*.py; do
  hits=$(test -e "tests/$(basename "$file" .py)" && echo 1 || echo 0)
  echo "SF:$file"
  awk -v hits="$hits" '{ print "DA:" NR "," (/^def / ? 1 : hits) }' "$file"
  echo end_of_record
done >lcov.info
"""
START = {
    ".mergeward.yml": "coverage:\n  command: sh tests/run.sh\n  reports: [lcov.info]\n",
    "tests/run.sh": SUITE,
    "src/start.py": "def start():\n    return 0\n",
    "tests/start": "",
}


@dataclass(frozen=True)
class Content:
    """What a pull request's head holds."""

    functions: int  # over 50 need several calls for their annotations
    tested: bool
    broken: bool
    messy: bool
    awkward: Awkward | None

    def files(self, name: str, stamp: int) -> Files:
        source = "".join(f"def {name}_{n}():\n    return {stamp} + {n}\n" for n in range(self.functions))
        flags = {f"tests/{name}": self.tested, "broken": self.broken, "mess": self.messy}
        awkward = self.awkward.files if self.awkward else {}
        return {
            f"src/{name}.py": source,
            **{path: "" if on else None for path, on in flags.items()},
            **{path: awkward.get(path) for path in PATHS},
        }

    @property
    def _passes_tests(self) -> bool:
        return not self.broken and not (self.awkward and self.awkward.stops_tests)

    @property
    def _measured(self) -> bool:
        return self._passes_tests and not (self.awkward and self.awkward.spoils_report)

    @property
    def conclusions(self) -> dict[str, str]:
        passes = {TESTS: self._passes_tests, COVERAGE: self.tested and self._measured, CHECK: not self.messy}
        passes[OVERALL] = all(passes.values())
        return {name: "success" if passed else "failure" for name, passed in passes.items()}

    @property
    def uncovered_lines(self) -> list[int]:
        return [] if self.tested or not self._measured else list(range(2, 2 * self.functions + 1, 2))


class People:
    def __init__(self, fake_github: FakeGitHub, repositories: int, seed: int, awkward: float = 0) -> None:
        self._awkward_share = awkward
        self.awkward_heads = 0
        self._random = random.Random(seed)
        self._stamps = itertools.count(1)
        self.repositories = [fake_github.create_repository(f"repo-{n}", START) for n in range(repositories)]
        for repository in self.repositories:
            repository.move("refs/heads/stable", repository.tip())
        self.contents: dict[FakePull, Content] = {}
        self.groups: dict[FakeMergeGroup, Content] = {}
        self.pushed: set[FakeRepository] = set()
        self.approved: set[str] = set()
        self.repeats: Counter[str] = Counter()  # by commit: how often a further run was asked for

    def act(self) -> None:
        """One seeded action. Buttons are pressed only if they are there by then."""
        on_pull: dict[Callable[[FakePull], object], int] = {
            self._push: 30,
            self._close_or_reopen: 10,
            self._rerun: 8,
            self._approve: 12,
            self._retarget: 4,
            self._enqueue: 4,
            self._delete_comment: 4,
            lambda pull: pull.retitle(f"Change {next(self._stamps)}"): 4,
            lambda pull: self._push_to_main(pull.repo): 6,
            lambda pull: self._open(): 18,
        }
        if len(self.contents) < len(self.repositories):
            self._open()
        else:
            [action] = self._random.choices(list(on_pull), list(on_pull.values()))
            action(self._random.choice(list(self.contents)))

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _content(self) -> Content:
        functions = 120 if self._chance(0.1) else self._random.randint(1, 3)
        [awkward] = self._random.choices(list(AWKWARD), list(AWKWARD.values()))
        flags = self._chance(0.6), self._chance(0.1), self._chance(0.15)
        return Content(functions, *flags, awkward if self._chance(self._awkward_share) else None)

    def _open(self) -> None:
        repository, content = self.repositories[len(self.contents) % len(self.repositories)], self._content()
        files = content.files(f"change_{len(repository.pulls) + 1}", next(self._stamps))
        self._record(repository.open_pull(files, fork=self._chance(0.15)), content)

    def _push(self, pull: FakePull) -> None:
        content, force = self._content(), self._chance(0.25)
        if pull.state == "open":
            pull.push(content.files(f"change_{pull.number}", next(self._stamps)), force=force)
            self._record(pull, content)

    def _record(self, pull: FakePull, content: Content) -> None:
        self.contents[pull] = content
        self.awkward_heads += bool(content.awkward)

    def _close_or_reopen(self, pull: FakePull) -> None:
        if pull.state == "open":
            pull.close()
        else:
            self.repeats[pull.sha] += 1
            pull.reopen()

    def _rerun(self, pull: FakePull) -> None:
        name = self._random.choice([OVERALL, TESTS, COVERAGE, CHECK, "the suite"])
        self.repeats[pull.sha] += 1
        if run := pull.repo.latest_runs(pull.sha).get(name):
            run.rerun()
        else:
            pull.repo.rerun_suite(pull.sha)

    def _approve(self, _: FakePull) -> None:
        forks = [pull for pull in self.contents if pull.fork and pull.state == "open"]
        share = self._random.random()
        if forks:
            pull = forks[int(share * len(forks))]
            run = pull.repo.latest_runs(pull.sha).get(OVERALL)
            if run and run.conclusion == "action_required":
                self.approved.add(pull.sha)
                self.repeats[pull.sha] += 1
                run.click()

    def _retarget(self, pull: FakePull) -> None:
        if pull.state == "open":
            self.repeats[pull.sha] += 1
            pull.retarget("stable" if pull.base == "main" else "main")

    def _enqueue(self, pull: FakePull) -> None:
        dissolve = self._chance(0.5)
        queued = any(
            group.repo is pull.repo and f"/pr-{pull.number}-" in group.branch for group in self.groups
        )
        if pull.state == "open" and not queued:
            group = pull.enqueue()
            self.repeats[group.sha] += 1  # the same merge may have been queued before
            if dissolve:
                group.destroy()
            else:
                self.groups[group] = self.contents[pull]

    def _delete_comment(self, pull: FakePull) -> None:
        for comment in pull.bot_comments:
            comment.delete()

    def _push_to_main(self, repository: FakeRepository) -> None:
        repository.push({"NEWS.md": f"{next(self._stamps)}\n"})
        self.pushed.add(repository)
