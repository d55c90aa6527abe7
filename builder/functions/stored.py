"""The text of a document. A spec holds only the operations that were chosen from it."""

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from builder.lib import storage
from builder.lib.ids import new_id

PREFIX = "openapi_"


def store(text: str) -> str:
    name = new_id(PREFIX)
    storage.save(path(name), ContentFile(text.encode()))
    return name


def load(name: str) -> str:
    with default_storage.open(path(name)) as file:
        return bytes(file.read()).decode()


def delete(name: str) -> None:
    default_storage.delete(path(name))


def path(name: str) -> str:
    return f"openapi/{name}.txt"
