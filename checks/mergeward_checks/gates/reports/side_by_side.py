"""Has a commit's suites run as parts, and joins what they gave.

A result is taken from the parts only where running in one checkout would not have given another.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from mergeward_checks.gates.cache import CacheKey, CacheWrite
from mergeward_checks.gates.inputs import Divided, Inputs
from mergeward_checks.gates.reports.dividing import divide, share_state
from mergeward_checks.gates.reports.parts import PartOutput
from mergeward_checks.suites.measuring import RunOptions, run_suites
from mergeward_checks.workspace.observing import Observer
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import MergewardError
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.suite_results import SuiteResult, SuiteResults, merge_coverage
from mergeward_core.project.paths import upward
from mergeward_core.results.cases import Recurrence
from mergeward_core.results.parts import Part
from mergeward_core.results.plan import Plan, SuiteKey, Timing, time_spent
from mergeward_core.results.shards import ShardCases, is_time_out, join_cases, why_not_whole


class _Done(NamedTuple):
    part: Part
    output: PartOutput

    @property
    def timed_out(self) -> bool:
        results = self.output.results
        return any(map(is_time_out, [results.stopped, *(each.tests.problem for each in results.suites)]))


class SideBySide:
    """For one commit. `notes` tell the user how its suites were divided."""

    def __init__(self, inputs: Inputs, plan: Plan, workspace: Workspace, options: RunOptions) -> None:
        self._inputs, self._plan, self._workspace, self._options = inputs, plan, workspace, options
        self._titles = {suite.key: suite.title for suite in plan.suites}
        self._today = datetime.now(UTC).date().isoformat().encode()
        self._spent = 0.0
        self.notes: list[str] = []
        self.writes: list[CacheWrite] = []

    @property
    def is_joining(self) -> bool:
        return bool(self._inputs.parts and self._inputs.parts.done)

    def run(self, keys: Collection[SuiteKey], observer: Observer) -> SuiteResults:
        """Raises Divided where parts should run first. The observer takes over their footprints."""
        if done := self._done(keys):
            return self._join(done, keys, observer)
        if not self.is_joining and len(parts := self._divide(keys)) > 1:
            self._workspace.log(f"Running side by side: {', '.join(part.label for part in parts)}")
            raise Divided(tuple(replace(part, traced=observer.is_tracing) for part in parts))
        return self._run_here(keys, observer)

    def _divide(self, keys: Collection[SuiteKey]) -> list[Part]:
        inputs, parts = self._inputs, self._inputs.parts
        if not parts or (len(keys) < 2 and inputs.policy.tests.shards == 1) or not keys:
            return []
        if why := self._why_undivided(parts.slots):
            self._workspace.log(f"Running in one job, since {why}")
            return []
        divided = divide(inputs, self._plan, keys, parts.slots)
        if inputs.policy.tests.shards != 1 and not any(part.shard for part in divided):
            self._workspace.log("No suite has a runner, test files and recorded times that call for shards")
        return divided

    def _why_undivided(self, slots: int | None) -> str:
        if slots == 1:
            return "the server has one slot"
        if self._options.sonar:
            return "SonarQube's scan needs the whole build"
        if len(self._plan.suites) == 1:
            return ""
        if share_state(self._plan, self._inputs.policy.coverage):
            return "the suites share a service, `tests.before` or `coverage.setup`"
        hit = self._inputs.cache.get(self._together_key) if self._inputs.cache else None
        return "one suite needed another's files today" if hit and hit.content == self._today else ""

    @property
    def _together_key(self) -> CacheKey:
        suites = hashlib.sha256(ascii(list(self._titles)).encode()).hexdigest()
        return CacheKey("suites that run together", suites, private=True)

    def _done(self, keys: Collection[SuiteKey]) -> list[_Done]:
        """Empty unless the parts hold every suite, since a record may have expired while they ran."""
        stored = self._inputs.parts.done if self._inputs.parts else ()
        try:
            done = [_Done(part, PartOutput.loads(it)) for part, it in stored if set(part.suites) & set(keys)]
        except MergewardError:
            return []
        return done if set(keys) <= {key for each in done for key in each.part.suites} else []

    def _run_here(self, keys: Collection[SuiteKey], observer: Observer) -> SuiteResults:
        inputs, options = self._inputs, replace(self._options, observer=observer, spent=self._spent)
        return run_suites(self._plan, self._workspace, inputs.head, inputs.policy.coverage, options, keys)

    def _join(self, done: Sequence[_Done], keys: Collection[SuiteKey], observer: Observer) -> SuiteResults:
        timings = SuiteResults(timings=_timings(done))
        self._spent = time_spent(timings.timings)
        by_suites = defaultdict(list)
        for each in done:
            by_suites[each.part.suites].append(each)
        groups = list(by_suites.values())
        has_time = not any(each.timed_out for each in done)
        if groups[1:] and has_time and (together := self._together(groups, keys, observer)):
            return SuiteResults.join([timings, together])
        taken: list[SuiteResults] = []
        unsplit: list[SuiteKey] = []
        for group in groups:
            if group[0].part.shard is None:
                taken.append(group[0].output.results)
            elif joined := self._from_shards(group):
                taken.append(joined)
            else:
                unsplit += group[0].part.suites
        here = self._run_here(unsplit, observer)
        self._adopt(done, set(keys) - set(unsplit), observer)
        apart = SuiteResults.join(taken)
        wanted = tuple(each for each in apart.suites if each.tests.suite.key in keys)
        return SuiteResults.join([timings, replace(apart, suites=wanted, timings=()), here])

    def _together(
        self, groups: Sequence[Sequence[_Done]], keys: Collection[SuiteKey], observer: Observer
    ) -> SuiteResults | None:
        """Runs the suites again in one checkout, if one may have missed what another leaves there."""
        done = [each for group in groups for each in group]
        if path := self._missed_path(groups):
            self._note(
                f"The suites ran again in one checkout, since one looks for {path}, which another writes."
            )
        elif all(map(_is_traced, done)) or not any(self._doubt(each.output.results) for each in done):
            return None
        else:
            self._workspace.log(
                "Running the suites again in one checkout, since one may need another's files"
            )
        results = self._run_here(keys, observer)
        if path or not self._doubt(results):
            self.writes.append(CacheWrite(self._together_key, self._today))
        return results

    def _missed_path(self, groups: Sequence[Sequence[_Done]]) -> str:
        summaries = [[it.summary for each in group for it in each.output.traced] for group in groups]
        left = [{path for each in group for path in each.left} for group in summaries]
        # Making a folder that exists changes nothing.
        folders = {folder for path in self._inputs.head.paths for folder in upward(path.rpartition("/")[0])}
        everyones = set().union(*left) - folders
        for group, own in zip(summaries, left, strict=True):
            looked_for = {question.path for each in group for question in each.questions}
            if missed := (looked_for & everyones) - own:
                return min(missed)
        return ""

    def _from_shards(self, done: Sequence[_Done]) -> SuiteResults | None:
        """None where the suite must run unsplit. After a time-out there is no time for that."""
        every = SuiteResults.join(each.output.results for each in done)
        shards = [
            ShardCases(each.part.shard, result.tests, each.output.listed)
            for each in done
            for result in each.output.results.suites
            if each.part.shard
        ]
        title = self._titles[done[0].part.suites[0]]
        if any(each.timed_out for each in done):
            if every.stopped:
                return SuiteResults(stopped=every.stopped)
        elif why := self._doubt(every) or why_not_whole(shards) or self._why_inexact(every.suites):
            self._note(f"{title} ran again unsplit, and only that run counts. In {len(done)} shards, {why}.")
            return None
        self._note(f"{title} ran in {len(done)} shards.")
        measured = [each.coverage for each in every.suites if each.coverage is not None]
        notes = [
            note for note in dict.fromkeys(every.notes) if all(note in it.output.results.notes for it in done)
        ]
        own_notes = tuple(note for note in every.suites[0].notes if note in notes)
        result = SuiteResult(join_cases(shards), _merged(measured) if measured else None, notes=own_notes)
        return SuiteResults((result,), notes=tuple(notes))

    def _doubt(self, results: SuiteResults) -> str:
        """What went wrong, apart from flaky and quarantined tests, for which nobody is blamed."""
        is_judged = self._options.retries
        problems = [results.stopped]
        for each in results.suites:
            for id, case in each.tests.failures.items():
                if not is_judged or (is_judged(id) and each.tests.recurrence(id) is not Recurrence.FLAKY):
                    return f"{case.name} failed"
            problems += [each.tests.problem, each.missing_report, each.unreadable_report]
        return next((f'one ended with "{each.title}"' for each in problems if each), "")

    def _why_inexact(self, shards: Sequence[SuiteResult]) -> str:
        """V8 lists other branches in each run, so merging them cannot give the figure that a gate needs."""
        policy = self._inputs.policy.coverage
        is_gated = {policy.branches, *(each.branches for each in policy.components)} != {None}
        for file in self._inputs.change.files if is_gated and self._inputs.change else ():
            found = (each.coverage.files.get(file.path or "") for each in shards if each.coverage)
            ran = [lines for lines in found if lines and lines.covered_count]
            if ran[1:] and any(lines.calls.v8 and len(set(lines.branch_counts)) > 1 for lines in ran):
                return f"V8's branches of {file.path} could not be added up"
        return ""

    def _adopt(self, done: Iterable[_Done], keys: Collection[SuiteKey], observer: Observer) -> None:
        """A suite's last step bears the whole cost of tracing it, since that is where a record looks."""
        cost: dict[SuiteKey, float] = defaultdict(float)
        for key, summary, fingerprint in (traced for each in done for traced in each.output.traced):
            if key in keys and (machine := self._workspace.machine):
                is_alike = fingerprint and fingerprint == machine.fingerprint(summary.machine)
                unknown = summary.unknown or ("" if is_alike else "its workers' programs or variables differ")
                cost[key] += summary.seconds
                observer.adopt(key, replace(summary, unknown=unknown, seconds=cost[key]))

    def _note(self, note: str) -> None:
        self.notes.append(note)
        self._workspace.log(note)


def _is_traced(done: _Done) -> bool:
    return done.part.traced and not any(each.summary.is_incomplete for each in done.output.traced)


def _timings(done: Sequence[_Done]) -> tuple[Timing, ...]:
    """Only the longest part uses up the time limit."""
    longest = max(done, key=lambda each: time_spent(each.output.results.timings))
    return tuple(
        Timing(
            f"shard {each.part.shard.number}: {timing.step}" if each.part.shard else timing.step,
            timing.seconds,
            overlaps=each is not longest,
        )
        for each in done
        for timing in each.output.results.timings
    )


def _merged(shards: Sequence[Coverage]) -> Coverage:
    """A tool guesses the lines and branches of a file that it never loaded, so a shard that ran it wins."""
    ran = {path for each in shards for path, lines in each.files.items() if lines.covered_count}
    return merge_coverage(
        [
            replace(
                each,
                files={path: it for path, it in each.files.items() if it.covered_count or path not in ran},
            )
            for each in shards
        ]
    )
