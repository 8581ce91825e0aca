"""Time every command through the command line, a suite, Rust and Python, on the Parquet table of shapes.py.

All but Python are whole processes, and each must give the verdict of the command line. It needs tieout's wheel, and
`cargo build --release --bins --examples`.
"""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import tieout
from matrix import COMMANDS, SIZES
from measure import arguments, row, timed
from shape_peers import QUERY
from shapes import SHAPES, write

# One run, which gives its seconds and its verdict.
Way = Callable[[], tuple[float, str]]


def ways(command: str, binary: Path, folder: Path, scratch: Path) -> dict[str, Way]:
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

    def process(*words: str | Path) -> tuple[float, str]:
        run = timed(words, folder=scratch.parent)
        return run.seconds, run.json()["verdict"]

    def call() -> tuple[float, str]:
        start = time.perf_counter()
        verdict = getattr(tieout, step.replace(" ", "_"))(**fields).verdict
        return time.perf_counter() - start, verdict

    return {
        "The command line": lambda: process(binary, command, *words, "--format", "json"),
        "A suite": lambda: process(binary, "test", suite, "--format", "json"),
        "Rust": lambda: process(binary.with_name("examples") / "commands", command, folder, out),
        "Python": call,
    }


def best(way: Way, scratch: Path, runs: int) -> tuple[float, str]:
    timings = []
    for _ in range(runs):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        timings.append(way())
    return min(timings)


def main() -> int:
    args, shape = arguments(__doc__, "the folder of matrix.py").parse_args(), SHAPES["parquet"]
    cells: dict[str, dict[str, list[str]]] = {}
    agreed = True
    for command, rows in ((command, size(shape)) for command in COMMANDS for size in SIZES.values()):
        folder = write(duckdb.connect(), shape, rows, args.data / f"parquet-{rows}")[0].parent
        with tempfile.TemporaryDirectory() as home:
            scratch = Path(home, "scratch")
            results = {
                name: best(way, scratch, args.runs) for name, way in ways(command, args.tieout, folder, scratch).items()
            }
        verdicts = {verdict for _, verdict in results.values()}
        agreed &= len(verdicts) == 1 and "error" not in verdicts
        for name, (seconds, _) in results.items():
            cells.setdefault(name, {}).setdefault(command, []).append(f"{1000 * seconds:.0f}")
    for name, own in cells.items():
        row(name, "", ", ".join(f"`{command}` {'/'.join(cell)}" for command, cell in own.items()), is_right=agreed)
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
