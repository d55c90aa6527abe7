"""Template tags that draw a GPT's flow, and say what it leaves unused."""

from typing import Any

from django.template import Library

from builder.flows import diagram, labels
from builder.gpts import unused
from builder.gpts.models import GPT

register = Library()

UNUSED_NAMES_SHOWN = 8


@register.inclusion_tag("flows/panel.html")
def flow(gpt: GPT) -> dict[str, Any]:
    """The editor's panel with the draft's diagram and faults."""
    nodes = gpt.spec.flow() or diagram.AGENT_NODES
    return {"gpt": gpt, "diagram": diagram.lay_out(nodes), "faults": gpt.spec.faults()}


@register.inclusion_tag("flows/unused.html")
def unused_notice(gpt: GPT) -> dict[str, Any]:
    """The notice of what the draft's architecture never uses. It is empty if all is used."""
    parts = unused.find(gpt.spec)
    if not parts:
        return {}
    return {
        "names": parts.names[:UNUSED_NAMES_SHOWN],
        "more": len(parts.names[UNUSED_NAMES_SHOWN:]),
        "has_own_steps": bool(gpt.spec.architecture.steps),
        "architecture": labels.ARCHITECTURES[gpt.spec.architecture.kind].name,
        "remedy": parts.remedy,
        "remedy_name": labels.ARCHITECTURES[parts.remedy].name,
    }


@register.filter
def node_kind_label(kind: str) -> str:
    return str(labels.NODE_KINDS[kind])
