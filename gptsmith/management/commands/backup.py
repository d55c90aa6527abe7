"""`gptsmith backup`: writes all the data to one file."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from gptsmith.backups import create


class Command(BaseCommand):
    help = "Writes the data folder to one file. The server may be running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            create.back_up(settings.DATA_DIR, file)
        except ValidationError as error:
            raise CommandError(error.messages[0]) from None
        self.stdout.write(f"Wrote {file}, from {settings.DATA_DIR}.")
        self.stdout.write("It holds the keys to every secret, so keep it safe.")
