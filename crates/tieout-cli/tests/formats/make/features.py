"""Files with what only one format has, for the cases in `formats.toml`."""

import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from unittest.mock import patch
from zoneinfo import ZoneInfo

import fastavro
import openpyxl
import pyarrow as pa
import pyorc
import xlsxwriter
import xlwt
from odf import opendocument, table, text

SHEETS: dict[str, list[list[Any]]] = {
    "Plain": [["id", "v"], [1, "a"], [2, "b"]],
    "Titled": [["Sales"], ["Region:", "EU"], [], ["id", "v", "w"], [1, "a", 5], [2, "b", 6], [], ["Total", None, 11]],
    "Headless": [[1, "a"], [2, "b"]],
    "Gaps": [["id", None, "v"], [1, None, "a"], [], [2, None, "b"]],
    "Remark": [["id"], [1], [2], [3, "checked"], [4]],
    "Errors": [["id", "v"], [1, 2.5], [2, "#N/A"], [3, "#DIV/0!"]],
    "Formulas": [["id", "v"], [1, "=A2*2"]],
    "Clocks": [
        ["id", "t", "d"],
        [1, time(10, 10, 10, 500000), timedelta(hours=255)],
        [2, time(0), timedelta(minutes=1)],
    ],
    "Years": [["id", 2024, date(2024, 1, 31)], [1, 1.5, 2], [2, 3, 4]],
}


def workbooks(folder: Path) -> None:
    """Sheets as people lay them out, and formulas as libraries leave them."""
    book = openpyxl.Workbook()
    for name, rows in SHEETS.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Plain"]["D9"].number_format = "0.00"
    book.save(folder / "sheets.xlsx")
    with xlsxwriter.Workbook(folder / "formulas.xlsx") as formulas:
        for name, results in {"Zeros": [0, 0], "Results": [0, 4]}.items():
            sheet = formulas.add_worksheet(name)
            sheet.write_row(0, 0, ["id", "v"])
            for number, result in enumerate(results, 1):
                sheet.write(number, 0, number)
                sheet.write_formula(number, 1, f"=(A{number + 1}-1)*4", None, result)


def older_formulas(folder: Path) -> None:
    """A formula without a result in xls and in ods, and one that gives empty text as LibreOffice saves it."""
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    sheet.write(0, 0, "v")
    sheet.write(1, 0, xlwt.Formula("1+1"))
    book.save(folder / "formulas.xls")
    for name, program in {"formulas.ods": "a library", "blank.ods": "LibreOffice/7.4"}.items():
        document = opendocument.OpenDocumentSpreadsheet()
        sheet = table.Table(parent=document.spreadsheet, name="Sheet1")
        text.P(parent=table.TableCell(parent=table.TableRow(parent=sheet), valuetype="string"), text="v")
        table.TableCell(parent=table.TableRow(parent=sheet), formula='of:=""')
        with patch("odf.opendocument.TOOLSVERSION", program):
            document.save(folder / name)


def avro(
    path: Path, types: dict[str, Any], rows: list[tuple[Any, ...]], metadata: dict[str, str] | None = None
) -> None:
    """Rows of these types, after an `id` that counts from 1."""
    types = {"id": "int"} | types
    schema = {"type": "record", "name": "row", "fields": [{"name": name, "type": kind} for name, kind in types.items()]}
    records = [dict(zip(types, (number, *row), strict=True)) for number, row in enumerate(rows, 1)]
    with path.open("wb") as file:
        fastavro.writer(file, schema, records, metadata=metadata, sync_marker=b"marker of blocks")


def avro_files(folder: Path) -> None:
    """Logical types, unions and Spark's old calendar."""

    def logical(kind: str, name: str, **more: object) -> dict[str, object]:
        return {"type": kind, "logicalType": name, **more}

    types = {
        "any": ["null", "long", "string", {"type": "array", "items": "int"}],
        "whole": ["int", "long"],
        "suit": {"type": "enum", "name": "suit", "symbols": ["clubs", "hearts"]},
        "uuid": logical("fixed", "uuid", size=16) | {"name": "uuid"},
        "time": logical("int", "time-millis"),
        "nanos": logical("long", "timestamp-nanos"),
        "span": logical("fixed", "duration", size=12) | {"name": "span"},
        "huge": logical("bytes", "decimal", precision=50, scale=2),
    }
    rest = (uuid.UUID(int=255).bytes, time(1, 2, 3, 4000), -1, bytes([1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]))
    rows = [(7, 1, "hearts"), ("seven", 2**40, "clubs"), ([7], 3, "clubs"), (None, 4, "clubs")]
    avro(folder / "types.avro", types, [(*row, *rest, Decimal("-" + "9" * 48 + ".01")) for row in rows])
    old = {"day": logical("int", "date"), "at": logical("long", "timestamp-micros")}
    avro(folder / "spark-2.avro", old, [(-719164, -719164 * 86400 * 10**6)], {"org.apache.spark.version": "2.4.8"})
    avro(folder / "recursive.avro", {"next": ["null", "row"]}, [(None,)])


def orc_files(folder: Path) -> None:
    """Unions, padded text, a writer's time zone and a transactional table."""
    zone = ZoneInfo("America/New_York")
    schema = "struct<id:int,any:uniontype<int,string>,code:char(4),clock:timestamp,at:timestamp with local time zone>"
    with (folder / "types.orc").open("wb") as file, pyorc.Writer(file, schema, timezone=zone) as writer:
        for number, (value, year) in enumerate([(7, 2024), ("seven", 2500), (None, 1950)], 1):
            writer.write(
                (number, value, "ab", datetime(year, 7, 1, 12, tzinfo=zone), datetime(year, 7, 1, 12, tzinfo=UTC))
            )
    acid = (
        "operation:int,originalTransaction:bigint,bucket:int,rowId:bigint,currentTransaction:bigint,row:struct<id:int>"
    )
    with (folder / "acid.orc").open("wb") as file, pyorc.Writer(file, f"struct<{acid}>") as writer:
        writer.write((0, 1, 0, 0, 1, (1,)))


def arrow_files(folder: Path) -> None:
    """Unions, extension types, and units that Parquet lacks."""
    columns = {
        "id": pa.array([1, 2]),
        "any": pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [pa.array([7, 0]), pa.array(["", "seven"])]),
        "uuid": pa.array([uuid.UUID(int=255).bytes, None], pa.uuid()),
        "doc": pa.array(['{"a": 1,\n"b": [2]}', '"x"'], pa.json_()),
        "at": pa.array([datetime(1, 1, 1), datetime(2024, 1, 1, 1, 1, 1)], pa.timestamp("s")),
        "time": pa.array([time(1, 2, 3), None], pa.time32("s")),
        "day": pa.array([date(2024, 2, 29), None], pa.date64()),
        "span": pa.array([timedelta(hours=30), timedelta(microseconds=-1)]),
    }
    with pa.ipc.new_file(folder / "types.arrow", pa.table(columns).schema) as writer:
        writer.write_table(pa.table(columns))


def write_all(folder: Path) -> None:
    """Every file."""
    for write in (workbooks, older_formulas, avro_files, orc_files, arrow_files):
        write(folder)
