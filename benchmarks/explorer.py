"""The explorer at 20,000 files and 2 million lines, beside a tenth of that, on real servers.

Exits 1 if a page or API answer takes twice the time, if a commit adds 2 MB to the database, or if one that
edits ten files adds over a fifth of what the first did.
"""

import argparse
import random
import sqlite3
import statistics
import sys
import time
from contextlib import closing

from benchmarks.cluster import Cluster, running_cluster
from mergeward_demo.fake_github import FakeRepository
from mergeward_demo.waiting import wait_for

FILES, LINES, EDITED = 20_000, 100, 10
TARGET_RATIO, TARGET_MB, TARGET_SHARE = 2.0, 2.0, 0.2
# A statement's text says what the report has for it.
STATEMENTS = {"hit()": 77, "both()": 4, "half()": 4, "miss()": 15}
REPORT = r"""
git ls-files '*.py' | grep -v unloaded | xargs awk '
  FNR == 1 { if (NR > 1) print "end_of_record"; print "SF:" FILENAME }
  NF { print "DA:" FNR "," ($0 != "miss()") }
  /both|half/ { print "BRDA:" FNR ",0,0,1\nBRDA:" FNR ",0,1," ($0 == "both()") }
  END { print "end_of_record" }' >lcov.info
"""
SUITE = {".mergeward.yml": "coverage:\n  command: sh run.sh\n  reports: [lcov.info]\n", "run.sh": REPORT}
PAGE, API = "/repositories/acme/shop/files", "/api/repositories/acme/shop"


def path_of(number: int, flat: bool) -> str:
    """One file in 100 is in no report."""
    name = "unloaded" if number % 100 == 99 else "module"
    folder = "services" if flat else f"services/s{number // 500}/pkg{number % 500 // 25}"
    return f"{folder}/{name}_{number}.py"


def source(chance: random.Random) -> str:
    """The hits, branches and blank lines fall at random, so that they hardly compress."""
    statements = chance.choices(list(STATEMENTS), list(STATEMENTS.values()), k=LINES)
    return "".join(f"{each}\n" + "\n" * (chance.random() < 0.3) for each in statements)


def addresses(flat: bool) -> list[str]:
    file = path_of(1234, flat)
    folders = () if flat else ("services/s2", file.rpartition("/")[0])
    return [
        *(f"{PAGE}{query}" for query in ("", "?sort=missed", "?sort=name", "?only=untested")),
        *(f"{PAGE}?path={path}" for path in (*folders, file)),
        f"{API}/tree?path=services",
        f"{API}/files",
        f"{API}/files?after={file}",
        f"{API}/file?path={file}",
        f"{API}/source?path={file}",
    ]


def megabytes(cluster: Cluster) -> float:
    """Of the whole database's pages in use, so with the run, its log and its cached result."""
    pages, free, size = (
        _number(cluster, f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size / 1e6


def _number(cluster: Cluster, query: str) -> int:
    with closing(sqlite3.connect(cluster.servers[0].data_dir / "mergeward.db")) as db:
        return int(db.execute(query).fetchone()[0])


def push(cluster: Cluster, repo: FakeRepository, files: dict[str, str]) -> float:
    """Returns the megabytes that it added."""
    before, sha = megabytes(cluster), repo.push(dict(files))

    def conclusion() -> str | None:
        run = repo.latest_runs(sha).get("mergeward (branch)")
        return run.conclusion if run else None

    if wait_for(conclusion, "the verdict", 900) != "success":
        raise RuntimeError(repo.latest_runs(sha)["mergeward (branch)"].summary)
    began = time.perf_counter()
    wait_for(cluster.idle, "the explorer's job", 900)
    added, seconds = megabytes(cluster) - before, time.perf_counter() - began
    own = _number(cluster, "SELECT size FROM snapshots ORDER BY id DESC") / 1e6
    print(f"{len(files):8,} files: {added:.2f} MB, {own:.2f} the explorer's; ready after {seconds:.1f} s")
    return added


def fill(cluster: Cluster, size: int, flat: bool) -> tuple[float, float]:
    """The megabytes of the first commit, and the most of three that each edit a few files anywhere."""
    print(f"{size:,} files")
    chance, repo = random.Random(size), cluster.fake_github.create_repository("shop", SUITE)
    first = push(cluster, repo, {path_of(number, flat): source(chance) for number in range(size)})
    edits = (chance.sample(range(size), EDITED) for _ in range(3))
    later = max(push(cluster, repo, {path_of(n, flat): source(chance) for n in some}) for some in edits)
    server = cluster.servers[0]
    server.http.headers["Authorization"] = f"Bearer {server.api_token}"
    folder = server.http.get(f"{API}/tree").json()["folder"]
    if (folder["files"], folder["lines"]["total"]) != (size, size * LINES):
        raise RuntimeError(f"The explorer has {folder}")
    return first, later


def measure(rounds: int, flat: bool) -> bool:
    with running_cluster() as small, running_cluster() as large:
        fill(small, FILES // 10, flat)
        first, later = fill(large, FILES, flat)
        ratios = []
        for address in addresses(flat):
            times: tuple[list[float], list[float]] = ([], [])
            for _ in range(rounds + 1):
                for taken, cluster in zip(times, (small, large), strict=True):
                    began = time.perf_counter()
                    reply = cluster.servers[0].http.get(address).raise_for_status()
                    taken.append(1000 * (time.perf_counter() - began))
                    if "cannot be shown" in reply.text:
                        raise RuntimeError(f"{address} has no source")
            before, after = (statistics.median(taken[1:]) for taken in times)  # the first compiles templates
            ratios.append(after / before)
            print(f"{address:76} {before:6.1f} ms {after:6.1f} ms  {after / before:5.2f}")
    print(f"The worst ratio is {max(ratios):.2f}; the target is under {TARGET_RATIO:g}.")
    print(f"The first commit takes {first:.2f} MB; the target is under {TARGET_MB:g}.")
    print(f"A later one takes {later / first:.0%} of that; the target is at most {TARGET_SHARE:.0%}.")
    return max(ratios) < TARGET_RATIO and first < TARGET_MB and later <= first * TARGET_SHARE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--flat", action="store_true", help="with all of the files in one folder")
    args = parser.parse_args()
    return 0 if measure(args.rounds, args.flat) else 1


if __name__ == "__main__":
    sys.exit(main())
