"""`gptsmith resetpassword`: lets in someone who has lost their password."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from builder.accounts import site_url
from builder.accounts.models import User


class Command(BaseCommand):
    help = "Prints a one-time link with which a user chooses a new password."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")

    def handle(self, *args: Any, user: str, **options: Any) -> None:
        try:
            person = User.objects.get_by_natural_key(user)
        except User.DoesNotExist:
            names = ", ".join(User.objects.values_list("username", flat=True)[:20]) or "none"
            raise CommandError(f"There is no user {user}. The users are: {names}") from None
        self.stdout.write(site_url.absolute(person.password_reset_path()))
