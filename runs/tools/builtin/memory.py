"""Facts about one person, for one GPT, across conversations."""

from django.db import transaction
from django.db.models import QuerySet

from builder.lib.text import storable, tokens
from runs.tools.base import Tool, ToolContext, ToolResult, blocking, define_tool
from runs.tools.models import Memory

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


def tools(setting: ToolContext) -> list[Tool]:
    facts = Memory.objects.filter(**setting.personal).order_by("-pk")
    # A check must not depend on who runs it.
    facts = facts if setting.replies is None else facts.none()

    @transaction.atomic
    def remember(fact: str) -> ToolResult:
        fact = " ".join(storable(fact).split())
        if not 0 < len(fact) <= FACT_LENGTH:
            return ToolResult(text=f"A fact has 1 to {FACT_LENGTH} characters.", failed=True)
        if facts.count() >= MAX_FACTS:
            return ToolResult(text="The memory is full. Forget something first.", failed=True)
        memory = facts.filter(text=fact).first() or facts.create(text=fact, **setting.personal)
        return ToolResult(text=f"Saved as number {memory.pk}.")

    def forget(number: int) -> ToolResult:
        gone = facts.filter(pk=number).delete()[0]
        return ToolResult(
            text="Forgotten." if gone else "No fact has that number.", failed=not gone
        )

    known = _listed(facts, NOTE_TOKENS)
    return [
        Tool(
            REMEMBER,
            blocking(remember),
            has_side_effects=True,
            note=known and f"Saved facts about this person:\n{known}",
        ),
        Tool(
            RECALL, blocking(lambda: ToolResult(text=_listed(facts, 10**6) or "Nothing is saved."))
        ),
        Tool(FORGET, blocking(forget), has_side_effects=True),
    ]


def _listed(facts: QuerySet[Memory], room: int) -> str:
    lines: list[str] = []
    for memory in facts.all():
        if (room := room - tokens(memory.text)) < 0:
            return "\n".join([*lines, "Call recall for the older ones."])
        lines.append(f"{memory.pk}. {memory.text}")
    return "\n".join(lines)
