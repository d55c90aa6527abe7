"""The tables of the knowledge base. Import them from here."""

from builder.knowledge.models.documents import (
    SLOT_SIZE,
    WITHOUT_VECTORS,
    Content,
    Document,
    Passage,
    Vectors,
    Wordlist,
    first_passage_id,
)
from builder.knowledge.models.index import Index, Reranking
from builder.knowledge.models.rereadings import Rereading
from builder.knowledge.models.stores import Batch, Member, Members, Store

__all__ = [
    "SLOT_SIZE",
    "WITHOUT_VECTORS",
    "Batch",
    "Content",
    "Document",
    "Index",
    "Member",
    "Members",
    "Passage",
    "Reranking",
    "Rereading",
    "Store",
    "Vectors",
    "Wordlist",
    "first_passage_id",
]
