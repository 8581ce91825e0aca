"""Time tieout on compressed files, XML, fixed widths, Hive, Hadoop and logs, each at two sizes.

tieout compares two files as a whole process, under a memory limit, and its answer is checked. Each peer only reads the
same two files into memory as text, side by side, and its start is not counted. Exits 0 when tieout is never the slower.
"""

import argparse
import bz2
import gzip
import json
import lzma
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
from peers import COUNTS, duckdb_join
from xml2arrow import XmlToArrowParser

LIMIT = "256MB"
CEILING_MIB = 400e6 / 2**20
KEY = ["l_orderkey", "l_linenumber"]
SIDES = ("source", "ordered")
FIELDS = "orderkey partkey suppkey linenumber quantity extendedprice discount tax returnflag linestatus shipdate"
NAMES = [f"l_{name}" for name in f"{FIELDS} commitdate receiptdate shipinstruct shipmode comment".split()]
WIDTHS = [9, 8, 7, 1, 6, 10, 5, 5, 1, 1, 10, 10, 10, 17, 7, 48]
PATTERN = " ".join(rf"(?P<{name}>\S+)" for name in NAMES[:-3]) + "".join(f' "(?P<{n}>[^"]*)"' for n in NAMES[-3:])
# Each format's file name, the SQL for one of its lines, and its reading options.
LINES = {
    "xml": ("t.xml", f"concat('<row>', {', '.join(f''' '<{n}>', {n}, '</{n}>' ''' for n in NAMES)}, '</row>')", []),
    "fixed": (
        "t.dat",
        f"concat({', '.join(f'rpad({name}::text, {width}, chr(32))' for name, width in zip(NAMES, WIDTHS))})",
        ["layout=" + ",".join(f"{name}:{width}" for name, width in zip(NAMES, WIDTHS))],
    ),
    "hive": ("000000_0", f"concat_ws(chr(1), {', '.join(NAMES)})", ["names=" + ",".join(NAMES)]),
    "hadoop": ("part-r-00000", f"concat_ws(chr(9), {', '.join(NAMES)})", ["names=" + ",".join(NAMES)]),
    "log": (
        "t.log",
        f"concat_ws(' ', {', '.join(NAMES[:-3] + [f'chr(34) || {name} || chr(34)' for name in NAMES[-3:]])})",
        ["pattern=" + PATTERN],
    ),
}
PACKERS: dict[str, Callable[[bytes], bytes]] = {
    "gz": lambda text: gzip.compress(text, 4),
    "zst": lambda text: pa.compress(text, "zstd", asbytes=True),
    "bz2": bz2.compress,
    "xz": lambda text: lzma.compress(text, preset=1),
}
# bzip2 and xz take minutes to write more.
ROWS = {"bz2": (50_000, 200_000), "xz": (50_000, 200_000), "xml": (200_000, 800_000)}
USUAL_ROWS = (250_000, 1_000_000)


def write(kind: str, db: Any, view: str, folder: Path) -> Path:
    path = folder / (LINES[kind][0] if kind in LINES else f"t.csv.{kind}")
    if kind in PACKERS:
        db.sql(f"COPY {view} TO '{path}' (FORMAT csv, COMPRESSION none)")
        path.write_bytes(PACKERS[kind](path.read_bytes()))
    else:
        around = ", PREFIX '<rows>', SUFFIX '</rows>'" * (kind == "xml")
        options = f"FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x02'{around}"
        db.sql(f"COPY (SELECT {LINES[kind][1]} FROM {view}) TO '{path}' ({options})")
    return path


