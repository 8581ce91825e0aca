"""Writes the Parquet seeds. They have no compression and no checksums, so that a changed byte reaches the decoder."""

from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

TABLES = {
    "numbers": {"i": pa.array([1, None, 1, 7] * 5, pa.int32()), "f": [0.5, 1.5, None, 0.5] * 5},
    "text": {"s": ["a", "é", None, ""] * 5, "b": [True, None, False, True] * 5},
    "wide": {"d": [Decimal("1.25"), None] * 5, "t": [datetime(1500, 1, 2, 3), None] * 5},
}

for name, columns in TABLES.items():
    for version, dictionary in [("1.0", True), ("2.0", False)]:
        pq.write_table(
            pa.table(columns),
            Path(__file__).parent / "parquet" / f"{name}-{version[0]}",
            compression="none",
            data_page_version=version,
            use_dictionary=dictionary,
            data_page_size=1,
            write_batch_size=12,
            write_statistics=False,
            store_schema=False,
            use_deprecated_int96_timestamps=dictionary,
        )
