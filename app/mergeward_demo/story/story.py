"""An untested pull request fails, its tests arrive, it passes, and a fault in it goes unnoticed."""

import re
from collections.abc import Callable
from typing import TypeVar

from rich.console import Console
from rich.markdown import Markdown
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from mergeward_core.base.errors import MergewardError
from mergeward_demo.fake_github import FakeCheckRun, FakePull, FakeRepository
from mergeward_demo.launch import ServerProcess
from mergeward_demo.story import shop
from mergeward_demo.waiting import GaveUp, wait_for

T = TypeVar("T")

OVERALL, BRANCH, MUTATION = "mergeward", "mergeward (branch)", "mergeward / mutation"
INSTALL_TIMEOUT = 30  # seconds for the first run, which downloads pytest
MARKS = {"success": ("✓", "green"), "failure": ("✗", "red")}


class Story:
    def __init__(self, server: ServerProcess, console: Console) -> None:
        self.server, self.console = server, console

    def tell(self, *, offline: bool) -> None:
        """Raises unless the verdicts are the ones that the story is about."""
        self.step("acme/shop is a small Python package. Its main branch is measured first.")
        repo = self.server.fake_github.create_repository("shop", shop.START)
        if offline or not self._runs_unconfigured(repo):
            repo.push(shop.WITH_RESULTS, message="Measure with the standard library")
        self._show(repo, repo.tip(), BRANCH, "success")

        self.step("A pull request adds coupons, and no test.")
        pull = repo.open_pull(shop.UNTESTED, branch="coupons", title="Take coupons at checkout")
        self._show(repo, pull.sha, OVERALL, "failure")
        self._show_comment(pull)

        self.step("Its author pushes the tests.")
        pull.push(shop.TESTS)
        self._show(repo, pull.sha, OVERALL, "success")
        self._show_comment(pull)

        self.step("Every line is covered. Would the tests notice a fault? Mergeward now tries a few.")
        self._show(repo, pull.sha, MUTATION, "neutral")
        self._show_comment(pull, "Would the tests notice?")

    def step(self, words: str) -> None:
        self.console.print(Text(f"\n{words}", "bold"))

    def verdict(self, repo: FakeRepository, sha: str, name: str, timeout: float = 180) -> FakeCheckRun:
        def probe() -> FakeCheckRun | None:
            run = repo.latest_runs(sha).get(name)
            return run if run and run.status == "completed" else None

        return self.until(probe, f"the verdict on {sha[:7]} of {repo.full_name}", timeout)

    def until(self, probe: Callable[[], T | None], what: str, timeout: float = 180) -> T:
        def checked() -> T | None:
            self.server.check_alive()
            return probe()

        with self.console.status(f"Waiting for {what}"):
            return wait_for(checked, what, timeout)

    def _runs_unconfigured(self, repo: FakeRepository) -> bool:
        self.console.print("It has no configuration, so Mergeward finds the tests and installs pytest.")
        sha = repo.push({"README.md": "# Shop\n"}, message="Add a README")
        try:
            run = self.verdict(repo, sha, BRANCH, INSTALL_TIMEOUT)
            if run.conclusion == "success":
                return True
            cause = f"That failed ({run.title})"
        except GaveUp:
            cause = f"That took over {INSTALL_TIMEOUT} seconds"
        remedy = "as happens without a network. The sample now names a command that downloads nothing."
        self.console.print(Text(f"{cause}, {remedy}", "yellow"))
        return False

    def _show(self, repo: FakeRepository, sha: str, name: str, expected: str) -> None:
        overall = self.verdict(repo, sha, name)
        table = Table.grid(padding=(0, 2))
        for run in sorted(repo.latest_runs(sha).values(), key=lambda run: run.name):
            mark, colour = MARKS.get(run.conclusion or "", ("–", "dim"))
            table.add_row(Text(f"{mark} {run.name}", colour), Text(run.title))
        self.console.print(Padding(table, (0, 2), expand=False))
        if overall.conclusion != expected:
            raise MergewardError(f"The demo expected {expected}, and got this:\n{overall.summary}")

    def _show_comment(self, pull: FakePull, section: str = "") -> None:
        """With a `section`, only from that heading on."""
        wanted = f"#### {section}" if section else pull.sha[:7]
        comment = self.until(
            lambda: next((each for each in pull.bot_comments if wanted in each.body), None),
            "the comment",
        )
        body = comment.body[comment.body.index(wanted) :] if section else comment.body
        unfolded = re.sub(r"(?s)<details>.*?</details>|<!--.*?-->", "", body).strip()
        title = "The same comment, edited" if comment.edits else "The comment"
        self.console.print(Panel(Markdown(unfolded, hyperlinks=True), title=title, title_align="left"))
