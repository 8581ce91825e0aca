"""Bugs put into a query mechanically, one at a time."""

import datetime
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

import sqlglot
from sqlglot import exp

# Each operator becomes its neighbour and its opposite.
OPERATORS: dict[type[exp.Expr], list[type[exp.Expr]]] = {
    exp.LT: [exp.LTE, exp.GTE],
    exp.LTE: [exp.LT, exp.GT],
    exp.GT: [exp.GTE, exp.LTE],
    exp.GTE: [exp.GT, exp.LT],
    exp.EQ: [exp.LTE, exp.NEQ],
    exp.NEQ: [exp.LT, exp.EQ],
}
Change = Callable[[exp.Expr], object]


@dataclass(frozen=True)
class Mutant:
    """A query with one bug. One that `unjoins` two tables pairs nearly all their rows, and may never end."""

    kind: str
    change: str
    sql: str
    unjoins: bool


def table_of(column: exp.Column) -> str:
    """What tells a TPC-H column's table: its alias, or else the start of its name."""
    return column.table or column.name.split("_")[0]


def is_join(node: exp.Expr) -> bool:
    """Whether it is an equality between columns of two tables."""
    sides = [node.args.get("this"), node.args.get("expression")]
    return isinstance(node, exp.EQ) and len({table_of(side) for side in sides if isinstance(side, exp.Column)}) == 2


def other_values(literal: exp.Literal) -> list[exp.Expr]:
    """A number or a date one step down and one step up, or text with its first letter changed."""
    text = literal.name
    if not literal.is_string:
        step = Decimal(1).scaleb(-len(text.partition(".")[2]))
        return [exp.Literal.number(Decimal(text) + sign * step) for sign in (-1, 1)]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        day = datetime.date.fromisoformat(text)
        return [exp.Literal.string(str(day + datetime.timedelta(days))) for days in (-1, 1)]
    return [exp.Literal.string(re.sub(r"\w", lambda found: chr(ord(found[0]) + 1), text, count=1))]


def conjuncts(node: exp.Expr) -> list[exp.Expr]:
    """The conditions that AND joins."""
    return list(node.flatten()) if isinstance(node, exp.And) else [node]


def make_outer(join: exp.Expr, side: str) -> None:
    """Makes a join of a comma list an outer one, on its equalities with the tables before it."""
    select = join.parent_select
    assert select is not None
    tables = [select.args["from_"].this] + [own.this for own in select.args["joins"]]
    prefixes = {"partsupp": "ps", "revenue": "supplier"}
    known = [table.alias or prefixes.get(table.name, table.name[0]) for table in tables]
    for at, own in enumerate(select.args["joins"], 1):
        equalities = [test for test in conjuncts(select.args["where"].this) if is_join(test)]
        ends = [{table_of(column) for column in test.find_all(exp.Column)} for test in equalities]
        ties = [test for test, end in zip(equalities, ends) if known[at] in end and end <= set(known[: at + 1])]
        own.set("on", exp.and_(*[test.copy() for test in ties]) if ties else exp.true())
        if own is join and ties:
            own.set("side", side)
        for test in ties:
            test.replace(exp.true())


def changes(node: exp.Expr) -> Iterator[tuple[str, str, Change]]:
    """Each way to put a bug at one node: its kind, its words, and what makes it."""

    def into(new: exp.Expr) -> tuple[str, Change]:
        return f"{node.sql()} -> {new.sql()}", lambda own: own.replace(new)

    def outer(side: str) -> Change:
        return lambda own: own.set("side", side) if own.args.get("on") else make_outer(own, side)

    for operator in OPERATORS.get(type(node), []):
        yield "operator", *into(operator(this=node.this.copy(), expression=node.expression.copy()))
    if isinstance(node, exp.Between):
        value, low, high = (node.args[part] for part in ("this", "low", "high"))
        for bounds in ((value > low, value <= high), (value >= low, value < high)):
            yield "operator", *into(exp.paren(exp.and_(*bounds)))
    if isinstance(node, exp.Between | exp.Like | exp.In | exp.Exists):
        yield "operator", *into(exp.not_(node.copy()))
    if isinstance(node, exp.Literal):
        for literal in other_values(node):
            yield "constant", f"{into(literal)[0]} in {(node.parent or node).sql()[:60]}", into(literal)[1]
    if isinstance(node, exp.Join):
        for side in ["", "RIGHT"] if node.side else ["LEFT", "RIGHT"]:
            yield "join kind", f"{side or 'INNER'} JOIN {node.this.sql()}", outer(side)
    is_part = isinstance(node.parent, exp.Connector | exp.Where | exp.Having)
    if is_part and not isinstance(node, exp.Connector):
        yield "dropped", *into(exp.false() if isinstance(node.parent, exp.Or) else exp.true())


def mutants(query: str) -> list[Mutant]:
    """All the mutants of a query."""
    tree, found = sqlglot.parse_one(query, read="duckdb"), {}
    for at, node in enumerate(tree.walk()):
        for kind, words, change in changes(node):
            copy = tree.copy()
            change(list(copy.walk())[at])
            if kind == "join kind" and not any(
                join.side for join in [*copy.find_all(exp.Join), node] if isinstance(join, exp.Join)
            ):
                continue
            sql = copy.sql("duckdb").replace("OUTER JOIN", "JOIN")
            found[sql] = Mutant(kind, words, sql, is_join(node))
    return list(found.values())
