"""Looks for regular expressions whose time grows faster than the text: `python -m tests.fuzz.patterns`.

Each is given texts made from its own syntax tree, with one part repeated. A finding matters only where
the text is not bounded before it reaches the pattern.
"""

import ast
import gc
import importlib
import inspect
import pkgutil
import random
import re
import sys
from contextlib import suppress
from re import _parser as syntax

from tests.fuzz.growth import Pumped, time_growth

PACKAGES = ("mergeward_core", "mergeward_checks")
METHODS = {"match", "fullmatch", "search", "findall", "finditer", "sub", "subn", "split"}
CHARACTERS = " \n\ta1.-/_\"'=:*"
SAMPLES, PARTS, SIZE = 8, 16, 1500


def modules():
    for package in PACKAGES:
        for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
            if not found.name.endswith(("_plugin", ".probe")):  # these run in a repository's own Python
                yield importlib.import_module(found.name)


def uses(module):
    """Each place where the module applies a pattern that is known without running it."""
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        called = node.func if isinstance(node, ast.Call) else None
        # A method may also be handed to another function, as in `filter(PATTERN.match, lines)`.
        for method in [called, *node.args] if called else []:
            if not (isinstance(method, ast.Attribute) and method.attr in METHODS):
                continue
            with suppress(NameError, AttributeError, TypeError):
                pattern = eval(ast.unparse(method.value), vars(module))
                if pattern is re:
                    flags = re.MULTILINE if "re.M" in ast.unparse(node) else 0
                    pattern = eval(ast.unparse(node.args[0]), vars(module))
                    pattern = pattern if isinstance(pattern, re.Pattern) else re.compile(pattern, flags)
                if isinstance(pattern, re.Pattern):
                    yield f"{module.__name__}:{node.lineno}", pattern, method.attr


def all_uses():
    """Also the patterns in tables, which are taken to be searched for."""
    others = {id(each) for each in gc.get_objects() if isinstance(each, re.Pattern)}
    loaded = list(modules())
    found = [use for module in loaded for use in uses(module)]
    seen = {pattern for _, pattern, _ in found}
    sources = {module.__name__: inspect.getsource(module) for module in loaded}
    for each in gc.get_objects():
        if isinstance(each, re.Pattern) and each not in seen and id(each) not in others:
            start = (
                each.pattern[:16] if isinstance(each.pattern, str) else each.pattern[:16].decode("latin-1")
            )
            if home := next((name for name, source in sources.items() if start in source), None):
                found.append((home, each, "search"))
    return found


def sample(tree, rng):
    """A text that the pattern is likely to match."""
    text = ""
    for operator, value in tree:
        name = str(operator)
        if name == "LITERAL":
            text += chr(value)
        elif name in ("IN", "ANY", "NOT_LITERAL"):
            one = re._compiler.compile(syntax.SubPattern(syntax.State(), [(operator, value)]))
            listed = [chr(item) for kind, item in value if str(kind) == "LITERAL"] if name == "IN" else []
            text += rng.choice([each for each in (*CHARACTERS, *listed, "A") if one.match(each)] or "a")
        elif name.endswith("_REPEAT"):
            text += "".join(sample(value[2], rng) for _ in range(max(value[0], min(value[1], 1))))
        elif name == "BRANCH":
            text += sample(rng.choice(value[1]), rng)
        elif name in ("SUBPATTERN", "ATOMIC_GROUP"):
            text += sample(value[-1] if name == "SUBPATTERN" else value, rng)
    return text


def attacks(pattern, rng):
    tree = syntax.parse(pattern.pattern, pattern.flags)
    yield from (Pumped("", character, "\0") for character in CHARACTERS)
    for text in filter(None, (sample(tree, rng) for _ in range(SAMPLES))):
        for _ in range(PARTS):
            start = rng.choice([0, rng.randrange(len(text))])
            end = rng.choice([start + 1, rng.randint(start + 1, len(text))])
            yield Pumped(text[:start], text[start:end], rng.choice(["\0", "\n\0"]))


def fault(pattern, method, rng):
    apply = getattr(pattern, method if method.endswith(("match", "search")) else "findall")

    def run(text):
        apply(text if isinstance(pattern.pattern, str) else text.encode())

    for attack in dict.fromkeys(attacks(pattern, rng)):
        if growth := time_growth(run, attack, SIZE, noise=0.0003):
            return f"{attack}: {growth}"
    return None


def main():
    found = [use for use in all_uses() if any(word in use[0] for word in sys.argv[1:] or [""])]
    faults = 0
    for place, pattern, method in found:
        if description := fault(pattern, method, random.Random(0)):
            faults += 1
            print(f"{place} {method} {pattern.pattern[:100]!r}\n    {description}", flush=True)
    print(f"{faults} of {len(found)} patterns grow faster than their text.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
