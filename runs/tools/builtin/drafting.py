"""The GPT behind the Create tab. Its one tool edits a draft, and can do nothing else."""

import json
from functools import partial
from typing import Any

import pydantic

from builder.flows.nodes import RUNGS
from builder.gpts import tool_catalog
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.providers.types import ToolDefinition
from runs.tools.base import Tool, ToolContext, ToolResult, blocking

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
    "tools": {"type": "array", "items": TEXT | {"enum": list(tool_catalog.ALL)}},
    "architecture": TEXT | {"enum": list(RUNGS)},
    "checks": {
        "type": "array",
        "description": "To be added.",
        "items": {"type": "object", "properties": CHECK, "required": list(CHECK)},
    },
}


def builder_for(gpt: GPT) -> Spec:
    draft = gpt.spec
    state = draft.model_dump(include=set(FIELDS)) | {
        "architecture": draft.architecture.kind,
        "checks": [check.ask for check in draft.checks[:20]],
        "instructions": draft.instructions[:INSTRUCTIONS_SHOWN],
        "files": len(draft.knowledge),
        "functions": [function.name for function in draft.functions[:50]],
        "tools that cannot be had here": [s.name for s in tool_catalog.of(draft) if s.missing],
    }
    said = f"{INSTRUCTIONS}\n\nThe draft now: {json.dumps(state, ensure_ascii=False)}"
    return Spec(name="Builder", instructions=said, model=draft.model)


def tools(setting: ToolContext) -> list[Tool]:
    if not (setting.conversation.is_building and setting.gpt_id):
        return []
    schema = {"type": "object", "properties": FIELDS}
    about = ToolDefinition(name=NAME, description="Change the GPT's draft.", parameters=schema)
    return [Tool(about, blocking(partial(_edit, setting.gpt_id)))]


def undo(gpt: GPT, result: ToolResult) -> bool:
    """Takes a change back, unless one of its fields has changed again since."""
    with gpt.editing() as spec:
        if spec.model_dump(include=set(result.after)) != result.after:
            return False
        _set(gpt, spec, result.before)
    return True


def _edit(gpt_id: str, /, **given: Any) -> ToolResult:
    gpt = GPT.objects.get(pk=gpt_id)
    with gpt.editing() as spec:
        if "instructions" in given and len(spec.instructions) > INSTRUCTIONS_SHOWN:
            why = "You were shown only the start of the instructions, and the rest would be lost."
            return ToolResult(
                text=f"Nothing changed. {why} Ask the person to edit them.", failed=True
            )
        before = spec.model_dump(include=set(given))
        if "architecture" in given:
            given["architecture"] = spec.architecture.on(given["architecture"]).model_dump()
        if "checks" in given:
            asked = {check.ask for check in spec.checks}
            given["checks"] = [*spec.checks, *(c for c in given["checks"] if c["ask"] not in asked)]
        try:
            _set(gpt, spec, given)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            return ToolResult(
                text=f"Nothing changed. {fault['loc'][0]}: {fault['msg']}", failed=True
            )
        return ToolResult(text="Saved.", before=before, after=spec.model_dump(include=set(given)))


def _set(gpt: GPT, spec: Spec, fields: dict[str, Any]) -> None:
    changed = Spec.model_validate(fields)
    for name in fields:
        setattr(spec, name, getattr(changed, name))
    gpt.outdate_forms()
