"""What search_knowledge does: it searches a run's files, and quotes what it found."""

import re
from dataclasses import dataclass
from functools import partial

from builder.gpts.spec import SearchSettings
from builder.knowledge import captions, follow_ups, questions, quotations, titles
from builder.knowledge.excerpts import excerpts
from builder.knowledge.models import Content, Document, Rereading
from builder.knowledge.ranking.relevance import Relevance
from builder.knowledge.search import Hit, search
from builder.lib.text import tokens
from builder.providers.models import Model
from runs.tools.base import MAX_QUOTED_ADDRESS, SourceData, ToolContext, ToolResult
from runs.tools.builtin import file_names, file_sources
from runs.tools.builtin.run_files import RunFiles

DEFAULT_PASSAGES = SearchSettings().passages
# What the result of a search for that many takes: about 13,000 characters of English.
RESULT_TOKENS = 3700
# However many passages were asked for, a prompt would cut a longer result.
MAX_RESULT_TOKENS = 18_000
# All that a small model is given of each of the best passages, in tokens.
EXCERPT_TOKENS = (130, 70, 60)
NAMES_TOKENS = 300
MAX_NAME_PARTS = 50
# `files` chooses among this many places of closed files, if they have this much of the best score.
CLOSED_PLACES = 50
CLOSED_SHARE = 0.7

FEW_ROWS = (
    "These are only some of the spreadsheet's rows, so a count, a total or a ranking made from "
    "them would be wrong. Unless a query of the whole table gives one, say that you cannot."
)
NOTHING_RELEVANT = "Nothing relevant was found in the files."
DO_NOT_GUESS = "If the answer should come from them, say that you do not know, and do not guess."
# A small model follows an example, where it would answer a rule with talk of being an AI.
SAY_UNKNOWN = 'So say that you do not know, as in: "I do not know. My files do not cover that."'
SAY_UNKNOWN_IN_CHINESE = "请回答你不知道，例如：“我不知道，我的文件里没有相关内容。”"
# Han characters, with no kana among them.
CHINESE = re.compile("(?s)(?!.*[\u3040-\u30ff]).*[\u4e00-\u9fff]")
NOT_NARROWED = "The query found nothing in files of such a name, so these are from all the files."
TRY_AGAIN = "Other words may find more."
NOTHING_TO_FIND = "This needs nothing from the files."
ONLY_NEAREST = "These only came nearest."
UNLESS_ANSWERED = (
    "Unless one of them does answer the question, say that you do not know, and do not guess."
)
ONLY_OPENINGS = (
    "Nothing relevant to those words was found. This is how the files begin. If it does not help, "
    "say that you do not know."
)


