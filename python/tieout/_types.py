"""The types of arguments."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    from datetime import date, timedelta
    from decimal import Decimal


class ArrowStream(Protocol):
    """A frame that speaks Arrow's C stream interface, as those of pandas, Polars, PyArrow and DuckDB do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class Frame(Protocol):
    """A frame that must be asked for its rows first, such as one of PySpark or a lazy one of Polars."""

    @property
    def columns(self) -> Any: ...


Path: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Path | ArrowStream | Frame | Sequence[Mapping[str, Any]] | Mapping[str, Sequence[Any]]
Names: TypeAlias = str | Iterable[str]
Value: TypeAlias = "str | float | Decimal | date | timedelta | os.PathLike[str]"
Values: TypeAlias = "Value | Iterable[Value]"
Assignments: TypeAlias = "Value | Mapping[str, Values] | Iterable[Value | Mapping[str, Values]]"
