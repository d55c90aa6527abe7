"""PostgreSQL that takes whatever SQLite takes, and outlives a restart of the server."""

import json
import re
from typing import Any

import psycopg
from django.db.backends.postgresql import base, operations
from psycopg.abc import Buffer
from psycopg.types.string import StrDumperUnknown, TextLoader

NUL_ESCAPE = re.compile(r"(\\\\)|\\u0000")


class Text(StrDumperUnknown):
    """PostgreSQL has no NUL. With a stand-in, looking one up finds nothing instead of failing."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\ufffd"))


class Operations(operations.DatabaseOperations):
    def adapt_json_value(self, value: Any, encoder: Any) -> str:
        written = json.dumps(value, cls=encoder)
        if r"\u0000" not in written:
            return written
        return NUL_ESCAPE.sub(lambda match: match[1] or r"\ufffd", written)


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = Operations
    # jsonb would sort keys, and their order in a schema is the order that a model answers in.
    data_types = base.DatabaseWrapper.data_types | {"JSONField": "json", "CharField": "varchar"}

    def get_connection_params(self) -> dict[str, Any]:
        params = super().get_connection_params()
        params["context"].register_loader("json", TextLoader)
        params["context"].register_dumper(str, Text)
        return params

    def get_new_connection(self, conn_params: Any) -> Any:
        connection = super().get_new_connection(conn_params)
        if pool := self.pool:
            try:
                pool.check_connection(connection)
            except psycopg.OperationalError:
                # The others are dead too. The pool's own check would find out one by one, with
                # ever longer pauses.
                pool.putconn(connection)
                pool.drain()
                return super().get_new_connection(conn_params)
        return connection
