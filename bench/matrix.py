"""Time every command on every table of shapes.py, at 1,000 rows, the usual size and ten times that, beside its peer.

Both are whole processes, and must give the same answer. Exits 0 when tieout is right, is never the slower, and nowhere
takes over 15 times as long on ten times the rows. No other program samples for coverage, so `sample` has a profile
beside it for scale, and may be the slower.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
from measure import Command, Run, arguments, row, span, timed, times
from peers import COUNTS
from shape_peers import QUERY
from shapes import SHAPES, Shape, planted, write

GROWTH = 15
SIZES: dict[str, Callable[[Shape], int]] = {
    "small": lambda _: 1000,
    "usual": lambda shape: shape.rows,
    "large": lambda shape: 10 * shape.rows,
}
# Each command's arguments, the peer's ways to do its job, and the answer in its report.
COMMANDS: dict[str, tuple[list[str], list[str], Callable[[Any], list[int]]]] = {
    "diff": (["{source}", "{target}"], ["join", "hash"], lambda report: [report["rows"][name] for name in COUNTS]),
    "totals": (["{source}", "{target}", "--by", "status"], ["totals"], lambda report: [report["groups"]["changed"]]),
    "check": (["{source}", "{rules}"], ["check"], lambda report: [sum(one["failed_rows"] for one in report["checks"])]),
    "profile": (["{source}"], ["summarize"], lambda report: [report["row_count"]]),
    "sql": (
        [QUERY, "--table", "s={source}"],
        ["query"],
        lambda report: [sum(int(row[1]) + int(row[3]) for row in report["rows"])],
    ),
    "dedupe": (["{source}", "--out", "{out}.parquet"], ["dedupe"], lambda report: [report["rows_written"]]),
    "sample": (["{source}", "--out", "{out}"], ["summarize"], lambda report: [report["sampled"][0]["rows_read"]]),
    "manifest": (["write", "{source}", "{out}.json"], [], lambda report: [report["bytes"]]),
}
DIFF_PEERS = {"skewed-keys": ["repeated-keys"], "tolerance": ["tolerant"], "no-key": ["multiset"]}


def best(command: Command, runs: int, out: Path) -> Run:
    """The quickest of so many runs; of one, if it takes over 3 s. Past a minute it has no output."""
    done: list[Run] = []
    while len(done) < runs and not any(run.seconds > 3 for run in done):
        shutil.rmtree(out, ignore_errors=True)
        done.append(timed(command, limit=60))
    return min(done)


def answer_of(command: str, run: Run) -> list[int] | None:
    try:
        return COMMANDS[command][2](run.json())
    except KeyError:
        return None


def race(args: argparse.Namespace, name: str, command: str, rows: int, out: Path) -> tuple[float, float, bool]:
    """tieout's seconds, its fastest peer's, and whether it was right."""
    shape, (words, jobs, _) = SHAPES[name], COMMANDS[command]
    folder = args.data / f"{'parquet' if shape.diff is not None else name}-{rows}"
    source, target = write(duckdb.connect(), shape, rows, folder)
    # tieout runs first, so it alone would wait for the disk.
    subprocess.run(["find", folder, "-type", "f", "-exec", "cat", "{}", "+"], stdout=subprocess.DEVNULL, check=True)
    words = [word.format(source=source, target=target, rules=folder / "rules.yml", out=out) for word in words]
    if command == "sample" and name == "2000-columns":
        # Its columns make two million pairs.
        words += ["--strength", "1"]
    answers = []
    if command == "diff":
        words, jobs = [*words, *(("--key", "id") if shape.diff is None else shape.diff)], DIFF_PEERS.get(name, jobs)
        changed, lost = planted(rows)
        answers.append([0, changed + lost, changed] if name == "no-key" else [changed, lost, 0])
    ours = best([args.tieout, command, *words, "--format", "json"], args.runs, out)

    sides = [f"{side}/*.{shape.extension}" if shape.rows_a_file else str(side) for side in (source, target)]
    peer = [sys.executable, str(Path(__file__).with_name("shape_peers.py"))]
    runs = [best([*peer, job, *sides, f"{out}.parquet"], args.runs, out) for job in jobs]
    answers += [run.json() for run in runs if run.output]
    if command == "manifest":
        files = sorted(source.iterdir()) if shape.rows_a_file else [source]
        # A manifest also counts records, which in Parquet costs nothing.
        lines = "" if shape.extension == "parquet" else ' && gzip -cdf "$@" | wc -l'
        runs = [best(["sh", "-c", f'sha256sum "$@"{lines}', "sh", *files], args.runs, out)]
        answers.append([sum(file.stat().st_size for file in files)])
    is_right = bool(answers) and all(answer_of(command, ours) == other for other in answers)
    return ours.seconds, min((run.seconds for run in runs if run.output), default=60), is_right


def main() -> int:
    parser = arguments(__doc__, "a folder that keeps the tables, about 9 GB", [*SHAPES, *COMMANDS, *SIZES])
    args, met = parser.parse_intermixed_args(), True

    def chosen(known: dict) -> list[str]:
        return [name for name in known if name in args.names] or list(known)

    for name in chosen(SHAPES):
        cells, growth, is_quickest, is_right = [], 0.0, True, True
        for command in (one for one in chosen(COMMANDS) if SHAPES[name].diff is None or one == "diff"):
            seconds, ratios = {}, []
            for size in chosen(SIZES):
                with tempfile.TemporaryDirectory() as scratch:
                    ours, peer, agrees = race(args, name, command, SIZES[size](SHAPES[name]), Path(scratch, "out"))
                print(name, command, size, span(ours), span(peer), *["wrong"] * (not agrees), file=sys.stderr)
                is_behind = ours > peer and command != "sample"
                ratios.append(f"**{times(peer / ours)}**" if is_behind else times(peer / ours))
                seconds[size], is_quickest, is_right = ours, is_quickest and not is_behind, is_right and agrees
            growth = max(growth, seconds.get("large", 0) / seconds.get("usual", float("inf")))
            cells.append(f"`{command}` {'/'.join(ratios)}")
        if cells:
            job, figures = f"{name}, {SHAPES[name].rows:,} rows", f"{', '.join(cells)}; grows {growth:.1f} times"
            is_met = is_quickest and growth <= GROWTH
            met &= row(job, "DuckDB", figures, f"1x, {GROWTH} times", met=is_met, is_right=is_right)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
