"""The rules for what an asker may see of a run, on a page and through the API alike.

Thinking, prompts and results can quote instructions, files and private data. So the trace, which
is all of these, is for those who may edit the GPT. Others see which steps were taken.
"""

from typing import Any

from django.utils.translation import gettext as _

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge import stores
from runs.engine.models import Attachment, Run, Source, Step
from runs.tools import registry
from runs.tools.base import ToolKind
from runs.tools.cards import Card


def can_see_trace(run: Run, step: Step | None = None) -> bool:
    """Whether the conversation's user may edit the run's GPT, or the GPT that took this step."""
    conversation = run.conversation
    if step and step.depth:
        return bool(step.version and conversation.user_may_edit(step.version.gpt_id))
    # The run remembers its owner, who keeps the trace after the GPT is deleted.
    person_id = conversation.asker.person_id
    is_owner = person_id is not None and person_id == run.owner_id
    return is_owner or conversation.user_may_edit(run.gpt_id)


def can_see_result(step: Step, sees_trace: bool) -> bool:
    """Whether the asker sees what a tool step gave back."""
    if sees_trace:
        return True
    if step.tool_kind == ToolKind.CLIENT:
        # The asker gave the result, unless the call was refused before it reached them.
        return step.status != Step.Status.FAILED
    card = card_of(step)
    return bool(card and card.result_is_public)


def shown_arguments(step: Step, sees_trace: bool) -> dict[str, Any]:
    """The arguments of a tool step that the asker sees."""
    card = card_of(step)
    private = card.private_arguments if card and not sees_trace else ()
    return {name: value for name, value in (step.arguments or {}).items() if name not in private}


def shown_files(step: Step, sees_trace: bool) -> list[Attachment]:
    """The files of a step that the asker sees. A function's pictures are part of its result."""
    if step.tool_kind == ToolKind.FUNCTION and not sees_trace:
        return []
    return step.file_list


def card_of(step: Step) -> Card | None:
    """The card of the built-in tool that a step called. None if it did not reach one."""
    # A call to a tool that the GPT lacks, or one that is no JSON, is never given arguments.
    if step.arguments is None:
        return None
    return registry.CARDS.get(step.built_in_tool)


def error_of(run: Run, sees_trace: bool) -> str:
    """The run's error as the asker sees it. A failure's own words can quote the model server."""
    if run.status == Run.Status.FAILED and not sees_trace:
        return _("Sorry, this answer could not be finished. Please try again.")
    return run.error


def fallback_of(steps: list[Step], sees_trace: bool) -> str | None:
    """The fallback model that took any of these steps, if one did. Only editors get its label."""
    for step in steps:
        if step.status != Step.Status.FAILED and (step.output or {}).get("by_fallback"):
            return step.name if sees_trace else ""
    return None


def can_open_file(source: Source) -> bool:
    """Whether the conversation's user gets the source's whole page and its file."""
    step = source.step
    run = step.run
    sees_trace = can_see_trace(run, step)
    document = source.document
    if not document:
        return sees_trace
    if run.conversation.files.filter(document=document).exists():
        return True
    gpt = step.version.gpt if step.version else run.gpt
    owner_id = gpt.owner_id if gpt else run.owner_id
    if sees_trace and document.content.owner_id == owner_id:
        return True
    collection_ids = stores.holding(document)
    if not sees_trace:
        spec = _current_spec(step, gpt)
        if not (spec and spec.open_files):
            return False
        if document.pk in spec.knowledge:
            return True
        collection_ids = [pk for pk in collection_ids if pk in spec.stores]
    return bool(owner_id and stores.answering(collection_ids, owner_id, run.conversation.asker))


def can_read_source(source: Source) -> bool:
    """Whether the conversation's user gets the source's text: it is public, cited, or open."""
    # A site's page has an address too, but the site may be one that only this server reaches.
    is_public = bool(source.url) and not source.document_id
    if is_public or source.citing.exists() or can_see_trace(source.step.run, source.step):
        return True
    return can_open_file(source)


def _current_spec(step: Step, gpt: GPT | None) -> Spec | None:
    """The spec that says which of a GPT's files are open today, in this step's conversation."""
    if not gpt:
        return None
    if step.run.conversation.is_visitor_preview and not step.version:
        return gpt.spec
    return gpt.published.spec if gpt.published else None