def readers(kind: str, folder: Path) -> dict[str, Callable[[Path], Any]]:
    """Each gives a table of all the rows and columns."""

    def lines(path: Path) -> pl.LazyFrame:
        return pl.scan_csv(path, has_header=False, separator="\x02", quote_char=None, new_columns=["line"])

    def with_arrow(path: Path, **parsing: Any) -> Any:
        return pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=NAMES if parsing else None),
            pyarrow.csv.ParseOptions(**parsing),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(NAMES, pa.string())),
        )

    if kind == "xml":
        fields = [f"{{name: {n}, xml_path: /rows/row/{n}, data_type: Utf8, nullable: true}}" for n in NAMES]
        config = folder / "xml2arrow.yml"
        config.write_text(f"tables: [{{name: t, xml_path: /rows, levels: [], fields: [{', '.join(fields)}]}}]")
        return {"xml2arrow": lambda path: XmlToArrowParser(config).parse(path)["t"]}
    if kind == "fixed":
        spans = zip(NAMES, accumulate(WIDTHS, initial=0), WIDTHS)
        cut = [pl.col("line").str.slice(start, width).str.strip_chars(" ").alias(name) for name, start, width in spans]
        return {"polars": lambda path: lines(path).select(cut).collect()}
    if kind == "log":
        groups = pl.col("line").str.extract_groups(f"^{PATTERN}$").struct.unnest()
        query = f"SELECT unnest(regexp_extract(column0, '^{PATTERN}$', {NAMES})) FROM "
        whole = "read_csv('{}', header = false, delim = '\x02', quote = '')"
        return {
            "polars": lambda path: lines(path).select(groups).collect(),
            "duckdb": lambda path: duckdb.connect().sql(query + whole.format(path)).to_arrow_table(),
        }
    if kind in ("hive", "hadoop"):
        mark = "\x01" if kind == "hive" else "\t"
        plain: dict[str, Any] = {"has_header": False, "quote_char": None, "infer_schema": False}
        return {
            "polars": lambda path: pl.read_csv(path, separator=mark, **plain),
            "pyarrow": lambda path: with_arrow(path, delimiter=mark, quote_char=False),
        }
    unpack: Any = {"bz2": bz2.decompress, "xz": lzma.decompress}.get(kind)
    found = {"polars": lambda path: pl.read_csv(unpack(path.read_bytes()) if unpack else path, infer_schema=False)}
    return found | ({"pyarrow": with_arrow} if kind != "xz" else {})


def time_reading(read: Callable[[Path], Any], paths: list[Path], rows: list[int]) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(len(paths)) as pool:
        tables = list(pool.map(read, paths))
    seconds = time.perf_counter() - start
    assert [table.shape for table in tables] == [(count, len(NAMES)) for count in rows]
    return seconds


def timed(command: list[str], answer: dict) -> list[float] | None:
    """As `race.timed`, from a small process: a child's peak memory counts that of its parent."""
    script = "import json, sys, race; print(json.dumps(race.timed(*json.loads(sys.argv[1]))))"
    call = [sys.executable, "-c", script, json.dumps([command, answer])]
    return json.loads(subprocess.check_output(call, env={"PYTHONPATH": str(Path(__file__).parent)}))


def prepare(kind: str, size: int, data: Path, folder: Path) -> tuple[list[Path], list[int], dict]:
    """The two files, their numbers of rows, and the counts that a diff must give. Files that are there are kept."""
    db, paths, rows = duckdb.connect(), [], []
    for view, side in zip("st", SIDES):
        # An order has four lines on average, and one key in four is used.
        db.sql(f"CREATE VIEW {view} AS FROM '{data / side}.parquet' WHERE l_orderkey BETWEEN 0 AND {size}")
        own = folder / f"{kind}-{size}-{side}"
        own.mkdir(parents=True, exist_ok=True)
        paths.append(next(own.iterdir(), None) or write(kind, db, view, own))
        rows.append(db.sql(f"SELECT count(*) FROM {view}").fetchall()[0][0])
    return paths, rows, dict(zip(COUNTS, duckdb_join("", "", KEY, db=db)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder written by workloads.py")
    parser.add_argument("kinds", nargs="*", default=[*LINES, *PACKERS])
    parser.add_argument("--tieout", help="the release binary; without it the files are only written")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the files for another run")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_intermixed_args()

    missed = False
    for kind, size in [(name, rows) for name in args.kinds for rows in ROWS.get(name, USUAL_ROWS)]:
        with tempfile.TemporaryDirectory() as scratch:
            paths, rows, answer = prepare(kind, size, args.data, args.keep or Path(scratch))
            if not args.tieout:
                continue
            options = [f"--read={option}" for option in (LINES[kind][2] if kind in LINES else [])]
            command = [args.tieout, "diff", *map(str, paths), "--key", ",".join(KEY), "--format", "json", *options]
            runs = [run for _ in range(args.runs) if (run := timed([*command, "--memory-limit", LIMIT], answer))]
            if len(runs) < args.runs:
                print(f"{kind:7} {rows[0]:9,} rows  wrong or no answer", flush=True)
                missed = True
                continue
            ours, peak = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
            best, peer = min(
                (statistics.median(time_reading(read, paths, rows) for _ in runs), peer)
                for peer, read in readers(kind, Path(scratch)).items()
            )
            figures = f"tieout {ours:5.2f} s {peak:4.0f} MiB  {peer} {best:5.2f} s  {best / ours:4.1f}x"
            print(f"{kind:7} {rows[0]:9,} rows  {figures}", flush=True)
            missed |= ours > best or peak > CEILING_MIB
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
