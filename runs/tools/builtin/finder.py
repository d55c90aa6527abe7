"""Lets the model search for functions, where there are too many to offer."""

import math
import re
from collections import Counter

from builder.knowledge.search_terms import terms
from builder.providers.types import Offer
from runs.tools.base import Result, Tool, blocking, offer

NAME = "find_tools"
MOST_FOUND = 10
TOPICS = 60


def tool(offers: list[Offer]) -> Tool:
    topics = Counter(word for each in offers for word in _words(each.name).split() if len(word) > 2)
    about = ", ".join(word for word, _ in topics.most_common(TOPICS))
    finding = offer(
        NAME,
        f"Search {len(offers)} more tools. Those found can then be called. Topics: {about}.",
        query=(str, "What the tool should do, or its name."),
    )
    return Tool(finding, blocking(lambda query: _find(offers, query)))


def _find(offers: list[Offer], query: str) -> Result:
    wanted = set(terms(_words(query[:1000])))
    names = [set(terms(_words(each.name))) for each in offers]
    texts = [set(terms(each.description)) for each in offers]
    holding = Counter(term for name, text in zip(names, texts, strict=True) for term in name | text)

    def score(number: int) -> float:
        name, text = names[number], texts[number]
        weights = {
            term: math.log(1 + len(offers) / holding[term]) for term in wanted & (name | text)
        }
        in_name = sum(weights[term] for term in wanted & name) * (
            1 + len(wanted & name) / (len(name) or 1)
        )
        return sum(weights.values()) + in_name + 1000 * (offers[number].name == query.strip())

    best = sorted(range(len(offers)), key=score, reverse=True)[:MOST_FOUND]
    found = [offers[number] for number in best if score(number)]
    lines = [f"{each.name}: {' '.join(each.description.split())[:150]}" for each in found]
    text = (
        "\n".join(["You can now call:", *lines]) if found else "No tool matches. Try other words."
    )
    return Result(text=text, tools=[each.name for each in found])


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-_.]", " ", name).lower()
