"""find_tools: the model searches for functions, where there are too many to offer them all."""

import math
import re
from collections import Counter
from functools import partial

from django.utils.translation import gettext_lazy

from builder.knowledge.search_terms import terms
from builder.providers.types import ToolDefinition
from runs.tools.base import ConversationHistory, Tool, ToolResult, blocking, define_tool
from runs.tools.cards import Card

NAME = "find_tools"
CARDS = {NAME: Card("search", gettext_lazy("Find tools"))}
MAX_FOUND = 10
MAX_TOPICS = 60
EXACT_NAME_SCORE = 1000


class FinderResult(ToolResult):
    # The names of the functions that were found, which the model is offered from then on.
    tools: list[str] = []


def tool(functions: list[ToolDefinition]) -> Tool:
    word_counts: Counter[str] = Counter()
    for function in functions:
        word_counts.update(word for word in _as_words(function.name).split() if len(word) > 2)
    topics = ", ".join(word for word, _count in word_counts.most_common(MAX_TOPICS))
    definition = define_tool(
        NAME,
        f"Search {len(functions)} more tools. Those found can then be called. Topics: {topics}.",
        query=(str, "What the tool should do, or its name."),
    )
    return Tool(definition, blocking(partial(_find, functions)))


def found_so_far(conversation: ConversationHistory) -> list[str]:
    """The names of the functions that the conversation's searches found, the newest first."""
    results = conversation.results(FinderResult, NAME)
    return list(dict.fromkeys(name for result in results for name in result.tools))


def _find(functions: list[ToolDefinition], query: str) -> ToolResult:
    scored = zip(functions, _scores(functions, query), strict=True)
    best = sorted(scored, key=lambda pair: pair[1], reverse=True)[:MAX_FOUND]
    matches = [function for function, score in best if score]
    if not matches:
        return FinderResult(text="No tool matches. Try other words.")
    lines = ["You can now call:"]
    for function in matches:
        lines.append(f"{function.name}: {' '.join(function.description.split())[:150]}")
    return FinderResult(text="\n".join(lines), tools=[function.name for function in matches])


def _scores(functions: list[ToolDefinition], query: str) -> list[float]:
    """How well each function matches. Rare terms count more, and so do terms of its name."""
    wanted = set(terms(_as_words(query[:1000])))
    name_terms = [set(terms(_as_words(function.name))) for function in functions]
    all_terms = [
        in_name | set(terms(function.description))
        for function, in_name in zip(functions, name_terms, strict=True)
    ]
    frequency = Counter(term for of_function in all_terms for term in of_function)
    scores = []
    for function, in_name, anywhere in zip(functions, name_terms, all_terms, strict=True):
        weights = {
            term: math.log(1 + len(functions) / frequency[term]) for term in wanted & anywhere
        }
        name_weight = sum(weights[term] for term in wanted & in_name)
        share_of_name = len(wanted & in_name) / (len(in_name) or 1)
        score = sum(weights.values()) + name_weight * (1 + share_of_name)
        if function.name == query.strip():
            score += EXACT_NAME_SCORE
        scores.append(score)
    return scores


def _as_words(name: str) -> str:
    """`getOrder_status` as "get order status"."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-_.]", " ", name).lower()
