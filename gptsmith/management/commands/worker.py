"""`gptsmith worker`: a process that does background work and serves no pages."""

from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from gptsmith.server import shutdown
from gptsmith.server.worker import Worker
from runs.engine import live

ALL_QUEUES = ",".join(settings.QUEUES)


class Command(BaseCommand):
    help = "Runs one more Celery worker. Needs REDIS_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queues", default="", help=f"some of {ALL_QUEUES}; default: all")

    def handle(self, *args: Any, queues: str, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError(
                "A separate worker needs REDIS_URL. Without it, serve does the work."
            )
        problem = live.bus().problem()
        if problem:
            raise CommandError(problem)
        wanted = queues.replace(",", " ").split()
        unknown = set(wanted) - set(settings.QUEUES)
        if unknown:
            raise CommandError(f"There is no queue {min(unknown)}. Choose from {ALL_QUEUES}.")
        worker = Worker(wanted or list(settings.QUEUES))
        shutdown.run_until_stopped(
            is_healthy=worker.thread.is_alive,
            wind_down=lambda: worker.finish_steps(shutdown.GRACE_SECONDS),
            announce=lambda: self.stdout.write("The worker is running (Ctrl-C stops it)"),
        )
