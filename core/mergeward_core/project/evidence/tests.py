"""The evidence that a file is a test, or a test's helper or fixture."""

import posixpath
import re
from collections.abc import Callable, Set
from functools import cache, lru_cache

from mergeward_core.base.text import decode_path
from mergeward_core.project.classify import SHIPPED_FOLDER
from mergeward_core.project.evidence.code import LOCAL_IMPORT, has_in_code, has_in_text, lines_with
from mergeward_core.project.evidence.helpers import HelperEvidence
from mergeward_core.project.evidence.places import Places, folders_down_to
from mergeward_core.project.languages import family_of, language_for
from mergeward_core.project.languages.language import Tests
from mergeward_core.project.paths import join, upward
from mergeward_core.project.syntax.source import Source

# Runners and build tools give these their meaning, wherever they lie.
_RESERVED_FOLDER = re.compile(
    r"(?:^|/)(?:__(?:tests?|mocks|fixtures|testfixtures|snapshots)__|src/test/resources"
    r"|src/(?:test|it|jmh|testFixtures|[a-z]\w*Test)(?:[A-Z\d]\w*)?/(?:java|kotlin|scala|groovy))/"
)
_PLAIN_FOLDER = re.compile(
    r"_?(?:(?:unit|integration|e2e|functional|acceptance|smoke|system|ui)?[_-]?tests?|e2e|cypress"
    r"|test(?:ing)?[_-]?(?:data|utils?|utilities|helpers?|support|fixtures|suite|lib))",
    re.IGNORECASE,
)
# Products use these names too: a parser of specifications, an A/B test, a league's fixtures.
_DOUBTFUL_FOLDER = re.compile(
    r"(?i:_?(?:specs?|testing|mocks?|fixtures|features|t|.*[._-](?:tests?|specs|e2e)))|.*[a-zI](?:Tests?|Specs)"
)
_SUGGESTIVE_NAME = re.compile(  # as words, so not `latest` or `inspect`
    r"(?:(?<![A-Za-z])|(?=[A-Z]))(?i:test(?!im|am)|specs?(?![a-z])|mock|fixture|fake|stub|e2e|bench|steps)"
    r"|Spec[A-Z]|(?:conf|unit)test|\.(?:cy|tst)\.|\.t\.sol"
)
_SCRIPT_ENDINGS = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.js")
_BESIDE_ITS_SUBJECT = re.compile(r"(.+?)[._-](?:test|spec)\.\w+")
_TEST_PROJECT = rb"Microsoft\.NET\.Test\.Sdk|MSTest\.Sdk|<IsTestProject>\s*true|Include=\"(?i:xunit|nunit)"
RAN = "the runner ran it"
_SAMPLE = 24  # files that are read to judge one folder


