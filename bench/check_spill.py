"""Run `unique` and `references` on lineitem under a memory limit.

Exits 0 when the answers are right and the process stays within the limit.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LIMIT_MB = 512


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder written by workloads.py, at scale 10 for 60 million rows")
    parser.add_argument("--tieout", required=True, help="the release binary")
    args = parser.parse_args()

    # The target of this diff has no repeated key, and each row that was invented has no order.
    workload = json.loads((args.data / "workloads.json").read_text())["parquet-shuffled"]
    expected = {"unique": 0, "references": workload["answer"]["only_in_target"]}
    orders = {"data": str((args.data / "orders.parquet").resolve()), "column": "o_orderkey"}
    checks = [
        {"name": "unique", "unique": workload["key"]},
        {"name": "references", "column": "l_orderkey", "references": orders},
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as rules, tempfile.TemporaryFile() as output:
        json.dump({"checks": checks}, rules)
        rules.flush()
        command = [args.tieout, "check", str(args.data / workload["target"]), rules.name, "--format", "json"]
        start = time.perf_counter()
        child = subprocess.Popen([*command, "--memory-limit", f"{LIMIT_MB}MB"], stdout=output)
        peak_mb = os.wait4(child.pid, 0)[2].ru_maxrss * 1024 / 1e6
        seconds = time.perf_counter() - start
        output.seek(0)
        report = json.load(output)

    failed = {check["name"]: check.get("failed_rows") for check in report.get("checks", [])}
    print(f"{report.get('row_count')} rows  {seconds:.2f} s  {peak_mb:.0f} MB  failed {failed}, expected {expected}")
    return int(failed != expected or peak_mb > LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
