"""Time `tieout generate` beside DuckDB on 12 mixed columns, and on the usual pairwise benchmarks.

Both sides are whole processes. tieout's rows must pass their rules, DuckDB must read them, and each array is checked
here for every pair. Exits 0 when all of that holds and every goal is reached.
"""

import argparse
import csv
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import arguments, by_turns, median, row, span, timed, versus

RULES = """columns:
  id: {type: integer, required: true, unique: true}
  token: {type: uuid, required: true}
  customer: {type: integer, required: true, min: 1, max: 1000000}
  name: {required: true, generate: {fake: name}}
  email: {format: email, required: true}
  sku: {matches: 'SKU-[0-9]{6}', required: true}
  status: {in: [open, paid, shipped, closed], required: true}
  quantity: {type: integer, required: true, min: 1, max: 50}
  price: {type: number, min: 0, max: 1000, generate: {nulls: 5%}}
  gift: {type: boolean, required: true}
  day: {type: date, required: true, min: 2020-01-01, max: 2025-12-31}
  seen: {type: timestamp, required: true, min: 2020-01-01, below: 2026-01-01}
"""
# DuckDB draws its names from lists as long as tieout's, which it is given in small letters too.
QUERY = """
copy (
  select i + 1 as id, uuid() as token, 1 + floor(random() * 1000000)::bigint as customer,
    getvariable('First')[f] || ' ' || getvariable('Last')[l] as name,
    getvariable('small_first')[f] || '.' || getvariable('small_last')[l]
      || ['@example.com', '@example.org', '@example.net'][1 + floor(random() * 3)::int] as email,
    'SKU-' || lpad(floor(random() * 1000000)::int::varchar, 6, '0') as sku,
    ['open', 'paid', 'shipped', 'closed'][1 + floor(random() * 4)::int] as status,
    1 + floor(random() * 50)::bigint as quantity,
    case when random() >= 0.05 then (random() * 1000)::decimal(18, 2) end as price,
    random() < 0.5 as gift, date '2020-01-01' + floor(random() * 2192)::int as day,
    timestamp '2020-01-01' + to_seconds(floor(random() * 2192 * 86400)::bigint) as seen
  from (select i, 1 + floor(random() * 3000)::int as f, 1 + floor(random() * 470)::int as l from range({rows}) t(i))
) to '{out}'
"""
# For each benchmark, how many parameters have each number of values, the most rows that its array may have, and the
# size that PICT has published.
ARRAYS = [
    ({3: 4}, 9, 9),
    ({3: 13}, 15, 18),
    ({4: 15, 3: 17, 2: 29}, 30, 37),
    ({4: 1, 3: 39, 2: 35}, 21, 27),
    ({2: 100}, 10, 15),
    ({10: 20}, 180, 210),
]
MOST_SECONDS = 10


def duckdb_rows(rows: str, out: str) -> None:
    import duckdb

    for name, count in (("First", 3000), ("Last", 470)):
        names = (
            f"select 'N' || translate(left(md5(i || '{name}'), 5), '0123456789', 'ghiklmnors') from range({count}) t(i)"
        )
        duckdb.sql(f"set variable {name} = (select list(n) from ({names}) t(n))")
        duckdb.sql(f"set variable small_{name.lower()} = (select list(lower(n)) from ({names}) t(n))")
    duckdb.sql(QUERY.format(rows=rows, out=out))


def race_volume(args: argparse.Namespace, folder: Path) -> bool:
    import duckdb

    rules, ours, theirs = (str(folder / name) for name in ("rules.yml", "ours.parquet", "theirs.parquet"))
    Path(rules).write_text(RULES)
    peer = [sys.executable, __file__, "--duckdb", str(args.rows), theirs]
    command = [args.tieout, "generate", rules, "--rows", str(args.rows), "--out", ours]
    seconds = [median(runs) for runs in by_turns({"peer": peer, "tieout": command}, args.runs).values()]
    passes = subprocess.run([args.tieout, "check", ours, rules], stdout=subprocess.DEVNULL, check=False).returncode == 0
    is_right = passes and duckdb.sql(f"select count(id), max(id) from '{ours}'").fetchall() == [(args.rows, args.rows)]
    ours_mb, theirs_mb = (Path(file).stat().st_size >> 20 for file in (ours, theirs))
    job = f"{args.rows:,} rows of 12 columns, as {ours_mb} MB of Parquet"
    return versus(job, f"DuckDB, as {theirs_mb} MB", seconds[0], seconds[1], 2, is_right=is_right)


def pairwise(args: argparse.Namespace, folder: Path, shape: dict[int, int], goal: int, by_pict: int) -> bool:
    sizes = [size for size, count in shape.items() for _ in range(count)]
    model, out = folder / "model.pict", folder / "array.csv"
    model.write_text("".join(f"p{at}: {', '.join(map(str, range(size)))}\n" for at, size in enumerate(sizes)))
    run = timed([args.tieout, "generate", model, "--out", out, "--format", "json"])
    rows = list(csv.reader(out.read_text().splitlines()))[1:]
    pairs = itertools.combinations(range(len(sizes)), 2)
    is_right = run.json()["verdict"] == "pass" and all(
        len({(own[a], own[b]) for own in rows}) == sizes[a] * sizes[b] for a, b in pairs
    )
    name = " ".join(f"{size}^{count}" for size, count in shape.items())
    figures, met = f"{len(rows)} rows, in {span(run.seconds)}", len(rows) <= goal and run.seconds <= MOST_SECONDS
    aim = f"{goal} rows, {MOST_SECONDS} s"
    return row(f"All pairs of {name}", f"PICT's {by_pict} rows", figures, aim, met=met, is_right=is_right)


def main() -> int:
    if sys.argv[1:2] == ["--duckdb"]:
        duckdb_rows(*sys.argv[2:])
        return 0
    parser = arguments(__doc__, None, ["arrays", "volume"])
    parser.add_argument("--rows", type=int, default=10_000_000)
    args = parser.parse_intermixed_args()

    with tempfile.TemporaryDirectory() as name:
        reached = [pairwise(args, Path(name), *array) for array in ARRAYS if "arrays" in args.names]
        reached += [race_volume(args, Path(name))] if "volume" in args.names else []
    return int(not all(reached))


if __name__ == "__main__":
    sys.exit(main())
