"""One table of nested values and of integers in every kind of run, in the formats that can hold it."""

import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa
import pyarrow.compute
import pyarrow.orc
import pyarrow.parquet as pq

ROWS = 1300
POINT = {"type": "record", "name": "point", "fields": [{"name": "x", "type": ["int", "null"]}]}
WORDS = ["", "a", "été", "a phrase that is longer than thirty-two bytes"]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# Each column's Arrow type and its Avro type.
TYPES: dict[str, tuple[pa.DataType, Any]] = {
    "id": (pa.int64(), "long"),
    "spiky": (pa.int64(), "long"),
    "falling": (pa.int32(), "int"),
    "tiny": (pa.int8(), "int"),
    "short": (pa.int16(), "int"),
    "single": (pa.float32(), "float"),
    "word": (pa.string(), "string"),
    "blob": (pa.binary(), "bytes"),
    "flag": (pa.bool_(), "boolean"),
    "wide": (
        pa.decimal128(38, 10),
        {"type": "fixed", "name": "wide", "size": 16, "logicalType": "decimal", "precision": 38, "scale": 10},
    ),
    "day": (pa.date32(), {"type": "int", "logicalType": "date"}),
    "at": (pa.timestamp("us", "UTC"), {"type": "long", "logicalType": "timestamp-micros"}),
    "point": (pa.struct({"x": pa.int32()}), POINT),
    "path": (pa.list_(pa.struct({"x": pa.int32()})), {"type": "array", "items": ["null", "point"]}),
    "tags": (pa.map_(pa.string(), pa.string()), {"type": "map", "values": ["null", "string"]}),
}


def row(number: int, dice: random.Random) -> dict[str, Any]:
    """Values change in stretches, which keeps the files small."""

    def rarely(value: object, usual: object = None) -> object:
        return value if dice.random() < 0.08 else usual

    def point() -> object:
        return dice.choice([None, {"x": None}, {"x": number % 3}])

    return {
        "id": number,
        "spiky": dice.choice([2**40, 2**62, 70_000]) if dice.random() < 0.02 else dice.randrange(-8, 8),
        "falling": 2**31 - 1 - number * number // 100,
        "tiny": rarely(dice.randrange(-128, 128), number // 200),
        "short": rarely(dice.choice([-(2**15), 2**15 - 1])),
        "single": rarely(dice.choice([float("nan"), float("-inf"), 0.1])),
        "word": rarely(None, WORDS[number // 7 % 4]),
        "blob": rarely(dice.randbytes(number % 3)),
        "flag": rarely(None, number % 3 == 0),
        "wide": rarely(Decimal(dice.choice(["-" + "9" * 28 + "." + "9" * 10, "0.0000000001", "5"]))),
        "day": rarely(dice.choice([date.min, date(1582, 10, 10), date.max])),
        "at": rarely(EPOCH + timedelta(microseconds=dice.randrange(-62 * 10**15, 253 * 10**15))),
        "point": rarely(point()),
        "path": rarely([point() for _ in range(number % 4)]),
        "tags": rarely({word: rarely(None, word) for word in WORDS[: number % 4]}),
    }


def other_layouts(table: pa.Table) -> pa.Table:
    """The same values as views, dictionaries, runs and large arrays."""
    path = TYPES["path"][0].value_type
    for name, column in {
        "word": table["word"].cast(pa.large_string()).dictionary_encode(),
        "blob": table["blob"].cast(pa.binary_view()),
        "tiny": pa.compute.run_end_encode(table["tiny"]),
        "short": table["short"].dictionary_encode(),
        "path": pa.array(table["path"].to_pylist(), pa.large_list_view(path)),
        "tags": table["tags"].cast(pa.map_(pa.large_string(), pa.string_view())),
    }.items():
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def write_all(folder: Path) -> None:
    """`table.parquet` is what the others are compared with."""
    dice = random.Random(1)
    rows = [row(number, dice) for number in range(ROWS)]
    table = pa.Table.from_pylist(rows, pa.schema((name, types[0]) for name, types in TYPES.items()))
    pq.write_table(table, folder / "table.parquet", compression="zstd")
    codecs: dict[str, dict[str, Any]] = {
        "uncompressed": {"dictionary_key_size_threshold": 1.0},
        "zlib": {"file_version": "0.11", "dictionary_key_size_threshold": 1.0},
        "snappy": {"stripe_size": 1, "batch_size": 500},
        "zstd": {"compression_strategy": "compression"},
        "lz4": {},
    }
    for codec, options in codecs.items():
        pyarrow.orc.write_table(table, folder / f"{codec}.orc", compression=codec, **options)
    # Seeds for the fuzzer, which takes only small files, and gets nowhere with compressed ones.
    few = table.take([number for number, own in enumerate(rows) if own["path"] or own["tags"]][:12])
    seeds = folder.parents[4] / "fuzz/seeds/orc"
    seeds.mkdir(exist_ok=True)
    for version in ("0.11", "0.12"):
        pyarrow.orc.write_table(few, seeds / version, file_version=version, dictionary_key_size_threshold=0.5)
    fields = [{"name": name, "type": ["null", types[1]]} for name, types in TYPES.items()]
    with (folder / "table.avro").open("wb") as file:
        schema = {"type": "record", "name": "row", "namespace": "a.b", "fields": fields}
        fastavro.writer(file, schema, rows, "deflate", sync_interval=5000, sync_marker=b"marker of blocks")
    zstd, varied = pa.ipc.IpcWriteOptions(compression="zstd"), other_layouts(table)
    with pa.ipc.new_file(folder / "table.arrow", varied.schema, options=zstd) as writer:
        writer.write_table(varied, max_chunksize=700)
    # Each batch of the stream replaces the dictionaries.
    with pa.ipc.new_stream(folder / "table.arrows", varied.schema, options=zstd) as writer:
        for start in range(0, ROWS, 500):
            writer.write_table(other_layouts(table.slice(start, 500)))
