"""How every benchmark times a process, and prints its row of the table in docs/performance.md."""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]
# A child's peak memory starts at its parent's, so a small process stands between.
WATCH = """
import os, signal, sys, time
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ)
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.alarm(int(sys.argv[1]))
usage = os.wait4(child, 0)[2]
print("", time.perf_counter() - start, usage.ru_maxrss / 1024, file=sys.stderr)
"""


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    mib: float
    output: str

    def json(self) -> Any:
        """What it printed. Empty if that is not JSON."""
        try:
            return json.loads(self.output)
        except ValueError:
            return {}


def timed(command: Command, limit: int = 0, folder: Path | None = None) -> Run:
    """One run of a whole process, which is killed after `limit` seconds."""
    with tempfile.TemporaryFile("w+") as output:
        watch = [sys.executable, "-IS", "-c", WATCH, str(limit), *command]
        said = subprocess.run(watch, cwd=folder, stdout=output, stderr=subprocess.PIPE, check=True).stderr
        output.seek(0)
        seconds, mib = map(float, said.split()[-2:])
        return Run(seconds, mib, output.read())


def by_turns(commands: Mapping[str, Command], runs: int) -> dict[str, list[Run]]:
    """So many runs of each command. They take turns, so that a slow spell of the machine falls on all."""
    rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(runs)]
    return {name: [each[name] for each in rounds] for name in commands}


def median(runs: Iterable[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def arguments(about: str | None, data: str | None, names: Iterable[str] = ()) -> argparse.ArgumentParser:
    """The options that benchmarks share: a folder of `data`, which of `names` to run, the binary, and the runs."""
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    if data:
        parser.add_argument("data", type=lambda path: Path(path).resolve(), help=data)
    if names := list(names):
        parser.add_argument("names", nargs="*", default=names, help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--tieout", required=True, type=lambda path: Path(path).absolute(), help="the release binary")
    parser.add_argument("--runs", type=int, default=3)
    return parser


def span(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def times(ratio: float) -> str:
    """Rounded down, so that a miss never looks like its goal."""
    return f"{math.floor(ratio * 10) / 10:.1f}" if ratio < 10 else str(math.floor(ratio))


def row(job: str, beside: str, figures: str, goal: str = "", *, met: bool = True, is_right: bool = True) -> bool:
    """Prints a row, and says whether all is well with it."""
    figures, goal = figures if is_right else "**A wrong answer**", goal if met else f"{goal}: **missed**"
    print(f"| {job} | {beside} | {figures} | {goal} |", flush=True)
    return met and is_right


def versus(job: str, peer: str, theirs: float, ours: float, goal: float, *, is_right: bool = True) -> bool:
    """The row of a race between two times."""
    figures = f"{times(theirs / ours)}x: {span(ours)} against {span(theirs)}"
    return row(job, peer, figures, f"{goal}x", met=theirs >= goal * ours, is_right=is_right)
