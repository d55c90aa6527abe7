"""The product as users run it: real processes on a data folder."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import httpx2
import pytest
import yaml
from django.conf import settings

from tests.support.services import ROOT, free_port

PASSWORD = "a lamp in the window"


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not on the PATH")


def eventually(look, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.03)
    return found


class App:
    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.program = [sys.executable, str(ROOT / "manage.py")]
        self.env = os.environ | {"GPTSMITH_DATA": str(self.data), "BROWSER": "true"}
        self.processes = []
        if settings.POSTGRESQL:
            self.env["DATABASE_URL"] = settings.POSTGRESQL.database()

    def use(self, model):
        self.env |= {"OPENAI_BASE_URL": model.base_url, "GPTSMITH_MODEL": "scripted"}
        self.env["GPTSMITH_PRIVATE_HOSTS"] = "127.0.0.1"
        return self

    def command(self, *args):
        line = [*self.program, *map(str, args)]
        options = {"capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(line, env=self.env, cwd=self.folder, **options)

    def spawn(self, *args, until):
        log = self.folder / f"{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*self.program, *args], env=self.env, cwd=self.folder, stdout=output, stderr=output
            )
        self.processes.append(process)
        eventually(lambda: until in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return process

    def serve(self):
        self.server = self.spawn("serve", "--port", str(self.port), until="is running at")
        eventually(lambda: self.health()["ok"])
        return self

    def health(self):
        return httpx2.get(f"{self.url}/healthz", timeout=30).json()

    @property
    def stored(self):
        """All the bytes of its data folder and its database."""
        found = []
        for path in self.data.rglob("*"):
            with suppress(IsADirectoryError, FileNotFoundError):
                found.append(path.read_bytes())
        if url := self.env.get("DATABASE_URL"):
            found.append(subprocess.check_output(["pg_dump", url]))
        return b"".join(found)

    @property
    def log(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    @property
    def setup_link(self):
        return re.findall(r"http\S+/join/\S+", self.log)[-1]

    def share(self, **spec):
        """Imports a GPT and returns its link."""
        (self.folder / "gpt.yaml").write_text(yaml.safe_dump({"format": 1, "name": "Shop"} | spec))
        done = self.command("gpt", "import", self.folder, "--owner", "builder", "--share")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])["url"]

    def close(self):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.kill()
            process.wait()


class Visitor:
    """A person with a link, over plain HTTP."""

    def __init__(self, link, **options):
        self.link = link
        self.http = httpx2.Client(base_url=link.partition("/s/")[0], timeout=40, **options)
        self.http.get(link).raise_for_status()
        self.http.headers["X-CSRFToken"] = self.http.cookies["gptsmith_csrf"]

    def send(self, text):
        reply = self.http.post(self.link, data={"text": text}).raise_for_status()
        self.page = reply.headers["HX-Push-Url"]
        self.run = re.search(r"run_\w+", reply.text)[0]

    def follow(self, until=None):
        """The stream so far, once it holds `until` or has ended."""
        received = ""
        with self.http.stream("GET", f"/runs/{self.run}/stream") as response:
            for text in response.iter_text():
                received += text
                if until and until in received:
                    break
        return received

    def answer(self, choice):
        url = re.search(r'hx-post="(/runs/\w+/steps/[^"]+)"', self.http.get(self.page).text)[1]
        self.http.post(url, data={"answer": choice}).raise_for_status()
