"""A tool step's result as text: for the model, and for a person or a flow's rule."""

from collections.abc import Sequence

from runs.engine.models import Attachment, Source, Step
from runs.tools import registry
from runs.tools.base import MAX_QUOTED_ADDRESS, ToolKind

# What the model is told in place of a result.
NOT_RUN = "Cancelled: this call was not made."
INTERRUPTED = "Cancelled after it was sent: it may or may not have been carried out."
GONE = "What this found has since been deleted."

SOURCES_FOR_PERSON = 3

# A file of the conversation, or a source whose page the model has looked at.
Picture = Attachment | Source


def for_model(step: Step, texts: Sequence[str] = ()) -> str:
    """The result's own text, then each source with its number and its place.

    `texts` stand in for the sources' own.
    """
    sources = step.source_list
    parts = [step.result.text]
    if sources and sources[0].number:
        parts.append(f"Cite what you use by its number, as in [{sources[0].number}].")
    parts += map(quoted, sources, texts or [source.text for source in sources])
    return "\n\n".join(filter(None, parts))


def without_rows(step: Step) -> str:
    """The sources that can be cited, as the model reads them, but for rows of spreadsheets."""
    kept = [source for source in step.source_list if source.number and not source.rows]
    return "\n\n".join(quoted(source, source.text) for source in kept)


def pictures(step: Step) -> list[Picture]:
    """The pictures that the model gets. The files that built-in tools make are for people."""
    if step.tool_kind not in (ToolKind.FUNCTION, ToolKind.CLIENT):
        return [source for source in step.source_list if source.has_picture]
    return [file for file in step.file_list if file.picture]


def for_person(step: Step) -> str:
    """The result's own text or, for a search, its best few passages."""
    card = registry.CARDS.get(step.built_in_tool)
    if not (card and card.is_search):
        return step.result.text
    best = [source for source in step.source_list if source.number][:SOURCES_FOR_PERSON]
    return "\n\n---\n\n".join(f"{source.matched_text}\n\n[{source.number}]" for source in best)


def quoted(source: Source, text: str) -> str:
    """A source's text under its number and its place."""
    if not source.number:
        return text
    place = [source.name]
    if source.url and (not source.document_id or len(source.url) <= MAX_QUOTED_ADDRESS):
        place.append(f"<{source.url}>")
    if source.page:
        place.append(f"slide {source.page}" if source.is_slide else f"page {source.page}")
    if source.label:
        place.append(f"printed as {source.label}")
    place.append(source.heading)
    if source.rows:
        place.append(f"rows {source.rows}")
    return f"[{source.number}] {', '.join(filter(None, place))}:\n{text}"
