"""Time every command on the usual table of shapes.py in PostgreSQL and in SQLite, beside a bare read of its rows.

The bare read is a binary COPY, or Python's `sqlite3` fetching every row. Each answer must be the one that the same rows give
as Parquet, which matrix.py checks. Needs psql, and the server of `scripts/servers start postgres` with its variables.
"""

import os
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import duckdb
from databases import ask, bare_read
from matrix import COMMANDS, GROWTH, answer_of, best
from measure import Command, arguments, row, times
from shapes import SHAPES, write

SIZES = (1000, 100_000, 1_000_000)
FETCH = """
import collections, sqlite3, sys
for table in sys.argv[2:]:
    collections.deque(sqlite3.connect(sys.argv[1]).execute(f"select * from {table}"), 0)
"""
# A database's address, and the bare read of some of its tables.
Loaded = tuple[str, Callable[..., Command]]


def into_postgres(files: dict[str, Path], scratch: Path) -> Loaded:
    url = f"{os.environ['TIEOUT_POSTGRES']}?sslmode=disable"
    for table, file in files.items():
        rows = duckdb.read_parquet(str(file))
        columns = ", ".join(f"{name} {kind}" for name, kind in zip(rows.columns, rows.types)).replace(
            "DOUBLE", "float8"
        )
        rows.write_csv(str(scratch / "rows.csv"), header=False)
        ask(url, "set client_min_messages = warning", f"drop table if exists {table}")
        ask(url, f"create unlogged table {table} ({columns})", f"\\copy {table} from '{scratch / 'rows.csv'}' csv")
        ask(url, f"vacuum analyze {table}")
    return url, lambda *tables: bare_read(url, *tables)


def into_sqlite(files: dict[str, Path], scratch: Path) -> Loaded:
    path = scratch / "tables.db"
    with closing(sqlite3.connect(path)) as db, db:
        for table, file in files.items():
            stored = "amount::DOUBLE AS amount, day::TEXT AS day, seen_at::TEXT AS seen_at"
            rows = duckdb.sql(f"SELECT * REPLACE ({stored}) FROM '{file}'")
            db.execute(f"create table {table} ({', '.join(rows.columns)})")
            db.executemany(f"insert into {table} values ({', '.join('?' * len(rows.columns))})", rows.fetchall())
    return str(path), lambda *tables: [sys.executable, "-c", FETCH, path, *tables]


def main() -> int:
    loaders = {"PostgreSQL": into_postgres, "SQLite": into_sqlite}
    args, met = arguments(__doc__, "the folder of matrix.py", loaders).parse_intermixed_args(), True
    for name in args.names:
        found: dict[str, list[tuple[float, float]]] = {command: [] for command in COMMANDS}
        is_right = True
        for rows in SIZES:
            folder = args.data / f"parquet-{rows}"
            files = dict(zip(("source", "target"), write(duckdb.connect(), SHAPES["parquet"], rows, folder)))
            with tempfile.TemporaryDirectory() as home:
                address, read = loaders[name](files, Path(home))
                tables, out = {side: f"{address}#{side}" for side in files}, Path(home, "out")
                for command, (words, _, _) in COMMANDS.items():
                    words = [*words, "--format=json", *["--key=id"] * (command == "diff")]
                    lines = [
                        [
                            args.tieout,
                            command,
                            *(word.format(**sides, rules=folder / "rules.yml", out=out) for word in words),
                        ]
                        for sides in (tables, files)
                    ]
                    ours, twin = best(lines[0], args.runs, out), best(lines[1], 1, out)
                    # A table's manifest is of rows, and a file's of bytes.
                    is_alike = command == "manifest" or answer_of(command, ours) == answer_of(command, twin)
                    is_right &= is_alike and ours.json()["verdict"] == twin.json()["verdict"] != "error"
                    bare = best(read(*(side for side in files if f"{{{side}}}" in "".join(words))), args.runs, out)
                    found[command].append((ours.seconds, bare.seconds))
        cells = (f"`{command}` {'/'.join(times(bare / ours) for ours, bare in own)}" for command, own in found.items())
        growth = max(own[2][0] / own[1][0] for own in found.values())
        job, figures = f"{name}, {SIZES[1]:,} rows", f"{', '.join(cells)}; grows {growth:.1f} times"
        met &= row(job, "A bare read", figures, f"{GROWTH} times", met=growth <= GROWTH, is_right=is_right)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
