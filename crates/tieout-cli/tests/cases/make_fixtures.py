"""Write the Parquet fixture of each side that has `sql`, unless it is up to date, and remove those of no case."""

from collections.abc import Callable
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import tomllib

CASES = Path(__file__).parent
FIXTURES = CASES / "fixtures"
SPARK_VERSION = "org.apache.spark.version"

Writer = Callable[[str, Path, dict[str, str]], None]


def by_duckdb(sql: str, path: Path, metadata: dict[str, str]) -> None:
    """DuckDB's own writer."""
    recipe = metadata["recipe"].replace("'", "''")
    duckdb.sql(f"COPY ({sql}) TO '{path}' (KV_METADATA {{recipe: '{recipe}'}})")


def by_pyarrow(
    convert: Callable[[pa.Table], pa.Table] = lambda table: table,
    footer: dict[str, str] | None = None,
    **options: object,
) -> Writer:
    """PyArrow's writer with these options, and more entries in the footer."""

    def write(sql: str, path: Path, metadata: dict[str, str]) -> None:
        table = convert(pa.table(duckdb.sql(sql)))
        with pq.ParquetWriter(path, table.schema, **options) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata(metadata | (footer or {}))

    return write


def cast_last(to: pa.DataType) -> Callable[[pa.Table], pa.Table]:
    """Gives the last column a type that DuckDB lacks."""
    return lambda table: table.set_column(table.num_columns - 1, table.column_names[-1], table.columns[-1].cast(to))


def with_unnamed_index(table: pa.Table) -> pa.Table:
    """What pandas saves after a sort or a filter."""
    frame = table.to_pandas()
    return pa.Table.from_pandas(frame.set_axis([7 * row + row % 2 for row in range(len(frame))]), preserve_index=True)


WRITERS: dict[str, Writer] = {
    "duckdb": by_duckdb,
    "pyarrow": by_pyarrow(),
    "int96": by_pyarrow(use_deprecated_int96_timestamps=True, store_schema=False),
    "spark-2": by_pyarrow(footer={SPARK_VERSION: "2.4.8"}, use_deprecated_int96_timestamps=True, store_schema=False),
    "spark-3": by_pyarrow(footer={SPARK_VERSION: "3.5.1"}, use_deprecated_int96_timestamps=True, store_schema=False),
    "spark-3-legacy": by_pyarrow(
        footer={SPARK_VERSION: "3.5.1", "org.apache.spark.legacyDateTime": ""}, store_schema=False
    ),
    "page-v2": by_pyarrow(data_page_version="2.0", data_page_size=64, write_batch_size=50, compression="zstd"),
    "dictionary-fallback": by_pyarrow(dictionary_pagesize_limit=256, data_page_size=128, write_batch_size=20),
    "no-dictionary": by_pyarrow(use_dictionary=False, data_page_size=64, write_batch_size=50),
    "float16": by_pyarrow(cast_last(pa.float16())),
    "decimal256": by_pyarrow(cast_last(pa.decimal256(60, 10))),
    "duration": by_pyarrow(cast_last(pa.duration("ms"))),
    "null-type": by_pyarrow(lambda table: table.append_column("v", pa.nulls(table.num_rows))),
    "categorical": by_pyarrow(cast_last(pa.dictionary(pa.int8(), pa.string()))),
    "pandas": by_pyarrow(with_unnamed_index),
    "pandas-id-index": by_pyarrow(lambda table: pa.Table.from_pandas(table.to_pandas().set_index("id"), None, True)),
}


def main() -> None:
    """Brings the folder of fixtures in line with the cases."""
    duckdb.sql("SET TimeZone = 'UTC'")
    unused = set(FIXTURES.iterdir())
    for file in CASES.glob("*.toml"):
        for name, case in tomllib.loads(file.read_text(encoding="utf-8")).items():
            for side in ("source", "target"):
                if isinstance(case[side], dict) and "sql" in case[side]:
                    writer, sql = case[side].get("writer", "duckdb"), case[side]["sql"]
                    path, recipe = FIXTURES / f"{name}.{side}.parquet", f"{writer}: {sql}"
                    unused.discard(path)
                    if not path.exists() or pq.read_metadata(path).metadata.get(b"recipe") != recipe.encode():
                        WRITERS[writer](sql, path, {"recipe": recipe})
    for path in unused:
        path.unlink()


if __name__ == "__main__":
    main()
