"""Text that a function keeps outside the spec, such as a whole OpenAPI document.

A function lists the names of its texts in `stored_names`. Backups and cleanup then see to them.
"""

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from builder.lib import storage
from builder.lib.ids import new_id

# The prefix and the folder are in stored data, so they serve every kind.
PREFIX = "openapi_"


def store(text: str) -> str:
    """Stores a text, and returns its name."""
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
