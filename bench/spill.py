"""Time tieout under a memory limit, on lineitem and on ten copies of it under other keys. It needs 20 GB of disk.

Exits 0 when every answer is right, memory stays under the ceiling, and time grows at most 15-fold.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import duckdb
from measure import arguments, by_turns, median, row, span
from race import WORKLOADS, gives, tieout_command

COPIES = 10
MOST_GROWTH = 15
DIFFS = ["parquet-shuffled", "keyless", "every-row-differs", "csv-shuffled"]
RULES = """checks:
  - {name: unique, unique: [l_orderkey, l_linenumber]}
  - {name: references, column: l_orderkey, references: {data: orders.parquet, column: o_orderkey}}
"""


def copy(data: Path, name: str, folder: Path) -> None:
    key = "o_orderkey" if name.startswith("orders") else "l_orderkey"
    shifted = (f"SELECT * REPLACE ({key} + {n * 10**10} AS {key}) FROM '{data / name}'" for n in range(COPIES))
    if not (folder / name).exists():
        duckdb.sql(f"COPY ({' UNION ALL '.join(shifted)}) TO '{folder / name}'")


def main() -> int:
    args = arguments(__doc__, "a folder written by workloads.py", [*DIFFS, "keys"]).parse_intermixed_args()
    workloads, met = json.loads((args.data / "workloads.json").read_text()), True
    # The target of a diff has no repeated key, and each row that was invented has no order.
    orphans = workloads["parquet-shuffled"]["answer"]["only_in_target"]
    workloads["keys"] = {
        "source": "shuffled.parquet",
        "target": "orders.parquet",
        "rules": "keys.yml",
        "answer": {"unique": 0, "references": orphans},
    }
    duckdb.sql("SET enable_progress_bar = false; SET preserve_insertion_order = false")
    with tempfile.TemporaryDirectory(dir=args.data) as scratch:
        folders = {1: args.data, COPIES: Path(scratch)}
        for folder in folders.values():
            (folder / "keys.yml").write_text(RULES)
        for name in args.names:
            workload = workloads[name]
            job, limit, ceiling = (
                (WORKLOADS[name][0], 256, 400) if name in DIFFS else ("`unique` and `references`", 512, 512)
            )
            for side in ("source", "target"):
                copy(args.data, workload[side], folders[COPIES])
            # Or the kernel would still be writing the copies while tieout is timed.
            os.sync()
            commands = {
                str(size): [*tieout_command(args.tieout, folder, workload), f"--memory-limit={limit}MB"]
                for size, folder in folders.items()
            }
            runs = by_turns(commands, args.runs)
            is_right = all(
                gives(run, {count: int(size) * value for count, value in workload["answer"].items()})
                for size, own in runs.items()
                for run in own
            )
            small, large = map(median, runs.values())
            mb = max(run.mib for own in runs.values() for run in own) * 2**20 / 1e6
            figures = f"{span(small)} and {span(large)}: {large / small:.1f} times as long, in {mb:.0f} MB"
            goal, is_met = f"{MOST_GROWTH} times, {ceiling} MB", large <= MOST_GROWTH * small and mb <= ceiling
            met &= row(f"{job}, under {limit}MB", "", figures, goal, met=is_met, is_right=is_right)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
