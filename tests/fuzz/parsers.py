"""Fuzzes the parsers for crashes, time and memory: `python -m tests.fuzz.parsers [--seconds N] [NAME...]`."""

import argparse
import random
import re
import sys
import time
import traceback
from contextlib import suppress

from mergeward_core.base.errors import MergewardError
from tests.fuzz.growth import Pumped, memory_growth, time_growth
from tests.fuzz.targets import TARGETS

SIZE = 4000
MUTATIONS = 8  # for each repeated part, which takes far longer to try
FILLERS = (*" \n\t.([{<\"'/\\*#,-=:`", "a.", "../", "**/", "a{n} ", "\\\n", "/*", "${{", "{a,b}")
ODD_VALUES = (
    *("null", "true", "[]", "{}", '""', "[null]", "-1", "0", "1.5", "1e999", "NaN", "4000000000", "9" * 5000),
    *("", "\0", "\udcff", "\\ud800", "²", "\r", "\ufeff", "[", '"'),
)


def tokens_of(text):
    return re.findall(r'"\w*"|\w+|\s+|.', text)


def mutated(seed, rng):
    tokens = tokens_of(seed)
    if rng.random() < 0.2:  # the rest of a line, which in YAML, TOML or INI is a whole value
        tokens = re.findall(r"[^:=\n]+|[:=] ?|\n", seed)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(tokens))
        tokens[at] = rng.choice(ODD_VALUES if rng.random() < 0.8 else tokens)
    return "".join(tokens[: rng.randrange(len(tokens))] if rng.random() < 0.1 else tokens)


def pumped(seed, rng):
    """Repeats a filler, a few tokens or a few lines. What is repeated may get a name of its own each time."""
    pieces = seed.splitlines(keepends=True) if rng.random() < 0.25 else tokens_of(seed)
    start = rng.randrange(len(pieces))
    part = "".join(pieces[start : start + rng.choice([1, 2, 3, 5, 8, 13])])
    if rng.random() < 0.4:
        part = rng.choice(FILLERS)
    elif rng.random() < 0.4:
        part = re.sub(r"(?<=\w)\b", "{n}", part, count=1)
    return Pumped("".join(pieces[:start]), part, "".join(pieces[start:]))


def reading(target):
    """A refusal that users are told about is no fault."""

    def read(text):
        with suppress(MergewardError):
            target.read(text)

    return read


def faults(target, rng, seconds):
    read, deadline = reading(target), time.process_time() + seconds
    while time.process_time() < deadline:
        attack = pumped(target.seed, rng)
        try:
            for _ in range(MUTATIONS):
                text = mutated(target.seed, rng)
                subject = ascii(text)[:700]
                read(text)
            subject = str(attack)
            growth = time_growth(read, attack, SIZE, noise=0.004)
            if growth or (growth := rng.random() < 0.1 and memory_growth(read, attack, SIZE)):
                yield growth, subject
        except Exception as error:
            ours = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "mergeward_" in frame.filename
            ]
            yield f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}", subject


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of the targets' names")
    parser.add_argument("--seconds", type=float, default=1, help="of CPU time for each target")
    parser.add_argument("--seed", type=int, default=0)
    args, seen = parser.parse_args(), set()
    for name, target in TARGETS.items():
        if any(word in name for word in args.names or [""]):
            reading(target)(target.seed)  # imports and caches are not measured
            for fault, subject in faults(target, random.Random(f"{args.seed} {name}"), args.seconds):
                if fault not in seen:
                    seen.add(fault)
                    print(f"{name}: {fault}\n    {subject}", flush=True)
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main())
