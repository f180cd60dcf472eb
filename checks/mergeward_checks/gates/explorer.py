"""What the explorer and a run's page read from a repository, once a commit has been measured."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from mergeward_checks.gates.cache import Cache, CacheKey, cached_coverage
from mergeward_checks.git import Repository
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.base.text import encodable
from mergeward_core.coverage.hits import Coverage, Lines, Piece, lines_in
from mergeward_core.coverage.result import FileResult
from mergeward_core.explorer import marks
from mergeward_core.explorer.entries import RECENT_COMMITS, Entry, Folder, entry_path
from mergeward_core.explorer.snapshot import snapshot
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.tree import Tree
from mergeward_core.render.listing import CONTEXT, excerpts, file_listing
from mergeward_core.render.source import SourcePart, lines_of, source_part

EXPIRED = Problem("The commit's coverage is no longer stored", "Only its totals are.")


def folders_of(git: Repository, sha: str, coverage: Coverage, policy: CoveragePolicy) -> list[Folder]:
    return snapshot(git.tree(sha), coverage, policy, git.count_changes(sha, RECENT_COMMITS))


def take_snapshot(
    git: Repository, sha: str, policy: CoveragePolicy, cache: Cache
) -> tuple[list[Folder], list[Piece]]:
    if not (found := cached_coverage(cache, CacheKey(git.tree_id(sha), None, private=True))):
        raise CannotEvaluate(EXPIRED)
    return folders_of(git, sha, found[1], policy), found[1].pieces()


def read_marks(piece: bytes, path: str) -> str:
    return marks.encode(lines_in(piece, path))


def read_source(git: Repository, sha: str, file: Entry, after: int, limit: int) -> SourcePart:
    tree, path = _find(git, sha, file.path)
    rows = file_listing(tree, path, lines_of(file))
    return source_part(tree, path, rows, rows[after : after + limit])


def read_excerpts(
    git: Repository, sha: str, file: FileResult, lost: Sequence[int], wanted: Set[int], after: int, limit: int
) -> SourcePart:
    """The first `limit` rows past line `after` that are at or near the wanted lines of a run's file."""
    tree, path = _find(git, sha, file.path)
    rows = file_listing(tree, path, Lines.of((), lost), file, file.unproven)
    near = [row for excerpt in excerpts(rows, wanted, CONTEXT) for row in excerpt if row.number > after]
    return source_part(tree, path, rows, near[:limit])


def _find(git: Repository, sha: str, shown: str) -> tuple[Tree, str]:
    """The time does not depend on the number of files, unless the name is one that git cannot be asked."""
    if (content := git.read(sha, shown)) is not None:
        return _OneFile(sha, {shown}, content), shown
    tree = git.tree(sha)
    for path in tree.paths:
        if shown in (entry_path(path), encodable(path)):
            return tree, path
    raise CannotEvaluate(Problem("No such file", f"{sha[:7]} does not have {shown}."))


@dataclass(frozen=True)
class _OneFile:
    sha: str
    paths: Set[str]
    content: bytes

    def read(self, path: str) -> bytes:
        return self.content
