"""Files and vector stores, as OpenAI's API shows them."""

from typing import Any, Literal, get_args

from django.db.models import Count, Sum

from builder.knowledge import captions, identity, titles
from builder.knowledge.models import Batch, Collection, Document
from builder.knowledge.search import Hit
from runs.api.schemas import Json, unix_time
from runs.engine.models import Attachment

TOOL_OUTPUT_PURPOSE = "assistants_output"
FileStatus = Literal["in_progress", "completed", "failed", "cancelled"]


def file_object(file: Document | Attachment) -> Json:
    common_fields = {
        "id": file.pk,
        "object": "file",
        "filename": file.name,
        "created_at": unix_time(file.created_at),
        "status": "processed",
    }
    if isinstance(file, Attachment):
        return common_fields | {"bytes": file.size, "purpose": TOOL_OUTPUT_PURPOSE}
    return common_fields | {
        "bytes": file.content.size,
        "purpose": file.purpose or "assistants",
        "expires_at": unix_time(file.expires_at),
    }


def store_object(store: Collection) -> Json:
    counts = _file_counts(store.members.all())
    expiry = {"anchor": "last_active_at", "days": store.idle_days}
    return {
        "id": store.pk,
        "object": "vector_store",
        "name": store.name,
        "description": store.description or None,
        "metadata": store.metadata,
        "status": "expired" if store.expired else _progress(counts),
        "file_counts": counts,
        **store.members.aggregate(usage_bytes=Sum("document__content__size", default=0)),
        "created_at": unix_time(store.created_at),
        "last_active_at": unix_time(store.used_at),
        "expires_after": expiry if store.idle_days else None,
        "expires_at": unix_time(store.expires_at),
    }


def store_file_object(member: Any) -> Json:
    """A store's file, from a `Member` that was read through `with_status` and `with_file_ids`."""
    content = member.document.content
    return {
        "id": member.file_id,
        "object": "vector_store.file",
        "vector_store_id": member.collection_id,
        "status": member.status,
        "last_error": {"code": "invalid_file", "message": content.error_message}
        if content.failed
        else None,
        "usage_bytes": content.size,
        "attributes": _attributes(member, member.document),
        "chunking_strategy": {"type": "other"},
        "created_at": unix_time(member.created_at),
    }


def batch_object(batch: Batch) -> Json:
    counts = _file_counts(batch.members.all())
    return {
        "id": batch.pk,
        "object": "vector_store.files_batch",
        "vector_store_id": batch.collection_id,
        "status": "cancelled" if batch.cancelled else _progress(counts),
        "file_counts": counts,
        "created_at": unix_time(batch.created_at),
    }


def search_result_object(hit: Hit, member: Any) -> Json:
    # The format has no field for headings, so they start the first text.
    [trail] = titles.trails([(hit.document, hit.passage)])
    if trail and hit.passage.text.lstrip("# ").startswith(trail):
        trail = ""
    above = filter(None, [trail, captions.caption_of(hit.passage)])
    texts = ["\n\n".join([*above, hit.passage.text]), *(other.text for other in hit.others)]
    return {
        "file_id": member.file_id,
        "filename": hit.document.name,
        "score": hit.share,
        "attributes": _attributes(member, hit.document),
        "content": [{"type": "text", "text": text} for text in texts],
    }


def single_page_object(object_type: str, data: list[Json]) -> Json:
    return {"object": object_type, "data": data, "has_more": False, "next_page": None}


def _attributes(member: Any, document: Document) -> Json:
    """A file's attributes. The format has no other place for the address of a site's page."""
    attributes: Json = member.attributes
    if address := identity.public_address(document):
        return {"url": address} | attributes
    return attributes


def _file_counts(members: Any) -> dict[str, int]:
    by_status = dict(members.with_status().values_list("status").annotate(count=Count("pk")))
    counts = {status: by_status.get(status, 0) for status in get_args(FileStatus)}
    return counts | {"total": sum(counts.values())}


def _progress(file_counts: dict[str, int]) -> str:
    return "in_progress" if file_counts["in_progress"] else "completed"
