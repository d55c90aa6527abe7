from typing import Any

from django.template import Library

from builder.flows import diagram, labels
from builder.flows.nodes import MAX_NODES
from builder.gpts.models import GPT

register = Library()


@register.inclusion_tag("flows/panel.html")
def flow(gpt: GPT) -> dict[str, Any]:
    steps = gpt.spec.flow() or diagram.AGENT
    drawn = diagram.lay_out(steps) if len(steps) <= MAX_NODES else None
    return {"gpt": gpt, "diagram": drawn, "faults": gpt.spec.faults()}


@register.filter
def node_kind_label(kind: str) -> str:
    return str(labels.KINDS[kind])
