"""What the model was sent, for the builder to look at. A conversation repeats most of it at
every step, so each message is stored once."""

import json
from typing import Any

from builder.accounts.models import digest
from builder.providers.turns import Prompt
from runs.engine.models import Piece, Step


def record(step: Step, prompt: Prompt) -> None:
    messages = [
        m | {"pictures": len(m["pictures"])} if "pictures" in m else m for m in prompt.messages
    ]
    more = {"tools": [offer.model_dump() for offer in prompt.offers], "schema": prompt.schema}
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
    return [values.get(name) for name in step.sent]
