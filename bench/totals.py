"""Time `tieout totals` beside DuckDB's GROUP BY, and `tieout manifest` beside sha256sum and md5sum.

Both sides of a race are whole processes, do the same job, and must give the same answer. Exits 0 when tieout is
right everywhere and never slower.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measure import arguments, by_turns, median, versus

FLAGS = "l_returnflag,l_linestatus"
MONEY = "l_quantity,l_extendedprice,l_discount,l_tax"
# The two files, the columns that make the groups, and the only columns to total, if not all.
TOTALS = {
    "parquet-4-groups": ("source.parquet", "shuffled.parquet", FLAGS, ""),
    "parquet-4-sums": ("source.parquet", "shuffled.parquet", FLAGS, MONEY),
    "parquet-200k-groups": ("source.parquet", "shuffled.parquet", "l_partkey", ""),
    "parquet-1.5m-groups": ("source.parquet", "shuffled.parquet", "l_orderkey", ""),
    "csv-4-groups": ("source.csv", "shuffled.csv", FLAGS, ""),
    "csv-1.5m-groups": ("source.csv", "shuffled.csv", "l_orderkey", ""),
}
MANIFESTS = {"sha256": "source.csv", "md5": "source.csv"}


def duckdb_totals(source: str, target: str, by: str, only: str) -> int:
    """How many groups break."""
    import duckdb

    # Without this, money in a CSV file is summed as floats, and differs with the order of the rows.
    money = {name: "DECIMAL(15, 2)" for name in MONEY.split(",")}
    source, target = (
        f"read_csv('{path}', types={money})" if ".csv" in path else f"'{path}'" for path in (source, target)
    )
    totals = ["count(*)"]
    for name, kind, *_ in duckdb.sql(f"describe select {only or '*'} from {source}").fetchall():
        if name not in by.split(","):
            totals += [f"count({name})", *([f"sum({name})"] if "INT" in kind or "DECIMAL" in kind else [])]
    named = ", ".join(f"{total} as t{index}" for index, total in enumerate(totals))
    differ = " or ".join(f"a.t{index} is distinct from b.t{index}" for index in range(len(totals)))
    a, b = (f"(select {by}, {named} from {side} group by all)" for side in (source, target))
    return duckdb.sql(f"select count(*) from {a} a full join {b} b using ({by}) where {differ}").fetchall()[0][0]


def race_totals(args: argparse.Namespace, name: str) -> bool:
    source, target, by, only = TOTALS[name]
    files, options = [args.data / source, args.data / target], ["--by", by, *(["--columns", only] if only else [])]
    peer = [sys.executable, __file__, "--duckdb", *files, by, only]
    theirs, ours = by_turns(
        {"peer": peer, "tieout": [args.tieout, "totals", *files, *options, "--format=json"]}, args.runs
    ).values()
    groups = ours[0].json()["groups"]
    is_right = groups["changed"] + groups["only_in_source"] + groups["only_in_target"] == theirs[0].json()
    return versus(f"`totals`, {name}", "DuckDB", median(theirs), median(ours), 1, is_right=is_right)


def race_manifest(args: argparse.Namespace, name: str) -> bool:
    file = args.data / MANIFESTS[name]
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "manifest.json")
        command = [args.tieout, "manifest", "write", file, manifest, "--checksum", name]
        theirs, ours = by_turns({"peer": [f"{name}sum", file], "tieout": command}, args.runs).values()
        is_right = json.loads(manifest.read_text())["files"][0][name] == theirs[0].output.split()[0]
    return versus(f"`manifest`, {name}", f"`{name}sum`", median(theirs), median(ours), 1, is_right=is_right)


def main() -> int:
    if sys.argv[1:2] == ["--duckdb"]:
        print(duckdb_totals(*sys.argv[2:]))
        return 0
    args = arguments(__doc__, "a folder written by workloads.py", [*TOTALS, *MANIFESTS]).parse_intermixed_args()
    met = [(race_totals if name in TOTALS else race_manifest)(args, name) for name in args.names]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
