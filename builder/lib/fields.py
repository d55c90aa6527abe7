"""Model fields that store the same values on SQLite and on PostgreSQL."""

import json
import re
from typing import Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

# An escaped backslash is matched too, so that a "u0000" after one is left alone.
BACKSLASH_OR_NUL = re.compile(r"\\\\|\\u0000")


class OrderedJSONField(models.JSONField):
    """A JSON field that keeps the order of its keys. Use it for all JSON in GPTsmith's models.

    Django's own is `jsonb` on PostgreSQL, which sorts keys, and their order in a schema is the
    order that a language model answers in. This one is `json`, which PostgreSQL cannot compare:
    filter on the text of a key, as in `draft__name__icontains`, or with `isnull`.
    """

    def db_type(self, connection: BaseDatabaseWrapper) -> str | None:
        if connection.vendor == "postgresql":
            return "json"
        return super().db_type(connection)

    def get_db_prep_value(
        self, value: Any, connection: BaseDatabaseWrapper, prepared: bool = False
    ) -> Any:
        if connection.vendor != "postgresql":
            return super().get_db_prep_value(value, connection, prepared)
        if not prepared:
            value = self.get_prep_value(value)
        # As text, because Django would send it as `jsonb`, whatever the column is.
        return _replace_nuls(json.dumps(value, cls=self.encoder))


def _replace_nuls(json_text: str) -> str:
    """Replaces each NUL with U+FFFD, as PostgreSQL can read no key of JSON that holds one."""
    if r"\u0000" not in json_text:
        return json_text
    return BACKSLASH_OR_NUL.sub(lambda escape: escape[0].replace("u0000", "ufffd"), json_text)
