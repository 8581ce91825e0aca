"""One table of awkward values in every format, as `same.*`, and with one cell changed, as `changed.*`."""

import bz2
import lzma
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import duckdb
import fastavro
import openpyxl
import polars
import pyarrow as pa
import pyarrow.orc
import xlsxwriter
import xlwt
from odf import opendocument, table, teletype, text
from openpyxl.utils.datetime import MAC_EPOCH

Row = dict[str, Any]
Writer = Callable[[list[Row], Path], object]

# Each column's Arrow type, its Avro type, its values, and a value that is nearly its first.
COLUMNS: dict[str, tuple[pa.DataType, Any, list[Any], Any]] = {
    "id": (pa.int32(), "int", [1, 2, 3, 4, 5, 6], None),
    "big": (pa.int64(), "long", [2**53 + 1, -(2**63), 2**63 - 1, 0, -1, None], 2**53),
    "amount": (
        pa.decimal128(15, 4),
        {"type": "bytes", "logicalType": "decimal", "precision": 15, "scale": 4},
        [*map(Decimal, ["99999999999.9999", "-0.0001", "0.1000", "0.0000", "1234.5000"]), None],
        Decimal("99999999999.9998"),
    ),
    "ratio": (pa.float64(), "double", [0.1, -1e-7, 1.5e300, 3.0, 0.333333333333333, None], 0.100000000000001),
    "flag": (pa.bool_(), "boolean", [True, False, True, False, True, None], None),
    "day": (
        pa.date32(),
        {"type": "int", "logicalType": "date"},
        [date(2024, 2, 29), date(1904, 1, 2), date(9999, 12, 31), date(1969, 12, 31), date(1970, 1, 1), None],
        date(2024, 3, 1),
    ),
    "at": (
        pa.timestamp("us"),
        {"type": "long", "logicalType": "local-timestamp-micros"},
        [
            datetime(2024, 3, 31, 2, 30, 0, 123000),
            datetime(1969, 12, 31, 23, 59, 58, 501000),
            datetime(2262, 4, 12, 0, 0, 1),
            datetime(2000, 1, 1),
            datetime(9999, 12, 31, 23, 59, 59),
            None,
        ],
        datetime(2024, 3, 31, 2, 30, 0, 124000),
    ),
    "code": (pa.string(), "string", ["00420", "1E5", "+44", "NA", "5-9", None], "420"),
    "note": (
        pa.string(),
        "string",
        [" two  spaces ", 'a "b", c;\td', "one\ntwo", "=1+1", "é <日本> & 😀 \\N", None],
        " two  spaces",
    ),
}


def arrow(rows: list[Row]) -> pa.Table:
    """The rows as a table."""
    return pa.Table.from_pylist(rows, pa.schema((name, column[0]) for name, column in COLUMNS.items()))


def by_duckdb(options: str) -> Writer:
    """DuckDB's COPY."""
    return lambda rows, path: duckdb.from_arrow(arrow(rows)).query("t", f"COPY t TO '{path}' ({options})")


def packed(write: Writer, compress: Callable[[bytes], bytes]) -> Writer:
    """What `write` writes, compressed."""

    def write_packed(rows: list[Row], path: Path) -> None:
        write(rows, path)
        path.write_bytes(compress(path.read_bytes()))

    return write_packed


def xml(rows: list[Row], path: Path) -> None:
    """An element for each value, spelled as DuckDB spells it."""
    root = ElementTree.Element("rows")
    for row in duckdb.from_arrow(arrow(rows)).select("columns(*)::varchar").fetchall():
        record = ElementTree.SubElement(root, "row")
        for name, value in zip(COLUMNS, row, strict=True):
            ElementTree.SubElement(record, name).text = value
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def avro(codec: str) -> Writer:
    """fastavro's writer, with a block for about each row."""
    fields = [{"name": name, "type": ["null", column[1]]} for name, column in COLUMNS.items()]

    def write(rows: list[Row], path: Path) -> None:
        rows = [row | {"at": row["at"] and row["at"].replace(tzinfo=UTC)} for row in rows]
        schema = {"type": "record", "name": "row", "fields": fields}
        with path.open("wb") as file:
            fastavro.writer(file, schema, rows, codec, sync_interval=100, sync_marker=b"marker of blocks")

    return write


