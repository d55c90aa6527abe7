"""What the model was sent, for the builder to look at. A conversation repeats most of it at
every step, so each message is stored once."""

import json
from typing import Any

from builder.accounts.models import digest
from builder.providers.types import ChatMessage, Prompt
from runs.engine.models import Piece, Step

INSTRUCTED = "after_instructions"


def record(step: Step, prompt: Prompt) -> None:
    messages: list[ChatMessage] = [
        m | {"pictures": len(m["pictures"])} if "pictures" in m else m for m in prompt.messages
    ]
    # The spec has the instructions, so only what follows them is stored.
    instructions, first = _instructions(step), messages[0]["content"]
    if instructions and first.startswith(instructions):
        messages[0] = messages[0] | {"content": first[len(instructions) :], INSTRUCTED: True}
    more = {
        "tools": [definition.model_dump() for definition in prompt.tool_definitions],
        "schema": prompt.schema,
    }
    values = [*messages, *({name: value} for name, value in more.items() if value)]
    step.sent = [digest(json.dumps(value))[:32] for value in values]
    conversation = step.run.conversation
    pieces = (
        Piece(conversation=conversation, digest=d, value=v)
        for d, v in zip(step.sent, values, strict=True)
    )
    Piece.objects.bulk_create(pieces, ignore_conflicts=True)


def of(step: Step) -> list[dict[str, Any] | None]:
    """None stands for what was deleted with a file."""
    pieces = Piece.objects.filter(conversation=step.run.conversation_id, digest__in=step.sent)
    values = dict(pieces.values_list("digest", "value"))
    for value in values.values():
        if value.pop(INSTRUCTED, False):
            value["content"] = _instructions(step) + value["content"]
    return [values.get(name) for name in step.sent]


def _instructions(step: Step) -> str:
    return (step.version or step.run).spec.instructions
