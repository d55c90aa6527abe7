"""Renames the nodes of a flow, with every reference and arrow that leads to them."""

import re

from builder.flows.nodes import QUESTION, REFERENCE, FlowNode


def rename(nodes: list[FlowNode], names: list[str]) -> None:
    """Gives each node the name at its position. All change at once, so two can swap names."""
    new_names = {node.name: name for node, name in zip(nodes, names, strict=True)}
    # These two mean the user's message and the node below, whatever a node was called.
    new_names.pop(QUESTION, None)
    new_names.pop("", None)
    for node, name in zip(nodes, names, strict=True):
        node.name = name
        _follow(node, new_names)


def _follow(node: FlowNode, new_names: dict[str, str]) -> None:
    def new_name(name: str) -> str:
        return new_names.get(name, name)

    def new_reference(match: re.Match[str]) -> str:
        return match.group().replace(match["name"], new_name(match["name"]), 1)

    node.text = REFERENCE.sub(new_reference, node.text)
    node.against = REFERENCE.sub(new_reference, node.against)
    for parameter, template in node.arguments.items():
        node.arguments[parameter] = REFERENCE.sub(new_reference, template)
    node.next = new_name(node.next)
    node.then = new_name(node.then)
    node.on_failure = new_name(node.on_failure)
    for option in node.options:
        option.to = new_name(option.to)
