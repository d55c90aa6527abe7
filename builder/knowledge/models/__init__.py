"""The tables of the knowledge base. Import them from here."""

from builder.knowledge.models.collections import (
    Batch,
    Collection,
    Collections,
    CollectionShare,
    Member,
    Members,
)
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
from builder.knowledge.models.sites import Site, SitePage
from builder.knowledge.models.table_readings import ColumnBlock, TableReading

__all__ = [
    "SLOT_SIZE",
    "WITHOUT_VECTORS",
    "Batch",
    "Collection",
    "CollectionShare",
    "Collections",
    "ColumnBlock",
    "Content",
    "Document",
    "Index",
    "Member",
    "Members",
    "Passage",
    "Reranking",
    "Rereading",
    "Site",
    "SitePage",
    "TableReading",
    "Vectors",
    "Wordlist",
    "first_passage_id",
]