@dataclass(frozen=True)
class KnowledgeSearch:
    """The searches of one run."""

    context: ToolContext
    files: RunFiles
    model: Model

    def run(
        self, query: str, files: list[str | int] | str | None = None, refers_to: str = ""
    ) -> ToolResult:
        """`refers_to` has the earlier messages that the query may lean on."""
        message = "".join(self.context.conversation.questions()[-1:])
        if self._reads and questions.is_small_talk(message) and questions.is_small_talk(query):
            return ToolResult(text=NOTHING_TO_FIND)
        parts = _name_parts(files)
        matches = file_names.matches(self.files.openable_ids, parts)
        has_closed = len(self.files.openable_ids) < len(self.files.searchable_ids)
        if has_closed and not all(matches.values()):
            document_ids = self.files.searchable_ids
            hits, notes = self._narrowed(parts, query, refers_to)
        else:
            document_ids, notes = self._named(matches)
            if not document_ids and notes:
                return ToolResult(text=" ".join(notes))
            hits = self._hits(document_ids, query, refers_to, self.context.spec.searching.passages)
        if not any(hit.is_relevant for hit in hits):
            hits, note = self._without_relevant(document_ids, query, hits)
            notes.append(note)
        notes += _unread_notes(document_ids)
        sources = self._sources(hits, query, refers_to)
        if self._reads and _has_only_some_rows(hits, sources):
            notes.append(FEW_ROWS)
        return ToolResult(text=" ".join(filter(None, notes)), sources=sources)

    def _named(self, matches: dict[str, list[str]]) -> tuple[list[str], list[str]]:
        """The ids of the files to search, and notes on the parts of names that no file has."""
        if not matches:
            return self.files.searchable_ids, []
        document_ids = list(dict.fromkeys(pk for ids in matches.values() for pk in ids))
        missing = [part[:100] for part, ids in matches.items() if not ids]
        notes = [f'No file\'s name or title contains "{part}".' for part in missing]
        if not document_ids:
            notes.append("Nothing was searched. Leave out `files` to search all.")
            if self.files.openable_ids:
                known = file_names.describe(self.files.openable_ids, NAMES_TOKENS)
                notes.append(f"You can name these: {known}.")
        return document_ids, notes

    def _narrowed(
        self, parts: list[str], query: str, refers_to: str
    ) -> tuple[list[Hit], list[str]]:
        """Of what the query finds in all the files, the hits in those that the parts name.

        The names of closed files are compared only once the query has found them. Otherwise a
        guess would tell whether there is such a file, and any query would quote it.
        """
        limit = self.context.spec.searching.passages
        hits = self._hits(self.files.searchable_ids, query, refers_to, max(limit, CLOSED_PLACES))
        if all(hit.relevance == Relevance.UNRELATED for hit in hits):
            return hits[:limit], []
        least = CLOSED_SHARE * hits[0].score
        found = hits[:limit] + [
            hit for hit in hits[limit:] if hit.is_relevant and hit.score >= least
        ]
        matches = file_names.matches([hit.document.pk for hit in found], parts)
        named_ids = {pk for ids in matches.values() for pk in ids}
        if not named_ids:
            return hits[:limit], [NOT_NARROWED]
        return [hit for hit in found if hit.document.pk in named_ids][:limit], []

    def _hits(self, document_ids: list[str], query: str, refers_to: str, limit: int) -> list[Hit]:
        if refers_to:
            message = self._message_in(query)
            searcher = partial(search, limit=limit)
            hits = follow_ups.find(searcher, document_ids, query, message, refers_to)[:limit]
        else:
            hits = search(document_ids, query, limit)
        return [hit for hit in hits if hit.share >= self.context.spec.searching.least_score]

    def _message_in(self, query: str) -> str:
        """The person's message, around which a builder's step can put words of its own."""
        asked = [text for text in self.context.conversation.questions()[-1:] if text in query]
        return asked[0] if asked else query

    def _without_relevant(
        self, document_ids: list[str], query: str, nearest: list[Hit]
    ) -> tuple[list[Hit], str]:
        """What to quote where no passage matches, and what to say of it."""
        if questions.is_small_talk(query):
            return [], NOTHING_TO_FIND
        settings = self.context.spec.searching
        attached_ids = [pk for pk in self.files.attached_ids if pk in document_ids]
        # No passage matches "Summarise this", though any may help.
        if self._reads and not settings.least_score:
            asked = [query, *self.context.conversation.questions()[-1:]]
            if attached_ids or any(map(_is_about_files, asked)):
                hits = _openings(attached_ids or document_ids, nearest, settings.passages)
                if hits:
                    return hits, "" if _is_about_files(query) else ONLY_OPENINGS
        advice = self._advice(query)
        # A model may see that "I changed my mind" asks about returns, where no score does.
        is_doubtful = any(hit.relevance == Relevance.DOUBTFUL for hit in nearest)
        cannot_retry = advice == DO_NOT_GUESS and not self.model.is_small
        if nearest and self._reads and (is_doubtful or cannot_retry):
            notes = [NOTHING_RELEVANT, ONLY_NEAREST, UNLESS_ANSWERED if advice else ""]
            return nearest, " ".join(notes).strip()
        return [], f"{NOTHING_RELEVANT} {advice}".strip()

    def _advice(self, query: str) -> str:
        """What the model should do when nothing is relevant."""
        spec = self.context.spec
        is_agent = spec.architecture.kind == "agent"
        # A builder's own steps say that themselves. A translator goes on without its glossary.
        if spec.architecture.steps and not is_agent:
            return ""
        if self.model.is_small and not (spec.tools or spec.functions):
            return SAY_UNKNOWN_IN_CHINESE if CHINESE.match(query) else SAY_UNKNOWN
        return f"{DO_NOT_GUESS} {TRY_AGAIN}" if is_agent else DO_NOT_GUESS

    @property
    def _reads(self) -> bool:
        """Whether a model will read the result. In a flow of code alone, the person does."""
        return self.context.spec.architecture.kind != "code"

    def _sources(self, hits: list[Hit], query: str, refers_to: str) -> list[SourceData]:
        sources = [file_sources.of_passage(hit.document, hit.passage, hit.share) for hit in hits]
        count = self.context.spec.searching.passages
        if not (sources and self._reads):
            return sources
        trails = titles.trails((hit.document, hit.passage) for hit in hits)
        for source, trail in zip(sources, trails, strict=True):
            source.heading = trail
        if self.model.is_small:
            # Where the builder has said how many passages it gets, they are whole.
            if count != DEFAULT_PASSAGES:
                return sources
            earlier = follow_ups.asked_again(hits, self._message_in(query), refers_to)
            return _as_excerpts(hits, sources, f"{earlier} {query}")
        max_tokens = RESULT_TOKENS * max(count, DEFAULT_PASSAGES) // DEFAULT_PASSAGES
        max_tokens = min(max_tokens, MAX_RESULT_TOKENS, self.model.context_size // 4)
        max_tokens -= sum(map(tokens, trails)) - sum(tokens(hit.passage.heading) for hit in hits)
        max_tokens -= sum(_address_tokens(source) for source in sources)
        closed = [hit for hit in hits if self.files.is_closed_sheet(hit.document)]
        return list(map(file_sources.widened, sources, quotations.quote(hits, max_tokens, closed)))


def _name_parts(files: list[str | int] | str | None) -> list[str]:
    if isinstance(files, str):
        # Some models write a list as text.
        files = [*re.findall('"([^"]+)"', files)] or [files]
    return [str(part) for part in files or [] if str(part).strip()][:MAX_NAME_PARTS]


def _has_only_some_rows(hits: list[Hit], sources: list[SourceData]) -> bool:
    """Whether the sources quote a spreadsheet, and leave part of it out."""
    quoted = {passage_id for source in sources for passage_id in source.passages}
    for content in {hit.document.content for hit in hits if hit.passage.rows}:
        passage_ids = range(content.first_passage, content.first_passage + content.passage_count)
        if not quoted.issuperset(passage_ids):
            return True
    return False


def _is_about_files(message: str) -> bool:
    return questions.is_about_files(message) and not questions.is_small_talk(message)


def _openings(document_ids: list[str], nearest: list[Hit], limit: int) -> list[Hit]:
    """The first passage of each of the newest files, and then their nearest passages."""
    documents = Document.objects.filter(pk__in=document_ids).exclude(content__passage_count=0)
    hits = []
    for document in documents.select_related("content").order_by("-created_at")[:limit]:
        first = document.content.passages.defer("terms").order_by("pk").first()
        if first:
            hits.append(Hit(document, first, score=0, by_keyword=False, by_meaning=False))
    firsts = [hit.passage for hit in hits]
    hits += [
        hit for hit in nearest if hit.document.pk in document_ids and hit.passage not in firsts
    ]
    return hits[:limit]


def _address_tokens(source: SourceData) -> int:
    if source.url and len(source.url) <= MAX_QUOTED_ADDRESS:
        return tokens(source.url)
    return 0


def _as_excerpts(hits: list[Hit], sources: list[SourceData], query: str) -> list[SourceData]:
    # A page's address comes out of the room for its text, but never takes more than a third.
    rooms = tuple(
        room - min(_address_tokens(source), room // 3)
        for room, source in zip(EXCERPT_TOKENS, sources, strict=False)
    )
    texts = excerpts([source.text for source in sources], query, rooms)
    shortened = []
    for hit, source, text in zip(hits, sources, texts, strict=False):
        caption = captions.brief(captions.caption_of(hit.passage))
        fields = {"heading": titles.brief(source.heading), "text": text}
        if caption and captions.opens_with_table(text):
            fields |= {"text": f"{caption}{quotations.OMISSION}{text}", "matched": text}
        shortened.append(source.model_copy(update=fields))
    return shortened


def _unread_notes(document_ids: list[str]) -> list[str]:
    """Tells the model what a search of these files could not find yet."""
    unread = Content.objects.exclude(due_at=None)
    pictures = Rereading.objects.of_pictures()
    # This query is much the quickest, and nearly always finds nothing.
    if not unread.values("pk").union(pictures.values("pk"), all=True).exists():
        return []
    notes = []
    unread_count = unread.filter(document__in=document_ids).count()
    if unread_count:
        notes.append(f"{unread_count} of the files are still being read, and were not searched.")
    picture_count = pictures.filter(content__document__in=document_ids).count()
    if picture_count:
        notes.append(f"The pictures in {picture_count} of the files are still being read.")
    return notes
