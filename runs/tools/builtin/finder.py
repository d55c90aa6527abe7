"""Lets the model search for functions, where there are too many to offer."""

import math
import re
from collections import Counter

from builder.knowledge.search_terms import terms
from builder.providers.types import ToolDefinition
from runs.tools.base import Tool, ToolResult, blocking, define_tool

NAME = "find_tools"
MAX_FOUND = 10
TOPICS = 60


def tool(tool_definitions: list[ToolDefinition]) -> Tool:
    topics = Counter(
        word for each in tool_definitions for word in _words(each.name).split() if len(word) > 2
    )
    about = ", ".join(word for word, _ in topics.most_common(TOPICS))
    finding = define_tool(
        NAME,
        f"Search {len(tool_definitions)} more tools. Those found can then be called. "
        f"Topics: {about}.",
        query=(str, "What the tool should do, or its name."),
    )
    return Tool(finding, blocking(lambda query: _find(tool_definitions, query)))


def _find(tool_definitions: list[ToolDefinition], query: str) -> ToolResult:
    wanted = set(terms(_words(query[:1000])))
    names = [set(terms(_words(each.name))) for each in tool_definitions]
    texts = [set(terms(each.description)) for each in tool_definitions]
    holding = Counter(term for name, text in zip(names, texts, strict=True) for term in name | text)

    def score(number: int) -> float:
        name, text = names[number], texts[number]
        weights = {
            term: math.log(1 + len(tool_definitions) / holding[term])
            for term in wanted & (name | text)
        }
        in_name = sum(weights[term] for term in wanted & name) * (
            1 + len(wanted & name) / (len(name) or 1)
        )
        return (
            sum(weights.values())
            + in_name
            + 1000 * (tool_definitions[number].name == query.strip())
        )

    best = sorted(range(len(tool_definitions)), key=score, reverse=True)[:MAX_FOUND]
    found = [tool_definitions[number] for number in best if score(number)]
    lines = [f"{each.name}: {' '.join(each.description.split())[:150]}" for each in found]
    text = (
        "\n".join(["You can now call:", *lines]) if found else "No tool matches. Try other words."
    )
    return ToolResult(text=text, tools=[each.name for each in found])


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-_.]", " ", name).lower()
