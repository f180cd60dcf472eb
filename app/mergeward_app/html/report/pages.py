"""The report's pages: the change, and one for each folder and file of the project."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import islice

from mergeward_app.html.templating import STATIC, TEMPLATES
from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.diff.change import Change
from mergeward_core.explorer.entries import SORTS, Folder, entry_path
from mergeward_core.project.tree import Tree
from mergeward_core.render.gates.coverage import coverage_title
from mergeward_core.render.listing import added_lines, change_listing, file_listing, judged_lines, worst_first
from mergeward_core.render.source import lines_of
from mergeward_core.render.wording import ranges

INDEX = "index.html"
PAGES = "mergeward-pages"
SIGNATURE = "<!doctype html><!-- Written by Mergeward, which replaces this page. -->\n"

_EXCERPTED = 100  # files whose lines the first page shows; the rest are a click away


def render_pages(
    result: CoverageResult,
    outcome: Outcome,
    head: Tree | None,
    coverage: Coverage | None,
    change: Change | None,
    folders: Sequence[Folder],
) -> Iterator[tuple[str, str]]:
    """Each page's path in the folder, and its text. The index is last, so none of its links is dead."""
    files = {entry.path: entry for folder in folders for entry in folder.entries if not entry.is_folder}
    judged = {file.path: file for file in result.files if judged_lines(file)}
    common = {
        "result": result,
        "outcome": outcome,
        "title": coverage_title(result),
        "sha": head.sha[:7] if head else "",
        "explorer_style": (STATIC / "explorer.css").read_text(encoding="utf-8"),
        "index": INDEX,
        "pages": PAGES,
        "page_of": _page_of,
    }

    def page(template: str, name: str, **values: object) -> tuple[str, str]:
        top = "../" * name.count("/")
        return name, SIGNATURE + TEMPLATES.get_template(f"report/{template}").render(
            common, top=top, link=lambda path, is_folder: top + _page_of(path), **values
        )

    listings = []
    if head:
        added = added_lines(change)
        for path in head.paths:
            if (file := files.get(entry_path(path))) or path in judged:
                rows = file_listing(
                    head, path, file and lines_of(file), judged.get(path), added.get(path, ())
                )
                gaps, partial = (
                    ranges(row.number for row in rows if row.mark == mark) for mark in ("missing", "partial")
                )
                yield page(
                    "file.html", _page_of(path), path=path, file=file, rows=rows, gaps=gaps, partial=partial
                )
        listings = list(islice(change_listing(head, result, coverage, change), _EXCERPTED))
    by_path = {"": Folder("", ())} | {folder.path: folder for folder in folders}
    for path, folder in by_path.items():
        shown = by_path[inner.path] if (inner := folder.only_subfolder) else folder
        entries = shown.listed("priority")
        places = {entry.path: place for place, entry in enumerate(entries)}
        orders = {sort: [places[entry.path] for entry in shown.listed(sort)] for sort in SORTS}
        yield page("folder.html", _page_of(path), folder=shown, entries=entries, orders=orders)
    yield page("files.html", f"{PAGES}/files.html", files=sorted(files.values(), key=SORTS["priority"]))
    yield page("change.html", INDEX, listings=listings, judged=worst_first(judged.values()))


def _page_of(path: str) -> str:
    """A hash, as a path may be too long for a file's name or differ from another only in case."""
    name = hashlib.sha256(entry_path(path).encode()).hexdigest()[:20] if path else "project"
    return f"{PAGES}/{name}.html"
