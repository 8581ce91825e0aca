"""Time `tieout totals` beside DuckDB's GROUP BY, and `tieout manifest` beside sha256sum and md5sum.

Both sides of a race are whole processes, do the same job, and must give the same answer. Exits 0 when tieout is
right everywhere and never slower.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def timed(command: list[str], runs: int) -> tuple[float, str]:
    """Median wall seconds, and the last output."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), output


def race_totals(args: argparse.Namespace, name: str) -> tuple[float, float, bool]:
    source, target, by, only = TOTALS[name]
    files = [str(args.data / source), str(args.data / target)]
    peer, broken = timed([sys.executable, __file__, "--duckdb", *files, by, only], args.runs)
    options = ["--by", by, *(["--columns", only] if only else []), "--format", "json"]
    ours, report = timed([args.tieout, "totals", *files, *options], args.runs)
    groups = json.loads(report)["groups"]
    return peer, ours, groups["changed"] + groups["only_in_source"] + groups["only_in_target"] == int(broken)


def race_manifest(args: argparse.Namespace, name: str) -> tuple[float, float, bool]:
    file = str(args.data / MANIFESTS[name])
    peer, line = timed([f"{name}sum", file], args.runs)
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "manifest.json")
        ours, _ = timed([args.tieout, "manifest", "write", file, str(manifest), "--checksum", name], args.runs)
        return peer, ours, json.loads(manifest.read_text())["files"][0][name] == line.split()[0]


def main() -> int:
    if sys.argv[1:2] == ["--duckdb"]:
        print(duckdb_totals(*sys.argv[2:]))
        return 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder written by workloads.py")
    parser.add_argument("names", nargs="*", default=[*TOTALS, *MANIFESTS])
    parser.add_argument("--tieout", required=True, help="the release binary")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_intermixed_args()

    missed = False
    for name in args.names:
        peer, ours, is_right = (race_totals if name in TOTALS else race_manifest)(args, name)
        print(f"{name:20} peer {peer:6.2f} s  tieout {ours:6.2f} s  {peer / ours:4.1f}x{'' if is_right else '  wrong'}")
        missed |= ours > peer or not is_right
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
