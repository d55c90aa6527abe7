"""The files that the tools of one run may reach."""

from dataclasses import dataclass

from builder.gpts import editions, searchable
from builder.knowledge.models import Document
from runs.tools.base import ToolContext


@dataclass(frozen=True)
class RunFiles:
    """The ids of a run's documents. Each list has the attached ones first."""

    # What the asker attached to the conversation.
    attached_ids: list[str]
    # Those, the GPT's knowledge and the files of its vector stores.
    searchable_ids: list[str]
    # What may be named, listed and read whole. Where the GPT's files are closed, only the attached.
    openable_ids: list[str]
    # Whose rows may all be read: those, and the spreadsheets that are ticked for everyone.
    queryable_ids: list[str]

    def is_closed_sheet(self, document: Document) -> bool:
        """Whether it is a spreadsheet of which the asker gets only the rows that a search finds."""
        return document.content.is_spreadsheet and document.pk not in self.queryable_ids


def run_files(context: ToolContext) -> RunFiles:
    spec = context.spec
    attached_ids = context.conversation.attached_documents()
    knowledge_ids = searchable.document_ids(spec, context.owner_id, context.asker.user_id)
    searchable_ids = [*attached_ids, *knowledge_ids]
    queryable_ids = searchable_ids
    if not spec.open_files:
        ticked = [pk for pk in spec.knowledge if pk in spec.table_files]
        queryable_ids = [*attached_ids, *editions.in_use(ticked, context.owner_id)]
    return RunFiles(
        attached_ids=attached_ids,
        searchable_ids=searchable_ids,
        openable_ids=searchable_ids if spec.open_files else attached_ids,
        queryable_ids=queryable_ids,
    )
