"""What makes a flow valid, and what each kind of architecture allows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from builder.flows.defaults import ToolSignatures
from builder.flows.graph import FlowGraph
from builder.flows.nodes import QUESTION, REFERENCE, ArchitectureKind, FlowNode

NAME = re.compile(r"[\w-]+")
MAX_NAME_LENGTH = 64
MAX_LIMITED_ARROWS = 4
# How many visits to nodes one run may make, loops included.
MAX_VISITS = 300


@dataclass(frozen=True)
class NodeFault:
    """What is wrong with one node."""

    name: str
    why: str

    def __str__(self) -> str:
        return _("Step “%(name)s”: %(why)s") % {"name": self.name, "why": self.why}


def faults(kind: ArchitectureKind, nodes: list[FlowNode], tools: ToolSignatures) -> list[str]:
    """What is wrong with a flow, in sentences that each name their node."""
    if not nodes:
        return []
    if kind == "agent":
        return [_("An agent has no steps of its own.")]
    graph = FlowGraph(nodes)
    # Each stage relies on what the stages before it have checked.
    node_faults = (
        list(check_names([node.name for node in nodes]))
        or list(_check_nodes(graph, tools))
        or list(_check_paths(graph, kind))
        or list(_check_architecture(graph, kind))
    )
    return [str(fault) for fault in node_faults]


def check_names(names: list[str]) -> Iterator[NodeFault]:
    taken_names = {QUESTION}
    for name in names:
        if not NAME.fullmatch(name) or len(name) > MAX_NAME_LENGTH:
            why = _("a name has 1 to %(limit)s letters, digits, - and _.")
            yield NodeFault(name, why % {"limit": MAX_NAME_LENGTH})
        elif name in taken_names:
            yield NodeFault(name, _("that name is taken."))
        taken_names.add(name)


def _check_nodes(graph: FlowGraph, tools: ToolSignatures) -> Iterator[NodeFault]:
    """The faults that a node has by itself."""
    for name, node in graph.nodes.items():
        yield from _check_arrows(graph, node)
        if node.kind == "call":
            yield from _check_call(node, tools)
        elif node.kind == "choose":
            yield from _check_options(node)
        elif not node.text.strip() and not node.write:
            yield NodeFault(name, _("its text is empty."))
        if node.kind == "ask" and not all(NAME.fullmatch(field) for field in node.fields):
            yield NodeFault(name, _("a field's name has only letters, digits, - and _."))


def _check_arrows(graph: FlowGraph, node: FlowNode) -> Iterator[NodeFault]:
    for arrow in graph.arrows[node.name]:
        if not arrow.end:
            yield NodeFault(node.name, _("it leads nowhere. Every path must end in a reply."))
        elif arrow.end not in graph.nodes:
            why = _("there is no step “%(name)s” to go to.") % {"name": arrow.end}
            yield NodeFault(node.name, why)
    if node.on_failure and not node.can_fail:
        yield NodeFault(node.name, _("this kind of step has no path for failure."))


def _check_call(node: FlowNode, tools: ToolSignatures) -> Iterator[NodeFault]:
    if not node.tool:
        yield NodeFault(node.name, _("choose an action or a capability."))
        return
    tool = tools.get(node.tool)
    if not tool:
        why = _("this GPT has no action or capability “%(name)s”. Choose another.") % {
            "name": node.tool
        }
        yield NodeFault(node.name, why)
        return
    for name in node.arguments:
        if name not in tool.parameters:
            why = _("%(tool)s has no parameter “%(name)s”.") % {"tool": node.tool, "name": name}
            yield NodeFault(node.name, why)
    if not node.fill:
        for name in sorted(set(tool.required) - node.arguments.keys()):
            yield NodeFault(node.name, _("give a value for “%(name)s”.") % {"name": name})


def _check_options(node: FlowNode) -> Iterator[NodeFault]:
    names = [option.name for option in node.options]
    unlimited_names = [option.name for option in node.options if not option.times]
    if "" in names or len(set(names)) < len(names):
        yield NodeFault(node.name, _("each option needs a name of its own."))
    elif node.default not in unlimited_names:
        why = _("its default must be one of its options, and one with no limit.")
        yield NodeFault(node.name, why)


def _check_paths(graph: FlowGraph, kind: ArchitectureKind) -> Iterator[NodeFault]:
    """The faults in the order of nodes: unreachable ones, loops, and results used too early."""
    after = {name: graph.after(name) for name in graph.nodes}
    for name, node in graph.nodes.items():
        if name != graph.first and name not in after[graph.first]:
            yield NodeFault(name, _("no arrow leads to it."))
        elif name in after[name] and kind != "machine":
            yield NodeFault(name, _("it is in a loop, and only a state machine has loops."))
        elif name in graph.after(name, unlimited_only=True):
            why = _("it is in a loop that has no limit. Give one of its arrows a limit.")
            yield NodeFault(name, why)
        yield from _check_references(graph, node, after)
    yield from _check_loop_limits(graph)


def _check_references(
    graph: FlowGraph, node: FlowNode, after: dict[str, set[str]]
) -> Iterator[NodeFault]:
    for match in REFERENCE.finditer("\n".join(node.templates)):
        source = graph.nodes.get(match["name"])
        field = match["path"].removeprefix(".")
        is_earlier = source is not None and node.name in after[source.name]
        # What a call returns is not known until it is made, so any field of it may be named.
        has_field = source is not None and (source.kind == "call" or field in source.fields)
        if match["name"] != QUESTION and not is_earlier:
            why = _("%(name)s is not the result of a step before it.")
            yield NodeFault(node.name, why % {"name": match.group()})
        elif field and not has_field:
            why = _("%(name)s is not a field of that step.")
            yield NodeFault(node.name, why % {"name": match.group()})


def _check_loop_limits(graph: FlowGraph) -> Iterator[NodeFault]:
    limited = [arrow for arrow in graph.all_arrows() if arrow.times]
    # Between two limited arrows, a run follows one path of unlimited ones.
    passes = 1 + sum(arrow.times for arrow in limited)
    if len(limited) > MAX_LIMITED_ARROWS:
        why = _("a flow has at most %(limit)s arrows with a limit.")
        yield NodeFault(limited[-1].start, why % {"limit": MAX_LIMITED_ARROWS})
    elif graph.longest_unlimited_path() * passes > MAX_VISITS:
        why = _("with its loops, the flow could take over %(limit)s steps.")
        yield NodeFault(limited[-1].start, why % {"limit": MAX_VISITS})


def _check_architecture(graph: FlowGraph, kind: ArchitectureKind) -> Iterator[NodeFault]:
    """The nodes that leave the model more to decide than this kind of architecture allows."""
    for name, node in graph.nodes.items():
        if kind == "code" and node.asks_model:
            yield NodeFault(name, _("with Code, no step asks the model."))
        elif kind == "single" and node.asks_model and node.kind != "reply":
            yield NodeFault(name, _("with Single call, the model only writes the reply."))
        elif kind == "chain" and node.kind == "choose":
            yield NodeFault(name, _("in a chain the model chooses nothing. Use a router."))
        elif kind == "router" and node.kind == "choose":
            for later in sorted(graph.after(name)):
                if graph.nodes[later].kind == "choose":
                    yield NodeFault(later, _("a router chooses once. Use a state machine."))
