"""Time every command through the command line, a suite, Rust and Python, on the Parquet table of shapes.py.

All but Python are whole processes, and each must give the verdict of the command line. It needs tieout's wheel, and
`cargo build --release --bins --examples`.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import tieout
from matrix import COMMANDS, SIZES
from shape_peers import QUERY
from shapes import SHAPES, write


def ways(command: str, binary: Path, folder: Path, scratch: Path) -> dict[str, Callable[[], str]]:
    """Each gives its verdict."""
    source, target, rules = (str(folder / name) for name in ("source.parquet", "target.parquet", "rules.yml"))
    out = str(scratch / {"dedupe": "out.parquet", "manifest": "out.json"}.get(command, "out"))
    every: dict[str, dict[str, Any]] = {
        "diff": {"source": source, "target": target, "key": "id"},
        "totals": {"source": source, "target": target, "by": "status"},
        "check": {"data": source, "rules": rules},
        "profile": {"data": source},
        "sql": {"query": QUERY, "table": {"s": source}},
        "dedupe": {"data": source, "out": out},
        "sample": {"data": source, "out": out},
        "manifest": {"data": source, "manifest": out},
    }
    fields, step = every[command], "manifest write" if command == "manifest" else command
    words = [
        word.format(source=source, target=target, rules=rules, out=scratch / "out") for word in COMMANDS[command][0]
    ]
    words += ["--key", "id"] * (command == "diff")
    suite = scratch.parent / "one.tieout.yml"
    suite.write_text(json.dumps({"writable": [str(scratch)], "tests": [{"name": "one", "steps": [{step: fields}]}]}))

    def verdict(*words: str | Path) -> str:
        printed = subprocess.run(words, cwd=scratch.parent, stdout=subprocess.PIPE, check=False).stdout
        return json.loads(printed)["verdict"]

    return {
        "command": lambda: verdict(binary, command, *words, "--format", "json"),
        "suite": lambda: verdict(binary, "test", suite, "--format", "json"),
        "Rust": lambda: verdict(binary.with_name("examples") / "commands", command, folder, out),
        "Python": lambda: getattr(tieout, step.replace(" ", "_"))(**fields).verdict,
    }


def best(run: Callable[[], str], scratch: Path, runs: int) -> tuple[float, str]:
    """The least seconds, and the verdict."""
    timings = []
    for _ in range(runs):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        start = time.perf_counter()
        verdict = run()
        timings.append((time.perf_counter() - start, verdict))
    return min(timings)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of matrix.py")
    parser.add_argument("--tieout", required=True, type=Path, help="the release binary")
    parser.add_argument("--runs", type=int, default=3, help="the best of so many counts")
    args = parser.parse_args()

    agreed, shape = True, SHAPES["parquet"]
    for command, rows in ((command, size(shape)) for command in COMMANDS for size in SIZES.values()):
        folder = write(duckdb.connect(), shape, rows, args.data.resolve() / f"parquet-{rows}")[0].parent
        with tempfile.TemporaryDirectory() as home:
            scratch = Path(home, "scratch")
            found = ways(command, args.tieout.resolve(), folder, scratch)
            results = {name: best(run, scratch, args.runs) for name, run in found.items()}
        verdicts = {verdict for _, verdict in results.values()}
        is_right = len(verdicts) == 1 and "error" not in verdicts
        cells = (f"{name} {1000 * seconds:7.1f} ms" for name, (seconds, _) in results.items())
        print(f"{command:9} {rows:9,} rows", *cells, *([] if is_right else ["WRONG"]), sep="  ", flush=True)
        agreed &= is_right
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
