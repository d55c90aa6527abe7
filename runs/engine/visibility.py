"""The rules for what an asker may see of a run, on a page and through the API alike.

Thinking, prompts and results can quote instructions, files and private data. So the trace, which
is all of these, is for those who may edit the GPT. Others see which steps were taken.
"""

from typing import Any

from django.utils.translation import gettext as _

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
    if can_see_trace(run, step):
        return True
    if run.conversation.files.filter(document=source.document_id or "").exists():
        return True
    gpt = step.version.gpt if step.version else run.gpt
    if not gpt:
        return False
    if run.conversation.is_visitor_preview and not step.version:
        spec = gpt.spec
    elif gpt.published:
        spec = gpt.published.spec
    else:
        return False
    return spec.open_files and source.document_id in spec.knowledge


def can_read_source(source: Source) -> bool:
    """Whether the conversation's user gets the source's text: it is public, cited, or open."""
    return bool(source.url) or source.citing.exists() or can_open_file(source)
