"""The examples of docs/extending.md work, with nothing but what that page says to add.

`trials/` has the tests that use them. They run in a copy of the source that has the examples.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from builder.gpts.tool_catalog import SWITCHES
from runs.tools import registry

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/extending.md").read_text()
EXAMPLE = re.compile(
    r"```python\n# (?P<path>\S+\.py)(?:, in (?P<table>\w+))?\n(?P<code>.*?)```", re.S
)
COPIED = ["builder", "examples", "gptsmith", "runs", "static", "templates", "tests"]


def examples_under(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    return list(EXAMPLE.finditer(section))


def add(example, root):
    path = root / example["path"]
    if not example["table"]:
        assert not path.exists()
        path.write_text(example["code"])
        return
    # The line goes last in the table.
    table = re.compile(rf"^{example['table']}\b[^\n]*[\[{{(]\n.*?(?=^[\]}})])", re.M | re.S)
    text, count = table.subn(lambda found: f"{found[0]}    {example['code']}", path.read_text())
    assert count == 1
    path.write_text(text)


@pytest.mark.parametrize(
    ("heading", "line_count"),
    [
        ("Add a built-in tool", 2),
        ("Add a file format", 1),
        ("Add a function kind", 1),
        ("Add a model API", 1),
    ],
)
def test_each_is_one_file_and_its_table_lines(heading, line_count):
    examples = examples_under(heading)
    lines = [example["code"].count("\n") for example in examples if example["table"]]
    assert lines == [1] * line_count
    assert len(examples) == line_count + 1


@pytest.mark.processes
def test_the_examples_work_in_a_copy_of_the_source(tmp_path):
    for name in COPIED:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    assert len(list(EXAMPLE.finditer(PAGE))) == PAGE.count("```python")
    for example in EXAMPLE.finditer(PAGE):
        add(example, tmp_path)
    trials = sorted(map(str, (tmp_path / "tests/extending/trials").glob("try_*.py")))
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *trials],
        cwd=tmp_path,
        env=os.environ | {"TEST_DATABASE": "", "DATABASE_URL": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_switch_has_a_module():
    assert set(registry.SWITCHED) == set(SWITCHES)
