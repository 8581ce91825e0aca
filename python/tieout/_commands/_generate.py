# Written by python/generate.py. Do not edit.
from __future__ import annotations

from collections.abc import Mapping, Sequence

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value


def generate(
    model: Path | Sequence[Path],
    *,
    out: Path | None = None,
    strength: int | None = None,
    rows: Assignments | None = None,
    invalid: bool = False,
    seed: int | None = None,
    skip: Names | None = None,
    table: Mapping[str, Data] | None = None,
    as_of: Value | None = None,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.GenerateReport:
    """Make synthetic rows from rules or a PICT model: a covering array, or volume.

    Args:
        model: A rule file or a PICT model, one for each table
        out: The file to write: .parquet, .xlsx, .csv, .tsv, .jsonl or .json. In it, {table} is a table's name
            [default: a temporary one, kept with the report]
        strength: Cover every combination of the values of so many columns [default: 2 for a PICT model]
        rows: Write so many rows that keep the rules [default: 1000 for a rule file]
        invalid: Add rows that each break one rule, and name it in the column _invalid
        seed: Another seed gives other rows [default: 0]
        skip: Leave these rules out
        table: Say where an existing table is that the rules refer to
        as_of: Take this date or time for freshness, now and today [default: the time of the run]
        report: Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
        mask: Show no value of these columns anywhere
        config: Take named connections and each table's options from this file [default: tieout.yml]
        memory_limit: Spill to disk past this much memory, such as 512MB [default: half of what there is]
        threads: How many threads work [default: one for each core]
    """
    return report_of(_native.run(["generate"], locals(), scratch="rows.parquet"))
