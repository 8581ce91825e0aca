"""Diff Parquet on a Spark cluster at three sizes, and beside datacompy's comparison on the same cluster.

Needs the cluster of `scripts/servers start spark` with its variables, and the data of workloads.py. The peer needs
datacompy and pyspark[connect]. Exits 0 when every answer is right and, at full size, the client stays under 200 MB,
receives under 1% of the files' bytes, and takes at most half of the peer's time.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

MOST_MEMORY = 200e6
MOST_TRAFFIC = 0.01
LEAST_SPEED_UP = 2
WORKLOADS = ("parquet-shuffled", "every-row-differs")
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


class Relay:
    """A port that leads to the server, and counts the bytes that come back."""

    def __init__(self, server: int) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.received = 0
        threading.Thread(target=self.serve, args=[server], daemon=True).start()

    def serve(self, server: int) -> None:
        while True:
            near, far = self.listener.accept()[0], socket.create_connection(("127.0.0.1", server))
            for ends in ((near, far, False), (far, near, True)):
                threading.Thread(target=self.pour, args=ends, daemon=True).start()

    def pour(self, start: socket.socket, end: socket.socket, counts: bool) -> None:
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            while piece := start.recv(1 << 16):
                self.received += len(piece) * counts
                end.sendall(piece)
            end.shutdown(socket.SHUT_WR)
        except OSError:
            end.close()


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
        # In a process of its own, since a child's peak memory starts at its parent's.
        copy = f"COPY (FROM '{file}' WHERE hash(l_orderkey % 1000000000) % {one_in} = 0) TO '{part}'"
        subprocess.run([sys.executable, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", copy], check=True)
    return part if one_in > 1 else file


def diff(tieout: str, sides: list[str], key: list[str]) -> tuple[dict, float, int]:
    """The report, the seconds, and the peak memory in bytes."""
    start = time.perf_counter()
    command = [tieout, "diff", *sides, "--key", ",".join(key), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        report = json.load(process.stdout or sys.stdin)
        usage = os.wait4(process.pid, 0)[2]
    return report, time.perf_counter() - start, usage.ru_maxrss * 1024


def essence(report: dict) -> list:
    columns = report.get("columns", [])
    return [report.get("rows"), [(it["changed"], [cause["cause"] for cause in it["causes"][:1]]) for it in columns]]


def peer(python: str, files: list[Path], key: list[str], patience: float) -> float:
    """Its seconds, or `patience` if it had to be stopped."""
    address, start = os.environ["TIEOUT_SPARK"].replace("127.0.0.1", "localhost"), time.perf_counter()
    try:
        subprocess.run(
            [python, "-c", PEER, address, *files, *key], check=True, stdout=subprocess.PIPE, timeout=patience
        )
    except subprocess.TimeoutExpired:
        print(f"datacompy was stopped after {patience:.0f} s; its job may still hold the cluster")
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that workloads.py wrote")
    parser.add_argument("--tieout", default="target/release/tieout")
    parser.add_argument("--one-in", type=int, nargs="*", default=[16, 4, 1], help="the sizes, as shares of the data")
    parser.add_argument("--workloads", nargs="*", default=WORKLOADS, choices=WORKLOADS)
    parser.add_argument("--peer", metavar="PYTHON", help="a Python that has datacompy")
    parser.add_argument("--patience", type=float, default=3600, help="seconds after which the peer is stopped")
    args = parser.parse_args()

    server = urlsplit(os.environ["TIEOUT_SPARK"]).port or 15002
    relay, workloads, sound = Relay(server), json.loads((args.data / "workloads.json").read_text()), True
    address = os.environ["TIEOUT_SPARK"].replace(f":{server}", f":{relay.port}")
    print("| Workload | Rows a side | Files | Time | Task time | Stages | Shuffled | Received | Memory |")
    for one_in, name in [(one_in, name) for one_in in args.one_in for name in args.workloads]:
        key = workloads[name]["key"]
        files = [part_of(args.data.resolve() / workloads[name][side], one_in) for side in ("source", "target")]
        offset, relay.received = event_log().stat().st_size, 0
        report, seconds, memory = diff(args.tieout, [f"{address}#{file}" for file in files], key)
        is_right = essence(report) == essence(diff(args.tieout, [str(file) for file in files], key)[0])
        (stages, shuffled, tasks), size = work_since(offset), sum(file.stat().st_size for file in files)
        print(
            f"| {name} | {report['rows']['source']:,} | {size / 1e6:.0f} MB | {seconds:.1f} s | {tasks:.0f} s "
            f"| {stages} | {shuffled / 1e6:.0f} MB | {relay.received / 1e6:.2f} MB | {memory / 1e6:.0f} MB |"
            + ("" if is_right else " WRONG"),
            flush=True,
        )
        sound &= is_right and (one_in > 1 or (memory < MOST_MEMORY and relay.received < MOST_TRAFFIC * size))
        if args.peer and one_in == min(args.one_in):
            theirs = peer(args.peer, files, key, args.patience)
            print(f"datacompy: {theirs:.0f} s, {theirs / seconds:.1f} times as long", flush=True)
            sound &= theirs >= LEAST_SPEED_UP * seconds
    return int(not sound)


if __name__ == "__main__":
    sys.exit(main())
