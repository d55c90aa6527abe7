"""edit_draft: the one tool of the GPT behind the Create tab, and that GPT's spec."""

import json
from functools import partial
from typing import Any

import pydantic
from django.utils.translation import gettext_lazy

from builder.flows.nodes import ARCHITECTURE_KINDS
from builder.gpts import tool_availability, tool_catalog
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.providers.types import ToolDefinition
from runs.tools.base import Tool, ToolContext, ToolResult, blocking
from runs.tools.cards import Card, CardBody, ShownCall

NAME = "edit_draft"
INSTRUCTIONS = f"""\
You help a person build a GPT, a custom assistant. They may never have written a prompt.
As soon as you know its purpose, call {NAME}. The first time, give a short name, a one-line
description, clear instructions addressed to the GPT, three starters, the tools that it needs, an
architecture and three checks. Later, give only the fields that change; instructions are replaced
whole. Write all of it, and your replies, in the person's language.
Architectures: single answers from files in one call; router picks files or one function; agent
suits open tasks and is needed for tools.
A check must hold for any right answer, so never guess a fact for one.
Then say in a sentence what you did, and ask for the one thing that is most missing. The person
adds files and functions in the form, and presses Publish. You cannot."""
INSTRUCTIONS_SHOWN = 100_000
TEXT = {"type": "string"}
CHECK = {
    "ask": TEXT,
    "judge": TEXT | {"description": "What a right answer does."},
}
FIELDS = {
    "name": TEXT,
    "description": TEXT,
    "instructions": TEXT,
    "starters": {"type": "array", "items": TEXT},
    "tools": {"type": "array", "items": TEXT | {"enum": list(tool_catalog.SWITCHES)}},
    "architecture": TEXT | {"enum": list(ARCHITECTURE_KINDS)},
    "checks": {
        "type": "array",
        "description": "To be added.",
        "items": {"type": "object", "properties": CHECK, "required": list(CHECK)},
    },
}


class DraftResult(ToolResult):
    # The fields of the draft that the call changed, as they were and as they became.
    before: dict[str, Any] = {}
    after: dict[str, Any] = {}


def builder_for(gpt: GPT) -> Spec:
    """The spec of the GPT that helps a person to build this one."""
    draft = gpt.spec
    switches = tool_availability.switch_states(draft)
    state = draft.model_dump(include=set(FIELDS)) | {
        "architecture": draft.architecture.kind,
        "checks": [check.ask for check in draft.checks[:20]],
        "instructions": draft.instructions[:INSTRUCTIONS_SHOWN],
        "files": len(draft.knowledge),
        "functions": [function.name for function in draft.functions[:50]],
        "tools that cannot be had here": [switch.name for switch in switches if switch.missing],
    }
    instructions = f"{INSTRUCTIONS}\n\nThe draft now: {json.dumps(state, ensure_ascii=False)}"
    return Spec(name="Builder", instructions=instructions, model=draft.model)


def tools(context: ToolContext) -> list[Tool]:
    if not (context.conversation.is_in_create_tab and context.gpt_id):
        return []
    schema = {"type": "object", "properties": FIELDS}
    definition = ToolDefinition(name=NAME, description="Change the GPT's draft.", parameters=schema)
    return [Tool(definition, blocking(partial(_edit, context.gpt_id)))]


def undo(gpt: GPT, result: DraftResult) -> bool:
    """Takes a change back, unless one of its fields has changed again since."""
    with gpt.editing() as spec:
        if spec.model_dump(include=set(result.after)) != result.after:
            return False
        _set(gpt, spec, result.before)
    return True


def _edit(gpt_id: str, /, **changes: Any) -> ToolResult:
    gpt = GPT.objects.get(pk=gpt_id)
    with gpt.editing() as spec:
        if "instructions" in changes and len(spec.instructions) > INSTRUCTIONS_SHOWN:
            why = "You were shown only the start of the instructions, and the rest would be lost."
            return ToolResult(
                text=f"Nothing changed. {why} Ask the person to edit them.", failed=True
            )
        before = spec.model_dump(include=set(changes))
        if "architecture" in changes:
            changes["architecture"] = spec.architecture.switched_to(
                changes["architecture"]
            ).model_dump()
        if "checks" in changes:
            asked = {check.ask for check in spec.checks}
            changes["checks"] = [
                *spec.checks,
                *(c for c in changes["checks"] if c["ask"] not in asked),
            ]
        try:
            _set(gpt, spec, changes)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            return ToolResult(
                text=f"Nothing changed. {fault['loc'][0]}: {fault['msg']}", failed=True
            )
        return DraftResult(
            text="Saved.", before=before, after=spec.model_dump(include=set(changes))
        )


def _set(gpt: GPT, spec: Spec, fields: dict[str, Any]) -> None:
    changed = Spec.model_validate(fields)
    for name in fields:
        setattr(spec, name, getattr(changed, name))
    gpt.outdate_forms()


def _card_body(call: ShownCall) -> CardBody:
    if call.output.get("after"):
        return CardBody("chat/steps/draft.html")
    return CardBody()


CARDS = {NAME: Card("pencil", gettext_lazy("Edit the draft"), body=_card_body)}
