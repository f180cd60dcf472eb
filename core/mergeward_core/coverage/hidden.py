"""The lines that marks and settings hide from the reports, and which of those the change itself hid."""

import posixpath
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property

from mergeward_core.base.text import decode
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.marks import Mark, can_apply, find_marks, lines_of, mark_pattern
from mergeward_core.coverage.omissions import Omissions, coveragepy
from mergeward_core.diff.change import Change, FileChange
from mergeward_core.project.languages import family_of, language_for
from mergeward_core.project.syntax.source import Source


class HiddenLines:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._files = {file.path: file for file in change.files if file.path and file.hunks}
        self._base_settings, self._head_settings = Omissions(change.base), Omissions(change.head)
        self.by_new_settings: set[str] = set()  # the files in which `as_reported` found such lines

    def ignored(self, source: Source, *, with_new_marks: bool = True) -> Set[int]:
        """By a mark or the base's settings, in a file of the head or of the base."""
        marks = self._marks(source)
        if not with_new_marks and source.tree is self._change.head:
            new = set(self._new_marks(source, marks))
            marks = [mark for mark in marks if mark not in new]
        return lines_of(marks)

    def as_reported(self, coverage: Coverage) -> Coverage:
        """As the base's settings would give it, less the hits that V8 makes up for marked lines."""
        edited = {}
        for path in self._files.keys() & coverage.files.keys():
            lines, source = coverage.files[path], Source(self._change.head, path)
            if family_of(path) == "JavaScript" and re.search(rb"[cv]8 ignore|node:coverage", source.content):
                runs = (mark.reported_as_run for mark in self._marks(source))
                made_up = lines_of(Mark(0, run.start, run.stop - 1) for run in runs if run)
                edited[path] = lines.without(made_up.intersection(lines.covered))
            elif self._edits_settings and (hidden := self._hidden_by_new_settings(source)):
                edited[path] = _with_missing(lines, source, hidden - self.ignored(source))
                added = set(self._files[path].added_lines)
                if not added.isdisjoint(set(edited[path].numbers).difference(lines.numbers)):
                    self.by_new_settings.add(path)
        return _with_files(coverage, edited)

    def without_new_marks(self, coverage: Coverage) -> Coverage:
        """What the marks that the change adds hide is missing."""
        edited = {}
        for path, source in self.newly_marked.items():
            if path in coverage.files:
                hidden = self.ignored(source) - self.ignored(source, with_new_marks=False)
                edited[path] = _with_missing(coverage.files[path], source, hidden)
        return _with_files(coverage, edited)

    @cached_property
    def newly_marked(self) -> dict[str, Source]:
        """A file is read only if an added line looks like a mark, or holds a comment that may be one."""
        found = {}
        for path, file in self._files.items():
            if language := language_for(path):
                added = decode(b"\n".join([line for hunk in file.hunks for line in hunk.added]))
                may_be_own = "#" in added and self._base_settings.exclude_lines(path)
                if may_be_own or (_may_hold_mark(added) and re.search(mark_pattern(language), added)):
                    source = Source(self._change.head, path)
                    if any(self._new_marks(source, self._marks(source))):
                        found[path] = source
        return found

    def _marks(self, source: Source) -> list[Mark]:
        is_guarded = family_of(source.path) == "Python" and b"TYPE_CHECKING:" in source.content
        defaults = coveragepy.DEFAULT_EXCLUSIONS if is_guarded else ()
        return find_marks(source, (*self._base_settings.exclude_lines(source.path), *defaults))

    def _new_marks(self, source: Source, marks: Sequence[Mark]) -> Iterator[Mark]:
        """Not one whose line was only edited, nor one that moved together with all that it hides."""
        file = self._files.get(source.path)
        if file is None or not marks:
            return
        edited = self._edited_marks(file, source, marks)
        added = set(file.added_lines) - edited
        for mark in marks:
            if mark.line in added:
                texts = source.lines[min(mark.line, mark.first) : max(mark.line, mark.last) + 1]
                if not all(text.strip() in self._removed for text in texts):
                    yield mark

    def _edited_marks(self, file: FileChange, source: Source, marks: Sequence[Mark]) -> set[int]:
        """The lines of those that replace a base mark, on the same function or kind of statement."""
        if file.old_path not in self._change.base.paths or not any(hunk.removed for hunk in file.hunks):
            return set()
        old = Source(self._change.base, file.old_path or "")
        before, after = {mark.line: mark for mark in self._marks(old)}, {mark.line: mark for mark in marks}
        edited = set()
        for hunk in file.hunks:
            removed = range(hunk.old_start, hunk.old_start + len(hunk.removed))
            subjects = [_subject(old, before[line]) for line in removed if line in before]
            for line in range(hunk.new_start, hunk.new_start + len(hunk.added)):
                if subjects and line in after and _subject(source, after[line]) == subjects[0]:
                    edited.add(line)
                    subjects.pop(0)
        return edited

    def _hidden_by_new_settings(self, source: Source) -> set[int]:
        """A pattern that cannot be applied may have hidden any statement that the reports do not list."""
        known = self._base_settings.exclude_lines(source.path)
        new = [regex for regex in self._head_settings.exclude_lines(source.path) if regex not in known]
        if not all(map(can_apply, new)):
            return set(range(len(source.lines)))
        return lines_of(find_marks(source, new)) if new else set()

    @cached_property
    def _edits_settings(self) -> bool:
        paths = (path for file in self._change.files for path in (file.path, file.old_path) if path)
        return any(posixpath.basename(path) in coveragepy.FILES for path in paths)

    @cached_property
    def _removed(self) -> set[bytes]:
        hunks = (hunk for file in self._change.files for hunk in file.hunks)
        return {b"", *(line.strip() for hunk in hunks for line in hunk.removed)}


def _may_hold_mark(text: str) -> bool:
    """Much quicker than a language's own pattern."""
    lowered = text.lower()
    return any(word in lowered for word in ("cov", "ignore", "generated", "tarpaulin"))


def _subject(source: Source, mark: Mark) -> tuple[str, str]:
    statement = next(iter(source.statements_at(mark.first)), None)
    return (statement.kind, statement.name) if statement else ("", "")


def _with_missing(lines: Lines, source: Source, hidden: Set[int]) -> Lines:
    """Lists, as not run, each hidden statement that the reports leave out."""
    listed = set(lines.numbers)
    unlisted = [
        statement.lines[0]
        for statement in source.statements
        if statement.runs and statement.lines and statement.lines[0] in hidden
        if listed.isdisjoint(statement.lines)
    ]
    longer = Lines.of(lines.covered, [*listed, *unlisted])
    return replace(lines, numbers=longer.numbers, ran=longer.ran)


def _with_files(coverage: Coverage, edited: dict[str, Lines]) -> Coverage:
    return replace(coverage, files={**coverage.files, **edited}) if edited else coverage
