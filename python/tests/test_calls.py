"""Arguments, results and errors."""

import datetime as dt
import importlib.util
import json
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tieout

BEFORE = [{"id": 1, "amount": 1.0}, {"id": 2, "amount": 2.0}, {"id": 3, "amount": 3.0}]
AFTER = [{"id": 1, "amount": 1.0}, {"id": 2, "amount": 2.25}, {"id": 4, "amount": 4.0}]


def test_the_functions_and_classes_are_those_of_the_flags_and_the_schema(root):
    spec = importlib.util.spec_from_file_location("generate", root / "python/generate.py")
    generate = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(generate)
    wanted = generate.files()
    stale = [path.name for path, text in wanted.items() if not path.exists() or path.read_text("utf-8") != text]
    stale += [path.name for path in generate.PACKAGE.glob("_commands/*.py") if path not in wanted]
    assert not stale, "run python/generate.py"


def test_a_call_gives_the_report_that_the_command_prints(example, command):
    flags = ["--key", "order_id", "--ignore", "note", "--time-tol", "created_at=1h", "--allow", "5", "--trim"]
    run = subprocess.run([command, "diff", *example, *flags, "--format=json"], capture_output=True, check=False)
    printed = json.loads(run.stdout)
    del printed["command"]
    hour = dt.timedelta(hours=1)
    result = tieout.diff(*example, key="order_id", ignore=["note"], time_tol={"created_at": "1h"}, allow=5, trim=True)
    assert (run.returncode, result.to_dict()) == (1, printed)
    assert json.loads(result.to_json()) == printed
    assert tieout.diff(*example, key="order_id", ignore="note", time_tol=hour).rows == result.rows


def test_a_report_has_the_fields_of_its_json(example):
    result = tieout.diff(*example)
    assert (result.kind, result.verdict, result.passed) == ("diff", "fail", False)
    assert (result.rows.changed, result.rows.only_in_source, result.key) == (181, 72, ["order_id"])
    assert {column.name: column.causes[0].cause for column in result.columns if column.changed} == {
        "created_at": "time_shifted",
        "note": "truncated",
        "amount": "became_null",
    }
    assert (result.allow, result.source.where, type(result.source.read)) == (None, None, dict)
    assert "rows" in dir(result)
    with pytest.raises(AttributeError, match="no field 'chnaged'"):
        _ = result.rows.chnaged


def test_a_report_is_neither_true_nor_false():
    with pytest.raises(TypeError, match="passed"):
        assert tieout.diff(BEFORE, AFTER)


def test_a_report_shows_as_text_as_a_page_and_in_files():
    result = tieout.diff([{"id": 1, "v": '"><script>alert(1)</script>'}], [{"id": 1, "v": "x"}], key="id")
    assert "row 3" in str(tieout.diff(BEFORE, AFTER, key="id"))
    assert repr(result).startswith("FAIL  source and target differ")
    page = result._repr_html_()
    assert page.count("<") == 4 and "srcdoc=" in page and "allow-same-origin" not in page
    result.save(Path("report.xml"))
    assert "<failure" in Path("report.xml").read_text()
    assert "FAIL" in result.to_markdown()


@pytest.mark.parametrize(
    "options",
    [
        {"abs_tol": 0.25},
        {"abs_tol": Decimal("0.25")},
        {"abs_tol": "amount=0.25"},
        {"abs_tol": {"amount": 0.25}},
        {"abs_tol": [1e-9, {"amount": 0.25}]},
        {"rel_tol": "12.5%"},
        {"ignore": {"amount"}},
        {"ignore": pd.Index(["amount"])},
        {"allow": 1, "ignore": [], "threads": 2, "memory_limit": "64MB"},
        {"where": "id = 1", "memory_limit": 1 << 26},
    ],
)
def test_an_option_takes_what_python_would_write(options):
    assert not tieout.diff(BEFORE[:2], AFTER[:2], key="id").passed
    assert tieout.diff(BEFORE[:2], AFTER[:2], key="id", **options).passed


def test_a_name_in_a_list_is_one_name_whatever_it_holds():
    rows = [{'a,"b"=c': 1, "-v": 2}]
    result = tieout.diff(rows, [{"k": 1, "-v": 3}], key=['a,"b"=c'], map={'a,"b"=c': "k"}, abs_tol={"-v": 1})
    assert (result.passed, result.key) == (True, ['a,"b"=c'])


