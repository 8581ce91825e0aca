"""Each library's frames as Arrow streams. No library is imported that the caller has not imported already."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._errors import Error

# What pandas says of a column of objects that Arrow converts without loss.
UNIFORM = {"string", "bytes", "boolean", "integer", "floating", "decimal", "empty"}
# Polars would hand over the addresses of objects, and the others in forms of its own.
NOT_ARROW = {"Object", "Null", "Int128", "UInt128"}
NOT_PLAIN = NOT_ARROW | {"Struct", "List", "Array"}


class Prepared(NamedTuple):
    """A frame as the compiled module takes it. src/frame.rs describes the fields."""

    stream: object
    resident: bool = False
    objects: tuple[tuple[int, str, list[object]], ...] = ()
    nan_is_null: bool = False
    key: list[str] | None = None


def is_of(value: object, library: str, *kinds: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, kind) for kind in kinds))


def prepared(frame: Any, name: str) -> Prepared:
    if is_of(frame, "pandas", "DataFrame", "Series"):
        return of_pandas(frame)
    if is_of(frame, "polars", "DataFrame", "LazyFrame", "Series"):
        return of_polars(frame)
    if is_of(frame, "pyarrow", "Table", "RecordBatch"):
        return Prepared(frame, resident=True)
    if is_of(frame, "pyarrow.dataset", "Dataset"):
        return Prepared(frame.scanner().to_reader())
    if isinstance(frame, (list, tuple)) and all(isinstance(row, Mapping) for row in frame):
        return of_rows(frame)
    if isinstance(frame, Mapping):
        return of_columns(frame, name)
    kind = type(frame)
    if hasattr(kind, "toArrow"):
        return Prepared(frame.toArrow(), resident=True)
    if hasattr(kind, "__arrow_c_stream__"):
        return Prepared(frame)
    raise TypeError(
        f"`{name}` is of the type {kind.__name__}: give a path, a URL, a frame, an Arrow stream or a list of dicts"
    )


def of_rows(rows: list[Mapping[object, object]] | tuple[Mapping[object, object], ...]) -> Prepared:
    """A field that a row lacks is NULL there, as in JSON."""
    names = dict.fromkeys(name for row in rows for name in row)
    columns = ((place, str(name), [row.get(name) for row in rows]) for place, name in enumerate(names))
    return Prepared(None, resident=True, objects=tuple(columns))


def of_columns(columns: Mapping[object, Any], name: str) -> Prepared:
    lists = list(columns.values())
    if not all(isinstance(values, (list, tuple, range)) and len(values) == len(lists[0]) for values in lists):
        raise TypeError(f"`{name}` is a dict, so each of its values must be a list, and all of one length")
    objects = ((place, str(label), list(values)) for place, (label, values) in enumerate(columns.items()))
    return Prepared(None, resident=True, objects=tuple(objects))


def of_polars(frame: Any) -> Prepared:
    import polars

    if isinstance(frame, polars.Series):
        frame = frame.to_frame()
    if isinstance(frame, polars.LazyFrame):
        frame = frame.collect()
    dtypes = frame.dtypes
    if NOT_PLAIN.isdisjoint(kind.__name__ for kind in set(map(type, dtypes))):
        return Prepared(frame, resident=True)
    places = [place for place, dtype in enumerate(dtypes) if lacks_arrow(dtype)]
    if not places:
        return Prepared(frame, resident=True)
    objects = tuple((place, frame.columns[place], frame.to_series(place).to_list()) for place in places)
    rest = frame.drop([column[1] for column in objects])
    return Prepared(rest if rest.width else None, resident=True, objects=objects)


def lacks_arrow(dtype: Any) -> bool:
    kind = type(dtype).__name__
    if kind == "Struct":
        return any(lacks_arrow(field.dtype) for field in dtype.fields)
    return lacks_arrow(dtype.inner) if kind in ("List", "Array") else kind in NOT_ARROW


def of_pandas(frame: Any) -> Prepared:
    import pandas

    try:
        import pyarrow
    except ImportError as error:
        raise Error("a pandas frame needs PyArrow: install it with `pip install pyarrow`") from error

    if isinstance(frame, pandas.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    columns = [(label_of(label), values) for label, values in frame.items()]
    levels = levels_of(frame.index, dict(columns))
    typed, objects = [], []
    for place, (name, values) in enumerate([*levels, *columns]):
        if (array := as_arrow(values)) is None:
            objects.append((place, name, values.tolist()))
        else:
            typed.append((name, array))
    table = pyarrow.Table.from_arrays([c[1] for c in typed], names=[c[0] for c in typed]) if typed else None
    is_key = None not in frame.index.names and frame.index.is_unique
    key = [label_of(name) for name in frame.index.names] if is_key else None
    return Prepared(table, resident=True, objects=tuple(objects), nan_is_null=True, key=key)


def label_of(label: object) -> str:
    return ".".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def levels_of(index: Any, columns: dict[str, Any]) -> list[tuple[str, Any]]:
    """The levels of an index that hold data, under the names that they would have in a Parquet file."""
    import pandas

    if isinstance(index, pandas.RangeIndex) and index.name is None:
        return []
    levels = []
    for number, label in enumerate(index.names):
        values = pandas.Series(index.get_level_values(number), copy=False)
        name = f"__index_level_{number}__" if label is None else label_of(label)
        # set_index(drop=False) leaves a copy among the columns.
        if name not in columns or not values.equals(columns[name].reset_index(drop=True)):
            levels.append((name, values))
    return levels


def as_arrow(values: Any) -> Any:
    """A column as an Arrow array, unless Arrow would refuse or alter one of its values."""
    import pandas
    import pyarrow

    dtype = values.dtype
    if isinstance(dtype, pandas.SparseDtype):
        return as_arrow(values.sparse.to_dense())
    if isinstance(dtype, (pandas.PeriodDtype, pandas.IntervalDtype)):
        # Arrow would keep a period's number without its length, and an interval's ends without which are closed.
        return pyarrow.array(values.astype(str).where(values.notna()), from_pandas=True)
    if isinstance(dtype, pandas.CategoricalDtype):
        if (entries := as_arrow(pandas.Series(dtype.categories))) is None:
            return None
        entries = entries.combine_chunks() if isinstance(entries, pyarrow.ChunkedArray) else entries
        codes = values.array.codes
        return pyarrow.DictionaryArray.from_arrays(codes, entries, mask=codes < 0)
    if dtype.kind == "O" and isinstance(dtype, sys.modules["numpy"].dtype) and not is_uniform(values):
        return None
    try:
        return pyarrow.array(values, from_pandas=True)
    except (pyarrow.ArrowException, OverflowError, TypeError, UnicodeError):
        return None


def is_uniform(values: Any) -> bool:
    import datetime

    import pandas

    found = pandas.api.types.infer_dtype(values, skipna=True)
    # Among dates, Arrow would cut the time off a datetime.
    return found in UNIFORM or (found == "date" and set(map(type, values.dropna().to_numpy())) == {datetime.date})
