"""Frames of each library, in each layout."""

import datetime as dt
import random
import sqlite3
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest
import tieout

ROWS = 40_000


def counts(result):
    return result.rows.changed, result.rows.only_in_source, result.rows.only_in_target


@pytest.fixture(scope="module")
def table():
    """Every usual type, with NULLs, over more than two batches."""
    chance = random.Random(1)

    def column(make, kind=None):
        return pa.array([None if chance.random() < 0.1 else make(row) for row in range(ROWS)], kind)

    columns = {
        "id": pa.array(range(ROWS)),
        "small": column(lambda row: row % 100, pa.int8()),
        "float": column(lambda row: row / 7),
        "decimal": column(lambda row: Decimal(row) / 100, pa.decimal128(15, 2)),
        "flag": column(lambda row: row % 3 == 0),
        "text": column(lambda row: ("é" * (row % 2) + f"{row}-" * 30)[: row % 80]),
        "code": column(lambda row: "abc"[row % 3]).dictionary_encode(),
        "bytes": column(lambda row: bytes([255, row % 256]) * (row % 9)),
        "day": column(lambda row: dt.date(2020, 1, 1) + dt.timedelta(row % 999)),
        "at": column(lambda row: row * 1_000_001, pa.timestamp("us", "UTC")),
        "list": column(lambda row: [str(row)] * (row % 3)),
        "struct": column(lambda row: {"a": row, "b": f"member {row} of a struct"}),
        "nothing": pa.nulls(ROWS),
    }
    return pa.table(columns)


LAYOUTS = {
    "pyarrow": lambda table: table,
    "one batch": lambda table: table.combine_chunks().to_batches()[0],
    "chunks": lambda table: pa.Table.from_batches(table.to_batches(997)),
    "reader": lambda table: table.to_reader(20_001),
    "dataset": pyarrow.dataset.dataset,
    "polars": pl.from_arrow,
    "polars in chunks": lambda table: pl.concat([pl.from_arrow(table)[:1001], pl.from_arrow(table)[1001:]]),
    "lazy polars": lambda table: pl.from_arrow(table).lazy(),
    "pandas": lambda table: table.to_pandas(),
    "duckdb": lambda table: duckdb.connect().from_arrow(table),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_frame_has_the_rows_of_its_file(table, layout):
    # A slice starts within its buffers, and within a byte of its NULLs.
    rows = table.slice(3, ROWS - 8)
    pyarrow.parquet.write_table(rows, "rows.parquet")
    tieout.assert_ties_out(LAYOUTS[layout](rows), "rows.parquet", key="id")


@pytest.mark.parametrize("layout", ["pyarrow", "polars", "reader"])
@pytest.mark.parametrize("limit", [None, "8MB"])
@pytest.mark.parametrize("every", [1, 997])
def test_differences_between_frames_are_those_between_their_files(table, layout, limit, every):
    texts = [f"{text}!" if row % every == 0 else text for row, text in enumerate(table["text"].to_pylist())]
    after = table.set_column(table.schema.get_field_index("text"), "text", pa.array(texts)).slice(5)
    for name, rows in (("a.parquet", table), ("b.parquet", after)):
        pyarrow.parquet.write_table(rows, name)
    files = tieout.diff("a.parquet", "b.parquet", key="id")
    frames = tieout.diff(LAYOUTS[layout](table), LAYOUTS[layout](after), key="id", memory_limit=limit)
    assert counts(frames) == (len([row for row in range(5, ROWS) if row % every == 0]), 5, 0)
    assert (frames.columns, frames.examples) == (files.columns, files.examples)
    assert frames.breaks.changed.to_arrow() == files.breaks.changed.to_arrow()


@pytest.mark.parametrize("layout", ["pyarrow", "polars", "reader"])
def test_every_command_reads_a_frame_as_it_reads_its_file(table, layout):
    pyarrow.parquet.write_table(table, "rows.parquet")
    Path("rules.yml").write_text(
        "columns: {text: {unique: true, max_length: 70, matches: '[0-9-]*'}, code: {in: [a, b]}, decimal: {max: 300}}\n"
        "checks: [{name: sql, row: length(text) > small}]"
    )
    query = "select code, count(distinct a.text), sum(decimal) from t a join t b using (id, code, decimal) group by 1"
    for run in (
        lambda data: tieout.check(data, "rules.yml").checks,
        lambda data: [(column.name, column.nulls, column.min) for column in tieout.profile(data).columns],
        lambda data: tieout.totals(data, "rows.parquet", by="code").groups,
        lambda data: tieout.sql(query, table={"t": data}, memory_limit="200MB").rows,
        lambda data: tieout.dedupe(data, key=["code", "small"]).rows_written,
    ):
        assert run(LAYOUTS[layout](table)) == run("rows.parquet")


def nested(rows):
    inner = pa.array([None if row % 5 == 4 else {"a": {"b": row}} for row in rows])
    pairs = pa.array([[{"a": row}, None] for row in rows], pa.list_(pa.struct({"a": pa.int64()}), 2))
    return pa.table({"id": list(rows), "struct": inner, "pairs": pairs, "lists": [[{"a": {"b": row}}] for row in rows]})


@pytest.mark.parametrize("convert", [lambda table: table, pl.from_arrow], ids=["pyarrow", "polars"])
def test_a_slice_of_nested_values(convert):
    tieout.assert_ties_out(convert(nested(range(40)))[11:30], nested(range(11, 30)), key="id")


def test_a_slice_of_a_union():
    union = pa.UnionArray.from_sparse(
        pa.array([0, 1, 0], pa.int8()), [pa.array([{"a": n} for n in range(3)]), pa.array("xyz")]
    )
    tieout.assert_ties_out(pa.table({"v": union})[1:], {"v": ["y", {"a": 2}]})


def test_two_queries_on_one_connection_are_both_read_whole():
    database = duckdb.connect()
    source, target = (database.sql(f"select range as id from range({rows})") for rows in (3_000_000, 2_999_999))
    assert counts(tieout.diff(source, target, key="id", memory_limit="64MB")) == (0, 1, 0)


def test_a_stream_is_read_on_the_thread_that_gave_it():
    cursor = sqlite3.connect(":memory:").execute("select 1 union all select 2")
    batches = (pa.record_batch({"n": list(row)}) for row in cursor)
    reader = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches)
    tieout.assert_ties_out(reader, [{"n": 1}, {"n": 2}])


