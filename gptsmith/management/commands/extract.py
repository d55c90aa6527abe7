from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from builder.knowledge import formats, ingest
from builder.knowledge.problems import Unreadable, explain


class Command(BaseCommand):
    help = "Prints the text of a file as it would be indexed, with a form feed between pages."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if not file.is_file():
            raise CommandError(f"There is no file {file}")
        try:
            suffix = formats.check(file.name, file.stat().st_size)
            parts = [part for part in ingest.read(file, suffix) if part]
        except Unreadable as error:
            raise CommandError(f"{file.name}: {explain(error.problem, error.detail)}") from None
        between = "\f" if parts[0].page else "\n\n"
        self.stdout.write(between.join(part.text for part in parts))
