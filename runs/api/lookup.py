"""Finds the objects that a request names. One that is not there is a 404."""

from typing import TypeVar

from django.db.models import Model, QuerySet

from runs.api.errors import not_found
from runs.api.schemas import Json

ModelT = TypeVar("ModelT", bound=Model)


def find(rows: QuerySet[ModelT], pk: str, noun: str, param: str | None = None) -> ModelT:
    row = rows.filter(pk=pk).first()
    if not row:
        raise not_found(noun, pk, param)
    return row


def find_all(rows: QuerySet[ModelT], ids: list[str], noun: str, param: str) -> list[ModelT]:
    """The rows with these ids, in their order and without repeats."""
    by_id = rows.in_bulk(ids)
    for pk in ids:
        if pk not in by_id:
            raise not_found(noun, pk, param)
    return [by_id[pk] for pk in dict.fromkeys(ids)]


def find_in_list(objects: list[Json], pk: str, noun: str) -> Json:
    for candidate in objects:
        if candidate["id"] == pk:
            return candidate
    raise not_found(noun, pk)
