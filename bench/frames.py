"""Time tieout on frames that are already in memory, beside datacompy, diffly and a hand-written Polars join.

It needs tieout's wheel, Polars, and the peers that are named. datacompy and diffly may hold Polars back, so time the join
against the newest Polars in an environment without them.
Every answer is checked. The join only counts, while tieout also explains. datacompy and diffly lay out their report as
text, and beside them so does tieout.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import peers
import polars as pl
import tieout
from measure import Command, arguments, by_turns, median, row, span, versus

GOALS = {"polars": 2, "datacompy": 10, "diffly": 10}
KEY = ["l_orderkey", "l_linenumber"]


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
    """Of so many runs, or of as many as start within 20 seconds."""
    times: list[float] = []
    while len(times) < runs and sum(times) < 20:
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
    head, number = left.head(rows).collect(), pl.int_range(pl.len())
    right = head.with_columns(
        l_comment=pl.when(number % 1000 == 1).then(pl.col("l_comment") + "!").otherwise("l_comment"),
        l_orderkey=pl.col("l_orderkey") + (number % 1000 == 2) * 1_000_000_000,
    )
    planted = len(range(1, rows, 1000)), len(range(2, rows, 1000)), len(range(2, rows, 1000))
    return head, right.sample(fraction=1, shuffle=True, seed=1), planted


def start_up() -> bool:
    commands: dict[str, Command] = {
        "bare": [sys.executable, "-c", "pass"],
        "import": [sys.executable, "-c", "import tieout"],
        "command": [Path(sys.executable).with_name("tieout"), "--version"],
    }
    bare, imported, command = map(median, by_turns(commands, 21).values())
    figures = f"{span(imported - bare)} and {span(command)}"
    met = imported - bare <= 0.05 and command <= 0.06
    return row("`import tieout`, and the start of the wheel's command", "", figures, "50 and 60 ms", met=met)


def main() -> int:
    args = arguments(__doc__, "a folder written by workloads.py", GOALS).parse_intermixed_args()
    met = "polars" not in args.names or start_up()
    for rows, runs in ((1000, 1001), (6_000_000, args.runs)):
        left, right, answer = sides(args.data, rows)
        for peer in args.names:
            theirs = min(median_seconds(run, answer, runs) for run in contenders(peer, left, right).values())
            ours = median_seconds(partial(with_tieout, left, right, peer != "polars"), answer, runs)
            met &= versus(
                f"Two frames of {rows:,} rows", peer.replace("polars", "A Polars join"), theirs, ours, GOALS[peer]
            )
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
