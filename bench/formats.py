"""Time tieout's Avro, ORC, Arrow and workbook readers at two sizes, against other programs' readers.

Each reads every value of TPC-H lineitem, as reading.py describes. Exits 0 when tieout is right and the quickest every time.
"""

import io
import sys
from pathlib import Path

from measure import arguments
from reading import race

SIZES = {
    "avro": (600_000, 3_000_000),
    "orc": (600_000, 6_000_000),
    "arrow": (600_000, 6_000_000),
    "xlsx": (10_000, 100_000),
}


PEERS = {
    "avro": {"Polars": ("polars", "len(polars.read_avro(path))")},
    "orc": {
        "PyArrow": ("pyarrow.orc", "len(pyarrow.orc.read_table(path))"),
        "PyArrow's datasets": ("pyarrow.dataset", "len(pyarrow.dataset.dataset(path, format='orc').to_table())"),
    },
    "arrow": {
        "PyArrow": ("pyarrow.feather", "len(pyarrow.feather.read_table(path))"),
        "Polars": ("polars", "len(polars.read_ipc(path))"),
    },
    "xlsx": {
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
    args, met = arguments(__doc__, "a folder written by workloads.py", SIZES).parse_intermixed_args(), True
    (folder := args.data / "formats").mkdir(exist_ok=True)
    for extension in args.names:
        files = {rows: folder / f"{rows}.{extension}" for rows in SIZES[extension]}
        for rows, path in files.items():
            if not path.exists():
                write(args.data / "lineitem.parquet", rows, path)
        met &= race(args, extension, files, [], PEERS[extension])
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
