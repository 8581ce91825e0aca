"""What is peculiar to pandas."""

import datetime as dt
import enum
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import tieout
from tieout import assert_ties_out

NOON = dt.datetime(2024, 1, 2, 12)
Status = enum.Enum("Status", {"OPEN": "open"})


def frame(values, dtype=None):
    return pd.DataFrame({"id": range(len(values)), "v": pd.Series(values, dtype=dtype)})


def changed(source, target, **options):
    return tieout.diff(source, target, key="id", **options).rows.changed


@pytest.mark.parametrize("ids", [[1, 2, 3], [7, 3, 5], ["a", "b", "c"]])
def test_a_named_index_is_a_column_and_the_key(ids):
    plain = pd.DataFrame({"id": ids, "v": [10, 20, 30]})
    assert_ties_out(plain.set_index("id"), plain)
    assert_ties_out(plain.set_index("id", drop=False), plain)
    result = tieout.diff(plain.set_index("id"), plain.assign(v=[20, 10, 30]).set_index("id"))
    assert (result.key, result.key_origin, result.rows.changed) == (["id"], "declared", 2)


def test_a_named_range_index_is_a_column():
    left, right = (pd.DataFrame({"v": [1, 2]}, index=pd.RangeIndex(start, start + 2, name="id")) for start in (0, 5))
    assert tieout.diff(left, right).rows.only_in_source == 2


def test_an_index_that_differs_from_its_namesake_is_compared_too():
    left, right = (pd.DataFrame({"id": [1, 2]}, index=pd.Index([5, last], name="id")) for last in (6, 7))
    assert not tieout.diff(left, right, no_key=True).passed


def test_the_result_of_a_group_by():
    sales = pd.DataFrame({"region": ["EU", "EU", "US"], "day": [1, 1, 2], "amount": [1, 2, 4]})
    groups = sales.groupby(["region", "day"])
    assert_ties_out(groups["amount"].sum(), sales.iloc[1:].assign(amount=[3, 4]))
    expected = [{"region": "EU", "day": 1, "amount.max": 2}, {"region": "US", "day": 2, "amount.max": 4}]
    assert_ties_out(groups.agg({"amount": ["max"]}), expected)


def test_row_numbers_are_not_data():
    rows = pd.DataFrame({"v": [4, 1, 3, 2, 9]})
    assert_ties_out(rows[rows.v < 4].sort_values("v"), pd.DataFrame({"v": [1, 2, 3]}))
    assert_ties_out(rows.iloc[3:], pd.DataFrame({"v": [2, 9]}))


def test_an_index_without_a_name_counts_where_both_sides_have_one():
    days = pd.date_range("2024-01-01", periods=2)
    series = pd.Series([1, 2], index=days)
    assert not tieout.diff(series, pd.Series([2, 1], index=days)).passed
    series.to_frame("value").to_parquet("series.parquet")
    assert tieout.diff(series, "series.parquet").columns_ignored == []
    assert_ties_out(series, "series.parquet")


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1, None], "float64"),
        ([1, None], "Int64"),
        ([1, None], "int64[pyarrow]"),
        ([1.5, None], "Float32"),
        ([1.5, None], "Sparse[float64]"),
        ([True, None], "boolean"),
        (["a", None], "string[python]"),
        (["a", None], "string[pyarrow]"),
        (["a", None], "category"),
        ([7, None], "category"),
        ([NOON, None], "datetime64[ns]"),
        ([NOON, None], "datetime64[s]"),
        ([NOON, None], "category"),
        ([dt.timedelta(1), None], "timedelta64[ns]"),
    ],
)
def test_nan_and_nat_are_null(values, dtype):
    assert_ties_out(frame(values, dtype), pl.DataFrame({"id": [0, 1], "v": values}))
    assert changed(frame(values, dtype), frame(values[::-1], dtype)) == 2


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN")])
@pytest.mark.parametrize("value", ["a", 1, 1.5, True, Decimal("1.10"), NOON, NOON.date(), NOON.time(), b"\xff", [1]])
def test_any_missing_object_is_null(value, missing):
    assert_ties_out(frame([value, missing], object), pl.DataFrame({"id": [0, 1], "v": [value, None]}))


