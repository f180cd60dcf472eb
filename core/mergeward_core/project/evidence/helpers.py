"""The evidence that a mock, a fake or a fixture belongs to the tests: they use it, and nothing else does."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from mergeward_core.base.text import decode
from mergeward_core.project.evidence.code import lines_with
from mergeward_core.project.evidence.places import MANIFESTS, Places
from mergeward_core.project.evidence.unshipped import UnshippedEvidence
from mergeward_core.project.languages import family_of
from mergeward_core.project.languages.language import Tests
from mergeward_core.project.paths import join
from mergeward_core.project.syntax.source import Source

_HELPER = r"(?i)mock|fake|stub|fixture|test[_-]?(?:util|help|support|data)"
_HELPER_IN_PACKAGE = _HELPER + r"|test(?:ing)?(?:/[^/]*|\.\w+)$"  # `httptest/server.go`, `shared/test.go`
_HELPER_PARTS = (b"mock", b"fake", b"stub", b"fixture", b"test")
_NO_FIELD = rb"(?!(?<=\t)\w++(?: ++[\w*\[]|:))"  # as a struct declares or sets one
_OWN_NAME = re.compile(rb"""(?:\bname"?[ \t]*+[=:]|^module)[ \t]*+["']?([\w@./-]{1,200})""", re.MULTILINE)
MAX_FILES = 10_000  # of one language; in a larger project this evidence is not looked for


class HelperEvidence:
    """It reads all the files of a language, once, and only for a file that is named like a helper."""

    def __init__(self, places: Places, is_test: Callable[[Source], object]) -> None:
        self._places, self._tree = places, places.tree
        self._is_test = cache(lambda path: bool(is_test(Source(self._tree, path))))
        self._unshipped = UnshippedEvidence(places)
        self._index = cache(self._read_index)
        self._users = cache(self._find_users)
        self._ships_helpers = cache(self._is_named_for_helpers)

    def of(self, source: Source) -> str:
        """Another helper may use it too, if the same holds for that one."""
        if source.language is None or not _is_named(source):
            return ""
        if self._ships_helpers(self._places.project_of(source.path)):
            return ""
        tests: set[str] = set()
        seen, waiting = {source.path}, [source.path]
        while waiting:
            users = self._users(waiting.pop())
            if users is None:
                return ""
            tests |= users[0]
            waiting += users[1] - seen
            seen |= users[1]
        if not tests or _is_under_test(source, tests):
            return ""
        return f"only tests use it, such as {min(tests)}"

    def _is_named_for_helpers(self, project: str) -> bool:
        """In a library of mocks or fakes, they are the product, though only tests use them there."""
        manifests = (path for name in MANIFESTS if (path := join(project, name)) in self._tree.paths)
        declared = (_OWN_NAME.search(self._tree.read(path)) for path in manifests)
        names = (posixpath.basename(project), *(decode(found[1]) for found in declared if found))
        return any(re.search(_HELPER, name) for name in names)

    def _find_users(self, path: str) -> tuple[set[str], set[str]] | None:
        """The tests and the helpers that use the file. None if shipped code does."""
        source = Source(self._tree, path)
        find = self._package_mentions if source.language and source.language.tests.exports else self._mentions
        tests, helpers = set(), set()
        for user, pattern in find(source):
            if user.path == path or self._unshipped.of_path(user.path):
                continue
            if not re.search(pattern, user.content):
                continue
            if self._is_test(user.path):
                tests.add(user.path)
            elif lines := set(lines_with(pattern, user, in_strings=True)):
                if all(_is_for_tests(user, line) for line in lines):
                    tests.update([user.path] if lines & user.test_lines else [])
                elif _is_named(user):
                    helpers.add(user.path)
                else:
                    return None
        return tests, helpers

    def _mentions(self, source: Source) -> Iterator[tuple[Source, bytes]]:
        """Each file that may use it, and what a use looks like."""
        *folders, name = source.path.split("/")
        # In some languages a file's definitions are used without a word of the file.
        defined = (each.name for each in source.definitions if not each.parent)
        names = {
            each for each in (*folders[-2:], name.partition(".")[0], *defined) if re.search(_HELPER, each)
        }
        by_word = self._index(family_of(source.path))
        pattern = rb"(?<![\w-])(?:%b)(?![\w-])" % b"|".join(map(_escaped, names))
        for user in sorted({user for each in names for user in by_word.get(each, ())}):
            yield Source(self._tree, user), pattern

    def _package_mentions(self, source: Source) -> Iterator[tuple[Source, bytes]]:
        """Where a folder is imported whole, a file is used by the names that it declares."""
        folder = posixpath.dirname(source.path)
        package = posixpath.basename(folder)
        exports = _conventions(source).exports
        names = b"|".join(map(re.escape, exports(source.root) if exports and source.root else ())) or b"(?!)"
        for path in self._places.below(folder) if folder else self._tree.paths:
            if posixpath.dirname(path) == folder and family_of(path) == family_of(source.path):
                yield Source(self._tree, path), rb"(?<![\w.])%b(?:%b)\b" % (_NO_FIELD, names)
        # A module's path ends like the folder's, at least from the module's own folder on.
        inner = folder.removeprefix(self._places.project_of(source.path)).strip("/")
        for path in self._index(family_of(source.path)).get(f"/{package}", ()):
            user = Source(self._tree, path)
            imported = rb'(?m)^(?:import)?[ \t(]*+([\w.]*+)[ \t]*+"[^"\n]*%b"' % _escaped(inner)
            if found := re.search(imported, user.content):
                is_all_helpers = re.search(_HELPER, package)
                is_whole = found[1] in (b"_", b".") or (is_all_helpers and self._is_test(path))
                qualified = rb"\b%b\.(?:%b)" % (
                    found[1] or _escaped(package),
                    rb"\w" if is_all_helpers else rb"(?:%b)\b" % names,
                )
                yield user, _escaped(f'{inner}"') if is_whole else qualified

    def _read_index(self, family: str | None) -> dict[str, list[str]]:
        """For each word that could name a helper, and each `/package` that is imported, the files with it."""
        paths = [path for path in self._tree.paths if family_of(path) == family]
        users = defaultdict(list)
        is_helper = cache(lambda word: re.search(_HELPER, decode(word)))
        for path in paths if len(paths) <= MAX_FILES else ():
            source = Source(self._tree, path)
            lowered = source.content.lower()
            words: set[bytes] = set()
            if _conventions(source).exports:
                words.update(re.findall(rb'(/[\w.-]{1,100})"', source.content))
            elif any(part in lowered for part in _HELPER_PARTS):
                words.update(filter(is_helper, set(re.findall(rb"[\w-]{4,100}", source.content))))
            for word in words:
                users[decode(word)].append(path)
        return users


def _conventions(source: Source) -> Tests:
    return source.language.tests if source.language else Tests()


def _is_named(source: Source) -> bool:
    *folders, name = source.path.split("/")
    pattern = _HELPER_IN_PACKAGE if _conventions(source).exports else _HELPER
    return re.search(pattern, "/".join([*folders[-2:], name])) is not None


def _is_for_tests(source: Source, line: int) -> bool:
    """Whether the line is in an inline test, or in a definition that is there for the tests."""
    guard = _conventions(source).guard
    statement = next(iter(source.statements_at(line)), None) if guard else None
    while statement:
        head = (*statement.attributes, decode(source.lines[statement.first]))
        if statement.defines and any(re.search(guard, text) for text in head):
            return True
        statement = statement.parent
    return line in source.test_lines


def _is_under_test(source: Source, tests: set[str]) -> bool:
    """A test that is named for the file shows that it is source, unless other packages' tests lean on it."""
    folder, name = posixpath.split(source.path)
    if _conventions(source).exports:
        if any(posixpath.dirname(test) != folder for test in tests):
            return False
        if not re.search(_HELPER + r"|^test\.", name):
            return True  # only its folder suggests a helper, and that folder's own tests are all that use it
    stem = re.escape(name.partition(".")[0])
    named_for = rf"(?i)test_{stem}\..*|{stem}[._-]?(?:tests?|spec)\..*"
    return any(re.fullmatch(named_for, posixpath.basename(test)) for test in tests)


def _escaped(text: str) -> bytes:
    return re.escape(text).encode(errors="replace")
