"""Write `orders/` with delta-rs, and beside it the rows of two of its versions as delta-rs reads them.

It needs `deltalake` and `pyarrow`.
"""

import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

HERE = Path(__file__).parent
TABLE = HERE / "orders"


def orders(ids: range) -> pa.Table:
    """Rows of many types, whose partitions need escapes or are NULL."""
    return pa.table(
        {
            "id": list(ids),
            "shop": [["a b/c=%41", None][i % 2] for i in ids],
            "day": [date(2024, 2, 28 + i // 6) for i in ids],
            "amount": pa.array([Decimal(i) / 8 for i in ids], pa.decimal128(12, 3)),
            "placed": [datetime(2024, 1, 1, i, 0, 0, 123456, UTC) for i in ids],
            "lines": [[{"sku": f"s{n}", "price": n / 2} for n in range(i % 3)] for i in ids],
            "tags": pa.array([[("k", i)] for i in ids], pa.map_(pa.string(), pa.int32())),
        }
    )


def main() -> None:
    """Appends, deletes, checkpoints, drops the log before the checkpoint, and adds a column."""
    shutil.rmtree(TABLE, ignore_errors=True)
    write_deltalake(TABLE, orders(range(6)), partition_by=["shop", "day"])
    DeltaTable(TABLE).delete("id = 2")
    DeltaTable(TABLE).create_checkpoint()
    later = orders(range(6, 8)).append_column("paid", pa.array([True, False]))
    write_deltalake(TABLE, later, mode="append", schema_mode="merge")
    for version in (1, 2):
        pq.write_table(DeltaTable(TABLE, version=version).to_pyarrow_table(), HERE / f"orders-{version}.parquet")
    (TABLE / "_delta_log" / f"{0:020}.json").unlink()


if __name__ == "__main__":
    main()
