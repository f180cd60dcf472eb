"""A few more repositories and real runs, so that each page has something to show."""

from mergeward_demo.fake_github import FakeRepository, Files
from mergeward_demo.launch import ServerProcess
from mergeward_demo.story import billing, marketplace, payments, shop
from mergeward_demo.story.story import BRANCH, OVERALL, Story

CONFIG = """\
operators: [maintainer]
repositories:
  - match: acme/billing
    branches: [stable]
"""
CHECKS = {
    "licence": """\
name: Licence
description: The repository has a licence file at its root.
targets: {regex: ".*"}
severity: warning
script: test -f LICENSE || { echo "$REPO_FULL_NAME has no LICENSE file."; exit 1; }
""",
    "no-env-files": """\
name: No .env files
description: Local settings and passwords stay out of the repository.
targets: {regex: ".*"}
script: |
  if git ls-files | grep -E '(^|/)[.]env$'; then
    echo "Remove it, and change every password in it."
    exit 1
  fi
""",
}


def fill(story: Story) -> None:
    server, fake_github = story.server, story.server.fake_github
    _configure(server)
    repo = fake_github.create_repository("billing", billing.START)
    for written, tested in ((2, 1), (3, 1), (3, 2), (4, 3), (5, 3), (6, 5), (6, 6)):
        _measure(story, repo, billing.release("billing", written, tested))
    for tested in (4, 5):
        _measure(story, repo, billing.release("billing", 6, tested), "stable")

    inventory = fake_github.create_repository("inventory", {**shop.SELF_CONTAINED, ".env": "DEBUG=1\n"})
    for written in (2, 3, 5):
        _measure(story, inventory, billing.release("inventory", written, 2))
    _measure(
        story, fake_github.create_repository("handbook", {}, private=False), {"README.md": "# Handbook\n"}
    )
    del inventory.roles["reader"]
    bank = fake_github.create_repository("payments", {})
    for files in payments.PUSHES:
        _measure(story, bank, files)
    market = fake_github.create_repository("marketplace", {})
    for files in marketplace.PUSHES:
        _measure(story, market, files)
    for pull in (
        market.open_pull(marketplace.ONE_WAY, branch="gifts", title="Wrap gifts"),
        market.open_pull(marketplace.FEWER_TESTS, branch="faster", title="Drop the slow payout tests"),
    ):
        story.verdict(market, pull.sha, OVERALL)

    urgent = repo.open_pull(billing.URGENT, branch="retry", title="Retry payments while the bank is down")
    for pull in (
        urgent,
        repo.open_pull(billing.WRONG, branch="francs", title="Round Swiss invoices to five centimes"),
        repo.open_pull({"README.md": "# Billing\n"}, fork=True, title="Add a README"),
        repo.open_pull(billing.REMINDERS, branch="late-fees", title="Charge a fee on late invoices"),
    ):
        story.verdict(repo, pull.sha, OVERALL)
    urgent.comment("/mergeward waive coverage Payments are failing now; the tests follow today")
    for slug in CHECKS:
        server.http.post(f"/api/checks/{slug}/run", headers={"Authorization": f"Bearer {server.api_token}"})
    repo.open_pull(billing.SLOW, branch="year-end", title="Test a whole year's books")


def _configure(server: ServerProcess) -> None:
    (server.data_dir / "config.yaml").write_text(CONFIG)
    (server.data_dir / "checks").mkdir()
    for slug, text in CHECKS.items():
        (server.data_dir / "checks" / f"{slug}.yaml").write_text(text)


def _measure(story: Story, repo: FakeRepository, files: Files, branch: str | None = None) -> None:
    """One at a time, since a newer push cancels the run before it."""
    story.verdict(repo, repo.push(files, branch), BRANCH)
