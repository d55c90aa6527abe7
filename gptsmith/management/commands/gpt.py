import json
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.urls import reverse

from builder.accounts import address
from builder.accounts.models import User
from builder.gpts import cleanup, importing
from builder.knowledge import ingest
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Document


class Command(BaseCommand):
    help = "Works with GPTs from a terminal."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        action = actions.add_parser("import", help="import a folder or .gpt file, and publish it")
        action.add_argument("path", type=Path)
        action.add_argument("--owner", required=True, help="a user, who is created if needed")
        action.add_argument("--share", action="store_true", help="also make a link")

    def handle(self, *args: Any, path: Path, owner: str, share: bool, **options: Any) -> None:
        try:
            gpt, notes = importing.import_gpt(path, User.objects.named(owner))
        except ValidationError as error:
            raise CommandError("\n".join(error.messages)) from None
        documents = Document.objects.filter(pk__in=gpt.spec.knowledge)
        ingest.finish(documents)
        # The interpreter can use a file that has no text.
        needed = documents.exclude(pk__in=gpt.spec.interpreter_files)
        if failures := [f"{d.name}: {d.content.why}" for d in needed if d.content.failed]:
            cleanup.delete(gpt)
            raise CommandError("\n".join(failures))
        if why := vectors.finish(documents):
            self.stderr.write(f"For now, search is by keyword only. {why}")
        for note in notes:
            self.stdout.write(note)
        gpt.publish()
        page = gpt.links.create().path if share else reverse("chat", args=[gpt.pk])
        self.stdout.write(json.dumps({"id": gpt.pk, "url": address.absolute(page)}))
