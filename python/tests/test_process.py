"""Threads, signals, and the wheel's command."""

import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
import tieout

posix = pytest.mark.skipif(os.name != "posix", reason="needs named pipes and signals")

ENDLESS_QUERY = """
numbers = [{"n": n} for n in range(10_000)]
signal.setitimer(signal.ITIMER_REAL, 0.5)
tieout.sql("select sum(a.n * b.n % (c.n + 1)) from t a, t b, t c", table={"t": numbers})
"""
ENDLESS_STREAM = """
import duckdb
rows = duckdb.sql("select 1::tinyint as n from range(1e15::bigint) where hash(range) % 4 = 0")
signal.setitimer(signal.ITIMER_REAL, 0.5)
tieout.profile(rows)
"""


@posix
def test_other_threads_run_meanwhile():
    os.mkfifo("pipe.csv")
    # The diff cannot end before this thread has written, nor this thread write before the diff has begun.
    code = """
import threading, tieout
def write():
    with open("pipe.csv", "w") as pipe:
        pipe.write("n\\n1\\n")
threading.Thread(target=write).start()
tieout.assert_ties_out("pipe.csv", [{"n": 1}])
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_threads_may_call_at_once():
    def only_in_target(rows):
        return tieout.diff([{"n": 0}], [{"n": n} for n in range(rows)]).rows.only_in_target

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(only_in_target, range(1, 65))) == list(range(64))


@posix
@pytest.mark.parametrize("work", [ENDLESS_QUERY, ENDLESS_STREAM], ids=["query", "stream"])
def test_ctrl_c_stops_the_work_and_leaves_tieout_usable(work):
    code = f"""
import os, signal, tieout
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
try:{textwrap.indent(work, "    ")}
except KeyboardInterrupt:
    print(tieout.diff([{{"n": 1}}], [{{"n": 1}}]).verdict)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60) == "pass\n"


@posix
def test_ctrl_c_ends_the_command(command, example):
    os.mkfifo("pipe.csv")
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    run = subprocess.Popen([command, "diff", example[0], "pipe.csv"], preexec_fn=restore)  # noqa: PLW1509
    with run, open("pipe.csv", "w"):
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == -signal.SIGINT


def test_the_command_has_the_three_exit_statuses(command, example):
    def status(*words):
        return subprocess.run([command, *words], capture_output=True, check=False).returncode

    assert [status("diff", example[0], other) for other in (*example, "absent.csv")] == [0, 1, 2]
    assert status("--no-such-option") == 2
    version = subprocess.check_output([sys.executable, "-m", "tieout", "--version"], text=True)
    assert version == f"tieout {tieout.__version__}\n"
