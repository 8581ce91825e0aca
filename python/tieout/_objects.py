"""Objects of Python's library, NumPy and pandas, in terms that the compiled module knows."""

import datetime as dt
import enum
import numbers
import uuid
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

EPOCH = dt.datetime(1970, 1, 1)


def spelled(value: object) -> str | None:
    """The value of an option as a command line would have it."""
    if isinstance(value, dt.timedelta):
        return f"{nanoseconds(value)}ns"
    if isinstance(value, dt.date):
        return value.isoformat()
    if isinstance(value, numbers.Number) or type(value).__module__ == "numpy":
        return str(value).lower()
    return None


def nanoseconds(span: dt.timedelta) -> int:
    return ((span.days * 86_400 + span.seconds) * 10**6 + span.microseconds) * 1000 + getattr(span, "nanoseconds", 0)


def taken_apart(value: Any) -> tuple[str, object]:
    """The kind of a cell's value, and a plainer value that stands for it."""
    library, kind = type(value).__module__.partition(".")[0], type(value).__name__
    if library == "pandas" and kind in ("NAType", "NaTType"):
        return "plain", None
    if library == "pandas" and kind in ("Period", "Interval"):
        return "plain", str(value)
    if library == "numpy":
        return of_numpy(value)
    if isinstance(value, dt.datetime):
        clock = dt.datetime.combine(value.date(), value.time())
        since = clock - EPOCH - (value.utcoffset() or dt.timedelta())
        return "instant", nanoseconds(since) + getattr(value, "nanosecond", 0)
    if isinstance(value, dt.date):
        return "date", (value - EPOCH.date()).days
    if isinstance(value, dt.time) and value.tzinfo is None:
        return "time", nanoseconds(dt.datetime.combine(EPOCH, value) - EPOCH)
    if isinstance(value, dt.timedelta):
        return "duration", nanoseconds(value)
    if isinstance(value, Decimal):
        return ("number", value) if value.is_finite() else ("plain", float("nan" if value.is_nan() else value))
    if isinstance(value, uuid.UUID):
        return "uuid", value.int
    if isinstance(value, enum.Enum):
        return "plain", value.value
    if isinstance(value, tuple):
        return "plain", list(value)
    if isinstance(value, Mapping):
        return "plain", dict(value)
    if isinstance(value, (bytearray, memoryview)):
        return "plain", bytes(value)
    return "other", f"an object of the type {kind}"


def of_numpy(value: Any) -> tuple[str, object]:
    import numpy

    if isinstance(value, numpy.ndarray):
        return "plain", list(value) if value.ndim else value[()]
    if isinstance(value, (numpy.datetime64, numpy.timedelta64)):
        if numpy.isnat(value):
            return "plain", None
        if numpy.datetime_data(value.dtype)[0] == "ns":
            return "instant" if isinstance(value, numpy.datetime64) else "duration", value.item()
        if not isinstance(value.item(), int):
            return "plain", value.item()
    elif isinstance(value, (numpy.float16, numpy.float32)):
        # The shortest decimal that means this float, which a wider float equals too.
        return "plain", float(str(value))
    elif isinstance(value, (numpy.integer, numpy.bool_)):
        return "plain", value.item()
    return "other", f"an object of the type {type(value).__name__}"
