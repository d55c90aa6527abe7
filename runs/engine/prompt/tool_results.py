"""A tool step's result as text: for the model, and for a person or a flow's rule."""

from runs.engine.models import Attachment, Source, Step
from runs.tools import registry
from runs.tools.base import ToolKind

# What the model is told in place of a result.
NOT_RUN = "Cancelled: this call was not made."
INTERRUPTED = "Cancelled after it was sent: it may or may not have been carried out."
GONE = "What this found has since been deleted."

SOURCES_FOR_PERSON = 3


def for_model(step: Step) -> str:
    """The result's own text, then each source with its number and its place."""
    sources = step.source_list
    parts = [step.result.text]
    if sources and sources[0].number:
        parts.append(f"Cite what you use by its number, as in [{sources[0].number}].")
    parts += [_quoted(source) for source in sources]
    return "\n\n".join(filter(None, parts))


def pictures(step: Step) -> list[Attachment]:
    """The pictures that a function gave back. Those that built-in tools make are for people."""
    if step.tool_kind not in (ToolKind.FUNCTION, ToolKind.CLIENT):
        return []
    return [file for file in step.file_list if file.picture]


def for_person(step: Step) -> str:
    """The result's own text or, for a search, its best few passages."""
    card = registry.CARDS.get(step.built_in_tool)
    if not (card and card.is_search):
        return step.result.text
    best = [source for source in step.source_list if source.number][:SOURCES_FOR_PERSON]
    return "\n\n---\n\n".join(f"{source.text}\n\n[{source.number}]" for source in best)


def _quoted(source: Source) -> str:
    if not source.number:
        return source.text
    place = [source.name]
    if source.url:
        place.append(f"<{source.url}>")
    if source.page:
        place.append(f"slide {source.page}" if source.is_slide else f"page {source.page}")
    if source.label:
        place.append(f"printed as {source.label}")
    place.append(source.heading)
    if source.rows:
        place.append(f"rows {source.rows}")
    return f"[{source.number}] {', '.join(filter(None, place))}:\n{source.text}"
