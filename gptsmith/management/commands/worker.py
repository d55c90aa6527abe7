from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from gptsmith.server import shutdown
from gptsmith.server.worker import Worker
from runs.engine import live

EVERY = ",".join(settings.QUEUES)


class Command(BaseCommand):
    help = "Runs one more Celery worker. Needs REDIS_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queues", default="", help=f"some of {EVERY}; default: all")

    def handle(self, *args: Any, queues: str, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError(
                "A separate worker needs REDIS_URL. Without it, serve does the work."
            )
        if problem := live.bus().problem():
            raise CommandError(problem)
        if unknown := set(wanted := queues.replace(",", " ").split()) - set(settings.QUEUES):
            raise CommandError(f"There is no queue {min(unknown)}. Choose from {EVERY}.")
        worker = Worker(wanted or list(settings.QUEUES))
        shutdown.live(
            worker.thread.is_alive,
            lambda: worker.finish_steps(shutdown.GRACE_SECONDS),
            lambda: self.stdout.write("The worker is running (Ctrl-C stops it)"),
        )
