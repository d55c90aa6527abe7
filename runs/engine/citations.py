"""Numbers what tools find, and keeps only the citations in an answer that lead to some of it."""

import re
from collections.abc import Collection

from django.db.models import Max

from builder.knowledge.models import Document
from runs.engine.models import Run, Source, Step
from runs.tools.tool import Found

NUMBERS = r"[0-9]{1,4}(?: ?[,，、] ?[0-9]{1,4}){0,9}"
MARKER = re.compile(
    # Code and formulas are matched first, to be left as they are.
    r"(?P<fence>`+|~~~+|\$\$).*?(?:(?P=fence)|\Z)|\\\[.{0,2000}?\\\]"
    rf"|(?P<space> ?)(?:\[\^?(?P<plain>{NUMBERS})\](?!\()"
    rf"|【(?P<wide>{NUMBERS})(?:†[^】]{{0,80}})?】)",
    re.DOTALL,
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
        branch = [message.pk for message in run.conversation.branch(run.answer_id)]
        known = {s.number: s for s in sources.filter(step__run__answer__in=branch)} | known
    text = clean(text, known)
    run.cited.set(known[number] for number in cited(text) if number in known)
    return text


def cited(text: str) -> set[int]:
    return {number for match in MARKER.finditer(text) for number in _numbers(match)}


def clean(text: str, known: Collection[int | None]) -> str:
    """Writes each citation as [n], and drops those whose number is not known."""
    highest = max(filter(None, known), default=0)

    def rewrite(match: re.Match[str]) -> str:
        numbers = _numbers(match)
        kept = "".join(f"[{number}]" for number in numbers if number in known)
        if not numbers or (not (kept and len(numbers) == 1) and _is_data(match, numbers, highest)):
            return match[0]
        return kept and match["space"] + kept

    return MARKER.sub(rewrite, text)


def _numbers(match: re.Match[str]) -> list[int]:
    return list(map(int, re.findall("[0-9]+", match["plain"] or match["wide"] or "")))


def _is_data(match: re.Match[str], numbers: list[int], highest: int) -> bool:
    """A year, an interval such as [0, 100], or an index such as x[7]."""
    before = match.string[max(match.start() - 4, 0) : match.start()]
    if 0 in numbers or max(numbers) > (999 if len(numbers) == 1 else highest + 3):
        return True
    return not match["space"] and bool(re.search(r"(?<![A-Za-z0-9])[A-Za-z_]{1,3}$", before))
