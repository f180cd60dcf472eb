"""A seeded monorepo with one pull request, and the same coverage as Cobertura and as LCOV."""

import random
import re
import subprocess
import time
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path

from mergeward_core.coverage.result import Ratio

LINES = range(1, 101)
REPORTS = {"Cobertura": "coverage.xml", "LCOV": "lcov.info"}


@dataclass(frozen=True)
class Answer:
    patch: Ratio
    total: Ratio


def build(root: Path, files: int) -> Answer:
    """Each file has 100 statements, 85% covered. The branch edits 10 lines in one file of every 20."""
    chance = random.Random(files)
    paths = [f"services/s{n // 500}/pkg{n % 500 // 25}/module_{n % 25}.py" for n in range(files)]
    edited = {path: set(chance.sample(LINES, 10)) for path in chance.sample(paths, files // 20)}
    hits = {path: bytes(chance.random() < 0.85 for _ in LINES) for path in paths}

    subprocess.run(["git", "init", "-q", "-b", "main", root], check=True)
    history = _commit("main", {path: set() for path in paths}) + _commit("feature", edited, parent="main")
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=history.encode(), check=True)
    subprocess.run(["git", "checkout", "-q", "feature"], cwd=root, check=True)
    for name, rows in ((REPORTS["Cobertura"], _cobertura(root, hits)), (REPORTS["LCOV"], _lcov(hits))):
        with (root / name).open("w") as report:
            report.writelines(rows)
    # Git reads every file that is no older than its index, which would slow both tools.
    time.sleep(1)
    subprocess.run(["git", "update-index", "-q", "--refresh", "--force-write-index"], cwd=root, check=True)

    changed = [hits[path][line - 1] for path, lines in edited.items() for line in lines]
    return Answer(Ratio(sum(changed), len(changed)), Ratio(sum(map(sum, hits.values())), files * len(LINES)))


def _commit(branch: str, edits: Mapping[str, Set[int]], parent: str = "") -> str:
    """In git fast-import's language."""
    parts = [f"commit refs/heads/{branch}\ncommitter maintainer <maintainer@example.com> 0 +0000\ndata 0\n"]
    if parent:
        parts.append(f"from refs/heads/{parent}\n")
    for path, edited in edits.items():
        name = "_".join(filter(None, re.split(r"\D+", path)))
        text = "".join(f"value_{name}_{line} = {-line if line in edited else line}\n" for line in LINES)
        parts.append(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    return "".join(parts)


def _cobertura(root: Path, hits: Mapping[str, bytes]) -> Iterator[str]:
    yield f'<?xml version="1.0" ?>\n<coverage>\n<sources><source>{root}</source></sources>\n'
    yield '<packages><package name="services"><classes>\n'
    indent = "\t" * 6  # as coverage.py writes it
    for path, ran in hits.items():
        yield f'<class name="{path.rpartition("/")[2]}" filename="{path}"><methods/><lines>\n'
        yield from (f'{indent}<line number="{line}" hits="{hit}"/>\n' for line, hit in enumerate(ran, 1))
        yield "</lines></class>\n"
    yield "</classes></package></packages>\n</coverage>\n"


def _lcov(hits: Mapping[str, bytes]) -> Iterator[str]:
    for path, ran in hits.items():
        rows = "".join(f"DA:{line},{hit}\n" for line, hit in enumerate(ran, 1))
        yield f"SF:{path}\n{rows}end_of_record\n"
