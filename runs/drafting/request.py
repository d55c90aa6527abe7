"""What a model is asked about a draft, and how its reply becomes changes that can be trusted."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from builder.knowledge.search_terms import terms
from runs.tools.builtin.drafting import DraftReading

JsonObject = dict[str, Any]

SENTENCE = re.compile(r".*?(?:(?<!\d)[.!?](?=\s)|[。！？\n]|\Z)\s*", re.DOTALL)
# A shorter sentence, such as a heading, may stand twice.
MIN_REPEAT_LENGTH = 20
# Two questions are one if this share of their words is common to both.
SAME_SHARE = 0.8


@dataclass(frozen=True)
class DraftRequest(ABC):
    """One call to a model, which is held to a schema and so needs no tool calling."""

    reading: DraftReading
    # What the draft's files are about; empty if it has none.
    files: str
    # The person's first message, and their newest.
    sentence: str
    message: str

    @abstractmethod
    def task(self) -> list[str]:
        """The prompt, in pieces."""

    @abstractmethod
    def schema(self) -> JsonObject:
        """The JSON Schema of the reply."""

    @abstractmethod
    def changes(self, reply: JsonObject) -> JsonObject:
        """The arguments of edit_draft. Not every server keeps its reply to the schema."""

    def remark(self, reply: JsonObject) -> str:
        """What the person should know of the model's limits, if anything."""
        return ""


def text_schema(max_length: int) -> JsonObject:
    return {"type": "string", "maxLength": max_length}


def line(value: object, max_length: int) -> str:
    """A value as one line. One that has reached the limit loses its last, broken word."""
    if not isinstance(value, str):
        return ""
    text = " ".join(value.split())
    if len(text) < max_length:
        return text
    text = text[:max_length]
    return text.rpartition(" ")[0].rstrip(",;:") or text


def prose(value: object, max_length: int) -> str:
    """A value's whole sentences, each of them once, for as long as they fit."""
    if not isinstance(value, str):
        return ""
    text = ""
    seen = set()
    for sentence in SENTENCE.findall(value.strip()):
        key = " ".join(terms(sentence.lstrip("0123456789.)、 ")))
        if key in seen and len(sentence) >= MIN_REPEAT_LENGTH:
            continue
        if len(text + sentence) >= max_length:
            return text.strip() or line(sentence, max_length)
        seen.add(key)
        text += sentence
    return text.strip()


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def distinct(questions: Iterable[str]) -> list[str]:
    """The questions, without those that are empty or that reword an earlier one."""
    kept: dict[str, set[str]] = {}
    for question in questions:
        words = set(terms(question))
        shares = [len(words & other) / len(words | other) for other in kept.values()]
        if words and max(shares, default=0) < SAME_SHARE:
            kept[question] = words
    return list(kept)
