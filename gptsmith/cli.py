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
    # Redirected, the output would be in the locale's encoding, which may have no Chinese.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Another project's DJANGO_SETTINGS_MODULE, left in a shell, must not apply here.
    os.environ["DJANGO_SETTINGS_MODULE"] = "gptsmith.settings"
    # Django's own commands (check, makemigrations) must see the database as they find it.
    ours = find_commands(str(Path(__file__).with_name("management")))
    command = sys.argv[1] if sys.argv[1:] else "--help"
    if command in ("--version", "version"):
        return print(__version__)
    if command in ("--help", "-h", "help") and not sys.argv[2:]:
        return print(f"Commands: {', '.join(sorted(ours))}. Add --help to one for more.")
    if command in ours and not {"--help", "-h"} & set(sys.argv):
        _prepare_data_folder(command)
    return execute_from_command_line(sys.argv)


def _prepare_data_folder(command: str) -> None:
    os.umask(0o077)
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    if command != "restore":
        data_folder.in_use(settings.DATA_DIR).acquire_read()
    # A database file that is damaged is what restore is for.
    elif not database.is_postgresql():
        return
    try:
        _reach_database()
        with FileLock(settings.DATA_DIR / "migrate.lock"), database.exclusive("migrate"):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, skip_checks=True)
    except DatabaseError as error:
        sys.exit(f"Cannot use the database: {error}")


def _reach_database() -> None:
    """A pool would keep trying for a while, and then not say why it failed."""
    if database.is_postgresql():
        backend: Any = connection
        with backend.wrap_database_errors:
            backend.Database.connect(**backend.get_connection_params()).close()
