"""Adds uploaded files to a vector store, and knows a store's files by their ids in the API.

Every document of a collection is its owner's. So a file that someone else adds is copied, and stays
when they delete theirs or lose their access. The copy's key is the id that they know it by.
"""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Case, F, Q, TextField, When

from builder.knowledge import members
from builder.knowledge.models import Batch, Collection, Document, Member
from builder.knowledge.tasks import read_files
from builder.lib import jobs, storage
from runs.api.errors import ApiError
from runs.api.schemas import Json


def add(
    store: Collection, attributes_by_file: dict[Document, Json], batch: Batch | None = None
) -> None:
    """Adds files to a store, or replaces their attributes. Call it in a transaction."""
    rows = []
    try:
        for file, attributes in attributes_by_file.items():
            document = file if file.content.owner_id == store.owner_id else _copy(store, file)
            rows.append(
                Member(collection=store, document=document, attributes=attributes, batch=batch)
            )
    except ValidationError:
        raise _too_many() from None
    Member.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["collection", "document"],
        update_fields=["attributes", "batch", "cancelled"],
    )
    if store.members.count() > members.MAX_MEMBERS:
        raise _too_many()


def with_file_ids(rows: Any) -> Any:
    """Adds each member's `file_id`."""
    of_copy = When(key__startswith="file-", then=F("key"))
    return rows.annotate(file_id=Case(of_copy, default=F("document"), output_field=TextField()))


def named(file_id: str) -> Q:
    """The filter for the members that have this id. A citation has that of a copy itself."""
    if not file_id.startswith("file-"):
        return Q(pk__in=[])
    return Q(document=file_id) | Q(key=file_id)


def _copy(store: Collection, file: Document) -> Document:
    with storage.open_or_404(file.content.file.name) as data:
        copy = Document.objects.add(store.owner, file.name, data)
    kept, _outcome = members.put(store, copy, key=file.pk)
    jobs.send_on_commit(read_files)
    return kept


def _too_many() -> ApiError:
    return ApiError(f"A vector store holds at most {members.MAX_MEMBERS:,} files.", "file_ids")
