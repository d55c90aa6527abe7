"""Real servers on loopback, each in a folder of its own. A `with` block stops them."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any
from urllib.request import urlopen

import psycopg
import redis

from tests.support.launcher import Launcher
from tests.support.processes import ROOT, START_SECONDS, ProcessGroup, eventually, free_port


def _await_connection(connect: Callable[[], object]) -> None:
    refusals = (OSError, redis.RedisError, psycopg.OperationalError)
    eventually(connect, START_SECONDS, ignoring=refusals)


class Redis(ProcessGroup):
    """A Redis server that saves nothing."""

    def __init__(self) -> None:
        super().__init__()
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        self.server = self.start(
            "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""
        )
        _await_connection(redis.from_url(self.url).ping)


class TlsRedis(ProcessGroup):
    """A Redis server that speaks only TLS, with a self-signed certificate for 127.0.0.1."""

    def __init__(self) -> None:
        super().__init__()
        self.port = free_port()
        self.certificate = self.folder / "redis.crt"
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
        self.start(*serving.split(), "--save", "")
        _await_connection(redis.from_url(self.url).ping)


class PostgreSQL(ProcessGroup):
    """A PostgreSQL server. It needs `initdb` on the PATH, of a build that has pgvector."""

    def __init__(self, durable: bool = True) -> None:
        super().__init__()
        as_user: dict[str, Any] = {}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            as_user = {"user": "nobody"}
            shutil.chown(self.folder, **as_user)
        initdb = "initdb -D data -U postgres -E UTF8 --no-locale --no-sync"
        subprocess.run(initdb.split(), cwd=self.folder, check=True, capture_output=True, **as_user)
        port = free_port()
        flags = ["-h", "127.0.0.1", "-p", port, "-k", "", "-c", f"fsync={durable}"]
        self.server = self.start("postgres", "-D", "data", *flags, **as_user)
        self._url = f"postgresql://postgres@127.0.0.1:{port}"
        self._database_count = 0
        _await_connection(lambda: self._execute("SELECT 1"))

    def database(self) -> str:
        """Creates an empty database, and returns its URL."""
        self._database_count += 1
        name = f"db{self._database_count}"
        self._execute(f"CREATE DATABASE {name}")
        return f"{self._url}/{name}"

    def _execute(self, sql: str) -> object:
        with psycopg.connect(self._url, autocommit=True) as connection:
            return connection.execute(sql)

    def close(self) -> None:
        # SIGKILL would leave the server's own children behind.
        self.server.stop(signal.SIGQUIT)


class StandIn(ProcessGroup):
    """The model server of standin.py. With a `fault_seed`, some of its replies fail."""

    def __init__(self, port: int = 0, fault_seed: int | None = None) -> None:
        super().__init__()
        port = port or free_port()
        self.url = f"http://127.0.0.1:{port}"
        arguments = [port]
        if fault_seed is not None:
            arguments.append(fault_seed)
        self.start(sys.executable, "-P", ROOT / "tests/support/standin.py", *arguments)
        _await_connection(self._lists_models)

    def _lists_models(self) -> bool:
        with urlopen(f"{self.url}/v1/models"):
            return True

    def product(self, **variables: str) -> Launcher:
        """A launcher for a product that has this server's model and these settings."""
        launcher = Launcher().use_model(f"{self.url}/v1", "stand-in")
        launcher.env |= variables
        return launcher
