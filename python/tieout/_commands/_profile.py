# Written by python/generate.py. Do not edit.
from __future__ import annotations

from collections.abc import Sequence

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value


def profile(
    data: Data,
    *,
    suggest: Path | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    where: str | None = None,
    allow_empty: bool = False,
    read: Assignments | None = None,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.ProfileReport:
    """Describe each column, and draft rules from the data.

    Args:
        data: The dataset
        suggest: Draft rules that the data passes, and write them to this file
        columns: Describe only these columns
        ignore: Leave these columns out
        where: Describe only the rows for which this condition is true
        allow_empty: Pass when there are no rows
        read: Set a reading option, as for diff
        report: Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
        mask: Show no value of these columns anywhere
        config: Take named connections and each table's options from this file [default: tieout.yml]
        memory_limit: Spill to disk past this much memory, such as 512MB [default: half of what there is]
        threads: How many threads work [default: one for each core]
    """
    return report_of(_native.run(["profile"], locals()))
