"""`gptsmith serve`: the site and a worker, in one process."""

import errno
import os
import socket
import sys
import threading
import time
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.urls import reverse

from builder.accounts import site_url
from builder.accounts.models import Invitation, User
from builder.lib import child_process
from builder.providers.models import Connection
from gptsmith.server import shutdown
from gptsmith.server.worker import Worker
from runs.engine import live

LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Command(BaseCommand):
    help = "Runs GPTsmith: the site and a worker."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", default=8000, type=int)
        parser.add_argument(
            "--no-worker", action="store_true", help="only the site; needs REDIS_URL"
        )

    def handle(self, *args: Any, host: str, port: int, no_worker: bool, **options: Any) -> None:
        if no_worker and not settings.REDIS_URL:
            raise CommandError("--no-worker needs REDIS_URL, or no worker could be reached.")
        listener = _listen(host, port)
        problem = live.bus().problem()
        if problem:
            raise CommandError(problem)
        self._remember_address(host, port=listener.getsockname()[1])
        Connection.objects.follow_environment()
        server = _web_server()
        # Off the main thread, uvicorn leaves signals to us.
        site = threading.Thread(target=server.run, args=([listener],), name="site", daemon=True)
        threads = [site]
        worker = None
        if not no_worker:
            worker = Worker(list(settings.QUEUES))
            threads.append(worker.thread)
        site.start()
        shutdown.run_until_stopped(
            is_healthy=lambda: all(thread.is_alive() for thread in threads),
            wind_down=lambda: _wind_down(server, site, worker),
            announce=self._welcome,
        )

    def _remember_address(self, host: str, port: int) -> None:
        """Allows requests for the address that is listened on, and notes it for links."""
        if host in LOOPBACK_FOR_WILDCARD:
            host = LOOPBACK_FOR_WILDCARD[host]
            if not settings.PUBLIC_URL:
                self.stdout.write("Set GPTSMITH_URL to the address that other computers will use.")
        if ":" in host:
            host = f"[{host}]"
        settings.ALLOWED_HOSTS.append(host)
        site_url.save_server_url(settings.PUBLIC_URL or f"http://{host}:{port}")

    def _welcome(self) -> None:
        self.stdout.write(f"GPTsmith is running at {site_url.absolute('/')} (Ctrl-C stops it)")
        self.stdout.write(f"Its data is in {settings.DATA_DIR}")
        if not User.objects.active_admins().exists():
            link = site_url.absolute(reverse("join", args=[Invitation.objects.for_first_admin()]))
            self.stdout.write(f"Create the admin account with this one-time link:\n{link}")
            if _has_screen():
                threading.Thread(
                    target=child_process.open_browser, args=(link,), name="browser", daemon=True
                ).start()


def _web_server() -> uvicorn.Server:
    config = uvicorn.Config(
        "gptsmith.asgi:application",
        lifespan="off",
        ws="none",
        log_config=None,
        # Addresses hold the secrets of links and invitations.
        access_log=False,
    )
    config.load()
    return uvicorn.Server(config)


def _wind_down(server: uvicorn.Server, site: threading.Thread, worker: Worker | None) -> None:
    """Takes no more requests, and waits for the steps in flight and the open responses."""
    server.should_exit = True
    deadline = time.monotonic() + shutdown.GRACE_SECONDS
    if worker:
        worker.finish_steps(shutdown.GRACE_SECONDS)
    if settings.REDIS_URL:
        site.join(timeout=max(deadline - time.monotonic(), 0))
    else:
        # With no other worker, an answer that is still open now has nobody to finish it.
        site.join(timeout=2)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise CommandError(
                f"Port {port} is in use. Choose another: serve --port {port + 1}, "
                f"or make run ARGS='--port {port + 1}'"
            ) from None
        raise CommandError(f"Cannot listen on {host}, port {port}: {error}") from None


def _has_screen() -> bool:
    # With no screen, webbrowser would start a text browser in the server's own terminal.
    is_configured = any(os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
    return is_configured or sys.platform in ("darwin", "win32")
