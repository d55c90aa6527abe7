"""Django's PostgreSQL backend, made to take the text that SQLite takes and to outlive a restart.

Other apps' fields get the columns that Django gives them. For GPTsmith's JSON columns, see
`OrderedJSONField`.
"""

from typing import Any

import psycopg
from django.apps import apps
from django.db.backends.postgresql import base
from psycopg.abc import Buffer
from psycopg.types.string import StrDumperUnknown, TextLoader

OWN_PACKAGES = ("gptsmith", "builder", "runs")


def is_own_app(label: str) -> bool:
    """Whether the app with this label is part of GPTsmith."""
    config = apps.app_configs.get(label)
    return config is not None and config.name.partition(".")[0] in OWN_PACKAGES


def char_column_type(field_attributes: dict[str, Any]) -> str:
    """The column type of a CharField: in GPTsmith's own tables it has no limit, as on SQLite.

    The app decides, and not a field class, because `User` inherits its fields from Django.
    """
    # A field in an expression, such as `Cast`, belongs to no model.
    model = field_attributes.get("model")
    if model and is_own_app(model._meta.app_label):
        return "varchar"
    django_column_type: Any = base.DatabaseWrapper.data_types["CharField"]
    return str(django_column_type(field_attributes))


class NulReplacingDumper(StrDumperUnknown):
    """Sends each NUL in a string as U+FFFD, because PostgreSQL's text cannot hold one.

    So looking one up finds nothing instead of failing. This is done for the connection, and not
    by a field, so that it covers plain SQL too.
    """

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\ufffd"))


class DatabaseWrapper(base.DatabaseWrapper):
    """A connection to PostgreSQL, which is checked as it is taken from the pool."""

    # django-stubs has not caught up with Django, where a type may be a function.
    data_types: dict[str, Any] = base.DatabaseWrapper.data_types | {"CharField": char_column_type}

    def get_connection_params(self) -> dict[str, Any]:
        params = super().get_connection_params()
        # JSON fields parse the text themselves. Django arranges that only for `jsonb`.
        params["context"].register_loader("json", TextLoader)
        params["context"].register_dumper(str, NulReplacingDumper)
        return params

    def get_new_connection(self, conn_params: Any) -> Any:
        connection = super().get_new_connection(conn_params)
        pool = self.pool
        if not pool:
            return connection
        try:
            pool.check_connection(connection)
        except psycopg.OperationalError:
            # The server has restarted, so the other connections are dead too. The pool's own
            # check would find that out one by one, with ever longer pauses.
            pool.putconn(connection)
            pool.drain()
            return super().get_new_connection(conn_params)
        return connection
