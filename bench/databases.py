"""Time a diff of two PostgreSQL tables beside a binary COPY of both, and count the bytes that narrowing moves.

Needs psql, and the server of `scripts/servers start postgres` with its variables. Exits 0 when every answer is right,
no diff takes more than 1.25 times the COPY, and narrowing moves under 2% of the bytes where 0.01% of rows changed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from link import Link
from measure import Command, arguments, by_turns, median, row, span, timed
from race import gives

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


def diff(args: argparse.Namespace, url: str, source: str, target: str, *flags: str) -> Command:
    return [args.tieout, "diff", f"{url}#{source}", f"{url}#{target}", "--format", "json", *flags]


def bare_read(url: str, *tables: str) -> Command:
    """A binary COPY of each table in turn, to nowhere."""
    return [*psql(url, *(f"copy {name} to stdout (format binary)" for name in tables)), "--output", os.devnull]


def race(args: argparse.Namespace, url: str, rows: int, target: str) -> bool:
    source, table, answer = load(url, args.data, rows, target)
    commands = {"copy": bare_read(url, source, table), "tieout": diff(args, url, source, table)}
    copies, diffs = by_turns(commands, args.runs).values()
    floor, ours = median(copies), median(diffs)
    job, figures = (
        f"{rows:,} rows, {1 / TARGETS[target]:.1%} changed",
        f"{span(ours)}: {ours / floor:.2f} times as long",
    )
    met, is_right = ours <= MOST_TIME * floor, all(gives(run, answer) for run in diffs)
    return row(job, "`COPY`", figures, f"{MOST_TIME} times", met=met, is_right=is_right)


def narrow(args: argparse.Namespace, url: str, rows: int, megabits: float | None = None) -> bool:
    """Over a slow link, tieout must choose to narrow by itself."""
    source, table, _ = load(url, args.data, rows, "few")
    link, moved, runs = Link(url, megabits and megabits * 1e6 / 8), [], []
    for flags in (["--no-narrow"], [] if megabits else ["--narrow"]):
        link.sent = link.received = 0
        runs.append(timed(diff(args, link.url, source, table, *flags)))
        moved.append(link.sent + link.received)
    full, narrowed = (run.json() | dict.fromkeys(["source", "target", "command"]) for run in runs)
    job = f"{rows:,} rows, 0.01% changed, {f'at {megabits} Mbit/s' if megabits else '`--narrow`'}"
    share, seconds = moved[1] / moved[0], f"{span(runs[1].seconds)} against {span(runs[0].seconds)}"
    goal, met = ("", True) if megabits else (f"{MOST_BYTES:.0%}", share < MOST_BYTES)
    is_right = "rows" in full and full == narrowed
    return row(job, "A full read", f"{share:.1%} of the bytes; {seconds}", goal, met=met, is_right=is_right)


def main() -> int:
    parser = arguments(__doc__, "a folder written by workloads.py", ["some", "all", "narrow", "slow"])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 6_000_000])
    parser.add_argument("--sslmode", default="disable", help="for psql and tieout alike")
    args = parser.parse_intermixed_args()

    url, met = f"{os.environ['TIEOUT_POSTGRES']}?sslmode={args.sslmode}", True
    for rows, name in ((rows, name) for rows in args.rows for name in args.names if name != "slow"):
        met &= narrow(args, url, rows) if name == "narrow" else race(args, url, rows, name)
    if "slow" in args.names:
        met &= narrow(args, url, 250_000, 25)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
