"""Time tieout under a memory limit on a table and on ten times that table.

Exits 0 when every answer is right, memory stays under the ceiling, and time grows at most 15-fold.
"""

import argparse
import json
import sys
from pathlib import Path

from race import tieout_command, timed

LIMIT = "256MB"
CEILING_MIB = 400e6 / 2**20
MOST_GROWTH = 15


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs=2, help="folders written by workloads.py at scales 1 and 10")
    parser.add_argument(
        "names", nargs="*", default=["parquet-shuffled", "csv-shuffled", "keyless", "every-row-differs"]
    )
    parser.add_argument("--tieout", required=True, help="the release binary")
    args = parser.parse_intermixed_args()

    missed = False
    for name in args.names:
        runs = []
        for data in args.data:
            workload = json.loads((data / "workloads.json").read_text())[name]
            runs.append(
                timed([*tieout_command(args.tieout, data, workload), "--memory-limit", LIMIT], workload["answer"])
            )
        small, large = runs
        if not small or not large:
            print(f"{name:18} wrong or no answer", flush=True)
            missed = True
            continue
        growth = large[0] / small[0]
        figures = "  ".join(f"{seconds:7.2f} s {peak:4.0f} MiB" for seconds, peak in (small, large))
        print(f"{name:18} {figures}  {growth:4.1f}x", flush=True)
        missed |= growth > MOST_GROWTH or max(small[1], large[1]) > CEILING_MIB
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
