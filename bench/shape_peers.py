"""Each of tieout's commands on a table of shapes.py, as an expert would do its job with DuckDB.

Usage: shape_peers.py JOB SOURCE TARGET OUT. Prints the answer as a JSON list.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

from peers import duckdb_hash, duckdb_join, duckdb_sides

QUERY = "select status, count(*), sum(amount), count(distinct id) from s where amount > 10 group by 1"


def one(source: str, target: str, query: str) -> tuple:
    return duckdb_sides(source, target)[0].sql(query).fetchall()[0]


def repeated_keys(source: str, target: str, _: str) -> tuple:
    """Equal rows cancel, and the rest of each key pair up."""
    db, columns = duckdb_sides(source, target)
    row = f"id, hash({', '.join(columns)}) AS h"
    surplus = (
        f"SELECT id, sum(n) AS n FROM (SELECT {row}, 1 AS n FROM s UNION ALL SELECT {row}, -1 FROM t) GROUP BY id, h"
    )
    left = f"SELECT sum(greatest(n, 0)) AS a, sum(greatest(-n, 0)) AS b FROM ({surplus}) WHERE n <> 0 GROUP BY id"
    return db.sql(f"SELECT sum(least(a, b)), sum(a - least(a, b)), sum(b - least(a, b)) FROM ({left})").fetchall()[0]


def tolerant(source: str, target: str, _: str) -> tuple:
    db, columns = duckdb_sides(source, target)
    near = {name: f" AND coalesce(abs(a.{name} - b.{name}) > 0.001, true)" for name in ("amount", "score")}
    differs = " OR ".join(f"a.{name} IS DISTINCT FROM b.{name}{near.get(name, '')}" for name in columns)
    counts = f"count_if(a.id = b.id AND ({differs})), count_if(b.id IS NULL), count_if(a.id IS NULL)"
    return db.sql(f"SELECT {counts} FROM s a FULL JOIN t b USING (id)").fetchall()[0]


def totals(source: str, target: str, _: str) -> tuple:
    db = duckdb_sides(source, target)[0]
    figures = ["count(*)"]
    for name, kind, *_rest in db.sql("DESCRIBE s").fetchall():
        summed = kind.startswith(("INT", "BIGINT", "DECIMAL", "DOUBLE"))
        figures += [f"count({name})", *([f"round(sum({name}), 2)"] if summed else [])]
    a, b = (db.sql(f"SELECT status, {', '.join(figures)} FROM {side} GROUP BY 1").fetchall() for side in "st")
    return (len(set(a) - set(b)),)


def check(source: str, target: str, _: str) -> tuple:
    rules = "count_if(id IS NULL OR id < 0) + count_if(status = 'late') + count_if(amount NOT BETWEEN 0 AND 9000)"
    return one(source, target, f"SELECT {rules} + count(serial) - count(DISTINCT serial) FROM s")


def dedupe(source: str, target: str, out: str) -> tuple:
    db = duckdb_sides(source, target)[0]
    return db.execute(f"COPY (SELECT *, count(*) AS _row_count FROM s GROUP BY ALL) TO '{out}'").fetchall()[0]


def summarize(source: str, target: str, _: str) -> tuple:
    return one(source, target, "SELECT max(count) FROM (SUMMARIZE s)")


JOBS: dict[str, Callable[[str, str, str], Any]] = {
    "join": lambda source, target, _: duckdb_join(source, target, ["id"]),
    "hash": lambda source, target, _: duckdb_hash(source, target, ["id"]),
    "multiset": lambda source, target, _: duckdb_hash(source, target, []),
    "repeated-keys": repeated_keys,
    "tolerant": tolerant,
    "totals": totals,
    "check": check,
    "summarize": summarize,
    "query": lambda source, target, _: one(source, target, f"SELECT sum(#2 + #4), max(#3) FROM ({QUERY})")[:1],
    "dedupe": dedupe,
}

if __name__ == "__main__":
    print(json.dumps([int(count) for count in JOBS[sys.argv[1]](*sys.argv[2:])]))
