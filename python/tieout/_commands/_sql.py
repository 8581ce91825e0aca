# Written by python/generate.py. Do not edit.
from __future__ import annotations

from collections.abc import Mapping, Sequence

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value


def sql(
    query: str,
    *,
    table: Mapping[str, Data] | None = None,
    out: Path | None = None,
    read: Assignments | None = None,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.SqlReport:
    """Query any datasets, breaks included.

    Args:
        query: One query. It may name a file in single quotes
        table: Give a dataset a name
        out: Write the result to a file: .parquet, .xlsx, .csv, .tsv, .jsonl or .json
        read: Set a reading option for every dataset, as for diff
        report: Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
        mask: Show no value of these columns anywhere
        config: Take named connections and each table's options from this file [default: tieout.yml]
        memory_limit: Spill to disk past this much memory, such as 512MB [default: half of what there is]
        threads: How many threads work [default: one for each core]
    """
    return report_of(_native.run(["sql"], locals()))
