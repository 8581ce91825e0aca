"""Time diffs of folders and Delta tables beside DuckDB and Polars, as whole processes, and check every answer.

DuckDB's own Delta reader is a download, so it is given the list of files. Exits 0 when tieout is right and the quickest.
"""

import json
import sys
from pathlib import Path
from typing import Any

import peers
from measure import arguments
from race import PEERS, race

KEY = ["l_orderkey", "l_linenumber"]
LAYOUTS = {"parquet-partitions": "Partitioned Parquet", "csv-partitions": "Partitioned CSV", "delta": "Delta"}


def write_side(table: Any, layout: str, folder: Path) -> None:
    """One side in one layout."""
    import pyarrow.dataset as ds
    from deltalake import write_deltalake

    if layout == "delta":
        write_deltalake(folder, table, partition_by=["l_shipmode"])
    else:
        file_format = layout.split("-")[0]
        ds.write_dataset(table, folder, format=file_format, partitioning=["l_shipmode"], partitioning_flavor="hive")


def write(data: Path, rows: int, out: Path) -> None:
    """About so many rows of both sides of `parquet-ordered` in every layout, and the answer."""
    import duckdb

    db = duckdb.connect()
    for side, name in (("source", "source.parquet"), ("target", "ordered.parquet")):
        db.sql(f"CREATE TABLE {side[0]} AS FROM '{data / name}' WHERE l_orderkey % 1000000000 <= {rows}")
        for layout in LAYOUTS:
            write_side(db.table(side[0]).to_arrow_table(), layout, out / layout / side)
    answer = peers.duckdb_join("", "", KEY, db=db)
    (out / "answer.json").write_text(json.dumps(dict(zip(peers.COUNTS, map(int, answer)))))


def peer(name: str, folder: Path) -> None:
    """Runs a peer of peers.py with its two sides read from folders."""
    layout, sides = folder.name, [folder / "source", folder / "target"]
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
        for view, side in zip("st", sides):
            db.sql(f"CREATE VIEW {view} AS FROM read_{file_format}({files(side)!r})")
        return db, db.sql("FROM s").columns

    def polars_sides(*_: str) -> list[Any]:
        import polars as pl

        if layout == "delta":
            return [pl.scan_delta(str(side)) for side in sides]
        if file_format == "csv":
            return [pl.scan_csv(files(side)) for side in sides]
        return [pl.scan_parquet(files(side), hive_partitioning=True) for side in sides]

    vars(peers).update(duckdb_sides=duckdb_sides, polars_sides=polars_sides)
    run: Any = peers.PEERS[name]
    print(json.dumps({"rows": dict(zip(peers.COUNTS, map(int, run("", "", KEY))))}))


def main() -> int:
    if sys.argv[1:2] == ["--peer"]:
        peer(sys.argv[2], Path(sys.argv[3]))
        return 0
    parser = arguments(__doc__, "a folder written by workloads.py", LAYOUTS)
    parser.add_argument("--rows", type=int, default=3_000_000, help="about how many rows to take")
    args, met = parser.parse_intermixed_args(), True
    out = args.data / f"lakes-{args.rows}"
    if not (out / "answer.json").exists():
        write(args.data, args.rows, out)
    answer = json.loads((out / "answer.json").read_text())
    for layout in args.names:
        folder = out / layout
        others = {name: [sys.executable, __file__, "--peer", own, folder] for own, name in PEERS.items()}
        command = [args.tieout, "diff", folder / "source", folder / "target", "--key", ",".join(KEY), "--format=json"]
        met &= race(f"{LAYOUTS[layout]}, {args.rows:,} rows", command, others, answer, 1, args.runs)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
