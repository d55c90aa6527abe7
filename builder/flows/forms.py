"""Reads the form of a flow. All its nodes are posted together, as one alone is seldom valid.

A node's fields are named by its position, as in `0-name`. The field `was` is posted once for each
node, with the name by which the form's arrows and references know it.
"""

import re
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from builder.flows import renaming, rules
from builder.flows.nodes import ARROW_FIELDS, FlowNode, NodeOption
from builder.functions.names import unique

# With `ARROW_FIELDS`, the fields of a node that are posted as they are stored.
TEMPLATE_FIELDS = ("text", "against")
OTHER_FIELDS = ("kind", "source", "tool", "test", "times", "default")


@dataclass
class EditedFlow:
    """A flow while its form is open."""

    nodes: list[FlowNode]
    # What is typed as each node's name. While one is empty or taken, the nodes keep their earlier
    # names, as the arrows could not otherwise tell them apart.
    typed_names: list[str]
    # In a long flow, the positions of the one node, and the one option of it, that show fields.
    open_node: int | None = None
    open_option: int | None = None

    @classmethod
    def of(cls, nodes: list[FlowNode]) -> "EditedFlow":
        return cls(nodes, [node.name for node in nodes])

    def name_faults(self) -> list[str]:
        return [str(fault) for fault in rules.check_names(self.typed_names)]

    def take_typed_names(self) -> None:
        """Renames the nodes, unless a name cannot be used."""
        if not self.name_faults():
            renaming.rename(self.nodes, self.typed_names)

    def press(self, button: str) -> None:
        """Changes the flow as a button other than Save asks.

        A button's value is a verb, then the position of a node, then that of an option:
        `remove 2`, `unoption 2 0`. A value that fits no node or option changes nothing.
        """
        nodes = self.nodes
        verb, _space, rest = button.partition(" ")
        match verb, _positions(rest):
            case "add", []:
                name = unique("step", [*self.typed_names, *(node.name for node in nodes)])
                nodes.append(FlowNode(name=name, kind="reply"))
                self.typed_names.append(name)
                self._open(len(nodes) - 1)
            case "remove", [position] if position < len(nodes):
                del nodes[position]
                del self.typed_names[position]
                self._open(None)
            case "up", [position] if 0 < position < len(nodes):
                nodes.insert(position - 1, nodes.pop(position))
                self.typed_names.insert(position - 1, self.typed_names.pop(position))
                self._open(position - 1)
            case "option", [position] if position < len(nodes):
                nodes[position].options.append(NodeOption(name="", to=""))
                self._open(position, len(nodes[position].options) - 1)
            case "unoption", [position, option] if position < len(nodes):
                del nodes[position].options[option : option + 1]
                self._open(position)
            case "open", [position]:
                self._open(position)
            case "open", [position, option]:
                self._open(position, option)

    def _open(self, node: int | None, option: int | None = None) -> None:
        self.open_node = node
        self.open_option = option


def read(data: QueryDict) -> EditedFlow:
    """The posted flow, as its button leaves it. Raises pydantic's ValidationError."""
    names = data.getlist("was")
    flow = EditedFlow(
        nodes=[_read_node(data, f"{position}-", name) for position, name in enumerate(names)],
        typed_names=[_posted(data, f"{position}-name").strip() for position in range(len(names))],
    )
    flow.press(f"open {_posted(data, 'open')}")
    flow.press(_posted(data, "button"))
    flow.take_typed_names()
    return flow


def _positions(text: str) -> list[int]:
    return [int(word) for word in text.split() if word.isdecimal() and len(word) < 9]


def _read_node(data: QueryDict, prefix: str, name: str) -> FlowNode:
    values: dict[str, Any] = {
        "name": name,
        "fill": bool(_posted(data, f"{prefix}fill")),
        "write": bool(_posted(data, f"{prefix}write")),
        "fields": _read_fields(_posted(data, f"{prefix}fields")),
        "options": _read_options(data, prefix),
        "arguments": _read_arguments(data, prefix),
    }
    for field in (*TEMPLATE_FIELDS, *ARROW_FIELDS, *OTHER_FIELDS):
        value = _posted(data, prefix + field)
        if value:
            values[field] = value
    node = FlowNode.model_validate(values)
    # The form still has the fields of the kind that the node was before.
    if not node.can_fail:
        node.on_failure = ""
    return node


def _posted(data: QueryDict, key: str) -> str:
    return _with_unix_lines(str(data.get(key, "")))


def _with_unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n")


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
        values = {"name": name.strip(), "when": _with_unix_lines(when), "to": to}
        options.append(NodeOption.model_validate(values | {"times": times or 0}))
    return options


def _read_arguments(data: QueryDict, prefix: str) -> dict[str, str]:
    tool = data.get(f"{prefix}tool")
    # Another tool has other parameters.
    if data.get(f"{prefix}had-tool", tool) != tool:
        return {}
    arguments = {}
    for name in data.getlist(f"{prefix}parameter"):
        template = _posted(data, f"{prefix}argument-{name}")
        if template.strip():
            arguments[name] = template
    return arguments
