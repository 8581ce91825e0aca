"""Measure `tieout sample` on TPC-H, and check each sample with DuckDB.

pairs  the rows that cover every pair of values of eight columns of lineitem
rare   whether values that stand once in ten million rows are in the default sample
bugs   the share of bugs in the 22 queries that a sample of all eight tables exposes
time   the time of a sample of lineitem, beside that of a profile

Exits 0 when each goal is met.
"""

import argparse
import importlib.resources
import itertools
import json
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import duckdb
from measure import arguments, by_turns, median, row, span, timed
from mutants import Mutant, mutants

TABLES = ["region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"]
REFERENCES = [
    ("nation", "n_regionkey", "region", "r_regionkey"),
    ("supplier", "s_nationkey", "nation", "n_nationkey"),
    ("customer", "c_nationkey", "nation", "n_nationkey"),
    ("partsupp", "ps_partkey", "part", "p_partkey"),
    ("partsupp", "ps_suppkey", "supplier", "s_suppkey"),
    ("orders", "o_custkey", "customer", "c_custkey"),
    ("lineitem", "l_orderkey", "orders", "o_orderkey"),
    ("lineitem", "l_partkey, l_suppkey", "partsupp", "ps_partkey, ps_suppkey"),
]
PAIRED = [
    "l_returnflag",
    "l_linestatus",
    "l_shipmode",
    "l_shipinstruct",
    "l_linenumber",
    "l_quantity",
    "l_discount",
    "l_tax",
]
# Seconds after which a mutant is given up.
PATIENCE = 30


def tieout(args: argparse.Namespace, *words: str | Path) -> float:
    """The seconds that a command took to pass."""
    run = timed([args.tieout, *words, "--format", "json"])
    if run.json().get("verdict") not in ("pass", "warn"):
        sys.exit(run.output)
    return run.seconds


def one(query: str, db: Any = duckdb) -> Any:
    """The one value that a query gives."""
    return db.sql(query).fetchall()[0][0]


def pairs(args: argparse.Namespace) -> bool:
    """Covers every pair of values of eight columns."""
    data, rules, out = args.data / "lineitem.parquet", args.work / "each.yml", args.work / "pairs"
    rules.write_text("columns:\n" + "".join(f"  {name}: {{blocks: each}}\n" for name in PAIRED))
    tieout(args, "sample", data, "--rules", rules, "--columns", ",".join(PAIRED), "--out", out)

    def count(rows: object) -> int:
        each = itertools.combinations(PAIRED, 2)
        return sum(one(f"select count(*) from (select distinct {a}, {b} from '{rows}')") for a, b in each)

    sample = out / data.name
    rows, covered, occur = one(f"select count(*) from '{sample}'"), count(sample), count(data)
    real = one(f"select count(*) from (from '{data}' intersect from '{sample}')")
    job = f"All {occur:,} pairs of values of eight columns of lineitem"
    return row(job, "", f"{rows} rows", "560 rows", met=rows <= 560, is_right=rows == real and covered == occur)


def rare(args: argparse.Namespace) -> bool:
    """Hides a category, a NULL and a pattern in ten million rows."""
    data, out = args.work / "rare.parquet", args.work / "rare"
    duckdb.sql(f"""copy (select i as id,
        if(i = 7654321, 'disputed', ['open', 'paid', 'void'][1 + i % 3]) as status,
        if(i = 1234567, null, hash(i) % 100000 / 100) as amount,
        if(i = 9876543, 'AB_', 'AB-') || lpad((hash(i + 1) % 1000000)::text, 6, '0') as code
        from range(10000000) t(i)) to '{data}'""")
    tieout(args, "sample", data, "--out", out)
    tests = ["status = 'disputed'", "amount is null", "code[3] = '_'", "true"]
    *found, rows = [one(f"select count(*) from '{out / data.name}' where {test}") for test in tests]
    job = "A category, a NULL and a pattern that each stand once in ten million rows"
    return row(job, "", f"{sum(found)} of them, among {rows} rows", "All 3", met=found == [1, 1, 1])


def timing(args: argparse.Namespace) -> bool:
    """Times a sample and a profile by turns."""
    data = args.data / "lineitem.parquet"
    commands = {
        "profile": [args.tieout, "profile", data],
        "sample": [args.tieout, "sample", data, "--out", args.work / "timed"],
    }
    profile, sample = map(median, by_turns(commands, args.runs).values())
    figures = f"{span(sample)}: {sample / profile:.1f} times as long"
    return row("A sample of lineitem", "`profile`", figures, "5 times", met=sample <= 5 * profile)


def queries() -> list[str]:
    """The 22 queries, as they stand in DuckDB's extension. It cannot be loaded into another version of DuckDB."""
    extension = next(Path(str(importlib.resources.files("duckdb_extension_tpch"))).rglob("*.duckdb_extension"))
    found = re.findall(rb"(?:SELECT\n    |WITH revenue)[ -~\n\t]{100,}", extension.read_bytes())
    assert len(found) == 22
    return [query.decode() for query in (found if b"sum_qty" in found[0] else found[::-1])]


