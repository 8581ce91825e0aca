# Written by python/generate.py. Do not edit.
from __future__ import annotations

from collections.abc import Mapping, Sequence

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value


def check(
    data: Data,
    rules: Path,
    *,
    table: Mapping[str, Data] | None = None,
    where: str | None = None,
    allow_empty: bool = False,
    as_of: Value | None = None,
    breaks: Path | None = None,
    out: Path | None = None,
    remigrate_from: Value | None = None,
    examples: int | None = None,
    read: Assignments | None = None,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.CheckReport:
    """Check data against quality rules.

    Args:
        data: The data under test
        rules: The rule file, an ODCS contract or a dbt schema.yml; FILE#TABLE chooses one of its tables
        table: Say where a table is that the rules refer to
        where: Check only the rows that meet a SQL condition
        allow_empty: Pass when the data has no rows
        as_of: Judge freshness, now and today as at this date or time [default: the time of the run]
        breaks: Write every failure to failed.parquet in a folder
        out: Write the rows that passed to a file
        remigrate_from: Recommend remigrating from this share of broken rows [default: 30%]
        examples: Keep so many examples for each check [default: 20]
        read: Set a reading option for the data, as for diff
        report: Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
        mask: Show no value of these columns anywhere
        config: Take named connections and each table's options from this file [default: tieout.yml]
        memory_limit: Spill to disk past this much memory, such as 512MB [default: half of what there is]
        threads: How many threads work [default: one for each core]
    """
    return report_of(_native.run(["check"], locals()))
