"""The `gptsmith` command, which `manage.py` also runs."""

import io
import os
import sys
from pathlib import Path
from typing import Any

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line, find_commands
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from builder.lib import database
from gptsmith import __version__, data_folder


def main() -> None:
    """Runs the subcommand that the arguments name, with the data folder ready for it."""
    # Redirected, the output would be in the locale's encoding, which may have no Chinese.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Another project's DJANGO_SETTINGS_MODULE, left in a shell, must not apply here.
    os.environ["DJANGO_SETTINGS_MODULE"] = "gptsmith.settings"
    our_commands = find_commands(str(Path(__file__).with_name("management")))
    command, *arguments = sys.argv[1:] or ["--help"]
    if command in ("--version", "version"):
        print(__version__)
        return
    if command in ("--help", "-h", "help") and not arguments:
        print(f"Commands: {', '.join(sorted(our_commands))}. Add --help to one for more.")
        return
    wants_help = "--help" in arguments or "-h" in arguments
    # Django's own commands (check, makemigrations) must see the database as they find it.
    if command in our_commands and not wants_help:
        _prepare_data_folder(command)
    execute_from_command_line(sys.argv)


def _prepare_data_folder(command: str) -> None:
    """Marks the data folder as in use and migrates its database, or exits with the reason."""
    os.umask(0o077)
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    if command != "restore":
        data_folder.in_use(settings.DATA_DIR).acquire_read()
    elif not database.is_postgresql():
        # A database file that is damaged is what restore is for.
        return
    try:
        _check_connection()
        with FileLock(settings.DATA_DIR / "migrate.lock"), database.session_lock("migrate"):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, skip_checks=True)
    except DatabaseError as error:
        sys.exit(f"Cannot use the database: {error}")


def _check_connection() -> None:
    """Connects to PostgreSQL once. A pool would keep trying, and then not say why it failed."""
    if database.is_postgresql():
        backend: Any = connection
        with backend.wrap_database_errors:
            backend.Database.connect(**backend.get_connection_params()).close()
