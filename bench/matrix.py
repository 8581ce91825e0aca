"""Time every command on every table of shapes.py, at 1,000 rows, the usual size and ten times that, beside its peer.

Both are whole processes, and must give the same answer. Exits 0 when tieout is right, is never the slower, and nowhere
takes over 15 times as long on ten times the rows. No other program samples for coverage, so `sample` has a profile
beside it for scale, and may be the slower.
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
from peers import COUNTS
from shape_peers import QUERY
from shapes import SHAPES, Shape, planted, write

GROWTH = 15
SIZES: dict[str, Callable[[Shape], int]] = {
    "small": lambda _: 1000,
    "usual": lambda shape: shape.rows,
    "large": lambda shape: 10 * shape.rows,
}
# Each command's arguments, the peer's ways to do its job, and the answer in its report.
COMMANDS: dict[str, tuple[list[str], list[str], Callable[[Any], list[int]]]] = {
    "diff": (["{source}", "{target}"], ["join", "hash"], lambda report: [report["rows"][name] for name in COUNTS]),
    "totals": (["{source}", "{target}", "--by", "status"], ["totals"], lambda report: [report["groups"]["changed"]]),
    "check": (["{source}", "{rules}"], ["check"], lambda report: [sum(one["failed_rows"] for one in report["checks"])]),
    "profile": (["{source}"], ["summarize"], lambda report: [report["row_count"]]),
    "sql": (
        [QUERY, "--table", "s={source}"],
        ["query"],
        lambda report: [sum(int(row[1]) + int(row[3]) for row in report["rows"])],
    ),
    "dedupe": (["{source}", "--out", "{out}.parquet"], ["dedupe"], lambda report: [report["rows_written"]]),
    "sample": (["{source}", "--out", "{out}"], ["summarize"], lambda report: [report["sampled"][0]["rows_read"]]),
    "manifest": (["write", "{source}", "{out}.json"], [], lambda report: [report["bytes"]]),
}
DIFF_PEERS = {"skewed-keys": ["repeated-keys"], "tolerance": ["tolerant"], "no-key": ["multiset"]}


def timed(command: list[str], args: argparse.Namespace, out: Path) -> tuple[float, str]:
    """The least wall time of the runs, and the last output, which is empty past the time limit."""
    seconds, output = [], ""
    for _ in range(args.runs):
        shutil.rmtree(out, ignore_errors=True)
        start = time.perf_counter()
        try:
            output = subprocess.run(command, capture_output=True, text=True, timeout=args.limit, check=False).stdout
        except subprocess.TimeoutExpired:
            return args.limit, ""
        seconds.append(time.perf_counter() - start)
        if seconds[0] > 3:
            break
    return min(seconds), output


def race(args: argparse.Namespace, name: str, command: str, rows: int, out: Path) -> tuple[float, float, bool]:
    """tieout's seconds, its fastest peer's, and whether it was right."""
    shape, (words, jobs, answer) = SHAPES[name], COMMANDS[command]
    folder = args.data / f"{'parquet' if shape.diff is not None else name}-{rows}"
    source, target = write(duckdb.connect(), shape, rows, folder)
    words = [word.format(source=source, target=target, rules=folder / "rules.yml", out=out) for word in words]
    if command == "sample" and name == "2000-columns":
        # Its columns make two million pairs.
        words += ["--strength", "1"]
    answers = []
    if command == "diff":
        words, jobs = [*words, *(("--key", "id") if shape.diff is None else shape.diff)], DIFF_PEERS.get(name, jobs)
        changed, lost = planted(rows)
        answers.append([0, changed + lost, changed] if name == "no-key" else [changed, lost, 0])
    ours, report = timed([args.tieout, command, *words, "--format", "json"], args, out)

    sides = [f"{side}/*.{shape.extension}" if shape.rows_a_file else str(side) for side in (source, target)]
    peer = [sys.executable, str(Path(__file__).with_name("shape_peers.py"))]
    runs = [timed([*peer, job, *sides, f"{out}.parquet"], args, out) for job in jobs]
    answers += [json.loads(output) for _, output in runs if output]
    if command == "manifest":
        files = sorted(source.iterdir()) if shape.rows_a_file else [source]
        # A manifest also counts records, which in Parquet costs nothing.
        lines = "" if shape.extension == "parquet" else ' && gzip -cdf "$@" | wc -l'
        runs = [timed(["sh", "-c", f'sha256sum "$@"{lines}', "sh", *map(str, files)], args, out)]
        answers.append([sum(file.stat().st_size for file in files)])
    try:
        is_right = all(answer(json.loads(report)) == other for other in answers)
    except (ValueError, KeyError):
        is_right = False
    return ours, min((seconds for seconds, output in runs if output), default=args.limit), is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that keeps the tables, about 9 GB")
    parser.add_argument("names", nargs="*", help="shapes, commands and sizes to run (default: all)")
    parser.add_argument("--tieout", required=True, help="the release binary")
    parser.add_argument("--runs", type=int, default=3, help="the best of so many counts; one, if it takes over 3 s")
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a run is given up")
    args = parser.parse_intermixed_args()

    def chosen(known: dict) -> list[str]:
        return [name for name in known if name in args.names] or list(known)

    missed = False
    for name in chosen(SHAPES):
        for command in (one for one in chosen(COMMANDS) if SHAPES[name].diff is None or one == "diff"):
            cells, seconds = [], {}
            for size in chosen(SIZES):
                with tempfile.TemporaryDirectory() as scratch:
                    ours, peer, is_right = race(args, name, command, SIZES[size](SHAPES[name]), Path(scratch, "out"))
                seconds[size] = ours
                cells.append(f"{ours:6.2f} s {peer / ours:5.1f}x{'' if is_right else ' WRONG'}")
                missed |= (ours > peer and command != "sample") or not is_right
            growth = seconds.get("large", 0) / seconds.get("usual", float("inf"))
            missed |= growth > GROWTH
            print(
                f"{name:16} {command:9}", *cells, *([f"grows {growth:4.1f}x"] if growth else []), sep="  ", flush=True
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
