"""Has Jest or Vitest run one shard's files. Their own `--shard` knows nothing of the files' times."""

import re
import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from mergeward_checks.suites.ecosystems.javascript import jest, projects
from mergeward_checks.suites.ecosystems.javascript.hooks import write_hook
from mergeward_checks.suites.ecosystems.javascript.scripts import TESTING, Kind, Step
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_checks.suites.ecosystems.sharding import note_listing, write_shard
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import join
from mergeward_core.results.listings import read_vitest_listing
from mergeward_core.results.plan import Suite
from mergeward_core.results.shards import Shard

_OWN_FILTER = re.compile(r"--filter\b|\bfilter[\"']?\s*+:")
_LONGEST_FLAGS = 100_000  # the command is one argument of a shell, which Linux limits to 128 KiB


def can_split(layout: Layout, suite: Suite) -> bool:
    """Any other runner would run in full in each shard. Jest takes one filter, which we need."""
    steps = [step for step in projects.planned_steps(layout, suite) if step.kind in TESTING]
    settings = ["package.json", *(f"jest.config{ending}" for ending in (*projects.EXTENSIONS, ".json"))]
    texts = [*map(str, steps), *(layout.text(suite.folder, name) for name in settings)]
    kinds = (Kind.VITEST,) if any(map(_OWN_FILTER.search, texts)) else (Kind.JEST, Kind.VITEST)
    return all(step.kind in kinds for step in steps)


def narrowed(
    session: SuiteSession, shard: Shard, measured: Step, folder: str, run: Callable[[Step, str], Finished]
) -> Step:
    """`run` runs a step, with its output to the named file. A step may have none of the shard's files."""
    if measured.kind is Kind.JEST:
        write_shard(session, f"{folder}/shard", shard)
        script = write_hook(session, folder, "jest_filter.cjs")
        return jest.with_flag(
            jest.with_flag(measured, shlex.quote(f"--filter={script}")), "--passWithNoTests"
        )
    listed = _vitest_files(session, measured, folder, run)
    note_listing(session, listed)
    others = sorted(listed.keys() - shard.own(list(listed)))
    patterns = (
        re.sub(r"[^\w/. -]", r"\\\g<0>", join(session.workdir.checkout.path, path)) for path in others
    )
    flags = [shlex.quote(f"--exclude={pattern}") for pattern in patterns]
    if sum(len(flag.encode(errors="replace")) + 1 for flag in flags) > _LONGEST_FLAGS:
        raise CannotEvaluate(Problem("Too many files to name in one command"))
    return replace(measured, words=(*measured.words, *flags, "--passWithNoTests"))


def _vitest_files(
    session: SuiteSession, measured: Step, folder: str, run: Callable[[Step, str], Finished]
) -> Counter[str]:
    start, own = measured.words[: measured.runner_at], measured.words[measured.runner_at + 1 :]
    kept = (word for word in own if not re.match(r"'?--(reporter|outputFile)", word))
    report = shlex.quote(f"--json={session.scratch(f'{folder}/files.json')}")
    run(replace(measured, words=(*start, "list", *kept, "--filesOnly", report)), f"{folder}/files")
    for name in session.written(f"{folder}/files.json"):
        with session.workdir.scratch.open(name) as stream:
            if (listed := read_vitest_listing(stream, session.workdir.checkout.path)) is not None:
                return listed
    raise CannotEvaluate(Problem("Vitest did not list its files"))
