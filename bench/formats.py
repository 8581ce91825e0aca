"""Time tieout's Avro, ORC, Arrow and workbook readers at two sizes, against other programs' readers.

Each reads every value of TPC-H lineitem, as reading.py describes. Exits 0 when tieout is right and the quickest every time.

    pip install polars pyarrow fastexcel python-calamine xlsxwriter duckdb-extensions duckdb-extension-{avro,excel}
"""

import argparse
import io
import sys
from pathlib import Path

from reading import race

SIZES = {
    "avro": (600_000, 3_000_000),
    "orc": (600_000, 6_000_000),
    "arrow": (600_000, 6_000_000),
    "xlsx": (10_000, 100_000),
}


def duckdb(extension: str, function: str) -> tuple[str, str]:
    """DuckDB as a peer, with the query that tieout is given."""
    return (
        f"duckdb, duckdb_extensions; duckdb_extensions.import_extension('{extension}'); duckdb.sql('load {extension}')",
        f"duckdb.execute('select count(columns(*)) from {function}(?)', [path]).fetchone()[0]",
    )


# What each peer imports, and how it reads `path` and counts the rows.
PEERS = {
    "avro": {"polars": ("polars", "len(polars.read_avro(path))"), "duckdb": duckdb("avro", "read_avro")},
    "orc": {
        "pyarrow": ("pyarrow.orc", "len(pyarrow.orc.read_table(path))"),
        "pyarrow.dataset": ("pyarrow.dataset", "len(pyarrow.dataset.dataset(path, format='orc').to_table())"),
    },
    "arrow": {
        "pyarrow": ("pyarrow.feather", "len(pyarrow.feather.read_table(path))"),
        "polars": ("polars", "len(polars.read_ipc(path))"),
    },
    "xlsx": {
        "duckdb": duckdb("excel", "read_xlsx"),
        "fastexcel": ("fastexcel, pyarrow", "len(fastexcel.read_excel(path).load_sheet(0).to_arrow())"),
        "python-calamine": (
            "python_calamine",
            "len(python_calamine.CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()) - 1",
        ),
    },
}


def write(lineitem: Path, rows: int, path: Path) -> None:
    """The first rows of the table, in the format of the name."""
    import polars
    import pyarrow.feather
    import pyarrow.orc

    frame = polars.read_parquet(lineitem, n_rows=rows)
    if path.suffix == ".avro":
        # Polars writes a block for each chunk, and other writers keep blocks small.
        chunks = polars.concat(frame.rechunk().iter_slices(500), rechunk=False)
        chunks.write_avro(buffer := io.BytesIO(), compression="snappy", name="lineitem")
        path.write_bytes(buffer.getvalue())
    elif path.suffix == ".orc":
        pyarrow.orc.write_table(frame.to_arrow(), path, compression="zstd", dictionary_key_size_threshold=0.8)
    elif path.suffix == ".arrow":
        pyarrow.feather.write_feather(frame.to_arrow(), path, compression="lz4")
    else:
        frame.write_excel(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("lineitem", type=Path, help="lineitem.parquet, as workloads.py writes it")
    parser.add_argument("folder", type=Path, help="where the files are kept")
    parser.add_argument("formats", nargs="*", default=list(SIZES))
    parser.add_argument("--tieout", required=True, help="the release binary")
    parser.add_argument("--runs", type=int, default=3, help="the best of so many runs counts")
    args = parser.parse_intermixed_args()

    missed = False
    for extension, rows in ((name, size) for name in args.formats for size in SIZES[name]):
        path = args.folder / f"{rows}.{extension}"
        if not path.exists():
            args.folder.mkdir(parents=True, exist_ok=True)
            write(args.lineitem, rows, path)
        missed |= not race(args, extension, path, rows, [], PEERS[extension])
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