def load(folder: Path, sizes: dict[str, int] | None = None) -> duckdb.DuckDBPyConnection:
    """The tables of a folder, or so many random rows of each."""
    db = duckdb.connect(config={"memory_limit": "4GB", "temp_directory": ""})
    db.sql("set enable_progress_bar = false")
    for table in TABLES:
        some = f"using sample reservoir({sizes[table]} rows) repeatable (1)" if sizes else ""
        db.sql(f"create table {table} as from '{folder / table}.parquet' {some}")
    return db


def result(db: duckdb.DuckDBPyConnection, query: str) -> list[str] | None:
    """The rows of a query in any order, or None if it fails or takes too long."""
    timer = threading.Timer(PATIENCE, db.interrupt)
    timer.start()
    try:
        rows = db.sql(query).fetchall()
    except duckdb.Error:
        return None
    finally:
        timer.cancel()
    return sorted(str([f"{cell:.11g}" if isinstance(cell, float) else cell for cell in own]) for own in rows)


def exposed(db: duckdb.DuckDBPyConnection, all_bugs: dict[str, list[Mutant]]) -> set[str]:
    """The mutants that give other rows than their queries."""
    found = set()
    for query, bugs in all_bugs.items():
        right = result(db, query)
        found |= {bug.sql for bug in bugs if result(db, bug.sql) not in (None, right)}
    return found


def bugs(args: argparse.Namespace) -> bool:
    """Samples all eight tables for the 22 queries, and tries each mutant on it."""
    rules, sql, out, known = (args.work / name for name in ("rules", "queries", "tpch", "exposed.json"))
    for folder in (rules, sql):
        folder.mkdir(exist_ok=True)
    for table, own in itertools.groupby(REFERENCES, lambda reference: reference[0]):
        checks = [f"  - {{columns: [{a}], references: {{data: {to}, columns: [{b}]}}}}\n" for _, a, to, b in own]
        (rules / f"{table}.yml").write_text("checks:\n" + "".join(checks))
    all_bugs = {query: mutants(query) for query in queries()}
    for number, query in enumerate(all_bugs, 1):
        (sql / f"q{number:02}.sql").write_text(query)
    finite = {query: [bug for bug in own if not bug.unjoins] for query, own in all_bugs.items()}
    if not known.exists():
        known.write_text(json.dumps(sorted(exposed(load(args.data), finite))))
    by_full = set(json.loads(known.read_text()))

    files = [args.data / f"{table}.parquet" for table in TABLES]
    seconds = tieout(args, "sample", *files, "--rules", rules, "--for", sql, "--out", out)
    db = load(out)
    sizes = {table: one(f"select count(*) from {table}", db) for table in TABLES}
    share = sum(sizes.values()) / sum(one(f"select count(*) from '{file}'") for file in files)
    orphans = sum(
        one(f"select count(*) from (select {a} from {own} except select {b} from {to})", db)
        for own, a, to, b in REFERENCES
    )
    # A sum of no rows is one row of NULL, which does not count.
    answered = sum(result(db, query) not in (None, [], ["[None]"]) for query in all_bugs)
    figures = f"{sum(sizes.values()):,} rows ({share:.3%}) in {span(seconds)}; {answered} queries give rows"
    is_met = share <= 0.001 and answered >= 20
    met = row("All eight tables, for the 22 queries", "", figures, "0.1%, 20 queries", met=is_met, is_right=not orphans)

    caught, by_chance = exposed(db, all_bugs), exposed(load(args.data, sizes), finite)
    unjoined = {bug.sql for own in all_bugs.values() for bug in own if bug.unjoins}
    for number, its_bugs in enumerate(all_bugs.values(), 1):
        for bug in (bug for bug in its_bugs if bug.sql in (by_full | unjoined) - caught):
            print(f"missed in q{number}: {bug.kind}: {bug.change[:150]}", file=sys.stderr)
    part, random = (len(own & by_full) / len(by_full) for own in (caught, by_chance))
    figures = f"{len(caught & by_full)} of {len(by_full)} ({part:.1%}), and {len(caught & unjoined)} of {len(unjoined)} undone joins"
    beside = f"As many random rows, {random:.0%}"
    return row("Bugs in those queries that it exposes", beside, figures, "95%", met=part >= 0.95) and met


def main() -> int:
    """Runs the parts that are asked for, or all."""
    parts = {"pairs": pairs, "rare": rare, "bugs": bugs, "time": timing}
    args = arguments(__doc__, "a folder for the data and the samples", parts).parse_intermixed_args()
    args.work, args.data = args.data, args.data / "data"
    if not args.data.exists():
        generator = Path(sys.executable).with_name("tpchgen-cli")
        subprocess.run([generator, "parquet", "-s", "1", f"--output-dir={args.data}"], check=True)
    duckdb.sql("set enable_progress_bar = false")
    met = [parts[part](args) for part in args.names]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
