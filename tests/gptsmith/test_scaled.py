"""Real PostgreSQL, Redis, S3 and nginx, a real full disk, and the chaos run."""

import os
import re
import signal
import sqlite3
import ssl
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import boto3
import httpx2
import pytest
from botocore.exceptions import BotoCoreError, ClientError

from tests.support import sample_files, services
from tests.support.processes import ROOT, ProcessGroup, eventually, free_port
from tests.support.product import Visitor, needs
from tests.support.releases import RELEASES, opens_whole
from tests.support.servers import call, say

pytestmark = pytest.mark.slow


@pytest.fixture
def s3():
    """The environment that names a new bucket, and a function that lists it."""
    needs("weed")
    names = ("master", "volume", "filer", "s3")
    ports = {f"{name}.port{kind}": free_port() for name in names for kind in ("", ".grpc")}
    flags = [f"-{name}={port}" for name, port in ports.items()]
    flags += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    flags += ["-master.volumeSizeLimitMB=16", "-s3.port.iceberg=0"]
    env = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test secret"}
    url = f"http://127.0.0.1:{ports['s3.port']}"
    client = boto3.client(
        "s3", "us-east-1", endpoint_url=url, **{k.lower(): v for k, v in env.items()}
    )

    def is_ready():
        assert server.processes[0].popen.poll() is None, server.log
        with suppress(BotoCoreError, ClientError):
            return client.create_bucket(Bucket="files")

    with ProcessGroup() as server:
        server.start("weed", "server", "-dir=.", "-s3", *flags, env=os.environ | env)
        eventually(is_ready, 90)
        yield (
            env | {"AWS_ENDPOINT_URL": url, "GPTSMITH_S3_BUCKET": "files/ours"},
            lambda: [o["Key"] for o in client.list_objects_v2(Bucket="files").get("Contents", [])],
        )


def held_in(backup):
    """Every file, and every row but those of migrations."""
    with zipfile.ZipFile(backup) as archive:
        archive.extractall(folder := backup.with_suffix(""))
        names = set(archive.namelist()) - {"backup.json", "gptsmith.sqlite3"}
        found = {name: archive.read(name) for name in names}
    with closing(sqlite3.connect(folder / "gptsmith.sqlite3")) as database:
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            if not name.startswith(("knowledge_terms", "django_migrations", "sqlite_")):
                found[name] = sorted(database.execute(f"SELECT * FROM {name}"), key=repr)
    return found


def test_a_backup_moves_to_postgresql_and_s3_and_back_with_nothing_lost(
    app, model_server, postgresql, s3
):
    app.use(model_server).env.pop("DATABASE_URL", None)
    assert app.command("restore", RELEASES[-1]).returncode == 0
    assert app.command("backup", "before.zip").returncode == 0
    app.data = app.folder / "scaled"
    app.env |= s3[0] | {"DATABASE_URL": postgresql.database(), "GPTSMITH_DATA": str(app.data)}
    assert app.command("restore", "before.zip").stderr == ""
    assert "--overwrite" in app.command("restore", "before.zip").stderr
    assert app.command("backup", "after.zip").stderr == ""
    assert held_in(app.folder / "after.zip") == held_in(app.folder / "before.zip")
    opens_whole(app.serve(), model_server)
    assert "Stop it first" in app.command("restore", "before.zip", "--overwrite").stderr

    (app.folder / "a.pdf").write_bytes(sample_files.pdf(["Lamps are blue"]))
    visitor = Visitor(app.share(knowledge=["a.pdf"], open_files=True))
    model_server.will(call("search_knowledge", query="lamps"), say("Blue [1]"))
    visitor.send("Colour?")
    source = re.search(r"/sources/\d+", visitor.follow())[0]
    assert visitor.http.get(f"{source}/page").headers["Content-Type"] == "image/webp"
    assert visitor.http.get(f"{source}/file").content == (app.folder / "a.pdf").read_bytes()
    assert any(name.startswith("ours/knowledge/") for name in s3[1]())
    assert not (app.data / "files").exists()


def test_healthz_follows_the_database_the_broker_and_each_queue(app, postgresql, redis_server):
    app.env |= {"DATABASE_URL": postgresql.database(), "REDIS_URL": redis_server.url}
    app.spawn("serve", "--port", str(app.port), "--no-worker", until="is running at")
    app.spawn("worker", "--queues", "chats,checks", until="is running")
    eventually(lambda: app.health()["workers"] == {"chats": True, "ingest": False, "checks": True})
    assert httpx2.get(f"{app.url}/healthz").status_code == 503
    ingest = app.spawn("worker", "--queues", "ingest", until="is running")
    for name, server in (("database", postgresql.server), ("broker", redis_server.server)):
        eventually(lambda: app.health()["ok"])
        server.stop(signal.SIGINT)
        assert not app.health()[name]
        server.start()
    eventually(lambda: app.health()["ok"])
    ingest.kill()
    eventually(lambda: not app.health()["workers"]["ingest"])
    # A task that was running as its database went has rightly logged a traceback.
    app.close()
    for log in app.folder.glob("*.log"):
        log.unlink()


