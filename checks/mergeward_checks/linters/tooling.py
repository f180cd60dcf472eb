"""The files that a shell command runs or is configured by, as opposed to the files that it lints."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

_PREFIX = re.compile(r"env|exec|time|if|then|else|do|!|\{|uv|poetry|npx|go|run|\w+=.*")
_INTERPRETER = re.compile(r"(ba|da|z)?sh|source|\.|python[\d.]*|node|deno|bun|tsx|ruby|perl|php|pwsh")
_SETTINGS_OPTION = re.compile(
    r"--?((conf(ig|iguration)?|rc|rules?|ruleset|settings|baseline|suppressions?)(-?(file|path|dir))?"
    r"|ignore-?(file|path))"
)
_LOOKS_LIKE_SETTINGS = re.compile(r".*(\.(ya?ml|toml|jsonc?|ini|cfg|conf|xml|neon|[cm]?js)|rc)")
_SCRIPT_AFTER_F = ("awk", "gawk", "jq", "sed", "make", "semgrep")


def tooling(script: str) -> Iterator[str]:
    """Paths from the root, whether or not they exist. One that may be a folder comes with a slash too."""
    folder = ""
    for words in _commands(script):
        while words and _PREFIX.fullmatch(words[0]):
            words = words[1:]
        if words[:1] == ["cd"] and len(words) == 2 and "$" not in words[1]:
            folder = posixpath.join(folder, words[1])
        elif words:
            for name in _programs(words):
                yield posixpath.normpath(posixpath.join(folder, name))
            for name in _settings(words):
                path = posixpath.normpath(posixpath.join(folder, name))
                yield from (path, path + "/")


def _commands(script: str) -> Iterator[list[str]]:
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words: list[str] = []
        try:
            for word in lexer:
                if word.strip(";&|()"):
                    words.append(word)
                else:
                    yield words
                    words = []
        except ValueError:  # a quote that runs on to the next line: what came before it still counts
            pass
        yield words


def _programs(words: Sequence[str]) -> Iterator[str]:
    program, *arguments = words
    yield program
    if program == "make":
        yield "Makefile"
    if not _INTERPRETER.fullmatch(posixpath.basename(program)):
        return
    for previous, word in zip(words, arguments, strict=False):
        if previous == "-m":
            module = word.replace(".", "/")
            yield from (f"{module}.py", f"{module}/__main__.py")
        elif word.startswith("-"):
            continue
        elif previous != "-c":
            yield word
        return


def _settings(words: Sequence[str]) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        option, equals, attached = word.partition("=")
        name = attached if equals else following
        if name and (
            _SETTINGS_OPTION.fullmatch(option)
            or (option == "-c" and _LOOKS_LIKE_SETTINGS.fullmatch(name))
            or (option == "-f" and words[0] in _SCRIPT_AFTER_F)
        ):
            yield name
