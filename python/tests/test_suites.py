"""Suites from Python, and the plug-in for pytest."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tieout

SUITE = """
variables: {target: same.csv}
tests:
  - name: equal
    tags: [smoke, skip]
    steps:
      - diff: {source: source.csv, target: "${target}", key: [id]}
  - name: equal but for one cell
    tags: [skip]
    steps:
      - diff: {source: source.csv, target: other.csv, key: [id]}
"""
FEATURE = """
Feature: Copies
  Scenario: A file has its rows
    Given the file "a.csv" holds:
      | id |
      | 1  |
    Then "a.csv" has these rows:
      | id |
      | 1  |
"""


@pytest.fixture
def project(pytester):
    for name, amount in (("source", 5), ("same", 5), ("other", 6)):
        Path(f"{name}.csv").write_text(f"id,amount\n1,{amount}\n")
    Path("orders.tieout.yml").write_text(SUITE)
    Path("copies.feature").write_text(FEATURE)
    return pytester


def test_a_suite_gives_the_report_of_each_step(project):
    result = tieout.test("orders.tieout.yml")
    assert [(test.name, test.verdict) for test in result.tests] == [
        ("equal", "pass"),
        ("equal but for one cell", "fail"),
    ]
    assert result.tests[1].steps[0].report.rows.changed == 1
    assert tieout.test(tags="smoke").passed
    assert not tieout.test(tags="smoke", var={"target": "other.csv"}).passed
    assert tieout.history().kind == "history"


def test_pytest_runs_each_test_of_a_suite(project):
    result = project.runpytest("--strict-markers", "--junit-xml=junit.xml", "-W", "error")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*_ equal but for one cell _*", "*id 1: 5 -> 6*"])
    assert "5 -&gt; 6" in Path("junit.xml").read_text()
    assert not Path(".tieout").exists()


def test_pytest_chooses_by_tag_name_and_id(project):
    project.runpytest("-m", "smoke").assert_outcomes(passed=1, deselected=1)
    project.runpytest("-k", "cell").assert_outcomes(failed=1, deselected=1)
    project.runpytest("orders.tieout.yml::equal").assert_outcomes(passed=1)


def test_features_are_collected_where_asked_and_only_once(project):
    project.runpytest("--tieout-features", "*.feature").assert_outcomes(passed=2, failed=1)
    project.makeini("[pytest]\ntieout_features = copies.feature\ntieout_history = runs.db")
    project.runpytest().assert_outcomes(passed=2, failed=1)
    assert Path("runs.db").exists()
    Path("orders.tieout.yml").write_text(SUITE + "features: [copies.feature]\n")
    project.runpytest().assert_outcomes(passed=2, failed=1)
    project.runpytest("-o", "tieout_features=").assert_outcomes(passed=2, failed=1)


def test_a_variable_goes_to_the_suites_that_have_it(project):
    features = ["--tieout-features", "*.feature"]
    project.runpytest(*features, "--tieout-var", "target=other.csv").assert_outcomes(passed=1, failed=2)
    assert project.runpytest("--tieout-var", "tagret=other.csv").ret == pytest.ExitCode.USAGE_ERROR


def test_what_cannot_be_read_or_run_does_not_pass(project):
    Path("same.csv").unlink()
    project.runpytest("-m", "smoke").assert_outcomes(failed=1, deselected=1)
    Path("orders.tieout.yml").write_text("tests:\n  - nmae: typo\n")
    result = project.runpytest()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*nmae*", "*orders.tieout.yml:2*"])


def test_a_warning_is_one_of_pytest(project):
    Path("rules.yml").write_text("columns: {amount: {max: 1, severity: warn}}")
    Path("orders.tieout.yml").write_text("tests: [{name: low, steps: [check: {data: same.csv, rules: rules.yml}]}]")
    project.runpytest().assert_outcomes(passed=1, warnings=1)


def test_the_failure_of_an_assertion_shows_only_the_test_and_the_report(pytester):
    pytester.makepyfile("from tieout import *\ndef test_it():\n    assert_ties_out([{'n': 1}], [{'n': 2}])")
    result = pytester.runpytest()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E *FAIL  expected and actual differ*"])
    result.stdout.no_fnmatch_line("*report_of*")


@pytest.mark.skipif(os.name != "posix", reason="needs signals and a shell")
def test_ctrl_c_ends_the_job_and_waits_for_the_teardown():
    steps = "steps: [run: touch started && sleep 600], teardown: [run: sleep 0.5 && touch tidied]"
    Path("slow.tieout.yml").write_text(f"tests: [{{name: slow, {steps}}}]")
    code = "import signal, tieout; signal.signal(signal.SIGINT, signal.default_int_handler); tieout.test()"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as run:
        while not Path("started").exists() and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in run.communicate(timeout=60)[1]
    assert Path("tidied").exists()
