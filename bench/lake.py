"""Time diffs of folders and Delta tables beside DuckDB and Polars, as whole processes, and check every answer.

    lake.py write DATA OUT [--rows N]    lay out the sides of workloads.py's `parquet-ordered` in OUT
    lake.py race OUT TIEOUT [NAME...]    time them

It needs `deltalake` beside requirements.txt. DuckDB's own Delta reader is a download, so it is given the list of files.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import peers
from race import timed

KEY = ["l_orderkey", "l_linenumber"]
SMALL_FILES = 10_000
LAYOUTS = ["parquet-partitions", "csv-partitions", "parquet-small-files", "csv-small-files", "delta"]


def write_side(table: Any, layout: str, folder: Path) -> None:
    """One side in one layout."""
    import pyarrow.dataset as ds
    from deltalake import write_deltalake

    if layout == "delta":
        write_deltalake(folder, table, partition_by=["l_shipmode"])
        return
    file_format = layout.split("-")[0]
    if layout.endswith("partitions"):
        ds.write_dataset(table, folder, format=file_format, partitioning=["l_shipmode"], partitioning_flavor="hive")
    else:
        rows = -(-table.num_rows // SMALL_FILES)
        ds.write_dataset(table, folder, format=file_format, max_rows_per_file=rows, max_rows_per_group=rows)


def write(args: argparse.Namespace) -> None:
    """Both sides in every layout, and the answer."""
    import duckdb
    import pyarrow as pa

    args.out.mkdir(parents=True, exist_ok=True)
    for side, name in (("source", "source.parquet"), ("target", "ordered.parquet")):
        table = pa.table(duckdb.sql(f"FROM '{args.data / name}' WHERE l_orderkey <= {args.rows}"))
        duckdb.sql(f'CREATE TABLE {side[0]} AS FROM "table"')
        for layout in args.names or LAYOUTS:
            write_side(table, layout, args.out / layout / side)
    answer = peers.duckdb_join("", "", KEY, db=duckdb.default_connection())
    (args.out / "answer.json").write_text(json.dumps(dict(zip(peers.COUNTS, map(int, answer)))))


def peer(args: argparse.Namespace) -> None:
    """Runs a peer of peers.py with its two sides read from folders."""
    layout, sides = args.out.name, [args.out / "source", args.out / "target"]
    file_format = "csv" if layout.startswith("csv") else "parquet"

    def files(side: Path) -> Any:
        if layout != "delta":
            return f"{side}/**/*.{file_format}"
        from deltalake import DeltaTable

        return [uri.replace("%2520", "%20") for uri in DeltaTable(side).file_uris()]

    def duckdb_sides(*_: str) -> tuple[Any, list[str]]:
        import duckdb

        db = duckdb.connect()
        db.sql("SET enable_progress_bar = false; SET preserve_insertion_order = false")
        for name, side in zip("st", sides):
            db.sql(f"CREATE VIEW {name} AS FROM read_{file_format}({files(side)!r})")
        return db, db.sql("FROM s").columns

    def polars_sides(*_: str) -> list[Any]:
        import polars as pl

        if layout == "delta":
            return [pl.scan_delta(str(side)) for side in sides]
        if file_format == "csv":
            return [pl.scan_csv(files(side)) for side in sides]
        return [pl.scan_parquet(files(side), hive_partitioning=True) for side in sides]

    vars(peers).update(duckdb_sides=duckdb_sides, polars_sides=polars_sides)
    run: Any = peers.PEERS[args.peer]
    print(json.dumps({"rows": dict(zip(peers.COUNTS, map(int, run("", "", KEY))))}))


def race(args: argparse.Namespace) -> None:
    """Prints each contender's median seconds and peak memory."""
    answer = json.loads((args.out / "answer.json").read_text())
    for layout in args.names or LAYOUTS:
        folder = args.out / layout
        sides = [str(folder / "source"), str(folder / "target")]
        commands = {
            name: [sys.executable, __file__, "peer", str(folder), name] for name in args.peers.split(",") if name
        }
        commands["tieout"] = [args.tieout, "diff", *sides, "--key", ",".join(KEY), "--format", "json"]
        for who, command in commands.items():
            runs = [run for _ in range(args.runs) if (run := timed(command, answer))]
            result = "wrong or no answer"
            if len(runs) == args.runs:
                result = f"{statistics.median(run[0] for run in runs):6.2f} s {max(run[1] for run in runs):6.0f} MiB"
            print(f"{layout:20} {who:12} {result}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    writing, racing, running = (commands.add_parser(name) for name in ("write", "race", "peer"))
    writing.add_argument("data", type=Path)
    for command, action in ((writing, write), (racing, race), (running, peer)):
        command.add_argument("out", type=Path)
        command.set_defaults(action=action)
    writing.add_argument("--rows", type=int, default=10**12, help="about how many rows to take")
    racing.add_argument("tieout")
    racing.add_argument("--peers", default="duckdb-join,duckdb-hash,polars")
    racing.add_argument("--runs", type=int, default=3)
    running.add_argument("peer")
    for command in (writing, racing):
        command.add_argument("names", nargs="*", help=f"of {', '.join(LAYOUTS)}")
    args = parser.parse_args()
    args.action(args)


if __name__ == "__main__":
    main()
