# Written by python/generate.py. Do not edit.
from __future__ import annotations

from collections.abc import Sequence

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value


def totals(
    source: Data,
    target: Data,
    *,
    by: Names | None = None,
    rejects: Data | None = None,
    where: str | None = None,
    where_source: str | None = None,
    where_target: str | None = None,
    where_rejects: str | None = None,
    sum: Names | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    map: Assignments | None = None,
    type: Assignments | None = None,
    abs_tol: Assignments | None = None,
    rel_tol: Assignments | None = None,
    allow_empty: bool = False,
    examples: int | None = None,
    read: Assignments | None = None,
    read_source: Assignments | None = None,
    read_target: Assignments | None = None,
    read_rejects: Assignments | None = None,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.TotalsReport:
    """Reconcile the row counts, NULL counts and sums of two datasets.

    Args:
        source: The data as it was
        target: The data under test
        by: Also reconcile each group of rows that are equal in these columns
        rejects: The rows that were kept out of the target: each total of the source must be the target's plus
            theirs
        where: Count only the rows that meet a SQL condition
        where_source: The same, for the source only
        where_target: The same, for the target only
        where_rejects: The same, for the rejects only
        sum: Sum only these columns, which must hold nothing but numbers [default: every column with numbers]
        columns: Reconcile only these columns, and those of --by and --sum
        ignore: Leave these columns out
        map: Pair a source column with a target column of another name
        type: Say what a column of text holds, as for diff
        abs_tol: Let each sum differ by up to X
        rel_tol: Let each sum differ by up to a share of the source's, such as 1e-6 or 0.5%
        allow_empty: Pass when there is no row
        examples: List so many groups, those that break first [default: 100]
        read: Set a reading option for every dataset, as for diff
        read_source: The same, for the source only
        read_target: The same, for the target only
        read_rejects: The same, for the rejects only
        report: Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
        mask: Show no value of these columns anywhere
        config: Take named connections and each table's options from this file [default: tieout.yml]
        memory_limit: Spill to disk past this much memory, such as 512MB [default: half of what there is]
        threads: How many threads work [default: one for each core]
    """
    return report_of(_native.run(["totals"], locals()))
