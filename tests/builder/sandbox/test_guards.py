import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.builder.sandbox import guards
from tests.support.processes import ROOT

pytestmark = pytest.mark.usefixtures("sandboxed")

NOBODY = 65534


def as_nobody(command):
    """In a mount namespace of its own, where Python can be reached even from root's home."""
    lines = []
    for number, needed in enumerate({Path(sys.base_prefix), ROOT}):
        if closed := [p for p in reversed(needed.parents) if not p.stat().st_mode & 1]:
            # The folder stays open across the mount that hides it.
            lines.insert(0, f"exec {number + 3}< {shlex.quote(str(needed))}")
            top, path = (shlex.quote(str(p)) for p in (closed[0], needed))
            lines.append(
                f"[ -e {top}/.hidden ] || {{ mount -t tmpfs none {top}; touch {top}/.hidden; }}"
            )
            lines.append(
                f"mkdir -p {path}; mount --no-canonicalize --bind /proc/self/fd/{number + 3} {path}"
            )
    lines.append(
        f"exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups {shlex.join(command)}"
    )
    return ["unshare", "--mount", "sh", "-ec", "\n".join(["umask 022", *lines])]


@pytest.fixture(scope="module", params=["root", "an ordinary user"])
def report(request):
    command, is_root = [sys.executable, guards.__file__], os.getuid() == 0
    if request.param == "root" and not is_root:
        pytest.skip("the tests are not running as root")
    if request.param != "root" and is_root:
        if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
            pytest.skip("root cannot make a mount namespace here")
        command = as_nobody(command)
    found = json.loads(subprocess.check_output(command, env={"PATH": os.environ["PATH"]}, cwd="/"))
    assert (found["user"] == 0) == (request.param == "root")
    return found


@pytest.mark.parametrize("name", guards.ATTEMPTS)
def test_what_plain_python_can_do_fails_in_the_sandbox(report, name):
    assert report["attempts"][name] == {"sandbox": False, "control": True, "left": False}


def test_ordinary_work_and_the_self_test_pass(report):
    assert report["attempts"]["ordinary work"]["sandbox"]
    assert not report["fault"]