def test_a_links_limits_hold_across_processes(postgresql, redis_url):
    urls = {"DATABASE_URL": postgresql.database(), "REDIS_URL": redis_url}
    with services.StandIn() as model, model.product(**urls) as product:
        servers = [product.launch_server() for _ in range(2)]
        for server in servers:
            server.await_health()
        sites = [server.url for server in servers]
        busy, poor = (gpt.link_path for gpt in product.publish({}, {}))
        limit = "Link.objects.filter(token={!r}).update({})".format
        lines = [limit(busy[3:], "runs_at_once=3"), limit(poor[3:], "daily_tokens=1000")]
        product.result_of("shell", "-c", "\n".join(lines))

        def is_answered(link):
            visitor = Visitor(link)
            with suppress(httpx2.HTTPStatusError):
                visitor.send("tokens=300")
                return "w299" in visitor.follow()

        with ThreadPoolExecutor(12) as pool:
            assert list(pool.map(is_answered, [s + busy for s in sites] * 6)).count(True) == 3
            # Each holds a little over 500 tokens until it is done.
            assert list(pool.map(is_answered, [s + poor for s in sites] * 6)).count(True) == 2


def test_the_nginx_example_streams_over_https_and_takes_large_files(app, model_server):
    needs("nginx", "openssl")
    port = free_port()
    app.use(model_server).env["GPTSMITH_URL"] = f"https://localhost:{port}"
    with ProcessGroup() as proxy:
        proxy.folder.chmod(0o755)
        site = (ROOT / "docs/nginx.conf").read_text().replace("/etc/ssl", str(proxy.folder))
        site = site.replace(":8000", f":{app.port}").replace(" 443", f" 127.0.0.1:{port}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (proxy.folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid pid; events {{}} http {{{paths}\n{site}}}"
        )
        line = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext"
        line += " subjectAltName=DNS:localhost -keyout gpt.example.com.key -out gpt.example.com.crt"
        subprocess.run(line.split(), cwd=proxy.folder, check=True, capture_output=True)
        proxy.start("nginx", "-p", proxy.folder, "-c", "nginx.conf", "-e", "stderr")
        trust = ssl.create_default_context(cafile=proxy.folder / "gpt.example.com.crt")
        origin = {"Origin": app.env["GPTSMITH_URL"]}
        visitor = Visitor(app.serve().share(), verify=trust, headers=origin)
        model_server.will(say("First ", rest := threading.Event(), "last"))
        visitor.send("Hello")
        assert "last" not in visitor.follow(until="First")
        rest.set()
        assert "First last" in visitor.follow()
        key = {"Authorization": f"Bearer {app.command('apikey', 'a').stdout.strip()}"}
        upload = {"files": {"file": ("a.bin", bytes(3 * 2**20))}, "data": {"purpose": "assistants"}}
        assert visitor.http.post("/v1/files", headers=key, **upload).json()["bytes"] == 3 * 2**20


def test_a_full_disk_fails_an_upload_and_a_run_clearly_and_corrupts_nothing(app, model_server):
    app.use(model_server).env.pop("DATABASE_URL", None)
    app.data.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", app.data]).returncode:
        pytest.skip("a small disk cannot be mounted")
    try:
        visitor, filler = Visitor(app.serve().share()), app.data / "filler"
        key = {"Authorization": f"Bearer {app.command('apikey', 'a').stdout.strip()}"}
        model_server.will(say("Long ", rest := threading.Event(), "word " * 500_000), say("Back"))
        visitor.send("Hello")
        visitor.follow(until="Long")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(40 * 2**20))
        rest.set()
        assert "disk is full" in visitor.follow().rpartition("<article")[2]
        upload = {"files": {"file": ("a.txt", b"lamp")}, "data": {"purpose": "assistants"}}
        for reply in (
            visitor.http.post("/v1/files", headers=key, **upload),
            visitor.http.post(visitor.link, data={"text": "More"}),
        ):
            assert reply.status_code == 507
            assert "disk is full" in reply.text
        filler.unlink()
        visitor.send("Again")
        assert "Back" in visitor.follow()
        assert not list(app.data.glob("files/knowledge/*"))
        with closing(sqlite3.connect(app.data / "gptsmith.sqlite3")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    finally:
        app.close()
        subprocess.run(["umount", "-l", app.data], check=True)


@pytest.mark.parametrize("options", [[], ["--default"]], ids=["scaled", "default"])
def test_a_short_chaos_run_loses_and_repeats_nothing(options):
    needs(*[] if options else ["initdb", "redis-server"])
    line = [sys.executable, "-m", "bench.chaos", "--runs", "40", "--rounds", "1", "--log", *options]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "order-" not in done.stdout
