"""`gptsmith restore`: puts a backup in place."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from gptsmith.backups import restore


class Command(BaseCommand):
    help = "Puts a backup in the data folder. Stop the server first."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--overwrite", action="store_true", help="replace the data it has")

    def handle(self, *args: Any, file: Path, overwrite: bool, **options: Any) -> None:
        try:
            restore.restore(settings.DATA_DIR, file, overwrite)
        except ValidationError as error:
            raise CommandError(error.messages[0]) from None
        self.stdout.write(f"Restored {file}")
