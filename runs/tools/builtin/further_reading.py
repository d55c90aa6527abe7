"""read_more and view_page, which go on from a source that the conversation has found."""

import re
from functools import partial

from django.db.models import Q
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from builder.knowledge import adjoining, formats, page_pictures
from builder.knowledge.models import Document
from builder.knowledge.quotations import Quotation
from builder.providers.models import Model
from runs.tools.base import (
    ConversationHistory,
    SourceData,
    Tool,
    ToolResult,
    blocking,
    define_tool,
    loosened,
)
from runs.tools.builtin import file_sources
from runs.tools.builtin.run_files import RunFiles
from runs.tools.cards import Card, CardBody, ShownCall

READ_MORE = "read_more"
VIEW_PAGE = "view_page"
MORE_TOKENS = 1500
SOURCE_NUMBER = re.compile(r"\D{0,12}?([0-9]{1,9})(?:\.0)?\W*")
SOURCE_PARAMETER = (int, "The number that you would cite it by.")
ANY_NUMBER = {"type": ["integer", "string"]}
NO_SOURCE = "No source in the files has that number. Use one that a search gave, or search again."
CLOSED_SHEET = "This spreadsheet can only be searched. Search for the rows that you need."

READ_MORE_DEFINITION = define_tool(
    READ_MORE,
    "Read the text just before or after a source from the files. To go on, call it on the "
    "new source.",
    source=SOURCE_PARAMETER,
    direction=(str, ""),
)
READ_MORE_DEFINITION.parameters["properties"]["direction"]["enum"] = ["before", "after"]
VIEW_PAGE_DEFINITION = define_tool(
    VIEW_PAGE,
    "Look at the page of a source from a PDF or a scan as a picture, for a chart, a figure or a "
    "table that its text does not make clear.",
    source=SOURCE_PARAMETER,
)


def _card_body(call: ShownCall) -> CardBody:
    number = _number(call.arguments.get("source", ""))
    wordings = {"before": _("before source {number}"), "after": _("after source {number}")}
    wording = wordings.get(str(call.arguments.get("direction")), _("source {number}"))
    place = format_lazy(wording, number=number) if number else ""
    return CardBody("chat/steps/further_reading.html", {"place": place})


CARDS = {
    READ_MORE: Card("file", _("Read more"), _card_body),
    VIEW_PAGE: Card("eye", _("Look at a page"), _card_body),
}


def tools(conversation: ConversationHistory, files: RunFiles, model: Model) -> list[Tool]:
    document_ids = files.searchable_ids
    max_tokens = min(MORE_TOKENS, model.context_size // 8)
    handlers = [(READ_MORE_DEFINITION, partial(_read_more, conversation, files, max_tokens))]
    if model.sees and _has_pages_to_draw(document_ids):
        handlers.append((VIEW_PAGE_DEFINITION, partial(_view_page, conversation, document_ids)))
    return [
        Tool(
            definition, blocking(work), original_parameters=loosened(definition, source=ANY_NUMBER)
        )
        for definition, work in handlers
    ]


def _has_pages_to_draw(document_ids: list[str]) -> bool:
    # An attachment may not have been read yet, and then only its name says what it is.
    suffixes = [suffix for suffix, kind in formats.READERS.items() if kind in formats.DRAWN_KINDS]
    is_unread = Q(content__kind="", content__suffix__in=suffixes)
    can_be_drawn = Q(content__kind__in=formats.DRAWN_KINDS) | is_unread
    return Document.objects.filter(can_be_drawn, pk__in=document_ids).exists()


def _read_more(
    conversation: ConversationHistory,
    files: RunFiles,
    max_tokens: int,
    source: int | str,
    direction: str,
) -> ToolResult:
    found = _find(conversation, files.searchable_ids, source)
    if not found:
        return ToolResult(text=NO_SOURCE, failed=True)
    document, start = found
    if files.is_closed_sheet(document):
        return ToolResult(text=CLOSED_SHEET, failed=True)
    content = document.content
    forwards = direction == "after"
    ids = adjoining.run_around(start.passages, start.passage)
    text = adjoining.text_around(start.text, start.matched)
    next_id = adjoining.next_id(content, ids, text, start.page, forwards)
    if next_id is None:
        return ToolResult(text="That text is not in the file now. Search again.", failed=True)
    passages = adjoining.read_on(content, next_id, forwards, max_tokens)
    edge = "end" if forwards else "start"
    if not passages:
        return ToolResult(text=f"Nothing comes {direction} it: it is at the {edge} of the file.")
    sources = file_sources.of_stretch(document, passages)
    first_section = [passage for passage in passages if passage.pk in sources[0].passages]
    sources[0].text = Quotation(first_section).text()
    edge_id = content.first_passage + (content.passage_count - 1 if forwards else 0)
    is_at_edge = edge_id in (passages[0].pk, passages[-1].pk)
    note = f"This reaches the {edge} of the file." if is_at_edge else ""
    return ToolResult(text=note, sources=sources)


def _view_page(
    conversation: ConversationHistory, document_ids: list[str], source: int | str
) -> ToolResult:
    found = _find(conversation, document_ids, source)
    if not found:
        return ToolResult(text=NO_SOURCE, failed=True)
    document, viewed = found
    if not (document.content.can_be_drawn and viewed.page):
        return ToolResult(text="Only a page of a PDF or a scan can be looked at.", failed=True)
    viewed.picture = page_pictures.for_model(document.content, viewed.page)
    if not viewed.picture:
        return ToolResult(text="The page could not be drawn.", failed=True)
    return ToolResult(text="The picture is the page of this source.", sources=[viewed])


def _find(
    conversation: ConversationHistory, document_ids: list[str], written: int | str
) -> tuple[Document, SourceData] | None:
    """The source with this number and its document, if the run may search that."""
    number = _number(written)
    source = conversation.source(number) if number else None
    if not source or source.document not in document_ids:
        return None
    document = Document.objects.select_related("content").filter(pk=source.document).first()
    return (document, source) if document else None


def _number(written: object) -> int | None:
    """The number in 3, "3" or "[3]"."""
    match = SOURCE_NUMBER.fullmatch(str(written))
    return int(match[1]) if match else None
