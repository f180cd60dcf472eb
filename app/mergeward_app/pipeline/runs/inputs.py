"""Builds the gates' `Inputs` on the server."""

import secrets
from collections.abc import Callable

from mergeward_app.config.settings import Settings
from mergeward_app.pipeline.runs.cache import StoredCache
from mergeward_app.pipeline.runs.checkout import Checkout
from mergeward_app.pipeline.runs.history import StoredHistory
from mergeward_app.pipeline.runs.uploads.choice import awaited_names
from mergeward_app.pipeline.runs.uploads.source import StoredUploads
from mergeward_app.store.runs import Run
from mergeward_checks.gates import Inputs
from mergeward_checks.gates.inputs import Reports
from mergeward_checks.gates.reports.suites import SuiteReports
from mergeward_checks.gates.reports.uploaded import UploadedReports
from mergeward_checks.suites.sonar import Sonar
from mergeward_core.policy.model import Policy


def inputs_of(
    run: Run, checkout: Checkout, settings: Settings, log: Callable[[str], None] = lambda text: None
) -> Inputs:
    """The run has its policy and base. The caller adds the org checks."""
    sonar, withheld = _sonar(run, checkout, settings)
    db, workspace = checkout.fetcher.db, checkout.workspace(run.scope, log, fork=run.fork, withheld=withheld)
    reports: Reports
    if names := awaited_names(run):
        deadline = run.created_at + settings.upload_deadline
        reports = UploadedReports(names, StoredUploads(db, checkout, run, names, deadline))
    else:
        reports = SuiteReports(workspace, checkout.variable_digests, sonar=sonar)
    return Inputs(
        checkout.git,
        run.head_sha,
        None if run.kind == "push" else run.base_sha,
        run.policy or Policy(),
        reports,
        workspace,
        StoredCache(db, checkout, run),
        with_excerpts=True,
        repository_name=checkout.repository.full_name,
        history=StoredHistory(checkout, run, settings.public_url),
    )


def _sonar(run: Run, checkout: Checkout, settings: Settings) -> tuple[Sonar | None, dict[str, str]]:
    """It holds a placeholder, and comes with the token for that.

    Never for a pull request: its code would see the token, and its scan would replace the branch's.
    """
    if run.kind != "push" or not settings.sonar_url or not settings.sonar_token:
        return None, {}
    repository, placeholder = checkout.repository, secrets.token_hex(16)
    sonar = Sonar.of_branch(
        settings.sonar_url, placeholder, repository.full_name, run.branch, repository.default_branch
    )
    return sonar, {placeholder: settings.sonar_token.get_secret_value()}
