"""The `gptsmith` command, which `manage.py` also runs."""

import io
import os
import sys
from pathlib import Path

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line, find_commands
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def main() -> None:
    # Redirected, the output would be in the locale's encoding, which may have no Chinese.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Another project's DJANGO_SETTINGS_MODULE, left in a shell, must not apply here.
    os.environ["DJANGO_SETTINGS_MODULE"] = "gptsmith.settings"
    # Django's own commands (check, makemigrations) must see the database as they find it.
    ours = find_commands(str(Path(__file__).with_name("management")))
    if len(sys.argv) > 1 and sys.argv[1] in ours:
        # A database that is damaged is what restore is for.
        _prepare_data_folder(migrate=sys.argv[1] != "restore")
    execute_from_command_line(sys.argv)


def _prepare_data_folder(migrate: bool) -> None:
    os.umask(0o077)
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    if not migrate:
        return
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
