"""What a GPT has that its architecture never uses, and an architecture that would use it."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from builder.flows.defaults import SEARCH_KNOWLEDGE, WEB_SEARCH
from builder.flows.nodes import ArchitectureKind
from builder.gpts.spec import Spec
from builder.gpts.tool_catalog import SWITCHES

# Tried in this order, before the agent. They ask less of the model, and need no function calling.
FLOWS_WITH_TOOLS: tuple[ArchitectureKind, ...] = ("router", "machine")


@dataclass(frozen=True)
class UnusedParts:
    """The parts of a GPT that no answer can use, by the names that the editor gives them."""

    names: list[str]
    # An architecture that uses every part.
    remedy: ArchitectureKind


def find(spec: Spec) -> UnusedParts | None:
    names = _unused_names(spec)
    if not names:
        return None
    for kind in FLOWS_WITH_TOOLS:
        switched = spec.model_copy(update={"architecture": spec.architecture.switched_to(kind)})
        if not (_unused_names(switched) or switched.faults()):
            return UnusedParts(names, remedy=kind)
    return UnusedParts(names, remedy="agent")


def _unused_names(spec: Spec) -> list[str]:
    if spec.architecture.kind == "agent":
        return []
    used = _tools_used(spec)
    names = []
    # A step's tool is the first that has its name, so each name is struck off once it is found.
    if spec.knowledge or spec.stores:
        if SEARCH_KNOWLEDGE not in used:
            names.append(_("Knowledge"))
        used.discard(SEARCH_KNOWLEDGE)
    for switch in dict.fromkeys(spec.tools):
        tools = SWITCHES[switch].flow_tools
        if used.isdisjoint(tools):
            names.append(str(SWITCHES[switch].label))
        used.difference_update(tools)
    for function in spec.functions:
        offered = [item.name for item in function.items]
        left_out = [name for name in offered if name not in used]
        if left_out and left_out == offered:
            names.append(function.name)
        else:
            names += left_out
        used.difference_update(offered)
    return names


def _tools_used(spec: Spec) -> set[str]:
    used = set()
    for node in spec.flow():
        if node.kind == "call":
            used.add(node.tool)
        elif node.kind == "search":
            used.add(WEB_SEARCH if node.source == "web" else SEARCH_KNOWLEDGE)
    return used
