"""What makes a flow valid, and what each rung allows."""

import re
from collections.abc import Iterator, Mapping

from django.utils.translation import gettext as _

from builder.flows.defaults import ToolSignature
from builder.flows.graph import FlowGraph
from builder.flows.nodes import QUESTION, REFERENCE, ArchitectureKind, FlowNode

MAX_LOOPS = 4
MAX_VISITS = 300


def faults(
    rung: ArchitectureKind, steps: list[FlowNode], tools: Mapping[str, ToolSignature]
) -> list[str]:
    """Each names the step that it is in. Later kinds are looked for once the earlier are mended."""
    if not steps or rung == "agent":
        return [_("An agent has no steps of its own.")] if steps else []
    graph = FlowGraph(steps)
    for found in (_names(steps), _parts(graph, tools), _paths(graph, rung), _freedom(graph, rung)):
        if said := [
            _("Step “%(name)s”: %(why)s") % {"name": name, "why": why} for name, why in found
        ]:
            return said
    return []


def _names(steps: list[FlowNode]) -> Iterator[tuple[str, str]]:
    seen = {QUESTION}
    for step in steps:
        if not re.fullmatch(r"[\w-]{1,64}", step.name):
            yield step.name, _("a name has 1 to 64 letters, digits, - and _.")
        elif step.name in seen:
            yield step.name, _("that name is taken.")
        seen.add(step.name)


def _parts(graph: FlowGraph, tools: Mapping[str, ToolSignature]) -> Iterator[tuple[str, str]]:
    for name, step in graph.steps.items():
        for arrow in graph.arrows[name]:
            if not arrow.end:
                yield name, _("it leads nowhere. Every path must end in a reply.")
            elif arrow.end not in graph.steps:
                yield name, _("there is no step “%(name)s” to go to.") % {"name": arrow.end}
        if step.on_failure and not step.can_fail:
            yield name, _("only an ask, search or call step has a path for failure.")
        if step.kind == "call":
            yield from ((name, why) for why in _call(step, tools))
        elif not (step.text.strip() or step.kind == "choose" or step.write):
            yield name, _("its text is empty.")
        if step.kind == "ask" and not all(re.fullmatch(r"[\w-]+", field) for field in step.fields):
            yield name, _("a field's name has only letters, digits, - and _.")
        options = [option.name for option in step.options]
        if step.kind == "choose" and not (all(options) and len(set(options)) == len(options)):
            yield name, _("each option needs a name of its own.")
        elif step.kind == "choose" and step.default not in [
            o.name for o in step.options if not o.times
        ]:
            yield name, _("its default must be one of its options, and one with no limit.")


def _call(step: FlowNode, tools: Mapping[str, ToolSignature]) -> Iterator[str]:
    if not (tool := tools.get(step.tool)):
        yield _("this GPT has no function or tool “%(name)s”.") % {"name": step.tool}
        return
    for name in step.arguments.keys() - set(tool.parameters):
        yield _("%(tool)s has no parameter “%(name)s”.") % {"tool": step.tool, "name": name}
    for name in [] if step.fill else set(tool.required) - step.arguments.keys():
        yield _("give a value for “%(name)s”.") % {"name": name}


def _paths(graph: FlowGraph, rung: ArchitectureKind) -> Iterator[tuple[str, str]]:
    after = {name: graph.after(name) for name in graph.steps}
    for name, step in graph.steps.items():
        if name != graph.first and name not in after[graph.first]:
            yield name, _("no arrow leads to it.")
        elif name in after[name] and rung != "machine":
            yield name, _("it is in a loop, and only a state machine has loops.")
        elif name in graph.after(name, unlimited_only=True):
            yield name, _("it is in a loop that has no limit. Give one of its arrows a limit.")
        for match in REFERENCE.finditer("\n".join(step.templates)):
            source, field = graph.steps.get(match[1]), match[2][1:]
            if match[1] != QUESTION and not (source and name in after[source.name]):
                yield (
                    name,
                    _("%(name)s is not the result of a step before it.") % {"name": match[0]},
                )
            elif field and not (source and (source.kind == "call" or field in source.fields)):
                yield name, _("%(name)s is not a field of that step.") % {"name": match[0]}
    limited = [arrow for arrows in graph.arrows.values() for arrow in arrows if arrow.times]
    if len(limited) > MAX_LOOPS:
        yield limited[-1].start, _("a flow has at most 4 arrows with a limit.")
    elif len(graph.steps) * (1 + sum(arrow.times for arrow in limited)) > MAX_VISITS:
        yield limited[-1].start, _("with its loops, the flow could take over 300 steps.")


def _freedom(graph: FlowGraph, rung: ArchitectureKind) -> Iterator[tuple[str, str]]:
    for name, step in graph.steps.items():
        if rung == "code" and step.asks_model:
            yield name, _("the Code rung never asks the model.")
        elif rung == "single" and step.asks_model and step.kind != "reply":
            yield name, _("on the Single call rung, the model only writes the reply.")
        elif rung == "chain" and step.kind == "choose":
            yield name, _("in a chain the model chooses nothing. Use a router.")
        elif rung == "router" and step.kind == "choose":
            for later in sorted(graph.after(name)):
                if graph.steps[later].kind == "choose":
                    yield later, _("a router chooses once. Use a state machine.")
