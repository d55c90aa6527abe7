"""Random ids, with a prefix that says what they are for."""

import secrets
from functools import partial

from django.db import models


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def id_field(prefix: str) -> "models.CharField[str, str]":
    """A random primary key, with the prefix that the same thing has in OpenAI's API."""
    return models.CharField(primary_key=True, max_length=40, default=partial(new_id, prefix))
