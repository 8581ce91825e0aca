//! tieout for Python.
