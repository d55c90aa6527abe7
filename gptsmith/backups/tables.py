"""Copies every row from one database to another, of either kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.db import connections, transaction
from django.db.models import Model

from gptsmith import environment
from gptsmith.backups import queries

STAGED_ALIAS = "staged"
BATCH_SIZE = 200


@contextmanager
def staged(path: Path) -> Iterator[str]:
    """Opens an SQLite file, made or migrated to today's tables, and gives its alias."""
    # Django fills in the defaults, and insists on an entry named "default".
    databases = {"default": {}, STAGED_ALIAS: environment.sqlite(path)}
    connections.settings[STAGED_ALIAS] = connections.configure_settings(databases)[STAGED_ALIAS]
    try:
        call_command("migrate", database=STAGED_ALIAS, verbosity=0, skip_checks=True)
        yield STAGED_ALIAS
    finally:
        connection: Any = connections[STAGED_ALIAS]
        connection.close()
        connection.close_pool()
        del connections[STAGED_ALIAS]
        del connections.settings[STAGED_ALIAS]


def copy(source: str, target: str) -> None:
    """Replaces all the rows of the target database with the source's. Both are aliases.

    Foreign keys are checked at the end, so tables may come in any order.
    """
    models = apps.get_models(include_auto_created=True)
    with transaction.atomic(source), transaction.atomic(target):
        queries.prepare_to_read(source)
        queries.prepare_to_write(target)
        queries.delete_all_rows(target, models)
        for model in models:
            _copy_rows(model, source, target)
        _copy_last_ids(source, target)


def _copy_rows(model: type[Model], source: str, target: str) -> None:
    field_names = [field.attname for field in model._meta.fields]
    rows = model._base_manager.using(source).values_list(*field_names).iterator(BATCH_SIZE)
    while batch := list(islice(rows, BATCH_SIZE)):
        queries.insert_rows(target, model, batch)


def _copy_last_ids(source: str, target: str) -> None:
    # The id of a deleted API key must not be given again: rows still name it as their maker.
    for table_name, last_id in queries.last_ids(source).items():
        if table_name != "django_migrations":
            queries.set_last_id(target, table_name, last_id)
