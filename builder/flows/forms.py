"""The form of a flow. All its nodes are posted together, as one alone is seldom valid.

A node's fields are named by its position, as in `0-name`. The field `was` is posted once for each
node, with the name that the node had when the form was drawn.
"""

import re
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from builder.flows import labels
from builder.flows.defaults import ToolSignatures
from builder.flows.graph import FlowGraph
from builder.flows.nodes import QUESTION, REFERENCE, FlowNode, NodeOption, reference
from builder.functions.names import unique

# The fields of a node that are posted as they are stored.
PLAIN_FIELDS = (
    "name",
    "kind",
    "text",
    "next",
    "on_failure",
    "source",
    "tool",
    "test",
    "against",
    "then",
    "times",
    "default",
)


@dataclass(frozen=True)
class NodeRow:
    """What `flows/node.html` shows of one node."""

    node: FlowNode
    text_label: str
    # The references that the node's templates may use.
    references: list[str]
    # For a call: each parameter of its tool, with the template that the node gives for it.
    arguments: list[tuple[str, str]]
    # For an ask: its fields, one on each line.
    fields: str


def rows(nodes: list[FlowNode], tools: ToolSignatures) -> list[NodeRow]:
    """The form's rows for a flow, valid or not."""
    if not nodes:
        return []
    graph = FlowGraph(nodes)
    after = {name: graph.after(name) for name in graph.nodes}
    node_rows = []
    for position, node in enumerate(nodes):
        # The nodes above count too, as the builder may not have drawn their arrows yet.
        earlier = [
            other
            for other_position, other in enumerate(nodes)
            if other_position < position or node.name in after[other.name]
        ]
        parameters = tools[node.tool].parameters if node.tool in tools else []
        field_lines = [f"{name}: {description}" for name, description in node.fields.items()]
        node_rows.append(
            NodeRow(
                node,
                text_label=str(labels.NODE_TEXTS.get(node.kind, "")),
                references=_references_for(node, earlier),
                arguments=[(name, node.arguments.get(name, "")) for name in parameters],
                fields="\n".join(field_lines),
            )
        )
    return node_rows


def _references_for(node: FlowNode, earlier: list[FlowNode]) -> list[str]:
    names = [QUESTION]
    for other in earlier:
        if other.kind not in ("reply", "branch"):
            names.append(other.name)
            names += [f"{other.name}.{field}" for field in other.fields]
    for other in earlier:
        if other.kind == "call" and other.on_failure == node.name:
            names.append(f"{other.name}.reason")
    return [reference(name) for name in names]


def read(data: QueryDict) -> list[FlowNode]:
    """The posted nodes. Raises pydantic's ValidationError.

    A node that was renamed is renamed wherever it is used.
    """
    old_names = data.getlist("was")
    nodes = [_read_node(data, f"{position}-") for position in range(len(old_names))]
    names = [node.name for node in nodes]
    new_names = {old: new for old, new in zip(old_names, names, strict=True) if old not in names}
    for node in nodes:
        _follow_renames(node, new_names)
    return nodes


def _read_node(data: QueryDict, prefix: str) -> FlowNode:
    values: dict[str, Any] = {
        "name": "",
        "fill": bool(_posted(data, f"{prefix}fill")),
        "write": bool(_posted(data, f"{prefix}write")),
        "fields": _read_fields(_posted(data, f"{prefix}fields")),
        "options": _read_options(data, prefix),
        "arguments": _read_arguments(data, prefix),
    }
    for field in PLAIN_FIELDS:
        value = _posted(data, prefix + field)
        if value:
            values[field] = value
    node = FlowNode.model_validate(values)
    # The form still has the fields of the kind that the node was before.
    if not node.can_fail:
        node.on_failure = ""
    return node


def _posted(data: QueryDict, key: str) -> str:
    return str(data.get(key, "")).replace("\r\n", "\n").strip()


def _read_fields(text: str) -> dict[str, str]:
    """An ask's fields, from lines such as `city: where the person lives`."""
    fields = {}
    for line in text.split("\n"):
        if line.strip():
            name, *description = re.split("[:：]", line, maxsplit=1)
            fields[name.strip()] = "".join(description).strip()
    return fields


def _read_options(data: QueryDict, prefix: str) -> list[NodeOption]:
    columns = [data.getlist(f"{prefix}option-{name}") for name in ("name", "when", "to", "times")]
    options = []
    for name, when, to, times in zip(*columns, strict=False):
        values = {"name": name.strip(), "when": when.strip(), "to": to, "times": times or 0}
        options.append(NodeOption.model_validate(values))
    return options


def _read_arguments(data: QueryDict, prefix: str) -> dict[str, str]:
    # Another tool has other parameters.
    if _posted(data, f"{prefix}tool") != _posted(data, f"{prefix}had-tool"):
        return {}
    arguments = {}
    for name in data.getlist(f"{prefix}parameter"):
        template = _posted(data, f"{prefix}argument-{name}")
        if template:
            arguments[name] = template
    return arguments


def _follow_renames(node: FlowNode, new_names: dict[str, str]) -> None:
    """Points a node's references and arrows at the new names of the nodes that were renamed."""

    def new_reference(match: re.Match[str]) -> str:
        new_name = new_names.get(match["name"])
        if not new_name:
            return match.group()
        return reference(new_name + match["path"])

    def new_target(name: str) -> str:
        # An empty target names no node, even if a node had no name.
        if not name:
            return ""
        return new_names.get(name, name)

    node.text = REFERENCE.sub(new_reference, node.text)
    node.against = REFERENCE.sub(new_reference, node.against)
    for name, template in node.arguments.items():
        node.arguments[name] = REFERENCE.sub(new_reference, template)
    node.next = new_target(node.next)
    node.then = new_target(node.then)
    node.on_failure = new_target(node.on_failure)
    for option in node.options:
        option.to = new_target(option.to)


def apply_button(nodes: list[FlowNode], button: str) -> None:
    """Changes the nodes as a button other than Save asks.

    A button's value is a verb, then the position of a node, then that of an option: `remove 2`,
    `unoption 2 0`. A value that fits no node or option changes nothing.
    """
    verb, _space, rest = button.partition(" ")
    positions = [int(word) for word in rest.split() if word.isdecimal()]
    match verb, positions:
        case "add", []:
            name = unique("step", [node.name for node in nodes])
            nodes.append(FlowNode(name=name, kind="reply"))
        case "remove", [position] if position < len(nodes):
            del nodes[position]
        case "up", [position] if 0 < position < len(nodes):
            nodes.insert(position - 1, nodes.pop(position))
        case "option", [position] if position < len(nodes):
            nodes[position].options.append(NodeOption(name="", to=""))
        case "unoption", [position, option] if position < len(nodes):
            del nodes[position].options[option : option + 1]
