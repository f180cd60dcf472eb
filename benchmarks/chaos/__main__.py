"""python -m benchmarks.chaos: exits 1 if anything was lost, doubled or left behind, or /healthz was slow."""

import argparse
import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path

from benchmarks.chaos.scenario import Scenario, run_scenario
from benchmarks.postgres import running_postgres
from benchmarks.small_disk import with_own_mounts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for field in fields(Scenario):
        option = f"--{field.name.replace('_', '-')}"
        parser.add_argument(
            option, type=type(field.default), default=field.default, help="default: %(default)s"
        )
    parser.add_argument("--postgresql", action="store_true", help="two servers and three workers")
    parser.add_argument("--log", type=Path, help="a file for the servers' logs")
    parser.add_argument("--in-namespace", metavar="DATABASE_URL", help=argparse.SUPPRESS)
    options = vars(parser.parse_args())
    log, postgresql, database_url = map(options.pop, ("log", "postgresql", "in_namespace"))
    if database_url is not None:
        return _run(Scenario(**options), database_url or None, log)
    # PostgreSQL stays outside the namespace, where it would be root and refuse to start.
    with running_postgres() if postgresql else nullcontext() as postgres:
        again = [sys.executable, "-m", "benchmarks.chaos", *sys.argv[1:]]
        again += ["--in-namespace", postgres.new_database() if postgres else ""]
        return subprocess.run(with_own_mounts(again), check=False).returncode


def _run(scenario: Scenario, database_url: str | None, log: Path | None) -> int:
    began = time.monotonic()
    result = run_scenario(scenario, database_url)
    if log:
        log.write_text(result.logs)
    audit, waits = result.audit, sorted(result.health_waits)
    slow = [f"/healthz took {wait:.2f} s" for wait in waits if wait > scenario.health_seconds]
    figures = {
        **result.counts,
        "seconds": round(time.monotonic() - began),
        "requests to /healthz": len(waits),
        "ms for /healthz, 99th percentile": round(waits[len(waits) * 99 // 100] * 1000),
        "ms for /healthz, slowest": round(waits[-1] * 1000),
        "too slow": len(slow),
        "lost": len(audit.lost),
        "doubled": len(audit.doubled),
        "left behind": len(audit.left_behind),
    }
    for name, figure in figures.items():
        print(f"{figure:6} {name}")
    for fault in [*audit.faults, *slow]:
        print(fault, file=sys.stderr)
    return bool(audit.faults or slow)


if __name__ == "__main__":
    sys.exit(main())
