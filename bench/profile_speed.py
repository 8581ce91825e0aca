"""Time `tieout profile` beside DuckDB's SUMMARIZE as whole processes, and check that they agree.

Exits 0 when they agree on every file and tieout is at least twice as fast.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path
from typing import Any

GOAL = 2
FILES = ["source.parquet", "source.csv", "wide-source.parquet"]
SUMMARIZE = """
import duckdb, json, sys
duckdb.sql("set enable_progress_bar = false")
result = duckdb.execute("summarize select * from query_table(?)", [sys.argv[1]])
names = [column[0] for column in result.description]
print(json.dumps([dict(zip(names, row)) for row in result.fetchall()], default=str))
"""


def timed(command: list[str]) -> tuple[float, float, Any]:
    """Wall seconds, peak MiB, and the JSON that the command printed."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=output)
        usage = os.wait4(child.pid, 0)[2]
        seconds = time.perf_counter() - start
        output.seek(0)
        return seconds, usage.ru_maxrss / 1024, json.load(output)


def agree(report: dict, summary: list[dict]) -> bool:
    """Whether the rows, and each column's least and greatest value, are the same."""

    def same(ours: dict, theirs: dict) -> bool:
        read = Decimal if ours["type"] in ("integer", "number") else str
        return theirs["count"] == report["row_count"] and all(
            read(ours[end]) == read(theirs[end]) for end in ("min", "max")
        )

    return all(same(ours, theirs) for ours, theirs in zip(report["columns"], summary, strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder written by workloads.py")
    parser.add_argument("files", nargs="*", default=FILES, help="the files in it to profile")
    parser.add_argument("--tieout", required=True, help="the release binary")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_intermixed_args()

    met = True
    for name in args.files:
        path = str(args.data / name)
        commands = [[args.tieout, "profile", path, "--format", "json"], [sys.executable, "-c", SUMMARIZE, path]]
        ours, theirs = zip(*([timed(command) for command in commands] for _ in range(args.runs)), strict=True)
        own, peer = (statistics.median(run[0] for run in runs) for runs in (ours, theirs))
        right = agree(ours[0][2], theirs[0][2])
        print(
            f"{name}: tieout {own:.2f} s, {ours[0][1]:.0f} MiB; DuckDB {peer:.2f} s, {theirs[0][1]:.0f} MiB; "
            f"{peer / own:.1f}x{'' if right else '; they DISAGREE'}"
        )
        met = met and right and peer >= GOAL * own
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
