"""What a command gives back. The fields of each kind of report are in `tieout.reports`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Literal, NoReturn, TypeAlias, cast

from . import _native
from ._errors import Error, Failure

if TYPE_CHECKING:
    from ._types import Path

Verdict: TypeAlias = Literal["pass", "warn", "fail", "error"]


class Record:
    """Part of a report. Its class's annotations name its fields, which are those of the JSON report."""

    _classes: ClassVar[dict[str, type[Record]]] = {}
    _types: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        Record._classes.setdefault(cls.__name__, cls)
        own = (getattr(base, "__annotations__", {}) for base in reversed(cls.__mro__))
        cls._types = {name: kind for annotations in own for name, kind in annotations.items() if name[0] != "_"}

    def __init__(self, fields: dict[str, Any]) -> None:
        self._given = fields

    def _fields(self) -> dict[str, Any]:
        return self._given

    def _field(self, name: str) -> Any:
        return self._given.get(name)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if (kind := self._types.get(name)) is None:
                raise AttributeError(f"{type(self).__name__} has no field {name!r}", name=name, obj=self)
            value = self._field(name.rstrip("_"))
            if value is None and not kind.endswith("None"):
                # JSON leaves out some fields that are empty.
                value = {"list": [], "dict": {}, "bool": False, "int": 0}.get(kind[:4])
            return self.__dict__.setdefault(name, typed(value, kind))

    def to_dict(self) -> dict[str, Any]:
        """The fields, as the JSON report has them."""
        import copy

        return copy.deepcopy(self._fields())

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._types})

    def __eq__(self, other: object) -> bool:
        return self._fields() == other._fields() if isinstance(other, Record) else NotImplemented

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._types)})"


def typed(value: Any, kind: str) -> Any:
    """A part of the JSON report as the type that `kind` spells."""
    kind = kind.removesuffix(" | None")
    if isinstance(value, list):
        return [typed(item, kind.removeprefix("list[").removesuffix("]")) for item in value]
    if not isinstance(value, dict):
        return value
    if kind in Record._classes:
        return Record._classes[kind](value)
    return {name: typed(item, kind.removeprefix("dict[str, ").removesuffix("]")) for name, item in value.items()}


class Report(Record):
    """The answer of one command. It prints as the command would, and a notebook shows it as a page."""

    format_version: int
    """The version of the JSON form."""
    kind: str
    """The command that ran."""
    verdict: Verdict
    """How it ended."""

    def __init__(self, outcome: _native.Outcome) -> None:
        self._outcome = outcome

    def _fields(self) -> dict[str, Any]:
        return self._outcome.fields()

    def _field(self, name: str) -> Any:
        return self._outcome.field(name)

    @property
    def passed(self) -> bool:
        """Whether the command would end with the exit status 0: the verdict is `pass` or `warn`."""
        return self._outcome.verdict in ("pass", "warn")

    def assert_passed(self) -> None:
        """Raises `Failure` if the data is wrong, and `Error` if some of it could not be judged."""
        __tracebackhide__ = True
        if self._outcome.verdict == "error":
            raise Error(str(self))
        if not self.passed:
            failure = Failure(str(self))
            failure.report = self
            raise failure

    def save(self, path: Path) -> None:
        """Writes the report to a file: .html, .xml (JUnit), .json, .md or .xlsx."""
        self._outcome.save(path)

    def to_json(self) -> str:
        """The report as `--format json` prints it."""
        return self._outcome.render("json")

    def to_markdown(self) -> str:
        """The report as `--format markdown` prints it."""
        return self._outcome.render("markdown")

    def to_html(self) -> str:
        """The report as one page that needs no other file."""
        return self._outcome.render("html")

    def __repr__(self) -> str:
        return self._outcome.render("text").rstrip("\n")

    def _repr_html_(self) -> str:
        import html

        # A frame keeps the page's styles and the notebook's apart.
        style = "width: 100%; height: 32rem; border: 0; resize: vertical"
        page = html.escape(self.to_html())
        return f'<div><iframe title="tieout report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe></div>'

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return restored, (self.to_json(),)

    def __bool__(self) -> NoReturn:
        # `if diff:` could as well mean that there are differences as that there are none.
        raise TypeError("a report is neither true nor false: use `.passed` or `.assert_passed()`")


def report_of(outcome: _native.Outcome) -> Report:
    """The report of `outcome`, of the class for its kind."""
    return cast("type[Report]", Record._classes[f"{outcome.kind}Report"])(outcome)


