"""Time tieout on compressed files, XML, fixed widths, Hive, Hadoop and logs, each at two sizes.

Each reads every value of TPC-H lineitem, as reading.py describes. Exits 0 when tieout is right and the quickest every time.
"""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

import duckdb
import pyarrow as pa
from measure import arguments
from reading import NAMES, Peer, race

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


def write(kind: str, view: str, folder: Path) -> Path:
    path = folder / (LINES[kind][0] if kind in LINES else f"t.csv.{kind}")
    if kind in PACKERS:
        duckdb.sql(f"COPY {view} TO '{path}' (FORMAT csv, COMPRESSION none)")
        path.write_bytes(PACKERS[kind](path.read_bytes()))
    else:
        around = ", PREFIX '<rows>', SUFFIX '</rows>'" * (kind == "xml")
        options = f"FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x02'{around}"
        duckdb.sql(f"COPY (SELECT {LINES[kind][1]} FROM {view}) TO '{path}' ({options})")
    return path


def peers(kind: str, folder: Path) -> dict[str, Peer]:
    """Each reads all the rows and columns as text."""
    lines = "pl.scan_csv(path, has_header=False, separator='\\x02', quote_char=None, new_columns=['line'])"

    def with_polars(frame: str, modules: str = "") -> Peer:
        return f"polars as pl{modules}", f"len({frame})"

    def with_arrow(names: list[str] | None = None, parsing: str = "") -> Peer:
        options = f"csv.ReadOptions(column_names={names}), csv.ParseOptions({parsing})"
        as_text = f"csv.ConvertOptions(column_types=dict.fromkeys({NAMES}, pyarrow.string()))"
        return "pyarrow, pyarrow.csv as csv", f"len(csv.read_csv(path, {options}, {as_text}))"

    if kind == "xml":
        fields = [f"{{name: {n}, xml_path: /rows/row/{n}, data_type: Utf8, nullable: true}}" for n in NAMES]
        config = folder / "xml2arrow.yml"
        config.write_text(f"tables: [{{name: t, xml_path: /rows, levels: [], fields: [{', '.join(fields)}]}}]")
        return {"xml2arrow": ("xml2arrow, pyarrow", f"len(xml2arrow.XmlToArrowParser('{config}').parse(path)['t'])")}
    if kind == "fixed":
        spans = list(zip(NAMES, accumulate(WIDTHS, initial=0), WIDTHS))
        cut = (
            f"pl.col('line').str.slice(start, width).str.strip_chars(' ').alias(name) for name, start, width in {spans}"
        )
        return {"Polars": with_polars(f"{lines}.select({cut}).collect()")}
    if kind == "log":
        groups = f"pl.col('line').str.extract_groups({f'^{PATTERN}$'!r}).struct.unnest()"
        query = f"SELECT unnest(regexp_extract(column0, '^{PATTERN}$', {NAMES})) FROM "
        query += "read_csv(?, header = false, delim = '\x02', quote = '')"
        return {
            "Polars": with_polars(f"{lines}.select({groups}).collect()"),
            "DuckDB": ("duckdb, pyarrow", f"len(duckdb.execute({query!r}, [path]).to_arrow_table())"),
        }
    if kind in ("hive", "hadoop"):
        mark = repr("\x01" if kind == "hive" else "\t")
        plain = "has_header=False, quote_char=None, infer_schema=False"
        return {
            "Polars": with_polars(f"pl.read_csv(path, separator={mark}, {plain})"),
            "PyArrow": with_arrow(NAMES, f"delimiter={mark}, quote_char=False"),
        }
    module = {"bz2": "bz2", "xz": "lzma"}.get(kind)
    text = f"{module}.open(path).read()" if module else "path"
    found = {"Polars": with_polars(f"pl.read_csv({text}, infer_schema=False)", f", {module}" if module else "")}
    return found | ({"PyArrow": with_arrow()} if kind != "xz" else {})


def main() -> int:
    args, met = arguments(__doc__, "a folder written by workloads.py", [*LINES, *PACKERS]).parse_intermixed_args(), True
    folder, files = args.data / "formats", {}
    for kind in args.names:
        for rows in ROWS.get(kind, USUAL_ROWS):
            (own := folder / f"{kind}-{rows}").mkdir(parents=True, exist_ok=True)
            view = f"(FROM '{args.data / 'lineitem.parquet'}' LIMIT {rows})"
            files[rows] = next(own.iterdir(), None) or write(kind, view, own)
        met &= race(args, kind, files, LINES[kind][2] if kind in LINES else [], peers(kind, folder))
        files.clear()
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
