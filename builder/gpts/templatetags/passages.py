"""The template tags that show the text of a file."""

from typing import Any

from django.template import Library
from django.utils.html import format_html, format_html_join

from builder.knowledge import text_blocks

register = Library()


@register.inclusion_tag("knowledge/blocks.html")
def passage_text(text: str, is_joined: bool = False, marked: str = "") -> dict[str, Any]:
    """A passage with its tables as tables.

    `is_joined` is for a text made of several passages, and `marked` is one of them to point out.
    """
    texts = text_blocks.passages_in(text) if is_joined else [text]
    blocks = text_blocks.blocks(texts)
    return {"blocks": text_blocks.with_marks(blocks, marked) if marked else blocks}


@register.filter
def with_strikes(text: str) -> str:
    """A text as HTML, in which nothing is markup but what was struck out."""
    pieces = []
    for run in text_blocks.runs(text):
        if run.is_struck:
            pieces.append([format_html("<s>{}</s>", run.text)])
        else:
            pieces.append([format_html("{}", run.text)])
    return format_html_join("", "{}", pieces)
