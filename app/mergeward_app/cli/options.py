"""The flags of `coverage`, `lint`, `local` and `ci`, and how they override the policy."""

import argparse
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Self, get_args

from mergeward_checks.git import Repository
from mergeward_checks.git.command import Git
from mergeward_core.base.errors import CannotEvaluate, ConfigError, Problem
from mergeward_core.coverage.formats import FORMATS
from mergeward_core.policy.model import ECOSYSTEMS, CoveragePolicy, FailOn, Policy, QualityPolicy
from mergeward_core.policy.patterns import check_negations, gitignore_pattern
from mergeward_core.policy.threshold import parse_points, parse_threshold
from mergeward_core.verdict import COVERAGE, QUALITY

_USUAL_BASES = ("origin/main", "origin/master", "main", "master")


@dataclass(frozen=True)
class Options:
    """A flag that a command does not have keeps its default."""

    base: str | None = None
    head: str | None = None
    repo: Path = Path()
    coverage_file: Sequence[str] = ()
    base_coverage_file: Sequence[str] = ()
    strip_prefix: Sequence[str] = ()
    threshold: Decimal | None = None
    branches: Decimal | None = None
    max_drop: Decimal | None = None
    min_lines: int | None = None
    exclude: Sequence[str] = ()
    include: Sequence[str] = ()
    ecosystem: Sequence[str] = ()
    test_command: str | None = None
    fail_on: FailOn | None = None
    sarif: Sequence[Path] = ()
    base_sarif: Sequence[Path] = ()
    strict: bool = False
    no_gate: bool = False
    json_out: Path | None = None
    html_report: Path | None = None
    quiet: bool = False

    @classmethod
    def of(cls, args: argparse.Namespace) -> Self:
        return cls(**{each.name: getattr(args, each.name) for each in fields(cls) if each.name in args})

    def override(self, policy: Policy, root: Path) -> Policy:
        """A flag that names tests or reports also turns their gate on."""
        return replace(
            policy,
            coverage=self._coverage(policy.coverage, root),
            quality=self._quality(policy.quality),
            strict=(policy.strict or self.strict) and not self.no_gate,
        )

    def ungated(self, policy: Policy) -> dict[str, str]:
        """By gate, why it only reports. `policy` is the one that is not overridden."""
        if self.no_gate:
            return {COVERAGE: "--no-gate was given", QUALITY: "--no-gate was given."}
        return {} if policy.coverage.enabled else {COVERAGE: "the policy has coverage.enabled: false"}

    def _coverage(self, policy: CoveragePolicy, root: Path) -> CoveragePolicy:
        policy = replace(
            policy,
            enabled=policy.enabled or bool(self.test_command or self.coverage_file or self.ecosystem),
            threshold=policy.threshold if self.threshold is None else self.threshold,
            mode=policy.mode if (self.threshold, self.branches, self.max_drop) == (None,) * 3 else None,
            branches=policy.branches if self.branches is None else self.branches,
            max_drop=policy.max_drop if self.max_drop is None else self.max_drop,
            max_drop_below=policy.max_drop_below if self.max_drop is None else None,
            min_lines=policy.min_lines if self.min_lines is None else self.min_lines,
            exclude=_with_patterns(policy.exclude, self.exclude, "--exclude", root),
            include=_with_patterns(policy.include, self.include, "--include", root),
        )
        if self.ecosystem:
            return replace(policy, ecosystems=tuple(self.ecosystem), command=None, reports=())
        if self.test_command:
            named = (
                os.path.relpath(each, root) if os.path.isabs(each) else each for each in self.coverage_file
            )
            return replace(
                policy, command=self.test_command, setup=None, reports=tuple(named) or policy.reports
            )
        return policy

    def _quality(self, policy: QualityPolicy) -> QualityPolicy:
        fail_on = "none" if self.no_gate else self.fail_on or policy.fail_on
        return replace(policy, enabled=policy.enabled or bool(self.sarif), fail_on=fail_on)


def add_coverage_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    several = partial(add, nargs="+", action="extend", default=[])
    repeated = partial(add, action="append", default=[])
    add("--base", metavar="REF", help="the branch to compare with (default: origin's, else main or master)")
    add("--head", metavar="REF", help="the commit to judge (default: what is checked out)")
    add("--repo", metavar="DIR", type=Path, default=Path(), help="a folder of the repository (default: here)")
    several(
        "--coverage-file",
        metavar="PATH",
        help=f"reports or globs; PATH:FORMAT forces one of {', '.join(sorted(FORMATS))}",
    )
    several("--base-coverage-file", metavar="PATH", help="beside --coverage-file: the merge base's reports")
    repeated(
        "--strip-prefix",
        metavar="PREFIX[=FOLDER]",
        help="a start of the reports' paths that stands for the repository's root, or for FOLDER in it",
    )
    add("--threshold", metavar="N", type=_threshold, help="percent of changed lines to cover (default: 80)")
    add("--branches", metavar="N", type=_threshold, help="percent of changed branches to take")
    points = partial(_threshold, parse=parse_points)
    add("--max-drop", metavar="N", type=points, help="points by which the total may fall")
    add("--min-lines", metavar="N", type=_line_count, help="report smaller changes without gating them")
    several("--exclude", metavar="PATTERN", help="files to leave out, gitignore-style, beside the policy's")
    several("--include", metavar="PATTERN", help="files that are always source, beside the policy's")
    add_strict(parser)
    add("--no-gate", action="store_true", help="report, and exit 0 where a gate would fail")
    add("--json-out", metavar="FILE", type=Path, help="also write the result as JSON")
    add("--html-report", metavar="DIR", type=Path, help="also write pages of the change and the project")
    add("--quiet", action="store_true", help="print only the verdict, and what stopped it")


def add_strict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="fail where something is unproven")


def add_fail_on(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        choices=get_args(FailOn),
        help="the mildest level of new finding that blocks (default: the base's quality.fail_on, else none)",
    )


def add_checkout_options(parser: argparse.ArgumentParser) -> None:
    """For `local` and `ci`."""
    add_coverage_options(parser)
    add_fail_on(parser)
    tests = parser.add_mutually_exclusive_group()
    tests.add_argument(
        "--ecosystem",
        action="append",
        default=[],
        type=str.lower,
        choices=ECOSYSTEMS,
        help="run only these suites",
    )
    tests.add_argument(
        "--test-command",
        metavar="SHELL",
        help="run this from the root, with your installed dependencies; --coverage-file names what it writes",
    )


def find_base(repository: Repository, given: str | None) -> str:
    """`given`, else origin's default branch, else main or master. The name is for git and for people."""
    if given is not None:
        return given
    default = Git.for_user(repository.root).text(
        "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"
    )
    for name in filter(None, (default, *_USUAL_BASES)):
        with suppress(CannotEvaluate):
            repository.resolve(name)
            return name
    detail = "origin has no default branch here, and there is no main or master. Name one with --base REF."
    raise CannotEvaluate(Problem("No base branch", detail))


def _with_patterns(written: Sequence[str], given: Sequence[str], flag: str, root: Path) -> tuple[str, ...]:
    """A flag's pattern may also be an absolute path in the checkout, as from "$PWD/src"."""
    anchored = (each.removeprefix(str(root)) if each.startswith(f"{root}/") else each for each in given)
    try:
        return check_negations((*written, *map(gitignore_pattern, anchored)))
    except ValueError as error:
        raise ConfigError(f"{flag}: {error}") from None


def _threshold(text: str, parse: Callable[[str], Decimal] = parse_threshold) -> Decimal:
    try:
        return parse(text)
    except ConfigError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _line_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of lines")
    return int(text)
