"""Tables of awkward shapes, each as a source and a shuffled target with planted differences.

Every table has `serial` (unique), `id` (the key), `status` and `amount`. The target has another amount in one row of
1,000, and lacks one row of 10,000.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

STATUS = "['open', 'paid', 'void', 'late'][(1 + hash(i, 1) % 4)::INT]"
WORD = "['the', 'a \"big\"', 'fee,', 'née', 'paid', 'late', md5(n::TEXT || i)[:6]][(1 + hash(i, n) % 7)::INT]"
USUAL = """
    DATE '2020-01-01' + (hash(i, 3) % 2000)::INT AS day,
    TIMESTAMP '2024-01-01' + to_seconds((hash(i, 4) % 31536000)::BIGINT) AS seen_at,
    'user' || hash(i, 5) % 300000 || '@example.com' AS email,
    (hash(i, 6) % 50)::INT AS items,
    CASE WHEN hash(i, 7) % 10 > 2 THEN hash(i, 8) % 1000000 / 64 END AS score,
    hash(i, 9) % 2 = 0 AS flagged,
    md5(i::TEXT)[:(8 + hash(i, 10) % 20)::INT] || ' street' AS address"""
KINDS = ["(hash(i, {n}) % 100000)::INT", "hash(i, {n}) % 1000000 / 64", "'v' || hash(i, {n}) % 5000"]
NESTED = """
    {'customer': {'name': 'n' || hash(i, 3) % 9999, 'home': {'city': 'c' || hash(i, 4) % 500, 'at': {'x': i % 90, 'y': i % 7}}},
     'lines': [{'sku': 's' || hash(i, n) % 999, 'tags': [{'k': 't' || m, 'v': [m, n]} for m in range(n % 3)]}
               for n in range((hash(i, 5) % 5)::INT)]} AS doc"""


def many(count: int, around: str = "{}") -> str:
    return ", ".join(f"{around.format(KINDS[n % 3].format(n=n), n=n)} AS c{n}" for n in range(count))


@dataclass(frozen=True)
class Shape:
    columns: str = USUAL
    extension: str = "parquet"
    # The rows at the usual size.
    rows: int = 300_000
    key: str = "i * 7 + 3"
    # How DuckDB writes it.
    options: str = ""
    rows_a_file: int = 0
    # If given, only `diff` is run, with these options in place of its key.
    diff: tuple[str, ...] | None = None


SHAPES = {
    "parquet": Shape(),
    "csv": Shape(extension="csv"),
    "jsonl": Shape(extension="jsonl"),
    "gzip": Shape(extension="csv.gz"),
    "one-row-group": Shape(options="(ROW_GROUP_SIZE 100_000_000)"),
    "skewed-keys": Shape(key="floor(pow(hash(i, 11) % 1000000 / 1e6, 8) * 50000)::BIGINT"),
    "mostly-null": Shape(many(40, "CASE WHEN hash(i, {n}, 1) % 25 = 0 THEN {} END")),
    "long-text": Shape(f"repeat(array_to_string([{WORD} for n in range(40)], ' '), 1 + i % 40) AS body", rows=10_000),
    "nested": Shape(NESTED, rows=100_000),
    "nested-jsonl": Shape(NESTED, "jsonl", rows=100_000),
    "2000-columns": Shape(many(1996), rows=2_000),
    "small-files": Shape(rows=100_000, rows_a_file=100),
    "small-csv-files": Shape(extension="csv", rows=100_000, rows_a_file=100),
    "tolerance": Shape(diff=("--key", "id", "--abs-tol", "0.001")),
    "key-not-given": Shape(diff=()),
    "no-key": Shape(diff=("--no-key",)),
}
RULES = """\
columns:
  id: {required: true, min: 0}
  serial: {unique: true}
  status: {in: [open, paid, void]}
  amount: {min: 0, max: 9000}
"""


def write(db: Any, shape: Shape, rows: int, folder: Path) -> tuple[Path, Path]:
    """The two sides, which are written unless they are there."""
    sides = [folder / (side if shape.rows_a_file else f"{side}.{shape.extension}") for side in ("source", "target")]
    if (folder / "rules.yml").exists():
        return sides[0], sides[1]
    folder.mkdir(parents=True, exist_ok=True)
    common = (
        f"i AS serial, {shape.key} AS id, {STATUS} AS status, (hash(i, 2) % 1000000 / 100)::DECIMAL(12, 2) AS amount"
    )
    db.sql(f"CREATE OR REPLACE TABLE base AS SELECT {common}, {shape.columns} FROM range({rows}) t(i)")
    drifted = "SELECT * REPLACE ((amount + (serial % 1000 = 1)::INT)::DECIMAL(12, 2) AS amount) FROM base"
    for path, query in zip(sides, ("FROM base", f"{drifted} WHERE serial % 10000 <> 2 ORDER BY hash(serial, 0)")):
        if shape.rows_a_file:
            write_parts(db.sql(query).to_arrow_table(), shape, path)
        else:
            db.sql(f"COPY ({query}) TO '{path}' {shape.options}")
    (folder / "rules.yml").write_text(RULES)
    return sides[0], sides[1]


def write_parts(table: Any, shape: Shape, folder: Path) -> None:
    import pyarrow.csv
    import pyarrow.parquet

    folder.mkdir(exist_ok=True)
    save = pyarrow.csv.write_csv if shape.extension == "csv" else pyarrow.parquet.write_table
    for start in range(0, len(table), shape.rows_a_file):
        save(table.slice(start, shape.rows_a_file), folder / f"part-{start:08}.{shape.extension}")


def planted(rows: int) -> tuple[int, int]:
    """How many rows of the target changed, and how many it lacks."""
    return len(range(1, rows, 1000)), len(range(2, rows, 10000))