def test_a_stream_that_breaks_off_is_an_error():
    def batches():
        yield pa.record_batch({"n": [1]})
        raise OSError("the line is down")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches())
    with pytest.raises(tieout.Error, match="the line is down"):
        tieout.diff([{"n": 1}], reader)


def test_a_frame_that_gives_arrow_when_asked_is_read_as_that_of_pyspark_is():
    class DataFrame:
        def toArrow(self):
            return pa.table({"n": [1]})

    tieout.assert_ties_out(DataFrame(), [{"n": 1}])


def test_what_polars_has_no_arrow_for_is_compared_by_value():
    def frame(last):
        ids = pl.Series([uuid.UUID(int=1), uuid.UUID(int=last)], dtype=pl.Object)
        return pl.DataFrame({"uuid": ids, "n": [1, 2], "wide": pl.Series([1, 10**30], dtype=pl.Int128)})

    assert [counts(tieout.diff(frame(2), frame(last), key="n")) for last in (2, 3)] == [(0, 0, 0), (1, 0, 0)]


def test_polars_lists_of_nothing():
    rows = [{"list": [], "struct": {"a": None, "b": 1}, "nothing": None}]
    tieout.assert_ties_out(pl.DataFrame(rows), rows)


def test_python_values_have_their_types():
    typed = pl.DataFrame({"day": [dt.date(2024, 1, 2)], "n": [1.0]})
    tieout.assert_ties_out(typed, {"day": [dt.date(2024, 1, 2)], "n": [1]})
    assert tieout.diff(typed, [{"day": "2024-01-02", "n": 1}]).failures == ["types"]
    tieout.assert_ties_out(typed, [{"day": "2024-01-02", "n": 1}], ignore_types=True)


def test_nan_is_a_value_outside_pandas():
    nan, null = pl.DataFrame({"id": [1], "v": [float("nan")]}), pl.DataFrame({"id": [1], "v": [None]})
    assert not tieout.diff(nan, null).passed
    tieout.assert_ties_out(nan, [{"id": 1, "v": float("nan")}])


def test_reading_options_apply_to_a_frame():
    local, utc = dt.datetime(2024, 1, 1, 13), dt.datetime(2024, 1, 1, 12, tzinfo=dt.timezone.utc)
    source, target = pl.DataFrame({"at": [local]}), pl.DataFrame({"at": [utc]})
    assert not tieout.diff(source, target).passed
    assert tieout.diff(source, target, read_source={"timezone": "Europe/Paris"}).passed


def test_a_value_that_holds_itself_is_an_error():
    endless = []
    endless.append(endless)
    with pytest.raises(tieout.Error, match="nested more than"):
        tieout.profile([{"v": endless}])
