"""remember, recall and forget: facts about one person, for one GPT, across conversations."""

import math

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy

from builder.lib.text import storable, tokens
from runs.tools.base import Tool, ToolContext, ToolResult, blocking, define_tool
from runs.tools.cards import Card
from runs.tools.models import Memory

CARDS = {
    "remember": Card("person", gettext_lazy("Remember")),
    "recall": Card("person", gettext_lazy("Recall")),
    "forget": Card("person", gettext_lazy("Forget")),
}
MAX_FACTS = 200
FACT_LENGTH = 500
# The newest facts go in the prompt, as models seldom think to ask for them.
NOTE_TOKENS = 1000

REMEMBER = define_tool(
    "remember",
    "Save a lasting fact about this person, for later conversations.",
    fact=(str, "One short sentence."),
)
RECALL = define_tool("recall", "List all the facts that are saved about this person.")
FORGET = define_tool("forget", "Delete a saved fact that is wrong or unwanted.", number=(int, ""))


def tools(context: ToolContext) -> list[Tool]:
    facts = Memory.objects.filter(**context.personal).order_by("-pk")
    # A check must not depend on who runs it.
    if context.check_replies is not None:
        facts = facts.none()

    @transaction.atomic
    def remember(fact: str) -> ToolResult:
        fact = " ".join(storable(fact).split())
        if not 0 < len(fact) <= FACT_LENGTH:
            return ToolResult(text=f"A fact has 1 to {FACT_LENGTH} characters.", failed=True)
        if facts.count() >= MAX_FACTS:
            return ToolResult(text="The memory is full. Forget something first.", failed=True)
        memory = facts.filter(text=fact).first() or facts.create(text=fact, **context.personal)
        return ToolResult(text=f"Saved as number {memory.pk}.")

    def recall() -> ToolResult:
        return ToolResult(text=_numbered(facts, math.inf) or "Nothing is saved.")

    def forget(number: int) -> ToolResult:
        deleted_count, _by_model = facts.filter(pk=number).delete()
        if not deleted_count:
            return ToolResult(text="No fact has that number.", failed=True)
        return ToolResult(text="Forgotten.")

    newest = _numbered(facts, NOTE_TOKENS)
    note = f"Saved facts about this person:\n{newest}" if newest else ""
    return [
        Tool(REMEMBER, blocking(remember), has_side_effects=True, note=note),
        Tool(RECALL, blocking(recall)),
        Tool(FORGET, blocking(forget), has_side_effects=True),
    ]


def _numbered(facts: QuerySet[Memory], max_tokens: float) -> str:
    lines = []
    tokens_used = 0
    for memory in facts.all():
        tokens_used += tokens(memory.text)
        if tokens_used > max_tokens:
            lines.append("Call recall for the older ones.")
            break
        lines.append(f"{memory.pk}. {memory.text}")
    return "\n".join(lines)
