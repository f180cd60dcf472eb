"""The evidence that a file is an example, a benchmark, a story or a tool's configuration."""

import posixpath
import re
from collections import defaultdict
from functools import cache

from mergeward_core.base.text import decode_path
from mergeward_core.project.classify import is_product
from mergeward_core.project.evidence.code import LOCAL_IMPORT, has_in_code, has_in_text
from mergeward_core.project.evidence.places import MANIFESTS, Places, folders_down_to
from mergeward_core.project.languages import language_for
from mergeward_core.project.languages.language import Files
from mergeward_core.project.paths import inside, join
from mergeward_core.project.syntax.source import Source

_PLAIN_FOLDER = re.compile(r"_?examples|benchmarks|benches", re.IGNORECASE)
# A product's own package may have one of these names.
_DOUBTFUL_FOLDER = re.compile(
    r"_?example|samples?|demos?|bench(?:mark)?|stories|docs?|docs_src|documentation|playground", re.IGNORECASE
)
_STORY_NAME = re.compile(r"\.stor(?:y|ies)\.\w+$|(?:^|/)_*stories_*(?:/|\.\w+$)")
_TOOL_FOLDER = re.compile(
    r"\.(?:github|gitlab|circleci|buildkite|devcontainer|storybook|vitepress|vuepress|husky|mvn|config)"
    r"|buildSrc|build-logic"
)
_MOST_IMPORTS = 20  # for each, all of the repository's code may be read
_RUNNER_SETTINGS = ("package.json", "jest.config.", "vitest.config.", "vite.config.", "playwright.config.")


class UnshippedEvidence:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._of_folder = cache(self._example_root)
        self._is_product = cache(self._may_be_product)
        self._imported_by_tools = cache(self._read_tools_imports)

    def of(self, source: Source) -> str:
        """Examples, benchmarks, documentation and stories."""
        return self._of_folder(source.path.rpartition("/")[0]) or _story(source, is_parsed=True)

    def of_path(self, path: str) -> str:
        """For a whole project. It parses nothing, and reads a file only if its name suggests a story."""
        if (evidence := self._of_folder(path.rpartition("/")[0])) or "stor" not in path:
            return evidence
        tree = self._places.tree
        return _story(Source(tree, path), is_parsed=False) if path in tree.paths else ""

    def tooling(self, source: Source) -> str:
        """That the file configures a build or a tool."""
        path, files = source.path, source.language.files if source.language else Files()
        folder, name = posixpath.split(path)
        for each, folder_name in folders_down_to(folder):
            if _TOOL_FOLDER.fullmatch(folder_name) and (
                folder_name[0] == "." or self._places.is_at_top(each)
            ):
                return f"it lies in a tool's folder, {each}/"
        if files.build_script and re.search(files.build_script, path):
            return "a build script"
        if files.tooling and re.search(files.tooling, path):
            in_config = posixpath.basename(folder) in ("config", "configs", "build", "scripts", "webpack")
            if self._places.is_at_top(path) or (in_config and self._places.is_at_top(folder)):
                return "a tool's configuration, at its project's top level"
            if has_in_code(files.configures, source):
                return "it configures a tool"
        if script := files.build_scripts.get(name):
            paths = self._places.tree.paths
            is_beside = any(posixpath.join(folder, each) in paths for each in script.manifests)
            if (
                (script.always_at_root and not folder)
                or is_beside
                or re.search(script.content, source.content)
            ):
                return "a build tool's script"
        return (self._runner_setup(path) or self._only_for_tool(source)) if files.configures else ""

    def _only_for_tool(self, source: Source) -> str:
        """A module that a tool's configuration imports, such as a plug-in, and that nothing else names."""
        tree, path = self._places.tree, source.path
        imported = self._imported_by_tools(self._places.project_of(path))
        if not (configurations := imported.get(posixpath.splitext(path)[0])):
            return ""
        stem = posixpath.basename(path).partition(".")[0].encode(errors="replace")
        others = (each for each in tree.paths if each != path and each not in configurations)
        users = (each for each in others if language_for(each) or posixpath.basename(each) in MANIFESTS)
        is_used = any(stem in tree.read(each) for each in users)
        return "" if is_used else f"only a tool's configuration uses it, {min(configurations)}"

    def _read_tools_imports(self, project: str) -> dict[str, set[str]]:
        """For each module, without its ending, the configurations at the project's top that import it."""
        tree, found = self._places.tree, defaultdict[str, set[str]](set)
        within = self._places.below(project) if project else tree.paths
        for path in sorted(each for each in within if posixpath.dirname(each) == project):
            language = language_for(path)
            if language and language.files.tooling and re.search(language.files.tooling, path):
                for name in re.findall(LOCAL_IMPORT, tree.read(path)):
                    if len(found) < _MOST_IMPORTS:
                        found[posixpath.splitext(join(project, decode_path(name)))[0]].add(path)
        return found

    def _runner_setup(self, path: str) -> str:
        """JavaScript's runners load such a file before the tests, and never measure it."""
        if not re.search("setup|teardown|polyfill", path, re.IGNORECASE):
            return ""
        tree, project = self._places.tree, self._places.project_of(path)
        stem = re.escape(posixpath.splitext(path[len(project) :].lstrip("/"))[0])
        naming = (
            rf"(?:setupFiles\w*|global(?:Setup|Teardown))\W*:(?:\s*\[[^\]]{{0,500}}|[^,\n]{{0,80}}){stem}\b"
        )
        for start in _RUNNER_SETTINGS:
            for ending in ("js", "ts", "mjs", "cjs", "mts", "json") if start.endswith(".") else ("",):
                settings = posixpath.join(project, start + ending)
                if settings in tree.paths and re.search(naming.encode(errors="replace"), tree.read(settings)):
                    return f"{settings} loads it to set up the tests"
        return ""

    def _example_root(self, folder: str) -> str:
        for each, name in folders_down_to(folder):
            is_plain = _PLAIN_FOLDER.fullmatch(name)
            is_named = is_plain or _DOUBTFUL_FOLDER.fullmatch(name)
            if is_named and self._places.is_at_top(each) and (is_plain or not self._is_product(each)):
                return f"it lies in {each}/, at its project's top level, and is not shipped"
        return ""

    def _may_be_product(self, folder: str) -> bool:
        """A Python package is, and so is all the source that its project has, but for documentation."""
        paths, project = self._places.tree.paths, posixpath.dirname(folder)
        if f"{folder}/__init__.py" in paths:
            return True
        if posixpath.basename(folder).lower().startswith("doc"):
            return False
        within = self._places.below(project) if project else paths
        others = (path for path in within if not inside(path, folder))
        return not any(language_for(path) and is_product(path, project) for path in others)


def _story(source: Source, *, is_parsed: bool) -> str:
    if not (source.language and _STORY_NAME.search(source.path)):
        return ""
    is_markup = source.syntax.embedded is not None
    has = has_in_code if is_parsed and not is_markup else has_in_text
    return "it is a component's story, and is not shipped" if has(source.language.files.story, source) else ""
