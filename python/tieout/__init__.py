"""Proves that data arrived whole, and says why when it did not.

Each command of `tieout` is a function here, whose keyword arguments are the command's options. Data is a path, a URL
or a frame: pandas, Polars, PyArrow, DuckDB, PySpark, any other Arrow stream, or a list of dicts.

    result = tieout.diff(before, "after.parquet", key="id", abs_tol={"amount": 0.01})
    result.passed
    result.rows.changed
    result.breaks.changed.to_pandas()
"""

from . import _commands, reports
from ._commands import *
from ._errors import Error, Failure
from ._native import __version__
from ._results import Breaks, Report, Table
from ._types import Data

__all__ = ["Breaks", "Data", "Error", "Failure", "Report", "Table", "__version__", "reports"]
__all__ += _commands.__all__
