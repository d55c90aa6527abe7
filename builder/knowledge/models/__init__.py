"""The tables of the knowledge base. Import them from here."""

from builder.knowledge.models.documents import (
    WITHOUT_VECTORS,
    Content,
    Document,
    Passage,
    Vectors,
    first_passage_id,
)
from builder.knowledge.models.index import Index
from builder.knowledge.models.stores import Batch, Member, Members, Store

__all__ = [
    "WITHOUT_VECTORS",
    "Batch",
    "Content",
    "Document",
    "Index",
    "Member",
    "Members",
    "Passage",
    "Store",
    "Vectors",
    "first_passage_id",
]
