"""Time `tieout profile` beside DuckDB's SUMMARIZE as whole processes, and check that they agree.

Exits 0 when they agree on every file and tieout is at least twice as fast.
"""

import sys
from decimal import Decimal

from measure import arguments, by_turns, median, versus

GOAL = 2
FILES = ["source.parquet", "source.csv", "wide-source.parquet"]
SUMMARIZE = """
import duckdb, json, sys
duckdb.sql("set enable_progress_bar = false")
result = duckdb.execute("summarize select * from query_table(?)", [sys.argv[1]])
names = [column[0] for column in result.description]
print(json.dumps([dict(zip(names, row)) for row in result.fetchall()], default=str))
"""


def agree(report: dict, summary: list[dict]) -> bool:
    """Whether the rows, and each column's least and greatest value, are the same."""

    def same(ours: dict, theirs: dict) -> bool:
        read = Decimal if ours["type"] in ("integer", "number") else str
        return theirs["count"] == report["row_count"] and all(
            read(ours[end]) == read(theirs[end]) for end in ("min", "max")
        )

    return all(same(ours, theirs) for ours, theirs in zip(report["columns"], summary, strict=True))


def main() -> int:
    args, met = arguments(__doc__, "a folder written by workloads.py", FILES).parse_intermixed_args(), True
    for name in args.names:
        peer, command = [sys.executable, "-c", SUMMARIZE], [args.tieout, "profile", "--format=json"]
        theirs, ours = by_turns(
            {"peer": [*peer, args.data / name], "tieout": [*command, args.data / name]}, args.runs
        ).values()
        job, is_right = f"`profile`, {name}", agree(ours[0].json(), theirs[0].json())
        met &= versus(job, "DuckDB's `SUMMARIZE`", median(theirs), median(ours), GOAL, is_right=is_right)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
