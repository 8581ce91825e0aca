"""Collects the tests of `*.tieout.yml` suites, and of the `.feature` files that are asked for."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import tieout
from tieout import _native

# As markers these tags would keep pytest from judging a test that `tieout test` judges.
RESERVED = {"filterwarnings", "parametrize", "skip", "skipif", "usefixtures", "xfail"}


class DataWarning(UserWarning):
    """A test passed with something to look at."""


def pytest_addoption(parser: pytest.Parser) -> None:
    features = "also collect the .feature files whose path ends in this pattern, such as 'data/*.feature'"
    history = "keep the results of tieout's tests in this file"
    group = parser.getgroup("tieout")
    group.addoption("--tieout-features", action="append", default=[], metavar="GLOB", help=features)
    group.addoption("--tieout-var", action="append", default=[], metavar="NAME=VALUE", help="set a variable of suites")
    group.addoption("--tieout-history", metavar="FILE", help=history)
    parser.addini("tieout_features", features, type="args")
    parser.addini("tieout_history", history)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    patterns = [*parent.config.getoption("tieout_features"), *parent.config.getini("tieout_features")]
    is_asked = file_path.suffix.lower() == ".feature" and any(map(file_path.match, patterns))
    if is_asked or file_path.name.lower().endswith((".tieout.yml", ".tieout.yaml")):
        return Suite.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    ours = [item for item in items if isinstance(item, Test)]
    used = {variable for item in ours for variable in item.variables}
    if unused := [variable for variable in config.getoption("tieout_var") if variable not in used]:
        raise pytest.UsageError(f"--tieout-var: no suite has a variable `{unused[0].partition('=')[0]}`")
    # A feature file may be both asked for and listed by its suite.
    once = set({item.origin: item for item in reversed(ours)}.values())
    items[:] = [item for item in items if not isinstance(item, Test) or item in once]


class Suite(pytest.File):
    """A suite with the feature files that it lists, or one feature file."""

    def collect(self) -> Iterator[Test]:
        try:
            listed = _native.tests({"paths": self.path})
        except tieout.Error as error:
            raise self.CollectError(str(error)) from None
        variables = [variable for variable in self.config.getoption("tieout_var") if self.has(variable)]
        for name, file, line, tags in listed:
            origin = Path(file).resolve(), line, name
            label = name if origin[0] == self.path.resolve() else f"{origin[0].name}: {name}"
            test = Test.from_parent(self, name=label, origin=origin, variables=variables)
            test.extra_keyword_matches.update(tags)
            for tag in tags:
                if tag not in RESERVED and tag[:1].isalpha() and not set(tag) & set(":( "):
                    if (marker := f"{tag}: a tag of tieout's tests") not in self.config.getini("markers"):
                        self.config.addinivalue_line("markers", marker)
                    test.add_marker(tag)
            yield test

    def has(self, variable: str) -> bool:
        """tieout refuses a variable that none of its suites has, and it is given these one at a time."""
        try:
            return bool(_native.tests({"paths": self.path, "var": variable}))
        except tieout.Error:
            return False


class Test(pytest.Item):
    """One test or scenario."""

    __test__ = False

    def __init__(self, *, origin: tuple[Path, int, str], variables: list[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.origin, self.variables = origin, variables

    def runtest(self) -> None:
        given, kept = self.config.getoption("tieout_history"), self.config.getini("tieout_history")
        history = self.config.invocation_params.dir / given if given else kept and self.config.rootpath / kept
        # History knows a test by its file's name, as `tieout test` would find it.
        path = self.path.relative_to(Path.cwd()) if self.path.is_relative_to(Path.cwd()) else self.path
        report = tieout.test(
            path, name=self.origin[2], exact=True, var=self.variables, history=history or None, no_history=not history
        )
        report.assert_passed()
        if report.verdict == "warn":
            warnings.warn_explicit(str(report), DataWarning, str(self.origin[0]), self.origin[1])

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, (tieout.Failure, tieout.Error)):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.origin[0], self.origin[1] - 1, self.origin[2]
