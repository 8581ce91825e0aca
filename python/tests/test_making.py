"""The commands that make rows give them back."""

from pathlib import Path

import polars as pl
import pytest
import tieout

ORDERS = pl.DataFrame({"id": range(1000), "status": ["open"] * 998 + ["void", None]})


def test_a_sample_of_a_frame_has_its_rare_rows():
    rows = tieout.sample(ORDERS).table.to_polars()
    assert len(rows) < 100 and set(rows["status"]) == {"open", "void", None}
    assert tieout.diff(ORDERS, rows, key="id").rows.matched == len(rows)
    assert list(Path().iterdir()) == []


def test_frames_are_sampled_under_their_names():
    result = tieout.sample({"orders": ORDERS, "regions": [{"code": "EU"}]}, out="fixtures")
    assert sorted(path.name for path in Path("fixtures").glob("*.parquet")) == ["orders.parquet", "regions.parquet"]
    tieout.assert_ties_out(result.table_of("regions"), [{"code": "EU"}])
    with pytest.raises(ValueError, match="table_of"):
        _ = result.table
    with pytest.raises(TypeError, match="give files in a list"):
        tieout.sample({"orders": "fixtures/regions.parquet"})


def test_a_sample_that_is_not_parquet_is_given_back_too():
    ORDERS.write_csv("orders.csv")
    tieout.assert_ties_out(tieout.sample([Path("orders.csv")], out="fixtures").table, "fixtures/orders.csv")


def test_generated_rows_keep_their_rules():
    Path("lines.yml").write_text("columns: {order: {required: true, references: {data: orders, column: id}}}")
    Path("people.yml").write_text("columns: {age: {type: integer, min: 18, max: 99}}")
    people = tieout.generate("people.yml", rows=50, seed=7).table
    assert len(people) == 50 and tieout.check(people, "people.yml").passed
    both = tieout.generate(["people.yml", "lines.yml"], rows={"people": 5, "lines": 9}, table={"orders": ORDERS})
    assert len(both.table_of("lines")) == 9
    assert tieout.check(both.table_of("lines"), "lines.yml", table={"orders": ORDERS}).passed
