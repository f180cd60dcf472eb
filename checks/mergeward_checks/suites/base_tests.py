"""Keeps the base's test commands where a change to the project's CI would drop tests."""

from dataclasses import replace

from mergeward_checks.suites.ci import SuiteSubject
from mergeward_core.results.plan import Suite
from mergeward_core.results.recipe import CiStep


def keep_base_tests(
    suite: Suite, earlier: Suite, subject: SuiteSubject, before: SuiteSubject
) -> tuple[Suite, list[str]]:
    """A change that narrows the CI's test commands is still tested by those of the base."""
    now, then = suite.recipe.tests, earlier.recipe.tests
    if [step.text for step in now] == [step.text for step in then]:
        return suite, []
    if not then:
        if not (all(map(subject.scope, now)) and subject.has_usual_command()):
            return suite, []
        return _with_tests(suite, (), now[0].source)
    # A step whose paths the change has moved or deleted has nothing left to run.
    intact = [step for step in then if subject.can_run(step) and subject.scope(step) == before.scope(step)]
    lost = [old for old in intact if not any(subject.includes(step, old) for step in now)]
    whole = [step for step in lost if not subject.scope(step)]
    if not (lost if now else any(map(subject.extras, whole))):  # with no command, the usual one runs
        return suite, []
    rest = [step for step in (*now, *lost) if not any(subject.includes(each, step) for each in whole)]
    return _with_tests(suite, (*whole, *rest), (now or then)[0].source)


def _with_tests(suite: Suite, tests: tuple[CiStep, ...], source: str) -> tuple[Suite, list[str]]:
    note = (
        f"This change alters which tests {source} runs. Until it is merged, those that the base "
        "runs are run too."
    )
    return replace(suite, recipe=replace(suite.recipe, tests=tests)), [note]
