"""The documents that a search of a GPT's knowledge goes through, wherever it is made."""

from builder.gpts import editions
from builder.gpts.spec import Spec
from builder.knowledge import stores
from builder.knowledge.search import Hit, search


def document_ids(spec: Spec, owner_id: int, asker_id: int | None = None) -> list[str]:
    """Its files in the editions that answer, and those of the owner's or the asker's stores."""
    return [
        *editions.in_use(spec.knowledge, owner_id),
        *stores.documents_in(spec.stores, [owner_id, asker_id], spec.searching.only),
    ]


def hits(spec: Spec, owner_id: int, query: str) -> list[Hit]:
    """What a chat with no attachments would find."""
    found = search(document_ids(spec, owner_id), query, spec.searching.passages)
    return [hit for hit in found if hit.share >= spec.searching.least_score]
