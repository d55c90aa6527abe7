from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from builder.knowledge import formats, ingest
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.problems import UnreadableFile, explain


class Command(BaseCommand):
    help = "Prints the text of a file as it would be indexed, with a form feed between pages."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--encoding", default="", choices=formats.ENCODINGS)

    def handle(self, *args: Any, file: Path, encoding: str, **options: Any) -> None:
        if not file.is_file():
            raise CommandError(f"There is no file {file}")
        try:
            suffix = formats.check(file.name, file.stat().st_size)
            parts = [part for part in ingest.read(File(file, suffix, encoding)) if part]
        except UnreadableFile as error:
            raise CommandError(f"{file.name}: {explain(error.problem, error.detail)}") from None
        between = "\f" if parts[0].page else "\n\n"
        self.stdout.write(between.join(map(_with_sheet, [None, *parts], parts)))


def _with_sheet(before: DocumentPart | None, part: DocumentPart) -> str:
    """A sheet's name is indexed with its rows, but stands in none of them."""
    sheet = part.sheet and not (before and before.sheet == part.sheet)
    return f"# {part.sheet}\n\n{part.text}" if sheet else part.text
