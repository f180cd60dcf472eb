"""What each suite needs besides its dependencies: adding that to a plan, and providing it in a workdir."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from mergeward_checks.provision.services import POLICY_ENV, Instance, Services
from mergeward_checks.provision.toolchains import POLICY_SOURCE, Provided, provide_toolchains
from mergeward_checks.provision.version_files import named_version
from mergeward_checks.suites.ecosystems.session import SuiteContext, SuiteSession, shell
from mergeward_checks.suites.ecosystems.suite_workdir import SuiteWorkdir
from mergeward_core.policy.model import TOOLCHAINS, TestsPolicy
from mergeward_core.project.layout import Layout
from mergeward_core.results.plan import Needs, Plan, Service, Suite, Toolchain, Variable

_TOOLCHAIN_OF = {"javascript": "node", "maven": "java", "gradle": "java"}  # the others have its name


def with_needs(plan: Plan, layout: Layout, policy: TestsPolicy) -> Plan:
    """The policy goes before what the plan took from the project's CI, and that before version files."""
    suites = tuple(replace(suite, needs=_needs(suite, layout, policy)) for suite in plan.suites)
    key = hashlib.sha256(ascii((plan.key, [suite.needs for suite in suites])).encode()).hexdigest()
    return replace(plan, suites=suites, key=key)


def _needs(suite: Suite, layout: Layout, policy: TestsPolicy) -> Needs:
    own = _own_toolchain(suite)
    in_files = [named_version(layout, suite.folder, name) for name in ([own] if own else TOOLCHAINS)]
    toolchains = [
        *filter(None, in_files),
        *suite.needs.toolchains,
        *(each for each in in_files if each and each.source.endswith("global.json")),  # dotnet insists on it
        *(Toolchain(name, version, POLICY_SOURCE) for name, version in policy.toolchains),
    ]
    services, env = suite.needs.services, suite.needs.env
    if policy.services is not None:
        services = tuple(Service(image, "tests.services", sets_variables=True) for image in policy.services)
    env = (*env, *(Variable(name, value, POLICY_ENV) for name, value in policy.env))
    return replace(
        suite.needs,
        toolchains=tuple({each.name: each for each in toolchains}.values()),
        services=services,
        env=tuple({each.name: each for each in env}.values()),
        before=policy.before or "",
    )


def _own_toolchain(suite: Suite) -> str | None:
    name = _TOOLCHAIN_OF.get(suite.ecosystem, suite.ecosystem)
    return name if name in TOOLCHAINS else None


class Provisioner:
    """Provides for the suites of one workdir."""

    def __init__(self, context: SuiteContext) -> None:
        self._context, self._services = context, Services(context.workdir)
        self._given: list[tuple[Provided, list[Instance]]] = []

    def equip(self, session: SuiteSession, suite: Suite) -> None:
        """Gives the session the suite's toolchains, variables and services. Raises CannotEvaluate."""
        needs, context = suite.needs, self._context
        provided = provide_toolchains(context.workdir, needs.toolchains, suite.folder, _own_toolchain(suite))
        of_tools = provided.env.items()
        provided.env = provided.env | {each.name: each.value for each in needs.env}
        fixed = {each.name for each in needs.env if each.source == POLICY_ENV}
        instances = self._services.provide(needs.services, provided, fixed)
        context.notes += [note for note in provided.notes if note not in context.notes]
        self._given.append((provided, instances))
        session.workdir = SuiteWorkdir(context.workdir, provided, self._services, instances)
        session.env |= {name: value for name, value in provided.env.items() if (name, value) not in of_tools}

    def at_root(self, name: str, sessions: Sequence[SuiteSession]) -> SuiteSession:
        """A session with every suite's tools at hand. Where they clash, the first suite's."""
        session, joined = SuiteSession(self._context, "", name), Provided()
        instances: list[Instance] = []
        for each in reversed(sessions):
            session.env |= each.env
        for each in sessions:
            session.path += each.path
        for provided, own in self._given:
            joined.env = provided.env | joined.env
            joined.path += provided.path
            instances += [it for it in own if not any(it.endpoints & other.endpoints for other in instances)]
        session.workdir = SuiteWorkdir(self._context.workdir, joined, self._services, instances)
        return session

    def run_before(self, sessions: Sequence[SuiteSession]) -> None:
        """Runs `tests.before`, once for all suites. Raises CannotEvaluate."""
        if not (script := next((suite.needs.before for suite in self._context.suites), "")):
            return
        session = self.at_root("before", sessions)
        with session.timed("before"):
            finished = session.run(shell(script))
        if not finished.ok:
            detail = f"`tests.before` exited with code {finished.completed.code}. Fix it in .mergeward.yml."
            raise finished.error("Preparing the tests failed", detail)
