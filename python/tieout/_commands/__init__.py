# Written by python/generate.py. Do not edit.
from ._assert_ties_out import assert_ties_out
from ._check import check
from ._dedupe import dedupe
from ._diff import diff
from ._generate import generate
from ._manifest_verify import manifest_verify
from ._manifest_write import manifest_write
from ._profile import profile
from ._sql import sql
from ._totals import totals

__all__ = [
    "assert_ties_out",
    "check",
    "dedupe",
    "diff",
    "generate",
    "manifest_verify",
    "manifest_write",
    "profile",
    "sql",
    "totals",
]
