"""Numbers what tools find, and notes which of it an answer rests on."""

import re
from collections.abc import Collection, Iterator, Mapping

from django.db.models import Max, QuerySet

from builder.flows.defaults import QUERY_TABLE
from builder.knowledge.models import Document
from runs.engine import attribution, queries
from runs.engine.models import Conversation, Message, Run, Source, SourcePicture, Step
from runs.tools.base import SourceData

# In a run's `extra`: it cited a file that has been deleted since, and the source with it.
CITED_DELETED = "cited_deleted"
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


def save_sources(step: Step, sources: list[SourceData]) -> None:
    """Stores what a step found, with a number for each source that can be cited.

    Numbers run through a conversation, so an answer can cite what an earlier one found.
    """
    if not sources:
        return
    earlier = Source.objects.filter(step__run__conversation=step.run.conversation_id)
    highest = earlier.aggregate(number=Max("number"))["number"] or 0
    same_text = earlier.filter(text__in=[source.text for source in sources]).exclude(number=None)
    numbers = {(row.document_id, row.url, row.page, row.text): row.number for row in same_text}
    if step.built_in_tool == QUERY_TABLE:
        # Two queries that both count 5 are two sources.
        numbers = {}
    documents = Document.objects.filter(pk__in=[source.document for source in sources])
    existing_ids = set(documents.values_list("pk", flat=True))
    rows = []
    pictures = []
    for source in sources:
        identity = (source.document, source.url, source.page, source.text)
        if source.citable and identity not in numbers:
            highest += 1
            numbers[identity] = highest
        # A file may have been deleted since it was searched.
        if source.document is None or source.document in existing_ids:
            fields = source.model_dump(exclude={"document", "citable", "picture"})
            number = numbers.get(identity)
            row = Source(step=step, document_id=source.document, number=number, **fields)
            rows.append(row)
            if source.picture:
                row.has_picture = True
                pictures.append(SourcePicture(source=row, data_url=source.picture))
    Source.objects.bulk_create(rows)
    SourcePicture.objects.bulk_create(pictures)


def save_cited(run: Run, answer: str, steps: list[Step]) -> str:
    """Stores the sources that an answer rests on, and returns it with its citations as [n]."""
    marked = marked_numbers(answer)
    has_called_tools = any(step.kind == Step.Kind.TOOL for step in steps)
    if not (answer and (marked or has_called_tools)):
        return answer
    numbered = Source.objects.filter(step__run__conversation=run.conversation_id)
    numbered = numbered.exclude(number=None)
    of_run = {source.number: source for source in numbered.filter(step__run=run)}
    known = of_run
    if marked - set(of_run) and numbered.exists():
        branch = queries.messages_up_to(run.conversation, run.answer_id)
        of_branch = numbered.filter(step__run__answer__in=[message.pk for message in branch])
        known = {source.number: source for source in of_branch} | of_run
    # Where no model wrote the answer, its quotations must stay as the files have them.
    if any(step.speaks for step in steps):
        answer = normalize_marks(answer, known)
    used = [known[number] for number in _relied_on(answer, known)]
    if of_run and not used:
        used = _used_without_citing(run, answer, list(of_run.values()))
    if used:
        run.cited.set(used)
    return answer


def note_deleted(documents: Collection[str]) -> None:
    """Records which runs of chats cited these documents, before their sources are deleted.

    A run of the API is passed over, as its `extra` is given back to its client.
    """
    citing = Run.objects.filter(
        cited__document__in=documents, conversation__kind=Conversation.Kind.CHAT
    )
    runs = list(Run.objects.filter(pk__in=citing.values("pk")).only("extra"))
    for run in runs:
        run.extra[CITED_DELETED] = True
    Run.objects.bulk_update(runs, ["extra"], batch_size=200)


def has_cited(run: Run) -> bool:
    """Whether a run's answer rested on any source, even one that has been deleted since."""
    return bool(run.cited_list) or CITED_DELETED in run.extra


def never_citing(runs: QuerySet[Run]) -> QuerySet[Run]:
    """The runs of which `has_cited` is false."""
    return runs.filter(cited=None, **{f"extra__{CITED_DELETED}__isnull": True})


def marked_numbers(text: str) -> set[int]:
    """The numbers of all that looks like a citation."""
    return {number for match in MARKER.finditer(text) for number in _numbers(match)}


def normalize_marks(text: str, known: Collection[int | None]) -> str:
    """Writes each citation as [n]. A number that is no source stays as it was written."""

    def rewrite(match: re.Match[str]) -> str:
        numbers = _citing(match, known)
        if numbers:
            return match["space"] + "".join(f"[{number}]" for number in numbers)
        return match[0]

    return MARKER.sub(rewrite, text)


def without_citations(message: Message) -> str:
    """A message's text without its citations."""
    if not message.run_or_none:
        return message.text
    known = {source.number for source in message.run_or_none.cited_list}
    return MARKER.sub(lambda match: "" if _citing(match, known) else match[0], message.text)


def spans(text: str, known: Collection[int | None]) -> Iterator[tuple[int, int, int]]:
    """The start, end and number of each citation."""
    for match in MARKER.finditer(text):
        for number in _citing(match, known):
            yield match.end("space"), match.end(), number


def shielded(text: str, known: Collection[int | None]) -> str:
    """The text with a SHIELD in each bracket that has a source's number and is no citation."""

    def shield(match: re.Match[str]) -> str:
        if match["plain"] and not _citing(match, known):
            return match[0].replace("[", f"[{SHIELD}")
        return match[0]

    return MARKER.sub(shield, text) if known else text


def _used_without_citing(run: Run, answer: str, sources: list[Source]) -> list[Source]:
    question = run.answer.parent.text if run.answer.parent else ""
    positions = attribution.used(answer, question, [source.text for source in sources])
    return [
        source
        for position, source in enumerate(sources)
        if position in positions
        or (source.is_query_result and attribution.has_figure_of(answer, question, source.text))
    ]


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
    if len(numbers) > 1 and _may_be_data(match):
        return []
    return numbers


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
