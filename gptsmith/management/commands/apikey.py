"""`gptsmith apikey`: makes an API key from a terminal."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from builder.accounts.models import ApiKey, User


class Command(BaseCommand):
    help = "Prints a new API key for a user, who is created if needed."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")

    def handle(self, *args: Any, user: str, **options: Any) -> None:
        try:
            self.stdout.write(ApiKey.objects.issue(User.objects.named(user)))
        except ValidationError as error:
            raise CommandError(error.messages[0]) from None