@pytest.mark.parametrize("name", ["source", "<source>", "-x.csv"])
def test_a_file_is_never_taken_for_a_frame_or_an_option(name):
    if sys.platform != "win32" or "<" not in name:
        Path(name).write_text("id,amount\n9,9\n")
        assert tieout.diff(BEFORE, name, key="id").rows.only_in_target == 1


def test_an_error_says_what_where_and_what_to_try():
    Path("bad.csv").write_text('id,amount\n1,"open\n')
    with pytest.raises(tieout.Error, match="bad.csv:2") as raised:
        tieout.diff(BEFORE, "bad.csv")
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.file, error.line) == ("bad.csv", 2) and "quote" in error.message and error.help


@pytest.mark.parametrize(
    ("options", "kind", "said"),
    [
        ({"key": "idd"}, tieout.Error, "the closest name is `id`"),
        ({"key": "id", "no_key": True}, tieout.Error, "cannot be used with"),
        ({"tables": "*"}, tieout.Error, "is one table"),
        ({"engine": "local:"}, tieout.Error, "engine"),
        ({"threads": 0}, tieout.Error, "threads"),
        ({"abs_tol": float("nan")}, tieout.Error, "nan"),
        ({"trim": "perhaps"}, tieout.Error, "true"),
        ({"key": object()}, TypeError, "`key` does not take"),
        ({"key": b"id"}, TypeError, "`key` does not take"),
        ({"kye": "id"}, TypeError, "kye"),
    ],
)
def test_a_wrong_option_is_an_error(options, kind, said):
    with pytest.raises(kind, match=said):
        tieout.diff(BEFORE, AFTER, **options)


@pytest.mark.parametrize(
    ("data", "kind", "said"),
    [
        (7, TypeError, "`target` is of the type int"),
        (None, tieout.Error, "needs `target`"),
        ([], tieout.Error, "no columns"),
        ({"id": [1], "v": [1, 2]}, TypeError, "all of one length"),
        ([1, 2], TypeError, "`target` is of the type list"),
        (pa.chunked_array([[1]]), tieout.Error, "not a table"),
    ],
)
def test_what_is_not_data_is_an_error(data, kind, said):
    with pytest.raises(kind, match=said):
        tieout.diff(BEFORE, data)


def test_no_password_is_shown():
    with pytest.raises(tieout.Error) as raised:
        tieout.diff(BEFORE, "nosuch://ann:hunter2@127.0.0.1/db")
    assert "hunter2" not in repr(raised.value) + repr(vars(raised.value))


def test_breaks_are_arrow():
    breaks = tieout.diff(BEFORE, AFTER, key="id").breaks
    changed = breaks.changed
    cell = {"id": 2, "_column": "amount", "_source": "2.0", "_target": "2.25", "_cause": "unexplained"}
    assert changed.to_arrow().to_pylist() == changed.to_polars().to_dicts() == [cell]
    assert changed.to_pandas().to_dict("records") == [cell]
    assert duckdb.sql("select id from changed").fetchall() == [(2,)]
    assert (len(changed), changed.columns) == (1, list(cell))
    tieout.assert_ties_out(breaks.only_in_source, BEFORE[2:])
    tieout.assert_ties_out(breaks.only_in_target, AFTER[2:])
    assert (len(breaks.repeated), len(breaks.delta), list(Path().iterdir())) == (0, 4, [])


def test_breaks_keep_the_mask():
    result = tieout.diff(BEFORE, AFTER, key="id", mask="amount")
    assert "2.25" not in result.to_json() + str(result.breaks.changed.to_arrow().to_pylist())
    with pytest.raises(tieout.Error, match="cannot open"):
        _ = result.breaks.delta


def test_breaks_are_never_those_of_other_data():
    pl.DataFrame(AFTER).write_csv("after.csv")
    lazy, kept = tieout.diff(BEFORE, "after.csv", key="id"), tieout.diff(BEFORE, "after.csv", key="id", breaks="out")
    pl.DataFrame(BEFORE).write_csv("after.csv")
    with pytest.raises(tieout.Error, match="changed since"):
        _ = lazy.breaks.changed
    assert len(kept.breaks.changed) == 1
    tieout.diff(BEFORE, "after.csv", key="id", breaks="out")
    with pytest.raises(tieout.Error, match="written again"):
        _ = kept.breaks.changed