@pytest.mark.parametrize(
    ("one", "other", "beside"),
    [
        (True, 1, 2.5),
        (NOON, NOON.date(), NOON.date()),
        (NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=1))), NOON, NOON),
        (pd.Timestamp(NOON) + pd.Timedelta(1, "ns"), NOON, NOON),
        (np.datetime64(1, "ns"), 1, "x"),
        (2**53 + 1, float(2**53), 0.5),
        (10**40 + 1, 10**40, 1),
        (Decimal("0.1" + "0" * 90 + "1"), Decimal("0.1"), Decimal(1)),
        ("", None, 1),
        ({"a": 1}, {"a": 2}, {"a": "x"}),
        ((1, 2), (2, 1), np.array([3])),
        (uuid.UUID(int=1), uuid.UUID(int=2), None),
        (pd.Period("1970-01", "M"), pd.Period("1970-01-01", "D"), None),
        (Status.OPEN, "closed", "x"),
    ],
)
def test_objects_of_several_kinds_lose_nothing(one, other, beside):
    assert changed(frame([beside, one], object), frame([beside, one], object)) == 0
    assert changed(frame([beside, one], object), frame([beside, other], object)) == 1


@pytest.mark.parametrize("value", [object(), {1}, 1j, "\ud800"])
def test_an_object_that_cannot_be_compared_is_an_error(value):
    with pytest.raises(tieout.Error, match="the column `v` holds"):
        tieout.diff(frame([value], object), frame([1]))


def test_text_is_not_a_number():
    assert changed(frame(["x", 2, 1], object), frame(["x", 2, "1"], object)) == 1
    assert tieout.diff(frame(["1"], object), frame([1])).failures == ["types"]


def test_categories_are_their_values():
    left = frame(pd.Categorical(["a", "b"], categories=["b", "a", "unused"], ordered=True))
    assert_ties_out(left, frame(pd.Categorical(["a", "b"])))
    assert_ties_out(left, frame(["a", "b"]))
    assert changed(left, frame(pd.Categorical(["b", "a"], categories=["a", "b"]))) == 2
    assert_ties_out(frame(pd.Categorical([1, "x", None])), frame([1, "x", None], object))
    assert_ties_out(frame(pd.Categorical([None])), frame([None]))


def test_periods_and_bins_are_their_text():
    assert_ties_out(frame(pd.PeriodIndex(["2024-01", None], freq="M")), frame(["2024-01", None]))
    assert_ties_out(frame(pd.cut([1, 7, 99], [0, 5, 10])), frame(["(0, 5]", "(5, 10]", None]))


def test_zones_are_instants():
    paris = frame([pd.Timestamp("2024-01-02 13:00", tz="Europe/Paris")])
    assert_ties_out(paris, frame([pd.Timestamp(NOON, tz="UTC")]))


def test_labels_need_be_neither_text_nor_distinct():
    assert_ties_out(pd.DataFrame([[1, 2]]), [{"0": 1, "1": 2}])
    twice = pd.DataFrame([[1, 2]], columns=["v", "v"])
    assert tieout.diff(twice, twice).passed and not tieout.diff(twice, twice * [1, 2]).passed


def test_a_strided_view_is_read_in_its_order():
    grid = np.arange(12).reshape(4, 3)
    assert_ties_out(pd.DataFrame(grid, copy=False)[::-2], [{0: 9, 1: 10, 2: 11}, {0: 3, 1: 4, 2: 5}])


def test_a_frame_ties_out_with_its_own_files():
    rows = frame([1.5, np.nan]).assign(n=[1, None], at=[NOON, pd.NaT], text=["a", None])
    rows.to_csv("rows.csv", index=False)
    rows.to_parquet("rows.parquet")
    assert_ties_out(rows, "rows.csv")
    assert_ties_out(rows, "rows.parquet")
