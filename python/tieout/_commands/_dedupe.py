# Written by python/generate.py. Do not edit.
from __future__ import annotations

from collections.abc import Sequence

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value


def dedupe(
    data: Data,
    *,
    out: Path | None = None,
    key: Names | None = None,
    keep: Value | None = None,
    read: Assignments | None = None,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.DedupeReport:
    """Write one copy of each row, with its _row_count.

    Args:
        data: The data: a file, a folder, a table
        out: The file to write: .parquet, .xlsx, .csv, .tsv, .jsonl or .json [default: a temporary one, kept with
            the report]
        key: Rows are copies when these columns are equal [default: all columns]
        keep: Which copy to keep [default: first]
        read: Set a reading option, as for diff
        report: Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
        mask: Show no value of these columns anywhere
        config: Take named connections and each table's options from this file [default: tieout.yml]
        memory_limit: Spill to disk past this much memory, such as 512MB [default: half of what there is]
        threads: How many threads work [default: one for each core]
    """
    return report_of(_native.run(["dedupe"], locals(), scratch="rows.parquet"))
