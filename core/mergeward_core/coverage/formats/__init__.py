"""The report formats: a module each, told apart by content."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import BinaryIO, Protocol

from mergeward_core.coverage.formats import clover, cobertura, go, jacoco, lcov, opencover, sonar
from mergeward_core.coverage.formats.record import Record, Unreadable
from mergeward_core.coverage.formats.sniffing import JsonFormat, UnknownFormat
from mergeward_core.coverage.formats.stream import pieces
from mergeward_core.project.languages import family_of

MAX_RECORDS = 1_000_000
_START = 16 * 1024


class Format(Protocol):
    def recognises(self, start: bytes) -> bool: ...

    def parse(self, content: Iterable[bytes]) -> Iterator[Record]: ...


# The first that recognises a report reads it.
FORMATS: dict[str, Format] = {
    "clover": clover,
    "sonar": sonar,
    "cobertura": cobertura,
    "jacoco": jacoco,
    "opencover": opencover,
    "coveragepy": JsonFormat("coveragepy", rb'"(?:executed_lines|show_contexts)":'),
    "llvm": JsonFormat("llvm", rb'"llvm\.coverage\.json\.export"|\A\{"data":\[\{"files":\['),
    "xccov": JsonFormat("xccov", rb'"(?:isExecutable|executableLines)":'),
    "simplecov": JsonFormat(
        "simplecov",
        rb'"simplecov_version":|"coverage":\{"[^"]++":\{"(?:lines|branches)":'
        rb'|\A\{"[^"]++":\{(?:"timestamp":[\d.]++,)?"coverage":\{',
    ),
    "istanbul": JsonFormat("istanbul", rb""),  # Jest's results hold its map after any amount of other text
    "go": go,
    "lcov": lcov,
}


def parse_report(stream: BinaryIO, forced: str | None = None) -> list[Record]:
    """At least one record that has lines, or Unreadable."""
    content = pieces(stream)
    first = next(content, b"")
    if not first.strip():
        raise Unreadable("is empty")
    name = forced or format_of(first)
    try:
        if name is None:
            raise UnknownFormat
        records = list(islice(FORMATS[name].parse(chain([first], content)), MAX_RECORDS + 1))
    except UnknownFormat:
        known = ", ".join(sorted(FORMATS))
        raise Unreadable(
            f"is in an unknown format, none of the formats that Mergeward reads ({known})"
        ) from None
    if len(records) > MAX_RECORDS:
        raise Unreadable(f"lists more than {MAX_RECORDS:,} files, which is the limit")
    if not any(record.lines.total_count or record.blocks for record in records):
        raise Unreadable(
            f"is empty when read as {name}: it lists no executable line, so nothing was measured"
        )
    _mark_branchless(records)
    return records


def _mark_branchless(records: list[Record]) -> None:
    """Where a report has branches for a language, its other files in that language have none."""
    without = [record for record in records if not record.lines.branch_readers]
    if 0 < len(without) < len(records):
        measured = {family_of(record.name) for record in records if record.lines.branch_readers}
        for record in without:
            if family_of(record.name) in measured:
                record.lines.branch_readers = (dict,)


def format_of(start: bytes) -> str | None:
    """The key of FORMATS for a report that starts so."""
    return next((name for name, each in FORMATS.items() if each.recognises(start[:_START])), None)
