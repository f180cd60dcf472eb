"""The commands of Go, Rust, Ruby and PHP projects: which are installs or linters, and which tests they run.

A test command is rewritten without the options for reports, coverage and stopping early.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mergeward_core.ci import shell, skipping
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import strings, table
from mergeward_core.project.paths import inside, join

_ALTERS = "it changes the project's dependencies"
_NAMING = r"-p|--(package|bin|test|testsuite)"
_DECLARING = ("Cargo.toml", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")


@dataclass(frozen=True)
class Commands:
    """Each pattern matches the start of a command, as `line` gives it."""

    tests: str
    installs: str  # what the ecosystem's own install replaces
    skipped: Mapping[str, str]  # by the reason
    # From the arguments, the layout and the folder. Empty where the usual command should run instead.
    rewrite: Callable[[list[str], Layout, str], list[str]]
    valued: str  # the test command's options that take a value
    narrowing: str  # those that choose among the tests
    widening: str = ""  # those that add tests

    def options(self, arguments: Sequence[str]) -> list[list[str]]:
        return list(_options(arguments, self.valued))

    def scope(self, arguments: Sequence[str]) -> frozenset[str]:
        """The paths and filters among the arguments. Empty where they leave no test out."""
        found = (
            " ".join(each)
            for each in self.options(arguments)
            if not each[0].startswith("-") or re.fullmatch(self.narrowing, each[0])
        )
        return frozenset(found) - {"./..."}

    def extras(self, arguments: Sequence[str]) -> frozenset[str]:
        """The build tags, features and switches among the arguments that add tests."""
        found = (each[-1] for each in self.options(arguments) if re.fullmatch(self.widening, each[0]))
        return frozenset(name for names in found for name in _listed(names))

    def exists(self, arguments: Sequence[str], layout: Layout, folder: str) -> bool:
        """Whether the commit has each path, crate, target, feature and suite that the arguments name."""
        for name, *values in self.options(arguments):
            if re.match(r"[\w.][\w.-]*/", name):
                path = join(folder, name.removesuffix("..."))
                if not any(inside(each, path) for each in layout.tree.paths):
                    return False
            elif re.fullmatch(_NAMING, name) and values and not values[0].isdecimal():
                declared = any(f'"{values[0]}"' in layout.text(path) for path in layout.named(*_DECLARING))
                if not (declared or layout.named(f"{values[0]}.rs")):
                    return False
            elif name in ("-F", "--features") and not _declares_features(layout, values[0]):
                return False
        return True

    def why_skipped(self, words: Sequence[str]) -> str | None:
        """Of a command before the tests. None for an install."""
        text = line(words)
        if re.match(self.installs, text):
            return None
        return next((why for why, pattern in self.skipped.items() if re.match(pattern, text)), "")


def _listed(names: str) -> list[str]:
    return names.replace(",", " ").split()


def _declares_features(layout: Layout, names: str) -> bool:
    """An optional dependency is a feature too."""
    manifests = [layout.toml(folder, "Cargo.toml") for folder in layout.folders_with("Cargo.toml")]
    declared = {
        name for each in manifests for key in ("features", "dependencies") for name in table(each, key)
    }
    return all(name.rpartition("/")[2] in declared for name in _listed(names))


def line(words: Sequence[str]) -> str:
    return " ".join(bare(words))


def bare(words: Sequence[str]) -> list[str]:
    """`bundle exec bin/rspec` is `rspec`, and `php -d x=1 vendor/bin/phpunit` is `phpunit`."""
    rest = list(words[2:] if list(words[:2]) in (["bundle", "exec"], ["composer", "exec"]) else words)
    if rest[:1] == ["php"] and "-l" not in rest:
        own = list(_options(rest[1:], "-d"))
        at = next((at for at, each in enumerate(own) if not each[0].startswith("-")), len(own))
        rest = _joined(own[at:]) or rest
    if rest[:1] == ["cargo"] and "".join(rest[1:2]).startswith("+"):
        del rest[1]
    return [shell.program(rest[0]).removesuffix(".phar"), *rest[1:]] if rest else []


def _options(arguments: Sequence[str], valued: str) -> Iterator[list[str]]:
    """An option that takes a value comes as its name and that value. Any other word comes alone."""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        yield [name, value if equals else next(words, "")] if re.fullmatch(valued, name) else [word]


def _joined(options: Sequence[list[str]]) -> list[str]:
    return [word for each in options for word in each]


def _is(pattern: str, option: list[str]) -> bool:
    return bool(re.fullmatch(pattern, option[0].partition("=")[0]))


def _go(words: list[str], layout: Layout, folder: str) -> list[str]:
    if words[0] == "gotestsum":
        words = ["go", "test", *(words[words.index("--") + 1 :] if "--" in words else ["./..."])]
    options = GO.options(words[2:])
    if any(_is(r"--?(c|C|bench|fuzz|list|exec)", each) for each in options):
        return []
    ours = r"--?(cover\w*|count|json|v|failfast|o|outputdir|\w+profile)"
    return ["go", "test", *_joined([each for each in options if not _is(ours, each)])]


def _rust(words: list[str], layout: Layout, folder: str) -> list[str]:
    """nextest and tarpaulin have options of their own, so only those of `cargo test` are kept."""
    options = [each for each in RUST.options(words[2:]) if join("", each[-1]) != "Cargo.toml"]
    if any(_is(r"report|--(doc|no-run|ignored|target|manifest-path)", each) for each in options):
        return []
    for_cargo = r"-[pFr]|--((all-|no-default-)?features|package|exclude|lib|bins?|tests?|release)"
    for_tests = [each for each in options if _is(r"--(test-threads|skip|include-ignored)", each)]
    kept = _joined([each for each in options if _is(for_cargo, each)])
    return ["cargo", "test", *kept, *(["--", *_joined(for_tests)] if for_tests else [])]


def _ruby(words: list[str], layout: Layout, folder: str) -> list[str]:
    if words[0] == "rspec":
        ours = r"-[fop]\w*|--(format|out|profile|fail-fast)"
        return ["rspec", *_joined([each for each in RUBY.options(words[1:]) if not _is(ours, each)])]
    if words[0] == "rails" and "test" in words:
        return [word for word in words if word not in ("test:system", "-f", "--fail-fast")]
    return []


def _php(words: list[str], layout: Layout, folder: str) -> list[str]:
    if words[0] == "composer":
        name = next(word for word in words[1:] if word.startswith("test"))
        script = strings(table(layout.json(folder, "composer.json"), "scripts").get(name))
        words = bare(shell.words(script[0].removeprefix("@"))) if len(script) == 1 else []
    if words[:2] == ["artisan", "test"]:
        words = ["phpunit", *words[2:]]
    if words[:1] != ["phpunit"]:
        return []
    kept = r"[^-].*|-c|--(configuration|bootstrap|(exclude-)?(testsuite|group)|filter|fail-on-[\w-]+)"
    return ["phpunit", *_joined([each for each in PHP.options(words[1:]) if _is(kept, each)])]


GO = Commands(
    r"go test\b|gotestsum\b",
    r"go mod (download|verify)|go get( -\w+)*( \.\S*)?$",
    {
        skipping.LINTER: r"go (vet|fmt)\b|(gofmt|gofumpt|goimports|golint|staticcheck|govulncheck)\b",
        skipping.CHANGES_MACHINE: r"go (install|env -w)\b",
        _ALTERS: r"go (get|mod)\b",
    },
    _go,
    r"--?(tags|timeout|p|parallel|run|skip|ldflags|gcflags|mod|cpu|vet|shuffle|count|o|outputdir"
    r"|cover(mode|pkg)|\w+profile)",
    r"--?(run|skip|short)",
    r"--?tags",
)
RUST = Commands(
    r"cargo (test|nextest|llvm-cov|tarpaulin)\b",
    r"cargo fetch\b",
    {
        skipping.LINTER: r"cargo (fmt|clippy|doc|audit|deny|machete|semver-checks)\b",
        skipping.CHANGES_MACHINE: r"cargo b?install\b",
        "the tests make their own build": r"cargo (build|check|clean|hack)\b",
        _ALTERS: r"cargo (update|add|remove|generate-lockfile)\b",
    },
    _rust,
    r"-[pF]|--(features|package|exclude|bin|test|test-threads|skip|manifest-path)",
    r"-p|--(package|exclude|lib|bins?|test|skip|no-default-features)",
    r"-F|--((all-)?features|include-ignored)",
)
RUBY = Commands(
    r"rspec\b|rails (\S+ )*?test( |$)|rake( test| spec|$)",
    r"bundler?( install\b| check\b| -|$)|gem install bundler\b",
    {
        skipping.LINTER: r"(rake )?(rubocop|standard(rb)?|brakeman|bundler?-audit|erb_?lint|srb|steep)\b",
        skipping.CHANGES_MACHINE: r"gem (install|update)\b|bundle config\b",
        _ALTERS: r"bundle (update|add|lock)\b",
    },
    _ruby,
    r"-[fotePrI]|--(format|out|tag|example|(exclude-)?pattern|require|order|seed|default-path)",
    r"-[teP]|--(tag|example|(exclude-)?pattern)",
)
PHP = Commands(
    r"(phpunit|pest)\b|composer (run(-script)? )?test|artisan test\b",
    r"composer (-\S+ )*(install|update|i|u)\b",
    {
        skipping.LINTER: r"(composer (run(-script)? )?)?(phpcs|phpstan|psalm|php-cs-fixer|pint|rector"
        r"|parallel-lint)\b|composer (validate|audit|normalize)\b",
        skipping.CHANGES_MACHINE: r"composer (global|self-?update|config (-g|--global))\b|pecl\b",
        _ALTERS: r"composer (require|remove|config)\b",
    },
    _php,
    r"-[cd]|--(configuration|bootstrap|(exclude-)?(testsuite|group)|filter|whitelist|log-\w+|order-by"
    r"|cache-directory|testdox-(html|text|xml)|coverage-(clover|cobertura|crap4j|html|php|xml|filter))",
    r"--((exclude-)?(testsuite|group)|filter)",
)
COMMANDS = {"go": GO, "rust": RUST, "ruby": RUBY, "php": PHP}
