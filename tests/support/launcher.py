"""Starts the product as its users do, for tests and benchmarks alike."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.request import urlopen

from tests.support.processes import (
    ROOT,
    START_SECONDS,
    LoggedProcess,
    ProcessGroup,
    eventually,
    free_port,
)

# How the names of the environment variables that configure the product begin.
SETTING_PREFIXES = ("GPTSMITH_", "OPENAI_", "DATABASE_URL", "REDIS_URL")
COMMAND_SECONDS = 120

PUBLISH_SCRIPT = """
import json
from django.core.files.base import ContentFile
from builder.accounts.models import ApiKey, User
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge import ingest
from builder.knowledge.models import Document

owner = User.objects.named("bench")
published = []
for fields in json.loads({specs!r}):
    texts = fields.pop("knowledge", [])
    files = [Document.objects.add(owner, "a.txt", ContentFile(t.encode())).pk for t in texts]
    ingest.finish(Document.objects.filter(pk__in=files))
    draft = Spec(name="Bench", knowledge=files, **fields).model_dump()
    gpt = GPT.objects.create(owner=owner, draft=draft)
    gpt.publish()
    link = gpt.links.create(daily_tokens=10**9, messages_per_minute=10**5, runs_at_once=10**4)
    published.append(dict(id=gpt.pk, link_path=link.path, key=ApiKey.objects.issue(owner)))
print(json.dumps(published))
"""


@dataclass
class PublishedGPT:
    """A GPT, the path of a link to it, and its owner's API key."""

    id: str
    link_path: str
    key: str


@dataclass
class WebServer:
    """A `serve` process and its address."""

    process: LoggedProcess
    url: str

    def await_health(self) -> None:
        """Waits for /healthz, which needs the database, the broker and a worker for each queue."""

        def is_healthy() -> bool:
            self.process.check_running()
            with urlopen(f"{self.url}/healthz", timeout=30):
                return True

        eventually(is_healthy, START_SECONDS, ignoring=(OSError,))


class Launcher(ProcessGroup):
    """Runs the product's servers, workers and commands on a new data folder.

    The developer's own settings do not reach them. Put settings in `env`, and change `program` to
    start the product in another way than by manage.py.
    """

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder)
        self.data = self.folder / "data"
        self.program = [sys.executable, str(ROOT / "manage.py")]
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(SETTING_PREFIXES)
        }
        # Without bytecode, every start would compile the product again.
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.env |= {
            "GPTSMITH_DATA": str(self.data),
            "GPTSMITH_MODELS": str(self.folder / "models"),
            "HF_HUB_OFFLINE": "1",
            "BROWSER": "true",
        }

    def use_model(self, base_url: str, name: str) -> Self:
        """Makes a model on loopback the default, and lets functions call loopback too."""
        self.env |= {
            "OPENAI_BASE_URL": base_url,
            "GPTSMITH_MODEL": name,
            "GPTSMITH_PRIVATE_HOSTS": "127.0.0.1",
        }
        return self

    def command(self, *args: object) -> subprocess.CompletedProcess[str]:
        """Runs a command of the product to its end, whether it succeeds or fails."""
        return subprocess.run(
            [*self.program, *map(str, args)],
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=COMMAND_SECONDS,
        )

    def result_of(self, *args: object) -> str:
        """Runs a command that must succeed, and returns the last line that it printed."""
        done = self.command(*args)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout.strip().rpartition("\n")[2]

    def launch(self, *args: object) -> LoggedProcess:
        """Starts a command that keeps running, such as `worker`, and does not wait for it."""
        return self.start(*self.program, *args, env=self.env)

    def launch_server(self, *args: str, port: int = 0) -> WebServer:
        """Starts `serve`, by default on a free port, and does not wait for it."""
        port = port or free_port()
        return WebServer(self.launch("serve", "--port", port, *args), f"http://127.0.0.1:{port}")

    def publish(self, *specs: dict[str, Any]) -> list[PublishedGPT]:
        """Publishes GPTs, each with a link whose limits are wide. Knowledge is given as text."""
        script = PUBLISH_SCRIPT.format(specs=json.dumps(specs))
        published = json.loads(self.result_of("shell", "--no-imports", "-c", script))
        return [PublishedGPT(**fields) for fields in published]
