"""Template tags that draw a GPT's flow."""

from typing import Any

from django.template import Library

from builder.flows import diagram, labels
from builder.flows.nodes import MAX_NODES
from builder.gpts.models import GPT

register = Library()


@register.inclusion_tag("flows/panel.html")
def flow(gpt: GPT) -> dict[str, Any]:
    """The editor's panel with the draft's diagram and faults."""
    nodes = gpt.spec.flow() or diagram.AGENT_NODES
    return {
        "gpt": gpt,
        # A default router has a node for each tool, which can be too many to draw.
        "diagram": diagram.lay_out(nodes) if len(nodes) <= MAX_NODES else None,
        "faults": gpt.spec.faults(),
    }


@register.filter
def node_kind_label(kind: str) -> str:
    return str(labels.NODE_KINDS[kind])
