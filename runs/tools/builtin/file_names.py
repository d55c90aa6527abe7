"""Finds files by parts of their names, and tells a model which files there are."""

import re
from collections import Counter
from collections.abc import Sequence

from builder.knowledge import identity, titles
from builder.knowledge.identity import name_key
from builder.knowledge.models import Document
from builder.lib.text import tokens

# People and models write a space where a name has any of these.
SEPARATORS = re.compile(r"[\s_\-–.,*/()（）]+")
# A summary is made from this many names at most.
SAMPLE_SIZE = 300
COMMON_WORDS_SHOWN = 20
EXAMPLES_SHOWN = 5


def names_of(document_ids: Sequence[str]) -> dict[str, str]:
    """The names of these documents by their ids, the oldest first."""
    documents = Document.objects.filter(pk__in=document_ids).order_by("created_at", "pk")
    return dict(documents.values_list("pk", "name"))


def matches(document_ids: Sequence[str], parts: list[str]) -> dict[str, list[str]]:
    """For each part, the ids of the files that have it in their names, or else in their titles."""
    names = names_of(document_ids) if parts else {}
    found = {part: matching(names, part) for part in parts}
    if all(found.values()):
        return found
    documents = Document.objects.filter(pk__in=document_ids).select_related("content")
    firsts = titles.first_passages(documents)
    covers = {pk: f"{names.get(pk)}\n{titles.cover(first)}" for pk, first in firsts.items()}
    return {part: ids or matching(covers, part) for part, ids in found.items()}


def matching(names: dict[str, str], part: str) -> list[str]:
    """The ids of the files whose name has this part, or else each of its words, in any case."""
    keys = {pk: name_key(name) for pk, name in names.items()}
    wanted = name_key(part).strip()
    found = [pk for pk, key in keys.items() if wanted in key]
    if found:
        return found
    words = SEPARATORS.split(wanted)
    return [pk for pk, key in keys.items() if all(word in key for word in words)]


def describe(document_ids: Sequence[str], max_tokens: int) -> str:
    """The files' names or, where they have no room, a summary of them."""
    ids = sorted(set(document_ids))
    # Ids are random, so the first are a fair sample, and the same one in each run.
    names = list(names_of(ids[:SAMPLE_SIZE]).values())
    listed = ", ".join(dict.fromkeys(names))
    if len(ids) <= SAMPLE_SIZE and tokens(listed) <= max_tokens:
        return listed
    examples = names[:: max(len(names) // EXAMPLES_SHOWN, 1)][:EXAMPLES_SHOWN]
    summary = f"{len(ids):,} files, such as {_within(examples, max_tokens // 2)}"
    common = _within(_common_words(names), max_tokens // 2)
    if common:
        summary += f"; common in their names: {common}"
    return f"{summary}; list_files gives them all"


def _common_words(names: list[str]) -> list[str]:
    counts: Counter[str] = Counter()
    for name in names:
        name = name.casefold()
        stem = identity.stem(name)
        counts.update(list(dict.fromkeys([name.removeprefix(stem), *SEPARATORS.split(stem)])))
    common = [word for word, count in counts.most_common() if count > 1 and len(word) > 1]
    return common[:COMMON_WORDS_SHOWN]


def _within(texts: list[str], max_tokens: int) -> str:
    """As many of the first texts as have room, and at least one, with commas between them."""
    count = len(texts)
    while count > 1 and tokens(", ".join(texts[:count])) > max_tokens:
        count -= 1
    return ", ".join(texts[:count])
