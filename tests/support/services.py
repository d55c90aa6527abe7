"""Real servers on loopback, each in a folder of its own, for benchmarks and tests."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.request import urlopen

import psycopg
import redis

ROOT = Path(__file__).parent.parent
OURS = ("GPTSMITH_", "OPENAI_", "DATABASE_URL", "REDIS_URL")

PUBLISH = """
import json
from django.core.files.base import ContentFile
from builder.accounts.models import ApiKey, User
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge import ingest
from builder.knowledge.models import Document
owner, made = User.objects.named("bench"), []
for given in json.loads({specs!r}):
    texts = given.pop("knowledge", [])
    files = [Document.objects.add(owner, "a.txt", ContentFile(t.encode())).pk for t in texts]
    ingest.finish(Document.objects.filter(pk__in=files))
    draft = Spec(name="Bench", knowledge=files, **given).model_dump()
    (gpt := GPT.objects.create(owner=owner, draft=draft)).publish()
    link = gpt.links.create(daily_tokens=10**9, messages_per_minute=10**5, runs_at_once=10**4)
    made.append([gpt.pk, link.path, ApiKey.objects.issue(owner)])
print(json.dumps(made))
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def until(look: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(OSError, redis.RedisError, psycopg.OperationalError):
            if look():
                return
        if time.monotonic() > deadline:
            raise TimeoutError("A server did not become ready")
        time.sleep(0.02)


class Process:
    """It can be stopped and started again."""

    def __init__(self, line: list[str], log: Path, **options: Any) -> None:
        self.line, self.log, self._options = line, log, options
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.line, stdout=log, stderr=log, **self._options)

    def stop(self, how: int = signal.SIGKILL) -> None:
        self.process.send_signal(how)
        self.process.wait()


class Scratch:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="gptsmith-scratch-"))
        self.processes: list[Process] = []

    def spawn(self, *line: object, **options: Any) -> Process:
        log = self.folder / f"{len(self.processes)}.log"
        self.processes.append(Process(list(map(str, line)), log, cwd=self.folder, **options))
        return self.processes[-1]

    @property
    def log(self) -> str:
        return "".join(process.log.read_text() for process in self.processes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *args: object) -> None:
        for process in self.processes:
            process.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Redis(Scratch):
    def __init__(self) -> None:
        super().__init__()
        self.url = f"redis://127.0.0.1:{(port := free_port())}"
        self.server = self.spawn(
            "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""
        )
        until(redis.from_url(self.url).ping)


class TlsRedis(Scratch):
    """Speaks only TLS, with a certificate for 127.0.0.1 that it has signed itself."""

    def __init__(self) -> None:
        super().__init__()
        self.port, self.certificate = free_port(), self.folder / "redis.crt"
        self.url = f"rediss://127.0.0.1:{self.port}?ssl_ca_certs={self.certificate}"
        signing = (
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout redis.key -out redis.crt "
            "-subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(signing.split(), cwd=self.folder, check=True, capture_output=True)
        serving = (
            f"redis-server --bind 127.0.0.1 --port 0 --tls-port {self.port} "
            "--tls-cert-file redis.crt --tls-key-file redis.key --tls-auth-clients no"
        )
        self.spawn(*serving.split(), "--save", "")
        until(redis.from_url(self.url).ping)


class PostgreSQL(Scratch):
    """Needs `initdb` on the PATH, of a PostgreSQL that has pgvector."""

    def __init__(self, durable: bool = True) -> None:
        super().__init__()
        # It refuses to run as root.
        who: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
        if who:
            shutil.chown(self.folder, **who)
        line = ["initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(line, cwd=self.folder, check=True, capture_output=True, **who)
        self._address = f"postgresql://postgres@127.0.0.1:{(port := free_port())}"
        flags = ["-h", "127.0.0.1", "-p", port, "-k", "", "-c", f"fsync={durable}"]
        self.server = self.spawn("postgres", "-D", "data", *flags, **who)
        self._made = 0
        until(lambda: self._run("SELECT 1"))

    def database(self, like: str = "template1") -> str:
        """The URL of a new one."""
        self._made += 1
        self._run(f"CREATE DATABASE db{self._made} TEMPLATE {like}")
        return f"{self._address}/db{self._made}"

    def _run(self, sql: str) -> object:
        with psycopg.connect(self._address, autocommit=True) as connection:
            return connection.execute(sql)

    def __exit__(self, *args: object) -> None:
        self.server.stop(signal.SIGQUIT)
        super().__exit__()


class Product(Scratch):
    """GPTsmith on a new data folder, with its model at `model_url`."""

    def __init__(self, model_url: str, **variables: str) -> None:
        super().__init__()
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(OURS)} | variables
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.env |= {
            "GPTSMITH_DATA": str(self.folder / "data"),
            "GPTSMITH_MODELS": str(self.folder / "models"),
            "GPTSMITH_MODEL": "stand-in",
            "GPTSMITH_PRIVATE_HOSTS": "127.0.0.1",
            "OPENAI_BASE_URL": f"{model_url}/v1",
            "HF_HUB_OFFLINE": "1",
            "BROWSER": "true",
        }

    def command(self, *args: object) -> str:
        """Its last line."""
        line = [sys.executable, str(ROOT / "manage.py"), *map(str, args)]
        done = subprocess.run(line, env=self.env, text=True, stdout=subprocess.PIPE, check=True)
        return done.stdout.strip().rpartition("\n")[2]

    def publish(self, *specs: dict[str, Any]) -> list[list[str]]:
        """Each GPT's id, a link with wide limits, and a key. Knowledge is given as text."""
        code = PUBLISH.format(specs=json.dumps(specs))
        return list(json.loads(self.command("shell", "--no-imports", "-c", code)))

    def launch(self, *args: object) -> Process:
        return self.spawn(sys.executable, ROOT / "manage.py", *args, env=self.env)

    def serve(self, *args: str) -> tuple[Process, str]:
        port = free_port()
        return self.launch("serve", "--port", port, *args), f"http://127.0.0.1:{port}"

    def await_health(self, url: str) -> None:
        def healthy() -> bool:
            if any(each.process.poll() for each in self.processes):
                raise RuntimeError(self.log)
            with urlopen(f"{url}/healthz"):
                return True

        until(healthy)


class StandIn(Scratch):
    def __init__(self, port: int = 0, *seed: int) -> None:
        super().__init__()
        self.url = f"http://127.0.0.1:{(port := port or free_port())}"
        self.spawn(sys.executable, "-P", ROOT / "tests/support/standin.py", port, *seed)
        until(lambda: urlopen(f"{self.url}/v1/models").close() is None)
