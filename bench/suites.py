"""Time `tieout test` on 500 small scenarios, and measure how close `tieout history` estimates a job's time.

Exits 0 when the scenarios take under 5 s beyond their jobs, and the median error of five estimates is within 12%.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SCENARIO = """
  Scenario: trade {n} is kept
    Given the file "in.csv" holds:
      | id  | status | amount |
      | {n} | open   | {n}.50 |
      | 0   | void   | 1      |
    When I run "grep -v void in.csv > out.csv"
    Then "out.csv" has these rows:
      | id  | amount |
      | {n} | {n}.5  |
    And "out.csv" has 1 row
    And the total of "amount" in "out.csv" is {n}.5
"""

# Its time is a fixed start and then all arithmetic.
JOB = """
import sys
for line in list(open(sys.argv[1]))[1:]:
    total = sum(int(line) * step % 7 for step in range(200))
"""
SUITE = "tests: [{name: job, steps: [run: {command: [PYTHON, job.py, in.csv], input: in.csv}]}]"
SIZES, NEW_SIZE = [10_000, 20_000, 40_000, 20_000, 10_000], 70_000


def run(tieout: Path, folder: Path, *words: str) -> dict[str, Any]:
    done = subprocess.run([tieout, *words, "--format", "json"], cwd=folder, stdout=subprocess.PIPE, check=True)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def scenarios(tieout: Path, folder: Path) -> float:
    """The seconds that 500 scenarios take beyond their jobs."""
    (folder / "many.feature").write_text("Feature: many\n" + "".join(SCENARIO.format(n=n) for n in range(1, 501)))
    start = time.perf_counter()
    tests = run(tieout, folder, "test")["tests"]
    elapsed = time.perf_counter() - start
    if [test["verdict"] for test in tests] != ["pass"] * 500:
        sys.exit("not every scenario passed")
    return elapsed - sum(float(step["seconds"]) for test in tests for step in test["steps"] if step["step"] == "run")


def estimate_error(tieout: Path, folder: Path) -> float:
    """By what share the estimate for a new size misses its real time, after five runs at three other sizes."""
    (folder / "job.py").write_text(JOB)
    (folder / "job.tieout.yml").write_text(SUITE.replace("PYTHON", json.dumps(sys.executable)))

    def seconds(rows: int) -> float:
        (folder / "in.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(rows)))
        return float(run(tieout, folder, "test")["tests"][0]["steps"][0]["seconds"])

    for rows in SIZES:
        seconds(rows)
    estimate = float(run(tieout, folder, "history", "--estimate", str(NEW_SIZE))["estimates"][0]["seconds"])
    return abs(estimate / seconds(NEW_SIZE) - 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tieout", type=Path, default=Path("target/release/tieout"))
    tieout = parser.parse_args().tieout.resolve()
    with tempfile.TemporaryDirectory() as root:
        overhead = statistics.median(scenarios(tieout, Path(tempfile.mkdtemp(dir=root))) for _ in range(3))
        errors = [estimate_error(tieout, Path(tempfile.mkdtemp(dir=root))) for _ in range(5)]
    print(f"500 scenarios: {overhead:.2f} s beyond their jobs")
    print(f"estimates: off by {statistics.median(errors):.1%} at the median of", *(f"{own:.1%}" for own in errors))
    return 0 if overhead < 5 and statistics.median(errors) <= 0.12 else 1


if __name__ == "__main__":
    sys.exit(main())
