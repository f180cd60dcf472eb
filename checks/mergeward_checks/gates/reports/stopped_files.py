"""Finds the test files that ran at the merge base, are still there, and no longer run."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from mergeward_core.base.errors import Problem
from mergeward_core.base.text import decode
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.diff.change import Change, FileChange
from mergeward_core.project.classify import is_product
from mergeward_core.project.languages import language_for
from mergeward_core.project.paths import inside, owner
from mergeward_core.results.cases import SuiteCases
from mergeward_core.results.plan import SuiteKey, Timing, time_spent

_NAMED = 5
_FOCUS = re.compile(r"\.only\b|\bfocus\b|\bf(it|describe|context|specify|example)\b")  # Mocha's and RSpec's


class FilesAtBase(NamedTuple):
    ran: Mapping[SuiteKey, Collection[str] | Problem]
    timings: tuple[Timing, ...] = ()


def with_stopped_files(
    measurement: Measurement,
    change: Change | None,
    ran_at_base: Callable[[Collection[SuiteKey], Collection[SuiteKey], float], FilesAtBase],
) -> Measurement:
    """Gives each suite that lost a file a problem.

    `ran_at_base` is told which suites left out a file that the base has, for which of them the change may
    be the cause, and how many seconds of the time limit are gone.
    """
    old = change.base.paths if change else ()
    asked = [each for each in measurement.suites if any(path in old for path in each.files.not_run)]
    if not (change and asked):
        return measurement
    projects = {each.suite.folder for each in measurement.suites}
    in_doubt = [
        each.suite.key
        for each in asked
        if not each.problem and any(_may_leave_out(file, each, projects) for file in change.files)
    ]
    spent = time_spent(measurement.timings)
    earlier = ran_at_base([each.suite.key for each in asked], in_doubt, spent)
    suites = tuple(_judged(each, earlier.ran.get(each.suite.key, ())) for each in measurement.suites)
    return replace(measurement, suites=suites, timings=measurement.timings + earlier.timings)


def _may_leave_out(file: FileChange, suite: SuiteCases, projects: Collection[str]) -> bool:
    """Settings and helpers decide what a runner collects.

    A test file that ran affects another only by focusing a test, or by no longer loading it.
    """
    if file.path in suite.files.ran and file.old_path in (None, file.path):
        added = decode(b"\n".join(line for hunk in file.hunks for line in hunk.added))
        removed = decode(b"\n".join(line for hunk in file.hunks for line in hunk.removed))
        stems = {posixpath.basename(path).partition(".")[0] for path in suite.files.not_run}
        return bool(_FOCUS.search(added)) or any(stem in removed for stem in stems)
    return any(
        inside(suite.suite.folder, owner(path, projects) or "")
        and not (path.endswith((".md", ".rst")) or (language_for(path) and is_product(path)))
        for path in {file.path, file.old_path}
        if path
    )


def _judged(suite: SuiteCases, ran_at_base: Collection[str] | Problem) -> SuiteCases:
    if isinstance(ran_at_base, Problem):
        return replace(suite, problem=ran_at_base)
    stopped = sorted(set(suite.files.not_run) & set(ran_at_base))
    if suite.problem or not stopped:
        return suite
    rest = f" and {len(stopped) - _NAMED} more" if len(stopped) > _NAMED else ""
    detail = (
        f"These ran at the merge base, still hold tests, and were not run now: {', '.join(stopped[:_NAMED])}"
        f"{rest}. Undo what leaves them out, such as an `--ignore`, a filter or an `.only`, or delete them."
    )
    return replace(suite, problem=Problem("Test files stopped running", detail))
