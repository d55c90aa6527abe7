"""The log of what the model was sent, for the builder to look at.

A conversation repeats most of its prompt at every step, so each message is stored once, as a
`Piece`, and a step lists the digests of its pieces.
"""

import json
from typing import Any

from builder.accounts.models import digest
from builder.providers.types import Prompt
from runs.engine.models import Piece, Step

# The key that marks a system message from which the spec's instructions were left out.
AFTER_INSTRUCTIONS = "after_instructions"


def record(step: Step, prompt: Prompt) -> None:
    """Stores a prompt's pieces, and sets `step.sent`. The caller saves the step."""
    values: list[dict[str, Any]] = [dict(message) for message in prompt.messages]
    for value in values:
        if "pictures" in value:
            value["pictures"] = len(value["pictures"])
    # The spec has the instructions, so only what follows them is stored.
    system = values[0]
    instructions = _instructions(step)
    if instructions and system["content"].startswith(instructions):
        system["content"] = system["content"].removeprefix(instructions)
        system[AFTER_INSTRUCTIONS] = True
    if prompt.tools:
        values.append({"tools": [tool.model_dump() for tool in prompt.tools]})
    if prompt.schema:
        values.append({"schema": prompt.schema})
    conversation = step.run.conversation
    pieces = [
        Piece(conversation=conversation, digest=digest(json.dumps(value))[:32], value=value)
        for value in values
    ]
    step.sent = [piece.digest for piece in pieces]
    Piece.objects.bulk_create(pieces, ignore_conflicts=True)


def read(step: Step) -> list[dict[str, Any] | None]:
    """The pieces that a step sent. None stands for one that was deleted with a file."""
    pieces = Piece.objects.filter(conversation=step.run.conversation_id, digest__in=step.sent)
    by_digest = dict(pieces.values_list("digest", "value"))
    for value in by_digest.values():
        if value.pop(AFTER_INSTRUCTIONS, False):
            value["content"] = _instructions(step) + value["content"]
    return [by_digest.get(piece_digest) for piece_digest in step.sent]


def _instructions(step: Step) -> str:
    return (step.version or step.run).spec.instructions
