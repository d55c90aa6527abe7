"""What child processes inherit, and how a pool of them copes with one that fails."""

import errno
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

from builder.lib import child_environment, child_process
from builder.sandbox import folder
from tests.support.processes import ROOT, eventually
from tests.support.servers import Reply

pytestmark = pytest.mark.processes

PARSERS = [
    "builder.knowledge.reader_process",
    "builder.knowledge.render_process",
    "builder.functions.argument_process",
    "runs.chat.typesetter",
]
FETCH = "builder.providers.builtin.fetch"
MODULES = [*PARSERS, FETCH, "builder.providers.builtin.llama"]
SECRETS = """
DATABASE_URL REDIS_URL PGPASSWORD POSTGRES_PASSWORD AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
OPENAI_API_KEY HF_TOKEN GPTSMITH_DATA ANYTHING_ELSE
"""


@pytest.fixture
def secrets(monkeypatch):
    for name in SECRETS.split():
        monkeypatch.setenv(name, "hunter2")


def inherited(module):
    with closing(child_process.ChildProcess(module)) as running:
        return eventually(Path(f"/proc/{running.process.pid}/environ").read_text)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("module", MODULES)
def test_a_child_gets_the_locale_and_the_temporary_folder_and_no_secret(
    secrets, module, monkeypatch, tmp_path
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("https_proxy", "http://me:proxy-password@127.0.0.1:1")
    found = inherited(module)
    assert f"TMPDIR={tmp_path}" in found
    assert "LC_ALL=C.UTF-8" in found
    assert "hunter2" not in found
    assert "DJANGO_SETTINGS_MODULE" not in found
    assert ("proxy-password" in found) == (module == FETCH)


def test_no_child_reads_the_settings_or_a_dotenv_file(tmp_path):
    (tmp_path / ".env").write_text("DATABASE_URL=hunter2")
    readers = (ROOT / "builder/knowledge/readers").glob("[a-z]*.py")
    modules = [*MODULES, *(f"builder.knowledge.readers.{path.stem}" for path in readers)]
    code = (
        f"import json, os, sys, {', '.join(modules)}\n"
        "print(json.dumps([*sys.modules, *os.environ.values()]))"
    )
    environment = child_environment.environment() | {"PYTHONPATH": str(ROOT)}
    seen = json.loads(
        subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=tmp_path)
    )
    assert set(modules) <= set(seen)
    assert not {"gptsmith.settings", "hunter2"} & set(seen)


def test_a_download_goes_through_the_proxy(api, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    for name, value in {"HF_ENDPOINT": api.url, "http_proxy": api.url, "HF_HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    # Only a proxy is asked for a whole address.
    headers = {"ETag": "e", "X-Repo-Commit": "0" * 40, "Content-Length": "4"}
    api.routes[f"{api.url}/a/b/resolve/main/m.gguf"] = Reply(b"GGUF", 200, headers)
    order = {"repo": "a/b", "files": ["m.gguf"], "target": str(tmp_path / "m.gguf")}
    with closing(child_process.ChildProcess(FETCH, order)) as fetching:
        assert not [message for message in fetching if "problem" in message]
    assert (tmp_path / "m.gguf").read_bytes() == b"GGUF"


def test_the_browser_and_other_programs_get_no_secret(secrets, monkeypatch, tmp_path):
    for name in ("browser", "rm"):
        (tmp_path / name).write_text(f"#!/bin/sh\nenv > {tmp_path / name}.seen\n")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("BROWSER", "browser")
    child_process.open_browser("http://127.0.0.1/")
    folder.remove(tmp_path / "sandbox")
    browser, rm = ((tmp_path / f"{name}.seen").read_text() for name in ("browser", "rm"))
    assert "BROWSER=browser" in browser
    assert "PATH=" in rm
    assert "hunter2" not in browser + rm


def test_a_pool_keeps_its_child_and_replaces_one_that_died(monkeypatch):
    started, start = [], child_process.ChildProcess
    monkeypatch.setattr(
        child_process, "ChildProcess", lambda name: started.append(start(name)) or started[-1]
    )
    pool, order = child_process.ChildPool("runs.chat.typesetter"), {"pieces": []}
    assert pool.ask(order) == {"done": []}
    assert pool.ask(order) == {"done": []}
    assert len(started) == 1
    for _ in range(child_process.POOL_SIZE + 1):
        assert pool.ask({"crashes": True}) is None
    assert pool.ask(order) == {"done": []}
    started[-1].process.kill()
    started[-1].process.wait()
    assert pool.ask(order) == {"done": []}
    started[-1].close()


def test_the_pipe_that_a_child_waits_on_is_not_its_standard_input():
    """Windows would hold up a library that looks at the standard input, as numpy does to load."""
    code = """
import os, stat
from builder.lib.child_process import connect_to_parent
orders, send = connect_to_parent()
import numpy
send(is_pipe=stat.S_ISFIFO(os.fstat(0).st_mode))
send(order=next(orders))
next(orders)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, **pipes) as child:
        assert json.loads(child.stdout.readline()) == {"is_pipe": False}
        child.stdin.write(b'{"n": 1}\n')
        child.stdin.flush()
        assert json.loads(child.stdout.readline()) == {"order": {"n": 1}}
        child.stdin.close()
        assert child.wait(10) == 1


def test_an_order_for_a_dead_child_is_dropped_whatever_the_system_calls_that():
    with closing(child_process.ChildProcess("runs.chat.typesetter")) as child:
        child.process.kill()
        child.process.stdin.close()
        invalid = OSError(errno.EINVAL, "Invalid argument")
        child.process.stdin = Mock(**{"flush.side_effect": invalid, "close.side_effect": invalid})
        child.tell({"pieces": []})
        assert not any(child)
