# Written by python/generate.py. Do not edit.
from __future__ import annotations

from collections.abc import Sequence
from typing import overload

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value


@overload
def diff(
    source: Data,
    target: Data,
    *,
    tables: None = None,
    key: Names | None = None,
    no_key: bool = False,
    where: str | None = None,
    where_source: str | None = None,
    where_target: str | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    map: Assignments | None = None,
    type: Assignments | None = None,
    ignore_types: bool = False,
    abs_tol: Assignments | None = None,
    rel_tol: Assignments | None = None,
    time_tol: Assignments | None = None,
    ignore_case: bool = False,
    trim: bool = False,
    exact: bool = False,
    allow: Value | None = None,
    allow_empty: bool = False,
    remigrate_from: Value | None = None,
    examples: int | None = None,
    breaks: Path | None = None,
    read: Assignments | None = None,
    read_source: Assignments | None = None,
    read_target: Assignments | None = None,
    narrow: bool = False,
    no_narrow: bool = False,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.DiffReport: ...
@overload
def diff(
    source: Data,
    target: Data,
    *,
    tables: Names,
    key: Names | None = None,
    no_key: bool = False,
    where: str | None = None,
    where_source: str | None = None,
    where_target: str | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    map: Assignments | None = None,
    type: Assignments | None = None,
    ignore_types: bool = False,
    abs_tol: Assignments | None = None,
    rel_tol: Assignments | None = None,
    time_tol: Assignments | None = None,
    ignore_case: bool = False,
    trim: bool = False,
    exact: bool = False,
    allow: Value | None = None,
    allow_empty: bool = False,
    remigrate_from: Value | None = None,
    examples: int | None = None,
    breaks: Path | None = None,
    read: Assignments | None = None,
    read_source: Assignments | None = None,
    read_target: Assignments | None = None,
    narrow: bool = False,
    no_narrow: bool = False,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.TablesReport: ...
def diff(
    source: Data,
    target: Data,
    *,
    tables: Names | None = None,
    key: Names | None = None,
    no_key: bool = False,
    where: str | None = None,
    where_source: str | None = None,
    where_target: str | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    map: Assignments | None = None,
    type: Assignments | None = None,
    ignore_types: bool = False,
    abs_tol: Assignments | None = None,
    rel_tol: Assignments | None = None,
    time_tol: Assignments | None = None,
    ignore_case: bool = False,
    trim: bool = False,
    exact: bool = False,
    allow: Value | None = None,
    allow_empty: bool = False,
    remigrate_from: Value | None = None,
    examples: int | None = None,
    breaks: Path | None = None,
    read: Assignments | None = None,
    read_source: Assignments | None = None,
    read_target: Assignments | None = None,
    narrow: bool = False,
    no_narrow: bool = False,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.DiffReport | reports.TablesReport:
    """Compare every row and cell of two datasets, and say why they differ.

    Args:
        source: The data as it was: a file, a folder, a glob, a URL
        target: The data under test
        tables: Compare these tables of two databases or folders: names, patterns with *, or !name to leave one out
        key: Pair rows by these columns [default: a key that tieout finds]
        no_key: Use no key: every copy of a row counts
        where: Compare only the rows that meet a SQL condition
        where_source: The same, for the source only
        where_target: The same, for the target only
        columns: Compare only these columns, and the key
        ignore: Leave these columns out
        map: Pair a source column with a target column of another name
        type: Read a column of text as text, integer, number, boolean, date, timestamp, time, uuid or json
        ignore_types: Accept declared types of different kinds
        abs_tol: Let numbers differ by up to X
        rel_tol: Let numbers differ by up to a share of the source value, such as 1e-6 or 0.5%
        time_tol: Let dates and times differ by up to a duration, such as 500ms or 1h
        ignore_case: Ignore letter case in text
        trim: Ignore white space around text
        exact: Count two spellings of one value, such as 1.50 and 1.5, as a difference
        allow: Pass with up to so many broken rows, or such a share of them
        allow_empty: Pass when neither side has a row
        remigrate_from: Recommend remigrating from this share of broken rows [default: 30%]
        examples: Keep so many examples of each kind of break [default: 20]
        breaks: Write every break to Parquet files in a folder
        read: Set a reading option: format, delimiter, quote, escape, header, names, skip, footer, nulls, encoding,
            decimal, date-format or timezone
        read_source: The same, for the source only
        read_target: The same, for the target only
        narrow: Between two databases, fetch only rows whose checksums differ [default: where that measures quicker]
        no_narrow: Fetch every row
        report: Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
        mask: Show no value of these columns anywhere
        config: Take named connections and each table's options from this file [default: tieout.yml]
        memory_limit: Spill to disk past this much memory, such as 512MB [default: half of what there is]
        threads: How many threads work [default: one for each core]
    """
    return report_of(_native.run(["diff"], locals()))
