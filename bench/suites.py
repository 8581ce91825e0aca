"""Time `tieout test` on 500 small scenarios, and measure how close `tieout history` estimates a job's time.

Exits 0 when the scenarios take under 5 s beyond their jobs, and the median error of five estimates is within 12%.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import arguments, row, span, timed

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


def run(tieout: Path, folder: Path, *words: str) -> Any:
    return timed([tieout, *words, "--format", "json"], folder=folder).json()


def scenarios(tieout: Path, folder: Path) -> float:
    """The seconds that 500 scenarios take beyond their jobs."""
    (folder / "many.feature").write_text("Feature: many\n" + "".join(SCENARIO.format(n=n) for n in range(1, 501)))
    whole = timed([tieout, "test", "--format", "json"], folder=folder)
    tests = whole.json()["tests"]
    if [test["verdict"] for test in tests] != ["pass"] * 500:
        sys.exit("not every scenario passed")
    return whole.seconds - sum(
        float(step["seconds"]) for test in tests for step in test["steps"] if step["step"] == "run"
    )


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
    args = arguments(__doc__, None).parse_args()
    with tempfile.TemporaryDirectory() as root:
        overhead = statistics.median(scenarios(args.tieout, Path(tempfile.mkdtemp(dir=root))) for _ in range(args.runs))
        errors = [estimate_error(args.tieout, Path(tempfile.mkdtemp(dir=root))) for _ in range(5)]
    job = "500 scenarios that each write a file, run a job, and check rows, a count and a total"
    met = row(job, "", f"{span(overhead)} beyond their jobs", "5 s", met=overhead < 5)
    job, error = (
        "The estimate for 70,000 rows of a CPU-bound job, after five runs on 10,000 to 40,000",
        statistics.median(errors),
    )
    figures = f"Off by {error:.1%}, the median of five tries from {min(errors):.1%} to {max(errors):.1%}"
    row(job, "", figures, "5%, and at most 12%", met=error <= 0.05)
    return int(not met or error > 0.12)


if __name__ == "__main__":
    sys.exit(main())
