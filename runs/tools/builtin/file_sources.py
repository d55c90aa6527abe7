"""Makes the sources of a tool's result from the passages of a file."""

from itertools import groupby

from builder.knowledge import identity
from builder.knowledge.models import Document, Passage
from builder.knowledge.quotations import Quotation, joined
from runs.tools.base import SourceData


def of_passage(document: Document, passage: Passage, score: float = 0) -> SourceData:
    return SourceData(
        document=document.pk,
        passage=passage.pk,
        passages=[passage.pk],
        name=document.name,
        url=identity.public_address(document),
        page=passage.page,
        is_slide=document.content.is_slides,
        label=passage.label,
        heading=passage.heading,
        rows=passage.rows,
        text=passage.text,
        score=score,
    )


def widened(source: SourceData, quotation: Quotation) -> SourceData:
    """The source of one passage, with all that is quoted around it."""
    text = quotation.text()
    if text == source.text:
        return source
    fields = {"passages": quotation.ids, "rows": quotation.rows, "matched": source.text}
    return source.model_copy(update=fields | {"text": text})


def of_stretch(document: Document, passages: list[Passage]) -> list[SourceData]:
    """Consecutive passages, as one source for each section of each page."""
    sources = []
    for _place, group in groupby(passages, lambda each: (each.page, each.heading, each.rows)):
        section = list(group)
        source = of_passage(document, section[0])
        source.text = joined(section)
        source.passage = None
        source.passages = [passage.pk for passage in section]
        sources.append(source)
    return sources
