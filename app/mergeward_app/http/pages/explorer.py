"""The explorer: a measured commit's folders, and each file's source."""

from collections.abc import Callable
from urllib.parse import quote, urlencode

from starlette.exceptions import HTTPException
from starlette.responses import Response

from mergeward_app.http.explorer import Explored, Wanted, explore, file_of, source_of
from mergeward_app.http.pages.repository import named
from mergeward_app.http.pages.request import NOT_FOUND, PageRequest, row_id
from mergeward_app.store import snapshots
from mergeward_core.explorer import marks
from mergeward_core.explorer.entries import SORTS, Entry, Folder, Sort
from mergeward_core.render.wording import ranges

ENTRIES, LINES = 100, 2000  # on a page
ABSENT = "This commit has no such folder or file with lines that count for coverage."


async def show(request: PageRequest) -> Response:
    wanted = Wanted(row_id(request.query("run")), request.query("commit").strip(), request.query("branch"))
    if request.query("run") and not wanted.run:
        raise HTTPException(404, NOT_FOUND)
    explored = await explore(request.services, await named(request), wanted)
    path, snapshot = request.query("path").strip("/"), explored.snapshot
    async with request.services.db.read() as tx:
        folder = await snapshots.folder(tx, snapshot, path)
        if folder and (inner := folder.only_subfolder):
            folder = await snapshots.folder(tx, snapshot, inner.path)
    file = None if folder else await file_of(request.services, explored, path)

    common = vars(explored) | {"link": _links(request, explored)}
    if folder:
        return await request.page("explorer_folder.html", 200, **common, **_folder(request, folder))
    if file:
        return await request.page("explorer_file.html", 200, **common, **await _file(request, explored, file))
    raise HTTPException(404, ABSENT)


def _links(request: PageRequest, explored: Explored) -> Callable[[str, bool], str]:
    """They keep the commit, and those to folders keep the order too."""

    def start(*names: str) -> str:
        kept = urlencode({name: request.query(name) for name in names if request.query(name)})
        return f"/repositories/{explored.repository.full_name}/files?{kept}{'&' if kept else ''}path="

    to_file, to_folder = start("run", "commit", "branch"), start("run", "commit", "branch", "sort", "only")
    return lambda path, is_folder: (to_folder if is_folder else to_file) + quote(path)


def _folder(request: PageRequest, folder: Folder) -> dict[str, object]:
    sort: Sort = next((each for each in SORTS if each == request.query("sort")), "priority")
    entries = folder.listed(sort, untested=request.query("only") == "untested")
    start = row_id(request.query("after"))
    end = start + ENTRIES
    return {"folder": folder, "entries": entries[start:end], "after": end if end < len(entries) else None}


async def _file(request: PageRequest, explored: Explored, file: Entry) -> dict[str, object]:
    """Without the source, the page still has the figures and the missed lines."""
    start, lines, part, problem = row_id(request.query("after")), marks.decode(file.marks), None, ""
    try:
        part = await source_of(request.services, explored, file, start, LINES)
    except HTTPException as error:
        problem = error.detail

    def line_link(number: int) -> str:
        page = (number - 1) // LINES * LINES
        return f"{'' if page == start else request.link(after=page)}#L{number}"

    return {
        "file": file,
        "part": part,
        "problem": problem,
        "gaps": ranges(lines.missing),
        "partial": ranges(each.line for each in lines.partial),
        "line_link": line_link,
        "after": start + LINES if part and start + LINES < part.length else None,
    }
