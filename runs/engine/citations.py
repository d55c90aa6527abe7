"""Numbers what tools find, and keeps only the citations in an answer that lead to some of it."""

import re
from collections.abc import Collection, Iterator

from django.db.models import Max

from builder.knowledge.models import Document
from runs.engine import loading
from runs.engine.models import Run, Source, Step
from runs.tools.tool import Found

NUMBERS = r"[0-9]{1,4}(?: ?[,，、] ?[0-9]{1,4}){0,9}"
MARKER = re.compile(
    # Code and formulas are matched first, to be left as they are.
    r"(?P<fence>`{1,20}|~{3,20}|\$\$).*?(?:(?P=fence)|\Z)|\\\[(?:(?!\\\[).){0,2000}?\\\]"
    rf"|(?P<space> ?)(?:\[\^?(?P<plain>{NUMBERS})\](?!\()"
    rf"|【(?P<wide>{NUMBERS})(?:†[^】]{{0,80}})?】)",
    re.DOTALL,
)
# What stands before a value, as in "the shape is [3]" or a list of lists.
BEFORE_VALUE = re.compile(r"(?:\b(?:is|are|was|were|equals)|[=∈是为為\[]|等于|, ?\d+\],) ?\Z")
# A name that is indexed, and no word or acronym: x, df, row_ids, sys.argv, rowIds.
VARIABLE = re.compile(
    r"\b(?:[A-Za-z][a-z]{0,2}|\w*(?:_|[a-z]\.[a-z]|[a-z][A-Z])\w*)(?:\[\d+\])*\Z", re.ASCII
)


def record(step: Step, found: list[Found]) -> None:
    """Numbers run through a conversation, so an answer can cite what an earlier one found."""
    if not found:
        return
    earlier = Source.objects.filter(step__run__conversation=step.run.conversation_id)
    highest = earlier.aggregate(number=Max("number"))["number"] or 0
    same = earlier.filter(text__in=[item.text for item in found]).exclude(number=None)
    numbers = {(s.document_id, s.url, s.page, s.text): s.number for s in same}
    files = set(
        Document.objects.filter(pk__in=[f.document for f in found]).values_list("pk", flat=True)
    )
    rows = []
    for item in found:
        key = (item.document, item.url, item.page, item.text)
        if item.citable and key not in numbers:
            numbers[key] = highest = highest + 1
        if item.document in (None, *files):
            fields = item.model_dump(exclude={"document", "citable"})
            rows.append(
                Source(step=step, document_id=item.document, number=numbers.get(key), **fields)
            )
    Source.objects.bulk_create(rows)


def settle(run: Run, text: str) -> str:
    """Notes what the answer cites, and returns it without the citations that lead nowhere."""
    if not (wanted := cited(text)):
        return text
    sources = Source.objects.filter(step__run__conversation=run.conversation_id).exclude(
        number=None
    )
    if not (run.spec.knowledge or sources.exists()):
        return text
    known = {source.number: source for source in sources.filter(step__run=run)}
    if wanted - set(known):
        branch = [message.pk for message in loading.branch(run.conversation, run.answer_id)]
        known = {s.number: s for s in sources.filter(step__run__answer__in=branch)} | known
    text = clean(text, known)
    # A list that is still there is data.
    marks = {numbers[0] for numbers in map(_numbers, MARKER.finditer(text)) if len(numbers) == 1}
    run.cited.set(known[number] for number in marks if number in known)
    return text


def cited(text: str) -> set[int]:
    return {number for match in MARKER.finditer(text) for number in _numbers(match)}


def clean(text: str, known: Collection[int | None]) -> str:
    """Writes each citation as [n], and drops those whose number is not known."""

    def rewrite(match: re.Match[str]) -> str:
        numbers = _numbers(match)
        kept = "".join(f"[{number}]" for number in numbers if number in known)
        if not numbers or (not (kept and len(numbers) == 1) and _is_data(match, numbers, known)):
            return match[0]
        return kept and match["space"] + kept

    return MARKER.sub(rewrite, text)


def places(text: str, known: Collection[int | None]) -> Iterator[tuple[int, int, int]]:
    """The start, end and number of each citation that `clean` would keep."""
    for match in MARKER.finditer(text):
        numbers = _numbers(match)
        if len(numbers) == 1 or (numbers and not _is_data(match, numbers, known)):
            yield from ((match.end("space"), match.end(), n) for n in numbers if n in known)


def _numbers(match: re.Match[str]) -> list[int]:
    return list(map(int, re.findall("[0-9]+", match["plain"] or match["wide"] or "")))


def _is_data(match: re.Match[str], numbers: list[int], known: Collection[int | None]) -> bool:
    """A year, a list, an interval or an index. To lose one is worse than to keep a false mark."""
    if 0 in numbers or max(numbers) > 999:
        return True
    if match["wide"] or "^" in match[0]:
        return False
    if len(numbers) > 1 and not set(numbers) <= set(known):
        return True
    before = match.string[max(match.start() - 40, 0) : match.start()]
    return bool(BEFORE_VALUE.search(before) or (not match["space"] and VARIABLE.search(before)))