def test_finding_breaks_writes_no_report_again():
    result = tieout.diff(BEFORE, AFTER, key="id", report="report.json")
    Path("report.json").unlink()
    assert (len(result.breaks.changed), list(Path().iterdir())) == (1, [])


def test_every_table_has_its_report_and_its_breaks():
    for folder, rows in (("a", BEFORE), ("b", AFTER)):
        Path(folder).mkdir()
        pl.DataFrame(rows).write_parquet(f"{folder}/5% off.parquet")
    result = tieout.diff("a", "b", tables="*", key="id")
    assert [(table.name, table.rows.changed, table.error) for table in result.tables] == [("5% off", 1, None)]
    assert len(result.breaks_of("5% off").changed) == 1


def test_assert_ties_out_fails_with_the_report():
    tieout.assert_ties_out(BEFORE[::-1], BEFORE)
    with pytest.raises(AssertionError) as raised:
        tieout.assert_ties_out(AFTER, BEFORE, key="id")
    assert str(raised.value) == str(raised.value.report)
    assert str(raised.value).startswith("FAIL  expected and actual differ") and "2.0 -> 2.25" in str(raised.value)
    assert str(pickle.loads(pickle.dumps(raised.value)).report) == str(raised.value)


def test_a_report_travels_without_its_rows(example):
    for result in (tieout.profile(example[0]), tieout.totals(*example, by="region"), tieout.diff(*example)):
        copy = pickle.loads(pickle.dumps(result))
        assert (type(copy), copy, str(copy)) == (type(result), result, str(result))
    with pytest.raises(tieout.Error, match="no rows behind it"):
        _ = copy.breaks.changed


def test_two_empty_frames_do_not_pass_unless_that_is_allowed():
    empty = pl.DataFrame(BEFORE).clear()
    assert not tieout.diff(empty, empty).passed
    tieout.assert_ties_out(empty, empty, allow_empty=True)


def test_check():
    Path("rules.yml").write_text("columns:\n  amount: {max: 2.1}\n  id: {references: {data: ids, column: id}}\n")
    result = tieout.check(AFTER, "rules.yml", table={"ids": pl.DataFrame(BEFORE)})
    assert {check.name: check.failed_rows for check in result.checks} == {"amount.max": 2, "id.references": 1}
    assert len(result.breaks.failed) == 3
    tieout.assert_ties_out(result.table, AFTER[:1])


def test_a_check_that_cannot_be_judged_does_not_pass():
    Path("rules.yml").write_text("checks:\n  - {name: typo, row: amuont > 0}\n  - {name: fine, row: id > 0}\n")
    with pytest.raises(tieout.Error, match="amuont"):
        tieout.check(BEFORE, "rules.yml").assert_passed()


def test_totals_and_profile():
    assert tieout.totals(BEFORE, BEFORE[:2], rejects=BEFORE[2:], by="id").passed
    assert not tieout.totals(BEFORE, BEFORE[:2]).passed
    profile = tieout.profile(pl.DataFrame(BEFORE), suggest="rules.yml")
    assert (profile.row_count, [column.name for column in profile.columns]) == (3, ["id", "amount"])
    assert tieout.check(BEFORE, "rules.yml").passed


def test_sql_and_dedupe_give_their_rows():
    result = tieout.sql("select n % 1500 as n from numbers", table={"numbers": pl.DataFrame({"n": range(3000)})})
    assert (result.row_count, len(result.table)) == (3000, 3000)
    once = tieout.dedupe(result.table).table
    tieout.assert_ties_out(once, [{"n": n, "_row_count": 2} for n in range(1500)])


def test_manifest():
    Path("feed.csv").write_text("id\n1\n")
    assert tieout.manifest_write("feed.csv", "manifest.json", checksum=["md5", "sha256"]).passed
    assert tieout.manifest_verify("feed.csv", "manifest.json").passed
    Path("feed.csv").write_text("id\n2\n")
    assert not tieout.manifest_verify("feed.csv", "manifest.json").passed


def test_a_frame_has_a_manifest_as_a_table_has():
    tieout.manifest_write(BEFORE, "manifest.json").assert_passed()
    assert [tieout.manifest_verify(rows, "manifest.json").passed for rows in (BEFORE[::-1], AFTER)] == [True, False]


def test_importing_loads_no_library_of_frames():
    code = "import sys, tieout; print({'pandas', 'polars', 'pyarrow', 'numpy', 'pytest', 'json'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
