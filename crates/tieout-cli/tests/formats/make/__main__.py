"""Have other programs write the folders beside this one: `python make`.

pip install duckdb pyarrow polars openpyxl xlsxwriter xlwt odfpy pyorc fastavro cramjam backports.zstd
"""

import shutil
from pathlib import Path

import awkward
import features
import rich

if __name__ == "__main__":
    for module in (awkward, features, rich):
        folder = Path(__file__).parent.parent / module.__name__
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        module.write_all(folder)
