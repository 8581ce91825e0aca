"""The race to read every value of one file.

tieout checks that no column has a NULL, under a memory limit, and a peer reads the file into memory. Both are
timed as whole processes. A second ratio holds tieout's whole process against a peer that has already started.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIELDS = "orderkey partkey suppkey linenumber quantity extendedprice discount tax returnflag linestatus shipdate"
NAMES = [f"l_{name}" for name in f"{FIELDS} commitdate receiptdate shipinstruct shipmode comment".split()]
LIMIT = "256MB"
CEILING_MIB = 400e6 / 2**20
# A child's peak memory counts that of its parent, so a small process stands between.
WATCH = """
import os, subprocess, sys, time
start = time.perf_counter()
usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2]
print(time.perf_counter() - start, usage.ru_maxrss / 1024, file=sys.stderr)
"""


def by_tieout(tieout: str, path: Path, rows: int, options: list[str]) -> tuple[float, float]:
    """Seconds and peak MiB."""
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as rules:
        json.dump({"columns": {name: {"required": True} for name in NAMES}}, rules.file)
        rules.flush()
        command = [tieout, "check", str(path), rules.name, "--format", "json", "--memory-limit", LIMIT]
        command += [f"--read={option}" for option in options]
        run = subprocess.run([sys.executable, "-c", WATCH, *command], capture_output=True, check=True)
    if [check["evaluated_rows"] for check in json.loads(run.stdout)["checks"]] != [rows] * len(NAMES):
        sys.exit(f"tieout miscounted {path}")
    seconds, peak = run.stderr.split()[-2:]
    return float(seconds), float(peak)


def by_peer(modules: str, count: str, path: Path, rows: int) -> tuple[float, float]:
    """The seconds of its process, and of its reading alone."""
    steps = (
        f"import os, sys, time, {modules}; path = sys.argv[1]; start = time.perf_counter(); assert {count} == {rows}"
    )
    # It ends without Python's clearing up.
    script = f"{steps}; print(time.perf_counter() - start, flush=True); os._exit(0)"
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", script, path])
    return time.perf_counter() - start, float(printed.split()[-1])


def race(
    args: argparse.Namespace, kind: str, path: Path, rows: int, options: list[str], peers: dict[str, tuple[str, str]]
) -> bool:
    """Prints the best of each one's runs, and says whether tieout was the quickest. A peer is what it imports, and
    how it reads `path` and counts the rows."""
    runs = range(args.runs)
    seconds, peak = min(by_tieout(args.tieout, path, rows, options) for _ in runs)
    theirs = [(*by_peer(*peer, path, rows), name) for name, peer in peers.items() for _ in runs]
    (whole, _, name), started = min(theirs), min(run[1] for run in theirs)
    ratios = f"{whole / seconds:4.1f}x; once started {started:5.2f} s {started / seconds:4.1f}x"
    print(
        f"{kind:7} {rows:9,} rows  tieout {seconds:5.2f} s {peak:4.0f} MiB  {name} {whole:5.2f} s {ratios}", flush=True
    )
    return seconds <= whole and peak <= CEILING_MIB