def restored(json: str) -> Report:
    return report_of(_native.restore(json))


class Table:
    """Rows as an Arrow stream, which can be read any number of times: by Polars, DuckDB, PyArrow or tieout itself."""

    def __init__(self, table: _native.Table) -> None:
        self._table = table

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._table.columns

    def __len__(self) -> int:
        return self._table.rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.stream()

    def to_arrow(self) -> Any:
        """The rows as a PyArrow table."""
        import pyarrow

        return pyarrow.table(self)

    def to_pandas(self) -> Any:
        """The rows as a pandas frame. Integers and booleans among NULLs become objects, and so stay exact."""
        return self.to_arrow().to_pandas(integer_object_nulls=True)

    def to_polars(self) -> Any:
        """The rows as a Polars frame."""
        import polars

        return polars.DataFrame(self)

    def __repr__(self) -> str:
        return f"<tieout.Table of {len(self):,} rows: {', '.join(self.columns)}>"


class Breaks:
    """Every break of a diff.

    Unless the diff was given `breaks`, it runs again when the first of them is asked for. If its counts then come out
    otherwise, that is an error.
    """

    def __init__(self, outcome: _native.Outcome, of: str | None = None) -> None:
        self._outcome, self._of = outcome, of

    def _table(self, name: str) -> Table:
        return Table(self._outcome.table("breaks", name, self._of))

    @property
    def changed(self) -> Table:
        """A row for each cell that changed: the key, `_column`, `_source`, `_target` and `_cause`."""
        return self._table("changed")

    @property
    def only_in_source(self) -> Table:
        """The rows that the target lacks."""
        return self._table("only_in_source")

    @property
    def only_in_target(self) -> Table:
        """The rows that the source lacks."""
        return self._table("only_in_target")

    @property
    def repeated(self) -> Table:
        """The keys that several rows have, each with its `_row_count`."""
        return self._table("repeated")

    @property
    def delta(self) -> Table:
        """The rows to insert and to delete that turn the source into the target. There is none under a mask."""
        return self._table("delta")


class CheckBreaks:
    """Every failure of a check. It is found as those of a diff are."""

    def __init__(self, outcome: _native.Outcome) -> None:
        self._outcome = outcome

    @property
    def failed(self) -> Table:
        """A row for each check that each row failed."""
        return Table(self._outcome.table("breaks", "failed"))


class WithBreaks(Report):
    @property
    def breaks(self) -> Breaks:
        """Every break, as Arrow."""
        return Breaks(self._outcome)


class WithCheckBreaks(Report):
    @property
    def breaks(self) -> CheckBreaks:
        """Every failure, as Arrow."""
        return CheckBreaks(self._outcome)


class WithTableBreaks(Report):
    def breaks_of(self, table: str) -> Breaks:
        """Every break of one table, as Arrow."""
        return Breaks(self._outcome, table)


class WithTable(Report):
    @property
    def table(self) -> Table:
        """The rows that `out` gets, as Arrow. If they were not written, the command runs again to give them."""
        return Table(self._outcome.table("out"))


class WithFiles(Report):
    def _files(self) -> dict[str, str]:
        raise NotImplementedError

    def table_of(self, name: str) -> Table:
        """The rows that were written for one table, as Arrow."""
        if name not in (files := self._files()):
            raise KeyError(f"there is no table {name!r} among {list(files)}")
        if files[name].endswith(".parquet"):
            return Table(self._outcome.file(files[name]))
        return Table(_native.run(["sql"], {"query": "select * from t", "table": {"t": files[name]}}).table("out"))

    @property
    def table(self) -> Table:
        """The same, where there is only one table."""
        if len(names := list(self._files())) != 1:
            raise ValueError(f"there are the tables {names}: choose one with table_of(name)")
        return self.table_of(names[0])


class WithGenerated(WithFiles):
    def _files(self) -> dict[str, str]:
        return {table["name"]: table["out"] for table in self._field("generated")}


class WithSampled(WithFiles):
    def _files(self) -> dict[str, str]:
        return {table["name"]: table["file"] for table in self._field("sampled")}


class WithFindings(Record):
    @property
    def report(self) -> Any:
        """The report of the step's command, if it ran one to its end."""
        import json

        if self._field("kind") is None or self._field("error") is not None:
            return None
        return restored(json.dumps(self._fields() | {"format_version": 1}))
