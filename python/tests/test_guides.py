"""Follows each guide, in a folder that has only the examples.

A block whose first line is a comment with a file's name is saved as that file. Any other block of Python is run. In a
`console` block each command is run, and must print the lines that follow it, where `...` stands for anything. It must end
with status 1 if they start with FAIL, and otherwise with 0.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def run(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary.md"}
    return subprocess.run([shutil.which("bash"), "-c", command], env=environment, capture_output=True, check=False)


@pytest.mark.parametrize("page", [DOCS / "python.md", *sorted(DOCS.glob("guides/*.md"))], ids=lambda page: page.name)
def test_a_guide_does_what_it_says(page, root):
    shutil.copytree(root / "examples", "examples", ignore=shutil.ignore_patterns("*.tieout.yml", "*.feature"))
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks
    for language, text in blocks:
        if named := re.match(r"# (\S+\.\w+)\n", text):
            Path(named[1]).write_text(text, "utf-8")
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], check=True)
        else:
            assert language == "console" and text.startswith("$ "), f"this block would not be run:\n{text}"
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                done = run(command)
                printed = done.stdout.decode().replace("\r\n", "\n")
                pattern = ".*".join(map(re.escape, re.split(r"^\.\.\.\n|\.\.\.$", shown, flags=re.MULTILINE)))
                assert re.search(pattern, printed, re.DOTALL), f"{command}\n{printed}{done.stderr.decode()}"
                assert done.returncode == shown.startswith("FAIL"), f"{command}\n{printed}{done.stderr.decode()}"


def test_the_guide_to_ci_runs_the_commands_of_the_workflow(root):
    commands = re.findall(r"run: (.*)", (root / "examples/github-actions.yml").read_text("utf-8"))
    guide = (DOCS / "guides/ci.md").read_text("utf-8")
    assert [command for command in commands if f"$ {command}\n" not in guide] == ['pip install "$WHEEL"']
