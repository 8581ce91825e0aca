# Written by python/generate.py. Do not edit.
from __future__ import annotations

from collections.abc import Sequence

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value


def manifest_write(
    data: Data,
    manifest: Path,
    *,
    checksum: Names | None = None,
    no_records: bool = False,
    hidden: bool = False,
    allow_empty: bool = False,
    read: Assignments | None = None,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.ManifestReport:
    """Describe files, a table or a topic before they are sent.

    Args:
        data: A file, a folder, a glob, a table or a topic
        manifest: The file to write: JSON, or a plain list if it is named like SHA256SUMS or orders.md5
        checksum: The checksums of each file: crc32, crc32c, md5 or sha256 [default: sha256]
        no_records: Do not count the records of each file
        hidden: Take in names that start with _ or . too
        allow_empty: Pass when a table or a topic is empty
        read: Set a reading option for counting records, as for diff. The manifest keeps it
        report: Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
        mask: Show no value of these columns anywhere
        config: Take named connections and each table's options from this file [default: tieout.yml]
        memory_limit: Spill to disk past this much memory, such as 512MB [default: half of what there is]
        threads: How many threads work [default: one for each core]
    """
    return report_of(_native.run(["manifest", "write"], locals()))
