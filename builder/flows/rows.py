"""What the form of a flow shows of each node.

A long flow is folded: each node is one line with hidden fields, and one at a time is open. With
the menus filled in by the browser, the form then grows only as fast as the flow.
"""

from dataclasses import dataclass
from typing import NamedTuple

from builder.flows import labels
from builder.flows.defaults import ToolSignatures
from builder.flows.forms import OTHER_FIELDS, TEMPLATE_FIELDS, EditedFlow
from builder.flows.graph import FlowGraph
from builder.flows.nodes import ARROW_FIELDS, QUESTION, FlowNode, reference

# With more nodes than this a flow is folded, and so are a node's options.
MAX_UNFOLDED = 12


class HiddenField(NamedTuple):
    name: str
    value: object
    # "template" or "arrow" if it must follow a node that is renamed.
    role: str = ""


@dataclass(frozen=True)
class FoldedRow:
    """What `flows/folded_node.html` shows of one node."""

    node: FlowNode
    typed_name: str
    hidden_fields: list[HiddenField]
    is_folded = True


@dataclass(frozen=True)
class NodeRow:
    """What `flows/node.html` shows of one node."""

    node: FlowNode
    typed_name: str
    text_label: str
    # The references that the node's templates may use.
    references: list[str]
    # For a call: each parameter of its tool, with the template that the node gives for it.
    arguments: list[tuple[str, str]]
    # For an ask: its fields, one on each line.
    fields: str
    # For a choice: the positions of the options that show their fields.
    open_options: list[int]


def is_folded(flow: EditedFlow) -> bool:
    return len(flow.nodes) > MAX_UNFOLDED


def rows(flow: EditedFlow, tools: ToolSignatures) -> list[NodeRow | FoldedRow]:
    """The form's rows for a flow, valid or not."""
    node_rows: list[NodeRow | FoldedRow] = []
    for position, node in enumerate(flow.nodes):
        if not is_folded(flow) or position == flow.open_node:
            node_rows.append(_open_row(flow, position, tools))
        else:
            node_rows.append(FoldedRow(node, flow.typed_names[position], _hidden_fields(node)))
    return node_rows


def _open_row(flow: EditedFlow, position: int, tools: ToolSignatures) -> NodeRow:
    node = flow.nodes[position]
    parameters = tools[node.tool].parameters if node.tool in tools else []
    # A value for a parameter that is gone stays in sight, for the builder to move or clear.
    arguments = dict.fromkeys(parameters, "") | node.arguments
    open_options = list(range(len(node.options)))
    if len(open_options) > MAX_UNFOLDED:
        open_options = []
        if position == flow.open_node and flow.open_option is not None:
            open_options = [flow.open_option]
    return NodeRow(
        node,
        typed_name=flow.typed_names[position],
        text_label=str(labels.NODE_TEXTS.get(node.kind, "")),
        references=_references_for(flow.nodes, position),
        arguments=list(arguments.items()),
        fields=_field_lines(node),
        open_options=open_options,
    )


def _references_for(nodes: list[FlowNode], position: int) -> list[str]:
    node = nodes[position]
    graph = FlowGraph(nodes)
    # The nodes just above count too, as the builder may not have drawn their arrows yet.
    above = range(position - MAX_UNFOLDED, position)
    earlier = [
        other
        for other_position, other in enumerate(nodes)
        if other_position in above or node.name in graph.after(other.name)
    ]
    names = [QUESTION]
    for other in earlier:
        if other.kind not in ("reply", "branch"):
            names.append(other.name)
            names += [f"{other.name}.{field}" for field in other.fields]
    for other in earlier:
        if other.kind == "call" and other.on_failure == node.name:
            names.append(f"{other.name}.reason")
    return [reference(name) for name in names]


def _field_lines(node: FlowNode) -> str:
    lines = [f"{name}: {' '.join(about.split())}" for name, about in node.fields.items()]
    return "\n".join(lines)


def _hidden_fields(node: FlowNode) -> list[HiddenField]:
    """The node as its open form would post it, apart from its name and its options."""
    roles = dict.fromkeys(TEMPLATE_FIELDS, "template") | dict.fromkeys(ARROW_FIELDS, "arrow")
    posted = {*roles, *OTHER_FIELDS, "fill", "write"}
    values = node.model_dump(include=posted, exclude_defaults=True)
    fields = [HiddenField(name, value, roles.get(name, "")) for name, value in values.items()]
    if node.fields:
        fields.append(HiddenField("fields", _field_lines(node)))
    for name, template in node.arguments.items():
        fields.append(HiddenField("parameter", name))
        fields.append(HiddenField(f"argument-{name}", template, "template"))
    return fields
