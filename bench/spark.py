"""Diff Parquet on a Spark cluster at three sizes, and beside datacompy's comparison on the same cluster.

Needs the cluster of `scripts/servers start spark` with its variables, and the data of workloads.py. The peer needs
datacompy and pyspark[connect]. Exits 0 when every answer is right and, at full size, the client stays under 200 MB,
receives under 1% of the files' bytes, and takes at most half of the peer's time.
"""

import json
import os
import sys
from pathlib import Path

import duckdb
from link import Link
from measure import Run, arguments, row, span, timed, versus

MOST_MEMORY = 200e6
MOST_TRAFFIC = 0.01
LEAST_SPEED_UP = 2
WORKLOADS = {"parquet-shuffled": "0.1% of rows differ", "every-row-differs": "every row differs"}
PEER = """
import sys
from datacompy.spark import SparkSQLCompare
from pyspark.sql import SparkSession
address, source, target, *key = sys.argv[1:]
spark = SparkSession.builder.remote(address).getOrCreate()
def read(path):
    frame = spark.read.parquet(path)
    # Over Spark Connect, datacompy 1.1 stops with an error at a column of dates.
    return frame.withColumns({name: frame[name].cast("timestamp") for name, of in frame.dtypes if of == "date"})
print(SparkSQLCompare(spark, read(source), read(target), join_columns=key).report())
spark.stop()
"""


def event_log() -> Path:
    return next(Path(os.environ["TIEOUT_SPARK_DATA"], "tmp").glob("app-*"))


def work_since(offset: int) -> tuple[int, int, float]:
    """The stages that have run, the bytes that they shuffled, and the seconds that their tasks took."""
    events = [json.loads(line) for line in event_log().read_bytes()[offset:].split(b"\n")[1:-1]]
    tasks = [event["Task Metrics"] for event in events if "Task Metrics" in event]
    return (
        sum(event["Event"] == "SparkListenerStageCompleted" for event in events),
        sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks),
        sum(task["Executor Run Time"] for task in tasks) / 1000,
    )


def part_of(file: Path, one_in: int) -> Path:
    """The file with one in so many of its orders."""
    part = Path(os.environ["TIEOUT_SPARK_DATA"], f"{one_in}-{file.name}")
    if one_in > 1 and not part.exists():
        duckdb.sql(f"COPY (FROM '{file}' WHERE hash(l_orderkey % 1000000000) % {one_in} = 0) TO '{part}'")
    return part if one_in > 1 else file


def diff(tieout: Path, sides: list[str], key: list[str]) -> Run:
    return timed([tieout, "diff", *sides, "--key", ",".join(key), "--format", "json"])


def essence(report: dict) -> list:
    columns = report.get("columns", [])
    return [report.get("rows"), [(it["changed"], [cause["cause"] for cause in it["causes"][:1]]) for it in columns]]


def main() -> int:
    parser = arguments(__doc__, "a folder written by workloads.py", WORKLOADS)
    parser.add_argument("--one-in", type=int, nargs="*", default=[16, 4, 1], help="the sizes, as shares of the data")
    parser.add_argument("--peer", metavar="PYTHON", help="a Python that has datacompy")
    args = parser.parse_intermixed_args()

    address = os.environ["TIEOUT_SPARK"]
    link, workloads, met = Link(address), json.loads((args.data / "workloads.json").read_text()), True
    for one_in, name in [(one_in, name) for one_in in args.one_in for name in args.names]:
        key = workloads[name]["key"]
        files = [part_of(args.data / workloads[name][side], one_in) for side in ("source", "target")]
        offset, link.received = event_log().stat().st_size, 0
        run = diff(args.tieout, [f"{link.url}#{file}" for file in files], key)
        here = diff(args.tieout, [str(file) for file in files], key).json()
        (stages, shuffled, tasks), size = work_since(offset), sum(file.stat().st_size for file in files)
        job, memory = f"{here['rows']['source']:,} rows, {size / 1e6:.0f} MB, {WORKLOADS[name]}", run.mib * 2**20
        figures = (
            f"{span(run.seconds)}; {stages} stages, {tasks:.0f} s of tasks, {shuffled / 1e6:,.0f} MB shuffled; "
            f"{link.received / 1e6:.2f} MB received, in {memory / 1e6:.0f} MB"
        )
        is_met = one_in > 1 or (memory < MOST_MEMORY and link.received < MOST_TRAFFIC * size)
        goal = "1% received, 200 MB" * (one_in == 1)
        met &= row(job, "", figures, goal, met=is_met, is_right=essence(run.json()) == essence(here))
        if args.peer and one_in == min(args.one_in):
            theirs = timed([args.peer, "-c", PEER, address.replace("127.0.0.1", "localhost"), *files, *key])
            met &= versus(
                "The same", "datacompy", theirs.seconds, run.seconds, LEAST_SPEED_UP, is_right=bool(theirs.output)
            )
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
