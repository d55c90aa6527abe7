import json
import re
import socket
import stat
import subprocess
import sys
import zipfile

import httpx2
import pytest

from builder.sandbox.inside.figures import CHINESE_FONT
from gptsmith import __version__
from tests.support import sample_files
from tests.support.processes import ROOT, eventually, free_port
from tests.support.product import Visitor
from tests.support.servers import say


def test_a_first_start_is_safe_as_it_comes(app):
    browser = app.folder / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > opened\n')
    browser.chmod(0o700)
    app.env["BROWSER"] = str(browser)
    app.env.pop("DATABASE_URL", None)
    app.serve()
    opened = app.folder / "opened"
    assert eventually(lambda: opened.exists() and opened.read_text()).strip() == app.setup_link
    for name in ("signing.key", "encryption.key", "gptsmith.sqlite3"):
        assert stat.S_IMODE((app.data / name).stat().st_mode) == 0o600
    page = httpx2.get(app.setup_link)
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert "Nothing here" in httpx2.get(f"{app.url}/missing").text
    assert "GPTSMITH_URL" in httpx2.get(app.url, headers={"Host": "elsewhere.example"}).text
    with socket.create_connection(("127.0.0.1", app.port)) as raw:
        raw.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n")
        assert b" 413 " in raw.recv(100)


def test_a_busy_port_gets_one_line(app):
    with socket.create_server(("127.0.0.1", app.port)):
        done = app.command("serve", "--port", app.port)
    [line] = (done.stdout + done.stderr).splitlines()
    assert done.returncode == 1
    assert f"Port {app.port} is in use" in line


def test_a_redis_that_is_not_there_gets_one_line(app):
    app.env["REDIS_URL"] = f"redis://127.0.0.1:{free_port()}"
    [line] = app.command("serve", "--port", app.port).stderr.splitlines()
    assert "REDIS_URL" in line


@pytest.mark.parametrize(
    ("url", "cause"),
    [("mysql://x/y", "must look like"), ("postgres://me:secret@127.0.0.1:{}/db", "refused")],
)
def test_a_database_that_cannot_be_used_says_why_and_not_its_password(app, url, cause):
    app.env["DATABASE_URL"] = url.format(free_port())
    said = app.command("serve", "--port", app.port).stderr
    assert cause in said
    assert "secret" not in said
    assert "Traceback" not in said


def test_the_deployment_check_is_clean_behind_https(app):
    app.env["GPTSMITH_URL"] = "https://gpt.example.com"
    assert "no issues (0 silenced)" in app.command("check", "--deploy").stdout


def test_apikey_creates_the_user_and_stores_no_key(app):
    key = app.command("apikey", "someone").stdout.splitlines()[-1]
    assert re.fullmatch(r"sk-gs-\w{48}", key)
    assert key.encode() not in app.stored
    assert "/reset/" in app.command("resetpassword", "Someone").stdout


def test_extract_prints_pages_or_the_cause(app):
    (app.folder / "a.pdf").write_bytes(sample_files.pdf(["One", "", "Three"]))
    (app.folder / "b.pdf").write_bytes(sample_files.pdf(["One"], user_password="x"))
    assert app.command("extract", "a.pdf").stdout == "One\f\fThree\n"
    done = app.command("extract", "b.pdf")
    assert done.returncode == 1
    assert done.stdout == ""
    assert "needs a password" in done.stderr


def test_extract_names_an_encoding_that_it_had_to_guess(app):
    hours = "我们每天九点开门，周末休息。"
    (app.folder / "a.txt").write_bytes(hours.encode("gbk"))
    (app.folder / "b.txt").write_bytes(hours.encode())
    assert "Read as GB18030" in app.command("extract", "a.txt").stderr
    assert app.command("extract", "b.txt").stderr == ""


def test_an_import_with_an_unreadable_file_fails_by_name(app):
    (app.folder / "b.pdf").write_bytes(b"no PDF")
    (app.folder / "gpt.yaml").write_text("{format: 1, name: Shop, knowledge: [b.pdf]}")
    done = app.command("gpt", "import", ".", "--owner", "someone")
    assert done.returncode == 1
    assert "b.pdf: The file is damaged" in done.stderr
    assert not list(app.data.glob("files/*/*"))


def test_the_wheel_runs_by_itself_on_the_environments_model(app, model_server):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", app.folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(app.folder.glob("*.whl"))) as wheel:
        wheel.extractall(app.folder)
    assert "gptsmith = gptsmith.cli:main" in next(app.folder.glob("*/entry_points.txt")).read_text()
    assert (app.folder / CHINESE_FONT.relative_to(ROOT)).is_file()
    app.program = [sys.executable, "-c", "from gptsmith.cli import main; main()"]
    app.use(model_server).env["OPENAI_API_KEY"] = "sk-env"
    app.serve()
    model_server.will(say("From the wheel"))
    visitor = Visitor(app.share(knowledge=["gptsmith/examples/tea-companion/files/brewing.md"]))
    visitor.send("Hello")
    assert "From the wheel" in visitor.follow()
    assert visitor.http.get("/static/js/chat.js").status_code == 200
    assert model_server.requests[0].headers["authorization"] == "Bearer sk-env"


def test_gpt_check_prints_each_check_and_fails_if_one_does(app):
    reply = {"name": "reply", "kind": "reply", "text": "You said {{question}}"}
    checks = [{"ask": "Hi", "contains": "said hi"}, {"ask": "Yo", "contains": "Bye"}]
    spec = {"format": 1, "name": "Echo", "architecture": {"kind": "code", "steps": [reply]}}
    (app.folder / "gpt.yaml").write_text(json.dumps(spec | {"checks": checks}))
    made = app.command("gpt", "import", app.folder, "--owner", "builder").stdout
    done = app.command("gpt", "check", json.loads(made)["id"])
    assert done.stdout == "pass  Hi\nFAIL  Yo\n      It lacks “Bye”.\n1 of 2 checks passed\n"
    assert done.returncode == 1


def test_help_and_the_version_are_ours_and_make_no_data_folder(app):
    assert app.command("--version").stdout == f"{__version__}\n"
    listed = app.command("--help").stdout
    assert "serve" in listed
    assert "runserver" not in listed
    assert not app.data.exists()