def ipc(start: Callable[..., Any], compression: str | None) -> Writer:
    """PyArrow's writer of files or streams."""

    def write(rows: list[Row], path: Path) -> None:
        with start(path, arrow(rows).schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
            writer.write_table(arrow(rows), max_chunksize=4)

    return write


def cells(rows: list[Row]) -> list[list[Any]]:
    """The header and the rows of a sheet. Integers that a spreadsheet would round are text."""

    def cell(value: object) -> object:
        return str(value) if isinstance(value, int) and abs(value) >= 10**15 else value

    return [list(COLUMNS), *([cell(value) for value in row.values()] for row in rows)]


def by_openpyxl(from_1904: bool = False, iso_dates: bool = False) -> Writer:
    """openpyxl's writer."""

    def write(rows: list[Row], path: Path) -> None:
        book = openpyxl.Workbook(iso_dates=iso_dates)
        book.epoch = MAC_EPOCH if from_1904 else book.epoch
        for row in cells(rows):
            book.active.append(row)
            for cell in book.active[book.active.max_row]:
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
        book.save(path)

    return write


def by_xlsxwriter(rows: list[Row], path: Path) -> None:
    """A report, with a title, and its table away from the corner."""
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, "default_date_format": "d mmm yy"}) as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Report")
        sheet.merge_range("B1:E1", "Awkward values")
        for number, row in enumerate(cells(rows), 2):
            sheet.write_row(number, 1, row)


def by_xlwt(rows: list[Row], path: Path) -> None:
    """Excel 97."""
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    sheet = book.add_sheet("Sheet1")
    for number, row in enumerate(cells(rows)):
        for column, value in enumerate(row):
            if isinstance(value, datetime):
                value = (value - datetime(1899, 12, 30)).total_seconds() / 86400
            sheet.write(number, column, value, dated if isinstance(row[column], date) else xlwt.Style.default_style)
    book.save(path)


def by_odfpy(rows: list[Row], path: Path) -> None:
    """OpenDocument."""
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Sheet1")
    for row in cells(rows):
        line = table.TableRow(parent=sheet)
        for value in row:
            if isinstance(value, str):
                teletype.addTextToElement(text.P(parent=table.TableCell(parent=line, valuetype="string")), value)
            elif isinstance(value, bool):
                table.TableCell(parent=line, valuetype="boolean", booleanvalue=str(value).lower())
            elif isinstance(value, date):
                table.TableCell(parent=line, valuetype="date", datevalue=value.isoformat())
            else:
                table.TableCell(parent=line, **({} if value is None else {"valuetype": "float", "value": value}))
    book.spreadsheet.addElement(sheet)
    book.save(path)


WRITERS: dict[str, Writer] = {
    "csv": by_duckdb("FORMAT csv"),
    "tsv": by_duckdb("FORMAT csv, DELIMITER '\t'"),
    "csv.gz": by_duckdb("FORMAT csv, COMPRESSION gzip"),
    "csv.bz2": packed(by_duckdb("FORMAT csv, COMPRESSION none"), bz2.compress),
    "json": by_duckdb("FORMAT json, ARRAY true"),
    "jsonl": by_duckdb("FORMAT json"),
    "jsonl.zst": by_duckdb("FORMAT json, COMPRESSION zstd"),
    "xml": xml,
    "xml.xz": packed(xml, lzma.compress),
    "parquet": by_duckdb("FORMAT parquet"),
    **{f"{codec}.avro": avro(codec) for codec in ("null", "deflate", "snappy", "zstandard", "bzip2", "xz")},
    "orc": lambda rows, path: pyarrow.orc.write_table(arrow(rows), path, compression="zlib"),
    "arrow": ipc(pa.ipc.new_file, "lz4"),
    "arrows": ipc(pa.ipc.new_stream, None),
    "feather": lambda rows, path: polars.DataFrame(arrow(rows)).write_ipc(path, compression="zstd"),
    "xlsx": by_openpyxl(),
    "1904.xlsx": by_openpyxl(from_1904=True),
    "iso.xlsm": by_openpyxl(iso_dates=True),
    "titled.xlsx": by_xlsxwriter,
    "xls": by_xlwt,
    "ods": by_odfpy,
}


def write_all(folder: Path) -> None:
    """Each format has the change in another column than the one before."""
    rows = [
        dict(zip(COLUMNS, row, strict=True)) for row in zip(*(column[2] for column in COLUMNS.values()), strict=True)
    ]
    for number, (extension, write) in enumerate(WRITERS.items()):
        name = list(COLUMNS)[1 + number % (len(COLUMNS) - 1)]
        write(rows, folder / f"same.{extension}")
        write([rows[0] | {name: COLUMNS[name][3]}, *rows[1:]], folder / f"changed.{extension}")
