"""Numbers what tools find, and notes which of it an answer rests on."""

import re
from collections.abc import Collection, Iterator, Mapping

from django.db.models import Max

from builder.knowledge.models import Document
from runs.engine import attribution, queries
from runs.engine.models import Message, Run, Source, Step
from runs.tools.base import SourceData

# How many characters on each side of a mark say what it is.
NEAR = 120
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
# Keys and choices: "Press the [2]" ends with one, and "Press [1] for sales or [2] for" has two.
KEY_WORD = r"(?:\b(?:press|dial|tap|select|choose|option)\b|按(?!照)下?|请选择|选项|拨打?)"
BEFORE_KEY = re.compile(rf"(?i){KEY_WORD}(?: the| key| number|[ *_\"“])*\Z")
AMONG_KEYS = re.compile(rf"(?i){KEY_WORD}[^.!?。！？]*\Z")
GOES_ON = re.compile(r"[ *_:\-–]*[^\W_]")
# Keeps a number in brackets from being drawn as a citation, and cannot be seen.
SHIELD = "\u2060"
# A name that is indexed, and no word or acronym: x, df, row_ids, sys.argv, rowIds.
VARIABLE = re.compile(
    r"\b(?:[A-Za-z][a-z]{0,2}|\w*(?:_|[a-z]\.[a-z]|[a-z][A-Z])\w*)(?:\[\d+\])*\Z", re.ASCII
)


def record(step: Step, found: list[SourceData]) -> None:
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


def settle(run: Run, text: str, steps: list[Step]) -> str:
    """Notes what the answer rests on, and returns it with its citations written alike."""
    wanted, has_tools = cited(text), any(step.kind == Step.Kind.TOOL for step in steps)
    if not (text and (wanted or has_tools)):
        return text
    sources = Source.objects.filter(step__run__conversation=run.conversation_id).exclude(
        number=None
    )
    found = {source.number: source for source in sources.filter(step__run=run)}
    known = found
    if wanted - set(found) and sources.exists():
        branch = [message.pk for message in queries.load_branch(run.conversation, run.answer_id)]
        known = {s.number: s for s in sources.filter(step__run__answer__in=branch)} | found
    # Where no model wrote the answer, its quotations must stay as the files have them.
    if any(step.speaks for step in steps):
        text = clean(text, known)
    used = [known[number] for number in _relied_on(text, known)]
    if found and not used:
        offered = list(found.values())
        question = run.answer.parent.text if run.answer.parent else ""
        used = [offered[at] for at in attribution.used(text, question, [s.text for s in offered])]
    if used:
        run.cited.set(used)
    return text


def cited(text: str) -> set[int]:
    return {number for match in MARKER.finditer(text) for number in _numbers(match)}


def clean(text: str, known: Collection[int | None]) -> str:
    """Writes each citation as [n]. A number that is no source stays as it was written."""

    def rewrite(match: re.Match[str]) -> str:
        if numbers := _citing(match, known):
            return match["space"] + "".join(f"[{number}]" for number in numbers)
        return match[0]

    return MARKER.sub(rewrite, text)


def plain(message: Message) -> str:
    """A message's text without its citations."""
    known = {source.number for source in message.run.cited.all()} if message.has_run else set()
    return MARKER.sub(lambda match: "" if _citing(match, known) else match[0], message.text)


def places(text: str, known: Collection[int | None]) -> Iterator[tuple[int, int, int]]:
    """The start, end and number of each citation."""
    for match in MARKER.finditer(text):
        yield from ((match.end("space"), match.end(), n) for n in _citing(match, known))


def shielded(text: str, known: Collection[int | None]) -> str:
    """The text with a SHIELD in each bracket that has a source's number and is no citation."""

    def shield(match: re.Match[str]) -> str:
        if match["plain"] and not _citing(match, known):
            return match[0].replace("[", f"[{SHIELD}")
        return match[0]

    return MARKER.sub(shield, text) if known else text


def _relied_on(text: str, known: Mapping[int | None, Source]) -> set[int]:
    """The numbers that are cited. One that may be data needs its line to echo the source."""
    numbers: set[int] = set()
    for match in MARKER.finditer(text):
        for number in set(_citing(match, known)) - numbers:
            source = known[number]
            line = _before(match).rpartition("\n")[2] + _after(match).partition("\n")[0]
            if not _may_be_data(match) or attribution.echoes(line, f"{source.name} {source.text}"):
                numbers.add(number)
    return numbers


def _citing(match: re.Match[str], known: Collection[int | None]) -> list[int]:
    """The sources that a mark can cite. It cites none if it is a key, a list or an interval."""
    numbers = _numbers(match)
    if not (numbers and all(number in known for number in numbers)):
        return []
    if match["wide"] or "^" in match[0]:
        return numbers
    before = _before(match)
    if BEFORE_KEY.search(before) or (GOES_ON.match(_after(match)) and AMONG_KEYS.search(before)):
        return []
    return [] if len(numbers) > 1 and _may_be_data(match) else numbers


def _may_be_data(match: re.Match[str]) -> bool:
    """Whether a mark stands where a value, an index or the label of a list's item would."""
    if match["wide"] or "^" in match[0]:
        return False
    before = _before(match)[-40:]
    is_label = before.rstrip(" *-")[-1:] in "\n:：,，;；、" and GOES_ON.match(_after(match))
    is_index = not match["space"] and VARIABLE.search(before)
    return bool(is_label or is_index or BEFORE_VALUE.search(before))


def _before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - NEAR, 0) : match.start()]


def _after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + NEAR]


def _numbers(match: re.Match[str]) -> list[int]:
    return list(map(int, re.findall("[0-9]+", match["plain"] or match["wide"] or "")))
