"""Time a diff of two PostgreSQL tables beside a binary COPY of both, and count the bytes that narrowing moves.

Needs psql, and the server of `scripts/servers start postgres` with its variables. Exits 0 when every answer is right,
no diff takes more than 1.25 times the COPY, and narrowing moves under 2% of the bytes where 0.01% of rows changed.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
from race import timed

MOST_TIME = 1.25
MOST_BYTES = 0.02
# Each target, and one in how many of its rows has another price.
TARGETS = {"few": 10_000, "some": 1000, "all": 1}
COLUMNS = """l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber int, l_quantity decimal(15, 2),
    l_extendedprice decimal(15, 2), l_discount decimal(15, 2), l_tax decimal(15, 2), l_returnflag text,
    l_linestatus text, l_shipdate date, l_commitdate date, l_receiptdate date, l_shipinstruct text, l_shipmode text,
    l_comment text"""


def psql(url: str, *statements: str) -> list[str]:
    return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url, *(f"--command={statement}" for statement in statements)]


def ask(url: str, *statements: str) -> str:
    return subprocess.run(psql(url, *statements), check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def load(url: str, data: Path, rows: int, target: str) -> tuple[str, str, dict[str, int]]:
    """Makes the source, and one target in place of any other. Gives their names and the right answer."""
    source, table = f"lineitem_{rows}", f"lineitem_{rows}_{target}"
    changed = f"abs(hashint8(l_orderkey * 8 + l_linenumber)::int8) % {TARGETS[target]} = 0"
    if not ask(url, f"select to_regclass('{source}')"):
        with tempfile.NamedTemporaryFile() as file:
            duckdb.read_parquet(str(data / "source.parquet")).limit(rows).write_csv(file.name, header=False)
            fill = f"create unlogged table {source} ({COLUMNS})", f"\\copy {source} from '{file.name}' csv"
            ask(url, *fill)
        ask(url, f"alter table {source} add primary key (l_orderkey, l_linenumber)", f"vacuum analyze {source}")
    if not ask(url, f"select to_regclass('{table}')"):
        names = ", ".join(column.split()[0] for column in COLUMNS.replace("15, ", "").split(","))
        values = names.replace("l_extendedprice", f"l_extendedprice + ({changed})::int")
        fill = f"create unlogged table {table} ({COLUMNS})", f"insert into {table} select {values} from {source}"
        others = ", ".join(f"{source}_{other}" for other in TARGETS)
        ask(
            url, "set client_min_messages = warning", f"drop table if exists {others}", *fill, f"vacuum analyze {table}"
        )
    total, differing = map(
        int, ask(url, f"select count(*), count(*) filter (where {changed}) from {source}").split("|")
    )
    return source, table, {"matched": total - differing, "changed": differing}


class Link:
    """A relay to the server that counts the bytes in both directions, and can slow those that come back."""

    def __init__(self, url: str, bytes_a_second: float | None = None) -> None:
        self.server, self.rate, self.moved, self.free_at = urlsplit(url), bytes_a_second, 0, 0.0
        loop = asyncio.new_event_loop()
        self.listener = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.url = url.replace(f":{self.server.port}/", f":{self.listener.sockets[0].getsockname()[1]}/")
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection(self.server.hostname, self.server.port)
        await asyncio.gather(self.carry(reader, requests), self.carry(answers, writer), return_exceptions=True)

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while chunk := await reader.read(1 << 16):
            self.moved += len(chunk)
            if self.rate:
                self.free_at = max(self.free_at, time.perf_counter() - 0.002) + len(chunk) / self.rate
                await asyncio.sleep(self.free_at - time.perf_counter())
            writer.write(chunk)
            await writer.drain()
        writer.close()


def diff(args: argparse.Namespace, url: str, source: str, target: str, *flags: str) -> list[str]:
    return [args.tieout, "diff", f"{url}#{source}", f"{url}#{target}", "--format", "json", *flags]


def race(args: argparse.Namespace, url: str, rows: int, target: str) -> bool:
    source, table, answer = load(url, args.data, rows, target)
    copies, diffs = [], []
    for _ in range(args.runs):
        start = time.perf_counter()
        copy = psql(url, *(f"copy {name} to stdout (format binary)" for name in (source, table)))
        subprocess.run(copy, check=True, stdout=subprocess.DEVNULL)
        copies.append(time.perf_counter() - start)
        if not (run := timed(diff(args, url, source, table), answer)):
            print(f"{rows:>9,} rows, {target:4} changed: wrong or no answer")
            return False
        diffs.append(run)
    floor, ours = statistics.median(copies), statistics.median(run[0] for run in diffs)
    figures = f"COPY {floor:5.2f} s, tieout {ours:5.2f} s in {max(run[1] for run in diffs):4.0f} MiB"
    print(f"{rows:>9,} rows, {target:4} changed: {figures}, {ours / floor:.2f}x", flush=True)
    return ours <= MOST_TIME * floor


def narrow(args: argparse.Namespace, url: str, rows: int) -> bool:
    source, table, _ = load(url, args.data, rows, "few")
    link, moved, reports = Link(url, args.link and args.link * 1e6 / 8), [], []
    for flags in [["--no-narrow"], [] if args.link else ["--narrow"]]:
        link.moved, start = 0, time.perf_counter()
        command = diff(args, link.url, source, table, *flags)
        report = json.loads(subprocess.run(command, check=False, stdout=subprocess.PIPE).stdout)
        print(f"{rows:>9,} rows, {' '.join(flags) or 'by default':11} {time.perf_counter() - start:6.2f} s", end=" ")
        print(f"{link.moved:>13,} bytes", *report["source"]["notes"], flush=True)
        moved.append(link.moved)
        reports.append(report | dict.fromkeys(["source", "target", "command"]))
    share, same = moved[1] / moved[0], reports[0] == reports[1]
    print(f"{rows:>9,} rows, narrowing moves {share:.2%} of the bytes, for {'the same' if same else 'another'} report")
    return same and share < MOST_BYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder written by workloads.py")
    parser.add_argument("names", nargs="*", default=["some", "all", "narrow"], help="some, all or narrow")
    parser.add_argument("--tieout", help="the release binary; without it the tables are only loaded")
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 6_000_000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--link", type=float, help="megabits a second for `narrow`, which then lets tieout choose")
    parser.add_argument("--sslmode", default="disable", help="for psql and tieout alike")
    args = parser.parse_intermixed_args()

    url, met = f"{os.environ['TIEOUT_POSTGRES']}?sslmode={args.sslmode}", True
    for rows in args.rows:
        for name in args.names:
            if not args.tieout:
                load(url, args.data, rows, "few" if name == "narrow" else name)
            else:
                met &= narrow(args, url, rows) if name == "narrow" else race(args, url, rows, name)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
