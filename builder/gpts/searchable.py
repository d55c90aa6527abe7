"""The documents that a search of a GPT's knowledge goes through, wherever it is made."""

from builder.accounts.models import Asker
from builder.gpts import editions
from builder.gpts.spec import Spec
from builder.knowledge import stores
from builder.knowledge.models import Collection
from builder.knowledge.search import Hit, search


def collections(spec: Spec, owner_id: int, asker: Asker) -> list[Collection]:
    """The collections that answer this asker now: attached ones, and those that a request named."""
    attached = stores.answering(spec.stores, owner_id, asker)
    return [*attached, *stores.requested(spec.requested_stores, asker)]


def documents_with(spec: Spec, owner_id: int, answering: list[Collection]) -> list[str]:
    """Its files in the editions that answer, and the documents of these collections."""
    return [
        *editions.in_use(spec.knowledge, owner_id),
        *stores.documents_in(answering, spec.searching.only),
    ]


def document_ids(spec: Spec, owner_id: int, asker: Asker) -> list[str]:
    """All the documents that answer this asker."""
    return documents_with(spec, owner_id, collections(spec, owner_id, asker))


def hits(spec: Spec, owner_id: int, asker: Asker, query: str) -> list[Hit]:
    """What this asker's chat with no attachments would find."""
    found = search(document_ids(spec, owner_id, asker), query, spec.searching.passages)
    return [hit for hit in found if hit.share >= spec.searching.least_score]
