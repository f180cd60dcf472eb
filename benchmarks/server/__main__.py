"""python -m benchmarks.server [NAME...]"""

import argparse
from collections.abc import Callable, Iterator

from benchmarks.server import backfill, intake, reuse, scale, shards, verdicts
from benchmarks.server.row import Row

BENCHMARKS: dict[str, Callable[[], Iterator[Row]]] = {
    "suite": verdicts.suite,
    "node": verdicts.node_suite,
    "large": verdicts.large_repository,
    "docs": reuse.docs_only,
    "monorepo": reuse.monorepo,
    "shards": shards.shards,
    "tracing": reuse.tracing,
    "calls": verdicts.api_calls,
    "intake": intake.intake,
    "memory": intake.memory,
    "workers": scale.workers,
    "backfill": backfill.backfill,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; default: all")
    for name in parser.parse_args().names or BENCHMARKS:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark {name}")
        for row in BENCHMARKS[name]():
            print(row, flush=True)
