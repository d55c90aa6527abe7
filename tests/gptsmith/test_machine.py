"""Which machines are supported, and what is said on the others before anything is installed."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from gptsmith import machine
from gptsmith.machine import Machine
from tests.support.processes import ROOT

LINUX = Machine((3, 11), "CPython", "Linux", "x86_64", (2, 28))
MAC = Machine((3, 13), "CPython", "Darwin", "arm64", (23, 0, 0))
WINDOWS = Machine((3, 14), "CPython", "Windows", "amd64", ())


@pytest.mark.parametrize(
    ("tried", "part"),
    [
        (LINUX, ""),
        (LINUX._replace(python=(3, 15), processor="aarch64"), ""),
        (MAC, ""),
        (MAC._replace(processor="x86_64"), ""),
        (WINDOWS, ""),
        (LINUX._replace(python=(3, 10)), "Python 3.10"),
        (LINUX._replace(python=(3, 16)), "Python 3.16"),
        (LINUX._replace(build="PyPy"), "PyPy"),
        (LINUX._replace(processor="riscv64"), "Linux on riscv64"),
        (LINUX._replace(version=(2, 17)), "Linux without glibc 2.28 or newer"),
        (LINUX._replace(version=()), "Linux without glibc 2.28 or newer"),
        (LINUX._replace(system="FreeBSD"), "FreeBSD on x86_64"),
        (MAC._replace(version=(22, 6, 0)), "macOS before 14"),
        (WINDOWS._replace(processor="arm64"), "Windows on arm64"),
    ],
)
def test_the_part_of_a_machine_that_is_not_supported_is_named(tried, part):
    assert machine.unsupported_part(tried) == part


def test_the_package_and_the_manual_name_the_same_pythons():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">=3.{machine.OLDEST_PYTHON}"
    for page in ("README.md", "README.zh-CN.md", "docs/running.md"):
        text = (ROOT / page).read_text()
        assert re.search(rf"3\.{machine.OLDEST_PYTHON} (to|至) 3\.{machine.NEWEST_PYTHON}", text)


def test_only_one_package_provides_opencv():
    """Its four packages all install `cv2`, over each other."""
    pins = (ROOT / "requirements.txt").read_text()
    assert set(re.findall(r"(?m)^opencv[\w-]*", pins)) == {"opencv-python-headless"}


@pytest.fixture
def on_riscv(tmp_path):
    """Runs a command in which Python takes the processor for one that is not supported."""
    (tmp_path / "sitecustomize.py").write_text(
        "import platform; platform.machine = lambda: 'riscv'"
    )

    def run(*command, cwd=ROOT, **variables):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), machine.OVERRIDE: ""} | variables
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.processes
def test_make_says_what_is_supported_before_it_makes_an_environment(on_riscv, tmp_path):
    (tmp_path / "gptsmith").mkdir()
    for name in ("Makefile", "requirements.txt", "gptsmith/machine.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    done = on_riscv("make", "setup", f"PYTHON={sys.executable}", cwd=tmp_path)
    assert done.returncode != 0
    assert f"on riscv.\n{machine.SUPPORTED}" in done.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.processes
def test_the_build_that_pip_starts_says_so_too_unless_told_to_try_anyway(on_riscv, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    assert f"on riscv.\n{machine.SUPPORTED}" in on_riscv(*build).stderr
    assert not list(tmp_path.glob("*.whl"))
    assert on_riscv(*build, GPTSMITH_ANY_MACHINE="1").returncode == 0
    assert list(tmp_path.glob("*.whl"))


@pytest.mark.processes
def test_on_windows_make_looks_for_programs_where_venv_puts_them():
    targets = ["run", "test", "lint", "format", "messages", "pins", "wheels", "bench"]
    command = ["make", "--dry-run", "--always-make", "OS=Windows_NT", *targets]
    planned = subprocess.check_output(command, cwd=ROOT, text=True)
    assert ".venv/Scripts/python manage.py serve" in planned
    assert ".venv/bin" not in planned