class TestEvidence:
    """For one commit. `ran` has the files in which the runner found tests."""

    __test__ = False  # or pytest would collect this class wherever it is imported

    def __init__(self, places: Places, ran: Set[str] = frozenset()) -> None:
        self._places = places
        self._ran = ran
        self._helpers = HelperEvidence(places, self._of_own)
        self._of_folder = cache(self._test_root)
        self._is_root = cache(self._holds_tests)

    def of(self, source: Source) -> str:
        """From the file's syntax tree, whatever its name."""
        return self._of_own(source) or (
            "" if SHIPPED_FOLDER.search(source.path) else self._helpers.of(source)
        )

    def _of_own(self, source: Source) -> str:
        """Whoever uses the file."""
        if evidence := self._of_folder(source.path.rpartition("/")[0]):
            return evidence
        is_suggestive = _is_suggestive(source.path)
        return self._of_suggestive(source, has_in_code) if is_suggestive else self._of_any(source)

    def of_path(self, path: str) -> str:
        """For a whole project. It parses nothing, and reads a file only if its name suggests a test."""
        folder, _, name = path.rpartition("/")
        if (evidence := self._of_folder(folder)) or not _has_suggestive_name(name):
            return evidence
        is_there = path in self._places.tree.paths
        return self._of_suggestive(Source(self._places.tree, path), has_in_text) if is_there else ""

    def _of_suggestive(self, source: Source, has: Callable[[bytes, Source], bool]) -> str:
        path, tests = source.path, _conventions(source.path)
        if tests.reserved_name and re.search(tests.reserved_name, path):
            return "its language's runner reserves the name for tests"
        if SHIPPED_FOLDER.search(path):
            return ""
        if tests.declared and (declared := tests.declared(path, self._places.tree)):
            return declared
        if has(tests.defines, source):
            return "it defines tests"
        if has(tests.framework, source):
            return "it uses a test framework"
        if shared := self._shared_tests(source):
            return f"it runs the tests of {shared}"
        # A doctest, or a linter that runs as a plugin, makes the runner list ordinary modules too.
        is_collected = bool(tests.collected_path and re.search(tests.collected_path, path))
        return RAN if is_collected and path in self._ran and b">>>" not in source.content else ""

    def _shared_tests(self, source: Source) -> str:
        """A file that a script imports, and that defines tests for its callers."""
        tree, tests = self._places.tree, _conventions(source.path)
        if family_of(source.path) != "JavaScript" or not re.search(tests.collected_path, source.path):
            return ""
        for name in re.findall(LOCAL_IMPORT, source.content)[:_SAMPLE]:
            stem = join(posixpath.dirname(source.path), decode_path(name).removesuffix(".js"))
            path = next((stem + ending for ending in _SCRIPT_ENDINGS if stem + ending in tree.paths), None)
            if path and has_in_text(tests.defines, Source(tree, path)):
                return path
        return ""

    def _of_any(self, source: Source) -> str:
        """One test in a module, or one import, does not make all of it a test."""
        tests = _conventions(source.path)
        if not tests.defines:
            return tests.declared(source.path, self._places.tree) if tests.declared else ""
        has_run = source.path in self._ran
        if not (has_run or _may_use_framework(source.content)) or SHIPPED_FOLDER.search(source.path):
            return ""
        if (has_run or has_in_code(tests.framework, source)) and _is_mostly_tests(source, tests):
            return "the runner ran its tests" if has_run else "it defines tests with a test framework"
        return ""

    def _test_root(self, folder: str) -> str:
        if shipped := SHIPPED_FOLDER.search(f"{folder}/"):
            folder = folder[: shipped.start()]
        if reserved := _RESERVED_FOLDER.search(f"{folder}/"):
            return f"it lies in {f'{folder}/'[: reserved.end()]}, which test runners reserve"
        for each, name in folders_down_to(folder):
            if name == "testdata" and self._is_in_go_module(each):
                return f"it lies in {each}/, which Go reserves for tests"
            if _is_named_for_tests(name):
                if _PLAIN_FOLDER.fullmatch(name) and self._places.is_at_top(each):
                    return f"it lies in its project's test root, {each}/"
                if self._is_root(each):
                    return f"it lies among the tests in {each}/"
        return ""

    def _is_in_go_module(self, folder: str) -> bool:
        return any(join(each, "go.mod") in self._places.tree.paths for each in upward(folder))

    def _holds_tests(self, folder: str) -> bool:
        """Tests of the folder's own files show that those are source, and so do not count."""
        tree, name = self._places.tree, folder.rpartition("/")[2]
        below = self._places.below(folder)
        projects = [path for path in below if path.endswith("proj") and posixpath.dirname(path) == folder]
        if any(re.search(_TEST_PROJECT, tree.read(path)) for path in projects[:_SAMPLE]):
            return True
        if name.lower() == "features" and self._places.is_at_top(folder):  # Cucumber's and behave's root
            return any(path.endswith(".feature") for path in below)
        files = [path for path in below if language_for(path) and not path.endswith("/__init__.py")]
        is_plain, is_at_top = _PLAIN_FOLDER.fullmatch(name), self._places.is_at_top(folder)
        beside = _tests_beside_their_subjects(folder, files, tree.paths)
        if is_plain or (is_at_top and name.lower() in ("spec", "specs", "testing", "t")):
            if beside and 2 * beside >= sum(_has_suggestive_name(posixpath.basename(path)) for path in files):
                return False
            inner = len(folder) + 1
            own = [path for path in files if is_at_top or not re.search(r"(?:^|/)_*tests?_*/", path[inner:])]
            own.sort(key=lambda path: not _has_suggestive_name(path.rpartition("/")[2]))
            return any(map(self._shows_tests, own[:_SAMPLE]))
        sample = files[:: len(files) // _SAMPLE + 1]
        return not beside and 2 * sum(map(self._shows_tests, sample)) > len(sample)

    def _shows_tests(self, path: str) -> bool:
        tests = _conventions(path)
        if tests.always_beside_source and re.search(tests.reserved_name, path):
            return False
        source = Source(self._places.tree, path)
        return has_in_text(tests.defines, source) or has_in_text(tests.framework, source)


def _conventions(path: str) -> Tests:
    language = language_for(path)
    return language.tests if language else Tests()


@lru_cache(maxsize=4096)
def _has_suggestive_name(name: str) -> bool:
    return _SUGGESTIVE_NAME.search(name) is not None


@lru_cache(maxsize=4096)
def _is_named_for_tests(name: str) -> bool:
    return bool(_PLAIN_FOLDER.fullmatch(name) or _DOUBTFUL_FOLDER.fullmatch(name))


def _is_suggestive(path: str) -> bool:
    *folders, name = path.split("/")
    return _has_suggestive_name(name) or any(map(_is_named_for_tests, folders))


def _may_use_framework(content: bytes) -> bool:
    """Much quicker than a language's own pattern."""
    lowered = content.lower()
    return any(word in lowered for word in (b"test", b"unit", b"expect", b"spec", b"catch2", b"describe"))


def _is_mostly_tests(source: Source, tests: Tests) -> bool:
    starts = set(lines_with(tests.defines, source))
    inside = set()
    for statement in source.statements:
        is_decorated = any(re.match(tests.defines, each.encode()) for each in statement.attributes)
        if (
            statement.parent in inside
            or is_decorated
            or not starts.isdisjoint([statement.first, *statement.lines])
        ):
            inside.add(statement)
    counted = [each for each in source.statements if each.runs and not each.is_import]
    return bool(inside) and 2 * sum(each in inside for each in counted) >= len(counted)


def _tests_beside_their_subjects(folder: str, files: list[str], paths: Set[str]) -> int:
    """How many tests are named for a file beside them, as `route.test.js` is for `route.js`."""
    stems = {path.rpartition(".")[0] for path in files}
    subjects = [(path, found[1]) for path in files if (found := _BESIDE_ITS_SUBJECT.fullmatch(path))]
    parent = posixpath.dirname(folder)
    return sum(
        stem in stems
        and posixpath.join(parent, stem[len(folder) + 1 :] + posixpath.splitext(path)[1]) not in paths
        for path, stem in subjects
    )
