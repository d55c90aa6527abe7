import time
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from gptsmith import worker
from runs.engine import live


class Command(BaseCommand):
    help = "Runs one more Celery worker. Needs REDIS_URL."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError(
                "A separate worker needs REDIS_URL. Without it, serve does the work."
            )
        if problem := live.bus().problem():
            raise CommandError(problem)
        with worker.working():
            self.stdout.write("The worker is running (Ctrl-C stops it)")
            self.stdout.flush()
            while True:
                time.sleep(60)
