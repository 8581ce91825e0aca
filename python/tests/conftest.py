import sys
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root():
    return Path(__file__).parents[2]


@pytest.fixture
def example(root):
    return root / "examples/orders-legacy.csv", root / "examples/orders-migrated.parquet"


@pytest.fixture
def command():
    """The wheel's `tieout`."""
    return str(Path(sys.executable).with_name("tieout"))
