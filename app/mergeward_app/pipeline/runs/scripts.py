"""Gives an org check's scripts their checkout, variables and token."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from mergeward_app.pipeline.runs.checkout import Checkout
from mergeward_app.store.runs import Run
from mergeward_checks.gates.inputs import ScriptSession


@dataclass(frozen=True)
class ScriptCommit:
    """Where a script runs."""

    branch: str
    sha: str
    scope: str | None = None  # of its download cache
    fork: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)  # beside those that every script gets

    @classmethod
    def head_of(cls, run: Run) -> "ScriptCommit":
        pull = {"BASE_SHA": run.base_sha, "HEAD_BRANCH": run.head_branch, "PR_NUMBER": str(run.number or "")}
        return cls(run.branch, run.head_sha, run.scope, run.fork, {} if run.kind == "push" else pull)

    @classmethod
    def base_of(cls, run: Run, *, observed: bool) -> "ScriptCommit":
        """Nothing that the pull request wrote, not even to its cache, decides whether it is checked."""
        scope = None if observed and run.kind != "merge_group" else f"base-of-{run.scope}"
        return cls(run.branch, run.base_sha, scope)


@dataclass(frozen=True)
class SandboxedScripts:
    """A `ScriptHost`, for the job's thread."""

    checkout: Checkout
    target_commit: ScriptCommit
    check_commit: ScriptCommit
    log: Callable[[str], None] = lambda text: None
    target_confirmed: bool = False
    on_confirmed: Callable[[], None] = lambda: None

    def open_for_target(self) -> contextlib.AbstractContextManager[ScriptSession]:
        return self._session(self.target_commit)

    def confirm_target(self) -> None:
        self.on_confirmed()

    def open_for_check(self) -> contextlib.AbstractContextManager[ScriptSession]:
        return self._session(self.check_commit)

    @contextlib.contextmanager
    def _session(self, commit: ScriptCommit) -> Iterator[ScriptSession]:
        repository = self.checkout.repository
        owner, _, name = repository.full_name.partition("/")
        env = {
            "REPO_OWNER": owner,
            "REPO_NAME": name,
            "REPO_FULL_NAME": repository.full_name,
            "BRANCH": commit.branch,
            "DEFAULT_BRANCH": repository.default_branch,
            "HEAD_SHA": commit.sha,
            **commit.variables,
        }
        with contextlib.nullcontext("") if commit.fork else self._token() as token:
            tokens = {"GH_TOKEN": token, "GITHUB_TOKEN": token}
            workspace = self.checkout.workspace(commit.scope, self.log, fork=commit.fork, variables=tokens)
            with workspace.open(commit.sha) as workdir:
                yield ScriptSession(workdir, env)

    @contextlib.contextmanager
    def _token(self) -> Iterator[str]:
        checkout, repository = self.checkout, self.checkout.repository
        lease = checkout.fetcher.github.script_token(repository.installation_id, repository.id)
        stack = contextlib.AsyncExitStack()
        checkout.tokens.push_async_callback(stack.aclose)
        try:
            yield checkout.wait(stack.enter_async_context(lease))
        finally:
            checkout.wait(stack.aclose())
