"""Time tieout on frames that are already in memory, beside datacompy, diffly and a hand-written Polars join.

Usage: frames.py DIR [--peers polars,datacompy,diffly] [--rows 1000,6000000] [--frames polars,pandas,pyarrow]
DIR is a folder written by workloads.py. It needs tieout's wheel, Polars, and the peers that are named. datacompy and diffly
may hold Polars back, so time the join against the newest Polars in an environment without them.
Every answer is checked. The join only counts, while tieout also explains. datacompy and diffly lay out their report as
text, and beside them so does tieout.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import peers
import polars as pl
import tieout

GOALS = {"polars": 2, "datacompy": 10, "diffly": 10}
KEY = ["l_orderkey", "l_linenumber"]
CONVERT: dict[str, Callable[[pl.DataFrame], Any]] = {
    "polars": lambda frame: frame,
    "pyarrow": lambda frame: frame.to_arrow(),
    # pandas has no type of its own for decimals or dates.
    "pandas": lambda frame: frame.cast({pl.Decimal: pl.Float64}).to_pandas(),
}


def with_tieout(left: Any, right: Any, as_text: bool = False) -> tuple:
    result = tieout.diff(left, right, key=KEY)
    if as_text:
        str(result)
    return result.rows.changed, result.rows.only_in_source, result.rows.only_in_target


def contenders(name: str, left: pl.DataFrame, right: pl.DataFrame) -> dict[str, Callable[[], tuple]]:
    """Each way to run a peer. The quickest counts."""
    if name == "polars":
        join = partial(peers.polars_counts, left.lazy(), right.lazy(), KEY)
        return {engine: partial(join, engine) for engine in ("in-memory", "streaming")}
    return {name: partial({"datacompy": peers.datacompy_counts, "diffly": peers.diffly_counts}[name], left, right, KEY)}


def median_seconds(run: Callable[[], tuple], answer: tuple, runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        counts = tuple(run())
        times.append(time.perf_counter() - start)
        if counts != answer:
            sys.exit(f"{run} gave {counts}, not {answer}")
    return statistics.median(times)


def sides(data: Path, rows: int) -> tuple[pl.DataFrame, pl.DataFrame, tuple]:
    """The shuffled workload, or else so many rows of it with a few differences planted, and the right answer."""
    workload = json.loads((data / "workloads.json").read_text())["parquet-shuffled"]
    left = pl.scan_parquet(data / workload["source"])
    if rows >= left.select(pl.len()).collect().item() * 0.99:
        answer = tuple(workload["answer"][count] for count in peers.COUNTS)
        return left.collect(), pl.read_parquet(data / workload["target"]), answer
    head, row = left.head(rows).collect(), pl.int_range(pl.len())
    right = head.with_columns(
        l_comment=pl.when(row % 1000 == 1).then(pl.col("l_comment") + "!").otherwise("l_comment"),
        l_orderkey=pl.col("l_orderkey") + (row % 1000 == 2) * 1_000_000_000,
    )
    planted = len(range(1, rows, 1000)), len(range(2, rows, 1000)), len(range(2, rows, 1000))
    return head, right.sample(fraction=1, shuffle=True, seed=1), planted


def start_up() -> None:
    def milliseconds(*command: str | Path) -> float:
        return 1000 * median_seconds(lambda: (subprocess.call(command, stdout=subprocess.DEVNULL),), (0,), 21)

    bare = milliseconds(sys.executable, "-c", "pass")
    print(f"import tieout: {milliseconds(sys.executable, '-c', 'import tieout') - bare:.1f} ms (goal 50)")
    print(f"tieout --version: {milliseconds(Path(sys.executable).with_name('tieout'), '--version'):.1f} ms (goal 60)")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", default=",".join(GOALS))
    parser.add_argument("--rows", default="1000,6000000")
    parser.add_argument("--frames", default="", help="also time tieout alone, on the frames of these libraries")
    parser.add_argument("--runs", type=int, default=3, help="for large frames; small ones get 101")
    parser.add_argument("--no-start-up", action="store_true")
    args = parser.parse_args()

    print(f"Polars {pl.__version__}")
    missed = False
    for rows in map(int, args.rows.split(",")):
        left, right, answer = sides(args.data, rows)
        runs = 101 if rows <= 10_000 else args.runs
        for library in filter(None, args.frames.split(",")):
            run = partial(with_tieout, CONVERT[library](left), CONVERT[library](right))
            print(
                f"{rows:>9,} rows  tieout on {library:9} {median_seconds(run, answer, runs) * 1000:9.2f} ms", flush=True
            )
            del run
        for peer in filter(None, args.peers.split(",")):
            seconds = min(median_seconds(run, answer, runs) for run in contenders(peer, left, right).values())
            ours = median_seconds(partial(with_tieout, left, right, peer != "polars"), answer, max(runs, 3))
            figures = f"{seconds * 1000:9.2f} ms, tieout {ours * 1000:.2f} ms: {seconds / ours:.1f} times"
            print(f"{rows:>9,} rows  {peer:19} {figures} (goal {GOALS[peer]})", flush=True)
            missed |= seconds / ours < GOALS[peer]
    if not args.no_start_up:
        start_up()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
