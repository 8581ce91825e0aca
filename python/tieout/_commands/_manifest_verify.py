# Written by python/generate.py. Do not edit.
from __future__ import annotations

from collections.abc import Sequence

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value


def manifest_verify(
    data: Data,
    manifest: Path | None = None,
    *,
    header: str | None = None,
    trailer: str | None = None,
    wait: Value | None = None,
    allow_extra: bool = False,
    allow_missing: bool = False,
    allow_empty: bool = False,
    read: Assignments | None = None,
    report: Path | Sequence[Path] | None = None,
    mask: Names | None = None,
    config: Path | None = None,
    memory_limit: Value | None = None,
    threads: int | None = None,
) -> reports.ManifestReport:
    """Check what arrived against a manifest, a list of checksums, or its own header and trailer.

    Args:
        data: A file, a folder, a glob, a table or a topic
        manifest: A manifest, or a list from sha256sum or md5sum
        header: Check each file's first line, given with placeholders, against its body
        trailer: The same for its last line
        wait: Try again until all is well: for so long, such as 30m, or until an instant with its offset
        allow_extra: Accept files that the manifest does not name
        allow_missing: Accept that files are missing, so long as one is there
        allow_empty: Pass a feed, a table or a topic that has no rows
        read: Set a reading option, as for diff
        report: Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
        mask: Show no value of these columns anywhere
        config: Take named connections and each table's options from this file [default: tieout.yml]
        memory_limit: Spill to disk past this much memory, such as 512MB [default: half of what there is]
        threads: How many threads work [default: one for each core]
    """
    return report_of(_native.run(["manifest", "verify"], locals()))
