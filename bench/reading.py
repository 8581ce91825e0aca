"""The race to read every value of one file.

tieout checks that no column has a NULL, under a memory limit, and a peer reads the file into memory. Both are
timed as whole processes. A second ratio holds tieout's whole process against a peer that has already started.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measure import Command, by_turns, row, times

FIELDS = "orderkey partkey suppkey linenumber quantity extendedprice discount tax returnflag linestatus shipdate"
NAMES = [f"l_{name}" for name in f"{FIELDS} commitdate receiptdate shipinstruct shipmode comment".split()]
LIMIT = "256MB"
CEILING_MIB = 400e6 / 2**20
# What a peer imports, and how it reads `path` and counts the rows.
Peer = tuple[str, str]


def peer_command(peer: Peer, path: Path, rows: int) -> Command:
    """It prints the seconds of its reading alone, and ends without Python's clearing up."""
    steps = (
        f"import os, sys, time, {peer[0]}; path = sys.argv[1]; start = time.perf_counter(); assert {peer[1]} == {rows}"
    )
    return [sys.executable, "-c", f"{steps}; print(time.perf_counter() - start, flush=True); os._exit(0)", path]


def race(
    args: argparse.Namespace, kind: str, files: dict[int, Path], options: list[str], peers: dict[str, Peer]
) -> bool:
    """Prints the row of some files, by their number of rows, from the best of each one's runs."""
    whole, started, fastest, mib, is_right = [], [], [], 0.0, True
    for rows, path in files.items():
        with tempfile.NamedTemporaryFile("w", suffix=".yml") as rules:
            json.dump({"columns": {name: {"required": True} for name in NAMES}}, rules.file)
            rules.flush()
            command = [args.tieout, "check", path, rules.name, "--format", "json", "--memory-limit", LIMIT]
            commands = {name: peer_command(peer, path, rows) for name, peer in peers.items()}
            runs = by_turns(commands | {"tieout": command + [f"--read={option}" for option in options]}, args.runs)
        ours = min(runs.pop("tieout"))
        is_right &= [check["evaluated_rows"] for check in ours.json().get("checks", [])] == [rows] * len(NAMES)
        fastest.append(min(runs, key=lambda name: min(runs[name])))
        whole.append(min(runs[fastest[-1]]).seconds / ours.seconds)
        started.append(min(float(run.output.split()[-1]) for own in runs.values() for run in own) / ours.seconds)
        mib = max(mib, ours.mib)
    job = f"{kind}, {' and '.join(f'{rows:,}' for rows in files)} rows"
    figures = f"{'/'.join(map(times, whole))}x, or {'/'.join(map(times, started))}x once it has started; {mib:.0f} MiB"
    met = min(whole) >= 1 and mib <= CEILING_MIB
    return row(job, ", ".join(dict.fromkeys(fastest)), figures, "1x", met=met, is_right=is_right)
