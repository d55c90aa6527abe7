"""The files that the tools of one run may reach."""

from dataclasses import dataclass

from builder.gpts import searchable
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


def run_files(context: ToolContext) -> RunFiles:
    spec = context.spec
    attached_ids = context.conversation.attached_documents()
    knowledge_ids = searchable.document_ids(spec, context.owner_id, context.asker.user_id)
    searchable_ids = [*attached_ids, *knowledge_ids]
    return RunFiles(
        attached_ids=attached_ids,
        searchable_ids=searchable_ids,
        openable_ids=searchable_ids if spec.open_files else attached_ids,
    )
